//! How products and solves are cut into blocks and launches. The cuts follow from shapes and
//! strides alone, so results have the same bits every time.

use crate::backend::Tensor;
use crate::catalog::{Family, Kernel, THREADS, Tier, Tile, flag};
use crate::launch::{Args, Launcher, flipped, triangle, when};
use crate::operand::{Operand, Spacing};
use ferroblas_types::{Diag, ElementType, Result, Uplo, c64, internal::Geometry};

/// Under this many large tiles, small ones keep more of a device busy. This and the constants
/// below were fitted to an H100, which has 132 multiprocessors.
const FEW_TILES: usize = 96;
/// The small tiles that fill a device. With under a quarter of them, the depth is split, into parts
/// of at least so much.
const FILLING_TILES: usize = 256;
const LEAST_PART: usize = 256;
/// With fewer rows or columns, Hopper's tiles are mostly empty.
const LEAST_MAPPED: usize = 48;
/// The most rows and columns of the problems that go several to a block.
const TINY: usize = 20;

fn tiles(kernel: Kernel, c: Operand) -> [usize; 2] {
    let Tile { rows, cols, .. } = kernel.tile();
    [c.rows().div_ceil(rows), c.cols().div_ceil(cols)]
}

/// The arguments of a product, and its blocks.
fn plan(kernel: Kernel, flags: u32, [a, b, c]: [Operand; 3], scalars: [c64; 2]) -> (Args, usize) {
    let ([chunk, count], flags) =
        (tiles(kernel, c), flags | when(c.element != a.element, flag::WIDE));
    let args = Args { k: a.cols(), chunk, count, ..Args::new(a, b.t(), c, flags) };
    (args.with(kernel, &scalars), chunk * count)
}

/// A factor whose columns are the depth, if a tensor map can describe it. The kernel takes a unit
/// stride along the depth to mean that its lines run that way.
fn tensor(factor: Operand) -> Option<Tensor> {
    let Spacing::Strided(count, spacing) = factor.spacing else { return None };
    let lines = if factor.geometry.col_stride == 1 { factor.geometry.t() } else { factor.geometry };
    let (shape, pitch) = (lines.shape, usize::try_from(lines.col_stride).ok()?);
    let (count, spacing) =
        if spacing == 0 { (1, pitch.checked_mul(shape.cols)?) } else { (count, spacing) };
    let (sizes, strides) = ([shape.rows, shape.cols, count], [pitch, spacing]);
    let is_nested = lines.row_stride == 1 && pitch >= shape.rows && spacing / shape.cols >= pitch;
    let is_aligned = factor.address().is_multiple_of(16) && (pitch | spacing).is_multiple_of(8);
    let is_in_range = sizes.iter().all(|&size| size < 1 << 30) && spacing < 1 << 38;
    (is_nested && is_aligned && is_in_range).then(|| Tensor {
        address: factor.address(),
        sizes: sizes.map(|size| size as u64),
        strides: strides.map(|stride| 2 * stride as u64),
    })
}

impl Launcher<'_> {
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
        let (adds, is_plain) =
            (alpha != c64::ZERO && a.cols() > 0, flags == 0 && a.element.size() > 2);
        if !adds && beta == c64::ONE {
            return Ok(());
        } else if is_plain && c.cols() == 1 && c.is_single() {
            return self.sweep(alpha, (a, 0), b, beta, c);
        }
        let (alpha, a) = if adds { (alpha, a) } else { (c64::ONE, a.part(0..a.rows(), 0..0)) };
        if is_plain && c.rows().max(c.cols()) <= TINY && a.cols() <= 2 * TINY {
            return self.tiny_product([a, b, c], [alpha, beta]);
        }
        let [large, small] =
            [Family::Product, Family::SmallProduct].map(|it| self.kernel(it, a.element));
        let count = |kernel| tiles(kernel, c).iter().product::<usize>();
        let area = |kernel: Kernel| count(kernel) * kernel.tile().rows * kernel.tile().cols;
        let parts = (FILLING_TILES / count(small)).min(a.cols() / LEAST_PART);
        if parts >= 4 && c.is_single() {
            return self.split_product(small, parts, flags, [a, b, c], [alpha, beta]);
        }
        let hopper = self.kernel(Family::HopperProduct, a.element);
        if (a.element.size(), hopper.tier, adds) == (2, Tier::Sm90a, true)
            && c.rows().min(c.cols()) >= LEAST_MAPPED
            && let (Some(a_map), Some(b_map)) = (tensor(a), tensor(b.t()))
        {
            let (args, _) = plan(hopper, 0, [a, b, c], [alpha, beta]);
            let count = args.count.div_ceil(2);
            // C is in memory, so the tiles are far fewer than 2^30.
            let split = args.chunk * count * self.problems;
            return self.launch_mapped(
                hopper,
                2 * split as u32,
                Args { count, split, ..args },
                [a_map, b_map],
            );
        }
        let suits_small =
            count(large) * self.problems < FEW_TILES || 3 * area(small) <= 2 * area(large);
        let kernel = if suits_small { small } else { large };
        let (args, blocks) = plan(kernel, flags, [a, b, c], [alpha, beta]);
        self.launch(kernel, blocks, args)
    }

    fn tiny_product(&mut self, [a, b, c]: [Operand; 3], scalars: [c64; 2]) -> Result {
        let (kernel, count) = (self.kernel(Family::TinyProduct, a.element), self.problems);
        let chunk = THREADS / (c.rows() * c.cols().div_ceil(kernel.tile().cols));
        let args = Args { k: a.cols(), chunk, count, ..Args::new(a, b.t(), c, 0) };
        self.launch_in_all(kernel, count.div_ceil(chunk), args.with(kernel, &scalars))
    }

    /// Sums parts of the depth side by side into the workspace, and then adds those up in order.
    fn split_product(
        &mut self,
        kernel: Kernel,
        parts: usize,
        flags: u32,
        [a, b, c]: [Operand; 3],
        scalars: [c64; 2],
    ) -> Result {
        let split = a.cols().div_ceil(parts).next_multiple_of(kernel.tile().depth);
        let (parts, entries) = (a.cols().div_ceil(split), c.rows() * c.cols());
        let element = if a.element.size() == 2 { ElementType::F32 } else { a.element };
        let workspace = self.workspace(parts * entries * element.size())?;
        let tight = Geometry::new(c.rows(), c.cols(), 1, c.rows() as isize);
        let partial = Operand {
            spacing: Spacing::Strided(parts, entries),
            ..Operand::new(&workspace, element, tight)
        };
        let [a, b] = [a, b].map(|factor| Operand { spacing: Spacing::Strided(parts, 0), ..factor });
        let (args, blocks) = plan(kernel, flags, [a, b, partial], [c64::ONE, c64::ZERO]);
        self.launch(kernel, blocks * parts, Args { split, ..args })?;

        let (gather, wide) =
            (self.kernel(Family::Gather, a.element), when(c.element != a.element, flag::WIDE));
        let args = Args { k: parts, ..Args::new(partial, partial, c, flags | wide) };
        self.launch(gather, entries.div_ceil(THREADS), args.with(gather, &scalars))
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
        let kernel = self.kernel(Family::Structured, operands[0].element);
        let (args, blocks) = plan(kernel, flags, operands, [alpha, beta]);
        self.launch(kernel, blocks, args)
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
        let solver = if b.cols() == 1 { Family::VectorSolve } else { Family::Solve };
        let kernel = self.kernel(if solves { solver } else { Family::Structured }, b.element);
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
            let (shift, chunk) = (order.max(4).next_power_of_two().ilog2(), count * self.problems);
            let args = Args { count, chunk, shift, ..Args::new(a, b, b, unit) };
            return self.launch_in_all(
                kernel,
                chunk.div_ceil(THREADS >> shift),
                args.with(kernel, &[alpha]),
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
