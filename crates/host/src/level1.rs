//! Level 1: operations on vectors.

use crate::threads::{Pool, for_parts};
use crate::{ModifiedGivens, level3::geam::scale_matrix, machine::Machine};
use ferroblas_counters::{Rotation, Routine, record};
use ferroblas_kernel::internal::{Axpby, StridedVec, Workers, share};
use ferroblas_types::internal::check::same_length;
use ferroblas_types::{Real, Result, Scalar, VecMut, VecRef};
use num_traits::Float;
use std::{mem::MaybeUninit, ops::Range};

/// No shorter vector is worth a second thread, or is summed in parts.
const SHORT: usize = 16 << 10;

/// Divides an elementwise operation among the threads, as calls of `work(machine, start, len)` that
/// cover `0..n` once. `vectors` is the number of vectors that it passes over.
#[inline(always)]
fn elementwise<T: Scalar>(n: usize, vectors: usize, work: impl Fn(Machine, usize, usize) + Sync) {
    if let Some(machine) = Machine::usual().filter(|_| n < SHORT) {
        return work(machine, 0, n);
    }
    cold(move || {
        let machine = Machine::get();
        let threads = machine.threads_to_pass::<T>(n.saturating_mul(vectors));
        let part = |part: Range<usize>| work(machine, part.start, part.end - part.start);
        for_parts(threads, threads, 0..n, machine.block(256), part);
    });
}

/// Reduces `n` entries: `part` makes a value of a range, and `merge` joins two in order. The ranges
/// depend on `n` alone, so the result does not depend on the threads.
#[inline(always)]
pub(crate) fn reduce<T: Scalar, V: Copy>(
    n: usize,
    part: impl Fn(Machine, Range<usize>) -> V + Sync,
    merge: fn(V, V) -> V,
) -> V {
    const PART_BYTES: usize = 256 << 10;
    const MAX_PARTS: usize = 64;
    if let Some(machine) = Machine::usual().filter(|_| n < SHORT) {
        return part(machine, 0..n);
    }
    cold(move || {
        let machine = Machine::get();
        let least = machine.block(PART_BYTES / size_of::<T>());
        if n < 2 * least {
            return part(machine, 0..n);
        }
        let parts = (n / least).min(MAX_PARTS);
        let mut values = [MaybeUninit::<V>::uninit(); MAX_PARTS];
        let slots = StridedVec::contiguous(values.as_mut_ptr());
        Pool.run(machine.threads_to_pass::<T>(n), parts, &|index, _| {
            let value = part(machine, share(0..n, machine.block(256), parts, index));
            // SAFETY: `index` is under `MAX_PARTS`, and no other task has it.
            unsafe { slots.at(index).write(MaybeUninit::new(value)) };
        });
        // SAFETY: `run` has returned, so each of the first `parts` values has been written.
        let value = |index: usize| unsafe { values[index].assume_init() };
        (1..parts).map(value).fold(value(0), merge)
    })
}

/// Keeps the path of long vectors out of the way of short ones.
#[cold]
#[inline(never)]
fn cold<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// The sum of `|re| + |im|` over the entries.
///
/// # Errors
/// None on the host.
#[inline(always)]
pub fn asum<T: Scalar>(x: VecRef<T>) -> Result<T::Real> {
    let _call = record!(Routine::Asum, x);
    let line = StridedVec::from(x);
    // SAFETY: `part` lies within the view, which the kernel only reads.
    let part = move |machine: Machine, part: Range<usize>| unsafe {
        (machine.host_kernels().asum)(part.len(), line.skip(part.start))
    };
    Ok(reduce::<T, _>(x.len(), part, |a, b| a + b))
}

/// The Euclidean norm, with no overflow or underflow on the way.
///
/// # Errors
/// None on the host.
#[inline(always)]
pub fn nrm2<T: Scalar>(x: VecRef<T>) -> Result<T::Real> {
    let _call = record!(Routine::Nrm2, x);
    // The first pass sums unscaled squares, with each part capped at `limit` so that nothing
    // overflows. If the sum is `limit²` or more, a part may have been capped, and a second pass
    // scales by `down`, which brings the largest number under `limit`. If it is under `least`, a
    // square may have underflowed, and a second pass scales by `up`, which gives the smallest
    // number an exact square.
    let exponents =
        if size_of::<T::Real>() == 4 { [50, -70, -80, 84] } else { [490, -900, -540, 600] };
    let [limit, least, down, up] =
        exponents.map(|e: i64| T::Real::from_f64(f64::from_bits(((1023 + e) as u64) << 52)));
    let line = StridedVec::from(x);
    let squares = move |scale: T::Real| {
        let part = move |machine: Machine, part: Range<usize>| {
            // SAFETY: `part` lies within the view, which the kernel only reads.
            unsafe {
                (machine.host_kernels().sum_squares)(
                    part.len(),
                    line.skip(part.start),
                    [scale, limit],
                )
            }
        };
        reduce::<T, _>(x.len(), part, |a, b| a + b)
    };
    let sum = squares(T::Real::ONE);
    let again = |scale: T::Real| cold(move || squares(scale).sqrt() / scale);
    Ok(match sum {
        _ if sum.is_nan() => sum,
        _ if sum >= limit * limit => again(down),
        _ if sum < least => again(up),
        _ => sum.sqrt(),
    })
}

#[inline(always)]
fn extreme<T: Scalar>(x: VecRef<T>, sign: T::Real) -> Option<usize> {
    let first = x.get(0)?;
    let line = StridedVec::from(x);
    if first.re().is_nan() || first.im().is_nan() {
        return Some(0);
    }
    let part = move |machine: Machine, part: Range<usize>| {
        // SAFETY: `part` lies within the view, which the kernel only reads.
        let (index, value) =
            unsafe { (machine.host_kernels().argmax)(part.len(), line.skip(part.start), sign) };
        (part.start + index, value)
    };
    Some(reduce::<T, _>(x.len(), part, |a, b| if b.1 > a.1 { b } else { a }).0)
}

/// The index, from zero, of the first entry with the largest `|re| + |im|`, or `None` if there are
/// no entries. As in the reference BLAS, a NaN wins if it is first and is otherwise passed over.
///
/// # Errors
/// None on the host.
#[inline(always)]
pub fn iamax<T: Scalar>(x: VecRef<T>) -> Result<Option<usize>> {
    let _call = record!(Routine::Iamax, x);
    Ok(extreme(x, T::Real::ONE))
}

/// As [`iamax`], for the smallest.
///
/// # Errors
/// None on the host.
#[inline]
pub fn iamin<T: Scalar>(x: VecRef<T>) -> Result<Option<usize>> {
    let _call = record!(Routine::Iamin, x);
    Ok(extreme(x, -T::Real::ONE))
}

/// The sum of `conj(x[i]) y[i]`.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[inline(always)]
pub fn dot<T: Scalar>(x: VecRef<T>, y: VecRef<T>) -> Result<T> {
    same_length("dot", x.len(), y.len())?;
    let _call = record!(Routine::Dot, x, y);
    Ok(sum_of_products(x.conj(), y))
}

/// The sum of `x[i] y[i]`.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[inline(always)]
pub fn dotu<T: Scalar>(x: VecRef<T>, y: VecRef<T>) -> Result<T> {
    same_length("dotu", x.len(), y.len())?;
    let _call = record!(Routine::Dotu, x, y);
    Ok(sum_of_products(x, y))
}

#[inline(always)]
fn sum_of_products<T: Scalar>(x: VecRef<T>, y: VecRef<T>) -> T {
    let u = StridedVec::from(x);
    let v = StridedVec::from(y);
    let conjugates_differ = x.is_conjugated() != y.is_conjugated();
    let part = move |machine: Machine, part: Range<usize>| {
        // SAFETY: `part` lies within both views, which have one length and are only read.
        unsafe {
            (machine.vector_kernels().dot)(
                part.end - part.start,
                u.skip(part.start),
                v.skip(part.start),
                conjugates_differ,
            )
        }
    };
    let sum = reduce::<T, _>(x.len(), part, |a, b| a + b);
    if y.is_conjugated() { sum.conj() } else { sum }
}

/// The sum of `x[i] y[i]`, formed in double precision.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
pub fn dsdot(x: VecRef<f32>, y: VecRef<f32>) -> Result<f64> {
    same_length("dsdot", x.len(), y.len())?;
    let _call = record!(Routine::Dsdot, x, y);
    Ok(crate::mixed::wide_dot(x, y))
}

/// `start` plus the sum of `x[i] y[i]`, formed in double precision and rounded once.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
pub fn sdsdot(start: f32, x: VecRef<f32>, y: VecRef<f32>) -> Result<f32> {
    same_length("sdsdot", x.len(), y.len())?;
    let _call = record!(Routine::Sdsdot, x, y);
    Ok((f64::from(start) + dsdot(x, y)?) as f32)
}

/// Computes `y = alpha x + y`. If `alpha` is zero, `x` is not read.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[inline(always)]
pub fn axpy<T: Scalar>(alpha: T, x: VecRef<T>, y: VecMut<T>) -> Result {
    same_length("axpy", x.len(), y.len())?;
    let _call = record!(Routine::Axpy, alpha, x, y);
    if alpha != T::ZERO {
        let n = x.len();
        let conjugate = x.is_conjugated();
        let x = StridedVec::from(x);
        let y = StridedVec::from(y);
        // SAFETY: the range lies within both views, which have one length, and no other task has
        // it.
        elementwise::<T>(n, 2, move |machine, start, len| unsafe {
            (machine.vector_kernels().axpy)(len, x.skip(start), y.skip(start), alpha, conjugate)
        });
    }
    Ok(())
}

/// Computes `y = alpha x + beta y`. A vector whose scalar is zero is not read.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[inline]
pub fn axpby<T: Scalar>(alpha: T, x: VecRef<T>, beta: T, y: VecMut<T>) -> Result {
    same_length("axpby", x.len(), y.len())?;
    let _call = record!(Routine::Axpby, alpha, x, beta, y);
    if alpha == T::ZERO {
        scale_matrix(beta, y.into_col(), None);
        return Ok(());
    }
    let n = x.len();
    let conjugate = x.is_conjugated();
    let x = StridedVec::from(x);
    let y = StridedVec::from(y);
    elementwise::<T>(n, 2, move |machine, start, len| {
        let part = Axpby::copy(len, 1, x.skip(start).as_col(), y.skip(start).as_col());
        // SAFETY: the range lies within both views, which have one length, and no other task has
        // it.
        unsafe { (machine.host_kernels().axpby)(&Axpby { alpha, conjugate, beta, ..part }) }
    });
    Ok(())
}

/// Copies `x` to `y`.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[inline(always)]
pub fn copy<T: Scalar>(x: VecRef<T>, y: VecMut<T>) -> Result {
    same_length("copy", x.len(), y.len())?;
    let _call = record!(Routine::Copy, x, y);
    if x.stride() != 1 || y.stride() != 1 || x.is_conjugated() || x.is_empty() {
        return axpby(T::ONE, x, T::ZERO, y);
    }
    let n = x.len();
    let x = StridedVec::from(x);
    let y = StridedVec::from(y);
    // The C library's copy knows best when to bypass the caches.
    // SAFETY: both views are contiguous, and the range lies within both, and no other task has it.
    elementwise::<T>(n, 2, move |_, start, len| unsafe { x.at(start).copy_to(y.at(start), len) });
    Ok(())
}

/// Computes `x = alpha x`. Unlike other routines, it multiplies by a zero, so NaN stays NaN.
///
/// # Errors
/// None on the host.
#[inline(always)]
pub fn scal<T: Scalar>(alpha: T, x: VecMut<T>) -> Result {
    let _call = record!(Routine::Scal, alpha, x);
    if alpha != T::ONE {
        let n = x.len();
        let x = StridedVec::from(x);
        // SAFETY: the range lies within the mutable view, and no other task has it.
        elementwise::<T>(n, 1, move |machine, start, len| unsafe {
            (machine.vector_kernels().scale)(len, x.skip(start), alpha)
        });
    }
    Ok(())
}

/// As [`scal`], multiplying both parts of each entry by a real number.
///
/// # Errors
/// None on the host.
#[inline]
pub fn scal_real<T: Scalar>(alpha: T::Real, x: VecMut<T>) -> Result {
    let _call = record!(Routine::ScalReal, alpha, x);
    if alpha != T::Real::ONE {
        let n = x.len();
        let x = StridedVec::from(x);
        // SAFETY: the range lies within the mutable view, and no other task has it.
        elementwise::<T>(n, 1, move |machine, start, len| unsafe {
            (machine.host_kernels().scale_real)(len, x.skip(start), alpha)
        });
    }
    Ok(())
}

/// Exchanges `x` and `y`.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[inline(always)]
pub fn swap<T: Scalar>(x: VecMut<T>, y: VecMut<T>) -> Result {
    same_length("swap", x.len(), y.len())?;
    let _call = record!(Routine::Swap, x, y);
    let n = x.len();
    let x = StridedVec::from(x);
    let y = StridedVec::from(y);
    // SAFETY: the range lies within both views, which have one length, and no other task has it.
    elementwise::<T>(n, 2, move |machine, start, len| unsafe {
        (machine.host_kernels().swap)(len, x.skip(start), y.skip(start))
    });
    Ok(())
}

#[inline(always)]
fn rotate<T: Scalar>(x: VecMut<T>, y: VecMut<T>, matrix: [T; 4]) {
    let n = x.len();
    let x = StridedVec::from(x);
    let y = StridedVec::from(y);
    // SAFETY: the range lies within both views, which have one length, and no other task has it.
    elementwise::<T>(n, 2, move |machine, start, len| unsafe {
        (machine.host_kernels().rotate)(len, x.skip(start), y.skip(start), &matrix)
    });
}

/// Applies a plane rotation: `(x, y) = (c x + s y, c y - conj(s) x)`.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[inline(always)]
pub fn rot<T: Scalar>(x: VecMut<T>, y: VecMut<T>, c: T::Real, s: T) -> Result {
    same_length("rot", x.len(), y.len())?;
    let _call = record!(Routine::Rot, x, y, rotation = Rotation::of_sine(s));
    rotate(x, y, [T::from_real(c), s, -s.conj(), T::from_real(c)]);
    Ok(())
}

/// Applies a modified rotation: `(x, y) = (h11 x + h12 y, h21 x + h22 y)`.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[inline]
pub fn rotm<R: Real>(x: VecMut<R>, y: VecMut<R>, h: &ModifiedGivens<R>) -> Result {
    same_length("rotm", x.len(), y.len())?;
    let _call = record!(Routine::Rotm, x, y, rotation = h.form());
    if !matches!(h, ModifiedGivens::Identity) {
        rotate(x, y, h.entries());
    }
    Ok(())
}
