//! Loads and stores.

use crate::inputs::{Number, for_any, lanes};
use crate::{across::mask_bits, for_lanes};
use ferroblas_kernel::Isa;
use ferroblas_kernel::simd::{Simd, dispatch};

#[track_caller]
fn assert_same<T: Number>(got: &[T], want: impl IntoIterator<Item = T>) {
    let want = Vec::from_iter(want);
    let is_same = got.len() == want.len() && got.iter().zip(&want).all(|(a, b)| a.is(*b));
    assert!(is_same, "{got:?} is not {want:?}");
}

#[inline(always)]
fn in_order<T: Number, S: Simd>(simd: S, x: &[T], data: &[T], bits: u32) {
    let (len, v, zero) = (simd.lanes::<T>(), simd.load(x), T::default());
    assert_same(v.as_slice(), x[..len].iter().copied());
    assert_same(
        simd.load_partial(data).as_slice(),
        (0..len).map(|at| *data.get(at).unwrap_or(&zero)),
    );
    let mut stored = data.to_vec();
    v.store_partial(&mut stored);
    assert_same(&stored, (0..data.len()).map(|at| if at < len { x[at] } else { data[at] }));

    let bits = bits & ((1 << data.len().min(len)) - 1);
    let (mask, mut stored) = (simd.mask_from_bits(bits), data.to_vec());
    let chosen =
        |at: usize, from: &[T], other: T| if bits >> at & 1 == 1 { from[at] } else { other };
    assert_same(simd.load_masked(data, mask).as_slice(), (0..len).map(|at| chosen(at, data, zero)));
    v.store_masked(&mut stored, mask);
    assert_same(&stored, (0..data.len()).map(|at| chosen(at, x, data[at])));
}

#[inline(always)]
fn by_indices<T: Number, S: Simd>(simd: S, x: &[T], data: &[T], indices: &[u8], bits: u32)
where
    T::Bits: From<u8>,
{
    let (len, v, mask) = (simd.lanes::<T>(), simd.load(x), simd.mask_from_bits::<T>(bits));
    let index = |lane: usize| indices[lane] % data.len() as u8;
    let tame = simd.from_fn(|lane| T::Bits::from(index(lane)));
    let wild = mask.cast().select(tame, !tame);
    let (mut all, mut some) = (data.to_vec(), data.to_vec());
    v.scatter(&mut all, tame);
    v.scatter_masked(&mut some, wild, mask);
    let both = [
        (simd.gather(data, tame), all, u32::MAX),
        (simd.gather_masked(data, wild, mask), some, bits),
    ];
    for (gathered, scattered, bits) in both {
        let (mut loaded, mut stored) = (vec![T::default(); len], data.to_vec());
        for lane in (0..len).filter(|lane| bits >> lane & 1 == 1) {
            loaded[lane] = data[usize::from(index(lane))];
            stored[usize::from(index(lane))] = x[lane];
        }
        assert_same(gathered.as_slice(), loaded);
        assert_same(&scattered, stored);
    }
}

for_lanes! { f32, f64, i32, u32, i64, u64: {
    #[test]
    fn only_the_named_elements_are_touched() {
        let indices = proptest::array::uniform16(0..=u8::MAX);
        for_any((lanes::<T>(), lanes::<T>(), 0..20usize, mask_bits(), indices), |case| {
            let (x, data, len, bits, indices) = case;
            let data = &data.repeat(3)[..len];
            for isa in Isa::available() {
                dispatch!(isa, |simd| in_order(simd, &x, data, bits));
                if len > 0 {
                    dispatch!(isa, |simd| by_indices(simd, &x, data, &indices, bits));
                }
            }
        });
    }

    #[test]
    fn map_covers_any_length_and_makes_up_no_lanes() {
        for (isa, len) in Isa::available().flat_map(|isa| (0..40).map(move |len| (isa, len))) {
            let (mut data, top) = (Vec::from_iter((1..=len).map(|at| at as T)), 5040 as T);
            // An integer would panic on a lane of zero.
            dispatch!(isa, |simd| simd.map(&mut data, #[inline(always)] |v| top / v));
            assert_same(&data, (1..=len).map(|at| top / at as T));
        }
    }

    #[test]
    #[cfg(panic = "unwind")]
    fn an_access_past_the_slice_panics_before_it_writes() {
        let beyond: [<T as ferroblas_kernel::simd::Lane>::Bits; 3] = [1, !(!0 >> 1), !0];
        for (isa, access) in Isa::available().flat_map(|isa| (0..10).map(move |at| (isa, at))) {
            let mut data = [7 as T];
            let attempt = std::panic::AssertUnwindSafe(|| dispatch!(isa, |simd| {
                let (v, two) = (simd.splat(1 as T), simd.first(2));
                let indices = simd.from_fn(|lane| if lane == 1 { beyond[access % 3] } else { 0 });
                match access {
                    0 => _ = simd.load(&data),
                    1 => _ = simd.load_masked(&data, two),
                    2 => v.store(&mut data),
                    3 => v.store_masked(&mut data, two),
                    4..7 => _ = simd.gather(&data, indices),
                    _ => v.scatter(&mut data, indices),
                }
            }));
            assert!(std::panic::catch_unwind(attempt).is_err(), "{isa}: access {access}");
            assert_eq!(data, [7 as T]);
        }
    }
}}

/// The instructions' indices are signed, and these are not. The zeros are never touched, so they
/// take no memory.
#[test]
#[cfg(all(target_pointer_width = "64", target_os = "linux"))]
#[ignore = "maps 8 GiB"]
fn indices_of_32_bits_reach_past_two_billion() {
    let mut data = vec![0u32; (1 << 31) + 16];
    for isa in Isa::available() {
        dispatch!(isa, |simd| {
            let indices = simd.from_fn(|lane| (1u32 << 31) - 1 + lane as u32);
            (indices + isa as u32).scatter(&mut data, indices);
            assert_eq!(data[1 << 31], (1 << 31) + isa as u32);
            assert_eq!(simd.gather(&data, indices), indices + isa as u32);
        });
    }
}
