//! Adds outer products of vectors to a matrix.

use super::stored::{Stored, reading};
use super::unbuffered::add_outer_product;
use crate::{machine::Machine, threads::for_parts};
use ferroblas_kernel::internal::{RankUpdate, StridedVec, Term};
use ferroblas_types::internal::check;
use ferroblas_types::{Diag, Result, Scalar, Uplo, VecRef};

/// `alpha u vᵀ`.
type Outer<'a, T> = (T, VecRef<'a, T>, VecRef<'a, T>);

pub fn general<T: Scalar>(
    routine: &'static str,
    alpha: T,
    x: VecRef<T>,
    y: VecRef<T>,
    a: Stored<T>,
) -> Result {
    check::ger(routine, a.view_shape(), x.len(), y.len())?;
    add(a, (alpha, x, y), None, false)
}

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
    add(a, first, second, hermitian)
}

fn add<T: Scalar>(
    a: Stored<T>,
    first: Outer<T>,
    second: Option<Outer<T>>,
    hermitian: bool,
) -> Result {
    if first.0 == T::ZERO || a.shape.is_empty() {
        return Ok(());
    }
    let machine = Machine::get();
    let threads = machine.threads_to_pass::<T>(a.entries());
    let run = |first: Term<T>, second: Option<Term<T>>| {
        for_parts(threads, 4 * threads, 0..a.shape.cols, 1, |cols| {
            let update =
                RankUpdate { a: a.columns, rows: 0..a.shape.rows, cols, first, second, hermitian };
            // SAFETY: no other task has these columns of the mutable view, and the callers have
            // checked the vectors against it.
            unsafe { (machine.host_kernels().rank_update)(&update) }
        });
        Some(())
    };
    let done = with_term(first, a.transposed, |first| match second {
        Some(second) => with_term(second, a.transposed, |second| run(first, Some(second))),
        None => run(first, None),
    });
    if done.is_none() {
        for term in [first].into_iter().chain(second) {
            // SAFETY: the callers made `a` of a mutable view, and checked the vectors against it.
            unsafe { add_outer_product(term, a, hermitian) };
        }
    }
    Ok(())
}

/// The vector that runs down the columns is used for each of them, so it is made contiguous.
fn with_term<T: Scalar>(
    (alpha, u, v): Outer<T>,
    transposed: bool,
    work: impl FnOnce(Term<T>) -> Option<()>,
) -> Option<()> {
    let (u, v) = if transposed { (v, u) } else { (u, v) };
    let stored = if u.is_conjugated() { u.conj() } else { u };
    let v = (StridedVec::from(v), v.is_conjugated());
    reading(stored, |line| work(Term { alpha, u: (line, u.is_conjugated()), v }))
}
