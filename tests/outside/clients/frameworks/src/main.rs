//! Checks a product, with B transposed, in the framework that its argument names. The entries are
//! small integers, so the sums are exact.

const M: usize = 70;
const N: usize = 50;
const K: usize = 90;

fn entry(row: usize, col: usize) -> f32 {
    ((3 * row + 5 * col) % 7) as f32 - 3.0
}

/// A matrix, row by row.
fn matrix(rows: usize, cols: usize, entry: fn(usize, usize) -> f32) -> Vec<f32> {
    (0..rows * cols).map(|index| entry(index / cols, index % cols)).collect()
}

fn with_candle(a: Vec<f32>, b: Vec<f32>) -> candle_core::Result<Vec<f32>> {
    use candle_core::{Device, Tensor};
    let a = Tensor::from_vec(a, (M, K), &Device::Cpu)?;
    let b = Tensor::from_vec(b, (N, K), &Device::Cpu)?;
    a.matmul(&b.t()?)?.flatten_all()?.to_vec1()
}

fn with_burn(a: Vec<f32>, b: Vec<f32>) -> Vec<f32> {
    use burn_tensor::{Device, Tensor, TensorData};
    let a = Tensor::<2>::from_data(TensorData::new(a, [M, K]), &Device::flex());
    let b = Tensor::<2>::from_data(TensorData::new(b, [N, K]), &Device::flex());
    a.matmul(b.transpose()).into_data().iter().collect()
}

fn main() {
    let (a, b) = (matrix(M, K, entry), matrix(N, K, entry));
    let product = match std::env::args().nth(1).as_deref() {
        Some("candle") => with_candle(a, b).unwrap(),
        Some("burn") => with_burn(a, b),
        other => panic!("there is no check of {other:?}"),
    };
    assert_eq!(
        product,
        matrix(M, N, |row, col| (0..K).map(|k| entry(row, k) * entry(col, k)).sum())
    );
}
