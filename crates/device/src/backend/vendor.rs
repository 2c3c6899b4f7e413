//! The general products of cuBLAS and rocBLAS.
//!
//! The calls of rocBLAS follow its documentation, and have never run on it.

use super::library::{Pointer, library};
use super::{Handle, Outcome};
use crate::device::Context;
use ferroblas_types::{DeviceId, ElementType, Fault, Op, Result};
use std::{ffi::c_int, ptr::null_mut, sync::Arc};

/// The bits of a scalar in the type of the sums, aligned as a `cuDoubleComplex` is.
#[repr(C, align(16))]
pub struct Bits(pub [u64; 2]);

type Scalar = *const Bits;

library!(Cublas, "NVIDIA" nvidia("cublas") {
    cublasCreate_v2(*mut Pointer) -> c_int;
    cublasDestroy_v2(Pointer) -> c_int;
    cublasSetStream_v2(Pointer, Pointer) -> c_int;
    cublasSetMathMode(Pointer, c_int) -> c_int;
    cublasGemmStridedBatchedEx(
        Pointer, c_int, c_int, c_int, c_int, c_int, Scalar, Pointer, c_int, c_int, i64, Pointer,
        c_int, c_int, i64, Scalar, Pointer, c_int, c_int, i64, c_int, c_int, c_int
    ) -> c_int;
});

library!(Rocblas, "AMD" amd("rocblas") {
    rocblas_create_handle(*mut Pointer) -> c_int;
    rocblas_destroy_handle(Pointer) -> c_int;
    rocblas_set_stream(Pointer, Pointer) -> c_int;
    rocblas_set_atomics_mode(Pointer, c_int) -> c_int;
    rocblas_gemm_strided_batched_ex(
        Pointer, c_int, c_int, c_int, c_int, c_int, Scalar, Pointer, c_int, c_int, i64, Pointer,
        c_int, c_int, i64, Scalar, Pointer, c_int, c_int, i64, Pointer, c_int, c_int, i64, c_int,
        c_int, c_int, i32, u32
    ) -> c_int;
});

/// `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`, so that 16-bit products round once.
const FULL_SUMS: c_int = 16;
/// `rocblas_atomics_not_allowed`, so that a product can be repeated bit for bit.
const NO_ATOMICS: c_int = 0;
/// `CUBLAS_COMPUTE_32F`, `CUBLAS_COMPUTE_64F` and `CUBLAS_COMPUTE_32F_FAST_TF32`.
const IN_F32: c_int = 68;
const IN_F64: c_int = 70;
const IN_TF32: c_int = 77;
/// `CUBLAS_GEMM_DEFAULT`.
const ANY_ALGORITHM: c_int = -1;

/// A batch of matrices with contiguous columns.
#[derive(Clone, Copy)]
pub struct Matrices {
    pub address: u64,
    pub element: ElementType,
    pub op: Op,
    pub leading: i32,
    pub spacing: i64,
}

/// `C = alpha A B + beta C`, for a strided batch.
pub struct Gemm {
    pub sizes: [i32; 3],
    pub scalars: [Bits; 2],
    pub matrices: [Matrices; 3],
    pub count: i32,
    pub uses_tf32: bool,
}

#[derive(Clone, Copy)]
enum Api {
    Cublas(&'static Cublas),
    Rocblas(&'static Rocblas),
}

impl Api {
    fn check(self, status: c_int) -> Outcome {
        match (self, status) {
            (_, 0) => Ok(()),
            (Self::Cublas(_), 3) => Err((Fault::OutOfMemory, "cuBLAS cannot allocate")),
            (Self::Cublas(_), 8 | 15) => Err((Fault::Unsupported, "cuBLAS lacks this product")),
            (Self::Cublas(_), _) => Err((Fault::Driver, "cuBLAS failed")),
            (Self::Rocblas(_), 5) => Err((Fault::OutOfMemory, "rocBLAS cannot allocate")),
            (Self::Rocblas(_), 2 | 14 | 15) => {
                Err((Fault::Unsupported, "rocBLAS lacks this product"))
            }
            (Self::Rocblas(_), _) => Err((Fault::Driver, "rocBLAS failed")),
        }
    }

    /// Its `cudaDataType` or `rocblas_datatype`.
    fn type_of(self, element: ElementType) -> c_int {
        let (cublas, rocblas) = match element {
            ElementType::F16 => (2, 150),
            ElementType::Bf16 => (14, 168),
            ElementType::F32 => (0, 151),
            ElementType::F64 => (1, 152),
            ElementType::C32 => (4, 154),
            _ => (5, 155),
        };
        if matches!(self, Self::Cublas(_)) { cublas } else { rocblas }
    }
}

/// A handle of the vendor's library, whose work goes on one stream.
pub struct Vendor {
    context: Arc<Context>,
    api: Api,
    handle: Handle,
}

impl Vendor {
    /// # Safety
    /// The stream is the device's, and is alive whenever the result is used.
    pub unsafe fn new(context: &Arc<Context>, stream: Handle) -> Result<Self> {
        let api = context.call(|_| match context.info.id {
            DeviceId::Cuda(_) => Cublas::get().map(Api::Cublas),
            DeviceId::Hip(_) => Rocblas::get().map(Api::Rocblas),
            _ => Err((Fault::Unsupported, "only CUDA and HIP have a vendor's library")),
        })?;
        let (create, set_stream, set_mode, mode) = match api {
            Api::Cublas(it) => {
                (it.cublasCreate_v2, it.cublasSetStream_v2, it.cublasSetMathMode, FULL_SUMS)
            }
            Api::Rocblas(it) => (
                it.rocblas_create_handle,
                it.rocblas_set_stream,
                it.rocblas_set_atomics_mode,
                NO_ATOMICS,
            ),
        };
        let mut handle = null_mut();
        // SAFETY: there is room for the handle.
        call(context, api, || unsafe { create(&mut handle) })?;
        let vendor = Self { context: context.clone(), api, handle: Handle(handle) };
        // SAFETY: the handle was just made, and the stream is the caller's promise.
        call(context, api, || unsafe { set_stream(handle, stream.0) })?;
        // SAFETY: as above.
        call(context, api, || unsafe { set_mode(handle, mode) })?;
        Ok(vendor)
    }

    /// # Safety
    /// The stream is locked, and the matrices are held until the product has run.
    pub unsafe fn gemm(&self, gemm: &Gemm) -> Result {
        let Gemm { sizes: [m, n, k], matrices: [a, b, c], count, .. } = *gemm;
        let ([alpha, beta], handle) = (&gemm.scalars, self.handle.0);
        let [op_a, op_b] = [a, b]
            .map(|it| c_int::from(it.op != Op::NoTrans) + c_int::from(it.op == Op::ConjTrans));
        let [input, output] = [a, c].map(|it| self.api.type_of(it.element));
        let [at_a, at_b, at_c] = [a, b, c].map(|it| it.address as Pointer);
        let (sums, computed) = match a.element {
            ElementType::F64 | ElementType::C64 => (a.element, IN_F64),
            ElementType::F32 if gemm.uses_tf32 => (a.element, IN_TF32),
            ElementType::C32 => (a.element, IN_F32),
            _ => (ElementType::F32, IN_F32),
        };
        // SAFETY: the caller's promise. The scalars are read before the call returns.
        #[rustfmt::skip]
        let multiply = || unsafe {
            match self.api {
                Api::Cublas(cublas) => (cublas.cublasGemmStridedBatchedEx)(
                    handle, op_a, op_b, m, n, k, alpha,
                    at_a, input, a.leading, a.spacing, at_b, input, b.leading, b.spacing, beta,
                    at_c, output, c.leading, c.spacing, count, computed, ANY_ALGORITHM,
                ),
                // Its operations count from 111, and its result is a fourth matrix, which may be C.
                Api::Rocblas(rocblas) => (rocblas.rocblas_gemm_strided_batched_ex)(
                    handle, 111 + op_a, 111 + op_b, m, n, k, alpha,
                    at_a, input, a.leading, a.spacing, at_b, input, b.leading, b.spacing, beta,
                    at_c, output, c.leading, c.spacing, at_c, output, c.leading, c.spacing,
                    count, self.api.type_of(sums), 0, 0, 0,
                ),
            }
        };
        call(&self.context, self.api, multiply)
    }
}

fn call(context: &Context, api: Api, mut function: impl FnMut() -> c_int) -> Result {
    context.call(|driver| driver.as_current(&mut || api.check(function())))
}

impl Drop for Vendor {
    fn drop(&mut self) {
        let destroy = match self.api {
            Api::Cublas(it) => it.cublasDestroy_v2,
            Api::Rocblas(it) => it.rocblas_destroy_handle,
        };
        // SAFETY: its queue holds it until its work has run.
        let _ = self
            .context
            .driver()
            .as_current(&mut || self.api.check(unsafe { destroy(self.handle.0) }));
    }
}
