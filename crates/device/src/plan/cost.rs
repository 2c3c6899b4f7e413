//! The cost model: the time of a candidate plan, from its geometry and its kernel's rates.
//!
//! Blocks run in waves. A wave takes as long as the slower of two things: the work of all the
//! blocks that share a multiprocessor, and the chain of latencies in one of them. The whole launch
//! takes as long as the slowest of its waves' sum, its traffic from L2, and its traffic from
//! memory. These maxima are smooth, since resources that are nearly saturated hold each other up.
//!
//! It uses only IEEE's exactly rounded operations, so every host makes the same choice.

use super::candidate::Tiling;
use super::hopper_block;
use super::rates::{Rate::*, Rates};
use super::shape::{ProductShape, Storage, Structure};
use crate::catalog::Profile;

/// What each launch after the first costs beside its work, in µs. Fitted to an H100.
const EXTRA_LAUNCH: f32 = 2.0;
/// What the copy kernel takes for each megabyte that it copies, in µs. Fitted to an H100.
const COPY_PER_MEGABYTE: f32 = 0.9;

fn smooth_max(a: f32, b: f32) -> f32 {
    let [a, b] = [a, b].map(|it| f64::from(it) * f64::from(it));
    (a * a + b * b).sqrt().sqrt() as f32
}

fn megabytes(bytes: f32) -> f32 {
    bytes / 1e6
}

/// The µs that a copy of `bytes` adds to a plan.
pub fn copy_time(bytes: f32) -> f32 {
    EXTRA_LAUNCH + COPY_PER_MEGABYTE * megabytes(bytes)
}

/// What one work item takes, in µs.
#[derive(Clone, Copy)]
struct ItemCost {
    /// The time for which it keeps a multiprocessor busy.
    busy: f32,
    /// The time from its start to its end, if it has the multiprocessor to itself.
    chain: f32,
}

/// The time of `items` items on one multiprocessor, which holds `resident` of them at once.
fn in_waves(cost: ItemCost, items: usize, resident: usize) -> f32 {
    let wave = |items: usize| smooth_max(items as f32 * cost.busy, cost.chain);
    let last_wave = if items.is_multiple_of(resident) { 0.0 } else { wave(items % resident) };
    (items / resident) as f32 * wave(resident) + last_wave
}

/// How much longer a step takes because of how the factors lie in memory.
fn load_factor(shape: &ProductShape, rates: &Rates) -> f32 {
    let of_orders = match (shape.a.is_row_major, shape.b.is_row_major) {
        (false, false) => 1.0,
        (true, false) => rates[RowMajorA],
        (false, true) => rates[RowMajorB],
        (true, true) => rates[RowMajorBoth],
    };
    of_orders * if shape.a.is_aligned && shape.b.is_aligned { 1.0 } else { rates[Unaligned] }
}

/// What the epilogue of a full tile takes, in µs.
fn epilogue_time(shape: &ProductShape, tiling: &Tiling, rates: &Rates) -> f32 {
    let store = match tiling.hopper {
        _ if shape.c.is_row_major => rates[RowMajorStore],
        Some(_) if shape.c_entry_bytes == 4 || tiling.split.has_second_launch => rates[WideStore],
        Some(_) if !hopper_block::stores_by_tma(shape, tiling.kernel) => rates[UnalignedStore],
        Some(block) if block.buffer_bytes < hopper_block::whole_buffer_bytes(tiling.kernel) => {
            rates[Store] + rates[BufferWait]
        }
        None if !shape.c.is_aligned => rates[UnalignedStore],
        _ => rates[Store],
    };
    store + if shape.reads_c && !tiling.split.has_second_launch { rates[ReadC] } else { 0.0 }
}

/// The µs that a tiling takes for a product, among other launches.
pub fn time(profile: &Profile, product: &ProductShape, tiling: &Tiling, rates: &Rates) -> f32 {
    let shape = &product.transposed_if(tiling.is_transposed);
    let [rows, cols] = tiling.block_size();
    let [cluster_m, cluster_n] = tiling.cluster();
    let split = tiling.split;
    let resident = tiling.blocks_per_sm();
    let layer = tiling.clusters_per_layer(profile);
    let tile_count = tiling.tile_count(shape);
    let whole_per_sm = split.whole_tiles.div_ceil(layer);
    let parts_per_sm = tiling.part_count(shape).div_ceil(layer);

    // A triangular A gives its tiles from few steps to all. The busiest multiprocessor has one of
    // the longest, and average ones beside it.
    let most_steps = tiling.steps(shape) as f32;
    let tiles_m = tiling.grid(shape)[0] as f32;
    let mean_share = if shape.has_triangular_a() { (tiles_m + 1.0) / (2.0 * tiles_m) } else { 1.0 };
    let items_per_sm = (whole_per_sm + parts_per_sm) as f32;
    let busy_steps =
        most_steps * (mean_share + rates[Imbalance] * (1.0 - mean_share) / items_per_sm);
    let waves = (items_per_sm / resident as f32).ceil();
    let chain_steps = most_steps * (mean_share + (1.0 - mean_share) / waves);

    // A line is one row of a factor's tile in one step.
    let warpgroups = tiling.hopper.map_or(1, |block| block.warpgroups) as f32;
    let stages = tiling.hopper.map_or(1, |block| block.stages) as f32;
    let weighted = |lines: usize, factor: Storage| {
        lines as f32 * if factor.is_on_cache_lines { 1.0 } else { rates[OffCacheLine] }
    };
    let a_lines = weighted(rows.min(shape.m), shape.a);
    let b_lines = weighted(cols.min(shape.n), shape.b);
    let load_factor = load_factor(shape, rates);
    let mut busy_step =
        load_factor * (rates[Step] * warpgroups + rates[Line] * (a_lines + b_lines));
    let mut chain_step = load_factor * rates[StepLatency] + rates[MemoryLatency] / stages;
    if tiling.cluster_blocks() > 1 {
        busy_step *= rates[ClusterStep];
        chain_step *= rates[ClusterStep];
    }

    let entries = shape.m as f32 * shape.n as f32 * shape.count as f32;
    let entries = entries * if shape.structure == Structure::TriangleOfC { 0.5 } else { 1.0 };
    let block_count = tile_count as f32 * tiling.cluster_blocks() as f32;
    let fill = (entries / (block_count * (rows * cols) as f32)).min(1.0);
    let epilogue = epilogue_time(shape, tiling, rates) * warpgroups * fill;
    let has_partial_step = !shape.k.is_multiple_of(tiling.kernel.tile().k);
    let prologue = rates[Prologue] + if has_partial_step { rates[PartialStep] } else { 0.0 };
    let item = |share: f32, epilogue: f32| ItemCost {
        busy: prologue + share * busy_steps * busy_step + epilogue,
        chain: rates[ItemLatency]
            + share * chain_steps * chain_step
            + rates[EpilogueLatency] * epilogue,
    };
    let whole = item(1.0, epilogue);
    let longest_share = (most_steps / split.splits as f32).ceil() / most_steps.max(1.0);
    let part_store = if split.has_second_launch { epilogue } else { rates[PartStore] * warpgroups };
    let part = item(longest_share, part_store);

    // Parts start beside the last whole tiles, if those leave room.
    let stragglers = if parts_per_sm > 0 { whole_per_sm % resident } else { 0 };
    let last_waves = match stragglers {
        0 => in_waves(part, parts_per_sm, resident),
        _ => smooth_max(
            stragglers as f32 * whole.busy + parts_per_sm as f32 * part.busy,
            whole.chain,
        ),
    };
    let compute = in_waves(whole, whole_per_sm - stragglers, resident) + last_waves;

    let input_bytes = shape.input_bytes() as f32;
    let k = shape.k as f32 * mean_share;
    let own_lines = a_lines / cluster_n as f32 + b_lines / cluster_m as f32;
    let from_l2 = megabytes(block_count * own_lines * k * input_bytes);
    let factor_bytes = (shape.m + shape.n) as f32 * k * shape.count as f32 * input_bytes;
    let c_bytes = entries * shape.c_entry_bytes as f32 * if shape.reads_c { 2.0 } else { 1.0 };
    let from_memory = megabytes(factor_bytes + c_bytes);
    // The two halves of a large L2 each keep a copy of what their multiprocessors read.
    let far_share = (2.0 * from_memory / megabytes(profile.l2_bytes as f32) - 1.0).clamp(0.0, 1.0);
    let l2_rate = rates[L2Megabyte] + far_share * rates[FarMegabyte];
    let traffic = smooth_max(l2_rate * from_l2, rates[MemoryMegabyte] * from_memory);

    let mut total = smooth_max(compute, traffic);
    total += if resident == 1 { rates[LaunchAlone] } else { rates[Launch] };
    if tiling.cluster_blocks() > 1 {
        total += rates[ClusterLaunch];
    }
    let partial_megabytes = megabytes(tiling.partial_bytes(shape) as f32);
    let splits = split.splits as f32;
    if split.has_second_launch {
        total += rates[SecondLaunch] + rates[SecondSplit] * splits;
        total += rates[SecondMegabyte] * partial_megabytes;
    } else if split.splits > 1 {
        total +=
            rates[Arrival] + rates[AddSplit] * splits + rates[PartMegabyte] * partial_megabytes;
        total += rates[EpilogueLatency] * epilogue;
    }
    if tiling.copies_b(shape) {
        total += rates[CopyLaunch] + rates[CopyMegabyte] * megabytes(shape.b_copy_bytes() as f32);
    }
    total
}
