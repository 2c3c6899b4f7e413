// The epilogue of every product: how a finished sum becomes an entry of C = alpha sum + beta C.
//
// Kernels differ in how they move entries to and from memory, but all do the arithmetic here.
#pragma once
#include "common/matrix.h"

// With a beta of zero, C may hold NaN and must not be read.
FUNCTION bool reads_c(Epilogue epilogue) { return !is_zero(epilogue.beta.value); }

// The epilogue's two steps, for kernels that skip the second unless it `reads_c`.
FUNCTION T apply_alpha(Epilogue epilogue, T sum) { return scaled(epilogue.alpha.value, sum); }
FUNCTION T add_old(Epilogue epilogue, T term, T old) {
    return term + scaled(epilogue.beta.value, old);
}

// Both steps. `old` is zero if C was not read. `is_real` holds on a Hermitian C's diagonal.
FUNCTION T finish(Epilogue epilogue, T sum, T old, bool is_real) {
    T entry = add_old(epilogue, apply_alpha(epilogue, sum), real_part_if(is_real, old));
    return real_part_if(is_real, entry);
}

// Both steps for one entry of a vector that has the type of the sums.
FUNCTION void update_entry(Epilogue epilogue, i64 address, T sum) {
    T term = apply_alpha(epilogue, sum);
    store_scalar(address, reads_c(epilogue) ? add_old(epilogue, term, load_scalar(address)) : term);
}

// C has the type of the inputs, unless its flags have HOLDS_F32.
FUNCTION T load_output(uint c_flags, i64 address) {
#if defined(F16) || defined(BF16)
    if (has(c_flags, HOLDS_F32)) return load_scalar(address);
#endif
    return load(address);
}

FUNCTION void store_output(uint c_flags, i64 address, T value) {
#if defined(F16) || defined(BF16)
    if (!has(c_flags, HOLDS_F32)) {
        store_u16(address, round_to_16_bits(value));
        return;
    }
#endif
    store_scalar(address, value);
}
