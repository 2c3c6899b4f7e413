//! How each kind of operation is cut into blocks and launches. The cuts follow from shapes and
//! strides alone, so results have the same bits every time.

use crate::catalog::{Family, Kernel, PARTIAL_BYTES, THREADS, Tile, flag};
use crate::launch::{Args, Launcher, flipped, triangle, when};
use crate::operand::Operand;
use ferroblas_types::{Diag, ElementType, Result, Uplo, c64, internal::Geometry};

/// The blocks that a pass over memory is cut into at most. The largest devices hold about a thousand
/// at once, so the last to finish keep the rest waiting only briefly.
const BLOCKS: usize = 8192;
/// Under this many large tiles, small ones keep more of a device busy.
const FEW_TILES: usize = 96;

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
        let workspace = self.workspace(blocks * PARTIAL_BYTES)?;
        let d = Operand::new(&workspace, ElementType::F32, result.geometry).into();
        self.launch(kernel, blocks, Args { d, ..args })?;
        self.launch(
            kernel,
            1,
            Args { d, m: blocks, chunk: blocks, flags: flag::PARTIALS | flag::FINAL, ..args },
        )
    }

    /// The arguments of a sweep of `a`, and the parts, at most `most`, that its columns are cut into.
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

    /// `y = alpha S x + beta y`, where S is the sum of some matrices, or triangles of them. If there
    /// are flags, `x` may be `y`.
    pub fn sweep(
        &mut self,
        alpha: c64,
        terms: &[(Operand, u32)],
        x: Operand,
        beta: c64,
        y: Operand,
    ) -> Result {
        if alpha == c64::ZERO || terms[0].0.shape().is_empty() {
            return self.scale(beta, y);
        }
        let kernel = self.kernel(Family::Sweep, y.element);
        let plans: Vec<_> =
            terms.iter().map(|&term| self.plan_sweep(term, [x, y], usize::MAX)).collect();
        if let ([(args, 1)], 0) = (&plans[..], terms[0].1) {
            return self.launch(kernel, args.count, args.with(kernel, &[alpha, beta]));
        }
        let (rows, parts) = (y.rows(), plans.iter().map(|plan| plan.1).sum());
        let workspace = self.workspace(rows * parts * y.element.size())?;
        let partial =
            Operand::new(&workspace, y.element, Geometry::new(rows, parts, 1, rows as isize));
        let mut first = 0;
        for (args, own) in plans {
            let c = partial.part(0..rows, first..first + own).into();
            self.launch(
                kernel,
                args.count * own,
                Args { c, ..args }.with(kernel, &[c64::ONE, c64::ZERO]),
            )?;
            first += own;
        }
        let (args, _) = self.plan_sweep((partial, flag::UNWEIGHTED), [y, y], 1);
        self.launch(kernel, args.count, args.with(kernel, &[alpha, beta]))
    }

    fn launch_product(
        &mut self,
        kernel: Kernel,
        flags: u32,
        alpha: c64,
        [a, b, c]: [Operand; 3],
        beta: c64,
    ) -> Result {
        let Tile { rows, cols, .. } = kernel.tile();
        let (chunk, count) = (c.rows().div_ceil(rows), c.cols().div_ceil(cols));
        let flags = flags | when(c.element != a.element, flag::WIDE);
        let args = Args { k: a.cols(), chunk, count, ..Args::new(a, b.t(), c, flags) };
        self.launch(kernel, chunk * count, args.with(kernel, &[alpha, beta]))
    }

    /// `C = alpha A B + beta C`, in the triangle that the flags name, if any.
    pub fn product(
        &mut self,
        flags: u32,
        alpha: c64,
        [a, b, c]: [Operand; 3],
        beta: c64,
    ) -> Result {
        let (a, b, c, flags) =
            if c.lies_by_rows() { (b.t(), a.t(), c.t(), flipped(flags)) } else { (a, b, c, flags) };
        let adds = alpha != c64::ZERO && a.cols() > 0;
        if !adds && beta == c64::ONE {
            return Ok(());
        } else if c.cols() == 1 && flags == 0 && c.is_single() && a.element.size() > 2 {
            return self.sweep(alpha, &[(a, 0)], b, beta, c);
        }
        let [large, small] =
            [Family::Product, Family::SmallProduct].map(|it| self.kernel(it, a.element));
        let tiles = |kernel: Kernel| {
            c.rows().div_ceil(kernel.tile().rows) * c.cols().div_ceil(kernel.tile().cols)
        };
        let area = |kernel: Kernel| tiles(kernel) * kernel.tile().rows * kernel.tile().cols;
        let suits_small =
            tiles(large) * self.problems < FEW_TILES || 3 * area(small) <= 2 * area(large);
        let (alpha, a) = if adds { (alpha, a) } else { (c64::ONE, a.part(0..a.rows(), 0..0)) };
        self.launch_product(if suits_small { small } else { large }, flags, alpha, [a, b, c], beta)
    }

    /// `C = alpha A B + beta C` for an A that the flags describe as symmetric or triangular.
    pub fn structured(
        &mut self,
        flags: u32,
        alpha: c64,
        operands: [Operand; 3],
        beta: c64,
    ) -> Result {
        if alpha == c64::ZERO {
            return self.scale(beta, operands[2]);
        }
        self.launch_product(
            self.kernel(Family::Structured, operands[0].element),
            flags,
            alpha,
            operands,
            beta,
        )
    }

    /// `B = alpha A B`, or if it `solves`, the X with `A X = alpha B`. The triangle is halved until
    /// one block can take it, with a product between the halves.
    pub fn triangular(
        &mut self,
        solves: bool,
        form: (Uplo, Diag),
        alpha: c64,
        a: Operand,
        b: Operand,
    ) -> Result {
        let kernel =
            self.kernel(if solves { Family::Solve } else { Family::Structured }, b.element);
        let (order, leaf, unit) =
            (a.rows(), kernel.tile().rows, when(form.1 == Diag::Unit, flag::UNIT));
        if alpha == c64::ZERO || b.shape().is_empty() {
            return self.scale(c64::ZERO, b);
        } else if order <= leaf && !solves {
            return self.structured(
                flag::TRIANGULAR | triangle(form.0) | unit,
                alpha,
                [a, b, b],
                c64::ZERO,
            );
        } else if order <= leaf {
            // Reversing turns upper into lower.
            let reversed = (a.reverse_rows().t().reverse_rows().t(), b.reverse_rows());
            let ((a, b), count) = (
                if form.0 == Uplo::Upper { reversed } else { (a, b) },
                b.cols().div_ceil(kernel.tile().cols),
            );
            return self.launch(
                kernel,
                count,
                Args { count, ..Args::new(a, b, b, unit) }.with(kernel, &[alpha]),
            );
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
}
