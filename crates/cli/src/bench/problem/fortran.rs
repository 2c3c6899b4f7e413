//! Calls any Fortran routine: every argument is a pointer.

use std::ffi::c_void;

/// The hidden lengths of up to four character arguments follow the others.
const LENGTH: usize = 1;

/// What a routine returns.
#[derive(Clone, Copy)]
pub enum Returns {
    Nothing,
    Single,
    Double,
    Integer,
}

/// Calls `function` `count` times, and gives the last result, or zero.
///
/// # Safety
/// It is a routine that may be called with these arguments, and returns what `returns` says.
pub unsafe fn call(
    function: *const (),
    returns: Returns,
    arguments: &[*mut c_void],
    count: u32,
) -> f64 {
    // SAFETY: the function takes these arguments, and `repeat` gets the type that it returns.
    unsafe {
        match returns {
            Returns::Nothing => {
                repeat::<()>(function, arguments, count);
                0.0
            }
            Returns::Single => repeat::<f32>(function, arguments, count).into(),
            Returns::Double => repeat::<f64>(function, arguments, count),
            Returns::Integer => repeat::<i32>(function, arguments, count).into(),
        }
    }
}

/// # Safety
/// As for `call`.
unsafe fn repeat<R: Default>(function: *const (), arguments: &[*mut c_void], count: u32) -> R {
    let mut result = R::default();
    macro_rules! arities {
        ($([$($argument:ident)+])+) => {
            match *arguments {
                $([$($argument),+] => {
                    type Routine<R> =
                        unsafe extern "C" fn(
                            $($argument: *mut c_void,)+ usize, usize, usize, usize
                        ) -> R;
                    // SAFETY: the function takes these arguments. In the C convention the caller
                    // clears the stack, so lengths that the routine does not take do no harm.
                    unsafe {
                        let routine = std::mem::transmute::<*const (), Routine<R>>(function);
                        for _ in 0..count {
                            result = routine($($argument,)+ LENGTH, LENGTH, LENGTH, LENGTH);
                        }
                    }
                })+
                _ => unreachable!("no routine has {} arguments", arguments.len()),
            }
        };
    }
    arities!(
        [a b c] [a b c d] [a b c d e] [a b c d e f] [a b c d e f g] [a b c d e f g h]
        [a b c d e f g h i] [a b c d e f g h i j] [a b c d e f g h i j k]
        [a b c d e f g h i j k l] [a b c d e f g h i j k l m] [a b c d e f g h i j k l m n]
        [a b c d e f g h i j k l m n o] [a b c d e f g h i j k l m n o p]
        [a b c d e f g h i j k l m n o p q]
    );
    result
}
