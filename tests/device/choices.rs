//! A queue's choices for its products: TF32, and the vendor's library.

use crate::harness::{Outcome, device};
use crate::kernels::{forms, gemm, mixed};
use ferroblas_device::{
    BatchMut, BatchRef, DeviceId, Error, Fault, MatMut, MatRef, Products, Queue, Uplo, bf16, c32,
    c64, f16, internal::handed_over,
};

/// A large product, and a rank-k update, whose terms need 12 significant bits.
fn sums_of_long_terms(queue: &Queue) -> Outcome<[f32; 2]> {
    let n = 512;
    let (a, ones) =
        (queue.upload(&[1024.25f32].repeat(n * n))?, queue.upload(&[1f32].repeat(n * n))?);
    let (a, ones) = (MatRef::col_major(&a, n, n)?, MatRef::col_major(&ones, n, n)?);
    let [mut whole, mut half] = [queue.zeros(n * n)?, queue.zeros(n * n)?];
    queue.gemm(1.0, a, ones, 0.0, MatMut::col_major(&mut whole, n, n)?)?;
    queue.gemmtr(Uplo::Lower, 1.0, a, ones, 0.0, MatMut::col_major(&mut half, n, n)?)?;
    Ok([queue.download(&whole)?[0], queue.download(&half)?[0]].map(|sum| sum / n as f32))
}

#[test]
#[ignore = "needs a device"]
fn tf32_rounds_only_gemm_and_only_while_it_is_allowed() -> Outcome {
    let queue = &device().queue()?;
    let has_tf32 = ["sm_80", "sm_90a"].contains(&device().info().kernels);
    assert_eq!(sums_of_long_terms(queue)?, [1024.25; 2]);
    queue.allow_tf32(true);
    assert_eq!(sums_of_long_terms(queue)?, [if has_tf32 { 1024.0 } else { 1024.25 }, 1024.25]);
    assert_eq!(sums_of_long_terms(&device().queue()?)?, [1024.25; 2]);
    queue.allow_tf32(false);
    assert_eq!(sums_of_long_terms(queue)?, [1024.25; 2]);
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn the_vendor_gets_the_products_that_it_can_take() -> Outcome {
    let queue = &device().queue()?;
    let chosen = queue.set_products(Products::Vendor);
    if let DeviceId::Vulkan(_) = device().info().id {
        assert!(matches!(chosen, Err(Error::Device { fault: Fault::Unsupported, .. })));
        assert_eq!(queue.products(), Products::Own);
        return Ok(());
    }
    assert_eq!((chosen, queue.products()), (Ok(()), Products::Vendor));
    for form in forms() {
        for check in
            [gemm::<f32>, gemm::<f64>, gemm::<c32>, gemm::<c64>, mixed::<f16>, mixed::<bf16>]
        {
            for sizes in [[130, 70, 2050], [1, 9, 5], [9, 1, 1]] {
                check(queue, sizes, form)?;
            }
        }
    }
    assert_eq!(sums_of_long_terms(queue)?, [1024.25; 2]);
    let before = handed_over(queue);
    assert_eq!(before, 8 * 8 * 3 + 1);

    // The first and the last are the vendor's.
    let entries = queue.upload(&[c32::I, c32::ONE, -c32::ONE, c32::new(2.0, 1.0)])?;
    let a = MatRef::col_major(&entries, 2, 2)?;
    let upside_down = MatRef::strided(&entries, 2, 2, -1, 2)?;
    let products = |queue: &Queue| -> Outcome<Vec<c32>> {
        let mut c = queue.zeros(16)?;
        for (index, first) in [a.adjoint(), a.conj(), upside_down].into_iter().enumerate() {
            let c = MatMut::col_major(c.slice_mut(4 * index..)?, 2, 2)?;
            queue.gemm(c32::I, first, a, c32::ZERO, c)?;
        }
        let (b, last) = (BatchRef::col_major(&entries, 2, 1, 2)?, c.slice_mut(12..)?);
        queue.batch().gemm(c32::ONE, a, b, c32::ZERO, BatchMut::col_major(last, 2, 1, 2)?)?;
        Ok(queue.download(&c)?)
    };
    let theirs = products(queue)?;
    queue.set_products(Products::Own)?;
    assert_eq!((products(queue)?, handed_over(queue)), (theirs, before + 2));
    Ok(())
}
