//! The Level 3 problems.

use super::builder::{Access, Builder, scaled_by, unless_zero};
use super::{Build, Problem};
use crate::bench::case::Case;
use anyhow::Result;
use ferroblas_flops::Call;
use ferroblas_testkit::{Part, Value, check::Product};

pub fn find<T: Value>(routine: &str) -> Option<Build> {
    match routine {
        "gemm" => Some(gemm::<T>),
        _ => None,
    }
}

fn gemm<T: Value>(mut call: Builder) -> Result<Problem> {
    let Case { transa, transb, m, n, k, .. } = call.case;
    let (a, b, c) = (call.general::<T>(m, k)?, call.general(k, n)?, call.general::<T>(m, n)?);
    call.options(&[transa.to_char(), transb.to_char()]);
    call.sizes(&[m, n, k]);
    let alpha = call.alpha::<T>();
    call.dense('a', &a.op(transa), unless_zero(alpha, Part::ALL), Access::Read)?;
    call.dense('b', &b.op(transb), unless_zero(alpha, Part::ALL), Access::Read)?;
    let beta = call.beta::<T>();
    let result = call.dense('c', &c, Part::ALL, scaled_by(beta))?;
    let check = move || Product::new(alpha, &a, &b).plus(beta, &c).check(&result.read()?);
    Ok(call.finish("gemm", Call::gemm(T::TYPE, m, n, k), check))
}
