//! The release library inside other people's processes: beside OpenMP and OpenBLAS, under resource
//! limits, loaded by `dlopen`, linked statically, and in a setuid program. The C programs are in
//! `guest/`, and each exits with 0 if it passes.

use crate::{dist, scratch, source};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use xshell::{Shell, TempDir, cmd};

/// A shell in an empty folder that finds our libraries, and sets no thread count.
fn shell() -> (Shell, TempDir) {
    let (shell, folder) = scratch();
    shell.set_var("LD_LIBRARY_PATH", dist("lib"));
    for library in ["FERROBLAS", "OPENBLAS", "MKL", "BLIS"] {
        shell.set_var(format!("{library}_NUM_THREADS"), "");
    }
    (shell, folder)
}

/// Compiles `guest/{name}.c` to `output`, and returns that file's path.
fn compile(shell: &Shell, name: &str, output: &str, flags: &str) -> PathBuf {
    let file = source(&format!("guest/{name}.c"));
    let include = dist("include");
    let lib = dist("lib");
    let gcc = cmd!(shell, "gcc -Wall -Werror -O1 -pthread {file} -I{include} -L{lib} -o {output}");
    gcc.args(flags.split_whitespace()).quiet().run().unwrap();
    shell.current_dir().join(output)
}

fn allowed_cpus(shell: &Shell) -> Vec<String> {
    let script = "import os; print(*sorted(os.sched_getaffinity(0)))";
    let cpus: Vec<_> =
        cmd!(shell, "python3 -c {script}").read().unwrap().split(' ').map(String::from).collect();
    assert!(cpus.len() >= 2, "this test needs two CPUs");
    cpus
}

#[test]
fn workers_get_all_of_openmps_places_and_no_more() {
    let (shell, _folder) = shell();
    let cpus = allowed_cpus(&shell);
    let (first, second) = (&cpus[0], &cpus[1]);
    let both = &format!("{first},{second}");
    let linked = compile(&shell, "openmp", "linked", "-Wl,--no-as-needed -lgomp -lferroblas");
    let loading = compile(&shell, "openmp", "loading", "-lferroblas -ldl");
    // It prints the thread count, and then a worker's CPUs.
    for program in [&linked, &loading] {
        let run = |allowed: &str, setting: &str, rebinds_to: &str| {
            let command = cmd!(shell, "taskset -c {allowed} env {setting} {program} {rebinds_to}");
            command.env_remove("OMP_NUM_THREADS").read().unwrap()
        };
        for setting in ["OMP_PROC_BIND=true", "OMP_PROC_BIND=false", "OMP_PLACES=threads"] {
            assert_eq!(run(both, setting, "-"), format!("2: {first} {second}"), "{setting}");
        }
        // An MPI rank or a cpuset, a list of places, and a program that binds itself.
        assert_eq!(run(second, "OMP_PROC_BIND=true", "-"), format!("1: {second}"));
        assert_eq!(run(both, &format!("OMP_PLACES={{{second}}}"), "-"), format!("1: {second}"));
        assert_eq!(run(both, "OMP_PROC_BIND=true", second), format!("1: {second}"));
    }
}

#[test]
fn openblas_set_num_threads_reaches_us_and_a_real_openblas() {
    let (shell, _folder) = shell();
    let real = compile(&shell, "other_openblas", "libopenblas_mock.so", "-shared -fPIC");
    let real = real.to_str().unwrap();
    let second_copy = dist("lib/libblas.so.3");
    for flags in [
        "-lferroblas -ldl".to_owned(),
        format!("-Wl,--no-as-needed -lferroblas {} {real} -ldl", second_copy.display()),
        "-l:libferroblas.a -ldl -lm".to_owned(),
    ] {
        let program = compile(&shell, "thread_limits", "program", &flags);
        cmd!(shell, "{program} {real}").quiet().run().unwrap();
    }
}

#[test]
fn the_static_library_links_before_openblass() {
    let (shell, _folder) = shell();
    let object = compile(&shell, "other_openblas", "other.o", "-c");
    cmd!(shell, "ar rcs libopenblas.a {object}").quiet().run().unwrap();
    let libraries = "-l:libferroblas.a libopenblas.a -ldl -lm";
    let program = compile(&shell, "two_archives", "program", libraries);
    cmd!(shell, "{program}").quiet().run().unwrap();
}

/// Runs `program` with a main thread that looks bound by OpenMP, so that we look for the runtime.
fn run_bound(shell: &Shell, program: &Path) -> String {
    let cpu = &allowed_cpus(shell)[0];
    cmd!(shell, "taskset -c {cpu} env OMP_PROC_BIND=true {program}").read().unwrap()
}

#[test]
fn a_call_from_a_constructor_runs_no_other_constructor() {
    let (shell, _folder) = shell();
    let inner = compile(&shell, "constructors", "libinner.so", "-DINNER -shared -fPIC -lferroblas");
    let flags = format!("-DOUTER -shared -fPIC -Wl,--no-as-needed {}", inner.display());
    let outer = compile(&shell, "constructors", "libouter.so", &flags);
    let flags = format!("-Wl,--no-as-needed {}", outer.display());
    let program = compile(&shell, "constructors", "program", &flags);
    assert_eq!(run_bound(&shell, &program), "inner begins\ninner ends\nouter");
}

#[test]
fn a_forked_child_needs_no_lock_that_an_unwinder_held() {
    let (shell, _folder) = shell();
    let program = compile(&shell, "fork_in_unwinder", "program", "-lferroblas");
    assert_eq!(run_bound(&shell, &program), "the child computed");
}

#[test]
fn a_first_call_computes_when_no_memory_is_left() {
    let (shell, _folder) = shell();
    let linked = compile(&shell, "no_memory", "linked", "-Wl,--no-as-needed -lferroblas -ldl");
    let loading = compile(&shell, "no_memory", "loading", "-ldl");
    for program in [linked, loading] {
        for (name, value) in [("FERROBLAS_NUM_THREADS", "3"), ("FERROBLAS_PROFILE", "stderr")] {
            let stderr = cmd!(shell, "{program}").env(name, value).read_stderr().unwrap();
            assert!(stderr.contains("On entry to DGEMM parameter number 1 had"), "{stderr}");
            assert_eq!(
                stderr.contains("no memory was left"),
                name == "FERROBLAS_PROFILE",
                "{stderr}"
            );
        }
    }
}

#[test]
fn threads_cost_little_address_space_and_leave_nothing_behind() {
    let (shell, _folder) = shell();
    let linked = compile(&shell, "footprint", "linked", "-Wl,--no-as-needed -lferroblas -ldl");
    let loading = compile(&shell, "footprint", "loading", "-ldl");
    for program in [&linked, &loading] {
        cmd!(shell, "{program} workers").quiet().run().unwrap();
        let counted = cmd!(shell, "{program} workers").env("FERROBLAS_PROFILE", "calls.csv");
        counted.quiet().run().unwrap();
        cmd!(shell, "{program} late-calls").quiet().run().unwrap();
        let counted = cmd!(shell, "{program} late-calls").env("FERROBLAS_PROFILE", "calls.csv");
        counted.quiet().run().unwrap();
        let calls = shell.read_file("calls.csv").unwrap();
        assert!(calls.contains("\ndgemm,host,gemm,f64,1000,"), "{calls}");
    }
}

#[test]
fn the_static_library_defines_nothing_of_libm_libc_or_libgcc() {
    let (shell, _folder) = shell();
    let defined = |options: &[&str], file: PathBuf| {
        let nm = cmd!(shell, "nm --defined-only --extern-only --format=just-symbols {options...}");
        let names = nm.arg(file).ignore_stderr().read().unwrap();
        let unversioned = |name: &str| name.split('@').next().unwrap().to_owned();
        names.lines().map(unversioned).collect::<BTreeSet<_>>()
    };
    let ours = defined(&[], dist("lib/libferroblas.a"));
    assert!(ours.contains("dgemm_"));
    for (file, options, known) in [
        ("libm.so.6", &["--dynamic"][..], "sqrt"),
        ("libc.so.6", &["--dynamic"], "memcpy"),
        ("libgcc.a", &[], "__divdc3"),
    ] {
        let path = cmd!(shell, "gcc -print-file-name={file}").read().unwrap();
        let theirs = defined(options, path.into());
        assert!(theirs.contains(known));
        assert_eq!(Vec::from_iter(ours.intersection(&theirs)), [""; 0], "{file}");
    }
}

#[test]
fn a_setuid_program_writes_no_profile() {
    let (shell, _folder) = shell();
    let program = compile(&shell, "one_call", "program", "-l:libferroblas.a -ldl -lm");
    cmd!(shell, "chmod 777 .").quiet().run().unwrap();
    shell.set_var("FERROBLAS_PROFILE", "calls.json");
    assert_eq!(cmd!(shell, "{program}").read().unwrap(), "ordinary");
    assert!(shell.path_exists("calls.json"));

    shell.remove_path("calls.json").unwrap();
    cmd!(shell, "chown nobody {program}").quiet().run().expect("this test needs root");
    cmd!(shell, "chmod u+s {program}").quiet().run().unwrap();
    assert_eq!(cmd!(shell, "{program}").read().unwrap(), "setuid");
    assert!(!shell.path_exists("calls.json"));
}
