//! Turns one description of a routine into all of its symbols and their C declarations.

/// An exported function.
pub struct Symbol {
    /// The name that the linker sees.
    pub name: &'static str,
    /// The function.
    pub address: *const (),
    /// The C type of the result, and whether that is passed through a last argument.
    pub(crate) result: &'static str,
    pub(crate) result_is_last: bool,
    /// The C type and the name of each parameter.
    pub(crate) parameters: &'static [(&'static str, &'static str)],
    pub(crate) integer_bits: u32,
}

// SAFETY: the address is that of a function.
unsafe impl Sync for Symbol {}

/// Describes routines, and defines `SYMBOLS`, the list of what they export.
///
/// ```text
/// [fortran cblas] ["sname" f32, "dname" f64] fn(layout; n: usize, x: *mut T) -> Real { body }
/// ```
///
/// `T` is the type beside each name, and `Real` that of its parts. Parameters are in Fortran's
/// order and of the kinds in `argument`; one before a semicolon is the layout, which only C passes.
/// The body returns a `Checked`, and may rely on the arrays being what BLAS requires. The first
/// list says which symbols there are, each also with `_64`:
///
/// | Face | Symbol | Result |
/// |---|---|---|
/// | `fortran` | `name_` | Returned |
/// | `fortran_sub` | `namesub_` | Through a last argument |
/// | `cblas` | `cblas_name` | Returned |
/// | `cblas_sub` | `cblas_name_sub` | Through a last argument |
/// | `c` | `name` | Returned |
macro_rules! routines {
    ($($faces:tt $names:tt fn $parameters:tt $(-> $result:ty)? $body:block)+) => {
        pub static SYMBOLS: $crate::routine::Symbols =
            &[$(
                $crate::routine::routines!(@names $names $faces $parameters ($($result)?) $body)
            ),+];
    };
    (@names [$($name:literal $scalar:ty),+] $faces:tt $parameters:tt $result:tt $body:block) => {
        &[$({
            type T = $scalar;
            #[allow(dead_code)]
            type Real = <T as ferroblas_host::Scalar>::Real;
            #[allow(unused_parens)]
            type Output = $result;
            $crate::routine::routines!(@body $name $faces $parameters $body)
        }),+]
    };
    (
        @body $name:literal $faces:tt ($layout:ident; $($parameter:ident: $kind:ty),*) $body:block
    ) => {
        $crate::routine::routines!(@faces $name $faces [$layout] ($($parameter: $kind),*) $body)
    };
    (@body $name:literal $faces:tt $parameters:tt $body:block) => {
        $crate::routine::routines!(@faces $name $faces [] $parameters $body)
    };
    (@faces $name:literal [$($face:ident)+] $layout:tt $parameters:tt $body:block) => {{
        $crate::routine::routines!(@define $layout $parameters $body);
        &[$(
            $crate::routine::routines!(@$face $name "" i32 $layout $parameters),
            $crate::routine::routines!(@$face $name "_64" i64 $layout $parameters),
        )+]
    }};
    (@define [$($layout:ident)?] ($($parameter:ident: $kind:ty),*) $body:block) => {
        #[inline(always)]
        #[allow(unused_unsafe)]
        unsafe fn body($($layout: ferroblas_host::Layout,)? $($parameter: $kind),*)
            -> $crate::argument::Checked<Output> {
            // SAFETY: the caller of a BLAS routine promises its arrays.
            unsafe { $body }
        }
    };

    (@fortran $name:literal $wide:literal $int:ident $layout:tt $parameters:tt) => {
        $crate::routine::routines!(
            @from_fortran [$name, $wide, "_"] $name $int $layout $parameters []
        )
    };
    (@fortran_sub $name:literal $wide:literal $int:ident $layout:tt $parameters:tt) => {
        $crate::routine::routines!(
            @from_fortran [$name, "sub", $wide, "_"] $name $int $layout $parameters [result]
        )
    };
    (@cblas $name:literal $wide:literal $int:ident $layout:tt $parameters:tt) => {
        $crate::routine::routines!(@from_c ["cblas_", $name] $wide $int $layout $parameters [])
    };
    (@cblas_sub $name:literal $wide:literal $int:ident $layout:tt $parameters:tt) => {
        $crate::routine::routines!(
            @from_c ["cblas_", $name, "_sub"] $wide $int $layout $parameters [result]
        )
    };
    (@c $name:literal $wide:literal $int:ident $layout:tt $parameters:tt) => {
        $crate::routine::routines!(@from_c [$name] $wide $int $layout $parameters [])
    };
    (
        @from_fortran $symbol:tt $name:literal $int:ident [$($layout:ident)?] $parameters:tt $out:tt
    ) => {
        $crate::routine::routines!(@symbol $symbol $int Fortran FORTRAN_TYPE from_fortran to_fortran
            report_fortran($name) [$($layout = ferroblas_host::Layout::ColMajor)?] $parameters $out)
    };
    (
        @from_c [$($part:literal),+] $wide:literal $int:ident [$($layout:ident)?]
        ($($parameters:tt)*) $out:tt
    ) => {
        $crate::routine::routines!(@symbol [$($part,)+ $wide] $int C C_TYPE from_c to_c
            report_c(concat!($($part,)+ "\0")) []
            ($($layout: ferroblas_host::Layout,)? $($parameters)*) $out)
    };
    (
        @symbol [$($part:literal),+] $int:ident $Raw:ident $TYPE:ident $decode:ident $encode:ident
        $report:ident($name:expr) [$($_layout:ident = $fixed:expr)?]
        ($($parameter:ident: $kind:ty),*) [$($out:ident)?]
    ) => {{
        #[allow(unused_imports)]
        use $crate::argument::{Argument, Returned};
        type Raw = <Output as Returned>::$Raw<$int>;
        #[unsafe(export_name = concat!($($part),+))]
        #[allow(unused_mut, unused_variables, clippy::let_and_return, clippy::let_unit_value)]
        unsafe extern "C" fn symbol(
            $($parameter: <$kind as Argument>::$Raw<$int>,)* $($out: *mut Raw)?
        )
            -> $crate::routine::routines!(@unless [$($out)?] Raw, ()) {
            let mut position = 0;
            // SAFETY: the caller passes valid references, and arrays as BLAS requires.
            let mut call = || unsafe {
                body($($fixed,)? $({
                    position += 1;
                    <$kind as Argument>::$decode::<$int>($parameter, position)?
                }),*)
            };
            let value = call().unwrap_or_else(|bad| {
                $crate::xerbla::$report::<$int>($name, bad);
                Output::default()
            });
            let value = value.$encode::<$int>();
            // SAFETY: the caller passes a place for the result.
            $(let value = unsafe { $out.write(value) };)?
            value
        }
        $crate::routine::Symbol {
            name: concat!($($part),+),
            address: symbol as *const (),
            result: <Output as Returned>::$TYPE,
            result_is_last: $crate::routine::routines!(@unless [$($out)?] false, true),
            parameters: &[$((<$kind as Argument>::$TYPE, stringify!($parameter))),*],
            integer_bits: $int::BITS,
        }
    }};
    (@unless [] $first:tt, $second:tt) => { $first };
    (@unless [$out:ident] $first:tt, $second:tt) => { $second };
}
pub(crate) use routines;

/// Symbols by description, and then by name.
pub type Symbols = &'static [&'static [&'static [Symbol]]];
