//! How triangular products and solves are cut into launches.

use crate::args::{Args, triangle, when};
use crate::catalog::{Family, Kernel, THREADS, flag};
use crate::launch::Launcher;
use crate::operand::Operand;
use ferroblas_types::{Diag, ElementType, Result, Uplo, c64, internal::Geometry};

/// Up to this order, several triangles to a block beat a block for each.
const SMALL_ORDER: usize = 32;
/// From so many columns on, a warp should take more of them, with a smaller triangle.
const MANY_COLUMNS: usize = 8192;

/// The same system with a lower triangle: reversing turns an upper one into that.
fn as_lower<'a>(uplo: Uplo, a: Operand<'a>, b: Operand<'a>) -> (Operand<'a>, Operand<'a>) {
    match uplo {
        Uplo::Lower => (a, b),
        Uplo::Upper => (a.reverse_rows().t().reverse_rows().t(), b.reverse_rows()),
    }
}

impl Launcher<'_> {
    /// `B = alpha A B`, or if it `solves`, the X with `A X = alpha B`. The triangle is halved until
    /// one launch can take it, with a product between the halves.
    pub fn triangular(
        &mut self,
        solves: bool,
        form: (Uplo, Diag),
        alpha: c64,
        a: Operand,
        b: Operand,
    ) -> Result {
        if alpha == c64::ZERO || b.shape().is_empty() {
            return self.scale(c64::ZERO, b);
        }
        let kernel =
            if solves { self.solver(b) } else { self.kernel(Family::Structured, b.element) };
        let (order, leaf, unit) =
            (a.rows(), kernel.tile().rows, when(form.1 == Diag::Unit, flag::UNIT));
        if order <= leaf && !solves {
            let flags = flag::TRIANGULAR | triangle(form.0) | unit;
            return self.structured(flags, alpha, [a, b, b], c64::ZERO);
        } else if order <= leaf || kernel.family == Family::ChainedSolve {
            let (a, b) = as_lower(form.0, a, b);
            return self.substitute(kernel, Args::new(a, b, b, unit).with(kernel, &[alpha]), b);
        }
        let half = order.div_ceil(leaf) / 2 * leaf;
        // The rows of `source` depend on no others; `link` carries them to those of `sink`.
        let (source, sink) =
            if form.0 == Uplo::Lower { (0..half, half..order) } else { (half..order, 0..half) };
        let link = a.part(sink.clone(), source.clone());
        let [(source_a, source), (sink_a, sink)] = [source, sink]
            .map(|rows| (a.part(rows.clone(), rows.clone()), b.part(rows, 0..b.cols())));
        if solves {
            self.triangular(true, form, alpha, source_a, source)?;
            self.product(0, -c64::ONE, [link, source, sink], alpha)?;
            self.triangular(true, form, c64::ONE, sink_a, sink)
        } else {
            self.triangular(false, form, alpha, sink_a, sink)?;
            self.product(0, alpha, [link, source, sink], c64::ONE)?;
            self.triangular(false, form, alpha, source_a, source)
        }
    }

    fn solver(&self, b: Operand) -> Kernel {
        let (special, portable) = match b.cols() {
            1 if b.is_single() => (Family::ChainedSolve, Family::VectorSolve),
            1 => (Family::SmallWarpSolve, Family::VectorSolve),
            cols if cols * self.problems >= MANY_COLUMNS => (Family::SmallWarpSolve, Family::Solve),
            _ => (Family::WarpSolve, Family::Solve),
        };
        let is_large = b.rows() > SMALL_ORDER;
        self.special(special, b.element)
            .filter(|_| is_large)
            .unwrap_or(self.kernel(portable, b.element))
    }

    /// Launches a kernel that solves with a lower triangle.
    fn substitute(&mut self, kernel: Kernel, args: Args, b: Operand) -> Result {
        let (tile, order) = (kernel.tile(), b.rows());
        match kernel.family {
            Family::ChainedSolve => {
                // A word for its counter, and one for each 4 bytes of the solution.
                let words = 1 + order * b.element.size() / 4;
                let workspace = self.workspace(&[words, size_of::<u64>()])?;
                let d = Operand::new(&workspace, ElementType::C32, Geometry::new(words, 1, 1, 0));
                self.fill([0; 2], d)?;
                self.launch(kernel, order.div_ceil(tile.rows), Args { d: d.into(), ..args })
            }
            Family::WarpSolve | Family::SmallWarpSolve => {
                let count = b.cols().div_ceil(tile.cols * tile.threads / 32);
                self.launch(kernel, count, Args { count, ..args })
            }
            _ => {
                let (count, shift) =
                    (b.cols().div_ceil(tile.cols), order.max(4).next_power_of_two().ilog2());
                let chunk = count * self.problems;
                let args = Args { count, chunk, shift, ..args };
                self.launch_in_all(kernel, chunk.div_ceil(THREADS >> shift), args)
            }
        }
    }
}
