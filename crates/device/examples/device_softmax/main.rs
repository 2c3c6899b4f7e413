//! Computes attention, `softmax(Q Kᵀ / sqrt(width)) V`, without leaving the device: a kernel of
//! this program's own runs between two products. It uses the best GPU, or one named as `vulkan:0`
//! is.

use ferroblas_device::custom::{Code, Launch};
use ferroblas_device::{Device, MatMut, MatRef};
use std::error::Error;

const TOKENS: usize = 300;
const WIDTH: usize = 64;

/// The one kernel, for each backend.
const SOFTMAX: [Code; 3] = [
    Code::Ptx(include_str!("../../generated/example_softmax.ptx")),
    Code::Hip(include_str!("softmax.cu")),
    Code::Spirv(include_bytes!("../../generated/example_softmax.spirv")),
];

/// The same on the host, for one token.
fn attend(query: &[f32], keys: &[f32], values: &[f32], scale: f32) -> Vec<f32> {
    let score = |key: &[f32]| scale * query.iter().zip(key).map(|(q, k)| q * k).sum::<f32>();
    let weights: Vec<_> = keys.chunks(WIDTH).map(|key| score(key).exp()).collect();
    let weighted = |col| weights.iter().zip(values.chunks(WIDTH)).map(|(w, v)| w * v[col]).sum();
    (0..WIDTH).map(weighted).map(|sum: f32| sum / weights.iter().sum::<f32>()).collect()
}

fn main() -> Result<(), Box<dyn Error>> {
    let device = match std::env::args().nth(1) {
        Some(name) => Device::open(name.parse()?)?,
        None => Device::best()?,
    };
    let queue = device.queue()?;
    // SAFETY: the SPIR-V has been validated, and needs only buffer addresses.
    let softmax = unsafe { device.load_kernel(&SOFTMAX, "softmax") }?;

    let waves = |step: f32| Vec::from_iter((0..TOKENS * WIDTH).map(|at| (step * at as f32).sin()));
    let [queries, keys, values] = [0.7, 0.71, 0.3].map(waves);
    let on_device = [queue.upload(&queries)?, queue.upload(&keys)?, queue.upload(&values)?];
    let [q, k, v] = on_device.each_ref().map(|it| MatRef::row_major(it, TOKENS, WIDTH));
    let mut scores = queue.zeros::<f32>(TOKENS * TOKENS)?;
    let mut output = queue.zeros::<f32>(TOKENS * WIDTH)?;

    let scale = 1.0 / (WIDTH as f32).sqrt();
    queue.gemm(scale, q?, k?.t(), 0.0, MatMut::row_major(&mut scores, TOKENS, TOKENS)?)?;
    let launch = Launch::new(&softmax, [TOKENS as u32, 1, 1], [256, 1, 1]);
    // SAFETY: those are its two parameters, and each block stays within one of the rows.
    unsafe { queue.launch(launch.value(TOKENS as u32).writes(&mut scores)) }?;
    let weights = MatRef::row_major(&scores, TOKENS, TOKENS)?;
    queue.gemm(1.0, weights, v?, 0.0, MatMut::row_major(&mut output, TOKENS, WIDTH)?)?;

    let expected = queries.chunks(WIDTH).flat_map(|query| attend(query, &keys, &values, scale));
    let errors = queue.download(&output)?.into_iter().zip(expected).map(|(a, b)| (a - b).abs());
    let error = errors.max_by(f32::total_cmp).unwrap_or_default();
    println!("Attention over {TOKENS} tokens on {device:?}: the largest error is {error:.1e}");
    if error < 1e-4 { Ok(()) } else { Err("the result is wrong".into()) }
}
