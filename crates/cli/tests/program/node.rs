//! `ferroblas stress` as a cluster's node runs it: under limits, launchers and broken drivers.
#![cfg(target_os = "linux")]

use crate::{run_with, temporary};
use serde_json::Value;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

const PROGRAM: &str = env!("CARGO_BIN_EXE_ferroblas");

fn read_json(path: &str) -> Value {
    fs::read_to_string(path).unwrap().parse().unwrap()
}

#[test]
fn what_exceeds_a_ulimit_is_refused_and_the_rest_runs() {
    let report = temporary("ulimit.json");
    for limit in ["-v", "-d"] {
        for (flags, status, verdict) in [
            ("--size 5000", 3, "not_run"),
            ("--size 64", 0, "passed"),
            ("--size 300 --memory 90%", 0, "passed"),
        ] {
            let script = format!(
                "ulimit {limit} 400000; exec \"$0\" stress -d host --duration 0 {flags} --json \"$1\""
            );
            let mut shell = Command::new("sh");
            shell.args(["-c", &script, PROGRAM, &report]).env("FERROBLAS_NUM_THREADS", "2");
            let found = shell.output().unwrap().status.code();
            let run = &read_json(&report)["runs"][0];
            assert_eq!((found, &run["verdict"]), (Some(status), &verdict.into()), "{run}");
        }
    }
}

#[test]
fn no_worker_outlives_a_supervisor_that_is_killed() {
    let mut supervisor = Command::new(PROGRAM)
        .args("stress -d host --size 64 --window 0.1 --duration 1h".split(' '))
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut errors = BufReader::new(supervisor.stderr.take().unwrap());
    assert!(errors.by_ref().lines().any(|line| line.unwrap().contains("Gflop/s")));
    supervisor.kill().unwrap();
    supervisor.wait().unwrap();
    // The worker holds this pipe too, so it ends only when that is gone.
    let mut rest = String::new();
    errors.read_to_string(&mut rest).unwrap();
    assert!(rest.lines().all(|line| line.contains("Gflop/s")), "{rest}");
}

#[test]
fn each_of_several_tasks_writes_files_of_its_own_and_names_its_host() {
    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    for (variables, rank) in [
        (&[("OMPI_COMM_WORLD_RANK", "3"), ("OMPI_COMM_WORLD_SIZE", "4")][..], Some(3)),
        (&[("SLURM_PROCID", "0"), ("SLURM_STEP_NUM_TASKS", "2")], Some(0)),
        (&[("PMI_RANK", "0"), ("PMI_SIZE", "1")], None),
        // A batch script, which is not one of its job's tasks.
        (&[("SLURM_PROCID", "0"), ("SLURM_NTASKS", "8")], None),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let stem = folder.path().join("run").display().to_string();
        let flags =
            format!("stress -d host --size 32 --duration 0 --json {stem}.json --svg {stem}.svg");
        let run = run_with(variables, &flags, b"");
        let stem = rank.map_or(stem.clone(), |rank| format!("{stem}.rank{rank}"));
        let json = read_json(&format!("{stem}.json"));
        assert_eq!((json["host"].as_str(), json["rank"].as_u64()), (Some(host.trim()), rank));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
        for text in [run.out, fs::read_to_string(format!("{stem}.svg")).unwrap()] {
            assert_eq!(text.contains(&format!("Host {}, rank", host.trim())), rank.is_some());
        }
    }
}

/// Runs the default test with a CUDA driver whose `cuInit` has the body `init`, and no other.
fn with_driver(name: &str, init: &str) -> crate::Run {
    let folder = temporary(name);
    fs::create_dir_all(&folder).unwrap();
    let source = format!(
        "#[no_mangle] extern \"C\" fn cuInit(_: u32) -> u32 {{ {init} }}
         #[no_mangle] extern \"C\" fn cuDriverGetVersion(to: &mut i32) -> u32 {{ *to = 12040; 0 }}
         #[no_mangle] extern \"C\" fn cuGetErrorString(_: u32, _: usize) -> u32 {{ 1 }}"
    );
    fs::write(format!("{folder}/driver.rs"), source).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.current_dir(&folder).args(["driver.rs", "--crate-type=cdylib", "-o", "libcuda.so.1"]);
    assert!(rustc.status().unwrap().success());
    let variables = [
        ("LD_LIBRARY_PATH", &*folder),
        ("VK_ICD_FILENAMES", "none"),
        ("HIP_VISIBLE_DEVICES", "-1"),
    ];
    run_with(&variables, "stress --size 32 --duration 0", b"")
}

#[test]
fn the_host_does_not_stand_in_for_cards_whose_driver_is_broken() {
    let no_card = with_driver("no-card", "100");
    assert!(no_card.status == 0 && no_card.out.contains("| host "), "{}", no_card.err);
    for (name, init, message) in [
        ("not-ready", "802", "a driver is broken: cuda: "),
        ("dying", "std::process::exit(9)", "a driver failed to list its devices"),
    ] {
        let run = with_driver(name, init);
        assert!(run.status == 3 && run.err.contains(message), "{}", run.err);
        assert!(!run.out.contains("| host "), "{}", run.out);
    }
}
