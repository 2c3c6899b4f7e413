//! `Display` and `Debug` for views: a grid, with the middle of a long side left out.
//!
//! ```text
//! [[1.5,  2],
//!  [  3, -4]]
//! ```
//!
//! A precision, as in `{:.3}`, applies to each entry. `{:#}` leaves nothing out.

use crate::{BatchMut, BatchRef, Element, MatMut, MatRef, VecMut, VecRef};
use core::fmt::{self, Formatter, Write};

/// The rows, columns or matrices that are shown at each end of a long side.
const EDGE: usize = 4;

/// How entries are written.
#[derive(Clone, Copy)]
struct Style {
    is_debug: bool,
    is_whole: bool,
    precision: Option<usize>,
}

/// Counts the characters that are written to it.
struct Width(usize);

impl Write for Width {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0 += text.len();
        Ok(())
    }
}

impl Style {
    /// The indices under `len` that are shown, with a `None` in place of the others.
    fn shown(self, len: usize) -> impl Iterator<Item = Option<usize>> + Clone {
        let is_cut = !self.is_whole && len > 2 * EDGE + 2;
        let (head, tail) = if is_cut { (EDGE, len - EDGE) } else { (len, len) };
        (0..head).map(Some).chain(is_cut.then_some(None)).chain((tail..len).map(Some))
    }

    fn entry<T: Element>(self, out: &mut dyn Write, value: T) -> fmt::Result {
        match (self.is_debug, self.precision) {
            (true, Some(precision)) => write!(out, "{value:.precision$?}"),
            (true, None) => write!(out, "{value:?}"),
            (false, Some(precision)) => write!(out, "{value:.precision$}"),
            (false, None) => write!(out, "{value}"),
        }
    }

    fn width<T: Element>(self, value: T) -> usize {
        let mut width = Width(0);
        let _ = self.entry(&mut width, value);
        width.0
    }

    /// Writes `len` items between brackets.
    fn list(
        self,
        f: &mut Formatter,
        len: usize,
        separator: &str,
        item: impl Fn(&mut Formatter, usize) -> fmt::Result,
    ) -> fmt::Result {
        f.write_str("[")?;
        for (place, index) in self.shown(len).enumerate() {
            f.write_str(if place == 0 { "" } else { separator })?;
            match index {
                Some(index) => item(f, index)?,
                None => f.write_str("...")?,
            }
        }
        f.write_str("]")
    }

    fn vector<T: Element>(self, f: &mut Formatter, x: VecRef<T>) -> fmt::Result {
        self.list(f, x.len(), ", ", |f, index| self.entry(f, x.get(index).unwrap_or_default()))
    }

    fn grid<T: Element>(self, f: &mut Formatter, a: MatRef<T>, row_separator: &str) -> fmt::Result {
        let at = |row, col| a.get(row, col).unwrap_or_default();
        let cols = self.shown(a.cols()).flatten();
        let entries = self
            .shown(a.rows())
            .flatten()
            .flat_map(|row| cols.clone().map(move |col| at(row, col)));
        let widest = entries.map(|value| self.width(value)).max().unwrap_or(0);
        self.list(f, a.rows(), row_separator, |f, row| {
            self.list(f, a.cols(), ", ", |f, col| {
                write!(f, "{:1$}", "", widest - self.width(at(row, col)))?;
                self.entry(f, at(row, col))
            })
        })
    }

    fn matrix<T: Element>(self, f: &mut Formatter, a: MatRef<T>) -> fmt::Result {
        self.grid(f, a, ",\n ")?;
        let is_cut = self.shown(a.rows().max(a.cols())).any(|index| index.is_none());
        if is_cut { write!(f, " ({})", a.shape()) } else { Ok(()) }
    }

    fn batch<T: Element>(self, f: &mut Formatter, batch: BatchRef<T>) -> fmt::Result {
        self.list(f, batch.count(), ",\n\n ", |f, index| {
            batch.get(index).map_or(Ok(()), |a| self.grid(f, a, ",\n  "))
        })
    }
}

macro_rules! print_with {
    ($($method:ident: $shared:ident, $mutable:ident;)+) => {$(
        print_with!(@one Display false $method $shared |view| *view);
        print_with!(@one Debug true $method $shared |view| *view);
        print_with!(@one Display false $method $mutable |view| view.as_ref());
        print_with!(@one Debug true $method $mutable |view| view.as_ref());
    )+};
    (@one $trait:ident $is_debug:literal $method:ident $kind:ident |$view:ident| $shared:expr) => {
        /// The middle of a long side is left out, except by `{:#}`. A precision applies to each
        /// entry.
        impl<T: Element> fmt::$trait for $kind<'_, T> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                // `dbg!` asks for `{:#?}`, and should not print a large view whole.
                let is_whole = f.alternate() && !$is_debug;
                let $view = self;
                Style { is_debug: $is_debug, is_whole, precision: f.precision() }.$method(f, $shared)
            }
        }
    };
}

print_with! {
    vector: VecRef, VecMut;
    matrix: MatRef, MatMut;
    batch: BatchRef, BatchMut;
}
