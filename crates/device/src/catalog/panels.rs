//! The tiles of the kernels that factor a panel. `n` is the most columns, and `m` the rows of one
//! thread.

use super::family::{Family, Type};
use super::{tiles::Tile, tuning::THREADS};

/// The blocks of a cluster that shares a panel. Every Hopper card allows this many.
pub const CLUSTER_BLOCKS: usize = 8;

/// A small block has few warps to take turns at shared memory, so its steps are quick.
const CHOLESKY_THREADS: usize = 128;

/// A family's tiles, if it keeps a panel in registers.
pub fn of_family(family: Family, element: Type) -> Vec<Tile> {
    // A row of the widest takes at most 64 registers, and all of a thread's rows at most 128.
    let widest = if element == Type::C64 { 16 } else { 32 };
    let short = [4, 8, 16, 32].into_iter().filter(|&cols| cols <= widest).map(|cols| (1, cols));
    let tall = [(2, widest), (4, widest / 2), (8, widest / 4)];
    let (shapes, threads): (Vec<_>, _) = match family {
        Family::CholeskyPanel => (short.collect(), CHOLESKY_THREADS),
        Family::BlockLuPanel | Family::BlockQrPanel => (short.chain(tall).collect(), THREADS),
        Family::ClusterLuPanel | Family::ClusterQrPanel => {
            ([(1, widest)].into_iter().chain(tall).collect(), THREADS)
        }
        _ => return Vec::new(),
    };
    let tile = |(m, n): (usize, usize)| {
        // Beside the rows, QR holds a sum for each column, and Cholesky some of earlier columns.
        let entries = match family {
            Family::BlockQrPanel => (m + 1) * n,
            Family::CholeskyPanel => n + n / 2,
            _ => m * n,
        };
        let registers = entries * element.scalar_bytes() / 4 + OTHER_REGISTERS;
        let is_alone = matches!(family, Family::ClusterLuPanel | Family::ClusterQrPanel);
        let blocks_per_sm = if is_alone { 1 } else { (SM_REGISTERS / threads / registers).max(1) };
        Tile { m, n, k: 0, threads, stages: 0, blocks_per_sm }
    };
    shapes.into_iter().map(tile).collect()
}

const SM_REGISTERS: usize = 64 << 10;
/// What a thread needs beside its entries.
const OTHER_REGISTERS: usize = 56;
