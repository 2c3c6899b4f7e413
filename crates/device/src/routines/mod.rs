//! The routines, written once for every backend.
//!
//! The levels and `batch` check arguments and say which of a few kinds of operation a routine is.
//! The other modules turn those into launches.

pub mod batch;
pub mod differ;
mod level1;
mod level2;
mod level3;
mod passes;
mod products;
mod realigning;
mod small;
mod triangles;
pub mod vendor;

/// Queues a routine on the operands in brackets, of which the `mut` ones are written. The counters
/// see it as `describe!` does the rest. Within `commands`, the operands are untyped.
macro_rules! enqueue {
    (
        $queue:expr, $routine:expr, [$($input:ident),* $(; mut $($output:ident),+)?]
        as ($($description:tt)*), $commands:expr
    ) => {{
        $(let $input = $crate::operand::Operand::from($input);)*
        $($(let $output = $crate::operand::Operand::from($output);)+)?
        let operands = [
            $((stringify!($input), $input, false),)* $($((stringify!($output), $output, true),)+)?
        ];
        let calls = || vec![*ferroblas_counters::describe!($routine, $($description)*)];
        $queue.run($routine.as_str(), &operands, calls, $commands)
    }};
}
use enqueue;
