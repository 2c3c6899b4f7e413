//! The kernels: their families, tiles, parameters and sources.
//!
//! `cargo xtask codegen` compiles this module too, so it uses nothing but std.

mod encoding;
mod kernel;
pub mod params;
mod profile;
mod source;
mod tuning;

pub use encoding::{KernelParams, ParamBytes};
pub use kernel::{Family, Kernel, Tier, Type};
pub use profile::Profile;
pub use source::Dialect;
pub use tuning::{PARTIAL_BYTES, THREADS};
