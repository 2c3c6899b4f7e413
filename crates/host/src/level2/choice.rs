//! Which kind of kernel a Level 2 call takes. That follows from its shape and strides alone.
//!
//! The thresholds were fitted on Zen 3.

use crate::machine::Machine;
use ferroblas_kernel::internal::{BandKernels, Diagonals, Stored};
use ferroblas_types::Scalar;

/// The most rows times columns for which plain loops beat the vector kernels and their set-up.
pub struct PlainLimit {
    contiguous: usize,
    /// If the vector kernels would need a copy of a strided vector.
    strided: usize,
}

const GEMV_BY_AXPYS: PlainLimit = PlainLimit { contiguous: 15, strided: 20 };
const GEMV_BY_DOTS: PlainLimit = PlainLimit { contiguous: 28, strided: 49 };
pub const SYMV: PlainLimit = PlainLimit { contiguous: 81, strided: 100 };
const TRMV_BY_AXPYS: PlainLimit = PlainLimit { contiguous: 81, strided: 100 };
const TRMV_BY_DOTS: PlainLimit = PlainLimit { contiguous: 121, strided: 144 };
pub const TRSV: PlainLimit = PlainLimit { contiguous: 196, strided: 256 };
pub const UPDATE: PlainLimit = PlainLimit { contiguous: 25, strided: 64 };

impl PlainLimit {
    #[inline(always)]
    pub fn of_gemv<T>(a: &Stored<T>) -> Self {
        if a.transposed { GEMV_BY_DOTS } else { GEMV_BY_AXPYS }
    }

    #[inline(always)]
    pub fn of_trmv<T>(a: &Stored<T>) -> Self {
        if a.transposed { TRMV_BY_DOTS } else { TRMV_BY_AXPYS }
    }

    #[inline(always)]
    pub fn admits<T: Scalar>(&self, machine: Machine, a: &Stored<T>, is_strided: bool) -> bool {
        let limit = if is_strided { self.strided } else { self.contiguous };
        a.shape.rows.saturating_mul(a.shape.cols) <= limit && machine.has_real_blocks()
    }
}

/// The band kernels, if the machine has them and `a` is narrow enough. `by_dots` says whether each
/// stored column gives an entry of the result, as in symv and with a transposed matrix.
#[inline(always)]
pub fn band_kernels<T: Scalar>(
    machine: Machine,
    a: &Stored<T>,
    by_dots: bool,
) -> Option<&'static BandKernels<T>> {
    const MAX_DOT_DIAGONALS: usize = 48;
    const MAX_AXPY_BYTES: usize = 176;
    let limit = if by_dots { MAX_DOT_DIAGONALS } else { MAX_AXPY_BYTES / size_of::<T>() };
    let is_narrow = a.columns.diagonals.width() <= limit && a.columns.start.rs == 1;
    machine.host_kernels().band.as_ref().filter(|_| is_narrow)
}

/// Whether a product with a band is quickest in plain loops, for want of band kernels.
#[inline(always)]
pub fn is_plain_band<T: Scalar>(machine: Machine, a: &Stored<T>) -> bool {
    const MAX_DIAGONALS: usize = 8;
    a.columns.diagonals.width() <= MAX_DIAGONALS && machine.host_kernels::<T>().band.is_none()
}

/// Whether a solve with a band is quickest in plain loops. Each unknown then waits for the last one
/// about as long as its row takes.
#[inline(always)]
pub fn is_plain_solve<T: Scalar>(a: &Stored<T>) -> bool {
    let max_diagonals = match (T::IS_COMPLEX, a.transposed) {
        (false, true) => 19,
        (false, false) => 16,
        (true, true) => 13,
        (true, false) => 10,
    };
    a.columns.diagonals.width() <= max_diagonals
}

/// Whether `a` is full, with contiguous columns that fill only a few vectors.
#[inline(always)]
pub fn has_short_columns<T: Scalar>(machine: Machine, a: &Stored<T>) -> bool {
    const MAX_VECTORS: usize = 4;
    a.shape.rows <= MAX_VECTORS * machine.host_kernels::<T>().compact_lanes
        && a.columns.diagonals == Diagonals::ALL
        && a.columns.start.rs == 1
}

/// Whether `a` is a real triangle whose columns do not fill one AVX-512 vector. Each column's
/// masked load would then wait for the masked store of the last, which it overlaps. Fitted on Zen
/// 5.
#[inline(always)]
pub fn is_triangle_under_a_wide_vector<T: Scalar>(machine: Machine, a: &Stored<T>) -> bool {
    let lanes = machine.host_kernels::<T>().lanes;
    !T::IS_COMPLEX
        && lanes * size_of::<T>() == 64
        && a.shape.rows <= 3 * lanes / 4 + 1
        && a.columns.diagonals != Diagonals::ALL
        && machine.has_real_blocks()
}

/// Whether gemv's dot products are too short for vectors, and too few for threads.
#[inline(always)]
pub fn has_plain_rows<T: Scalar>(a: &Stored<T>) -> bool {
    const MAX_ROWS: usize = 64 << 10;
    a.has_tiny_rows() && a.shape.cols <= MAX_ROWS
}

/// Whether gemv has a few long dot products. Its own kernel keeps one sum for each, and would then
/// wait for their latency, whereas dot's kernel has many sums.
#[inline(always)]
pub fn has_few_long_rows<T: Scalar>(machine: Machine, a: &Stored<T>) -> bool {
    const MIN_VECTORS: usize = 24;
    /// Longer ones are shared among threads, or summed in runs.
    const MAX_LEN: usize = 8 << 10;
    !T::IS_COMPLEX
        && a.transposed
        && matches!(a.shape.cols, 1..=3 | 5..=7)
        && (MIN_VECTORS * machine.host_kernels::<T>().lanes..=MAX_LEN).contains(&a.shape.rows)
        && a.columns.diagonals == Diagonals::ALL
        && a.columns.start.rs == 1
}
