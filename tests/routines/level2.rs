//! Level 2, in dense, band and packed storage.

use ferroblas_testkit::check::Verdict;
use ferroblas_tests::{Draw, Host, Tested, for_types, properties};

for_types!(100, gemv, symv, trmv_and_trsv, ger, update);

on_host!(symv: 250, trmv_and_trsv: 250, update: 200);

fn gemv<T: Tested>(draw: &mut Draw) -> Verdict {
    let sizes = [300, 300].map(|most| draw.size(most));
    properties::gemv::<T>(draw, &Host, sizes)
}

fn ger<T: Tested>(draw: &mut Draw) -> Verdict {
    let sizes = [200, 200].map(|most| draw.size(most));
    properties::ger::<T>(draw, &Host, sizes)
}
