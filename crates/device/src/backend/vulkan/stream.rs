//! An in-order stream, made of batches of commands and a timeline semaphore that counts them.

use super::failure;
use crate::backend::Outcome;
use ash::vk;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// A submission costs about as much as a few dispatches, so small ones are gathered while the
/// device has this many batches to do, up to so many blocks.
const ENOUGH_BATCHES: u64 = 2;
const ENOUGH_BLOCKS: u64 = 256;

/// Markers keep it after its stream is gone.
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
    pub submitted: u64,
    /// Command buffers, each with the batch that used it last, the oldest first.
    used: VecDeque<(vk::CommandBuffer, u64)>,
    open: Option<vk::CommandBuffer>,
    /// What the open batch waits for, and the blocks in it.
    awaited: Vec<(vk::Semaphore, u64)>,
    pub blocks: u64,
}

impl Stream {
    pub fn new(device: &ash::Device, family: u32, queue: Arc<Mutex<vk::Queue>>) -> Outcome<Self> {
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
            let (device, used, awaited) = (device.clone(), VecDeque::new(), Vec::new());
            Ok(Self {
                device,
                queue,
                pool,
                semaphore,
                submitted: 0,
                used,
                open: None,
                awaited,
                blocks: 0,
            })
        }
    }

    /// Orders what follows, on the device or with `host` on the host, after all that came before.
    fn barrier(&self, commands: vk::CommandBuffer, host: bool) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let (work, any) =
            (Stage::COMPUTE_SHADER | Stage::TRANSFER, Access::MEMORY_READ | Access::MEMORY_WRITE);
        let barrier = [vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(any)];
        let (next, flags) = (if host { Stage::HOST } else { work }, vk::DependencyFlags::empty());
        // SAFETY: a command buffer that is being recorded.
        unsafe {
            self.device.cmd_pipeline_barrier(commands, work, next, flags, &barrier, &[], &[])
        };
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

    /// The open batch, ready for a command that follows all before it.
    pub fn next_command(&mut self) -> Outcome<vk::CommandBuffer> {
        self.batch().inspect(|&commands| self.barrier(commands, false))
    }

    pub fn hold(&mut self, semaphore: vk::Semaphore, value: u64) -> Outcome {
        self.flush(true)?;
        self.awaited.push((semaphore, value));
        Ok(())
    }

    pub fn flush(&mut self, must: bool) -> Outcome {
        let Some(commands) = self.open else { return Ok(()) };
        let is_small = !must && self.blocks < ENOUGH_BLOCKS;
        if is_small && self.submitted - self.semaphore.value()? >= ENOUGH_BATCHES {
            return Ok(());
        }
        self.barrier(commands, true);
        let (awaited, values): (Vec<_>, Vec<_>) = self.awaited.drain(..).unzip();
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; awaited.len()];
        let (buffers, own, number) = ([commands], [self.semaphore.handle], [self.submitted + 1]);
        let mut numbers = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&values)
            .signal_semaphore_values(&number);
        let submission = vk::SubmitInfo::default()
            .wait_semaphores(&awaited)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&buffers)
            .signal_semaphores(&own)
            .push_next(&mut numbers);
        (self.open, self.blocks) = (None, 0);
        // SAFETY: the queue is locked, and what is awaited has been submitted and is kept alive.
        let sent = unsafe {
            self.device.end_command_buffer(commands).and_then(|()| {
                let queue = crate::lock(&self.queue);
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
        let (own, last) = ([self.semaphore.handle], [self.submitted]);
        let all_done = vk::SemaphoreWaitInfo::default().semaphores(&own).values(&last);
        // SAFETY: its batches have run or never will, once the wait is over. A queue does not wait
        // on a device that it takes for lost, which after a failed submission may still be working.
        unsafe {
            let _ = self.device.wait_semaphores(&all_done, u64::MAX);
            self.device.destroy_command_pool(self.pool, None);
        }
    }
}
