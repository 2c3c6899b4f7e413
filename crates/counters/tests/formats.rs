//! The reports, and reading a profile back.

use ferroblas_counters::{Profile, ReadError};

/// Format version 1, with every key. Later releases must still read it whole.
const FIRST: &str = include_str!("version-1.json");

#[test]
fn the_first_version_is_read_whole_and_written_the_same() {
    let profile = Profile::from_json(FIRST).unwrap();
    assert_eq!(profile.to_json(), FIRST);
    let total = profile.total();
    assert_eq!((total.calls, total.flops), (16, (1 << 70) + 3000 + 720));
    let reformatted = format!("\u{feff}{}", FIRST.replace(',', ",\r\n  "));
    assert_eq!(Profile::from_json(&reformatted), Ok(profile));
}

#[test]
fn merging_adds_equal_calls_up() {
    let one = Profile::from_json(FIRST).unwrap();
    let mut two = one.clone();
    two.merge(&one);
    for (single, double) in one.rows().iter().zip(two.rows()) {
        assert_eq!((single.call, 2 * single.totals.calls), (double.call, double.totals.calls));
    }
    assert_eq!((two.rows().len(), two.total().time), (3, 2 * one.total().time));
}

#[test]
fn the_table_and_the_csv_have_the_most_time_first() {
    let profile = Profile::from_json(FIRST).unwrap();
    let printed = profile.table(1).to_string();
    let names: Vec<_> = printed.lines().map(|line| line.split("  ").next().unwrap()).collect();
    assert_eq!(names[..7], ["routine", "hgemm on cuda:1", "dgemm", "zdotc", "total", "", "call"]);
    assert!(names[7].starts_with("hgemm TC 1x2x3 lda=6") && names[8..] == ["2 more"], "{printed}");
    let dgemm: Vec<_> = printed.lines().nth(2).unwrap().split_whitespace().collect();
    assert_eq!(dgemm, ["dgemm", "3", "2.00", "us", "20.0%", "7.20e2", "0.4", "1.2"]);

    let csv = profile.to_csv();
    let lines: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').collect()).collect();
    let cell = |line: usize, name| lines[line][lines[0].iter().position(|it| *it == name).unwrap()];
    assert!(lines.len() == 4 && lines.iter().all(|line| line.len() == lines[0].len()));
    assert_eq!(
        [cell(2, "name"), cell(2, "k"), cell(2, "beta"), cell(3, "n")],
        ["dgemm", "6", "zero", ""]
    );
}

#[test]
fn a_truncated_foreign_newer_or_damaged_profile_is_refused() {
    for end in 0..FIRST.trim_end().len() {
        assert_eq!(Profile::from_json(&FIRST[..end]), Err(ReadError::Truncated), "{end}");
    }
    let other = FIRST.replace("ferroblas-profile", "ferroblas-profiles");
    for foreign in ["-f gemm", "[1]", "{}", "{\"traceEvents\":[]}", "name,device\n", &other] {
        assert_eq!(Profile::from_json(foreign), Err(ReadError::Foreign), "{foreign}");
    }
    let newer = r#"{"rows":{"new":true},"version":2,"format":"ferroblas-profile"}"#;
    assert!(matches!(Profile::from_json(newer), Err(ReadError::Newer { version: 2, .. })));
    for (from, to) in [
        ("arguments", "argument"),
        (":6}", ":null}"),
        ("\"dot\"", "\"dott\""),
        ("\"k\":6", "\"k\":-6"),
        ("\"k\":6", "\"kk\":6"),
    ] {
        let message = Profile::from_json(&FIRST.replace(from, to)).unwrap_err().to_string();
        assert!(message.contains("damaged") && message.contains("at line"), "{message}");
    }
}
