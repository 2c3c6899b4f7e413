//! The program as a user runs it.

mod census;
mod client;
mod configuration;
mod drivers;
mod logs;
mod node;
mod outputs;
mod peers;
mod released;
mod shell;
mod stress;

use ferroblas_host::counters::Profile;
use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

struct Run {
    status: i32,
    out: String,
    err: String,
}

fn run_with(variables: &[(&str, &str)], arguments: &str, input: &[u8]) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferroblas"));
    command.args(arguments.split_whitespace()).envs(variables.iter().copied());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    // Vulkan's validation layer says on standard output where its log is.
    let is_ours = |line: &&str| !line.starts_with("Validation Layer Info - Logging");
    let out = out.split_inclusive('\n').filter(is_ours).collect();
    Run { status: output.status.code().unwrap(), out, err }
}

fn replay(input: &[u8]) -> Run {
    run_with(&[], "bench --replay - --csv -v -i 1 -j 0 --rounds 1", input)
}

/// The case and the check of each line of CSV.
fn results(run: &Run) -> Vec<String> {
    let fields = run.out.lines().skip(1).map(|line| line.split(',').collect::<Vec<_>>());
    fields.map(|fields| format!("{} {}", fields[0].trim_matches('"'), fields[6])).collect()
}

#[test]
fn info_follows_the_environment() {
    let variables =
        [("FERROBLAS_ISA", "Scalar"), ("FERROBLAS_NUM_THREADS", ""), ("OMP_NUM_THREADS", "5,2")];
    let info = run_with(&variables, "info", b"");
    assert!(
        info.out.contains("ISA        scalar") && info.out.contains("threads    5"),
        "{}",
        info.out
    );
    let info = run_with(&[("FERROBLAS_NUM_THREADS", "3"), ("OMP_NUM_THREADS", "5")], "info", b"");
    assert!(info.out.contains("threads    3"), "{}", info.out);
    for name in ["FERROBLAS_ISA", "FERROBLAS_NUM_THREADS"] {
        let refused = run_with(&[(name, "many")], "info", b"");
        assert!(refused.status == 2 && refused.err.contains(name), "{}", refused.err);
    }
}

#[test]
fn info_as_json_says_what_the_table_says() {
    let variables = [("FERROBLAS_ISA", "scalar"), ("FERROBLAS_NUM_THREADS", "3")];
    let json: serde_json::Value = run_with(&variables, "info --json", b"").out.parse().unwrap();
    assert_eq!((&json["isa"], &json["threads"]), (&"scalar".into(), &3.into()));
    let table = run_with(&variables, "info", b"").out;
    let devices = json["devices"].as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap());
    let absent = json["unavailable_backends"].as_object().unwrap().keys().map(String::as_str);
    let listed = table.lines().skip(5).filter(|line| !line.starts_with(' '));
    let listed = listed.map(|line| line.split(' ').next().unwrap());
    assert_eq!(devices.chain(absent).collect::<BTreeSet<_>>(), listed.collect());
}

#[test]
fn a_case_takes_hipblas_flags() {
    let flags = "-f gemm -r f64_c --transposeA c -m 9 -n 8 --sizek 7 --alpha -1e-1 \
                 --betai -2 --lda 3 --ldc 12";
    for verify in ["--verify", "-v 1"] {
        let bench = run_with(&[], &format!("bench {verify} {flags} --csv --rounds 1"), b"");
        assert_eq!((bench.status, results(&bench)), (0, vec!["zgemm CN 9x8x7 ldc=12 ok".into()]));
        assert!(bench.err.contains("lda is raised from 3 to 7"), "{}", bench.err);
    }
}

#[test]
fn bad_usage_is_status_2_and_a_missing_peer_3() {
    for (arguments, status, message) in [
        ("bench", 2, "--function"),
        ("bench -f gem", 3, "there is no routine gem for f32"),
        ("bench -f gemm -r i4_r", 3, "there is no type i4_r"),
        ("bench -f gemv -r i8_r", 3, "there is no routine gemv for i8"),
        ("bench -f gemm -r i32_r", 3, "there is no matmul of i32 by i32"),
        ("bench -f matmul --bias_vector banana", 3, "--bias_vector takes 0 or 1, not banana"),
        ("bench -f matmul --activation_type", 3, "--activation_type needs a name"),
        ("bench -f trsm --bias_vector", 3, "only matmul has scales"),
        ("bench --yaml cases.yaml", 3, "no reader for --yaml"),
        ("bench -f set_get_vector", 3, "needs a GPU"),
        ("bench -f gemm --start 9 --end 3", 2, "--end is before --start"),
        ("bench -f gemm --flush_memory_size 999999999999999", 3, "not enough memory for"),
        ("bench -f gemm --svg no-such-folder/a.svg", 2, "cannot write"),
        ("bench -f gemm -m -4", 2, "-4"),
        ("bench -f gemm --transposeA X", 2, "expected N, T, C"),
        ("bench --replay no-such-file", 2, "cannot read no-such-file"),
        ("bench -f gemm --device gpu", 2, "expected host, cuda:N"),
        ("bench -f gemm --device cuda:99", 3, "cuda:99: no "),
        ("bench -f gemm --peer cublas", 3, "needs --device"),
        ("bench -f gemm --peer other", 2, "NAME=LIBRARY"),
        ("bench -f gemm --peer other=no-such-library", 3, "cannot load no-such-library"),
        ("bench -f gemm -m 2000000000 -n 2000000000 -k 2000000000", 3, "not enough memory"),
    ] {
        let bench = run_with(&[], arguments, b"");
        assert!(
            bench.status == status && bench.err.contains(message),
            "{arguments}: {}",
            bench.err
        );
    }
}

#[test]
fn replay_reads_logs_and_scripts_however_they_were_saved() {
    let text = "#!/bin/sh\n\n./rocblas-bench -f gemm -r s -m 3 -n 4 \\\n  -k 5 --algo 0  # a note\n\
                -f 'gemm_ex' --a_type d --compute_type d -m 0 -n 2 -k 2 \
                --initialization random_int\n";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    for bytes in [text.into(), windows, utf16] {
        assert_eq!(results(&replay(&bytes)), ["sgemm NN 3x4x5 ok", "dgemm NN 0x2x2 ok"]);
    }
}

#[test]
fn replay_names_a_bad_line_and_runs_around_an_unsupported_one() {
    let bad = replay(b"-f gemm\n-f gemm -m four\n");
    assert!(bad.status == 2 && bad.out.is_empty() && bad.err.contains("-:2: "), "{}", bad.err);
    let partly = replay(b"-f syevd\n-f gemm -m 2 -n 2 -k 2\n");
    assert_eq!((partly.status, results(&partly)), (3, vec!["sgemm NN 2x2x2 ok".into()]));
    assert!(partly.err.contains("-:1: there is no routine syevd"), "{}", partly.err);
}

/// The larger suites are run in `tests/outside`, which has an optimised build of the program.
#[test]
fn the_small_suite_verifies() {
    let bench = run_with(&[], "bench --suite small -v -i 1 -j 0 --rounds 1", b"");
    assert_eq!(bench.status, 0, "{}", bench.err);
    assert!(bench.out.matches(" ok ").count() >= 24, "{}", bench.out);
}

/// Lines for every routine in every type.
fn every_routine() -> Vec<String> {
    let flags = "-m 21 -n 17 -k 5 --kl 2 --ku 3 --alpha 0.5 --alphai 1 --beta -2 \
                 --incx 2 --incy -1 --batch 15";
    let mut lines = Vec::new();
    for &routine in ferroblas_flops::Routine::ALL {
        let types = match routine.as_str() {
            "dsdot" | "sdsdot" => "s",
            "rotm" | "rotmg" => "s d",
            "gemm" | "gemv" | "axpy" | "dot" => "s d c z h bf16_r",
            "matmul" => "s h bf16_r i8_r f8_r",
            _ => "s d c z",
        };
        let forms: &[&str] =
            if routine.level() == 3 { &["", "_batched", "_strided_batched"] } else { &[""] };
        let name = routine.as_str();
        for (ty, form) in types.split(' ').flat_map(|ty| forms.iter().map(move |form| (ty, form))) {
            let takes_adjoint = ["gels", "ormqr", "unmqr"].contains(&name) && "cz".contains(ty);
            let transposed = if name.starts_with("her") || takes_adjoint { "C" } else { "T" };
            // Without a scale, matmul would be timed as gemm, or want an integer alpha.
            let own = if name == "matmul" { "--scaleA 2 --c_type s " } else { "" };
            let line = format!("-f {routine}{form} -r {ty} {own}{flags}");
            lines.push(format!("{line} --transposeA {transposed} --side R --uplo L --diag U"));
            lines.push(line);
        }
    }
    lines.push(format!("-f dotc -r z {flags}"));
    lines.push(format!("-f gemm_strided_batched_ex --a_type h --c_type s --stride_b 0 {flags}"));
    lines
}

#[test]
fn every_routine_runs_and_verifies_in_every_type() {
    let mut lines = every_routine();
    // The complex forms of these have no BLAS symbol, so their batches are loops of Rust calls.
    for routine in ["symv", "sbmv", "spmv", "syr", "syr2", "spr", "spr2"] {
        lines.push(format!("-f {routine}_strided_batched -r z -n 9 -k 2 --batch 4"));
    }
    let bench = replay(lines.join("\n").as_bytes());
    assert_eq!(bench.status, 0, "{}", bench.err);
    assert_eq!(
        results(&bench).iter().filter(|result| result.ends_with(" ok")).count(),
        lines.len()
    );
}

#[test]
#[ignore = "needs a device"]
fn every_routine_of_a_device_runs_and_verifies() {
    let device = std::env::var("FERROBLAS_TEST_DEVICE").unwrap();
    let peer =
        std::env::var("FERROBLAS_TEST_PEER").map_or(String::new(), |it| format!("--peer {it}"));
    let mut lines = every_routine();
    let batches = |line: &String| {
        ["_batched -r", "_strided_batched -r"].map(|form| line.replacen(" -r", form, 1))
    };
    let singles = lines.iter().filter(|line| !line.contains("_batched"));
    lines.extend(singles.flat_map(batches).collect::<Vec<_>>());
    let lines = Vec::from_iter(BTreeSet::from_iter(lines));
    let arguments =
        format!("bench --replay - --csv -v -i 1 -j 0 --rounds 1 --device {device} {peer} --jobs 2");
    let bench = run_with(&[], &arguments, lines.join("\n").as_bytes());
    let refused = bench.err.matches("only the host has this routine").count();
    let ours =
        bench.out.lines().filter(|line| line.contains("\"ferroblas\"") && line.contains(",ok,"));
    // The host alone has dsdot and sdsdot.
    let expected = (3, lines.len() - refused, 12);
    assert_eq!((bench.status, ours.count(), refused), expected, "{}", bench.err);

    let check = run_with(&[], &format!("bench --suite check -f tbsv --device {device}"), b"");
    let has_all = [&*device, " from /", "All 16 cases are right"].map(|it| check.out.contains(it));
    assert!(check.status == 0 && has_all == [true; 3], "{}{}", check.out, check.err);
}

#[test]
fn the_check_sums_up_and_lists_what_failed() {
    let check = run_with(&[], "bench --suite check -f gbmv_batched", b"");
    assert!(check.status == 0 && check.out.contains("All 8 cases are right."), "{}", check.out);
    assert!(check.out.starts_with(concat!("ferroblas ", env!("CARGO_PKG_VERSION"), " on ")));
    let idle = peers::mock("checked", "none");
    let failed = run_with(&[], &format!("bench --suite check -f gemm_batched {idle}"), b"");
    let is_listed = failed.out.contains("\n  -f gemm_batched -r f32 -m 21 ");
    assert!(failed.status == 1 && is_listed, "{}", failed.out);
    assert_eq!(run_with(&[], "bench --suite check --suite small", b"").status, 2);
}

/// A path for a test's own file.
fn temporary(name: &str) -> String {
    format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"))
}

#[test]
fn every_routine_is_counted_once_as_it_was_called_and_replays_as_itself() {
    let saved = temporary("every.json");
    let lines = every_routine().join("\n");
    let count = |flags: &str, input: &[u8]| {
        let _ = std::fs::remove_file(&saved);
        let arguments = format!("bench --replay - --csv -i 1 -j 0 --rounds 1 {flags}");
        let bench = run_with(&[("FERROBLAS_PROFILE", &saved)], &arguments, input);
        assert_eq!(bench.status, 0, "{}", bench.err);
        let text = std::fs::read_to_string(&saved).unwrap();
        (results(&bench), Profile::from_json(&text).unwrap(), text)
    };
    let (cases, first, text) = count("", lines.as_bytes());
    assert_eq!(first.total().calls, cases.len() as u64);
    // The bench names a case by the arguments that it passes, and the counters by the views.
    let head = |label: &str| {
        let words = label.split(' ').take_while(|word| !word.contains(['=', '-']) && *word != "to");
        let words: Vec<_> = words.collect();
        words.join(" ")
    };
    let calls = |profile: &Profile| -> BTreeSet<_> {
        profile.rows().iter().map(|row| row.call.unwrap()).collect()
    };
    // Conjugating a real matrix only transposes it.
    let real = |case: &str| match case.starts_with(['s', 'd']) {
        true => case.replace('C', "T"),
        false => case.into(),
    };
    assert_eq!(
        calls(&first).iter().map(|call| head(&call.to_string())).collect::<BTreeSet<_>>(),
        cases.iter().map(|case| head(&real(case))).collect()
    );
    assert_eq!(calls(&count("--shapes 9999", text.as_bytes()).1), calls(&first));
}

/// A profile with a dot product of each length `n` in `lengths`, called `n` times for `n` ns in
/// all.
fn dots(lengths: std::ops::Range<usize>) -> String {
    let row = |n| {
        format!(
            r#"{{"device":"host","routine":"dot","element":"f64","arguments":{{"n":{n}}},
                "calls":{n},"flops":{n},"bytes":{n},"nanoseconds":{n}}}"#
        )
    };
    let rows = lengths.map(row).collect::<Vec<_>>().join(",");
    format!(r#"{{"format":"ferroblas-profile","version":1,"rows":[{rows}]}}"#)
}

#[test]
fn a_replay_weighs_each_case_and_keeps_the_work_of_similar_shapes() {
    let bench =
        run_with(&[], "bench --replay - --csv --rounds 1 --shapes 2", dots(32..66).as_bytes());
    assert!(bench.err.contains("1 cases stand for 32 similar ones"), "{}", bench.err);
    let lines: Vec<Vec<_>> =
        bench.out.lines().skip(1).map(|line| line.split(',').collect()).collect();
    let cases: Vec<_> = lines.iter().map(|line| (line[0].trim_matches('"'), line[7])).collect();
    assert_eq!(cases, [("ddot 65", "65"), ("ddot 64", "64"), ("ddot 49", "1529"), ("total", "")]);
    let number = |line: usize, field: usize| lines[line][field].parse::<f64>().unwrap();
    let weighed: f64 = (0..3).map(|line| number(line, 3) * number(line, 7)).sum();
    assert!((weighed - number(3, 3)).abs() < 1658.0 * 1e-4, "{}", bench.out);
}

#[test]
fn saved_profiles_are_merged_converted_and_drawn() {
    let first = temporary("first.json");
    let picture = temporary("picture.svg");
    std::fs::write(&first, dots(3..5)).unwrap();
    let show =
        |flags: &str| run_with(&[], &format!("profile {first} - {flags}"), dots(4..6).as_bytes());
    let lines =
        "-f dot -r d -n 4 --calls 8\n-f dot -r d -n 5 --calls 5\n-f dot -r d -n 3 --calls 3\n";
    assert_eq!(show("--lines -").out, lines);
    assert_eq!(Profile::from_json(&show("--save -").out).unwrap().total().calls, 16);
    assert!(show(&format!("--top 1 --svg {picture}")).out.contains("\n2 more "));
    let svg = std::fs::read_to_string(picture).unwrap();
    assert!(svg.contains("ddot") && svg.matches("<circle").count() == 3, "{svg}");
}

#[test]
fn a_bad_profile_or_output_is_status_2() {
    let whole = dots(1..3);
    for (text, message) in [
        (&whole[..100], "cut short"),
        ("{\"events\": []}", "not a ferroblas profile"),
        (&whole.replace("\"version\":1", "\"version\":7"), "format version 7"),
    ] {
        for arguments in ["profile -", "bench --replay -"] {
            let refused = run_with(&[], arguments, text.as_bytes());
            assert!(refused.status == 2 && refused.err.contains(message), "{}", refused.err);
        }
    }
    let refused = run_with(&[], "profile --save no-such-folder/calls.json -- true", b"");
    assert!(refused.status == 2 && refused.err.contains("cannot write"), "{}", refused.err);
}

#[test]
fn a_long_band_is_timed_and_a_total_without_a_case_says_so() {
    let lines = b"-f tbsv -r d -n 300000 -k 2 --calls 2\n-f syevd --calls 1";
    let bench = run_with(&[], "bench --replay - --csv --rounds 1", lines);
    assert_eq!(results(&bench), ["dtbsv UNN 300000x2 -", "partial total -"]);
}

#[test]
fn a_long_band_is_verified_in_memory_proportional_to_the_band() {
    // As a dense matrix, each would take 12.8 GB.
    let line = |name| format!("-f {name} -r d -m 40000 -n 40000 -k 2 --kl 1 --ku 2\n");
    let bench = replay(["gbmv", "sbmv", "tbmv", "tbsv"].map(line).concat().as_bytes());
    assert_eq!((bench.status, bench.out.matches(",ok,").count()), (0, 4), "{}", bench.err);
}
