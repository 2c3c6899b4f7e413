//! Making plane rotations: the two routines of Level 1 that take no vector.

use ferroblas_counters::{Rotation, Routine, record};
use ferroblas_kernel::internal::quotient;
use ferroblas_types::{Real, Scalar};
use num_traits::Float;

/// A plane rotation with `c a + s b = r` and `c b - conj(s) a = 0`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Givens<T: Scalar> {
    /// The cosine.
    pub c: T::Real,
    /// The sine.
    pub s: T,
    /// What `a` becomes.
    pub r: T,
}

/// The rotation that changes nothing.
impl<T: Scalar> Default for Givens<T> {
    fn default() -> Self {
        Self { c: T::Real::ONE, s: T::ZERO, r: T::ZERO }
    }
}

fn scaled<T: Scalar>(x: T, by: impl Fn(T::Real) -> T::Real) -> T {
    T::from_parts(by(x.re()), by(x.im()))
}

fn largest_part<T: Scalar>(x: T) -> T::Real {
    x.re().abs().max(x.im().abs())
}

fn modulus<T: Scalar>(x: T) -> T::Real {
    x.re().hypot(x.im())
}

/// The rotation that turns `(a, b)` into `(r, 0)`, with no overflow or underflow on the way.
///
/// As in the reference BLAS, a real `r` has the sign of the larger of `a` and `b`, and a complex
/// one the phase of `a`.
///
/// ```
/// # use ferroblas_host::*;
/// let rotation = rotg(3.0, 4.0);
/// assert_eq!((rotation.c, rotation.s, rotation.r), (0.6, 0.8, 5.0));
/// ```
#[doc(alias("srotg", "drotg", "crotg", "zrotg", "givens"))]
pub fn rotg<T: Scalar>(a: T, b: T) -> Givens<T> {
    let _call = record!(Routine::Rotg, element = T::TYPE);
    if b == T::ZERO {
        return Givens { c: T::Real::ONE, s: T::ZERO, r: a };
    }
    let phase_of = |x: T| {
        let near_one = scaled(x, |part| quotient(part, largest_part(x)));
        scaled(near_one, |part| quotient(part, modulus(near_one)))
    };
    let phase = match T::IS_COMPLEX {
        true if a == T::ZERO => T::ONE,
        true => phase_of(a),
        false => T::from_real(if a.re().abs() > b.re().abs() { a.re() } else { b.re() }.signum()),
    };
    let scale = largest_part(a).max(largest_part(b)).min(T::Real::max_value());
    let (a, b) = (scaled(a, |part| quotient(part, scale)), scaled(b, |part| quotient(part, scale)));
    let length = modulus(a).hypot(modulus(b));
    Givens {
        c: quotient(if T::IS_COMPLEX { modulus(a) } else { a.re() * phase.re() }, length),
        s: scaled(phase * b.conj(), |part| quotient(part, length)),
        r: scaled(phase, |part| part * length * scale),
    }
}

/// A modified plane rotation: the matrix `[[h11, h12], [h21, h22]]`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields are the entries that their names say")]
pub enum ModifiedGivens<R> {
    /// The identity: BLAS's flag -2.
    Identity,
    /// Any matrix: flag -1.
    Full { h11: R, h12: R, h21: R, h22: R },
    /// `h11 = h22 = 1`: flag 0.
    UnitDiagonal { h12: R, h21: R },
    /// `h12 = 1` and `h21 = -1`: flag 1.
    UnitOffDiagonal { h11: R, h22: R },
}

impl<R: Real> ModifiedGivens<R> {
    pub(crate) fn form(&self) -> Rotation {
        match self {
            Self::Identity => Rotation::Identity,
            Self::Full { .. } => Rotation::Full,
            Self::UnitDiagonal { .. } | Self::UnitOffDiagonal { .. } => Rotation::UnitPair,
        }
    }

    /// `[h11, h12, h21, h22]`.
    pub fn entries(&self) -> [R; 4] {
        match *self {
            Self::Identity => [R::ONE, R::ZERO, R::ZERO, R::ONE],
            Self::Full { h11, h12, h21, h22 } => [h11, h12, h21, h22],
            Self::UnitDiagonal { h12, h21 } => [R::ONE, h12, h21, R::ONE],
            Self::UnitOffDiagonal { h11, h22 } => [h11, R::ONE, -R::ONE, h22],
        }
    }
}

/// The modified rotation that eliminates `y` from `(sqrt(d1) x, sqrt(d2) y)`. The weights and `x`
/// become those of the result. Where there is no such rotation, they and the matrix become zero.
///
/// ```
/// # use ferroblas_host::*;
/// let (mut d1, mut d2, mut x) = (1.0, 1.0, 2.0);
/// let h = rotmg(&mut d1, &mut d2, &mut x, 1.0);
/// assert_eq!((h, x), (ModifiedGivens::UnitDiagonal { h12: 0.5, h21: -0.5 }, 2.5));
/// ```
#[doc(alias("srotmg", "drotmg"))]
pub fn rotmg<R: Real>(d1: &mut R, d2: &mut R, x: &mut R, y: R) -> ModifiedGivens<R> {
    let _call = record!(Routine::Rotmg, element = R::TYPE);
    let zero = R::ZERO;
    let one = R::ONE;
    let p1 = *d1 * *x;
    let p2 = *d2 * y;
    let q1 = p1 * *x;
    let q2 = p2 * y;
    let found = if *d1 < zero {
        None
    } else if p2 == zero {
        return ModifiedGivens::Identity;
    } else if q1.abs() > q2.abs() {
        let h12 = quotient(p2, p1);
        let h21 = quotient(-y, *x);
        // Rounding can make this zero when `d2` is negative.
        let u = one - h12 * h21;
        (u > zero).then(|| {
            (ModifiedGivens::UnitDiagonal { h12, h21 }, quotient(*d1, u), quotient(*d2, u), *x * u)
        })
    } else if q2 < zero {
        None
    } else {
        let h11 = quotient(p1, p2);
        let h22 = quotient(*x, y);
        let u = one + h11 * h22;
        Some((
            ModifiedGivens::UnitOffDiagonal { h11, h22 },
            quotient(*d2, u),
            quotient(*d1, u),
            y * u,
        ))
    };
    let nothing =
        (ModifiedGivens::Full { h11: zero, h12: zero, h21: zero, h22: zero }, zero, zero, zero);
    let rotation;
    (rotation, *d1, *d2, *x) = found.unwrap_or(nothing);

    let first = rescale(d1);
    let second = rescale(d2);
    if first == one && second == one {
        return rotation;
    }
    *x *= first;
    let [h11, h12, h21, h22] = rotation.entries();
    ModifiedGivens::Full {
        h11: h11 * first,
        h12: h12 * first,
        h21: h21 * second,
        h22: h22 * second,
    }
}

/// Brings a weight within a factor of 4096² of one, and returns what its row must be multiplied by.
fn rescale<R: Real>(weight: &mut R) -> R {
    let gamma = R::from_f64(4096.0);
    let mut row = R::ONE;
    while weight.is_finite() && *weight != R::ZERO {
        let step = match weight.abs() {
            size if size <= (gamma * gamma).recip() => gamma.recip(),
            size if size >= gamma * gamma => gamma,
            _ => break,
        };
        (*weight, row) = (quotient(*weight, step * step), row * step);
    }
    row
}
