//! A program's own kernels.

use crate::harness::{Outcome, device};
use ferroblas_device::custom::{Code, CustomKernel, Launch};
use ferroblas_device::{Error, Fault, VecMut, VecRef};

const SOFTMAX: [Code; 3] = [
    Code::Ptx(include_str!("../../crates/device/generated/example_softmax.ptx")),
    Code::Hip(include_str!("../../crates/device/examples/device_softmax/softmax.cu")),
    Code::Spirv(include_bytes!("../../crates/device/generated/example_softmax.spirv")),
];

fn load(codes: &[Code]) -> ferroblas_device::Result<CustomKernel> {
    // SAFETY: the SPIR-V is the example's, which has been validated, or lacks even the magic
    // number.
    unsafe { device().load_kernel(codes, "softmax") }
}

#[test]
#[ignore = "needs a device"]
fn a_kernel_runs_in_order_and_other_queues_wait_for_it() -> Outcome {
    let [queue, other] = [device().queue()?, device().queue()?];
    let softmax = load(&SOFTMAX)?;
    let [rows, cols] = [96, 4096];
    // Only after the scaling are the entries of a row equal.
    let mut matrix = queue.upload(&Vec::from_iter((0..rows * cols).map(|at| at as f32)))?;
    queue.scal(0.0, VecMut::new(&mut matrix))?;
    let launch = Launch::new(&softmax, [rows, 1, 1], [256, 1, 1]).value(cols).writes(&mut matrix);
    // SAFETY: those are its parameters, and each block stays within one of the rows.
    unsafe { queue.launch(launch) }?;
    drop(softmax);
    let norm = other.nrm2(VecRef::new(&matrix))?;
    assert!((norm * norm * cols as f32 / rows as f32 - 1.0).abs() < 1e-5, "{norm}");
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn bad_code_and_bad_launches_are_errors() -> Outcome {
    let fault = |error| if let Error::Device { fault, .. } = error { Some(fault) } else { None };
    assert_eq!(fault(load(&[]).unwrap_err()), Some(Fault::Unsupported));
    let garbage = [Code::Ptx("no PTX"), Code::Hip("no C++"), Code::Spirv(b"no SPIR-V...")];
    assert_eq!(fault(load(&garbage).unwrap_err()), Some(Fault::Driver));

    let queue = device().queue()?;
    let softmax = load(&SOFTMAX)?;
    let mut matrix = queue.upload(&[7f32])?;
    let on = |blocks| Launch::new(&softmax, blocks, [256, 1, 1]).value(1u32);
    // SAFETY: the first has no blocks, and the others are refused.
    unsafe {
        queue.launch(on([0, 1, 1]).writes(&mut matrix))?;
        assert!(queue.launch(on([1, u32::MAX, 1]).writes(&mut matrix)).is_err());
        let too_long = (0..16).fold(on([1, 1, 1]), |launch, _| launch.value(0u64));
        assert_eq!(fault(queue.launch(too_long).unwrap_err()), Some(Fault::Unsupported));
    }
    assert_eq!(queue.download(&matrix)?, [7.0]);
    Ok(())
}
