//! A driver that runs nothing, and fails when it is told to. The tests on it need no GPU.

mod faults;
mod planning;

use crate::backend::{Code, CopyEnd, CustomLaunch, Driver, Handle, Launch, Memory, Outcome};
use crate::catalog::{Kernel, Profile, Tier};
use ferroblas_types::Fault;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64, Ordering::Relaxed};

const NOTHING: Handle = Handle(std::ptr::null_mut());

#[derive(Default)]
struct Controls {
    /// `None` stands for the portable tier.
    tier: Option<Tier>,
    /// `None` stands for a device with no watchdog.
    max_work: Option<u64>,
    is_busy: AtomicBool,
    fails_once: AtomicBool,
    is_full: AtomicBool,
    /// If it is positive, the number of live allocations at which memory is full.
    max_allocations: AtomicIsize,
    launches: AtomicIsize,
    /// The blocks of all launches, and the most work in one.
    blocks: AtomicU64,
    longest_launch: AtomicU64,
    copies: AtomicIsize,
    allocations: AtomicIsize,
}

impl Driver for Arc<Controls> {
    fn profile(&self) -> Profile {
        Profile { tier: self.tier.unwrap_or(Tier::Portable), ..Profile::H100 }
    }
    fn max_blocks(&self) -> u32 {
        1000
    }
    fn max_work(&self) -> u64 {
        self.max_work.unwrap_or(u64::MAX)
    }
    fn load(&self, _: Kernel) -> Outcome<Handle> {
        Ok(NOTHING)
    }
    unsafe fn load_custom(&self, _: Code, _: &std::ffi::CStr) -> Outcome<Handle> {
        Ok(NOTHING)
    }
    unsafe fn launch_custom(&self, _: Handle, _: &CustomLaunch) -> Outcome {
        self.launches.fetch_add(1, Relaxed);
        Ok(())
    }
    fn allocate(&self, bytes: usize, is_pinned: bool) -> Outcome<Memory> {
        let is_at_limit = self.allocations.load(Relaxed) == self.max_allocations.load(Relaxed);
        if self.is_full.load(Relaxed) || (is_at_limit && self.max_allocations.load(Relaxed) > 0) {
            return Err((Fault::OutOfMemory, "it is full"));
        }
        self.allocations.fetch_add(1, Relaxed);
        let host = match is_pinned {
            true => Handle(vec![0u64; bytes.div_ceil(8)].leak().as_mut_ptr().cast()),
            false => NOTHING,
        };
        Ok(Memory { address: 1 << 20, host, handle: NOTHING })
    }
    unsafe fn free(&self, _: &Memory) {
        self.allocations.fetch_sub(1, Relaxed);
    }
    fn create_stream(&self) -> Outcome<Handle> {
        Ok(NOTHING)
    }
    unsafe fn destroy_stream(&self, _: Handle) {}
    unsafe fn launch(&self, _: Handle, launch: Launch) -> Outcome {
        self.blocks.fetch_add(launch.blocks.into(), Relaxed);
        self.longest_launch.fetch_max(launch.work, Relaxed);
        self.launches.fetch_add(1, Relaxed);
        Ok(())
    }
    unsafe fn copy(&self, _: Handle, _: CopyEnd, _: CopyEnd, _: usize, _: usize) -> Outcome {
        self.copies.fetch_add(1, Relaxed);
        Ok(())
    }
    unsafe fn mark(&self, _: Handle, _: bool) -> Outcome<Handle> {
        Ok(NOTHING)
    }
    unsafe fn destroy_marker(&self, _: Handle) {}
    unsafe fn wait_for_marker(&self, _: Handle, _: Handle) -> Outcome {
        Ok(())
    }
    unsafe fn is_reached(&self, _: Handle, waits: bool) -> Outcome<bool> {
        if self.fails_once.swap(false, Relaxed) {
            return Err((Fault::Lost, "it fell off the bus"));
        }
        Ok(waits || !self.is_busy.load(Relaxed))
    }
    unsafe fn seconds(&self, _: Handle, _: Handle) -> Outcome<f64> {
        Ok(0.0)
    }
}
