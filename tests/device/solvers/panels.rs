//! Fixed shapes that reach every kernel for a panel.

use super::{read_pivots, room_for_pivots};
use crate::harness::{Outcome, device};
use crate::kernels::Dense;
use ferroblas_device::{Layout, Queue, c32, c64};
use ferroblas_testkit::{Generator, Matrix, Pattern, check};
use ferroblas_tests::Tested;

/// Short panels of each width, taller ones for a block and for a cluster, and one that fits no
/// registers. Where a cluster takes a wide panel, a block still takes a narrow one.
#[rustfmt::skip]
const SHAPES: [[usize; 2]; 13] = [
    [3, 3], [70, 7], [16, 16], [200, 32], [500, 32], [1000, 7], [2000, 4],
    [1000, 33], [2047, 32], [4000, 32], [8000, 17], [16000, 9], [16400, 5],
];

/// The LU and the QR factors of `a`, with their pivots and taus.
pub type Factors<T> = ((Matrix<T>, Vec<usize>), (Matrix<T>, Vec<T>));

pub fn lu_and_qr<T: Tested>(queue: &Queue, a: &Matrix<T>) -> Outcome<Factors<T>> {
    let steps = a.rows().min(a.cols());
    let (mut pivots, mut tau) = (room_for_pivots(queue, steps)?, queue.zeros::<T>(steps)?);
    let stored = || Dense::new(queue, a, Layout::ColMajor, false);
    let (mut lu, mut qr) = (stored()?, stored()?);
    queue.getrf(lu.view_mut(), Some((&mut pivots).into()))?.wait()??;
    queue.geqrf(qr.view_mut(), &mut tau)?;
    let read = |mut it: Dense<T>| -> Outcome<_> {
        queue.read(&it.buffer, it.stored.data_mut())?;
        Ok(it.stored.read()?)
    };
    Ok(((read(lu)?, read_pivots(queue, &pivots)?), (read(qr)?, queue.download(&tau)?)))
}

pub fn check_all<T: Tested>(queue: &Queue) -> Outcome {
    for [rows, cols] in SHAPES {
        let a = Generator::new(1, Pattern::Uniform).general::<T>(rows, cols);
        let ((lu, pivots), (qr, tau)) = lu_and_qr(queue, &a)?;
        let checked = check::lu(&a, &lu, Some(&pivots)).and_then(|()| check::qr(&a, &qr, &tau));
        checked.map_err(|why| format!("a panel of {rows}x{cols}: {why}"))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs a device"]
fn panels_of_every_height_are_factored() -> Outcome {
    let queue = &device().queue()?;
    let all = [check_all::<f32>, check_all::<f64>, check_all::<c32>, check_all::<c64>];
    all.into_iter().try_for_each(|check| check(queue))
}
