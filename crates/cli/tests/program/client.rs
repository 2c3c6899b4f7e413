//! `ferroblas bench` as a replacement for hipblas-bench.

use crate::{replay, results, run_with, temporary};

#[test]
fn batches_of_every_level_run_and_idle_flags_get_a_note() {
    let bench = replay(
        b"./hipblas-bench -f AXPY_batched -r d -n 9 --batch_count 3 --HMM --fortran\n\
          ./rocblas-bench -f gemv_strided_batched -m 4 -n 5 --stride_x 40 --batch 14 -t 0\n\
          -f dot_strided_batched_ex --a_type f64_r -n 7 --batch_count 2 --algo 0 --fortran\n\
          -f scal --a_type f32_c --b_type f32_r -n 5 --alpha 2\n\
          -f trsm -m 6 -n 2 --flush_batch_count 3 --initialization RAND_INT",
    );
    let cases =
        ["daxpy 9 list=3", "sgemv N 4x5 batch=14", "ddot 7 batch=2", "csscal 5", "strsm LUNN 6x2"];
    assert_eq!((bench.status, results(&bench)), (0, cases.map(|it| format!("{it} ok")).into()));
    assert!(
        bench.err.ends_with("are ignored: --HMM, --algo, --fortran, --test\n"),
        "{}",
        bench.err
    );
}

#[test]
fn a_sweep_comes_as_csv_json_and_a_picture() {
    let sweep =
        "bench -f gemm -r z --transposeB C --start 4 --end 13 --step 4 -i 2 -j 0 --rounds 3";
    let picture = temporary("sweep.svg");
    let csv = run_with(&[], &format!("{sweep} --csv --svg {picture}"), b"").out;
    let lines: Vec<Vec<_>> = csv.lines().map(|line| line.split(',').collect()).collect();
    let column = |name| {
        let at = lines[0].iter().position(|it| *it == name).unwrap();
        lines[1..].iter().map(|line| line[at]).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(["M", "K", "ldc"].map(column), ["4 8 12"; 3]);
    assert_eq!(["a_type", "transB", "uplo"].map(column), ["f64_c f64_c f64_c", "C C C", "  "]);
    let svg = std::fs::read_to_string(picture).unwrap();
    assert!(svg.contains("zgemm NC, ferroblas") && svg.matches("<circle").count() == 3, "{svg}");

    let json = run_with(&[], &format!("{sweep} --json --flush_memory_size 100000"), b"").out;
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let number = |name: &str| json["results"][2][name].as_f64().unwrap();
    let flops = number("hipblas-us") * number("hipblas-Gflops") * 1e3;
    assert!((flops / (8.0 * 1728.0) - 1.0).abs() < 0.2 && number("spread") >= 0.0, "{json}");
    assert_eq!((number("N"), &json["version"]), (12.0, &1.into()));
}

#[test]
#[ignore = "needs a device"]
fn copies_and_loops_of_calls_run_on_a_device() {
    let device = std::env::var("FERROBLAS_TEST_DEVICE").unwrap();
    let lines = b"-f set_get_vector -r z -m 70 --incx 2 --incy -3\n\
                  -f set_get_matrix_async -r h -m 5 -n 6 --lda 9 --ldb 7\n\
                  -f gemv_batched -m 4 -n 5 --batch_count 14 --flush_batch_count 2";
    let bench = run_with(
        &[],
        &format!("bench --replay - --csv -v -i 3 --rounds 1 --device {device}"),
        lines,
    );
    let cases =
        ["set_get_vector c64 70x1 ok", "set_get_matrix f16 5x6 ok", "sgemv N 4x5 list=14 ok"];
    assert_eq!(results(&bench), cases, "{}", bench.err);
}
