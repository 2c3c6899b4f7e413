//! Defines a routine's single call and its batch from one description.

/// Defines routines as methods of `Queue` and of `Batches`. Each entry has:
///
/// - the signature, in which a scalar's type is written `Number<T>`;
/// - after `as`, what the counters know it as;
/// - after `if`, the function of `check` for its shapes, and that function's arguments;
/// - after `=`, what it asks of the planner.
///
/// In the last two, a view's name stands for its `Operand`, and a scalar's for its value as `c64`.
/// The first line gives the lifetime of the views in the single calls.
macro_rules! routines {
    (
        views: $life:tt;
        $(
            $(#[$doc:meta])+
            fn $name:ident$(<$named_life:lifetime>)?[$($generics:tt)+]
            ($($parameter:ident: $kind:ident$(<$element:ty>)?),+) $(as $routine:ident)?
            $(if $($check:ident($($checked:expr),+))&&+)? = |$planner:ident| $plan:expr;
        )+
    ) => {
        mod definitions {
            use super::*;
            $(definition!(
                $name, $name($($parameter: $kind),+) [$($routine)?]
                [$($($check($($checked),+))+)?] |$planner| $plan
            );)+
        }

        impl Queue {$(
            $(#[$doc])+
            ///
            /// # Errors
            /// [`Error::Shape`](crate::Error::Shape) or
            /// [`Error::NotSquare`](crate::Error::NotSquare) if the shapes do not fit.
            pub fn $name<$($named_life,)? $($generics)+>(
                &self, $($parameter: single_type!($life, $kind $(<$element>)?)),+
            ) -> Result {
                definitions::$name.call(self, &[$(passed!($kind, $parameter)),+])
            }
        )+}

        impl Batches<'_> {$(
            #[doc = concat!("A batch of [`Queue::", stringify!($name), "`].")]
            ///
            /// # Errors
            /// [`Error::Count`](crate::Error::Count) if a list has the wrong length, and otherwise
            /// as for a single call.
            #[allow(clippy::extra_unused_lifetimes, reason = "nearly all have an input view")]
            pub fn $name<'a, $($generics)+>(
                self, $($parameter: batch_type!('a, $kind $(<$element>)?)),+
            ) -> Result {
                self.enqueue(&definitions::$name, &[$(source!($kind, $parameter)),+])
            }
        )+}
    };
}

/// Declares a routine's `Definition` as the constant `$constant`.
macro_rules! definition {
    (
        $constant:ident, $name:ident($($parameter:ident: $kind:ident),+) [$($routine:ident)?]
        [$($check:ident($($checked:expr),+))*] |$planner:ident| $plan:expr
    ) => {
        #[allow(non_upper_case_globals, unused_variables)]
        pub const $constant: $crate::routines::problem::Definition =
            $crate::routines::problem::Definition {
                name: stringify!($constant),
                batch_name: concat!("batch::", stringify!($name)),
                counts_as: [$(ferroblas_counters::Routine::$routine)?].first().copied(),
                parameters: &[$(stringify!($parameter)),+],
                check: |name, problem| {
                    let [$($parameter),+] = problem else { unreachable!("each has a value") };
                    $(let $parameter = unpacked!($kind, $parameter);)+
                    $(check::$check(name, $($checked),+)?;)*
                    Ok(())
                },
                plan: |$planner, problem| {
                    let [$($parameter),+] = problem else { unreachable!("each has a value") };
                    $(let $parameter = unpacked!($kind, $parameter);)+
                    $plan
                },
            };
    };
}

/// A parameter's type in a single call.
macro_rules! single_type {
    ($life:tt, Number<$element:ty>) => { $element };
    ($life:tt, $view:ident<$element:ty>) => { $crate::$view<$life, $element> };
    ($life:tt, Direction) => { ferroblas_types::Direction };
    ($life:tt, $option:ident) => { $crate::$option };
}

/// A parameter's type in a batch.
macro_rules! batch_type {
    ($life:tt, MatMut<$element:ty>) => { impl $crate::batch::Outputs<$element> };
    ($life:tt, VecMut<$element:ty>) => { impl $crate::batch::VecOutputs<$element> };
    ($life:tt, PackedMut<$element:ty>) => { impl $crate::batch::PackedOutputs<$element> };
    ($life:tt, $($input:tt)+) => { impl $crate::batch::Each<single_type!($life, $($input)+)> };
}

/// A parameter's value as a `Passed`.
macro_rules! passed {
    (Side, $value:expr) => {
        Passed::Side($value)
    };
    (Uplo, $value:expr) => {
        Passed::Uplo($value)
    };
    (Diag, $value:expr) => {
        Passed::Diag($value)
    };
    (Op, $value:expr) => {
        Passed::Op($value)
    };
    (Direction, $value:expr) => {
        Passed::Direction($value)
    };
    (Number, $value:expr) => {
        Passed::Number(ferroblas_types::internal::widened($value))
    };
    (MatMut, $value:expr) => {
        Passed::Output($value.into())
    };
    (VecMut, $value:expr) => {
        Passed::Output($value.into())
    };
    (PackedMut, $value:expr) => {
        Passed::Output($value.into())
    };
    ($input:ident, $value:expr) => {
        Passed::Input($value.into())
    };
}

/// The inverse of `passed!`, but for the element type.
macro_rules! unpacked {
    (Side, $passed:expr) => {
        $passed.side()
    };
    (Uplo, $passed:expr) => {
        $passed.uplo()
    };
    (Diag, $passed:expr) => {
        $passed.diag()
    };
    (Op, $passed:expr) => {
        $passed.op()
    };
    (Direction, $passed:expr) => {
        $passed.direction()
    };
    (NewPivots, $passed:expr) => {
        unpacked!(Pivots, $passed)
    };
    (Pivots, $passed:expr) => {
        $passed.view().map(|view| view.operand)
    };
    (Number, $passed:expr) => {
        $passed.number()
    };
    ($view:ident, $passed:expr) => {
        $passed.operand()
    };
}

/// A batch's argument as a `Source`.
macro_rules! source {
    ($kind:ident, $argument:ident) => {
        $crate::routines::batch::Source {
            count: $argument.count().into(),
            varies: $argument.varies(),
            spacing: $argument.spacing(),
            is_output: source!(@is_output $kind),
            at: &|index| {
                #[allow(unused_unsafe, reason = "only an output needs it")]
                // SAFETY: the batch asks only for problems that exist, and a `Passed` is no more
                // than an address.
                let value = unsafe { $argument.at(index) };
                passed!($kind, value)
            },
        }
    };
    (@is_output MatMut) => { true };
    (@is_output VecMut) => { true };
    (@is_output PackedMut) => { true };
    (@is_output $input:ident) => { false };
}
