//! How the operations that pass once over memory are cut into blocks and launches. The cuts follow
//! from shapes and strides alone, so results have the same bits every time.

use crate::args::{Args, flipped, triangle, when};
use crate::catalog::{Family, Kernel, PARTIAL_BYTES, THREADS, flag};
use crate::launch::Launcher;
use crate::operand::Operand;
use ferroblas_types::{ElementType, Result, Uplo, c64, internal::Geometry};

/// The blocks that a pass over memory is cut into at most. The largest devices hold about a
/// thousand at once, so the last to finish keep the rest waiting only briefly.
const BLOCKS: usize = 8192;
/// Copy engines are slow on shorter runs.
const SHORT_RUN_BYTES: usize = 512;

/// The exponent of the least power of two that is `size` or more, up to `most`.
fn shift_for(size: usize, most: usize) -> u32 {
    size.min(most).next_power_of_two().ilog2()
}

impl Launcher<'_> {
    /// Launches a kernel of `elementwise.h` over C, with the arguments that `args` makes of the
    /// three matrices, which may have been transposed, and some flags.
    pub fn elementwise<'a>(
        &mut self,
        kernel: Kernel,
        operands: [Operand<'a>; 3],
        args: impl FnOnce(Operand<'a>, Operand<'a>, Operand<'a>, u32) -> Args,
    ) -> Result {
        let [a, b, c] =
            if operands[2].lies_by_rows() { operands.map(Operand::t) } else { operands };
        let (items, transposes) = (kernel.items(), a.lies_by_rows() || b.lies_by_rows());
        let across = c.cols() >= items && (transposes || c.rows() < THREADS * items);
        let tall = if across { c.rows() } else { c.rows().div_ceil(items) };
        let shift = shift_for(tall, if across && transposes { 32 } else { THREADS });
        let (height, width) = match across {
            true => (1 << shift, items * (THREADS >> shift)),
            false => (items << shift, THREADS >> shift),
        };
        let chunk = c.rows().div_ceil(height);
        let k = chunk * c.cols().div_ceil(width);
        self.launch(
            kernel,
            k,
            Args { shift, chunk, k, ..args(a, b, c, when(across, flag::ACROSS)) },
        )
    }

    /// `to = from`, by a copy engine where the host's memory is involved and the layout allows.
    pub fn copy(&mut self, from: Operand, to: Operand) -> Result {
        let (from, to) = if to.lies_by_rows() { (from.t(), to.t()) } else { (from, to) };
        let (shape, size, ends) = (to.shape(), to.element.size(), [from, to]);
        let has_runs = !from.conjugated && ends.iter().all(|end| end.geometry.row_stride == 1);
        let pitches = ends.map(|end| end.geometry.col_stride as usize);
        let crosses = ends.iter().any(|end| !end.allocation.memory.host.0.is_null());
        let fits = |pitch: &usize| (shape.rows..(1 << 31) / size).contains(pitch);
        if shape.is_empty() {
            Ok(())
        } else if has_runs && crosses && (shape.cols == 1 || pitches == [shape.rows; 2]) {
            let [from, to] =
                ends.map(|end| end.moved((0, Geometry::new(shape.rows * shape.cols, 1, 1, 0))));
            self.copy_columns(from, to)
        } else if has_runs
            && crosses
            && shape.rows * size >= SHORT_RUN_BYTES
            && pitches.iter().all(fits)
        {
            self.copy_columns(from, to)
        } else {
            self.elementwise(self.kernel(Family::Copy, to.element), [from, from, to], Args::new)
        }
    }

    /// Sets every entry to the element whose bytes begin `bits`.
    pub fn fill(&mut self, bits: [u64; 2], to: Operand) -> Result {
        let scalars = [bits[0], bits[1], 0, 0, 0, 0, 0, 0];
        let args = |a, b, c, flags| Args { scalars, ..Args::new(a, b, c, flags | flag::FILL) };
        self.elementwise(self.kernel(Family::Copy, to.element), [to; 3], args)
    }

    /// `C = alpha A + beta B`.
    pub fn combine(&mut self, flags: u32, scalars: [c64; 2], operands: [Operand; 3]) -> Result {
        let kernel = self.kernel(Family::Combine, operands[2].element);
        self.elementwise(kernel, operands, |a, b, c, more| {
            Args::new(a, b, c, flags | more).with(kernel, &scalars)
        })
    }

    /// `C = beta C`, without reading C if `beta` is zero.
    pub fn scale(&mut self, beta: c64, c: Operand) -> Result {
        if beta == c64::ONE { Ok(()) } else { self.combine(0, [beta, c64::ZERO], [c; 3]) }
    }

    /// Adds one or two outer products of `x` and `y` to C, as the flags say.
    pub fn update(&mut self, flags: u32, alpha: c64, [x, y, c]: [Operand; 3]) -> Result {
        let (kernel, mirrors) =
            (self.kernel(Family::Update, c.element), flags & flag::HERMITIAN != 0);
        let (x, y, c, flags) = match c.lies_by_rows() {
            _ if alpha == c64::ZERO => return Ok(()),
            true => (y.conj_if(mirrors), x.conj_if(mirrors), c.t(), flipped(flags)),
            false => (x, y, c, flags),
        };
        let scalars = [alpha, if mirrors { alpha.conj() } else { alpha }];
        self.elementwise(kernel, [c; 3], |_, _, c, more| {
            Args::new(x, y, c, flags | more).with(kernel, &scalars)
        })
    }

    /// Reduces `x`, or `x` and `y`, into the one entry of `result`.
    pub fn reduce(&mut self, family: Family, [x, y, result]: [Operand; 3]) -> Result {
        let (kernel, n) = (self.kernel(family, x.element), x.rows());
        let chunk = n.div_ceil(BLOCKS / 2).max(1).next_multiple_of(THREADS * kernel.items());
        let args = Args { m: n, chunk, ..Args::new(x, y, result, 0) };
        let blocks = n.div_ceil(chunk);
        if blocks <= 4 {
            return self.launch(
                kernel,
                1,
                Args { chunk: n, flags: args.flags | flag::FINAL, ..args },
            );
        }
        let workspace = self.workspace(&[blocks, PARTIAL_BYTES])?;
        let d = Operand::new(&workspace, ElementType::F32, result.geometry).into();
        self.launch(kernel, blocks, Args { d, ..args })?;
        self.launch(
            kernel,
            1,
            Args { d, m: blocks, chunk: blocks, flags: flag::PARTIALS | flag::FINAL, ..args },
        )
    }

    /// The arguments of a sweep of `a`, and the parts, at most `most`, that its columns are cut
    /// into.
    fn plan_sweep(
        &self,
        (a, flags): (Operand, u32),
        [x, y]: [Operand; 2],
        most: usize,
    ) -> (Args, usize) {
        let (kernel, across) = (self.kernel(Family::Sweep, a.element), a.lies_by_rows());
        let (own_rows, items) = (kernel.tile().rows, kernel.items());
        // The threads along the rows: a warp's width if that is the contiguous way, and otherwise
        // what a warp's width down the columns leaves. The last sum has few rows for its work.
        let lanes = match across {
            true => shift_for(a.cols(), 32),
            false => shift_for(a.cols().div_ceil(items), if most == 1 { 32 } else { 8 }),
        };
        let shift = shift_for(a.rows().div_ceil(own_rows), THREADS >> lanes);
        let (count, step) = (a.rows().div_ceil(own_rows << shift), 4 * items * (THREADS >> shift));
        let chunk = a.cols().div_ceil((BLOCKS / 4 / count).clamp(1, most)).next_multiple_of(step);
        let args = Args::new(a, x, y, flags | when(across, flag::ACROSS));
        (Args { k: a.cols(), chunk, count, shift, ..args }, a.cols().div_ceil(chunk))
    }

    /// Has `sum` fill so many columns of scratch, and sets `y` to alpha times their sum plus beta
    /// times itself.
    fn with_partials(
        &mut self,
        parts: usize,
        [alpha, beta]: [c64; 2],
        y: Operand,
        sum: impl FnOnce(&mut Self, Operand) -> Result,
    ) -> Result {
        let (kernel, rows) = (self.kernel(Family::Sweep, y.element), y.rows());
        let workspace = self.workspace(&[rows, parts, y.element.size()])?;
        let partial =
            Operand::new(&workspace, y.element, Geometry::new(rows, parts, 1, rows as isize));
        sum(self, partial)?;
        let (args, _) = self.plan_sweep((partial, flag::UNWEIGHTED), [y, y], 1);
        self.launch(kernel, args.count, args.with(kernel, &[alpha, beta]))
    }

    /// `y = alpha A x + beta y`, for the part of A that the flags name. If there are flags, `x` may
    /// be `y`.
    pub fn sweep(
        &mut self,
        alpha: c64,
        (a, flags): (Operand, u32),
        x: Operand,
        beta: c64,
        y: Operand,
    ) -> Result {
        if alpha == c64::ZERO || a.shape().is_empty() {
            return self.scale(beta, y);
        }
        let kernel = self.kernel(Family::Sweep, y.element);
        let (args, parts) = self.plan_sweep((a, flags), [x, y], usize::MAX);
        if (parts, flags) == (1, 0) {
            return self.launch(kernel, args.count, args.with(kernel, &[alpha, beta]));
        }
        self.with_partials(parts, [alpha, beta], y, |on, partial| {
            let args = Args { c: partial.into(), ..args }.with(kernel, &[c64::ONE, c64::ZERO]);
            on.launch(kernel, args.count * parts, args)
        })
    }

    /// The same for a symmetric or Hermitian A, whose triangle `uplo` is read once.
    pub fn symmetric(
        &mut self,
        hermitian: bool,
        uplo: Uplo,
        scalars: [c64; 2],
        [a, x, y]: [Operand; 3],
    ) -> Result {
        if scalars[0] == c64::ZERO || a.shape().is_empty() {
            return self.scale(scalars[1], y);
        }
        let (a, uplo) =
            if a.lies_by_rows() { (a.t().conj_if(hermitian), uplo.flip()) } else { (a, uplo) };
        let (kernel, n, shift) = (self.kernel(Family::SymmetricSweep, y.element), a.rows(), 5);
        let height = kernel.tile().rows << shift;
        let count = n.div_ceil(height);
        let chunk = n.div_ceil((BLOCKS / count).max(1)).next_multiple_of(height);
        let (parts, flags) = (n.div_ceil(chunk), triangle(uplo) | when(hermitian, flag::HERMITIAN));
        self.with_partials(parts + count, scalars, y, |on, partial| {
            let d = partial.part(0..n, parts..parts + count).into();
            let args = Args { k: n, chunk, count, shift, d, ..Args::new(a, x, partial, flags) };
            on.launch(kernel, count * parts, args.with(kernel, &[c64::ONE, c64::ZERO]))
        })
    }
}
