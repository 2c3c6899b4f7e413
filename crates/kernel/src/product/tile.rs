//! The broadcast tile: the micro-kernel of the product.
//!
//! A tile keeps `MV` vectors by `NR` columns of C in registers. Each step along the depth is a
//! rank-1 update of them: it loads one column of A, broadcasts each entry of one row of B in turn,
//! and does `MV * NR` multiply-adds. At the end the sums are scaled by alpha and added to `beta C`.
//!
//! ```text
//!                        b0   b1   b2   b3   b4   b5     a row of B, each entry broadcast
//!                      ┌────┬────┬────┬────┬────┬────┐
//!     a column   a0 →  │ s00│ s01│ s02│ s03│ s04│ s05│   sij += ai * bj
//!     of A, in         ├────┼────┼────┼────┼────┼────┤
//!     vectors    a1 →  │ s10│ s11│ s12│ s13│ s14│ s15│
//!                      └────┴────┴────┴────┴────┴────┘
//! ```
//!
//! **Size.** Two multiply-add units with a latency of four cycles need eight independent sums, and
//! a larger tile needs fewer loads for each multiply-add. So the tile is as large as the registers
//! allow: 12 sums, 2 vectors of A and 1 of B in 16 registers, or 24, 4 and 1 in 32.
//!
//! **Strides.** One tile serves packed and unpacked operands, since packed data only has other
//! strides. Every entry of C goes through the same operations in any tile, so the result depends
//! neither on how a block is cut nor on what is packed.
//!
//! **Edges.** If the height is no multiple of the vector length, the last vector moves up to
//! overlap the one before it. That needs no mask register and no masked store, which are scarce and
//! slow before AVX-512. Only a tile shorter than one vector is masked.

use super::Block;
use crate::simd::native::{Accumulate, Floats, Lanes, MulAdd, opaque, prefetch};
use core::marker::PhantomData;
use ferroblas_types::Scalar;

/// The size of the tiles of `T` on `S`.
pub struct Tiling<T, S, A = MulAdd>(PhantomData<(T, S, A)>);

/// The most vectors in a tile's column.
const MAX_VECTORS: usize = 4;
/// The most columns in a tile of full height.
const MAX_COLS: usize = 6;
/// The most columns in a tile of up to half the height.
const MAX_WIDE: usize = 8;

/// How many steps ahead a packed A is prefetched: about fifty cycles, several times L2's latency.
const A_AHEAD: usize = 8;
/// How far ahead an operand that comes from memory is prefetched. On Zen 5 that doubles its rate.
pub const STREAM_BYTES: usize = 512;

/// Equal tiles that are evenly spaced.
#[derive(Clone, Copy)]
pub struct Run<T> {
    /// The first tile's operands.
    pub a: *const T,
    pub b: *const T,
    pub c: *mut T,
    /// From one tile to the next, in elements.
    pub a_step: isize,
    pub b_step: isize,
    pub c_step: isize,
    /// The number of tiles, which is at least one.
    pub count: usize,
    /// The height of each tile.
    pub rows: usize,
}

pub type TileFn<T> = unsafe fn(&Block<T>, &Run<T>);

/// What a tile knows of its operands when it is compiled. All but `NONE` are for large products:
/// they have the full height, and prefetch. Those for a packed A are also unrolled.
mod known {
    /// Any strides.
    pub const NONE: u8 = 0;
    /// A and B are packed.
    pub const PACKED: u8 = 1;
    /// A is packed, and B's columns are contiguous.
    pub const PACKED_A: u8 = 2;
    /// A is in place, and comes from memory.
    pub const STREAMED: u8 = 3;
}

impl<T: Scalar, S: Floats<T::Real>, A: Accumulate<T::Real, S>> Tiling<T, S, A> {
    /// Sums take three quarters of the registers; the rest hold a column of A and an entry of B.
    const VECTORS: usize = S::REGISTERS / 8;
    pub const MR: usize = Self::VECTORS * Lanes::<T, S>::LEN;
    /// A complex column has two sets of sums: by B's real part, and by its imaginary part.
    /// Without a fused multiply-add the products need registers too.
    pub const NR: usize = (if S::FUSES { MAX_COLS } else { 4 }) / Lanes::<T, S>::PARTS;
    /// The columns of a tile of up to half the height. With registers to spare it has more, so that
    /// its sums still cover their latency.
    pub const WIDE: usize = if S::REGISTERS > 16 && !A::ALWAYS_PACKED {
        MAX_WIDE / Lanes::<T, S>::PARTS
    } else {
        Self::NR
    };

    /// The tiles for any strides, as `ANY[vectors][columns - 1]`. `ANY[0]` has the masked tiles,
    /// which are shorter than one vector.
    pub const ANY: [[TileFn<T>; MAX_WIDE]; MAX_VECTORS + 1] = [
        Self::widths::<1, true, { known::NONE }>(),
        Self::widths::<1, false, { known::NONE }>(),
        Self::widths::<2, false, { known::NONE }>(),
        Self::widths::<3, false, { known::NONE }>(),
        Self::widths::<4, false, { known::NONE }>(),
    ];
    /// The tiles of full height that prefetch A's columns, as `STREAMED[columns - 1]`. Where they
    /// would gain little, those of `ANY` stand in, which shortens the build.
    pub const STREAMED: [TileFn<T>; MAX_WIDE] = match Self::VECTORS {
        _ if !S::FUSES || A::ALWAYS_PACKED => Self::ANY[Self::VECTORS],
        2 => Self::widths::<2, false, { known::STREAMED }>(),
        _ => Self::widths::<4, false, { known::STREAMED }>(),
    };
    pub const PACKED: TileFn<T> = Self::full::<{ known::PACKED }>();
    pub const PACKED_A: TileFn<T> = Self::full::<{ known::PACKED_A }>();

    const fn full<const KNOWN: u8>() -> TileFn<T> {
        match (Self::VECTORS, Self::NR) {
            (2, 2) => Self::entry::<2, 2, false, KNOWN>(),
            (2, 4) => Self::entry::<2, 4, false, KNOWN>(),
            (2, 3) => Self::entry::<2, 3, false, KNOWN>(),
            (2, 6) => Self::entry::<2, 6, false, KNOWN>(),
            (4, 3) => Self::entry::<4, 3, false, KNOWN>(),
            (4, 6) => Self::entry::<4, 6, false, KNOWN>(),
            _ => panic!("no such tile"),
        }
    }

    const fn widths<const MV: usize, const MASKED: bool, const KNOWN: u8>() -> [TileFn<T>; MAX_WIDE]
    {
        [
            Self::entry::<MV, 1, MASKED, KNOWN>(),
            Self::entry::<MV, 2, MASKED, KNOWN>(),
            Self::entry::<MV, 3, MASKED, KNOWN>(),
            Self::entry::<MV, 4, MASKED, KNOWN>(),
            Self::entry::<MV, 5, MASKED, KNOWN>(),
            Self::entry::<MV, 6, MASKED, KNOWN>(),
            Self::entry::<MV, 7, MASKED, KNOWN>(),
            Self::entry::<MV, 8, MASKED, KNOWN>(),
        ]
    }

    /// Only the tiles that fit the registers are compiled.
    const fn entry<const MV: usize, const NR: usize, const MASKED: bool, const KNOWN: u8>()
    -> TileFn<T> {
        if MV > Self::VECTORS || NR > if 2 * MV > Self::VECTORS { Self::NR } else { Self::WIDE } {
            return no_tile;
        }
        |block, run| {
            // SAFETY: a `TileFn` is called only from a block function, which requires `S` and `A`
            // to be available, and picks the tile that has the size and strides of its run.
            unsafe {
                let simd = S::assume();
                A::vectorize(
                    simd,
                    #[inline(always)]
                    move || tiles::<T, S, A, MV, NR, MASKED, KNOWN>(Lanes::new(simd), block, run),
                );
            }
        }
    }
}

pub fn no_tile<T>(_: &Block<T>, _: &Run<T>) {
    unreachable!("the tile is larger than the registers");
}

/// Updates a run of tiles of `MV` vectors by `NR` columns.
///
/// # Safety
/// The tiles lie within `block`, which is valid as [`Block`] describes, with the strides that
/// `KNOWN` says. `run.rows` needs exactly `MV` vectors, and is under one vector only if `MASKED`.
#[inline(always)]
unsafe fn tiles<
    T: Scalar,
    S: Floats<T::Real>,
    A: Accumulate<T::Real, S>,
    const MV: usize,
    const NR: usize,
    const MASKED: bool,
    const KNOWN: u8,
>(
    lanes: Lanes<T, S>,
    block: &Block<T>,
    run: &Run<T>,
) {
    let s = lanes.simd;
    let len = Lanes::<T, S>::LEN;
    let mask = if MASKED { Some(lanes.first(run.rows)) } else { None };
    // The first row of each vector. The last vector ends at the tile's last row.
    let mut offsets = [0; MV];
    for i in 1..MV {
        offsets[i] =
            if i + 1 < MV || const { KNOWN != known::NONE } { i * len } else { run.rows - len };
    }
    let (a_next, b_next, b_col) = match KNOWN {
        known::PACKED => ((MV * len) as isize, NR as isize, 1),
        known::PACKED_A => ((MV * len) as isize, 1, block.b.line_stride),
        _ => (block.a.depth_stride, block.b.depth_stride, block.b.line_stride),
    };

    let (mut tile_a, mut tile_b, mut c) = (run.a, run.b, run.c);
    let mut b_offsets = [0; NR];
    for j in 1..NR {
        let offset = (j as isize).wrapping_mul(b_col).wrapping_mul(size_of::<T>() as isize);
        b_offsets[j] = if KNOWN == known::PACKED { offset } else { opaque(offset) };
    }
    for tile in 0..run.count {
        // Indexed by the part of B's entry, the column and the vector.
        let mut sums = [[[s.zero(); MV]; NR]; 2];
        let (mut a, mut b) = (tile_a, tile_b);
        macro_rules! step {
            ($b_next:expr) => {{
                let mut column = [s.zero(); MV];
                for i in 0..MV {
                    // SAFETY: these are rows of the tile in a column of A, at a step under
                    // `block.k`.
                    column[i] = unsafe { lanes.load_some(a.add(offsets[i]), mask) };
                }
                for j in 0..NR {
                    let entry = b.wrapping_byte_offset(b_offsets[j]).cast::<T::Real>();
                    for part in 0..Lanes::<T, S>::PARTS {
                        // SAFETY: this is B's entry for a column of the tile, at a step under
                        // `block.k`.
                        let factor = s.splat(unsafe { *entry.add(part) });
                        for i in 0..MV {
                            let sum = sums[part][j][i];
                            // SAFETY: `tiles` runs only within `A::vectorize`, which has `A`'s
                            // features.
                            sums[part][j][i] = unsafe { A::accumulate(s, column[i], factor, sum) };
                        }
                    }
                }
                (a, b) = (a.wrapping_offset(a_next), b.wrapping_offset($b_next));
            }};
        }

        let mut depth = block.k;
        let lines = (MV * len * size_of::<T>()).div_ceil(64);
        if const { KNOWN == known::PACKED || KNOWN == known::PACKED_A } {
            for j in 0..NR {
                let column = c.wrapping_offset(j as isize * block.c_stride);
                for line in 0..lines {
                    prefetch(column.wrapping_byte_add(64 * line));
                }
                prefetch(column.wrapping_add(MV * len - 1));
            }
            // Each of the next columns of C may lie in another page. A TLB miss stalls the core
            // even in a prefetch, so all those pages are touched at once, and their misses overlap.
            if tile == 1 {
                for j in NR..2 * NR {
                    prefetch(run.c.wrapping_offset((j as isize).wrapping_mul(block.c_stride)));
                }
            }
            // Each of the first `NR` tiles of a run prefetches one `NR`th of the next micro-panel
            // of B.
            let share = (NR + tile.min(NR - 1)) as isize;
            let mut next_b = b.wrapping_offset(share.wrapping_mul(block.b.panel_stride));
            while depth >= 4 {
                prefetch(next_b);
                next_b = next_b.wrapping_add(4);
                for _ in 0..4 {
                    for line in 0..lines {
                        prefetch(a.wrapping_add(A_AHEAD * MV * len).wrapping_byte_add(64 * line));
                    }
                    step!(b_next);
                }
                depth -= 4;
            }
        }
        // If it knew B's stride, the compiler would keep a pointer to each column of B for this
        // last loop, and run out of registers.
        let b_next = if KNOWN == known::PACKED_A { opaque(b_next) } else { b_next };
        for _ in 0..depth {
            if const { KNOWN == known::STREAMED } {
                for line in 0..lines {
                    prefetch(a.wrapping_byte_add(STREAM_BYTES + 64 * line));
                }
            }
            step!(b_next);
        }
        // SAFETY: the tile lies within the valid block, and `offsets` and `mask` stay within its
        // rows.
        unsafe { update::<T, S, MV, NR, MASKED>(lanes, block, sums, c, offsets, mask) };
        tile_a = tile_a.wrapping_offset(run.a_step);
        tile_b = tile_b.wrapping_offset(run.b_step);
        c = c.wrapping_offset(run.c_step);
    }
}

/// Sets a tile of C to `alpha * sums + beta * C`.
///
/// # Safety
/// The vectors at `offsets` in `NR` columns from `c` are writable, and readable unless beta is
/// zero.
#[inline(always)]
unsafe fn update<
    T: Scalar,
    S: Floats<T::Real>,
    const MV: usize,
    const NR: usize,
    const MASKED: bool,
>(
    lanes: Lanes<T, S>,
    block: &Block<T>,
    [mut sums, by_imaginary]: [[[S::Register; MV]; NR]; 2],
    c: *mut T,
    offsets: [usize; MV],
    mask: Option<S::Prefix>,
) {
    let s = lanes.simd;
    let one = T::Real::ONE;
    macro_rules! each {
        (|$j:ident, $i:ident| $value:expr) => {
            for $j in 0..NR {
                for $i in 0..MV {
                    sums[$j][$i] = $value;
                }
            }
        };
    }

    // The sums are multiplied by this, lane by lane, as they are added to C. It is alpha for a real
    // type. For a complex one it is only signs, and alpha is applied before.
    let mut last_factor = s.splat(block.alpha.re());
    if T::IS_COMPLEX {
        // A conjugated A is done as conj(A conj(B)), so conjugation costs only a choice of signs.
        let sign = if block.a.conjugate == block.b.conjugate { one } else { -one };
        let signs = s.splat_pair(-sign, sign);
        each!(|j, i| s.mul_add(s.swap_pairs(by_imaginary[j][i]), signs, sums[j][i]));
        last_factor = s.xor(s.splat(one), lanes.conjugator(block.a.conjugate));
        if block.alpha != T::ONE {
            let alpha = if block.a.conjugate { block.alpha.conj() } else { block.alpha };
            let alpha = lanes.factor(alpha);
            each!(|j, i| lanes.scale(sums[j][i], alpha));
        }
    }

    // A whole column is read before it is written, since its last two vectors may overlap. A masked
    // tile is read whole before any of it is written, because a load stalls if it overlaps the
    // masked-off lanes of an earlier store.
    macro_rules! write_columns {
        (|$sum:ident, $at:ident| $value:expr) => {
            for j in 0..NR {
                let column = c.wrapping_offset(j as isize * block.c_stride);
                // SAFETY: the vectors at `offsets` in column `j` are writable, and `$value` loads
                // them only if beta is not zero.
                unsafe {
                    for i in 0..MV {
                        let ($sum, $at) = (sums[j][i], column.add(offsets[i]));
                        sums[j][i] = $value;
                    }
                    if !MASKED {
                        for i in 0..MV {
                            lanes.store(column.add(offsets[i]), sums[j][i]);
                        }
                    }
                }
            }
            if MASKED {
                for j in 0..NR {
                    let column = c.wrapping_offset(j as isize * block.c_stride);
                    // SAFETY: a masked tile has one vector, of which the lanes of `mask` are
                    // writable.
                    unsafe { lanes.store_some(column, sums[j][0], mask) };
                }
            }
        };
    }
    if block.beta == T::ONE {
        write_columns!(|sum, at| s.mul_add(sum, last_factor, lanes.load_some(at, mask)));
    } else if block.beta == T::ZERO {
        write_columns!(|sum, _at| s.mul(sum, last_factor));
    } else {
        let beta = lanes.factor(block.beta);
        write_columns!(|sum, at| {
            s.mul_add(sum, last_factor, lanes.scale(lanes.load_some(at, mask), beta))
        });
    }
}

/// Runs `rounds` of as many independent multiply-adds as a full tile has, with no loads: the speed
/// that no product can pass. Returns the flops done.
#[inline(always)]
pub fn peak<T: Scalar, S: Floats<T::Real>>(lanes: Lanes<T, S>, rounds: usize) -> usize {
    use core::hint::black_box;
    let s = lanes.simd;
    let vectors = Tiling::<T, S>::VECTORS;
    let zero = black_box(s.zero());
    let mut sums = [[s.zero(); MAX_COLS]; MAX_VECTORS];
    for i in 0..vectors {
        sums[i] = black_box(sums[i]);
    }
    for _ in 0..rounds {
        for i in 0..vectors {
            for j in 0..MAX_COLS {
                sums[i][j] = s.mul_add(sums[i][j], zero, zero);
            }
        }
    }
    for i in 0..vectors {
        black_box(sums[i]);
    }
    2 * rounds * vectors * MAX_COLS * S::LANES
}
