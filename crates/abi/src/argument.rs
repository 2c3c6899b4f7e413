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
pub trait Integer: Copy + Default + Into<i64> + TryFrom<usize> {}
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

/// An [`Op`] other than the one at this index of `Op::ALL`, for the rank-k updates.
#[derive(Clone, Copy)]
pub struct OpExcept<const INDEX: usize>(pub Op);

macro_rules! restricted_ops {
    ($($index:literal)+) => {$(
        argument! { OpExcept<$index>, |raw, position|
            fortran(*const c_char, Op::FORTRAN_TYPE) =
                Self::new(Op::from_fortran::<I>(raw, position)?, position);
            c(c_int, Op::C_TYPE) = Self::new(Op::from_c::<I>(raw, position)?, position);
        }
    )+};
}
restricted_ops!(1 2 3);

impl<const INDEX: usize> OpExcept<INDEX> {
    #[inline(always)]
    fn new(op: Op, position: u8) -> Checked<Self> {
        if Op::ALL.get(INDEX) == Some(&op) { Err(Bad(position)) } else { Ok(Self(op)) }
    }
}

/// A character, in upper case.
pub struct Letter(pub u8);

argument! { Letter, |raw, _|
    fortran(*const u8, "const char *") = Ok(Letter((*raw).to_ascii_uppercase()));
    c(u8, "char ") = Ok(Letter(raw.to_ascii_uppercase()));
}

/// A length in Level 1, where a negative one means zero.
#[derive(Clone, Copy)]
pub struct Count(pub usize);

/// An increment in Level 2, where zero is refused, but only after the arguments before it.
#[derive(Clone, Copy)]
pub struct Increment(pub Leading);

/// An array with a value for each group of a batch.
#[derive(Clone, Copy)]
pub struct PerGroup<V> {
    array: *const (),
    read: unsafe fn(*const (), usize, u8) -> Checked<V>,
    position: u8,
}

impl<V: Argument> PerGroup<V> {
    fn new<I: Integer>(array: *const V::C<I>, position: u8) -> Checked<Self> {
        // SAFETY: `at`'s caller promises the entry, and these kinds are passed by value.
        let read = |array: *const (), group, position| unsafe {
            V::from_c::<I>(array.cast::<V::C<I>>().add(group).read(), position)
        };
        Ok(Self { array: array.cast(), read, position })
    }

    /// # Safety
    /// The array has an entry for `group`.
    pub unsafe fn at(self, group: usize) -> Checked<V> {
        // SAFETY: the caller's promise.
        unsafe { (self.read)(self.array, group, self.position) }
    }
}

macro_rules! per_group {
    ($($kind:ty: $raw:ty, $c_type:literal;)+) => {$(
        argument! { PerGroup<$kind>, |raw, position|
            fortran(*const $raw, $c_type) = Self::new::<I>(raw, position);
            c(*const $raw, $c_type) = Self::new::<I>(raw, position);
        }
    )+};
}

per_group! {
    Op: c_int, "const CBLAS_TRANSPOSE *";
    usize: I, "const INT *";
    Leading: I, "const INT *";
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
    isize = |value, position| Ok(value);
    Count = |value, position| Ok(Count(value.max(0) as usize));
    Leading = |value, position| Ok(Leading { value, position });
    Increment = |value, position| Ok(Increment(Leading { value, position }));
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
        argument! { *const *const $element, |raw, _|
            fortran(Self, concat!("const ", $c_type, " **")) = Ok(raw);
            c(Self, concat!("const ", $c_type, " **")) = Ok(raw);
        }
        argument! { *const *mut $element, |raw, _|
            fortran(Self, concat!($c_type, " **")) = Ok(raw);
            c(Self, concat!($c_type, " **")) = Ok(raw);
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

/// A kind of result.
pub trait Returned: Default {
    type Fortran<I: Integer>;
    type C<I: Integer>;
    const FORTRAN_TYPE: &str;
    const C_TYPE: &str;

    fn to_fortran<I: Integer>(self) -> Self::Fortran<I>;
    fn to_c<I: Integer>(self) -> Self::C<I>;
}

/// The index of an entry. Fortran counts from one and gives zero for none; C gives zero for both.
pub type Index = Option<usize>;

macro_rules! results {
    (
        $($kind:ty, |$value:ident| $fortran:ty, $fortran_type:literal = $to_fortran:expr,
        $c:ty, $c_type:literal = $to_c:expr;)+
    ) => {$(
        impl Returned for $kind {
            type Fortran<I: Integer> = $fortran;
            type C<I: Integer> = $c;
            const FORTRAN_TYPE: &str = $fortran_type;
            const C_TYPE: &str = $c_type;

            #[inline(always)]
            fn to_fortran<I: Integer>(self) -> $fortran {
                let $value = self;
                $to_fortran
            }

            #[inline(always)]
            fn to_c<I: Integer>(self) -> $c {
                let $value = self;
                $to_c
            }
        }
    )+};
    ($($kind:ty: $c_type:literal),+) => {
        results!($($kind, |value| Self, $c_type = value, Self, $c_type = value;)+);
    };
}

results!((): "void ", f32: "float ", f64: "double ");
results!(c32: "ferroblas_complex_float ", c64: "ferroblas_complex_double ");
results! {
    usize, |count| I, "INT " = I::try_from(count).unwrap_or_default(),
        I, "INT " = count.to_fortran::<I>();
    Index, |index| I, "INT " = index.map_or(0, |index| index + 1).to_fortran::<I>(),
        usize, "size_t " = index.unwrap_or(0);
}
