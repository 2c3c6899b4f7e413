//! Collects a problem's arguments in order, drawing and storing its operands on the way.

use super::Problem;
use crate::bench::case::{Case, Initialization};
use anyhow::{Result, ensure};
use ferroblas_flops::Call;
use ferroblas_host::{ElementType, Layout};
use ferroblas_testkit::check::{Mismatch, Verdict};
use ferroblas_testkit::{Generator, Matrix, Part, Pattern, Placement, Stored, Value};
use std::{any::Any, cell::RefCell, ffi::c_void, rc::Rc};

/// hipblas-bench's seed.
const SEED: u64 = 69069;

/// An operand in memory.
pub struct Operand<T> {
    stored: RefCell<Stored<T>>,
    /// The first contents of an output.
    first: Option<Vec<T>>,
}

/// An operand of any type.
pub trait Array {
    fn restore(&self);
}

impl<T: Value> Array for Operand<T> {
    fn restore(&self) {
        if let Some(first) = &self.first {
            self.stored.borrow_mut().data_mut().copy_from_slice(first);
        }
    }
}

impl<T: Value> Operand<T> {
    /// What the operand holds now, if nothing around it was written.
    pub fn read(&self) -> Result<Matrix<T>, Mismatch> {
        self.stored.borrow().read()
    }
}

/// What a routine does with an operand.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Update,
    /// Written without being read, so it starts as NaN.
    Write,
}

pub struct Builder {
    pub case: Case,
    pub generator: Generator,
    element: ElementType,
    offset: usize,
    letters: String,
    sizes: Vec<String>,
    notes: String,
    arguments: Vec<*mut c_void>,
    scalars: Vec<Rc<dyn Any>>,
    arrays: Vec<Rc<dyn Array>>,
}

impl Builder {
    pub fn new(case: &Case, offset: usize) -> Result<Self> {
        let pattern = match case.initialization {
            Initialization::Hpl => Pattern::Uniform,
            Initialization::RandInt => Pattern::Integers,
            Initialization::TrigFloat => Pattern::Trigonometric,
        };
        Ok(Self {
            case: case.clone(),
            generator: Generator::new(SEED, pattern),
            element: case.types()?.0,
            offset,
            letters: String::new(),
            sizes: Vec::new(),
            notes: String::new(),
            arguments: Vec::new(),
            scalars: Vec::new(),
            arrays: Vec::new(),
        })
    }

    /// Passes a value that the routine only reads.
    pub fn pass<V: Copy + 'static>(&mut self, value: V) -> V {
        let kept = Rc::new(value);
        self.arguments.push(Rc::as_ptr(&kept).cast_mut().cast());
        self.scalars.push(kept);
        value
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
            self.pass(size as i32);
        }
    }

    pub fn alpha<T: Value>(&mut self) -> T {
        self.pass(T::of(self.case.alpha, self.case.alphai))
    }

    pub fn beta<T: Value>(&mut self) -> T {
        self.pass(T::of(self.case.beta, self.case.betai))
    }

    /// Refuses, before the allocator would abort, an operand that spans `rows` by `cols` elements
    /// when there is no room for it and its copies.
    pub fn reserve(&self, rows: usize, cols: usize) -> Result<()> {
        let bytes = rows.saturating_mul(cols).saturating_mul(4 * self.element.size());
        let fits = Vec::<u8>::new().try_reserve_exact(bytes).is_ok();
        ensure!(fits, "there is not enough memory for an operand of {rows}x{cols}");
        Ok(())
    }

    pub fn general<T: Value>(&mut self, rows: usize, cols: usize) -> Result<Matrix<T>> {
        self.reserve(rows, cols)?;
        Ok(self.generator.general(rows, cols))
    }

    /// Passes `part` of `matrix` as an array.
    pub fn array<T: Value>(
        &mut self,
        matrix: &Matrix<T>,
        placement: Placement,
        part: Part,
        access: Access,
    ) -> Rc<Operand<T>> {
        let mut stored = Stored::new(matrix, placement, part).shifted(self.offset / size_of::<T>());
        if access == Access::Write {
            stored.poison();
        }
        self.arguments.push(stored.data_mut().as_mut_ptr().cast());
        let first = (access != Access::Read).then(|| stored.data().to_vec());
        let operand = Rc::new(Operand { stored: RefCell::new(stored), first });
        self.arrays.push(operand.clone());
        operand
    }

    /// The leading dimension that the case gives operand `name`, raised to `least`.
    pub fn leading(&mut self, name: char, least: usize) -> usize {
        let asked = match name {
            'a' => self.case.lda,
            'b' => self.case.ldb,
            _ => self.case.ldc,
        };
        let (asked, least) = (asked.unwrap_or(least.max(1)), least.max(1));
        if asked < least {
            let origin = &self.case.origin;
            crate::status::warn(format_args!("{origin}ld{name} is raised from {asked} to {least}"));
        } else if asked > least {
            self.notes += &format!(" ld{name}={asked}");
        }
        asked.max(least)
    }

    /// Passes `part` of `matrix` in column-major order, and its leading dimension.
    pub fn dense<T: Value>(
        &mut self,
        name: char,
        matrix: &Matrix<T>,
        part: Part,
        access: Access,
    ) -> Result<Rc<Operand<T>>> {
        let leading = self.leading(name, matrix.rows());
        self.reserve(leading, matrix.cols())?;
        let operand = self.array(matrix, Placement::dense(Layout::ColMajor, leading), part, access);
        self.pass(leading as i32);
        Ok(operand)
    }

    /// The problem, as a call of the routine `name` with the element type's letter before it.
    pub fn finish(self, name: &str, call: Call, check: impl Fn() -> Verdict + 'static) -> Problem {
        let Self { element, letters, sizes, notes, arguments, scalars, arrays, .. } = self;
        let name = format!("{}{name}", element.prefix());
        let words = [name.as_str(), &letters, &sizes.join("x")].map(String::from);
        let label = words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        let (symbol, cost, check) = (format!("{name}_"), call.cost(), Box::new(check));
        Problem { label: label + &notes, element, cost, symbol, arguments, scalars, arrays, check }
    }
}

/// The part of an input that may be read, given the scalar that multiplies it.
pub fn unless_zero<T: Value>(scalar: T, part: Part) -> Part {
    if scalar == T::default() { Part::NONE } else { part }
}

/// The access to an output, given the scalar that multiplies it.
pub fn scaled_by<T: Value>(scalar: T) -> Access {
    if scalar == T::default() { Access::Write } else { Access::Update }
}
