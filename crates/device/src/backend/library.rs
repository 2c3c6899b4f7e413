//! Declares the functions of a library that is loaded at run time.

use ferroblas_os::environment::path_variable;
use libloading::Library;
use std::{ffi::c_void, path::PathBuf};

pub type Pointer = *mut c_void;

/// Opens the first of `files` that the loader finds, or else that `folder` has.
fn open(files: &[String], folder: PathBuf) -> Option<&'static Library> {
    let in_folder = files.iter().map(|file| folder.join(file));
    let mut paths = files.iter().map(PathBuf::from).chain(in_folder);
    // SAFETY: a vendor's library, whose initialisers need nothing of us.
    paths.find_map(|path| unsafe { Library::new(path) }.ok()).map(|it| &*Box::leak(Box::new(it)))
}

/// The newest `libNAME` of ROCm's.
pub fn amd(name: &str) -> Option<&'static Library> {
    let rocm = path_variable(c"ROCM_PATH").unwrap_or("/opt/rocm".into());
    let files = [".7", ".6", ".5", ".4", ""].map(|version| format!("lib{name}.so{version}"));
    open(&files, rocm.join("lib"))
}

/// The same for CUDA's toolkit.
pub fn nvidia(name: &str) -> Option<&'static Library> {
    let cuda = path_variable(c"CUDA_PATH").unwrap_or("/usr/local/cuda".into());
    let file = |version| match cfg!(windows) {
        true => format!("{name}64_{version}.dll"),
        false => format!("lib{name}.so.{version}"),
    };
    open(&[13, 12].map(file), cuda.join(if cfg!(windows) { "bin" } else { "lib64" }))
}

/// A type as the check against AMD's headers sees it: a pointer, or an integer of some size.
pub fn class<T>() -> String {
    let is_pointer = std::any::type_name::<T>().starts_with('*');
    if is_pointer { "0".into() } else { size_of::<T>().to_string() }
}

macro_rules! library {
    (
        $type:ident, $maker:literal $open:ident($file:literal)
        { $($name:ident($($parameter:ty),*) -> $result:ty;)+ }
    ) => {
        #[allow(non_snake_case)]
        pub struct $type {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> $result,)+
        }

        impl $type {
            pub fn get() -> Outcome<&'static Self> {
                static LOADED: std::sync::OnceLock<Outcome<$type>> = std::sync::OnceLock::new();
                let load = || {
                    let missing = concat!($maker, "'s lib", $file, " cannot be loaded");
                    let library = super::library::$open($file).ok_or((Fault::NoDriver, missing))?;
                    // SAFETY: the declarations are the library's own, and it is never unloaded.
                    Ok(unsafe {
                        Self {$($name: *library.get(stringify!($name)).map_err(|_| {
                            (Fault::NoDriver, concat!("lib", $file, " lacks ", stringify!($name)))
                        })?,)+}
                    })
                };
                LOADED.get_or_init(load).as_ref().map_err(|failure| *failure)
            }

            #[allow(dead_code, reason = "only the headers of HIP are at hand")]
            fn assertions() -> String {
                use super::library::class;
                [$(format!(
                    "static_assert(decltype(is<{}>({}))::value, \"\");\n",
                    [class::<$result>(), $(class::<$parameter>()),*].join(", "),
                    stringify!($name),
                )),+].concat()
            }
        }
    };
}

pub(super) use library;
