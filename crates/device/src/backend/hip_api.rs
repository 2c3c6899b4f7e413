//! The functions of AMD's runtime and compiler, loaded at run time.

use super::{Outcome, text};
use crate::catalog::{Dialect, Kernel, Tier};
use ferroblas_types::Fault;
use libloading::Library;
use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};
use std::{env, path::PathBuf, sync::OnceLock};

pub type Pointer = *mut c_void;
type Text = *const c_char;

/// Opens the newest `libNAME` that the loader finds, or else that ROCm's folder has.
fn open(name: &str) -> Option<&'static Library> {
    let rocm = env::var_os("ROCM_PATH").map_or("/opt/rocm".into(), PathBuf::from).join("lib");
    let files = [".7", ".6", ".5", ""].map(|version| format!("lib{name}.so{version}"));
    let mut paths = files.iter().map(PathBuf::from).chain(files.iter().map(|file| rocm.join(file)));
    // SAFETY: AMD's library, whose initialisers need nothing of us.
    paths.find_map(|path| unsafe { Library::new(path) }.ok()).map(|it| &*Box::leak(Box::new(it)))
}

/// A type as the check against AMD's headers sees it: a pointer, or an integer of some size.
fn class<T>() -> String {
    let is_pointer = std::any::type_name::<T>().starts_with('*');
    if is_pointer { "0".into() } else { size_of::<T>().to_string() }
}

macro_rules! library {
    ($type:ident, $file:literal { $($name:ident($($parameter:ty),*) -> $result:ty;)+ }) => {
        #[expect(non_snake_case)]
        pub struct $type {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> $result,)+
        }

        impl $type {
            pub fn get() -> Outcome<&'static Self> {
                static LOADED: OnceLock<Outcome<$type>> = OnceLock::new();
                let load = || {
                    let missing = concat!("AMD's lib", $file, " cannot be loaded");
                    let library = open($file).ok_or((Fault::NoDriver, missing))?;
                    // SAFETY: the declarations are checked against AMD's headers, and the library
                    // is never unloaded.
                    Ok(unsafe {
                        Self {$($name: *library.get(stringify!($name)).map_err(|_| {
                            (Fault::NoDriver, concat!("lib", $file, " lacks ", stringify!($name)))
                        })?,)+}
                    })
                };
                LOADED.get_or_init(load).as_ref().map_err(|failure| *failure)
            }

            fn assertions() -> String {
                [$(format!(
                    "static_assert(decltype(is<{}>({}))::value, \"\");\n",
                    [class::<$result>(), $(class::<$parameter>()),*].join(", "),
                    stringify!($name),
                )),+].concat()
            }
        }
    };
}

library!(Runtime, "amdhip64" {
    hipGetErrorString(c_uint) -> Text;
    hipGetDeviceCount(*mut c_int) -> c_uint;
    hipDeviceGet(*mut c_int, c_int) -> c_uint;
    hipDeviceGetName(*mut c_char, c_int, c_int) -> c_uint;
    hipDeviceTotalMem(*mut usize, c_int) -> c_uint;
    hipGetDevice(*mut c_int) -> c_uint;
    hipSetDevice(c_int) -> c_uint;
    hipModuleLoadData(*mut Pointer, *const c_void) -> c_uint;
    hipModuleUnload(Pointer) -> c_uint;
    hipModuleGetFunction(*mut Pointer, Pointer, Text) -> c_uint;
    hipModuleLaunchKernel(
        Pointer, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Pointer, *mut Pointer,
        *mut Pointer
    ) -> c_uint;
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

library!(Compiler, "hiprtc" {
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

/// C++ that compiles after AMD's headers only if our declarations and constants agree with them.
pub fn header_check() -> String {
    let constants = [
        ("hipHostMallocMapped", HOST_MALLOC_MAPPED),
        ("hipStreamNonBlocking", STREAM_NON_BLOCKING),
        ("hipEventDisableTiming", EVENT_DISABLE_TIMING),
        ("hipMemcpyDefault", MEMCPY_DEFAULT),
        ("hipErrorNotReady", super::NOT_READY),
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
    let faults = faults.map(|(name, fault)| {
        one_of(name, &mut (1..1000).filter(|&it| super::fault_of(it) == fault))
    });
    Runtime::assertions() + &Compiler::assertions() + &constants.concat() + &faults.concat()
}

/// Compiles a kernel for `architecture`, or else for the current device.
pub fn compile(kernel: Kernel, architecture: Option<&str>) -> Outcome<Vec<u8>> {
    let (compiler, mut program) = (Compiler::get()?, null_mut());
    let c_string = |text: String| CString::new(text).expect("there is no zero byte");
    let source = c_string(kernel.source(Dialect::Cuda));
    let target = architecture.map(|name| c_string(format!("--offload-arch={name}")));
    let options = [c"-O3", c"-std=c++17"].into_iter().chain(target.as_deref());
    let options: Vec<_> = options.map(|option| option.as_ptr()).collect();
    // SAFETY: the strings outlive the program, and each text gets the room that it asks for.
    unsafe {
        let (source, name) = (source.as_ptr(), c"kernel".as_ptr());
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
