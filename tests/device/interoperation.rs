//! Streams and memory of other code, which CUDA and HIP share and Vulkan refuses.

use crate::harness::{Outcome, device};
use ferroblas_device::internal::shared_allocations;
use ferroblas_device::{Buffer, DeviceId, Error, Fault, MatMut, MatRef, VecMut, VecRef};
use std::sync::Arc;

#[test]
#[ignore = "needs a device"]
fn a_stream_is_adopted_and_foreign_memory_is_checked_for_overlap() -> Outcome {
    let queue = &device().queue()?;
    let owner = queue.upload(&[1f32; 16])?;
    // SAFETY: `owner` outlives these, and all their uses are on the one stream.
    let wrap = || unsafe { Buffer::<f32>::from_raw_parts(device(), owner.as_raw(), 16) };
    if let DeviceId::Vulkan(_) = device().info().id {
        assert!(matches!(wrap(), Err(Error::Device { fault: Fault::Unsupported, .. })));
        assert!(matches!(queue.as_raw(), Err(Error::Device { fault: Fault::Unsupported, .. })));
        return Ok(());
    }
    // SAFETY: `queue` outlives it.
    let adopted = unsafe { device().adopt_stream(queue.as_raw()?) }?;
    let (input, mut output) = (wrap()?, wrap()?);
    let a = MatRef::col_major(&input, 4, 4)?.submatrix(..2, ..2)?;
    let mut square = |row: usize| {
        adopted.gemm(
            1.0,
            a,
            a,
            0.0,
            MatMut::col_major(&mut output, 4, 4)?.submatrix(row..row + 2, ..2)?,
        )
    };
    assert!(square(1).unwrap_err().to_string().starts_with("gemm: the output c overlaps "));
    // Blocks that interleave do not overlap.
    square(2)?;
    drop((adopted, input, output));
    assert_eq!(queue.download(owner.slice(..8)?)?, [1.0, 1.0, 2.0, 2.0, 1.0, 1.0, 2.0, 2.0]);
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn an_owner_is_kept_until_the_work_on_its_memory_has_run() -> Outcome {
    let queue = &device().queue()?;
    let owner = Arc::new(queue.upload(&[3f32, 4.0])?);
    let is_alive = Arc::downgrade(&owner);
    // SAFETY: the owner keeps its memory, and all uses of that are on the one stream.
    let foreign =
        unsafe { Buffer::<f32>::from_raw_parts_with_owner(device(), owner.as_raw(), 2, owner) };
    if !matches!(device().info().id, DeviceId::Vulkan(_)) {
        let mut norm = queue.zeros::<f32>(1)?;
        queue.nrm2_into(VecRef::new(&foreign?), &mut norm)?;
        assert!(is_alive.upgrade().is_some());
        assert_eq!(queue.download(&norm)?, [5.0]);
    }
    queue.sync()?;
    assert!(is_alive.upgrade().is_none());
    Ok(())
}

/// Many of Vulkan's drivers allow only 4096 allocations.
#[test]
#[ignore = "needs a device"]
fn many_small_buffers_do_not_exhaust_the_driver() -> Outcome {
    let queue = &device().queue()?;
    let buffers = (0..5000).map(|at| queue.upload(&[at as f32])).collect::<Result<Vec<_>, _>>()?;
    assert!(shared_allocations(device()).is_none_or(|count| count < 500));
    for at in [0, 1, 4097, 4999] {
        assert_eq!(queue.download(&buffers[at])?, [at as f32]);
    }
    Ok(())
}

/// This spoils the process's context, so it is left out by its name, and run alone.
#[test]
#[ignore = "needs a device"]
fn fatal_a_lost_device_fails_every_later_call() -> Outcome {
    let queue = &device().queue()?;
    let mut x = queue.zeros::<f32>(4)?;
    // SAFETY: it is not: this memory does not exist, which is how the device gets lost.
    let mut wild = unsafe { Buffer::<f32>::from_raw_parts(device(), 4096 as _, 4) }?;
    queue.scal(2.0, VecMut::new(&mut wild))?;
    for result in
        [queue.sync(), queue.scal(2.0, VecMut::new(&mut x)), queue.asum(VecRef::new(&x)).map(drop)]
    {
        assert!(matches!(result, Err(Error::Device { fault: Fault::Lost, .. })), "{result:?}");
    }
    Ok(())
}
