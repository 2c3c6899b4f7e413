//! Counts a call, and passes it on to the BLAS that the program would have called without us.
//!
//! `routines!` gives each symbol a twin named `ferroblas_forward_SYMBOL`. In
//! `libferroblas-forward.so`, which `ferroblas profile --own` preloads, the twins have the symbols'
//! own names.

mod describe;

pub use describe::{Observed, Value};

use crate::argument::Checked;
use crate::names::{aliases, counted_as};
use ferroblas_counters::internal::{Recording, is_wanted};
use ferroblas_counters::{ElementType, Routine};
use ferroblas_os::{libraries, print_error};
use std::ffi::{CString, c_void};
use std::sync::OnceLock;

/// The function that a symbol's calls are passed on to. It is looked up at the first call, since
/// the program may load its BLAS late.
pub struct Target {
    symbol: &'static str,
    routine: &'static str,
    resolved: OnceLock<Resolved>,
}

#[derive(Clone, Copy)]
pub struct Resolved {
    pub address: *mut c_void,
    /// `None` if the target is ferroblas's own, which counts its calls itself.
    counted_as: Option<(Routine, ElementType)>,
}

// SAFETY: `address` points to a function's code, which any thread may run.
unsafe impl Send for Resolved {}
// SAFETY: that code is never written, and the other field is plain data.
unsafe impl Sync for Resolved {}

impl Target {
    pub const fn new(symbol: &'static str, routine: &'static str) -> Self {
        Self { symbol, routine, resolved: OnceLock::new() }
    }

    /// Aborts, as the loader would have, if no library has the function.
    #[inline(never)]
    pub fn resolved(&self) -> &Resolved {
        self.resolved.get().unwrap_or_else(|| {
            // Not within `get_or_init`: a thread that holds the loader's lock may be waiting there.
            let resolved = self.look_up();
            self.resolved.get_or_init(|| resolved)
        })
    }

    fn look_up(&self) -> Resolved {
        let names = [self.symbol.to_owned()].into_iter().chain(aliases(self.symbol));
        let names: Vec<_> = names.flat_map(CString::new).collect();
        let Some((address, library)) = libraries::other_definition(&names) else {
            print_error(format_args!(
                "ferroblas: the program called {}, which no BLAS that it has loaded defines",
                self.symbol
            ));
            std::process::abort();
        };
        // SAFETY: the function is not called.
        let is_ours = unsafe { library.function::<fn()>(c"ferroblas_get_num_threads") }.is_some();
        Resolved { address, counted_as: counted_as(self.routine).filter(|_| !is_ours) }
    }
}

impl Resolved {
    /// Starts timing a call, unless an argument is illegal or it only asks for a workspace's size.
    #[inline(never)]
    pub fn record<const N: usize>(
        &self,
        arguments: &dyn Fn() -> Checked<[(&'static str, Value); N]>,
    ) -> Recording {
        let Some((routine, element)) = self.counted_as.filter(|_| is_wanted()) else {
            return Recording::NONE;
        };
        match arguments().ok().and_then(|arguments| describe::call(routine, element, &arguments)) {
            Some(call) => Recording::start(&call),
            None => Recording::NONE,
        }
    }
}
