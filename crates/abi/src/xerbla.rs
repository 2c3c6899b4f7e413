//! Reports illegal arguments, through handlers that a program may replace.
//!
//! Each replaceable symbol is in its own module, and so in its own object file in the static
//! library. The linker can then leave it out if the program defines that symbol.

use crate::argument::{Illegal, Integer};
use std::ffi::{CStr, c_char, c_int};

/// The length of the reference's routine names, which are padded with blanks.
const REFERENCE_NAME_LEN: usize = 6;
/// The length of the name buffer in the reference's `xerbla_array`.
const MAX_NAME_LEN: usize = 32;

type FortranHandler<I> = unsafe extern "C" fn(*const c_char, *const I, usize);
type CHandler<I> = unsafe extern "C" fn(I, *const c_char, *const c_char, ...);

// The handlers are called through these declarations, not through their definitions below, because
// `cblas_xerbla` is variadic: stable Rust can call such a function but cannot define one.
unsafe extern "C" {
    fn xerbla_(name: *const c_char, position: *const i32, name_len: usize);
    fn xerbla_64_(name: *const c_char, position: *const i64, name_len: usize);
    fn cblas_xerbla(position: i32, name: *const c_char, format: *const c_char, ...);
    fn cblas_xerbla_64(position: i64, name: *const c_char, format: *const c_char, ...);
}

/// The handlers for an integer width.
pub trait Handlers: Integer + From<u8> + 'static {
    const HANDLERS: &(FortranHandler<Self>, CHandler<Self>);

    /// The read is volatile, or the optimiser would inline our handlers and bypass the program's.
    fn handlers() -> (FortranHandler<Self>, CHandler<Self>) {
        // SAFETY: `HANDLERS` is a reference, so it is aligned and points to an initialised value.
        unsafe { std::ptr::read_volatile(Self::HANDLERS) }
    }
}

impl Handlers for i32 {
    const HANDLERS: &(FortranHandler<Self>, CHandler<Self>) = &(xerbla_, cblas_xerbla);
}

impl Handlers for i64 {
    const HANDLERS: &(FortranHandler<Self>, CHandler<Self>) = &(xerbla_64_, cblas_xerbla_64);
}

#[cold]
#[inline(never)]
pub fn report_fortran<I: Handlers>(routine: &str, Illegal(position): Illegal) {
    // Upper case and padded, like the reference's names. A NUL follows, for handlers written in C.
    let mut name = [0; MAX_NAME_LEN];
    let len = routine.len().clamp(REFERENCE_NAME_LEN, name.len() - 1);
    let padded = routine.bytes().chain(std::iter::repeat(b' '));
    name[..len].iter_mut().zip(padded).for_each(|(to, from)| *to = from.to_ascii_uppercase());
    // SAFETY: `name` holds `len` characters, and both it and the position outlive the call.
    unsafe { I::handlers().0(name.as_ptr().cast(), &position.into(), len) };
}

/// `routine` must end in a NUL.
#[cold]
#[inline(never)]
pub fn report_c<I: Handlers>(routine: &str, Illegal(position): Illegal) {
    // While this flag is set, a handler written for the reference CBLAS renumbers the arguments of
    // a row-major call. Our positions need no renumbering.
    flags::RowMajorStrg.store(0, std::sync::atomic::Ordering::Relaxed);
    // SAFETY: both strings end in a NUL, and the empty format consumes no variadic argument.
    unsafe { I::handlers().1(position.into(), routine.as_ptr().cast(), c"".as_ptr()) };
}

/// Prints the reference's message. It allocates nothing, so it also works when no memory is left.
fn print(name: &[u8], position: i64) {
    let name = name.trim_ascii_end().escape_ascii();
    ferroblas_os::print_error(format_args!(
        " ** On entry to {name} parameter number {position} had an illegal value"
    ));
}

/// Prints the message for a Fortran string. A caller in C may omit the hidden length, leaving
/// garbage in `len`, so the name also ends at the first byte that is not a letter, a digit or `_`.
///
/// # Safety
/// `name` is readable for `len` bytes, or up to and including such a byte.
unsafe fn print_fortran(name: *const c_char, len: usize, position: i64) {
    // SAFETY: the iterator is lazy, and stops after `len` bytes or at the byte that ends the name.
    let bytes = (0..len.min(MAX_NAME_LEN)).map(|at| unsafe { *name.add(at).cast::<u8>() });
    let len = bytes.take_while(|&b| b.is_ascii_alphanumeric() || b == b'_').count();
    // SAFETY: these bytes have just been read.
    print(unsafe { std::slice::from_raw_parts(name.cast(), len) }, position);
}

macro_rules! default_handlers {
    ($int:ty, $fortran:ident, $c:ident, $array:ident) => {
        /// Calls `xerbla` with a name given as an array, for callers that cannot make a Fortran
        /// string.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $array(name: *const c_char, len: &$int, position: &$int) {
            let mut padded = [b' '; MAX_NAME_LEN];
            let len = (*len).clamp(0, MAX_NAME_LEN as $int) as usize;
            // SAFETY: `name` has at least `len` characters, and `len` is at most `padded.len()`.
            unsafe {
                padded.as_mut_ptr().copy_from(name.cast(), len);
                <$int>::handlers().0(padded.as_ptr().cast(), position, padded.len());
            }
        }

        mod $fortran {
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $fortran(
                name: *const super::c_char,
                position: *const $int,
                len: usize,
            ) {
                // SAFETY: xerbla's arguments are a readable name, which ends after `len` bytes or
                // at a NUL, and a pointer to the position.
                unsafe { super::print_fortran(name, len, (*position).into()) };
            }
        }

        mod $c {
            #[unsafe(no_mangle)]
            unsafe extern "C" fn $c(
                position: $int,
                name: *const super::c_char,
                _: *const super::c_char,
            ) {
                // SAFETY: CBLAS specifies that the routine's name is a NUL-terminated string.
                super::print(unsafe { super::CStr::from_ptr(name) }.to_bytes(), position.into());
            }
        }
    };
}
default_handlers!(i32, xerbla_, cblas_xerbla, xerbla_array_);
default_handlers!(i64, xerbla_64_, cblas_xerbla_64, xerbla_array_64_);

/// The reference CBLAS's global variables, which programs built against it refer to.
#[allow(non_upper_case_globals)]
mod flags {
    use std::sync::atomic::AtomicI32;
    const _: () = assert!(size_of::<AtomicI32>() == size_of::<super::c_int>());

    #[unsafe(no_mangle)]
    pub static RowMajorStrg: AtomicI32 = AtomicI32::new(0);
    #[unsafe(no_mangle)]
    static CBLAS_CallFromC: AtomicI32 = AtomicI32::new(0);
}
