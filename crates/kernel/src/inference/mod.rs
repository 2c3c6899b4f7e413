//! `matmul`, the product for inference: narrow factors with scales, and a fused epilogue.
//!
//! It has a driver apart from gemm's. That one keeps its sums in C and passes over all of C for
//! each block of the depth, so no entry is finished while it is still in a cache, and C must have
//! the type of the sums. This one takes a block of D through the whole depth at once.
//!
//! | Module | Does |
//! |---|---|
//! | `array` | The arguments' views, with their types erased |
//! | `step` | The instructions that multiply 32-bit words: four bytes, two `bf16` or one `f32` |
//! | `tile`, `dot_tile` | The micro-kernels on such words |
//! | `widening_tile` | The micro-kernels for narrow weights times a few vectors of `f32` |
//! | `words` | Gathers entries into words, and words into micro-panels |
//! | `widen`, `dequantize` | Turn any type into `f32`, and apply the scales that vary along k |
//! | `finish`, `activation`, `narrow` | The epilogue |
//! | `kernels` | The table of all those, for each instruction set |
//! | `plan`, `factors`, `driver` | The block sizes, the packing of A and B, and the loops |
//! | `weights`, `embedded` | A factor that is packed once; the methods of [`Blas`](crate::Blas) |

mod activation;
mod array;
mod decoder;
mod dequantize;
mod dot_tile;
mod driver;
mod embedded;
mod factors;
mod finish;
mod kernels;
mod narrow;
mod plan;
mod step;
mod tile;
mod weights;
mod widen;
mod widening_tile;
mod words;

pub use array::HostArray;
pub use kernels::MatmulKernels;
pub use plan::MatmulPlan;
pub use weights::{Weights, pack_weights, weights_len};

/// A or B of a matmul on the host. [`Factor::new`](ferroblas_types::matmul::Factor::new) takes a
/// view or a reference to [`Weights`].
pub type Factor<'a> = ferroblas_types::matmul::Factor<HostArray<'a>>;

/// The epilogue of a matmul on the host.
pub type Epilogue<'a> = ferroblas_types::matmul::Epilogue<HostArray<'a>>;

type Problem<'a> = ferroblas_types::internal::Problem<HostArray<'a>>;
type Lines<'a> = ferroblas_types::internal::Lines<HostArray<'a>>;
type Blocks<'a> = ferroblas_types::internal::Blocks<HostArray<'a>>;
