//! Whether a device has cooperative matrices that `kernels/vulkan/cooperative_gemm.comp` can use.

use super::loader::{entry_and_instance, has_extension};
use crate::backend::driver::Outcome;
use crate::catalog::{THREADS, Tier};
use ash::{khr::cooperative_matrix, vk};
use ferroblas_types::Fault;
use std::ffi::{CStr, c_void};

/// What the kernel is specialised for on one device.
#[derive(Clone, Copy, Default)]
pub struct Matrices {
    /// The shape of one matrix multiplication.
    m: u32,
    n: u32,
    k: u32,
    /// The threads of a subgroup.
    pub lanes: u32,
    /// Whether it multiplies `bf16` in that shape too.
    pub has_bf16: bool,
}

// VK_KHR_shader_bfloat16, which is newer than ash's bindings.
pub const BFLOAT16_NAME: &CStr = c"VK_KHR_shader_bfloat16";
const BFLOAT16_FEATURES: vk::StructureType = vk::StructureType::from_raw(1_000_141_000);
const BFLOAT16: vk::ComponentTypeKHR = vk::ComponentTypeKHR::from_raw(1_000_141_000);

/// `VkPhysicalDeviceShaderBfloat16FeaturesKHR`
#[repr(C)]
pub struct Bfloat16Features {
    structure_type: vk::StructureType,
    next: *mut c_void,
    has_type: vk::Bool32,
    has_dot_product: vk::Bool32,
    has_cooperative_matrix: vk::Bool32,
}

// SAFETY: it has the layout that the extension declares, which lets it extend this structure.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Bfloat16Features {}
// SAFETY: it has the layout that the extension declares, which lets it extend this structure.
unsafe impl vk::ExtendsDeviceCreateInfo for Bfloat16Features {}

impl Bfloat16Features {
    /// With the features that the kernel needs, or with none.
    pub fn new(is_enabled: bool) -> Self {
        Self {
            structure_type: BFLOAT16_FEATURES,
            next: std::ptr::null_mut(),
            has_type: is_enabled.into(),
            has_dot_product: vk::FALSE,
            has_cooperative_matrix: is_enabled.into(),
        }
    }
}

/// Which drivers' cooperative matrices are used.
#[derive(Clone, Copy)]
pub enum Trust {
    None,
    /// Those that are known to do them well. Others report matrices that they only emulate, compute
    /// them wrongly, or crash when they are asked for their shapes.
    Known,
    All,
}

impl Trust {
    pub fn from_environment() -> Outcome<Self> {
        let asked = std::env::var("FERROBLAS_VULKAN_TIER").unwrap_or_default();
        match &*asked.trim().to_lowercase() {
            "" => Ok(Self::Known),
            "portable" => Ok(Self::None),
            "cooperative" => Ok(Self::All),
            _ => Err((Fault::Unsupported, "FERROBLAS_VULKAN_TIER must be portable or cooperative")),
        }
    }

    pub fn includes(self, driver: vk::DriverId) -> bool {
        let known = [vk::DriverId::NVIDIA_PROPRIETARY, vk::DriverId::MESA_RADV];
        match self {
            Self::None => false,
            Self::Known => known.contains(&driver),
            Self::All => true,
        }
    }
}

impl Matrices {
    /// In the order of the kernel's `constant_id`s.
    pub fn constants(self) -> [u32; 4] {
        [self.m, self.n, self.k, self.lanes]
    }

    pub fn tier(self) -> Tier {
        if self.has_bf16 { Tier::CooperativeBf16 } else { Tier::Cooperative }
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
        let mut bf16 = Bfloat16Features::new(false);
        if has_extension(instance, device, BFLOAT16_NAME) {
            features = features.push_next(&mut bf16);
        }
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut limits);
        let extension = cooperative_matrix::Instance::new(entry, instance);
        // SAFETY: it has the version and the extension that these structures belong to.
        let shapes = unsafe {
            instance.get_physical_device_features2(device, &mut features);
            instance.get_physical_device_properties2(device, &mut properties);
            extension.get_physical_device_cooperative_matrix_properties(device).ok()?
        };
        let shapes_of = |input| {
            let that_take = shapes.iter().filter(move |it| sums_in_f32(it, input));
            that_take.map(|it| [it.m_size, it.n_size, it.k_size])
        };
        let lanes = 32.max(limits.min_subgroup_size).min(limits.max_subgroup_size);
        let subgroups = THREADS as u32 / lanes.max(1);
        let has_all = own.cooperative_matrix == vk::TRUE
            && of_1_2.shader_float16 == vk::TRUE
            && limits.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && (4..=limits.max_compute_workgroup_subgroups.min(32)).contains(&subgroups);
        // Each subgroup needs an accumulator of its own in the smallest tile, which is 64 by 32.
        let fits = |&[m, n, k]: &[u32; 3]| {
            [m, n, k].iter().all(|size| [8, 16].contains(size)) && subgroups * m * n <= 64 * 32
        };
        let shape @ [m, n, k] =
            shapes_of(vk::ComponentTypeKHR::FLOAT16).filter(fits).max().filter(|_| has_all)?;
        let has_bf16 = [bf16.has_type, bf16.has_cooperative_matrix] == [vk::TRUE; 2]
            && shapes_of(BFLOAT16).any(|it| it == shape);
        Some(Self { m, n, k, lanes, has_bf16 })
    }
}

fn sums_in_f32(it: &vk::CooperativeMatrixPropertiesKHR, input: vk::ComponentTypeKHR) -> bool {
    [it.a_type, it.b_type] == [input; 2]
        && [it.c_type, it.result_type] == [vk::ComponentTypeKHR::FLOAT32; 2]
        && it.scope == vk::ScopeKHR::SUBGROUP
}
