//! Makes one number of a vector's lanes.

use super::{Integer, Lane, Mask, Simd, Vector};

/// Defines a reduction, and its form for some lanes.
macro_rules! reductions {
    ($($name:ident, $masked:ident, $what:literal, $none:literal:
        |$a:ident, $b:ident| $join:expr, $identity:expr $(, $passed_over:expr)?;)+) => {$(
        #[doc = concat!("The ", $what, " of the lanes.")]
        #[inline(always)]
        pub fn $name(self) -> T {
            let mut $a = self;
            // Spelt out, so that each shuffle is a constant.
            reductions!(@fold $a, $b, $join, 8 4 2 1);
            $a[0]
        }

        #[doc = concat!("The ", $what, " of the chosen lanes, or ", $none, " if there are none.")]
        #[inline(always)]
        pub fn $masked(self, mask: Mask<T, S>) -> T {
            let others = $identity;
            // If any lane is chosen, the others get a value that the reduction passes over. The
            // identity, an infinity, would win against chosen lanes that are all NaN.
            $(let others = if T::IS_FLOAT && mask.any() { $passed_over } else { others };)?
            mask.select(self, self.simd.splat(others)).$name()
        }
    )+};
    (@fold $a:ident, $b:ident, $join:expr, $($distance:literal)+) => {$(
        if $distance < Self::LANES {
            let $b = $a.simd.from_fn(|lane| $a[lane ^ $distance]);
            $a = $join;
        }
    )+};
}

/// Lanes are joined in a tree: each of the first half with its place in the second, and so on. Like
/// [`min`](Self::min), the minimum and the maximum pass over NaN.
impl<T: Lane, S: Simd> Vector<T, S> {
    reductions! {
        reduce_sum, reduce_sum_masked, "sum", "zero": |a, b| a + b, T::of_f32(-0.0);
        reduce_product, reduce_product_masked, "product", "one": |a, b| a * b, T::of_u32(1);
        reduce_min, reduce_min_masked, "minimum", "infinity or the largest integer":
            |a, b| a.min(b), T::EXTREMES[1], T::of_f32(f32::NAN);
        reduce_max, reduce_max_masked, "maximum", "minus infinity or the least integer":
            |a, b| a.max(b), T::EXTREMES[0], T::of_f32(f32::NAN);
    }
}

impl<T: Integer, S: Simd> Vector<T, S> {
    reductions! {
        reduce_and, reduce_and_masked, "bitwise and", "all ones": |a, b| a & b, T::of_i32(-1);
        reduce_or, reduce_or_masked, "bitwise or", "zero": |a, b| a | b, T::default();
        reduce_xor, reduce_xor_masked, "exclusive or", "zero": |a, b| a ^ b, T::default();
    }
}
