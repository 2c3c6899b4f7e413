//! Products whose factors Hopper's kernel cannot load: with an odd leading dimension, or in TF32
//! not contiguous along k.
//!
//! Panels of such a factor are copied to aligned scratch. In a large product, that takes a small
//! part of the time that the kernel then saves.

use super::shape::{ProductShape, Storage, Structure};
use crate::catalog::{Family, Profile, Type};
use std::ops::Range;

/// The side of the largest tile. Panels start at multiples of it.
const TILE_SIDE: usize = 256;
/// The lines of a copy start at multiples of this many entries, so on cache lines.
pub const ALIGNMENT: usize = 64;

/// The most bytes of a panel: the largest power of two that fits in L2.
fn panel_bytes(profile: &Profile) -> usize {
    1 << profile.l2_bytes.max(1).ilog2()
}

/// The storage of a factor's copy, if it needs one.
pub fn copy_of(shape: &ProductShape, factor: Storage) -> Option<Storage> {
    let is_row_major = factor.is_row_major || shape.element == Type::Tf32;
    let is_loadable = factor.suits_tma && factor.is_row_major == is_row_major;
    (!is_loadable).then_some(Storage::aligned(is_row_major))
}

/// The rows of each panel of a factor.
pub fn panel_rows(profile: &Profile, shape: &ProductShape, factor: Storage, rows: usize) -> usize {
    let max_rows =
        panel_bytes(profile) / (shape.k.next_multiple_of(ALIGNMENT) * shape.input_bytes());
    if copy_of(shape, factor).is_none() || rows.next_multiple_of(ALIGNMENT) <= max_rows {
        return rows;
    }
    let panel_count = rows.div_ceil(max_rows / TILE_SIDE * TILE_SIDE);
    rows.div_ceil(panel_count).next_multiple_of(TILE_SIDE)
}

pub fn panels(rows: usize, panel_rows: usize) -> impl Iterator<Item = Range<usize>> {
    (0..rows).step_by(panel_rows).map(move |first| first..rows.min(first + panel_rows))
}

pub fn is_possible(profile: &Profile, shape: &ProductShape) -> bool {
    let needs_copy = copy_of(shape, shape.a).or(copy_of(shape, shape.b)).is_some();
    let max_k = panel_bytes(profile) / (2 * TILE_SIDE * shape.input_bytes());
    shape.structure == Structure::General
        && shape.is_single
        && needs_copy
        // A copy with a side of one would be contiguous in both directions.
        && shape.m.min(shape.n).min(shape.k) > 1
        && shape.k <= max_k
        && shape.max_workspace_bytes >= 2 * panel_bytes(profile)
        && profile.kernel(Family::HopperGemm, shape.element).is_some()
}

/// The shape of the product on the copies, and the bytes that are copied of A and of B.
pub fn outcome(profile: &Profile, shape: &ProductShape) -> (ProductShape, [Option<f32>; 2]) {
    let [a, b] = [shape.a, shape.b].map(|factor| copy_of(shape, factor));
    let bytes = |rows: usize| rows as f32 * (shape.k * shape.input_bytes()) as f32;
    // A is copied again for each panel of B.
    let b_panels = shape.n.div_ceil(panel_rows(profile, shape, shape.b, shape.n));
    let copied = [a.map(|_| bytes(shape.m) * b_panels as f32), b.map(|_| bytes(shape.n))];
    (ProductShape { a: a.unwrap_or(shape.a), b: b.unwrap_or(shape.b), ..*shape }, copied)
}
