//! The environment variables, read without allocating, since the first call may be a small one.

use ferroblas_kernel::Isa;
use std::{fmt, io::Write};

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
    #[cfg(unix)]
    // SAFETY: both are C strings, and changing the environment while another thread may read it is
    // the changer's fault, in Rust as in C.
    let value =
        unsafe { libc::getenv(name.as_ptr()).as_ref().map(|p| std::ffi::CStr::from_ptr(p)) };
    #[cfg(not(unix))]
    let value = std::env::var_os(&*name.to_string_lossy());
    match value.as_ref().map(|value| value.to_str().into_iter().next().unwrap_or("?").trim()) {
        None | Some("") => Ok(None),
        Some(text) => parse(text).map(Some).map_err(|problem| Invalid { name, problem }),
    }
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

/// The first count that is valid and not zero: ours, then OpenMP's.
pub fn threads() -> Option<usize> {
    // OpenMP's is a list, a count for each level of nesting. Its faults are OpenMP's to report.
    let outermost = |text: &str| count(text.split(',').next().unwrap_or(text));
    let open_mp = read(c"OMP_NUM_THREADS", outermost).unwrap_or(None);
    [or_warn(own_threads()), open_mp].into_iter().flatten().find(|&count| count > 0)
}

/// For tests only: blocks of a few entries and threads for any work, so that small problems reach
/// the code that large ones use.
pub fn tiny_blocks() -> bool {
    matches!(read(c"FERROBLAS_TEST_TINY_BLOCKS", |text| Ok(text == "1")), Ok(Some(true)))
}

/// A library cannot refuse to work over a bad variable, so it warns and goes on without it.
pub fn or_warn<T>(setting: Setting<T>) -> Option<T> {
    setting.unwrap_or_else(|invalid| {
        let _ = writeln!(std::io::stderr(), "ferroblas: {invalid}; ignoring it");
        None
    })
}

/// The first variable that would be ignored, for programs that prefer to stop.
pub fn check() -> Result<(), Invalid> {
    isa().and(own_threads()).map(drop)
}
