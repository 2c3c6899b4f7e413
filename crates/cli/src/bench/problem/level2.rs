//! The Level 2 problems. The complex symmetric ones have no BLAS symbol, so they have native calls.

use super::array::{Access, Operand, Storage};
use super::builder::{Builder, Single, scaled_by};
use super::{Build, Tested};
use crate::bench::case::Case;
use anyhow::Result;
use ferroblas_flops::Routine::{self, *};
use ferroblas_host::{self as host, BandRef, Layout::ColMajor, Op, PackedMut, PackedRef, Side};
use ferroblas_testkit::check::{self, Product};
use ferroblas_testkit::{Matrix, Part, Value};
use std::rc::Rc;

pub fn find<T: Tested>(routine: Routine) -> Option<Build> {
    Some(match routine {
        Gemv | Gbmv => |call| general::<T, T, T>(call),
        Symv | Sbmv | Spmv | Hemv | Hbmv | Hpmv => symmetric::<T>,
        Trmv | Tbmv | Tpmv | Trsv | Tbsv | Tpsv => triangular::<T>,
        Ger | Geru => outer::<T>,
        _ => update::<T>,
    })
}

impl Builder {
    /// Passes the sizes of a square matrix. Returns its storage, and the diagonals on each side.
    fn square(&mut self) -> (Storage, usize) {
        let (n, k) = (self.case.n, self.case.k);
        let storage = Storage::of(self.routine());
        let (sizes, width): (&[usize], _) =
            if storage == Storage::Band { (&[n, k], k) } else { (&[n], usize::MAX) };
        self.sizes(sizes);
        (storage, width)
    }

    fn triangle<T: Value>(
        &mut self,
        storage: Storage,
        a: &Matrix<T>,
        part: Part,
        access: Access,
    ) -> Result<Rc<Operand<T>>> {
        match storage {
            Storage::Dense => self.dense('a', a, part, access),
            Storage::Band => self.band(a, self.case.uplo.band(self.case.k), part),
            Storage::Packed => Ok(self.packed(a, self.case.uplo, part, access)),
        }
    }
}

/// With inputs `I`, scalars `S` and an output `O`.
pub fn general<I: Value, S: Value<Wide = I::Wide>, O: Value<Wide = I::Wide>>(
    mut call: Builder,
) -> Result<Single> {
    let (Case { transa, m, n, kl, ku, .. }, is_band) = (call.case.clone(), call.routine() == Gbmv);
    let part = if is_band { Part::band(kl, ku) } else { Part::ALL };
    let a = call.general::<I>(call.drawn(m), call.drawn(n))?.within(part);
    call.options(&[transa.to_char()]);
    call.sizes(&[m, n, kl, ku][..if is_band { 4 } else { 2 }]);
    let alpha = call.alpha::<S>();
    let part = part.unless_zero(alpha);
    if is_band {
        call.band(&a, (kl, ku), part)?
    } else {
        call.dense('a', &a, part, Access::Read)?
    };
    let (rows, cols) = if transa == Op::NoTrans { (m, n) } else { (n, m) };
    let (x, _) = call.vector::<I>('x', cols, alpha != S::default(), Access::Read)?;
    // The Fortran interface does not scale y for an empty matrix.
    if cols == 0 {
        (call.case.beta, call.case.betai) = (1.0, 0.0);
    }
    let beta = call.beta::<S>();
    let (y, result) = call.vector::<O>('y', rows, true, scaled_by(beta))?;
    call.finish(move |_| {
        Product::new(alpha, &a.op(transa), &x).plus(beta, &y).check(&result.read()?)
    })
}

fn symmetric<T: Tested>(mut call: Builder) -> Result<Single> {
    let (Case { uplo, n, k, .. }, hermitian) = (call.case.clone(), call.is_hermitian());
    call.options(&[uplo.to_char()]);
    let (storage, width) = call.square();
    let (a, alpha) = (
        call.mirrored::<T>(hermitian, call.drawn(n))?.within(Part::band(width, width)),
        call.alpha::<T>(),
    );
    call.triangle(storage, &a, Part::half_band(uplo, width).unless_zero(alpha), Access::Read)?;
    let (x, _) = call.vector::<T>('x', n, alpha != T::ZERO, Access::Read)?;
    let beta = call.beta::<T>();
    let (y, result) = call.vector::<T>('y', n, true, scaled_by(beta))?;
    // SAFETY: the slots are those passed above, of `T`, and each has one view.
    call.native(move |slots, at| unsafe {
        let (a, x, y, (below, above)) =
            (&slots[0], slots[1].vector(at), slots[2].vector_mut(at), uplo.band(k));
        match storage {
            Storage::Dense => host::symv(uplo, alpha, a.matrix(at), x, beta, y),
            Storage::Packed => {
                host::spmv(alpha, PackedRef::new(a.data(at), ColMajor, uplo, n)?, x, beta, y)
            }
            Storage::Band => {
                let a = BandRef::new(a.data(at), ColMajor, n, n, below, above, a.leading())?;
                host::sbmv(uplo, alpha, a, x, beta, y)
            }
        }
    });
    call.finish(move |_| Product::new(alpha, &a, &x).plus(beta, &y).check(&result.read()?))
}

fn triangular<T: Tested>(mut call: Builder) -> Result<Single> {
    let (Case { uplo, transa, diag, n, .. }, solves) =
        (call.case.clone(), call.name.ends_with("sv"));
    call.options(&[uplo.to_char(), transa.to_char(), diag.to_char()]);
    let (storage, width) = call.square();
    let a = call.triangular::<T>(call.drawn(n))?.within(Part::half_band(uplo, width));
    call.triangle(storage, &a, Part::half_band(uplo, width).with_diag(diag), Access::Read)?;
    let (x, result) = call.vector::<T>('x', n, true, Access::Update)?;
    call.finish(move |_| match solves {
        true => check::solved(Side::Left, &a.op(transa), T::ONE, &x, &result.read()?),
        false => Product::new(T::ONE, &a.op(transa), &x).check(&result.read()?),
    })
}

fn outer<T: Tested>(mut call: Builder) -> Result<Single> {
    let (Case { m, n, .. }, conjugates) = (call.case.clone(), call.routine() == Ger);
    call.sizes(&[m, n]);
    let (a, alpha) = (call.general::<T>(m, n)?, call.alpha::<T>());
    let (x, _) = call.vector::<T>('x', m, alpha != T::ZERO, Access::Read)?;
    let (y, _) = call.vector::<T>('y', n, alpha != T::ZERO, Access::Read)?;
    let result = call.dense('a', &a, Part::ALL, Access::Update)?;
    let row = y.op(if conjugates { Op::ConjTrans } else { Op::Trans });
    call.finish(move |_| Product::new(alpha, &x, &row).plus(T::ONE, &a).check(&result.read()?))
}

fn update<T: Tested>(mut call: Builder) -> Result<Single> {
    let (Case { uplo, n, .. }, hermitian) = (call.case.clone(), call.is_hermitian());
    let two = call.name.ends_with('2');
    call.options(&[uplo.to_char()]);
    let (storage, _) = call.square();
    let a = call.mirrored::<T>(hermitian, n)?;
    let alpha = call.scalar::<T>(hermitian && !two, |case| (case.alpha, case.alphai));
    let (x, _) = call.vector::<T>('x', n, alpha != T::ZERO, Access::Read)?;
    let y = two.then(|| call.vector::<T>('y', n, alpha != T::ZERO, Access::Read)).transpose()?;
    let result = call.triangle(storage, &a, Part::triangle(uplo), Access::Update)?;
    // SAFETY: the slots are those passed above, of `T`, and each has one view.
    call.native(move |slots, at| unsafe {
        let (x, a) = (slots[0].vector(at), &slots[slots.len() - 1]);
        let packed = || PackedMut::new(a.data(at), ColMajor, uplo, n);
        match (storage, two) {
            (Storage::Dense, false) => host::syr(uplo, alpha, x, a.matrix_mut(at)),
            (Storage::Dense, true) => {
                host::syr2(uplo, alpha, x, slots[1].vector(at), a.matrix_mut(at))
            }
            (_, false) => host::spr(alpha, x, packed()?),
            (_, true) => host::spr2(alpha, x, slots[1].vector(at), packed()?),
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
