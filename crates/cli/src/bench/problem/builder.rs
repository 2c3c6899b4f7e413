//! Collects one problem's arguments in Fortran's order, drawing its operands on the way.

use super::array::{Access, Array, ArrayLayout, Operand, Slot, Storage};
use super::{Form, fortran::Returns};
use crate::bench::case::{Case, Initialization};
use anyhow::Result;
use ferroblas_flops::{Call, Routine, Scaling};
use ferroblas_host::{Layout, Scalar, Uplo};
use ferroblas_testkit::{
    Generator, Matrix, Part, Pattern, Placement, Stored, Value, check::Verdict,
};
use std::{any::Any, ffi::c_void, rc::Rc};

/// hipblas-bench's seed.
const SEED: u64 = 69069;

pub enum Argument {
    Scalar(Rc<dyn Any>),
    /// An integer that a CBLAS routine takes by value.
    Immediate(isize),
    Array(usize),
}

/// A call through the Rust API, which gives the routine's result or zero. In Level 3 it does the
/// whole batch, and else the problem with the given index.
type Native = Box<dyn Fn(&[Slot], usize) -> ferroblas_host::Result<f64>>;

/// One problem.
pub struct Single {
    pub label: String,
    pub call: Call,
    pub symbol: String,
    pub returns: Returns,
    pub native: Option<Native>,
    pub arrays: Vec<Rc<dyn Array>>,
    /// Takes what the routine returned.
    pub check: Box<dyn Fn(f64) -> Verdict>,
    pub arguments: Vec<Argument>,
    /// The case, with the scalars that were passed.
    pub case: Case,
}

impl Single {
    /// The Fortran arguments, for a problem whose arrays are in `slots`.
    pub fn arguments(&self, slots: &[Slot], problem: usize) -> Vec<*mut c_void> {
        let address = |argument: &Argument| match *argument {
            Argument::Scalar(ref value) => Rc::as_ptr(value).cast_mut().cast(),
            Argument::Immediate(value) => std::ptr::without_provenance_mut(value as usize),
            Argument::Array(index) => slots[index].address(problem).cast(),
        };
        self.arguments.iter().map(address).collect()
    }
}

pub struct Builder {
    pub case: Case,
    pub generator: Generator,
    pub form: Form,
    /// The symbol's name without its underscore.
    pub name: String,
    /// Whether integers go by value, as to a CBLAS routine.
    pub is_cblas: bool,
    pub single: Single,
    is_first: bool,
    letters: String,
    sizes: Vec<String>,
    notes: String,
}

impl Builder {
    pub fn new(case: &Case, routine: Routine, form: Form, seed: usize) -> Result<Self> {
        let pattern = match case.initialization {
            Initialization::Hpl => Pattern::Uniform,
            Initialization::RandInt => Pattern::Integers,
            Initialization::TrigFloat => Pattern::Trigonometric,
        };
        let (element, output) = case.types()?;
        let mut call = Call::new(routine, element, [case.m, case.n, case.k]);
        (call.output, call.kl, call.ku) = (output, case.kl, case.ku);
        (call.op_a, call.side, call.diag) = (case.transa, case.side, case.diag);
        (call.op_b, call.uplo) = (case.transb, case.uplo);
        let scaling = |re: f64, im: f64| match (re, if element.is_complex() { im } else { 0.0 }) {
            (0.0, 0.0) => Scaling::Zero,
            (1.0, 0.0) => Scaling::One,
            _ => Scaling::Other,
        };
        (call.alpha, call.beta) =
            (scaling(case.alpha, case.alphai), scaling(case.beta, case.betai));
        let [label, symbol, letters, notes] = Default::default();
        let (returns, check) = (Returns::Nothing, Box::new(|_| unreachable!("`finish` sets it")));
        let single = Single {
            label,
            call,
            symbol,
            returns,
            native: None,
            arrays: Vec::new(),
            check,
            arguments: Vec::new(),
            case: case.clone(),
        };
        Ok(Self {
            case: case.clone(),
            generator: Generator::new(SEED + seed as u64, pattern),
            form,
            name: routine.name(element).to_string(),
            is_cblas: false,
            single,
            is_first: seed == 0,
            letters,
            sizes: Vec::new(),
            notes,
        })
    }

    pub fn routine(&self) -> Routine {
        self.single.call.routine
    }

    /// Whether the routine is one of those whose names begin with `he`, `hb` or `hp`.
    pub fn is_hermitian(&self) -> bool {
        self.routine().as_str().starts_with('h')
    }

    /// Passes a value that the routine only reads.
    pub fn pass<V: Copy + 'static>(&mut self, value: V) -> V {
        self.single.arguments.push(Argument::Scalar(Rc::new(value)));
        value
    }

    fn integer(&mut self, value: isize) {
        if self.is_cblas {
            self.single.arguments.push(Argument::Immediate(value));
        } else {
            self.pass(value as i32);
        }
    }

    /// Passes the character arguments.
    pub fn options(&mut self, letters: &[char]) {
        for &letter in letters {
            self.letters.push(letter);
            self.pass(letter as u8);
        }
    }

    /// Passes the sizes.
    pub fn sizes(&mut self, sizes: &[usize]) {
        for &size in sizes {
            self.sizes.push(size.to_string());
            self.integer(size as isize);
        }
    }

    /// Passes alpha. For a real `T`, that is its real part.
    pub fn alpha<T: Value>(&mut self) -> T {
        self.pass(T::of(self.case.alpha, self.case.alphai))
    }

    pub fn beta<T: Value>(&mut self) -> T {
        self.pass(T::of(self.case.beta, self.case.betai))
    }

    /// Passes a scalar that is of the real type if `real`.
    pub fn scalar<T: super::Tested>(&mut self, real: bool, of: fn(&Case) -> (f64, f64)) -> T {
        let (re, im) = of(&self.case);
        if real { T::from_real(self.pass(T::Real::of(re, 0.0))) } else { self.pass(T::of(re, im)) }
    }

    /// Refuses, before the allocator would abort, an operand that spans `rows` by `cols` elements
    /// when there is no room for it and its copies.
    pub fn reserve(&self, rows: usize, cols: usize) -> Result<()> {
        let size = [rows, cols, 4 * self.single.call.element.size()];
        crate::memory::require(size, format_args!("an operand of {rows}x{cols}"))
    }

    pub fn general<T: Value>(&mut self, rows: usize, cols: usize) -> Result<Matrix<T>> {
        self.reserve(rows, cols)?;
        Ok(self.generator.general(rows, cols))
    }

    /// A factor of a general product. TF32 has the significant bits of an `f16`.
    pub fn factor<T: Value>(&mut self, rows: usize, cols: usize) -> Result<Matrix<T>> {
        if !self.case.tf32 || T::TYPE != ferroblas_host::ElementType::F32 {
            return self.general(rows, cols);
        }
        Ok(self.general::<ferroblas_host::f16>(rows, cols)?.map(|entry| T::of(entry.widen(), 0.0)))
    }

    pub fn mirrored<T: Value>(&mut self, hermitian: bool, n: usize) -> Result<Matrix<T>> {
        self.reserve(n, n)?;
        Ok(if hermitian { self.generator.hermitian(n) } else { self.generator.symmetric(n) })
    }

    /// A triangle whose eigenvalues have modulus one and which is nearly diagonal, so that a
    /// million products or solves in place drift to neither infinity nor subnormal numbers. Its
    /// other entries are still far larger than the rounding error of a check.
    pub fn triangular<T: Value>(&mut self, n: usize) -> Result<Matrix<T>> {
        self.reserve(n, n)?;
        let drawn = self.generator.triangular::<T>(n, self.case.uplo, self.case.diag);
        let shrink = T::Wide::from_real(if T::EPSILON > 1e-10 { 1e-2 } else { 1e-5 });
        Ok(Matrix::from_fn(n, n, |row, col| match drawn[(row, col)].widen() {
            entry if row == col => T::of(entry.re().signum(), 0.0),
            entry => T::narrow(entry * shrink),
        }))
    }

    /// Passes `part` of `matrix` as an array.
    fn array<T: Value>(
        &mut self,
        name: char,
        matrix: &Matrix<T>,
        placement: Placement,
        step: isize,
        part: Part,
        access: Access,
    ) -> Rc<Operand<T>> {
        let (rows, cols, element) = (matrix.rows(), matrix.cols(), T::TYPE);
        let layout = ArrayLayout { name, rows, cols, step, element, access };
        let operand = Rc::new(Operand::new(layout, Stored::new(matrix, placement, part)));
        self.single.arguments.push(Argument::Array(self.single.arrays.len()));
        self.single.arrays.push(operand.clone());
        operand
    }

    /// Passes a few numbers as an array.
    pub fn numbers<T: Value>(&mut self, numbers: &[T], access: Access) -> Rc<Operand<T>> {
        self.array('p', &Matrix::column(numbers), Placement::vector(1), 1, Part::ALL, access)
    }

    /// The leading dimension that the case gives operand `name`, raised to `least`.
    fn leading(&mut self, name: char, least: usize, cols: usize) -> Result<usize> {
        let least = least.max(1);
        let asked = self.case.leading_of(name).unwrap_or(least);
        if asked < least && self.is_first {
            let origin = &self.case.origin;
            crate::status::warn(format_args!("{origin}ld{name} is raised from {asked} to {least}"));
        } else if asked > least {
            self.notes += &format!(" ld{name}={asked}");
        }
        self.reserve(asked.max(least), cols)?;
        let call = &mut self.single.call;
        *match name {
            'a' => &mut call.lda,
            'b' => &mut call.ldb,
            _ => &mut call.ldc,
        } = asked.max(least);
        Ok(asked.max(least))
    }

    /// Passes `part` of `matrix` in column-major order, and its leading dimension.
    pub fn dense<T: Value>(
        &mut self,
        name: char,
        matrix: &Matrix<T>,
        part: Part,
        access: Access,
    ) -> Result<Rc<Operand<T>>> {
        let leading = self.leading(name, matrix.rows(), matrix.cols())?;
        let placement = Placement::dense(Layout::ColMajor, leading);
        let operand = self.array(name, matrix, placement, leading as isize, part, access);
        self.integer(leading as isize);
        Ok(operand)
    }

    /// The size to draw a side of the routine's matrix with. A band may be far too long to hold as
    /// a whole matrix, so unless it is to be checked, only a corner is drawn.
    pub fn drawn(&self, size: usize) -> usize {
        let is_band = Storage::of(self.routine()) == Storage::Band;
        if is_band && self.case.verify == 0 { size.min(2) } else { size }
    }

    /// Passes `part` of a band matrix A, or one that repeats its corner, and its leading dimension.
    pub fn band<T: Value>(
        &mut self,
        matrix: &Matrix<T>,
        (below, above): (usize, usize),
        part: Part,
    ) -> Result<Rc<Operand<T>>> {
        if self.case.verify == 0 {
            self.reserve(below + above + 1, self.case.n)?;
            let storage = Matrix::from_fn(below + above + 1, self.case.n, |diagonal, col| {
                let at = if diagonal == above { 0 } else { 1 + (diagonal + col) % 2 };
                matrix.entries().get(at).copied().unwrap_or_default()
            });
            return self.dense('a', &storage, Part::ALL, Access::Read);
        }
        let leading = self.leading('a', below + above + 1, matrix.cols())?;
        let placement = Placement::Band { layout: Layout::ColMajor, below, above, leading };
        let operand = self.array('a', matrix, placement, leading as isize, part, Access::Read);
        self.integer(leading as isize);
        Ok(operand)
    }

    /// Passes `part` of a packed matrix A.
    pub fn packed<T: Value>(
        &mut self,
        matrix: &Matrix<T>,
        uplo: Uplo,
        part: Part,
        access: Access,
    ) -> Rc<Operand<T>> {
        self.array('a', matrix, Placement::Packed(Layout::ColMajor, uplo), 0, part, access)
    }

    /// Draws and passes vector `x` or `y`, and its increment. It is NaN if it must not be `read`.
    pub fn vector<T: Value>(
        &mut self,
        name: char,
        len: usize,
        read: bool,
        access: Access,
    ) -> Result<(Matrix<T>, Rc<Operand<T>>)> {
        let increment = if name == 'x' { self.case.incx } else { self.case.incy } as isize;
        self.reserve(len, increment.unsigned_abs())?;
        if increment != 1 {
            self.notes += &format!(" inc{name}={increment}");
        }
        let (vector, part) =
            (self.generator.general(len, 1), if read { Part::ALL } else { Part::NONE });
        let operand =
            self.array(name, &vector, Placement::vector(increment), increment, part, access);
        self.integer(increment);
        Ok((vector, operand))
    }

    /// Sets the call through the Rust API, for batches and for routines that have no symbol. Its
    /// slots are the arrays in the order in which they were passed.
    pub fn native(&mut self, call: impl Fn(&[Slot], usize) -> ferroblas_host::Result + 'static) {
        self.single.native = Some(Box::new(move |slots, at| call(slots, at).map(|()| 0.0)));
    }

    /// The problem, with a check of what the routine returns and writes.
    pub fn finish(self, check: impl Fn(f64) -> Verdict + 'static) -> Result<Single> {
        Ok(self.labelled(Box::new(check)))
    }

    /// Apart from `finish`, so that it is compiled once.
    #[inline(never)]
    fn labelled(self, check: Box<dyn Fn(f64) -> Verdict>) -> Single {
        let Self { name, letters, sizes, mut notes, single, is_cblas, case, .. } = self;
        if single.call.output != single.call.element {
            notes += &format!(" to {}", single.call.output);
        }
        let words =
            [name.clone(), letters, sizes.join("x")].into_iter().filter(|word| !word.is_empty());
        let label = words.collect::<Vec<_>>().join(" ") + &notes;
        let symbol = if is_cblas { format!("cblas_{name}_sub") } else { format!("{name}_") };
        Single { label, symbol, check, case, ..single }
    }
}

/// The access to an output, given the scalar that multiplies it.
pub fn scaled_by<T: Value>(scalar: T) -> Access {
    if scalar == T::default() { Access::Write } else { Access::Update }
}
