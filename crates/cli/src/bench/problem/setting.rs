//! How one of our routines on a device is called in the form that a case asks for.

use super::Form;
use crate::bench::case::Case;
use ferroblas_device::Queue;
use ferroblas_flops::internal::KnownRoutine;
use std::any::Any;

/// All that a call needs beside its operands.
pub struct Setting<'a> {
    pub queue: &'a Queue,
    pub routine: KnownRoutine,
    pub form: Form,
    pub case: &'a Case,
    /// Where a batch of reductions leaves its results. It is made at the first call.
    pub results: &'a mut Option<Box<dyn Any>>,
    /// Whether those, or a solver's outcomes, are fetched. A single reduction always waits for its
    /// result.
    pub wants_result: bool,
}

/// Calls a routine in the case's form. Among its arguments, an input stands as `[Element: role]`,
/// and an output as `[mut Element: role]`.
macro_rules! in_form {
    ($setting:ident, $from:ident, $routine:ident($($argument:tt),+)) => {
        match $setting.form {
            Form::Single => $setting.queue.$routine($(in_form!(@ $from.one, $argument)),+),
            _ => in_form!(@batch $setting.queue, $setting.form, $from, $routine($($argument),+)),
        }
    };
    (@batch $queue:expr, $form:expr, $from:ident, $routine:ident($($argument:tt),+)) => {
        match $form {
            Form::Lists => $queue.batch().$routine($(in_form!(@ $from.list, $argument)),+),
            _ => $queue.batch().$routine($(in_form!(@ $from.strided, $argument)),+),
        }
    };
    (@ $from:ident.$take:ident, [mut pivots]) => { Some($from.pivots()?) };
    (@ $from:ident.$take:ident, [pivots]) => { Some($from.pivots()?.into()) };
    (@ $from:ident.$take:ident, [swaps]) => { $from.pivots()? };
    (@ $from:ident.$take:ident, [$element:ty: numbers]) => { $from.numbers::<$element>()? };
    (@ $from:ident.list, [mut $element:ty: $role:expr]) => { &mut $from.list::<$element, _>($role)?[..] };
    (@ $from:ident.list, [$element:ty: $role:expr]) => { &$from.list::<$element, _>($role)?[..] };
    (@ $from:ident.$take:ident, [mut $element:ty: $role:expr]) => { $from.$take::<$element, _>($role)? };
    (@ $from:ident.$take:ident, [$element:ty: $role:expr]) => { $from.$take::<$element, _>($role)? };
    (@ $from:ident.$take:ident, $value:expr) => { $value };
}
pub(super) use in_form;
