//! Runs the layer on every instruction set at hand, and compares it with plain loops.

use dense_layer::Dense;
use ferroblas_kernel::{Blas, Isa, MatRef, Result};

/// The normal distribution function, by Simpson's rule.
fn normal(x: f64) -> f64 {
    let density = |step: u32| (-(x * f64::from(step) / 200.0).powi(2) / 2.0).exp();
    let sum: f64 =
        (0..100).map(|i| density(2 * i) + 4.0 * density(2 * i + 1) + density(2 * i + 2)).sum();
    0.5 + sum * x / 600.0 / std::f64::consts::TAU.sqrt()
}

fn main() -> Result {
    let (batch, inputs, outputs) = (130, 300, 77);
    let noise = |len: usize, seed: usize| -> Vec<f32> {
        (0..len).map(|at| ((at + seed).pow(2) % 1009) as f32 / 1009.0 - 0.5).collect()
    };
    let (x, weights, bias) =
        (noise(batch * inputs, 1), noise(outputs * inputs, 2), noise(outputs, 3));
    let plain = |at: usize| {
        let (row, own) = (&x[at / outputs * inputs..][..inputs], &weights[at % outputs * inputs..]);
        let terms = row.iter().zip(own).map(|(&x, &weight)| f64::from(x) * f64::from(weight));
        let sum = terms.sum::<f64>() + f64::from(bias[at % outputs]);
        sum * normal(sum)
    };
    for blas in Isa::ALL.iter().filter_map(|&isa| Blas::new().with_isa(isa)) {
        let mut memory = vec![0.0; Dense::memory_len(blas, inputs, outputs)];
        let mut layer = Dense::new(blas, inputs, &weights, &bias, &mut memory)?;
        let mut y = vec![0.0; batch * outputs];
        layer.forward(MatRef::row_major(&x, batch, inputs)?, &mut y)?;
        for (at, &got) in y.iter().enumerate() {
            assert!((f64::from(got) - plain(at)).abs() < 1e-4, "{got} is not {}", plain(at));
        }
        println!(
            "{}: {batch} inputs through a layer of {inputs} by {outputs} are right",
            blas.isa()
        );
    }
    Ok(())
}

#[test]
fn agrees_with_plain_loops() -> Result {
    main()
}
