//! Reference LAPACK's own tests, from Debian's liblapack-test. They exit with 0 even if they fail,
//! so their reports are searched for failures.

use crate::{debian, scratch_with_our_blas};
use ferroblas_host::Isa;
use xshell::cmd;

/// The reference BLAS passes 472 groups. With fused multiply-adds, a few test ratios exceed their
/// thresholds.
const MIN_PASSED: usize = 462;

/// Each tester with each of its inputs.
fn runs() -> Vec<(String, String)> {
    let mut runs =
        vec![("xlintstds".into(), "dstest".into()), ("xlintstzc".into(), "zctest".into())];
    for p in "sdcz".chars() {
        runs.push((format!("xlintst{p}"), format!("{p}test")));
        runs.push((format!("xlintstrf{p}"), format!("{p}test_rfp")));
        let shared = "nep sep se2 svd glm gqr gsv csd lse".split(' ').map(String::from);
        let own =
            "ec ed gg gd sb sg bal bak gbal gbak bb".split(' ').map(|name| format!("{p}{name}"));
        runs.extend(shared.chain(own).map(|input| (format!("xeigtst{p}"), input)));
    }
    runs
}

/// The lines of a report that tell of a failure.
pub fn failures(report: &str) -> impl Iterator<Item = &str> {
    let words = ["fail", "***", "returned info", "error code"];
    report.lines().filter(move |line| words.iter().any(|word| line.to_lowercase().contains(word)))
}

#[test]
fn the_suite_passes_but_for_the_listed_rounding_misses() {
    let (shell, _folder) = scratch_with_our_blas(&debian("lapack/xlintstd"));
    // Which ratios cross a threshold depends on the order of the sums, so the list is for one ISA.
    assert!(Isa::Avx2.is_available(), "the list of misses is for AVX2");
    shell.set_var("FERROBLAS_ISA", "avx2");
    let known: Vec<_> =
        include_str!("lapack-misses.txt").lines().filter(|line| line.starts_with('x')).collect();
    let mut passed = 0;
    let mut error_exits = 0;
    let mut unknown = Vec::new();
    for (name, input) in runs() {
        let program = debian("lapack").join(&name);
        let text = debian(&format!("lapack/{input}.in"));
        let report = cmd!(shell, "{program}")
            .stdin(shell.read_file(text).unwrap())
            .ignore_stderr()
            .read()
            .unwrap();
        passed += report.matches("passed the threshold").count();
        error_exits += report.matches("passed the tests of the error exits").count();
        for line in failures(&report) {
            let miss = format!(
                "{name} {input}: {}",
                line.split_whitespace().collect::<Vec<_>>().join(" ")
            );
            if !known.contains(&miss.as_str()) {
                unknown.push(miss);
            }
        }
    }
    println!("LAPACK: {passed} groups passed, and {error_exits} groups of error exits");
    assert!(unknown.is_empty(), "{}", unknown.join("\n"));
    assert!(passed >= MIN_PASSED && error_exits > 0);
}
