//! Sums of products whose factors may be conjugated, at no cost for each term.

use ferroblas_types::Scalar;

#[inline(always)]
pub fn conj_if<T: Scalar>(conjugates: bool, x: T) -> T {
    if T::IS_COMPLEX && conjugates { x.conj() } else { x }
}

/// `factor * x`. A complex one is skipped, since its zero would make NaN of an infinity.
#[inline(always)]
pub fn scaled<T: Scalar>(factor: T, x: T) -> T {
    if T::IS_COMPLEX && factor == T::ONE { x } else { factor * x }
}

#[inline(always)]
fn times_real<T: Scalar>(x: T, factor: T::Real) -> T {
    T::from_parts(x.re() * factor, x.im() * factor)
}

/// `i x`, or `-i x` if `conjugates`.
#[inline(always)]
fn times_i<T: Scalar>(x: T, conjugates: bool) -> T {
    let turned = T::from_parts(-x.im(), x.re());
    if conjugates { -turned } else { turned }
}

/// A scalar that many entries, or their conjugates, are multiplied by.
#[derive(Clone, Copy)]
pub struct Multiplier<T> {
    of_real_part: T,
    of_imaginary_part: T,
}

impl<T: Scalar> Multiplier<T> {
    #[inline(always)]
    pub fn new(factor: T, conjugates_entries: bool) -> Self {
        Self { of_real_part: factor, of_imaginary_part: times_i(factor, conjugates_entries) }
    }

    #[inline(always)]
    pub fn times(self, entry: T) -> T {
        let term = times_real(self.of_real_part, entry.re());
        if T::IS_COMPLEX { term + times_real(self.of_imaginary_part, entry.im()) } else { term }
    }
}

/// A sum of terms `a x`, kept apart by the parts of `a`, so that conjugation can wait for the end.
#[derive(Clone, Copy)]
pub struct DotSum<T> {
    by_real_part: T,
    by_imaginary_part: T,
}

impl<T: Scalar> DotSum<T> {
    pub const ZERO: Self = Self { by_real_part: T::ZERO, by_imaginary_part: T::ZERO };

    #[inline(always)]
    pub fn add(&mut self, a: T, x: T) {
        self.by_real_part += times_real(x, a.re());
        if T::IS_COMPLEX {
            self.by_imaginary_part += times_real(x, a.im());
        }
    }

    #[inline(always)]
    pub fn total(self, conjugates_a: bool, conjugates_x: bool) -> T {
        if !T::IS_COMPLEX {
            return self.by_real_part;
        }
        // a conj(x) is the conjugate of conj(a) x.
        let sum = self.by_real_part + times_i(self.by_imaginary_part, conjugates_a != conjugates_x);
        conj_if(conjugates_x, sum)
    }
}
