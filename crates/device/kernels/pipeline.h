// The sums of a product from sm_80 on. While one stage of shared memory is multiplied, the others
// are on their way; while one step of it is, the next one's fragments are.

#define B_START TILE_ENTRIES(ROWS)
#define STAGE (B_START + TILE_ENTRIES(COLS))
#define STEPS (DEPTH / STEP)
// The first so many steps of a stage each start a slice of the copies, and the last waits.
#define COPYING_STEPS (STEPS > 2 ? 2 : 1)

static_assert(STEPS % 2 == 0 && STAGES > 2 && STAGES * STAGE * sizeof(Input) <= SHARED_BYTES);
SHARED(Input, tiles, STAGES * STAGE);

// Calls `each` with the numbers from AT to END, as constants.
template <int AT> struct Constant { static constexpr int VALUE = AT; };
template <int AT, int END, class Each>
FUNCTION void count_to(Each each) {
    if constexpr (AT < END) each(Constant<AT>()), count_to<AT + 1, END>(each);
}

// Multiplies so many `whole` tiles from `begin` on, after the one in the first stage if it has one.
template <int A_SIZE, int B_SIZE, class Multiply>
FUNCTION void run_stages(const Factor<ROWS> &a, const Factor<COLS> &b, uint form, i64 begin,
                         i64 whole, int has_first, Multiply multiply) {
    Share<ROWS, A_SIZE> of_a{a, form, begin};
    Share<COLS, B_SIZE> of_b{b, 0u, begin};
    auto fetch_slice = [&](auto slice, int stage, bool has_more) {
        of_a.template fetch<slice.VALUE, COPYING_STEPS>(tiles + stage, has_more);
        of_b.template fetch<slice.VALUE, COPYING_STEPS>(tiles + stage + B_START, has_more);
        if (slice.VALUE == COPYING_STEPS - 1) end_group_of_copies();
    };
    Fragments fragments[2];
    auto fetch_step = [&](int stage, int step) {
        fragments[step % 2].fetch(a.staged(tiles + stage), b.staged(tiles + stage + B_START),
                                  step * STEP);
    };

    i64 left = whole + has_first;
    ROLLED for (int ahead = has_first; ahead < STAGES - 1; ahead++) {
        count_to<0, COPYING_STEPS>([&](auto slice) {
            fetch_slice(slice, ahead * STAGE, ahead < left);
        });
    }
    await_copies<STAGES - 2>();
    int stage = 0, spare = (STAGES - 1) * STAGE;
    fetch_step(stage, 0);
    ROLLED for (; left > 0; left--) {
        count_to<0, STEPS - 1>([&](auto step) {
            fetch_step(stage, step.VALUE + 1);
            if constexpr (step.VALUE < COPYING_STEPS) fetch_slice(step, spare, left >= STAGES);
            multiply(fragments[step.VALUE % 2]);
        });
        // All that is left of this stage is in registers.
        await_copies<STAGES - 2>();
        spare = stage;
        stage = stage == (STAGES - 1) * STAGE ? 0 : stage + STAGE;
        fetch_step(stage, 0);
        multiply(fragments[1]);
    }
    await_copies<0>();
}

// Adds the products over the depths from `begin` to `end`, of which those that fill no tile come
// first. A is read as a general matrix, unless `form` has flags.
FUNCTION void accumulate(T sums[OWN_ROWS][OWN_COLS], Array of_a, Array of_b, uint form,
                         bool conjugates_a, bool conjugates_b, i64 row, i64 rows, i64 col, i64 cols,
                         i64 begin, i64 end) {
    Factor<ROWS> a(of_a, row, rows);
    Factor<COLS> b(of_b, col, cols);
    int rest = int((end - begin) & (DEPTH - 1));
    if (rest > 0) {
        a.fetch_edge(tiles, form, end - rest, rest);
        b.fetch_edge(tiles + B_START, 0u, end - rest, rest);
        end_group_of_copies();
    }
#define RUN_STAGES(a_size, b_size) \
    run_stages<a_size, b_size>(a, b, form, begin, (end - begin) / DEPTH, rest > 0, \
        [&](Fragments &of) { multiply(sums, of, conjugates_a, conjugates_b); })
    if (form != 0u) {
        RUN_STAGES(0, INPUT_BYTES);
    } else if (INPUT_BYTES == 16 || (a.is_wide(begin) && b.is_wide(begin))) {
#ifdef F64
        // A loop for each order of the factors has its fragments' places as constants.
        int orders = 2 * a.by_rows + b.by_rows;
        count_to<0, 4>([&, all_a = a, all_b = b](auto these) {
            auto a = all_a;
            auto b = all_b;
            a.by_rows = these.VALUE / 2, b.by_rows = these.VALUE % 2;
            if (orders == these.VALUE) RUN_STAGES(16, 16);
        });
#else
        RUN_STAGES(16, 16);
#endif
    } else if (!KEEPS_ORDER && INPUT_BYTES == 4 && a.is_wide(begin)) {
        RUN_STAGES(16, INPUT_BYTES);
    } else {
        RUN_STAGES(INPUT_BYTES, INPUT_BYTES);
    }
}
