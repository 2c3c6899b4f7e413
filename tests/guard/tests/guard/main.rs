//! The guard's tests. Their module has the name that `cargo xtask ci guard` selects in every crate.

mod released;
