//! Views accept exactly the geometries that are sound, and their operations move no data.

use ferroblas_types::{Error, Layout, MatMut, MatRef, Op, VecMut, VecRef, c32};
use std::collections::HashSet;

#[test]
fn every_small_geometry_is_judged_as_enumeration_judges_it() {
    let strides =
        || (-7..=7).flat_map(|row_stride| (-7..=7).map(move |col_stride| (row_stride, col_stride)));
    for (rows, cols) in (0..5).flat_map(|rows| (0..5).map(move |cols| (rows, cols))) {
        for (row_stride, col_stride) in strides() {
            let entries = || (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col)));
            let offset = |(row, col)| row as isize * row_stride + col as isize * col_stride;
            let offsets: HashSet<isize> = entries().map(offset).collect();
            let lowest = offsets.iter().min().copied().unwrap_or(0);
            let len = offsets.iter().max().map_or(0, |highest| highest - lowest + 1);
            let mut data: Vec<f32> = (0..len).map(|index| index as f32).collect();

            let view = MatRef::strided(&data, rows, cols, row_stride, col_stride).unwrap();
            for (row, col) in entries() {
                assert_eq!(view.get(row, col), Some((offset((row, col)) - lowest) as f32));
            }
            assert_eq!((view.get(rows, 0), view.get(0, cols)), (None, None));
            if let Some(short) = data.get(1..) {
                let refusal = MatRef::strided(short, rows, cols, row_stride, col_stride);
                assert!(matches!(refusal, Err(Error::TooShort { .. })));
            }
            let distinct = offsets.len() == rows * cols;
            assert_eq!(
                MatMut::strided(&mut data, rows, cols, row_stride, col_stride).is_ok(),
                distinct
            );
        }
    }
}

#[test]
fn sizes_that_overflow_are_refused() {
    let data = [0.0; 4];
    assert!(MatRef::col_major(&data, usize::MAX, 2).is_err());
    assert!(MatRef::row_major(&data, usize::MAX / 2 + 2, 2).is_err());
    assert!(MatRef::strided(&data, 3, 1, isize::MIN, 1).is_err());
    assert!(MatRef::with_layout(&data, Layout::ColMajor, 1, 2, usize::MAX).is_err());
    assert!(MatRef::col_major(&data, 2, 2).unwrap().col(usize::MAX).is_err());
}

#[test]
fn refusals_give_the_numbers() {
    let mut data = [0.0; 11];
    let short = MatRef::col_major(&data, 3, 4).unwrap_err();
    assert_eq!(short.to_string(), "a 3x4 view needs 12 elements but the slice has 11");
    let range = VecRef::new(&data).subvector(4..13).unwrap_err();
    assert_eq!(range.to_string(), "the range 4..13 is not within 0..11");
    let overlap = MatMut::with_layout(&mut data, Layout::ColMajor, 3, 4, 2).unwrap_err();
    assert_eq!(overlap.to_string(), "a mutable 3x4 view with strides 1 and 2 overlaps itself");
}

#[test]
fn operations_rearrange_the_entries() {
    let a = MatRef::row_major(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2, 3).unwrap();
    assert_eq!(format!("{:?}", a.t()), "[[1.0, 4.0],\n [2.0, 5.0],\n [3.0, 6.0]]");
    assert_eq!(format!("{:?}", a.reverse_rows()), "[[4.0, 5.0, 6.0],\n [1.0, 2.0, 3.0]]");
    assert_eq!(format!("{:?}", a.reverse_cols().submatrix(1.., ..2).unwrap()), "[[6.0, 5.0]]");
    assert_eq!(format!("{:?}", a.row(1).unwrap().reverse()), "[6.0, 5.0, 4.0]");

    let z = [c32::new(1.0, 2.0), c32::new(3.0, 4.0)];
    let adjoint = MatRef::col_major(&z, 2, 1).unwrap().op(Op::ConjTrans);
    assert_eq!(adjoint.get(0, 1), Some(c32::new(3.0, -4.0)));
    assert_eq!(adjoint.conj().get(0, 1), Some(z[1]));
}

#[test]
fn the_parts_of_a_split_are_written_apart() {
    let mut data = [0.0; 6];
    let (top, bottom) = MatMut::col_major(&mut data, 2, 3).unwrap().split_at_row(1).unwrap();
    let mut top = top.row(0).unwrap();
    let (_, mut right) = bottom.split_at_col(2).unwrap();
    *top.get_mut(1).unwrap() = 1.0;
    *right.get_mut(0, 0).unwrap() = 2.0;
    assert!(right.get_mut(0, 1).is_none());
    *VecMut::strided(&mut data, 3, -2).unwrap().get_mut(0).unwrap() = 3.0;
    assert_eq!(data, [0.0, 0.0, 1.0, 0.0, 3.0, 2.0]);
}

#[test]
fn quadrants_are_indexed_from_their_own_corners() {
    let mut data = [0.0; 6];
    let whole = MatMut::row_major(&mut data, 2, 3).unwrap();
    let [[mut a, mut b], [c, mut d]] = whole.split_at(1, 2).unwrap();
    (a[(0, 1)], b[(0, 0)], c.row(0).unwrap()[0]) = (1.0, 2.0, 3.0);
    d[(0, 0)] = a[(0, 1)] + 3.0;
    assert_eq!(data, [0.0, 1.0, 2.0, 3.0, 0.0, 4.0]);
}

#[test]
#[should_panic = "(0, 2) is outside a 2x2 matrix"]
fn an_index_outside_the_view_panics() {
    MatMut::with_layout(&mut [0.0; 6], Layout::RowMajor, 2, 2, 3).unwrap()[(0, 2)] = 1.0;
}
