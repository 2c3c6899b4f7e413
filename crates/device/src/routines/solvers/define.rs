//! Defines a solver's single call and its batch from one description.

/// As `routines!`, with three additions.
///
/// - After `->` is the kind of `Breakdown`, if there is one. The plan then has an `outcome`.
/// - A parameter may be `Pivots`, `Taus` or `Swaps`, or to be written `NewPivots` or `NewTaus`.
/// - The lifetime and the type are always `'a` and `T`.
macro_rules! solvers {
    ($(
        $(#[$doc:meta])+
        fn $name:ident($($parameter:ident: $kind:ident),+) $(-> $outcome:ident: $breakdown:ident)?
        as $routine:ident $(if $check:ident($($checked:expr),+))? = |$planner:ident| $plan:expr;
    )+) => {
        mod definitions {
            use super::*;
            $(definition!(
                $name, $name($($parameter: $kind),+ $(, $outcome: VecMut)?) [$routine]
                [$($check($($checked),+))?] |$planner| $plan
            );)+
        }

        impl Queue {$(
            $(#[$doc])+
            ///
            /// # Errors
            /// [`Error::Shape`](crate::Error::Shape) or
            /// [`Error::NotSquare`](crate::Error::NotSquare) if the shapes do not fit, and
            /// [`Error::Room`](crate::Error::Room) if there are too few pivots or taus.
            pub fn $name<'a, T: Scalar>(
                &self, $($parameter: solver_type!(single_type, 'a, T, $kind)),+
            ) -> Result<returned!(Pending<'_>, $($breakdown)?)> {
                let given = &[$(given!(single, $kind, $parameter)),+];
                let solve = Solve { routine: &definitions::$name, given, is_batch: false };
                enqueue!(solve, self, Pending, $($breakdown)?)
            }
        )+}

        impl<'q> Batches<'q> {$(
            #[doc = concat!("A batch of [`Queue::", stringify!($name), "`].")]
            /// [The problems share](crate::solvers#batches) any pivots and taus.
            ///
            /// # Errors
            /// [`Error::Count`](crate::Error::Count) if a list has the wrong length, and otherwise
            /// as for a single call.
            #[allow(clippy::extra_unused_lifetimes, reason = "nearly all have an input view")]
            pub fn $name<'a, T: Scalar>(
                self, $($parameter: solver_type!(batch_type, 'a, T, $kind)),+
            ) -> Result<returned!(PendingBatch<'q>, $($breakdown)?)> {
                let given = &[$(given!(batch, $kind, $parameter)),+];
                let solve = Solve { routine: &definitions::$name, given, is_batch: true };
                enqueue!(solve, self.0, std::convert::identity, $($breakdown)?)
            }
        )+}
    };
}

/// A parameter's type. `$otherwise` gives it for the kinds that all routines have.
macro_rules! solver_type {
    ($otherwise:ident, $life:tt, $type:ty, NewPivots) => { Option<SliceMut<$life, Pivot>> };
    ($otherwise:ident, $life:tt, $type:ty, Pivots) => { Option<Slice<$life, Pivot>> };
    ($otherwise:ident, $life:tt, $type:ty, Swaps) => { impl Into<Slice<$life, Pivot>> };
    ($otherwise:ident, $life:tt, $type:ty, NewTaus) => { impl Into<SliceMut<$life, $type>> };
    ($otherwise:ident, $life:tt, $type:ty, Taus) => { impl Into<Slice<$life, $type>> };
    ($otherwise:ident, $life:tt, $type:ty, MatRef) => { $otherwise!($life, MatRef<$type>) };
    ($otherwise:ident, $life:tt, $type:ty, MatMut) => { $otherwise!($life, MatMut<$type>) };
    ($otherwise:ident, $life:tt, $type:ty, $option:ident) => { $otherwise!($life, $option) };
}

macro_rules! returned {
    ($pending:ty,) => {
        ()
    };
    ($pending:ty, $breakdown:ident) => {
        $pending
    };
}

macro_rules! enqueue {
    ($solve:ident, $queue:expr, $wrap:expr,) => {
        $solve.without_outcome($queue)
    };
    ($solve:ident, $queue:expr, $wrap:expr, $breakdown:ident) => {
        $solve.with_outcome($queue, |pivot| Breakdown::$breakdown { pivot }).map($wrap)
    };
}

/// An argument as a `Given`.
macro_rules! given {
    ($form:ident, NewPivots, $it:ident) => {
        Given::Array(Array { all: $it.map(|it| it.0.into()), is_output: true, used: Used::Steps })
    };
    ($form:ident, Pivots, $it:ident) => {
        Given::Array(Array { all: $it.map(Into::into), is_output: false, used: Used::Steps })
    };
    ($form:ident, Swaps, $it:ident) => {
        Given::Array(Array { all: Some($it.into().into()), is_output: false, used: Used::Whole })
    };
    ($form:ident, NewTaus, $it:ident) => {
        Given::Array(Array { all: Some($it.into().0.into()), is_output: true, used: Used::Steps })
    };
    (single, Taus, $it:ident) => {
        given!(single, Swaps, $it)
    };
    (batch, Taus, $it:ident) => {
        Given::Array(Array {
            all: Some($it.into().into()),
            is_output: false,
            used: Used::UpToSteps,
        })
    };
    (single, $kind:ident, $it:ident) => {
        Given::One(passed!($kind, $it))
    };
    (batch, $kind:ident, $it:ident) => {
        Given::Each(source!($kind, $it))
    };
}
