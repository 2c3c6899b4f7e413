//! The Level 3 problems, each with the batch call that serves for its batches.

use super::builder::{Builder, Single, scaled_by};
use super::{Form, Tested};
use crate::bench::case::Case;
use anyhow::{Result, ensure};
use ferroblas_flops::Routine::*;
use ferroblas_flops::internal::Access::{Read, Write};
use ferroblas_flops::internal::Factor::{Alpha, Beta};
use ferroblas_host::{Op, Side, batch};
use ferroblas_testkit::check::{self, Product};
use ferroblas_testkit::{Matrix, Part, Value};

/// Sets the native call: `$body` with the first slots as inputs, each under an operation, and the
/// last as the output. They are strided batches, or lists if the case asks for those.
macro_rules! batched {
    (
        $call:ident, |$($input:ident: $element:ty = $op:expr),+; $output:ident: $result:ty|
        $body:expr
    ) => {{
        let lists = $call.form == Form::Lists;
        // SAFETY: the slots are the operands that were passed, in these types, each with one view.
        $call.native(move |slots, _| unsafe {
            let (mut inputs, last) = (slots.iter(), &slots[slots.len() - 1]);
            $(let $input = inputs.next().expect("it was passed");)+
            if lists {
                let all = 0..last.count();
                $(let $input: Vec<_> =
                    all.clone().map(|at| $input.matrix::<$element>(at).op($op)).collect();)+
                let mut $output: Vec<_> = all.map(|at| last.matrix_mut::<$result>(at)).collect();
                let ($($input,)+ $output) = ($(&$input[..],)+ &mut $output[..]);
                $body
            } else {
                let ($($input,)+ $output) =
                    ($($input.batch::<$element>()?.op($op),)+ last.batch_mut::<$result>()?);
                $body
            }
        });
    }};
}
pub(super) use batched;

pub fn gemm<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { uplo, transa, transb, .. } = call.case;
    let whole = call.routine() == Gemm;
    let (alpha, beta) =
        (T::of(call.case.alpha, call.case.alphai), T::of(call.case.beta, call.case.betai));
    batched!(call, |a: T = transa, b: T = transb; c: T| match whole {
        true => batch::gemm(alpha, a, b, beta, c),
        false => batch::gemmtr(uplo, alpha, a, b, beta, c),
    });
    product::<T, T, T>(call)
}

/// gemm or gemmtr, with inputs `I`, scalars `S` and an output `O`.
pub fn product<I: Value, S: Value<Wide = I::Wide>, O: Value<Wide = I::Wide>>(
    mut call: Builder,
) -> Result<Single> {
    let Case { uplo, transa, transb, m, n, k, .. } = call.case;
    let triangle = (call.routine() == Gemmtr).then_some(uplo);
    let m = if triangle.is_some() { n } else { m };
    let (a, b, c) = (call.factor::<I>(m, k)?, call.factor(k, n)?, call.general::<O>(m, n)?);
    let alpha = call.scalar_as::<S>(Alpha);
    call.dense('a', &a.op(transa), Part::ALL.unless_zero(alpha), Read)?;
    call.dense('b', &b.op(transb), Part::ALL.unless_zero(alpha), Read)?;
    let beta = call.scalar_as::<S>(Beta);
    let result =
        call.dense('c', &c, triangle.map_or(Part::ALL, Part::triangle), scaled_by(beta))?;
    call.finish(move |_| {
        let want = Product::new(alpha, &a, &b).plus(beta, &c);
        triangle.into_iter().fold(want, Product::in_triangle).check(&result.read()?)
    })
}

pub fn symm<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { side, uplo, m, n, .. } = call.case;
    let hermitian = call.is_hermitian();
    let a = call.mirrored::<T>(hermitian, if side == Side::Left { m } else { n })?;
    let (b, c) = (call.general::<T>(m, n)?, call.general::<T>(m, n)?);
    let alpha = call.scalar::<T>(Alpha);
    call.dense('a', &a, Part::triangle(uplo).unless_zero(alpha), Read)?;
    call.dense('b', &b, Part::ALL.unless_zero(alpha), Read)?;
    let beta = call.scalar::<T>(Beta);
    let result = call.dense('c', &c, Part::ALL, scaled_by(beta))?;
    batched!(call, |a: T = Op::NoTrans, b: T = Op::NoTrans; c: T| match hermitian {
        true => batch::hemm(side, uplo, alpha, a, b, beta, c),
        false => batch::symm(side, uplo, alpha, a, b, beta, c),
    });
    call.finish(move |_| Product::sided(side, alpha, &a, &b).plus(beta, &c).check(&result.read()?))
}

pub fn rank_k<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { uplo, transa, n, k, .. } = call.case;
    let hermitian = call.is_hermitian();
    let has_b = call.signature.operand('b').is_some();
    let mirror = if hermitian { Op::ConjTrans } else { Op::Trans };
    let allowed = !T::IS_COMPLEX || transa == Op::NoTrans || transa == mirror;
    ensure!(
        allowed,
        "{} takes --transposeA N or {}",
        call.routine().name(T::TYPE),
        mirror.to_char()
    );
    let (a, c) = (call.general::<T>(n, k)?, call.mirrored::<T>(hermitian, n)?);
    let b = has_b.then(|| call.general::<T>(n, k)).transpose()?;
    let alpha = call.scalar::<T>(Alpha);
    for (name, factor) in ['a', 'b'].into_iter().zip([&a].into_iter().chain(&b)) {
        call.dense(name, &factor.op(transa), Part::ALL.unless_zero(alpha), Read)?;
    }
    let beta = call.scalar::<T>(Beta);
    let result = call.dense('c', &c, Part::triangle(uplo), scaled_by(beta))?;
    if has_b {
        batched!(call, |a: T = transa, b: T = transa; c: T| match hermitian {
            true => batch::her2k(uplo, alpha, a, b, beta.re(), c),
            false => batch::syr2k(uplo, alpha, a, b, beta, c),
        });
    } else {
        batched!(call, |a: T = transa; c: T| match hermitian {
            true => batch::herk(uplo, alpha.re(), a, beta.re(), c),
            false => batch::syrk(uplo, alpha, a, beta, c),
        });
    }
    call.finish(move |_| {
        let product = match &b {
            Some(b) => Product::rank_2k(hermitian, alpha, &a, b),
            None => Product::new(alpha, &a, &a.op(mirror)),
        };
        product.plus(beta, &c).in_triangle(uplo).check(&result.read()?)
    })
}

pub fn triangular<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { side, uplo, transa, diag, m, n, .. } = call.case;
    let solves = call.routine() == Trsm;
    let (a, b) =
        (call.triangular::<T>(if side == Side::Left { m } else { n })?, call.general::<T>(m, n)?);
    let alpha = call.scalar::<T>(Alpha);
    call.dense('a', &a, Part::triangle(uplo).with_diag(diag).unless_zero(alpha), Read)?;
    let result = call.dense('b', &b, Part::ALL, scaled_by(alpha))?;
    let uplo = if transa == Op::NoTrans { uplo } else { uplo.flip() };
    batched!(call, |a: T = transa; b: T| match solves {
        true => batch::trsm(side, uplo, diag, alpha, a, b),
        false => batch::trmm(side, uplo, diag, alpha, a, b),
    });
    call.finish(move |_| match solves {
        true => check::solved(side, &a.op(transa), alpha, &b, &result.read()?),
        false => Product::sided(side, alpha, &a.op(transa), &b).check(&result.read()?),
    })
}

pub fn geam<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { transa, transb, m, n, .. } = call.case;
    let (a, b) = (call.general::<T>(m, n)?, call.general::<T>(m, n)?);
    let (alpha, beta) = (call.scalar::<T>(Alpha), call.scalar::<T>(Beta));
    call.dense('a', &a.op(transa), Part::ALL.unless_zero(alpha), Read)?;
    call.dense('b', &b.op(transb), Part::ALL.unless_zero(beta), Read)?;
    let result = call.dense('c', &a, Part::ALL, Write)?;
    batched!(call, |a: T = transa, b: T = transb; c: T| batch::geam(alpha, a, beta, b, c));
    call.finish(move |_| {
        Product::sum(alpha, &a, beta, &b).check(&Matrix::column(result.read()?.entries()))
    })
}

pub fn dgmm<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { side, m, n, .. } = call.case;
    let a = call.general::<T>(m, n)?;
    call.dense('a', &a, Part::ALL, Read)?;
    let (x, _) = call.vector::<T>('x', if side == Side::Left { m } else { n }, true, Read)?;
    let result = call.dense('c', &a, Part::ALL, Write)?;
    // SAFETY: the slots are those passed above, of `T`, and each has one view.
    call.native(move |slots, _| unsafe {
        let x: Vec<_> = (0..slots[1].count()).map(|at| slots[1].vector::<T>(at)).collect();
        batch::dgmm(side, slots[0].batch()?, &x[..], slots[2].batch_mut()?)
    });
    call.finish(move |_| check::scaled(side, &a, &x, &result.read()?))
}
