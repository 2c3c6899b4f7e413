//! The environment variables, read without allocating, since the first call may be a small one.

use ferroblas_kernel::Isa;
use ferroblas_os::{environment::with_variable, print_error};
use std::fmt;

/// A variable whose value cannot be used.
#[derive(Clone, Copy, Debug)]
pub struct Invalid {
    name: &'static std::ffi::CStr,
    problem: &'static str,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name.to_string_lossy(), self.problem)
    }
}

impl std::error::Error for Invalid {}

type Setting<T> = Result<Option<T>, Invalid>;

/// Parses a variable, unless it is unset or blank.
fn read<T>(
    name: &'static std::ffi::CStr,
    parse: impl FnOnce(&str) -> Result<T, &'static str>,
) -> Setting<T> {
    with_variable(name, |value| match value.map(|value| value.to_str().unwrap_or("?").trim()) {
        None | Some("") => Ok(None),
        Some(text) => parse(text).map(Some).map_err(|problem| Invalid { name, problem }),
    })
}

pub fn isa() -> Setting<Isa> {
    read(c"FERROBLAS_ISA", |text| match text.parse::<Isa>() {
        Ok(isa) if isa.is_available() => Ok(isa),
        Ok(_) => Err("names an instruction set that this processor lacks"),
        Err(_) => Err("must be avx512, avx2, baseline or scalar"),
    })
}

fn count(text: &str) -> Result<usize, &'static str> {
    text.trim().parse().map_err(|_| "must be a whole number")
}

fn own_threads() -> Setting<usize> {
    read(c"FERROBLAS_NUM_THREADS", count)
}

/// The thread count that the environment asks for: ours, else OpenMP's, else the least of those for
/// other BLAS libraries. A value that is zero or invalid counts as unset.
pub fn threads() -> Option<usize> {
    // OpenMP's value is a list, with a count for each level of nesting.
    let outermost = |text: &str| count(text.split(',').next().unwrap_or(text));
    // Another library's variable is that library's to complain about.
    let foreign = |name| read(name, outermost).unwrap_or(None).filter(|&count| count > 0);
    let other_libraries = [c"OPENBLAS_NUM_THREADS", c"MKL_NUM_THREADS", c"BLIS_NUM_THREADS"];
    or_warn(own_threads())
        .filter(|&count| count > 0)
        .or_else(|| foreign(c"OMP_NUM_THREADS"))
        .or_else(|| other_libraries.into_iter().filter_map(foreign).min())
}

/// For tests only: blocks of a few entries and threads for any work, so that small problems reach
/// the code that large ones use.
pub fn tiny_blocks() -> bool {
    matches!(read(c"FERROBLAS_TEST_TINY_BLOCKS", |text| Ok(text == "1")), Ok(Some(true)))
}

/// A library cannot refuse to work over a bad variable, so it warns and goes on without it.
pub fn or_warn<T>(setting: Setting<T>) -> Option<T> {
    setting.unwrap_or_else(|invalid| {
        print_error(format_args!("ferroblas: {invalid}; ignoring it"));
        None
    })
}

/// The first variable that would be ignored, for programs that prefer to stop.
pub fn check() -> Result<(), Invalid> {
    isa().and(own_threads()).map(drop)
}
