// What NVIDIA's cards add from sm_80 on: warps of 32 lanes, and asynchronous copies.

#define LANE int(threadIdx.x % 32)
#define WARP int(threadIdx.x / 32)
#define WARPS (THREADS / 32)

// An entry of A or B as it is stored.
#if defined(F16) || defined(BF16)
typedef u16 Input;
#else
typedef T Input;
#endif

FUNCTION uint slot(const void *pointer) { return uint(__cvta_generic_to_shared(pointer)); }

FUNCTION T from_lane(T value, int lane) {
    return from_parts(__shfl_sync(~0u, re(value), lane), __shfl_sync(~0u, im(value), lane));
}

// On the bits, which takes one instruction and leaves the arithmetic units free.
FUNCTION float negated_if(bool does, float x) { return from_bits(bits_of(x) ^ uint(does) << 31); }
FUNCTION double negated_if(bool does, double x) {
    return __hiloint2double(__double2hiint(x) ^ int(uint(does) << 31), __double2loint(x));
}

// Starts to copy SIZE bytes to shared memory, or zeros if they do not exist. Only 16 bytes can go
// past the L1 cache.
template <int SIZE>
FUNCTION void start_copy(uint to, i64 from, bool exists) {
#define COPY_THROUGH(cache) \
    asm volatile("{ .reg .pred absent; setp.eq.s32 absent, %2, 0;\n" \
                 "cp.async." cache ".shared.global [%0], [%1], %3, absent; }" \
                 :: "r"(to), "l"(from), "r"(int(exists)), "n"(SIZE))
    if constexpr (SIZE == 16) COPY_THROUGH("cg"); else COPY_THROUGH("ca");
}

FUNCTION void end_group_of_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until the whole block's copies have arrived, but for the last groups.
template <int PENDING>
FUNCTION void await_copies() {
    asm volatile("cp.async.wait_group %0;" :: "n"(PENDING) : "memory");
    barrier();
}

// The block's index, read anew.
FUNCTION i64 unforeseen_block() {
    uint index;
    asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(index));
    return index;
}

// A tile in shared memory.
struct Staged {
    Input *start;
    int row_pitch, depth_pitch;
    bool by_rows;

    __device__ Input &at(int row, int depth) const {
        return start[row * row_pitch + depth * depth_pitch];
    }

    // Gives one of the real parts of the entries, by their distance from one of them.
    __device__ auto parts(int row, int depth, int which) const {
        Staged from = {(Input *)((R *)&at(row, depth) + which), row_pitch, depth_pitch};
        return [=](int row, int depth) { return *(R *)&from.at(row, depth); };
    }
};
