//! One call of `matmul`, as the code behind the host's and the devices' functions sees it.

use super::{Activation, Epilogue, Factor, epilogue::Addend, factor::Blocks};
use crate::{Element, ElementType, Error, Result, Shape, shape::check};

/// A matrix, or a strided batch of them, whose element type is a value.
pub trait Array: Copy {
    /// The type of its entries.
    fn element(&self) -> ElementType;
    /// The shape of one matrix, in elements.
    fn shape(&self) -> Shape;
    /// The number of matrices, if it is a batch.
    fn count(&self) -> Option<usize>;
    /// The transpose of each.
    #[must_use]
    fn t(self) -> Self;
}

/// A view that can be made an [`Array`].
pub trait Erase<A> {
    /// The type of its entries.
    type Element: Element;
    /// The same entries. A vector is one column.
    fn erase(self) -> A;
}

/// A factor with a row for each line along k: A itself, or the transpose of B.
#[derive(Clone, Copy, Debug)]
pub struct Lines<A> {
    /// What is stored.
    pub entries: A,
    /// What each entry is multiplied by, after its zero point is subtracted.
    pub scales: Option<Blocks<A>>,
    /// What is subtracted from each entry.
    pub zero_points: Option<Blocks<A>>,
}

impl<A: Array> Lines<A> {
    fn of(Factor { entries, scales, zero_points }: Factor<A>) -> Self {
        Self { entries, scales, zero_points }
    }

    /// The shape in numbers, of which an element may hold two.
    pub fn shape(&self) -> Shape {
        let Shape { rows, cols } = self.entries.shape();
        Shape::new(rows, cols.saturating_mul(self.entries.element().numbers()))
    }

    /// The scales, if they are applied to the finished sums.
    pub fn outer_scales(&self) -> Option<Blocks<A>> {
        self.scales.filter(|it| it.are_per_line() && it.values.element() == ElementType::F32)
    }

    /// The scales, if they are applied to the entries before those are multiplied.
    pub fn inner_scales(&self) -> Option<Blocks<A>> {
        self.scales.filter(|_| self.outer_scales().is_none())
    }

    /// The largest magnitude of an integer entry, less any zero point.
    fn largest_integer(&self) -> usize {
        let is_centred = self.entries.element() == ElementType::I8 && self.zero_points.is_none();
        if is_centred { 128 } else { 255 }
    }

    /// Whether it can be multiplied in integers, with its scales and zero points applied
    /// afterwards.
    pub fn suits_integers(&self) -> bool {
        self.entries.element().is_integer()
            && self.inner_scales().is_none()
            && self.zero_points.is_none_or(|it| it.are_per_line())
    }

    /// `names` are those of the entries, the scales and the zero points.
    fn map<B>(self, names: [&'static str; 3], change: &mut impl FnMut(Name, A) -> B) -> Lines<B> {
        let entries = change(names[0], self.entries);
        let mut blocks =
            |name, it: Blocks<A>| Blocks { values: change(name, it.values), size: it.size };
        Lines {
            entries,
            scales: self.scales.map(|it| blocks(names[1], it)),
            zero_points: self.zero_points.map(|it| blocks(names[2], it)),
        }
    }

    /// `as_passed` undoes the transpose of B, for messages.
    fn check(&self, routine: Name, names: [Name; 3], as_passed: fn(Shape) -> Shape) -> Result {
        let element = self.entries.element();
        let fits = |it: Blocks<A>| element.is_integer() && it.values.element() == element;
        require(
            routine,
            self.zero_points.is_none_or(fits),
            "zero points are for a factor of i8 or u8, and must have its type",
        )?;
        for (name, blocks) in [(names[1], self.scales), (names[2], self.zero_points)] {
            let Some(Blocks { values, size }) = blocks else { continue };
            require(routine, !size.is_empty(), "a block cannot have a side of zero")?;
            let count = |len: usize, side| match side {
                Blocks::<A>::WHOLE => 1,
                _ => len.div_ceil(side),
            };
            let Shape { rows, cols } = self.shape();
            let needed = Shape::new(count(rows, size.rows), count(cols, size.cols));
            let needed = ("its required size", as_passed(needed));
            check::same(routine, (name, as_passed(values.shape())), needed)?;
        }
        Ok(())
    }
}

type Name = &'static str;

/// The planners compute the bytes of a padded, widened line without checks. Only a view with a
/// stride of zero can be longer than this.
const MAX_K: usize = usize::MAX / 16;

const A_NAMES: [Name; 3] = ["a", "a's scales", "a's zero points"];
const B_NAMES: [Name; 3] = ["b", "b's scales", "b's zero points"];

/// Returns [`Error::Unsupported`] unless `holds`.
pub fn require(routine: Name, holds: bool, cause: &'static str) -> Result {
    if holds { Ok(()) } else { Err(Error::Unsupported { routine, cause }) }
}

/// `D = result_scale * activation(alpha A Bᵀ + beta C + bias) + result_zero_point`
///
/// The `b` here is the transpose of the caller's, so that the rows of both factors run along k.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Problem<A> {
    pub a: Lines<A>,
    pub b: Lines<A>,
    pub alpha: f32,
    pub beta: f32,
    pub addend: Addend<A>,
    /// At most one bias is there. Either is a column.
    pub row_bias: Option<A>,
    pub col_bias: Option<A>,
    pub activation: Activation,
    pub result_scale: f32,
    pub result_zero_point: i32,
    pub d: A,
}

impl<A: Array> Problem<A> {
    /// The problem that these arguments ask for, which is not yet checked.
    pub fn new(a: Factor<A>, b: Factor<A>, epilogue: Epilogue<A>, d: A) -> Self {
        Self {
            a: Lines::of(a),
            b: Lines::of(b.t()),
            alpha: epilogue.alpha,
            beta: epilogue.beta,
            addend: epilogue.addend,
            row_bias: epilogue.row_bias,
            col_bias: epilogue.col_bias,
            activation: epilogue.activation,
            result_scale: epilogue.result_scale,
            result_zero_point: epilogue.result_zero_point,
            d,
        }
    }

    /// `[m, n, k]`.
    pub fn sizes(&self) -> [usize; 3] {
        [self.d.shape().rows, self.d.shape().cols, self.a.shape().cols]
    }

    /// Whether there is a product to add, so that the factors are read.
    pub fn has_sums(&self) -> bool {
        self.alpha != 0.0 && self.a.shape().cols > 0
    }

    /// The matrix that beta multiplies, if one is read.
    pub fn c(&self) -> Option<A> {
        match self.addend {
            Addend::Result if self.beta != 0.0 => Some(self.d),
            Addend::Matrix(c) if self.beta != 0.0 => Some(c),
            _ => None,
        }
    }

    /// Whether the sums are exact, in `i32`. Otherwise they are in `f32`. Only a D of `i32` is
    /// promised to wrap, so for any other they must be too short to overflow.
    pub fn has_integer_sums(&self) -> bool {
        let largest_term = self.a.largest_integer() * self.b.largest_integer();
        let cannot_overflow = self.a.shape().cols <= i32::MAX as usize / largest_term;
        self.a.suits_integers()
            && self.b.suits_integers()
            && (cannot_overflow || self.d.element() == ElementType::I32)
    }

    /// Whether the result is scaled or shifted after the activation.
    pub fn requantizes(&self) -> bool {
        self.result_scale != 1.0 || self.result_zero_point != 0
    }

    /// Whether the epilogue does no more than `alpha A B + beta C`, and no factor has scales.
    pub fn has_gemm_epilogue(&self) -> bool {
        self.a.scales.or(self.b.scales).is_none()
            && self.row_bias.or(self.col_bias).is_none()
            && self.activation == Activation::Identity
            && !self.requantizes()
    }

    /// The same problem as `Dᵀ = Bᵀ Aᵀ`.
    #[must_use]
    pub fn transposed(self) -> Self {
        let addend = match self.addend {
            Addend::Matrix(c) => Addend::Matrix(c.t()),
            other => other,
        };
        let Self { a, b, row_bias, col_bias, d, .. } = self;
        Self { a: b, b: a, addend, row_bias: col_bias, col_bias: row_bias, d: d.t(), ..self }
    }

    /// The same problem with each array changed. They are taken in a fixed order, and D is the
    /// last.
    pub fn map<B>(self, mut change: impl FnMut(Name, A) -> B) -> Problem<B> {
        Problem {
            a: self.a.map(A_NAMES, &mut change),
            b: self.b.map(B_NAMES, &mut change),
            alpha: self.alpha,
            beta: self.beta,
            addend: match self.addend {
                Addend::Nothing => Addend::Nothing,
                Addend::Result => Addend::Result,
                Addend::Matrix(c) => Addend::Matrix(change("c", c)),
            },
            row_bias: self.row_bias.map(|bias| change("the row bias", bias)),
            col_bias: self.col_bias.map(|bias| change("the column bias", bias)),
            activation: self.activation,
            result_scale: self.result_scale,
            result_zero_point: self.result_zero_point,
            d: change("d", self.d),
        }
    }

    /// Whether it differs from another in nothing but what its arrays are.
    pub fn has_settings_of(&self, other: &Self) -> bool {
        let settings = |it: &Self| {
            let blocks = [it.a.scales, it.a.zero_points, it.b.scales, it.b.zero_points];
            (
                blocks.map(|blocks| blocks.map(|blocks| blocks.size)),
                [it.alpha, it.beta, it.result_scale].map(f32::to_bits),
                core::mem::discriminant(&it.addend),
                [it.row_bias.is_some(), it.col_bias.is_some()],
                (it.activation, it.result_zero_point),
            )
        };
        settings(self) == settings(other)
    }

    /// Checks everything about a call with `count` problems.
    pub fn check(&self, routine: Name, count: usize) -> Result {
        let mut counts = Ok(());
        self.map(|name, array| {
            counts = counts.clone().and(check::count(routine, name, array.count(), count));
        });
        counts?;
        let d = ("d", self.d.shape());
        let has_pairs = |factor: &Lines<A>| factor.entries.element().numbers() > 1;
        let a_name = if has_pairs(&self.a) { "a, with two numbers to an element," } else { "a" };
        let b_name = if has_pairs(&self.b) { "b, with two numbers to an element," } else { "b" };
        check::product(routine, (a_name, self.a.shape()), (b_name, self.b.shape().t()), d)?;
        let is_short = self.a.shape().cols <= MAX_K || d.1.is_empty();
        require(routine, is_short, "k is over usize::MAX / 16")?;
        self.a.check(routine, A_NAMES, |shape| shape)?;
        self.b.check(routine, B_NAMES, Shape::t)?;
        if let Addend::Matrix(c) = self.addend {
            check::same(routine, ("c", c.shape()), d)?;
        }
        for (name, bias, len) in [
            ("the row bias", self.row_bias, d.1.rows),
            ("the column bias", self.col_bias, d.1.cols),
        ] {
            let shape = bias.map_or(Shape::new(len, 1), |bias| bias.shape());
            check::that(routine, shape == Shape::new(len, 1), (name, shape), d)?;
        }
        if self.d.element() == ElementType::I32 { self.check_exact(routine) } else { Ok(()) }
    }

    fn check_exact(&self, routine: Name) -> Result {
        require(
            routine,
            self.has_integer_sums(),
            "a result in i32 needs two factors of i8 or u8, without scales or zero points for blocks",
        )?;
        require(
            routine,
            self.has_gemm_epilogue(),
            "a result in i32 takes no scales, bias or activation: use f32, or add the bias as C",
        )?;
        let is_whole = |scalar: f32| f64::from(scalar as i32) == f64::from(scalar);
        require(
            routine,
            is_whole(self.alpha) && is_whole(self.beta),
            "a result in i32 needs an alpha and a beta that an i32 can hold",
        )?;
        let c_is_i32 = self.c().is_none_or(|c| c.element() == ElementType::I32);
        require(routine, c_is_i32, "a result in i32 needs a C of i32")
    }
}
