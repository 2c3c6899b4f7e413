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
