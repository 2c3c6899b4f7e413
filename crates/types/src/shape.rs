//! Shapes, and the rules by which a routine's arguments must fit each other.

use core::fmt;

/// The number of rows and columns of a matrix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub cols: usize,
}

impl Shape {
    /// The shape of a `rows` by `cols` matrix.
    #[inline]
    pub const fn new(rows: usize, cols: usize) -> Self {
        Self { rows, cols }
    }

    /// The shape of the transpose.
    #[inline]
    #[must_use]
    pub const fn t(self) -> Self {
        Self::new(self.cols, self.rows)
    }

    /// Whether a matrix of this shape has no entries.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.rows == 0 || self.cols == 0
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.rows, self.cols)
    }
}

/// The shape checks that the host's and the device's routines share. A parameter `x` or `y` of type
/// `usize` is that vector's length.
pub mod check {
    use crate::{Argument, Error, Result, Shape, Side};

    /// An argument's name and shape.
    pub type Named = (&'static str, Shape);

    #[inline]
    fn argument((name, shape): Named) -> Argument {
        Argument { name, shape }
    }

    /// Returns a shape error that names `first` and `second`, unless `fit` is true.
    #[inline]
    pub fn that(routine: &'static str, fit: bool, first: Named, second: Named) -> Result {
        if fit {
            return Ok(());
        }
        Err(Error::Shape {
            routine,
            problem: None,
            first: argument(first),
            second: argument(second),
        })
    }

    /// Checks that `c` has the shape of the product of `a` and `b`.
    #[inline]
    pub fn product(routine: &'static str, a: Named, b: Named, c: Named) -> Result {
        that(routine, a.1.cols == b.1.rows, a, b)?;
        that(routine, a.1.rows == c.1.rows, a, c)?;
        that(routine, b.1.cols == c.1.cols, b, c)
    }

    /// Checks that two arguments have the same shape.
    #[inline]
    pub fn same(routine: &'static str, first: Named, second: Named) -> Result {
        that(routine, first.1 == second.1, first, second)
    }

    /// Checks that `a` is square.
    #[inline]
    pub fn square(routine: &'static str, a: Named) -> Result {
        if a.1.rows == a.1.cols {
            return Ok(());
        }
        Err(Error::NotSquare { routine, problem: None, argument: argument(a) })
    }

    /// A vector as an argument.
    #[inline]
    pub fn vector(name: &'static str, len: usize) -> Named {
        (name, Shape::new(len, 1))
    }

    /// Checks that the vectors `x` and `y` have the same length.
    #[inline(always)]
    pub fn same_length(routine: &'static str, x: usize, y: usize) -> Result {
        same(routine, vector("x", x), vector("y", y))
    }

    /// Checks that a vector, given as its name and its length, has the `needed` length.
    #[inline]
    pub fn has_length(
        routine: &'static str,
        (name, len): (&'static str, usize),
        needed: usize,
    ) -> Result {
        same(routine, vector(name, len), vector("its required size", needed))
    }

    /// Checks gemv's arguments.
    #[inline]
    pub fn gemv(routine: &'static str, a: Shape, x: usize, y: usize) -> Result {
        product(routine, ("a", a), vector("x", x), vector("y", y))
    }

    /// Checks that `a` has the shape of the outer product of `x` and `y`.
    #[inline]
    pub fn ger(routine: &'static str, a: Shape, x: usize, y: usize) -> Result {
        that(routine, x == a.rows, vector("x", x), ("a", a))?;
        that(routine, y == a.cols, vector("y", y), ("a", a))
    }

    /// Checks that `a` is square, and that both vectors' lengths equal its order.
    #[inline]
    pub fn with_square(routine: &'static str, a: Shape, x: usize, y: usize) -> Result {
        square(routine, ("a", a))?;
        ger(routine, a, x, y)
    }

    /// Checks gemm's arguments.
    #[inline]
    pub fn gemm(routine: &'static str, a: Shape, b: Shape, c: Shape) -> Result {
        product(routine, ("a", a), ("b", b), ("c", c))
    }

    /// Checks gemmtr's arguments.
    #[inline]
    pub fn gemmtr(routine: &'static str, a: Shape, b: Shape, c: Shape) -> Result {
        square(routine, ("c", c))?;
        gemm(routine, a, b, c)
    }

    /// Checks that `a` is square and can multiply `b` from `side`.
    #[inline]
    pub fn sided(routine: &'static str, side: Side, a: Shape, b: Shape) -> Result {
        square(routine, ("a", a))?;
        that(routine, a.rows == factor_order(side, b), ("a", a), ("b", b))
    }

    /// Checks the arguments of symm and hemm.
    #[inline]
    pub fn symm(routine: &'static str, side: Side, a: Shape, b: Shape, c: Shape) -> Result {
        sided(routine, side, a, b)?;
        same(routine, ("b", b), ("c", c))
    }

    /// Checks the arguments of a rank-2k update, or of a rank-k one with `a` given twice.
    #[inline]
    pub fn rank_k(routine: &'static str, a: Shape, b: Shape, c: Shape) -> Result {
        square(routine, ("c", c))?;
        that(routine, a.rows == c.rows, ("a", a), ("c", c))?;
        same(routine, ("a", a), ("b", b))
    }

    /// Checks the shapes of a view's `copy_from`.
    #[inline]
    pub fn copy(routine: &'static str, source: Shape, own: Shape) -> Result {
        same(routine, ("source", source), ("self", own))
    }

    /// Checks geam's arguments.
    #[inline]
    pub fn geam(routine: &'static str, a: Shape, b: Shape, c: Shape) -> Result {
        same(routine, ("a", a), ("c", c))?;
        same(routine, ("b", b), ("c", c))
    }

    /// Checks dgmm's arguments.
    #[inline]
    pub fn dgmm(routine: &'static str, side: Side, a: Shape, x: usize, c: Shape) -> Result {
        that(routine, x == factor_order(side, a), ("a", a), vector("x", x))?;
        same(routine, ("a", a), ("c", c))
    }

    /// The order of a matrix that multiplies `other` from `side`.
    #[inline]
    fn factor_order(side: Side, other: Shape) -> usize {
        if side == Side::Left { other.rows } else { other.cols }
    }

    /// Checks that A is square, and B has its rows.
    #[inline]
    pub fn system(routine: &'static str, a: Shape, b: Shape) -> Result {
        sided(routine, Side::Left, a, b)
    }

    /// Checks that B has room for the right-hand sides and for the solutions.
    #[inline]
    pub fn gels(routine: &'static str, a: Shape, b: Shape) -> Result {
        that(routine, b.rows == a.rows.max(a.cols), ("a", a), ("b", b))
    }

    /// Checks that A holds `reflectors`, whose product fits C on `side`.
    #[inline]
    pub fn unmqr(
        routine: &'static str,
        side: Side,
        a: Shape,
        reflectors: usize,
        c: Shape,
    ) -> Result {
        let order = if side == Side::Left { c.rows } else { c.cols };
        that(routine, a.rows == order, ("a", a), ("c", c))?;
        that(routine, reflectors <= a.rows.min(a.cols), ("a", a), vector("tau", reflectors))
    }

    /// Checks that A holds `reflectors`, and has no more columns than their product.
    #[inline]
    pub fn ungqr(routine: &'static str, a: Shape, reflectors: usize) -> Result {
        that(routine, a.cols <= a.rows, ("a", a), ("Q", Shape::new(a.rows, a.rows)))?;
        that(routine, reflectors <= a.cols, ("a", a), vector("tau", reflectors))
    }

    /// Checks that every pivot is one of `rows` rows.
    #[inline]
    pub fn pivots(routine: &'static str, pivots: &[usize], rows: usize) -> Result {
        match pivots.iter().position(|&row| row >= rows) {
            None => Ok(()),
            Some(index) => {
                Err(Error::Pivot { routine, problem: None, index, row: pivots[index], rows })
            }
        }
    }

    /// Checks that A has a row for each of the `swaps`, and the row that it names.
    #[inline]
    pub fn laswp(routine: &'static str, a: Shape, swaps: &[usize]) -> Result {
        swap_count(routine, a, swaps.len())?;
        pivots(routine, swaps, a.rows)
    }

    /// Checks that A has a row for each of `count` swaps.
    #[inline]
    pub fn swap_count(routine: &'static str, a: Shape, count: usize) -> Result {
        that(routine, count <= a.rows, ("a", a), vector("pivots", count))
    }

    /// Checks that an argument of a batch has a value for each problem, or one for all.
    #[inline]
    pub fn count(
        routine: &'static str,
        name: &'static str,
        count: Option<usize>,
        problems: usize,
    ) -> Result {
        match count {
            Some(count) if count != problems => {
                Err(Error::Count { routine, name, count, problems })
            }
            _ => Ok(()),
        }
    }

    /// Checks that a slice that the caller provided has at least `needed` elements.
    #[inline]
    pub fn room(routine: &'static str, name: &'static str, len: usize, needed: usize) -> Result {
        if len >= needed { Ok(()) } else { Err(Error::Room { routine, name, len, needed }) }
    }

    /// Adds to a shape error the index of the batch's problem that caused it.
    pub fn in_problem(index: usize, mut error: Error) -> Error {
        if let Error::Shape { problem, .. }
        | Error::NotSquare { problem, .. }
        | Error::Pivot { problem, .. } = &mut error
        {
            *problem = Some(index);
        }
        error
    }
}
