//! The functions of AMD's runtime and compiler, loaded at run time.

use super::driver::{NOT_READY, Outcome, fault_of, text};
use super::library::{Pointer, library};
use crate::catalog::{Dialect, Kernel, Tier};
use ferroblas_types::Fault;
use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};

type Text = *const c_char;

library!(Runtime, "AMD" amd("amdhip64") {
    hipGetErrorString(c_uint) -> Text;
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

/// C++ that compiles after AMD's headers only if our declarations and constants agree with them.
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

/// Compiles a kernel for `architecture`, or else for the current device.
pub fn compile(kernel: Kernel, architecture: Option<&str>) -> Outcome<Vec<u8>> {
    let compiler = Compiler::get()?;
    let mut program = null_mut();
    let c_string = |text: String| CString::new(text).expect("there is no zero byte");
    let source = c_string(kernel.source(Dialect::Cuda));
    let target = architecture.map(|name| c_string(format!("--offload-arch={name}")));
    let options = [c"-O3", c"-std=c++17"].into_iter().chain(target.as_deref());
    let options: Vec<_> = options.map(|option| option.as_ptr()).collect();
    // SAFETY: the strings outlive the program, and each text gets the room that it asks for.
    unsafe {
        let source = source.as_ptr();
        let name = c"kernel".as_ptr();
        if (compiler.hiprtcCreateProgram)(&mut program, source, name, 0, null(), null()) != 0 {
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
            _ => Err((
                Fault::Driver,
                format!("hiprtc failed on {}: {}", kernel.name(), text(&bytes)).leak(),
            )),
        }
    }
}

/// Compiles every kernel for an AMD `architecture`, and returns each one's code.
///
/// # Errors
/// The compiler's log of the first that fails.
pub fn compile_all(architecture: &str) -> Result<Vec<Vec<u8>>, &'static str> {
    let portable = Kernel::all().into_iter().filter(|kernel| kernel.tier == Tier::Portable);
    portable.map(|kernel| compile(kernel, Some(architecture)).map_err(|it| it.1)).collect()
}
