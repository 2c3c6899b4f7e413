//! Times the gemm micro-kernels in flop/s, and the packers in bytes per second, on data in cache.

use criterion::{Criterion, Throughput};
use ferroblas_host::{Isa, Scalar, c32, c64};
use ferroblas_kernel::internal::{Block, GemmKernel, Packing, Panels, Prefetch, Strided};
use ferroblas_testkit::{Generator, Part, Pattern, Placement, Stored, Value};
use std::time::Duration;

/// A multiple of every tile's sides, and a depth that keeps a block of A in L2.
const SIDE: usize = 192;
const DEPTH: usize = 48;

fn kernels<T: Scalar + Value>(criterion: &mut Criterion, isa: Isa) {
    let kernel = GemmKernel::<T>::of(isa);
    let dots = kernel.dots.expect("every scalar type has dot-product tiles");
    let matrix = Generator::new(1, Pattern::Uniform).general::<T>(SIDE * SIDE, 1);
    let mut arrays = [(); 3].map(|()| Stored::new(&matrix, Placement::vector(1), Part::ALL));
    let [a, b, c] = arrays.each_mut().map(|array| array.data_mut().as_mut_ptr());
    let (down, across) =
        (|ptr| Strided::columns(ptr, SIDE), |ptr| Strided::columns(ptr, DEPTH).t());
    let mut group = criterion.benchmark_group(format!("{isa}/{}", T::TYPE));

    let flops = if T::IS_COMPLEX { 8 } else { 2 } * SIDE * SIDE * DEPTH;
    group.throughput(Throughput::Elements(flops as u64));
    let packed = |ptr: *mut T, width| Panels::packed(ptr, width, DEPTH, false);
    let in_place = |lines| Panels::in_place(lines, false);
    let (near, far) = (Prefetch::Nothing, Prefetch::Panels);
    for (name, tiles, a, b, prefetch) in [
        ("packed tiles", kernel.block, packed(a, kernel.mr()), packed(b, kernel.nr()), far),
        ("strided tiles", kernel.block, in_place(down(a)), in_place(across(b)), near),
        ("dot tiles", dots.block, in_place(across(a)), in_place(across(b)), near),
    ] {
        let (m, n, k, c_stride, alpha, beta) = (SIDE, SIDE, DEPTH, SIDE as isize, T::ONE, T::ONE);
        let block = Block { m, n, k, a, b, c, c_stride, alpha, beta, prefetch };
        // SAFETY: the instruction set is available, and each array has `SIDE` squared elements.
        group.bench_function(name, |bencher| bencher.iter(|| unsafe { tiles(&block) }));
    }

    group.throughput(Throughput::Bytes((SIDE * DEPTH * size_of::<T>()) as u64));
    for (operand, pack) in [("a", kernel.a.general), ("b", kernel.b.general)] {
        for (how, from) in [("copying", down(a)), ("transposing", across(a))] {
            let piece = Packing {
                to: c,
                panel_depth: DEPTH,
                from,
                rows: SIDE,
                depth: DEPTH,
                conjugate: false,
            };
            // SAFETY: the instruction set is available, and both arrays have `SIDE * SIDE`
            // elements, which is more than the `SIDE * DEPTH` that are packed.
            let once = || unsafe { pack(&piece) };
            group.bench_function(format!("pack {operand}, {how}"), |bencher| bencher.iter(once));
        }
    }
}

fn main() {
    let brief = Duration::from_millis(300);
    let mut criterion =
        Criterion::default().warm_up_time(brief).measurement_time(brief).configure_from_args();
    for isa in Isa::available() {
        kernels::<f32>(&mut criterion, isa);
        kernels::<f64>(&mut criterion, isa);
        kernels::<c32>(&mut criterion, isa);
        kernels::<c64>(&mut criterion, isa);
    }
    criterion.final_summary();
}
