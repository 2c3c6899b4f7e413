//! Order, events, lifetimes, refusals and counters.

use crate::harness::{Outcome, device};
use ferroblas_device::{
    Backend, Buffer, Device, DeviceId, Error, Fault, MatMut, MatRef, Pinned, Queue, VecMut, VecRef,
    counters,
};
use std::thread;

const N: usize = 200;

/// Queues work that takes a while, and adds `N * times` to every entry of `sum`.
fn add_slowly(queue: &Queue, sum: &mut Buffer<f32>, times: usize) -> Outcome {
    let ones = queue.upload(&[1.0; N * N])?;
    let ones = MatRef::col_major(&ones, N, N)?;
    (0..times).try_for_each(|_| {
        Ok(queue.gemm(1.0, ones, ones, 1.0, MatMut::col_major(&mut *sum, N, N)?)?)
    })
}

fn fault<T>(result: ferroblas_device::Result<T>) -> Option<Fault> {
    if let Err(Error::Device { fault, .. }) = result { Some(fault) } else { None }
}

/// This holds on any machine.
#[test]
fn a_device_that_is_not_there_is_an_error_with_a_cause() {
    for id in [DeviceId::Cuda(99), DeviceId::Hip(99), DeviceId::Vulkan(99), DeviceId::Host] {
        let refused = Device::open(id);
        assert!(refused.as_ref().unwrap_err().to_string().starts_with(&format!("{id}: no ")));
        assert!(matches!(fault(refused), Some(Fault::NoDriver | Fault::NoDevice)));
    }
    let has_gpu = Device::list().iter().any(|info| !info.is_cpu && info.lacks.is_none());
    assert_eq!(fault(Device::best()), (!has_gpu).then_some(Fault::NoDevice));
}

#[test]
#[ignore = "needs a device"]
fn exactly_one_backend_lists_the_device() {
    let id = device().info().id;
    let listed = Backend::ALL.iter().flat_map(|backend| backend.devices()).flatten();
    assert_eq!(listed.filter(|info| info.id == id).count(), 1);
    assert_eq!(Device::list().iter().filter(|info| info.id == id).count(), 1);
}

#[test]
#[ignore = "needs a device"]
fn work_forks_and_joins_through_events() -> Outcome {
    let queue = &device().queue()?;
    let (left, right) = (device().queue()?, device().queue()?);
    let (mut a, mut b, start) = (queue.zeros(N * N)?, queue.zeros(N * N)?, queue.event()?);
    for (branch, sum, times) in [(&left, &mut a, 5), (&right, &mut b, 9)] {
        branch.wait_for(&start)?;
        add_slowly(branch, sum, times)?;
    }
    let ends = [left.event()?, right.event()?];
    ends.iter().try_for_each(|end| queue.wait_for(end))?;
    // The queue has no work of its own yet, so only the waits can hold this back.
    let joined = queue.event()?;
    assert!(
        joined.duration_since(&start)? >= ends[1].duration_since(&start)? / 2
            && !ends[1].duration_since(&start)?.is_zero()
    );
    assert!(
        ends[0].poll()?
            && ends[1].poll()?
            && left.poll()?
            && start.duration_since(&joined)?.is_zero()
    );
    drop((left, right));
    queue.axpy(1.0, VecRef::new(&a), VecMut::new(&mut b))?;
    while !queue.poll()? {
        thread::yield_now();
    }
    assert_eq!(queue.download(&b)?, [14.0 * N as f32; N * N]);
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn queues_wait_for_each_others_reads_and_writes_unasked() -> Outcome {
    let queue = &device().queue()?;
    let other = device().queue()?;
    let (mut sum, mut copy) = (queue.zeros(N * N)?, Pinned::zeros(device(), N * N)?);
    for turn in 1..=3 {
        add_slowly(queue, &mut sum, 10)?;
        other.copy(VecRef::new(&sum), VecMut::new(&mut copy))?;
        add_slowly(queue, &mut sum, 1)?;
        assert_eq!(copy.wait()?, [((11 * turn - 1) * N) as f32; N * N]);
    }
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn buffers_may_be_dropped_and_queues_forgotten_during_work() -> Outcome {
    let queue = &device().queue()?;
    let (forgotten, mut sum) = (device().queue()?, queue.zeros(N * N)?);
    for _ in 0..5 {
        // Its factor is dropped at once, and new buffers would take the memory over.
        add_slowly(&forgotten, &mut sum, 3)?;
        drop(queue.upload(&[f32::NAN; N * N])?);
    }
    std::mem::forget(forgotten);
    assert_eq!(queue.download(&sum)?, [15.0 * N as f32; N * N]);
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn threads_may_share_a_queue() -> Outcome {
    let queue = &device().queue()?;
    let ones = queue.upload(&[1f32; 9000])?;
    let work = |_| {
        let mut sum = queue.zeros(9000).unwrap();
        for turn in 1..=40 {
            queue.axpy(1.0, VecRef::new(&ones), VecMut::new(&mut sum)).unwrap();
            assert_eq!(queue.asum(VecRef::new(&sum)), Ok(9000.0 * turn as f32));
        }
    };
    thread::scope(|scope| (0..4).for_each(|index| _ = scope.spawn(move || work(index))));
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn bad_input_is_an_error_and_the_device_goes_on() -> Outcome {
    let queue = &device().queue()?;
    for len in [usize::MAX / 3, queue.device().info().memory as usize] {
        assert_eq!(fault(queue.zeros::<f64>(len)), Some(Fault::OutOfMemory));
    }
    let (a, mut c) = (queue.upload(&[1f32; 6])?, queue.upload(&[7f32; 6])?);
    assert!(matches!(MatRef::col_major(&a, 3, 3), Err(Error::TooShort { .. })));
    assert!(matches!(MatMut::strided(&mut c, 2, 2, 1, 1), Err(Error::Overlap { .. })));
    let a = MatRef::col_major(&a, 2, 3)?;
    let refused = queue.gemm(1.0, a, a, 0.0, MatMut::col_major(&mut c, 2, 3)?).unwrap_err();
    assert_eq!(refused.to_string(), "gemm: a is 2x3 but b is 2x3");
    assert!(matches!(queue.asum_into(a.col(0)?, &mut c), Err(Error::Shape { .. })));
    let endless = VecRef::strided(&c, usize::MAX, 0)?;
    assert_eq!(fault(queue.asum(endless)), Some(Fault::Unsupported));
    // A second opening is the same device.
    let again = Device::open(queue.device().info().id)?.queue()?;
    assert_eq!(again.download(&c)?, [7.0; 6]);
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn calls_are_counted_once_with_the_devices_time() -> Outcome {
    let queue = &device().queue()?;
    // Other tests run meanwhile, so the sizes are this one's own.
    let (a, mut c) = (queue.zeros::<f32>(971 * 971)?, queue.zeros(971 * 3)?);
    let (done, profile) = counters::measure(|| {
        for _ in 0..2 {
            let (side, uplo, diag) =
                (counters::Side::Left, counters::Uplo::Lower, counters::Diag::Unit);
            queue.trsm(
                side,
                uplo,
                diag,
                1.0,
                MatRef::col_major(&a, 971, 971)?,
                MatMut::col_major(&mut c, 971, 3)?,
            )?;
        }
        queue.sync()
    });
    done?;
    let rows: Vec<_> =
        profile.rows().into_iter().filter(|row| row.call.is_some_and(|it| it.m == 971)).collect();
    assert_eq!(
        (rows.len(), rows[0].device, rows[0].totals.calls),
        (1, queue.device().info().id, 2)
    );
    assert_eq!(rows[0].call.unwrap().to_string(), "strsm LLNU 971x3");
    assert!(!rows[0].totals.time.is_zero());
    Ok(())
}

/// On a Vulkan device with few push constants, these launches fill several pages of parameters,
/// some while the first is still in use.
#[test]
#[ignore = "needs a device"]
fn thousands_of_launches_each_keep_their_own_parameters() -> Outcome {
    let queue = device().queue()?;
    let one = queue.upload(&[1.0f32])?;
    let mut results = queue.zeros::<f32>(5000)?;
    for index in 0..5000 {
        let result = VecMut::new(results.slice_mut(index..=index)?);
        queue.axpy(index as f32, VecRef::new(&one), result)?;
    }
    assert!(queue.download(&results)?.into_iter().eq((0..5000).map(|index| index as f32)));
    Ok(())
}
