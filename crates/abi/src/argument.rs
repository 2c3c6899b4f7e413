//! How each kind of argument and result is passed through the Fortran and the C interface.
//!
//! A routine is described by a Rust signature whose types implement [`Argument`]. Its arguments are
//! decoded in order, so the first illegal one is reported, as in the reference BLAS.

use ferroblas_host::{Diag, Layout, Op, Side, Uplo, bf16, c32, c64, f16};
use std::ffi::{c_char, c_int};

/// The position of an illegal argument, counted from one, as `xerbla` takes it.
#[derive(Clone, Copy)]
pub struct Illegal(pub u8);

pub type Checked<T = ()> = Result<T, Illegal>;

/// The interface's integer: `i32`, or `i64` for the `_64` symbols.
pub trait Integer: Copy + Default + Into<i64> + TryFrom<usize> + TryFrom<isize> {}
impl Integer for i32 {}
impl Integer for i64 {}

/// A kind of argument.
pub trait Argument: Sized {
    /// What a Fortran caller passes.
    type Fortran<I: Integer>;
    /// What a CBLAS caller passes.
    type C<I: Integer>;
    /// The type in `blas.h`. Here and in `C_TYPE`, `INT` stands for the interface's integer.
    const FORTRAN_TYPE: &str;
    /// The type in `cblas.h`.
    const C_TYPE: &str;

    /// # Safety
    /// If `raw` points to a scalar or an option, that value is readable.
    unsafe fn from_fortran<I: Integer>(raw: Self::Fortran<I>, position: u8) -> Checked<Self>;

    /// # Safety
    /// If `raw` points to a complex scalar, that value is readable.
    unsafe fn from_c<I: Integer>(raw: Self::C<I>, position: u8) -> Checked<Self>;
}

/// Implements [`Argument`]. For each interface it takes the raw Rust type, the type in the header,
/// and the expression that decodes the raw value.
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
                // SAFETY: a decoder reads only the scalar or option that `raw` points to, which
                // this function requires to be readable.
                unsafe { $from_fortran }
            }

            #[inline(always)]
            unsafe fn from_c<I: Integer>($raw: $c, $position: u8) -> Checked<Self> {
                // SAFETY: a decoder reads only the complex scalar that `raw` points to, which this
                // function requires to be readable.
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
                $kind::try_from(char::from(*raw.cast::<u8>())).map_err(|_| Illegal(position));
            c(c_int, $c_type) = match raw {
                $($code => Ok($kind::$variant),)+
                _ => Err(Illegal(position)),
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

/// An [`Op`] that may not be `Op::ALL[INDEX]`. The rank-k updates each refuse one operation. An
/// `INDEX` past the end refuses none.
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
        if Op::ALL.get(INDEX) == Some(&op) { Err(Illegal(position)) } else { Ok(Self(op)) }
    }
}

/// An [`Op`], or `CblasConjNoTrans`: OpenBLAS's conjugate that is not transposed.
#[derive(Clone, Copy)]
pub struct Transform {
    pub op: Op,
    /// Whether the result of `op` is conjugated.
    pub conjugates: bool,
}

impl Transform {
    const CONJUGATE: Self = Self { op: Op::NoTrans, conjugates: true };
}

impl From<Op> for Transform {
    #[inline(always)]
    fn from(op: Op) -> Self {
        Self { op, conjugates: false }
    }
}

argument! { Transform, |raw, position|
    fortran(*const c_char, Op::FORTRAN_TYPE) = Op::from_fortran::<I>(raw, position).map(Self::from);
    c(c_int, Op::C_TYPE) = match Op::from_c::<I>(raw, position) {
        Err(_) if raw == 114 => Ok(Self::CONJUGATE),
        op => op.map(Self::from),
    };
}

/// The [`Transform`] of omatcopy and imatcopy, for which Fortran has the conjugate too, as `R`.
pub struct CopyTransform(pub Transform);

argument! { CopyTransform, |raw, position|
    fortran(*const c_char, Op::FORTRAN_TYPE) = match *raw.cast::<u8>() {
        b'R' | b'r' => Ok(Self(Transform::CONJUGATE)),
        _ => Transform::from_fortran::<I>(raw, position).map(Self),
    };
    c(c_int, Op::C_TYPE) = Transform::from_c::<I>(raw, position).map(Self);
}

/// Which entries of an integer product's C share an offset.
#[derive(Clone, Copy, PartialEq)]
pub enum Offsets {
    /// One row of offsets is added to every row.
    Row,
    /// One column of them is added to every column.
    Column,
    Fixed,
}

argument! { Offsets, |raw, position|
    fortran(*const c_int, "const int *") = Self::from_c::<I>(*raw, position);
    c(c_int, "CBLAS_OFFSET ") = match raw {
        171 => Ok(Self::Row),
        172 => Ok(Self::Column),
        173 => Ok(Self::Fixed),
        _ => Err(Illegal(position)),
    };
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

/// An increment in Level 2, where zero is illegal. The check is left to [`Increment::get`], so that
/// an illegal `lda` earlier in the argument list is reported first.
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
        // SAFETY: only `at` calls this, and it requires that the array has an entry for `group`.
        // CBLAS passes `V` by value, so `from_c` dereferences nothing.
        let read = |array: *const (), group, position| unsafe {
            V::from_c::<I>(array.cast::<V::C<I>>().add(group).read(), position)
        };
        Ok(Self { array: array.cast(), read, position })
    }

    /// # Safety
    /// The array has an entry for `group`.
    pub unsafe fn at(self, group: usize) -> Checked<V> {
        // SAFETY: `read` was made for this array's element type, and entry `group` exists.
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
    Side: c_int, "const CBLAS_SIDE *";
    Uplo: c_int, "const CBLAS_UPLO *";
    Diag: c_int, "const CBLAS_DIAG *";
    usize: I, "const INT *";
    Increment: I, "const INT *";
    Leading: I, "const INT *";
}

/// A leading dimension. It is checked later, against the sizes, and so keeps its position for the
/// report.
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
                let $value = isize::try_from(raw.into()).map_err(|_| Illegal($position))?;
                $decode
            };
        }
    )+};
}

integers! {
    usize = |value, position| usize::try_from(value).map_err(|_| Illegal(position));
    isize = |value, position| Ok(value);
    Count = |value, position| Ok(Count(value.max(0) as usize));
    Leading = |value, position| Ok(Leading { value, position });
    Increment = |value, position| Ok(Increment(Leading { value, position }));
}

/// LAPACK's pivots, which have the interface's integer.
#[cfg(feature = "solvers")]
#[derive(Clone, Copy)]
pub enum PivotArray {
    Narrow(*mut i32),
    Wide(*mut i64),
}

#[cfg(feature = "solvers")]
argument! { PivotArray, |raw, position|
    fortran(*mut I, "INT *") = Self::from_c::<I>(raw, position);
    c(*mut I, "INT *") = {
        let _ = position;
        Ok(if size_of::<I>() == 4 { Self::Narrow(raw.cast()) } else { Self::Wide(raw.cast()) })
    };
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

scalars!(@arrays f16, "uint16_t");
scalars!(@arrays bf16, "uint16_t");
scalars!(@arrays u8, "void");
scalars!(@arrays i32, "int32_t");

argument! { f16, |raw, _|
    fortran(*const f16, "const uint16_t *") = Ok(*raw);
    c(u16, "uint16_t ") = Ok(f16::from_bits(raw));
}

argument! { i8, |raw, _|
    fortran(*const i8, "const int8_t *") = Ok(*raw);
    c(i8, "int8_t ") = Ok(raw);
}

/// A kind of result.
pub trait Returned: Default {
    type Fortran<I: Integer>;
    type C<I: Integer>;
    const FORTRAN_TYPE: &str;
    const C_TYPE: &str;

    fn to_fortran<I: Integer>(self) -> Self::Fortran<I>;
    fn to_c<I: Integer>(self) -> Self::C<I>;

    /// The result of a call that has an illegal argument.
    fn of_illegal(_: Illegal) -> Self {
        Self::default()
    }
}

/// LAPACK's `info`: zero, a failed pivot counted from one, or minus an illegal argument's position.
#[cfg(feature = "solvers")]
#[derive(Default)]
pub struct Info(pub isize);

#[cfg(feature = "solvers")]
impl Returned for Info {
    type Fortran<I: Integer> = I;
    type C<I: Integer> = I;
    const FORTRAN_TYPE: &str = "INT ";
    const C_TYPE: &str = "INT ";

    fn to_fortran<I: Integer>(self) -> I {
        I::try_from(self.0).unwrap_or_default()
    }

    fn to_c<I: Integer>(self) -> I {
        self.to_fortran()
    }

    fn of_illegal(Illegal(position): Illegal) -> Self {
        Self(-isize::from(position))
    }
}

/// The result of iamax and iamin. Fortran counts from one, and returns zero for an empty vector.
/// CBLAS counts from zero, and also returns zero for an empty vector.
pub type Index = Option<usize>;

/// Implements [`Returned`]. The short form is for types that both interfaces return unchanged.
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
