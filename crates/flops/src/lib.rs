//! Describes a BLAS call, and counts the work that it asks for.
//!
//! Counts follow LAPACK Working Note 41: scaling by alpha and beta is left out, a complex
//! multiplication is six flops and a complex addition two.
//!
//! ```
//! use ferroblas_flops::{Call, ElementType};
//!
//! assert_eq!(Call::gemm(ElementType::F64, 2, 3, 4).cost().flops, 48);
//! assert_eq!(Call::gemm(ElementType::C32, 2, 3, 4).cost().flops, 192);
//! ```
#![no_std]

pub use ferroblas_types::ElementType;

/// A call of a routine, with all that its cost depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    element: ElementType,
    m: usize,
    n: usize,
    k: usize,
}

/// The work in a call. Counts are exact, or `u128::MAX` for sizes that no memory could hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// Multiplications of elements.
    pub multiplications: u128,
    /// Additions of elements.
    pub additions: u128,
    /// Operations on real numbers.
    pub flops: u128,
    /// The least memory traffic: each input read once, and the output read and written once.
    pub bytes: u128,
}

impl Call {
    /// A product of an `m` by `k` and a `k` by `n` matrix.
    pub const fn gemm(element: ElementType, m: usize, n: usize, k: usize) -> Self {
        Self { element, m, n, k }
    }

    /// The work in the call.
    pub fn cost(&self) -> Cost {
        let [m, n, k] = [self.m, self.n, self.k].map(|size| size as u128);
        let terms = (m * n).saturating_mul(k);
        let elements = [m * k, k * n, m * n, m * n].into_iter().fold(0, u128::saturating_add);
        Cost {
            multiplications: terms,
            additions: terms,
            flops: terms.saturating_mul(if self.element.is_complex() { 8 } else { 2 }),
            bytes: elements.saturating_mul(self.element.size() as u128),
        }
    }
}
