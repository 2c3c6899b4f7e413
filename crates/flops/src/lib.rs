//! Describes a BLAS call, and counts the work that it asks for.
//!
//! Counts follow LAPACK Working Note 41: scaling by alpha and beta is left out, a division counts
//! as a multiplication, a complex multiplication is six flops and a complex addition two. Only
//! stored entries are counted, and a unit diagonal is not multiplied by.
//!
//! ```
//! use ferroblas_flops::{Call, ElementType, Routine};
//!
//! assert_eq!(Call::new(Routine::Gemm, ElementType::F64, [2, 3, 4]).cost().flops, 48);
//! assert_eq!(Call::new(Routine::Syr, ElementType::C32, [0, 3, 0]).cost().flops, 6 * 8);
//! ```
#![no_std]

mod call;
mod cost;
mod routine;

pub use call::Call;
pub use cost::Cost;
pub use ferroblas_types::{Diag, ElementType, Error, Op, Side};
pub use routine::Routine;
