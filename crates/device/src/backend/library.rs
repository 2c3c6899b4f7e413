//! Finds the vendors' libraries, and declares their functions.

use ferroblas_os::{environment::path_variable, libraries::path_of};
use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub type Pointer = *mut c_void;

/// A library that is never unloaded.
#[derive(Clone, Copy)]
pub struct Loaded {
    pub library: &'static libloading::Library,
    /// What it was opened as, which may be a bare file name.
    opened_as: &'static Path,
}

impl Loaded {
    fn address_of(self, function: &str) -> Option<*const c_void> {
        // SAFETY: only the address is taken.
        unsafe { self.library.get::<*const c_void>(function) }.ok().map(|symbol| *symbol)
    }

    /// The file that the loader took, which defines `function`.
    pub fn path(self, function: &str) -> PathBuf {
        self.address_of(function).and_then(path_of).unwrap_or_else(|| self.opened_as.into())
    }
}

/// The libraries at `paths` that can be loaded. Each is loaded only when it is asked for.
fn loadable(paths: impl IntoIterator<Item = PathBuf>) -> impl Iterator<Item = Loaded> {
    paths.into_iter().filter_map(|path| {
        // SAFETY: a vendor's library, whose initialisers need nothing of us.
        let library = unsafe { libloading::Library::new(&path) }.ok()?;
        Some(Loaded { library: Box::leak(Box::new(library)), opened_as: Box::leak(path.into()) })
    })
}

/// Where to look for `files`, which go from the newest version: all in the `chosen` folders, and
/// then each where the loader looks and in the `usual` folders.
fn search_order(files: &[String], chosen: &[PathBuf], usual: &[PathBuf]) -> Vec<PathBuf> {
    let in_folders = |file: &String, folders: &[PathBuf]| -> Vec<_> {
        folders.iter().map(|folder| folder.join(file)).collect()
    };
    let first = files.iter().flat_map(|file| in_folders(file, chosen));
    let others =
        files.iter().flat_map(|file| [vec![file.into()], in_folders(file, usual)].concat());
    first.chain(others).collect()
}

/// The file names that a library of ROCm may have, from the newest. Distributions number rocBLAS
/// from zero, and on Windows hiprtc has the minor version too.
fn amd_files(name: &str, is_windows: bool) -> Vec<String> {
    const NEWEST: u32 = 7;
    let majors = (0..=NEWEST).rev();
    if !is_windows {
        let numbered = majors.map(|major| format!("lib{name}.so.{major}"));
        return numbered.chain([format!("lib{name}.so")]).collect();
    }
    let suffixes = majors.take(3).flat_map(|major| match name {
        "hiprtc" => (0..10).rev().map(|minor| format!("{major:02}{minor:02}")).collect(),
        _ => vec![format!("_{major}")],
    });
    suffixes.chain([String::new()]).map(|suffix| format!("{name}{suffix}.dll")).collect()
}

/// A function that every HIP runtime has.
pub const HIP_FUNCTION: &str = "hipGetDeviceCount";

/// The HIP runtime: the one under `ROCM_PATH`, or else the newest.
pub fn amd_runtime(name: &str) -> Option<Loaded> {
    static RUNTIME: OnceLock<Option<Loaded>> = OnceLock::new();
    *RUNTIME.get_or_init(|| {
        let libraries = |root: PathBuf| root.join(if cfg!(windows) { "bin" } else { "lib" });
        let chosen = Vec::from_iter(path_variable(c"ROCM_PATH").map(libraries));
        let usual =
            if cfg!(windows) { path_variable(c"HIP_PATH") } else { Some("/opt/rocm".into()) };
        let usual = Vec::from_iter(usual.map(libraries));
        loadable(search_order(&amd_files(name, cfg!(windows)), &chosen, &usual)).next()
    })
}

/// Another library of the same ROCm as the runtime. One that is bound to a second runtime could not
/// use the first one's streams and memory, and is passed over.
pub fn amd(name: &str) -> Option<Loaded> {
    let runtime = amd_runtime("amdhip64")?;
    let runtime_path = runtime.path(HIP_FUNCTION);
    let own_folder = Vec::from_iter(runtime_path.parent().map(PathBuf::from));
    // On Windows the runtime comes with the driver, and the rest with the SDK.
    let sdk = path_variable(c"HIP_PATH").filter(|_| cfg!(windows)).map(|root| root.join("bin"));
    let paths = search_order(&amd_files(name, cfg!(windows)), &own_folder, &Vec::from_iter(sdk));
    let has_same_runtime = |other: &Loaded| {
        other.address_of(HIP_FUNCTION).is_none_or(|it| Some(it) == runtime.address_of(HIP_FUNCTION))
    };
    // Up to ROCm 5, the runtime itself has hiprtc's functions.
    let is_in_runtime = name == "hiprtc" && runtime.address_of("hiprtcCompileProgram").is_some();
    is_in_runtime.then_some(runtime).or_else(|| loadable(paths).find(has_same_runtime))
}

/// NVIDIA's driver. The unversioned name comes last, because a toolkit's `stubs` folder has a
/// library of that name which only fails.
pub fn nvidia_driver(_: &str) -> Option<Loaded> {
    static DRIVER: OnceLock<Option<Loaded>> = OnceLock::new();
    let files: &[&str] =
        if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };
    *DRIVER.get_or_init(|| loadable(files.iter().map(PathBuf::from)).next())
}

/// The file names of a toolkit's library that a driver of CUDA `major` can run, from the newest.
fn nvidia_files(name: &str, major: i32, is_windows: bool) -> Vec<String> {
    // cuSOLVER's own version is one behind the toolkit's.
    let behind = i32::from(name == "cusolver");
    let file = |toolkit: i32| match is_windows {
        true => format!("{name}64_{}.dll", toolkit - behind),
        false => format!("lib{name}.so.{}", toolkit - behind),
    };
    (12..=major.clamp(12, 13)).rev().map(file).collect()
}

/// The CUDA version of NVIDIA's driver, such as 12040, if it is installed and says.
pub fn cuda_version() -> Option<i32> {
    type GetVersion = unsafe extern "C" fn(&mut i32) -> u32;
    let mut version = 0;
    // SAFETY: that is the function's signature in every driver.
    let status = unsafe {
        nvidia_driver("cuda")?.library.get::<GetVersion>("cuDriverGetVersion").ok()?(&mut version)
    };
    (status == 0).then_some(version)
}

/// A library of CUDA's toolkit: the one under `CUDA_PATH`, or else the newest that the driver can
/// run.
pub fn nvidia(name: &str) -> Option<Loaded> {
    let folders: &[&str] = if cfg!(windows) { &["bin\\x64", "bin"] } else { &["lib64"] };
    let within = |root: PathBuf| Vec::from_iter(folders.iter().map(|folder| root.join(folder)));
    let chosen = path_variable(c"CUDA_PATH").map(within).unwrap_or_default();
    let files = nvidia_files(name, cuda_version().map_or(i32::MAX, |it| it / 1000), cfg!(windows));
    loadable(search_order(&files, &chosen, &within("/usr/local/cuda".into()))).next()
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
                    let found = super::library::$open($file);
                    let library = found.ok_or((Fault::NoDriver, missing))?.library;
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

#[cfg(test)]
mod tests {
    use super::{amd_files, nvidia_files};

    #[test]
    fn the_names_cover_each_system_and_distribution() {
        let has = |name, is_windows, file: &str| amd_files(name, is_windows).contains(&file.into());
        assert!(
            has("rocblas", false, "librocblas.so.3") && has("rocblas", false, "librocblas.so.0")
        );
        assert!(has("amdhip64", true, "amdhip64_6.dll") && has("amdhip64", true, "amdhip64.dll"));
        assert!(has("hiprtc", true, "hiprtc0604.dll") && has("rocblas", true, "rocblas.dll"));
        assert_eq!(nvidia_files("cublas", 13, true), ["cublas64_13.dll", "cublas64_12.dll"]);
    }

    #[test]
    fn a_driver_of_cuda_12_is_not_given_a_library_of_13() {
        assert_eq!(nvidia_files("cublas", 12, false), ["libcublas.so.12"]);
        assert_eq!(nvidia_files("cusolver", 12, false), ["libcusolver.so.11"]);
    }
}
