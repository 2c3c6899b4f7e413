//! `ferroblas stress`, on the host and on a device.

use crate::{run_with, temporary};
use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

/// A short test. Its product is so small that a burst delayed by `--inject slow` falls below 0.002
/// Gflop/s, while any machine is otherwise far above that.
const SHORT: &str = "--size 64 --calls 1 --duration 2 --window 0.2";

/// The exit status, and our JSON.
pub fn stress(flags: &str, input: &[u8]) -> (i32, Value) {
    let run = run_with(&[], &format!("stress --json - {flags}"), input);
    (run.status, serde_json::from_str(&run.out).unwrap_or_else(|_| panic!("{}", run.err)))
}

fn outcome(device: &str, flags: &str) -> (i32, String) {
    let (status, json) = stress(&format!("--device {device} {flags}"), b"");
    let run = &json["runs"][0];
    assert_eq!((&run["device"], &json["passed"]), (&device.into(), &(status == 0).into()));
    (
        status,
        format!("{}: {}", run["verdict"].as_str().unwrap(), run["reason"].as_str().unwrap_or("")),
    )
}

fn assert_fails((status, outcome): (i32, String), words: &[&str]) {
    assert!(status == 1 && words.iter().all(|word| outcome.contains(word)), "{status}, {outcome}");
}

fn passes_in_every_type(device: &str) {
    for kind in ["f64 --data sines", "f32", "f16 --data integers", "bf16"] {
        let flags = format!("--size 70,50,900 --duration 0.2 --type {kind}");
        assert_eq!(outcome(device, &flags), (0, "passed: ".into()));
    }
}

fn misses_a_target(device: &str) {
    assert_fails(outcome(device, &format!("{SHORT} --target 1e9")), &["slow: no window reached"]);
}

fn fails_a_sag_that_the_peak_hides(device: &str) {
    let sagging = format!("{SHORT} --target 0.002 --inject slow");
    assert_fails(outcome(device, &sagging), &["slow: ", "windows were under 0.00190"]);
    assert_eq!(outcome(device, &format!("{sagging} --verdict peak")).0, 0);
}

fn catches_one_bit(device: &str) {
    for kind in ["f64", "bf16"] {
        let words = [
            "wrong: burst ",
            " s, injected: row 21, column 32 ",
            "(bits 0x1 differ); wrong entries: 1",
        ];
        assert_fails(outcome(device, &format!("{SHORT} --type {kind} --inject bit")), &words);
    }
}

fn reports_so_far_when_interrupted(device: &str) {
    let picture = temporary(&format!("interrupted-{device}.svg"));
    let mut child = Command::new(env!("CARGO_BIN_EXE_ferroblas"))
        .args(
            format!("stress -d {device} --size 64 --window 0.1 --duration 9999 --svg {picture}")
                .split(' '),
        )
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("Gflop/s")));
    // SAFETY: the process is our child, and has not been waited for.
    assert_eq!(unsafe { libc::kill(child.id() as i32, libc::SIGINT) }, 0);
    let output = child.wait_with_output().unwrap();
    let table = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.code() == Some(3) && table.contains("| INTERRUPTED |"), "{table}");
    assert!(std::fs::read_to_string(picture).unwrap().contains("<circle"));
}

macro_rules! on_both {
    ($($name:ident),+) => {$(
        mod $name {
            #[test]
            fn on_the_host() {
                super::$name("host");
            }

            #[test]
            #[ignore = "needs a device"]
            fn on_a_device() {
                super::$name(&std::env::var("FERROBLAS_TEST_DEVICE").unwrap());
            }
        }
    )+};
}

on_both!(
    passes_in_every_type,
    misses_a_target,
    fails_a_sag_that_the_peak_hides,
    catches_one_bit,
    reports_so_far_when_interrupted
);

#[test]
#[ignore = "needs a device"]
fn a_device_that_hangs_fails_while_another_finishes() {
    let device = std::env::var("FERROBLAS_TEST_DEVICE").unwrap();
    let (status, json) =
        stress(&format!("-d {device},host {SHORT} --inject hang --timeout 5"), b"");
    let [hung, other] = [0, 1].map(|at| &json["runs"][at]);
    assert_eq!(
        (status, &hung["verdict"], &other["verdict"]),
        (1, &"failed".into(), &"passed".into())
    );
    assert!(hung["reason"].as_str().unwrap().starts_with("it hung"));
}

#[test]
fn what_cannot_run_is_refused_at_once() {
    for (flags, status, message) in [
        ("--size 1,2", 2, "one number or three"),
        ("--size 0", 2, "0 is not in"),
        ("--type c32", 2, "expected f64, f32, f16 or bf16"),
        ("--duration nan", 2, "expected a number"),
        ("--json no-such-folder/a.json", 2, "cannot write"),
        ("--size 200000000000000", 3, "of the host's memory"),
        ("--inject slow", 2, "needs a target"),
        ("--vendor", 3, "only CUDA and HIP"),
        ("--device cuda:99", 3, "cuda:99: no "),
        ("--device 99", 3, "there is no GPU 99"),
    ] {
        let run = run_with(&[], &format!("stress --device host {flags}"), b"");
        assert!(run.status == status && run.err.contains(message), "{flags}: {}", run.err);
    }
}
