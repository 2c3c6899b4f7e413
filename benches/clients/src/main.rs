//! Times nalgebra's product, or with the path of its weights all-MiniLM-L6-v2 under candle. It
//! prints the best seconds of each case, and a number from its result.

mod encoder;

use candle_core::{DType, Device, Result, Tensor};
use nalgebra::DMatrix;
use std::{hint::black_box, time::Instant};

fn best_seconds<R>(call: impl Fn() -> R) -> f64 {
    let time = |count: u32| {
        let start = Instant::now();
        (0..count).for_each(|_| drop(black_box(call())));
        start.elapsed().as_secs_f64() / f64::from(count)
    };
    let first = time(1);
    let count = 1 + (0.001 / first) as u32;
    let repeats = ((0.1 / first) as u32).min(20);
    (0..repeats).map(|_| time(count)).fold(first, f64::min)
}

fn products() {
    for n in [16, 64, 256, 1000, 2000] {
        let a = DMatrix::from_fn(n, n, |row, col| ((row * n + col) as f64).sin());
        let b = a.transpose();
        let entry = (&a * &b)[(3, 5)];
        println!("product {n}\t{}\t{entry}", best_seconds(|| &a * &b));
    }
}

fn model(weights: &str) -> Result<()> {
    let tensors = candle_core::safetensors::load(weights, &Device::Cpu)?;
    let encoder = encoder::Encoder::load(candle_nn::VarBuilder::from_tensors(
        tensors,
        DType::F32,
        &Device::Cpu,
    ))?;
    for (sentences, tokens) in [(1, 16), (1, 128), (16, 64)] {
        let ids = Tensor::arange(2000u32, 2000 + sentences * tokens, &Device::Cpu)?;
        let ids = ids.reshape((sentences as usize, tokens as usize))?;
        let size: f32 = encoder.embed(&ids)?.abs()?.sum_all()?.to_scalar()?;
        println!("{sentences} x {tokens} tokens\t{}\t{size}", best_seconds(|| encoder.embed(&ids)));
    }
    Ok(())
}

fn main() -> Result<()> {
    match std::env::args().nth(1) {
        Some(weights) => model(&weights)?,
        None => products(),
    }
    Ok(())
}
