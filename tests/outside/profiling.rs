//! Whole programs, profiled through `FERROBLAS_PROFILE`, `ferroblas profile` and PAPI.

use crate::{debian, dist, mpi, scratch, scratch_with_our_blas, source, under};
use ferroblas_host::counters::Profile;
use std::path::{Path, PathBuf};
use xshell::{Cmd, Shell, cmd};

fn compile(shell: &Shell, file: &str, libraries: &[&str]) -> PathBuf {
    let file = source(file);
    let include = dist("include");
    let lib = dist("lib");
    let gcc = cmd!(shell, "gcc -Wall -Werror {file} -I{include} -L{lib} {libraries...} -o program");
    gcc.quiet().run().unwrap();
    shell.current_dir().join("program")
}

pub fn load(shell: &Shell, path: impl AsRef<Path>) -> Profile {
    Profile::from_json(&shell.read_file(path).unwrap()).unwrap()
}

/// The exit status, standard output and standard error.
pub fn outcome(command: Cmd) -> (i32, String, String) {
    let output = command.ignore_status().output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, err)
}

/// The lengths of the vectors in each profile of a folder, sorted.
fn lengths(shell: &Shell, folder: &str) -> Vec<Vec<usize>> {
    let of = |path| load(shell, path).rows().iter().map(|row| row.call.unwrap().n).collect();
    let mut all: Vec<_> = shell.read_dir(folder).unwrap().into_iter().map(of).collect();
    all.sort();
    all
}

#[test]
fn parents_and_children_each_report_their_own_calls() {
    for libraries in [&["-lferroblas"][..], &["-l:libferroblas.a", "-lm"]] {
        let (shell, _folder) = scratch();
        let program = compile(&shell, "family.c", libraries);
        shell.set_var("LD_LIBRARY_PATH", dist("lib"));
        let run = |value: &str| outcome(cmd!(shell, "{program}").env("FERROBLAS_PROFILE", value));

        shell.write_file("named/calls.json", "an earlier run's").unwrap();
        assert_eq!(run("named/calls.json"), (0, "done\n".into(), String::new()));
        assert_eq!(lengths(&shell, "named"), [[1], [2], [3]]);
        assert_eq!(load(&shell, "named/calls.json").rows()[0].call.unwrap().n, 2);
        shell.create_dir("folder").unwrap();
        run("folder");
        assert_eq!(lengths(&shell, "folder"), [[1], [2], [3]]);

        run("calls.CSV");
        assert!(shell.read_file("calls.CSV").unwrap().contains("\nddot,host,dot,f64,1,3,32,"));
        assert_eq!(run("stderr").2.matches("\nddot ").count(), 6);
        let (status, _, warned) = run("missing/calls.json");
        assert!(status == 0 && warned.contains("cannot write ") && warned.contains("\nddot 2 "));
    }
}

#[test]
fn a_file_that_another_process_wrote_meanwhile_is_kept() {
    let (shell, _folder) = scratch();
    let python = under("FERROBLAS_TOOLS", "python/bin/python");
    let dot = |n| format!("import numpy; numpy.ones({n}) @ numpy.ones({n})");
    let outer = format!("{}; import os, sys; os.system(sys.argv[1])", dot(5));
    let inner = format!("{} -c '{}'", python.display(), dot(6));
    shell.create_dir("out").unwrap();
    let run = cmd!(shell, "{python} -c {outer} {inner}").env("FERROBLAS_PROFILE", "out/calls");
    let (_, _, stderr) = outcome(run.env("LD_PRELOAD", dist("lib/libblas.so.3")));
    assert!(stderr.contains("another process wrote"), "{stderr}");
    let found = lengths(&shell, "out");
    assert!(found.len() == 2 && [5, 6].iter().all(|n| found.concat().contains(n)), "{found:?}");
}

#[test]
fn the_program_passes_on_a_status_and_tells_of_calls_that_it_missed() {
    let (shell, _folder) = scratch();
    let ferroblas = dist("bin/ferroblas");
    let system = debian("blas/libblas.so.3");
    let program = compile(&shell, "family.c", &[system.to_str().unwrap()]);
    let (status, out, err) = outcome(cmd!(shell, "{ferroblas} profile -o all.json -- {program} 7"));
    assert_eq!((status, out.as_str()), (7, "done\n"), "{err}");
    assert!(err.contains("calls of 1 of the processes") && err.contains("processes: 3"), "{err}");
    assert_eq!(load(&shell, "all.json").total().flops, 1 + 3 + 5 + 2 * 9);

    let ended = format!("{}; kill $PPID; exec sleep 60", program.display());
    let (status, _, err) = outcome(cmd!(shell, "{ferroblas} profile -- sh -c {ended}"));
    assert!(status == 143 && err.contains("processes: 3"), "{err}");
    shell.set_var("FERROBLAS_PROFILE", shell.create_dir("each").unwrap());
    outcome(cmd!(shell, "{program} 0").env("LD_LIBRARY_PATH", dist("lib")));
    let (status, out, err) = outcome(cmd!(shell, "{ferroblas} profile each"));
    assert!(status == 0 && out.contains("\nddot 5 ") && err.contains("calls of 1 of"), "{err}");

    shell.copy_file(dist("lib/libblas.so.3"), "a blas").unwrap();
    let (status, _, err) =
        outcome(cmd!(shell, "{ferroblas} profile --library 'a blas' -- {program}"));
    assert!(status == 0 && err.contains("\nddot 3 "), "{err}");
    // A program that was installed apart from the library.
    shell.copy_file(&ferroblas, "apart").unwrap();
    let apart = shell.current_dir().join("apart");
    let (status, _, err) =
        outcome(cmd!(shell, "{apart} profile -- {program}").env("LD_LIBRARY_PATH", dist("lib")));
    assert!(status == 0 && err.contains("\nddot 3 "), "{err}");
    let other = debian("libm.so.6");
    let (status, _, err) = outcome(cmd!(shell, "{ferroblas} profile --library {other} -- true"));
    assert!(status == 2 && err.contains("is not a BLAS"), "{err}");
    let (status, _, err) = outcome(cmd!(shell, "{ferroblas} profile -- sh -c 'kill $$'"));
    assert!(status == 143 && err.contains("no BLAS call was seen"), "{err}");
    let (status, _, err) = outcome(cmd!(shell, "{ferroblas} profile -- no-such-program"));
    assert!(status == 3 && err.contains("cannot run no-such-program"), "{err}");
}

/// joblib's resource tracker is such a process.
#[test]
fn a_helper_that_outlives_the_profiled_program_ends_silently() {
    let (shell, _folder) = scratch();
    let ferroblas = dist("bin/ferroblas");
    let python = under("FERROBLAS_TOOLS", "python/bin/python");
    let helper = "import numpy, os, time
numpy.ones(5) @ numpy.ones(5)
if os.fork() == 0:
    numpy.ones(6) @ numpy.ones(6)
    while os.path.exists(os.environ['FERROBLAS_PROFILE']):
        time.sleep(0.05)";
    // The helper holds standard error open, so this waits for it too.
    let (status, _, err) = outcome(cmd!(shell, "{ferroblas} profile -- {python} -c {helper}"));
    assert!(status == 0 && err.contains("\nddot 5 "), "{err}");
    assert!(!err.contains("cannot write") && !err.contains("ddot 6"), "{err}");
}

/// Replays a profile against the reference BLAS, with every result verified.
fn replay(shell: &Shell, profile: &str) {
    let ferroblas = dist("bin/ferroblas");
    let peer = debian("blas/libblas.so.3");
    let bench = cmd!(shell, "{ferroblas} bench --replay {profile} --peer reference={peer}");
    let (status, out, err) = outcome(bench.args("-v --threads 1 --rounds 1".split(' ')));
    assert_eq!(status, 0, "{err}");
    let totals = out.split_once("The workload's total time:").unwrap().1;
    assert!(totals.contains("ferroblas") && totals.contains("times ours"), "{out}");
    println!("{profile} replayed:{totals}");
}

#[test]
fn a_scipy_solve_has_the_flops_of_its_lu_and_replays() {
    let (shell, _folder) = scratch();
    let ferroblas = dist("bin/ferroblas");
    let python = under("FERROBLAS_TOOLS", "python/bin/python");
    let script = source("solve.py");
    cmd!(shell, "{ferroblas} profile --save solve.json -- {python} {script} 1000").run().unwrap();
    let ratio = load(&shell, "solve.json").total().flops as f64 / (2.0 * 1e9 / 3.0);
    println!("scipy.linalg.solve, n = 1000: {ratio:.4} of 2n^3/3");
    assert!((ratio - 1.0).abs() < 0.03);
    replay(&shell, "solve.json");
}

#[test]
fn the_ranks_of_hpc_challenge_are_profiled_merged_and_replayed() {
    let (shell, _folder) = scratch_with_our_blas(Path::new("/usr/bin/hpcc"));
    let launcher = &mpi::launcher();
    mpi::prepare(&shell, mpi::HPCC_INPUT, "hpccinf.txt", &[(11, "1")]);
    let exported = ["-x", "LD_LIBRARY_PATH", "-x", "FERROBLAS_PROFILE=run.json"];
    cmd!(shell, "env {launcher...} {exported...} hpcc").quiet().run().unwrap();
    let ferroblas = dist("bin/ferroblas");
    let ranks = ["run.rank0.json", "run.rank1.json"];
    cmd!(shell, "{ferroblas} profile {ranks...} --save merged.json").run().unwrap();
    cmd!(shell, "{ferroblas} profile --save whole.json -- {launcher...} hpcc")
        .read_stderr()
        .unwrap();

    // HPC Challenge's DGEMM benchmark makes the large square products. All other calls are the
    // LU's.
    let lu = |path| {
        let rows = load(&shell, path).rows().into_iter();
        let is_cube = |call: ferroblas_host::counters::Call| call.k > 100 && call.m == call.k;
        rows.filter(|row| !is_cube(row.call.unwrap())).map(|row| row.totals.flops).sum::<u128>()
    };
    assert_eq!(lu("merged.json"), lu("whole.json"));
    let ratio = lu("merged.json") as f64 / (2.0 * 1e9 / 3.0);
    println!("HPL, n = 1000: {ratio:.4} of 2n^3/3");
    assert!((ratio - 1.0).abs() < 0.05);
    replay(&shell, "merged.json");
}

#[test]
fn a_c_program_reads_both_events_through_papi() {
    let (shell, _folder) = scratch();
    let lib = under("FERROBLAS_DIST_PAPI", "lib");
    let archive = lib.join("libferroblas.a");
    let shared = lib.join("libferroblas.so");
    for (library, more) in [(&shared, "-lm"), (&shared, "-lsde"), (&archive, "-lm")] {
        let flags = [library.to_str().unwrap(), "-Wl,--no-as-needed", "-lpapi", more];
        let program = compile(&shell, "events.c", &flags);
        let printed = cmd!(shell, "{program}").env("LD_LIBRARY_PATH", &lib).read().unwrap();
        let mut lines: Vec<_> = printed.lines().collect();
        lines.sort_unstable();
        let want =
            ["dgemm host NT 4 5 6 batch 1: 3", "flops 816", "zsyrk host LN 0 3 2 batch 1: 1"];
        assert_eq!(lines, want);
    }
}
