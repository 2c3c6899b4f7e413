//! Our solvers on a device, called on a problem's operands in its memory.

use super::setting::{Setting, in_form};
use super::views::{Matrix, MatrixMut, Operands};
use super::{Form, Tested};
use crate::bench::case::Case;
use ferroblas_device::solvers::{Direction, Outcome, Pending, PendingBatch};
use ferroblas_device::{Op, Result};
use ferroblas_flops::internal::KnownRoutine::*;

/// Waits for the outcomes, if they are wanted. It gives LAPACK's `info` of the first breakdown.
fn info(is_wanted: bool, outcomes: impl FnOnce() -> Result<Vec<Outcome>>) -> Result<f64> {
    let breakdown = if is_wanted { outcomes()?.into_iter().find_map(Outcome::err) } else { None };
    Ok(breakdown.map_or(0.0, |breakdown| breakdown.pivot() as f64 + 1.0))
}

/// Makes the call, and gives its `info`.
#[rustfmt::skip]
pub fn solve<T: Tested>(on: Setting, mut from: Operands) -> Result<f64> {
    let &Case { side, uplo, diag, transa, .. } = on.case;
    let (a, out, forward) = (Matrix(Op::NoTrans), MatrixMut, Direction::Forward);
    macro_rules! call {
        ($($call:tt)+) => { in_form!(on, from, $($call)+).map(|()| 0.0) };
    }
    macro_rules! may_break_down {
        ($routine:ident($($argument:tt),+)) => {
            if on.form == Form::Single {
                let pending: Pending = on.queue.$routine($(in_form!(@ from.one, $argument)),+)?;
                info(on.wants_result, || Ok(vec![pending.wait()?]))
            } else {
                let pending: PendingBatch = in_form!(@batch on.queue, on.form, from, $routine($($argument),+))?;
                info(on.wants_result, || pending.wait())
            }
        };
    }
    match on.routine {
        Getrf => may_break_down!(getrf([mut T: out], [mut pivots])),
        Gesv => may_break_down!(gesv([mut T: out], [mut pivots], [mut T: out])),
        Getri => may_break_down!(getri([mut T: out], [pivots])),
        Potrf => may_break_down!(potrf(uplo, [mut T: out])),
        Posv => may_break_down!(posv(uplo, [mut T: out], [mut T: out])),
        Trtri => may_break_down!(trtri(uplo, diag, [mut T: out])),
        Gels => may_break_down!(gels(transa, [mut T: out], [mut T: out])),
        Getrs => call!(getrs(transa, [T: a], [pivots], [mut T: out])),
        Laswp => call!(laswp([mut T: out], [swaps], forward)),
        Potrs => call!(potrs(uplo, [T: a], [mut T: out])),
        Geqrf => call!(geqrf([mut T: out], [T: numbers])),
        Ormqr | Unmqr => call!(unmqr(side, transa, [T: a], [T: numbers], [mut T: out])),
        Orgqr | Ungqr => call!(ungqr([mut T: out], [T: numbers])),
        other => unreachable!("{other:?} is no solver"),
    }
}
