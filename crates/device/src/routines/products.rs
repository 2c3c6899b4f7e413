//! How products are cut into blocks and launches. The cuts follow from shapes and strides alone, so
//! results have the same bits every time.

use super::realigning;
use crate::args::{Args, Array, flipped, when};
use crate::backend::Tensor;
use crate::catalog::{Family, Kernel, THREADS, Tile, flag};
use crate::launch::Launcher;
use crate::operand::{Operand, Spacing};
use ferroblas_types::{ElementType, Result, c64, internal::Geometry};
use std::cmp;

/// An H100's. This and the constants below were fitted to that card.
const MULTIPROCESSORS: usize = 132;
/// With tiles for under a quarter of a device, the depth is split, into parts of at least so much.
const LEAST_PART: usize = 256;
/// With fewer rows or columns, Hopper's tiles are mostly empty.
const LEAST_MAPPED: usize = 32;

fn tiles(kernel: Kernel, c: Operand) -> [usize; 2] {
    let Tile { rows, cols, .. } = kernel.tile();
    [c.rows().div_ceil(rows), c.cols().div_ceil(cols)]
}

/// How long a kernel takes for so many results like `c`, in a unit that serves only to compare.
fn time(kernel: Kernel, c: Operand, problems: usize) -> usize {
    let (tile, [down, across]) = (kernel.tile(), tiles(kernel, c));
    let speed = match kernel.family {
        Family::SmallHopperProduct => 6,
        Family::SmallProduct => 8,
        Family::CooperativeProduct => 50,
        _ => 10,
    };
    (down * across * problems).div_ceil(MULTIPROCESSORS) * tile.rows * tile.cols / speed
}

pub fn quicker([large, small]: [Kernel; 2], c: Operand, problems: usize) -> Kernel {
    cmp::min_by_key(large, small, |&kernel| time(kernel, c, problems))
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
pub fn tensor(factor: Operand) -> Option<Tensor> {
    let Spacing::Strided(count, spacing) = factor.spacing else { return None };
    let lines =
        if Array::from(factor).col_stride == 2 { factor.geometry.t() } else { factor.geometry };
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
        let is_done =
            if adds { self.vendor_product([a, b, c], [alpha, beta])? } else { beta == c64::ONE };
        if is_done {
            return Ok(());
        } else if is_plain && c.cols() == 1 && c.is_single() {
            return self.sweep(alpha, (a, 0), b, beta, c);
        }
        let (alpha, a) = if adds { (alpha, a) } else { (c64::ONE, a.part(0..a.rows(), 0..0)) };
        let (operands, scalars) = ([a, b, c], [alpha, beta]);
        if self.small_product(flags, operands, scalars)? {
            return Ok(());
        }

        let [m, n, k] = [c.rows(), c.cols(), a.cols()];
        let hopper = self.sizes([Family::HopperProduct, Family::SmallHopperProduct], a);
        let is_mapped = k > 0 && tensor(a).and(tensor(b.t())).is_some();
        if let Some(kernels) = hopper
            && !is_mapped
            && c.is_single()
            && realigning::pays([m, n, k])
        {
            return self.rehearsed(|on| on.realigned_product(kernels, operands, scalars));
        }
        let kernels = hopper.filter(|_| is_mapped && m.min(n) >= LEAST_MAPPED);
        let kernels = kernels.or(self.sizes([Family::Product, Family::SmallProduct], a));
        let [large, small] = kernels.expect("the family is portable");
        let parts = |kernel: Kernel| {
            let tiles = tiles(kernel, c).iter().product::<usize>();
            MULTIPROCESSORS * kernel.tile().resident / tiles
        };
        if parts(small).min(k / LEAST_PART) >= 4 && c.is_single() {
            let suits_large = k / LEAST_PART >= parts(large) * 3 / 4
                && time(large, c, MULTIPROCESSORS) < time(small, c, MULTIPROCESSORS);
            let kernel = if suits_large { large } else { small };
            let parts = parts(kernel).min(k / LEAST_PART);
            return self.split_product(kernel, parts, flags, operands, scalars);
        }
        let cooperative = self.special(Family::CooperativeProduct, a.element);
        let kernel = quicker([cooperative.unwrap_or(large), small], c, self.problems);
        self.tiled_product(kernel, flags, operands, scalars, (self.problems, 0))
    }

    /// The kernels of a family with large tiles and of one with small ones.
    fn sizes(&self, families: [Family; 2], like: Operand) -> Option<[Kernel; 2]> {
        let [large, small] = families.map(|family| self.special(family, like.element));
        Some([large?, small?])
    }

    /// Launches a block for each tile of so many problems, which take `split` of the depths each if
    /// that is not zero.
    pub fn tiled_product(
        &mut self,
        kernel: Kernel,
        flags: u32,
        operands @ [a, b, _]: [Operand; 3],
        scalars: [c64; 2],
        (problems, split): (usize, usize),
    ) -> Result {
        let (args, blocks) = plan(kernel, flags, operands, scalars);
        if !kernel.is_mapped() {
            return self.launch_in_all(kernel, blocks * problems, Args { split, ..args });
        }
        let maps = [a, b.t()].map(|factor| tensor(factor).expect("the kernel was chosen for that"));
        // Its blocks come in pairs. C is in memory, so they are far fewer than 2^31.
        let count = args.count.div_ceil(2);
        let blocks = 2 * args.chunk * count * problems;
        self.launch_mapped(kernel, blocks as u32, Args { count, split, ..args }, maps)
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
        let workspace = self.workspace(&[parts, entries, element.size()])?;
        let tight = Geometry::new(c.rows(), c.cols(), 1, c.rows() as isize);
        let partial = Operand {
            spacing: Spacing::Strided(parts, entries),
            ..Operand::new(&workspace, element, tight)
        };
        let [a, b] = [a, b].map(|factor| Operand { spacing: Spacing::Strided(parts, 0), ..factor });
        // A diagonal is real only after alpha has multiplied it.
        self.tiled_product(
            kernel,
            flags & !flag::HERMITIAN,
            [a, b, partial],
            [c64::ONE, c64::ZERO],
            (parts, split),
        )?;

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
}
