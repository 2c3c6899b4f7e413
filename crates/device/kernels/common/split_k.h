// Split-K within one launch. Each split's block stores its sums in the workspace, and counts itself
// on its tile's counter. The block that finds itself last adds all the splits, from the first on.
//
// So no block waits for another, and the order of the additions does not depend on which is last.
// Every thread reads what the same thread of the other blocks wrote, so the accumulators' layout
// does not matter.
#pragma once
#include "common/schedule.h"

const int SPLIT_BYTES = TILE_M * TILE_N * SCALAR_BYTES;
// From one of a thread's sums to its next.
const int SUM_STRIDE = THREADS * SCALAR_BYTES;

// The address of this thread's first sum in the tile's first split.
FUNCTION i64 first_partial(Schedule schedule, Item item) {
    i64 splits_before = (item.tile - schedule.whole_tiles) * item.splits;
    return schedule.partials + splits_before * SPLIT_BYTES + THREAD * SCALAR_BYTES;
}

// The whole block calls this after it has stored its sums.
FUNCTION bool is_last_split(Schedule schedule, Item item) {
    return is_last_to_arrive(schedule.counters + 4 * (item.tile - schedule.whole_tiles), item.splits);
}
