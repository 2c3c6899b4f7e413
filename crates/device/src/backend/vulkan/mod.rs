//! Vulkan 1.2. Kernels reach memory by its address, as CUDA's do, so operands need no descriptors.

mod driver;
mod instance;
mod loader;
mod matrices;
mod memory;
mod params;
mod stream;

pub use driver::{devices, open};
pub use loader::driver;
