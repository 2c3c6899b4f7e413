//! Turns a case into a call that can be made, repeated and checked.

mod array;
mod builder;
mod entry;
mod fortran;
mod level1;
mod level2;
mod level3;
mod mixed;
mod resident;
mod vendor;

pub use entry::Entry;

use super::case::Case;
use anyhow::{Result, bail, ensure};
use array::{Array, Slot};
use builder::{Builder, Single};
use ferroblas_flops::{Call, Routine};
use ferroblas_host::{ElementType, bf16, c32, c64, f16};
use ferroblas_testkit::{Tested, check::Mismatch, check::Verdict};
use std::ffi::c_void;

/// The different problems that a batch cycles through. A prime, so that no likely mistake in a
/// stride lands on an equal one.
const DISTINCT: usize = 13;

/// A call with its operands: one problem, or a batch.
pub struct Problem {
    pub label: String,
    pub call: Call,
    /// The distinct problems, which own the scalars and do the checking.
    singles: Vec<Single>,
    /// The memory that calls work on, an array for each operand.
    slots: Vec<Slot>,
    /// The Fortran arguments of each problem in the batch.
    arguments: Vec<Vec<*mut c_void>>,
    form: Form,
}

impl Problem {
    /// The bytes of its operands.
    pub fn bytes(&self) -> usize {
        self.slots.iter().map(|slot| slot.with_margins::<u8>().len()).sum()
    }

    /// Makes the call once, on fresh operands, and checks every result.
    pub fn verify(&mut self, entry: &mut Entry) -> Result<Verdict> {
        self.restore(entry)?;
        let returned = self.call(entry, 1)?;
        self.fetch(entry)?;
        Ok(self.judge(returned))
    }

    fn judge(&self, returned: f64) -> Verdict {
        for problem in 0..self.arguments.len() {
            let single = &self.singles[problem % self.singles.len()];
            let within = |why| {
                if self.form != Form::Single {
                    Mismatch::new(format!("problem {problem}: {why}"))
                } else {
                    why
                }
            };
            for (slot, array) in self.slots.iter().zip(&single.arrays) {
                slot.hand_back(problem, &**array).map_err(within)?;
            }
            (single.check)(returned).map_err(within)?;
        }
        Ok(())
    }
}

type Build = fn(Builder) -> Result<Single>;

/// How a case's problems are passed.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Single,
    Strided,
    Lists,
}

fn parse(case: &Case) -> Result<(Routine, Form, Build)> {
    let has_file = case.other.yaml.is_some() || case.other.data.is_some();
    ensure!(!has_file, "there is no reader for --yaml or --data; --replay reads lines of flags");
    let (input, output) = case.types()?;
    let name = case.routine().strip_suffix("_ex").unwrap_or(case.routine());
    let (name, form) = match (name.strip_suffix("_strided_batched"), name.strip_suffix("_batched"))
    {
        (Some(name), _) => (name, Form::Strided),
        (_, Some(name)) => (name, Form::Lists),
        _ => (name, Form::Single),
    };
    let routine = match name {
        // hipBLAS's names, in which a plain dot does not conjugate.
        "dot" => Some(Routine::Dotu),
        "dotc" => Some(Routine::Dot),
        "gerc" => Some(Routine::Ger),
        "scal" if case.has_real_part() => Some(Routine::ScalReal),
        "gemmt" => Some(Routine::Gemmtr),
        _ => name.parse().ok(),
    };
    fn standard<T: Tested>(routine: Routine) -> Option<Build> {
        [level1::find::<T>, level2::find::<T>, level3::find::<T>][usize::from(routine.level()) - 1](
            routine,
        )
    }
    let found = routine
        .filter(|it| form == Form::Single || it.level() == 3 || input.size() > 2)
        .and_then(|routine| {
            let find = match (input, output) {
                (ElementType::F16, ElementType::F16) => mixed::find::<f16, f16>,
                (ElementType::F16, ElementType::F32) => mixed::find::<f16, f32>,
                (ElementType::Bf16, ElementType::Bf16) => mixed::find::<bf16, bf16>,
                (ElementType::Bf16, ElementType::F32) => mixed::find::<bf16, f32>,
                (ElementType::F32, ElementType::F32) => standard::<f32>,
                (ElementType::F64, ElementType::F64) => standard::<f64>,
                (ElementType::C32, ElementType::C32) => standard::<c32>,
                (ElementType::C64, ElementType::C64) => standard::<c64>,
                _ => return None,
            };
            Some((routine, form, find(routine)?))
        });
    let Some(found) = found else {
        let result =
            if input == output { String::new() } else { format!(" with a result in {output}") };
        bail!("there is no routine {} for {input}{result}", case.routine());
    };
    Ok(found)
}

/// Draws the operands, which start `offset` bytes past a cache line.
pub fn build(case: &Case, offset: usize) -> Result<Problem> {
    let (routine, form, build) = parse(case)?;
    let count = if form == Form::Single { 1 } else { case.batch_count };
    ensure!(count > 0, "an empty batch has nothing to time");
    let stride = |array: &dyn Array| {
        if form == Form::Strided { case.stride_of(array.layout().name) } else { None }
    };
    // A stride of zero shares an operand, and then the problems cannot differ.
    let shares = form == Form::Strided && "abxy".chars().any(|it| case.stride_of(it) == Some(0));
    // Nor can they if only the last one's returned number is seen.
    let seeds = 0..if shares || routine.level() == 1 { 1 } else { count.min(DISTINCT) };
    let singles = seeds
        .map(|seed| build(Builder::new(case, routine, form, seed)?))
        .collect::<Result<Vec<_>>>()?;

    let first = &singles[0];
    // Each problem has a vector of addresses, to which the allocator adds two words.
    crate::memory::require([count, first.arguments.len() + 5, size_of::<usize>()], "the batch")?;
    let slot = |index: usize| {
        let array = |problem: usize| &*singles[problem % singles.len()].arrays[index];
        Slot::new(array, count, stride(array(0)), offset)
    };
    let slots = (0..first.arrays.len()).map(slot).collect::<Result<Vec<_>>>()?;
    let arguments = (0..count).map(|problem| first.arguments(&slots, problem)).collect();
    let (mut call, mut label) = (first.call, first.label.clone());
    call.batch = count;
    if form != Form::Single {
        label += &format!(" {}={count}", if form == Form::Lists { "list" } else { "batch" });
    }
    Ok(Problem { label, call, singles, slots, arguments, form })
}
