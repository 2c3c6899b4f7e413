//! The description of a matmul, without its data.

use ferroblas_types::matmul::{Activation, Per};
use ferroblas_types::{ElementType, Shape};

/// An array of a matmul.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Role {
    A,
    ScalesOfA,
    ZeroPointsOfA,
    B,
    ScalesOfB,
    ZeroPointsOfB,
    C,
    RowBias,
    ColBias,
    D,
}

impl Role {
    /// Every role, in the order of their values.
    pub const ALL: [Self; 10] = {
        use Role::*;
        [A, ScalesOfA, ZeroPointsOfA, B, ScalesOfB, ZeroPointsOfB, C, RowBias, ColBias, D]
    };
    /// The entries, the scales and the zero points of A, and of B.
    pub const OF_FACTORS: [[Self; 3]; 2] = [
        [Self::A, Self::ScalesOfA, Self::ZeroPointsOfA],
        [Self::B, Self::ScalesOfB, Self::ZeroPointsOfB],
    ];
}

/// A or B.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FactorRecipe {
    /// The type of its entries.
    pub element: ElementType,
    /// Which entries share a scale, and the scales' type.
    pub scales: Option<(Per, ElementType)>,
    /// Which entries share a zero point.
    pub zero_points: Option<Per>,
}

impl From<ElementType> for FactorRecipe {
    fn from(element: ElementType) -> Self {
        Self { element, scales: None, zero_points: None }
    }
}

/// What beta multiplies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Summand {
    /// The old entries of D.
    Result,
    /// A matrix C of this type.
    Matrix(ElementType),
}

/// `D = requantize(activation(alpha A B + beta C + biases))`
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "they are matmul's arguments")]
pub struct Recipe {
    /// `[m, n, k]`.
    pub sizes: [usize; 3],
    /// The problems of the batch.
    pub count: usize,
    pub factors: [FactorRecipe; 2],
    pub alpha: f32,
    pub beta: f32,
    pub summand: Summand,
    /// Whether there is a bias for each row, or else one for each column.
    pub biases: [bool; 2],
    pub activation: Activation,
    pub requantize: (f32, i32),
    pub result: ElementType,
}

/// The index in a matrix of `per` values that an entry has.
pub(super) fn block_of(per: Per, (row, col): (usize, usize)) -> (usize, usize) {
    match per {
        Per::Row => (row, 0),
        Per::Col => (col, 0),
        Per::Block(rows, cols) => (row / rows, col / cols),
        _ => (0, 0),
    }
}

impl Recipe {
    /// `D = A B`, with no more to it.
    pub fn plain(sizes: [usize; 3], factors: [ElementType; 2], result: ElementType) -> Self {
        Self {
            sizes,
            count: 1,
            factors: factors.map(Into::into),
            alpha: 1.0,
            beta: 0.0,
            summand: Summand::Result,
            biases: [false; 2],
            activation: Activation::Identity,
            requantize: (1.0, 0),
            result,
        }
    }

    /// The type and the shape, in elements, of an array that the product has.
    pub fn array(&self, role: Role) -> Option<(ElementType, Shape)> {
        let [m, n, k] = self.sizes;
        let [a, b] = self.factors;
        let values = |per: Per, of: Shape| match per {
            Per::Row => Shape::new(of.rows, 1),
            Per::Col => Shape::new(of.cols, 1),
            Per::Block(rows, cols) => Shape::new(of.rows.div_ceil(rows), of.cols.div_ceil(cols)),
            _ => Shape::new(1, 1),
        };
        let [a_shape, b_shape, d_shape] = [Shape::new(m, k), Shape::new(k, n), Shape::new(m, n)];
        match role {
            Role::A => Some((a.element, Shape::new(m, k / a.element.numbers()))),
            Role::B => Some((b.element, Shape::new(k / b.element.numbers(), n))),
            Role::ScalesOfA => a.scales.map(|(per, element)| (element, values(per, a_shape))),
            Role::ScalesOfB => b.scales.map(|(per, element)| (element, values(per, b_shape))),
            Role::ZeroPointsOfA => a.zero_points.map(|per| (a.element, values(per, a_shape))),
            Role::ZeroPointsOfB => b.zero_points.map(|per| (b.element, values(per, b_shape))),
            Role::C => match self.summand {
                Summand::Result => None,
                Summand::Matrix(element) => Some((element, d_shape)),
            },
            Role::RowBias => self.biases[0].then_some((ElementType::F32, Shape::new(m, 1))),
            Role::ColBias => self.biases[1].then_some((ElementType::F32, Shape::new(n, 1))),
            Role::D => Some((self.result, d_shape)),
        }
    }

    /// Whether its sums are promised to be exact: both factors are integers, and their scales and
    /// zero points are for whole lines along k. Unless the result is `i32`, no sum may be able to
    /// overflow that.
    pub fn has_exact_sums(&self) -> bool {
        let [a, b] = self.factors.each_ref().map(|it| match (it.element, it.zero_points) {
            (ElementType::I8, None) => 128.0,
            _ => 255.0,
        });
        let may_overflow = a * b * self.sizes[2] as f64 > f64::from(i32::MAX);
        (self.result == ElementType::I32 || !may_overflow)
            && self.factors.iter().zip([Per::Row, Per::Col]).all(|(factor, line)| {
                let is_outer = |per: Per| per == line || per == Per::Matrix;
                factor.element.is_integer()
                    && factor.zero_points.is_none_or(is_outer)
                    && factor
                        .scales
                        .is_none_or(|(per, element)| is_outer(per) && element == ElementType::F32)
            })
    }
}
