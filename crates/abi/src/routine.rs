//! Turns one description of a routine into all of its symbols and their C declarations.

/// An exported function.
pub struct Symbol {
    /// The name that the linker sees.
    pub name: &'static str,
    /// The function.
    pub address: *const (),
    pub(crate) returns: &'static str,
    /// The C type and the name of each parameter.
    pub(crate) parameters: &'static [(&'static str, &'static str)],
    /// The C type of its integers.
    pub(crate) integer: &'static str,
}

// SAFETY: the address is that of a function.
unsafe impl Sync for Symbol {}

/// Describes routines, and defines `SYMBOLS`, the list of what they export.
///
/// ```text
/// ["sname" f32, "dname" f64] fn(layout; n: usize, x: *mut T) { body }
/// ```
///
/// Each name gives `name_`, `name_64_`, `cblas_name` and `cblas_name_64`, with `T` as the type
/// beside it. Parameters are in Fortran's order and of the kinds in `argument`. One before a
/// semicolon is the layout, which only CBLAS passes. The body returns a `Checked`, and may rely on
/// the arrays being what BLAS requires.
macro_rules! routines {
    ($([$($name:literal $scalar:ty),+] fn $parameters:tt $body:block)+) => {
        pub static SYMBOLS: &[&[&[$crate::routine::Symbol]]] = &[$(&[$({
            type T = $scalar;
            $crate::routine::routines!(@one $name $parameters $body)
        }),+]),+];
    };
    (@one $name:literal ($layout:ident; $($parameter:ident: $kind:ty),*) $body:block) => {{
        #[inline(always)]
        unsafe fn body($layout: Layout, $($parameter: $kind),*) -> $crate::argument::Checked {
            // SAFETY: the caller of a BLAS routine promises its arrays.
            unsafe { $body }
        }
        &[
            $crate::routine::routines!(@fortran $name "_" i32 "int32_t" $($parameter: $kind),*),
            $crate::routine::routines!(@fortran $name "_64_" i64 "int64_t" $($parameter: $kind),*),
            $crate::routine::routines!(@c $name "" i32 "int32_t" $layout: Layout, $($parameter: $kind),*),
            $crate::routine::routines!(@c $name "_64" i64 "int64_t" $layout: Layout, $($parameter: $kind),*),
        ]
    }};
    (@fortran $name:literal $suffix:literal $int:ident $c_int:literal $($parameter:ident: $kind:ty),*) => {{
        use $crate::argument::Argument;
        #[unsafe(export_name = concat!($name, $suffix))]
        unsafe extern "C" fn symbol($($parameter: <$kind as Argument>::Fortran<$int>),*) {
            let mut position = 0;
            // SAFETY: the caller passes valid references, and arrays as BLAS requires.
            let mut call = || unsafe {
                body(Layout::ColMajor, $({
                    position += 1;
                    <$kind as Argument>::from_fortran::<$int>($parameter, position)?
                }),*)
            };
            call().unwrap_or_else(|bad| $crate::xerbla::report_fortran::<$int>($name, bad))
        }
        $crate::routine::Symbol {
            name: concat!($name, $suffix),
            address: symbol as *const (),
            returns: "void ",
            parameters: &[$((<$kind as Argument>::FORTRAN_TYPE, stringify!($parameter))),*],
            integer: $c_int,
        }
    }};
    (@c $name:literal $suffix:literal $int:ident $c_int:literal $($parameter:ident: $kind:ty),*) => {{
        use $crate::argument::Argument;
        #[unsafe(export_name = concat!("cblas_", $name, $suffix))]
        unsafe extern "C" fn symbol($($parameter: <$kind as Argument>::C<$int>),*) {
            let mut position = 0;
            // SAFETY: the caller passes valid references, and arrays as BLAS requires.
            let mut call = || unsafe {
                body($({
                    position += 1;
                    <$kind as Argument>::from_c::<$int>($parameter, position)?
                }),*)
            };
            let name = concat!("cblas_", $name, "\0");
            call().unwrap_or_else(|bad| $crate::xerbla::report_c::<$int>(name, bad))
        }
        $crate::routine::Symbol {
            name: concat!("cblas_", $name, $suffix),
            address: symbol as *const (),
            returns: "void ",
            parameters: &[$((<$kind as Argument>::C_TYPE, stringify!($parameter))),*],
            integer: $c_int,
        }
    }};
}
pub(crate) use routines;
