//! What `matmul` does to each finished sum.

use super::problem::Array;
use super::{Output, View};
use crate::{Error, Result};
use core::{fmt, str::FromStr};

/// A function that is applied to each entry of a result. All keep NaN.
///
/// Parses from its name in any letter case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Activation {
    /// `x`.
    #[default]
    Identity,
    /// `max(x, 0)`.
    Relu,
    /// `x (1 + erf(x / √2)) / 2`.
    Gelu,
    /// `x (1 + tanh(√(2 / π) (x + 0.044715 x³))) / 2`, which is what cuBLASLt calls GELU.
    GeluTanh,
    /// `x / (1 + exp(-x))`, also known as swish.
    Silu,
}

impl Activation {
    /// Every activation.
    pub const ALL: &[Self] = &[Self::Identity, Self::Relu, Self::Gelu, Self::GeluTanh, Self::Silu];

    /// The name that [`Display`](fmt::Display) prints.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Identity => "none",
            Self::Relu => "relu",
            Self::Gelu => "gelu_erf",
            Self::GeluTanh => "gelu_tanh",
            Self::Silu => "silu",
        }
    }
}

impl fmt::Display for Activation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Activation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = Self::ALL.iter().find(|it| it.as_str().eq_ignore_ascii_case(text));
        let expected = "none, relu, gelu_erf, gelu_tanh or silu";
        named.copied().ok_or(Error::Parse { what: "activation", expected })
    }
}

/// Both forms of GELU are `max(x, 0) - t 2^P(t)` for `t = min(|x|, LIMIT)`, with a polynomial `P`
/// of their own. That takes one exponential and no division.
#[derive(Clone, Copy, Debug)]
pub struct GeluTail(
    /// The coefficients of `P`, from the constant one.
    pub [f32; 8],
);

impl GeluTail {
    /// Past this, the tail is under 1e-8.
    pub const LIMIT: f32 = 6.0;
    /// Fitted for the least absolute error of the tail, which is 7e-8.
    pub const ERF: Self = Self([
        -1.0,
        -1.151_111_7,
        -0.459_136_25,
        -0.052_752_938,
        0.007_477_549,
        -0.000_479_466_95,
        -3.618_365e-5,
        6.467_317e-6,
    ]);
    /// The same for the tanh form, whose error is 6.3e-7.
    pub const TANH: Self = Self([
        -1.0,
        -1.151_157_6,
        -0.458_766_9,
        -0.052_609_086,
        0.008_605_631,
        7.361_792e-5,
        -0.000_912_975_75,
        0.000_121_357_31,
    ]);
}

/// What beta multiplies.
#[derive(Clone, Copy, Debug)]
pub enum Addend<A> {
    /// Nothing is added.
    Nothing,
    /// The old entries of D.
    Result,
    /// A matrix C apart from D.
    Matrix(A),
}

/// The steps after the sums, in this order:
///
/// ```text
/// D = scale * activation(alpha A B + bias + beta C) + zero_point
/// ```
///
/// All are computed in `f32`, and the result is rounded once to the type of D, to nearest with ties
/// to even. A type of 8 bits saturates.
///
/// A D of `i32` is exact instead, and wraps. It takes integer factors without scales, whole numbers
/// as alpha and beta, a C of `i32`, and nothing else.
#[derive(Clone, Copy, Debug)]
pub struct Epilogue<A> {
    pub(super) alpha: f32,
    pub(super) beta: f32,
    pub(super) addend: Addend<A>,
    pub(super) row_bias: Option<A>,
    pub(super) col_bias: Option<A>,
    pub(super) activation: Activation,
    pub(super) result_scale: f32,
    pub(super) result_zero_point: i32,
}

impl<A: Array> Default for Epilogue<A> {
    fn default() -> Self {
        Self::new()
    }
}

impl<A: Array> Epilogue<A> {
    /// The epilogue of `D = A B`.
    pub const fn new() -> Self {
        Self {
            alpha: 1.0,
            beta: 0.0,
            addend: Addend::Nothing,
            row_bias: None,
            col_bias: None,
            activation: Activation::Identity,
            result_scale: 1.0,
            result_zero_point: 0,
        }
    }

    /// Multiplies the product by `alpha`. If that is zero, A, B and their scales are not read.
    #[must_use]
    pub fn alpha(self, alpha: f32) -> Self {
        Self { alpha, ..self }
    }

    /// Adds `beta C`, for a C of any result type, such as a residual. If `beta` is zero, C is not
    /// read.
    #[must_use]
    pub fn plus(self, beta: f32, c: impl View<A, Element: Output>) -> Self {
        Self { beta, addend: Addend::Matrix(c.erase()), ..self }
    }

    /// Adds `beta` times what D held, as gemm does. It takes the place of [`plus`](Self::plus).
    #[must_use]
    pub fn accumulate(self, beta: f32) -> Self {
        Self { beta, addend: Addend::Result, ..self }
    }

    /// Adds `bias[i]` to each entry in row `i`.
    #[must_use]
    pub fn row_bias(self, bias: impl View<A, Element = f32>) -> Self {
        Self { row_bias: Some(bias.erase()), col_bias: None, ..self }
    }

    /// Adds `bias[j]` to each entry in column `j`. There is only one bias, so of this and
    /// [`row_bias`](Self::row_bias) the later counts.
    #[must_use]
    pub fn col_bias(self, bias: impl View<A, Element = f32>) -> Self {
        Self { col_bias: Some(bias.erase()), row_bias: None, ..self }
    }

    /// Applies `activation`.
    #[must_use]
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Multiplies the result by `scale` and adds `zero_point`, to fit it into a narrow type.
    #[must_use]
    pub fn requantize(self, scale: f32, zero_point: i32) -> Self {
        Self { result_scale: scale, result_zero_point: zero_point, ..self }
    }
}
