//! Vulkan 1.2. Kernels reach memory by its address, as CUDA's do. The only descriptor is that of
//! the uniform buffer which holds a launch's parameters.

mod driver;
mod instance;
mod loader;
mod matrices;
mod memory;
mod params;
mod stream;

pub use driver::{devices, open};
