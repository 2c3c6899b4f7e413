// Converts a matrix to another element type, rounding to nearest with ties to even.
//
// It works on the bits, because Vulkan specifies neither how its own conversions round nor whether
// they keep subnormal numbers. The kernel's own type says only which 16-bit type it can load and
// store, if any: between that and f32 there is a shorter way.
#include "params/convert.h"
#include "portable/elementwise.h"

#define ALL_PARTS UNROLL for (int part = 0; part < 2; part++)

FUNCTION i64 load_bits(i64 address, int bytes) {
#if defined(F16) || defined(BF16)
    if (bytes == 2) return i64(load_u16(address));
#endif
    return bytes == 4 ? i64(load_u32(address)) : load_int64(address);
}

FUNCTION void store_bits(i64 address, int bytes, i64 bits) {
#if defined(F16) || defined(BF16)
    if (bytes == 2) store_u16(address, uint(bits));
#endif
    if (bytes == 4) store_u32(address, uint(bits));
    if (bytes == 8) store_int64(address, bits);
}

FUNCTION i64 bit(int position) { return i64(1) << position; }

// The exponent field of infinity. Half of it, rounded down, is the bias.
FUNCTION int top_exponent(Format format) {
    return (1 << (8 * format.part_bytes - 1 - format.fraction_bits)) - 1;
}

// The bits of `significand` times 2^scale, for a positive significand.
FUNCTION i64 round_to(Format format, i64 significand, int scale) {
    int bias = top_exponent(format) >> 1;
    uint high = uint(significand >> 32);
    int leading = high != 0u ? 32 + highest_bit(high) : highest_bit(uint(significand));
    // A subnormal number has the scale of the exponent field 1.
    int exponent = max(scale + leading + bias, 1);
    int dropped = min(exponent - bias - format.fraction_bits - scale, 62);
    i64 kept = significand << max(-dropped, 0);
    if (dropped > 0) kept = (kept + bit(dropped - 1) - 1 + ((kept >> dropped) & 1)) >> dropped;
    // The leading one, and any carry from the rounding, add to the exponent.
    i64 bits = (i64(exponent - 1) << format.fraction_bits) + kept;
    return min64(bits, i64(top_exponent(format)) << format.fraction_bits);
}

FUNCTION i64 convert(i64 bits, Format from, Format to) {
#if defined(F16) || defined(BF16)
    if (from.part_bytes == 4) return i64(round_to_16_bits(from_bits(uint(bits))));
    if (to.part_bytes == 4) return i64(bits_of(from_16_bits(uint(bits))));
#endif
    int exponent = int(bits >> from.fraction_bits) & top_exponent(from);
    i64 fraction = bits & (bit(from.fraction_bits) - 1);
    i64 magnitude = 0;
    if (exponent == top_exponent(from)) {
        i64 quiet_bit = fraction != i64(0) ? bit(to.fraction_bits - 1) : i64(0);
        magnitude = (i64(top_exponent(to)) << to.fraction_bits) | quiet_bit;
    } else if (exponent > 0 || fraction != i64(0)) {
        int scale = max(exponent, 1) - (top_exponent(from) >> 1) - from.fraction_bits;
        magnitude = round_to(to, exponent > 0 ? fraction | bit(from.fraction_bits) : fraction, scale);
    }
    i64 sign = (bits >> (8 * from.part_bytes - 1)) & 1;
    return magnitude | (sign << (8 * to.part_bytes - 1));
}

KERNEL(ConvertParams) {
    Items items;
    if (!find_items(items, params.grid, BLOCK)) return;
    Matrix source = of_problem(params.source, items.problem);
    Matrix target = of_problem(params.target, items.problem);
    Format from = params.source_format;
    Format to = params.target_format;

    // A real source has no second part. In a complex target that is then zero.
    ALL_PARTS if (part < to.parts) {
        i64 values[ITEMS];
        ALL_ITEMS values[item] = 0;
        if (part < from.parts) ALL_ITEMS {
            i64 address = item_address(source, items, min(item, items.count - 1));
            values[item] = load_bits(address + part * from.part_bytes, from.part_bytes);
        }
        i64 sign_flip = part == 1 && has(source.flags, CONJUGATED) ? bit(8 * to.part_bytes - 1) : i64(0);
        ALL_ITEMS if (item < items.count) {
            i64 address = item_address(target, items, item) + part * to.part_bytes;
            store_bits(address, to.part_bytes, convert(values[item], from, to) ^ sign_flip);
        }
    }
}
