//! The solvers, by their residuals on easy and on hard matrices.

mod batch;
mod cholesky;
mod lu;
mod qr;
mod unusual;

use ferroblas_testkit::check::{Mismatch, Verdict};
use std::fmt::Debug;

fn expect<V: PartialEq + Debug>(got: V, want: V) -> Verdict {
    if got == want { Ok(()) } else { Err(Mismatch::new(format!("got {got:?}, and not {want:?}"))) }
}
