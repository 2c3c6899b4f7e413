//! The solvers, by their residuals on easy and on hard matrices.

mod batches;
mod factorisations;
pub mod panels;
mod unusual;

use crate::harness::Outcome;
use ferroblas_device::solvers::Pivot;
use ferroblas_device::{Buffer, Queue};
use std::fmt::Debug;

fn expect<V: PartialEq + Debug>(got: V, want: V) -> Outcome {
    if got == want { Ok(()) } else { Err(format!("got {got:?}, and not {want:?}").into()) }
}

/// Room for pivots, which starts with ones that are out of range.
fn room_for_pivots(queue: &Queue, len: usize) -> Outcome<Buffer<Pivot>> {
    Ok(queue.upload(&vec![Pivot::from(usize::MAX); len])?)
}

fn read_pivots(queue: &Queue, pivots: &Buffer<Pivot>) -> Outcome<Vec<usize>> {
    Ok(queue.download(pivots)?.into_iter().map(usize::from).collect())
}
