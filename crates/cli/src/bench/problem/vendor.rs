//! A problem as calls of cuBLAS.

use super::builder::Argument;
use super::{Form, Problem, fortran::Returns, resident::Mirror};
use crate::bench::cublas::{Cublas, Symbol};
use anyhow::{Context, Result};
use ferroblas_device::{Buffer, ElementType};
use ferroblas_flops::Routine::*;
use std::rc::Rc;

/// `CUBLAS_COMPUTE_32F` and `CUBLAS_GEMM_DEFAULT`.
const SUMS_IN_F32: usize = 68;
const ANY_ALGORITHM: usize = usize::MAX;

/// The calls that solve a problem.
pub struct VendorCalls {
    symbol: Symbol,
    calls: Vec<Vec<usize>>,
    returns: Returns,
    set_mode: (Symbol, [usize; 2]),
    /// The tables of addresses that the calls refer to.
    _tables: Vec<Buffer<f64>>,
}

/// An option as cuBLAS numbers it.
fn code((name, letter): (&str, char)) -> usize {
    let letters = match name {
        "side" => "LR",
        "uplo" => "LU",
        "diag" => "NU",
        _ => "NTC",
    };
    letters.find(letter).expect("it is one of them")
}

impl Problem {
    /// The arguments of one problem of the batch, in BLAS's order, after the handle.
    fn vendor_arguments(
        &self,
        handle: usize,
        mirrors: &[Box<dyn Mirror>],
        problem: usize,
    ) -> Vec<usize> {
        let (single, mut options) = (&self.singles[0], self.singles[0].call.options());
        let word = |argument: &Argument| match argument {
            Argument::Immediate(value) => *value as usize,
            Argument::Array(index) => {
                let slot = &self.slots[*index];
                mirrors[*index].address() + problem * slot.stride() * slot.layout().element.size()
            }
            Argument::Scalar(value) if value.is::<u8>() => options.next().map_or(0, code),
            Argument::Scalar(value) => match value.downcast_ref::<i32>() {
                Some(&integer) => integer as usize,
                None => Rc::as_ptr(value).cast::<()>() as usize,
            },
        };
        let mut words: Vec<_> =
            [handle].into_iter().chain(single.arguments.iter().map(word)).collect();
        match single.call.routine {
            // Its result is a third matrix, which may be the second.
            Trmm => words.extend_from_within(10..),
            // Its beta stands before B.
            Geam => words[6..9].rotate_left(1),
            _ => {}
        }
        words
    }

    /// `None` if cuBLAS lacks the routine.
    pub fn vendor_calls(
        &self,
        cublas: &Cublas,
        mirrors: &[Box<dyn Mirror>],
    ) -> Result<Option<VendorCalls>> {
        let (single, count, mut tables) = (&self.singles[0], self.arguments.len(), Vec::new());
        let (call, arguments) =
            (single.call, |problem| self.vendor_arguments(cublas.handle, mirrors, problem));
        let (mut name, mut words) = (call.routine.name(call.element).to_string(), arguments(0));
        let (is_narrow, is_batch) = (call.element.size() == 2, self.form != Form::Single);
        let calls = if call.routine == Gemm && (is_narrow || is_batch) {
            // Each matrix is followed by its type if that is not in the name, and by its stride.
            for (slot, at) in self.slots.iter().zip([7, 9, 12]).rev() {
                let kind = match slot.layout().element {
                    ElementType::F16 => 2,
                    ElementType::Bf16 => 14,
                    _ => 0,
                };
                words.splice(at + 2..at + 2, is_batch.then_some(slot.stride()));
                words.splice(at + 1..at + 1, is_narrow.then_some(kind));
            }
            words.extend(is_batch.then_some(count).into_iter().chain([SUMS_IN_F32, ANY_ALGORITHM]));
            let form = if is_batch { "StridedBatched" } else { "" };
            name = if is_narrow { format!("gemm{form}Ex") } else { name + form };
            vec![words]
        } else if call.routine == Trsm && is_batch {
            for at in [8, 10] {
                let addresses =
                    (0..count).map(|problem| f64::from_bits(arguments(problem)[at] as u64));
                let table = cublas.queue.upload(&addresses.collect::<Vec<_>>())?;
                words[at] = table.as_raw() as usize;
                tables.push(table);
            }
            name += "Batched";
            words.push(count);
            vec![words]
        } else {
            (0..count).map(arguments).collect()
        };
        // These routines' scalars are among the arrays.
        let on_device =
            matches!(call.routine, Rotg | Rotm | Rotmg) || single.symbol.ends_with("_sub");
        let set_mode = (
            cublas.symbol("setPointerMode").context("it is no cuBLAS")?,
            [cublas.handle, on_device.into()],
        );
        let returns = single.returns;
        Ok(cublas.symbol(&name).map(|symbol| VendorCalls {
            symbol,
            calls,
            returns,
            set_mode,
            _tables: tables,
        }))
    }
}

impl VendorCalls {
    /// Makes the calls, and gives the last result or zero.
    pub fn run(&self) -> Result<f64> {
        let mut result = 0u64;
        // SAFETY: the arguments were built for these functions, over buffers that are still there.
        // One that has a result takes its address last.
        unsafe {
            self.set_mode.0.call(&self.set_mode.1)?;
            for words in &self.calls {
                self.symbol.call(&[words, &[&raw mut result as usize][..]].concat())?;
            }
        }
        Ok(match self.returns {
            Returns::Nothing => 0.0,
            Returns::Single => f32::from_bits(result as u32).into(),
            Returns::Double => f64::from_bits(result),
            Returns::Integer => result as f64,
        })
    }
}
