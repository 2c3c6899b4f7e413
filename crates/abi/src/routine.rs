//! Turns one description of a routine into all of its symbols and their C declarations.

/// An exported function.
pub struct Symbol {
    /// The name that the linker sees.
    pub name: &'static str,
    /// The name of its routine for its type, such as `dgemm`.
    pub(crate) routine: &'static str,
    /// The function's address.
    pub address: *const (),
    /// The C type of the result.
    pub(crate) result: &'static str,
    /// Whether the result is written through an extra last argument, instead of being returned.
    pub(crate) result_is_last: bool,
    /// The C type and the name of each parameter.
    pub(crate) parameters: &'static [(&'static str, &'static str)],
    pub(crate) integer_bits: u32,
}

// SAFETY: `address` points to a function's code, which is never written.
unsafe impl Sync for Symbol {}

/// Describes routines, and defines `SYMBOLS`, the list of what they export.
///
/// ```text
/// [fortran cblas] ["sname" f32, "dname" f64] fn(layout; n: usize, x: *mut T) -> Real { body }
/// ```
///
/// - The first list names the interfaces to export, from the table below. Each is exported twice:
///   with 32-bit integers, and with 64-bit integers under a `_64` name.
/// - The second list has the routine's name for each element type. In the signature and the body,
///   `T` is that type and `Real` is the type of its real part.
/// - The parameters are in Fortran's order, and their types implement `Argument`. A parameter
///   before a semicolon is CBLAS's layout, which is always column-major for Fortran.
/// - The body returns a `Checked`. It is an `unsafe` block, and may assume that each array is as
///   large as the sizes say, and that outputs overlap other arrays only as the reference allows.
///
/// | Interface | Symbol | Result |
/// |---|---|---|
/// | `fortran` | `name_` | Returned |
/// | `fortran_sub` | `namesub_` | Through a last argument |
/// | `lapack` | `name_` | Through a last argument, which is `info` |
/// | `cblas` | `cblas_name` | Returned |
/// | `cblas_sub` | `cblas_name_sub` | Through a last argument |
/// | `c` | `name` | Returned |
///
/// The internal rules expand in this order. `@names` loops over the element types, `@body` splits
/// off the layout, and `@apis` loops over the interfaces and integer widths. The rule named
/// after an interface spells its symbol, `@from_fortran` or `@from_c` chooses the decoders, and
/// `@symbol` emits the function.
macro_rules! routines {
    ($($apis:tt $names:tt fn $parameters:tt $(-> $result:ty)? $body:block)+) => {
        pub static SYMBOLS: $crate::routine::Symbols =
            &[$(
                $crate::routine::routines!(@names $names $apis $parameters ($($result)?) $body)
            ),+];
    };
    (@names [$($name:literal $scalar:ty),+] $apis:tt $parameters:tt $result:tt $body:block) => {
        &[$({
            type T = $scalar;
            #[allow(dead_code)]
            type Real = <T as ferroblas_host::Scalar>::Real;
            #[allow(unused_parens)]
            type Output = $result;
            $crate::routine::routines!(@body $name $apis $parameters $body)
        }),+]
    };
    (
        @body $name:literal $apis:tt ($layout:ident; $($parameter:ident: $kind:ty),*) $body:block
    ) => {
        $crate::routine::routines!(@apis $name $apis [$layout] ($($parameter: $kind),*) $body)
    };
    (@body $name:literal $apis:tt $parameters:tt $body:block) => {
        $crate::routine::routines!(@apis $name $apis [] $parameters $body)
    };
    (@apis $name:literal [$($api:ident)+] $layout:tt $parameters:tt $body:block) => {{
        const ROUTINE: &str = $name;
        $crate::routine::routines!(@define $layout $parameters $body);
        &[$(
            $crate::routine::routines!(@$api $name "" i32 $layout $parameters),
            $crate::routine::routines!(@$api $name "_64" i64 $layout $parameters),
        )+]
    }};
    (@define [$($layout:ident)?] ($($parameter:ident: $kind:ty),*) $body:block) => {
        #[inline(always)]
        #[allow(unused_unsafe)]
        unsafe fn body($($layout: ferroblas_host::Layout,)? $($parameter: $kind),*)
            -> $crate::argument::Checked<Output> {
            // SAFETY: a body only accesses the arrays within the sizes that it was given, and the
            // BLAS interface obliges the calling program to pass arrays of those sizes.
            unsafe { $body }
        }
    };

    (@fortran $name:literal $suffix:literal $int:ident $layout:tt $parameters:tt) => {
        $crate::routine::routines!(
            @from_fortran [$name, $suffix, "_"] $name $int $layout $parameters []
        )
    };
    (@fortran_sub $name:literal $suffix:literal $int:ident $layout:tt $parameters:tt) => {
        $crate::routine::routines!(
            @from_fortran [$name, "sub", $suffix, "_"] $name $int $layout $parameters [result]
        )
    };
    (@lapack $name:literal $suffix:literal $int:ident $layout:tt $parameters:tt) => {
        $crate::routine::routines!(
            @from_fortran [$name, $suffix, "_"] $name $int $layout $parameters [info]
        )
    };
    (@cblas $name:literal $suffix:literal $int:ident $layout:tt $parameters:tt) => {
        $crate::routine::routines!(@from_c ["cblas_", $name] $suffix $int $layout $parameters [])
    };
    (@cblas_sub $name:literal $suffix:literal $int:ident $layout:tt $parameters:tt) => {
        $crate::routine::routines!(
            @from_c ["cblas_", $name, "_sub"] $suffix $int $layout $parameters [result]
        )
    };
    (@c $name:literal $suffix:literal $int:ident $layout:tt $parameters:tt) => {
        $crate::routine::routines!(@from_c [$name] $suffix $int $layout $parameters [])
    };
    (
        @from_fortran $symbol:tt $name:literal $int:ident [$($layout:ident)?] $parameters:tt $out:tt
    ) => {
        $crate::routine::routines!(@symbol $symbol $int Fortran FORTRAN_TYPE from_fortran to_fortran
            report_fortran($name) [$($layout = ferroblas_host::Layout::ColMajor)?] $parameters $out)
    };
    (
        @from_c [$($part:literal),+] $suffix:literal $int:ident [$($layout:ident)?]
        ($($parameters:tt)*) $out:tt
    ) => {
        $crate::routine::routines!(@symbol [$($part,)+ $suffix] $int C C_TYPE from_c to_c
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
            -> $crate::routine::routines!(@by_result [$($out)?] Raw, ()) {
            let mut position = 0;
            // SAFETY: the BLAS interface obliges the calling program to pass readable pointers for
            // scalars and options, and arrays that cover the given sizes.
            let mut call = || unsafe {
                body($($fixed,)? $({
                    position += 1;
                    <$kind as Argument>::$decode::<$int>($parameter, position)?
                }),*)
            };
            let value = call().unwrap_or_else(|bad| {
                $crate::xerbla::$report::<$int>($name, bad);
                Output::of_illegal(bad)
            });
            let value = value.$encode::<$int>();
            // SAFETY: the last argument of a `_sub` or LAPACK function points to a writable result.
            $(let value = unsafe { $out.write(value) };)?
            value
        }
        // Fortran passes the length of each string after the declared arguments. No routine has
        // more than four strings, and a function that expects fewer ignores the rest.
        #[cfg(feature = "forward")]
        #[unsafe(export_name = concat!("ferroblas_forward_", $($part),+))]
        #[allow(unused_imports, clippy::missing_transmute_annotations)]
        unsafe extern "C" fn forward(
            $($parameter: <$kind as Argument>::$Raw<$int>,)* $($out: *mut Raw,)?
            length_1: usize, length_2: usize, length_3: usize, length_4: usize,
        ) -> $crate::routine::routines!(@by_result [$($out)?] Raw, ()) {
            use $crate::forward::{Observed, Target};
            static TARGET: Target = Target::new(concat!($($part),+), ROUTINE);
            let target = TARGET.resolved();
            // SAFETY: the calling program passes readable scalars and options. The target is the
            // function that it meant to call with these arguments, so it has this signature.
            unsafe {
                let _call = target.record(&|| Ok([$((
                    stringify!($parameter),
                    <$kind as Argument>::$decode::<$int>($parameter, 0)?.observed(),
                )),*]));
                let function: unsafe extern "C" fn(
                    $(<$kind as Argument>::$Raw<$int>,)* $($out: *mut Raw,)?
                    usize, usize, usize, usize,
                ) -> _ = std::mem::transmute(target.address);
                function($($parameter,)* $($out,)? length_1, length_2, length_3, length_4)
            }
        }
        $crate::routine::Symbol {
            name: concat!($($part),+),
            routine: ROUTINE,
            address: symbol as *const (),
            result: <Output as Returned>::$TYPE,
            result_is_last: $crate::routine::routines!(@by_result [$($out)?] false, true),
            parameters: &[$((<$kind as Argument>::$TYPE, stringify!($parameter))),*],
            integer_bits: $int::BITS,
        }
    }};
    // Chooses an expression or a type by whether the result has an output argument.
    (@by_result [] $returned:tt, $written:tt) => { $returned };
    (@by_result [$out:ident] $returned:tt, $written:tt) => { $written };
}
pub(crate) use routines;

/// A module's symbols, indexed by description, then by element type, then by interface and width.
pub type Symbols = &'static [&'static [&'static [Symbol]]];
