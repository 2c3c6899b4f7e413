// Which sums a thread owns in a product on the tensor cores: of each 8 by 8 tile of its warp's, two
// neighbours in one row. The warps stand in two rows, unless each works alone.

#if defined(STAGEDPRODUCT) || defined(SMALLSTAGEDPRODUCT)
#define WARP_ROWS ROWS
#define WARP_COLS COLS
#define WARP_ROW 0
#define WARP_COL 0
#else
#define WARP_ROWS (ROWS / 2)
#define WARP_COLS (COLS / (WARPS / 2))
#define WARP_ROW (WARP % 2 * WARP_ROWS)
#define WARP_COL (WARP / 2 * WARP_COLS)
#endif
#define OWN_ROWS (WARP_ROWS / 8)
#define OWN_COLS (WARP_COLS / 4)

FUNCTION int row_of(int own) { return WARP_ROW + own * 8 + LANE / 4; }
#ifdef COMPLEX
// The neighbours are one sum's parts.
FUNCTION int col_of(int own) { return WARP_COL + own * 4 + THREAD % 4; }
#else
FUNCTION int col_of(int own) { return WARP_COL + own / 2 * 8 + THREAD % 4 * 2 + own % 2; }
#endif
