//! What this machine can do at best, measured.

use ferroblas_flops::internal::KnownType;
use ferroblas_host::internal::{Pool, caches};
use ferroblas_host::{ElementType, VecMut, VecRef, axpy, isa, threads};
use ferroblas_kernel::internal::Workers;
use std::time::Instant;

/// Whether sums of `element` are formed in double precision.
pub fn is_double(element: ElementType) -> bool {
    KnownType::of(element).real_part() == ElementType::F64
}

/// The bytes a second that all threads move through arrays much larger than the caches.
pub fn bandwidth() -> f64 {
    let n = (4 * caches().l3).clamp(64 << 20, 512 << 20) / size_of::<f64>();
    let (x, mut y) = (vec![1.0; n], vec![1.0; n]);
    let rate = |_| {
        let start = Instant::now();
        axpy(0.5, VecRef::new(&x), VecMut::new(&mut y)).expect("the lengths are equal");
        (3 * size_of_val(&x[..])) as f64 / start.elapsed().as_secs_f64()
    };
    (0..5).map(rate).fold(0.0, f64::max)
}

/// The flop/s of multiply-adds on registers alone, on all threads, in the sums' precision.
pub fn peak(element: ElementType) -> f64 {
    let kernel = match is_double(element) {
        true => ferroblas_host::internal::host_kernels::<f64>(isa() as u8).peak,
        false => ferroblas_host::internal::host_kernels::<f32>(isa() as u8).peak,
    };
    let rate = |_| {
        let (start, flops) = (Instant::now(), std::sync::atomic::AtomicUsize::new(0));
        Pool.run(threads(), threads(), &|_, _| {
            // SAFETY: the library's instruction set is available.
            flops.fetch_add(unsafe { kernel(2_000_000) }, std::sync::atomic::Ordering::Relaxed);
        });
        flops.into_inner() as f64 / start.elapsed().as_secs_f64()
    };
    (0..15).map(rate).fold(0.0, f64::max)
}
