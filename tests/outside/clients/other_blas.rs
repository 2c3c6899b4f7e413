//! `ferroblas run`, and `ferroblas profile` on a BLAS that is not ours.

use super::{assert_called, client, count_calls};
use crate::profiling::{load, outcome};
use crate::{debian, dist, scratch};
use ferroblas_host::counters::{Call, Scaling};
use std::collections::BTreeMap;
use xshell::cmd;

#[test]
fn run_becomes_the_command_on_our_library() {
    let (shell, _folder) = scratch();
    let [file, include, system] =
        [client("product.c"), dist("include"), debian("blas/libblas.so.3")];
    cmd!(shell, "gcc {file} -I{include} {system} -o program").quiet().run().unwrap();
    // The loader would split this folder's name at the space.
    let spaced = shell.create_dir("a prefix").unwrap();
    cmd!(shell, "cp -r").args([dist("bin"), dist("lib")]).arg(&spaced).quiet().run().unwrap();
    for ferroblas in [dist("bin/ferroblas"), spaced.join("bin/ferroblas")] {
        count_calls(&shell);
        let (status, ..) = outcome(cmd!(shell, "{ferroblas} run -- sh -c './program && exit 7'"));
        assert_eq!(status, 7);
        assert_called(&shell, "dgemm");
    }
    let ferroblas = dist("bin/ferroblas");
    let parent = cmd!(shell, "{ferroblas} run sh -c 'echo $PPID'").read().unwrap();
    assert_eq!(parent, std::process::id().to_string());
    let (status, _, err) = outcome(cmd!(shell, "{ferroblas} run -- no-such-program"));
    assert!(status == 3 && err.contains("cannot run no-such-program"), "{err}");

    shell.remove_path(spaced.join("lib")).unwrap();
    let alone = spaced.join("bin/ferroblas");
    let (status, _, err) =
        outcome(cmd!(shell, "{alone} run -- true").env_remove("LD_LIBRARY_PATH"));
    assert!(status == 3 && err.contains("cargo xtask dist --prefix"), "{err}");
}

/// Netlib's CBLAS testers make calls of every kind, in both layouts. Where a view has one row,
/// column or diagonal, or alpha is zero, two descriptions of a call may both be right, so those are
/// left out.
#[test]
fn another_blas_has_its_calls_described_as_ours_has() {
    let (shell, _folder) = scratch();
    let ferroblas = dist("bin/ferroblas");
    shell.set_var("LD_LIBRARY_PATH", debian("blas"));
    for (tester, input) in [("xdcblat2", "din2"), ("xdcblat3", "din3"), ("xzcblat3", "zin3")] {
        let program = debian("blas").join(tester);
        // The tests of the error exits look at the reference's own variables.
        let input = shell.read_file(debian("blas").join(input)).unwrap();
        let without_errors = |line: &str| {
            if line.contains("ERROR EXITS") { "F\n".into() } else { format!("{line}\n") }
        };
        let input: String = input.lines().map(without_errors).collect();
        let calls = |flag: Option<&str>| -> BTreeMap<Call, u64> {
            let profile = cmd!(shell, "{ferroblas} profile {flag...} -o calls.json -- {program}");
            let report = profile.stdin(&input).ignore_stderr().read().unwrap();
            assert!(report.contains("PASSED") && !report.contains("FAIL"), "{report}");
            let rows = load(&shell, "calls.json").rows().into_iter();
            let is_plain = |call: &Call| {
                let is_band = ["gbmv", "sbmv", "tbmv", "tbsv"].contains(&call.routine.as_str());
                (!is_band || call.kl + call.ku + call.k > 0)
                    && call.n > 1
                    && call.m != 1
                    && call.k != 1
                    && call.alpha != Scaling::Zero
                    && call.cost().flops > 0
            };
            rows.map(|row| (row.call.unwrap(), row.totals.calls))
                .filter(|it| is_plain(&it.0))
                .collect()
        };
        let [ours, own] = [None, Some("--own")].map(calls);
        let differs = |(call, count): &(&Call, &u64)| ours.get(call) != Some(count);
        let different: Vec<_> = own
            .iter()
            .filter(differs)
            .map(|(call, count)| format!("{call}: {count}, and ours {:?}", ours.get(call)))
            .take(9)
            .collect();
        assert!(ours.len() > 500 && ours == own, "{tester}: {different:#?}");
    }
}

#[test]
fn a_named_blas_runs_the_calls_in_place_of_the_programs_own() {
    let (shell, _folder) = scratch();
    let ferroblas = dist("bin/ferroblas");
    let [file, include, system] =
        [client("product.c"), dist("include"), debian("blas/libblas.so.3")];
    cmd!(shell, "gcc {file} -I{include} {system} -o program").quiet().run().unwrap();
    shell
        .write_file("other.c", "#include <stdio.h>\nvoid cblas_dgemm(void) { puts(\"other\"); }")
        .unwrap();
    cmd!(shell, "gcc -shared -fPIC other.c -o libopenblas_mock.so").quiet().run().unwrap();
    let (status, out, err) = outcome(cmd!(
        shell,
        "{ferroblas} profile --library libopenblas_mock.so -o calls.json -- ./program"
    ));
    assert_eq!((status, out.as_str()), (1, "other\n"));
    assert!(err.contains("\ndgemm TN 1x1x2 ") && err.contains("profile is partial"), "{err}");
    assert!(load(&shell, "calls.json").bypassed_by().eq(["libopenblas"]));

    // If the program's own BLAS is ours, a call is not counted twice.
    for lib in [dist("lib"), debian("blas")] {
        let own = cmd!(shell, "{ferroblas} profile --own -o calls.json -- ./program");
        let (status, _, err) = outcome(own.env("LD_LIBRARY_PATH", lib));
        assert!(status == 0 && !err.contains("partial"), "{err}");
        assert_eq!(load(&shell, "calls.json").total().calls, 1);
    }
}
