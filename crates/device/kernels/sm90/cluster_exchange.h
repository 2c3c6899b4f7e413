// The blocks of a cluster each send a message to all, through their shared memory.
//
// The cluster's barrier would have to fence all memory, which takes longer than a whole step of a
// panel. So each word of 8 bytes carries 4 of the message and the number of its round. Data and mark
// arrive together, and no fence is needed. The hardware runs a cluster's blocks at the same time, so
// they may wait for each other.
#pragma once
#include "ptx/mbarrier.h"

#undef LAUNCH_BOUNDS
#define LAUNCH_BOUNDS __launch_bounds__(THREADS, BLOCKS_PER_SM) __cluster_dims__(CLUSTER_BLOCKS, 1, 1)
static_assert(CLUSTER_BLOCKS == WARPS, "each warp deals with one block");

// It lies in shared memory.
template <class Message> struct Exchange {
    static constexpr int WORDS = sizeof(Message) / sizeof(uint);
    static constexpr int WORDS_PER_LANE = (WORDS + 31) / 32;

    // Two rounds take turns. A block sends its third only when all have read their first.
    i64 words[2][CLUSTER_BLOCKS][WORDS];
    Message received[CLUSTER_BLOCKS];

    // All threads of the cluster call this first.
    __device__ void open() {
        for (int at = THREAD; at < 2 * CLUSTER_BLOCKS * WORDS; at += THREADS) (&words[0][0][0])[at] = 0;
        cluster_sync();
    }

    // Fills `received` with the message of each block. Rounds count from one, and there must be a
    // barrier between one's reads of `received` and the next.
    __device__ void all_to_all(const Message &own, int rank, int round) {
        volatile i64 *sent;
        asm("mapa.u64 %0, %1, %2;" : "=l"(sent) : "l"(words[round & 1][rank]), "r"(warp_id()));
        volatile i64 *arriving = words[round & 1][warp_id()];
        // A lane without a word of its own repeats the last.
        auto word_of = [](int turn) { return min(turn * 32 + lane_id(), WORDS - 1); };
        UNROLL for (int turn = 0; turn < WORDS_PER_LANE; turn++) {
            uint data = ((const uint *)&own)[word_of(turn)];
            if (turn * 32 + lane_id() < WORDS) sent[word_of(turn)] = i64(round) << 32 | data;
        }
        i64 arrived[WORDS_PER_LANE];
        for (bool is_complete = false; !is_complete;) {
            is_complete = true;
            UNROLL for (int turn = 0; turn < WORDS_PER_LANE; turn++) {
                arrived[turn] = arriving[word_of(turn)];
                is_complete &= int(arrived[turn] >> 32) == round;
            }
        }
        UNROLL for (int turn = 0; turn < WORDS_PER_LANE; turn++) {
            if (turn * 32 + lane_id() < WORDS) ((uint *)&received[warp_id()])[word_of(turn)] = uint(arrived[turn]);
        }
        barrier();
    }
};
