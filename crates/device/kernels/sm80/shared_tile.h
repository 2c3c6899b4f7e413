// A tile of a factor in shared memory, as the fragments read it.
#pragma once
#include "common/scalar.h"

// An entry of A or B as it is stored.
#if defined(F16) || defined(BF16)
typedef u16 Input;
#else
typedef T Input;
#endif
constexpr int INPUT_BYTES = sizeof(Input);

struct SharedTile {
    Input *start;
    // In entries.
    int row_pitch, k_pitch;
    bool is_row_major;

    __device__ Input &at(int row, int k) const { return start[row * row_pitch + k * k_pitch]; }

    // A function that reads the real (`part` 0) or imaginary (1) part of an entry, given by its
    // distance from (row, k).
    __device__ auto parts_from(int row, int k, int part) const {
        SharedTile shifted = {(Input *)((R *)&at(row, k) + part), row_pitch, k_pitch};
        return [=](int row, int k) { return *(R *)&shifted.at(row, k); };
    }
};

// Flipping the sign bit takes one integer instruction, and leaves the floating-point units free.
FUNCTION float negate_if(bool negates, float x) {
    return from_bits(bits_of(x) ^ uint(negates) << 31);
}
FUNCTION double negate_if(bool negates, double x) {
    return __hiloint2double(__double2hiint(x) ^ int(uint(negates) << 31), __double2loint(x));
}
