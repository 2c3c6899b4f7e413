//! Plans for cards that CI does not have.

use super::{GemmChoices, Level3, Level3Routine, Level3Routine::*, Plan, Planner, Scalars};
use crate::catalog::{Family, Kernel, Profile, Tier, Type, params::Flags};
use crate::memory::{Batch, Operand};
use ferroblas_types::ElementType::{self, *};
use ferroblas_types::{Diag, Side, Uplo, c64, internal::Geometry};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

// The figures are from the makers' architecture documents.
const H100: Profile = Profile::H100;
const A100: Profile = Profile {
    tier: Tier::Sm80,
    multiprocessors: 108,
    shared_bytes: 163 << 10,
    warp_size: 32,
    l2_bytes: 40 << 20,
};
const RTX_4090: Profile = Profile {
    tier: Tier::Sm80,
    multiprocessors: 128,
    shared_bytes: 99 << 10,
    warp_size: 32,
    l2_bytes: 72 << 20,
};
const T4: Profile = Profile {
    tier: Tier::Portable,
    multiprocessors: 40,
    shared_bytes: 64 << 10,
    warp_size: 32,
    l2_bytes: 4 << 20,
};
const MI300: Profile = Profile {
    tier: Tier::Portable,
    multiprocessors: 304,
    shared_bytes: 64 << 10,
    warp_size: 64,
    l2_bytes: 4 << 20,
};
const CARDS: [Profile; 5] = [H100, A100, RTX_4090, T4, MI300];

const WORKSPACE: u64 = 9 << 40;

/// A tight matrix, at an address of its own.
fn operand(index: u64, element: ElementType, rows: usize, cols: usize) -> Operand {
    Operand::new(index << 40, element, Geometry::tight(rows, cols))
}

/// A call with an m by n output. A is m by k for gemm and syrk, and square for the others.
fn call(
    routine: Level3Routine,
    element: ElementType,
    [m, n, k]: [usize; 3],
    count: usize,
) -> Level3 {
    let (n, k) = match routine {
        Gemm => (n, k),
        Syrk => (m, k),
        _ => (n, m),
    };
    let operands =
        [operand(1, element, m, k), operand(2, element, k, n), operand(3, element, m, n)];
    let batched = |it: Operand| Operand {
        batch: Batch::Strided { count, stride: it.rows() * it.cols() },
        ..it
    };
    Level3 {
        routine,
        side: Side::Left,
        uplo: Uplo::Lower,
        diag: Diag::NonUnit,
        scalars: Scalars { alpha: c64::ONE, beta: c64::ONE },
        operands: operands.map(batched),
    }
}

fn plan(profile: &Profile, build: impl Fn(&mut Planner)) -> Plan {
    Plan::new(profile, GemmChoices::default(), WORKSPACE, &build)
}

/// Each launch as the name of its kernel, and its blocks.
fn launches(profile: &Profile, call: Level3) -> Vec<String> {
    let plan = plan(profile, |planner| planner.level3(call));
    plan.launches().map(|launch| format!("{} x{}", launch.kernel.name(), launch.blocks)).collect()
}

#[test]
fn a_large_product_takes_each_cards_best_tile() {
    let on_each =
        |element| CARDS.map(|card| launches(&card, call(Gemm, element, [8192; 3], 1)).concat());
    let pipeline = "gemm_f64_sm_80 x8192";
    assert_eq!(
        on_each(F64),
        ["gemm_f64_sm_90a x4096", pipeline, pipeline, "gemm_f64 x8192", "gemm_f64 x8192"]
    );
    let pipeline = "gemm_f16_sm_80 x2048";
    assert_eq!(
        on_each(F16),
        ["hopper_gemm_f16_sm_90a x132", pipeline, pipeline, "gemm_f16 x4096", "gemm_f16 x4096"]
    );
}

#[test]
fn the_tile_follows_the_number_of_multiprocessors() {
    // 36 large tiles nearly fill a T4, and would leave most of an MI300 idle.
    let middling = call(Gemm, F32, [768, 768, 128], 1);
    assert_eq!(launches(&T4, middling), ["gemm_f32 x36"]);
    assert_eq!(launches(&MI300, middling), ["small_gemm_f32 x144"]);
}

#[test]
fn split_k_fills_each_card_once() {
    for card in CARDS {
        let plan = plan(&card, |planner| planner.level3(call(Gemm, F32, [128, 128, 1 << 20], 1)));
        let [partial, reduce] = plan.launches().collect::<Vec<_>>()[..] else { panic!("{card:?}") };
        let resident = card.multiprocessors * partial.kernel.tile().blocks_per_sm;
        assert!((resident * 9 / 10..=resident).contains(&partial.blocks), "{card:?}");
        assert_eq!(reduce.kernel.family, Family::SplitKReduce);
        assert_eq!(plan.workspace_bytes, partial.blocks * 128 * 128 * size_of::<f32>());
    }
}

#[test]
fn only_hopper_realigns_and_its_panels_fit_in_l2() {
    let odd = call(Gemm, Bf16, [16_385, 4096, 4096], 1);
    let plan = plan(&H100, |planner| planner.level3(odd));
    let families: Vec<_> = plan.launches().map(|launch| launch.kernel.family).collect();
    assert_eq!(families, [[Family::Copy, Family::HopperGemm]; 5].concat());
    assert!(plan.workspace_bytes <= H100.l2_bytes);
    assert_eq!(launches(&A100, odd), ["gemm_bf16_sm_80 x2064"]);
}

#[test]
fn every_kernel_of_a_cards_tier_fits_its_shared_memory() {
    for (card, kernel) in
        CARDS.iter().flat_map(|card| Kernel::all().into_iter().map(move |it| (card, it)))
    {
        let of_tier = Kernel::for_tier(kernel.family, kernel.element, card.tier).next();
        assert_eq!(card.kernel(kernel.family, kernel.element), of_tier, "{card:?}");
    }
    let cramped = Profile { shared_bytes: 48 << 10, ..H100 };
    assert_eq!(cramped.kernel(Family::HopperGemm, Type::F16), None);
    assert_eq!(cramped.kernel(Family::Gemm, Type::F64).unwrap().tier, Tier::Portable);
}

#[test]
fn nested_scratch_is_disjoint_and_later_scratch_reuses_it() {
    let plan = plan(&H100, |planner| {
        planner.with_scratch(F64, [100, 1], |planner, outer| {
            assert_eq!(outer.address, WORKSPACE);
            planner.with_scratch(F32, [10, 10], |_, inner| {
                assert_eq!(inner.address, WORKSPACE + 1024)
            });
        });
        planner.with_scratch(F32, [1, 1], |_, later| assert_eq!(later.address, WORKSPACE));
    });
    assert_eq!(plan.workspace_bytes, 1024 + 400);
}

#[test]
fn a_routine_inside_another_takes_its_scratch_from_above_the_outer_ones() {
    let deep = call(Gemm, F64, [64, 64, 100_000], 1);
    let alone = plan(&A100, |planner| planner.level3(deep));
    let nested =
        plan(&A100, |planner| planner.with_scratch(F64, [512, 1], |it, _| it.level3(deep)));
    let moved = Plan::new(&A100, GemmChoices::default(), WORKSPACE + 4096, &|it| it.level3(deep));
    assert_eq!(nested.workspace_bytes, 4096 + alone.workspace_bytes);
    assert!(nested.steps == moved.steps && nested.steps != alone.steps);
}

/// Sizes from 1 to 8,192, log-uniform.
fn size() -> impl Strategy<Value = usize> {
    (0.0..13.0f64).prop_map(|exponent| exponent.exp2() as usize)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_call_has_a_plan_that_its_card_can_run(
        card in select(&CARDS),
        routine in select(&[Gemm, Gemm, Symm, Syrk, Trmm, Trsm]),
        element in select(ElementType::ALL),
        sizes in [size(), size(), size()],
        count in select(&[1, 1, 3, 5000]),
    ) {
        let routine = if operand(1, element, 1, 1).is_narrow() { Gemm } else { routine };
        let call = call(routine, element, sizes, count);
        let plan = plan(&card, |planner| planner.level3(call));
        prop_assert!(plan.launches().count() > 0);
        // Split-K and gemv fill the device once or a few times, and panels fit in L2.
        prop_assert!(plan.workspace_bytes <= 64 << 20);
        for launch in plan.launches() {
            prop_assert!(launch.blocks > 0 && launch.kernel.tier <= card.tier);
            prop_assert_eq!(launch.tensors.is_some(), launch.kernel.uses_tma());
            prop_assert!(!launch.kernel.uses_tma() || launch.blocks <= card.multiprocessors);
        }
    }

    #[test]
    fn a_gemv_takes_one_launch_or_two(
        card in select(&CARDS),
        m in size(),
        k in size(),
        is_row_major: bool,
    ) {
        let a = if is_row_major { operand(1, F32, k, m).t() } else { operand(1, F32, m, k) };
        let [x, y] = [operand(2, F32, k, 1), operand(3, F32, m, 1)];
        let plan = plan(&card, |planner| planner.gemv(a, Flags::NONE, x, y, Scalars::OVERWRITE));
        prop_assert_eq!(plan.steps.len(), 1 + usize::from(plan.workspace_bytes > 0));
    }
}
