//! Vulkan's loader, the process's one instance, and the meaning of its errors.

use crate::backend::driver::{Failure, Outcome};
use crate::backend::info::DriverInfo;
use ash::vk;
use ferroblas_os::libraries::path_of;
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

fn entry() -> Outcome<&'static ash::Entry> {
    static ENTRY: OnceLock<Option<ash::Entry>> = OnceLock::new();
    // SAFETY: the library is the system's loader, and the static keeps it for good.
    let entry = ENTRY.get_or_init(|| unsafe { ash::Entry::load() }.ok());
    entry.as_ref().ok_or((Fault::NoDriver, "Vulkan's loader, libvulkan, cannot be loaded"))
}

pub fn driver() -> Outcome<DriverInfo> {
    let entry = entry()?;
    // SAFETY: it needs no instance.
    let version = unsafe { entry.try_enumerate_instance_version() }.map_err(failure)?;
    let version = version.unwrap_or(vk::API_VERSION_1_0);
    let [major, minor, patch] =
        [vk::api_version_major, vk::api_version_minor, vk::api_version_patch]
            .map(|part| part(version));
    let path = path_of(entry.static_fn().get_instance_proc_addr as _).unwrap_or("libvulkan".into());
    Ok(DriverInfo { path, version: format!("Vulkan loader {major}.{minor}.{patch}") })
}

/// # Safety
/// The entry outlives the instance.
unsafe fn create_instance(entry: &ash::Entry) -> Outcome<ash::Instance> {
    // The loader hides drivers that are not fully conformant, such as MoltenVK, unless it is asked.
    const PORTABILITY: &CStr = ash::khr::portability_enumeration::NAME;
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    let extensions = [PORTABILITY.as_ptr()];
    // SAFETY: it needs no instance.
    let offered =
        unsafe { entry.enumerate_instance_extension_properties(None) }.unwrap_or_default();
    if offered.iter().any(|it| it.extension_name_as_c_str() == Ok(PORTABILITY)) {
        let flags = vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        info = info.flags(flags).enabled_extension_names(&extensions);
    }
    let none = (Fault::NoDriver, "Vulkan's loader found no driver of version 1.2 or later");
    // SAFETY: the loader has the extension if it is asked for, and the caller keeps the entry.
    unsafe { entry.create_instance(&info, None) }.map_err(|_| none)
}

pub fn entry_and_instance() -> Outcome<(&'static ash::Entry, &'static ash::Instance)> {
    static INSTANCE: OnceLock<Outcome<ash::Instance>> = OnceLock::new();
    let entry = entry()?;
    // SAFETY: the entry is static.
    let instance = INSTANCE.get_or_init(|| unsafe { create_instance(entry) });
    Ok((entry, instance.as_ref().map_err(|failure| *failure)?))
}

pub fn has_extension(instance: &ash::Instance, device: vk::PhysicalDevice, name: &CStr) -> bool {
    // SAFETY: callers pass a device that this instance enumerated.
    let all = unsafe { instance.enumerate_device_extension_properties(device) };
    all.is_ok_and(|all| all.iter().any(|it| it.extension_name_as_c_str() == Ok(name)))
}
