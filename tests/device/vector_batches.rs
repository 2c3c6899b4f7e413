//! Batches of Levels 1 and 2, against single calls on the host.

use crate::for_types;
use crate::harness::{Outcome, device};
use ferroblas_device::{
    BatchMut, BatchRef, Buffer, MaybeIndex, Plain, Queue, Side, SliceMut, StridedBatch, VecMut,
    VecRef, f16,
};
use ferroblas_testkit::{Matrix, Value, check};
use ferroblas_tests::batches::{Batch, ROUTINES};
use ferroblas_tests::{Draw, Tested, batch_argument, batch_views, vector_routines};

batch_views!(ferroblas_device, SliceMut<'a, T>);

for_types!(4, small_problems);
for_types!(2, large_problems);
for_types!(8, many_products);
for_types!(25, reductions);

fn pieces<T: Plain>(array: SliceMut<T>, stride: usize) -> impl Iterator<Item = SliceMut<T>> {
    let mut rest = Some(array);
    std::iter::from_fn(move || {
        let (piece, others) = rest.take()?.split_at(stride).ok()?;
        rest = Some(others);
        Some(piece)
    })
}

fn run<T: Tested>(
    draw: &mut Draw,
    queue: &Queue,
    routine: &'static str,
    sizes: [usize; 3],
) -> Outcome {
    let it = &Batch::<T>::new(draw, routine, sizes);
    let given = it.arrays(draw);
    let [mut a, mut x, mut y] =
        [queue.upload(&given[0])?, queue.upload(&given[1])?, queue.upload(&given[2])?];
    let arrays = (a.slice_mut(..)?, x.slice_mut(..)?, y.slice_mut(..)?);
    macro_rules! call {
        ($($name:ident($($argument:tt),+))+) => {
            match (it.routine, it.is_list) {
                $((stringify!($name), false) => queue.batch().$name($(batch_argument!(it, arrays, strided, $argument)),+),
                (stringify!($name), true) => queue.batch().$name($(batch_argument!(it, arrays, (list pieces), $argument)),+),)+
                _ => unreachable!(),
            }
        };
    }
    vector_routines!(call)?;
    let got = [queue.download(&a)?, queue.download(&x)?, queue.download(&y)?];
    draw.record(got[2].last());
    Ok(it.check(given, &got)?)
}

/// Several problems share a block.
fn small_problems<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    ROUTINES.iter().try_for_each(|routine| {
        let sizes = [40, 40, 70].map(|most| draw.size(most));
        run::<T>(draw, queue, routine, sizes)
    })
}

/// The tiled kernels and their partial sums, halved triangles, and triangles that one block goes
/// down.
fn large_problems<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let large = ["gemv", "hemv", "spmv", "trmv", "tpmv", "trsv", "tpsv", "hpr2"];
    for routine in large {
        let sizes = [1500 + draw.size(300), 1400 + draw.size(300), 2];
        run::<T>(draw, queue, routine, sizes)?;
    }
    run::<T>(draw, queue, "gemv", [5, 90_000, 3])?;
    for routine in ["trsv", "tpsv", "tbsv"] {
        let order = 257 + draw.size(40);
        run::<T>(draw, queue, routine, [order, order, 64])?;
    }
    Ok(())
}

/// Enough problems for the kernel that gives each a group of threads.
fn many_products<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let [m, n] = [(); 2].map(|()| 2 + draw.size(70));
    let count = 320 * 256 / m.min(n) + draw.size(9);
    run::<T>(draw, queue, "gemv", [m, n, count])
}

fn reductions<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let [len, count] = draw.pick(&[[40, 3000], [600, 70], [60_000, 4]]).map(|most| draw.size(most));
    let it = &Batch::<T>::new(draw, "axpy", [len, len, count]);
    let [_, mut x, mut y] = it.arrays(draw);
    let [mut on_x, mut on_y] = [queue.upload(&x)?, queue.upload(&y)?];
    macro_rules! results {
        ($name:ident($($argument:tt),+) -> $type:ty) => {{
            let mut results = queue.zeros::<$type>(count)?;
            let arrays = ((), on_x.slice_mut(..)?, on_y.slice_mut(..)?);
            match it.is_list {
                true => queue.batch().$name::<T>($(batch_argument!(it, arrays, (list pieces), $argument),)+ &mut results),
                false => queue.batch().$name::<T>($(batch_argument!(it, arrays, strided, $argument),)+ &mut results),
            }?;
            queue.download(&results)?
        }};
    }
    let sums = results!(asum([x 1]) -> T::Real);
    let norms = draw.record(results!(nrm2([x 1]) -> T::Real));
    let largest = results!(iamax([x 1]) -> MaybeIndex);
    let least = results!(iamin([x 1]) -> MaybeIndex);
    let dots = results!(dot([x 1], [y 2]) -> T);
    let plain_dots = results!(dotu([x 1], [y 2]) -> T);

    let problems = x.chunks_mut(it.strides[1]).zip(y.chunks_mut(it.strides[2]));
    for (at, (x, y)) in problems.enumerate() {
        let [x, y] = [(x, 0), (y, 1)].map(|(data, which)| {
            let view = ferroblas_host::VecRef::strided(data, len, it.increments[which]).unwrap();
            Matrix::from_fn(len, 1, |row, _| view[row])
        });
        check::asum(&x, sums[at].widen())?;
        check::nrm2(&x, norms[at].widen())?;
        check::extreme(&x, true, largest[at].into())?;
        check::extreme(&x, false, least[at].into())?;
        let got = Matrix::column(&[dots[at], plain_dots[at]]);
        check::Product::new(T::ONE, &x.conj().beside(&x).t(), &y).check(&got)?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn rotations_are_made_and_applied_for_each_problem() -> Outcome {
    let queue = &device().queue()?;
    let count = 300;
    let each = |value: fn(f32) -> f32| {
        queue.upload(&Vec::from_iter((1..=count).map(|at| value(at as f32))))
    };
    fn one(numbers: &mut Buffer<f32>) -> ferroblas_device::Result<StridedBatch<VecMut<'_, f32>>> {
        let count = numbers.len();
        VecMut::batch(numbers, 1, count)
    }
    let assert_near = |got: Vec<f32>, want: fn(f32) -> f32| {
        let is_near = |(at, got): (usize, f32)| (got - want(at as f32)).abs() <= 1e-6 * at as f32;
        assert!((1..).zip(got).all(is_near));
    };

    let [mut a, mut b, mut c, mut s] =
        [each(|at| 3.0 * at)?, each(|at| 4.0 * at)?, each(|_| 0.0)?, each(|_| 0.0)?];
    queue.batch().rotg::<f32>(one(&mut a)?, one(&mut b)?, one(&mut c)?, one(&mut s)?)?;
    assert_near(queue.download(&a)?, |at| 5.0 * at);
    assert_near(queue.download(&s)?, |_| 0.8);

    // Each rotation eliminates its own y from (1.5, y), and no other.
    let [mut d1, mut d2, mut x, mut top] =
        [each(|_| 1.0)?, each(|_| 1.0)?, each(|_| 1.5)?, each(|_| 1.5)?];
    let mut y = each(|at| at / 100.0)?;
    let mut params = queue.zeros::<f32>(5 * count)?;
    let [d1, d2, x] = [one(&mut d1)?, one(&mut d2)?, one(&mut x)?];
    queue.batch().rotmg(
        d1,
        d2,
        x,
        VecRef::batch(&y, 1, count)?,
        VecMut::batch(&mut params, 5, count)?,
    )?;
    let [top, bottom] = [VecMut::batch(&mut top, 1, count)?, VecMut::batch(&mut y, 1, count)?];
    queue.batch().rotm(top, bottom, VecRef::batch(&params, 5, count)?)?;
    assert_near(queue.download(&y)?, |_| 0.0);
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn dgmm_and_the_16_bit_routines_have_batches() -> Outcome {
    let queue = &device().queue()?;
    let numbers = queue.upload(&[1.0, 2.0, 3.0, 4.0].map(f16::from_f32))?;
    let x = VecRef::batch(&numbers, 2, 2)?;
    let [mut dots, mut sums, mut products] =
        [queue.zeros(2)?, queue.upload(&[10f32; 4])?, queue.upload(&[1f32; 2])?];
    queue.batch().dot_mixed::<f16, f32>(x, x, &mut dots)?;
    queue.batch().axpy_mixed::<f16, f32>(2.0, x, VecMut::batch(&mut sums, 2, 2)?)?;
    let rows = BatchRef::row_major(&numbers, 1, 2, 2)?;
    queue.batch().gemv_mixed::<f16, f32>(
        1.0,
        rows,
        x,
        -1.0,
        VecMut::batch(&mut products, 1, 2)?,
    )?;
    assert_eq!(queue.download(&dots)?, [5.0, 25.0]);
    assert_eq!(queue.download(&sums)?, [12.0, 14.0, 16.0, 18.0]);
    assert_eq!(queue.download(&products)?, [4.0, 24.0]);

    let mut scaled = queue.zeros::<f32>(4)?;
    let (a, factors) = (BatchRef::col_major(&sums, 2, 1, 2)?, VecRef::batch(&dots, 1, 2)?);
    queue.batch().dgmm(Side::Right, a, factors, BatchMut::col_major(&mut scaled, 2, 1, 2)?)?;
    assert_eq!(queue.download(&scaled)?, [60.0, 70.0, 400.0, 450.0]);
    Ok(())
}
