//! A batch as one call of a peer on the host. MKL gave these functions their signatures, and
//! OpenBLAS and AOCL follow it.

use super::arguments::{Argument, Word, by_reference, by_value, words};
use super::array::Slot;
use super::{Form, Problem};
use crate::bench::library::Library;
use ferroblas_flops::Routine::{self, *};
use std::any::Any;

/// The routines whose batch functions are known to take the single call's arguments, in order.
const BATCHED: [Routine; 6] = [Gemm, Syrk, Trsm, Gemv, Axpy, Copy];
const CBLAS_COL_MAJOR: isize = 102;
const CBLAS_NO_TRANS: usize = 111;

/// A function, and its arguments for a whole batch.
pub struct PeerBatch {
    pub function: *const (),
    pub words: Vec<Word>,
    /// What the words point to, beside the problem's own arguments.
    storage: Vec<Box<dyn Any>>,
}

impl PeerBatch {
    fn new(function: *const ()) -> Self {
        Self { function, words: Vec::new(), storage: Vec::new() }
    }

    /// The address of `values`, which last as long as the call.
    fn keep<T: 'static>(&mut self, values: Vec<T>) -> Word {
        let address = by_reference(&values[..]);
        self.storage.push(Box::new(values));
        address
    }
}

impl Problem {
    /// The peer's batch call, if this is a batch and the peer has one for it.
    pub(super) fn peer_batch(&self, peer: &Library) -> Option<PeerBatch> {
        if self.form == Form::Single || !BATCHED.contains(&self.call.routine) {
            return None;
        }
        let name = self.call.routine.name(self.call.element);
        let strided = || self.strided(peer.symbol(&format!("{name}_batch_strided_"))?);
        let grouped = || Some(self.grouped(peer.symbol(&format!("{name}_batch_"))?));
        let grouped_in_c = || self.grouped_gemm_in_c(peer.symbol(&format!("cblas_{name}_batch"))?);
        strided().or_else(grouped).or_else(grouped_in_c)
    }

    /// Each operand is followed by its stride, and the number of problems comes last. Those strides
    /// must have 32 bits, and be at least the size of a whole operand.
    fn strided(&self, function: *const ()) -> Option<PeerBatch> {
        let fits = |slot: &Slot| {
            let whole = slot.layout().step.unsigned_abs() * slot.layout().cols;
            (whole..=i32::MAX as usize).contains(&slot.stride())
        };
        if self.form != Form::Strided || !self.slots.iter().all(fits) {
            return None;
        }
        let mut call = PeerBatch::new(function);
        let mut words = words(&self.singles[0].arguments, false, &self.slots, |slot| {
            (slot.address(0).cast(), Some(call.keep(vec![slot.stride() as i32])))
        });
        words.push(call.keep(vec![self.call.batch as i32]));
        Some(PeerBatch { words, ..call })
    }

    /// Each operand is a table of addresses. All other arguments are arrays with an entry for each
    /// group, and there is one group. The number of groups and their sizes come last.
    fn grouped(&self, function: *const ()) -> PeerBatch {
        let mut call = PeerBatch::new(function);
        let mut words = words(&self.singles[0].arguments, false, &self.slots, |slot| {
            (call.keep((0..slot.count()).map(|problem| slot.address(problem)).collect()), None)
        });
        words.extend([call.keep(vec![1]), call.keep(vec![self.call.batch as i32])]);
        PeerBatch { words, ..call }
    }

    /// CBLAS has a layout first, enums for the transposes, and the number of groups by value.
    fn grouped_gemm_in_c(&self, function: *const ()) -> Option<PeerBatch> {
        let [Argument::Choice(_, transa), Argument::Choice(_, transb), ..] =
            &self.singles[0].arguments[..]
        else {
            return None;
        };
        (self.call.routine == Gemm).then_some(())?;
        let mut call = self.grouped(function);
        let mut words = vec![by_value(CBLAS_COL_MAJOR)];
        for letter in [transa, transb] {
            let code = CBLAS_NO_TRANS + "NTC".find(char::from(**letter))?;
            words.push(call.keep(vec![code as i32]));
        }
        let [_transa, _transb, shared @ .., _group_count, group_size] = &call.words[..] else {
            return None;
        };
        words.extend(shared.iter().copied().chain([by_value(1), *group_size]));
        Some(PeerBatch { words, ..call })
    }
}
