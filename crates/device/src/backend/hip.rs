//! AMD's HIP runtime, with the portable kernels compiled on first use.
//!
//! This has never run on AMD hardware: only on a library that forwards its calls to CUDA.

use super::driver::{Code, CopyEnd, CustomLaunch, Driver, Handle, Launch, Memory, Outcome};
use super::driver::{NOT_READY, fault_of, pci_address, text};
use super::hip_api::{self as api, Runtime};
use super::info::{DeviceInfo, DriverInfo};
use super::library::{HIP_FUNCTION, Pointer, amd_runtime};
use crate::catalog::{Dialect, Kernel, Profile, THREADS, Tier};
use crate::lock::lock;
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

pub fn driver() -> Outcome<DriverInfo> {
    let hip = Runtime::get()?;
    // SAFETY: the call writes one int, to a local.
    let version = match hip.answer(0, |to| unsafe { (hip.hipRuntimeGetVersion)(to) }) {
        Ok(version) => format!("HIP {}.{}", version / 10_000_000, version / 100_000 % 100),
        Err(_) => "HIP of an unknown version".into(),
    };
    let library = amd_runtime("amdhip64").expect("its functions have been loaded");
    Ok(DriverInfo { path: library.path(HIP_FUNCTION), version })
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
        info.pci_address = hip.answer([0; 32], address).ok().and_then(|it| pci_address(&it));
        let integrated = |to: &mut c_int| (hip.hipDeviceGetAttribute)(to, api::INTEGRATED, index);
        info.is_integrated = hip.answer(0, integrated)? != 0;
        info.kernels = "hiprtc";
        info.lacks = api::Compiler::get().err().map(|(_, cause)| cause);
        info.remedy = info.lacks.and(Some("install hiprtc beside the runtime, or set ROCM_PATH"));
        Ok(info)
    };
    // SAFETY: `count` is writable.
    (0..hip.answer(0, |count| unsafe { (hip.hipGetDeviceCount)(count) })?).map(describe).collect()
}

struct Hip {
    api: &'static Runtime,
    index: c_int,
    profile: Profile,
    architecture: String,
    /// Each with its code, which the runtime may read again.
    modules: Mutex<Vec<(Handle, Vec<u8>)>>,
}

pub fn open(index: u32) -> Outcome<Box<dyn Driver>> {
    let hip = Runtime::get()?;
    let index = index as c_int;
    let attribute = |which| {
        // SAFETY: the call writes one int, to a local.
        let value = hip.answer(0, |to| unsafe { (hip.hipDeviceGetAttribute)(to, which, index) });
        value.map(|value| value as usize)
    };
    let profile = Profile {
        tier: Tier::Portable,
        multiprocessors: attribute(api::MULTIPROCESSOR_COUNT)?.max(1),
        shared_bytes: attribute(api::MAX_SHARED_MEMORY_PER_BLOCK)?,
        warp_size: attribute(api::WARP_SIZE)?,
        l2_bytes: attribute(api::L2_CACHE_SIZE)?,
    };
    let architecture = api::architecture(index)?;
    Ok(Box::new(Hip { api: hip, index, profile, architecture, modules: Mutex::default() }))
}

impl Hip {
    /// Runs `calls` on our device, and then restores the thread's current one.
    fn within<T>(&self, calls: impl FnOnce(&Runtime) -> Outcome<T>) -> Outcome<T> {
        // SAFETY: these calls take device numbers, and the one out-parameter is a local.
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

    fn load_source(&self, name: &str, source: &str, entry: &CStr) -> Outcome<Handle> {
        let code = api::compile(name, source, &self.architecture)?;
        // SAFETY: the code is hiprtc's, and is kept as long as the module.
        let module =
            self.make(|hip, to| unsafe { (hip.hipModuleLoadData)(to, code.as_ptr().cast()) })?;
        lock(&self.modules).push((module, code));
        // SAFETY: a live module, and a C string.
        self.make(|hip, to| unsafe { (hip.hipModuleGetFunction)(to, module.0, entry.as_ptr()) })
    }
}

impl Drop for Hip {
    fn drop(&mut self) {
        for (module, _) in lock(&self.modules).iter() {
            // SAFETY: no stream is left to run its kernel.
            let _ = self.call(|hip| unsafe { (hip.hipModuleUnload)(module.0) });
        }
    }
}

// SAFETY, for every block below: the trait's contract makes each handle live and of the right kind,
// and each address valid until the command has run. Each out-parameter points to a local.
#[expect(clippy::undocumented_unsafe_blocks, reason = "the comment above covers them all")]
impl Driver for Hip {
    fn profile(&self) -> Profile {
        self.profile
    }

    fn as_current(&self, calls: &mut dyn FnMut() -> Outcome) -> Outcome {
        self.within(|_| calls())
    }

    /// AMD's devices count a launch's threads in 32 bits.
    fn max_blocks(&self) -> u32 {
        u32::MAX / THREADS as u32
    }

    fn free_bytes(&self) -> Outcome<Option<u64>> {
        let free =
            self.within(|hip| hip.answer(0, |to| unsafe { (hip.hipMemGetInfo)(to, &mut 0) }));
        Ok(Some(free? as u64))
    }

    fn load(&self, kernel: Kernel) -> Outcome<Handle> {
        self.load_source(&kernel.name(), &kernel.source(Dialect::Cuda), c"run")
    }

    unsafe fn load_custom(&self, code: Code, entry: &CStr) -> Outcome<Handle> {
        let Code::Hip(source) = code else { unreachable!("the code is for this backend") };
        self.load_source(&entry.to_string_lossy(), source, entry)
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

    unsafe fn launch(&self, stream: Handle, launch: Launch) -> Outcome {
        let Launch { function, blocks, params, .. } = launch;
        let mut argument = params.as_slice().as_ptr().cast_mut().cast();
        let threads = launch.kernel.tile().threads as u32;
        let start = self.api.hipModuleLaunchKernel;
        self.call(|_| unsafe {
            start(function.0, blocks, 1, 1, threads, 1, 1, 0, stream.0, &mut argument, null_mut())
        })
    }

    unsafe fn launch_custom(&self, stream: Handle, launch: &CustomLaunch) -> Outcome {
        let CustomLaunch { function, blocks, threads, shared_bytes, .. } = *launch;
        let mut arguments = launch.addresses();
        #[rustfmt::skip]
        let start = |hip: &Runtime| unsafe {
            (hip.hipModuleLaunchKernel)(
                function.0, blocks[0], blocks[1], blocks[2], threads[0], threads[1], threads[2],
                shared_bytes, stream.0, arguments.as_mut_ptr(), null_mut(),
            )
        };
        self.call(start)
    }

    unsafe fn copy(
        &self,
        stream: Handle,
        from: CopyEnd,
        to: CopyEnd,
        width: usize,
        count: usize,
    ) -> Outcome {
        let [source, target] =
            [from, to].map(|end| (end.memory.address as usize + end.offset) as Pointer);
        let kind = api::MEMCPY_DEFAULT;
        let stream = stream.0;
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

    unsafe fn wait_for_marker(&self, stream: Handle, marker: Handle) -> Outcome {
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
