//! The models against counts made by hand and by enumeration.

use ferroblas_flops::{Call, Diag, ElementType, Routine, Side};

#[test]
fn a_band_has_the_entries_that_enumeration_finds() {
    let sizes = || (0..7).flat_map(|a| (0..9).map(move |b| (a, b)));
    for ((m, n), (kl, ku)) in sizes().flat_map(|shape| sizes().map(move |band| (shape, band))) {
        let mut call = Call::new(Routine::Gbmv, ElementType::F32, [m, n, 0]);
        (call.kl, call.ku) = (kl, ku);
        let inside =
            (0..m * n).map(|at| (at % m, at / m)).filter(|&(i, j)| i <= j + kl && j <= i + ku);
        assert_eq!(call.cost().multiplications, inside.count() as u128, "{call:?}");
    }
}

#[test]
fn empty_calls_cost_nothing_and_huge_ones_do_not_overflow() {
    for &routine in Routine::ALL {
        assert_eq!(routine.to_string().parse(), Ok(routine));
        let takes_no_vector = matches!(routine, Routine::Rotg | Routine::Rotmg);
        let empty = Call::new(routine, ElementType::C64, [0; 3]).cost();
        assert_eq!(empty == Default::default(), !takes_no_vector, "{routine}");
        let cost = |size| Call::new(routine, ElementType::C64, [size; 3]).cost();
        assert!(cost(usize::MAX).flops >= cost(1 << 20).flops, "{routine}");
    }
}

#[test]
fn counts_match_those_made_by_hand() {
    let flops = |routine, element| Call::new(routine, element, [0, 10, 0]).cost().flops;
    assert_eq!(flops(Routine::Syr, ElementType::F64), 110);
    assert_eq!(flops(Routine::Nrm2, ElementType::C64), 39);
    assert_eq!(flops(Routine::Rot, ElementType::C32), 120);

    let mut trsm = Call::new(Routine::Trsm, ElementType::F64, [5, 3, 0]);
    (trsm.side, trsm.diag, trsm.batch) = (Side::Right, Diag::Unit, 2);
    assert_eq!((trsm.cost().flops, trsm.cost().bytes), (60, 2 * 8 * 33));

    let mut gemv = Call::new(Routine::Gemv, ElementType::F16, [2, 3, 0]);
    gemv.output = ElementType::F32;
    assert_eq!(gemv.cost().bytes, 2 * 9 + 4 * 4);
}
