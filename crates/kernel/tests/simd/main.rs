//! Every operation of the SIMD layer against scalar Rust, on every token that the machine has.

mod across;
mod inputs;
mod lanewise;
mod math;
mod memory;

use ferroblas_kernel::Isa;

/// Makes a module of tests for each lane type, which they know as `T`.
macro_rules! for_lanes {
    ($($lane:ident),+: $tests:tt) => { $($crate::for_lanes!(@one $lane $tests);)+ };
    (@one $lane:ident { $($test:item)+ }) => {
        mod $lane {
            use super::*;
            type T = ::core::primitive::$lane;
            $($test)+
        }
    };
}
use for_lanes;

/// An emulator that lacks what it was asked for must not pass unnoticed.
#[test]
fn the_best_instruction_set_is_the_one_that_std_finds() {
    #[cfg(target_arch = "x86_64")]
    let best = {
        use std::is_x86_feature_detected as has;
        let avx2 = has!("avx2") && has!("fma") && has!("f16c");
        let avx512 = has!("avx512f") && has!("avx512dq") && has!("avx512bw") && has!("avx512vl");
        [Isa::Baseline, Isa::Avx2, Isa::Avx512][usize::from(avx2) + usize::from(avx2 && avx512)]
    };
    #[cfg(not(target_arch = "x86_64"))]
    let best = Isa::Baseline;
    assert_eq!(Isa::best(), best);
    if let Ok(expected) = std::env::var("FERROBLAS_TEST_BEST_ISA") {
        assert_eq!(best.as_str(), expected);
    }
}

#[test]
#[cfg(panic = "unwind")]
fn dispatch_enters_the_instruction_set_or_names_the_missing_one() {
    use ferroblas_kernel::simd::{Simd, dispatch};
    fn isa_of<S: Simd>(_: S) -> Isa {
        S::ISA
    }
    assert_eq!(dispatch!(|simd| isa_of(simd)), Isa::best());
    for &isa in Isa::ALL {
        let entered = std::panic::catch_unwind(|| dispatch!(isa, |simd| isa_of(simd)));
        let expected =
            if isa.is_available() { Ok(isa) } else { Err(format!("this processor lacks {isa}")) };
        assert_eq!(entered.map_err(|said| *said.downcast::<String>().unwrap()), expected);
    }
}
