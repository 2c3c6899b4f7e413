//! Reports bad arguments, through handlers that a program may replace.
//!
//! Each replaceable symbol has a module of its own, which becomes an object file of its own in the
//! static library, so that the linker can leave it out.

use crate::argument::{Bad, Integer};
use std::ffi::{CStr, c_char, c_int};

type FortranHandler<I> = unsafe extern "C" fn(*const c_char, *const I, usize);
type CHandler<I> = unsafe extern "C" fn(I, *const c_char, *const c_char, ...);

// Declared apart from their definitions: stable Rust can call a variadic function but not define
// one.
unsafe extern "C" {
    fn xerbla_(name: *const c_char, position: *const i32, name_len: usize);
    fn xerbla_64_(name: *const c_char, position: *const i64, name_len: usize);
    fn cblas_xerbla(position: i32, name: *const c_char, format: *const c_char, ...);
    fn cblas_xerbla_64(position: i64, name: *const c_char, format: *const c_char, ...);
}

/// The handlers for an integer width.
pub trait Handlers: Integer + From<u8> + 'static {
    const HANDLERS: &(FortranHandler<Self>, CHandler<Self>);

    /// Read as volatile, or the optimiser would inline our handlers and bypass the program's.
    fn handlers() -> (FortranHandler<Self>, CHandler<Self>) {
        // SAFETY: a reference is valid to read.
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
pub fn report_fortran<I: Handlers>(routine: &str, Bad(position): Bad) {
    // Upper case and padded to six, as the reference's are; the zero is for handlers written in C.
    let mut name = [0; 32];
    let len = routine.len().clamp(6, name.len() - 1);
    let padded = routine.bytes().chain(std::iter::repeat(b' '));
    name[..len].iter_mut().zip(padded).for_each(|(to, from)| *to = from.to_ascii_uppercase());
    // SAFETY: a name of that length, and a position.
    unsafe { I::handlers().0(name.as_ptr().cast(), &position.into(), len) };
}

/// `routine` ends in a zero byte.
#[cold]
#[inline(never)]
pub fn report_c<I: Handlers>(routine: &str, Bad(position): Bad) {
    // SAFETY: the flag is an `int` that only error paths touch, and both strings end in zero.
    unsafe {
        // Handlers made for the reference renumber the arguments while this is set. Ours are true.
        flags::RowMajorStrg.store(0, std::sync::atomic::Ordering::Relaxed);
        I::handlers().1(position.into(), routine.as_ptr().cast(), c"".as_ptr());
    }
}

/// It allocates nothing, so it also works when no memory is left.
fn print(name: &[u8], position: i64) {
    let name = name.trim_ascii_end().escape_ascii();
    ferroblas_os::print_error(format_args!(
        " ** On entry to {name} parameter number {position} had an illegal value"
    ));
}

/// Callers in C may pass no length, so the name also ends at the first byte that no name has.
///
/// # Safety
/// `name` is readable up to such a byte, or for `len` bytes.
unsafe fn print_fortran(name: *const c_char, len: usize, position: i64) {
    // SAFETY: the caller's promise, as reading stops at whichever comes first.
    let bytes = (0..len.min(32)).map(|at| unsafe { *name.add(at).cast::<u8>() });
    let len = bytes.take_while(|&b| b.is_ascii_alphanumeric() || b == b'_').count();
    // SAFETY: these bytes have just been read.
    print(unsafe { std::slice::from_raw_parts(name.cast(), len) }, position);
}

macro_rules! default_handlers {
    ($int:ty, $fortran:ident, $c:ident, $array:ident) => {
        /// For callers that cannot make a Fortran string.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $array(name: *const c_char, len: &$int, position: &$int) {
            let (mut padded, len) = ([b' '; 32], (*len).clamp(0, 32) as usize);
            // SAFETY: the caller passes `len` characters.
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
                // SAFETY: the caller passes a name and a position.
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
                // SAFETY: the caller passes a C string.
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
