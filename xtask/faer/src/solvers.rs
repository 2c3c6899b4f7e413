//! faer's factorisations, with their results converted to LAPACK's form. That takes O(n) steps.

use crate::PARALLELISM;
use faer::dyn_stack::MemStack;
use faer::linalg::cholesky::llt::factor::cholesky_in_place;
use faer::linalg::lu::partial_pivoting::factor::lu_in_place;
use faer::linalg::qr::no_pivoting::factor::{qr_in_place, recommended_block_size};
use faer::linalg::qr::no_pivoting::solve::solve_lstsq_in_place;
use faer::traits::{
    ComplexField,
    math_utils::{as_real, recip},
};
use faer::{MatMut, c32, c64, linalg::temp_mat_zeroed, mat::AsMatMut, reborrow::*};
use std::{cell::RefCell, mem::MaybeUninit, slice};

/// Enough for the benchmark's sizes. Pages that are not used cost nothing.
const SCRATCH_BYTES: usize = 256 << 20;

/// Lends scratch that is allocated once, so that allocation is not timed.
fn with_stack(work: impl FnOnce(&mut MemStack)) {
    thread_local! {
        static SCRATCH: RefCell<Box<[MaybeUninit<u8>]>> =
            RefCell::new(Box::new_uninit_slice(SCRATCH_BYTES));
    }
    SCRATCH.with_borrow_mut(|bytes| work(MemStack::new(bytes)));
}

/// # Safety
/// The array is as LAPACK requires.
unsafe fn matrix<'a, T>(ptr: *mut T, rows: i32, cols: i32, leading: i32) -> MatMut<'a, T> {
    // SAFETY: the array covers this shape, and the routine has it to itself.
    unsafe { MatMut::from_raw_parts_mut(ptr, rows as usize, cols as usize, 1, leading as isize) }
}

fn getrf<T: ComplexField>(a: MatMut<T>, pivots: &mut [i32]) {
    with_stack(|stack| {
        let m = a.nrows();
        let (mut indices, stack) = stack.make_with(3 * m, |index| index % m);
        let (wanted, rest) = indices.split_at_mut(m);
        let (position, row_at) = rest.split_at_mut(m);
        lu_in_place(a, wanted, position, *PARALLELISM, stack, Default::default());
        // Turn the permutation into a sequence of swaps.
        position.copy_from_slice(row_at);
        for (index, pivot) in pivots.iter_mut().enumerate() {
            let other = position[wanted[index]];
            position.swap(row_at[index], row_at[other]);
            row_at.swap(index, other);
            *pivot = other as i32 + 1;
        }
    });
}

/// Factors `a`, and passes it on with the triangular factors of its blocks of reflectors.
fn qr<T: ComplexField>(mut a: MatMut<T>, then: impl FnOnce(MatMut<T>, MatMut<T>, &mut MemStack)) {
    with_stack(|stack| {
        let (m, n) = a.shape();
        let block = recommended_block_size::<T>(m, n);
        let (mut factors, stack) = temp_mat_zeroed::<T, _, _>(block, m.min(n), stack);
        qr_in_place(a.rb_mut(), factors.as_mat_mut(), *PARALLELISM, stack, Default::default());
        then(a, factors.as_mat_mut(), stack);
    });
}

macro_rules! solvers {
    ($($ty:ty: $getrf:ident $potrf:ident $geqrf:ident $gels:ident;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $getrf(
            &m: &i32, &n: &i32, a: *mut $ty, &lda: &i32, pivots: *mut i32, info: &mut i32,
        ) {
            // SAFETY: the caller passes arrays as LAPACK requires.
            unsafe {
                getrf(matrix(a, m, n, lda), slice::from_raw_parts_mut(pivots, m.min(n) as usize));
            }
            *info = 0;
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $potrf(&uplo: &u8, &n: &i32, a: *mut $ty, &lda: &i32, info: &mut i32) {
            // SAFETY: the caller passes an array as LAPACK requires.
            let a = unsafe { matrix(a, n, n, lda) };
            let mut lower = if uplo == b'L' { a } else { a.transpose_mut() };
            with_stack(|stack| {
                let (regularization, parameters) = Default::default();
                let factored =
                    cholesky_in_place(lower.rb_mut(), regularization, *PARALLELISM, stack, parameters);
                *info = factored.is_err().into();
                // faer leaves rounding errors in the diagonal's imaginary parts.
                for entry in lower.rb_mut().diagonal_mut().column_vector_mut().iter_mut() {
                    *entry = as_real(entry);
                }
            });
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $geqrf(
            &m: &i32, &n: &i32, a: *mut $ty, &lda: &i32, tau: *mut $ty, _: *mut $ty, _: &i32,
            info: &mut i32,
        ) {
            // SAFETY: the caller passes arrays as LAPACK requires.
            let (a, tau) = unsafe {
                (matrix(a, m, n, lda), slice::from_raw_parts_mut(tau, m.min(n) as usize))
            };
            qr(a, |_, factors, _| {
                for (index, tau) in tau.iter_mut().enumerate() {
                    *tau = recip(&factors[(index % factors.nrows(), index)]);
                }
            });
            *info = 0;
        }

        /// Only for a tall matrix that is not transposed.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $gels(
            &trans: &u8, &m: &i32, &n: &i32, &nrhs: &i32, a: *mut $ty, &lda: &i32, b: *mut $ty,
            &ldb: &i32, _: *mut $ty, _: &i32, info: &mut i32,
        ) {
            *info = if trans == b'N' && m >= n { 0 } else { -1 };
            if *info == 0 {
                // SAFETY: the caller passes arrays as LAPACK requires.
                let (a, b) = unsafe { (matrix(a, m, n, lda), matrix(b, m, nrhs, ldb)) };
                qr(a, |a, factors, stack| {
                    let r = a.rb().get(..n as usize, ..);
                    solve_lstsq_in_place(a.rb(), factors.rb(), r, b, *PARALLELISM, stack);
                });
            }
        }
    )+};
}

solvers! {
    f32: sgetrf_ spotrf_ sgeqrf_ sgels_;
    f64: dgetrf_ dpotrf_ dgeqrf_ dgels_;
    c32: cgetrf_ cpotrf_ cgeqrf_ cgels_;
    c64: zgetrf_ zpotrf_ zgeqrf_ zgels_;
}
