//! Kernels in plain scalar loops, which are the same for every instruction set.
//!
//! They take any strides, and need no scratch and almost no set-up. So they are the quickest way to
//! move a strided vector, and to do Level 2 on a few dozen entries. They also serve a call that has
//! no memory for a contiguous copy of a vector.

mod arithmetic;
mod level1;
mod level2;

pub(crate) use arithmetic::{conj_if, scaled};
pub(crate) use level1::{argmax, axpy, copy, rotate, swap};
pub use level2::{MatrixVector, TriangleVector};
pub(crate) use level2::{gemv, rank_update, symv, trmv, trsv};
