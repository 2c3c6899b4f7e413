//! Views of ndarray's and nalgebra's matrices.

use ferroblas_host::{axpy, gemm};

#[test]
fn ndarray_views_keep_their_strides() {
    use ndarray::s;
    let a = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let mut c = [0.0; 8];
    let a = ndarray::aview2(&a);
    let mut c = ndarray::ArrayViewMut2::from_shape((2, 4), &mut c[..]).unwrap();
    gemm(1.0, a.slice(s![..;-1, ..]).into(), a.t().into(), 0.0, c.slice_mut(s![.., ..;2]).into())
        .unwrap();
    axpy(2.0, a.column(1).into(), c.column_mut(3).into()).unwrap();
    assert_eq!(c, ndarray::aview2(&[[32.0, 0.0, 77.0, 4.0], [14.0, 0.0, 32.0, 10.0]]));
}

#[test]
fn nalgebra_views_keep_their_strides() {
    use nalgebra::{Matrix2x3, Matrix3, Vector3};
    let a = Matrix2x3::new(1.0, 2.0, 3.0, 4.0, 5.0, 6.0);
    let mut c = Matrix3::<f64>::zeros();
    let mut corner = c.fixed_view_mut::<2, 2>(1, 0);
    gemm(1.0, (&a).into(), (&a.transpose()).into(), 0.0, (&mut corner).into()).unwrap();
    axpy(2.0, (&Vector3::new(1.0, 2.0, 3.0)).into(), (&mut c.column_mut(2)).into()).unwrap();
    assert_eq!(c, Matrix3::new(0.0, 0.0, 2.0, 14.0, 32.0, 4.0, 32.0, 77.0, 6.0));
}

#[test]
fn ndarrays_arrays_convert_by_reference_and_three_axes_are_a_batch() {
    use ferroblas_host::{BatchMut, BatchRef, MatRef, batch};
    use ndarray::{Array2, Array3, s};
    let a = Array3::from_shape_fn((3, 2, 4), |(i, j, k)| (i * 8 + j * 4 + k) as f64);
    let b = Array2::from_shape_fn((4, 5), |(k, j)| (k + 2 * j) as f64);
    // The matrices of C interleave.
    let mut c = Array3::zeros((2, 5, 3)).permuted_axes([2, 0, 1]);
    let factors = BatchRef::try_from(&a).unwrap();
    batch::gemm(1.0, factors, MatRef::from(&b), 0.0, BatchMut::try_from(&mut c).unwrap()).unwrap();
    for (a, c) in a.outer_iter().zip(c.outer_iter()) {
        assert_eq!(c, a.dot(&b));
    }
    let reversed = BatchRef::try_from(a.slice(s![..;-1, .., ..])).unwrap_err();
    assert_eq!(
        reversed.to_string(),
        "a batch cannot have a negative stride, but the first axis has -8"
    );
}

#[test]
fn nalgebras_rows_are_vectors() {
    let a = nalgebra::Matrix2x3::new(1.0, 2.0, 3.0, 4.0, 5.0, 6.0);
    let mut c = nalgebra::Matrix2x3::zeros();
    let mut rows = c.view_mut((0, 0), (2, 3));
    axpy(2.0, (&a.row(1)).into(), (&mut rows.row_mut(0)).into()).unwrap();
    assert_eq!(c, nalgebra::Matrix2x3::new(8.0, 10.0, 12.0, 0.0, 0.0, 0.0));
}
