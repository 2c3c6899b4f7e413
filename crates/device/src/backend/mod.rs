//! CUDA, HIP and Vulkan behind one small trait: bytes and numbers go in, and errors come out.

mod context;
#[cfg(feature = "cuda")]
mod cuda;
#[cfg(feature = "cuda")]
mod cuda_api;
mod device;
mod driver;
#[cfg(feature = "hip")]
mod hip;
#[cfg(feature = "hip")]
pub mod hip_api;
mod info;
pub mod library;
pub mod vendor;
#[cfg(feature = "vulkan")]
mod vulkan;

pub use context::Context;
pub use device::{Backend, Device, best_device, broken_drivers, free_memory, is_integrated};
pub use driver::{Code, CopyEnd, CustomLaunch, Handle, Launch, Memory, TensorLayout, TmaLaunch};
#[cfg(test)]
pub use driver::{Driver, Outcome};
pub use info::{DeviceInfo, DriverInfo};
