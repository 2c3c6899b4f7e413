//! The physical devices, and what they have.

use super::loader::{failure, has_extension, instance};
use super::matrices::{Matrices, Trust};
use crate::backend::driver::{Outcome, text};
use crate::backend::info::DeviceInfo;
use crate::catalog::{Profile, Tier};
use ash::vk;
use ferroblas_types::DeviceId;
use std::ffi::CStr;

/// A physical device.
pub struct Physical {
    pub handle: vk::PhysicalDevice,
    pub info: DeviceInfo,
    pub limits: vk::PhysicalDeviceLimits,
    pub max_buffer_size: u64,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// The index and the properties of the queue family that is used.
    pub family: (u32, vk::QueueFamilyProperties),
    pub matrices: Option<Matrices>,
    /// The extension that makes timestamps comparable between hardware queues, if it has one.
    pub calibrated_timestamps: Option<&'static CStr>,
}

pub fn physical_devices() -> Outcome<Vec<Physical>> {
    let instance = instance()?;
    let trust = Trust::from_environment()?;
    // SAFETY: a live instance.
    let handles = unsafe { instance.enumerate_physical_devices() }.map_err(failure)?;
    Ok(handles
        .into_iter()
        .zip(0..)
        .map(|(handle, index)| describe(instance, handle, index, trust))
        .collect())
}

fn pci_address(instance: &ash::Instance, device: vk::PhysicalDevice) -> Option<String> {
    has_extension(instance, device, ash::ext::pci_bus_info::NAME).then(|| {
        let mut bus = vk::PhysicalDevicePCIBusInfoPropertiesEXT::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut bus);
        // SAFETY: it has the extension.
        unsafe { instance.get_physical_device_properties2(device, &mut all) };
        format!(
            "{:04x}:{:02x}:{:02x}.{}",
            bus.pci_domain, bus.pci_bus, bus.pci_device, bus.pci_function
        )
    })
}

impl Physical {
    /// What this process may still allocate of the largest heap on the device, if the driver says.
    pub fn free_bytes(&self, instance: &ash::Instance) -> Option<u64> {
        has_extension(instance, self.handle, ash::ext::memory_budget::NAME).then_some(())?;
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut all = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        // SAFETY: it has the extension.
        unsafe { instance.get_physical_device_memory_properties2(self.handle, &mut all) };
        let is_largest_local = |heap: &vk::MemoryHeap| {
            heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL) && heap.size == self.info.memory
        };
        let heap = self.memory.memory_heaps_as_slice().iter().position(is_largest_local)?;
        Some(budget.heap_budget[heap].saturating_sub(budget.heap_usage[heap]))
    }

    /// Core Vulkan reports neither multiprocessors nor caches. NVIDIA and AMD each have an
    /// extension for the first. The device must be of Vulkan 1.2 or later.
    pub fn profile(&self, instance: &ash::Instance) -> Profile {
        let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
        let mut nvidia = vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV::default();
        let mut amd = vk::PhysicalDeviceShaderCoreProperties2AMD::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroup);
        if has_extension(instance, self.handle, ash::nv::shader_sm_builtins::NAME) {
            all = all.push_next(&mut nvidia);
        }
        if has_extension(instance, self.handle, ash::amd::shader_core_properties2::NAME) {
            all = all.push_next(&mut amd);
        }
        // SAFETY: each struct in the chain belongs to Vulkan 1.1 or to an extension that it has.
        unsafe { instance.get_physical_device_properties2(self.handle, &mut all) };
        let reported = nvidia.shader_sm_count.max(amd.active_compute_unit_count) as usize;
        Profile {
            tier: self.matrices.map_or(Tier::Portable, Matrices::tier),
            multiprocessors: if reported > 0 { reported } else { Profile::H100.multiprocessors },
            shared_bytes: self.limits.max_compute_shared_memory_size as usize,
            warp_size: subgroup.subgroup_size as usize,
            ..Profile::H100
        }
    }
}

fn describe(
    instance: &ash::Instance,
    handle: vk::PhysicalDevice,
    index: u32,
    trust: Trust,
) -> Physical {
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut of_1_1 = vk::PhysicalDeviceVulkan11Features::default();
    let mut of_1_2 = vk::PhysicalDeviceVulkan12Features::default();
    let mut features = vk::PhysicalDeviceFeatures2::default();
    let mut sizes = vk::PhysicalDeviceMaintenance4Properties::default().max_buffer_size(u64::MAX);
    // SAFETY: one of the instance's devices, which is asked only for what its version knows.
    let (properties, memory, families) = unsafe {
        let properties = instance.get_physical_device_properties(handle);
        if properties.api_version >= vk::API_VERSION_1_2 {
            features = features.push_next(&mut of_1_1).push_next(&mut of_1_2);
            instance.get_physical_device_features2(handle, &mut features);
            let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
            instance.get_physical_device_properties2(handle, &mut all);
        }
        if properties.api_version >= vk::API_VERSION_1_3 {
            let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut sizes);
            instance.get_physical_device_properties2(handle, &mut all);
        }
        let families = instance.get_physical_device_queue_family_properties(handle);
        (properties, instance.get_physical_device_memory_properties(handle), families)
    };
    let core = features.features;
    let limits = properties.limits;
    let computes = |family: &(u32, vk::QueueFamilyProperties)| {
        family.1.queue_flags.contains(vk::QueueFlags::COMPUTE) && family.1.timestamp_valid_bits > 0
    };
    let family = (0..).zip(families).filter(computes).max_by_key(|family| family.1.queue_count);

    let heaps = memory.memory_heaps_as_slice().iter();
    let local = heaps.filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    let name = text(&properties.device_name.map(|letter| letter as u8));
    let mut info = DeviceInfo::new(
        DeviceId::Vulkan(index),
        name,
        local.map(|heap| heap.size).max().unwrap_or(0),
    );
    let [driver_name, driver_version] =
        [driver.driver_name, driver.driver_info].map(|letters| text(&letters.map(|it| it as u8)));
    info.driver = (!driver_name.is_empty()).then(|| format!("{driver_name} {driver_version}"));
    let matrices =
        trust.includes(driver.driver_id).then(|| Matrices::of(handle, &properties)).flatten();
    info.kernels = if matrices.is_some() { "SPIR-V with cooperative matrices" } else { "SPIR-V" };
    info.pci_address = (properties.api_version >= vk::API_VERSION_1_2)
        .then(|| pci_address(instance, handle))
        .flatten();
    info.is_cpu = properties.device_type == vk::PhysicalDeviceType::CPU;
    info.is_integrated = properties.device_type == vk::PhysicalDeviceType::INTEGRATED_GPU;
    info.has_double = core.shader_float64 == vk::TRUE;
    info.has_half = of_1_1.storage_buffer16_bit_access == vk::TRUE;
    let needs = [
        (properties.api_version >= vk::API_VERSION_1_2, "its Vulkan is older than 1.2"),
        (of_1_2.buffer_device_address == vk::TRUE, "it lacks buffer device addresses"),
        (core.shader_int64 == vk::TRUE, "it lacks 64-bit integers"),
        (family.is_some(), "it has no compute queue with timestamps"),
        (limits.max_compute_shared_memory_size >= 32 << 10, "it has under 32 KiB of shared memory"),
        (limits.max_compute_work_group_invocations >= 256, "its workgroups have under 256 threads"),
    ];
    info.lacks = needs.into_iter().find(|need| !need.0).map(|need| need.1);
    info.remedy = info.lacks.and(Some("install its maker's newest driver, which may have that"));
    let calibrated_timestamps =
        [ash::khr::calibrated_timestamps::NAME, ash::ext::calibrated_timestamps::NAME]
            .into_iter()
            .find(|name| has_extension(instance, handle, name));
    Physical {
        handle,
        info,
        limits,
        max_buffer_size: sizes.max_buffer_size,
        memory,
        family: family.unwrap_or_default(),
        matrices,
        calibrated_timestamps,
    }
}
