//! Buffers, each bound to an allocation of its own.

use super::{instance::Physical, loader::failure};
use crate::backend::driver::Outcome;
use ash::vk::{self, BufferUsageFlags as Usage, MemoryPropertyFlags as Properties};
use ferroblas_types::Fault;
use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What a buffer is for, which decides the kind of its memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Device,
    Pinned,
    /// The host writes kernels' parameters to it, and the device reads them.
    Params {
        is_on_device: bool,
    },
}

pub struct Allocator {
    pub device: ash::Device,
    properties: vk::PhysicalDeviceMemoryProperties,
    max_buffer_size: u64,
    max_allocations: usize,
    allocations: AtomicUsize,
}

/// It must be dropped only when no command uses it, and before its device is destroyed.
pub struct BoundBuffer {
    allocator: Arc<Allocator>,
    pub buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    /// Where kernels find it.
    pub address: u64,
    /// Where the host finds it, or null if it is for the device alone.
    pub host: *mut c_void,
}

impl Allocator {
    pub fn new(device: &ash::Device, physical: &Physical) -> Arc<Self> {
        Arc::new(Self {
            device: device.clone(),
            properties: physical.memory,
            max_buffer_size: physical.max_buffer_size,
            max_allocations: physical.limits.max_memory_allocation_count as usize,
            allocations: AtomicUsize::new(0),
        })
    }

    /// The index of the best memory type for a buffer, if its heap is large enough.
    fn memory_type(&self, needs: vk::MemoryRequirements, purpose: Purpose) -> Outcome<u32> {
        let mappable = Properties::HOST_VISIBLE | Properties::HOST_COHERENT;
        let (required, preferred) = match purpose {
            Purpose::Device => (Properties::empty(), Properties::DEVICE_LOCAL),
            Purpose::Pinned | Purpose::Params { is_on_device: false } => {
                (mappable, Properties::HOST_CACHED)
            }
            Purpose::Params { is_on_device: true } => (mappable, Properties::DEVICE_LOCAL),
        };
        let types = (0..).zip(self.properties.memory_types_as_slice());
        let fitting = types.filter(|(index, it)| {
            needs.memory_type_bits >> index & 1 == 1 && it.property_flags.contains(required)
        });
        let best = fitting.min_by_key(|(_, it)| !it.property_flags.contains(preferred));
        let (index, best) = best.ok_or((Fault::Unsupported, "it has no such memory"))?;
        match needs.size <= self.properties.memory_heaps[best.heap_index as usize].size {
            true => Ok(index),
            false => Err((Fault::OutOfMemory, "that is more than the device has")),
        }
    }

    pub fn allocate(self: &Arc<Self>, bytes: u64, purpose: Purpose) -> Outcome<BoundBuffer> {
        // From here on, dropping `bound` undoes as much as has been done.
        let is_over_limit = self.allocations.fetch_add(1, Relaxed) >= self.max_allocations;
        let mut bound = BoundBuffer {
            allocator: self.clone(),
            buffer: vk::Buffer::null(),
            memory: vk::DeviceMemory::null(),
            address: 0,
            host: std::ptr::null_mut(),
        };
        if is_over_limit {
            return Err((Fault::OutOfMemory, "the driver allows no more allocations"));
        } else if bytes > self.max_buffer_size {
            return Err((Fault::OutOfMemory, "the driver allows no buffer that large"));
        }
        // Vulkan forbids even creating a buffer that is larger than every heap.
        let any_type = vk::MemoryRequirements { size: bytes, alignment: 1, memory_type_bits: !0 };
        self.memory_type(any_type, purpose)?;

        let usage = match purpose {
            Purpose::Params { .. } => Usage::UNIFORM_BUFFER,
            _ => Usage::STORAGE_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST,
        };
        let buffer =
            vk::BufferCreateInfo::default().size(bytes).usage(usage | Usage::SHADER_DEVICE_ADDRESS);
        let mut addressed =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let device = &self.device;
        // SAFETY: the memory has the type and the size that the buffer asks for. It is mapped only
        // for the purposes whose type is host-visible.
        unsafe {
            bound.buffer = device.create_buffer(&buffer, None).map_err(failure)?;
            let needs = device.get_buffer_memory_requirements(bound.buffer);
            let memory = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(self.memory_type(needs, purpose)?)
                .push_next(&mut addressed);
            bound.memory = device.allocate_memory(&memory, None).map_err(failure)?;
            device.bind_buffer_memory(bound.buffer, bound.memory, 0).map_err(failure)?;
            if purpose != Purpose::Device {
                let mapped = device.map_memory(bound.memory, 0, vk::WHOLE_SIZE, Default::default());
                bound.host = mapped.map_err(failure)?;
            }
            let buffer = vk::BufferDeviceAddressInfo::default().buffer(bound.buffer);
            bound.address = device.get_buffer_device_address(&buffer);
        }
        Ok(bound)
    }
}

impl Drop for BoundBuffer {
    fn drop(&mut self) {
        self.allocator.allocations.fetch_sub(1, Relaxed);
        // SAFETY: its owner has waited for the commands that use it. Null handles are ignored.
        unsafe {
            self.allocator.device.destroy_buffer(self.buffer, None);
            self.allocator.device.free_memory(self.memory, None);
        }
    }
}
