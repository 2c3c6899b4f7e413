//! What gemm does with NaN, infinity, empty sizes, long strides and threads.

use crate::{Tested, each_type, filled, product, random, updated, view};
use ferroblas_host::{MatMut, MatRef, gemm, with_threads};
use ferroblas_testkit::{Generator, Matrix, Pattern, check::exact, reference};
use ferroblas_tests::on_every_machine;

/// Sizes that exercise masked tiles, full tiles, dot-product tiles and the planner's cache blocks.
const SHAPES: [[usize; 3]; 4] = [[1, 1, 1], [19, 7, 5], [5, 3, 170], [131, 67, 70]];

/// Passes `alpha A B + beta C` to `test`, once with A column-major and once with A row-major.
fn in_both_layouts<T: Tested>(
    scalars: [f64; 2],
    [a, b, c]: [&Matrix<T>; 3],
    test: impl Fn(Matrix<T>),
) {
    let [alpha, beta] = scalars.map(|x| T::of(x, 0.0));
    let transposed = a.t();
    for a in [view(a), view(&transposed).t()] {
        test(updated(c, |c| gemm(alpha, a, view(b), beta, c)));
    }
}

#[test]
fn zero_scalars_hide_nan() {
    fn test<T: Tested>([m, n, k]: [usize; 3]) {
        let b = filled::<T>(k, n, 3.0);
        let nan = f64::NAN;
        let equals = |value| move |got| exact(&got, &filled(m, n, value)).unwrap();
        let six_k = 6.0 * k as f64;
        in_both_layouts([1.0, 0.0], [&filled(m, k, 2.0), &b, &filled(m, n, nan)], equals(six_k));
        in_both_layouts([0.0, 2.0], [&filled(m, k, nan), &b, &filled(m, n, 3.0)], equals(6.0));
        in_both_layouts([0.0, 0.0], [&filled(m, k, nan), &b, &filled(m, n, nan)], equals(0.0));
    }
    on_every_machine(|_| SHAPES.into_iter().for_each(|shape| each_type!(test(shape))));
}

#[test]
fn nan_and_infinity_times_zero_spoil_just_their_row() {
    fn test<T: Tested>([m, n, k]: [usize; 3]) {
        for poison in [f64::NAN, f64::INFINITY] {
            let mut a = filled::<T>(m, k, 1.0);
            a[(m - 1, k - 1)] = T::of(poison, 0.0);
            let entry = |row, _| if row == m - 1 { T::nan() } else { T::ONE };
            let want = Matrix::from_fn(m, n, entry);
            let operands = [&a, &filled(k, n, 0.0), &filled(m, n, 1.0)];
            in_both_layouts([1.0, 1.0], operands, |got| exact(&got, &want).unwrap());
        }
    }
    on_every_machine(|_| SHAPES.into_iter().for_each(|shape| each_type!(test(shape))));
}

#[test]
fn a_beta_of_one_keeps_a_complex_infinity() {
    fn test<T: Tested>([m, n, k]: [usize; 3]) {
        let (a, b, c) = (filled::<T>(m, k, 1.0), filled(k, n, 1.0), filled(m, n, f64::INFINITY));
        for alpha in [0.0, 2.0] {
            in_both_layouts([alpha, 1.0], [&a, &b, &c], |got| exact(&got, &c).unwrap());
        }
    }
    on_every_machine(|_| SHAPES.into_iter().for_each(|shape| each_type!(test(shape))));
}

#[test]
fn no_depth_scales_c() {
    fn test<T: Tested>() {
        let operands = [&filled::<T>(9, 0, 0.0), &filled(0, 4, 0.0), &filled(9, 4, 3.0)];
        in_both_layouts([f64::NAN, 2.0], operands, |got| exact(&got, &filled(9, 4, 6.0)).unwrap());
    }
    on_every_machine(|_| each_type!(test()));
}

#[test]
fn integer_products_are_exact() {
    fn test<T: Tested>([m, n, k]: [usize; 3]) {
        let mut generator = Generator::new(1, Pattern::Integers);
        let (a, b) = (generator.general::<T>(m, k), generator.general(k, n));
        let mut want = filled(m, n, 0.0);
        reference::gemm(T::ONE, &a, &b, T::ZERO, &mut want);
        exact(&product(&a, &b), &want).unwrap();
    }
    on_every_machine(|_| SHAPES.into_iter().for_each(|shape| each_type!(test(shape))));
}

#[test]
fn single_precision_is_full() {
    on_every_machine(|_| {
        let got = product(&filled::<f32>(70, 1, 1024.5), &filled(1, 70, 1.0));
        exact(&got, &filled(70, 70, 1024.5)).unwrap();
    });
}

#[test]
fn inputs_may_repeat_an_element() {
    on_every_machine(|_| {
        for [m, n, k] in SHAPES {
            let a = MatRef::strided(&[2.0], m, k, 0, 0).unwrap();
            let b = MatRef::strided(&[3.0], k, n, 0, 0).unwrap();
            let got = updated(&filled(m, n, 0.0), |c| gemm(1.0, a, b, 0.0, c));
            exact(&got, &filled(m, n, 6.0 * k as f64)).unwrap();
        }
    });
}

#[test]
fn offsets_may_pass_two_to_the_31() {
    let n = 70;
    let stride = 1 << 25;
    // The mapping is huge, but only the pages that are touched take memory.
    let bytes = n * stride * size_of::<f32>();
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
    // SAFETY: a fresh mapping of zeros, which only this test uses and which is never unmapped.
    let data = unsafe {
        let mapping = libc::mmap(std::ptr::null_mut(), bytes, protection, flags, -1, 0);
        assert_ne!(mapping, libc::MAP_FAILED);
        std::slice::from_raw_parts_mut(mapping.cast::<f32>(), n * stride)
    };
    let both = MatMut::strided(data, 2 * n, n, 1, stride as isize).unwrap();
    let (mut a, mut c) = both.split_at_row(n).unwrap();
    let dense = Generator::new(2, Pattern::Integers).general::<f32>(n, n);
    dense.indices().for_each(|(row, col)| *a.get_mut(row, col).unwrap() = dense[(row, col)]);
    on_every_machine(|_| {
        gemm(1.0, a.as_ref(), a.as_ref().t(), 0.0, c.as_mut()).unwrap();
        let got = Matrix::from_fn(n, n, |row, col| c.get(row, col).unwrap());
        exact(&got, &product(&dense, &dense.t())).unwrap();
    });
}

#[test]
fn large_products_have_the_same_bits_on_any_number_of_threads() {
    fn test<T: Tested>() {
        for [m, n, k] in [[700, 90, 800], [40, 1500, 90], [3000, 5, 300]] {
            let (a, b) = (random::<T>(m, k), random(k, n));
            let serial = with_threads(1, || product(&a, &b));
            for threads in [2, 3, 8, 64] {
                exact(&with_threads(threads, || product(&a, &b)), &serial).unwrap();
            }
        }
    }
    on_every_machine(|tiny_blocks| {
        if !tiny_blocks {
            each_type!(test());
        }
    });
}
