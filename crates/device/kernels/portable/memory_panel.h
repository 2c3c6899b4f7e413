// A panel of any height that stays in memory. A thread of its group takes every so many rows.
#pragma once
#include "common/panel.h"
#include "params/panel.h"

struct Member {
    int index, group_threads;
    i64 problem;
    // Zero in a group without a problem, which still takes part in the barriers.
    i64 rows;
};

FUNCTION Member member_of(i64 block, int log2_group_threads, i64 problem_count, i64 rows) {
    Member member;
    member.group_threads = 1 << log2_group_threads;
    member.index = THREAD & (member.group_threads - 1);
    i64 group = block * (THREADS >> log2_group_threads) + (THREAD >> log2_group_threads);
    member.problem = group < problem_count ? group : i64(0);
    member.rows = group < problem_count ? rows : i64(0);
    return member;
}

// A member's rows, from the row `top` down.
#define OWN_ROWS(member, top) \
    ROLLED for (i64 row = i64(top) + member.index; row < member.rows; row += member.group_threads)

// The levels of a tree in which the members under `width` take in the results of the next `width`.
#define ALL_LEVELS(member) ROLLED for (int width = member.group_threads / 2; width > 0; width /= 2)

FUNCTION T entry_at(Matrix a, i64 row, int col) { return load_coherent(address_of(a, row, i64(col))); }
FUNCTION void set_entry(Matrix a, i64 row, int col, T value) {
    store_coherent(address_of(a, row, i64(col)), value);
}
