//! How each kind of library makes a problem's call.

use super::mirror::{Mirror, is_output, mirror, our_mirror};
use super::{Form, Problem, fortran, peer_batch::PeerBatch, vendor::VendorCalls};
use super::{resident, setting::Setting, views::Operands};
use crate::bench::library::{Kind, Library};
use anyhow::{Context, Result};
use ferroblas_device::Queue;
use ferroblas_flops::Routine::{Axpy, Copy, Gemv};
use ferroblas_flops::internal::{KnownRoutine, KnownType};
use std::any::Any;

pub enum Entry<'a> {
    /// Through our Rust API.
    Native,
    /// By a symbol, once for each problem of a batch.
    Symbol(*const ()),
    /// By one call of a peer for the whole batch.
    PeerBatch(PeerBatch),
    /// On copies of the operands in a device's memory.
    Device(&'a Queue, Vec<Box<dyn Mirror>>, Caller),
}

pub enum Caller {
    /// With the room for a batch's results, once there is any.
    Ours(resident::Call, Option<Box<dyn Any>>),
    Vendor(VendorCalls),
}

impl Entry<'_> {
    /// Waits for the calls that were started.
    pub fn finish(&self) -> Result<()> {
        let Self::Device(queue, ..) = self else { return Ok(()) };
        Ok(queue.sync()?)
    }
}

impl Problem {
    /// `None` if a peer lacks the routine. The operands must have their first values.
    pub fn entry<'a>(&self, library: &'a Library) -> Result<Option<Entry<'a>>> {
        let single = &self.singles[0];
        Ok(match &library.kind {
            Kind::Device(queue) => {
                let found =
                    resident::find(single.call.routine, single.call.element, single.call.output);
                let call = found
                    .with_context(|| format!("{}: only the host has this routine", self.label))?;
                let mirrors = self.slots.iter().map(|slot| our_mirror(queue, slot));
                Some(Entry::Device(
                    queue,
                    mirrors.collect::<Result<_, _>>()?,
                    Caller::Ours(call, None),
                ))
            }
            Kind::Cublas(cublas) => {
                let mirrors = self.slots.iter().map(|slot| mirror(&cublas.queue, slot));
                let mirrors = mirrors.collect::<Result<Vec<_>, _>>()?;
                let calls = match self.call.routine.is_solver() {
                    true => self.vendor_solver(cublas, &mirrors)?,
                    false => self.vendor_calls(cublas, &mirrors)?,
                };
                calls.map(|calls| Entry::Device(&cublas.queue, mirrors, Caller::Vendor(calls)))
            }
            // No standard says what a symbol such as `hgemm_` takes.
            Kind::Loaded(_) if KnownType::of(single.call.element).is_narrow() => None,
            Kind::Loaded(_) => match self.peer_batch(library) {
                Some(call) => Some(Entry::PeerBatch(call)),
                None => library.symbol(&single.symbol).map(Entry::Symbol),
            },
            Kind::Host => {
                let symbol = library.symbol(&single.symbol);
                let prefers_native = self.is_one_batch_call() || symbol.is_none();
                match prefers_native && single.native.is_some() {
                    true => Some(Entry::Native),
                    false => symbol.map(Entry::Symbol),
                }
            }
        })
    }

    /// Whether the host does the batch in one call. In Levels 1 and 2 it does so only where peers
    /// can, and otherwise runs a loop of single calls, as they do.
    fn is_one_batch_call(&self) -> bool {
        let routine = self.call.routine;
        let peers_can =
            matches!(routine, Axpy | Copy | Gemv) && !KnownType::of(self.call.element).is_narrow();
        self.form != Form::Single && (routine.level() == 3 || peers_can)
    }

    /// Gives the outputs their first values again.
    pub fn restore(&mut self, entry: &mut Entry) -> Result<()> {
        for (index, slot) in self.slots.iter_mut().enumerate() {
            slot.restore(|problem| &*self.singles[problem % self.singles.len()].arrays[index]);
            if let (Entry::Device(queue, mirrors, _), true) = (&mut *entry, is_output(slot)) {
                mirrors[index].send(queue, slot)?;
            }
        }
        entry.finish()
    }

    /// Whether the call must have fresh operands each time. A factorisation of its own result would
    /// be another problem, or fail.
    pub fn spoils_operands(&self) -> bool {
        self.call.routine.is_solver()
    }

    /// Brings a device's outputs back.
    pub(super) fn fetch(&mut self, entry: &Entry) -> Result<()> {
        let Entry::Device(queue, mirrors, _) = entry else { return Ok(()) };
        let mut outputs = mirrors.iter().zip(&mut self.slots).filter(|pair| is_output(pair.1));
        Ok(outputs.try_for_each(|(mirror, slot)| mirror.fetch(queue, slot))?)
    }

    /// Makes the call and waits for it. Returns its result, or zero.
    pub(super) fn call_for_result(&mut self, entry: &mut Entry) -> Result<f64> {
        let result = self.repeat(entry, 1, true)?;
        entry.finish().map(|()| result)
    }

    /// Makes the call and waits for it.
    pub fn call(&mut self, entry: &mut Entry) -> Result<()> {
        self.start(entry, 1).and_then(|()| entry.finish())
    }

    /// Makes the call `count` times. A device may then still be working.
    pub fn start(&mut self, entry: &mut Entry, count: u32) -> Result<()> {
        self.repeat(entry, count, false).map(drop)
    }

    fn repeat(&mut self, entry: &mut Entry, count: u32, wants_result: bool) -> Result<f64> {
        let single = &self.singles[0];
        let mut result = 0.0;
        let turns = if self.is_one_batch_call() { 1 } else { self.arguments.len() };
        match entry {
            Entry::Native => {
                let native = single.native.as_ref().expect("the entry is native");
                for problem in (0..count).flat_map(|_| 0..turns) {
                    result = native(&self.slots, problem)?;
                }
            }
            &mut Entry::Symbol(symbol) => {
                // SAFETY: the symbol is the BLAS routine for which the arguments were built.
                let call = |arguments, count| unsafe {
                    fortran::call(symbol, single.returns, arguments, count)
                };
                result = match &self.arguments[..] {
                    [only] => call(only, count),
                    batch => {
                        (0..count).flat_map(|_| batch).fold(0.0, |_, arguments| call(arguments, 1))
                    }
                };
            }
            Entry::PeerBatch(call) => {
                // SAFETY: the words were built for this function, over this problem's operands.
                unsafe { fortran::call(call.function, single.returns, &call.words, count) };
            }
            Entry::Device(queue, mirrors, caller) => {
                for _ in 0..count {
                    match caller {
                        Caller::Ours(call, results) => {
                            let routine = KnownRoutine::of(single.call.routine);
                            let (form, case) = (self.form, &single.case);
                            let setting =
                                Setting { queue, routine, form, case, results, wants_result };
                            result = call(setting, Operands::new(mirrors, &self.slots))?;
                        }
                        Caller::Vendor(calls) => result = calls.run()?,
                    }
                }
            }
        }
        Ok(result)
    }
}
