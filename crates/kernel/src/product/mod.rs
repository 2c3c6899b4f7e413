//! The matrix product, from the registers outwards.
//!
//! - `tile` and `dot_tile` keep a small piece of C in registers.
//! - `block` covers a block that fits the caches with tiles.
//! - `pack` copies operands into the order in which tiles read them.
//! - `operand` resolves symmetry and narrow types as it packs.
//! - `plan` chooses block sizes, what to pack and how to share the work, from the shape.
//! - `driver` carries a plan out.
//! - `series` runs many small products that differ only in their addresses.
//!
//! Names follow BLIS: C is `m` by `n`, the depth is `k`, a tile is `mr` by `nr`, and a block is
//! `mc` by `nc` by `kc`.

mod block;
mod dot_tile;
mod driver;
mod operand;
mod pack;
mod plan;
mod series;
mod tile;

pub(crate) use block::block;
pub use block::{Block, Panels, Prefetch};
pub(crate) use dot_tile::{dot_block, dot_cols};
pub(crate) use driver::{MAX_NR, SingleThread};
pub use driver::{Product, Workers};
pub use operand::{Form, Operand};
pub use pack::Packing;
pub(crate) use pack::pack;
pub(crate) use plan::aliases;
pub use plan::{Plan, Tuning};
pub(crate) use series::{Series, series};
pub(crate) use tile::{Tiling, peak};
