//! The Level 2 problems. The complex symmetric ones have no BLAS symbol, so they have native calls.

use super::array::Operand;
use super::builder::{Builder, Single, scaled_by};
use super::{Form, Tested};
use crate::bench::case::Case;
use anyhow::Result;
use ferroblas_flops::Routine;
use ferroblas_flops::internal::Factor::{Alpha, Beta};
use ferroblas_flops::internal::{Access, Storage};
use ferroblas_host::{
    self as host, BandRef, Layout::ColMajor, Op, PackedMut, PackedRef, Side, batch,
};
use ferroblas_testkit::check::{self, Product, Verdict};
use ferroblas_testkit::{Matrix, Part, Value};
use std::rc::Rc;

/// Checks that its last argument is `alpha op(A) x + beta y`, given `x` and `(beta, y)`.
type ProductCheck<I, S, O> = Box<dyn Fn(&Matrix<I>, (S, &Matrix<O>), &Matrix<O>) -> Verdict>;

impl Builder {
    fn has_band(&self) -> bool {
        self.signature.storage() == Some(Storage::Band)
    }

    /// Passes `part` of a dense or packed triangle.
    fn triangle<T: Value>(
        &mut self,
        a: &Matrix<T>,
        part: Part,
        access: Access,
    ) -> Result<Rc<Operand<T>>> {
        match self.signature.storage() {
            Some(Storage::Packed) => Ok(self.packed(a, self.case.uplo, part, access)),
            _ => self.dense('a', a, part, access),
        }
    }
}

/// Passes x, beta and y, and finishes a product whose matrix has been passed.
fn finish_product<I: Value, S: Value, O: Value>(
    mut call: Builder,
    (y_len, x_len): (usize, usize),
    alpha: S,
    check: ProductCheck<I, S, O>,
) -> Result<Single> {
    let (x, _) = call.vector::<I>('x', x_len, alpha != S::default(), Access::Read)?;
    let beta = call.scalar_as::<S>(Beta);
    let (y, result) = call.vector::<O>('y', y_len, true, scaled_by(beta))?;
    call.finish(move |_| check(&x, (beta, &y), &result.read()?))
}

/// gemv, with the batch call that serves for its batches.
pub fn gemv<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { transa, m, n, .. } = call.case;
    let alpha = T::of(call.case.alpha, call.case.alphai);
    let x_is_empty = if transa == Op::NoTrans { n } else { m } == 0;
    let beta = if x_is_empty { T::ONE } else { T::of(call.case.beta, call.case.betai) };
    let is_list = call.form == Form::Lists;
    // SAFETY: the slots are A, x and y, all of `T`, and each has one view.
    call.native(move |slots, _| unsafe {
        let [a, x, y] = slots else { unreachable!("gemv has three arrays") };
        if !is_list {
            return batch::gemv(
                alpha,
                a.batch::<T>()?.op(transa),
                x.vectors::<T>()?,
                beta,
                y.vectors_mut::<T>()?,
            );
        }
        let a = a.list(|at| a.matrix::<T>(at).op(transa));
        let x = x.list(|at| x.vector::<T>(at));
        batch::gemv(alpha, &a[..], &x[..], beta, &mut y.list(|at| y.vector_mut::<T>(at))[..])
    });
    general::<T, T, T>(call)
}

/// gemv or gbmv, with inputs `I`, scalars `S` and an output `O`.
pub fn general<I: Value, S: Value<Wide = I::Wide>, O: Value<Wide = I::Wide>>(
    mut call: Builder,
) -> Result<Single> {
    let Case { transa, m, n, kl, ku, .. } = call.case;
    let alpha = call.scalar_as::<S>(Alpha);
    let part = Part::ALL.unless_zero(alpha);
    let check: ProductCheck<I, S, O> = if call.has_band() {
        let a = call.draw_band::<I>(m, (kl, ku))?;
        call.band(&a, part)?;
        Box::new(move |x, scaled_y, got| a.check_product((alpha, transa, x), scaled_y, got))
    } else {
        let a = call.general::<I>(m, n)?;
        call.dense('a', &a, part, Access::Read)?;
        Box::new(move |x, (beta, y), got| {
            Product::new(alpha, &a.op(transa), x).plus(beta, y).check(got)
        })
    };
    let (rows, cols) = if transa == Op::NoTrans { (m, n) } else { (n, m) };
    // The Fortran interface does not scale y for an empty matrix.
    if cols == 0 {
        (call.case.beta, call.case.betai) = (1.0, 0.0);
    }
    finish_product(call, (rows, cols), alpha, check)
}

pub fn symmetric<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { uplo, n, k, .. } = call.case;
    let alpha = call.scalar::<T>(Alpha);
    let part = Part::triangle(uplo).unless_zero(alpha);
    let check: ProductCheck<T, T, T> = if call.has_band() {
        let a = call.draw_band::<T>(n, uplo.band(k))?;
        call.band(&a, part)?;
        Box::new(move |x, scaled_y, got| a.check_product((alpha, Op::NoTrans, x), scaled_y, got))
    } else {
        let a = call.mirrored::<T>(call.is_hermitian(), n)?;
        call.triangle(&a, part, Access::Read)?;
        Box::new(move |x, (beta, y), got| Product::new(alpha, &a, x).plus(beta, y).check(got))
    };
    let beta = T::of(call.case.beta, call.case.betai);
    let storage = call.signature.storage();
    // SAFETY: the slots are A, x and y, all of `T`, and each has one view.
    call.native(move |slots, at| unsafe {
        let (a, x, y) = (&slots[0], slots[1].vector(at), slots[2].vector_mut(at));
        match storage {
            Some(Storage::Packed) => {
                host::spmv(alpha, PackedRef::new(a.data(at), ColMajor, uplo, n)?, x, beta, y)
            }
            Some(Storage::Band) => {
                let (below, above) = uplo.band(k);
                let a = BandRef::new(a.data(at), ColMajor, n, n, below, above, a.leading())?;
                host::sbmv(uplo, alpha, a, x, beta, y)
            }
            _ => host::symv(uplo, alpha, a.matrix(at), x, beta, y),
        }
    });
    finish_product(call, (n, n), alpha, check)
}

/// A solve with a triangle if `SOLVES`, and else a product.
pub fn triangular<T: Tested, const SOLVES: bool>(mut call: Builder) -> Result<Single> {
    let Case { uplo, transa, diag, n, k, .. } = call.case;
    let part = Part::triangle(uplo).with_diag(diag);
    if call.has_band() {
        let a = call.draw_band::<T>(n, uplo.band(k))?;
        call.band(&a, part)?;
        let (x, result) = call.vector::<T>('x', n, true, Access::Update)?;
        return call.finish(move |_| match SOLVES {
            true => a.check_solution(transa, &x, &result.read()?),
            false => a.check_product((T::ONE, transa, &x), (T::ZERO, &x), &result.read()?),
        });
    }
    let a = call.triangular::<T>(n)?;
    call.triangle(&a, part, Access::Read)?;
    let (x, result) = call.vector::<T>('x', n, true, Access::Update)?;
    call.finish(move |_| match SOLVES {
        true => check::solved(Side::Left, &a.op(transa), T::ONE, &x, &result.read()?),
        false => Product::new(T::ONE, &a.op(transa), &x).check(&result.read()?),
    })
}

pub fn outer<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { m, n, .. } = call.case;
    let conjugates = call.routine() == Routine::Ger;
    let a = call.general::<T>(m, n)?;
    let alpha = call.scalar::<T>(Alpha);
    let (x, _) = call.vector::<T>('x', m, alpha != T::ZERO, Access::Read)?;
    let (y, _) = call.vector::<T>('y', n, alpha != T::ZERO, Access::Read)?;
    let result = call.dense('a', &a, Part::ALL, Access::Update)?;
    let row = y.op(if conjugates { Op::ConjTrans } else { Op::Trans });
    call.finish(move |_| Product::new(alpha, &x, &row).plus(T::ONE, &a).check(&result.read()?))
}

pub fn update<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { uplo, n, .. } = call.case;
    let hermitian = call.is_hermitian();
    let has_y = call.signature.operand('y').is_some();
    let is_dense = call.signature.storage() == Some(Storage::Dense);
    let a = call.mirrored::<T>(hermitian, n)?;
    let alpha = call.scalar::<T>(Alpha);
    let (x, _) = call.vector::<T>('x', n, alpha != T::ZERO, Access::Read)?;
    let y = has_y.then(|| call.vector::<T>('y', n, alpha != T::ZERO, Access::Read)).transpose()?;
    let result = call.triangle(&a, Part::triangle(uplo), Access::Update)?;
    // SAFETY: the slots are those passed above, of `T`, and each has one view.
    call.native(move |slots, at| unsafe {
        let (x, a) = (slots[0].vector(at), &slots[slots.len() - 1]);
        let packed = || PackedMut::new(a.data(at), ColMajor, uplo, n);
        match (is_dense, has_y) {
            (true, false) => host::syr(uplo, alpha, x, a.matrix_mut(at)),
            (true, true) => host::syr2(uplo, alpha, x, slots[1].vector(at), a.matrix_mut(at)),
            (false, false) => host::spr(alpha, x, packed()?),
            (false, true) => host::spr2(alpha, x, slots[1].vector(at), packed()?),
        }
    });
    call.finish(move |_| {
        let product = match &y {
            Some((y, _)) => Product::rank_2k(hermitian, alpha, &x, y),
            None => {
                Product::new(alpha, &x, &x.op(if hermitian { Op::ConjTrans } else { Op::Trans }))
            }
        };
        product.plus(T::ONE, &a).in_triangle(uplo).check(&result.read()?)
    })
}
