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

/// Shape checks, written once for every implementation of the routines.
pub mod check {
    use crate::{Argument, Error, Result, Shape};

    /// An argument's name and shape.
    pub type Named = (&'static str, Shape);

    #[inline]
    fn argument((name, shape): Named) -> Argument {
        Argument { name, shape }
    }

    /// Blames `first` and `second` unless they `fit`.
    #[inline]
    pub fn that(routine: &'static str, fit: bool, first: Named, second: Named) -> Result {
        if fit {
            return Ok(());
        }
        let (first, second) = (argument(first), argument(second));
        Err(Error::Shape { routine, problem: None, first, second })
    }

    /// Checks that `c` has the shape of the product of `a` and `b`.
    #[inline]
    pub fn product(routine: &'static str, a: Named, b: Named, c: Named) -> Result {
        that(routine, a.1.cols == b.1.rows, a, b)?;
        that(routine, a.1.rows == c.1.rows, a, c)?;
        that(routine, b.1.cols == c.1.cols, b, c)
    }

    /// Checks that `a` is square.
    #[inline]
    pub fn square(routine: &'static str, a: Named) -> Result {
        if a.1.rows == a.1.cols {
            return Ok(());
        }
        Err(Error::NotSquare { routine, problem: None, argument: argument(a) })
    }
}
