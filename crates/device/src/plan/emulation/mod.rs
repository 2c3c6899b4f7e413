//! gemm on the int8 tensor cores, by Ozaki's scheme II. docs/emulation.md proves its error bound.
//!
//! ```text
//! measure the rows of A and the columns of B     a scale for each, and how even its magnitudes are
//! guard                                          the verdict, which every later launch reads first
//! for each panel of columns
//!   residues of B                                scaled, rounded to integers, modulo each modulus
//!   for each panel of rows
//!     residues of A
//!     a batch of int8 products                   one for each plane, reduced by its modulus
//!     reconstruct                                the Chinese remainder theorem, and the epilogue
//! the native product                             only if the verdict was against all that
//! ```

mod cost;
#[cfg(test)]
mod model;

use super::planner::{Planner, Scalars, general};
use super::realign::panels;
use super::shape::{Fusion, ProductShape};
use super::{candidate::Candidate, product::Product};
use crate::catalog::emulation::*;
use crate::catalog::moduli::Scheme;
use crate::catalog::{CardRates, Family, THREADS, Type};
use crate::memory::{Batch, Operand};
use ferroblas_types::ElementType::{F64, I8, I32};
use ferroblas_types::internal::Geometry;
use std::sync::LazyLock;

/// With a deeper product, an int8 sum could exceed 2^30, which its reduction does not allow.
const MAX_K: usize = 1 << 16;
/// The rows of C's planes are padded to multiples of this, and panels start at them: whole tiles.
const PANEL_UNIT: usize = 256;
/// The planes of A, of B and of C start at multiples of this many bytes.
const PLANE_ALIGNMENT: usize = 256;
/// The rows of a factor's planes are padded to multiples of this many bytes.
const DEPTH_UNIT: usize = 128;

/// What a queue that allows emulation tells the planner.
#[derive(Clone, Copy)]
pub struct Emulation {
    /// Without them, the cost model is not asked, and whatever can be emulated is.
    pub rates: Option<CardRates>,
    /// The most workspace that a product may take.
    pub max_bytes: usize,
    /// The address of the queue's two counts.
    pub counts: u64,
}

impl Emulation {
    /// The usual `max_bytes`.
    pub const MAX_BYTES: usize = 4 << 30;
}

fn scheme(element: Type) -> Option<&'static Scheme> {
    const TYPES: [Type; 4] = [Type::F32, Type::F64, Type::C32, Type::C64];
    static ALL: LazyLock<[Scheme; 4]> = LazyLock::new(|| TYPES.map(Scheme::of));
    TYPES.iter().position(|&it| it == element).map(|index| &ALL[index])
}

/// The cosine that the angle between the magnitudes of any row and any column must reach, so that
/// rounding to integers costs at most `k u |A| |B|`.
fn least_cosine(element: Type, scheme: &Scheme, k: usize) -> f64 {
    /// Far more than the guard's own rounding errors.
    const SLACK: f64 = 1e-4;
    let unit_roundoff =
        if element.real_bytes() == 8 { f64::EPSILON } else { f32::EPSILON.into() } / 2.0;
    let rounding = if element.is_complex() { 0.5f64.sqrt() } else { 0.5 };
    1.01 * 4.0 * rounding / (scheme.max_norm() * unit_roundoff * (k as f64).sqrt()) + SLACK
}

/// How a product is worked through.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Blocking {
    sizes: [usize; 3],
    planes: usize,
    /// The rows and the columns of a block of C.
    block: [usize; 2],
}

impl Blocking {
    fn pitch(&self) -> usize {
        self.sizes[2].next_multiple_of(DEPTH_UNIT)
    }

    /// The bytes of the planes of A, of B and of C.
    fn plane_bytes(&self) -> [usize; 3] {
        let [rows, cols] = self.block;
        let padded_rows = rows.next_multiple_of(PANEL_UNIT);
        [rows * self.pitch(), cols * self.pitch(), padded_rows * cols]
            .map(|bytes| bytes.saturating_mul(self.planes))
    }

    /// The lines of the factors that are turned into residues, counted as often as they are.
    fn converted_lines(&self) -> usize {
        let [m, n, _] = self.sizes;
        n + m * if self.block[0] == m { 1 } else { n.div_ceil(self.block[1]) }
    }

    /// The one that converts the least within `max_bytes`, if any fits.
    fn choose(sizes @ [m, n, _]: [usize; 3], planes: usize, max_bytes: usize) -> Option<Self> {
        /// Each of the arrays is aligned.
        const SPARE_BYTES: usize = 4096;
        let room = max_bytes.checked_sub(2 * size_of::<f64>() * (m + n) + SPARE_BYTES)?;
        let fits = |it: &Self| it.plane_bytes().into_iter().fold(0, usize::saturating_add) <= room;
        // Each size is about three quarters of the last, and cuts the side into nearly equal
        // panels.
        let panel_sizes = |side: usize| {
            let counts =
                std::iter::successors(Some(1usize), |count| Some(count + count.div_ceil(3)));
            let counts = counts.take_while(move |&count| count <= 2 * side.div_ceil(PANEL_UNIT));
            counts.map(move |count| side.div_ceil(count).next_multiple_of(PANEL_UNIT).min(side))
        };
        let tallest = |cols| {
            panel_sizes(m).map(|rows| Self { sizes, planes, block: [rows, cols] }).find(fits)
        };
        panel_sizes(n).filter_map(tallest).min_by_key(Self::converted_lines)
    }
}

impl Planner<'_> {
    /// Plans a product as emulated, with the native one as its fallback, if that is possible and
    /// worth it. Its sizes are not zero.
    pub(super) fn try_emulated(&mut self, product: Product, emulation: Emulation) -> Option<()> {
        let scheme = scheme(product.input)?;
        self.profile.kernel(Family::ResidueGemm, Type::I8)?;
        let sizes @ [m, n, k] = [product.m(), product.n(), product.k()];
        let planes = scheme.planes.len();
        let wins = |blocking: &Blocking| {
            emulation.rates.is_none_or(|it| it.is_emulation_faster(product.input, blocking))
        };
        let is_possible = product.c.is_single() && k <= MAX_K && m.max(n) < 1 << 30;
        // One block is the best case, and most products lose even then.
        (is_possible && wins(&Blocking { sizes, planes, block: [m, n] })).then_some(())?;
        let blocking = Blocking::choose(sizes, planes, emulation.max_bytes).filter(wins)?;

        self.with_scratch(F64, [m + n, 2], |planner, terms| {
            let [scales, evenness] = [0, 1].map(|col| terms.part(0..m + n, col..col + 1));
            for (factor, lines) in [(product.a, 0..m), (product.b.t(), m..m + n)] {
                planner.measure_lines(
                    factor,
                    [scales, evenness].map(|it| it.part(lines.clone(), 0..1)),
                );
            }
            let params = GuardParams {
                evenness: evenness.address,
                m,
                n,
                least_cosine: least_cosine(product.input, scheme, k).to_bits(),
                verdict: planner.verdict(),
                counts: emulation.counts,
            };
            planner.launch(planner.kernel(Family::Guard, product.a.element), 1, &params);
            let bytes = blocking.plane_bytes().map(|bytes| bytes.next_multiple_of(PLANE_ALIGNMENT));
            planner.with_scratch(I8, [bytes.iter().sum(), 1], |planner, all| {
                let addresses =
                    [0, bytes[0], bytes[0] + bytes[1]].map(|start| all.address + start as u64);
                planner.emulate_blocks(product, blocking, scales, addresses);
            });
        });
        self.tiled_product(Product { is_guarded: true, ..product });
        Some(())
    }

    fn measure_lines(&mut self, factor: Operand, [scales, evenness]: [Operand; 2]) {
        const CACHE_LINE: usize = 128;
        const SECTOR: usize = 32;
        const WARP: usize = 32;
        /// This many fill any card. It is fixed, so that every card adds in the same order.
        const ENOUGH_BLOCKS: usize = 512;
        let [fewest, most] = match factor.is_row_major() {
            true => [2, THREADS / WARP],
            false => [SECTOR, CACHE_LINE].map(|bytes| bytes / factor.element.size()),
        };
        let block_lines = 1 << (factor.rows() / ENOUGH_BLOCKS).clamp(fewest, most).ilog2();
        let params = MeasureLinesParams {
            lines: factor.rows(),
            factor: general(factor),
            scales: scales.address,
            evenness: evenness.address,
            k: factor.cols() as u32,
            block_lines: block_lines as u32,
        };
        let kernel = self.kernel(Family::MeasureLines, factor.element);
        self.launch(kernel, factor.rows().div_ceil(block_lines), &params);
    }

    /// `addresses` are of the room for the planes of A, of B and of C.
    fn emulate_blocks(
        &mut self,
        product: Product,
        blocking: Blocking,
        scales: Operand,
        addresses: [u64; 3],
    ) {
        let ([m, n, k], [height, width]) = (blocking.sizes, blocking.block);
        let mut last_a = None;
        for cols in panels(n, width) {
            let col_scales = scales.part(m + cols.start..m + cols.end, 0..1);
            let b = self.residues(
                product.b.t().part(cols.clone(), 0..k),
                col_scales,
                blocking,
                addresses[1],
            );
            for rows in panels(m, height) {
                let row_scales = scales.part(rows.clone(), 0..1);
                let a = match last_a.filter(|_| height == m) {
                    Some(whole) => whole,
                    None => self.residues(
                        product.a.part(rows.clone(), 0..k),
                        row_scales,
                        blocking,
                        addresses[0],
                    ),
                };
                last_a = Some(a);
                let pitch = rows.len().next_multiple_of(PANEL_UNIT);
                let batch = Batch::Strided { count: blocking.planes, stride: pitch * cols.len() };
                let geometry = Geometry::new(rows.len(), cols.len(), 1, pitch as isize);
                self.residue_product(
                    a,
                    b,
                    Operand { batch, ..Operand::new(addresses[2], I8, geometry) },
                );

                let kernel = self.kernel(Family::Reconstruct, product.a.element);
                let params = ReconstructParams {
                    verdict: self.verdict(),
                    c: general(product.c.part(rows.clone(), cols.clone())),
                    epilogue: product.scalars.epilogue(kernel),
                    planes: addresses[2],
                    row_scales: row_scales.address,
                    col_scales: col_scales.address,
                    m: rows.len() as u32,
                    n: cols.len() as u32,
                    pitch: pitch as u32,
                };
                self.launch(kernel, (pitch * cols.len()).div_ceil(kernel.tile().m), &params);
            }
        }
    }

    /// Stores the planes of a panel at `address`, and gives them as a batch of words of four `i8`.
    fn residues(
        &mut self,
        panel: Operand,
        scales: Operand,
        blocking: Blocking,
        address: u64,
    ) -> Operand {
        let [lines, pitch] = [panel.rows(), blocking.pitch()];
        let params = ResiduesParams {
            verdict: self.verdict(),
            factor: general(panel),
            scales: scales.address,
            planes: address,
            plane_bytes: lines * pitch,
            lines: lines as u32,
            k: panel.cols() as u32,
            pitch: pitch as u32,
        };
        let kernel = self.kernel(Family::Residues, panel.element);
        self.launch(kernel, lines.div_ceil(kernel.tile().m) * (pitch / kernel.tile().k), &params);
        let batch = Batch::Strided { count: blocking.planes, stride: lines * pitch / 4 };
        Operand { batch, ..Operand::new(address, I32, Geometry::tight(pitch / 4, lines).t()) }
    }

    fn residue_product(&mut self, a: Operand, b: Operand, c: Operand) {
        let product = Product { is_guarded: true, ..Product::new(a, b.t(), c, Scalars::OVERWRITE) };
        let shape = ProductShape { fusion: Some(Fusion::Residues), ..ProductShape::of(product, 0) };
        let Candidate::Tiled(tiling) = self.chooser.choose(self.profile, &shape) else {
            unreachable!("planes are aligned")
        };
        self.run_tiling(tiling, &shape, product);
    }
}
