//! The other names under which programs ask for our symbols. `cargo xtask dist` has the linker add
//! them to `libferroblas.so`.

use crate::routine::Symbol;
use ferroblas_counters::{ElementType, Routine};

/// The other names of the thread functions, each with the symbol that it stands for. All take an
/// `int` by value.
pub const THREAD_ALIASES: [(&str, &str); 6] = [
    // libblastrampoline appends its suffix to OpenBLAS's names, or to a pair that is registered.
    ("openblas_set_num_threads64_", "ferroblas_set_num_threads"),
    ("openblas_get_num_threads64_", "ferroblas_get_num_threads"),
    ("ferroblas_set_num_threads64_", "ferroblas_set_num_threads"),
    ("ferroblas_get_num_threads64_", "ferroblas_get_num_threads"),
    // FlexiBLAS.
    ("hook_set_num_threads", "ferroblas_set_num_threads"),
    ("hook_get_num_threads", "ferroblas_get_num_threads"),
];

/// The other names of a routine's symbol. Julia's OpenBLAS has `cblas_dgemm64_` for our
/// `cblas_dgemm_64`, and that of NumPy's and SciPy's wheels also puts `scipy_` before every name.
pub fn aliases(name: &str) -> Vec<String> {
    match name.strip_suffix("_64") {
        Some(stem) => vec![format!("{stem}64_"), format!("scipy_{stem}64_")],
        None => vec![format!("scipy_{name}")],
    }
}

/// The routine and the type that the counters know by `name`, such as `dgemm`.
pub fn counted_as(name: &str) -> Option<(Routine, ElementType)> {
    // The older name of gemmtr.
    let name = if name.ends_with("gemmt") { &format!("{name}r") } else { name };
    let types = [ElementType::F32, ElementType::F64, ElementType::C32, ElementType::C64];
    let mut all =
        Routine::ALL.iter().flat_map(|&routine| types.map(|ty| (routine.for_type(ty), ty)));
    all.find(|&(routine, ty)| routine.name(ty).to_string() == name)
}

impl Symbol {
    /// Whether a call of this symbol can be counted and passed on to any other BLAS. Libraries
    /// differ in how a Fortran function returns a complex number, so one that does cannot.
    pub fn can_be_forwarded(&self) -> bool {
        counted_as(self.routine).is_some()
            && (self.result_is_last || !self.result.contains("complex"))
    }
}
