// Arithmetic modulo the small numbers of an emulated product. docs/emulation.md has the
// method, and src/plan/emulation/model.rs repeats this folder's arithmetic on the host.
#pragma once
#include "common/schedule.h"
#include "params/modulus.h"

// The residue of `x` that is nearest to zero, for |x| up to 2^30. It fits an i8.
FUNCTION int centred_residue(int x, Modulus modulus) {
    int high = int((i64(x) * modulus.reciprocal + (i64(1) << (31 + modulus.shift))) >> 32);
    return x - (high >> modulus.shift) * modulus.value;
}

// The low bytes of two numbers, in the low half of a word.
FUNCTION uint pair_of_bytes(int first, int second) { return __byte_perm(first, second, 0x0040); }

// The modulus of one product of the batch. They follow the verdict.
FUNCTION Modulus modulus_of(Schedule schedule, i64 plane) {
    return global<Modulus>(verdict_address(schedule) + (1 + plane) * sizeof(Modulus));
}
