// The LU factors of a panel in registers, which is read once and written once.
//
// Rows never move. A swap only exchanges the positions of two rows, and in the end each is stored at
// its position. In a step, every team offers its best row for the pivot, with all that the others
// need of it. So the choice among the offers is all that waits for a barrier.
#include "common/pivot.h"
#include "sm80/register_panel.h"

// The position of a row that is no candidate. It loses every tie.
constexpr int NOWHERE = 1 << 20;
// A choice is among at most this many offers.
constexpr int MAX_OFFERS = 8;
static_assert(WARPS <= MAX_OFFERS);

// A row's claim to be the pivot. The bits of magnitudes are in their order, with NaN above all.
struct Claim {
    uint high_bits = 0, low_bits = 0;
    int position = NOWHERE;

    __device__ bool beats(Claim other) const {
        if (high_bits != other.high_bits) return high_bits > other.high_bits;
        return low_bits != other.low_bits ? low_bits > other.low_bits : position < other.position;
    }
};

FUNCTION Claim claim_of(T entry, int position) {
#ifdef COMPLEX
    R size = abs_real(re(entry)) + abs_real(im(entry));
#else
    R size = entry;
#endif
    if (REAL_BYTES == 4) return {bits_of(size) << 1, 0, position};
    return {uint(__double2hiint(size)) << 1, uint(__double2loint(size)), position};
}

FUNCTION Claim best_in_team(Claim own, int team_threads) {
    if (team_threads == 32) {
        Claim best;
        best.high_bits = __reduce_max_sync(ALL_LANES, own.high_bits);
        bool is_level = own.high_bits == best.high_bits;
        if (REAL_BYTES == 8) best.low_bits = __reduce_max_sync(ALL_LANES, is_level ? own.low_bits : 0);
        is_level = is_level && own.low_bits == best.low_bits;
        best.position = __reduce_min_sync(ALL_LANES, is_level ? own.position : NOWHERE);
        return best;
    }
    ROLLED for (int mask = team_threads / 2; mask > 0; mask /= 2) {
        Claim other = {__shfl_xor_sync(ALL_LANES, own.high_bits, mask),
                       REAL_BYTES == 8 ? __shfl_xor_sync(ALL_LANES, own.low_bits, mask) : 0,
                       __shfl_xor_sync(ALL_LANES, own.position, mask)};
        if (other.beats(own)) own = other;
    }
    return own;
}

struct __attribute__((aligned(16))) Offer {
    // With zeros for the finished columns.
    T row[TILE_N];
    Pivot pivot;
    Claim claim;
};

// The best of a power of two of offers. A whole warp finds it.
FUNCTION const Offer *best_offer(const Offer *offers, int count) {
    int index = lane_id() & (count - 1);
    Claim claim = offers[index].claim;
    claim.position = claim.position * MAX_OFFERS + index;
    return offers + best_in_team(claim, 32).position % MAX_OFFERS;
}

KERNEL(PanelParams) {
    __shared__ Offer of_teams[2][MAX_TEAMS];
    const Member member(params);
    Matrix a = of_problem(params.a, member.problem);
    T entries[TILE_M][TILE_N];
    load_panel(entries, a, member, params.cols);
    // A row that does not exist is above all steps.
    int positions[TILE_M];
    ALL_ROWS positions[own] = member.row(own) < member.rows ? member.row(own) : -1;

    int broken = NO_BREAKDOWN;
    // Thread i of the group keeps the pivot of step i.
    int own_pivot = 0;
    ROLLED for (int step = 0; step < params.steps; step++) {
        Claim own_claim;
        T own_entry = ONE;
        ALL_ROWS {
            Claim claim = claim_of(entries[own][0], positions[own]);
            bool is_candidate = params.chooses_pivots ? positions[own] >= step : positions[own] == step;
            if (is_candidate && claim.beats(own_claim)) {
                own_claim = claim;
                own_entry = select_scalar(is_zero(entries[own][0]), ONE, entries[own][0]);
            }
        }
        Claim best = best_in_team(own_claim, member.team_threads);
        Pivot own_divisor = pivot_of(own_entry);
        Offer &offer = of_teams[step & 1][member.team];
        ALL_ROWS if (positions[own] == best.position) {
            ALL_COLS offer.row[col] = entries[own][col];
            offer.pivot = own_divisor;
        }
        if (member.lane == 0) offer.claim = best;
        __syncwarp();
        if (member.lane < step) offer.row[TILE_N - 1 - member.lane] = ZERO;
        group_barrier(member.group_threads);

        const Offer *chosen = &of_teams[step & 1][member.first_team];
        if (member.teams_in_group > 1) chosen = best_offer(chosen, member.teams_in_group);
#ifdef IN_CLUSTER
        __shared__ Offer of_blocks[2][CLUSTER_BLOCKS];
        static_assert(sizeof(Offer) <= 32 * sizeof(Words));
        if (lane_id() < sizeof(Offer) / sizeof(Words)) {
            Words *sent = (Words *)&in_block(warp_id(), of_blocks[step & 1][member.rank]);
            sent[lane_id()] = ((const Words *)chosen)[lane_id()];
        }
        cluster_sync();
        chosen = best_offer(of_blocks[step & 1], CLUSTER_BLOCKS);
#endif
        const Offer winner = *chosen;
        if (broken == NO_BREAKDOWN && is_zero(winner.row[0])) broken = step;
        if (member.index == step) own_pivot = winner.claim.position;
        ALL_ROWS {
            int &position = positions[own];
            position = position == winner.claim.position ? step
                       : position == step                ? winner.claim.position
                                                         : position;
            T multiplier = divide_by_pivot(entries[own][0], winner.pivot);
            update_and_rotate(entries[own], select_scalar(position > step, -multiplier, ZERO), winner.row,
                              select_scalar(position > step, multiplier, entries[own][0]));
        }
    }

    ALL_ROWS if (positions[own] >= 0) store_row(entries[own], a, positions[own], params);
    if (member.rows == 0 || member.rank > 0) return;
    if (params.chooses_pivots && member.index < params.steps) {
        Matrix pivots = of_problem(params.per_step, member.problem);
        store_int64(address_of(pivots, member.index, 0), params.first + own_pivot);
    }
    if (member.index == 0) record_outcome(of_problem(params.outcome, member.problem), params.first, broken);
}
