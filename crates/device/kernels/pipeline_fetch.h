// How a factor's tiles get into shared memory, from sm_80 on.
//
// A tile is made of padded lines. If the fragments define ROW_PAD, those run the way that is
// contiguous in memory, so that an aligned factor arrives 16 bytes at a time. Otherwise they are
// always columns, and the copies transpose.

#define INPUT_BYTES int(sizeof(Input))
#ifdef ROW_PAD
#define KEEPS_ORDER true
#define TILE_ENTRIES(length) ((length) * (DEPTH + ROW_PAD))
#else
#define KEEPS_ORDER false
#define ROW_PAD 0
#define TILE_ENTRIES(length) (DEPTH * ((length) + LINE_PAD))
#endif

// Copies COUNT pieces of SIZE bytes. `source(at, from)` says whether one exists and where, and
// `target(at)` is its slot. Two bytes are too few for an asynchronous copy, and go by registers.
template <int SIZE, int COUNT, class Source, class Target>
FUNCTION void copy_pieces(Source source, Target target) {
    i64 from;
    if constexpr (SIZE == 2) {
        u16 held[COUNT];
        UNROLL for (int at = 0; at < COUNT; at++) held[at] = source(at, from) ? AT(u16, from) : 0;
        UNROLL for (int at = 0; at < COUNT; at++) {
            asm volatile("st.shared.u16 [%0], %1;" :: "r"(target(at)), "h"(held[at]) : "memory");
        }
    } else {
        UNROLL for (int at = 0; at < COUNT; at++) {
            bool exists = source(at, from);
            start_copy<SIZE>(target(at), from, exists);
        }
    }
}

// A factor's tiles, which have LENGTH rows.
template <int LENGTH>
struct Factor {
    Array a;
    i64 row;
    int rows;
    bool by_rows;

    __device__ Factor(Array a, i64 row, i64 all_rows)
        : a(a), row(row), rows(int(least(all_rows - row, LENGTH))), by_rows(lies_by_rows(a)) {}

    __device__ Staged staged(Input *start) const {
        bool has_rows = KEEPS_ORDER && by_rows;
        return {start, has_rows ? DEPTH + ROW_PAD : 1, has_rows ? 1 : LENGTH + LINE_PAD, has_rows};
    }

    // Whether the tiles from `depth` on can arrive 16 bytes at a time.
    __device__ bool is_wide(i64 depth) const {
        i64 along = by_rows ? a.cs : a.rs, across = by_rows ? a.rs : a.cs;
        return along == INPUT_BYTES && ((entry(a, row, depth) | across) & 15) == 0 &&
               (by_rows ? KEEPS_ORDER : rows * INPUT_BYTES % 16 == 0);
    }

    // Starts to fetch any tile, entry by entry: one that has only so many `depths`, or with `form`
    // one that the diagonal of a symmetric or triangular matrix may cross.
    __device__ void fetch_edge(Input *start, uint form, i64 depth, int depths) const {
        constexpr int TOGETHER = INPUT_BYTES == 2 ? 8 : 1;
        ROLLED for (uint first = THREAD; first < LENGTH * DEPTH; first += TOGETHER * THREADS) {
            auto down = [&](int at) {
                return int(by_rows ? (first + at * THREADS) / DEPTH : first % LENGTH);
            };
            auto along = [&](int at) {
                return int(by_rows ? first % DEPTH : (first + at * THREADS) / LENGTH);
            };
            auto source = [&](int at, i64 &from) {
                i64 i = row + down(at), j = depth + along(at);
                bool is_stored = is_in_triangle(form, i, j);
                from = entry(a, is_stored ? i : j, is_stored ? j : i);
                return down(at) < rows && along(at) < depths && (is_stored || form & SYMMETRIC);
            };
#ifdef STRUCTURED
            i64 i = row + down(0), j = depth + along(0);
            uint changes = i == j ? UNIT | HERMITIAN : is_in_triangle(form, i, j) ? 0u : HERMITIAN;
            if (form & changes && down(0) < rows && along(0) < depths) {
                staged(start).at(down(0), along(0)) = structured(a, form, i, j);
                continue;
            }
#endif
            auto target = [&](int at) { return slot(&staged(start).at(down(at), along(at))); };
            copy_pieces<INPUT_BYTES, TOGETHER>(source, target);
        }
    }
};

// A thread's share of a factor's whole tiles, in pieces of SIZE bytes. Neighbouring threads take
// neighbours in memory, and each has the same place in every so many of memory's lines. Fetching
// takes no branch, so that it can be spread among the multiplications.
template <int LENGTH, int SIZE>
struct Share {
    static constexpr int WIDTH = SIZE / INPUT_BYTES, COUNT = LENGTH * DEPTH / WIDTH / THREADS;
    static_assert(COUNT > 0 && LENGTH / WIDTH <= THREADS);

    i64 address, apart, advance;
    // In bytes, within a tile.
    int offset, offsets_apart;
    // The pieces that exist.
    int count;

    __device__ Share(const Factor<LENGTH> &factor, uint, i64 begin) {
        bool by_rows = factor.by_rows && (KEEPS_ORDER || WIDTH == 1);
        uint thread = THREAD;
        int row = by_rows ? thread / (DEPTH / WIDTH) : thread % (LENGTH / WIDTH) * WIDTH;
        int depth = by_rows ? thread % (DEPTH / WIDTH) * WIDTH : thread / (LENGTH / WIDTH);
        Staged tile = factor.staged(nullptr);
        address = entry(factor.a, factor.row + row, begin + depth);
        offset = (row * tile.row_pitch + depth * tile.depth_pitch) * INPUT_BYTES;
        int rows_apart = by_rows ? LENGTH / COUNT : 0, depths_apart = by_rows ? 0 : DEPTH / COUNT;
        apart = rows_apart * factor.a.rs + depths_apart * factor.a.cs;
        offsets_apart =
            (rows_apart * tile.row_pitch + depths_apart * tile.depth_pitch) * INPUT_BYTES;
        advance = DEPTH * factor.a.cs - (COUNT - 1) * apart;
        int left = factor.rows - row;
        count = left <= 0 ? 0 : by_rows ? (left - 1) / (LENGTH / COUNT) + 1 : COUNT;
    }

    // Starts to fetch one of so many slices of the next tile, if there is one.
    template <int SLICE, int SLICES>
    __device__ void fetch(Input *start, bool has_more) {
        constexpr int FIRST = (COUNT * SLICE + SLICES - 1) / SLICES;
        constexpr int END = (COUNT * (SLICE + 1) + SLICES - 1) / SLICES;
        if (SLICE == 0 && !has_more) count = 0;
        auto source = [&](int at, i64 &from) {
            from = address;
            address += FIRST + at == COUNT - 1 ? advance : apart;
            // Or the compiler keeps every multiple of the distance in registers.
            asm volatile("" : "+l"(address));
            return FIRST + at < count;
        };
        uint to = slot(start) + offset;
        auto target = [&](int at) { return to + (FIRST + at) * offsets_apart; };
        if constexpr (END > FIRST) copy_pieces<SIZE, END - FIRST>(source, target);
    }
};

// The same for the tiles that a diagonal crosses.
template <int LENGTH>
struct Share<LENGTH, 0> {
    const Factor<LENGTH> &factor;
    uint form;
    i64 depth;

    template <int SLICE, int SLICES>
    __device__ void fetch(Input *start, bool has_more) {
        if (SLICE > 0 || !has_more) return;
        factor.fetch_edge(start, form, depth, DEPTH);
        depth += DEPTH;
    }
};
