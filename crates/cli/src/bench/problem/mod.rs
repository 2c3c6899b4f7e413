//! Turns a case into a call that can be made, repeated and checked.

mod builder;
mod fortran;
mod level3;

use super::{case::Case, library::Library};
use anyhow::{Result, bail};
use builder::{Array, Builder};
use ferroblas_flops::Cost;
use ferroblas_host::{ElementType, c32, c64};
use ferroblas_testkit::check::Verdict;
use std::{any::Any, ffi::c_void, rc::Rc};

/// A call with its operands.
pub struct Problem {
    pub label: String,
    pub element: ElementType,
    pub cost: Cost,
    symbol: String,
    /// Pointers into `scalars` and `arrays`, in the Fortran routine's order.
    arguments: Vec<*mut c_void>,
    #[expect(dead_code, reason = "owns what `arguments` point to")]
    scalars: Vec<Rc<dyn Any>>,
    arrays: Vec<Rc<dyn Array>>,
    check: Box<dyn Fn() -> Verdict>,
}

/// A library's function for a problem.
#[derive(Clone, Copy)]
pub struct Entry(*const ());

impl Problem {
    pub fn entry(&self, library: &Library) -> Option<Entry> {
        library.symbol(&self.symbol).map(Entry)
    }

    /// Gives the outputs their first values again.
    pub fn restore(&mut self) {
        self.arrays.iter().for_each(|array| array.restore());
    }

    /// Makes the call `count` times.
    pub fn call(&mut self, entry: Entry, count: u32) {
        // SAFETY: the entry is the BLAS routine for which the arguments were built.
        unsafe { fortran::call(entry.0, &self.arguments, count) }
    }

    /// Makes the call once, on fresh operands, and checks the result.
    pub fn verify(&mut self, entry: Entry) -> Verdict {
        self.restore();
        self.call(entry, 1);
        (self.check)()
    }
}

type Build = fn(Builder) -> Result<Problem>;

fn builder_for(case: &Case) -> Result<Build> {
    let (routine, (input, output)) = (case.routine(), case.types()?);
    let routine = routine.strip_suffix("_ex").unwrap_or(routine);
    let build = match input {
        _ if input != output => None,
        ElementType::F32 => level3::find::<f32>(routine),
        ElementType::F64 => level3::find::<f64>(routine),
        ElementType::C32 => level3::find::<c32>(routine),
        ElementType::C64 => level3::find::<c64>(routine),
        _ => None,
    };
    let Some(build) = build else {
        let result =
            if input == output { String::new() } else { format!(" with a result in {output}") };
        bail!("there is no routine {} for {input}{result}", case.routine());
    };
    Ok(build)
}

pub fn check_supported(case: &Case) -> Result<()> {
    builder_for(case).map(drop)
}

/// Draws the operands, which start `offset` bytes past a cache line.
pub fn build(case: &Case, offset: usize) -> Result<Problem> {
    builder_for(case)?(Builder::new(case, offset)?)
}
