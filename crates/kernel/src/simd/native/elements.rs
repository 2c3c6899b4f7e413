//! Vectors of whole scalars, so that a kernel is written once for real and complex types.
//!
//! A complex number takes two adjacent lanes, as it does in memory.

use super::{Floats, MAX_BLOCKS};
use core::marker::PhantomData;
use ferroblas_types::{Real, Scalar};

/// A token seen as working on scalars `T`. Counts and addresses are in scalars, and loads and
/// stores are safe under the same terms as `Native`'s.
#[derive(Clone, Copy)]
pub struct Lanes<T, S> {
    /// The token.
    pub simd: S,
    scalar: PhantomData<T>,
}

/// A scalar that has been broadcast, to multiply vectors by. For a vector `v`, the product is
/// `v * direct + swap(v) * crossed`.
#[derive(Clone, Copy)]
pub struct Factor<V> {
    /// The real part, in every lane.
    pub direct: V,
    /// The imaginary part, negated in the lanes of real parts.
    pub crossed: V,
}

impl<T: Scalar, S: Floats<T::Real>> Lanes<T, S> {
    /// The lanes that one scalar takes.
    pub const PARTS: usize = if T::IS_COMPLEX { 2 } else { 1 };
    /// The scalars in a vector.
    pub const LEN: usize = S::LANES / Self::PARTS;
    /// The scalars in a 128-bit block.
    pub const BLOCK: usize = 16 / size_of::<T>();

    /// The token `simd`, for scalars `T`.
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { simd, scalar: PhantomData }
    }

    /// The first `count` scalars.
    #[inline(always)]
    pub fn first(self, count: usize) -> S::Prefix {
        self.simd.first(count * Self::PARTS)
    }

    /// Loads a whole vector.
    ///
    /// # Safety
    /// `LEN` scalars are readable.
    #[inline(always)]
    pub unsafe fn load(self, from: *const T) -> S::Register {
        // SAFETY: `LEN` scalars are readable at `from`, and they are laid out as `LANES` real
        // parts.
        unsafe { self.simd.load(from.cast()) }
    }

    /// Stores a whole vector.
    ///
    /// # Safety
    /// `LEN` scalars are writable.
    #[inline(always)]
    pub unsafe fn store(self, to: *mut T, v: S::Register) {
        // SAFETY: `LEN` scalars are writable at `to`, and they are laid out as `LANES` real parts.
        unsafe { self.simd.store(to.cast(), v) }
    }

    /// Loads the lanes of `mask`, or all of them. The choice should be known when compiling.
    ///
    /// # Safety
    /// Those scalars are readable.
    #[inline(always)]
    pub unsafe fn load_some(self, from: *const T, mask: Option<S::Prefix>) -> S::Register {
        // SAFETY: either load touches only the chosen scalars, which are readable.
        unsafe {
            match mask {
                Some(mask) => self.simd.load_prefix(from.cast(), mask),
                None => self.load(from),
            }
        }
    }

    /// Stores the lanes of `mask`, or all of them. The choice should be known when compiling.
    ///
    /// # Safety
    /// Those scalars are writable.
    #[inline(always)]
    pub unsafe fn store_some(self, to: *mut T, v: S::Register, mask: Option<S::Prefix>) {
        // SAFETY: either store touches only the chosen scalars, which are writable.
        unsafe {
            match mask {
                Some(mask) => self.simd.store_prefix(to.cast(), v, mask),
                None => self.store(to, v),
            }
        }
    }

    /// Loads `count` scalars, a power of two that is known when compiling.
    ///
    /// # Safety
    /// Those scalars are readable.
    #[inline(always)]
    pub unsafe fn load_low(self, from: *const T, count: usize) -> S::Register {
        // SAFETY: the lanes are the parts of `count` readable scalars.
        unsafe { self.simd.load_low(from.cast(), count * Self::PARTS) }
    }

    /// Stores that many.
    ///
    /// # Safety
    /// Those scalars are writable.
    #[inline(always)]
    pub unsafe fn store_low(self, to: *mut T, v: S::Register, count: usize) {
        // SAFETY: the lanes are the parts of `count` writable scalars.
        unsafe { self.simd.store_low(to.cast(), v, count * Self::PARTS) }
    }

    /// In each lane, the index of the scalar that it belongs to.
    #[inline(always)]
    pub fn indices(self) -> S::Register {
        let mut indices = [T::Real::ZERO; 16];
        for lane in 0..S::LANES {
            indices[lane] = T::Real::from_f64((lane / Self::PARTS) as f64);
        }
        // SAFETY: `indices` has 16 elements, and no vector has more lanes.
        unsafe { self.simd.load(indices.as_ptr()) }
    }

    /// What to `xor` a vector with to conjugate it, or to leave it as it is.
    #[inline(always)]
    pub fn conjugator(self, conjugate: bool) -> S::Register {
        let zero = T::Real::ZERO;
        self.simd.splat_pair(zero, if T::IS_COMPLEX && conjugate { -zero } else { zero })
    }

    /// Broadcasts `x`.
    #[inline(always)]
    pub fn factor(self, x: T) -> Factor<S::Register> {
        Factor { direct: self.simd.splat(x.re()), crossed: self.simd.splat_pair(-x.im(), x.im()) }
    }

    /// A factor that multiplies the conjugate of a vector by `x`, or else the vector itself.
    #[inline(always)]
    pub fn factor_of_conjugate(self, x: T, conjugate: bool) -> Factor<S::Register> {
        let Factor { direct, crossed } = self.factor(x);
        let signs = self.conjugator(conjugate);
        let crossed = self.simd.xor(crossed, self.simd.swap_pairs(signs));
        Factor { direct: self.simd.xor(direct, signs), crossed }
    }

    /// `v * x`.
    #[inline(always)]
    pub fn scale(self, v: S::Register, x: Factor<S::Register>) -> S::Register {
        self.add_crossed(v, x, self.simd.mul(v, x.direct))
    }

    /// `v * x + sum`.
    #[inline(always)]
    pub fn scale_add(
        self,
        v: S::Register,
        x: Factor<S::Register>,
        sum: S::Register,
    ) -> S::Register {
        self.add_crossed(v, x, self.simd.mul_add(v, x.direct, sum))
    }

    /// `sum - v * x`.
    #[inline(always)]
    pub fn scale_sub(
        self,
        v: S::Register,
        x: Factor<S::Register>,
        sum: S::Register,
    ) -> S::Register {
        let s = self.simd;
        let direct = s.sub_product(v, x.direct, sum);
        if T::IS_COMPLEX { s.sub_product(s.swap_pairs(v), x.crossed, direct) } else { direct }
    }

    #[inline(always)]
    fn add_crossed(self, v: S::Register, x: Factor<S::Register>, sum: S::Register) -> S::Register {
        if T::IS_COMPLEX { self.simd.mul_add(self.simd.swap_pairs(v), x.crossed, sum) } else { sum }
    }

    /// `v * x + sum`. A complex one is skipped, since its zero would make NaN of an infinity.
    #[inline(always)]
    pub fn add_scaled(self, v: S::Register, x: T, sum: S::Register) -> S::Register {
        if T::IS_COMPLEX && x == T::ONE {
            return self.simd.add(v, sum);
        }
        self.scale_add(v, self.factor(x), sum)
    }

    /// The sum of terms `v x`, or `conj(v) x`, given the sums of `v` times the real parts of the
    /// scalars `x`, and times their imaginary parts.
    #[inline(always)]
    pub fn join_parts(
        self,
        by_real_part: S::Register,
        by_imaginary_part: S::Register,
        conjugate: bool,
    ) -> S::Register {
        let s = self.simd;
        if !T::IS_COMPLEX {
            return by_real_part;
        }
        // Swapping the parts of a conjugate multiplies by `i`.
        let turned = s.swap_pairs(s.xor(by_imaginary_part, self.conjugator(!conjugate)));
        s.add(s.xor(by_real_part, self.conjugator(conjugate)), turned)
    }

    /// `v * x`, scalar by scalar.
    #[inline(always)]
    pub fn multiply(self, v: S::Register, x: S::Register) -> S::Register {
        if !T::IS_COMPLEX {
            return self.simd.mul(v, x);
        }
        let [direct, imaginary] = self.simd.spread_pairs(x);
        let zero = T::Real::ZERO;
        let crossed = self.simd.xor(imaginary, self.simd.splat_pair(-zero, zero));
        self.scale(v, Factor { direct, crossed })
    }

    /// The sum of `a * b` over all scalars, or of `conj(a) * b`, given the lane-wise sums `direct`
    /// of `a * b` and `crossed` of `a * swap(b)`.
    #[inline(always)]
    pub fn finish_dot(self, direct: S::Register, crossed: S::Register, conjugate: bool) -> T {
        let [re_re, im_im] = self.simd.sum_pairs(direct);
        if !T::IS_COMPLEX {
            return T::from_real(re_re + im_im);
        }
        let [re_im, im_re] = self.simd.sum_pairs(crossed);
        match conjugate {
            false => T::from_parts(re_re - im_im, re_im + im_re),
            true => T::from_parts(re_re + im_im, re_im - im_re),
        }
    }

    /// [`finish_dot`](Self::finish_dot) for `N` dot products. Real ones are reduced two at a time,
    /// with shared shuffles, in an order that gives the same bits at every index.
    #[inline(always)]
    pub fn finish_dots<const N: usize>(
        self,
        direct: [S::Register; N],
        crossed: [S::Register; N],
        conjugate: bool,
    ) -> [T; N] {
        let s = self.simd;
        let mut dots = [T::ZERO; N];
        if T::IS_COMPLEX {
            for i in 0..N {
                dots[i] = self.finish_dot(direct[i], crossed[i], conjugate);
            }
        } else {
            for pair in 0..N.div_ceil(2) {
                let (i, j) = (2 * pair, (2 * pair + 1).min(N - 1));
                let [low, high] = s.interleave(direct[i], direct[j]);
                let [even, odd] = s.sum_pairs(s.add(low, high));
                (dots[i], dots[j]) = (T::from_real(even), T::from_real(odd));
            }
        }
        dots
    }

    /// Reads `BLOCK` adjacent scalars from each of `LEN` rows, and returns the `BLOCK` columns.
    ///
    /// # Safety
    /// That many scalars are readable at `row(0)` to `row(LEN - 1)`.
    #[inline(always)]
    pub unsafe fn load_transposed(self, row: impl Fn(usize) -> *const T) -> [S::Register; 4] {
        // Loading blocks straight to their places leaves only shuffles within blocks, the cheap
        // kind.
        let mut v = [self.simd.zero(); 4];
        for i in 0..Self::BLOCK {
            let mut from = [core::ptr::null(); MAX_BLOCKS];
            for block in 0..Self::LEN / Self::BLOCK {
                from[block] = row(block * Self::BLOCK + i).cast();
            }
            // SAFETY: each address is that of a row under `LEN`, where `BLOCK` scalars, or 128
            // bits, are readable.
            v[i] = unsafe { self.simd.load_blocks(from) };
        }
        self.transpose_blocks(v)
    }

    /// Transposes the square of `BLOCK` by `BLOCK` scalars in each block of the first vectors.
    #[inline(always)]
    fn transpose_blocks(self, v: [S::Register; 4]) -> [S::Register; 4] {
        let s = self.simd;
        match Self::BLOCK {
            1 => v,
            2 => {
                let [first, second] = s.interleave_64(v[0], v[1]);
                [first, second, v[2], v[3]]
            }
            _ => {
                let (top, bottom) = (s.interleave(v[0], v[1]), s.interleave(v[2], v[3]));
                let left = s.interleave_64(top[0], bottom[0]);
                let right = s.interleave_64(top[1], bottom[1]);
                [left[0], left[1], right[0], right[1]]
            }
        }
    }
}
