//! Whether a device has cooperative matrices that `kernels/vulkan/cooperative_gemm.comp` can use.

use super::loader::{entry_and_instance, has_extension};
use crate::catalog::THREADS;
use ash::{khr::cooperative_matrix, vk};

/// What the kernel is specialised for on one device.
#[derive(Clone, Copy, Default)]
pub struct Matrices {
    /// The shape of one matrix multiplication.
    m: u32,
    n: u32,
    k: u32,
    /// The threads of a subgroup.
    pub lanes: u32,
    /// The values of k in a tile in shared memory.
    tile_k: u32,
}

impl Matrices {
    /// In the order of the kernel's `constant_id`s.
    pub fn constants(self) -> [u32; 5] {
        [self.m, self.n, self.k, self.lanes, self.tile_k]
    }

    pub fn of(device: vk::PhysicalDevice, it: &vk::PhysicalDeviceProperties) -> Option<Self> {
        let (entry, instance) =
            entry_and_instance().ok().filter(|_| it.api_version >= vk::API_VERSION_1_3)?;
        has_extension(instance, device, cooperative_matrix::NAME).then_some(())?;

        let mut own = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default();
        let mut of_1_2 = vk::PhysicalDeviceVulkan12Features::default();
        let mut limits = vk::PhysicalDeviceVulkan13Properties::default();
        let mut features =
            vk::PhysicalDeviceFeatures2::default().push_next(&mut own).push_next(&mut of_1_2);
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
        // SAFETY: it has the version and the extension that these structures belong to.
        let shapes = unsafe {
            instance.get_physical_device_features2(device, &mut features);
            instance.get_physical_device_properties2(device, &mut properties);
            let extension = cooperative_matrix::Instance::new(entry, instance);
            extension
                .get_physical_device_cooperative_matrix_properties(device)
                .ok()?
                .into_iter()
                .filter(takes_f16_to_f32)
                .map(|it| [it.m_size, it.n_size, it.k_size])
                .collect::<Vec<_>>()
        };
        let lanes = 32.max(limits.min_subgroup_size).min(limits.max_subgroup_size);
        let subgroups = THREADS as u32 / lanes.max(1);
        let has_all = own.cooperative_matrix == vk::TRUE
            && of_1_2.shader_float16 == vk::TRUE
            && limits.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && (4..=limits.max_compute_workgroup_subgroups.min(32)).contains(&subgroups);
        // The epilogue passes one accumulator of each subgroup through the tiles' shared memory.
        let fits = |&[m, n, k]: &[u32; 3]| {
            [m, n, k].iter().all(|size| [8, 16].contains(size)) && subgroups * m * n <= 4096
        };
        let [m, n, k] = shapes.into_iter().filter(fits).max().filter(|_| has_all)?;
        let tile_k = if it.limits.max_compute_shared_memory_size >= 36 << 10 { 64 } else { 32 };
        Some(Self { m, n, k, lanes, tile_k })
    }
}

fn takes_f16_to_f32(it: &vk::CooperativeMatrixPropertiesKHR) -> bool {
    [it.a_type, it.b_type] == [vk::ComponentTypeKHR::FLOAT16; 2]
        && [it.c_type, it.result_type] == [vk::ComponentTypeKHR::FLOAT32; 2]
        && it.scope == vk::ScopeKHR::SUBGROUP
}
