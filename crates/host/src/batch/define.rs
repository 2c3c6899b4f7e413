//! Defines a batched routine from its single one.

use ferroblas_counters::internal::{Arguments, Recording, is_wanted};
use ferroblas_types::{Result, internal::check};

/// Defines batched routines. Each entry has:
///
/// - the signature, and after `for` the output that sets the number of problems;
/// - after `slots`, the parameters that are mutable slices with an element for each problem;
/// - after `as`, what the counters are told;
/// - after `check`, the check of one problem's shapes, and after `work` the factors of its number
///   of multiplications;
/// - after `is_empty`, whether one problem has no output, so that any number of them is no work;
/// - after `run`, one problem's call, if that is not the single routine on the same parameters;
/// - after `series`, a function that is offered all the problems of a strided batch.
///
/// In all of these, the parameters' names stand for one problem's values.
macro_rules! batched {
    ($(
        $name:ident[$($generics:tt)+] $parameters:tt for $output:ident $(slots [$($slots:ident),+])?
        as $routine:ident($($described:ident $(= $value:expr)?),*)
        $(check $check:ident($($checked:expr),+))? work $work:expr $(, is_empty $is_empty:expr)?
        $(, run $run:expr)? $(, series $series:path)?;
    )+) => {$(
        batched!(
            @one $name [$($generics)+] $parameters $output [$($($slots)+)?]
            [$routine $($described $(= $value)?),*] [$($check($($checked),+))?] $work,
            [$($is_empty)?] [$($run)?] [$($series)?]
        );
    )+};
    (
        @one $name:ident [$($generics:tt)+] ($($parameter:ident: $type:ty),+) $output:ident
        [$($slots:ident)*] [$routine:ident $($described:ident $(= $value:expr)?),*]
        [$($check:ident($($checked:expr),+))?] $work:expr,
        [$($is_empty:expr)?] [$($run:expr)?] [$($series:path)?]
    ) => {
        #[doc = concat!("A batch of [`crate::", stringify!($name), "`].")]
        ///
        /// # Errors
        /// [`Error::Count`](crate::Error::Count) if a list has the wrong length, and otherwise as
        /// for a single call.
        #[allow(unused_variables, unused_unsafe, reason = "each step uses only some parameters")]
        pub fn $name<$($generics)+>($($parameter: $type),+) -> Result {
            use ferroblas_counters::{Routine, internal::Arguments};
            use ferroblas_types::internal::check;
            let routine = concat!("batch::", stringify!($name));
            $(let $slots = super::arguments::Slots::new($slots);)*
            let count = $output.count();
            $(check::count(routine, stringify!($parameter), $parameter.count().into(), count)?;)+
            let differ = $($parameter.varies())||+;
            // SAFETY: every use below is for an index under `count`, and drops that problem's
            // views before it asks for them again.
            let problem = |index| unsafe { ($($parameter.at(index),)+) };

            let multiplications = super::define::check_all(count, differ, |index| {
                let ($($parameter,)+) = problem(index);
                $(check::$check(routine, $($checked),+)?;)?
                Ok($work.into_iter().fold(1, usize::saturating_mul))
            })?;
            let _call = super::define::record(count, differ, |index| {
                let mut arguments = Arguments::new(Routine::$routine);
                {
                    let ($($parameter,)+) = problem(index);
                    $(arguments.$described(
                        &ferroblas_counters::describe!(@first $($value,)? $described)
                    );)*
                }
                if !differ {
                    $(arguments.spacing(stringify!($parameter), $parameter.spacing());)+
                }
                arguments
            });
            if count == 0 {
                return Ok(());
            }
            if !$output.varies() {
                let ($($parameter,)+) = problem(0);
                $(if $is_empty {
                    return Ok(());
                })?
            }
            // SAFETY: the shapes were checked, and the outputs are disjoint and borrowed
            // exclusively. Problems that do not differ are evenly spaced.
            $(if !differ && unsafe { $series(count, problem) } {
                return Ok(());
            })?
            crate::threads::share_out(count, multiplications, |index| {
                let ($($parameter,)+) = problem(index);
                let result: Result = batched!(@run $($run,)? crate::$name($($parameter),+));
                result.expect("every problem's shapes were checked");
            });
            Ok(())
        }
    };
    (@run $first:expr $(, $unused:expr)?) => { $first };
}
pub(super) use batched;

/// Checks every problem, or only the first unless they `differ`, and returns the multiplications of
/// all. `check_one` returns one problem's.
#[inline]
pub(super) fn check_all(
    count: usize,
    differ: bool,
    check_one: impl Fn(usize) -> Result<usize>,
) -> Result<usize> {
    let (checked, repeats) = if differ { (count, 1) } else { (count.min(1), count) };
    (0..checked).try_fold(0usize, |total, index| {
        let work = check_one(index).map_err(|error| check::in_problem(index, error))?;
        Ok(total.saturating_add(work.saturating_mul(repeats)))
    })
}

/// Counts the batch, as a list if its problems `differ`, until the result is dropped.
#[inline]
pub(super) fn record(
    count: usize,
    differ: bool,
    describe: impl Fn(usize) -> Arguments,
) -> Recording {
    match is_wanted() && count > 0 {
        false => Recording::NONE,
        true if differ => Recording::start_list(&mut (0..count).map(|at| *describe(at).call())),
        true => Recording::start(describe(0).strided(count).call()),
    }
}
