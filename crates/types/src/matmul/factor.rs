//! A factor of `matmul`: its entries, with their scales and zero points.

use super::problem::Array;
use super::{Input, Scale, View};
use crate::{MatRef, Shape};

/// Which entries of a factor share one scale or one zero point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Per {
    /// All of them. The values are a vector with one entry.
    Matrix,
    /// Those of a row. The values are a vector with an entry for each row.
    Row,
    /// Those of a column. The values are a vector with an entry for each column.
    Col,
    /// Those of a block with this many rows and columns. The values are a matrix with an entry for
    /// each block, and the last blocks may be smaller. The MX formats have `Block(1, 32)` in A, and
    /// `Block(32, 1)` in B.
    Block(usize, usize),
}

/// A value for each block of a factor.
#[derive(Clone, Copy, Debug)]
pub struct Blocks<A> {
    /// A matrix with an entry for each block.
    pub values: A,
    /// The size of a block. A side of [`Self::WHOLE`] covers the factor.
    pub size: Shape,
}

impl<A> Blocks<A> {
    /// The side of a block that is as large as its factor.
    pub const WHOLE: usize = usize::MAX;
}

impl<A: Array> Blocks<A> {
    fn new(per: Per, values: A) -> Self {
        // A matrix of one row serves as a vector too.
        let column = if values.shape().rows == 1 { values.t() } else { values };
        let (values, rows, cols) = match per {
            Per::Matrix => (values, Self::WHOLE, Self::WHOLE),
            Per::Row => (column, 1, Self::WHOLE),
            Per::Col => (column.t(), Self::WHOLE, 1),
            Per::Block(rows, cols) => (values, rows, cols),
        };
        Self { values, size: Shape::new(rows, cols) }
    }

    fn t(self) -> Self {
        Self { values: self.values.t(), size: self.size.t() }
    }

    /// Whether a factor whose rows run along k has one value for each row, or one for all. The
    /// epilogues take only such values, and so not one for each group of rows.
    pub fn are_per_line(&self) -> bool {
        let Shape { rows, cols } = self.values.shape();
        cols == 1 && (rows == 1 || self.size.rows == 1)
    }
}

/// A or B: a matrix whose entry `q` stands for `scale * (q - zero_point)`.
///
/// A plain view converts into one with neither. In a batch, each of its views may be a strided
/// batch, or a single view that all problems share.
#[derive(Clone, Copy, Debug)]
pub struct Factor<A> {
    pub(super) entries: A,
    pub(super) scales: Option<Blocks<A>>,
    pub(super) zero_points: Option<Blocks<A>>,
}

impl<A: Array> Factor<A> {
    /// A factor whose entries stand for themselves.
    pub fn new(entries: impl View<A, Element: Input>) -> Self {
        Self { entries: entries.erase(), scales: None, zero_points: None }
    }

    /// The same with these scales.
    #[must_use]
    pub fn scaled(self, per: Per, scales: impl View<A, Element: Scale>) -> Self {
        Self { scales: Some(Blocks::new(per, scales.erase())), ..self }
    }

    /// The same with these zero points. They have the type of its entries, which are integers.
    #[must_use]
    pub fn zero_points(self, per: Per, zero_points: impl View<A, Element: Input>) -> Self {
        Self { zero_points: Some(Blocks::new(per, zero_points.erase())), ..self }
    }

    /// The transpose, with its scales and zero points.
    #[must_use]
    pub fn t(self) -> Self {
        Self {
            entries: self.entries.t(),
            scales: self.scales.map(Blocks::t),
            zero_points: self.zero_points.map(Blocks::t),
        }
    }
}

impl<'a, T: Input, A: Array> From<MatRef<'a, T>> for Factor<A>
where
    MatRef<'a, T>: View<A, Element = T>,
{
    fn from(entries: MatRef<'a, T>) -> Self {
        Self::new(entries)
    }
}
