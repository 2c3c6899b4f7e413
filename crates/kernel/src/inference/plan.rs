//! Plans a matmul: its orientation, its arithmetic, its block sizes, its tasks and its scratch.
//!
//! Only the arithmetic, the kind of tile and `kc` affect the result's bits. They follow from the
//! types, the shape, the strides and the processor alone.

use super::dequantize::has_inner_terms;
use super::dot_tile::MAX_VECTORS;
use super::finish::{Offsets, RowTerms};
use super::{MatmulKernels, Problem};
use crate::{cpu::Caches, product::Tuning};
use ferroblas_types::internal::require;
use ferroblas_types::{ElementType, Result};

/// Arrays in the scratch, and the parts of B's lines, start at multiples of this many words: on
/// cache lines.
pub const ALIGN: usize = 16;
/// `kc` is a multiple of this many numbers, which are whole words of any type.
const KC_UNIT: usize = 16;
/// The most rows of a block. With more, a few columns of its sums would not stay in L1.
const MAX_MC: usize = 256;
/// A deep block of A is cut along k, so that this many micro-panels fit its share of L2.
const MIN_PANELS: usize = 2;
/// Up to this many columns, a product takes about as long as reading A.
const FEW_COLS: usize = 32;
/// For those, an A whose lines are not contiguous is read this many numbers of k at a time, in long
/// runs of rows.
const STREAMED_KC: usize = 32;
const STREAMED_MC: usize = 1024;
/// From this depth on, the longer side of D is A even if D is then stored across its lines.
const MIN_K_TO_STORE_ACROSS: usize = 256;
/// A dot-product tile reads up to eight parts of B at once. When they are long, they are an odd
/// multiple of this many words apart: an eighth of a way of L1. If they all mapped to one cache
/// set, they would evict the rows of A between their prefetch and their use.
const STAGGER: usize = 128;
/// The most columns whose sums are kept between the blocks of a deep product.
const MAX_KEPT_COLS: usize = 1024;
/// The most words of packed B.
const MAX_B_WORDS: usize = 2 << 20;
/// A thread has about this many tasks, so that a fast one can make up for a slow one.
const TASKS_PER_THREAD: usize = 8;

/// What the tiles multiply.
#[derive(Clone, Copy)]
pub enum Arithmetic {
    /// Words of four bytes.
    Integers(Offsets),
    /// Words of two `bf16`.
    Bf16Pairs,
    /// Numbers that have been widened.
    F32,
}

impl Arithmetic {
    /// The numbers in a word.
    pub fn kr(self) -> usize {
        match self {
            Self::Integers(_) => 4,
            Self::Bf16Pairs => 2,
            Self::F32 => 1,
        }
    }

    pub fn offsets(self) -> Option<Offsets> {
        if let Self::Integers(offsets) = self { Some(offsets) } else { None }
    }
}

/// Where the arrays of a thread's scratch start, in words.
#[derive(Clone, Copy, Default)]
pub struct ThreadLayout {
    /// A block of A as the tiles read it comes first. This is one micro-panel before it is widened.
    pub narrow_panel: usize,
    pub sums: usize,
    pub row_terms: usize,
    pub len: usize,
}

/// How one checked problem is carried out.
///
/// The scratch holds a line of ones, the sums of `nc` columns of B, those columns packed, and then
/// each thread's own arrays.
pub struct MatmulPlan<'a> {
    pub(super) kernels: MatmulKernels,
    /// Oriented so that vectors run across the lines of A.
    pub(super) problem: Problem<'a>,
    pub(super) arithmetic: Arithmetic,
    /// Whether tiles for a few vectors read A once, as it is stored or prepacked.
    pub(super) streams_a: bool,
    /// Whether those tiles also widen it.
    pub(super) widens_in_registers: bool,
    /// Whether tiles read B as it is stored.
    pub(super) reads_b_in_place: bool,
    pub(super) mc: usize,
    pub(super) nc: usize,
    /// In numbers.
    pub(super) kc: usize,
    /// The words from one part of a packed line of B to the next, and from one line to the next.
    pub(super) part_stride: usize,
    pub(super) line_stride: usize,
    pub(super) threads: usize,
    /// The parts that the rows are cut into, and each `nc` columns.
    pub(super) tasks: [usize; 2],
    pub(super) thread_layout: ThreadLayout,
}

/// The problem, or its transpose.
fn oriented<'a>(problem: Problem<'a>, kernels: &MatmulKernels) -> Problem<'a> {
    let gemm = kernels.gemm();
    let [m, n, k] = problem.sizes();
    let short_side = if k < MIN_K_TO_STORE_ACROSS { gemm.lanes / 2 } else { gemm.mr() / 2 };
    let transposes = match [problem.a, problem.b].map(|it| it.entries.is_packed()) {
        [true, _] => false,
        [_, true] => true,
        _ if m.min(n) <= short_side && m.max(n) > 4 * m.min(n) => m < n,
        _ => problem.d.geometry().is_row_major(),
    };
    if transposes { problem.transposed() } else { problem }
}

fn arithmetic(problem: &Problem, kernels: &MatmulKernels, streams_a: bool) -> Arithmetic {
    let factors = [problem.a, problem.b];
    let [a, b] = factors.map(|it| it.entries.element);
    if problem.has_integer_sums() && problem.has_sums() {
        let signed = |element| if element == ElementType::U8 { -128 } else { 0 };
        let unsigned = if kernels.integers.has_signed_b(b) { 0 } else { 128 };
        return Arithmetic::Integers(Offsets { a: signed(a), b: signed(b) + unsigned });
    }
    let is_plain_bf16 = [a, b] == [ElementType::Bf16; 2] && !factors.iter().any(has_inner_terms);
    match is_plain_bf16 && kernels.bf16_block.is_some() && !streams_a {
        true => Arithmetic::Bf16Pairs,
        false => Arithmetic::F32,
    }
}

/// The words of a block of A: half of L2.
fn a_budget(caches: Caches) -> usize {
    caches.l2 / 8
}

/// The words of packed B.
fn b_budget(caches: Caches) -> usize {
    (caches.l3 / 4).max(caches.l2).div_ceil(4).min(MAX_B_WORDS)
}

/// The size of the fewest equal parts of `len` that are multiples of `unit`, and at most `most` if
/// one unit is.
fn even_part(len: usize, most: usize, unit: usize) -> usize {
    let parts = len.div_ceil((most / unit).max(1) * unit).max(1);
    len.div_ceil(parts).next_multiple_of(unit).max(unit)
}

impl<'a> MatmulPlan<'a> {
    /// Checks what only the host must: that packed factors can be used.
    ///
    /// # Errors
    /// [`Error::Unsupported`](crate::Error::Unsupported) if one cannot.
    pub fn check_packing(
        routine: &'static str,
        problem: &Problem,
        kernels: &MatmulKernels,
    ) -> Result {
        let [a, b] = [problem.a, problem.b].map(|it| it.entries.packing);
        require(routine, a.is_none() || b.is_none(), "only one factor can be packed weights")?;
        let mut packed = 0;
        problem.map(|_, array| packed += usize::from(array.is_packed()));
        let is_factor = packed == usize::from(a.or(b).is_some());
        require(routine, is_factor, "packed weights can only be the entries of a factor")?;
        let Some(packing) = a.or(b) else { return Ok(()) };
        require(routine, packing.has_row_lines, "the weights were packed for the other side")?;
        let fits = packing.width == kernels.gemm().mr();
        require(routine, fits, "the weights were packed for another instruction set")
    }

    /// Plans a checked problem, whose D is not empty, for at most `max_threads` threads.
    pub fn new(
        problem: Problem<'a>,
        kernels: MatmulKernels,
        tuning: &Tuning,
        max_threads: usize,
    ) -> Self {
        let problem = oriented(problem, &kernels);
        let gemm = kernels.gemm();
        let [mr, nr] = [gemm.mr(), gemm.nr()];
        let [m, n, k] = problem.sizes();
        let k = if problem.has_sums() { k } else { 0 };
        let a = problem.a.entries;
        let has_few_vectors = n <= MAX_VECTORS && k > 0;
        let streams_a = has_few_vectors && a.has_contiguous_rows();
        let arithmetic = arithmetic(&problem, &kernels, streams_a);
        let kr = arithmetic.kr();
        let steps = k.div_ceil(kr);

        let is_narrow = a.element != ElementType::F32;
        let widens_in_registers = has_few_vectors
            && kr == 1
            && is_narrow
            && !has_inner_terms(&problem.a)
            && (a.is_packed() || streams_a && a.element.numbers() == 1);
        let streams_a = streams_a || widens_in_registers;
        // Whether A is widened into the scratch.
        let is_widened =
            kr == 1 && !widens_in_registers && (is_narrow || has_inner_terms(&problem.a));
        let in_l1 = tuning.caches.l1 / 8;
        let in_l2 = a_budget(tuning.caches);
        let (most_mc, most_kc) = match n <= FEW_COLS {
            _ if streams_a && is_widened => (MAX_MC, in_l1 / MAX_VECTORS),
            _ if streams_a => (MAX_MC, k.next_multiple_of(KC_UNIT)),
            true if !a.is_packed() && !a.has_contiguous_rows() => (STREAMED_MC, STREAMED_KC * kr),
            true if is_widened && a.is_packed() => (mr, in_l1 / mr),
            true => (mr, in_l2 / (MIN_PANELS * mr) * kr),
            false => (MAX_MC, in_l2 / (MIN_PANELS * mr) * kr),
        };
        let kc = even_part(k, most_kc, KC_UNIT);
        // Unless it is one micro-panel, a block leaves room in L2 for the next.
        let mc =
            even_part(m, if streams_a { most_mc } else { most_mc.min(in_l2 / 2 * kr / kc) }, mr);

        let parts = if kr == 4 { kernels.integers.parts } else { 1 };
        let part_stride = match streams_a && parts > 1 && steps >= 4 * STAGGER {
            true => steps.next_multiple_of(STAGGER) | STAGGER,
            false => steps.next_multiple_of(ALIGN),
        };
        // An odd number of cache lines keeps the lines of a tile from aliasing in L1.
        let line_stride = (parts * part_stride) | ALIGN;
        let b = problem.b.entries;
        let reads_b_in_place = b.as_words().is_some()
            && match arithmetic {
                Arithmetic::Integers(offsets) => offsets.b == 0 && parts == 1 && !streams_a,
                Arithmetic::Bf16Pairs => true,
                Arithmetic::F32 => b.element == ElementType::F32 && !has_inner_terms(&problem.b),
            };
        let keeps_sums = kc < k;
        let most_nc = (b_budget(tuning.caches) / line_stride).min(if keeps_sums {
            MAX_KEPT_COLS
        } else {
            usize::MAX
        });
        let nc = even_part(n, most_nc, nr);

        let operations =
            m.div_ceil(gemm.lanes).saturating_mul(n.max(nr)).saturating_mul(steps + KC_UNIT);
        let threads = (operations / tuning.grain).clamp(1, max_threads);
        let tasks = match threads {
            1 => [1, 1],
            _ => {
                let row_tasks = m.div_ceil(mc).next_multiple_of(threads).min(m.div_ceil(mr));
                let row_tasks = row_tasks.min(TASKS_PER_THREAD * threads);
                // With few row tasks that do not divide among the threads, the columns are cut too.
                let is_even = row_tasks.is_multiple_of(threads) || row_tasks >= 4 * threads;
                let col_tasks = if is_even { 1 } else { (2 * threads).div_ceil(row_tasks) };
                [row_tasks, col_tasks.min(nc.div_ceil(nr))]
            }
        };

        let a_words = match streams_a {
            true => MAX_VECTORS * kc * usize::from(is_widened),
            false => mc * kc / kr,
        };
        let sums = a_words + if is_widened && !streams_a { mr * kc } else { 0 };
        let row_terms = sums + (mc + ALIGN) * if keeps_sums { nc } else { nr };
        let len = (row_terms + RowTerms::COUNT * mc).next_multiple_of(ALIGN);
        Self {
            kernels,
            problem,
            arithmetic,
            streams_a,
            widens_in_registers,
            reads_b_in_place,
            mc,
            nc,
            kc,
            part_stride,
            line_stride,
            threads,
            tasks,
            thread_layout: ThreadLayout { narrow_panel: a_words, sums, row_terms, len },
        }
    }

    /// Where the sums of B's columns start in the scratch, its packed lines, and the first thread's
    /// arrays.
    pub(super) fn shared_layout(&self) -> [usize; 3] {
        let column_sums = self.line_stride;
        let packed_b = column_sums + self.nc.next_multiple_of(ALIGN);
        let b_words =
            if self.reads_b_in_place { 0 } else { self.nc.saturating_mul(self.line_stride) };
        [column_sums, packed_b, packed_b.saturating_add(b_words)]
    }

    /// The words of scratch that it needs. They are fastest from the start of a cache line.
    pub fn scratch_len(&self) -> usize {
        self.shared_layout()[2].saturating_add(self.threads * self.thread_layout.len)
    }

    /// A bound on [`scratch_len`](Self::scratch_len) for one thread, over all problems whose sizes
    /// are at most `m`, `n` and `k`.
    pub fn max_scratch_len(
        kernels: &MatmulKernels,
        caches: Caches,
        [m, n, k]: [usize; 3],
    ) -> usize {
        let [mr, nr] = [kernels.gemm().mr(), kernels.gemm().nr()];
        let padded = |len: usize, unit: usize| len.div_ceil(unit).max(1).saturating_mul(unit);
        let line = padded(k, ALIGN).saturating_add(2 * ALIGN);
        let [rows, cols] = [mr, nr].map(|unit| padded(m.max(n), unit));
        let b = cols.saturating_mul(line).min(b_budget(caches).max(nr.saturating_mul(line)));
        let a_limit = a_budget(caches).max(caches.l1 / 8).max(mr * STREAMED_KC);
        let a = rows.saturating_mul(line).min(a_limit);
        let mc = rows.min(STREAMED_MC);
        let kept = (mc.min(MAX_MC) + ALIGN) * cols.min(MAX_KEPT_COLS);
        let sums = kept.max((mc + ALIGN) * cols.min(FEW_COLS + nr));
        let column_sums = cols.min(b_budget(caches).max(nr)) + ALIGN;
        let own = 2 * a + sums + RowTerms::COUNT * mc + ALIGN;
        line.saturating_add(b).saturating_add(column_sums + own)
    }
}
