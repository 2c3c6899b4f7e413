//! The faults that no device at hand has.

use super::Controls;
use crate::backend::Context;
use crate::{
    Buffer, Device, DeviceId, DeviceInfo, Diag, MatMut, MatRef, Queue, Uplo, VecMut, VecRef,
};
use std::sync::{Arc, atomic::Ordering::Relaxed};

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
fn a_call_that_cannot_do_without_scratch_and_finds_none_has_written_nothing() {
    let (controls, queue, a) = open(0);
    let (a, mut x) = (MatRef::strided(&a, 4000, 4000, 0, 0).unwrap(), queue.zeros(4000).unwrap());
    controls.is_full.store(true, Relaxed);
    let before = controls.launches.load(Relaxed);
    let refused = queue.trmv(Uplo::Lower, Diag::Unit, a, VecMut::new(&mut x));
    assert_eq!(message(refused), "vulkan:0: out of memory: it is full");
    assert_eq!(controls.launches.load(Relaxed), before);
}

#[test]
fn a_product_that_finds_no_scratch_runs_without() {
    let (controls, queue, a) = open(0);
    let (a, mut c) = (MatRef::strided(&a, 64, 1 << 16, 0, 0).unwrap(), queue.zeros(4096).unwrap());
    let mut multiply = || queue.gemm(1.0, a, a.t(), 0.0, MatMut::col_major(&mut c, 64, 64)?);
    let before = controls.allocations.load(Relaxed);
    controls.is_full.store(true, Relaxed);
    assert_eq!(multiply(), Ok(()));
    controls.is_full.store(false, Relaxed);
    assert_eq!((multiply(), controls.allocations.load(Relaxed)), (Ok(()), before + 1));
}

/// The partial sums would take 2^63 bytes and a little more, which rounds up to 2^64.
#[test]
fn a_workspace_beyond_the_address_space_is_refused() {
    let (controls, queue, one) = open(0);
    for n in [1 << 34, 1 << 36] {
        let mut y = queue.zeros::<f32>(n).unwrap();
        let a = MatRef::strided(&one, n, n, 0, 0).unwrap();
        let x = VecRef::strided(&one, n, 0).unwrap();
        let before = controls.launches.load(Relaxed);
        let refused = queue.symv(Uplo::Lower, 1.0, a, x, 0.0, VecMut::new(&mut y));
        assert_eq!(message(refused), "vulkan:0: out of memory: no memory is that large");
        assert_eq!(controls.launches.load(Relaxed), before);
    }
}

#[test]
fn a_long_write_that_finds_too_little_pinned_memory_has_queued_nothing() {
    let (controls, queue, _small) = open(0);
    let three_pieces = vec![1.0f32; 3 << 20];
    let mut to = queue.zeros(three_pieces.len()).unwrap();
    controls.max_allocations.store(controls.allocations.load(Relaxed) + 2, Relaxed);
    assert_eq!(message(queue.write(&three_pieces, &mut to)), "vulkan:0: out of memory: it is full");
    assert_eq!(controls.copies.load(Relaxed), 0);

    controls.max_allocations.store(0, Relaxed);
    queue.write(&three_pieces, &mut to).unwrap();
    assert_eq!(controls.copies.load(Relaxed), 3);
}
