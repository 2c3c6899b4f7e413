//! AMD's HIP runtime, with the portable kernels compiled on first use.
//!
//! This has never run on AMD hardware: only on a library that forwards its calls to CUDA.

use super::hip_api::{self as api, Runtime};
use super::library::Pointer;
use super::{Driver, Handle, Memory, NOT_READY, Outcome, Runs, fault_of, text};
use crate::catalog::{Kernel, THREADS};
use crate::{DeviceInfo, args::Args};
use ferroblas_types::DeviceId;
use std::ffi::{CStr, c_int, c_uint};
use std::{ptr::null_mut, sync::Mutex};

impl Runtime {
    fn check(&self, status: c_uint) -> Outcome {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: the runtime gives a static string, and is never unloaded.
        let words =
            unsafe { (self.hipGetErrorString)(status).as_ref().map(|it| CStr::from_ptr(it)) };
        let cause = words.and_then(|words| words.to_str().ok());
        Err((fault_of(status), cause.unwrap_or("an unknown error of HIP")))
    }

    /// What a function leaves in `value`.
    fn answer<T>(&self, mut value: T, call: impl FnOnce(&mut T) -> c_uint) -> Outcome<T> {
        self.check(call(&mut value)).map(|()| value)
    }
}

pub fn devices() -> Outcome<Vec<DeviceInfo>> {
    let hip = Runtime::get()?;
    // SAFETY: each call gets room for its answer.
    let describe = |index| unsafe {
        let device = hip.answer(0, |to| (hip.hipDeviceGet)(to, index))?;
        let name = |to: &mut [u8; 256]| (hip.hipDeviceGetName)(to.as_mut_ptr().cast(), 255, device);
        let name = text(&hip.answer([0; 256], name)?);
        let memory = hip.answer(0, |to| (hip.hipDeviceTotalMem)(to, device))?;
        let mut info = DeviceInfo::new(DeviceId::Hip(index as u32), name, memory as u64);
        let address =
            |to: &mut [u8; 32]| (hip.hipDeviceGetPCIBusId)(to.as_mut_ptr().cast(), 31, index);
        info.pci_address = hip.answer([0; 32], address).ok().and_then(|it| super::pci_address(&it));
        (info.kernels, info.lacks) = ("hiprtc", api::Compiler::get().err().map(|it| it.1));
        Ok(info)
    };
    // SAFETY: as above.
    (0..hip.answer(0, |count| unsafe { (hip.hipGetDeviceCount)(count) })?).map(describe).collect()
}

struct Hip {
    api: &'static Runtime,
    index: c_int,
    /// Each with its code, which the runtime may read again.
    modules: Mutex<Vec<(Handle, Vec<u8>)>>,
}

pub fn open(index: u32) -> Outcome<Box<dyn Driver>> {
    Ok(Box::new(Hip { api: Runtime::get()?, index: index as c_int, modules: Mutex::default() }))
}

impl Hip {
    /// Runs `calls` on our device, and gives the thread its own back.
    fn within<T>(&self, calls: impl FnOnce(&Runtime) -> Outcome<T>) -> Outcome<T> {
        // SAFETY: plain numbers, and room for one.
        unsafe {
            let own = self.api.answer(0, |to| (self.api.hipGetDevice)(to))?;
            self.api.check((self.api.hipSetDevice)(self.index))?;
            let result = calls(self.api);
            (self.api.hipSetDevice)(own);
            result
        }
    }

    fn call(&self, call: impl FnOnce(&Runtime) -> c_uint) -> Outcome {
        self.within(|hip| hip.check(call(hip)))
    }

    fn make(&self, call: impl FnOnce(&Runtime, &mut Pointer) -> c_uint) -> Outcome<Handle> {
        self.within(|hip| hip.answer(null_mut(), |to| call(hip, to))).map(Handle)
    }
}

impl Drop for Hip {
    fn drop(&mut self) {
        for (module, _) in crate::lock(&self.modules).iter() {
            // SAFETY: no stream is left to run its kernel.
            let _ = self.call(|hip| unsafe { (hip.hipModuleUnload)(module.0) });
        }
    }
}

// Each call below passes on what the trait's caller promises, and gives the runtime room for its
// answer.
#[expect(clippy::undocumented_unsafe_blocks, reason = "the comment above is that of all")]
impl Driver for Hip {
    fn as_current(&self, calls: &mut dyn FnMut() -> Outcome) -> Outcome {
        self.within(|_| calls())
    }

    /// AMD's devices count a launch's threads in 32 bits.
    fn max_blocks(&self) -> u32 {
        u32::MAX / THREADS as u32
    }

    fn load(&self, kernel: Kernel) -> Outcome<Handle> {
        let code = self.within(|_| api::compile(kernel, None))?;
        let module =
            self.make(|hip, to| unsafe { (hip.hipModuleLoadData)(to, code.as_ptr().cast()) })?;
        crate::lock(&self.modules).push((module, code));
        self.make(|hip, to| unsafe { (hip.hipModuleGetFunction)(to, module.0, c"run".as_ptr()) })
    }

    fn allocate(&self, bytes: usize, is_pinned: bool) -> Outcome<Memory> {
        let made = self.make(|hip, to| match is_pinned {
            true => unsafe { (hip.hipHostMalloc)(to, bytes, api::HOST_MALLOC_MAPPED) },
            false => unsafe { (hip.hipMalloc)(to, bytes) },
        })?;
        let host = if is_pinned { made } else { Handle(null_mut()) };
        Ok(Memory { address: made.0 as u64, host, handle: made })
    }

    unsafe fn free(&self, memory: &Memory) {
        let free = if memory.host.0.is_null() { self.api.hipFree } else { self.api.hipHostFree };
        let _ = self.call(|_| unsafe { free(memory.handle.0) });
    }

    fn create_stream(&self) -> Outcome<Handle> {
        self.make(|hip, to| unsafe { (hip.hipStreamCreateWithFlags)(to, api::STREAM_NON_BLOCKING) })
    }

    unsafe fn destroy_stream(&self, stream: Handle) {
        let _ = self.call(|hip| unsafe { (hip.hipStreamDestroy)(stream.0) });
    }

    unsafe fn launch(
        &self,
        stream: Handle,
        kernel: (Kernel, Handle),
        blocks: u32,
        args: &Args,
    ) -> Outcome {
        let (mut args, threads) = ((&raw const *args).cast_mut().cast(), THREADS as u32);
        let (launch, none) = (self.api.hipModuleLaunchKernel, null_mut());
        self.call(|_| unsafe {
            launch(kernel.1.0, blocks, 1, 1, threads, 1, 1, 0, stream.0, &mut args, none)
        })
    }

    unsafe fn copy(
        &self,
        stream: Handle,
        from: Runs,
        to: Runs,
        width: usize,
        count: usize,
    ) -> Outcome {
        let [source, target] =
            [from, to].map(|end| (end.memory.address as usize + end.offset) as Pointer);
        let (kind, stream) = (api::MEMCPY_DEFAULT, stream.0);
        self.call(|hip| match count {
            1 => unsafe { (hip.hipMemcpyAsync)(target, source, width, kind, stream) },
            _ => unsafe {
                (hip.hipMemcpy2DAsync)(
                    target, to.pitch, source, from.pitch, width, count, kind, stream,
                )
            },
        })
    }

    unsafe fn mark(&self, stream: Handle, is_timed: bool) -> Outcome<Handle> {
        let flags = if is_timed { 0 } else { api::EVENT_DISABLE_TIMING };
        let event = self.make(|hip, to| unsafe { (hip.hipEventCreateWithFlags)(to, flags) })?;
        self.call(|hip| unsafe { (hip.hipEventRecord)(event.0, stream.0) })
            .inspect_err(|_| unsafe { self.destroy_marker(event) })?;
        Ok(event)
    }

    unsafe fn destroy_marker(&self, marker: Handle) {
        let _ = self.call(|hip| unsafe { (hip.hipEventDestroy)(marker.0) });
    }

    unsafe fn hold(&self, stream: Handle, marker: Handle) -> Outcome {
        self.call(|hip| unsafe { (hip.hipStreamWaitEvent)(stream.0, marker.0, 0) })
    }

    unsafe fn is_reached(&self, marker: Handle, waits: bool) -> Outcome<bool> {
        let ask = if waits { self.api.hipEventSynchronize } else { self.api.hipEventQuery };
        self.within(|hip| match unsafe { ask(marker.0) } {
            NOT_READY => Ok(false),
            status => hip.check(status).map(|()| true),
        })
    }

    unsafe fn seconds(&self, from: Handle, to: Handle) -> Outcome<f64> {
        let elapsed = |ms: &mut f32| unsafe { (self.api.hipEventElapsedTime)(ms, from.0, to.0) };
        Ok(f64::from(self.within(|hip| hip.answer(0.0, elapsed))?) / 1e3)
    }
}
