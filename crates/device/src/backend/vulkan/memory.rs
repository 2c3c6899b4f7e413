//! Buffers. Small ones share the driver's allocations, of which there may be only 4096.

use super::{instance::Physical, loader, loader::failure};
use crate::backend::driver::{Failure, Outcome};
use crate::lock::lock;
use ash::vk::{self, BufferUsageFlags as Usage};
use ferroblas_types::Fault;
use gpu_allocator::vulkan::{self as pool, AllocationCreateDesc, AllocationScheme};
use gpu_allocator::{AllocationError, AllocationSizes, MemoryLocation};
use std::ffi::c_void;
use std::sync::{Arc, Mutex};

/// The first shared allocation has this size, and later ones double up to the maximum.
const FIRST_BLOCK_BYTES: u64 = 16 << 20;
const MAX_BLOCK_BYTES: u64 = 128 << 20;
/// A buffer is aligned as an allocation of CUDA's is, so that plans do not depend on its place.
const ALIGNMENT: u64 = 256;

/// What a buffer is for, which decides the kind of its memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Device,
    Pinned,
    /// The host writes kernels' parameters to it, and the device reads them.
    Params,
}

pub struct Allocator {
    pub device: ash::Device,
    /// `None` once it has been released.
    pool: Mutex<Option<pool::Allocator>>,
    /// The least of the driver's limit and the largest heap.
    max_buffer_size: u64,
}

/// It must be dropped only when no command uses it, and before its device is destroyed.
pub struct BoundBuffer {
    allocator: Arc<Allocator>,
    pub buffer: vk::Buffer,
    memory: Option<pool::Allocation>,
    /// Where kernels find it.
    pub address: u64,
    /// Where the host finds it, or null if it is for the device alone.
    pub host: *mut c_void,
}

fn pool_failure(error: AllocationError) -> Failure {
    match error {
        AllocationError::NoCompatibleMemoryTypeFound => {
            (Fault::Unsupported, "it has no such memory")
        }
        AllocationError::OutOfMemory => (Fault::OutOfMemory, "VK_ERROR_OUT_OF_DEVICE_MEMORY"),
        _ => (Fault::OutOfMemory, "the driver cannot allocate or map more memory"),
    }
}

impl Allocator {
    pub fn new(device: &ash::Device, physical: &Physical) -> Outcome<Arc<Self>> {
        let sizes = AllocationSizes::new(FIRST_BLOCK_BYTES, FIRST_BLOCK_BYTES)
            .with_max_device_memblock_size(MAX_BLOCK_BYTES)
            .with_max_host_memblock_size(MAX_BLOCK_BYTES);
        let pool = pool::Allocator::new(&pool::AllocatorCreateDesc {
            instance: loader::instance()?.clone(),
            device: device.clone(),
            physical_device: physical.handle,
            debug_settings: Default::default(),
            buffer_device_address: true,
            allocation_sizes: sizes,
        });
        let largest_heap = physical.memory.memory_heaps_as_slice().iter().map(|it| it.size).max();
        Ok(Arc::new(Self {
            device: device.clone(),
            pool: Mutex::new(Some(pool.map_err(pool_failure)?)),
            max_buffer_size: physical.max_buffer_size.min(largest_heap.unwrap_or(0)),
        }))
    }

    /// Gives its memory back to the driver. Every buffer must be gone.
    pub fn release(&self) {
        lock(&self.pool).take();
    }

    fn with_pool<T>(&self, action: impl FnOnce(&mut pool::Allocator) -> T) -> T {
        action(lock(&self.pool).as_mut().expect("it is released only with the device"))
    }

    /// How many allocations it has taken from the driver.
    pub fn driver_allocations(&self) -> usize {
        self.with_pool(|pool| pool.generate_report().blocks.len())
    }

    pub fn allocate(self: &Arc<Self>, bytes: u64, purpose: Purpose) -> Outcome<BoundBuffer> {
        // Vulkan forbids even creating such a buffer.
        if bytes > self.max_buffer_size {
            return Err((Fault::OutOfMemory, "the driver allows no buffer that large"));
        }
        let operands = Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let (usage, location) = match purpose {
            Purpose::Device => (operands, MemoryLocation::GpuOnly),
            Purpose::Pinned => (operands, MemoryLocation::GpuToCpu),
            Purpose::Params => (Usage::UNIFORM_BUFFER, MemoryLocation::CpuToGpu),
        };
        let buffer =
            vk::BufferCreateInfo::default().size(bytes).usage(usage | Usage::SHADER_DEVICE_ADDRESS);
        let device = &self.device;
        // SAFETY: the buffer is within the device's limits. Its memory has the type, the size and
        // the alignment that it asks for, and no other buffer has that range.
        unsafe {
            // From here on, dropping `bound` undoes as much as has been done.
            let mut bound = BoundBuffer {
                allocator: self.clone(),
                buffer: device.create_buffer(&buffer, None).map_err(failure)?,
                memory: None,
                address: 0,
                host: std::ptr::null_mut(),
            };
            let needs = device.get_buffer_memory_requirements(bound.buffer);
            let wanted = AllocationCreateDesc {
                name: "",
                requirements: needs.alignment(needs.alignment.max(ALIGNMENT)),
                location,
                linear: true,
                allocation_scheme: AllocationScheme::GpuAllocatorManaged,
            };
            let memory = self.with_pool(|pool| {
                // A nearly full card may have room for the buffer, and none for a whole block.
                let allocation_scheme = AllocationScheme::DedicatedBuffer(bound.buffer);
                let alone =
                    AllocationCreateDesc { allocation_scheme, requirements: needs, ..wanted };
                pool.allocate(&wanted).or_else(|_| pool.allocate(&alone))
            });
            let memory = bound.memory.insert(memory.map_err(pool_failure)?);
            device
                .bind_buffer_memory(bound.buffer, memory.memory(), memory.offset())
                .map_err(failure)?;
            if purpose != Purpose::Device {
                bound.host = memory.mapped_ptr().expect("its type is host-visible").as_ptr();
            }
            let buffer = vk::BufferDeviceAddressInfo::default().buffer(bound.buffer);
            bound.address = device.get_buffer_device_address(&buffer);
            Ok(bound)
        }
    }
}

impl Drop for BoundBuffer {
    fn drop(&mut self) {
        // SAFETY: its owner has waited for the commands that use it.
        unsafe { self.allocator.device.destroy_buffer(self.buffer, None) };
        if let Some(memory) = self.memory.take() {
            self.allocator.with_pool(|pool| pool.free(memory)).expect("the pool made it");
        }
    }
}
