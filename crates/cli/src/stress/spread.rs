//! Spreads a test over most of a device's memory.
//!
//! The memory is divided into parts, each with room for A, B and C, and each burst runs in the next
//! part. Between its turns a part rests, holding the complement of the operands. So every cell is
//! written and checked with a zero and with a one, and must keep its value for a whole cycle.
//! Everything is copied and compared on the device.

use super::action::Stored;
use super::executor::{Executor, Real};
use super::placement::Placement;
use anyhow::{Context, Result};
use std::{collections::VecDeque, mem};

/// After a failed allocation, a flexible placement keeps this fraction of the parts that it got.
const KEPT_FRACTION: f64 = 0.9;

/// Room for A, B and C.
struct Part<I: Real, O: Real, E: Executor> {
    inputs: [E::Array<I>; 2],
    c: E::Array<O>,
}

impl<I: Real, O: Real, E: Executor> Part<I, O, E> {
    /// B is allocated last.
    fn duplicate(&self, executor: &E) -> Result<Self> {
        let c = executor.duplicate(&self.c)?;
        let [a, b] = &self.inputs;
        Ok(Self { inputs: [executor.duplicate(a)?, executor.duplicate(b)?], c })
    }
}

pub struct Spread<I: Real, O: Real, E: Executor> {
    stored: [Stored; 3],
    /// What A and B hold during a part's turn.
    inputs: [E::Array<I>; 2],
    /// What a resting part holds.
    complement: Part<I, O, E>,
    /// The resting parts, in the order of their turns.
    resting: VecDeque<Part<I, O, E>>,
    /// The index of the part whose turn it is. The caller holds its arrays.
    current: usize,
}

fn complement<T: Real>(array: &[T]) -> Vec<T> {
    array.iter().map(|entry| entry.complement()).collect()
}

impl<I: Real, O: Real, E: Executor> Spread<I, O, E> {
    /// Allocates all parts but the first, which is the caller's.
    pub fn new(
        executor: &E,
        stored: [Stored; 3],
        [a, b]: &[Vec<I>; 2],
        c: &[O],
        placement: &mut Placement,
    ) -> Result<Self> {
        let inputs = [executor.array(a)?, executor.array(b)?];
        let complement = Part {
            inputs: [executor.array(&complement(a))?, executor.array(&complement(b))?],
            c: executor.array(&complement(c))?,
        };
        let mut resting = VecDeque::new();
        for index in 1..placement.parts {
            match complement.duplicate(executor) {
                Ok(part) => resting.push_back(part),
                // Another program has taken memory since it was measured.
                Err(_) if placement.is_flexible => {
                    resting.truncate((KEPT_FRACTION * resting.len() as f64) as usize);
                    break;
                }
                Err(error) => {
                    let parts = placement.parts;
                    return Err(error).context(format!("part {} of {parts}", index + 1));
                }
            }
        }
        placement.parts = 1 + resting.len();
        executor.sync()?;
        Ok(Self { stored, inputs, complement, resting, current: 0 })
    }

    pub fn parts(&self) -> usize {
        1 + self.resting.len()
    }

    fn in_part(&self, index: usize) -> String {
        format!(" in part {} of {}", index % self.parts() + 1, self.parts())
    }

    pub fn in_current_part(&self) -> String {
        self.in_part(self.current)
    }

    /// Compares A and B, and C if there is one, with what they should hold. They are in the part
    /// that comes `turns` after the current one.
    fn check(
        &self,
        executor: &mut E,
        turns: usize,
        [inputs, wanted]: [&[E::Array<I>; 2]; 2],
        c: Option<[&E::Array<O>; 2]>,
    ) -> Result<Option<String>> {
        let differences = [
            executor.difference(&inputs[0], &wanted[0], self.stored[0])?,
            executor.difference(&inputs[1], &wanted[1], self.stored[1])?,
            c.map_or(Ok(None), |[c, wanted]| executor.difference(c, wanted, self.stored[2]))?,
        ];
        let state = if turns > 0 { ", at rest" } else { "" };
        let part = self.in_part(self.current + turns);
        let mut named = ["A", "B", "C"].into_iter().zip(differences);
        Ok(named.find_map(|(name, what)| Some(format!("{name}{part}{state}: {}", what?))))
    }

    fn check_resting(&self, executor: &mut E, position: usize) -> Result<Option<String>> {
        let Part { inputs, c } = &self.resting[position];
        let wanted = &self.complement;
        self.check(executor, position + 1, [inputs, &wanted.inputs], Some([c, &wanted.c]))
    }

    /// Checks every resting part.
    pub fn audit(&self, executor: &mut E) -> Result<Option<String>> {
        let mut checks = (0..self.resting.len()).map(|at| self.check_resting(executor, at));
        checks.find_map(Result::transpose).transpose()
    }

    /// Puts `inputs` and `c` to rest, and replaces them with the arrays of the next part, filled
    /// with the operands. Describes the first entry that did not keep its value, if any.
    pub fn exchange(
        &mut self,
        executor: &mut E,
        inputs: &mut [E::Array<I>; 2],
        c: &mut E::Array<O>,
        initial_c: &E::Array<O>,
    ) -> Result<Option<String>> {
        let mut found = self.check(executor, 0, [inputs, &self.inputs], None)?;
        if found.is_none() && !self.resting.is_empty() {
            found = self.check_resting(executor, 0)?;
        }
        let Some(mut part) = self.resting.pop_front() else { return Ok(found) };
        mem::swap(inputs, &mut part.inputs);
        mem::swap(c, &mut part.c);
        for at in 0..2 {
            executor.copy(&self.complement.inputs[at], &mut part.inputs[at])?;
            executor.copy(&self.inputs[at], &mut inputs[at])?;
        }
        executor.copy(&self.complement.c, &mut part.c)?;
        executor.copy(initial_c, c)?;
        self.resting.push_back(part);
        self.current = (self.current + 1) % self.parts();
        // A wrong low bit of the initial C would be rounded away in the result.
        let wrong_c = executor.difference(c, initial_c, self.stored[2])?;
        Ok(found.or(wrong_c.map(|what| format!("C{}: {what}", self.in_current_part()))))
    }

    /// B of the last part, unless it is that part's turn.
    pub fn last_array(&mut self) -> Option<&mut E::Array<I>> {
        let position = self.parts().checked_sub(self.current + 2)?;
        Some(&mut self.resting[position].inputs[1])
    }
}
