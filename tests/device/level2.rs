//! Level 2, in dense, band and packed storage.

use crate::for_types;
use crate::harness::{OnDevice, Outcome};
use ferroblas_device::Queue;
use ferroblas_tests::{Draw, Tested, properties};

for_types!(60, gemv, symv, trmv_and_trsv, ger, update);
for_types!(8, large_triangles);

on_device!(symv: 600, trmv_and_trsv: 600, update: 300);

fn gemv<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let sizes = draw.pick(&[[700, 700], [20_000, 9], [9, 20_000]]).map(|most| draw.size(most));
    Ok(properties::gemv::<T>(draw, &OnDevice(queue), sizes)?)
}

/// The tiled kernels, halved triangles, and bands of several panels.
fn large_triangles<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let order = 1500 + draw.size(600);
    Ok(match draw.pick(&["symmetric", "triangular", "triangular"]) {
        "symmetric" => properties::symv::<T>(draw, &OnDevice(queue), order),
        _ => properties::trmv_and_trsv::<T>(draw, &OnDevice(queue), order),
    }?)
}

fn ger<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    let sizes = [3000, 60].map(|most| draw.size(most));
    Ok(properties::ger::<T>(draw, &OnDevice(queue), sizes)?)
}
