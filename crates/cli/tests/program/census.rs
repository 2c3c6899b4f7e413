//! `ferroblas bench --suite census`.

use crate::{peers::mock, results, run_with, temporary};

const ONCE: &str = "-i 1 -j 0 --rounds 1";

#[test]
fn a_seed_chooses_the_cases_and_they_verify() {
    let draw = |flags| {
        let bench = run_with(&[], &format!("bench --suite census {flags} -v --csv {ONCE}"), b"");
        assert_eq!(bench.status, 0, "{}", bench.err);
        results(&bench)
    };
    let cases = draw("--seed 4 --cases 12");
    // The last three are a solver's, and matmul's in int8 and bf16.
    assert_eq!(cases.iter().filter(|case| case.ends_with(" ok")).count(), 15);
    assert_eq!(draw("--seed 4 --cases 3")[..3], cases[..3]);
    assert_ne!(draw("--seed 5 --cases 3")[..3], cases[..3]);
}

#[test]
fn the_report_has_kinds_a_histogram_and_lines_that_replay() {
    let (peer, picture) = (mock("quick", "none"), temporary("census.svg"));
    let flags = format!("--suite census --cases 40 -f gemm {ONCE}");
    let bench = run_with(&[], &format!("bench {flags} {peer} --svg {picture}"), b"");
    assert_eq!(bench.status, 0, "{}", bench.err);

    let worst: Vec<_> = bench.out.lines().filter(|line| line.starts_with("-f ")).collect();
    let replayed =
        run_with(&[], &format!("bench --replay - --csv {ONCE}"), worst.join("\n").as_bytes());
    let mut replayed = results(&replayed);
    let mut drawn = results(&run_with(&[], &format!("bench {flags} --csv"), b""));
    replayed.sort();
    drawn.sort();
    assert!(!drawn.is_empty() && replayed == drawn, "{}", bench.out);

    let cells = |line: &str| line.split('|').map(|cell| cell.trim().to_owned()).collect::<Vec<_>>();
    let rows: Vec<_> = bench.out.lines().map(cells).filter(|cells| cells.len() > 3).collect();
    for kind in ["gemm", "all"] {
        let row = rows.iter().find(|cells| cells[1] == kind).expect(&bench.out);
        assert_eq!(row[2], drawn.len().to_string());
    }
    assert!(std::fs::read_to_string(picture).unwrap().contains("geometric mean"));
}

#[test]
fn libraries_are_scored_only_if_a_headline_case_ran() {
    let peers = ["first-scored", "second-scored"].map(|name| mock(name, "none")).join(" ");
    // The solvers are not among the headline cases.
    for (cases, is_scored) in
        [("--cases 40 -f gemm", true), ("--seed 4 --cases 12 -f trtri", false)]
    {
        let bench = run_with(&[], &format!("bench --suite census {cases} {ONCE} {peers}"), b"");
        assert_eq!(bench.status, 0, "{}", bench.err);
        assert!(bench.out.contains("Our worst cases"), "{}", bench.out);
        assert_eq!(bench.out.contains("Each library's speed"), is_scored, "{}", bench.out);
    }
}

#[test]
fn its_flags_are_refused_elsewhere() {
    for flags in ["-f gemm --seed 3", "--suite small --cases 3", "--suite census --cases 0"] {
        let bench = run_with(&[], &format!("bench {flags}"), b"");
        assert!(bench.status == 2 && bench.err.contains("--cases"), "{flags}: {}", bench.err);
    }
}
