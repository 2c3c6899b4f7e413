//! MKL's batched trsm and gemv. Every problem is checked before any is computed.

use crate::argument::{Checked, Illegal, Increment, Leading, PerGroup};
use crate::level3::square;
use crate::operand::{infallible, input, output, uplo_after, vector, vector_mut};
use ferroblas_counters::internal::{Recording, is_wanted};
use ferroblas_counters::{Call, Routine, describe};
use ferroblas_host::internal::share_out;
use ferroblas_host::{
    self as host, Diag, MatMut, MatRef, Op, Scalar, Side, Uplo, VecMut, VecRef, c32, c64,
};
use std::ptr::{null, null_mut};

/// One problem of a batch.
trait Problem {
    fn describe(&self) -> Call;
    fn solve(self) -> host::Result;
}

struct Trsm<'a, T> {
    side: Side,
    uplo: Uplo,
    diag: Diag,
    alpha: T,
    a: MatRef<'a, T>,
    b: MatMut<'a, T>,
}

impl<T: Scalar> Problem for Trsm<'_, T> {
    fn describe(&self) -> Call {
        let &Self { side, uplo, diag, alpha, a, .. } = self;
        *describe!(Routine::Trsm, side, uplo, diag, alpha, a, b = self.b)
    }

    fn solve(self) -> host::Result {
        host::trsm(self.side, self.uplo, self.diag, self.alpha, self.a, self.b)
    }
}

struct Gemv<'a, T> {
    alpha: T,
    a: MatRef<'a, T>,
    x: VecRef<'a, T>,
    beta: T,
    y: VecMut<'a, T>,
}

impl<T: Scalar> Problem for Gemv<'_, T> {
    fn describe(&self) -> Call {
        let &Self { alpha, a, x, beta, .. } = self;
        *describe!(Routine::Gemv, alpha, a, x, beta, y = self.y)
    }

    fn solve(self) -> host::Result {
        let Self { alpha, a, x, beta, y } = self;
        if a.shape().is_empty() { Ok(()) } else { host::gemv(alpha, a, x, beta, y) }
    }
}

/// Checks all groups, and then solves their problems. `problem` gets a group, and the problem's
/// index in the whole batch. Without an index it gives a problem whose arrays are null, to be
/// looked at.
///
/// # Safety
/// `problem` may be called from several threads at once. The arrays of the problems are valid, and
/// no output overlaps another array.
unsafe fn run<P: Problem>(
    group_count: usize,
    size_of_group: impl Fn(usize) -> Checked<usize>,
    problem: impl Fn(usize, Option<usize>) -> Checked<P>,
) -> Checked {
    struct Shared<F>(F);
    // SAFETY: this only wraps `problem`, which may be called from several threads at once.
    unsafe impl<F> Sync for Shared<F> {}
    let described = |group| {
        let mut call = problem(group, None)?.describe();
        call.batch = size_of_group(group)?;
        Checked::Ok(call)
    };
    (0..group_count).try_for_each(|group| described(group).map(drop))?;
    let _call = match is_wanted() {
        true => Recording::start_list(
            &mut (0..group_count).flat_map(described).filter(|it| it.batch > 0),
        ),
        false => Recording::NONE,
    };
    let shared = &Shared(&problem);
    let mut first = 0;
    for group in 0..group_count {
        let call = described(group)?;
        let multiplications = usize::try_from(call.cost().multiplications).unwrap_or(usize::MAX);
        share_out(call.batch, multiplications, move |index| {
            // The group has been checked, so the ignored result is `Ok`.
            let _ =
                ({ shared }.0)(group, Some(first + index)).and_then(|it| infallible(it.solve()));
        });
        first += call.batch;
    }
    Ok(())
}

/// The array of a problem in a strided batch.
fn nth<T>(first: *const T, stride: usize, index: Option<usize>) -> *const T {
    first.wrapping_add(index.unwrap_or(0).wrapping_mul(stride))
}

/// The stride between outputs. One of zero would make them all the same.
fn output_stride(stride: Leading, count: usize, is_empty: bool) -> Checked<usize> {
    let least = isize::from(count > 1 && !is_empty);
    if stride.value >= least { Ok(stride.value as usize) } else { Err(Illegal(stride.position)) }
}

crate::routine::routines! {
    [cblas] ["strsm_batch" f32, "dtrsm_batch" f64, "ctrsm_batch" c32, "ztrsm_batch" c64]
    fn(layout; side: PerGroup<Side>, uplo: PerGroup<Uplo>, trans: PerGroup<Op>, diag: PerGroup<Diag>,
       m: PerGroup<usize>, n: PerGroup<usize>, alpha: *const T, a: *const *const T,
       lda: PerGroup<Leading>, b: *const *mut T, ldb: PerGroup<Leading>, group_count: usize,
       group_size: PerGroup<usize>) {
        run(group_count, |g| group_size.at(g), |g, index| {
            let (side, uplo, trans, diag) = (side.at(g)?, uplo.at(g)?, trans.at(g)?, diag.at(g)?);
            let (m, n) = (m.at(g)?, n.at(g)?);
            let (a, b) = index.map_or((null(), null_mut()), |at| (*a.add(at), *b.add(at)));
            let a = input(layout, trans, square(side, m, n), a, lda.at(g)?)?;
            let b = output(layout, (m, n), b, ldb.at(g)?)?;
            Ok(Trsm { side, uplo: uplo_after(trans, uplo), diag, alpha: *alpha.add(g), a, b })
        })
    }

    [cblas] ["strsm_batch_strided" f32, "dtrsm_batch_strided" f64,
             "ctrsm_batch_strided" c32, "ztrsm_batch_strided" c64]
    fn(layout; side: Side, uplo: Uplo, trans: Op, diag: Diag, m: usize, n: usize, alpha: T,
       a: *const T, lda: Leading, stridea: usize, b: *mut T, ldb: Leading, strideb: Leading,
       batch_size: usize) {
        let strideb = output_stride(strideb, batch_size, m.min(n) == 0)?;
        run(1, |_| Ok(batch_size), |_, index| {
            let a = input(layout, trans, square(side, m, n), nth(a, stridea, index), lda)?;
            let b = output(layout, (m, n), nth(b, strideb, index).cast_mut(), ldb)?;
            Ok(Trsm { side, uplo: uplo_after(trans, uplo), diag, alpha, a, b })
        })
    }

    [cblas] ["sgemv_batch" f32, "dgemv_batch" f64, "cgemv_batch" c32, "zgemv_batch" c64]
    fn(layout; trans: PerGroup<Op>, m: PerGroup<usize>, n: PerGroup<usize>, alpha: *const T,
       a: *const *const T, lda: PerGroup<Leading>, x: *const *const T, incx: PerGroup<Increment>,
       beta: *const T, y: *const *mut T, incy: PerGroup<Increment>, group_count: usize,
       group_size: PerGroup<usize>) {
        run(group_count, |g| group_size.at(g), |g, index| {
            let absent = (null(), null(), null_mut());
            let (a, x, y) = index.map_or(absent, |at| (*a.add(at), *x.add(at), *y.add(at)));
            let trans = trans.at(g)?;
            let a = input(layout, Op::NoTrans, (m.at(g)?, n.at(g)?), a, lda.at(g)?)?.op(trans);
            let x = vector(a.cols(), x, incx.at(g)?.get()?);
            let y = vector_mut(a.rows(), y, incy.at(g)?.get()?);
            Ok(Gemv { alpha: *alpha.add(g), a, x, beta: *beta.add(g), y })
        })
    }

    [cblas] ["sgemv_batch_strided" f32, "dgemv_batch_strided" f64,
             "cgemv_batch_strided" c32, "zgemv_batch_strided" c64]
    fn(layout; trans: Op, m: usize, n: usize, alpha: T, a: *const T, lda: Leading, stridea: usize,
       x: *const T, incx: Increment, stridex: usize, beta: T, y: *mut T, incy: Increment,
       stridey: Leading, batch_size: usize) {
        let stridey = output_stride(stridey, batch_size, m.min(n) == 0)?;
        run(1, |_| Ok(batch_size), |_, index| {
            let a = input(layout, Op::NoTrans, (m, n), nth(a, stridea, index), lda)?.op(trans);
            let x = vector(a.cols(), nth(x, stridex, index), incx.get()?);
            let y = vector_mut(a.rows(), nth(y, stridey, index).cast_mut(), incy.get()?);
            Ok(Gemv { alpha, a, x, beta, y })
        })
    }
}
