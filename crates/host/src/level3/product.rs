//! The routines that are one structured product: symmetry is the packer's job, and a triangular
//! result the tile loop's.

use super::{geam::scale_matrix, run::run};
use crate::machine::{Machine, caches};
use crate::scratch::{Loan, with_room};
use crate::{level2, threads::for_parts};
use ferroblas_counters::{Routine, record};
use ferroblas_kernel::internal::{Axpby, Diagonals, Form, Operand, Product, Strided};
use ferroblas_types::{Diag, MatMut, MatRef, Result, Scalar, Side, Uplo, internal::check};
use std::mem::MaybeUninit;

/// A product with one row or one column goes to gemv if it has a side longer than this.
const MAX_SIDE_WITHOUT_GEMV: usize = 64;
/// Half of the lanes of the widest vector.
const MAX_THIN_SIDE: usize = 8;

/// Computes `C = alpha A B + beta C`.
///
/// Pass `a.t()`, `a.conj()` or `a.adjoint()` to transpose or conjugate a factor. If `beta` is zero
/// `c` is not read, and if `alpha` is zero `a` and `b` are not; the same holds for every routine. A
/// product of 64 cubed or less allocates nothing.
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if the three shapes do not fit.
///
/// # Aliasing
/// The output cannot overlap an input. This compiles:
///
/// ```
/// # use ferroblas_host::{MatMut, MatRef, gemm};
/// let (x, mut y) = ([1.0; 4], [1.0; 4]);
/// let a = MatRef::col_major(&x, 2, 2)?;
/// gemm(1.0, a, a, 0.0, MatMut::col_major(&mut y, 2, 2)?)?;
/// # Ok::<(), ferroblas_host::Error>(())
/// ```
///
/// With one array for both, it does not:
///
/// ```compile_fail,E0502
/// # use ferroblas_host::{MatMut, MatRef, gemm};
/// let (x, mut y) = ([1.0; 4], [1.0; 4]);
/// let a = MatRef::col_major(&y, 2, 2)?;
/// gemm(1.0, a, a, 0.0, MatMut::col_major(&mut y, 2, 2)?)?;
/// # Ok::<(), ferroblas_host::Error>(())
/// ```
#[doc(alias("sgemm", "dgemm", "cgemm", "zgemm", "matmul", "multiply", "product"))]
#[inline(always)]
pub fn gemm<T: Scalar>(alpha: T, a: MatRef<T>, b: MatRef<T>, beta: T, c: MatMut<T>) -> Result {
    check::gemm("gemm", a.shape(), b.shape(), c.shape())?;
    let _call = record!(Routine::Gemm, alpha, a, b, beta, c);
    let (m, n, k) = (c.rows(), c.cols(), a.cols());
    if m.min(n) <= MAX_THIN_SIDE && m.max(n).max(k) > MAX_SIDE_WITHOUT_GEMV {
        thin(alpha, a, b, beta, c);
    } else {
        multiply(alpha, general(a, b), k, beta, c, None);
    }
    Ok(())
}

/// Computes the `count` products that `problem` gives, if they are small, and says whether it has.
///
/// # Safety
/// The problems' shapes fit, and they differ only in their addresses, which are evenly spaced. They
/// are borrowed for this call, and no two outputs overlap.
pub unsafe fn gemm_series<'a, 'c, T: Scalar>(
    count: usize,
    problem: impl Fn(usize) -> (T, MatRef<'a, T>, MatRef<'a, T>, T, MatMut<'c, T>),
) -> bool {
    let machine = Machine::get();
    let product = |index| {
        let (alpha, a, b, beta, c) = problem(index);
        let work = c.rows().saturating_mul(c.cols()).saturating_mul(a.cols());
        let product = Product::new(alpha, general(a, b), a.cols(), beta, c, None);
        (alpha != T::ZERO && work > 0 && product.is_small()).then_some((product, work))
    };
    let two = (count > 1 && machine.has_real_blocks()).then(|| product(0).zip(product(1)));
    let Some(Some(((first, work), (second, _)))) = two else { return false };
    let threads = machine.threads_for(count.saturating_mul(work) / 4);
    let l2 = caches().l2;
    // SAFETY: the problems are evenly spaced, with disjoint outputs. Each has the shape of `first`,
    // in which no size is zero, and belongs to one part only.
    let run = |part| unsafe { first.run_series(&second, machine.gemm_kernel(), part, l2) };
    for_parts(threads, 16 * threads, 0..count, 1, run);
    true
}

/// A product whose C has few rows or few columns, and whose shapes fit.
///
/// If the short side of C is its contiguous one, broadcast tiles leave most of their lanes empty.
/// Where the large factor is contiguous along k, a copy makes the small one so too, for dot-product
/// tiles.
#[inline(never)]
fn thin<T: Scalar>(alpha: T, a: MatRef<T>, b: MatRef<T>, beta: T, c: MatMut<T>) {
    /// Dot-product tiles repay their sums across lanes from this many vectors along k.
    const MIN_VECTORS: usize = 6;
    /// They repay the copy from this many lines of the large factor.
    const MIN_LINES: usize = 12;
    /// A deeper copy would leave the cache.
    const MAX_DEPTH: usize = 16 << 10;
    let k = a.cols();
    if c.rows().min(c.cols()) == 1 {
        return as_gemv(alpha, a, b, beta, c);
    }
    let (a, b, mut c) = if c.row_stride() == 1 { (a, b, c) } else { (b.t(), a.t(), c.t()) };
    let machine = Machine::get();
    let lanes = machine.gemm_kernel::<T>().lanes;
    let m = c.rows();
    let suits_dots = (2..=lanes / 2).contains(&m)
        && c.cols() >= MIN_LINES
        && (MIN_VECTORS * lanes..=MAX_DEPTH).contains(&k);
    if suits_dots
        && b.row_stride() == 1
        && a.col_stride() != 1
        && !T::IS_COMPLEX
        && alpha != T::ZERO
    {
        let leading = k.next_multiple_of(lanes);
        // SAFETY: the room holds `m` rows, which are written before the view of them is made.
        let with_copy = |room| unsafe {
            (machine.host_kernels().axpby)(&Axpby::copy(
                k,
                m,
                Strided::from(a.t()),
                Strided::columns(room, leading),
            ));
            let a = MatRef::from_raw_parts(room, m, k, leading as isize, 1);
            multiply(alpha, general(a, b), k, beta, c.as_mut(), None);
        };
        if with_room(m * leading, with_copy).is_some() {
            return;
        }
    }
    multiply(alpha, general(a, b), k, beta, c, None);
}

/// A product with one column or one row, whose shapes fit.
#[inline(always)]
fn as_gemv<T: Scalar>(alpha: T, a: MatRef<T>, b: MatRef<T>, beta: T, c: MatMut<T>) {
    let (a, b, c) = if c.cols() == 1 { (a, b, c) } else { (b.t(), a.t(), c.t()) };
    let run = || level2::general("gemm", alpha, a.into(), b.col(0)?, beta, c.col(0)?);
    run().expect("gemm has checked the shapes");
}

#[inline(always)]
fn general<T: Scalar>(a: MatRef<T>, b: MatRef<T>) -> [Operand<T>; 2] {
    [Operand::new(a, Form::General), Operand::new(b.t(), Form::General)]
}

/// The factors are `k` deep, fit `c`, and are borrowed by the caller.
#[inline(always)]
fn multiply<T: Scalar>(
    alpha: T,
    factors: [Operand<T>; 2],
    k: usize,
    beta: T,
    c: MatMut<T>,
    triangle: Option<Uplo>,
) {
    if alpha == T::ZERO || k == 0 || c.shape().is_empty() {
        return scale_matrix(beta, c, triangle);
    }
    let machine = Machine::get();
    // SAFETY: the callers have checked the shapes, and no size is zero.
    unsafe {
        run(machine, machine.gemm_kernel(), &Product::new(alpha, factors, k, beta, c, triangle))
    }
}

/// As [`gemm`], for only the triangle `uplo` of a square C.
///
/// ```
/// # use ferroblas_host::*;
/// let a = MatRef::row_major(&[1.0, 2.0, 3.0, 4.0], 2, 2)?;
/// let mut c = [0.0; 4];
/// gemmtr(Uplo::Lower, 1.0, a, a, 0.0, MatMut::row_major(&mut c, 2, 2)?)?;
/// assert_eq!(c, [7.0, 0.0, 15.0, 22.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) or [`Error::NotSquare`](crate::Error::NotSquare) if the
/// shapes do not fit.
#[doc(alias("sgemmtr", "dgemmtr", "cgemmtr", "zgemmtr", "gemmt"))]
pub fn gemmtr<T: Scalar>(
    uplo: Uplo,
    alpha: T,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: T,
    c: MatMut<T>,
) -> Result {
    check::gemmtr("gemmtr", a.shape(), b.shape(), c.shape())?;
    let _call = record!(Routine::Gemmtr, uplo, alpha, a, b, beta, c);
    multiply(alpha, general(a, b), a.cols(), beta, c, Some(uplo));
    Ok(())
}

fn mirrored<T: Scalar>(
    form: fn(Uplo) -> Form,
    side: Side,
    uplo: Uplo,
    alpha: T,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: T,
    c: MatMut<T>,
) {
    /// Up to this order, the packer's pieces cost more than filling a square entry by entry.
    const TINY: usize = 16;
    let n = a.rows();
    let mut square = MaybeUninit::<[T; TINY * TINY]>::uninit();
    if n <= TINY && alpha != T::ZERO && !c.shape().is_empty() {
        let hermitian = form(uplo) == Form::Hermitian(uplo);
        let (from, to) = (Strided::from(a), Strided::columns(square.as_mut_ptr().cast::<T>(), n));
        let (from, to) = if uplo == Uplo::Lower { (from, to) } else { (from.t(), to.t()) };
        // SAFETY: only the stored triangle is read. `square` has room for `n <= TINY`, and all its
        // `n * n` entries are written before the view is made.
        let whole = unsafe {
            for col in 0..n {
                let entry = *from.at(col, col);
                to.at(col, col).write(if hermitian { T::from_real(entry.re()) } else { entry });
                for row in col + 1..n {
                    let entry = *from.at(row, col);
                    to.at(row, col).write(entry);
                    to.at(col, row).write(if hermitian { entry.conj() } else { entry });
                }
            }
            MatRef::from_raw_parts(to.ptr, n, n, 1, n as isize)
        };
        let whole = if a.is_conjugated() { whole.conj() } else { whole };
        let factors = if side == Side::Left { general(whole, b) } else { general(b, whole) };
        return multiply(alpha, factors, n, beta, c, None);
    }
    let factors = match side {
        Side::Left => [Operand::new(a, form(uplo)), Operand::new(b.t(), Form::General)],
        Side::Right => [Operand::new(b, Form::General), Operand::new(a.t(), form(uplo.flip()))],
    };
    multiply(alpha, factors, n, beta, c, None);
}

/// Computes `C = alpha A B + beta C` or `C = alpha B A + beta C` for a symmetric A on `side`,
/// reading only its triangle `uplo`.
///
/// ```
/// # use ferroblas_host::*;
/// let a = MatRef::row_major(&[1.0, f64::NAN, 3.0, 4.0], 2, 2)?; // The NaN is not read.
/// let b = MatRef::col_major(&[1.0, 2.0], 2, 1)?;
/// let mut c = [0.0; 2];
/// symm(Side::Left, Uplo::Lower, 1.0, a, b, 0.0, MatMut::col_major(&mut c, 2, 1)?)?;
/// assert_eq!(c, [7.0, 11.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for [`gemmtr`].
#[doc(alias("ssymm", "dsymm", "csymm", "zsymm"))]
pub fn symm<T: Scalar>(
    side: Side,
    uplo: Uplo,
    alpha: T,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: T,
    c: MatMut<T>,
) -> Result {
    check::symm("symm", side, a.shape(), b.shape(), c.shape())?;
    let _call = record!(Routine::Symm, side, uplo, alpha, a, b, beta, c);
    mirrored(Form::Symmetric, side, uplo, alpha, a, b, beta, c);
    Ok(())
}

/// As [`symm`], for a Hermitian A. The imaginary parts of its diagonal are taken to be zero.
///
/// ```
/// # use ferroblas_host::*;
/// let entries = [c64::ONE, c64::ZERO, c64::I, c64::ONE];
/// let a = MatRef::row_major(&entries, 2, 2)?;
/// let b = MatRef::col_major(&[c64::ONE, c64::I], 2, 1)?;
/// let mut c = [c64::ZERO; 2];
/// let result = MatMut::col_major(&mut c, 2, 1)?;
/// hemm(Side::Left, Uplo::Lower, c64::ONE, a, b, c64::ZERO, result)?;
/// assert_eq!(c, [c64::new(2.0, 0.0), c64::new(0.0, 2.0)]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for [`gemmtr`].
#[doc(alias("chemm", "zhemm"))]
pub fn hemm<T: Scalar>(
    side: Side,
    uplo: Uplo,
    alpha: T,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: T,
    c: MatMut<T>,
) -> Result {
    check::symm("hemm", side, a.shape(), b.shape(), c.shape())?;
    let _call = record!(Routine::Hemm, side, uplo, alpha, a, b, beta, c);
    mirrored(Form::Hermitian, side, uplo, alpha, a, b, beta, c);
    Ok(())
}

/// Computes `C = alpha A Aᵀ + beta C` in the triangle `uplo`. Pass `a.t()` for `Aᵀ A`.
///
/// ```
/// # use ferroblas_host::*;
/// let a = MatRef::row_major(&[1.0, 2.0, 3.0, 4.0], 2, 2)?;
/// let mut c = [0.0; 4];
/// syrk(Uplo::Lower, 1.0, a, 0.0, MatMut::row_major(&mut c, 2, 2)?)?;
/// assert_eq!(c, [5.0, 0.0, 11.0, 25.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for [`gemmtr`].
#[doc(alias("ssyrk", "dsyrk", "csyrk", "zsyrk", "gram"))]
pub fn syrk<T: Scalar>(uplo: Uplo, alpha: T, a: MatRef<T>, beta: T, c: MatMut<T>) -> Result {
    check::rank_k("syrk", a.shape(), a.shape(), c.shape())?;
    let _call = record!(Routine::Syrk, uplo, alpha, a, beta, c);
    gemmtr(uplo, alpha, a, a.t(), beta, c)
}

/// Computes `C = alpha A Bᵀ + alpha B Aᵀ + beta C` in the triangle `uplo`.
///
/// ```
/// # use ferroblas_host::*;
/// let a = MatRef::row_major(&[1.0, 2.0, 3.0, 4.0], 2, 2)?;
/// let mut c = [0.0; 4];
/// syr2k(Uplo::Lower, 1.0, a, a.t(), 0.0, MatMut::row_major(&mut c, 2, 2)?)?;
/// assert_eq!(c, [14.0, 0.0, 25.0, 44.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for [`gemmtr`].
#[doc(alias("ssyr2k", "dsyr2k", "csyr2k", "zsyr2k"))]
pub fn syr2k<T: Scalar>(
    uplo: Uplo,
    alpha: T,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: T,
    c: MatMut<T>,
) -> Result {
    check::rank_k("syr2k", a.shape(), b.shape(), c.shape())?;
    let _call = record!(Routine::Syr2k, uplo, alpha, a, b, beta, c);
    rank_2k(false, uplo, alpha, a, b, beta, c)
}

/// `C = W + Wᵀ + beta C` for `W = alpha A Bᵀ`, or the same with adjoints.
fn rank_2k<T: Scalar>(
    hermitian: bool,
    uplo: Uplo,
    alpha: T,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: T,
    mut c: MatMut<T>,
) -> Result {
    /// Up to this order, it is faster to compute all of W once, and add its transpose, than to
    /// compute two triangular products, whose tiles on the diagonal are half wasted. That holds
    /// only if `k` is at least about `n / 2`, since the addition does not shrink with `k`.
    const WHOLE: usize = 128;
    let (n, k) = (a.rows(), a.cols());
    let [at, bt] = [a, b].map(|factor| if hermitian { factor.adjoint() } else { factor.t() });
    let is_whole = alpha != T::ZERO && k > 0 && (1..=WHOLE).contains(&n) && n <= 2 * k.max(8);
    let Some(Some(loan)) = is_whole.then(|| Loan::new::<T>(2 * n * n)) else {
        if alpha != T::ZERO && shallow_rank_2k(hermitian, uplo, alpha, [a, b], beta, c.as_mut()) {
            return Ok(());
        }
        gemmtr(uplo, alpha, a, bt, beta, c.as_mut())?;
        return gemmtr(uplo, if hermitian { alpha.conj() } else { alpha }, b, at, T::ONE, c);
    };
    let w = Strided::columns(loan.ptr::<T>(), n);
    let axpby = Machine::get().host_kernels().axpby;
    let mirror = w.skip(0, n);
    let diagonals = Diagonals::ALL.triangle(uplo, Diag::NonUnit);
    // SAFETY: the loan holds the two squares `w` and `mirror`, each of which is written before it
    // is read. C has the order `n`, and only its triangle is touched.
    unsafe {
        let whole = MatMut::from_raw_parts(w.ptr, n, n, 1, w.cs);
        multiply(alpha, general(a, bt), k, T::ZERO, whole, None);
        axpby(&Axpby { conjugate: hermitian, ..Axpby::copy(n, n, w.t(), mirror) });
        axpby(&Axpby { beta: T::ONE, ..Axpby::copy(n * n, 1, w, mirror) });
        axpby(&Axpby { beta, diagonals, ..Axpby::copy(n, n, mirror, c.into()) }.along_y());
    }
    Ok(())
}

/// Computes a shallow rank-2k update in one pass over C, and says whether it has. It is the product
/// of `[alpha A, B]` with `[B, alpha A]`, which are two windows on one copy.
fn shallow_rank_2k<T: Scalar>(
    hermitian: bool,
    uplo: Uplo,
    alpha: T,
    [a, b]: [MatRef<T>; 2],
    beta: T,
    c: MatMut<T>,
) -> bool {
    /// With a longer depth, a second pass over C costs less than the copy.
    const MAX_DEPTH: usize = 32;
    let (n, k) = (a.rows(), a.cols());
    let is_shallow = (1..=MAX_DEPTH).contains(&k) && n > 0;
    let Some(Some(loan)) = is_shallow.then(|| Loan::new::<T>(n.saturating_mul(3 * k))) else {
        return false;
    };
    let copy = Strided::columns(loan.ptr::<T>(), n);
    let axpby = Machine::get().host_kernels().axpby;
    // SAFETY: the loan holds three matrices of the factors' shape, all written before they are
    // read.
    let [left, right] = unsafe {
        for (col, alpha, factor) in [(0, alpha, a), (k, T::ONE, b)] {
            let plain = Axpby::copy(n, k, factor.into(), copy.skip(0, col));
            axpby(&Axpby { alpha, conjugate: factor.is_conjugated(), ..plain });
        }
        copy.at(0, 2 * k).copy_from(copy.ptr, n * k);
        [0, k].map(|col| MatRef::from_raw_parts(copy.at(0, col), n, 2 * k, 1, copy.cs))
    };
    let right = if hermitian { right.adjoint() } else { right.t() };
    multiply(T::ONE, general(left, right), 2 * k, beta, c, Some(uplo));
    true
}

/// Runs a Hermitian update. The diagonal is made real before it, so that what its imaginary parts
/// held cannot spread, and after it, where rounding leaves traces. As in the reference BLAS, an
/// update that adds nothing and scales by one touches nothing.
fn hermitian<T: Scalar>(
    adds: bool,
    beta: T::Real,
    mut c: MatMut<T>,
    update: impl FnOnce(T, MatMut<T>) -> Result,
) -> Result {
    let make_real = |c: &mut MatMut<T>| {
        for index in 0..if T::IS_COMPLEX { c.rows() } else { 0 } {
            if let Some(entry) = c.get_mut(index, index) {
                *entry = T::from_real(entry.re());
            }
        }
    };
    if !adds && beta == T::Real::ONE {
        return Ok(());
    } else if beta != T::Real::ZERO {
        make_real(&mut c);
    }
    update(T::from_real(beta), c.as_mut())?;
    make_real(&mut c);
    Ok(())
}

/// Computes `C = alpha A Aᴴ + beta C` in the triangle `uplo`, and leaves its diagonal real. Pass
/// `a.adjoint()` for `Aᴴ A`.
///
/// ```
/// # use ferroblas_host::*;
/// let a = MatRef::col_major(&[c64::ONE, c64::I], 2, 1)?;
/// let mut c = [c64::ZERO; 4];
/// herk(Uplo::Lower, 1.0, a, 0.0, MatMut::row_major(&mut c, 2, 2)?)?;
/// assert_eq!(c, [c64::ONE, c64::ZERO, c64::I, c64::ONE]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for [`gemmtr`].
#[doc(alias("cherk", "zherk"))]
pub fn herk<T: Scalar>(
    uplo: Uplo,
    alpha: T::Real,
    a: MatRef<T>,
    beta: T::Real,
    c: MatMut<T>,
) -> Result {
    check::rank_k("herk", a.shape(), a.shape(), c.shape())?;
    let _call = record!(Routine::Herk, uplo, alpha, a, beta, c);
    let adds = alpha != T::Real::ZERO && a.cols() > 0;
    hermitian(adds, beta, c, |beta, c| gemmtr(uplo, T::from_real(alpha), a, a.adjoint(), beta, c))
}

/// Computes `C = alpha A Bᴴ + conj(alpha) B Aᴴ + beta C` in the triangle `uplo`, and leaves its
/// diagonal real.
///
/// ```
/// # use ferroblas_host::*;
/// let a = MatRef::col_major(&[c64::ONE, c64::I], 2, 1)?;
/// let mut c = [c64::ZERO; 4];
/// her2k(Uplo::Lower, c64::new(0.5, 0.0), a, a, 0.0, MatMut::row_major(&mut c, 2, 2)?)?;
/// assert_eq!(c, [c64::ONE, c64::ZERO, c64::I, c64::ONE]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As for [`gemmtr`].
#[doc(alias("cher2k", "zher2k"))]
pub fn her2k<T: Scalar>(
    uplo: Uplo,
    alpha: T,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: T::Real,
    c: MatMut<T>,
) -> Result {
    check::rank_k("her2k", a.shape(), b.shape(), c.shape())?;
    let _call = record!(Routine::Her2k, uplo, alpha, a, b, beta, c);
    hermitian(alpha != T::ZERO && a.cols() > 0, beta, c, |beta, c| {
        rank_2k(true, uplo, alpha, a, b, beta, c)
    })
}
