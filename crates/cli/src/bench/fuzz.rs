//! Damaged lines of flags and damaged profiles are refused, or run right.

use super::library::{Kind, Library};
use super::{case::Case, problem, replay, workload};
use crate::mutation::fuzz;
use ferroblas_host::counters::Profile;

/// Whether it is quick to run, or so large that no machine has the memory.
fn is_quick(case: &Case) -> bool {
    let sizes = [case.m, case.n, case.k, case.kl, case.ku, case.batch_count];
    let increments = [case.incx, case.incy].map(|it| it.unsigned_abs() as usize);
    let leading = "abc".chars().filter_map(|operand| case.leading_of(operand));
    let mut strides = "abcxy".chars().filter_map(|operand| case.stride_of(operand));
    sizes.into_iter().chain(increments).chain(leading).all(|size| size <= 128)
        && strides.all(|stride| !(10_000..1 << 46).contains(&stride))
}

fn run(case: &Case) {
    let case = &Case { verify: 1, ..case.clone() };
    let host = Library { name: "ours".into(), kind: Kind::Host };
    let Some(Ok(mut problem)) = is_quick(case).then(|| problem::build(case, 0)) else { return };
    let mut entry = problem.entry(&host).unwrap().expect("we have what we can build");
    let returned = problem.call_afresh(&mut entry).unwrap();
    let verdict = problem.judge(returned);
    // The checks' bounds assume that nothing overflows or underflows.
    let scalars = [case.alpha, case.alphai, case.beta, case.betai];
    if scalars.iter().all(|&it| it == 0.0 || (0.1..10.0).contains(&it.abs())) {
        verdict.unwrap();
    }
}

#[test]
fn mutated_lines() {
    let samples = [
        "./rocblas-bench -f gemm -r z --transposeA C -m 9 -n 8 -k 7 --alpha 2 --betai 1 --ldc 12",
        "-f gemm_strided_batched_ex --a_type h --c_type s -m 3 -n 4 \\\n -k 5 --stride_a 20 \
         --stride_b 0 --stride_c 30 --batch_count 3 --lda 4 --ldb 6 --beta 1 # note",
        "-f trsm_batched -r d --side R --uplo L --diag U -m 5 -n 6 --lda 7 --alpha 3 --batch 2",
        "-f gbmv -r c -m 7 -n 9 --kl 2 --ku 3 --lda 8 --incx 2 --incy 3 --beta 2",
        "-f tbsv -r s -m 8 -n 8 -k 2 --incx 1 --lda 5\n-f 'hpr2' -r z -n 6 --incx 2 --incy 1",
        "-f axpy_strided_batched -r d -n 9 --incx 2 --stride_x 40 --stride_y 9 --batch_count 4",
        "-f syrk -r d --start 2 --end 9 --step 3 --calls 7 --initialization rand_int",
        "-f her2k -r c -n 5 -k 4 --alphai 1 --beta 2\n\n-f iamax -r z -n 9 --incx 2",
    ];
    fuzz(&samples, |text| {
        let Ok(cases) = replay::parse("file", text) else { return false };
        let swept = cases.into_iter().flat_map(Case::swept);
        swept.for_each(|cases| cases.iter().take(3).for_each(run));
        true
    });
}

#[test]
fn mutated_profiles() {
    let row = |head: &str, arguments: &str| {
        format!(r#"{{{head},{arguments}"calls":3,"flops":840,"bytes":960,"nanoseconds":7000}}"#)
    };
    let rows = [
        row(
            r#""device":"cuda:1","routine":"gemm","element":"f16""#,
            r#""arguments":{"output":"f32","op_a":"T","batching":"strided","m":4,"n":5,"k":7,
               "lda":9,"batch":2,"stride_a":40,"stride_c":20},"#,
        ),
        row(
            r#""device":"host","routine":"gbmv","element":"c64""#,
            r#""arguments":{"m":6,"n":7,"kl":1,"ku":2,"lda":4,"incx":2,"incy":3},"#,
        ),
        row(r#""device":"host","routine":"scal","element":"f64""#, r#""arguments":{"n":5},"#),
        row(r#""device":"host","routine":"dot","element":"f32""#, ""),
    ];
    let file =
        |rows: String| format!(r#"{{"format":"ferroblas-profile","version":1,"rows":[{rows}]}}"#);
    let twice = format!("{0},{0}", rows[0]);
    fuzz(&[&file(rows.join(",")), &file(twice)], |text| {
        let Ok(mut profile) = Profile::from_json(text) else { return false };
        profile.merge(&profile.clone());
        assert_eq!(Profile::from_json(&profile.to_json()).as_ref(), Ok(&profile));
        assert_eq!(profile.to_csv().lines().count(), 1 + profile.rows().len());
        assert!(!profile.table(2).to_string().contains("NaN"));
        let lines = workload::lines(&profile, 1);
        if !lines.is_empty() {
            let cases = replay::parse("lines", &lines).expect("we read the lines that we write");
            cases.iter().for_each(run);
        }
        true
    });
}
