//! An open Vulkan device.

use super::instance::{self, Physical};
use super::loader::{self, failure};
use super::matrices::{BFLOAT16_NAME, Bfloat16Features};
use super::memory::{Allocator, BoundBuffer, Purpose};
use super::params;
use super::stream::{Command, Semaphore, Stream};
use crate::backend::driver::{
    Code, CopyEnd, CustomLaunch, Driver, Handle, Launch, Memory, Outcome,
};
use crate::backend::info::DeviceInfo;
use crate::catalog::{Kernel, ParamBytes, Profile, Tier};
use crate::lock::lock;
use ash::vk::{self, Handle as _};
use ferroblas_types::Fault;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{ffi::CStr, io::Cursor};

include!("../../../generated/spv.rs");

/// The hardware queues that are dealt out to streams in turn. Each costs time to make.
const MAX_QUEUES: u32 = 4;
/// How long a wait polls before it sleeps. NVIDIA's driver can take a millisecond to wake it.
const POLLING: Duration = Duration::from_millis(20);
/// For this long it does not even yield, which is a system call.
const SPINNING: Duration = Duration::from_micros(200);
/// The most work of one submission on a separate card, in f32 multiply-adds. amdgpu and Windows
/// reset a GPU whose submission takes 2 s. This takes a quarter of a second at 0.5 Tflop/s.
const MAX_WORK: u64 = 1 << 36;
/// The same on an integrated GPU or a CPU, which may be far slower.
const MAX_WORK_IF_INTEGRATED: u64 = 1 << 33;

pub fn devices() -> Outcome<Vec<DeviceInfo>> {
    Ok(instance::physical_devices()?.into_iter().map(|physical| physical.info).collect())
}

struct Vulkan {
    device: ash::Device,
    physical: Physical,
    queues: Vec<Arc<Mutex<vk::Queue>>>,
    streams_made: AtomicUsize,
    profile: Profile,
    allocator: Arc<Allocator>,
    /// For the parameters' uniform buffer. `None` if they fit in push constants.
    set_layout: Option<vk::DescriptorSetLayout>,
    layout: vk::PipelineLayout,
    /// That of a program's own kernels, which have only push constants.
    custom_layout: vk::PipelineLayout,
    pipelines: Mutex<Vec<vk::Pipeline>>,
    /// Query pools of one timestamp each, which no marker is using.
    spare_clocks: Mutex<Vec<vk::QueryPool>>,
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

/// A logical device with all the features that our kernels can use on it.
fn create_device(physical: &Physical, queue_count: u32) -> Outcome<ash::Device> {
    // A device that is not fully conformant offers this, and it must then be enabled.
    const PORTABILITY: &CStr = ash::khr::portability_subset::NAME;
    let instance = loader::instance()?;
    let priorities = vec![1.0; queue_count as usize];
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(physical.family.0)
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
        .vulkan_memory_model(physical.matrices.is_some())
        .vulkan_memory_model_device_scope(physical.matrices.is_some());
    let mut of_1_3 = vk::PhysicalDeviceVulkan13Features::default()
        .subgroup_size_control(true)
        .compute_full_subgroups(true);
    let mut matrices =
        vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
    let has_bf16 = physical.matrices.is_some_and(|matrices| matrices.has_bf16);
    let mut bf16 = Bfloat16Features::new(true);
    let extensions = [
        has_bf16.then_some(BFLOAT16_NAME),
        physical.matrices.map(|_| ash::khr::cooperative_matrix::NAME),
        physical.calibrated_timestamps,
        loader::has_extension(instance, physical.handle, PORTABILITY).then_some(PORTABILITY),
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
    if has_bf16 {
        info = info.push_next(&mut bf16);
    }
    // SAFETY: `describe` has found that the device has these features, extensions and queues.
    unsafe { instance.create_device(physical.handle, &info, None) }.map_err(failure)
}

pub fn open(index: u32) -> Outcome<Box<dyn Driver>> {
    let physical = instance::physical_devices()?.into_iter().nth(index as usize);
    let physical = physical.ok_or((Fault::NoDevice, "it has gone"))?;
    let profile = physical.profile(loader::instance()?);
    // `Event::duration_since` subtracts the timestamps of any two streams. Without the extension,
    // each hardware queue may have a clock of its own, so all streams then share one queue.
    let queue_count = match physical.calibrated_timestamps {
        Some(_) => physical.family.1.queue_count.min(MAX_QUEUES),
        None => 1,
    };
    let device = create_device(&physical, queue_count)?;
    // SAFETY: the device was created with this many queues of this family.
    let queue =
        |index| Arc::new(unsafe { device.get_device_queue(physical.family.0, index) }.into());
    // SAFETY: nothing has been made on the device yet.
    let destroy_device = |_: &_| unsafe { device.destroy_device(None) };
    let allocator = Allocator::new(&device, &physical).inspect_err(destroy_device)?;
    // It is made before the layouts, so that a failure there destroys the device.
    let mut vulkan = Vulkan {
        queues: (0..queue_count).map(queue).collect(),
        streams_made: AtomicUsize::new(0),
        profile,
        allocator,
        set_layout: None,
        layout: vk::PipelineLayout::null(),
        custom_layout: vk::PipelineLayout::null(),
        pipelines: Mutex::default(),
        spare_clocks: Mutex::default(),
        device,
        physical,
    };
    let constants = [vk::PushConstantRange::default()
        .stage_flags(vk::ShaderStageFlags::COMPUTE)
        .size(ParamBytes::MAX as u32)];
    let mut layout = vk::PipelineLayoutCreateInfo::default();
    if vulkan.physical.limits.max_push_constants_size as usize >= ParamBytes::MAX {
        layout = layout.push_constant_ranges(&constants);
    } else {
        vulkan.set_layout = Some(params::create_set_layout(&vulkan.device)?);
        layout = layout.set_layouts(vulkan.set_layout.as_slice());
    }
    // SAFETY: the push constants are within the device's limit, or the set's layout is its own.
    vulkan.layout =
        unsafe { vulkan.device.create_pipeline_layout(&layout, None) }.map_err(failure)?;
    let constants = [constants[0].size(CustomLaunch::MAX_BYTES as u32)];
    let layout = vk::PipelineLayoutCreateInfo::default().push_constant_ranges(&constants);
    // SAFETY: every device has this many push constants.
    vulkan.custom_layout =
        unsafe { vulkan.device.create_pipeline_layout(&layout, None) }.map_err(failure)?;
    Ok(Box::new(vulkan))
}

impl Vulkan {
    /// Makes a pipeline of `code`, whose `stage` lacks only its module and its entry point.
    ///
    /// # Safety
    /// The code is valid for this device, and fits the layout and the stage.
    unsafe fn create_pipeline(
        &self,
        code: &[u32],
        stage: vk::PipelineShaderStageCreateInfo,
        layout: vk::PipelineLayout,
    ) -> Outcome<Handle> {
        let module = vk::ShaderModuleCreateInfo::default().code(code);
        // SAFETY: the caller vouches for the code, and a pipeline does not need its module
        // afterwards.
        let made = unsafe {
            let module = self.device.create_shader_module(&module, None).map_err(failure)?;
            let stage = stage.stage(vk::ShaderStageFlags::COMPUTE).module(module).name(c"main");
            let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
            let made = self.device.create_compute_pipelines(Default::default(), &info, None);
            self.device.destroy_shader_module(module, None);
            made
        };
        let pipeline = made.map_err(|(_, status)| failure(status))?[0];
        lock(&self.pipelines).push(pipeline);
        Ok(Handle(pipeline.as_raw() as _))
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
            self.device.destroy_pipeline_layout(self.custom_layout, None);
            self.allocator.release();
            self.device.destroy_descriptor_set_layout(self.set_layout.unwrap_or_default(), None);
            self.device.destroy_device(None);
        }
    }
}

// SAFETY, for every block below: by the trait's contract, each handle is a live box of the right
// type that this driver made, and only this thread is using the stream. Commands are recorded only
// into the stream's open batch.
#[expect(clippy::undocumented_unsafe_blocks, reason = "the comment above covers them all")]
impl Driver for Vulkan {
    fn profile(&self) -> Profile {
        self.profile
    }

    fn max_blocks(&self) -> u32 {
        self.physical.limits.max_compute_work_group_count[0]
    }

    fn max_work(&self) -> u64 {
        let info = &self.physical.info;
        if info.is_integrated || info.is_cpu { MAX_WORK_IF_INTEGRATED } else { MAX_WORK }
    }

    fn free_bytes(&self) -> Outcome<Option<u64>> {
        Ok(self.physical.free_bytes(loader::instance()?))
    }

    fn load(&self, kernel: Kernel) -> Outcome<Handle> {
        let code =
            ash::util::read_spv(&mut Cursor::new(compiled(&kernel.name()))).expect("it is SPIR-V");
        let code =
            if self.set_layout.is_some() { params::push_constants_to_uniform(&code) } else { code };
        let mut stage = vk::PipelineShaderStageCreateInfo::default();
        let matrices = self.physical.matrices.unwrap_or_default();
        let bytes = matrices.constants().map(u32::to_ne_bytes);
        let entries = [0, 1, 2, 3].map(|id| vk::SpecializationMapEntry {
            constant_id: id,
            offset: 4 * id,
            size: 4,
        });
        let constants =
            vk::SpecializationInfo::default().map_entries(&entries).data(bytes.as_flattened());
        let mut lanes = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default()
            .required_subgroup_size(matrices.lanes);
        if kernel.tier != Tier::Portable {
            let full = vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS;
            stage = stage.specialization_info(&constants).flags(full).push_next(&mut lanes);
        }
        unsafe { self.create_pipeline(&code, stage, self.layout) }
    }

    unsafe fn load_custom(&self, code: Code, _: &CStr) -> Outcome<Handle> {
        let Code::Spirv(bytes) = code else { unreachable!("the code is for this backend") };
        let code = ash::util::read_spv(&mut Cursor::new(bytes));
        let code = code.map_err(|_| (Fault::Driver, "the code is not SPIR-V"))?;
        unsafe { self.create_pipeline(&code, Default::default(), self.custom_layout) }
    }

    fn shared_allocations(&self) -> Option<usize> {
        Some(self.allocator.driver_allocations())
    }

    fn allocate(&self, bytes: usize, is_pinned: bool) -> Outcome<Memory> {
        let purpose = if is_pinned { Purpose::Pinned } else { Purpose::Device };
        let bound = self.allocator.allocate(bytes as u64, purpose)?;
        Ok(Memory { address: bound.address, host: Handle(bound.host), handle: boxed(bound) })
    }

    unsafe fn free(&self, memory: &Memory) {
        drop(unsafe { Box::<BoundBuffer>::from_raw(memory.handle.0.cast()) });
    }

    fn create_stream(&self) -> Outcome<Handle> {
        let queue = &self.queues[self.streams_made.fetch_add(1, Relaxed) % self.queues.len()];
        let family = self.physical.family.0;
        Stream::new(&self.allocator, self.set_layout, family, queue.clone()).map(boxed)
    }

    unsafe fn destroy_stream(&self, stream: Handle) {
        drop(unsafe { Box::<Stream>::from_raw(stream.0.cast()) });
    }

    unsafe fn launch(&self, stream: Handle, launch: Launch) -> Outcome {
        const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
        let stream = unsafe { &mut *stream.0.cast::<Stream>() };
        stream.make_room(launch.work, self.max_work())?;
        let slot = self.set_layout.map(|_| stream.store_params(launch.params)).transpose()?;
        let commands = stream.next_command(Command::Dispatch, launch.work)?;
        stream.bind(commands, vk::Pipeline::from_raw(launch.function.0 as u64));
        unsafe {
            if let Some((set, offset)) = slot {
                self.device.cmd_bind_descriptor_sets(
                    commands,
                    COMPUTE,
                    self.layout,
                    0,
                    &[set],
                    &[offset],
                );
            } else {
                let stage = vk::ShaderStageFlags::COMPUTE;
                self.device.cmd_push_constants(
                    commands,
                    self.layout,
                    stage,
                    0,
                    launch.params.as_slice(),
                );
            }
            self.device.cmd_dispatch(commands, launch.blocks, 1, 1);
        }
        Ok(())
    }

    unsafe fn launch_custom(&self, stream: Handle, launch: &CustomLaunch) -> Outcome {
        /// What a thread is taken to do, in multiply-adds, for the gathering of submissions.
        const WORK_PER_THREAD: u64 = 1024;
        let limits = self.physical.limits.max_compute_work_group_count;
        if launch.blocks.iter().zip(limits).any(|(&blocks, limit)| blocks > limit) {
            return Err((Fault::Unsupported, "the grid has more blocks than the device allows"));
        }
        let sizes = launch.blocks.into_iter().chain(launch.threads).map(u64::from);
        let work = sizes.fold(WORK_PER_THREAD, u64::saturating_mul);
        let stream = unsafe { &mut *stream.0.cast::<Stream>() };
        stream.make_room(work, self.max_work())?;
        let commands = stream.next_command(Command::Dispatch, work)?;
        stream.bind(commands, vk::Pipeline::from_raw(launch.function.0 as u64));
        let [x, y, z] = launch.blocks;
        let stage = vk::ShaderStageFlags::COMPUTE;
        unsafe {
            if !launch.bytes.is_empty() {
                self.device.cmd_push_constants(
                    commands,
                    self.custom_layout,
                    stage,
                    0,
                    launch.bytes,
                );
            }
            self.device.cmd_dispatch(commands, x, y, z);
        }
        Ok(())
    }

    unsafe fn copy(
        &self,
        stream: Handle,
        from: CopyEnd,
        to: CopyEnd,
        width: usize,
        count: usize,
    ) -> Outcome {
        let stream = unsafe { &mut *stream.0.cast::<Stream>() };
        let [source, target] =
            [from, to].map(|end| unsafe { (*end.memory.handle.0.cast::<BoundBuffer>()).buffer });
        let region = |run: usize| vk::BufferCopy {
            src_offset: (from.offset + run * from.pitch) as u64,
            dst_offset: (to.offset + run * to.pitch) as u64,
            size: width as u64,
        };
        let regions: Vec<_> = (0..count).map(region).collect();
        // A byte crosses the bus in the time of about this many multiply-adds.
        let work = (width * count) as u64 * 256;
        stream.make_room(work, self.max_work())?;
        let commands = stream.next_command(Command::Copy, work)?;
        unsafe { self.device.cmd_copy_buffer(commands, source, target, &regions) };
        Ok(())
    }

    unsafe fn flush(&self, stream: Handle, force: bool) -> Outcome {
        unsafe { &mut *stream.0.cast::<Stream>() }.flush(force)
    }

    unsafe fn mark(&self, stream: Handle, is_timed: bool) -> Outcome<Handle> {
        let stream = unsafe { &mut *stream.0.cast::<Stream>() };
        let mut clock = None;
        if is_timed {
            let commands = stream.batch()?;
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
        let batch = stream.last_batch()?;
        Ok(boxed(Marker { semaphore: stream.semaphore.clone(), batch, clock }))
    }

    unsafe fn destroy_marker(&self, marker: Handle) {
        lock(&self.spare_clocks).extend(unsafe { Box::<Marker>::from_raw(marker.0.cast()) }.clock);
    }

    unsafe fn wait_for_marker(&self, stream: Handle, marker: Handle) -> Outcome {
        let stream = unsafe { &mut *stream.0.cast::<Stream>() };
        let marker = unsafe { &*marker.0.cast::<Marker>() };
        stream.wait_for(marker.semaphore.handle, marker.batch)
    }

    unsafe fn is_reached(&self, marker: Handle, waits: bool) -> Outcome<bool> {
        let marker = unsafe { &*marker.0.cast::<Marker>() };
        let semaphores = [marker.semaphore.handle];
        let values = [marker.batch];
        let awaited = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        let start = Instant::now();
        while waits
            && !self.physical.info.is_cpu
            && start.elapsed() < POLLING
            && marker.semaphore.value()? < marker.batch
        {
            if start.elapsed() < SPINNING {
                std::hint::spin_loop()
            } else {
                std::thread::yield_now()
            }
        }
        match unsafe { self.device.wait_semaphores(&awaited, if waits { u64::MAX } else { 0 }) } {
            Err(vk::Result::TIMEOUT) => Ok(false),
            waited => waited.map(|()| true).map_err(failure),
        }
    }

    unsafe fn seconds(&self, from: Handle, to: Handle) -> Outcome<f64> {
        let ticks = |marker: Handle| unsafe {
            let clock = (*marker.0.cast::<Marker>()).clock.expect("the marker is timed");
            let mut ticks = [0u64];
            let flags = vk::QueryResultFlags::TYPE_64;
            self.device.get_query_pool_results(clock, 0, &mut ticks, flags).map_err(failure)?;
            Ok(ticks[0])
        };
        // The counter may have fewer than 64 bits, and wrap.
        let unused = 64 - self.physical.family.1.timestamp_valid_bits;
        let ticks = (ticks(to)?.wrapping_sub(ticks(from)?) << unused) as i64 >> unused;
        Ok(ticks as f64 * f64::from(self.physical.limits.timestamp_period) / 1e9)
    }
}
