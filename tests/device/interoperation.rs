//! Streams and memory of other code, which CUDA and HIP share and Vulkan refuses.

use crate::harness::{Outcome, device};
use ferroblas_device::{Buffer, DeviceId, Error, Fault, MatMut, MatRef, VecMut, VecRef};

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
