//! Distributed programs, on two MPI ranks over the loopback interface.

use crate::{debian, scratch_with_our_blas};
use std::path::Path;
use xshell::{Shell, cmd};

/// Copies `input` to the file `name`, with some of its lines replaced.
pub fn prepare(shell: &Shell, input: &str, name: &str, changes: &[(usize, &str)]) {
    let text = shell.read_file(input).unwrap();
    let mut lines: Vec<_> = text.lines().collect();
    changes.iter().for_each(|&(number, line)| lines[number - 1] = line);
    shell.write_file(name, lines.join("\n") + "\n").unwrap();
}

/// The start of a command line that runs a program on two ranks.
pub fn launcher() -> Vec<&'static str> {
    "timeout 300 mpirun.openmpi --allow-run-as-root --oversubscribe -np 2 -H localhost:2 \
     --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo -x FERROBLAS_NUM_THREADS=1"
        .split_whitespace()
        .collect()
}

/// Returns what `program` printed, followed by the file `report`, if it wrote one.
fn run(program: &Path, input: &str, name: &str, changes: &[(usize, &str)], report: &str) -> String {
    let (shell, _folder) = scratch_with_our_blas(program);
    let launcher = launcher();
    prepare(&shell, input, name, changes);
    let printed = cmd!(shell, "env {launcher...} -x LD_LIBRARY_PATH {program}").read().unwrap();
    printed + &shell.read_file(report).unwrap_or_default()
}

pub const HPCC_INPUT: &str = "/usr/share/doc/hpcc/examples/_hpccinf.txt";

#[test]
fn hpc_challenge_passes() {
    // Line 11 is P, so the process grid is 1 by 2.
    let report =
        run(Path::new("/usr/bin/hpcc"), HPCC_INPUT, "hpccinf.txt", &[(11, "1")], "hpccoutf.txt");
    assert!(report.contains("\nSuccess=1") && report.contains("\nCommWorldProcs=2"), "{report}");
    assert!(report.contains("PASSED") && !report.contains("FAILED"), "{report}");
}

#[test]
fn scalapacks_lu_tester_passes() {
    let program = debian("scalapack/openmpi-tests/xdlu");
    let grids = [(14, "3"), (15, "1 1 2"), (16, "1 2 1")];
    let report = run(&program, "/usr/share/scalapack/LU.dat", "LU.dat", &grids, "LU.out");
    assert!(report.contains("180 tests completed and passed"), "{report}");
    assert!(report.contains(" 0 tests completed and failed"), "{report}");
}
