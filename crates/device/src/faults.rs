//! The faults that no device at hand has, on a driver that does nothing but fail when told to.

use crate::backend::{Driver, Handle, Memory, Outcome, Runs};
use crate::{Buffer, Device, DeviceId, DeviceInfo, Diag, MatRef, Queue, Uplo, VecMut, VecRef};
use crate::{args::Args, catalog::Kernel, device::Context};
use ferroblas_types::Fault;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

const NOTHING: Handle = Handle(std::ptr::null_mut());

#[derive(Default)]
struct Controls {
    is_busy: AtomicBool,
    fails_once: AtomicBool,
    is_full: AtomicBool,
    launches: AtomicIsize,
    allocations: AtomicIsize,
}

impl Driver for Arc<Controls> {
    fn max_blocks(&self) -> u32 {
        1000
    }
    fn load(&self, _: Kernel) -> Outcome<Handle> {
        Ok(NOTHING)
    }
    fn allocate(&self, _: usize, _: bool) -> Outcome<Memory> {
        if self.is_full.load(Relaxed) {
            return Err((Fault::OutOfMemory, "it is full"));
        }
        self.allocations.fetch_add(1, Relaxed);
        Ok(Memory { address: 1 << 20, host: NOTHING, handle: NOTHING })
    }
    unsafe fn free(&self, _: &Memory) {
        self.allocations.fetch_sub(1, Relaxed);
    }
    fn create_stream(&self) -> Outcome<Handle> {
        Ok(NOTHING)
    }
    unsafe fn destroy_stream(&self, _: Handle) {}
    unsafe fn launch(&self, _: Handle, _: (Kernel, Handle), _: u32, _: &Args) -> Outcome {
        self.launches.fetch_add(1, Relaxed);
        Ok(())
    }
    unsafe fn copy(&self, _: Handle, _: Runs, _: Runs, _: usize, _: usize) -> Outcome {
        Ok(())
    }
    unsafe fn mark(&self, _: Handle, _: bool) -> Outcome<Handle> {
        Ok(NOTHING)
    }
    unsafe fn destroy_marker(&self, _: Handle) {}
    unsafe fn hold(&self, _: Handle, _: Handle) -> Outcome {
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

/// A queue on a device without `f64`, and a buffer.
fn open(index: u32) -> (Arc<Controls>, Queue, Buffer<f32>) {
    let (controls, info) =
        (Arc::<Controls>::default(), DeviceInfo::new(DeviceId::Vulkan(index), String::new(), 0));
    let context =
        Context::new(DeviceInfo { has_double: false, ..info }, Box::new(controls.clone()));
    let queue = Device(context).queue().unwrap();
    let buffer = queue.zeros(4).unwrap();
    (controls, queue, buffer)
}

fn message<T>(result: ferroblas_types::Result<T>) -> String {
    result.err().unwrap().to_string()
}

#[test]
fn a_missing_type_and_another_devices_things_are_refused() {
    let ((_, queue, mut own), (_, other, theirs)) = (open(0), open(1));
    assert_eq!(message(queue.zeros::<crate::c64>(1)), "vulkan:0: not supported: it lacks f64");
    let refused = queue.axpy(1.0, VecRef::new(&theirs), VecMut::new(&mut own));
    assert_eq!(message(refused), "axpy: x belongs to vulkan:1 but the queue to vulkan:0");
    let refused = queue.wait_for(&other.event().unwrap());
    assert_eq!(message(refused), "wait_for: event belongs to vulkan:1 but the queue to vulkan:0");
}

#[test]
fn a_loss_is_for_good_and_everything_is_still_freed() {
    let (controls, queue, mut x) = open(0);
    controls.fails_once.store(true, Relaxed);
    let later =
        [queue.sync(), queue.scal(2.0, VecMut::new(&mut x)), queue.device().queue().map(drop)];
    assert_eq!(later.map(message), ["vulkan:0: the device is lost: it fell off the bus"; 3]);
    drop((queue, x));
    assert_eq!(controls.allocations.load(Relaxed), 0);
}

#[test]
fn a_dropped_buffer_is_freed_only_after_its_work() {
    let (controls, queue, x) = open(0);
    controls.is_busy.store(true, Relaxed);
    drop(x);
    assert_eq!((queue.poll(), controls.allocations.load(Relaxed)), (Ok(false), 1));
    controls.is_busy.store(false, Relaxed);
    assert_eq!((queue.poll(), controls.allocations.load(Relaxed)), (Ok(true), 0));
}

#[test]
fn a_solve_that_finds_no_scratch_has_written_nothing() {
    let (controls, queue, a) = open(0);
    let (a, mut x) = (MatRef::strided(&a, 4000, 4000, 0, 0).unwrap(), queue.zeros(4000).unwrap());
    controls.is_full.store(true, Relaxed);
    let before = controls.launches.load(Relaxed);
    let refused = queue.trsv(Uplo::Lower, Diag::Unit, a, VecMut::new(&mut x));
    assert_eq!(message(refused), "vulkan:0: out of memory: it is full");
    assert_eq!(controls.launches.load(Relaxed), before);
}
