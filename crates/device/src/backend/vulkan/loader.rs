//! Vulkan's loader, the process's one instance, and the meaning of its errors.

use crate::backend::driver::{Failure, Outcome};
use ash::vk;
use ferroblas_types::Fault;
use std::{ffi::CStr, sync::OnceLock};

pub fn failure(status: vk::Result) -> Failure {
    match status {
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => {
            (Fault::OutOfMemory, "VK_ERROR_OUT_OF_DEVICE_MEMORY")
        }
        vk::Result::ERROR_OUT_OF_HOST_MEMORY => (Fault::OutOfMemory, "VK_ERROR_OUT_OF_HOST_MEMORY"),
        vk::Result::ERROR_TOO_MANY_OBJECTS => (Fault::OutOfMemory, "VK_ERROR_TOO_MANY_OBJECTS"),
        vk::Result::ERROR_DEVICE_LOST => (Fault::Lost, "VK_ERROR_DEVICE_LOST"),
        vk::Result::ERROR_INITIALIZATION_FAILED => {
            (Fault::NoDriver, "VK_ERROR_INITIALIZATION_FAILED")
        }
        _ => (Fault::Driver, "an unexpected error of Vulkan"),
    }
}

pub fn instance() -> Outcome<&'static ash::Instance> {
    entry_and_instance().map(|(_, instance)| instance)
}

pub fn entry_and_instance() -> Outcome<&'static (ash::Entry, ash::Instance)> {
    static STARTED: OnceLock<Outcome<(ash::Entry, ash::Instance)>> = OnceLock::new();
    // SAFETY: the library is the system's loader, and the static keeps it as long as the instance.
    let start = || unsafe {
        let missing = (Fault::NoDriver, "Vulkan's loader, libvulkan, cannot be loaded");
        let entry = ash::Entry::load().map_err(|_| missing)?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let none = (Fault::NoDriver, "Vulkan's loader found no driver of version 1.2 or later");
        let instance = entry.create_instance(&info, None).map_err(|_| none)?;
        Ok((entry, instance))
    };
    STARTED.get_or_init(start).as_ref().map_err(|failure| *failure)
}

pub fn has_extension(instance: &ash::Instance, device: vk::PhysicalDevice, name: &CStr) -> bool {
    // SAFETY: callers pass a device that this instance enumerated.
    let all = unsafe { instance.enumerate_device_extension_properties(device) };
    all.is_ok_and(|all| all.iter().any(|it| it.extension_name_as_c_str() == Ok(name)))
}
