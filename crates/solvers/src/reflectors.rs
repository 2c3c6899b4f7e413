//! Applies and forms the Q of a QR factorisation, in blocks of reflectors.
//!
//! The product of `w` reflectors is `I - V T Vᴴ`, with an upper triangle T of order `w`. Applying
//! it is three products. The first `w` rows of V are copied with their implied zeros and ones, so
//! that no product needs to know of a triangle.

use crate::blocks::{block_of, fits, multiply};
use crate::kernels::{Kernels, Panel};
use ferroblas_counters::{Routine, record};
use ferroblas_host::internal::{Loan, Machine, PackedFactor, with_room};
use ferroblas_host::{
    self as host, Diag, Layout, MatMut, MatRef, Op, Result, Scalar, Side, Uplo, VecRef,
};
use ferroblas_kernel::internal::{Strided, pieces};
use ferroblas_types::internal::check;
use std::mem::MaybeUninit;

/// The most columns that a block is applied to at once. It bounds the scratch.
const MAX_COLS: usize = 1024;
/// The reflectors of a block whose storage always fits on the stack.
const WIDTH_ON_STACK: usize = 4;
/// The most reflectors in any block.
pub const MAX_WIDTH: usize = 128;

/// Reflectors as [`geqrf`](crate::geqrf) leaves them.
#[derive(Clone, Copy)]
pub struct Reflectors<'a, T> {
    /// Only the entries below the diagonal are read.
    pub vectors: MatRef<'a, T>,
    pub tau: VecRef<'a, T>,
}

/// The product of a few reflectors, as `I - V T Vᴴ`.
pub struct Block<'a, T: Scalar> {
    /// The square at the top of V.
    top: MatRef<'a, T>,
    /// The rest of V.
    below: MatRef<'a, T>,
    factor: MatRef<'a, T>,
    /// `below` and its adjoint.
    packed: Option<[PackedFactor<'a, T>; 2]>,
}

impl<'a, T: Scalar> Block<'a, T> {
    /// The elements of storage for a block of `width` reflectors.
    pub fn storage_len(width: usize) -> usize {
        3 * width * width
    }

    /// # Safety
    /// There are from 1 to [`MAX_WIDTH`] reflectors. `storage` has
    /// [`storage_len`](Self::storage_len) elements, which are the block's during `'a`.
    #[inline(never)]
    pub unsafe fn new(Reflectors { vectors, tau }: Reflectors<'a, T>, storage: *mut T) -> Self {
        let width = vectors.cols();
        let (triangle, below) = fits(vectors.split_at_row(width));
        // SAFETY: the storage holds three squares, which are zeroed before they are used.
        let [mut top, mut factor, mut gram] = unsafe {
            storage.write_bytes(0, Self::storage_len(width));
            let squares = Strided::columns(storage, width);
            [0, 1, 2].map(|index| block_of(squares.skip(0, index * width), 0..width, 0..width))
        };
        for col in 0..width {
            top[(col, col)] = T::ONE;
            factor[(col, col)] = tau.get(col).expect("each reflector has one");
            for row in col + 1..width {
                top[(row, col)] = triangle.get(row, col).expect("it is in the square");
            }
        }
        if width > 1 {
            multiply(T::ONE, top.as_ref().adjoint(), top.as_ref(), T::ZERO, gram.as_mut());
            fits(host::gemmtr(Uplo::Upper, T::ONE, below.adjoint(), below, T::ONE, gram.as_mut()));
            let complete = Kernels::of(Machine::get()).triangular_factor;
            // SAFETY: both are squares of one order, and `factor` has only the taus.
            unsafe { complete(&Panel::new(gram), &Panel::new(factor.as_mut())) };
        }
        Self { top: top.into(), below, factor: factor.into(), packed: None }
    }

    /// The elements of storage for [`pack`](Self::pack), for at most `rows` rows.
    pub fn packed_len(machine: Machine, rows: usize, width: usize) -> [usize; 2] {
        [(rows, width), (width, rows)].map(|(m, k)| PackedFactor::<T>::storage_len(machine, m, k))
    }

    /// Packs V, for many products with matrices that have `layout`.
    ///
    /// # Safety
    /// `storage` has both [`packed_len`](Self::packed_len)s, which are the block's during `'a`.
    pub unsafe fn pack(&mut self, machine: Machine, layout: Layout, storage: *mut T) {
        let [first_len, _] = Self::packed_len(machine, self.below.rows(), self.below.cols());
        // SAFETY: each factor has a part of the storage that is long enough.
        self.packed = Some(unsafe {
            let second = storage.add(first_len);
            [
                PackedFactor::new(machine, self.below, layout, storage),
                PackedFactor::new(machine, self.below.adjoint(), Layout::ColMajor, second),
            ]
        });
    }

    /// Multiplies C from the left by the block, or by its adjoint.
    #[inline(never)]
    pub fn apply(&self, is_adjoint: bool, c: MatMut<T>) {
        let width = self.top.cols();
        let (rows, cols) = (c.rows(), c.cols());
        let c = Strided::from(c);
        let in_pieces = |len: usize, room: *mut T| {
            let room = Strided::columns(room, width);
            for cols in pieces(0..cols, len) {
                // SAFETY: these are columns of the mutable view, and two disjoint parts of the
                // room, which products with a beta of zero write before they are read.
                let [c, dots, weights] = unsafe {
                    [
                        block_of(c, 0..rows, cols.clone()),
                        block_of(room, 0..width, 0..cols.len()),
                        block_of(room, 0..width, len..len + cols.len()),
                    ]
                };
                self.apply_with(is_adjoint, c, dots, weights);
            }
        };
        let len = cols.clamp(1, MAX_COLS);
        match Loan::new::<T>(if width * len > MAX_WIDTH { 2 * width * len } else { 0 }) {
            Some(loan) if width * len > MAX_WIDTH => in_pieces(len, loan.ptr()),
            _ => {
                let mut room = MaybeUninit::<[T; 2 * MAX_WIDTH]>::uninit();
                in_pieces(len.min(MAX_WIDTH / width), room.as_mut_ptr().cast());
            }
        }
    }

    #[inline(never)]
    fn apply_with(
        &self,
        is_adjoint: bool,
        c: MatMut<T>,
        mut dots: MatMut<T>,
        mut weights: MatMut<T>,
    ) {
        let (one, zero) = (T::ONE, T::ZERO);
        let (c_top, c_below) = fits(c.split_at_row(self.top.rows()));
        multiply(one, self.top.adjoint(), c_top.as_ref(), zero, dots.as_mut());
        match &self.packed {
            Some([_, adjoint]) => adjoint.multiply(one, c_below.as_ref(), one, dots.as_mut()),
            None => multiply(one, self.below.adjoint(), c_below.as_ref(), one, dots.as_mut()),
        }
        let factor = if is_adjoint { self.factor.adjoint() } else { self.factor };
        multiply(one, factor, dots.as_ref(), zero, weights.as_mut());
        multiply(-one, self.top, weights.as_ref(), one, c_top);
        match &self.packed {
            Some([below, _]) => below.multiply(-one, weights.as_ref(), one, c_below),
            None => multiply(-one, self.below, weights.as_ref(), one, c_below),
        }
    }
}

impl<T: Scalar> Reflectors<'_, T> {
    /// The reflectors of the conjugate of Q.
    #[must_use]
    pub fn conj(self) -> Self {
        Self { vectors: self.vectors.conj(), tau: self.tau.conj() }
    }

    /// `count` of them from `start` on, without the rows above.
    fn part(self, start: usize, count: usize) -> Self {
        Self {
            vectors: fits(self.vectors.submatrix(start.., start..start + count)),
            tau: fits(self.tau.subvector(start..start + count)),
        }
    }

    /// Multiplies C from the left by their product Q, or by its adjoint, in blocks of `width`.
    pub fn apply(self, is_adjoint: bool, width: usize, mut c: MatMut<T>) {
        let count = self.tau.len();
        if count == 0 || c.cols() == 0 {
            return;
        }
        with_block_storage(width.min(count).min(MAX_WIDTH), |width, storage| {
            let blocks = count.div_ceil(width);
            for step in 0..blocks {
                // Q is the product from the first reflector to the last, so its adjoint starts with
                // the first.
                let start = width * if is_adjoint { step } else { blocks - 1 - step };
                // SAFETY: the storage is for this width, and one block lives at a time.
                let block =
                    unsafe { Block::new(self.part(start, width.min(count - start)), storage) };
                block.apply(is_adjoint, fits(c.as_mut().submatrix(start.., ..)));
            }
        });
    }
}

/// Calls `work` with a width and the storage of a block of that width. It is `width`, or less if
/// there is no memory.
#[inline(never)]
fn with_block_storage<T: Scalar>(width: usize, mut work: impl FnMut(usize, *mut T)) {
    let mut attempt = |width| with_room(Block::<T>::storage_len(width), |room| work(width, room));
    attempt(width).or_else(|| attempt(WIDTH_ON_STACK)).expect("it fits on the stack");
}

/// The reflectors in a block that is applied to `cols` columns. Forming T must repay itself.
pub fn block_width(cols: usize) -> usize {
    /// The width for many columns, whose products are then near their full speed.
    const FULL_WIDTH: usize = 64;
    /// With this many columns for each reflector, forming T is a sixteenth of the flops.
    const COLS_PER_REFLECTOR: usize = 4;
    let repaid = (cols / COLS_PER_REFLECTOR).next_multiple_of(8);
    Machine::get().block(FULL_WIDTH).min(repaid).max(WIDTH_ON_STACK)
}

/// Multiplies C by `op(Q)` from `side`, where Q is the product of the reflectors that
/// [`geqrf`](crate::geqrf) has left in `a` and `tau`. `ormqr` is the same function.
///
/// Q is square, with the rows of `a`. There is a reflector for each entry of `tau`, in the first
/// columns of `a`.
///
/// ```
/// use ferroblas_solvers::{MatMut, Op, Side, geqrf, unmqr};
///
/// let (mut a, mut tau, mut c) = ([0.0, 2.0], [0.0], [5.0, 7.0]);
/// let mut a = MatMut::col_major(&mut a, 2, 1)?;
/// geqrf(a.as_mut(), &mut tau)?;
/// unmqr(Side::Left, Op::ConjTrans, a.as_ref(), &tau, MatMut::col_major(&mut c, 2, 1)?)?;
/// assert_eq!(c, [-7.0, -5.0]);
/// # Ok::<(), ferroblas_solvers::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if Q does not fit C, or `tau` is longer than a side of
/// `a`.
#[doc(alias("sormqr", "dormqr", "cunmqr", "zunmqr"))]
pub fn unmqr<T: Scalar>(side: Side, op: Op, a: MatRef<T>, tau: &[T], c: MatMut<T>) -> Result {
    check::unmqr("unmqr", side, a.shape(), tau.len(), c.shape())?;
    let _call = record!(Routine::Unmqr, side, op_a = op, a, c, k = tau.len());
    let reflectors = Reflectors { vectors: a, tau: VecRef::new(tau) };
    // `C op(Q)` is the transpose of `op(Q)ᵀ Cᵀ`, and a transpose is the adjoint of the conjugate.
    let is_left = side == Side::Left;
    let is_adjoint = (op != Op::NoTrans) == is_left;
    let is_conjugate = (op == Op::Trans) == is_left;
    let reflectors = if is_conjugate { reflectors.conj() } else { reflectors };
    let c = if is_left { c } else { c.t() };
    reflectors.apply(is_adjoint, block_width(c.cols()), c);
    Ok(())
}

/// Overwrites the reflectors that [`geqrf`](crate::geqrf) has left in `a` and `tau` with the first
/// columns of their product Q. `orgqr` is the same function.
///
/// `a` may have more columns than there are reflectors, up to its number of rows. Those columns are
/// not read.
///
/// ```
/// use ferroblas_solvers::{MatMut, geqrf, ungqr};
///
/// let (mut a, mut tau) = ([0.0, 2.0], [0.0]);
/// geqrf(MatMut::col_major(&mut a, 2, 1)?, &mut tau)?;
/// ungqr(MatMut::col_major(&mut a, 2, 1)?, &tau)?;
/// assert_eq!(a, [0.0, -1.0]);
/// # Ok::<(), ferroblas_solvers::Error>(())
/// ```
///
/// # Errors
/// [`Error::Shape`](crate::Error::Shape) if `a` has more columns than rows, or fewer than `tau` has
/// entries.
#[doc(alias("sorgqr", "dorgqr", "cungqr", "zungqr", "orthonormal"))]
pub fn ungqr<T: Scalar>(mut a: MatMut<T>, tau: &[T]) -> Result {
    check::ungqr("ungqr", a.shape(), tau.len())?;
    let _call = record!(Routine::Ungqr, a, k = tau.len());
    let count = tau.len();
    for col in count..a.cols() {
        fits(a.as_mut().submatrix(.., col..=col)).fill(T::ZERO);
        a[(col, col)] = T::ONE;
    }
    if count == 0 {
        return Ok(());
    }
    with_block_storage(block_width(a.cols()).max(8).min(count), |width, storage| {
        for start in (0..count).step_by(width).rev() {
            let end = count.min(start + width);
            let (above, rest) = fits(fits(a.as_mut().submatrix(.., start..)).split_at_row(start));
            let (panel, right) = fits(rest.split_at_col(end - start));
            // SAFETY: the storage is for this width, and one block lives at a time.
            unsafe { form_block(panel, &tau[start..end], right, storage) };
            fits(above.submatrix(.., ..end - start)).fill(T::ZERO);
        }
    });
    Ok(())
}

/// Applies the block of reflectors in `panel` to the columns on its `right`, and replaces it with
/// its own first columns. Those are `I - V (T topᴴ)`, whose last factor is an upper triangle.
///
/// # Safety
/// `storage` is for a block of the panel's width, and this call's alone.
unsafe fn form_block<T: Scalar>(panel: MatMut<T>, tau: &[T], right: MatMut<T>, storage: *mut T) {
    let width = panel.cols();
    let squares = Strided::columns(storage, width);
    // SAFETY: the block has the storage until it is dropped, and has then left `top` and `factor`
    // in its first two squares.
    let [top, factor, mut triangle] = unsafe {
        let reflectors = Reflectors { vectors: panel.as_ref(), tau: VecRef::new(tau) };
        Block::new(reflectors, storage).apply(false, right);
        [0, 1, 2].map(|index| block_of(squares.skip(0, index * width), 0..width, 0..width))
    };
    let (mut own_top, below) = fits(panel.split_at_row(width));
    multiply(-T::ONE, factor.as_ref(), top.as_ref().adjoint(), T::ZERO, triangle.as_mut());
    fits(host::trmm(Side::Right, Uplo::Upper, Diag::NonUnit, T::ONE, triangle.as_ref(), below));
    multiply(T::ONE, top.as_ref(), triangle.as_ref(), T::ZERO, own_top.as_mut());
    (0..width).for_each(|index| own_top[(index, index)] += T::ONE);
}
