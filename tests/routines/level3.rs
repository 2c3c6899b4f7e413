//! Level 3.

use crate::Tested;
use ferroblas_host as host;
use ferroblas_testkit::{Part, check::Product, check::Verdict};
use ferroblas_tests::{Draw, for_types, quietly};

for_types!(200, gemm);
for_types!(10, gemm_with_long_sides);

fn gemm_of<T: Tested>(draw: &mut Draw, [m, n, k]: [usize; 3]) -> Verdict {
    let (alpha, beta) = (draw.scalar::<T>(), draw.scalar::<T>());
    let (a, b, c) = (draw.general(m, k), draw.general(k, n), draw.general::<T>(m, n));
    let (sa, sb) = (draw.factor(alpha, &a, Part::ALL), draw.factor(alpha, &b, Part::ALL));
    let mut sc = draw.scaled(beta, &c, Part::ALL);
    quietly(|| host::gemm(alpha, sa.view(), sb.view(), beta, sc.view_mut()))?;
    Product::new(alpha, &a, &b).plus(beta, &c).check(&sc.read()?)
}

fn gemm<T: Tested>(draw: &mut Draw) -> Verdict {
    let sizes = [(); 3].map(|()| draw.size(200));
    gemm_of::<T>(draw, sizes)
}

/// Reaches the plans that stream an operand, and the second block in each direction.
fn gemm_with_long_sides<T: Tested>(draw: &mut Draw) -> Verdict {
    let longest = draw.pick(&[[3000, 12, 400], [12, 3000, 400], [20, 20, 9000], [1500, 40, 900]]);
    let sizes = longest.map(|most| draw.size(most)).map(|size| size.max(1));
    let far = draw.pick(&[false, true]) && !draw.has_tiny_blocks();
    gemm_of::<T>(
        draw,
        [0, 1, 2].map(|at| if far { longest[at] - sizes[at] / 2 } else { sizes[at] }),
    )
}
