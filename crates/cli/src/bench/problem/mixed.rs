//! The problems on 16-bit types, which have no BLAS symbols.

use super::builder::{Builder, Single};
use super::{Build, Form, level2, level3, level3::batched};
use crate::bench::case::Case;
use anyhow::Result;
use ferroblas_flops::Routine;
use ferroblas_flops::internal::Access::{Read, Update};
use ferroblas_flops::internal::Factor::Alpha;
use ferroblas_host::{Mixed, axpy_mixed, batch, dot_mixed, gemv_mixed};
use ferroblas_testkit::{Matrix, Value, check::Product};

/// The builder for a routine on inputs `I` with an output `O`, if there is such a routine.
pub fn find<I: Value<Wide = f64> + Mixed<O, Sum = f32>, O: Value<Wide = f64>>(
    routine: Routine,
) -> Option<Build> {
    match routine {
        Routine::Gemm => Some(gemm::<I, O>),
        Routine::Gemv => Some(gemv::<I, O>),
        Routine::Axpy => Some(axpy::<I, O>),
        Routine::Dot | Routine::Dotu => Some(dot::<I, O>),
        _ => None,
    }
}

fn gemm<I: Value<Wide = f64> + Mixed<O, Sum = f32>, O: Value<Wide = f64>>(
    mut call: Builder,
) -> Result<Single> {
    let Case { transa, transb, alpha, beta, .. } = call.case;
    batched!(
        call, |a: I = transa, b: I = transb; c: O|
        batch::gemm_mixed(alpha as f32, a, b, beta as f32, c)
    );
    level3::product::<I, f32, O>(call)
}

fn gemv<I: Value<Wide = f64> + Mixed<O, Sum = f32>, O: Value<Wide = f64>>(
    mut call: Builder,
) -> Result<Single> {
    let Case { transa, alpha, beta, .. } = call.case;
    // SAFETY: the slots are A, x and y, in these types, each with one view.
    call.native(move |slots, at| unsafe {
        let (a, x) = (slots[0].matrix::<I>(at).op(transa), slots[1].vector(at));
        let beta = if x.is_empty() { 1.0 } else { beta as f32 };
        gemv_mixed::<I, O>(alpha as f32, a, x, beta, slots[2].vector_mut(at))
    });
    level2::general::<I, f32, O>(call)
}

fn axpy<I: Value<Wide = f64> + Mixed<O, Sum = f32>, O: Value<Wide = f64>>(
    mut call: Builder,
) -> Result<Single> {
    let (n, alpha) = (call.case.n, call.scalar_as::<f32>(Alpha));
    let (x, _) = call.vector::<I>('x', n, alpha != 0.0, Read)?;
    let (y, result) = call.vector::<O>('y', n, true, Update)?;
    // SAFETY: the slots are those passed above, each with one view.
    call.native(move |slots, at| unsafe {
        axpy_mixed::<I, O>(alpha, slots[0].vector(at), slots[1].vector_mut(at))
    });
    call.finish(move |_| Product::sum(alpha, &x, 1.0, &y).check(&result.read()?))
}

fn dot<I: Value<Wide = f64> + Mixed<O, Sum = f32>, O: Value<Wide = f64>>(
    mut call: Builder,
) -> Result<Single> {
    let n = call.case.n;
    let ((x, _), (y, _)) =
        (call.vector::<I>('x', n, true, Read)?, call.vector('y', n, true, Read)?);
    // SAFETY: the slots are those passed above.
    call.single.native = Some(Box::new(|slots, at| unsafe {
        dot_mixed::<I, O>(slots[0].vector(at), slots[1].vector(at)).map(O::widen)
    }));
    call.finish(move |got| Product::new(1.0, &x.t(), &y).check(&Matrix::column(&[O::narrow(got)])))
}
