//! How each kind of argument crosses the Fortran and the C interface.
//!
//! A routine is described by a Rust signature over these kinds. Decoding the arguments in order
//! finds the first bad one, as the reference BLAS does.

use ferroblas_host::{Diag, Layout, Op, Side, Uplo, c32, c64};
use std::ffi::{c_char, c_int};

/// The position of a bad argument, counted from one.
#[derive(Clone, Copy)]
pub struct Bad(pub u8);

pub type Checked<T = ()> = Result<T, Bad>;

/// The interface's integer: `i32`, or `i64` for the `_64` symbols.
pub trait Integer: Copy + Into<i64> {}
impl Integer for i32 {}
impl Integer for i64 {}

/// A kind of argument. In its C types, `INT` stands for the interface's integer.
pub trait Argument: Sized {
    type Fortran<I: Integer>;
    type C<I: Integer>;
    const FORTRAN_TYPE: &str;
    const C_TYPE: &str;

    /// # Safety
    /// An argument that is passed by reference can be read.
    unsafe fn from_fortran<I: Integer>(raw: Self::Fortran<I>, position: u8) -> Checked<Self>;

    /// # Safety
    /// As for `from_fortran`.
    unsafe fn from_c<I: Integer>(raw: Self::C<I>, position: u8) -> Checked<Self>;
}

macro_rules! argument {
    (
        $kind:ty, |$raw:ident, $position:pat_param|
        fortran($fortran:ty, $fortran_type:expr) = $from_fortran:expr;
        c($c:ty, $c_type:expr) = $from_c:expr;
    ) => {
        #[allow(unused_unsafe)]
        impl Argument for $kind {
            type Fortran<I: Integer> = $fortran;
            type C<I: Integer> = $c;
            const FORTRAN_TYPE: &str = $fortran_type;
            const C_TYPE: &str = $c_type;

            #[inline(always)]
            unsafe fn from_fortran<I: Integer>($raw: $fortran, $position: u8) -> Checked<Self> {
                // SAFETY: the caller's promise.
                unsafe { $from_fortran }
            }

            #[inline(always)]
            unsafe fn from_c<I: Integer>($raw: $c, $position: u8) -> Checked<Self> {
                // SAFETY: the caller's promise.
                unsafe { $from_c }
            }
        }
    };
}

/// Fortran passes a string, of which only the first character counts; its hidden length is never
/// read. CBLAS passes an enum.
macro_rules! options {
    ($($kind:ident, $c_type:literal { $($code:literal => $variant:ident),+ })+) => {$(
        argument! { $kind, |raw, position|
            fortran(*const c_char, "const char *") =
                $kind::try_from(char::from(*raw.cast::<u8>())).map_err(|_| Bad(position));
            c(c_int, $c_type) = match raw {
                $($code => Ok($kind::$variant),)+
                _ => Err(Bad(position)),
            };
        }
    )+};
}

options! {
    Layout, "CBLAS_LAYOUT " { 101 => RowMajor, 102 => ColMajor }
    Op, "CBLAS_TRANSPOSE " { 111 => NoTrans, 112 => Trans, 113 => ConjTrans }
    Uplo, "CBLAS_UPLO " { 121 => Upper, 122 => Lower }
    Diag, "CBLAS_DIAG " { 131 => NonUnit, 132 => Unit }
    Side, "CBLAS_SIDE " { 141 => Left, 142 => Right }
}

/// A leading dimension, which can be checked only against the sizes.
#[derive(Clone, Copy)]
pub struct Leading {
    pub value: isize,
    pub position: u8,
}

macro_rules! integers {
    ($($kind:ty = |$value:ident, $position:ident| $decode:expr;)+) => {$(
        argument! { $kind, |raw, $position|
            fortran(*const I, "const INT *") = Self::from_c::<I>(*raw, $position);
            c(I, "INT ") = {
                let $value = isize::try_from(raw.into()).map_err(|_| Bad($position))?;
                $decode
            };
        }
    )+};
}

integers! {
    usize = |value, position| usize::try_from(value).map_err(|_| Bad(position));
    Leading = |value, position| Ok(Leading { value, position });
}

/// CBLAS passes real scalars by value, and complex ones through `void *`.
macro_rules! scalars {
    ($($real:ty, $complex:ty, $c_type:literal;)+) => {$(
        argument! { $real, |raw, _|
            fortran(*const $real, concat!("const ", $c_type, " *")) = Ok(*raw);
            c($real, concat!($c_type, " ")) = Ok(raw);
        }
        argument! { $complex, |raw, _|
            fortran(*const $complex, "const void *") = Ok(*raw);
            c(*const $complex, "const void *") = Ok(*raw);
        }
        scalars!(@arrays $real, $c_type);
        scalars!(@arrays $complex, "void");
    )+};
    (@arrays $element:ty, $c_type:literal) => {
        argument! { *const $element, |raw, _|
            fortran(Self, concat!("const ", $c_type, " *")) = Ok(raw);
            c(Self, concat!("const ", $c_type, " *")) = Ok(raw);
        }
        argument! { *mut $element, |raw, _|
            fortran(Self, concat!($c_type, " *")) = Ok(raw);
            c(Self, concat!($c_type, " *")) = Ok(raw);
        }
    };
}

scalars! {
    f32, c32, "float";
    f64, c64, "double";
}
