//! The arguments of kernels.

use crate::catalog::{Kernel, Type, flag};
use crate::operand::{Operand, Spacing};
use ferroblas_types::{Uplo, c64};

/// As in `kernels/common.h`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Array {
    address: u64,
    row_stride: i64,
    pub col_stride: i64,
    spacing: u64,
}

impl Array {
    /// As in `kernels/common.h`. Unlike `Operand::lies_by_rows` it knows no shape, so it heeds a
    /// stride that is never used, and may have wrapped.
    pub fn lies_by_rows(self) -> bool {
        self.row_stride.wrapping_abs() > self.col_stride.wrapping_abs()
    }
}

impl From<Operand<'_>> for Array {
    fn from(operand: Operand) -> Self {
        let bytes = |elements: isize| (elements as i64).wrapping_mul(operand.element.size() as i64);
        let spacing = match operand.spacing {
            Spacing::Strided(_, stride) => bytes(stride as isize) as u64,
            Spacing::Listed(table) => table + 1,
        };
        let (row_stride, col_stride) = (operand.geometry.row_stride, operand.geometry.col_stride);
        Self {
            address: operand.address(),
            row_stride: bytes(row_stride),
            col_stride: bytes(col_stride),
            spacing,
        }
    }
}

/// As in `kernels/common.h`: the one argument of every kernel. It has no padding.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Args {
    pub a: Array,
    pub b: Array,
    pub c: Array,
    pub d: Array,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub chunk: usize,
    pub count: usize,
    pub first: usize,
    pub flags: u32,
    pub shift: u32,
    pub split: usize,
    pub scalars: [u64; 8],
}

const _: () = assert!(size_of::<Args>() == 256, "the device crate needs a 64-bit target");

impl Args {
    /// With the matrices, their conjugation, and the shape of `c`.
    pub fn new(a: Operand, b: Operand, c: Operand, flags: u32) -> Self {
        let flags =
            flags | when(a.conjugated, flag::CONJUGATE_A) | when(b.conjugated, flag::CONJUGATE_B);
        Self {
            a: a.into(),
            b: b.into(),
            c: c.into(),
            m: c.rows(),
            n: c.cols(),
            flags,
            ..Self::default()
        }
    }

    /// The same with up to four scalars, in the type of the kernel's sums.
    pub fn with(self, kernel: Kernel, scalars: &[c64]) -> Self {
        Self { scalars: scalar_bits(kernel.element, scalars), ..self }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: plain numbers with no padding.
        unsafe { std::slice::from_raw_parts((&raw const *self).cast(), size_of::<Self>()) }
    }
}

/// Scalars one after another, in the type of the sums of `element`.
pub fn scalar_bits<const N: usize>(element: Type, scalars: &[c64]) -> [u64; N] {
    let (parts, mut bits) = (if matches!(element, Type::C32 | Type::C64) { 2 } else { 1 }, [0; N]);
    let parts = scalars.iter().flat_map(|scalar| [scalar.re, scalar.im].into_iter().take(parts));
    for (index, part) in parts.enumerate() {
        match element {
            Type::F64 | Type::C64 => bits[index] = part.to_bits(),
            _ => bits[index / 2] |= u64::from((part as f32).to_bits()) << (index % 2 * 32),
        }
    }
    bits
}

pub fn when(condition: bool, flags: u32) -> u32 {
    if condition { flags } else { 0 }
}

pub fn triangle(uplo: Uplo) -> u32 {
    if uplo == Uplo::Lower { flag::LOWER } else { flag::UPPER }
}

/// The same flags for a transposed matrix.
pub fn flipped(flags: u32) -> u32 {
    let both = flag::LOWER | flag::UPPER;
    flags ^ when(flags & both != 0, both)
}
