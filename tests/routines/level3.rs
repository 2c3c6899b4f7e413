//! Level 3.

use ferroblas_host::Uplo;
use ferroblas_testkit::check::Verdict;
use ferroblas_tests::{Draw, Host, Tested, for_types, properties};

for_types!(150, gemm);
for_types!(60, gemmtr, symm, rank_k, triangular, geam, dgmm);
for_types!(8, gemm_with_long_sides);

fn gemm<T: Tested>(draw: &mut Draw) -> Verdict {
    let sizes = [(); 3].map(|()| draw.size(200));
    properties::gemm::<T>(draw, &Host, sizes, None)
}

/// Reaches the plans that stream an operand, and the second block in each direction.
fn gemm_with_long_sides<T: Tested>(draw: &mut Draw) -> Verdict {
    let longest = draw.pick(&[[3000, 12, 400], [12, 3000, 400], [20, 20, 9000], [1500, 40, 900]]);
    let sizes = longest.map(|most| draw.size(most)).map(|size| size.max(1));
    let far = draw.pick(&[false, true]) && !draw.has_tiny_blocks();
    let sizes = [0, 1, 2].map(|at| if far { longest[at] - sizes[at] / 2 } else { sizes[at] });
    properties::gemm::<T>(draw, &Host, sizes, None)
}

fn gemmtr<T: Tested>(draw: &mut Draw) -> Verdict {
    let uplo = draw.pick(Uplo::ALL);
    let [n, k] = [200, 700].map(|most| draw.size(most));
    properties::gemm::<T>(draw, &Host, [n, n, k], Some(uplo))
}

fn symm<T: Tested>(draw: &mut Draw) -> Verdict {
    properties::symm::<T>(draw, &Host, 450)
}

fn rank_k<T: Tested>(draw: &mut Draw) -> Verdict {
    let sizes = [200, 200].map(|most| draw.size(most));
    properties::rank_k::<T>(draw, &Host, sizes)
}

fn triangular<T: Tested>(draw: &mut Draw) -> Verdict {
    properties::triangular::<T>(draw, &Host, 300)
}

fn geam<T: Tested>(draw: &mut Draw) -> Verdict {
    let sizes = [1200, 100].map(|most| draw.size(most));
    properties::geam::<T>(draw, &Host, sizes)
}

fn dgmm<T: Tested>(draw: &mut Draw) -> Verdict {
    properties::dgmm::<T>(draw, &Host, 1200)
}
