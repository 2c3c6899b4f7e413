//! An in-order stream, made of batches of commands and a timeline semaphore that counts them.

use super::{loader::failure, memory::Allocator, params::Page};
use crate::backend::driver::Outcome;
use crate::{catalog::ParamBytes, lock::lock};
use ash::vk::{self, AccessFlags as Access, PipelineStageFlags as Stage};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// A submission costs as much as several dispatches. So while the device has this many batches
/// still to run, the open one waits for more commands.
const ENOUGH_BATCHES: u64 = 2;
/// It stops waiting when it has this many, or this much work, which an H100 does in 0.2 ms.
const ENOUGH_COMMANDS: u32 = 64;
const ENOUGH_WORK: u64 = 1 << 32;

const ALL_WORK: Stage = Stage::from_raw(Stage::COMPUTE_SHADER.as_raw() | Stage::TRANSFER.as_raw());

#[derive(Clone, Copy, PartialEq)]
pub enum Command {
    Dispatch,
    Copy,
}

/// Counts the batches that have run. Markers keep it alive after its stream is gone.
pub struct Semaphore {
    device: ash::Device,
    pub handle: vk::Semaphore,
}

impl Semaphore {
    pub fn value(&self) -> Outcome<u64> {
        // SAFETY: a live timeline semaphore.
        unsafe { self.device.get_semaphore_counter_value(self.handle) }.map_err(failure)
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        // SAFETY: every batch that names it has run.
        unsafe { self.device.destroy_semaphore(self.handle, None) };
    }
}

pub struct Stream {
    device: ash::Device,
    /// Streams may share one.
    queue: Arc<Mutex<vk::Queue>>,
    pool: vk::CommandPool,
    pub semaphore: Arc<Semaphore>,
    /// The batches that have been submitted.
    submitted: u64,
    /// Command buffers, each with the batch that used it last, the oldest first.
    used: VecDeque<(vk::CommandBuffer, u64)>,
    open: Option<vk::CommandBuffer>,
    /// What the open batch waits for.
    awaited: Vec<(vk::Semaphore, u64)>,
    /// The open batch's commands, their work, and the kind of the last.
    commands: u32,
    work: u64,
    last_command: Option<Command>,
    /// The one that is bound in the open batch.
    pipeline: Option<vk::Pipeline>,
    allocator: Arc<Allocator>,
    /// `None` if the device uses push constants. The stream then has no pages.
    set_layout: Option<vk::DescriptorSetLayout>,
    /// The oldest first. The last is being filled.
    param_pages: VecDeque<Page>,
}

impl Stream {
    pub fn new(
        allocator: &Arc<Allocator>,
        set_layout: Option<vk::DescriptorSetLayout>,
        family: u32,
        queue: Arc<Mutex<vk::Queue>>,
    ) -> Outcome<Self> {
        let device = &allocator.device;
        // With one page in hand, no launch can fail for want of another.
        let first_page = set_layout.map(|layout| Page::new(allocator, layout)).transpose()?;
        let mut timeline =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let semaphore = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(family);
        // SAFETY: a live device, with timeline semaphores enabled.
        unsafe {
            let handle = device.create_semaphore(&semaphore, None).map_err(failure)?;
            let semaphore = Arc::new(Semaphore { device: device.clone(), handle });
            let pool = device.create_command_pool(&pool, None).map_err(failure)?;
            Ok(Self {
                device: device.clone(),
                queue,
                pool,
                semaphore,
                submitted: 0,
                used: VecDeque::new(),
                open: None,
                awaited: Vec::new(),
                commands: 0,
                work: 0,
                last_command: None,
                pipeline: None,
                allocator: allocator.clone(),
                set_layout,
                param_pages: first_page.into_iter().collect(),
            })
        }
    }

    /// Stores the parameters of the next launch, and returns the set and the offset to bind. It may
    /// submit the open batch.
    pub fn store_params(&mut self, params: &ParamBytes) -> Outcome<(vk::DescriptorSet, u32)> {
        if self.param_pages.back().is_none_or(Page::is_full) {
            let mut page = self.idle_page()?;
            page.reset();
            self.param_pages.push_back(page);
        }
        let page = self.param_pages.back_mut().expect("there is a page with room");
        Ok(page.push(params, self.submitted + 1))
    }

    /// A page that no launch reads. If there is no memory for another, it waits for the oldest.
    fn idle_page(&mut self) -> Outcome<Page> {
        let done = self.semaphore.value()?;
        if let Some(page) = self.param_pages.pop_front_if(|page| page.last_batch <= done) {
            return Ok(page);
        }
        let layout = self.set_layout.expect("only a stream with pages stores parameters");
        Page::new(&self.allocator, layout).or_else(|no_memory| {
            self.flush(true)?;
            self.wait_for_all()?;
            self.param_pages.pop_front().ok_or(no_memory)
        })
    }

    fn wait_for_all(&self) -> Outcome {
        let own = [self.semaphore.handle];
        let last = [self.submitted];
        let all_done = vk::SemaphoreWaitInfo::default().semaphores(&own).values(&last);
        // SAFETY: the semaphore is alive, and the batch that signals this value has been submitted.
        unsafe { self.device.wait_semaphores(&all_done, u64::MAX) }.map_err(failure)
    }

    /// Orders the writes of earlier commands in the stages `from` before the stages `to`.
    fn barrier(&self, commands: vk::CommandBuffer, from: Stage, to: Stage) {
        let (writes, reads) = match (from, to) {
            (Stage::COMPUTE_SHADER, Stage::COMPUTE_SHADER) => {
                (Access::SHADER_WRITE, Access::SHADER_READ)
            }
            _ => (Access::MEMORY_WRITE, Access::MEMORY_READ),
        };
        let barrier =
            [vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(reads | writes)];
        let flags = vk::DependencyFlags::empty();
        // SAFETY: a command buffer that is being recorded.
        unsafe { self.device.cmd_pipeline_barrier(commands, from, to, flags, &barrier, &[], &[]) };
    }

    /// The open batch, which is begun if there is none.
    pub fn batch(&mut self) -> Outcome<vk::CommandBuffer> {
        if let Some(commands) = self.open {
            return Ok(commands);
        }
        let done = self.semaphore.value()?;
        let new = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the pool is this stream's alone, and a buffer is reused only after it has run.
        unsafe {
            let commands = match self.used.pop_front_if(|used| used.1 <= done) {
                Some((commands, _)) => commands,
                None => self.device.allocate_command_buffers(&new).map_err(failure)?[0],
            };
            self.device.begin_command_buffer(commands, &once).map_err(failure)?;
            Ok(*self.open.insert(commands))
        }
    }

    /// The number of a batch that ends after all that the stream has been given.
    pub fn last_batch(&mut self) -> Outcome<u64> {
        if !self.awaited.is_empty() {
            self.batch()?;
        }
        Ok(self.submitted + u64::from(self.open.is_some()))
    }

    /// Submits the open batch if `work` more would take it over `max_work`.
    pub fn make_room(&mut self, work: u64, max_work: u64) -> Outcome {
        if self.work.saturating_add(work) > max_work { self.flush(true) } else { Ok(()) }
    }

    /// The open batch, ready for a command that follows all before it.
    pub fn next_command(&mut self, kind: Command, work: u64) -> Outcome<vk::CommandBuffer> {
        let commands = self.batch()?;
        let is_between_dispatches = (self.last_command, kind) == (Some(kind), Command::Dispatch);
        let stages = if is_between_dispatches { Stage::COMPUTE_SHADER } else { ALL_WORK };
        self.barrier(commands, stages, stages);
        self.commands += 1;
        self.work = self.work.saturating_add(work);
        self.last_command = Some(kind);
        Ok(commands)
    }

    /// Binds a pipeline in the open batch, unless it is bound.
    pub fn bind(&mut self, commands: vk::CommandBuffer, pipeline: vk::Pipeline) {
        if self.pipeline.replace(pipeline) != Some(pipeline) {
            let point = vk::PipelineBindPoint::COMPUTE;
            // SAFETY: a command buffer that is being recorded, and a pipeline that outlives it.
            unsafe { self.device.cmd_bind_pipeline(commands, point, pipeline) };
        }
    }

    pub fn wait_for(&mut self, semaphore: vk::Semaphore, value: u64) -> Outcome {
        self.flush(true)?;
        self.awaited.push((semaphore, value));
        Ok(())
    }

    pub fn flush(&mut self, force: bool) -> Outcome {
        let Some(commands) = self.open else { return Ok(()) };
        let is_small = !force && self.commands < ENOUGH_COMMANDS && self.work < ENOUGH_WORK;
        if is_small && self.submitted - self.semaphore.value()? >= ENOUGH_BATCHES {
            return Ok(());
        }
        self.barrier(commands, ALL_WORK, Stage::HOST);
        let (awaited, values): (Vec<_>, Vec<_>) = self.awaited.drain(..).unzip();
        let stages = vec![Stage::ALL_COMMANDS; awaited.len()];
        let buffers = [commands];
        let own = [self.semaphore.handle];
        let number = [self.submitted + 1];
        let mut numbers = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&values)
            .signal_semaphore_values(&number);
        let submission = vk::SubmitInfo::default()
            .wait_semaphores(&awaited)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&buffers)
            .signal_semaphores(&own)
            .push_next(&mut numbers);
        self.open = None;
        self.commands = 0;
        self.work = 0;
        self.last_command = None;
        self.pipeline = None;
        // SAFETY: the queue is locked, and what is awaited has been submitted and is kept alive.
        let sent = unsafe {
            self.device.end_command_buffer(commands).and_then(|()| {
                let queue = lock(&self.queue);
                self.device.queue_submit(*queue, &[submission], vk::Fence::null())
            })
        };
        // Calls that have returned would never run, so nothing later can be trusted.
        sent.map_err(|status| (ferroblas_types::Fault::Lost, failure(status).1))?;
        self.submitted += 1;
        self.used.push_back((commands, self.submitted));
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // A queue does not wait for a device that it takes for lost. After a failed submission,
        // such a device may still be running earlier batches.
        let _ = self.wait_for_all();
        // SAFETY: after the wait, its batches have run or never will.
        unsafe { self.device.destroy_command_pool(self.pool, None) };
    }
}
