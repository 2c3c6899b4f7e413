//! NVIDIA's run-time compiler, from its wheel.

use anyhow::{Result, ensure};
use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::{sync::mpsc, thread, time::Duration};

/// It writes PTX 8.0, which every driver of CUDA 12 and 13 takes, and it knows sm_90a.
pub const WHEEL: &str = "nvidia-cuda-nvrtc-cu12==12.0.140";
pub const OPTIONS: [&CStr; 4] = [c"--ptxas-options=-v", c"--std=c++17", c"-default-device", c"-w"];

type Program = *mut c_void;

/// Ends the process if a compilation never does, as happens with some valid sources.
fn with_patience<T>(name: &str, compile: impl FnOnce() -> T) -> T {
    const PATIENCE: Duration = Duration::from_secs(60);
    let (_while_busy, done) = mpsc::channel::<()>();
    let name = name.to_owned();
    thread::spawn(move || {
        if done.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
            eprintln!("error: NVRTC does not finish {name}; reword what was changed in it");
            std::process::exit(1);
        }
    });
    compile()
}

pub struct Nvrtc {
    /// The compiler opens this by name alone, so it is loaded first.
    _builtins: Library,
    library: Library,
}

impl Nvrtc {
    /// Installs it if need be.
    pub fn load() -> Result<Self> {
        let lib = crate::tools::Tool::Nvrtc.installed()?.join("nvidia/cuda_nvrtc/lib");
        // SAFETY: NVIDIA's libraries, whose initialisers need nothing of us.
        let open = |name: &str| unsafe { Library::new(lib.join(name)) };
        Ok(Self { _builtins: open("libnvrtc-builtins.so.12.0")?, library: open("libnvrtc.so.12")? })
    }

    /// The PTX.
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
        let (source, target) =
            (CString::new(source)?, CString::new(format!("-arch={architecture}"))?);
        let options: Vec<_> = OPTIONS.iter().chain([&&*target]).map(|it| it.as_ptr()).collect();
        let (mut program, none) = (std::ptr::null_mut(), std::ptr::null());
        // SAFETY: the signatures are nvrtc.h's, and each text gets the room that it asks for.
        unsafe {
            let create = self.library.get::<Create>("nvrtcCreateProgram")?;
            ensure!(create(&mut program, source.as_ptr(), c"kernel".as_ptr(), 0, none, none) == 0);
            let compile: unsafe extern "C" fn(Program, c_int, Strings) -> c_int =
                *self.library.get("nvrtcCompileProgram")?;
            let status =
                with_patience(name, || compile(program, options.len() as c_int, options.as_ptr()));
            let text = |name: &str| {
                type Get<T> = unsafe extern "C" fn(Program, *mut T) -> c_int;
                let mut size = 0;
                self.library.get::<Get<usize>>(format!("{name}Size"))?(program, &mut size);
                let mut bytes = vec![0u8; size + 1];
                self.library.get::<Get<u8>>(name)?(program, bytes.as_mut_ptr());
                anyhow::Ok(CStr::from_bytes_until_nul(&bytes)?.to_string_lossy().into_owned())
            };
            let (ptx, log) = (text("nvrtcGetPTX")?, text("nvrtcGetProgramLog")?);
            let destroy: unsafe extern "C" fn(*mut Program) -> c_int =
                *self.library.get("nvrtcDestroyProgram")?;
            destroy(&mut program);
            ensure!(status == 0, "{log}");
            Ok(ptx)
        }
    }
}
