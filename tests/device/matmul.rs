//! The product for inference.

use crate::harness::{MARGIN, Outcome, check, device};
use ferroblas_device::ElementType::{self, *};
use ferroblas_device::internal::tuning;
use ferroblas_device::matmul::{Activation, Epilogue, Per};
use ferroblas_device::{
    self as api, Buffer, Layout, MatMut, MatRef, Queue, Slice, SliceMut, VecMut, VecRef,
};
use ferroblas_testkit::matmul::{Operands, Passing, Recipe, Role, Spacing, Summand};
use ferroblas_testkit::{Pattern, call_matmul, matmul_views};
use ferroblas_tests::Draw;
use ferroblas_tests::matmul::{self as cases, Pairing};

matmul_views! {
    api, DeviceArray;
    |array, memory: Slice<'a, u8>, start| memory.cast_from::<T>(start);
    |_, _: SliceMut<'a, u8>, _| memory.cast_from::<T>(start)
}

/// A byte that is NaN in most types.
const POISON: u8 = 0xff;

/// A matmul's arrays on the device, between margins.
struct Placed<'o> {
    operands: &'o Operands,
    inputs: [Option<Buffer<u8>>; Role::ALL.len()],
    margin: Vec<u8>,
}

impl<'o> Placed<'o> {
    fn new(queue: &Queue, operands: &'o Operands) -> Self {
        let margin = vec![POISON; 2 * MARGIN.get()];
        let upload = |bytes: &[u8]| queue.upload(&[&margin, bytes, &margin].concat()).unwrap();
        let inputs = Role::ALL.map(|role| operands.get(role).map(|array| upload(array.bytes())));
        Self { operands, inputs, margin }
    }

    /// D before the call, between its margins.
    fn old_d(&self) -> Vec<u8> {
        [&self.margin, self.operands[Role::D].bytes(), &self.margin].concat()
    }

    /// Queues the call on a `buffer` that holds [`old_d`](Self::old_d).
    fn start(&self, queue: &Queue, passing: Passing, buffer: &mut Buffer<u8>) -> Outcome {
        let view_of = |role, problem| {
            let buffer = self.inputs[role as usize].as_ref().unwrap();
            view(&self.operands[role], buffer.slice(self.margin.len()..).unwrap(), problem)
        };
        call_matmul!(
            self.operands,
            passing,
            1,
            view_of,
            buffer.slice_mut(self.margin.len()..)?,
            |a, b, epilogue, d| queue.matmul(a, b, epilogue, d),
            |a, b, epilogue, d| queue.batch().matmul(a, b, epilogue, d)
        )?;
        Ok(())
    }

    /// Makes the call, and returns the bytes of D.
    fn run(&self, queue: &Queue, passing: Passing) -> Outcome<Vec<u8>> {
        let mut buffer = queue.upload(&self.old_d())?;
        self.start(queue, passing, &mut buffer)?;
        let all = queue.download(&buffer)?;
        let inner = all.strip_prefix(&*self.margin).and_then(|it| it.strip_suffix(&*self.margin));
        Ok(inner.ok_or("memory beside D was written")?.to_vec())
    }

    fn check(&self, result: &[u8]) -> Outcome {
        let recipe = &self.operands.recipe;
        let verdict = self.operands.check(result, recipe.sum_error_on(device().info().kernels));
        Ok(verdict.map_err(|wrong| format!("{recipe:?}: {wrong}"))?)
    }
}

fn property(draw: &mut Draw, queue: &Queue, pairing: Pairing) -> Outcome {
    let (operands, passing) = cases::draw(draw, pairing, [400, 300, 900]);
    let placed = Placed::new(queue, &operands);
    placed.check(&draw.record(placed.run(queue, passing)?))
}

macro_rules! properties {
    ($($name:ident: $pairing:ident, $cases:literal;)+) => {$(
        #[test]
        #[ignore = "needs a device"]
        fn $name() {
            check($cases, |draw, queue| property(draw, queue, Pairing::$pairing));
        }
    )+};
}

properties! {
    integers: Integers, 150;
    fp8: Fp8, 150;
    sixteen_bits: SixteenBits, 100;
    narrow_weights: NarrowWeights, 150;
    any_two_types: Any, 100;
}

fn check_all(all: impl IntoIterator<Item = Operands>) -> Outcome {
    let queue = &device().queue()?;
    all.into_iter().try_for_each(|operands| {
        let placed = Placed::new(queue, &operands);
        placed.check(&placed.run(queue, Passing::Single)?)
    })
}

#[test]
#[ignore = "needs a device"]
fn every_bit_pattern_is_converted() -> Outcome {
    check_all(cases::conversions(1).into_iter().chain(cases::conversions_while_streaming()))
}

#[test]
#[ignore = "needs a device"]
fn activations_are_within_their_bound() -> Outcome {
    check_all([F32, Bf16].into_iter().flat_map(cases::activations))
}

#[test]
#[ignore = "needs a device"]
fn extreme_integers_are_summed_exactly() -> Outcome {
    check_all([[70, 37, 1100], [9, 2, 1100]].into_iter().flat_map(cases::extreme_integers))
}

#[test]
#[ignore = "needs a device"]
fn integer_sums_wrap_only_in_a_result_of_i32() -> Outcome {
    const K: usize = 1 << 17;
    let queue = device().queue()?;
    let entries = queue.upload(&vec![-128i8; K])?;
    let a = MatRef::row_major(&entries, 1, K)?;
    let (mut float, mut integer) = (queue.zeros::<f32>(1)?, queue.zeros::<i32>(1)?);
    queue.matmul(a, a.t(), Epilogue::new(), MatMut::col_major(&mut float, 1, 1)?)?;
    queue.matmul(a, a.t(), Epilogue::new(), MatMut::col_major(&mut integer, 1, 1)?)?;
    assert_eq!(queue.download(&float)?, [2f32.powi(31)]);
    assert_eq!(queue.download(&integer)?, [i32::MIN]);
    Ok(())
}

/// Weights of each narrow type by a few vectors, with each kind of scale that a kernel applies as
/// it streams them. The depth ends inside a warp's step.
fn decode_with_narrow_weights() -> Outcome {
    let mut all = Vec::new();
    for (at, weights) in cases::INPUTS.into_iter().filter(|it| it.size() == 1).enumerate() {
        for (inputs, scales) in [
            (Bf16, None),
            (Bf16, Some((Per::Block(1, 32), E8M0))),
            (Bf16, Some((Per::Block(3, 16), E8M0))),
            (F16, Some((Per::Row, F32))),
            (F32, Some((Per::Block(1, 128), F32))),
        ] {
            let sizes = [77, [1, 4, 19, 40][(at + all.len()) % 4], [1120, 32][at % 5 / 4]];
            let mut recipe = Recipe::plain(sizes, [weights, inputs], F32);
            recipe.factors[0].scales = scales;
            recipe.factors[0].zero_points = weights.is_integer().then_some(Per::Row);
            all.push(cases::usual(recipe, Pattern::Uniform));
        }
    }
    check_all(all)
}

#[test]
#[ignore = "needs a device"]
fn narrow_weights_are_streamed_with_their_scales() -> Outcome {
    decode_with_narrow_weights()
}

/// The workspace holds neither a whole copy of a factor nor all the sums.
#[test]
#[ignore = "needs a device"]
fn huge_products_are_done_in_panels() -> Outcome {
    let with_epilogue = |sizes, types: [ElementType; 2]| {
        let mut recipe =
            Recipe { biases: [false, true], beta: 1.0, ..Recipe::plain(sizes, types, F32) };
        recipe.factors[0].scales = Some((Per::Row, F32));
        recipe.factors[1].zero_points = types[1].is_integer().then_some(Per::Col);
        cases::usual(recipe, Pattern::Uniform)
    };
    check_all([
        with_epilogue([5000, 4100, 4100], [I8, U8]),
        with_epilogue([9000, 3000, 8200], [F8E4M3Fnuz, Bf16]),
    ])
}

/// Products whose sums are exact in any order, with each way of storing a result.
fn exact_recipes(element: ElementType, sizes: [usize; 3]) -> Vec<Recipe> {
    let plain = |result| Recipe::plain(sizes, [element; 2], result);
    let mut scaled = Recipe { biases: [true, false], activation: Activation::Relu, ..plain(Bf16) };
    scaled.factors[0].scales = Some((Per::Row, F32));
    scaled.factors[1].scales = Some((Per::Col, F32));
    let residual =
        Recipe { beta: 2.0, summand: Summand::Matrix(F16), biases: [false, true], ..plain(F32) };
    let bytes = Recipe { alpha: 0.25, ..plain(if element == I8 { I8 } else { F8E4M3 }) };
    let mut all = vec![scaled, residual, bytes];
    if element == I8 {
        all.push(Recipe { beta: -1.0, ..plain(I32) });
    } else if element == F8E4M3 {
        let mut blocks = plain(F16);
        blocks.factors[0].scales = Some((Per::Block(128, 128), F32));
        blocks.factors[1].scales = Some((Per::Block(128, 1), F32));
        all.push(blocks);
    }
    all
}

/// Each plan that the planner might choose gives the same bits as its choice, which is checked.
fn every_candidate(queue: &Queue, element: ElementType) -> Outcome {
    let all_sizes: &[_] = match device().info().is_cpu {
        true => &[[70, 37, 528], [392, 360, 144]],
        false => {
            &[[264, 200, 2064], [2600, 1864, 528], [200, 3, 4624], [16, 72, 1200], [137, 99, 301]]
        }
    };
    for (index, &sizes) in all_sizes.iter().enumerate() {
        let is_large = sizes[0] > 300;
        let recipes = exact_recipes(element, sizes).into_iter();
        for recipe in recipes.step_by(if is_large { 3 } else { 1 }) {
            // Only 16 bits are multiplied in either order without a copy.
            let is_by_rows =
                |role| role == if index == 0 && element.size() == 2 { Role::B } else { Role::A };
            let operands = Operands::draw(recipe, 1, Pattern::Integers, |role, shape| {
                Spacing::dense(
                    if is_by_rows(role) { Layout::RowMajor } else { Layout::ColMajor },
                    shape,
                    0,
                )
            });
            let placed = Placed::new(queue, &operands);
            let chosen = placed.run(queue, Passing::Single)?;
            placed.check(&chosen)?;
            let expected = [&*placed.margin, &chosen, &placed.margin].concat();
            // The candidates share these, since allocating takes far longer than a product.
            let mut result = placed.old_d();
            let old = queue.upload(&result)?;
            let mut d = queue.upload(&result)?;
            placed.start(queue, Passing::Single, &mut d)?;
            let shape = tuning::latest_product(queue).ok_or("no product was planned")?;
            for candidate in tuning::candidates(&tuning::profile(device()), &shape) {
                tuning::impose(queue, &shape, candidate);
                queue.copy_matrix(VecRef::new(&old).into_col(), VecMut::new(&mut d).into_col())?;
                placed.start(queue, Passing::Single, &mut d)?;
                queue.read(&d, &mut result)?;
                if result != expected {
                    return Err(format!("{recipe:?}: {candidate} differs from the choice").into());
                }
            }
        }
    }
    Ok(())
}

/// Only Hopper has kernels for these that gemm does not reach.
fn on_hopper(queue: &Queue, element: ElementType) -> Outcome {
    if device().info().kernels == "sm_90a" { every_candidate(queue, element) } else { Ok(()) }
}

/// Each runs on a queue of its own, side by side with those of gemm.
pub const CHECKS: [fn(&Queue) -> Outcome; 5] = [
    |_| decode_with_narrow_weights(),
    |queue| every_candidate(queue, I8),
    |queue| on_hopper(queue, F8E4M3),
    |queue| on_hopper(queue, F16),
    |queue| on_hopper(queue, Bf16),
];
