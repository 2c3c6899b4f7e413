//! Netlib's BLAS and CBLAS testers, from Debian's libblas-test. They exit with 0 whatever happens,
//! so their reports are searched for failures and their passes are counted.

use crate::{debian, dist, scratch_with_our_blas};
use std::collections::BTreeSet;
use xshell::cmd;

/// The number of passes that the testers report for the reference BLAS.
const PASSES: usize = 566;

/// Replaces the testers' sizes, which stop at 9, with ones that exercise full SIMD vectors, full
/// tiles and wide bands.
fn with_larger_sizes(input: &str) -> String {
    let line = |line: &str| match line.trim_end() {
        line if line.contains("NUMBER OF") => line.to_owned(),
        line if line.ends_with("VALUES OF N") => "1 4 13 18 35 63".into(),
        line if line.ends_with("VALUES OF K") => "0 1 5 33".into(),
        line => line.to_owned(),
    };
    input.lines().map(line).collect::<Vec<_>>().join("\n") + "\n"
}

fn run_all(variables: &[(&str, &str)], larger: bool) {
    let (shell, _folder) = scratch_with_our_blas(&debian("blas/xblat3d"));
    let mut report = String::new();
    for (letter, level) in "sdcz".chars().flat_map(|letter| [1, 2, 3].map(|level| (letter, level)))
    {
        let fortran = (format!("xblat{level}{letter}"), format!("{letter}blat{level}.in"));
        for (program, input) in
            [fortran, (format!("x{letter}cblat{level}"), format!("{letter}in{level}"))]
        {
            let read = || shell.read_file(debian("blas").join(input)).unwrap();
            let input = if level == 1 { String::new() } else { read() };
            let input = if larger && level > 1 { with_larger_sizes(&input) } else { input };
            let program = debian("blas").join(program);
            let tester = cmd!(shell, "{program}").envs(variables.iter().copied()).stdin(input);
            let output = tester.output().unwrap();
            // gfortran lists the floating-point flags that were raised when a program stops.
            report += &String::from_utf8_lossy(&[output.stdout, output.stderr].concat());
            report.push('\n');
        }
        if level > 1 {
            report += &shell.read_file(format!("{letter}blat{level}.out")).unwrap();
        }
    }
    let with = |words: &'static [&str]| {
        report.lines().filter(move |line| words.iter().any(|word| line.contains(word)))
    };
    // A warning of ours would mean that a setting was ignored.
    let alarms = &["FAIL", "FATAL", "SUSPECT", "ABANDON", "****", "IEEE_INVALID", "ferroblas:"];
    let failures: Vec<_> = with(alarms).take(40).collect();
    assert!(failures.is_empty(), "{variables:?}: {failures:#?}");
    assert_eq!(with(&["PASSED", "- PASS -"]).count(), PASSES, "{variables:?}");
    println!("netlib, {variables:?}, larger sizes {larger}: {PASSES} passes");
}

fn run_on_each_instruction_set(larger: bool) {
    for isa in ferroblas_tests::isas() {
        run_all(&[("FERROBLAS_ISA", isa.as_str())], larger);
    }
}

#[test]
fn the_testers_pass_at_stock_sizes() {
    run_on_each_instruction_set(false);
}

#[test]
fn the_testers_pass_at_larger_sizes() {
    run_on_each_instruction_set(true);
}

#[test]
fn the_testers_pass_with_tiny_blocks_and_two_threads() {
    run_all(&[("FERROBLAS_TEST_TINY_BLOCKS", "1"), ("FERROBLAS_NUM_THREADS", "2")], true);
}

#[test]
fn every_symbol_of_the_reference_is_there_and_again_with_64_bit_integers() {
    let (shell, _folder) = crate::scratch();
    let [theirs, ours] = [debian("blas/libblas.so.3"), dist("lib/libblas.so.3")].map(|library| {
        let listed = cmd!(shell, "nm --dynamic --defined-only --format=just-symbols {library}");
        listed.read().unwrap().lines().map(String::from).collect::<BTreeSet<_>>()
    });
    assert!(theirs.len() >= 324);
    let widened = theirs
        .iter()
        .filter(|name| name.starts_with(char::is_lowercase))
        .map(|name| if name.ends_with('_') { format!("{name}64_") } else { format!("{name}_64") });
    let missing: Vec<_> =
        theirs.iter().cloned().chain(widened).filter(|name| !ours.contains(name)).collect();
    assert!(missing.is_empty(), "{missing:?}");
}
