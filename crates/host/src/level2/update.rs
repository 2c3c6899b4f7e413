//! Adds outer products of vectors to a matrix.

use super::{choice, contiguous::reading};
use crate::{machine::Machine, threads::for_parts};
use ferroblas_kernel::internal::{Diagonals, RankUpdate, Stored, StridedVec, Term};
use ferroblas_types::internal::check;
use ferroblas_types::{Diag, Result, Scalar, Uplo, VecRef};

/// `alpha u vᵀ`.
type Outer<'a, T> = (T, VecRef<'a, T>, VecRef<'a, T>);

#[inline(always)]
pub fn general<T: Scalar>(
    routine: &'static str,
    alpha: T,
    x: VecRef<T>,
    y: VecRef<T>,
    a: Stored<T>,
) -> Result {
    check::ger(routine, a.view_shape(), x.len(), y.len())?;
    add(a, (alpha, x, y), None, false);
    Ok(())
}

#[inline(always)]
pub fn symmetric<T: Scalar>(
    routine: &'static str,
    hermitian: bool,
    uplo: Uplo,
    alpha: T,
    x: VecRef<T>,
    y: Option<VecRef<T>>,
    mut a: Stored<T>,
) -> Result {
    check::with_square(routine, a.view_shape(), x.len(), y.unwrap_or(x).len())?;
    a.keep(uplo, Diag::NonUnit);
    let (first, second) = match (y, hermitian) {
        (None, false) => ((alpha, x, x), None),
        (None, true) => ((alpha, x, x.conj()), None),
        (Some(y), false) => ((alpha, x, y), Some((alpha, y, x))),
        (Some(y), true) => ((alpha, x, y.conj()), Some((alpha.conj(), y, x.conj()))),
    };
    add(a, first, second, hermitian);
    Ok(())
}

/// The term for the stored columns, which may be those of the transpose.
#[inline(always)]
fn term<T: Scalar>((alpha, u, v): Outer<T>, transposed: bool) -> Term<T> {
    let (u, v) = if transposed { (v, u) } else { (u, v) };
    Term { alpha, u: (u.into(), u.is_conjugated()), v: (v.into(), v.is_conjugated()) }
}

/// `a` was made of a mutable view, which the vectors fit.
#[inline(always)]
fn add<T: Scalar>(a: Stored<T>, first: Outer<T>, second: Option<Outer<T>>, hermitian: bool) {
    if first.0 == T::ZERO || a.shape.is_empty() {
        return;
    }
    let machine = Machine::get();
    let mut job = RankUpdate {
        a: a.columns,
        rows: 0..a.shape.rows,
        cols: 0..a.shape.cols,
        first: term(first, a.transposed),
        second: second.map(|second| term(second, a.transposed)),
        hermitian,
    };
    let kernels = machine.host_kernels();
    let is_strided = job.first.u.0.stride != 1 || job.second.is_some_and(|it| it.u.0.stride != 1);
    let is_short = second.is_none() && choice::has_short_columns(machine, &a);
    // SAFETY: the job is all of the mutable view, which the vectors fit. The vector kernels get
    // contiguous column vectors, and `short_ger` a full matrix and one term.
    unsafe {
        let is_tiny = choice::UPDATE.admits(machine, &a, is_strided) && (is_strided || !is_short);
        if is_tiny || choice::is_triangle_under_a_wide_vector(machine, &a) {
            return (kernels.plain_rank_update)(&job);
        }
        let kernel = if is_short { kernels.short_ger } else { kernels.rank_update };
        match machine.threads_to_pass::<T>(a.entries()) {
            1 if !is_strided => kernel(&job),
            threads => add_buffered(machine, kernel, &mut job, threads),
        }
    }
}

/// The vectors that run down the columns are used for each of them, so they are made contiguous.
///
/// # Safety
/// But for the strides of those vectors, the job is valid for `kernel`.
#[inline(never)]
unsafe fn add_buffered<T: Scalar>(
    machine: Machine,
    kernel: unsafe fn(&RankUpdate<T>),
    job: &mut RankUpdate<T>,
    threads: usize,
) {
    let rows = job.rows.end;
    // With one part each, threads tend to find their columns in their own caches. The parts of a
    // triangle are unequal, so it has more.
    let parts = if job.a.diagonals == Diagonals::ALL { threads } else { 4 * threads };
    let first = job.first.u.0;
    // Without a second term, this stands in for its vector and is never read.
    let second = job.second.map_or(StridedVec::contiguous(first.ptr), |term| term.u.0);
    // SAFETY: each vector has the rows, and no two tasks have the same columns. The job is changed
    // only once both copies have been made.
    unsafe {
        let mut run = |first, second| {
            job.first.u.0 = first;
            job.second.iter_mut().for_each(|term| term.u.0 = second);
            let job = &*job;
            match threads {
                1 => kernel(job),
                _ => for_parts(threads, parts, job.cols.clone(), 1, |cols| {
                    kernel(&RankUpdate { cols, ..job.clone() });
                }),
            }
            Some(())
        };
        let done = reading(machine, rows, first, false, |first| {
            reading(machine, rows, second, false, |second| run(first, second))
        });
        if done.is_none() {
            (machine.host_kernels().plain_rank_update)(job);
        }
    }
}
