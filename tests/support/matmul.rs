//! The cases of matmul that the host and the devices share.

use crate::Draw;
use ferroblas_host::ElementType::{self, *};
use ferroblas_host::Layout;
use ferroblas_host::matmul::{Activation, Per};
use ferroblas_testkit::Pattern;
use ferroblas_testkit::matmul::{
    FactorRecipe, Operands, Passing, Recipe, Role, Spacing, Summand, codes,
};

/// The types of factors.
pub const INPUTS: [ElementType; 12] =
    [F32, F16, Bf16, I8, U8, F8E4M3, F8E5M2, F8E4M3Fnuz, F8E5M2Fnuz, F6E2M3, F6E3M2, F4E2M1x2];
/// The types of results, but `i32`.
pub const ROUNDED_RESULTS: [ElementType; 9] =
    [F32, Bf16, F16, I8, U8, F8E4M3, F8E5M2, F8E4M3Fnuz, F8E5M2Fnuz];

/// The kinds of arithmetic, each of which has kernels of its own somewhere.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Pairing {
    Integers,
    Fp8,
    SixteenBits,
    NarrowWeights,
    Any,
}

fn draw_factor(
    draw: &mut Draw,
    element: ElementType,
    is_a: bool,
    has_blocks: bool,
) -> FactorRecipe {
    let [line, across] = if is_a { [Per::Row, Per::Col] } else { [Per::Col, Per::Row] };
    let block =
        |lines, depth| if is_a { Per::Block(lines, depth) } else { Per::Block(depth, lines) };
    let all =
        [line, Per::Matrix, block(1, 32), block(128, 128), block(1, 128), block(3, 5), across];
    let choices = if has_blocks { &all[..] } else { &all[..2] };
    let scales = draw
        .pick(&[false, true])
        .then(|| (draw.pick(choices), if has_blocks { draw.pick(&[F32, E8M0]) } else { F32 }));
    let has_zero_points = element.is_integer() && draw.pick(&[false, false, true]);
    FactorRecipe { element, scales, zero_points: has_zero_points.then(|| draw.pick(choices)) }
}

fn draw_recipe(draw: &mut Draw, pairing: Pairing, mut sizes: [usize; 3]) -> Recipe {
    let mut types = match pairing {
        Pairing::Integers => [I8, I8].map(|signed| draw.pick(&[signed, U8])),
        Pairing::Fp8 => [F8E4M3, F8E4M3].map(|usual| draw.pick(&[usual, F8E5M2])),
        Pairing::SixteenBits => [draw.pick(&[Bf16, F16]); 2],
        Pairing::NarrowWeights => [draw.pick(&INPUTS), draw.pick(&[F32, Bf16, F16])],
        Pairing::Any => [F32; 2].map(|_| draw.pick(&INPUTS)),
    };
    types.rotate_left(draw.pick(&[0, 1]));
    let depth_unit = if types.contains(&F4E2M1x2) { [2, 32] } else { [1, 16] };
    sizes[2] = sizes[2].next_multiple_of(draw.pick(&depth_unit));
    let has_blocks = match pairing {
        Pairing::NarrowWeights | Pairing::Any => true,
        _ => draw.pick(&[false, false, false, true]),
    };
    let factors = [0, 1].map(|at| draw_factor(draw, types[at], at == 0, has_blocks));
    let plain = Recipe { factors, ..Recipe::plain(sizes, types, I32) };
    if plain.has_exact_sums() && draw.pick(&[true, false]) {
        return Recipe {
            factors: factors.map(|factor| FactorRecipe { scales: None, ..factor }),
            alpha: draw.pick(&[1.0, 1.0, -3.0, 0.0, 1e9]),
            beta: draw.pick(&[0.0, 1.0, -2.0]),
            summand: draw.pick(&[Summand::Result, Summand::Matrix(I32)]),
            ..plain
        };
    }
    let result = if draw.pick(&[true, false]) {
        draw.pick(&[F32, Bf16, F16])
    } else {
        draw.pick(&ROUNDED_RESULTS)
    };
    // This keeps results near one, where activations bend, and within every type's range.
    let size = |factor: FactorRecipe| match codes::max(factor.element) {
        max if factor.scales.is_none() && (factor.element.is_integer() || max < 100.0) => {
            max as f32
        }
        _ => 0.5,
    };
    let unit = 4.0 / (size(factors[0]) * size(factors[1]) * (sizes[2] as f32 + 1.0).sqrt());
    let other_type = draw.pick(&ROUNDED_RESULTS);
    let fills_integers = if result == U8 { (30.0, 100) } else { (40.0, 0) };
    Recipe {
        alpha: unit * draw.pick(&[1.0, 1.0, 1.0, -2.5, 0.3, 0.0]),
        beta: draw.pick(&[0.0, 0.0, 1.0, -0.03]),
        summand: draw.pick(&[
            Summand::Result,
            Summand::Matrix(result),
            Summand::Matrix(other_type),
        ]),
        biases: draw.pick(&[[false; 2], [true, false], [false, true]]),
        activation: draw.pick(Activation::ALL),
        requantize: if result.is_integer() {
            fills_integers
        } else {
            draw.pick(&[(1.0, 0), (1.0, 0), (-0.7, 2)])
        },
        result,
        ..plain
    }
}

/// A case whose sizes are at most `most`. Half of the cases have the layout that inference uses.
pub fn draw(draw: &mut Draw, pairing: Pairing, most: [usize; 3]) -> (Operands, Passing) {
    let passing = draw.pick(&[
        Passing::Single,
        Passing::Single,
        Passing::Single,
        Passing::Strided,
        Passing::List,
    ]);
    let sizes = most.map(|most| draw.size(most));
    let count = if passing == Passing::Single { 1 } else { draw.pick(&[3, 1, 0]) };
    let recipe = Recipe { count, ..draw_recipe(draw, pairing, sizes) };
    let is_usual = draw.pick(&[true, false]);
    let pattern = draw.pick(&[Pattern::Uniform, Pattern::Uniform, Pattern::Integers]);
    let seed = draw.pick(&[1, 2, 3, 4, 5, 6, 7]);
    let operands = Operands::draw(recipe, seed, pattern, |role, shape| {
        let is_shared = role != Role::D && draw.pick(&[false, false, true]);
        let spacing = match passing {
            _ if is_usual => Spacing::dense(
                if role == Role::A { Layout::RowMajor } else { Layout::ColMajor },
                shape,
                0,
            ),
            Passing::Single => {
                let strides = draw.strides(shape.rows, shape.cols);
                Spacing { strides, batch_stride: 1, offset: draw.pick(&[0, 1, 2]) }
            }
            _ => {
                let leading = draw.pick(&[0, shape.rows.max(shape.cols) + 3]);
                Spacing::dense(draw.pick(Layout::ALL), shape, leading)
            }
        };
        Spacing { batch_stride: if is_shared { 0 } else { spacing.batch_stride.max(1) }, ..spacing }
    });
    draw.logged(recipe);
    (operands, passing)
}

/// A product with tight arrays: A in rows, and all the others in columns.
pub fn usual(recipe: Recipe, pattern: Pattern) -> Operands {
    Operands::draw(recipe, 1, pattern, |role, shape| {
        Spacing::dense(if role == Role::A { Layout::RowMajor } else { Layout::ColMajor }, shape, 0)
    })
}

/// Products that take every bit pattern of each narrow type through a factor, a scale and C, and
/// every hard number into each narrow result. They have `cols` equal columns.
pub fn conversions(cols: usize) -> Vec<Operands> {
    let pattern_count = |element: ElementType| 1 << (8 * element.size());
    let counting = |recipe: Recipe, role: Role| {
        let mut operands = usual(recipe, Pattern::Integers);
        operands[role].fill(|row, _| row as u32);
        operands
    };
    let mut all = Vec::new();
    for element in INPUTS.into_iter().filter(|it| it.size() < 4) {
        let sizes = [pattern_count(element), cols, element.numbers()];
        let partners = if element.size() == 1 { vec![F32, element] } else { vec![F32] };
        for partner in partners {
            let mut operands = counting(Recipe::plain(sizes, [element, partner], F32), Role::A);
            // A device may flush subnormal numbers, which a larger factor would make normal.
            let one = codes::nearest(partner, 1.0);
            operands[Role::B].fill(|_, _| one);
            all.push(operands);
        }
    }
    let mut scaled = Recipe::plain([256, cols, 2], [F4E2M1x2, F32], F32);
    scaled.factors[0].scales = Some((Per::Block(1, 32), E8M0));
    // Small enough for the largest scale.
    let mut scales = counting(scaled, Role::ScalesOfA);
    scales[Role::A].fill(|_, _| 0x01);
    scales[Role::B].fill(|_, _| 1f32.to_bits());
    all.push(scales);
    for element in ROUNDED_RESULTS.into_iter().filter(|it| it.size() == 1) {
        let adding = |rows, summand, result| Recipe {
            alpha: 0.0,
            beta: 1.0,
            summand: Summand::Matrix(summand),
            ..Recipe::plain([rows, cols, 0], [F32; 2], result)
        };
        all.push(counting(adding(256, element, F32), Role::C));
        let hard = hard_to_round(element);
        let mut rounded = usual(adding(hard.len(), F32, element), Pattern::Integers);
        rounded[Role::C].fill(|row, _| hard[row].to_bits());
        all.push(rounded);
    }
    all
}

/// The same for weights and their scales, with a depth and partners for which they are widened in
/// registers.
pub fn conversions_while_streaming() -> Vec<Operands> {
    let mut all = Vec::new();
    for partner in [F32, Bf16, F16] {
        let by_ones = |recipe| {
            let mut operands = usual(recipe, Pattern::Integers);
            operands[Role::B].fill(|_, _| codes::nearest(partner, 1.0));
            operands
        };
        let is_narrower = |it: &ElementType| it.size() < partner.size();
        for element in INPUTS.into_iter().filter(is_narrower) {
            let patterns = 1 << (8 * element.size());
            let mut operands = by_ones(Recipe::plain([patterns, 1, 32], [element, partner], F32));
            operands[Role::A].fill(|row, col| if col == row % 16 { row as u32 } else { 0 });
            all.push(operands);
        }
        let mut scaled = Recipe::plain([256, 1, 32], [I8, partner], F32);
        scaled.factors[0].scales = Some((Per::Block(1, 32), E8M0));
        let mut operands = by_ones(scaled);
        operands[Role::ScalesOfA].fill(|row, _| row as u32);
        operands[Role::A].fill(|_, col| u32::from(col == 0));
        all.push(operands);
    }
    all
}

/// The numbers of a type of one byte, the ties between them, the neighbours of both, and extremes.
pub fn hard_to_round(element: ElementType) -> Vec<f32> {
    let mut numbers: Vec<_> = (0..256).map(|code| codes::value(element, code) as f32).collect();
    numbers.retain(|number| number.is_finite());
    numbers.sort_by(f32::total_cmp);
    let ties: Vec<_> = numbers.windows(2).map(|pair| (pair[0] + pair[1]) / 2.0).collect();
    let near = numbers.into_iter().chain(ties).flat_map(|it| [it.next_down(), it, it.next_up()]);
    near.chain([1e9, -1e9, f32::MAX, f32::INFINITY, f32::NEG_INFINITY, f32::NAN]).collect()
}

/// A product whose results are each activation of numbers from -20 to 20, and of the extremes.
pub fn activations(element: ElementType) -> impl Iterator<Item = Operands> {
    const STEPS: usize = 8000;
    let extremes = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e30, -1e30, 1e-30, -0.0, 0.0];
    Activation::ALL.iter().map(move |&activation| {
        let plain = Recipe::plain([STEPS + extremes.len(), 24, 16], [element; 2], F32);
        let mut operands =
            usual(Recipe { biases: [true, false], activation, ..plain }, Pattern::Integers);
        operands[Role::A].fill(|_, _| 0);
        let number = |row: usize| {
            row.checked_sub(STEPS).map_or(row as f32 * 0.005 - 20.0, |at| extremes[at])
        };
        operands[Role::RowBias].fill(|row, _| number(row).to_bits());
        operands
    })
}

/// Integer products whose every term is as large as can be. Sums of pairs of them overflow an
/// `i16`, and whole sums are past the integers that an `f32` has.
pub fn extreme_integers(sizes: [usize; 3]) -> impl Iterator<Item = Operands> {
    let extremes = [(I8, 0x80), (I8, 0x7f), (U8, 0xff)];
    extremes.into_iter().flat_map(move |a| extremes.map(|b| [a, b])).map(move |[a, b]| {
        let mut operands = usual(Recipe::plain(sizes, [a.0, b.0], I32), Pattern::Integers);
        operands[Role::A].fill(|_, _| a.1);
        operands[Role::B].fill(|_, _| b.1);
        operands
    })
}
