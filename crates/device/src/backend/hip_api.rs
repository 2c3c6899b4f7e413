//! The functions of AMD's runtime and compiler, loaded at run time.

use super::driver::{NOT_READY, Outcome, fault_of, text};
use super::library::{Pointer, library};
use crate::catalog::{Dialect, Kernel, Tier};
use ferroblas_types::Fault;
use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};

type Text = *const c_char;

library!(Runtime, "AMD" amd_runtime("amdhip64") {
    hipGetErrorString(c_uint) -> Text;
    hipRuntimeGetVersion(*mut c_int) -> c_uint;
    hipGetDeviceCount(*mut c_int) -> c_uint;
    hipDeviceGet(*mut c_int, c_int) -> c_uint;
    hipDeviceGetName(*mut c_char, c_int, c_int) -> c_uint;
    hipDeviceGetPCIBusId(*mut c_char, c_int, c_int) -> c_uint;
    hipDeviceTotalMem(*mut usize, c_int) -> c_uint;
    hipDeviceGetAttribute(*mut c_int, c_uint, c_int) -> c_uint;
    hipGetDevice(*mut c_int) -> c_uint;
    hipSetDevice(c_int) -> c_uint;
    hipModuleLoadData(*mut Pointer, *const c_void) -> c_uint;
    hipModuleUnload(Pointer) -> c_uint;
    hipModuleGetFunction(*mut Pointer, Pointer, Text) -> c_uint;
    hipModuleLaunchKernel(
        Pointer, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Pointer, *mut Pointer,
        *mut Pointer
    ) -> c_uint;
    hipMemGetInfo(*mut usize, *mut usize) -> c_uint;
    hipMalloc(*mut Pointer, usize) -> c_uint;
    hipFree(Pointer) -> c_uint;
    hipHostMalloc(*mut Pointer, usize, c_uint) -> c_uint;
    hipHostFree(Pointer) -> c_uint;
    hipMemcpyAsync(Pointer, *const c_void, usize, c_uint, Pointer) -> c_uint;
    hipMemcpy2DAsync(Pointer, usize, *const c_void, usize, usize, usize, c_uint, Pointer) -> c_uint;
    hipStreamCreateWithFlags(*mut Pointer, c_uint) -> c_uint;
    hipStreamDestroy(Pointer) -> c_uint;
    hipStreamWaitEvent(Pointer, Pointer, c_uint) -> c_uint;
    hipEventCreateWithFlags(*mut Pointer, c_uint) -> c_uint;
    hipEventDestroy(Pointer) -> c_uint;
    hipEventRecord(Pointer, Pointer) -> c_uint;
    hipEventQuery(Pointer) -> c_uint;
    hipEventSynchronize(Pointer) -> c_uint;
    hipEventElapsedTime(*mut f32, Pointer, Pointer) -> c_uint;
});

// ROCm 6 changed `hipDeviceProp_t`, and gave the function a new name.
library!(Properties, "AMD" amd_runtime("amdhip64") {
    hipGetDevicePropertiesR0600(*mut u64, c_int) -> c_uint;
});
library!(OldProperties, "AMD" amd_runtime("amdhip64") {
    hipGetDeviceProperties(*mut u64, c_int) -> c_uint;
});

/// Where `gcnArchName` is in each version of the struct, which take 1,472 and 792 bytes.
const ARCHITECTURE_OFFSET: usize = 1160;
const OLD_ARCHITECTURE_OFFSET: usize = 396;
const MAX_PROPERTIES_BYTES: usize = 2048;

/// A device's architecture with its features, such as `gfx90a:sramecc+:xnack-`.
pub fn architecture(device: c_int) -> Outcome<String> {
    let (get, offset) = match Properties::get() {
        Ok(new) => (new.hipGetDevicePropertiesR0600, ARCHITECTURE_OFFSET),
        Err(_) => (OldProperties::get()?.hipGetDeviceProperties, OLD_ARCHITECTURE_OFFSET),
    };
    let mut words = [0u64; MAX_PROPERTIES_BYTES / 8];
    // SAFETY: the words are larger than the struct, and aligned as it is.
    match unsafe { get(words.as_mut_ptr(), device) } {
        0 => Ok(text(&words.map(u64::to_ne_bytes).as_flattened()[offset..])),
        status => Err((fault_of(status), "HIP does not give the device's architecture")),
    }
}

library!(Compiler, "AMD" amd("hiprtc") {
    hiprtcCreateProgram(*mut Pointer, Text, Text, c_int, *const Text, *const Text) -> c_uint;
    hiprtcCompileProgram(Pointer, c_int, *const Text) -> c_uint;
    hiprtcGetProgramLogSize(Pointer, *mut usize) -> c_uint;
    hiprtcGetProgramLog(Pointer, *mut u8) -> c_uint;
    hiprtcGetCodeSize(Pointer, *mut usize) -> c_uint;
    hiprtcGetCode(Pointer, *mut u8) -> c_uint;
    hiprtcDestroyProgram(*mut Pointer) -> c_uint;
});

pub const HOST_MALLOC_MAPPED: c_uint = 2;
pub const STREAM_NON_BLOCKING: c_uint = 1;
pub const EVENT_DISABLE_TIMING: c_uint = 2;
pub const MEMCPY_DEFAULT: c_uint = 4;
pub const INTEGRATED: c_uint = 16;
pub const L2_CACHE_SIZE: c_uint = 19;
pub const MULTIPROCESSOR_COUNT: c_uint = 63;
pub const MAX_SHARED_MEMORY_PER_BLOCK: c_uint = 74;
pub const WARP_SIZE: c_uint = 87;

/// C++ that compiles after the headers of ROCm 5 only if our declarations and constants agree with
/// them.
pub fn header_check() -> String {
    let constants = [
        ("hipHostMallocMapped", HOST_MALLOC_MAPPED),
        ("hipStreamNonBlocking", STREAM_NON_BLOCKING),
        ("hipEventDisableTiming", EVENT_DISABLE_TIMING),
        ("hipMemcpyDefault", MEMCPY_DEFAULT),
        ("hipDeviceAttributeIntegrated", INTEGRATED),
        ("hipDeviceAttributeL2CacheSize", L2_CACHE_SIZE),
        ("hipDeviceAttributeMultiprocessorCount", MULTIPROCESSOR_COUNT),
        ("hipDeviceAttributeMaxSharedMemoryPerBlock", MAX_SHARED_MEMORY_PER_BLOCK),
        ("hipDeviceAttributeWarpSize", WARP_SIZE),
        ("hipErrorNotReady", NOT_READY),
        ("__builtin_offsetof(hipDeviceProp_t, gcnArchName)", OLD_ARCHITECTURE_OFFSET as u32),
    ];
    let faults = [
        ("hipErrorOutOfMemory", Fault::OutOfMemory),
        ("hipErrorNoDevice", Fault::NoDevice),
        ("hipErrorIllegalAddress", Fault::Lost),
        ("hipErrorLaunchFailure", Fault::Lost),
        ("hipErrorECCNotCorrectable", Fault::Lost),
        ("hipErrorInvalidValue", Fault::Driver),
    ];
    let one_of = |name: &str, values: &mut dyn Iterator<Item = u32>| {
        let equal: Vec<_> = values.map(|value| format!("{name} == {value}")).collect();
        format!("static_assert({}, \"\");\n", equal.join(" || "))
    };
    let constants = constants.map(|(name, value)| one_of(name, &mut [value].into_iter()));
    let faults = faults
        .map(|(name, fault)| one_of(name, &mut (1..1000).filter(|&it| fault_of(it) == fault)));
    Runtime::assertions() + &Compiler::assertions() + &constants.concat() + &faults.concat()
}

/// Compiles a kernel's source. Without an architecture, hiprtc would ask a runtime of its own
/// choice for one, and an install without development files has none that it finds.
pub fn compile(name: &str, source: &str, architecture: &str) -> Outcome<Vec<u8>> {
    let compiler = Compiler::get()?;
    let mut program = null_mut();
    let c_string =
        |text: &str| CString::new(text).map_err(|_| (Fault::Driver, "the source has a zero byte"));
    let source = c_string(source)?;
    let target = c_string(&format!("--offload-arch={architecture}"))?;
    let options = [c"-O3", c"-std=c++17", &target].into_iter();
    let options: Vec<_> = options.map(|option| option.as_ptr()).collect();
    // SAFETY: the strings outlive the program, and each text gets the room that it asks for.
    unsafe {
        let source = source.as_ptr();
        let file = c"kernel".as_ptr();
        if (compiler.hiprtcCreateProgram)(&mut program, source, file, 0, null(), null()) != 0 {
            return Err((Fault::Driver, "hiprtc cannot create a program"));
        }
        let status =
            (compiler.hiprtcCompileProgram)(program, options.len() as c_int, options.as_ptr());
        let (measure, fetch) = match status {
            0 => (compiler.hiprtcGetCodeSize, compiler.hiprtcGetCode),
            _ => (compiler.hiprtcGetProgramLogSize, compiler.hiprtcGetProgramLog),
        };
        let mut size = 0;
        let measured = measure(program, &mut size);
        let mut bytes = vec![0; size + 1];
        let fetched = fetch(program, bytes.as_mut_ptr());
        (compiler.hiprtcDestroyProgram)(&mut program);
        match status | measured | fetched {
            0 => Ok(bytes),
            // A kernel is compiled only once, so little is leaked.
            _ => Err((Fault::Driver, format!("hiprtc failed on {name}: {}", text(&bytes)).leak())),
        }
    }
}

/// Compiles every kernel for an AMD `architecture`, and returns each one's code.
///
/// # Errors
/// The compiler's log of the first that fails.
pub fn compile_all(architecture: &str) -> Result<Vec<Vec<u8>>, &'static str> {
    let portable = Kernel::all().into_iter().filter(|kernel| kernel.tier == Tier::Portable);
    let compile = |it: Kernel| compile(&it.name(), &it.source(Dialect::Cuda), architecture);
    portable.map(|kernel| compile(kernel).map_err(|it| it.1)).collect()
}
