//! The SIMD kernels of ferroblas, with no std, no allocation and no threads.
//!
//! Each kernel is written once, over a token that proves an instruction set, and is compiled for
//! every [`Isa`] of the target. The choice is made at run time, so no compiler flag is needed.
//!
//! ```
//! use ferroblas_kernel::Isa;
//!
//! assert!(Isa::best().is_available());
//! ```
#![no_std]

mod convert;
mod cpu;
mod isa;
mod product;
mod simd;
mod strided;
mod table;
mod triangle;
mod vector;

pub use isa::Isa;

/// For the other ferroblas crates only. Anything here may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::convert::{Conversion, Convert};
    pub use crate::cpu::{Caches, brand};
    pub use crate::product::{
        Block, Form, Operand, Packing, Panels, Plan, Product, Tuning, Workers,
    };
    pub use crate::strided::{Diagonals, Line, Strided, pieces, share};
    pub use crate::table::{Kernels, Panel};
    pub use crate::triangle::{Triangle, quotient};
    pub use crate::vector::{Columns, Combine, GROUP, Solve, Sweep, Term, Update};
}
