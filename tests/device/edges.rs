//! The numerical promises at their edges.

use crate::harness::{Outcome, device};
use ferroblas_device::{
    DeviceId, Diag, MatMut, MatRef, Mixed, Queue, Side, Uplo, VecMut, VecRef, bf16, c32, c64, f16,
};
use ferroblas_testkit::Value;

const NAN: f32 = f32::NAN;
const INFINITY: f32 = f32::INFINITY;

/// Every value survives widening, and every `f32` near one, ties too, rounds as `half` rounds it.
fn rounds_to_nearest<H>(queue: &Queue, from_bits: fn(u16) -> H, from_f32: fn(f32) -> H) -> Outcome
where
    H: Value<Wide = f64> + Mixed<H, Sum = f32>,
{
    // Vulkan may flush subnormal `f32`, which are bf16's subnormal numbers.
    let flushes = matches!(queue.device().info().id, DeviceId::Vulkan(_));
    let is_kept = |value: &H| !flushes || !(1e-45..2e-38).contains(&value.magnitude());
    let all: Vec<H> = (0..=u16::MAX).map(from_bits).filter(is_kept).collect();
    let (a, one) = (queue.upload(&all)?, queue.upload(&[H::of(1.0, 0.0)])?);
    for alpha in [1.0, 1.5, 1.0 + H::EPSILON as f32 / 2.0, 0.625] {
        let mut c = queue.zeros::<H>(all.len())?;
        let (a, one) = (MatRef::col_major(&a, all.len(), 1)?, MatRef::col_major(&one, 1, 1)?);
        queue.gemm_mixed(alpha, a, one, 0.0, MatMut::col_major(&mut c, all.len(), 1)?)?;
        for (value, got) in all.iter().zip(queue.download(&c)?) {
            let want = from_f32(alpha * value.widen() as f32);
            assert!(
                got == want || (got.widen().is_nan() && want.widen().is_nan()),
                "{alpha} {value}: {got}"
            );
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn nan_and_infinity_propagate_through_zeros() -> Outcome {
    let queue = &device().queue()?;
    let mut x = queue.upload(&[NAN, INFINITY, 1.0])?;
    queue.scal(0.0, VecMut::new(&mut x))?;
    assert_eq!(format!("{:?}", queue.download(&x)?), "[NaN, NaN, 0.0]");

    let (a, zeros) = (queue.upload(&[NAN, 1.0, 1.0, 1.0])?, queue.zeros::<f32>(4)?);
    let (a, zeros) = (MatRef::col_major(&a, 2, 2)?, MatRef::col_major(&zeros, 2, 2)?);
    let mut results = queue.zeros::<f32>(12)?;
    let (product, rest) = MatMut::col_major(&mut results, 2, 6)?.split_at_col(2)?;
    let (updated, solved) = rest.split_at_col(2)?;
    queue.gemm(1.0, a, zeros, 0.0, product)?;
    queue.ger(1.0, a.col(0)?, zeros.col(0)?, updated)?;
    queue.trsm(Side::Left, Uplo::Lower, Diag::NonUnit, 1.0, a, solved)?;
    let are_nan: Vec<_> =
        queue.download(&results)?.iter().map(|it| u8::from(it.is_nan())).collect();
    assert_eq!(are_nan, [1, 0, 1, 0, 1, 0, 1, 0, 1, 1, 1, 1]);
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn a_complex_one_does_not_multiply() -> Outcome {
    let queue = &device().queue()?;
    let (zero, infinite) = (queue.zeros::<c32>(4)?, [c32::new(INFINITY, 2.0); 4]);
    let (zero, mut c) = (MatRef::col_major(&zero, 2, 2)?, queue.upload(&infinite)?);
    queue.gemm(c32::I, zero, zero, c32::ONE, MatMut::col_major(&mut c, 2, 2)?)?;
    queue.gemv(c32::I, zero, zero.col(0)?, c32::ONE, VecMut::new(c.slice_mut(..2)?))?;
    assert_eq!(queue.download(&c)?, infinite);
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn iamax_gives_the_first_maximum_and_passes_over_later_nan() -> Outcome {
    let queue = &device().queue()?;
    let iamax = |x: &[f32]| queue.iamax(VecRef::new(&queue.upload(x)?));
    assert_eq!(iamax(&[8.0, -7.0, 9.0, 5.0, 9.0])?, Some(2));
    assert_eq!(iamax(&[5.0, NAN, INFINITY, 8.0])?, Some(2));
    assert_eq!((iamax(&[NAN, 0.0, INFINITY])?, iamax(&[])?), (Some(0), None));
    let mut long = vec![NAN; 100_000];
    (long[0], long[99_000], long[70_001], long[70_002]) = (0.0, 3.0, -3.0, 3.0);
    assert_eq!(iamax(&long)?, Some(70_001));
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn nrm2_rotg_and_pivots_neither_overflow_nor_underflow() -> Outcome {
    let queue = &device().queue()?;
    let near =
        |got: f64, want: f64| assert!((got / want - 1.0).abs() < 1e-6, "{got:e} is not {want:e}");
    for scale in [1e-36, 1e-20, 2.5e-16, 1.0, 5e12, 2e20, 1e35] {
        let x = queue.upload(&[3.0 * scale, 4.0 * scale].repeat(10_000))?;
        near(queue.nrm2::<f32>(VecRef::new(&x))?.into(), 500.0 * f64::from(scale));
    }
    for scale in [1e-305, 1e-145, 1e144, 1e300] {
        near(queue.nrm2(VecRef::new(&queue.upload(&[c64::new(3.0, 4.0) * scale])?))?, 5.0 * scale);
    }
    let nrm2 = |x: &[f32]| queue.nrm2(VecRef::new(&queue.upload(x)?));
    assert!(nrm2(&[1e30, NAN])?.is_nan() && nrm2(&[1e-30, NAN])?.is_nan());
    assert_eq!(nrm2(&[INFINITY, 1e-30, INFINITY])?, INFINITY);

    let [a, b, c, s] = &mut [3e300, 4e300, 0.0, 0.0].map(|it| queue.upload(&[it]).unwrap());
    queue.rotg(VecMut::new(&mut *a), VecMut::new(b), VecMut::new(c), VecMut::new(s))?;
    near(queue.download(&*a)?[0], 5e300);
    // Vulkan may flush the subnormal pivot, whose reciprocal overflows.
    let least =
        if matches!(queue.device().info().id, DeviceId::Vulkan(_)) { 1e-300 } else { 1e-310 };
    for size in [least, 1e300] {
        let pivot = queue.upload(&[c64::new(size, size)])?;
        let mut x = queue.upload(&[c64::new(0.0, 6.0 * size)])?;
        queue.trsv(
            Uplo::Lower,
            Diag::NonUnit,
            MatRef::col_major(&pivot, 1, 1)?,
            VecMut::new(&mut x),
        )?;
        let x = queue.download(&x)?[0];
        near(x.re * x.im, 9.0);
    }
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn rotmg_ends_on_an_infinite_weight() -> Outcome {
    let queue = &device().queue()?;
    let [d1, d2, x, y] = &mut [INFINITY, 1.0, 1.0, 1.0].map(|it| queue.upload(&[it]).unwrap());
    let mut param = queue.zeros(5)?;
    queue.rotmg(
        VecMut::new(&mut *d1),
        VecMut::new(d2),
        VecMut::new(x),
        VecRef::new(&*y),
        VecMut::new(&mut param),
    )?;
    assert_eq!((queue.download(&*d1)?, queue.download(&param)?[2]), (vec![INFINITY], -1.0));
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn single_precision_is_not_cut_short() -> Outcome {
    let queue = &device().queue()?;
    let (a, ones) = (queue.upload(&[1024.5f32; 4])?, queue.upload(&[1f32; 4])?);
    let (mut c, a) = (queue.zeros(4)?, MatRef::col_major(&a, 2, 2)?);
    queue.gemm(1.0, a, MatRef::col_major(&ones, 2, 2)?, 0.0, MatMut::col_major(&mut c, 2, 2)?)?;
    assert_eq!(queue.download(&c)?, [2049.0; 4]);
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn every_16_bit_number_widens_and_rounds_right() -> Outcome {
    let queue = &device().queue()?;
    rounds_to_nearest(queue, f16::from_bits, f16::from_f32)?;
    rounds_to_nearest(queue, bf16::from_bits, bf16::from_f32)?;
    Ok(())
}

/// It takes 9 GB, so it is left out on software devices, by its name.
#[test]
#[ignore = "needs a device"]
fn huge_operands_are_indexed_in_64_bits() -> Outcome {
    let queue = &device().queue()?;
    let (m, n) = (1 << 16, (1 << 15) + 3);
    let (mut a, mut ones) = (queue.zeros::<f32>(m * n)?, queue.zeros::<f32>(2 * m)?);
    queue.fill_matrix(1.0, MatMut::col_major(&mut ones, m, 2)?)?;
    queue.write(&[-2.0, 1.0], a.slice_mut(m * n - 2..)?)?;
    queue.scal(3.0, VecMut::new(&mut a))?;
    assert_eq!(queue.iamax(VecRef::new(&a))?, Some(m * n - 2));
    assert_eq!(queue.dot(VecRef::new(&a), VecRef::new(&a))?, 45.0);

    let (a, ones) = (MatRef::col_major(&a, m, n)?, MatRef::col_major(&ones, m, 2)?);
    for (a, want) in [(a, [-6.0, 3.0]), (a.t(), [0.0, -3.0])] {
        let (mut c, b) = (queue.zeros(3 * a.rows())?, ones.submatrix(..a.cols(), ..)?);
        let (y, product) = MatMut::col_major(&mut c, a.rows(), 3)?.split_at_col(1)?;
        queue.gemv(1.0, a, b.col(0)?, 0.0, y.col(0)?)?;
        queue.gemm(1.0, a, b, 0.0, product)?;
        for column in queue.download(&c)?.chunks(a.rows()) {
            let (rest, last) = column.split_at(a.rows() - 2);
            assert!(last == want && rest.iter().all(|&zero| zero == 0.0), "{last:?}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn a_split_depth_keeps_the_diagonal_of_her2k() -> Outcome {
    let (queue, n, k) = (&device().queue()?, 64, 1024);
    let [a, b] = [c32::ONE, c32::I].map(|entry| queue.upload(&vec![entry; n * k]).unwrap());
    let (a, b, mut c) =
        (MatRef::col_major(&a, n, k)?, MatRef::col_major(&b, n, k)?, queue.zeros(n * n)?);
    queue.her2k(Uplo::Lower, c32::I, a, b, 0.0, MatMut::col_major(&mut c, n, n)?)?;
    assert_eq!(queue.download(&c)?[..2], [c32::new(2048.0, 0.0); 2]);
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn a_stride_that_is_never_used_may_be_anything() -> Outcome {
    use ferroblas_device::{BatchMut, BatchRef, Layout::RowMajor};
    let (queue, count) = (&device().queue()?, 2048);
    let a = queue.upload(&(0..16 * count).map(|at| (at / 16) as f64).collect::<Vec<_>>())?;
    let (b, mut c) = (queue.upload(&[1.0; 256])?, queue.zeros::<f64>(16 * count)?);
    let a = BatchRef::new(&a, RowMajor, 1, 16, usize::MAX, 16, count)?;
    let b = MatRef::col_major(&b, 16, 16)?;
    queue.batch().gemm(1.0, a, b, 0.0, BatchMut::col_major(&mut c, 1, 16, count)?)?;
    assert!(queue.download(&c)?.into_iter().eq((0..16 * count).map(|at| (at / 16 * 16) as f64)));
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn a_comparison_sees_any_bit_of_any_word() -> Outcome {
    let (queue, len) = (&device().queue()?, 4098);
    let nans = queue.upload(&vec![NAN; len])?;
    let differs = |other: &[f32]| -> Outcome<bool> {
        let mut mark = queue.zeros(1)?;
        ferroblas_device::internal::mark_if_different(
            queue,
            &nans,
            &queue.upload(other)?,
            &mut mark,
        )?;
        Ok(queue.download(&mark)? == [1.0])
    };
    assert!(!differs(&vec![NAN; len])?);
    for at in (0..len).step_by(129).chain([len - 1]) {
        let mut other = vec![NAN; len];
        other[at] = f32::from_bits(NAN.to_bits() ^ 1 << (at % 32));
        assert!(differs(&other)?, "{at}");
    }
    Ok(())
}
