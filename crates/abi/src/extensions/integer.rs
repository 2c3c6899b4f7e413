//! MKL's product of 8-bit integers: `C = alpha (A + oa) (B + ob) + beta C + oc`.
//!
//! Blocks of the factors are converted to `f64` and multiplied by gemm. Those sums are exact, where
//! some libraries' saturate. The result is rounded to the nearest `i32`.

use crate::argument::{Checked, Illegal, Leading, Offsets};
use crate::operand::infallible;
use ferroblas_host::internal::with_room;
use ferroblas_host::{self as host, Layout, MatMut, MatRef, Op};
use ferroblas_types::internal::memory_error;
use std::{ops::Range, slice};

/// The side of a block. Converting one then takes a small part of the time of its product.
const BLOCK: usize = 512;

/// A column-major factor, as `lines` vectors of `k` entries: the rows of A, or the columns of B.
struct Factor {
    ptr: *const u8,
    line_stride: usize,
    step_stride: usize,
    is_signed: bool,
    offset: i8,
}

impl Factor {
    fn new(
        ptr: *const u8,
        leading: Leading,
        lines_are_columns: bool,
        [lines, k]: [usize; 2],
        offset: i8,
    ) -> Checked<Self> {
        let leading = leading.at_least(if lines_are_columns { k } else { lines })?;
        let (line_stride, step_stride) =
            if lines_are_columns { (leading, 1) } else { (1, leading) };
        Ok(Self { ptr, line_stride, step_stride, is_signed: false, offset })
    }

    /// Converts a block into `room`, and returns it with a row for each line.
    ///
    /// # Safety
    /// The block is within the factor's array.
    unsafe fn convert<'a>(
        &self,
        lines: &Range<usize>,
        steps: &Range<usize>,
        room: &'a mut [f64],
    ) -> host::Result<MatRef<'a, f64>> {
        let is_by_lines = self.step_stride == 1;
        let (outer, inner, stride) = match is_by_lines {
            true => (lines, steps, self.line_stride),
            false => (steps, lines, self.step_stride),
        };
        // With its top bit flipped, a signed byte is 128 more as an unsigned one.
        let flip = if self.is_signed { 128 } else { 0 };
        let offset = i32::from(self.offset) - i32::from(flip);
        for (index, to) in outer.clone().zip(room.chunks_mut(inner.len())) {
            // SAFETY: these bytes are a contiguous part of the block.
            let from = unsafe {
                slice::from_raw_parts(self.ptr.add(index * stride + inner.start), inner.len())
            };
            to.iter_mut()
                .zip(from)
                .for_each(|(to, byte)| *to = f64::from(i32::from(byte ^ flip) + offset));
        }
        let stored = MatRef::col_major(room, inner.len(), outer.len())?;
        Ok(if is_by_lines { stored.t() } else { stored })
    }
}

impl Leading {
    fn at_least(self, rows: usize) -> Checked<usize> {
        usize::try_from(self.value)
            .ok()
            .filter(|&it| it >= rows.max(1))
            .ok_or(Illegal(self.position))
    }
}

fn blocks(len: usize) -> impl Iterator<Item = Range<usize>> {
    (0..len).step_by(BLOCK).map(move |start| start..len.min(start + BLOCK))
}

/// Calls `finish` with the row, the column and the value of each entry of `a bᵀ`.
///
/// # Safety
/// The factors have `m` and `n` lines of `k` entries.
unsafe fn multiply(
    [a, b]: [Factor; 2],
    [m, n, k]: [usize; 3],
    finish: impl Fn(usize, usize, f64),
) -> host::Result {
    let len = m.max(n).max(k).clamp(1, BLOCK).pow(2);
    let done = with_room(3 * len, |room: *mut f64| {
        // SAFETY: the room is this call's alone, and is zeroed before it is borrowed.
        let [a_room, b_room, sums] = [0, 1, 2].map(|index| unsafe {
            room.add(index * len).write_bytes(0, len);
            slice::from_raw_parts_mut(room.add(index * len), len)
        });
        for (cols, rows) in
            blocks(n).flat_map(|cols| blocks(m).map(move |rows| (cols.clone(), rows)))
        {
            let mut sums = MatMut::col_major(sums, rows.len(), cols.len())?;
            sums.fill(0.0);
            for steps in blocks(k) {
                // SAFETY: the ranges are within the factors' sizes.
                let (a, b) = unsafe {
                    (a.convert(&rows, &steps, a_room)?, b.convert(&cols, &steps, b_room)?)
                };
                host::gemm(1.0, a, b.t(), 1.0, sums.as_mut())?;
            }
            for col in 0..cols.len() {
                (0..rows.len())
                    .for_each(|row| finish(rows.start + row, cols.start + col, sums[(row, col)]));
            }
        }
        Ok(())
    });
    done.unwrap_or_else(|| Err(memory_error(3 * len * size_of::<f64>())))
}

crate::routine::routines! {
    // As in MKL, the signed factor is A in a column-major call, and B in a row-major one.
    [cblas] ["gemm_s8u8s32" f32]
    fn(layout; transa: Op, transb: Op, offsetc: Offsets, m: usize, n: usize, k: usize, alpha: f32,
       a: *const u8, lda: Leading, oa: i8, b: *const u8, ldb: Leading, ob: i8, beta: f32,
       c: *mut i32, ldc: Leading, oc: *const i32) {
        let is_col_major = layout == Layout::ColMajor;
        let a = Factor::new(a, lda, (transa != Op::NoTrans) == is_col_major, [m, k], oa)?;
        let b = Factor::new(b, ldb, (transb == Op::NoTrans) == is_col_major, [n, k], ob)?;
        let (first, second, rows, cols) = if is_col_major { (a, b, m, n) } else { (b, a, n, m) };
        let ldc = ldc.at_least(rows)?;
        let finish = |row: usize, col: usize, sum: f64| {
            let entry = c.add(col * ldc + row);
            let offset = *oc.add(match offsetc {
                Offsets::Fixed => 0,
                _ if (offsetc == Offsets::Column) == is_col_major => row,
                _ => col,
            });
            let old = if beta == 0.0 { 0.0 } else { f64::from(beta) * f64::from(*entry) };
            *entry = (f64::from(alpha) * sum + old + f64::from(offset)).round_ties_even() as i32;
        };
        let depth = if alpha == 0.0 { 0 } else { k };
        infallible(multiply([Factor { is_signed: true, ..first }, second], [rows, cols, depth], finish))
    }
}
