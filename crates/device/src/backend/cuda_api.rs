//! The functions of NVIDIA's driver, loaded at run time. The types are cudarc's.
//!
//! Its functions are not used, for three reasons. They return a status as a Rust enum, which lacks
//! those of newer drivers. They differ between the versions of its bindings, which another crate
//! may choose. And they take a toolkit's stub for the driver.

use super::driver::Outcome;
use super::library::{Pointer, library};
use cudarc::driver::sys::{
    CUDA_MEMCPY2D, CUdevice, CUdevice_attribute, CUdeviceptr, CUfunction_attribute, CUlaunchConfig,
    CUtensorMapDataType, CUtensorMapFloatOOBfill, CUtensorMapInterleave, CUtensorMapL2promotion,
    CUtensorMapSwizzle,
};
use ferroblas_types::Fault;
use std::ffi::{c_char, c_int, c_uint, c_void};

pub type Status = c_uint;

// Every driver has these, however old it is.
library!(Startup, "NVIDIA" nvidia_driver("cuda") {
    cuInit(c_uint) -> Status;
    cuGetErrorString(Status, *mut *const c_char) -> Status;
});

library!(Api, "NVIDIA" nvidia_driver("cuda") {
    cuDeviceGetCount(*mut c_int) -> Status;
    cuDeviceGet(*mut CUdevice, c_int) -> Status;
    cuDeviceGetName(*mut c_char, c_int, CUdevice) -> Status;
    cuDeviceGetPCIBusId(*mut c_char, c_int, CUdevice) -> Status;
    cuDeviceTotalMem_v2(*mut usize, CUdevice) -> Status;
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice) -> Status;
    cuDevicePrimaryCtxRetain(*mut Pointer, CUdevice) -> Status;
    cuDevicePrimaryCtxRelease_v2(CUdevice) -> Status;
    cuCtxPushCurrent_v2(Pointer) -> Status;
    cuCtxPopCurrent_v2(*mut Pointer) -> Status;
    cuModuleLoadData(*mut Pointer, *const c_void) -> Status;
    cuModuleUnload(Pointer) -> Status;
    cuModuleGetFunction(*mut Pointer, Pointer, *const c_char) -> Status;
    cuFuncSetAttribute(Pointer, CUfunction_attribute, c_int) -> Status;
    cuLaunchKernelEx(*const CUlaunchConfig, Pointer, *mut Pointer, *mut Pointer) -> Status;
    cuTensorMapEncodeTiled(
        Pointer, CUtensorMapDataType, u32, Pointer, *const u64, *const u64, *const u32, *const u32,
        CUtensorMapInterleave, CUtensorMapSwizzle, CUtensorMapL2promotion, CUtensorMapFloatOOBfill
    ) -> Status;
    cuMemGetInfo_v2(*mut usize, *mut usize) -> Status;
    cuMemAlloc_v2(*mut CUdeviceptr, usize) -> Status;
    cuMemFree_v2(CUdeviceptr) -> Status;
    cuMemHostAlloc(*mut Pointer, usize, c_uint) -> Status;
    cuMemFreeHost(Pointer) -> Status;
    cuMemcpyAsync(CUdeviceptr, CUdeviceptr, usize, Pointer) -> Status;
    cuMemcpy2DAsync_v2(*const CUDA_MEMCPY2D, Pointer) -> Status;
    cuStreamCreate(*mut Pointer, c_uint) -> Status;
    cuStreamDestroy_v2(Pointer) -> Status;
    cuStreamWaitEvent(Pointer, Pointer, c_uint) -> Status;
    cuEventCreate(*mut Pointer, c_uint) -> Status;
    cuEventDestroy_v2(Pointer) -> Status;
    cuEventRecord(Pointer, Pointer) -> Status;
    cuEventQuery(Pointer) -> Status;
    cuEventSynchronize(Pointer) -> Status;
    cuEventElapsedTime(*mut f32, Pointer, Pointer) -> Status;
});

/// The driver's functions, once it has started.
pub fn api() -> &'static Api {
    Api::get().expect("the driver has started")
}
