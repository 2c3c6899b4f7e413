// Passes an entry between the lanes of a warp, all of which take part.
#pragma once
#include "common/scalar.h"
#include "ptx/registers.h"

// Only the low five bits of `lane` count.
FUNCTION T from_lane(T value, int lane) {
    R real = __shfl_sync(ALL_LANES, re(value), lane);
    return from_parts(real, __shfl_sync(ALL_LANES, im(value), lane));
}

FUNCTION T from_other_lane(T value, int lane_mask) {
    R real = __shfl_xor_sync(ALL_LANES, re(value), lane_mask);
    return from_parts(real, __shfl_xor_sync(ALL_LANES, im(value), lane_mask));
}
