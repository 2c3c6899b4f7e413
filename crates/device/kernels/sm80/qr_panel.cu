// The QR factors of a panel in registers, which is read once and written once.
//
// A step needs the products of its column with all columns, and one reduction gives them: it leaves
// that of column j in lane j of every team. The columns are first scaled by powers of two, so that
// no product overflows. That changes only R, which is scaled back in the end. The whole width
// rotates, as one strip.
#include "common/reflector.h"
#include "sm80/register_panel.h"

struct __attribute__((aligned(16))) Row {
    T at[TILE_N];
};

__shared__ Row team_totals[2][MAX_TEAMS];
#ifdef IN_CLUSTER
struct Message {
    Row totals, top;
};
__shared__ Message of_warps[WARPS];
__shared__ Exchange<Message> exchange;
#endif

// Joins all threads' `values`, column by column, and gives that of column `lane % TILE_N`. `top` is
// a row that one thread of the first block has written. It is replaced by a copy that all can read.
// Rounds count from one. Two buffers take turns in them, which saves a barrier.
template <class Join>
FUNCTION T reduce_columns(T values[TILE_N], const Member &member, int round, const Row *&top, Join join) {
    int turn = round & 1;
    // Each time, a lane hands half of its columns to another, and gets that one's of the rest.
    UNROLL for (int half = TILE_N / 2; half > 0; half /= 2) {
        bool keeps_later = member.lane & half;
        ALL_COLS if (col < half) {
            T kept = select_scalar(keeps_later, values[col + half], values[col]);
            T given = select_scalar(keeps_later, values[col], values[col + half]);
            values[col] = join(kept, from_other_lane(given, half));
        }
    }
    T total = values[0];
    ROLLED for (int mask = TILE_N; mask < member.team_threads; mask *= 2) {
        total = join(total, from_other_lane(total, mask));
    }

    int col = member.lane % TILE_N;
    if (member.lane < TILE_N) team_totals[turn][member.team].at[col] = total;
    group_barrier(member.group_threads);
    total = team_totals[turn][member.first_team].at[col];
    UNROLL for (int team = 1; team < WARPS; team++) if (team < member.teams_in_group) {
        total = join(total, team_totals[turn][member.first_team + team].at[col]);
    }
#ifdef IN_CLUSTER
    if (member.lane < TILE_N) {
        of_warps[warp_id()].totals.at[col] = total;
        if (top) of_warps[warp_id()].top.at[col] = top->at[col];
    }
    __syncwarp();
    exchange.all_to_all(of_warps[warp_id()], member.rank, round);
    top = &exchange.received[0].top;
    total = exchange.received[0].totals.at[col];
    UNROLL for (int rank = 1; rank < CLUSTER_BLOCKS; rank++) {
        total = join(total, exchange.received[rank].totals.at[col]);
    }
#endif
    return total;
}

// Gives every lane of a team the `value`s of its first TILE_N lanes.
FUNCTION Row gathered(T value, const Member &member) {
    __shared__ Row of_teams[MAX_TEAMS];
    __syncwarp();
    if (member.lane < TILE_N) of_teams[member.team].at[member.lane] = value;
    __syncwarp();
    return of_teams[member.team];
}

KERNEL(PanelParams) {
    __shared__ Row top_rows[2][MAX_TEAMS];
    const Member member(params);
    Matrix a = of_problem(params.a, member.problem);
    T entries[TILE_M][TILE_N], values[TILE_N];
#ifdef IN_CLUSTER
    exchange.open();
#endif
    load_panel(entries, a, member, params.cols);

    ALL_COLS {
        R largest = 0;
        ALL_ROWS largest = max_real(largest, largest_part(entries[own][col]));
        values[col] = from_real(largest);
    }
    const Row *no_row = nullptr;
    auto larger = [](T x, T y) { return from_real(max_real(re(x), re(y))); };
    Scale scale = moderating_scale(re(reduce_columns(values, member, 1, no_row, larger)));
    const Row factors = gathered(from_real(scale.factor), member);
    ALL_ROWS ALL_COLS entries[own][col] = entries[own][col] * re(factors.at[col]);

    // Thread i of the group keeps the tau of step i.
    T own_tau = ZERO;
    ROLLED for (int step = 0; step < params.steps; step++) {
        ALL_COLS values[col] = ZERO;
        ALL_ROWS {
            T x = select_scalar(member.row(own) > step, conjugate_if(true, entries[own][0]), ZERO);
            ALL_COLS values[col] = add_product(values[col], x, entries[own][col]);
        }
        const Row *top = &top_rows[step & 1][member.first_team];
        if (member.row(0) == step) ALL_COLS top_rows[step & 1][member.first_team].at[col] = entries[0][col];
        T product = reduce_columns(values, member, step + 2, top, [](T x, T y) { return x + y; });

        R squares = __shfl_sync(ALL_LANES, re(product), 0, member.team_threads);
        Reflector reflector = reflector_of(top->at[0], squares);
        if (member.index == step) own_tau = reflector.tau;
        T multiple = multiple_of_vector(reflector, top->at[member.lane % TILE_N], product);
        bool is_finished = member.lane >= TILE_N - step;
        const Row multiples = gathered(select_scalar(is_finished, ZERO, multiple), member);
        ALL_ROWS {
            int row = member.row(own);
            T below = times(entries[own][0], reflector.to_vector);
            T v = row > step ? below : row == step ? ONE : ZERO;
            T finished = row > step ? below : row == step ? from_real(reflector.beta) : entries[own][0];
            ALL_COLS if (col > 0) entries[own][col - 1] = add_product(entries[own][col], v, multiples.at[col]);
            entries[own][TILE_N - 1] = finished;
        }
    }

    // Only a thread's first row can be one of R.
    int source_lane = rotated_col(member.lane % TILE_N, params.steps, TILE_N);
    R inverse = __shfl_sync(ALL_LANES, scale.inverse, source_lane, member.team_threads);
    const Row inverses = gathered(from_real(inverse), member);
    ALL_COLS if (member.row(0) <= rotated_col(col, params.steps, TILE_N)) {
        entries[0][col] = entries[0][col] * re(inverses.at[col]);
    }
    ALL_ROWS if (member.row(own) < member.rows) store_row(entries[own], a, member.row(own), params, TILE_N);
    if (member.rows > 0 && member.row(0) < params.steps) {
        store_scalar(address_of(of_problem(params.per_step, member.problem), member.index, 0), own_tau);
    }
}
