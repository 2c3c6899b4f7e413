//! Vulkan 1.2. Kernels take addresses in push constants, as CUDA's do, so there are no descriptors.

mod instance;
mod matrices;
mod stream;

use super::{Driver, Failure, Handle, Memory, Outcome, Runs};
use crate::{DeviceInfo, args::Args, catalog::Kernel, catalog::Tier, lock};
use ash::vk::{self, Handle as _};
use ferroblas_types::Fault;
use instance::Physical;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{ffi::CStr, io::Cursor, ptr::null_mut};
use stream::{Semaphore, Stream};

include!("../../../generated/spv.rs");

/// The hardware queues that streams take turns to get. Each costs time to make.
const MAX_QUEUES: u32 = 4;
/// How long a wait polls before it sleeps. NVIDIA's driver can take a millisecond to wake it.
const POLLING: Duration = Duration::from_millis(20);

fn failure(status: vk::Result) -> Failure {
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

pub fn devices() -> Outcome<Vec<DeviceInfo>> {
    Ok(instance::physical_devices()?.into_iter().map(|physical| physical.info).collect())
}

struct Vulkan {
    device: ash::Device,
    physical: Physical,
    queues: Vec<Arc<Mutex<vk::Queue>>>,
    streams_made: AtomicUsize,
    allocations: AtomicUsize,
    layout: vk::PipelineLayout,
    pipelines: Mutex<Vec<vk::Pipeline>>,
    /// Pools of one timestamp that no marker has.
    spare_clocks: Mutex<Vec<vk::QueryPool>>,
}

/// What a `Memory`'s handle points to.
#[derive(Default)]
struct Bound {
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
}

/// What a marker's handle points to.
struct Marker {
    semaphore: Arc<Semaphore>,
    batch: u64,
    clock: Option<vk::QueryPool>,
}

fn boxed<T>(value: T) -> Handle {
    Handle(Box::into_raw(Box::new(value)).cast())
}

pub fn open(index: u32) -> Outcome<Box<dyn Driver>> {
    let physical = instance::physical_devices()?.into_iter().nth(index as usize);
    let physical = physical.ok_or((Fault::NoDevice, "it has gone"))?;
    let family = physical.family.0;
    // `Event::duration_since` subtracts the timestamps of any two streams. Without the extension,
    // each hardware queue may have a clock of its own, so all streams then share one queue.
    let count = match physical.calibrated_timestamps {
        Some(_) => physical.family.1.queue_count.min(MAX_QUEUES),
        None => 1,
    };
    let priorities = vec![1.0; count as usize];
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(family)
        .queue_priorities(&priorities)];
    let core = vk::PhysicalDeviceFeatures::default()
        .shader_int64(true)
        .shader_float64(physical.info.has_double);
    let mut of_1_1 = vk::PhysicalDeviceVulkan11Features::default()
        .storage_buffer16_bit_access(physical.info.has_half);
    let mut of_1_2 = vk::PhysicalDeviceVulkan12Features::default()
        .buffer_device_address(true)
        .timeline_semaphore(true)
        .shader_float16(physical.matrices.is_some())
        .vulkan_memory_model(physical.matrices.is_some());
    let mut of_1_3 = vk::PhysicalDeviceVulkan13Features::default()
        .subgroup_size_control(true)
        .compute_full_subgroups(true);
    let mut matrices =
        vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
    let extensions = [
        physical.matrices.map(|_| ash::khr::cooperative_matrix::NAME),
        physical.calibrated_timestamps,
    ];
    let extensions: Vec<_> = extensions.into_iter().flatten().map(CStr::as_ptr).collect();
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_features(&core)
        .enabled_extension_names(&extensions)
        .push_next(&mut of_1_1)
        .push_next(&mut of_1_2);
    if physical.matrices.is_some() {
        // Vulkan 1.3 promises the memory model and the control of subgroups.
        info = info.push_next(&mut of_1_3).push_next(&mut matrices);
    }
    let constants = [vk::PushConstantRange::default()
        .stage_flags(vk::ShaderStageFlags::COMPUTE)
        .size(size_of::<Args>() as u32)];
    let layout = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&constants);
    // SAFETY: the device has these features and queues.
    unsafe {
        let device =
            instance::instance()?.create_device(physical.handle, &info, None).map_err(failure)?;
        let queues =
            (0..count).map(|at| Arc::new(device.get_device_queue(family, at).into())).collect();
        // Made before its layout, so that a failure there destroys the device.
        let mut vulkan = Vulkan {
            device,
            physical,
            queues,
            streams_made: AtomicUsize::new(0),
            allocations: AtomicUsize::new(0),
            layout: vk::PipelineLayout::null(),
            pipelines: Mutex::default(),
            spare_clocks: Mutex::default(),
        };
        vulkan.layout = vulkan.device.create_pipeline_layout(&layout, None).map_err(failure)?;
        Ok(Box::new(vulkan))
    }
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        // SAFETY: every stream, marker and allocation is gone.
        unsafe {
            lock(&self.pipelines).iter().for_each(|&it| self.device.destroy_pipeline(it, None));
            lock(&self.spare_clocks)
                .iter()
                .for_each(|&it| self.device.destroy_query_pool(it, None));
            self.device.destroy_pipeline_layout(self.layout, None);
            self.device.destroy_device(None);
        }
    }
}

impl Vulkan {
    /// The index of the memory type for a buffer, which its heap is large enough for.
    fn memory_type(&self, needs: vk::MemoryRequirements, is_pinned: bool) -> Outcome<u32> {
        use vk::MemoryPropertyFlags as Flags;
        let (needed, liked) = match is_pinned {
            true => (Flags::HOST_VISIBLE | Flags::HOST_COHERENT, Flags::HOST_CACHED),
            false => (Flags::empty(), Flags::DEVICE_LOCAL),
        };
        let memory = &self.physical.memory;
        let types = (0..).zip(memory.memory_types_as_slice());
        let fitting = types.filter(|(index, it)| {
            needs.memory_type_bits >> index & 1 == 1 && it.property_flags.contains(needed)
        });
        let best = fitting.min_by_key(|(_, it)| !it.property_flags.contains(liked));
        let (index, best) = best.ok_or((Fault::Unsupported, "it has no such memory"))?;
        match needs.size <= memory.memory_heaps[best.heap_index as usize].size {
            true => Ok(index),
            false => Err((Fault::OutOfMemory, "that is more than the device has")),
        }
    }

    /// Fills `bound` as far as it gets, and returns the device's address and the host's.
    fn bind(&self, bound: &mut Bound, bytes: u64, is_pinned: bool) -> Outcome<(u64, Handle)> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER
            | Usage::SHADER_DEVICE_ADDRESS
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        let mut addressed =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let most = self.physical.limits.max_memory_allocation_count as usize;
        if self.allocations.fetch_add(1, Relaxed) >= most {
            return Err((Fault::OutOfMemory, "the driver allows no more allocations"));
        } else if bytes > self.physical.max_buffer_size {
            return Err((Fault::OutOfMemory, "the driver allows no buffer that large"));
        }
        // No buffer may be made that is larger than every heap.
        self.memory_type(
            vk::MemoryRequirements { size: bytes, alignment: 1, memory_type_bits: !0 },
            is_pinned,
        )?;
        let device = &self.device;
        // SAFETY: the memory is of a type and size that the buffer asks for, and is mapped only if
        // the host can see it.
        unsafe {
            let buffer = vk::BufferCreateInfo::default().size(bytes).usage(usage);
            bound.buffer = device.create_buffer(&buffer, None).map_err(failure)?;
            let needs = device.get_buffer_memory_requirements(bound.buffer);
            let memory = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(self.memory_type(needs, is_pinned)?)
                .push_next(&mut addressed);
            bound.memory = device.allocate_memory(&memory, None).map_err(failure)?;
            device.bind_buffer_memory(bound.buffer, bound.memory, 0).map_err(failure)?;
            let map = || device.map_memory(bound.memory, 0, vk::WHOLE_SIZE, Default::default());
            let host = if is_pinned { map().map_err(failure)? } else { null_mut() };
            let buffer = vk::BufferDeviceAddressInfo::default().buffer(bound.buffer);
            Ok((device.get_buffer_device_address(&buffer), Handle(host)))
        }
    }
}

// Each handle below is, by the promise of the trait's caller, a live box of its kind that this
// driver made, and a stream is used by this thread alone. Commands are recorded into an open batch.
#[expect(clippy::undocumented_unsafe_blocks, reason = "the comment above is that of all")]
impl Driver for Vulkan {
    fn tier(&self) -> Tier {
        self.physical.matrices.map_or(Tier::Portable, |_| Tier::Cooperative)
    }

    fn max_blocks(&self) -> u32 {
        self.physical.limits.max_compute_work_group_count[0]
    }

    fn load(&self, kernel: Kernel) -> Outcome<Handle> {
        let code =
            ash::util::read_spv(&mut Cursor::new(compiled(&kernel.name()))).expect("it is SPIR-V");
        let module = vk::ShaderModuleCreateInfo::default().code(&code);
        let module = unsafe { self.device.create_shader_module(&module, None) }.map_err(failure)?;
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(c"main");
        let matrices = self.physical.matrices.unwrap_or_default();
        let bytes = matrices.constants().map(u32::to_ne_bytes);
        let entries = [0, 1, 2, 3, 4].map(|id| vk::SpecializationMapEntry {
            constant_id: id,
            offset: 4 * id,
            size: 4,
        });
        let constants =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytes.as_flattened());
        let mut lanes = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(matrices.lanes);
        if kernel.tier == Tier::Cooperative {
            let full = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
            stage = stage.specialization_info(&constants).flags(full).push_next(&mut lanes);
        }
        let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout)];
        let made = unsafe { self.device.create_compute_pipelines(Default::default(), &info, None) };
        unsafe { self.device.destroy_shader_module(module, None) };
        let pipeline = made.map_err(|(_, status)| failure(status))?[0];
        lock(&self.pipelines).push(pipeline);
        Ok(Handle(pipeline.as_raw() as _))
    }

    fn allocate(&self, bytes: usize, is_pinned: bool) -> Outcome<Memory> {
        let mut bound = Bound::default();
        let places = self.bind(&mut bound, bytes as u64, is_pinned);
        let (address, host) = places.unwrap_or((0, Handle(null_mut())));
        let memory = Memory { address, host, handle: boxed(bound) };
        places.inspect_err(|_| unsafe { self.free(&memory) })?;
        Ok(memory)
    }

    unsafe fn free(&self, memory: &Memory) {
        self.allocations.fetch_sub(1, Relaxed);
        unsafe {
            let bound = Box::<Bound>::from_raw(memory.handle.0.cast());
            self.device.destroy_buffer(bound.buffer, None);
            self.device.free_memory(bound.memory, None);
        }
    }

    fn create_stream(&self) -> Outcome<Handle> {
        let queue = &self.queues[self.streams_made.fetch_add(1, Relaxed) % self.queues.len()];
        Stream::new(&self.device, self.physical.family.0, queue.clone()).map(boxed)
    }

    unsafe fn destroy_stream(&self, stream: Handle) {
        drop(unsafe { Box::<Stream>::from_raw(stream.0.cast()) });
    }

    unsafe fn launch(
        &self,
        stream: Handle,
        kernel: (Kernel, Handle),
        blocks: u32,
        args: &Args,
    ) -> Outcome {
        let stream = unsafe { &mut *stream.0.cast::<Stream>() };
        let (commands, pipeline) =
            (stream.next_command()?, vk::Pipeline::from_raw(kernel.1.0 as u64));
        stream.blocks += u64::from(blocks);
        unsafe {
            self.device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
            let stage = vk::ShaderStageFlags::COMPUTE;
            self.device.cmd_push_constants(commands, self.layout, stage, 0, args.bytes());
            self.device.cmd_dispatch(commands, blocks, 1, 1);
        }
        Ok(())
    }

    unsafe fn copy(
        &self,
        stream: Handle,
        from: Runs,
        to: Runs,
        width: usize,
        count: usize,
    ) -> Outcome {
        let stream = unsafe { &mut *stream.0.cast::<Stream>() };
        let [source, target] =
            [from, to].map(|end| unsafe { (*end.memory.handle.0.cast::<Bound>()).buffer });
        let region = |run: usize| vk::BufferCopy {
            src_offset: (from.offset + run * from.pitch) as u64,
            dst_offset: (to.offset + run * to.pitch) as u64,
            size: width as u64,
        };
        let regions: Vec<_> = (0..count).map(region).collect();
        unsafe { self.device.cmd_copy_buffer(stream.next_command()?, source, target, &regions) };
        stream.blocks += (width * count / 4096) as u64;
        Ok(())
    }

    unsafe fn flush(&self, stream: Handle, must: bool) -> Outcome {
        unsafe { &mut *stream.0.cast::<Stream>() }.flush(must)
    }

    unsafe fn mark(&self, stream: Handle, is_timed: bool) -> Outcome<Handle> {
        let stream = unsafe { &mut *stream.0.cast::<Stream>() };
        let (commands, mut clock) = (stream.batch()?, None);
        if is_timed {
            let one = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(1);
            let spare = lock(&self.spare_clocks).pop();
            unsafe {
                let pool = spare.map_or_else(|| self.device.create_query_pool(&one, None), Ok);
                let pool = *clock.insert(pool.map_err(failure)?);
                self.device.cmd_reset_query_pool(commands, pool, 0, 1);
                self.device.cmd_write_timestamp(
                    commands,
                    vk::PipelineStageFlags::BOTTOM_OF_PIPE,
                    pool,
                    0,
                );
            }
        }
        Ok(boxed(Marker {
            semaphore: stream.semaphore.clone(),
            batch: stream.submitted + 1,
            clock,
        }))
    }

    unsafe fn destroy_marker(&self, marker: Handle) {
        lock(&self.spare_clocks).extend(unsafe { Box::<Marker>::from_raw(marker.0.cast()) }.clock);
    }

    unsafe fn hold(&self, stream: Handle, marker: Handle) -> Outcome {
        let (stream, marker) =
            unsafe { (&mut *stream.0.cast::<Stream>(), &*marker.0.cast::<Marker>()) };
        stream.hold(marker.semaphore.handle, marker.batch)
    }

    unsafe fn is_reached(&self, marker: Handle, waits: bool) -> Outcome<bool> {
        let marker = unsafe { &*marker.0.cast::<Marker>() };
        let (semaphores, values) = ([marker.semaphore.handle], [marker.batch]);
        let awaited = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        let start = Instant::now();
        while waits
            && !self.physical.info.is_cpu
            && start.elapsed() < POLLING
            && marker.semaphore.value()? < marker.batch
        {
            std::thread::yield_now();
        }
        match unsafe { self.device.wait_semaphores(&awaited, if waits { u64::MAX } else { 0 }) } {
            Err(vk::Result::TIMEOUT) => Ok(false),
            waited => waited.map(|()| true).map_err(failure),
        }
    }

    unsafe fn seconds(&self, from: Handle, to: Handle) -> Outcome<f64> {
        let ticks = |marker: Handle| unsafe {
            let clock = (*marker.0.cast::<Marker>()).clock.expect("the marker is timed");
            let (mut ticks, flags) = ([0u64], vk::QueryResultFlags::TYPE_64);
            self.device.get_query_pool_results(clock, 0, &mut ticks, flags).map_err(failure)?;
            Ok(ticks[0])
        };
        // The counter may have fewer than 64 bits, and wrap.
        let unused = 64 - self.physical.family.1.timestamp_valid_bits;
        let ticks = (ticks(to)?.wrapping_sub(ticks(from)?) << unused) as i64 >> unused;
        Ok(ticks as f64 * f64::from(self.physical.limits.timestamp_period) / 1e9)
    }
}
