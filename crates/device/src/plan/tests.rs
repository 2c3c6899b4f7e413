//! Plans for cards that CI does not have.

use super::{Candidate, Chooser, Emulation, Room, candidates};
use super::{GemmChoices, Plan, Planner, Scalars, Triangular};
use crate::catalog::{Family, Kernel, Profile, Tier, Type, params::Flags};
use crate::memory::{Batch, Operand};
use Level3Routine::*;
use ferroblas_types::ElementType::{self, *};
use ferroblas_types::internal::{Addend, Blocks, Lines, Problem};
use ferroblas_types::matmul::Activation;
use ferroblas_types::{Diag, Shape, Side, Uplo, c64, internal::Geometry};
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
const ROOM: Room = Room {
    counters: 8 << 40,
    counters_are_zero: true,
    arena: WORKSPACE,
    max_bytes: Room::MAX_BYTES,
};

/// A tight matrix, at an address of its own.
fn operand(index: u64, element: ElementType, rows: usize, cols: usize) -> Operand {
    Operand::new(index << 40, element, Geometry::tight(rows, cols))
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Level3Routine {
    Gemm,
    Symm,
    Syrk,
    Trmm,
    Trsm,
}

#[derive(Clone, Copy)]
struct Level3 {
    routine: Level3Routine,
    /// A, B and the output.
    operands: [Operand; 3],
}

impl Planner<'_> {
    fn level3(&mut self, Level3 { routine, operands: [a, b, c] }: Level3) {
        let scalars = Scalars { alpha: c64::ONE, beta: c64::ONE };
        let system = Triangular { uplo: Uplo::Lower, diag: Diag::NonUnit, a, b: c };
        match routine {
            Gemm => self.gemm([a, b, c], scalars),
            Symm => self.symm(Side::Left, Uplo::Lower, false, [a, b, c], scalars),
            Syrk => self.syrk(Uplo::Lower, false, [a, c], scalars),
            Trmm => self.trmm(c64::ONE, system),
            Trsm => self.trsm(c64::ONE, system),
        }
    }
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
    Level3 { routine, operands: operands.map(batched) }
}

fn plan(profile: &Profile, build: impl Fn(&mut Planner)) -> Plan {
    plan_in(profile, ROOM, build)
}

fn plan_in(profile: &Profile, room: Room, build: impl Fn(&mut Planner)) -> Plan {
    Plan::new(profile, GemmChoices::default(), room, &mut Chooser::default(), &build)
}

fn kernels(profile: &Profile, call: Level3) -> Vec<Kernel> {
    plan(profile, |planner| planner.level3(call)).launches().map(|launch| launch.kernel).collect()
}

#[test]
fn a_large_product_takes_a_large_tile_of_each_cards_best_tier() {
    for (card, element) in CARDS.into_iter().flat_map(|card| [(card, F64), (card, F16)]) {
        let [kernel] = kernels(&card, call(Gemm, element, [8192; 3], 1))[..] else {
            panic!("{card:?}")
        };
        assert_eq!(kernel.tier, card.tier);
        assert!(kernel.tile().m * kernel.tile().n >= 64 * 64, "{}", kernel.name());
    }
}

#[test]
fn a_small_result_with_a_long_k_fills_each_card() {
    for card in CARDS {
        let plan = plan(&card, |planner| planner.level3(call(Gemm, F32, [128, 128, 1 << 20], 1)));
        let blocks = plan.launches().next().unwrap().blocks;
        assert!(blocks >= card.multiprocessors * 9 / 10, "{blocks} blocks on {card:?}");
    }
}

#[test]
fn without_workspace_a_product_is_not_split_and_trmm_copies_nothing() {
    for call in [call(Gemm, F32, [128, 128, 1 << 20], 1), call(Trmm, F64, [1000, 500, 0], 1)] {
        assert!(plan(&H100, |planner| planner.level3(call)).workspace_bytes > 0);
        let cramped = plan_in(&H100, Room { max_bytes: 0, ..ROOM }, |planner| planner.level3(call));
        assert_eq!(cramped.workspace_bytes, 0);
    }
}

#[test]
fn the_counters_are_filled_once_before_their_first_use() {
    let deep = call(Gemm, F64, [64, 64, 4000], 20);
    let twice = |planner: &mut Planner| [deep; 2].into_iter().for_each(|it| planner.level3(it));
    let families = |plan: &Plan| plan.launches().map(|it| it.kernel.family).collect::<Vec<_>>();
    let first = plan_in(&H100, Room { counters_are_zero: false, ..ROOM }, twice);
    assert_eq!(families(&first), [Family::Copy, Family::Gemm, Family::Gemm]);
    assert!(first.zeroes_counters);
    assert_eq!(families(&plan(&H100, twice)), [Family::Gemm; 2]);
}

#[test]
fn only_hopper_realigns_and_its_panels_fit_in_l2() {
    let odd = call(Gemm, Bf16, [16_385, 4096, 4096], 1);
    let families = |card| kernels(card, odd).iter().map(|it| it.family).collect::<Vec<_>>();
    assert_eq!(families(&H100), [[Family::Copy, Family::HopperGemm]; 5].concat());
    assert!(plan(&H100, |planner| planner.level3(odd)).workspace_bytes <= H100.l2_bytes);
    assert_eq!(families(&A100), [Family::Gemm]);
}

#[test]
fn every_kernel_of_a_cards_tier_fits_its_shared_memory() {
    for (card, kernel) in
        CARDS.iter().flat_map(|card| Kernel::all().into_iter().map(move |it| (card, it)))
    {
        let of_tier = Kernel::for_tier(kernel.family, kernel.element, card.tier).next();
        assert_eq!(card.kernel(kernel.family, kernel.element), of_tier, "{card:?}");
        assert!(kernel.tier > card.tier || kernel.shared_bytes() <= card.shared_bytes);
    }
    let cramped = Profile { shared_bytes: 32 << 10, ..H100 };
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
    let moved = plan_in(&A100, Room { arena: WORKSPACE + 4096, ..ROOM }, |it| it.level3(deep));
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
        other: proptest::sample::Index,
    ) {
        let routine = if operand(1, element, 1, 1).is_narrow() { Gemm } else { routine };
        let call = call(routine, element, sizes, count);
        let mut chooser = Chooser::default();
        let plan_with = |chooser: &mut Chooser| {
            Plan::new(&card, GemmChoices::default(), ROOM, chooser, &|planner| planner.level3(call))
        };
        let mut plans = vec![plan_with(&mut chooser)];
        if let Some(shape) = chooser.latest {
            let all: Vec<Candidate> = candidates(&card, &shape);
            chooser.impose(&card, &shape, *other.get(&all));
            plans.push(plan_with(&mut chooser));
        }
        for plan in plans {
            prop_assert!(plan.launches().count() > 0);
            prop_assert!(plan.workspace_bytes <= Room::MAX_BYTES);
            for launch in plan.launches() {
                prop_assert!(launch.blocks > 0 && launch.kernel.tier <= card.tier);
                prop_assert_eq!(launch.tma.is_some(), launch.kernel.uses_tma());
                let Some(tma) = &launch.tma else { continue };
                let blocks_per_sm = launch.blocks.div_ceil(card.multiprocessors);
                prop_assert!(tma.shared_bytes as usize * blocks_per_sm <= card.shared_bytes);
                prop_assert!(launch.blocks.is_multiple_of(tma.cluster_blocks as usize));
            }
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

#[test]
fn a_queue_with_a_vendor_does_not_emulate_what_the_vendor_cannot_take() {
    let [a, b, c] = [1, 2, 3].map(|index| operand(index, C64, 4096, 4096));
    let conjugate = Operand { is_conjugated: true, ..a };
    let emulation = Some(Emulation { rates: None, max_bytes: Emulation::MAX_BYTES, counts: 0 });
    for uses_vendor in [false, true] {
        let choices = GemmChoices { allows_tf32: false, uses_vendor, emulation };
        let build = |planner: &mut Planner| planner.gemm([conjugate, b, c], Scalars::OVERWRITE);
        let plan = Plan::new(&H100, choices, ROOM, &mut Chooser::default(), &build);
        let emulates = plan.launches().any(|launch| launch.kernel.family == Family::Guard);
        assert_eq!(emulates, !uses_vendor);
    }
}

/// A device that holds these operands may lack the 16-bit types.
#[test]
fn integers_with_zero_points_for_blocks_are_multiplied_in_f32() {
    let zero_points = Blocks { values: operand(4, I8, 64, 2), size: Shape::new(1, 32) };
    let factor = |index| Lines {
        entries: operand(index, I8, 64, 64),
        scales: None,
        zero_points: Some(zero_points),
    };
    let problem = Problem {
        a: factor(1),
        b: factor(2),
        alpha: 1.0,
        beta: 0.0,
        addend: Addend::Nothing,
        row_bias: None,
        col_bias: None,
        activation: Activation::Identity,
        result_scale: 1.0,
        result_zero_point: 0,
        d: operand(3, F32, 64, 64),
    };
    let plan = plan(&T4, |planner| planner.matmul(problem));
    let mut types: Vec<_> = plan.launches().map(|launch| launch.kernel.element).collect();
    types.dedup();
    assert_eq!(types, [Type::F32]);
}

#[test]
fn a_large_batch_of_small_gemvs_is_one_launch_of_its_own_kernel() {
    let batched =
        |it: Operand| Operand { batch: Batch::Strided { count: 100_000, stride: 1024 }, ..it };
    let [a, x, y] = [(1, 32), (2, 1), (3, 1)].map(|(at, cols)| batched(operand(at, F32, 32, cols)));
    for card in &CARDS {
        let plan = plan(card, |planner| planner.gemv(a, Flags::NONE, x, y, Scalars::OVERWRITE));
        assert_eq!(
            Vec::from_iter(plan.launches().map(|it| it.kernel.family)),
            [Family::BatchedGemv]
        );
    }
}

#[cfg(feature = "solvers")]
#[test]
fn large_factorisations_keep_to_the_workspace_and_to_their_cards_kernels() {
    let (a, numbers, outcome) =
        (operand(1, F64, 20_000, 20_000), operand(2, F64, 20_000, 1), operand(3, C32, 1, 1));
    let factorisations: [&dyn Fn(&mut Planner); 4] = [
        &|planner| planner.getrf(a, Some(numbers), outcome),
        &|planner| planner.getri(a, Some(numbers), outcome),
        &|planner| planner.potrf(Uplo::Upper, a, outcome),
        &|planner| planner.geqrf(a, numbers),
    ];
    for card in &CARDS {
        let plans = factorisations.map(|build| plan(card, build));
        assert!(plans.iter().all(|plan| plan.workspace_bytes <= Room::MAX_BYTES));
        let uses =
            |family| plans.iter().flat_map(Plan::launches).any(|it| it.kernel.family == family);
        assert_eq!(uses(Family::ClusterLuPanel), card.tier == Tier::Sm90a);
        assert_eq!(uses(Family::BlockQrPanel), card.tier != Tier::Portable);
    }
}
