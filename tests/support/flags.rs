//! Catches the floating-point exceptions that NumPy would turn into warnings.

use ferroblas_testkit::check::Mismatch;
use std::ffi::c_int;

unsafe extern "C" {
    safe fn feclearexcept(flags: c_int) -> c_int;
    safe fn fetestexcept(flags: c_int) -> c_int;
}

/// Invalid, divide by zero and overflow.
const FLAGS: c_int = if cfg!(target_arch = "x86_64") { 0b1101 } else { 0b111 };

/// Makes a call whose operands and results are finite, and fails if it is refused or raises a flag.
pub fn quietly<R>(call: impl FnOnce() -> ferroblas_host::Result<R>) -> Result<R, Mismatch> {
    feclearexcept(FLAGS);
    let result = std::hint::black_box(std::hint::black_box(call)());
    match fetestexcept(FLAGS) {
        0 => result.map_err(|error| Mismatch::new(error.to_string())),
        raised => Err(Mismatch::new(format!("floating-point flags {raised:#b} were raised"))),
    }
}
