//! Many Level 3 problems in one call.
//!
//! Each routine has the parameters of its namesake, and the output sets the number of problems. The
//! output is a strided [`BatchMut`] or a list `&mut [MatMut]`. Any other argument is one value for
//! all problems, a slice with one for each, or, for a matrix, a strided
//! [`BatchRef`](crate::BatchRef).
//!
//! ```
//! use ferroblas_host::{BatchMut, BatchRef, MatRef, batch};
//!
//! let a = BatchRef::col_major(&[1.0, 2.0, 3.0, 4.0], 1, 2, 2)?;
//! let b = MatRef::col_major(&[1.0, 1.0], 2, 1)?;
//! let mut c = [0.0; 2];
//! batch::gemm(&[1.0, 10.0], a, b, 0.0, BatchMut::col_major(&mut c, 1, 1, 2)?)?;
//! assert_eq!(c, [3.0, 70.0]);
//! # Ok::<(), ferroblas_host::Error>(())
//! ```
//!
//! A batch is checked whole before anything is written, and an error names the problem. Threads
//! share out the problems, and each result has the bits that a single call gives.

use crate::{level3::product::gemm_series, threads::share_out};
use ferroblas_counters::internal::{Arguments, Recording, is_wanted};
use ferroblas_counters::{Routine, describe};
use ferroblas_types::internal::check;
use ferroblas_types::{
    BatchMut, Diag, Element, MatMut, MatRef, Mixed, Result, Scalar, Side, Uplo, VecRef,
};

pub use ferroblas_types::Each;

mod sealed {
    use super::MatRef;

    pub trait Outputs<T> {
        const VARIES: bool = false;
        fn count(&self) -> usize;
        /// The address is one that may be written through.
        fn at(&self, index: usize) -> MatRef<'_, T>;
        fn spacing(&self) -> usize {
            0
        }
    }
}

/// The outputs of a batch. Sealed.
pub trait Outputs<T>: sealed::Outputs<T> + Sync {}
impl<T, O: sealed::Outputs<T> + Sync> Outputs<T> for O {}

impl<T: Element> sealed::Outputs<T> for BatchMut<'_, T> {
    fn count(&self) -> usize {
        self.as_ref().count()
    }
    fn at(&self, index: usize) -> MatRef<'_, T> {
        self.as_ref().get(index).expect("the count was checked")
    }
    fn spacing(&self) -> usize {
        self.as_ref().stride()
    }
}

impl<T: Element> sealed::Outputs<T> for &mut [MatMut<'_, T>] {
    const VARIES: bool = true;
    fn count(&self) -> usize {
        self.len()
    }
    fn at(&self, index: usize) -> MatRef<'_, T> {
        self[index].as_ref()
    }
}

/// Defines batched routines. Within `check` and `depth`, the parameters are one problem's values.
/// `series` is offered the problems of a strided batch.
macro_rules! batched {
    ($(
        $name:ident = $single:path as $routine:ident, [$($generics:tt)+]
        ($($parameter:ident: $type:ty),+; $output:ident: $element:ty)
        check $check:ident($($checked:expr),+) depth $depth:expr $(, series $series:path)?;
    )+) => {$(
        #[doc = concat!("A batch of [`", stringify!($single), "`].")]
        ///
        /// # Errors
        /// [`Error::Count`](crate::Error::Count) if a list has the wrong length, and otherwise as
        /// for a single call.
        pub fn $name<'a, $($generics)+, Out: Outputs<$element>>(
            $($parameter: impl Each<$type>,)+ $output: Out
        ) -> Result {
            let routine = concat!("batch::", stringify!($name));
            let count = $output.count();
            $(check::count(routine, stringify!($parameter), $parameter.count(), count)?;)+
            let differ = Out::VARIES $(|| $parameter.varies())+;
            let mut multiplications = 0usize;
            for index in 0..if differ { count } else { count.min(1) } {
                #[allow(unused_variables)]
                let ($($parameter,)+ $output) = ($($parameter.at(index),)+ $output.at(index));
                check::$check(routine, $($checked),+)
                    .map_err(|error| check::in_problem(index, error))?;
                let factors =
                    [$output.rows(), $output.cols(), $depth, if differ { 1 } else { count }];
                multiplications = multiplications.saturating_add(
                    factors.into_iter().fold(1, usize::saturating_mul)
                );
            }
            let problem = |index| {
                *describe!(
                    Routine::$routine, $($parameter = $parameter.at(index),)+
                    $output = $output.at(index)
                )
            };
            let _call = match is_wanted() && count > 0 {
                false => Recording::NONE,
                true if differ => Recording::start_list(&mut (0..count).map(problem)),
                true => Recording::start(
                    Arguments::new(Routine::$routine)
                        $(.$parameter(&$parameter.at(0))
                            .spacing(stringify!($parameter), $parameter.spacing()))+
                        .$output(&$output.at(0))
                        .spacing(stringify!($output), $output.spacing())
                        .strided(count)
                        .call(),
                ),
            };
            if !Out::VARIES && count > 0 && $output.at(0).shape().is_empty() {
                return Ok(());
            }
            let operands = |index| {
                let out = $output.at(index);
                // SAFETY: the outputs are disjoint and borrowed exclusively, and each has one view
                // at a time.
                let out = unsafe {
                    let ptr = out.as_ptr().cast_mut();
                    MatMut::from_raw_parts(
                        ptr, out.rows(), out.cols(), out.row_stride(), out.col_stride()
                    )
                };
                ($($parameter.at(index),)+ out)
            };
            // SAFETY: the shapes were checked, and the outputs are disjoint and borrowed
            // exclusively. Problems that do not differ are evenly spaced.
            $(if !differ && unsafe { $series(count, operands) } {
                return Ok(());
            })?
            share_out(count, multiplications, |index| {
                let ($($parameter,)+ out) = operands(index);
                $single($($parameter,)+ out).expect("every problem's shapes were checked");
            });
            Ok(())
        }
    )+};
}

batched! {
    gemm = crate::gemm as Gemm, [T: Scalar]
    (alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>, beta: T; c: T)
    check gemm(a.shape(), b.shape(), c.shape()) depth a.cols(), series gemm_series;

    gemm_mixed = crate::gemm_mixed as Gemm, [I: Mixed<O>, O: Element]
    (alpha: I::Sum, a: MatRef<'a, I>, b: MatRef<'a, I>, beta: I::Sum; c: O)
    check gemm(a.shape(), b.shape(), c.shape()) depth a.cols();

    gemmtr = crate::gemmtr as Gemmtr, [T: Scalar]
    (uplo: Uplo, alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>, beta: T; c: T)
    check gemmtr(a.shape(), b.shape(), c.shape()) depth a.cols() / 2;

    symm = crate::symm as Symm, [T: Scalar]
    (side: Side, uplo: Uplo, alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>, beta: T; c: T)
    check symm(side, a.shape(), b.shape(), c.shape()) depth a.cols();

    hemm = crate::hemm as Hemm, [T: Scalar]
    (side: Side, uplo: Uplo, alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>, beta: T; c: T)
    check symm(side, a.shape(), b.shape(), c.shape()) depth a.cols();

    syrk = crate::syrk as Syrk, [T: Scalar] (uplo: Uplo, alpha: T, a: MatRef<'a, T>, beta: T; c: T)
    check rank_k(a.shape(), a.shape(), c.shape()) depth a.cols() / 2;

    herk = crate::herk as Herk, [T: Scalar]
    (uplo: Uplo, alpha: T::Real, a: MatRef<'a, T>, beta: T::Real; c: T)
    check rank_k(a.shape(), a.shape(), c.shape()) depth a.cols() / 2;

    syr2k = crate::syr2k as Syr2k, [T: Scalar]
    (uplo: Uplo, alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>, beta: T; c: T)
    check rank_k(a.shape(), b.shape(), c.shape()) depth a.cols();

    her2k = crate::her2k as Her2k, [T: Scalar]
    (uplo: Uplo, alpha: T, a: MatRef<'a, T>, b: MatRef<'a, T>, beta: T::Real; c: T)
    check rank_k(a.shape(), b.shape(), c.shape()) depth a.cols();

    trmm = crate::trmm as Trmm, [T: Scalar]
    (side: Side, uplo: Uplo, diag: Diag, alpha: T, a: MatRef<'a, T>; b: T)
    check sided(side, a.shape(), b.shape()) depth a.cols() / 2;

    trsm = crate::trsm as Trsm, [T: Scalar]
    (side: Side, uplo: Uplo, diag: Diag, alpha: T, a: MatRef<'a, T>; b: T)
    check sided(side, a.shape(), b.shape()) depth a.cols() / 2;

    geam = crate::geam as Geam, [T: Scalar]
    (alpha: T, a: MatRef<'a, T>, beta: T, b: MatRef<'a, T>; c: T)
    check geam(a.shape(), b.shape(), c.shape()) depth 4;

    dgmm = crate::dgmm as Dgmm, [T: Scalar] (side: Side, a: MatRef<'a, T>, x: VecRef<'a, T>; c: T)
    check dgmm(side, a.shape(), x.len(), c.shape()) depth 4;
}
