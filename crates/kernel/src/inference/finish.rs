//! The epilogue: turns a few columns of finished sums, which are in L1, into entries of D.

use super::activation::activate;
use super::dequantize::fetch;
use super::narrow::narrow;
use super::widen::{WidenRun, widen_run};
use super::{Blocks, Problem};
use crate::simd::{Simd, native::Floats};
use crate::strided::Strided;
use core::{ops::Range, slice};
use ferroblas_types::{ElementType, matmul::Activation};

/// Arrays with an element for each row of a block.
#[derive(Clone, Copy)]
pub struct RowTerms {
    pub scales: *mut f32,
    pub biases: *mut f32,
    /// Of integer factors: the zero points of A's words, and the sums of its rows.
    pub zero_points: *mut i32,
    pub sums: *mut i32,
    /// Room for a column of C.
    pub spare: *mut f32,
}

impl RowTerms {
    /// The arrays that there are.
    pub const COUNT: usize = 5;

    /// Arrays of `len` elements, one after another from `start`.
    pub fn at(start: *mut u32, len: usize) -> Self {
        let array = |index: usize| start.wrapping_add(index * len);
        Self {
            scales: array(0).cast(),
            biases: array(1).cast(),
            zero_points: array(2).cast(),
            sums: array(3).cast(),
            spare: array(4).cast(),
        }
    }
}

/// How the integers that were multiplied differ from the entries: by 128 where a sign was flipped.
#[derive(Clone, Copy, Default)]
pub struct Offsets {
    pub a: i32,
    pub b: i32,
}

impl Offsets {
    /// Whether any word of A has a zero point, so that the sums of B's columns are needed.
    pub fn needs_column_sums(self, problem: &Problem) -> bool {
        self.a != 0 || problem.a.zero_points.is_some()
    }

    /// The same for B, and the sums of A's rows.
    pub fn needs_row_sums(self, problem: &Problem) -> bool {
        self.b != 0 || problem.b.zero_points.is_some()
    }
}

/// A block of D to finish. It is valid when the problem has been checked and has the block, no
/// other thread uses that, and the arrays have its rows.
pub struct Finish<'p> {
    pub problem: &'p Problem<'p>,
    pub rows: Range<usize>,
    pub cols: Range<usize>,
    /// Contiguous columns, with room for whole vectors. They are overwritten.
    pub sums: Strided<u32>,
    /// `None` if the sums are `f32`.
    pub offsets: Option<Offsets>,
    pub row_terms: RowTerms,
    /// The sum of each of the block's columns of B, if that is needed.
    pub column_sums: *const i32,
}

/// Fetches all the row terms but the sums.
///
/// # Safety
/// `S` is available, and the job is valid.
#[inline(always)]
pub unsafe fn fetch_row_terms<S: Floats<f32>>(job: &Finish) {
    let Finish { problem, rows, row_terms: terms, .. } = job;
    let len = rows.len();
    // SAFETY: each array has room for the rows, which the checked scales, bias and zero points
    // have.
    unsafe {
        match problem.a.outer_scales().filter(|_| problem.has_sums()) {
            Some(scales) => fetch::<S>(&scales, rows.clone(), 0, terms.scales),
            None => (0..len).for_each(|row| terms.scales.add(row).write(1.0)),
        }
        match problem.row_bias {
            Some(bias) => {
                let from = bias.bytes.col(0).skip(rows.start);
                widen_run::<S>(&WidenRun { element: bias.element, from, len, to: terms.biases });
            }
            None => terms.biases.write_bytes(0, len),
        }
        let Some(offsets) = job.offsets.filter(|it| it.needs_column_sums(problem)) else { return };
        for row in 0..len {
            let zero_point = zero_point_of_line(problem.a.zero_points, rows.start + row);
            terms.zero_points.add(row).write(zero_point + offsets.a);
        }
    }
}

/// The address of a line's value, in blocks that are per line.
#[inline(always)]
fn of_line(blocks: &Blocks, line: usize) -> *const u8 {
    blocks.values.bytes.at(if blocks.size.rows == 1 { line } else { 0 }, 0)
}

/// A line's zero point.
///
/// # Safety
/// The zero points are per line, and their factor has this line.
#[inline(always)]
unsafe fn zero_point_of_line(zero_points: Option<Blocks>, line: usize) -> i32 {
    let Some(blocks) = &zero_points else { return 0 };
    // SAFETY: the line has a value, which is one byte.
    let byte = unsafe { *of_line(blocks, line) };
    if blocks.values.element == ElementType::I8 { (byte as i8).into() } else { byte.into() }
}

/// Subtracts what the zero points contribute to one column's sums:
///
/// ```text
/// Σ (a - za) (b - zb)  =  Σ a b  -  zb Σ a  -  za (Σ b - k zb)
/// ```
///
/// # Safety
/// The job is valid and has this column, and its row terms have been fetched.
#[inline(always)]
unsafe fn remove_zero_points(job: &Finish, offsets: Offsets, col: usize, sums: &mut [i32]) {
    let Finish { problem, row_terms: terms, .. } = job;
    // SAFETY: the row terms have a value for each sum, and the column sums one for the column, if
    // `Offsets` says that they are needed.
    unsafe {
        let zero_point = zero_point_of_line(problem.b.zero_points, col) + offsets.b;
        if offsets.needs_row_sums(problem) {
            for row in 0..sums.len() {
                sums[row] = sums[row].wrapping_sub(zero_point.wrapping_mul(*terms.sums.add(row)));
            }
        }
        if offsets.needs_column_sums(problem) {
            let shift = zero_point.wrapping_mul(problem.sizes()[2] as i32);
            let centred = (*job.column_sums.add(col - job.cols.start)).wrapping_sub(shift);
            for row in 0..sums.len() {
                sums[row] =
                    sums[row].wrapping_sub(centred.wrapping_mul(*terms.zero_points.add(row)));
            }
        }
    }
}

/// `sums = alpha sums + beta C`, in integers.
///
/// # Safety
/// The job is valid and has this column, and its C holds `i32`.
#[inline(always)]
unsafe fn finish_exactly(job: &Finish, col: usize, sums: &mut [i32]) {
    let [alpha, beta] = [job.problem.alpha as i32, job.problem.beta as i32];
    if alpha != 1 {
        for sum in &mut *sums {
            *sum = sum.wrapping_mul(alpha);
        }
    }
    let Some(c) = job.problem.c() else { return };
    let old = c.bytes.col(col).skip(job.rows.start);
    for row in 0..sums.len() {
        // SAFETY: C has this entry, which is an `i32`.
        sums[row] = sums[row].wrapping_add(beta.wrapping_mul(unsafe { *old.at(row).cast() }));
    }
}

/// Everything from the scales to the requantisation, on one column.
///
/// # Safety
/// The job is valid and has this column, and its row terms have been fetched.
#[inline(always)]
unsafe fn finish_in_floats<S: Simd + Floats<f32>>(
    s: S,
    job: &Finish,
    col: usize,
    column: *mut f32,
) {
    let Finish { problem, row_terms: terms, .. } = job;
    let len = job.rows.len();
    // SAFETY: B's outer scales and the column bias are `f32`, and have this column. The row terms
    // have a value for each row, and C has the block.
    unsafe {
        let scales = problem.b.outer_scales().filter(|_| problem.has_sums());
        let scale = scales.map_or(1.0, |scales| *of_line(&scales, col).cast::<f32>());
        let factor = if problem.has_sums() { problem.alpha * scale } else { 0.0 };
        let bias = problem.col_bias.map_or(0.0, |bias| *bias.bytes.at(col, 0).cast::<f32>());
        let is_integer = job.offsets.is_some();
        let values = slice::from_raw_parts_mut(column, len);
        for row in 0..len {
            let sum = if is_integer { values[row].to_bits() as i32 as f32 } else { values[row] };
            values[row] = sum * *terms.scales.add(row) * factor + (*terms.biases.add(row) + bias);
        }
        if let Some(c) = problem.c() {
            let from = c.bytes.col(col).skip(job.rows.start);
            widen_run::<S>(&WidenRun { element: c.element, from, len, to: terms.spare });
            for row in 0..len {
                values[row] += problem.beta * *terms.spare.add(row);
            }
        }
    }
    if problem.activation != Activation::Identity {
        // SAFETY: a column of sums has room for whole vectors.
        let whole =
            unsafe { slice::from_raw_parts_mut(column, len.next_multiple_of(s.lanes::<f32>())) };
        whole[len..].fill(0.0);
        activate(s, problem.activation, whole);
    }
    if problem.requantizes() {
        // SAFETY: the column has a sum for each row.
        for value in unsafe { slice::from_raw_parts_mut(column, len) } {
            *value = *value * problem.result_scale + problem.result_zero_point as f32;
        }
    }
}

/// # Safety
/// The job is valid, and its row terms have been fetched.
#[inline(always)]
pub unsafe fn finish<S: Simd + Floats<f32>>(s: S, job: &Finish) {
    let d = &job.problem.d;
    let len = job.rows.len();
    for (index, col) in job.cols.clone().enumerate() {
        let column = job.sums.at(0, index);
        // SAFETY: the column has `len` sums, which one slice at a time refers to. D has the block.
        // A checked problem with a D of `i32` has a C of `i32`.
        unsafe {
            let integers = || slice::from_raw_parts_mut(column.cast::<i32>(), len);
            let floats = || slice::from_raw_parts_mut(column.cast::<f32>(), len);
            if let Some(offsets) = job.offsets {
                remove_zero_points(job, offsets, col, integers());
            }
            match d.element {
                ElementType::I32 => finish_exactly(job, col, integers()),
                _ => finish_in_floats(s, job, col, column.cast()),
            }
            narrow::<S>(floats(), d.element, d.bytes.col(col).skip(job.rows.start));
        }
    }
}
