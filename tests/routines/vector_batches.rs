//! Batches of Levels 1 and 2, against single calls.

use ferroblas_host::{
    self as host, BandRef, BatchRef, Error, Givens, Layout, ModifiedGivens, PackedMut, Uplo,
    VecMut, VecRef, batch, c32, f16,
};
use ferroblas_testkit::check::{Mismatch, Verdict};
use ferroblas_tests::batches::{Batch, ROUTINES};
use ferroblas_tests::{Draw, Tested, batch_argument, batch_views, for_types, vector_routines};

batch_views!(ferroblas_host, &'a mut [T]);

// All types share the code, and each one more takes long to compile.
for_types!(2, each_routine_does_what_single_calls_do: c64);

fn pieces<T>(array: &mut [T], stride: usize) -> impl Iterator<Item = &mut [T]> {
    array.chunks_mut(stride)
}

fn each_routine_does_what_single_calls_do<T: Tested>(draw: &mut Draw) -> Verdict {
    for routine in ROUTINES {
        let sizes = [20, 20, 40].map(|most| draw.size(most));
        let it = &Batch::<T>::new(draw, routine, sizes);
        let given = it.arrays(draw);
        let mut got = given.clone();
        let [a, x, y] = &mut got;
        let arrays = (&mut a[..], &mut x[..], &mut y[..]);
        macro_rules! call {
            ($($name:ident($($argument:tt),+))+) => {
                match (it.routine, it.is_list) {
                    $((stringify!($name), false) => batch::$name($(batch_argument!(it, arrays, strided, $argument)),+),
                    (stringify!($name), true) => batch::$name($(batch_argument!(it, arrays, (list pieces), $argument)),+),)+
                    _ => unreachable!(),
                }
            };
        }
        vector_routines!(call).map_err(|error| Mismatch::new(error.to_string()))?;
        it.check(given, &got)?;
    }
    Ok(())
}

#[test]
fn reductions_leave_a_result_for_each_problem() -> host::Result {
    // The vectors interleave: (3, -4), (0, 2) and (-12, 5).
    let x = VecRef::strided_batch(&[3f32, 0.0, -12.0, -4.0, 2.0, 5.0], 2, 3, 1, 3)?;
    let y = VecRef::new(&[1f32, 10.0]);
    let mut numbers = [[0f32; 3]; 5];
    let [sums, norms, dots, plain_dots, started] = &mut numbers;
    batch::asum::<f32>(x, sums)?;
    batch::nrm2::<f32>(x, norms)?;
    batch::dot(x, y, dots)?;
    batch::dotu(x, y, plain_dots)?;
    batch::sdsdot(&[1.0, 2.0, 3.0], x, y, started)?;
    let dots = [-37.0, 20.0, 38.0];
    assert_eq!(numbers, [[7.0, 2.0, 17.0], [5.0, 2.0, 13.0], dots, dots, [-36.0, 22.0, 41.0]]);
    let mut wide = [0.0; 3];
    batch::dsdot(x, y, &mut wide)?;
    assert_eq!(wide, dots.map(f64::from));

    let [mut largest, mut least] = [[None; 3]; 2];
    batch::iamax::<f32>(x, &mut largest)?;
    batch::iamin::<f32>(x, &mut least)?;
    assert_eq!([largest, least], [[1, 1, 0], [0, 0, 1]].map(|it| it.map(Some)));

    let i = [c32::I];
    let mut conjugated = [c32::ZERO];
    batch::dot(VecRef::new(&i), VecRef::new(&i), &mut conjugated)?;
    assert_eq!(conjugated, [c32::ONE]);
    Ok(())
}

#[test]
fn the_16_bit_routines_have_batches() -> host::Result {
    let numbers = [1.0, 2.0, 3.0, 4.0].map(f16::from_f32);
    let x = VecRef::batch(&numbers, 2, 2)?;
    let mut dots = [0f32; 2];
    batch::dot_mixed::<f16, f32>(x, x, &mut dots)?;
    let mut sums = [10f32; 4];
    batch::axpy_mixed::<f16, f32>(2.0, x, VecMut::batch(&mut sums, 2, 2)?)?;
    let mut products = [1f32; 2];
    let rows = BatchRef::row_major(&numbers, 1, 2, 2)?;
    batch::gemv_mixed::<f16, f32>(1.0, rows, x, -1.0, VecMut::batch(&mut products, 1, 2)?)?;
    assert_eq!((dots, sums, products), ([5.0, 25.0], [12.0, 14.0, 16.0, 18.0], [4.0, 24.0]));
    Ok(())
}

#[test]
fn rotations_are_made_and_applied_for_each_problem() -> host::Result {
    let mut plane = [Givens::default(); 2];
    batch::rotg(&[3.0, 5.0], &[4.0, 12.0], &mut plane)?;
    assert_eq!(plane, [host::rotg(3.0, 4.0), host::rotg(5.0, 12.0)]);

    let [mut d1, mut d2, mut x] = [[1.0; 2], [1.0; 2], [4.0, 1.0]];
    let mut modified = [ModifiedGivens::Identity; 2];
    batch::rotmg(&mut d1, &mut d2, &mut x, 2.0, &mut modified)?;
    let [mut top, mut bottom] = [[4.0, 1.0], [2.0, 2.0]];
    batch::rotm(VecMut::batch(&mut top, 1, 2)?, VecMut::batch(&mut bottom, 1, 2)?, &modified)?;
    assert_eq!([top, bottom, x, d1], [[5.0, 2.5], [0.0; 2], [5.0, 2.5], [0.8; 2]]);
    Ok(())
}

#[test]
fn a_batch_that_does_not_fit_is_refused_before_anything_is_written() {
    let mut data = [1.0; 6];
    assert!(matches!(VecRef::batch(&data, 2, 4), Err(Error::TooShort { needed: 8, .. })));
    assert!(matches!(VecMut::strided_batch(&mut data, 2, 1, 1, 3), Err(Error::Overlap { .. })));
    let bands = BandRef::strided_batch(&data, Layout::ColMajor, 2, 2, 1, 0, 2, 3, 2);
    assert!(matches!(bands, Err(Error::TooShort { needed: 7, .. })));
    let triangles = PackedMut::strided_batch(&mut data, Layout::ColMajor, Uplo::Lower, 2, 2, 2);
    assert!(matches!(triangles, Err(Error::Spacing { needed: 3, .. })));

    let inputs = [VecRef::new(&[1.0; 3]), VecRef::new(&[1.0; 2])];
    let refused = batch::axpy(1.0, &inputs, VecMut::batch(&mut data, 3, 2).unwrap()).unwrap_err();
    assert!(matches!(refused, Error::Shape { problem: Some(1), .. }), "{refused}");
    assert_eq!(data, [1.0; 6]);
}
