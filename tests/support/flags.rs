//! Catches the floating-point exceptions that NumPy would turn into warnings.

use crate::allocator::refusing_if;
use ferroblas_testkit::check::Mismatch;
use std::{cell::Cell, ffi::c_int, hint::black_box};

unsafe extern "C" {
    safe fn feclearexcept(flags: c_int) -> c_int;
    safe fn fetestexcept(flags: c_int) -> c_int;
}

/// Invalid, divide by zero and overflow.
const FLAGS: c_int = if cfg!(target_arch = "x86_64") { 0b1101 } else { 0b111 };

thread_local! {
    /// Whether every allocation fails in the calls that this thread makes through [`quietly`].
    pub static CALLS_HAVE_NO_MEMORY: Cell<bool> = const { Cell::new(false) };
    /// Signalling NaNs, as two `f32` and as one `f64`. No bits are both, so calls take turns.
    static LITTER: Cell<[u64; 2]> = const { Cell::new([0x7fa0_0001_7fa0_0001, 0x7ff0_0001_7fa0_0001]) };
}

/// Leaves signalling NaNs where the next call's frames will be. The compiler may compute with what
/// was never written, such as the number in a `None`, and drop the result but not the flag.
#[inline(never)]
fn litter_the_stack() {
    let [this, next] = LITTER.get();
    LITTER.set([next, this]);
    black_box(&mut [this; 4096]);
}

/// Makes a call whose operands and results are finite, and fails if it is refused or raises a flag.
pub fn quietly<R>(call: impl FnOnce() -> ferroblas_host::Result<R>) -> Result<R, Mismatch> {
    #[inline(never)]
    fn in_a_new_frame<R>(call: impl FnOnce() -> R) -> R {
        black_box(black_box(call)())
    }
    feclearexcept(FLAGS);
    litter_the_stack();
    let result = refusing_if(CALLS_HAVE_NO_MEMORY.get(), || in_a_new_frame(call));
    match fetestexcept(FLAGS) {
        0 => result.map_err(|error| Mismatch::new(error.to_string())),
        raised => Err(Mismatch::new(format!("floating-point flags {raised:#b} were raised"))),
    }
}
