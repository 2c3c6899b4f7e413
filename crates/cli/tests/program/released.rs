//! The files in `tests/released` were written by version 0.1.0, and are never changed. Today's
//! program must still read them in full, and its own output must have every field that they have.

use crate::{results, run_with, temporary};
use serde_json::Value;
use std::collections::BTreeSet;

fn path(name: &str) -> String {
    format!("{}/tests/released/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn text(name: &str) -> String {
    std::fs::read_to_string(path(name)).unwrap()
}

/// The standard output of a run that succeeds.
fn output(arguments: &str, input: &str) -> String {
    let run = run_with(&[], arguments, input.as_bytes());
    assert_eq!(run.status, 0, "{arguments}: {}", run.err);
    run.out
}

/// The path and the type of every value in a document, with `[]` for an index.
fn fields(value: &Value, path: &str) -> BTreeSet<String> {
    let leaf = |kind: &str| BTreeSet::from([format!("{path}: {kind}")]);
    match value {
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, value)| fields(value, &format!("{path}.{key}")))
            .collect(),
        Value::Array(items) => {
            items.iter().flat_map(|it| fields(it, &format!("{path}[]"))).collect()
        }
        Value::Null => BTreeSet::new(),
        Value::Bool(_) => leaf("boolean"),
        Value::Number(_) => leaf("number"),
        Value::String(_) => leaf("string"),
    }
}

fn lost_fields(released: &str, current: &str) -> Vec<String> {
    let [released, current]: [Value; 2] = [released, current].map(|it| it.parse().unwrap());
    assert_eq!(released["format"], current["format"]);
    fields(&released, "").difference(&fields(&current, "")).cloned().collect()
}

#[test]
fn a_profile_is_read_whole_and_gives_the_same_csv_and_lines() {
    let profile = text("profile.json");
    assert_eq!(output("profile - --save -", &profile), profile);
    assert_eq!(output("profile - --csv -", &profile), text("profile.csv"));
    assert_eq!(output("profile - --lines -", &profile), text("replay.txt"));
}

#[test]
fn replay_lines_and_profiles_run_as_the_same_cases() {
    let released = text("bench.csv");
    let released = crate::Run { status: 0, out: released, err: String::new() };
    for file in ["replay.txt", "profile.json"] {
        let arguments = "bench --replay - --shapes 1000 --csv -v -i 1 -j 0 --rounds 1";
        let run = run_with(&[], arguments, text(file).as_bytes());
        assert_eq!((run.status, results(&run)), (0, results(&released)), "{}", run.err);
        let header = |csv: &str| csv.lines().next().unwrap().to_owned();
        assert!(header(&run.out).starts_with(&header(&released.out)));
    }
}

#[test]
fn the_bench_json_has_every_field() {
    let current = output("bench --replay - --json -v -i 1 -j 0 --rounds 1", &text("replay.txt"));
    assert_eq!(lost_fields(&text("bench.json"), &current), [""; 0]);
    let renamed = current.replace("\"spread\"", "\"range\"");
    assert_eq!(lost_fields(&text("bench.json"), &renamed), [".results[].spread: number"]);
}

#[test]
fn the_stress_json_and_rvss_have_every_field() {
    let rvs = temporary("released-rvs.json");
    let flags = "--device host --size 64 --calls 1 --duration 0.5 --window 0.1 --inject bit";
    let run = run_with(&[], &format!("stress {flags} --json - -j {rvs}"), b"");
    assert_eq!(run.status, 1, "{}", run.err);
    assert_eq!(lost_fields(&text("stress.json"), &run.out), [""; 0]);
    let rvs = std::fs::read_to_string(rvs).unwrap();
    assert_eq!(lost_fields(&text("stress-rvs.json"), &rvs), [""; 0]);
}
