//! NVRTC, NVIDIA's run-time compiler, loaded from its Python wheel.

use anyhow::{Result, ensure};
use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::{sync::mpsc, thread, time::Duration};

/// This version writes PTX 8.0, which every driver for CUDA 12 and 13 accepts, and supports sm_90a.
pub const WHEEL: &str = "nvidia-cuda-nvrtc-cu12==12.0.140";
pub const OPTIONS: [&CStr; 4] = [c"--ptxas-options=-v", c"--std=c++17", c"-default-device", c"-w"];

type Program = *mut c_void;

/// Runs `compile` under a watchdog that ends the process, because NVRTC hangs on some valid
/// sources.
fn with_timeout<T>(name: &str, compile: impl FnOnce() -> T) -> T {
    const TIMEOUT: Duration = Duration::from_secs(60);
    let (_while_busy, done) = mpsc::channel::<()>();
    let name = name.to_owned();
    thread::spawn(move || {
        if done.recv_timeout(TIMEOUT) == Err(mpsc::RecvTimeoutError::Timeout) {
            eprintln!("error: NVRTC does not finish {name}; reword what was changed in it");
            std::process::exit(1);
        }
    });
    compile()
}

pub struct Nvrtc {
    /// NVRTC opens this library by its bare name, so it is loaded first, from its full path.
    _builtins: Library,
    library: Library,
}

impl Nvrtc {
    /// Loads NVRTC, and installs its wheel first if necessary.
    pub fn load() -> Result<Self> {
        let lib = crate::tools::Tool::Nvrtc.installed()?.join("nvidia/cuda_nvrtc/lib");
        // SAFETY: these are NVIDIA's own libraries, whose initialisers have no preconditions.
        let open = |name: &str| unsafe { Library::new(lib.join(name)) };
        Ok(Self { _builtins: open("libnvrtc-builtins.so.12.0")?, library: open("libnvrtc.so.12")? })
    }

    /// Compiles `source` to PTX for `architecture`. `name` is used only in the timeout's message.
    pub fn compile(&self, name: &str, source: &str, architecture: &str) -> Result<String> {
        type Strings = *const *const c_char;
        type Create = unsafe extern "C" fn(
            *mut Program,
            *const c_char,
            *const c_char,
            c_int,
            Strings,
            Strings,
        ) -> c_int;
        let source = CString::new(source)?;
        let target = CString::new(format!("-arch={architecture}"))?;
        let options: Vec<_> = OPTIONS.iter().chain([&&*target]).map(|it| it.as_ptr()).collect();
        let mut program = std::ptr::null_mut();
        let none = std::ptr::null();
        // SAFETY: the signatures are those of nvrtc.h, the strings end in a NUL and outlive the
        // calls, and each output buffer has the size that NVRTC reports for it.
        unsafe {
            let create = self.library.get::<Create>("nvrtcCreateProgram")?;
            ensure!(create(&mut program, source.as_ptr(), c"kernel".as_ptr(), 0, none, none) == 0);
            let compile: unsafe extern "C" fn(Program, c_int, Strings) -> c_int =
                *self.library.get("nvrtcCompileProgram")?;
            let status =
                with_timeout(name, || compile(program, options.len() as c_int, options.as_ptr()));
            let text = |name: &str| {
                type Get<T> = unsafe extern "C" fn(Program, *mut T) -> c_int;
                let mut size = 0;
                self.library.get::<Get<usize>>(format!("{name}Size"))?(program, &mut size);
                let mut bytes = vec![0u8; size + 1];
                self.library.get::<Get<u8>>(name)?(program, bytes.as_mut_ptr());
                anyhow::Ok(CStr::from_bytes_until_nul(&bytes)?.to_string_lossy().into_owned())
            };
            let ptx = text("nvrtcGetPTX")?;
            let log = text("nvrtcGetProgramLog")?;
            let destroy: unsafe extern "C" fn(*mut Program) -> c_int =
                *self.library.get("nvrtcDestroyProgram")?;
            destroy(&mut program);
            ensure!(status == 0, "{log}");
            Ok(ptx)
        }
    }
}
