//! Many problems in one call, shared among the threads.
//!
//! Each routine has the parameters of its namesake. A matrix that is written is a strided
//! [`BatchMut`](crate::BatchMut) or a list `&mut [MatMut]`. Any other argument is one value for all
//! problems, a slice with one for each, or, for a matrix, a strided [`BatchRef`](crate::BatchRef).
//!
//! Pivots and taus are one slice for all problems, which is divided evenly among them. Each problem
//! uses the start of its share, except that the length of a share of `tau` is the number of
//! reflectors in [`unmqr`] and [`ungqr`], as far as the problem's shape allows.
//!
//! ```
//! use ferroblas_solvers::{BatchMut, Breakdown, Uplo, batch};
//!
//! let mut a = [4.0, -1.0, 9.0];
//! let outcome = batch::potrf(Uplo::Lower, BatchMut::col_major(&mut a, 1, 1, 3)?)?;
//! assert_eq!(a, [2.0, -1.0, 3.0]);
//! let broken: Vec<_> = outcome.unwrap_err().iter().collect();
//! assert_eq!(broken, [(1, Breakdown::NotPositiveDefinite { pivot: 0 })]);
//! # Ok::<(), ferroblas_solvers::Error>(())
//! ```
//!
//! A batch is checked whole before anything is written, and an error names the problem. Each result
//! has the bits that a single call gives.

use crate::pivots::Pivots;
use crate::{Breakdowns, Direction, Outcome, jobs::filled, least_squares::gels_with};
use ferroblas_counters::internal::{Recording, is_wanted};
use ferroblas_counters::{Call, Routine, describe};
use ferroblas_host::batch::{Each, Outputs};
use ferroblas_host::internal::share_out;
use ferroblas_host::{Diag, MatRef, Op, Result, Scalar, Side, Uplo};
use ferroblas_kernel::internal::StridedVec;
use ferroblas_types::internal::check;
use std::{marker::PhantomData, slice};

pub use {ungqr as orgqr, unmqr as ormqr};

/// The outcome of a batch. Like any `Result`, the compiler warns if it is ignored.
pub type Outcomes = Result<(), Breakdowns>;

/// A mutable slice whose equal shares belong to the problems.
struct Shares<'a, V> {
    start: StridedVec<V>,
    len: usize,
    borrow: PhantomData<&'a mut [V]>,
}

impl<'a, V> Shares<'a, V> {
    fn new(values: &'a mut [V], count: usize) -> Self {
        let len = values.len() / count.max(1);
        Self { start: StridedVec::contiguous(values.as_mut_ptr()), len, borrow: PhantomData }
    }

    /// # Safety
    /// `problem` is under the count, and no other reference to its share exists.
    unsafe fn take(&self, problem: usize) -> &'a mut [V] {
        // SAFETY: the share is within the borrowed slice, and is not aliased.
        unsafe { slice::from_raw_parts_mut(self.start.at(problem * self.len), self.len) }
    }
}

/// The share of a problem in a slice that is only read.
fn share<V>(values: &[V], count: usize, problem: usize) -> &[V] {
    let len = values.len() / count;
    &values[problem * len..][..len]
}

/// The matrix of a problem, to look at before the problem is solved.
fn peek<T: Scalar>(outputs: &impl Outputs<T>, problem: usize) -> MatRef<'_, T> {
    assert!(problem < outputs.count());
    // SAFETY: the problem exists, and no task has its matrix yet.
    unsafe { outputs.at(problem) }.into()
}

/// Checks every problem, and then solves each, once.
fn run(
    count: usize,
    check_one: &dyn Fn(usize) -> Result,
    describe_one: &dyn Fn(usize) -> Call,
    solve_one: &(dyn Fn(usize) -> Result<Outcome> + Sync),
) -> Result<Outcomes> {
    for problem in 0..count {
        check_one(problem).map_err(|error| check::in_problem(problem, error))?;
    }
    let mut outcomes = filled(count, Ok(()))?;
    let _call = match is_wanted() {
        true => Recording::start_list(&mut (0..count).map(describe_one)),
        false => Recording::NONE,
    };
    // A few problems stand for all, since working out a cost takes as long as a tiny solve.
    let samples = (0..count).step_by(count.div_ceil(8).max(1));
    let most = samples.map(|problem| describe_one(problem).cost().multiplications).max();
    let multiplications = usize::try_from(most.unwrap_or(0)).unwrap_or(usize::MAX);
    let places = Shares::new(&mut outcomes, count);
    share_out(count, multiplications.saturating_mul(4 * count), |problem| {
        // SAFETY: each problem goes to one task.
        let place = unsafe { places.take(problem) };
        place[0] = solve_one(problem).expect("every problem was checked");
    });
    Ok(if outcomes.iter().all(Result::is_ok) { Ok(()) } else { Err(Breakdowns(outcomes)) })
}

/// Defines batched routines. Within `check`, `describe` and the body, `problem` is a problem's
/// index, and the parameters before the semicolon and the outputs after it are its own.
macro_rules! batched {
    ($(
        $name:ident($($each:ident),*; $($output:ident),+) [$($order:tt)+] $(-> $outcomes:ident)?
        |$count:ident, $problem:ident| $(let $shared:ident = $sharing:expr;)*
        check $check:block describe ($($described:tt)+) $body:block
    )+) => {$(
        #[doc = concat!("A batch of [`", stringify!($name), "`](crate::", stringify!($name), "()).")]
        ///
        /// # Errors
        /// [`Error::Count`](crate::Error::Count) if a list has the wrong length,
        /// [`Error::Memory`](crate::Error::Memory) if there is no memory for a few numbers for each
        /// problem, and otherwise as for a single call.
        #[allow(unused_variables, clippy::extra_unused_lifetimes)]
        pub fn $name<'a, T: Scalar>($($order)+) -> Result$(<$outcomes>)? {
            let routine = concat!("batch::", stringify!($name));
            let $count = [$($output.count()),+][0];
            $(check::count(routine, stringify!($each), $each.count(), $count)?;)*
            $(check::count(routine, stringify!($output), Some($output.count()), $count)?;)+
            $(let $shared = $sharing;)*
            let outcomes = run(
                $count,
                &|$problem| {
                    $(let $each = $each.at($problem);)*
                    $(let $output = peek(&$output, $problem);)+
                    $check
                },
                &|$problem| {
                    $(let $each = $each.at($problem);)*
                    $(let $output = peek(&$output, $problem);)+
                    *describe!($($described)+)
                },
                // SAFETY: `run` solves each problem once, so its outputs and its shares have no
                // other reference.
                &|$problem| unsafe {
                    $(let $each = $each.at($problem);)*
                    $(let $output = $output.at($problem);)+
                    $body
                },
            );
            outcomes.map(batched!(@result $($outcomes)?))
        }
    )+};
    (@result) => { drop };
    (@result $outcomes:ident) => { |outcomes| outcomes };
}

/// Checks a problem's share of pivots that are read.
fn check_pivots(routine: &'static str, pivots: Option<&[usize]>, order: usize) -> Result {
    pivots.map_or(Ok(()), |pivots| Pivots::to_read(routine, pivots, order, order).map(drop))
}

/// Checks that the shares of pivots that are written hold `needed`.
fn check_room(routine: &'static str, pivots: &Option<Shares<usize>>, needed: usize) -> Result {
    pivots.as_ref().map_or(Ok(()), |it| check::room(routine, "a share of pivots", it.len, needed))
}

/// A problem's share of `tau`, cut to the reflectors that `a` can hold.
fn reflectors_of<'t, T: Scalar>(
    tau: &'t [T],
    a: MatRef<T>,
    count: usize,
    problem: usize,
) -> &'t [T] {
    let tau = share(tau, count, problem);
    &tau[..tau.len().min(a.rows()).min(a.cols())]
}

batched! {
    getrf(; a) [a: impl Outputs<T>, pivots: Option<&mut [usize]>] -> Outcomes
    |count, problem| let pivots = pivots.map(|pivots| Shares::new(pivots, count));
    check { check_room("batch::getrf", &pivots, a.rows().min(a.cols())) }
    describe (Routine::Getrf, a)
    { crate::getrf(a, pivots.as_ref().map(|it| it.take(problem))) }

    getrs(op, a; b)
    [op: impl Each<Op>, a: impl Each<MatRef<'a, T>>, pivots: Option<&[usize]>, b: impl Outputs<T>]
    |count, problem|
    check {
        check::system("batch::getrs", a.shape(), b.shape())?;
        check_pivots("batch::getrs", pivots.map(|it| share(it, count, problem)), a.rows())
    }
    describe (Routine::Getrs, op_a = op, a, b)
    { crate::getrs(op, a, pivots.map(|it| share(it, count, problem)), b).map(Ok) }

    gesv(; a, b) [a: impl Outputs<T>, pivots: Option<&mut [usize]>, b: impl Outputs<T>] -> Outcomes
    |count, problem| let pivots = pivots.map(|pivots| Shares::new(pivots, count));
    check {
        check::system("batch::gesv", a.shape(), b.shape())?;
        check_room("batch::gesv", &pivots, a.rows())
    }
    describe (Routine::Gesv, a, b)
    { crate::gesv(a, pivots.as_ref().map(|it| it.take(problem)), b) }

    getri(; a) [a: impl Outputs<T>, pivots: Option<&[usize]>] -> Outcomes
    |count, problem|
    check {
        check::square("batch::getri", ("a", a.shape()))?;
        check_pivots("batch::getri", pivots.map(|it| share(it, count, problem)), a.rows())
    }
    describe (Routine::Getri, a)
    { crate::getri(a, pivots.map(|it| share(it, count, problem))) }

    laswp(direction; a) [a: impl Outputs<T>, pivots: &[usize], direction: impl Each<Direction>]
    |count, problem|
    check {
        let pivots = share(pivots, count, problem);
        check::laswp("batch::laswp", a.shape(), pivots)
    }
    describe (Routine::Laswp, a, k = pivots.len() / count)
    { crate::laswp(a, share(pivots, count, problem), direction).map(Ok) }

    potrf(uplo; a) [uplo: impl Each<Uplo>, a: impl Outputs<T>] -> Outcomes
    |count, problem|
    check { check::square("batch::potrf", ("a", a.shape())) }
    describe (Routine::Potrf, uplo, a)
    { crate::potrf(uplo, a) }

    potrs(uplo, a; b)
    [uplo: impl Each<Uplo>, a: impl Each<MatRef<'a, T>>, b: impl Outputs<T>]
    |count, problem|
    check { check::system("batch::potrs", a.shape(), b.shape()) }
    describe (Routine::Potrs, uplo, a, b)
    { crate::potrs(uplo, a, b).map(Ok) }

    posv(uplo; a, b) [uplo: impl Each<Uplo>, a: impl Outputs<T>, b: impl Outputs<T>] -> Outcomes
    |count, problem|
    check { check::system("batch::posv", a.shape(), b.shape()) }
    describe (Routine::Posv, uplo, a, b)
    { crate::posv(uplo, a, b) }

    trtri(uplo, diag; a)
    [uplo: impl Each<Uplo>, diag: impl Each<Diag>, a: impl Outputs<T>] -> Outcomes
    |count, problem|
    check { check::square("batch::trtri", ("a", a.shape())) }
    describe (Routine::Trtri, uplo, diag, a)
    { crate::trtri(uplo, diag, a) }

    geqrf(; a) [a: impl Outputs<T>, tau: &mut [T]]
    |count, problem| let tau = Shares::new(tau, count);
    check { check::room("batch::geqrf", "a share of tau", tau.len, a.rows().min(a.cols())) }
    describe (Routine::Geqrf, a)
    { crate::geqrf(a, tau.take(problem)).map(Ok) }

    unmqr(side, op, a; c)
    [side: impl Each<Side>, op: impl Each<Op>, a: impl Each<MatRef<'a, T>>, tau: &[T], c: impl Outputs<T>]
    |count, problem|
    check { check::unmqr("batch::unmqr", side, a.shape(), 0, c.shape()) }
    describe (Routine::Unmqr, side, op_a = op, a, c, k = reflectors_of(tau, a, count, problem).len())
    { crate::unmqr(side, op, a, reflectors_of(tau, a, count, problem), c).map(Ok) }

    ungqr(; a) [a: impl Outputs<T>, tau: &[T]]
    |count, problem|
    check { check::ungqr("batch::ungqr", a.shape(), 0) }
    describe (Routine::Ungqr, a, k = reflectors_of(tau, a, count, problem).len())
    {
        let tau = reflectors_of(tau, a.as_ref(), count, problem);
        crate::ungqr(a, tau).map(Ok)
    }

    gels(op; a, b) [op: impl Each<Op>, a: impl Outputs<T>, b: impl Outputs<T>] -> Outcomes
    |count, problem|
    let order = (0..count).map(|it| peek(&a, it).rows().min(peek(&a, it).cols())).max().unwrap_or(0);
    let room = &mut filled(order.saturating_mul(count), T::ZERO)?;
    let tau = Shares::new(room, count);
    check { check::gels("batch::gels", a.shape(), b.shape()) }
    describe (Routine::Gels, op_a = op, a, b)
    {
        let tau = &mut tau.take(problem)[..a.rows().min(a.cols())];
        Ok(gels_with(op, a, b, tau))
    }
}
