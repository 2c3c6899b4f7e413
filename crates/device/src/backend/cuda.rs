//! NVIDIA's driver API, on each device's primary context, which CUDA's runtime and libraries share.

use super::cuda_api::{Api, Startup, Status, api};
use super::driver::{Code, CopyEnd, CustomLaunch, Driver, Handle, Launch, Memory, Outcome};
use super::driver::{NOT_READY, TensorLayout, fault_of, pci_address, text};
use super::info::{DeviceInfo, DriverInfo};
use super::library::{cuda_version, nvidia_driver};
use crate::catalog::{CardRates, Family, Kernel, Profile, Tier, retarget_at_sm_90};
use crate::lock::lock;
use cudarc::driver::sys::{self, CUdevice_attribute::*};
use ferroblas_types::{DeviceId, Fault};
use flate2::read::GzDecoder;
use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, OnceLock};

include!("../../generated/ptx.rs");

fn check(status: Status) -> Outcome {
    if status == 0 {
        return Ok(());
    }
    let mut words = null();
    // SAFETY: the driver leaves null or a static string, and is never unloaded.
    let cause = unsafe {
        (Startup::get()?.cuGetErrorString)(status, &mut words);
        words.as_ref().and_then(|words| CStr::from_ptr(words).to_str().ok())
    };
    Err((fault_of(status), cause.unwrap_or("an unknown error of CUDA")))
}

/// What a function of the driver leaves in `value`.
fn get<T>(mut value: T, call: impl FnOnce(&mut T) -> Status) -> Outcome<T> {
    check(call(&mut value)).map(|()| value)
}

const NO_LIBRARY: &str = "NVIDIA's libcuda cannot be loaded";
const TOO_OLD: &str = "NVIDIA's driver is older than CUDA 12";

/// Whether the driver is installed and does not start, although it has not said that there is no
/// card.
pub fn is_broken(counts_old_version: bool) -> bool {
    match start() {
        Ok(()) | Err((Fault::NoDevice, _) | (_, NO_LIBRARY)) => false,
        Err((_, TOO_OLD)) => counts_old_version,
        Err(_) => true,
    }
}

/// This comes before any other call.
fn start() -> Outcome {
    static STARTED: OnceLock<Outcome> = OnceLock::new();
    *STARTED.get_or_init(|| {
        let startup = Startup::get()?;
        if cuda_version().is_some_and(|version| version < 12_000) {
            return Err((Fault::NoDriver, TOO_OLD));
        }
        // SAFETY: its one argument must be zero.
        check(unsafe { (startup.cuInit)(0) }).map_err(|(fault, cause)| match fault {
            Fault::NoDevice => (fault, cause),
            _ => (Fault::NoDriver, cause),
        })?;
        Api::get().map(drop)
    })
}

pub fn driver() -> Outcome<DriverInfo> {
    let library = nvidia_driver("cuda").ok_or((Fault::NoDriver, NO_LIBRARY))?;
    let version = match cuda_version() {
        Some(version) => format!("CUDA {}.{}", version / 1000, version % 1000 / 10),
        None => "CUDA of an unknown version".into(),
    };
    Ok(DriverInfo { path: library.path("cuInit"), version })
}

fn highest_tier(device: sys::CUdevice) -> Outcome<Option<Tier>> {
    // SAFETY: a device that the driver gave.
    let attribute = |which| get(0, |to| unsafe { (api().cuDeviceGetAttribute)(to, which, device) });
    let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let highest = match (major, attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?) {
        // Code for sm_90a runs on nothing later.
        (9, 0) => Tier::Sm90a,
        (8.., _) => Tier::Sm80,
        (7, 5..) => Tier::Portable,
        _ => return Ok(None),
    };
    let asked = std::env::var("FERROBLAS_CUDA_TIER").unwrap_or_default();
    let named =
        Tier::OF_CUDA.into_iter().find(|it| it.1.eq_ignore_ascii_case(asked.trim())).map(|it| it.0);
    match named.or(asked.trim().is_empty().then_some(highest)) {
        Some(tier) => Ok(Some(tier.min(highest))),
        None => Err((Fault::Unsupported, "FERROBLAS_CUDA_TIER must be sm_75, sm_80 or sm_90a")),
    }
}

pub fn devices() -> Outcome<Vec<DeviceInfo>> {
    start()?;
    // SAFETY: the driver has started, and each call gets room for its answer.
    let describe = |index| unsafe {
        let device = get(0, |to| (api().cuDeviceGet)(to, index))?;
        let name =
            get([0u8; 256], |to| (api().cuDeviceGetName)(to.as_mut_ptr().cast(), 255, device))?;
        let memory = get(0, |to| (api().cuDeviceTotalMem_v2)(to, device))?;
        let mut info = DeviceInfo::new(DeviceId::Cuda(index as u32), text(&name), memory as u64);
        let address =
            get([0u8; 32], |to| (api().cuDeviceGetPCIBusId)(to.as_mut_ptr().cast(), 31, device));
        info.pci_address = address.ok().and_then(|it| pci_address(&it));
        let integrated =
            |to: &mut i32| (api().cuDeviceGetAttribute)(to, CU_DEVICE_ATTRIBUTE_INTEGRATED, device);
        info.is_integrated = get(0, integrated)? != 0;
        match highest_tier(device)? {
            Some(tier) => info.kernels = tier.architecture().unwrap_or_default(),
            None => {
                info.lacks = Some("its compute capability is under 7.5");
                info.remedy = Some("use it through Vulkan, which NVIDIA's driver also has");
            }
        }
        Ok(info)
    };
    // SAFETY: the driver has started, and `count` is writable.
    (0..get(0, |count| unsafe { (api().cuDeviceGetCount)(count) })?).map(describe).collect()
}

/// A `CUtensorMap`.
#[repr(C, align(64))]
struct TensorMap([u64; 16]);

/// Encodes a tensor map. A context must be current.
fn tensor_map(layout: &TensorLayout) -> Outcome<TensorMap> {
    use sys::{CUtensorMapDataType::*, CUtensorMapSwizzle::*};
    let [line_entries, lines] = layout.box_size;
    let entry_type = match layout.entry_bytes {
        _ if layout.rounds_to_tf32 => CU_TENSOR_MAP_DATA_TYPE_TFLOAT32,
        4 => CU_TENSOR_MAP_DATA_TYPE_UINT32,
        _ => CU_TENSOR_MAP_DATA_TYPE_UINT16,
    };
    let swizzle = match line_entries * layout.entry_bytes {
        32 => CU_TENSOR_MAP_SWIZZLE_32B,
        64 => CU_TENSOR_MAP_SWIZZLE_64B,
        _ => CU_TENSOR_MAP_SWIZZLE_128B,
    };
    let box_size = [line_entries, lines, 1];
    let element_strides = [1u32; 3];
    // SAFETY: the map is as large and aligned as a CUtensorMap, and each array has the length that
    // a rank of 3 implies.
    get(TensorMap([0; 16]), |map| unsafe {
        (api().cuTensorMapEncodeTiled)(
            (&raw mut *map).cast(),
            entry_type,
            3,
            layout.address as _,
            layout.sizes.as_ptr(),
            layout.strides.as_ptr(),
            box_size.as_ptr(),
            element_strides.as_ptr(),
            sys::CUtensorMapInterleave::CU_TENSOR_MAP_INTERLEAVE_NONE,
            swizzle,
            sys::CUtensorMapL2promotion::CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
            sys::CUtensorMapFloatOOBfill::CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
        )
    })
}

/// A launch's attributes, of which it may take the first alone: programmatic dependent launch, and
/// the size of its clusters.
fn launch_attributes(cluster_blocks: u32) -> [sys::CUlaunchAttribute; 2] {
    use sys::{CUlaunchAttributeID::*, CUlaunchAttributeValue as Value};
    let cluster = sys::CUlaunchAttributeValue_union__bindgen_ty_1 { x: cluster_blocks, y: 1, z: 1 };
    [
        (
            CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            Value { programmaticStreamSerializationAllowed: 1 },
        ),
        (CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, Value { clusterDim: cluster }),
    ]
    .map(|(id, value)| sys::CUlaunchAttribute { id, pad: [0; 4], value })
}

struct Cuda {
    device: sys::CUdevice,
    context: Handle,
    profile: Profile,
    modules: Mutex<Vec<Handle>>,
}

/// Opens one of the `devices` that lacks nothing.
pub fn open(index: u32) -> Outcome<Box<dyn Driver>> {
    // SAFETY: the driver has started, and each call gets room for its answer.
    unsafe {
        let device = get(0, |to| (api().cuDeviceGet)(to, index as i32))?;
        let attribute = |which| {
            get(0, |to| (api().cuDeviceGetAttribute)(to, which, device)).map(|it| it as usize)
        };
        let profile = Profile {
            tier: highest_tier(device)?.unwrap_or(Tier::Portable),
            multiprocessors: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shared_bytes: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            warp_size: attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            l2_bytes: attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
        };
        let context = get(null_mut(), |to| (api().cuDevicePrimaryCtxRetain)(to, device))?;
        Ok(Box::new(Cuda { device, context: Handle(context), profile, modules: Mutex::default() }))
    }
}

impl Cuda {
    /// Runs `calls` in our context, and then restores the thread's current one.
    fn within<T>(&self, calls: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
        // SAFETY: the context is retained, and is popped only if it was pushed.
        unsafe {
            check((api().cuCtxPushCurrent_v2)(self.context.0))?;
            let result = calls();
            (api().cuCtxPopCurrent_v2)(&mut null_mut());
            result
        }
    }

    fn call(&self, call: impl FnOnce() -> Status) -> Outcome {
        self.within(|| check(call()))
    }

    fn load_ptx(&self, ptx: &CStr, entry: &CStr) -> Outcome<Handle> {
        // SAFETY: both are C strings, and each out-parameter points to a local.
        self.within(|| unsafe {
            let module = get(null_mut(), |to| (api().cuModuleLoadData)(to, ptx.as_ptr().cast()))?;
            lock(&self.modules).push(Handle(module));
            get(null_mut(), |to| (api().cuModuleGetFunction)(to, module, entry.as_ptr()))
                .map(Handle)
        })
    }

    /// The dynamic shared memory of each block, in a launch of `blocks`.
    ///
    /// On Hopper, blocks are placed while the previous kernel is still running. Those of a product
    /// would then crowd onto the multiprocessors that are free first, and a small grid would take
    /// twice as long. So each asks for so much that a multiprocessor holds only its even share.
    fn shared_bytes(&self, kernel: Kernel, blocks: u32) -> u32 {
        let is_product = matches!(kernel.family, Family::Gemm | Family::StructuredGemm);
        let even_share = (blocks as usize).div_ceil(self.profile.multiprocessors);
        let is_spread = is_product && self.profile.tier == Tier::Sm90a;
        let padded = if is_spread { self.profile.shared_bytes / (even_share + 1) } else { 0 };
        kernel.shared_bytes().max(padded) as u32
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        for module in lock(&self.modules).iter() {
            // SAFETY: no stream is left to run its kernel.
            let _ = self.call(|| unsafe { (api().cuModuleUnload)(module.0) });
        }
        // SAFETY: it was retained in `open`.
        unsafe { (api().cuDevicePrimaryCtxRelease_v2)(self.device) };
    }
}

// SAFETY, for every block below: the trait's contract makes each handle live and of the right kind,
// and each address valid until the command has run. Each out-parameter points to a local.
#[expect(clippy::undocumented_unsafe_blocks, reason = "the comment above covers them all")]
impl Driver for Cuda {
    fn as_current(&self, calls: &mut dyn FnMut() -> Outcome) -> Outcome {
        self.within(calls)
    }

    fn profile(&self) -> Profile {
        self.profile
    }

    fn card_rates(&self) -> Option<CardRates> {
        let attribute = |which| {
            let value =
                get(0, |to| unsafe { (api().cuDeviceGetAttribute)(to, which, self.device) });
            value.ok().map(|it| it as usize)
        };
        let capability = [
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        ];
        let f64_slowdown = attribute(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?;
        // The clocks are in kHz, and memory moves its bus's bits twice in each cycle.
        let cycles =
            1000 * attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)? * self.profile.multiprocessors;
        let bus_bytes = attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? / 8;
        let bandwidth = 2000 * attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)? * bus_bytes;
        let tier = Some(self.profile.tier).filter(|&tier| tier != Tier::Portable)?;
        Some(CardRates::of_cuda(capability, tier, f64_slowdown, cycles as f64, bandwidth as f64))
    }

    fn max_blocks(&self) -> u32 {
        i32::MAX as u32
    }

    fn free_bytes(&self) -> Outcome<Option<u64>> {
        let free = self.within(|| get(0, |to| unsafe { (api().cuMemGetInfo_v2)(to, &mut 0) }))?;
        Ok(Some(free as u64))
    }

    fn load(&self, kernel: Kernel) -> Outcome<Handle> {
        let packed = GzDecoder::new(compiled(&kernel.name()));
        let ptx = std::io::read_to_string(packed).expect("it is text in gzip's format");
        let ptx = if self.profile.tier == Tier::Sm90a { retarget_at_sm_90(&ptx) } else { ptx };
        let function = self.load_ptx(&CString::new(ptx).expect("PTX is text"), c"run")?;
        let shared = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let most_bytes = self.shared_bytes(kernel, 1) as i32;
        self.call(|| unsafe { (api().cuFuncSetAttribute)(function.0, shared, most_bytes) })?;
        Ok(function)
    }

    unsafe fn load_custom(&self, code: Code, entry: &CStr) -> Outcome<Handle> {
        let Code::Ptx(ptx) = code else { unreachable!("the code is for this backend") };
        // NVRTC's output ends with a zero byte.
        let ptx = CString::new(ptx.trim_end_matches('\0'));
        self.load_ptx(&ptx.map_err(|_| (Fault::Driver, "the PTX has a zero byte"))?, entry)
    }

    fn allocate(&self, bytes: usize, is_pinned: bool) -> Outcome<Memory> {
        self.within(|| unsafe {
            let (address, host) = if is_pinned {
                // Addresses are unified, so kernels find it where the host does.
                let flags = sys::CU_MEMHOSTALLOC_DEVICEMAP;
                let host = get(null_mut(), |to| (api().cuMemHostAlloc)(to, bytes, flags))?;
                (host as u64, host)
            } else {
                (get(0, |to| (api().cuMemAlloc_v2)(to, bytes))?, null_mut())
            };
            Ok(Memory { address, host: Handle(host), handle: Handle(null_mut()) })
        })
    }

    unsafe fn free(&self, memory: &Memory) {
        let _ = self.call(|| match memory.host.0.is_null() {
            true => unsafe { (api().cuMemFree_v2)(memory.address) },
            false => unsafe { (api().cuMemFreeHost)(memory.host.0) },
        });
    }

    fn create_stream(&self) -> Outcome<Handle> {
        let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        let stream =
            self.within(|| get(null_mut(), |to| unsafe { (api().cuStreamCreate)(to, flags) }));
        Ok(Handle(stream?))
    }

    unsafe fn destroy_stream(&self, stream: Handle) {
        let _ = self.call(|| unsafe { (api().cuStreamDestroy_v2)(stream.0) });
    }

    unsafe fn launch(&self, stream: Handle, launch: Launch) -> Outcome {
        let Launch { kernel, tma, .. } = launch;
        let cluster_blocks = tma.map_or(1, |tma| tma.cluster_blocks);
        let mut attributes = launch_attributes(cluster_blocks);
        let is_hopper = self.profile.tier == Tier::Sm90a;
        let configuration = sys::CUlaunchConfig {
            gridDimX: launch.blocks,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: tma.map_or(kernel.tile().threads as u32, |tma| tma.threads),
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: tma
                .map_or(self.shared_bytes(kernel, launch.blocks), |tma| tma.shared_bytes),
            hStream: stream.0.cast(),
            attrs: attributes.as_mut_ptr(),
            numAttrs: u32::from(is_hopper) + u32::from(cluster_blocks > 1),
        };
        self.within(|| {
            let mut maps = [const { TensorMap([0; 16]) }; 3];
            for (map, layout) in maps.iter_mut().zip(tma.iter().flat_map(|tma| &tma.tensors)) {
                if let Some(layout) = layout {
                    *map = tensor_map(layout)?;
                }
            }
            // The address of each of the kernel's arguments. The driver reads only those that it
            // has.
            let [a, b, c] = maps.each_ref().map(|map| (&raw const *map).cast::<u8>());
            let fusion = tma.and_then(|tma| tma.fusion.as_deref()).unwrap_or(launch.params);
            let [params, fusion] = [launch.params, fusion].map(|it| it.as_slice().as_ptr());
            let mut arguments = [params, a, b, c, fusion];
            let function = launch.function.0;
            let arguments = arguments.as_mut_ptr().cast();
            check(unsafe {
                (api().cuLaunchKernelEx)(&configuration, function, arguments, null_mut())
            })
        })
    }

    unsafe fn launch_custom(&self, stream: Handle, launch: &CustomLaunch) -> Outcome {
        let CustomLaunch { blocks, threads, .. } = *launch;
        let configuration = sys::CUlaunchConfig {
            gridDimX: blocks[0],
            gridDimY: blocks[1],
            gridDimZ: blocks[2],
            blockDimX: threads[0],
            blockDimY: threads[1],
            blockDimZ: threads[2],
            sharedMemBytes: launch.shared_bytes,
            hStream: stream.0.cast(),
            attrs: null_mut(),
            numAttrs: 0,
        };
        let mut arguments = launch.addresses();
        let function = launch.function.0;
        self.call(|| unsafe {
            (api().cuLaunchKernelEx)(&configuration, function, arguments.as_mut_ptr(), null_mut())
        })
    }

    unsafe fn copy(
        &self,
        stream: Handle,
        from: CopyEnd,
        to: CopyEnd,
        width: usize,
        count: usize,
    ) -> Outcome {
        let [source, target] = [from, to].map(|end| end.memory.address + end.offset as u64);
        let anywhere = sys::CUmemorytype::CU_MEMORYTYPE_UNIFIED;
        let runs = sys::CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: anywhere,
            srcHost: null(),
            srcDevice: source,
            srcArray: null_mut(),
            srcPitch: from.pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: anywhere,
            dstHost: null_mut(),
            dstDevice: target,
            dstArray: null_mut(),
            dstPitch: to.pitch,
            WidthInBytes: width,
            Height: count,
        };
        self.call(|| match count {
            1 => unsafe { (api().cuMemcpyAsync)(target, source, width, stream.0) },
            _ => unsafe { (api().cuMemcpy2DAsync_v2)(&runs, stream.0) },
        })
    }

    unsafe fn mark(&self, stream: Handle, is_timed: bool) -> Outcome<Handle> {
        let flags = if is_timed { 0 } else { sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32 };
        self.within(|| unsafe {
            let event = get(null_mut(), |to| (api().cuEventCreate)(to, flags))?;
            check((api().cuEventRecord)(event, stream.0))
                .inspect_err(|_| _ = (api().cuEventDestroy_v2)(event))?;
            Ok(Handle(event))
        })
    }

    unsafe fn destroy_marker(&self, marker: Handle) {
        let _ = self.call(|| unsafe { (api().cuEventDestroy_v2)(marker.0) });
    }

    unsafe fn wait_for_marker(&self, stream: Handle, marker: Handle) -> Outcome {
        self.call(|| unsafe { (api().cuStreamWaitEvent)(stream.0, marker.0, 0) })
    }

    unsafe fn is_reached(&self, marker: Handle, waits: bool) -> Outcome<bool> {
        let ask = if waits { api().cuEventSynchronize } else { api().cuEventQuery };
        self.within(|| match unsafe { ask(marker.0) } {
            status if status == NOT_READY => Ok(false),
            status => check(status).map(|()| true),
        })
    }

    unsafe fn seconds(&self, from: Handle, to: Handle) -> Outcome<f64> {
        let [from, to] = [from, to].map(|marker| marker.0);
        let elapsed =
            self.within(|| get(0.0, |ms| unsafe { (api().cuEventElapsedTime)(ms, from, to) }));
        Ok(f64::from(elapsed?) / 1e3)
    }
}
