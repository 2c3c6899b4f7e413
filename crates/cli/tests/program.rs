//! The program as a user runs it.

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
        ("bench -f gem", 2, "there is no routine gem for f32"),
        ("bench -f gemm -r i8_r", 2, "i8_r: unknown element type"),
        ("bench -f gemm -m -4", 2, "-4"),
        ("bench -f gemm --transposeA X", 2, "expected N, T, C"),
        ("bench --replay no-such-file", 2, "cannot read no-such-file"),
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
    let partly = replay(b"-f getrf\n-f gemm -m 2 -n 2 -k 2\n");
    assert_eq!((partly.status, results(&partly)), (3, vec!["sgemm NN 2x2x2 ok".into()]));
    assert!(partly.err.contains("-:1: there is no routine getrf"), "{}", partly.err);
}

#[test]
fn the_built_in_suites_verify() {
    let bench = run_with(
        &[],
        "bench --suite quick --suite small --suite large --suite vector -v -i 1 -j 0 --rounds 1",
        b"",
    );
    assert_eq!(bench.status, 0, "{}", bench.err);
    assert!(bench.out.matches(" ok ").count() >= 80, "{}", bench.out);
}

#[test]
fn a_peer_with_a_wrong_answer_is_status_1() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    let (source, library) = (folder.join("idle.rs"), folder.join("idle.so"));
    std::fs::write(&source, "#[no_mangle] pub extern \"C\" fn sgemm_() {}").unwrap();
    let rustc = Command::new("rustc")
        .arg("--crate-type=cdylib")
        .arg(&source)
        .arg("-o")
        .arg(&library)
        .status();
    assert!(rustc.unwrap().success());
    let mut bench = Command::new(env!("CARGO_BIN_EXE_ferroblas"));
    bench.args([
        "bench",
        "-f",
        "gemm",
        "-v",
        "--rounds=1",
        &format!("--peer=idle={}", library.display()),
    ]);
    let output = bench.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("on idle: 16384 of 16384"));
}

#[test]
fn every_routine_runs_and_verifies_in_every_type() {
    let flags = "-m 21 -n 17 -k 5 --kl 2 --ku 3 --alpha 0.5 --alphai 1 --beta -2 \
                 --incx 2 --incy -1 --batch 15";
    let mut lines = Vec::new();
    for &routine in ferroblas_flops::Routine::ALL {
        let types = match routine.as_str() {
            "dsdot" | "sdsdot" => "s",
            "rotm" | "rotmg" => "s d",
            "gemm" | "gemv" | "axpy" | "dot" => "s d c z h bf16_r",
            _ => "s d c z",
        };
        let forms: &[&str] =
            if routine.level() == 3 { &["", "_batched", "_strided_batched"] } else { &[""] };
        let transposed = if routine.as_str().starts_with("her") { "C" } else { "T" };
        for (ty, form) in types.split(' ').flat_map(|ty| forms.iter().map(move |form| (ty, form))) {
            let line = format!("-f {routine}{form} -r {ty} {flags}");
            lines.push(format!("{line} --transposeA {transposed} --side R --uplo L --diag U"));
            lines.push(line);
        }
    }
    lines.push(format!("-f dotc -r z {flags}"));
    lines.push(format!("-f gemm_strided_batched_ex --a_type h --c_type s --stride_b 0 {flags}"));
    let bench = replay(lines.join("\n").as_bytes());
    assert_eq!(bench.status, 0, "{}", bench.err);
    assert_eq!(
        results(&bench).iter().filter(|result| result.ends_with(" ok")).count(),
        lines.len()
    );
}
