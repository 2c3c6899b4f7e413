//! Calls any Fortran routine: every argument is a pointer.

use std::ffi::c_void;

/// The hidden lengths of up to four character arguments follow the others.
const LENGTH: usize = 1;

/// Calls `function` `count` times.
///
/// # Safety
/// It is a Fortran routine that may be called with these arguments.
pub unsafe fn call(function: *const (), arguments: &[*mut c_void], count: u32) {
    macro_rules! arities {
        ($([$($argument:ident)+])+) => {
            match *arguments {
                $([$($argument),+] => {
                    type Routine =
                        unsafe extern "C" fn($($argument: *mut c_void,)+ usize, usize, usize, usize);
                    // SAFETY: the caller's promise. In the C convention the caller clears the stack,
                    // so lengths that the routine does not take do no harm.
                    unsafe {
                        let routine = std::mem::transmute::<*const (), Routine>(function);
                        for _ in 0..count {
                            routine($($argument,)+ LENGTH, LENGTH, LENGTH, LENGTH);
                        }
                    }
                })+
                _ => unreachable!("no routine has {} arguments", arguments.len()),
            }
        };
    }
    arities!([a b c d e f g h i j k l m]);
}
