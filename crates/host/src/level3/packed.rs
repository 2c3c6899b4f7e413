//! A left factor that is packed once, for many products on any threads.

use crate::{gemm, machine::Machine, scratch::Loan, threads, threads::Pool};
use ferroblas_kernel::internal::{Form, Operand, Plan, Product, default_kc, pieces};
use ferroblas_types::{Layout, MatMut, MatRef, Scalar, internal::check};

/// A matrix A, and its packed copy in the caller's storage.
pub struct PackedFactor<'a, T: Scalar> {
    machine: Machine,
    matrix: MatRef<'a, T>,
    packed: Operand<T>,
    /// Whether products compute the transpose of C, in which the two factors change places.
    transposes: bool,
}

impl<'a, T: Scalar> PackedFactor<'a, T> {
    /// The elements of storage for a matrix of at most this shape, in whole cache lines.
    pub fn storage_len(machine: Machine, rows: usize, cols: usize) -> usize {
        let kernel = machine.gemm_kernel::<T>();
        let padded = rows.next_multiple_of(kernel.mr()).max(rows.next_multiple_of(kernel.nr()));
        padded.saturating_mul(cols).min(usize::MAX / 4).next_multiple_of(64 / size_of::<T>())
    }

    /// Packs `matrix`, for products whose C has `layout`.
    ///
    /// # Safety
    /// `storage` has [`storage_len`](Self::storage_len) elements, which are this factor's during
    /// `'a`.
    pub unsafe fn new(
        machine: Machine,
        matrix: MatRef<'a, T>,
        layout: Layout,
        storage: *mut T,
    ) -> Self {
        let kernel = machine.gemm_kernel::<T>();
        let transposes = layout == Layout::RowMajor;
        let packer = if transposes { &kernel.b } else { &kernel.a };
        let padded = matrix.rows().next_multiple_of(packer.layout.width);
        let k = if padded == 0 { 0 } else { matrix.cols() };
        let kc = default_kc(kernel, machine.tuning().caches, k.max(1));
        let operand = Operand::new(matrix, Form::General);
        for steps in pieces(0..k, kc) {
            // SAFETY: the block is part of the view, and the storage has whole micro-panels for
            // each step.
            unsafe {
                operand.pack(packer, storage.add(steps.start * padded), 0..matrix.rows(), steps, k)
            };
        }
        let packed = Operand::prepacked(storage, padded, kc, matrix.is_conjugated());
        Self { machine, matrix, packed, transposes }
    }

    /// Computes `C = alpha A B + beta C`.
    ///
    /// # Panics
    /// If the shapes do not fit.
    #[inline(never)]
    pub fn multiply(&self, alpha: T, b: MatRef<T>, beta: T, mut c: MatMut<T>) {
        let &Self { machine, matrix, packed, transposes } = self;
        check::gemm("gemm", matrix.shape(), b.shape(), c.shape()).expect("the shapes fit");
        if alpha != T::ZERO && !matrix.shape().is_empty() && b.cols() > 0 {
            let kernel = machine.gemm_kernel();
            let factors = [packed, Operand::new(b.t(), Form::General)];
            let product =
                Product::with_orientation(alpha, factors, b.rows(), beta, c.as_mut(), transposes);
            let plan = Plan::new(&product, kernel, &machine.tuning(), threads());
            if let Some(scratch) = Loan::new::<T>(plan.scratch_len()) {
                // SAFETY: the shapes fit, no size is zero, and the factor has the place that it was
                // packed for, by this kernel. The loan has the length that the plan asks for.
                return unsafe { product.run(kernel, &plan, scratch.ptr(), &Pool) };
            }
        }
        gemm(alpha, matrix, b, beta, c).expect("the shapes fit");
    }
}
