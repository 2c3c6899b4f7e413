//! The solvers' problems, each with the batch call that serves for its batches.
//!
//! Factors that a routine only uses are drawn, and not computed, so that no check rests on our own
//! factorisations.

use super::Tested;
use super::array::{Operand, Slot};
use super::builder::{Builder, Single};
use crate::bench::case::Case;
use anyhow::{Result, ensure};
use ferroblas_flops::Routine::{Gesv, Posv};
use ferroblas_flops::internal::Access::{self, Read, Update, Write};
use ferroblas_host::{Diag, MatMut, MatRef, Op, Scalar, Side, Uplo};
use ferroblas_solvers::{Direction, batch};
use ferroblas_testkit::check::{self, Mismatch};
use ferroblas_testkit::{Matrix, Part, Value};
use std::rc::Rc;

/// LAPACK's pivots, which count from one. A slot holds them as the bits of `f32`s.
struct PivotArray(Rc<Operand<f32>>);

impl PivotArray {
    fn pass(call: &mut Builder, pivots: &[usize], access: Access) -> Self {
        let bits: Vec<_> = pivots.iter().map(|&row| f32::from_bits(row as u32 + 1)).collect();
        Self(call.pivots(&bits, access))
    }

    fn read(&self) -> Result<Vec<usize>, Mismatch> {
        Ok(self.0.read()?.entries().iter().map(from_lapack).collect())
    }
}

pub fn from_lapack(bits: &f32) -> usize {
    (bits.to_bits() as usize).wrapping_sub(1)
}

/// The views that the Rust API takes for a whole batch.
///
/// # Safety
/// For each of these, `T` is the operand's type, and a mutable view is the only view of its slot.
impl Slot {
    unsafe fn inputs<T: Scalar>(&self) -> Vec<MatRef<'_, T>> {
        // SAFETY: the slot holds matrices of `T`.
        (0..self.count()).map(|problem| unsafe { self.matrix(problem) }).collect()
    }

    unsafe fn outputs<T: Scalar>(&self) -> Vec<MatMut<'_, T>> {
        // SAFETY: the slot holds disjoint matrices of `T`, which have no other view.
        (0..self.count()).map(|problem| unsafe { self.matrix_mut(problem) }).collect()
    }

    /// The numbers of all problems, one after another.
    pub unsafe fn gather<T: Copy, V>(&self, convert: impl Fn(&T) -> V) -> Vec<V> {
        let len = self.layout().rows;
        // SAFETY: the slot holds arrays of `T`.
        let of = |problem| unsafe { &self.data::<T>(problem)[..len] };
        (0..self.count()).flat_map(of).map(convert).collect()
    }

    /// Lends the numbers of all problems to `work`, and then stores them.
    unsafe fn scatter<T, V: Copy + Default, R>(
        &self,
        convert: impl Fn(V) -> T,
        work: impl FnOnce(&mut [V]) -> R,
    ) -> R {
        let len = self.layout().rows;
        let mut values = vec![V::default(); len * self.count()];
        let result = work(&mut values);
        for (problem, values) in values.chunks(len.max(1)).enumerate() {
            // SAFETY: the slot holds arrays of `T`, which have no other view.
            let array = unsafe { self.data::<T>(problem) };
            array.iter_mut().zip(values).for_each(|(to, &value)| *to = convert(value));
        }
        result
    }

    pub unsafe fn with_pivots<R>(&self, work: impl FnOnce(&mut [usize]) -> R) -> R {
        // SAFETY: the slot is a `PivotArray`, and has no other view.
        unsafe { self.scatter(|row: usize| f32::from_bits(row as u32 + 1), work) }
    }
}

/// Pivots that a factorisation of `rows` rows could have chosen.
fn draw_pivots(call: &mut Builder, rows: usize) -> Result<Vec<usize>> {
    let numbers = call.general::<f64>(rows, 1)?;
    let pivot =
        |(row, number): (usize, &f64)| row + (number.to_bits() >> 8) as usize % (rows - row);
    Ok(numbers.entries().iter().enumerate().map(pivot).collect())
}

/// A general matrix that has full rank and a moderate condition, whatever `--initialization` says.
fn full_rank<T: Value>(call: &mut Builder, rows: usize, cols: usize) -> Result<Matrix<T>> {
    call.reserve(rows, cols)?;
    Ok(call.uniform().general(rows, cols))
}

/// `L + U`, without L's diagonal, and the matrix whose factors they are.
struct LuFactors<T> {
    factors: Matrix<T>,
    pivots: Vec<usize>,
}

impl<T: Tested> LuFactors<T> {
    fn draw(call: &mut Builder, n: usize) -> Result<Self> {
        call.reserve(n, n)?;
        let [lower, upper] = [Uplo::Lower, Uplo::Upper]
            .map(|uplo| call.generator.triangular::<T>(n, uplo, Diag::NonUnit));
        let factors =
            Matrix::from_fn(n, n, |row, col| if row > col { &lower } else { &upper }[(row, col)]);
        Ok(Self { factors, pivots: draw_pivots(call, n)? })
    }

    /// The matrix that has these factors.
    fn matrix(&self) -> Matrix<T> {
        let mut lower = self.factors.within(Part::triangle(Uplo::Lower));
        (0..lower.rows()).for_each(|index| lower[(index, index)] = T::ONE);
        let permuted = plain_product(&lower, &self.factors.within(Part::triangle(Uplo::Upper)));
        let mut rows: Vec<_> = (0..lower.rows()).collect();
        self.pivots.iter().enumerate().rev().for_each(|(row, &pivot)| rows.swap(row, pivot));
        Matrix::from_fn(rows.len(), rows.len(), |row, col| permuted[(rows[row], col)])
    }
}

fn plain_product<T: Tested>(a: &Matrix<T>, b: &Matrix<T>) -> Matrix<T> {
    let mut c = Matrix::from_fn(a.rows(), b.cols(), |_, _| T::ZERO);
    for (k, col) in b.indices().filter(|&at| b[at] != T::ZERO) {
        (0..a.rows()).for_each(|row| c[(row, col)] += a[(row, k)] * b[(k, col)]);
    }
    c
}

pub fn getrf<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { m, n, k, .. } = call.case;
    let solves = call.routine() == Gesv;
    let m = if solves { n } else { m };
    let a = full_rank::<T>(&mut call, m, n)?;
    let factors = call.dense('a', &a, Part::ALL, Update)?;
    let pivots = PivotArray::pass(&mut call, &vec![0; m.min(n)], Write);
    let b = solves.then(|| call.general::<T>(n, k)).transpose()?;
    let x = b.as_ref().map(|b| call.dense('b', b, Part::ALL, Update)).transpose()?;
    // SAFETY: the slots are those passed above, and each has one view.
    call.native(move |slots, _| unsafe {
        let a = &mut slots[0].outputs::<T>()[..];
        let outcomes = slots[1].with_pivots(|pivots| match slots.get(2) {
            Some(b) => batch::gesv(a, Some(pivots), &mut b.outputs()[..]),
            None => batch::getrf(a, Some(pivots)),
        });
        outcomes.map(drop)
    });
    call.finish(move |_| {
        check::lu(&a, &factors.read()?, Some(&pivots.read()?))?;
        b.iter().zip(&x).try_for_each(|(b, x)| check::solution(&a, b, &x.read()?))
    })
}

pub fn getrs<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { n, k, transa, .. } = call.case;
    let lu = LuFactors::<T>::draw(&mut call, n)?;
    let b = call.general::<T>(n, k)?;
    call.dense('a', &lu.factors, Part::ALL, Read)?;
    PivotArray::pass(&mut call, &lu.pivots, Read);
    let x = call.dense('b', &b, Part::ALL, Update)?;
    // SAFETY: the slots are those passed above, and each has one view.
    call.native(move |slots, _| unsafe {
        let pivots = slots[1].gather(from_lapack);
        batch::getrs(
            transa,
            &slots[0].inputs::<T>()[..],
            Some(&pivots),
            &mut slots[2].outputs()[..],
        )
    });
    call.finish(move |_| check::solution(&lu.matrix().op(transa), &b, &x.read()?))
}

pub fn getri<T: Tested>(mut call: Builder) -> Result<Single> {
    let n = call.case.n;
    let lu = LuFactors::<T>::draw(&mut call, n)?;
    let inverse = call.dense('a', &lu.factors, Part::ALL, Update)?;
    PivotArray::pass(&mut call, &lu.pivots, Read);
    // SAFETY: the slots are those passed above, and each has one view.
    call.native(move |slots, _| unsafe {
        batch::getri(&mut slots[0].outputs::<T>()[..], Some(&slots[1].gather(from_lapack)))
            .map(drop)
    });
    call.finish(move |_| check::inverse(&lu.matrix(), &inverse.read()?))
}

pub fn laswp<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { n, k, .. } = call.case;
    let a = call.general::<T>(k, n)?;
    let pivots = draw_pivots(&mut call, k)?;
    let result = call.dense('a', &a, Part::ALL, Update)?;
    PivotArray::pass(&mut call, &pivots, Read);
    // SAFETY: the slots are those passed above, and each has one view.
    call.native(move |slots, _| unsafe {
        batch::laswp(
            &mut slots[0].outputs::<T>()[..],
            &slots[1].gather(from_lapack),
            Direction::Forward,
        )
    });
    call.finish(move |_| check::exact(&result.read()?, &check::with_rows_swapped(&a, &pivots)))
}

pub fn potrf<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { uplo, n, k, .. } = call.case;
    let mut a = call.mirrored::<T>(true, n)?;
    // A dominant diagonal makes it positive definite.
    for index in 0..n {
        let sum: f64 = (0..n).map(|row| a[(row, index)].magnitude()).sum();
        a[(index, index)] = T::of(1.0 + sum, 0.0);
    }
    let factor = call.dense('a', &a, Part::triangle(uplo), Update)?;
    let b = (call.routine() == Posv).then(|| call.general::<T>(n, k)).transpose()?;
    let x = b.as_ref().map(|b| call.dense('b', b, Part::ALL, Update)).transpose()?;
    // SAFETY: the slots are those passed above, and each has one view.
    call.native(move |slots, _| unsafe {
        let a = &mut slots[0].outputs::<T>()[..];
        match slots.get(1) {
            Some(b) => batch::posv(uplo, a, &mut b.outputs()[..]).map(drop),
            None => batch::potrf(uplo, a).map(drop),
        }
    });
    call.finish(move |_| {
        check::cholesky(uplo, &a, &factor.read()?)?;
        b.iter().zip(&x).try_for_each(|(b, x)| check::solution(&a, b, &x.read()?))
    })
}

pub fn potrs<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { uplo, n, k, .. } = call.case;
    call.reserve(n, n)?;
    let mut factor = call.generator.triangular::<T>(n, uplo, Diag::NonUnit);
    (0..n)
        .for_each(|index| factor[(index, index)] = T::of(factor[(index, index)].magnitude(), 0.0));
    let b = call.general::<T>(n, k)?;
    call.dense('a', &factor, Part::triangle(uplo), Read)?;
    let x = call.dense('b', &b, Part::ALL, Update)?;
    // SAFETY: the slots are those passed above, and each has one view.
    call.native(move |slots, _| unsafe {
        batch::potrs(uplo, &slots[0].inputs::<T>()[..], &mut slots[1].outputs()[..])
    });
    call.finish(move |_| {
        let lower = factor.op(if uplo == Uplo::Lower { Op::NoTrans } else { Op::ConjTrans });
        check::solution(&plain_product(&lower, &lower.op(Op::ConjTrans)), &b, &x.read()?)
    })
}

pub fn trtri<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { uplo, diag, n, .. } = call.case;
    call.reserve(n, n)?;
    let a = call.generator.triangular::<T>(n, uplo, diag);
    let inverse = call.dense('a', &a, Part::triangle(uplo).with_diag(diag), Update)?;
    // SAFETY: the slot is the one passed above, and has one view.
    call.native(move |slots, _| unsafe {
        batch::trtri(uplo, diag, &mut slots[0].outputs::<T>()[..]).map(drop)
    });
    call.finish(move |_| check::triangular_inverse(uplo, diag, &a, &inverse.read()?))
}

pub fn geqrf<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { m, n, .. } = call.case;
    let a = full_rank::<T>(&mut call, m, n)?;
    let factors = call.dense('a', &a, Part::ALL, Update)?;
    let tau = call.numbers(&vec![T::ZERO; m.min(n)], Write);
    // SAFETY: the slots are those passed above, and each has one view.
    call.native(move |slots, _| unsafe {
        slots[1].scatter(|tau: T| tau, |tau| batch::geqrf(&mut slots[0].outputs()[..], tau))
    });
    call.finish(move |_| check::qr(&a, &factors.read()?, tau.read()?.entries()))
}

/// A matrix whose first `count` columns hold reflectors, and their taus.
fn draw_reflectors<T: Tested>(
    call: &mut Builder,
    [rows, cols]: [usize; 2],
    count: usize,
) -> Result<(Matrix<T>, Vec<T>)> {
    let shrink = T::of(1.0 / (rows as f64).sqrt(), 0.0);
    let vectors = full_rank::<T>(call, rows, cols)?.map(|entry| entry * shrink);
    let tau = |col: usize| {
        let below: Vec<_> = (col + 1..rows).map(|row| vectors[(row, col)]).collect();
        T::of(2.0 / (1.0 + check::norm(&Matrix::column(&below)).powi(2)), 0.0)
    };
    let tau = (0..count).map(tau).collect();
    Ok((vectors, tau))
}

/// LAPACK takes one adjoint for each type.
fn check_adjoint<T: Tested>(call: &Builder) -> Result<()> {
    let adjoint = if T::IS_COMPLEX { Op::ConjTrans } else { Op::Trans };
    let name = call.routine().name(T::TYPE);
    let is_allowed = [Op::NoTrans, adjoint].contains(&call.case.transa);
    ensure!(is_allowed, "{name} takes --transposeA N or {}", adjoint.to_char());
    Ok(())
}

pub fn unmqr<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { side, transa, m, n, k, .. } = call.case;
    let order = if side == Side::Left { m } else { n };
    check_adjoint::<T>(&call)?;
    ensure!(k <= order, "there may be no more reflectors (-k {k}) than Q has rows ({order})");
    let (vectors, tau) = draw_reflectors::<T>(&mut call, [order, k], k)?;
    let c = call.general::<T>(m, n)?;
    call.dense('a', &vectors, Part::ALL, Read)?;
    call.numbers(&tau, Read);
    let result = call.dense('c', &c, Part::ALL, Update)?;
    // SAFETY: the slots are those passed above, and each has one view.
    call.native(move |slots, _| unsafe {
        let tau = slots[1].gather(|&tau: &T| tau);
        batch::unmqr(side, transa, &slots[0].inputs()[..], &tau, &mut slots[2].outputs()[..])
    });
    call.finish(move |_| match side {
        Side::Left => check::reflected(transa, &vectors, &tau, &c, &result.read()?),
        Side::Right => {
            let op = if transa == Op::NoTrans { Op::ConjTrans } else { Op::NoTrans };
            check::reflected(
                op,
                &vectors,
                &tau,
                &c.op(Op::ConjTrans),
                &result.read()?.op(Op::ConjTrans),
            )
        }
    })
}

pub fn ungqr<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { m, n, k, .. } = call.case;
    ensure!(k <= n && n <= m, "{} needs -k {k} <= -n {n} <= -m {m}", call.routine().name(T::TYPE));
    let (vectors, tau) = draw_reflectors::<T>(&mut call, [m, n], k)?;
    let result = call.dense('a', &vectors, Part::ALL, Update)?;
    call.numbers(&tau, Read);
    // SAFETY: the slots are those passed above, and each has one view.
    call.native(move |slots, _| unsafe {
        batch::ungqr(&mut slots[0].outputs()[..], &slots[1].gather(|&tau: &T| tau))
    });
    call.finish(move |_| {
        let identity = Matrix::from_fn(m, n, |row, col| if row == col { T::ONE } else { T::ZERO });
        check::reflected(Op::NoTrans, &vectors, &tau, &identity, &result.read()?)
    })
}

pub fn gels<T: Tested>(mut call: Builder) -> Result<Single> {
    let Case { transa, m, n, k, .. } = call.case;
    check_adjoint::<T>(&call)?;
    let a = full_rank::<T>(&mut call, m, n)?;
    let b = call.general::<T>(m.max(n), k)?;
    call.dense('a', &a, Part::ALL, Update)?;
    let x = call.dense('b', &b, Part::ALL, Update)?;
    // SAFETY: the slots are those passed above, and each has one view.
    call.native(move |slots, _| unsafe {
        batch::gels(transa, &mut slots[0].outputs::<T>()[..], &mut slots[1].outputs()[..]).map(drop)
    });
    call.finish(move |_| {
        let a = a.op(transa);
        let top =
            |matrix: &Matrix<T>, rows| Matrix::from_fn(rows, k, |row, col| matrix[(row, col)]);
        check::least_squares(&a, &top(&b, a.rows()), &top(&x.read()?, a.cols()))
    })
}
