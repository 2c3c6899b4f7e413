//! The matrices that a test multiplies.

use super::action::{DISTINCT_PROBLEMS, Data, Gemm, Stored};
use super::executor::Real;
use ferroblas_host::{ElementType, f16};
use ferroblas_testkit::{Generator, Pattern};

/// For an `f16` result, A and B are scaled so that no entry of `alpha A B` exceeds this. The sum of
/// a burst then stays finite.
const MAX_F16_PRODUCT: f64 = 4096.0;

/// The arrays of A and B, and the initial value of C.
pub fn operands<I: Real, O: Real>(gemm: &Gemm) -> ([Vec<I>; 2], Vec<O>) {
    let [a, b, c] = gemm.stored();
    let scale = input_scale(gemm);
    let inputs = [generate(gemm, a, 1, scale), generate(gemm, b, 2, scale)];
    (inputs, generate(gemm, c, 3, 1.0 / gemm.beta.abs().max(1.0)))
}

/// Generates one operand's batch, with every entry multiplied by `scale`. The padding is zero.
fn generate<T: Real>(gemm: &Gemm, stored: Stored, seed: u64, scale: f64) -> Vec<T> {
    let pattern = if gemm.data == Data::Sines { Pattern::Trigonometric } else { Pattern::Uniform };
    let mut generator = Generator::new(seed, pattern);
    let mut array = vec![T::default(); stored.len];
    for problem in 0..gemm.batch {
        let start = problem * stored.stride;
        if let Some(earlier) = problem.checked_sub(DISTINCT_PROBLEMS) {
            let source = earlier * stored.stride;
            array.copy_within(source..source + stored.stride, start);
            continue;
        }
        for column in array[start..].chunks_mut(stored.leading).take(stored.cols) {
            let values = generator.general::<f64>(stored.rows, 1);
            for (to, &x) in column.iter_mut().zip(values.entries()) {
                // `x` lies between -0.5 and 0.5, so the integers go up to 10.
                let x = if gemm.data == Data::Integers {
                    (20.0 * x.abs()).ceil().copysign(x)
                } else {
                    x
                };
                // The host's error bound assumes exact inputs. Rounding through `f16` leaves only
                // the 10 mantissa bits that TF32 keeps.
                *to = T::of(scale * if gemm.tf32 { f16::from_f64(x).into() } else { x }, 0.0);
            }
        }
    }
    array
}

/// The power of two by which both A and B are scaled to stay within [`MAX_F16_PRODUCT`]. It is one
/// for every other output type.
fn input_scale(gemm: &Gemm) -> f64 {
    let [_, _, k] = gemm.sizes();
    let max_term = if gemm.data == Data::Integers { 100.0 } else { 1.0 };
    let excess = gemm.alpha.abs() * k as f64 * max_term / MAX_F16_PRODUCT;
    let halvings =
        if gemm.output == ElementType::F16 { excess.log2().ceil().max(0.0) } else { 0.0 };
    (-(halvings / 2.0).ceil()).exp2()
}
