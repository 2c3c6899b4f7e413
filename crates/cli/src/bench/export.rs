//! The results for programs: a record for each case and library, as CSV or JSON. The columns that
//! hipblas-bench has too are named as it names them.

use super::race::Lap;
use super::report::{Race, Row, verdict, workload};
use ferroblas_flops::internal::hipblas_name;
use ferroblas_host::threads;
use serde_json::{Map, Value, json};

#[rustfmt::skip]
const COLUMNS: [&str; 25] = [
    "case", "library", "threads", "hipblas-us", "hipblas-Gflops", "hipblas-GB/s", "check", "calls",
    "spread", "function", "a_type", "transA", "transB", "side", "uplo", "diag", "M", "N", "K",
    "alpha", "lda", "ldb", "beta", "ldc", "batch_count",
];

fn rounded(value: f64, digits: i32) -> Value {
    json!((value * 10f64.powi(digits)).round() / 10f64.powi(digits))
}

/// A value for each column. Those that a routine lacks are null.
fn record(row: &Row, library: &str, lap: &Lap) -> [Value; COLUMNS.len()] {
    let (call, case) = (&row.call, &row.case);
    let option = |name| json!(call.options().find(|it| it.0 == name).map(|it| it.1));
    let size = |name| json!(call.sizes().find(|it| it.0 == name).map(|it| it.1));
    let given = |value: usize| json!((value != 0).then_some(value));
    #[rustfmt::skip]
    let all = [
        json!(row.label), json!(library), json!(threads()), rounded(lap.seconds * 1e6, 4),
        rounded(row.gflops(lap), 3), rounded(row.gbytes(lap), 3), json!(verdict(lap)),
        json!(case.calls.unwrap_or(1)), rounded(lap.spread, 3), json!(case.routine()),
        json!(hipblas_name(call.element)), option("transposeA"), option("transposeB"),
        option("side"), option("uplo"), option("diag"), size("m"), size("n"), size("k"),
        json!(case.alpha), given(call.lda), given(call.ldb),
        json!(call.routine.has_beta().then_some(case.beta)), given(call.ldc),
        json!(call.batch),
    ];
    all
}

/// The cases' records, and each library's total if they are a workload.
fn records(Race { libraries, rows, skipped, .. }: &Race) -> Vec<[Value; COLUMNS.len()]> {
    let mut records = Vec::new();
    for row in rows {
        let laps = row.laps().zip(*libraries);
        records.extend(laps.filter_map(|(lap, library)| Some(record(row, &library.name, lap?))));
    }
    for (library, (seconds, _)) in
        libraries.iter().zip(workload(libraries, rows).unwrap_or_default())
    {
        records.push(COLUMNS.map(|column| match column {
            "case" => json!(if *skipped == 0 { "total" } else { "partial total" }),
            "library" => json!(library.name),
            "threads" => json!(threads()),
            "hipblas-us" => rounded(seconds * 1e6, 4),
            "check" => json!("-"),
            _ => Value::Null,
        }));
    }
    records
}

pub fn csv(race: &Race) -> String {
    let field = |(value, column): (&Value, &str)| match value {
        Value::Null => String::new(),
        Value::String(text) if matches!(column, "case" | "library") => {
            // A spreadsheet would take these for the start of a formula.
            let guard = if text.starts_with(['=', '+', '-', '@']) { "'" } else { "" };
            format!("\"{guard}{}\"", text.replace('"', "\"\""))
        }
        Value::String(text) => text.clone(),
        number => number.to_string(),
    };
    let line = |record: &[Value; COLUMNS.len()]| {
        record.iter().zip(COLUMNS).map(field).collect::<Vec<_>>().join(",")
    };
    let lines: Vec<_> = records(race).iter().map(line).collect();
    format!("{}\n{}", COLUMNS.join(","), lines.join("\n"))
}

pub fn json(race: &Race) -> String {
    let object = |record: [Value; COLUMNS.len()]| -> Map<_, _> {
        COLUMNS.map(String::from).into_iter().zip(record).filter(|it| !it.1.is_null()).collect()
    };
    let results: Vec<_> = records(race).into_iter().map(object).collect();
    let machine = race.libraries[0].machine();
    let all =
        json!({"format": "ferroblas-bench", "version": 1, "machine": machine, "results": results});
    format!("{all:#}")
}
