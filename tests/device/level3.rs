//! Level 3.

use crate::for_types;
use crate::harness::{OnDevice, Outcome, place};
use ferroblas_device::{Mixed, Queue, Uplo};
use ferroblas_testkit::{Part, Value, check::Product};
use ferroblas_tests::{Draw, Tested, properties};

for_types!(40, gemm, symm, rank_k, triangular, geam, dgmm);
for_types!(6, gemm_in_large_tiles, gemm_with_split_k);
for_types!(20, narrow_result: f16, bf16);
for_types!(20, wide_result: f16, bf16);

fn gemm_of<T: Tested>(draw: &mut Draw, queue: &Queue, [m, n, k]: [usize; 3]) -> Outcome {
    let triangle = draw.pick(&[None, Some(Uplo::Lower), None, Some(Uplo::Upper)]);
    let m = if triangle.is_some() { n } else { m };
    Ok(properties::gemm::<T>(draw, &OnDevice(queue), [m, n, k], triangle)?)
}

fn gemm<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let sizes = draw.pick(&[[200; 3], [200; 3], [40, 40, 5000]]).map(|most| draw.size(most));
    gemm_of::<T>(draw, queue, sizes)
}

/// Sizes with enough tiles for the large ones to be chosen. Even ones let them be fetched in pairs.
fn large(draw: &mut Draw) -> [usize; 3] {
    let step = draw.pick(&[2, 1]);
    [(1290, 110), (1420, 110), (1, 130)]
        .map(|(least, more)| (least + draw.size(more)).next_multiple_of(step))
}

/// Sizes with a small result and a long depth.
fn deep(draw: &mut Draw) -> [usize; 3] {
    [2 + draw.size(70), 2 + draw.size(70), 1024 + draw.size(4000)]
}

fn gemm_with_split_k<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let sizes = deep(draw);
    gemm_of::<T>(draw, queue, sizes)
}

fn gemm_in_large_tiles<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let sizes = large(draw);
    gemm_of::<T>(draw, queue, sizes)
}

fn mixed<I, O>(draw: &mut Draw, queue: &Queue) -> Outcome
where
    I: Value<Wide = f64> + Mixed<O, Sum = f32>,
    O: Value<Wide = f64>,
{
    let [m, n, k] = match draw.pick(&["any", "deep", "aligned", "large", "aligned"]) {
        // Tensor maps need strides of whole 16 bytes. These sizes have more tiles than a device
        // has multiprocessors, or few.
        "aligned" => draw
            .pick(&[[48, 48, 8], [200, 300, 330], [2600, 2100, 40]])
            .map(|least| (least + draw.size(130)).next_multiple_of(8)),
        "large" => large(draw),
        "deep" => deep(draw),
        _ => [(); 3].map(|()| draw.size(200)),
    };
    let (alpha, beta) = (draw.scalar::<f32>(), draw.scalar::<f32>());
    let (a, b, c) = (draw.general::<I>(m, k), draw.general(k, n), draw.general::<O>(m, n));
    let sa = place(queue, draw.factor(alpha, &a, Part::ALL))?;
    let sb = place(queue, draw.factor(alpha, &b, Part::ALL))?;
    let mut sc = place(queue, draw.scaled(beta, &c, Part::ALL))?;
    queue.gemm_mixed(alpha, sa.view(), sb.view(), beta, sc.view_mut())?;
    Ok(Product::new(alpha, &a, &b).plus(beta, &c).check(&sc.read(queue)?)?)
}

fn narrow_result<I: Value<Wide = f64> + Mixed<I, Sum = f32>>(
    draw: &mut Draw,
    queue: &Queue,
) -> Outcome {
    mixed::<I, I>(draw, queue)
}

fn wide_result<I: Value<Wide = f64> + Mixed<f32, Sum = f32>>(
    draw: &mut Draw,
    queue: &Queue,
) -> Outcome {
    mixed::<I, f32>(draw, queue)
}

fn symm<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    Ok(properties::symm::<T>(draw, &OnDevice(queue), 450)?)
}

fn rank_k<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let sizes = [draw.size(200), draw.pick(&[0, 0, 1100]) + draw.size(900)];
    Ok(properties::rank_k::<T>(draw, &OnDevice(queue), sizes)?)
}

fn triangular<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    Ok(properties::triangular::<T>(draw, &OnDevice(queue), 450)?)
}

fn geam<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let sizes = [2500, 100].map(|most| draw.size(most));
    Ok(properties::geam::<T>(draw, &OnDevice(queue), sizes)?)
}

fn dgmm<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    Ok(properties::dgmm::<T>(draw, &OnDevice(queue), 2500)?)
}
