//! The flags that only matmul has, and the product that a case's flags describe.

use crate::bench::case::{Case, Initialization};
use crate::bench::problem::Form;
use anyhow::{Result, bail, ensure};
use clap::Args;
use ferroblas_flops::{Batching, Call, Routine, Scales};
use ferroblas_host::ElementType::{self, *};
use ferroblas_host::counters::internal::scaling;
use ferroblas_host::matmul::{Activation, Per};
use ferroblas_host::{Layout, Op, Shape, Side};
use ferroblas_testkit::Pattern;
use ferroblas_testkit::matmul::{FactorRecipe, Operands, Passing, Recipe, Role, Spacing, Summand};

/// The value of `--scaleA` or `--scaleB` for each kind of scales. All but 128 are hipBLASLt's.
const SCALES: [(&str, Scales); 8] = [
    ("0", Scales::None),
    ("1", Scales::Matrix),
    ("2", Scales::Lines),
    ("3", Scales::Mx),
    ("128", Scales::Blocks),
    ("none", Scales::None),
    ("s", Scales::Matrix),
    ("v", Scales::Lines),
];

#[derive(Args, Clone, Debug)]
#[command(rename_all = "snake_case")]
pub struct Flags {
    /// The scales of A: 0 for none, 1 for one, 2 for each row, 3 for MX blocks of 32, or 128 for
    /// blocks of 128 by 128
    #[arg(long = "scaleA", value_name = "KIND", num_args = 0..=1, default_missing_value = "1")]
    scale_a: Option<Box<str>>,
    /// The same for the columns of B, whose blocks of 128 are one column wide
    #[arg(long = "scaleB", value_name = "KIND", num_args = 0..=1, default_missing_value = "1")]
    scale_b: Option<Box<str>>,
    /// Scale the result before it is rounded: bare, or 0 or 1
    #[arg(long = "scaleD", value_name = "KIND", num_args = 0..=1, default_missing_value = "1")]
    scale_d: Option<Box<str>>,
    /// Give each row of an integer A a zero point
    #[arg(long)]
    zero_points_a: bool,
    /// The same for each column of B
    #[arg(long)]
    zero_points_b: bool,
    /// Add a bias for each row: bare, or 0 or 1
    #[arg(long, value_name = "ON", num_args = 0..=1, default_missing_value = "1")]
    bias_vector: Option<Box<str>>,
    /// none, relu, silu, gelu_erf, or gelu, which is the form with tanh
    #[arg(long, value_name = "NAME", num_args = 0..=1, default_missing_value = "1")]
    activation_type: Option<Box<str>>,
    /// On the host, pack A or B once, before the calls that are timed
    #[arg(long, value_name = "FACTOR")]
    prepack: Option<Box<str>>,
}

/// A flag's value, unless that turns it off.
fn chosen(flag: &Option<Box<str>>) -> Option<String> {
    let value = flag.as_ref()?.to_lowercase();
    (!["0", "none", "false"].contains(&&*value)).then_some(value)
}

/// Whether a flag that is only on or off is on.
fn is_on(name: &str, flag: &Option<Box<str>>) -> Result<bool> {
    match chosen(flag).as_deref() {
        None => Ok(false),
        Some("1" | "true") => Ok(true),
        Some(other) => bail!("--{name} takes 0 or 1, not {other}"),
    }
}

impl Flags {
    /// See [`Case::set`].
    pub fn set(&mut self, id: &str, value: &str) -> Option<()> {
        match id {
            "scale_a" => self.scale_a = Some(value.into()),
            "scale_b" => self.scale_b = Some(value.into()),
            "scale_d" => self.scale_d = Some(value.into()),
            "zero_points_a" => self.zero_points_a = true,
            "zero_points_b" => self.zero_points_b = true,
            "bias_vector" => self.bias_vector = Some(value.into()),
            "activation_type" => self.activation_type = Some(value.into()),
            "prepack" => self.prepack = Some(value.into()),
            _ => return None,
        }
        Some(())
    }

    /// Whether any asks for more than gemm has.
    pub fn is_used(&self) -> bool {
        let Self { scale_a, scale_b, scale_d, bias_vector, activation_type, prepack, .. } = self;
        let values = [scale_a, scale_b, scale_d, bias_vector, activation_type, prepack];
        self.zero_points_a
            || self.zero_points_b
            || values.into_iter().any(|it| chosen(it).is_some())
    }

    /// Puts them into the description of a call.
    fn describe(&self, call: &mut Call) -> Result<()> {
        let scales = |name: &str, flag| match chosen(flag) {
            None => Ok(Scales::None),
            Some(value) => match SCALES.iter().find(|it| it.0 == value) {
                Some(&(_, scales)) => Ok(scales),
                None => bail!("there is no product with --{name} {value}"),
            },
        };
        call.scales_a = scales("scaleA", &self.scale_a)?;
        call.scales_b = scales("scaleB", &self.scale_b)?;
        [call.zero_points_a, call.zero_points_b] = [self.zero_points_a, self.zero_points_b];
        call.bias = is_on("bias_vector", &self.bias_vector)?;
        call.activation = match chosen(&self.activation_type).as_deref() {
            None => Activation::Identity,
            // A bare flag has this value.
            Some("1") => bail!("--activation_type needs a name, such as relu or gelu"),
            Some("gelu") => Activation::GeluTanh,
            Some("swish") => Activation::Silu,
            Some(name) => match name.parse() {
                Ok(activation) => activation,
                Err(_) => bail!("there is no product with --activation_type {name}"),
            },
        };
        call.prepacked = match chosen(&self.prepack).as_deref() {
            None => None,
            Some("a") => Some(Side::Left),
            Some("b") => Some(Side::Right),
            Some(other) => bail!("--prepack takes A or B, not {other}"),
        };
        Ok(())
    }
}

/// The flags that `call` needs beyond gemm's, each after a space.
pub fn flags_of(call: &Call) -> String {
    let scales = |scales| SCALES.iter().find(|it| it.1 == scales).map_or("0", |it| it.0);
    let prepacked = if call.prepacked == Some(Side::Left) { "A" } else { "B" };
    let all = [
        (call.element_b.is_some(), "b_type", call.element_b.unwrap_or(call.element).prefix()),
        (call.scales_a != Scales::None, "scaleA", scales(call.scales_a)),
        (call.scales_b != Scales::None, "scaleB", scales(call.scales_b)),
        (call.zero_points_a, "zero_points_a", ""),
        (call.zero_points_b, "zero_points_b", ""),
        (call.bias, "bias_vector", "1"),
        (call.activation != Activation::Identity, "activation_type", call.activation.as_str()),
        (call.prepacked.is_some(), "prepack", prepacked),
    ];
    let used = all.into_iter().filter(|flag| flag.0);
    used.map(|(_, name, value)| format!(" --{name} {value}").trim_end().to_owned()).collect()
}

/// A case's call and its data.
#[derive(Clone)]
pub struct Product {
    pub call: Call,
    pub passing: Passing,
    pub operands: Operands,
}

fn is_input(element: ElementType) -> bool {
    ![F64, C32, C64, I32, E8M0].contains(&element)
}

fn is_output(element: ElementType) -> bool {
    element == I32 || is_input(element) && ![F6E2M3, F6E3M2, F4E2M1x2].contains(&element)
}

/// The types of A, B, C and D. Unless it is named, the result has the type of A, or where that
/// cannot hold it, a wider one.
fn types(case: &Case, call: &Call) -> Result<[ElementType; 4]> {
    let (a, [b, c, d]) = case.named_types()?;
    let b = b.unwrap_or(a);
    let has_floats = [call.scales_a, call.scales_b] != [Scales::None; 2]
        || call.bias
        || chosen(&case.matmul.scale_d).is_some()
        || call.activation != Activation::Identity;
    let usual = match a {
        I8 | U8 if b.is_integer() && !has_floats => I32,
        I8 | U8 | F6E2M3 | F6E3M2 | F4E2M1x2 => F32,
        _ => a,
    };
    let [c, d] = [c.or(d), d.or(c)].map(|it| it.unwrap_or(usual));
    let exists = is_input(a) && is_input(b) && is_output(c) && is_output(d);
    ensure!(exists, "there is no matmul of {a} by {b} with a result in {d} and a C in {c}");
    Ok([a, b, c, d])
}

fn factor(element: ElementType, scales: Scales, has_zero_points: bool, side: Side) -> FactorRecipe {
    let [line, mx, blocks] = match side {
        Side::Left => [Per::Row, Per::Block(1, 32), Per::Block(128, 128)],
        Side::Right => [Per::Col, Per::Block(32, 1), Per::Block(128, 1)],
    };
    let scales = match scales {
        Scales::Matrix => Some((Per::Matrix, F32)),
        Scales::Lines => Some((line, F32)),
        Scales::Blocks => Some((blocks, F32)),
        Scales::Mx => Some((mx, E8M0)),
        _ => None,
    };
    FactorRecipe { element, scales, zero_points: has_zero_points.then_some(line) }
}

/// Where the flags put an array.
fn spacing(case: &Case, passing: Passing, role: Role, shape: Shape) -> Spacing {
    let (name, op) = match role {
        Role::A => ('a', case.transa),
        Role::B => ('b', case.transb),
        Role::C | Role::D => ('c', Op::NoTrans),
        _ => return Spacing::dense(Layout::ColMajor, shape, 0),
    };
    let layout = if op == Op::NoTrans { Layout::ColMajor } else { Layout::RowMajor };
    let dense = Spacing::dense(layout, shape, case.leading_of(name).unwrap_or(0));
    // Inputs may share one matrix. Any other stride that is too small is the tight one.
    let batch_stride = match case.stride_of(name).filter(|_| passing == Passing::Strided) {
        Some(0) if name != 'c' => 0,
        given => given.unwrap_or(0).max(dense.batch_stride),
    };
    Spacing { batch_stride, ..dense }
}

impl Product {
    /// Draws the operands, which start about `offset` bytes past a cache line.
    pub fn of(case: &Case, offset: usize) -> Result<Self> {
        case.check_features()?;
        let sizes = [case.m, case.n, case.k];
        let mut call = Call::new(Routine::Matmul, F32, sizes);
        case.matmul.describe(&mut call)?;
        let [a, b, c, d] = types(case, &call)?;
        let has_pairs = a.numbers() > 1 || b.numbers() > 1;
        ensure!(!has_pairs || case.k.is_multiple_of(2), "fp4 comes in pairs, so -k must be even");
        let (passing, batching) = match case.name_and_form().1 {
            Form::Single => (Passing::Single, Batching::Single),
            Form::Strided => (Passing::Strided, Batching::Strided),
            Form::Lists => (Passing::List, Batching::List),
        };
        let count = if passing == Passing::Single { 1 } else { case.batch_count };
        ensure!(count > 0, "an empty batch has nothing to time");
        let recipe = Recipe {
            count,
            factors: [
                factor(a, call.scales_a, call.zero_points_a, Side::Left),
                factor(b, call.scales_b, call.zero_points_b, Side::Right),
            ],
            alpha: case.alpha as f32,
            beta: case.beta as f32,
            summand: if c == d { Summand::Result } else { Summand::Matrix(c) },
            biases: [call.bias, false],
            activation: call.activation,
            requantize: (if is_on("scaleD", &case.matmul.scale_d)? { 0.5 } else { 1.0 }, 0),
            ..Recipe::plain(sizes, [a, b], d)
        };
        (call.element, call.element_b, call.output) = (a, (b != a).then_some(b), d);
        (call.op_a, call.op_b, call.batching) = (case.transa, case.transb, batching);
        [call.alpha, call.beta] = [recipe.alpha, recipe.beta].map(scaling);
        call.batch = count;

        let spacing_of = |role, shape| {
            let size = recipe.array(role).map_or(1, |(element, _)| element.size());
            let dense = spacing(case, passing, role, shape);
            // Weights are packed once for the whole batch.
            let is_packed = call.prepacked.is_some_and(|side| role == packed_role(side));
            let batch_stride = if is_packed { 0 } else { dense.batch_stride };
            Spacing { offset: offset / size, batch_stride, ..dense }
        };
        let bytes_of = |role| {
            let (element, shape) = recipe.array(role)?;
            let span = spacing(case, Passing::Single, role, shape).batch_stride;
            let all = spacing_of(role, shape).batch_stride.saturating_mul(count - 1);
            Some(all.saturating_add(span).saturating_mul(element.size()))
        };
        let bytes = Role::ALL.into_iter().filter_map(bytes_of).fold(0, usize::saturating_add);
        // Each library has a result of its own, and may have packed weights.
        crate::memory::require([4, case.copies_of(bytes), bytes + 1024], format_args!("{call}"))?;
        let pattern = match case.initialization {
            Initialization::Hpl => Pattern::Uniform,
            Initialization::RandInt => Pattern::Integers,
            Initialization::TrigFloat => Pattern::Trigonometric,
        };
        let mut operands = Operands::draw(recipe, 1, pattern, spacing_of);
        if call.bias {
            // These fit every type that a peer may want its bias in.
            operands[Role::RowBias].fill(|row, _| ((row * 37 % 64) as f32 / 64.0 - 0.5).to_bits());
        }
        Ok(Self { call, passing, operands })
    }

    /// The bytes of its arrays.
    pub fn bytes(&self) -> usize {
        Role::ALL.iter().filter_map(|&role| Some(self.operands.get(role)?.bytes().len())).sum()
    }

    /// Whether it is one product with no more to it than gemm has.
    pub fn is_plain(&self) -> bool {
        let recipe = self.operands.recipe;
        let plain = Recipe::plain(recipe.sizes, recipe.factors.map(|it| it.element), recipe.result);
        recipe == Recipe { alpha: recipe.alpha, beta: recipe.beta, ..plain }
    }

    /// Whether an array lies by rows, and its leading dimension.
    pub fn lines_of(&self, role: Role) -> (bool, usize) {
        let (down, across) = self.operands[role].spacing.strides;
        let op = match role {
            Role::A => self.call.op_a,
            Role::B => self.call.op_b,
            _ => Op::NoTrans,
        };
        (op != Op::NoTrans, if op == Op::NoTrans { across } else { down } as usize)
    }
}

/// The factor on a side.
pub fn packed_role(side: Side) -> Role {
    if side == Side::Left { Role::A } else { Role::B }
}
