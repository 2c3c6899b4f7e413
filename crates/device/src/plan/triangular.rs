//! trmm, trsm and trsv. A triangle that is too large to take at once is halved, with a product
//! between the halves.

use super::planner::{GemmChoices, Planner, Scalars, general, matrix, scalar, triangle};
use super::{candidate::MAX_PARTIAL_BYTES, product::Product, shape::ProductShape};
use crate::catalog::params::{
    ChainedTrsvParams, Flags, ScalarBits, TrsmParams, TrsvParams, WarpTrsmParams,
};
use crate::catalog::{Family, Kernel, THREADS};
use crate::memory::{Operand, Storage};
use ferroblas_types::{Diag, ElementType, Side, Uplo, c64, internal::Halves};

// These three were fitted to an H100.
/// Up to this order, several triangles to a block beat a block for each.
const MAX_SMALL_ORDER: usize = 32;
/// From this many columns in the whole batch, a warp should take more of them, with a smaller
/// triangle.
const MANY_COLUMNS: usize = 8192;
/// From this many problems with one column, a block for each beats halving them.
const MANY_VECTORS: usize = 64;
/// The portable kernels have shared memory for groups of at least this many threads.
const MIN_GROUP_THREADS: usize = 4;
/// A block of the trsv kernel takes about as long for a row's pivot as for this many entries.
const ENTRIES_PER_PIVOT: usize = 4096;
/// One launch of it goes through no more entries than this, for the sake of watchdogs.
const MAX_TRSV_ENTRIES: usize = 1 << 28;

/// A triangle on the left of B, which is overwritten.
#[derive(Clone, Copy)]
pub struct Triangular {
    pub uplo: Uplo,
    pub diag: Diag,
    pub a: Operand,
    pub b: Operand,
}

impl Triangular {
    /// The same with the triangle on `side` of B. Transposing the whole equation moves it to the
    /// left.
    pub fn on(self, side: Side) -> Self {
        match side {
            Side::Left => self,
            Side::Right => Self { uplo: self.uplo.flip(), a: self.a.t(), b: self.b.t(), ..self },
        }
    }

    fn unit_flag(&self) -> Flags {
        Flags::UNIT_DIAGONAL.when(self.diag == Diag::Unit)
    }

    /// `C = alpha A B`
    pub(super) fn product(self, alpha: c64, c: Operand) -> Product {
        let a_flags = Flags::TRIANGULAR | triangle(self.uplo) | self.unit_flag();
        Product { a_flags, ..Product::new(self.a, self.b, c, Scalars { alpha, beta: c64::ZERO }) }
    }

    /// The same system with a lower triangle. Reversing the rows and columns of an upper one gives
    /// that.
    fn as_lower(self) -> Self {
        match self.uplo {
            Uplo::Lower => self,
            Uplo::Upper => {
                Self { uplo: Uplo::Lower, a: self.a.reversed(), b: self.b.reverse_rows(), ..self }
            }
        }
    }

    /// The source's system, the rectangle between, and the sink's system. See [`Halves`].
    fn halve(self, leaf: usize) -> (Self, Operand, Self) {
        let Halves { source, sink } = Halves::new(self.uplo, self.a.rows(), leaf);
        let rectangle = self.a.part(sink.clone(), source.clone());
        let [source, sink] = [source, sink].map(|rows| Self {
            a: self.a.part(rows.clone(), rows.clone()),
            b: self.b.part(rows, 0..self.b.cols()),
            ..self
        });
        (source, rectangle, sink)
    }
}

impl Planner<'_> {
    /// `B = alpha A B`
    pub fn trmm(&mut self, alpha: c64, system: Triangular) {
        let b = system.b;
        if alpha == c64::ZERO || b.shape().is_empty() {
            return self.scale(c64::ZERO, b);
        }
        // A product can overwrite B if one tile has all its rows, or if it reads a copy.
        let product = Product { overwrites_b: true, ..system.product(alpha, b) };
        let leaf = self.kernel(Family::StructuredGemm, b.element).tile().m;
        let room_for_copy = self.free_workspace_bytes().saturating_sub(MAX_PARTIAL_BYTES);
        if b.rows() <= leaf || ProductShape::of(product, 0).b_copy_bytes() <= room_for_copy {
            return self.structured_product(product);
        }
        let (source, rectangle, sink) = system.halve(leaf);
        self.trmm(alpha, sink);
        let scalars = Scalars { alpha, beta: c64::ONE };
        self.product(Product::new(rectangle, source.b, sink.b, scalars), GemmChoices::default());
        self.trmm(alpha, source);
    }

    /// Solves `A X = alpha B`.
    pub fn trsm(&mut self, alpha: c64, system: Triangular) {
        if alpha == c64::ZERO || system.b.shape().is_empty() {
            return self.scale(c64::ZERO, system.b);
        }
        let kernel = self.solver(system);
        let leaf = kernel.tile().m;
        let is_taken_whole =
            system.a.rows() <= leaf || system.a.is_band() || system.b.count() >= MANY_VECTORS;
        match kernel.family {
            Family::ChainedTrsv => self.chained_trsv(kernel, alpha, system.as_lower()),
            Family::Trsv if is_taken_whole => self.portable_trsv(kernel, alpha, system.as_lower()),
            _ if system.a.rows() > leaf => {
                let (source, rectangle, sink) = system.halve(leaf);
                self.trsm(alpha, source);
                let scalars = Scalars { alpha: -c64::ONE, beta: alpha };
                self.product(
                    Product::new(rectangle, source.b, sink.b, scalars),
                    GemmChoices::default(),
                );
                self.trsm(c64::ONE, sink);
            }
            Family::WarpTrsm | Family::SmallWarpTrsm => {
                self.warp_trsm(kernel, alpha, system.as_lower())
            }
            _ => self.portable_trsm(kernel, alpha, system.as_lower()),
        }
    }

    fn solver(&self, Triangular { a, b, .. }: Triangular) -> Kernel {
        let (tuned, portable) = match b.cols() {
            1 if b.is_single() && a.storage == Storage::Dense => {
                (Family::ChainedTrsv, Family::Trsv)
            }
            1 => (Family::Trsv, Family::Trsv),
            cols if cols * b.count() >= MANY_COLUMNS => (Family::SmallWarpTrsm, Family::Trsm),
            _ => (Family::WarpTrsm, Family::Trsm),
        };
        let tuned = self.tuned_kernel(tuned, b.element).filter(|_| b.rows() > MAX_SMALL_ORDER);
        tuned.unwrap_or_else(|| self.kernel(portable, b.element))
    }

    fn chained_trsv(&mut self, kernel: Kernel, alpha: c64, system: Triangular) {
        let Triangular { a, b, .. } = system;
        // A word of 8 bytes for the counter, and one for each 4 bytes of the solution.
        let words = 1 + b.rows() * b.element.size() / 4;
        self.with_scratch(ElementType::C32, [words, 1], |planner, mailbox| {
            planner.fill(ScalarBits::default(), mailbox);
            let params = ChainedTrsvParams {
                order: b.rows(),
                a: matrix(a, system.unit_flag()),
                b: general(b),
                alpha: scalar(kernel, alpha),
                mailbox: mailbox.address,
            };
            planner.launch(kernel, b.rows().div_ceil(kernel.tile().m), &params);
        });
    }

    fn warp_trsm(&mut self, kernel: Kernel, alpha: c64, system: Triangular) {
        let Triangular { a, b, .. } = system;
        let warps = kernel.tile().threads / self.profile.warp_size;
        let params = WarpTrsmParams {
            order: b.rows() as u32,
            a: matrix(a, system.unit_flag()),
            b: general(b),
            alpha: scalar(kernel, alpha),
            cols: b.cols(),
            blocks_per_problem: b.cols().div_ceil(kernel.tile().n * warps),
        };
        self.launch(kernel, params.blocks_per_problem * b.count(), &params);
    }

    fn portable_trsv(&mut self, kernel: Kernel, alpha: c64, system: Triangular) {
        let Triangular { a, b, .. } = system;
        let order = b.rows();
        let below = a.diagonals()[0].min(order);
        let group_threads = order.clamp(MIN_GROUP_THREADS, THREADS).next_power_of_two();
        let entries_per_row = below + ENTRIES_PER_PIVOT;
        let rows_per_launch = (MAX_TRSV_ENTRIES / entries_per_row).max(1).next_multiple_of(THREADS);
        for first_row in (0..order).step_by(rows_per_launch) {
            let params = TrsvParams {
                problem_count: b.count(),
                a: matrix(a, system.unit_flag()),
                b: general(b),
                alpha: scalar(kernel, alpha),
                first_row,
                end_row: order.min(first_row + rows_per_launch),
                below,
                log2_group_threads: group_threads.ilog2(),
            };
            let rows = params.end_row - first_row;
            let steps = (rows * (below + THREADS)).div_ceil(THREADS * kernel.items());
            let blocks = b.count().div_ceil(THREADS / group_threads);
            self.launch_looping(kernel, blocks, steps, &params);
        }
    }

    fn portable_trsm(&mut self, kernel: Kernel, alpha: c64, system: Triangular) {
        let Triangular { a, b, .. } = system;
        let group_threads = b.rows().max(MIN_GROUP_THREADS).next_power_of_two();
        let groups_per_problem = b.cols().div_ceil(kernel.tile().n);
        let params = TrsmParams {
            order: b.rows() as u32,
            log2_group_threads: group_threads.ilog2(),
            a: matrix(a, system.unit_flag()),
            b: general(b),
            alpha: scalar(kernel, alpha),
            cols: b.cols(),
            groups_per_problem,
            group_count: groups_per_problem * b.count(),
        };
        let blocks = params.group_count.div_ceil(THREADS / group_threads);
        self.launch_looping(kernel, blocks, b.rows().div_ceil(kernel.items()), &params);
    }
}
