//! Indexing, diagonals, copying and printing.

use ferroblas_types::{BatchRef, MatMut, MatRef, VecMut, VecRef, c64};

#[test]
fn a_diagonal_follows_any_strides() {
    let mut entries = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    let a = MatRef::row_major(&entries, 2, 3).unwrap();
    assert_eq!((a[(1, 2)], a.diagonal()[1], a.diagonal().len()), (6.0, 5.0, 2));
    assert!(a.reverse_rows().diagonal().iter().eq([4.0, 2.0]));
    assert!(a.submatrix(2.., ..).unwrap().diagonal().is_empty());
    MatMut::col_major(&mut entries, 3, 2).unwrap().diagonal().fill(0.0);
    assert_eq!(entries, [0.0, 2.0, 3.0, 4.0, 0.0, 6.0]);
}

#[test]
#[should_panic = "a conjugated view cannot be indexed: use `get`"]
fn a_conjugated_view_is_not_indexed_as_if_it_were_not() {
    let _ = VecRef::new(&[c64::I]).conj()[0];
}

#[test]
#[should_panic = "(0, 1) is outside a 2x1 matrix"]
fn an_index_is_checked_against_each_side() {
    let _ = MatRef::col_major(&[1.0, 2.0, 3.0], 2, 1).unwrap()[(0, 1)];
}

#[test]
fn a_copy_transposes_conjugates_and_refuses_another_shape() {
    let source = [c64::I, c64::ONE, -c64::ONE, -c64::I];
    let source = MatRef::col_major(&source, 2, 2).unwrap();
    let mut entries = [c64::ZERO; 4];
    MatMut::col_major(&mut entries, 2, 2).unwrap().copy_from(source.adjoint()).unwrap();
    assert_eq!(entries, [-c64::I, -c64::ONE, c64::ONE, c64::I]);
    MatMut::row_major(&mut entries, 2, 2).unwrap().copy_from(source).unwrap();
    assert_eq!(entries, [c64::I, -c64::ONE, c64::ONE, -c64::I]);
    let refused = VecMut::new(&mut entries).copy_from(source.diagonal()).unwrap_err();
    assert_eq!(refused.to_string(), "copy_from: source is 2x1 but self is 4x1");
}

#[test]
fn a_view_prints_as_a_grid() {
    let entries = [1.5, 2.0, 3.0, -4.0];
    let a = MatRef::row_major(&entries, 2, 2).unwrap();
    assert_eq!(a.to_string(), "[[1.5,   2],\n [  3,  -4]]");
    assert_eq!(format!("{a:.2?}"), "[[ 1.50,  2.00],\n [ 3.00, -4.00]]");
    assert_eq!(VecRef::new(&[c64::I]).conj().to_string(), "[0-1i]");
    assert_eq!(
        BatchRef::col_major(&entries, 2, 1, 2).unwrap().to_string(),
        "[[[1.5],\n  [  2]],\n\n [[ 3],\n  [-4]]]"
    );
}

#[test]
fn a_large_view_is_elided_unless_all_of_it_is_asked_for() {
    let entries: Vec<_> = (0..10_000).map(f64::from).collect();
    let a = MatRef::row_major(&entries, 500, 20).unwrap();
    let text = a.to_string();
    let lines: Vec<_> = text.lines().collect();
    assert_eq!((lines.len(), lines[4]), (9, " ...,"));
    assert_eq!(lines[8], " [9980, 9981, 9982, 9983, ..., 9996, 9997, 9998, 9999]] (500x20)");
    assert_eq!([format!("{a:#?}"), format!("{a:#}")].map(|text| text.lines().count()), [9, 500]);
    assert_eq!(VecRef::new(&entries).to_string(), "[0, 1, 2, 3, ..., 9996, 9997, 9998, 9999]");
}
