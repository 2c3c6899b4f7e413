//! What the other ferroblas crates need from the operating system. **It has no public API:**
//! anything here may change in any release.
//!
//! A BLAS is loaded into other people's processes, where std's ways do harm. std aborts when an
//! allocation fails, its threads take the program's signals and a 64 MiB arena of glibc's `malloc`,
//! and its thread-local destructors leak if they are first registered while the thread exits.

pub mod affinity;
pub mod environment;
pub mod libraries;
pub mod memory;
mod message;
pub mod thread;
mod thread_key;
pub mod topology;

pub use message::print_error;
pub use thread_key::ThreadKey;
