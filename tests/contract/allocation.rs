//! What routines allocate, and what they do when they cannot.

use crate::{Tested, each_type, filled, random, updated, view};
use ferroblas_host::{MatMut, gemm, with_threads};
use ferroblas_testkit::check::Product;
use ferroblas_tests::allocator::{allocated, without_memory};
use ferroblas_tests::{on_every_machine, on_small_stack};

#[test]
fn products_of_64_cubed_allocate_nothing() {
    fn test<T: Tested>() {
        let a = random::<T>(64, 64);
        let mut c = vec![T::ZERO; 2 * 64 * 64];
        for a in [view(&a), view(&a).adjoint(), view(&a).reverse_rows()] {
            for (down, across) in [(1, 64), (64, 1), (2, 128)] {
                let c = MatMut::strided(&mut c, 64, 64, down, across).unwrap();
                assert_eq!(allocated(|| gemm(T::ONE, a, a, T::ONE, c).unwrap()), 0);
            }
        }
    }
    on_every_machine(|tiny_blocks| {
        if !tiny_blocks {
            on_small_stack(|| each_type!(test()));
        }
    });
}

#[test]
fn scratch_is_bounded_and_reused() {
    let (a, b) = (filled::<f64>(40, 1000, 1.0), filled(6000, 1000, 1.0));
    let mut c = vec![0.0; 40 * 6000];
    let mut call = || {
        let c = MatMut::col_major(&mut c, 40, 6000).unwrap();
        allocated(|| with_threads(1, || gemm(1.0, view(&a), view(&b).t(), 0.0, c).unwrap()))
    };
    on_every_machine(|tiny_blocks| {
        if !tiny_blocks {
            let (first, second) = on_small_stack(|| (call(), call()));
            assert!(first <= 12 << 20, "{first} bytes for a B of 48 MB");
            assert_eq!(second, 0);
        }
    });
}

#[test]
fn a_product_needs_no_memory() {
    let (a, b) = (random::<f64>(150, 170), random(170, 160));
    on_every_machine(|_| {
        let call = |c: MatMut<f64>| without_memory(|| gemm(1.0, view(&a), view(&b), 0.0, c));
        let got = on_small_stack(|| updated(&filled(150, 160, f64::NAN), call));
        Product::new(1.0, &a, &b).check(&got).unwrap();
    });
}
