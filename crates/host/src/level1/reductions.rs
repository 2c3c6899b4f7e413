//! The Level 1 routines that make one number of their vectors.

use super::paths::{cold, for_entries, is_tiny, is_tiny_for_its_work, recorded, reduce};
use crate::machine::Machine;
use ferroblas_counters::{Routine, record};
use ferroblas_kernel::internal::{StridedVec, run_len};
use ferroblas_types::internal::check::same_length;
use ferroblas_types::{Real, Result, Scalar, VecRef};
use num_traits::Float;
use std::ops::Range;

/// Whether a sum over the parts of each entry is quickest in a loop right here.
#[inline(always)]
fn is_tiny_sum<T: Scalar>(machine: Machine, x: VecRef<T>) -> bool {
    match T::IS_COMPLEX {
        true => is_tiny_for_its_work(machine, x.len(), x.stride()),
        false => is_tiny(machine, x.len()),
    }
}

/// `|re| + |im|`
#[inline(always)]
fn size_of_entry<T: Scalar>(entry: T) -> T::Real {
    if T::IS_COMPLEX { entry.re().abs() + entry.im().abs() } else { entry.re().abs() }
}

/// `re² + im²`, after `adjust` has been applied to each part.
#[inline(always)]
fn squared_modulus<T: Scalar, R: Real>(entry: T, adjust: impl Fn(T::Real) -> R) -> R {
    let [re, im] = [entry.re(), entry.im()].map(adjust);
    if T::IS_COMPLEX { re * re + im * im } else { re * re }
}

/// The sum of `|re| + |im|` over the entries.
///
/// ```
/// # use ferroblas_host::*;
/// assert_eq!(asum(VecRef::new(&[3.0f64, -4.0]))?, 7.0);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// None on the host.
#[doc(alias("sasum", "dasum", "scasum", "dzasum", "norm", "l1"))]
#[inline(always)]
pub fn asum<T: Scalar>(x: VecRef<T>) -> Result<T::Real> {
    Ok(recorded!(x.len(), (Routine::Asum, x), |machine| sum_of_sizes(machine, x)))
}

#[inline(always)]
fn sum_of_sizes<T: Scalar>(machine: Machine, x: VecRef<T>) -> T::Real {
    let line = StridedVec::from(x);
    if is_tiny_sum(machine, x) {
        let mut sum = T::Real::ZERO;
        // SAFETY: these are the view's entries.
        for_entries(x.len(), [line], |[x]| sum += size_of_entry(unsafe { *x }));
        return sum;
    }
    // SAFETY: `part` lies within the view, which the kernel only reads.
    let part = move |part: Range<usize>| unsafe {
        (machine.host_kernels().asum)(part.len(), line.skip(part.start))
    };
    reduce::<T, _>(machine, x.len(), run_len::<T>(line.stride == 1), part, |a, b| a + b)
}

/// The Euclidean norm, with no overflow or underflow on the way.
///
/// ```
/// # use ferroblas_host::*;
/// assert_eq!(nrm2(VecRef::new(&[3.0f64, -4.0]))?, 5.0);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// None on the host.
#[doc(alias("snrm2", "dnrm2", "scnrm2", "dznrm2", "norm", "length"))]
#[inline(always)]
pub fn nrm2<T: Scalar>(x: VecRef<T>) -> Result<T::Real> {
    Ok(recorded!(x.len(), (Routine::Nrm2, x), |machine| norm(machine, x)))
}

#[inline(always)]
fn norm<T: Scalar>(machine: Machine, x: VecRef<T>) -> T::Real {
    let is_single = size_of::<T::Real>() == 4;
    let line = StridedVec::from(x);
    if is_single && is_tiny(machine, x.len()) {
        // No square of an `f32` overflows or underflows in `f64`.
        let mut sum = 0.0;
        // SAFETY: these are the view's entries.
        for_entries(x.len(), [line], |[x]| sum += squared_modulus(unsafe { *x }, Real::into_f64));
        return T::Real::from_f64(sum.sqrt());
    }
    // The first pass sums unscaled squares, with each part capped at `limit` so that nothing
    // overflows. If the sum is `limit²` or more, a part may have been capped, and a second pass
    // scales by `down`, which brings the largest number under `limit`. If it is under `least`, a
    // square may have underflowed, and a second pass scales by `up`, which gives the smallest
    // number an exact square.
    let exponents = if is_single { [50, -70, -80, 84] } else { [490, -900, -540, 600] };
    let [limit, least, down, up] =
        exponents.map(|e: i64| T::Real::from_f64(f64::from_bits(((1023 + e) as u64) << 52)));
    let sum = if !is_single && is_tiny_sum(machine, x) {
        let capped = |part: T::Real| if limit < part.abs() { limit } else { part.abs() };
        let mut sum = T::Real::ZERO;
        // SAFETY: these are the view's entries.
        for_entries(x.len(), [line], |[x]| sum += squared_modulus(unsafe { *x }, capped));
        sum
    } else {
        sum_of_squares(machine, x, T::Real::ONE, limit)
    };
    let again = |scale| cold(move || sum_of_squares(machine, x, scale, limit).sqrt() / scale);
    match sum {
        _ if sum.is_nan() => sum,
        _ if sum >= limit * limit => again(down),
        _ if sum < least => again(up),
        _ => sum.sqrt(),
    }
}

/// Each part of each entry is multiplied by `scale`, capped at `limit`, and squared.
#[inline(always)]
fn sum_of_squares<T: Scalar>(
    machine: Machine,
    x: VecRef<T>,
    scale: T::Real,
    limit: T::Real,
) -> T::Real {
    let line = StridedVec::from(x);
    // SAFETY: `part` lies within the view, which the kernel only reads.
    let part = move |part: Range<usize>| unsafe {
        (machine.host_kernels().sum_squares)(part.len(), line.skip(part.start), [scale, limit])
    };
    reduce::<T, _>(machine, x.len(), run_len::<T>(line.stride == 1), part, |a, b| a + b)
}

#[inline(always)]
fn extreme<T: Scalar>(machine: Machine, x: VecRef<T>, sign: T::Real) -> Option<usize> {
    let first = x.get(0)?;
    let line = StridedVec::from(x);
    if first.re().is_nan() || first.im().is_nan() {
        return Some(0);
    } else if is_tiny(machine, x.len()) {
        let mut best = (0, sign * size_of_entry(first));
        let mut index = 0;
        for_entries(x.len() - 1, [line.skip(1)], |[x]| {
            index += 1;
            // SAFETY: this is one of the view's entries.
            let value = sign * size_of_entry(unsafe { *x });
            if value > best.1 {
                best = (index, value);
            }
        });
        return Some(best.0);
    }
    let part = move |part: Range<usize>| {
        // SAFETY: `part` lies within the view, which the kernel only reads.
        let (index, value) =
            unsafe { (machine.host_kernels().argmax)(part.len(), line.skip(part.start), sign) };
        (part.start + index, value)
    };
    Some(reduce::<T, _>(machine, x.len(), usize::MAX, part, |a, b| if b.1 > a.1 { b } else { a }).0)
}

/// The index, from zero, of the first entry with the largest `|re| + |im|`, or `None` if there are
/// no entries. As in the reference BLAS, a NaN wins if it is first and is otherwise passed over.
///
/// ```
/// # use ferroblas_host::*;
/// assert_eq!(iamax(VecRef::new(&[3.0, -4.0, 1.0]))?, Some(1));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// None on the host.
#[doc(alias("isamax", "idamax", "icamax", "izamax", "argmax"))]
#[inline(always)]
pub fn iamax<T: Scalar>(x: VecRef<T>) -> Result<Option<usize>> {
    Ok(recorded!(x.len(), (Routine::Iamax, x), |machine| extreme(machine, x, T::Real::ONE)))
}

/// As [`iamax`], for the smallest.
///
/// ```
/// # use ferroblas_host::*;
/// assert_eq!(iamin(VecRef::new(&[3.0, -4.0, 1.0]))?, Some(2));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// None on the host.
#[doc(alias("isamin", "idamin", "icamin", "izamin", "argmin"))]
#[inline]
pub fn iamin<T: Scalar>(x: VecRef<T>) -> Result<Option<usize>> {
    Ok(recorded!(x.len(), (Routine::Iamin, x), |machine| extreme(machine, x, -T::Real::ONE)))
}

/// The sum of `conj(x[i]) y[i]`.
///
/// ```
/// # use ferroblas_host::*;
/// assert_eq!(dot(VecRef::new(&[1.0, 2.0]), VecRef::new(&[3.0, 4.0]))?, 11.0);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[doc(alias("sdot", "ddot", "cdotc", "zdotc", "dotc", "inner"))]
#[inline(always)]
pub fn dot<T: Scalar>(x: VecRef<T>, y: VecRef<T>) -> Result<T> {
    same_length("dot", x.len(), y.len())?;
    Ok(recorded!(x.len(), (Routine::Dot, x, y), |machine| sum_of_products(machine, x.conj(), y)))
}

/// The sum of `x[i] y[i]`.
///
/// ```
/// # use ferroblas_host::*;
/// let x = VecRef::new(&[c64::ONE, c64::I]);
/// assert_eq!(dotu(x, x)?, c64::ZERO);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
#[doc(alias("cdotu", "zdotu"))]
#[inline(always)]
pub fn dotu<T: Scalar>(x: VecRef<T>, y: VecRef<T>) -> Result<T> {
    same_length("dotu", x.len(), y.len())?;
    Ok(recorded!(x.len(), (Routine::Dotu, x, y), |machine| sum_of_products(machine, x, y)))
}

#[inline(always)]
fn sum_of_products<T: Scalar>(machine: Machine, x: VecRef<T>, y: VecRef<T>) -> T {
    let u = StridedVec::from(x);
    let v = StridedVec::from(y);
    if !T::IS_COMPLEX && is_tiny(machine, x.len()) {
        let mut sum = T::ZERO;
        // SAFETY: these are entries of the views, which have one length.
        for_entries(x.len(), [u, v], |[u, v]| sum += unsafe { *u * *v });
        return sum;
    }
    let conjugates_differ = x.is_conjugated() != y.is_conjugated();
    let part = move |part: Range<usize>| {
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
    let run = run_len::<T>(u.stride == 1 && v.stride == 1);
    let sum = reduce::<T, _>(machine, x.len(), run, part, |a, b| a + b);
    if y.is_conjugated() { sum.conj() } else { sum }
}

/// The sum of `x[i] y[i]`, formed in double precision.
///
/// ```
/// # use ferroblas_host::*;
/// let x = VecRef::new(&[4096.0, 1.0]);
/// assert_eq!(dsdot(x, x)?, 16_777_217.0); // No `f32` has this value.
/// # Ok::<(), Error>(())
/// ```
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
/// ```
/// # use ferroblas_host::*;
/// assert_eq!(sdsdot(0.5, VecRef::new(&[1.0, 2.0]), VecRef::new(&[3.0, 4.0]))?, 11.5);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
pub fn sdsdot(start: f32, x: VecRef<f32>, y: VecRef<f32>) -> Result<f32> {
    same_length("sdsdot", x.len(), y.len())?;
    let _call = record!(Routine::Sdsdot, x, y);
    Ok((f64::from(start) + dsdot(x, y)?) as f32)
}
