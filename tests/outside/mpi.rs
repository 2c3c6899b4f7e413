//! Programs that span machines, on two MPI ranks over loopback.

use crate::{debian, swapped};
use std::path::Path;
use xshell::cmd;

/// Runs `program` with `input` as the file `name`, some of its lines replaced. Returns what it
/// printed, followed by the file `report`, if it wrote one.
fn run(program: &Path, input: &str, name: &str, changes: &[(usize, &str)], report: &str) -> String {
    let (shell, _folder) = swapped(program);
    let text = shell.read_file(input).unwrap();
    let mut lines: Vec<_> = text.lines().collect();
    changes.iter().for_each(|&(number, line)| lines[number - 1] = line);
    shell.write_file(name, lines.join("\n") + "\n").unwrap();
    let local = "--allow-run-as-root --oversubscribe -np 2 -H localhost:2 --mca pml ob1 \
                 --mca btl self,vader --mca oob_tcp_if_include lo";
    let (local, variables) =
        (local.split_whitespace(), ["-x", "LD_LIBRARY_PATH", "-x", "FERROBLAS_NUM_THREADS=1"]);
    let printed = cmd!(shell, "timeout 300 mpirun.openmpi {local...} {variables...} {program}")
        .read()
        .unwrap();
    printed + &shell.read_file(report).unwrap_or_default()
}

#[test]
fn hpc_challenge_passes() {
    let input = "/usr/share/doc/hpcc/examples/_hpccinf.txt";
    // A grid of one by two.
    let report =
        run(Path::new("/usr/bin/hpcc"), input, "hpccinf.txt", &[(11, "1")], "hpccoutf.txt");
    assert!(report.contains("\nSuccess=1") && report.contains("\nCommWorldProcs=2"), "{report}");
    assert!(report.contains("PASSED") && !report.contains("FAILED"), "{report}");
}

#[test]
fn scalapacks_lu_tester_passes() {
    let (program, grids) =
        (debian("scalapack/openmpi-tests/xdlu"), [(14, "3"), (15, "1 1 2"), (16, "1 2 1")]);
    let report = run(&program, "/usr/share/scalapack/LU.dat", "LU.dat", &grids, "LU.out");
    assert!(report.contains("180 tests completed and passed"), "{report}");
    assert!(report.contains(" 0 tests completed and failed"), "{report}");
}
