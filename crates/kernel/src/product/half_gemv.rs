//! A matrix of `f16` or `bf16` times a few vectors, as in decoding with a language model.
//!
//! Such a product is as fast as its matrix can be read. So the matrix is not packed: each vector of
//! it is widened in a register, and is used for up to four of the vectors before the next is
//! loaded.

use crate::simd::native::{Floats, opaque_address, prefetch};
use crate::strided::Strided;
use ferroblas_types::{Element, ElementType};

/// The vectors that share one pass over a piece of the matrix.
const MAX_VECTORS: usize = 4;
/// The columns of a column-major matrix that are read side by side. If its leading dimension is a
/// power of two, they all map to one set of L1, which has at least this many ways.
const STREAMS: usize = 8;
/// A piece of a column-major matrix has this many rows, so that it stays in L1 between its passes.
const PIECE_ROWS: usize = 512;
const PREFETCH_BYTES: usize = 512;

/// `sums += A x`. A has contiguous rows or contiguous columns.
pub struct HalfGemv {
    /// The rows of A.
    pub m: usize,
    /// The columns of `x` and of `sums`.
    pub n: usize,
    /// The columns of A.
    pub k: usize,
    /// The bits of A.
    pub a: Strided<u16>,
    /// Contiguous columns, which are padded with zeros to a multiple of [`Self::PADDING`].
    pub x: Strided<f32>,
    /// Contiguous columns, whose length is rounded up in the same way.
    pub sums: Strided<f32>,
}

impl HalfGemv {
    /// The kernel reads and writes this many entries of a column at a time, or a divisor of it.
    pub const PADDING: usize = 16;

    /// The kernel for entries of `E`, which is `f16` or `bf16`. To call it, `S` must be available.
    /// The operands must be accessible, and no other thread may use the sums.
    pub const fn kernel<S: Floats<f32>, E: Element>() -> unsafe fn(&Self) {
        run::<S::Compact, E>
    }
}

/// # Safety
/// As [`HalfGemv::kernel`] says.
unsafe fn run<S: Floats<f32>, E: Element>(job: &HalfGemv) {
    /// Calls `$tiles::<S, E, N>` for each group of `N` vectors, with that group's job.
    macro_rules! for_groups {
        ($tiles:ident, $piece:expr) => {
            for first in (0..job.n).step_by(MAX_VECTORS) {
                let piece: HalfGemv = $piece;
                let (x, sums) = (piece.x.skip(0, first), piece.sums.skip(0, first));
                let group = &HalfGemv { x, sums, ..piece };
                // SAFETY: `S` is available, and the group is a part of the valid job.
                unsafe {
                    match job.n - first {
                        1 => $tiles::<S, E, 1>(group),
                        2 => $tiles::<S, E, 2>(group),
                        3 => $tiles::<S, E, 3>(group),
                        _ => $tiles::<S, E, 4>(group),
                    }
                }
            }
        };
    }
    let part = |row: usize, m: usize, col: usize, k: usize| HalfGemv {
        m: m.min(job.m - row),
        k: k.min(job.k - col),
        a: job.a.skip(row, col),
        x: job.x.skip(col, 0),
        sums: job.sums.skip(row, 0),
        n: job.n,
    };
    // With a single pass, nothing need stay in a cache.
    let is_one_pass = job.n <= MAX_VECTORS;
    if job.a.cs == 1 {
        let height = if is_one_pass { job.m } else { 12 };
        for row in (0..job.m).step_by(height) {
            for_groups!(along_rows, part(row, height, 0, job.k));
        }
    } else {
        let height = if is_one_pass { job.m } else { PIECE_ROWS };
        for col in (0..job.k).step_by(STREAMS) {
            for row in (0..job.m).step_by(height) {
                for_groups!(down_columns, part(row, height, col, STREAMS));
            }
        }
    }
}

/// Widens a vector of entries, of which only the first `count` are read. The others are zeros.
///
/// # Safety
/// Those entries are readable.
#[inline(always)]
unsafe fn load<S: Floats<f32>, E: Element>(s: S, from: *const u16, count: usize) -> S::Register {
    const { assert!(S::LANES <= 8) };
    let mut bits = [0u16; 8];
    // SAFETY: `count` entries are readable, and both arrays have room for a vector.
    unsafe {
        if count >= S::LANES {
            bits.as_mut_ptr().copy_from_nonoverlapping(from, S::LANES);
        } else {
            (0..count).for_each(|lane| bits[lane] = from.add(lane).read_volatile());
        }
        let wide = match E::TYPE {
            ElementType::F16 => s.widen_f16(bits),
            _ => s.widen_bf16(bits),
        };
        s.load(wide.as_ptr())
    }
}

/// Dot products of a few rows at a time with `N` vectors.
///
/// # Safety
/// `S` is available, and the job is valid for `N` vectors and has contiguous rows.
#[inline(always)]
unsafe fn along_rows<S: Floats<f32>, E: Element, const N: usize>(job: &HalfGemv) {
    // SAFETY: `S` is available. The sums, a vector of each row and one of x fit sixteen registers.
    unsafe {
        S::assume().vectorize(
            #[inline(always)]
            || if N <= 2 { dot_tiles::<S, E, 4, N>(job) } else { dot_tiles::<S, E, 3, N>(job) },
        );
    }
}

#[inline(always)]
unsafe fn dot_tiles<S: Floats<f32>, E: Element, const ROWS: usize, const N: usize>(job: &HalfGemv) {
    // SAFETY: the caller has made sure of `S`.
    let s = unsafe { S::assume() };
    let &HalfGemv { m, k, a, x, .. } = job;
    let line_entries = 64 / size_of::<u16>();
    // A tile's rows are far apart, so that each continues one long stream through memory.
    let spacing = m.div_ceil(ROWS);
    for row in 0..spacing {
        // Past the last row, that is read again.
        let mut rows = [a.ptr; ROWS];
        for i in 0..ROWS {
            rows[i] = opaque_address(a.at((row + i * spacing).min(m - 1), 0));
        }
        let mut sums = [[s.zero(); ROWS]; N];
        macro_rules! step {
            ($depth:expr, $count:expr) => {{
                let mut entries = [s.zero(); ROWS];
                // SAFETY: each row has `$count` entries from here, and x is padded to whole
                // vectors.
                unsafe {
                    for i in 0..ROWS {
                        entries[i] = load::<S, E>(s, rows[i].add($depth), $count);
                    }
                    for j in 0..N {
                        let inputs = s.load(x.at(0, j).add($depth));
                        for i in 0..ROWS {
                            sums[j][i] = s.mul_add(entries[i], inputs, sums[j][i]);
                        }
                    }
                }
            }};
        }
        let mut depth = 0;
        while depth + line_entries <= k {
            for i in 0..ROWS {
                prefetch(rows[i].wrapping_add(depth).wrapping_byte_add(PREFETCH_BYTES));
            }
            for vector in 0..line_entries / S::LANES {
                step!(depth + vector * S::LANES, S::LANES);
            }
            depth += line_entries;
        }
        while depth < k {
            step!(depth, k - depth);
            depth += S::LANES;
        }
        for j in 0..N {
            for i in 0..ROWS {
                let [even, odd] = s.sum_pairs(sums[j][i]);
                if row + i * spacing < m {
                    // SAFETY: the sums have this row and this column.
                    unsafe { *job.sums.at(row + i * spacing, j) += even + odd };
                }
            }
        }
    }
}

/// Adds a few columns to `N` columns of sums, two vectors of rows at a time.
///
/// # Safety
/// `S` is available, and the job is valid for `N` vectors and has contiguous columns.
#[inline(always)]
unsafe fn down_columns<S: Floats<f32>, E: Element, const N: usize>(job: &HalfGemv) {
    let &HalfGemv { m, k, a, x, sums: totals, .. } = job;
    // SAFETY: `S` is available. Only `m` rows of A are read, and the sums are padded to whole
    // tiles.
    unsafe {
        let s = S::assume();
        s.vectorize(
            #[inline(always)]
            move || {
                macro_rules! tile {
                    ($row:expr, $cols:expr, $rows_left:expr) => {{
                        let at = |i: usize, j: usize| totals.at(0, j).add($row + i * S::LANES);
                        let mut sums = [[s.zero(); 2]; N];
                        let mut column = a.ptr.add($row);
                        for col in 0..$cols {
                            prefetch(column.wrapping_byte_add(PREFETCH_BYTES));
                            let upper = load::<S, E>(s, column, $rows_left);
                            let below = column.wrapping_add(S::LANES);
                            let lower = load::<S, E>(s, below, $rows_left.saturating_sub(S::LANES));
                            for j in 0..N {
                                let input = s.splat(*x.at(0, j).add(col));
                                sums[j][0] = s.mul_add(upper, input, sums[j][0]);
                                sums[j][1] = s.mul_add(lower, input, sums[j][1]);
                            }
                            column = opaque_address(column.wrapping_offset(a.cs));
                        }
                        for j in 0..N {
                            for i in 0..2 {
                                s.store(at(i, j), s.add(s.load(at(i, j)), sums[j][i]));
                            }
                        }
                    }};
                }
                let height = 2 * S::LANES;
                let mut row = 0;
                while k == STREAMS && row + height <= m {
                    tile!(row, STREAMS, height);
                    row += height;
                }
                while row < m {
                    tile!(row, k, m - row);
                    row += height;
                }
            },
        );
    }
}
