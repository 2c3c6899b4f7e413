//! The steps that the routines of Levels 1 and 2 share.

/// Queues a routine on the views in brackets, of which the `mut` ones are written. What follows
/// `as` is passed to `describe!` for the counters. `build` makes the plan, and within it each
/// view's name stands for its `Operand`.
macro_rules! enqueue {
    (
        $queue:expr, $routine:expr, [$($input:ident),* $(; mut $($output:ident),+)?]
        as ($($description:tt)*), $build:expr
    ) => {{
        $(let $input = $crate::memory::Untyped::from($input);)*
        $($(let $output = $crate::memory::Untyped::from($output);)+)?
        let arguments = [
            $($crate::queue::Argument::input(stringify!($input), $input),)*
            $($($crate::queue::Argument::output(stringify!($output), $output),)+)?
        ];
        $(let $input = $input.operand;)*
        $($(let $output = $output.operand;)+)?
        let calls = || vec![*ferroblas_counters::describe!($routine, $($description)*)];
        $queue.run($routine.as_str(), &arguments, calls, $build)
    }};
}
pub(super) use enqueue;

use crate::plan::Scalars;
use ferroblas_types::{Element, internal::widened};

pub fn scalars<T: Element>(alpha: T, beta: T) -> Scalars {
    Scalars { alpha: widened(alpha), beta: widened(beta) }
}
