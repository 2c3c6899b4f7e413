//! The libraries in a race. All are called alike, through the Fortran interface, ours too,
//! wherever that has the routine.

use anyhow::{Context, Result, ensure};
use std::{env, ffi::c_int, path::Path, path::PathBuf, str::FromStr};

/// A `--peer` flag.
#[derive(Clone)]
pub struct Peer {
    name: String,
    paths: Vec<PathBuf>,
}

impl FromStr for Peer {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts =
            text.split_once('=').filter(|(name, paths)| !name.is_empty() && !paths.is_empty());
        let (name, paths) = parts.ok_or("expected NAME=LIBRARY")?;
        Ok(Self { name: name.into(), paths: env::split_paths(paths).collect() })
    }
}

/// Binds every symbol at once. MKL makes its OpenMP runtime global at its first call, and a peer
/// that bound lazily after that would mix two runtimes and crash.
fn open(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the user asked for this library's code to run.
    unsafe {
        #[cfg(unix)]
        return libloading::os::unix::Library::open(Some(path), libc::RTLD_NOW).map(Into::into);
        #[cfg(not(unix))]
        return libloading::Library::new(path);
    }
}

pub struct Library {
    pub name: String,
    /// `None` for ours. Never unloaded, as a BLAS's threads may outlive it.
    loaded: Option<&'static libloading::Library>,
}

impl Library {
    /// Ours, then the peers. Must be called before the process has a second thread.
    pub fn load_all(peers: &[Peer], threads: usize) -> Result<Vec<Self>> {
        // SAFETY: no other thread exists to read the environment.
        unsafe {
            for library in ["OMP", "OPENBLAS", "MKL", "BLIS", "RAYON", "FERROBLAS"] {
                env::set_var(format!("{library}_NUM_THREADS"), threads.to_string());
            }
            // Results are returned as gfortran returns them.
            env::set_var("MKL_INTERFACE_LAYER", "GNU,LP64");
            // Peers may each bring an OpenMP runtime.
            env::set_var("KMP_DUPLICATE_LIB_OK", "TRUE");
        }
        let ours = Self { name: "ferroblas".into(), loaded: None };
        [Ok(ours)].into_iter().chain(peers.iter().map(Self::load)).collect()
    }

    fn load(peer: &Peer) -> Result<Self> {
        let mut library = Self { name: peer.name.clone(), loaded: None };
        for path in &peer.paths {
            let loaded = open(path).with_context(|| format!("cannot load {}", path.display()))?;
            library.loaded = Some(Box::leak(Box::new(loaded)));
        }
        let is_blas = ["dgemm_", "sgemm_"].iter().any(|name| library.symbol(name).is_some());
        ensure!(is_blas, "peer {} is no BLAS: it has neither dgemm_ nor sgemm_", peer.name);
        Ok(library)
    }

    pub fn is_ours(&self) -> bool {
        self.loaded.is_none()
    }

    /// The address of a function, if the library has it.
    pub fn symbol(&self, name: &str) -> Option<*const ()> {
        let Some(loaded) = self.loaded else {
            let ours = ferroblas_abi::internal::symbols().find(|symbol| symbol.name == name);
            return ours.map(|symbol| symbol.address);
        };
        // SciPy's build of OpenBLAS renames its symbols.
        [name.into(), format!("scipy_{name}")].iter().find_map(|name: &String| {
            // SAFETY: only the address is taken.
            unsafe { loaded.get::<*const ()>(name.as_str()) }.ok().map(|symbol| *symbol)
        })
    }

    /// The name, with the version and the kernels that the library says it chose.
    pub fn describe(&self) -> String {
        type Text = unsafe extern "C" fn(c_int) -> *const std::ffi::c_char;
        // SAFETY: these functions take nothing, or an architecture's number, and return a C string.
        let text = |name: &str, argument: c_int| unsafe {
            let function = std::mem::transmute::<*const (), Text>(self.symbol(name)?);
            Some(std::ffi::CStr::from_ptr(function(argument).as_ref()?).to_string_lossy())
        };
        let blis = || {
            let query = self.symbol("bli_arch_query_id")?;
            // SAFETY: it takes nothing and returns an enum.
            let id = unsafe { std::mem::transmute::<*const (), extern "C" fn() -> c_int>(query)() };
            text("bli_arch_string", id)
        };
        match text("openblas_get_config", 0).or_else(blis) {
            Some(detail) => format!("{} ({detail})", self.name),
            None => self.name.clone(),
        }
    }
}
