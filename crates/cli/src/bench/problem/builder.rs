//! Draws one problem's operands, and puts its arguments in the order of the routine's signature.

use super::arguments::Argument;
use super::array::{Array, ArrayLayout, Operand, Slot};
use super::{Form, band::Band, fortran::Returns};
use crate::bench::case::{Case, Initialization};
use anyhow::Result;
use ferroblas_flops::internal::{
    Access, Auxiliary, Domain, Factor, Parameter, Signature, Structure,
};
use ferroblas_flops::{Call, Routine, Scaling};
use ferroblas_host::{Layout, Scalar, Uplo};
use ferroblas_testkit::{
    Generator, Matrix, Part, Pattern, Placement, Stored, Value, check::Verdict,
};
use std::{any::Any, rc::Rc};

/// hipblas-bench's seed.
const SEED: u64 = 69069;

/// A call through the Rust API, which gives the routine's result or zero. It does the whole batch
/// if that is one call, and else the problem with the given index.
type Native = Box<dyn Fn(&[Slot], usize) -> ferroblas_host::Result<f64>>;

/// One problem.
pub struct Single {
    pub label: String,
    pub call: Call,
    pub symbol: String,
    /// Whether the symbol is CBLAS's, which takes integers by value.
    pub is_cblas: bool,
    pub returns: Returns,
    pub native: Option<Native>,
    pub arrays: Vec<Rc<dyn Array>>,
    /// Takes what the routine returned.
    pub check: Box<dyn Fn(f64) -> Verdict>,
    pub arguments: Vec<Argument>,
    /// The case, with the scalars that were passed.
    pub case: Case,
}

/// What the table of routines cannot supply comes from the methods here: scalars and operands.
/// Operands get their slots in the order in which they are passed.
pub struct Builder {
    pub case: Case,
    pub generator: Generator,
    pub form: Form,
    pub signature: &'static Signature,
    pub single: Single,
    scalars: Vec<(Factor, Box<dyn Any>)>,
    /// Each operand's name, and its argument.
    operands: Vec<(char, Argument)>,
    /// Whether this is the first problem of its batch, which gives the warnings.
    is_first: bool,
    /// The end of the label: what is not at its default.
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
        let single = Single {
            label: String::new(),
            call,
            symbol: String::new(),
            is_cblas: false,
            returns: Returns::Nothing,
            native: None,
            arrays: Vec::new(),
            check: Box::new(|_| unreachable!("`finish` sets it")),
            arguments: Vec::new(),
            case: case.clone(),
        };
        Ok(Self {
            case: case.clone(),
            generator: Generator::new(SEED + seed as u64, pattern),
            form,
            signature: Signature::of(routine),
            single,
            scalars: Vec::new(),
            operands: Vec::new(),
            is_first: seed == 0,
            notes: String::new(),
        })
    }

    pub fn routine(&self) -> Routine {
        self.single.call.routine
    }

    pub fn is_hermitian(&self) -> bool {
        self.signature.structure() == Structure::Hermitian
    }

    /// Passes a scalar.
    pub fn pass<V: Copy + 'static>(&mut self, factor: Factor, value: V) -> V {
        self.scalars.push((factor, Box::new(value)));
        value
    }

    /// Passes the case's alpha or beta as an `S`. For a real `S`, that is its real part.
    pub fn scalar_as<S: Value>(&mut self, factor: Factor) -> S {
        let Case { alpha, alphai, beta, betai, .. } = self.case;
        let value = if factor == Factor::Alpha { S::of(alpha, alphai) } else { S::of(beta, betai) };
        self.pass(factor, value)
    }

    /// Passes the case's alpha or beta in the type that the signature says.
    pub fn scalar<T: super::Tested>(&mut self, factor: Factor) -> T {
        match self.signature.scalar(factor).expect("the routine has this scalar") {
            Domain::Element => self.scalar_as(factor),
            Domain::Real => T::from_real(self.scalar_as(factor)),
        }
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
        let shrink = T::Wide::from_real(off_diagonal::<T>());
        Ok(Matrix::from_fn(n, n, |row, col| match drawn[(row, col)].widen() {
            entry if row == col => T::of(entry.re().signum(), 0.0),
            entry => T::narrow(entry * shrink),
        }))
    }

    /// The routine's band matrix, with `rows` rows. A triangular one is nearly diagonal too.
    pub fn draw_band<T: Value>(
        &mut self,
        rows: usize,
        (below, above): (usize, usize),
    ) -> Result<Band<T>> {
        let diagonals = self.general(below + above + 1, self.case.n)?;
        let drawn = Band { diagonals, rows, above, structure: self.signature.structure() };
        Ok(drawn.conditioned(self.case.diag, off_diagonal::<T>()))
    }

    /// Passes `part` of `matrix` as an array, with its leading dimension or increment if it has
    /// one.
    fn array<T: Value>(
        &mut self,
        name: char,
        matrix: &Matrix<T>,
        placement: Placement,
        step: Option<isize>,
        part: Part,
        access: Access,
    ) -> Rc<Operand<T>> {
        let (rows, cols, element) = (matrix.rows(), matrix.cols(), T::TYPE);
        let layout = ArrayLayout { name, rows, cols, step: step.unwrap_or(1), element, access };
        let operand = Rc::new(Operand::new(layout, Stored::new(matrix, placement, part)));
        let step = step.map(|step| Box::new(step as i32));
        self.operands.push((name, Argument::Array(self.single.arrays.len(), step)));
        self.single.arrays.push(operand.clone());
        operand
    }

    /// Passes a few numbers as an array.
    pub fn numbers<T: Value>(&mut self, numbers: &[T], access: Access) -> Rc<Operand<T>> {
        self.array('p', &Matrix::column(numbers), Placement::vector(1), None, Part::ALL, access)
    }

    /// Passes a solver's pivots.
    pub fn pivots(&mut self, bits: &[f32], access: Access) -> Rc<Operand<f32>> {
        self.array('i', &Matrix::column(bits), Placement::vector(1), None, Part::ALL, access)
    }

    /// A source of uniform numbers, whatever the case's initialisation is.
    pub fn uniform(&mut self) -> Generator {
        let drawn = self.generator.general::<f64>(3, 1);
        let seed =
            drawn.entries().iter().fold(SEED, |seed, it| seed.rotate_left(21) ^ it.to_bits());
        Generator::new(seed, Pattern::Uniform)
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
        Ok(self.array(name, matrix, placement, Some(leading as isize), part, access))
    }

    /// Passes `part` of a band matrix A, and its leading dimension.
    pub fn band<T: Value>(&mut self, band: &Band<T>, part: Part) -> Result<()> {
        self.dense('a', &band.poisoned(part), Part::ALL, Access::Read).map(drop)
    }

    /// Passes `part` of a packed matrix A.
    pub fn packed<T: Value>(
        &mut self,
        matrix: &Matrix<T>,
        uplo: Uplo,
        part: Part,
        access: Access,
    ) -> Rc<Operand<T>> {
        self.array('a', matrix, Placement::Packed(Layout::ColMajor, uplo), None, part, access)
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
        let may_repeat = access == Access::Read && self.routine().level() == 1;
        anyhow::ensure!(
            increment != 0 || may_repeat,
            "inc{name} may be 0 only for an input of Level 1"
        );
        self.reserve(len, increment.unsigned_abs().max(1))?;
        if increment != 1 {
            self.notes += &format!(" inc{name}={increment}");
        }
        let drawn = self.generator.general::<T>(len, 1);
        let vector = match increment {
            0 => Matrix::from_fn(len, 1, |_, _| drawn[(0, 0)]),
            _ => drawn,
        };
        let part = if read { Part::ALL } else { Part::NONE };
        let placement = Placement::vector(increment);
        let operand = self.array(name, &vector, placement, Some(increment), part, access);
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
    fn labelled(mut self, check: Box<dyn Fn(f64) -> Verdict>) -> Single {
        let call = self.single.call;
        let mut arguments: Vec<_> =
            self.signature.parameters.iter().map(|&it| self.take_argument(it)).collect();
        // CBLAS's complex dot also takes the place for its result.
        arguments.extend(self.operands.into_iter().map(|(_, argument)| argument));

        let name = call.routine.name(call.element).to_string();
        let letters: String = call.options().map(|(_, letter)| letter).collect();
        let sizes: Vec<_> = call.sizes().map(|(_, size)| size.to_string()).collect();
        let words = [name.clone(), letters, sizes.join("x")];
        let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
        let mut label = words.join(" ") + &self.notes;
        if call.output != call.element {
            label += &format!(" to {}", call.output);
        }
        let symbol = if self.single.is_cblas { format!("cblas_{name}_sub") } else { name + "_" };
        Single { label, symbol, check, arguments, case: self.case, ..self.single }
    }

    fn take_argument(&mut self, parameter: Parameter) -> Argument {
        fn take<K: PartialEq, V>(passed: &mut Vec<(K, V)>, key: K) -> V {
            let index = passed.iter().position(|(each, _)| *each == key);
            passed.remove(index.expect("every parameter of the signature was passed")).1
        }
        let call = &self.single.call;
        match parameter {
            Parameter::Choice(choice) => Argument::Choice(choice, Box::new(choice.of(call) as u8)),
            Parameter::Size(size) => Argument::Size(Box::new(size.of(call) as i32)),
            Parameter::Scalar(factor, _) => Argument::Scalar(take(&mut self.scalars, factor)),
            Parameter::Operand(operand) => take(&mut self.operands, operand.name),
            Parameter::Auxiliary(Auxiliary::Pivots) => take(&mut self.operands, 'i'),
            Parameter::Auxiliary(Auxiliary::One) => Argument::Size(Box::new(1)),
            Parameter::Auxiliary(Auxiliary::Info) => Argument::Info(Box::default()),
            Parameter::Auxiliary(Auxiliary::Workspace) => {
                // The problems of a batch all use the first one's.
                let len = if self.is_first { workspace_len(call) } else { 0 };
                // SAFETY: uninitialised memory is a valid `MaybeUninit`.
                let work = unsafe { Box::new_uninit_slice(len).assume_init() };
                Argument::Workspace(work, Box::new(len as i32))
            }
        }
    }
}

/// More workspace than any library asks for, so that none falls back to a slower way. Pages that
/// are not used cost nothing.
fn workspace_len(call: &Call) -> usize {
    const BLOCK: usize = 256;
    let side = call.m.max(call.n).max(call.k);
    (BLOCK * (side + 2 * BLOCK)).min(1 << 25).max(2 * side).min(i32::MAX as usize)
}

/// How large the rest of a triangle's row is beside its diagonal entry.
fn off_diagonal<T: Value>() -> f64 {
    if T::EPSILON > 1e-10 { 1e-2 } else { 1e-5 }
}

/// The access to an output, given the scalar that multiplies it.
pub fn scaled_by<T: Value>(scalar: T) -> Access {
    if scalar == T::default() { Access::Write } else { Access::Update }
}
