// The LU factors of a panel in registers, which is read once and written once.
//
// Rows never move. A swap only exchanges the positions of two rows, and in the end each is stored at
// its position. The pivot's row reaches the others by shuffles if one team has the whole panel, and
// otherwise through shared memory.
#include "common/pivot.h"
#include "sm80/register_panel.h"

// A row's position, and below that the thread of the cluster that has it.
constexpr int OWNER_BITS = LOG2_THREADS + 3;
// The place of a row that is no candidate. It loses every tie.
constexpr int NOWHERE = 1 << 30;

// A row's claim to be the pivot. The bits of magnitudes are in their order, with NaN above all.
struct __attribute__((aligned(16))) Claim {
    uint high_bits, low_bits;
    int place;

    __device__ int position() const { return place >> OWNER_BITS; }
    __device__ int owner() const { return place & ((1 << OWNER_BITS) - 1); }

    __device__ bool beats(Claim other) const {
        if (high_bits != other.high_bits) return high_bits > other.high_bits;
        return low_bits != other.low_bits ? low_bits > other.low_bits : place < other.place;
    }
};

FUNCTION Claim claim_of(T entry, int place) {
#ifdef COMPLEX
    R size = abs_real(re(entry)) + abs_real(im(entry));
#else
    R size = entry;
#endif
    if (REAL_BYTES == 4) return {bits_of(size) << 1, 0, place};
    return {uint(__double2hiint(size)) << 1, uint(__double2loint(size)), place};
}

FUNCTION Claim best_in_team(Claim own, int team_threads) {
    if (team_threads == 32) {
        Claim best = {};
        best.high_bits = __reduce_max_sync(ALL_LANES, own.high_bits);
        bool is_level = own.high_bits == best.high_bits;
        if (REAL_BYTES == 8) best.low_bits = __reduce_max_sync(ALL_LANES, is_level ? own.low_bits : 0);
        is_level = is_level && own.low_bits == best.low_bits;
        best.place = __reduce_min_sync(ALL_LANES, is_level ? own.place : NOWHERE);
        return best;
    }
    ROLLED for (int mask = team_threads / 2; mask > 0; mask /= 2) {
        Claim other = {__shfl_xor_sync(ALL_LANES, own.high_bits, mask),
                       REAL_BYTES == 8 ? __shfl_xor_sync(ALL_LANES, own.low_bits, mask) : 0,
                       __shfl_xor_sync(ALL_LANES, own.place, mask)};
        if (other.beats(own)) own = other;
    }
    return own;
}

// What the other rows need of the pivot's.
struct __attribute__((aligned(16))) PivotRow {
    T at[TILE_N];
    Pivot pivot;
    Claim claim;
};

#ifdef IN_CLUSTER
__shared__ Exchange<PivotRow> exchange;
#endif

FUNCTION Pivot divisor_of(T entry) { return pivot_of(select_scalar(is_zero(entry), ONE, entry)); }

struct Rows {
    T entries[TILE_M][TILE_N];
    // A row that does not exist is above all steps.
    int positions[TILE_M];

    // Swaps the rows at `step` and at `chosen`, and eliminates the step's column from those below.
    // `pivot_row` gives the entry of the chosen one at a place.
    template <class Entry>
    __device__ void eliminate(int first, int step, int chosen, Pivot pivot, int cols, Entry pivot_row) {
        int last = first + STRIP_COLS - 1;
        T factors[TILE_M], finished[TILE_M];
        ALL_ROWS {
            int &position = positions[own];
            position = position == chosen ? step : position == step ? chosen : position;
            T multiplier = divide_by_pivot(entries[own][first], pivot);
            factors[own] = select_scalar(position > step, -multiplier, ZERO);
            finished[own] = select_scalar(position > step, multiplier, entries[own][first]);
        }
        ALL_COLS if (col > first && col <= last) {
            bool is_finished = col - first + step > last;
            T other = select_scalar(is_finished, ZERO, pivot_row(col));
            ALL_ROWS entries[own][col - 1] = add_product(entries[own][col], factors[own], other);
        }
        ALL_ROWS entries[own][last] = finished[own];
        ALL_STRIPS(later) if (later > first && later < cols) {
            ALL_COLS if (col >= later && col < later + STRIP_COLS) {
                T other = pivot_row(col);
                ALL_ROWS entries[own][col] = add_product(entries[own][col], factors[own], other);
            }
        }
    }
};

// Finds the best claim of the whole panel from that of each team, and has its row published.
FUNCTION const PivotRow &publish_best(Claim &best, const Rows &rows, T own_entry, const Member &member,
                                      int first, int step) {
    __shared__ Claim of_teams[MAX_TEAMS];
    __shared__ PivotRow of_groups[MAX_TEAMS];
    if (member.lane == 0) of_teams[member.team] = best;
    // Its latency passes while the claims are compared.
    Pivot own_divisor = divisor_of(own_entry);
    barrier();
    if (member.teams_in_group > 1) {
        best = best_in_team(of_teams[member.first_team + (member.lane & (member.teams_in_group - 1))], 32);
    }
    PivotRow &published = of_groups[member.first_team];
    ALL_ROWS if (rows.positions[own] == best.position()) {
        ALL_COLS if (col >= first) published.at[col] = rows.entries[own][col];
        published.pivot = own_divisor;
    }
#ifdef IN_CLUSTER
    static_assert(CLUSTER_BLOCKS * THREADS <= 1 << OWNER_BITS);
    if (THREAD == 0) published.claim = best;
    barrier();
    exchange.all_to_all(published, member.rank, step + 1);
    best = best_in_team(exchange.received[member.lane % CLUSTER_BLOCKS].claim, 32);
    return exchange.received[best.owner() / THREADS];
#else
    barrier();
    return published;
#endif
}

KERNEL(PanelParams) {
    const Member member(params);
    Matrix a = of_problem(params.a, member.problem);
    Rows rows;
#ifdef IN_CLUSTER
    exchange.open();
#endif
    load_panel(rows.entries, a, member, params.cols);
    ALL_ROWS rows.positions[own] = member.row(own) < member.rows ? member.row(own) : -1;

    int broken = NO_BREAKDOWN;
    // Thread i of the group keeps the pivot of step i.
    int own_pivot = 0;
    ALL_STRIPS(first) STEPS_OF_STRIP(first, params.steps) {
        Claim best = {0, 0, NOWHERE};
        T entry = ONE;
        ALL_ROWS {
            int position = rows.positions[own];
            int place = position * (1 << OWNER_BITS) + member.rank * THREADS + THREAD;
            Claim claim = claim_of(rows.entries[own][first], place);
            bool is_candidate = params.chooses_pivots ? position >= step : position == step;
            if (is_candidate && (own == 0 || claim.beats(best))) {
                best = claim;
                entry = rows.entries[own][first];
            }
        }
        best = best_in_team(best, member.team_threads);
        if (TILE_M == 1 && member.teams_in_group == 1) {
            auto pivot_row = [&](int place) { return from_lane(rows.entries[0][place], best.owner()); };
            entry = pivot_row(first);
            rows.eliminate(first, step, best.position(), divisor_of(entry), params.cols, pivot_row);
        } else {
            const PivotRow &row = publish_best(best, rows, entry, member, first, step);
            entry = row.at[first];
            auto pivot_row = [&](int place) { return row.at[place]; };
            rows.eliminate(first, step, best.position(), row.pivot, TILE_N, pivot_row);
        }
        if (broken == NO_BREAKDOWN && is_zero(entry)) broken = step;
        if (member.index == step) own_pivot = best.position();
    }

    ALL_ROWS if (rows.positions[own] >= 0) {
        store_row(rows.entries[own], a, rows.positions[own], params, STRIP_COLS);
    }
    if (member.rows == 0 || member.rank > 0) return;
    if (params.chooses_pivots && member.index < params.steps) {
        Matrix pivots = of_problem(params.per_step, member.problem);
        store_int64(address_of(pivots, member.index, 0), params.first + own_pivot);
    }
    if (member.index == 0) record_outcome(of_problem(params.outcome, member.problem), params.first, broken);
}
