//! gemm on the int8 tensor cores. A device without them must ignore the choice.

use crate::harness::{OnDevice, Outcome, check, device};
use crate::kernels::{self, Dense, forms};
use ferroblas_device::Layout::{self, ColMajor, RowMajor};
use ferroblas_device::{Queue, c32, c64, internal};
use ferroblas_testkit::Matrix;
use ferroblas_testkit::exact::{Expectation, Trial, parts, trials};
use ferroblas_tests::{Draw, Tested, properties};

const AMPLE_BYTES: usize = 1 << 30;

fn can_emulate() -> bool {
    matches!(device().info().kernels, "sm_80" | "sm_90a")
}

/// A queue that emulates even the products for which that is slower.
fn eager_queue(max_bytes: usize) -> Outcome<Queue> {
    let queue = device().queue()?;
    internal::always_emulate(&queue, max_bytes)?;
    Ok(queue)
}

/// `[emulated, fell back]`
fn counts(queue: &Queue) -> Outcome<[u64; 2]> {
    let counts = queue.emulation_counts()?;
    Ok([counts.emulated, counts.fell_back])
}

fn product<T: Tested>(queue: &Queue, trial: &Trial<T>, layouts: [Layout; 2]) -> Outcome<Matrix<T>> {
    let a = Dense::new(queue, &trial.a, layouts[0], false)?;
    let b = Dense::new(queue, &trial.b, layouts[1], true)?;
    let nan = Matrix::from_fn(trial.a.rows(), trial.b.cols(), |_, _| T::nan());
    let mut c = Dense::new(queue, &nan, ColMajor, false)?;
    queue.gemm(T::ONE, a.view(), b.view(), T::ZERO, c.view_mut())?;
    c.read(queue)
}

fn hard_inputs<T: Tested>() -> Outcome {
    let [queue, native] = [eager_queue(AMPLE_BYTES)?, device().queue()?];
    let all = [[67, 41, 777], [40, 35, 2500]].into_iter().flat_map(trials::<T>);
    for (trial, layouts) in
        all.zip(forms().step_by(2).map(|it| [it.0, it.1]).collect::<Vec<_>>().into_iter().cycle())
    {
        let name = format!("{} in {}", trial.name, T::TYPE);
        let before = counts(&queue)?;
        let result = product(&queue, &trial, layouts)?;
        let after = counts(&queue)?;
        let is_emulated = after[0] > before[0];
        assert_eq!(after[0] + after[1], before[0] + before[1] + 1, "{name}");
        let must_emulate = matches!(trial.expectation, Expectation::Emulated | Expectation::Exact);
        assert!(trial.expectation == Expectation::Either || is_emulated == must_emulate, "{name}");

        if trial.b.entries().iter().any(|entry| !entry.magnitude().is_finite()) {
            let kinds = |matrix: &Matrix<T>| {
                let all = matrix.entries().iter().flat_map(|&entry| parts(entry));
                Vec::from_iter(all.map(|part| (part.is_nan(), part.is_finite())))
            };
            assert!(kinds(&result) == kinds(&product(&native, &trial, layouts)?), "{name}");
            continue;
        }
        let native_bound = if T::IS_COMPLEX { 4.0 } else { 2.0 };
        let bound = match trial.expectation {
            Expectation::Exact => 0.0,
            _ if is_emulated => 1.0,
            _ => native_bound,
        };
        let error = trial.worst_error(&result);
        assert!(error <= bound, "{name}: {error}");
    }
    Ok(())
}

/// At the largest k, the sums of residues are closest to overflowing.
fn at_the_greatest_depth<T: Tested>() -> Outcome {
    let queue = eager_queue(AMPLE_BYTES)?;
    for (k, emulated) in [(1 << 16, 1), ((1 << 16) + 1, 0)] {
        let trial = trials::<T>([9, 10, k]).swap_remove(0);
        let before = counts(&queue)?;
        let error = trial.worst_error(&product(&queue, &trial, [RowMajor, ColMajor])?);
        assert!(error <= 1.0, "{error} at k = {k}");
        assert_eq!(counts(&queue)?, [before[0] + emulated, 0]);
    }
    Ok(())
}

/// A workspace that holds only some blocks gives the same bits as one that holds all.
fn in_blocks<T: Tested>() -> Outcome {
    let trial = trials::<T>([900, 700, 300]).swap_remove(0);
    let whole = product(&eager_queue(AMPLE_BYTES)?, &trial, [ColMajor, RowMajor])?;
    // A plane of a block of 256 by 256 and of its factors, then room for more and for all of A.
    let planes = size_of::<T>() / 4 * 15 / 2;
    for plane_bytes in [290_000, 500_000, 760_000] {
        let queue = eager_queue(planes * plane_bytes)?;
        assert!(product(&queue, &trial, [ColMajor, RowMajor])? == whole);
        assert_eq!(counts(&queue)?, [1, 0]);
    }
    let cramped = eager_queue(100_000)?;
    assert!(
        product(&cramped, &trial, [RowMajor; 2])?
            == product(&device().queue()?, &trial, [RowMajor; 2])?
    );
    assert_eq!(counts(&cramped)?, [0, 0]);
    Ok(())
}

/// gemm's own property: any layout, conjugation, scalars and margins.
fn any_call<T: Tested>(draw: &mut Draw, queue: &Queue) -> Outcome {
    internal::always_emulate(queue, AMPLE_BYTES)?;
    let sizes = [400; 3].map(|most| draw.size(most));
    Ok(properties::gemm::<T>(draw, &OnDevice(queue), sizes, None)?)
}

macro_rules! for_each_type {
    ($($name:ident: $type:ty),+) => {$(
        #[test]
        #[ignore = "needs a device"]
        fn $name() -> Outcome {
            if !can_emulate() {
                let queue = device().queue()?;
                queue.allow_emulation(true)?;
                kernels::gemm::<$type>(&queue, [70, 70, 300], (ColMajor, ColMajor, true))?;
                assert_eq!(counts(&queue)?, [0, 0]);
                return Ok(());
            }
            check(40, any_call::<$type>);
            hard_inputs::<$type>()?;
            at_the_greatest_depth::<$type>()?;
            in_blocks::<$type>()
        }
    )+};
}
for_each_type!(in_f32: f32, in_f64: f64, in_c32: c32, in_c64: c64);

#[test]
#[ignore = "needs a device"]
fn huge_products_are_emulated_only_while_that_is_allowed() -> Outcome {
    let queue = &device().queue()?;
    let mut emulated = Vec::new();
    for (allows, sizes) in
        [(false, [4100; 3]), (true, [100; 3]), (true, [4100; 3]), (false, [4100; 3])]
    {
        queue.allow_emulation(allows)?;
        kernels::gemm::<f32>(queue, sizes, (ColMajor, RowMajor, true))?;
        emulated.push(counts(queue)?[0]);
    }
    assert_eq!(emulated, if can_emulate() { [0, 0, 1, 1] } else { [0; 4] });
    Ok(())
}

/// Reaches every kernel of emulation, with more tiles than a device has multiprocessors.
pub fn every_kernel(queue: &Queue) -> Outcome {
    if can_emulate() {
        internal::always_emulate(queue, AMPLE_BYTES)?;
        let all = [
            kernels::gemm::<f32>,
            kernels::gemm::<f64>,
            kernels::gemm::<c32>,
            kernels::gemm::<c64>,
        ];
        all.iter().zip(forms()).try_for_each(|(gemm, form)| gemm(queue, [700, 1100, 530], form))?;
        assert_eq!(counts(queue)?, [4, 0]);
    }
    Ok(())
}
