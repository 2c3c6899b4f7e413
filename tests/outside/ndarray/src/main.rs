//! ndarray's products, through the CBLAS symbols that ferroblas supplies.

extern crate ferroblas_abi;

use ndarray::Array2;

fn main() {
    let a = Array2::from_shape_fn((70, 90), |(i, j)| ((7 * i + 3 * j) % 11) as f64 - 5.0);
    let dot = |i: usize, j: usize| a.row(i).iter().zip(a.row(j)).map(|(x, y)| x * y).sum::<f64>();
    let want = Array2::from_shape_fn((70, 70), |(i, j)| dot(i, j));
    assert_eq!(a.dot(&a.t()), want);
    assert_eq!(a.dot(&a.row(3)), want.column(3));
    assert_eq!(a.row(1).dot(&a.row(2)), want[(1, 2)]);
    println!("right");
}
