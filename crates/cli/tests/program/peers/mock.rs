//! A BLAS whose single calls do nothing. `--cfg` gives it one of the three batch calls for sgemm,
//! which computes, for a transposed A only.
#![allow(dead_code)]

#[unsafe(export_name = "sgemm_")]
extern "C" fn idle_sgemm() {}

/// Every name that the census's gemm cases call, and one of its solvers.
macro_rules! idle {
    ($($name:ident)*) => { $(#[unsafe(no_mangle)] extern "C" fn $name() {})* };
}
idle!(dgemm_ cgemm_ zgemm_ dtrtri_);

struct Problem {
    sizes: [i32; 3],
    leading: [i32; 3],
    alpha: f32,
    beta: f32,
}

impl Problem {
    /// `C = alpha Aᵀ B + beta C`
    ///
    /// # Safety
    /// The operands are as sgemm requires.
    unsafe fn run(&self, a: *const f32, b: *const f32, c: *mut f32) {
        let [m, n, k] = self.sizes.map(|size| size as usize);
        let [lda, ldb, ldc] = self.leading.map(|leading| leading as usize);
        for (row, col) in (0..m).flat_map(|row| (0..n).map(move |col| (row, col))) {
            // SAFETY: each index is within the sizes that the caller vouches for.
            unsafe {
                let sum: f32 = (0..k).map(|p| *a.add(p + row * lda) * *b.add(p + col * ldb)).sum();
                let entry = c.add(row + col * ldc);
                *entry = self.alpha * sum + self.beta * *entry;
            }
        }
    }
}

#[cfg(strided)]
#[rustfmt::skip]
#[unsafe(no_mangle)]
unsafe extern "C" fn sgemm_batch_strided_(
    transa: &u8, transb: &u8, &m: &i32, &n: &i32, &k: &i32, &alpha: &f32,
    a: *const f32, &lda: &i32, &stride_a: &i32, b: *const f32, &ldb: &i32, &stride_b: &i32,
    &beta: &f32, c: *mut f32, &ldc: &i32, &stride_c: &i32, &count: &i32,
) {
    assert_eq!([*transa, *transb], *b"TN");
    let problem = Problem { sizes: [m, n, k], leading: [lda, ldb, ldc], alpha, beta };
    for index in 0..count {
        let at = |stride: i32| (index * stride) as usize;
        // SAFETY: the caller passes `count` operands at these strides.
        unsafe { problem.run(a.add(at(stride_a)), b.add(at(stride_b)), c.add(at(stride_c))) };
    }
}

#[rustfmt::skip]
#[cfg_attr(grouped, unsafe(no_mangle))]
unsafe extern "C" fn sgemm_batch_(
    transa: &u8, transb: &u8, &m: &i32, &n: &i32, &k: &i32, &alpha: &f32,
    a: *const *const f32, &lda: &i32, b: *const *const f32, &ldb: &i32,
    &beta: &f32, c: *const *mut f32, &ldc: &i32, &groups: &i32, &count: &i32,
) {
    assert_eq!(([*transa, *transb], groups), (*b"TN", 1));
    let problem = Problem { sizes: [m, n, k], leading: [lda, ldb, ldc], alpha, beta };
    for index in 0..count as usize {
        // SAFETY: the caller passes tables of `count` operands.
        unsafe { problem.run(*a.add(index), *b.add(index), *c.add(index)) };
    }
}

#[cfg(cblas)]
#[rustfmt::skip]
#[unsafe(no_mangle)]
unsafe extern "C" fn cblas_sgemm_batch(
    layout: i32, transa: &i32, transb: &i32, m: &i32, n: &i32, k: &i32, alpha: &f32,
    a: *const *const f32, lda: &i32, b: *const *const f32, ldb: &i32,
    beta: &f32, c: *const *mut f32, ldc: &i32, groups: i32, count: &i32,
) {
    // CblasColMajor, CblasTrans and CblasNoTrans.
    assert_eq!([layout, *transa, *transb], [102, 112, 111]);
    // SAFETY: the two functions have the same contract.
    unsafe { sgemm_batch_(&b'T', &b'N', m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, &groups, count) }
}
