//! Property tests of every routine against the reference.

mod batch;
mod embedded;
mod equal_rows;
mod level1;
mod level2;
mod level3;
mod mixed;
mod solvers;

use ferroblas_tests::{mirror, spoil_diagonal};
