//! Whether emulation beats the native product on a card.
//!
//! The model is a sum of passes, each at a share of the card's peak. The shares were measured on
//! Hopper. On other cards they are assumed, but there the two products are usually far apart.

use super::{Blocking, PANEL_UNIT};
use crate::catalog::{CardRates, Type};

/// The shares of their peaks that the kernels sustain.
const NATIVE_SHARE: f64 = 0.85;
const INT8_SHARE: f64 = 0.65;
const MEMORY_SHARE: f64 = 0.75;
/// The epilogue of an int8 product takes as long as this much more depth.
const EPILOGUE_DEPTH: f64 = 500.0;
/// The seconds that the guard loses to launches that do no work and to filling the device. The
/// passes after it lose as many again.
const OVERHEAD: f64 = 20e-6;
/// Emulation must promise this much speed, and its guard may add this share to a native product.
const LEAST_GAIN: f64 = 1.08;
const MOST_GUARD_SHARE: f64 = 0.07;

impl CardRates {
    /// The seconds of a pass that moves `bytes` and does `operations` in `f64`.
    fn pass(&self, bytes: f64, operations: f64) -> f64 {
        (bytes / (MEMORY_SHARE * self.bandwidth)).max(operations / (NATIVE_SHARE * self.plain_f64))
    }

    /// Whether a product should be emulated.
    pub(super) fn is_emulation_faster(&self, element: Type, blocking: &Blocking) -> bool {
        let [m, n, k] = blocking.sizes.map(|size| size as f64);
        let (planes, entry_bytes) = (blocking.planes as f64, element.scalar_bytes() as f64);
        let parts = if element.is_complex() { 2.0 } else { 1.0 };
        let peak = if element.real_bytes() == 8 { self.best_f64 } else { self.f32 };
        let native = parts * parts * m * n * k / (NATIVE_SHARE * peak);

        // A complex entry's magnitude takes a square root.
        let measuring = if element.is_complex() { 20.0 } else { 3.0 };
        let guard = OVERHEAD + self.pass(entry_bytes, measuring) * (m + n) * k;
        let residues =
            self.pass(entry_bytes + planes, 3.0 * parts) * blocking.converted_lines() as f64 * k;
        let padded = |size: usize, unit: usize| size.next_multiple_of(unit) as f64;
        let entries = padded(blocking.sizes[0], PANEL_UNIT) * padded(blocking.sizes[1], PANEL_UNIT);
        let products = planes * entries * (blocking.pitch() as f64 + EPILOGUE_DEPTH)
            / (INT8_SHARE * self.int8);
        let limbs = if element.real_bytes() == 8 { 3.0 } else { 2.0 };
        let reconstruction =
            self.pass(2.0 * entry_bytes + planes, planes * (1.0 + parts * limbs)) * m * n;
        guard <= MOST_GUARD_SHARE * native
            && LEAST_GAIN * (guard + OVERHEAD + residues + products + reconstruction) <= native
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Tier;
    use crate::plan::emulation::{Emulation, scheme};

    fn favours(card: CardRates, element: Type, sizes: [usize; 3]) -> bool {
        let blocking =
            Blocking::choose(sizes, scheme(element).unwrap().planes.len(), Emulation::MAX_BYTES);
        card.is_emulation_faster(element, &blocking.unwrap())
    }

    #[test]
    fn a_card_with_slow_f64_emulates_smaller_products_than_one_with_fast() {
        let h100 = CardRates::of_cuda([9, 0], Tier::Sm90a, 2, 132.0 * 1.98e9, 3.35e12);
        let rtx_4090 = CardRates::of_cuda([8, 9], Tier::Sm80, 64, 128.0 * 2.52e9, 1.0e12);
        for element in [Type::F32, Type::F64, Type::C32, Type::C64] {
            assert!(favours(h100, element, [8192; 3]) && favours(h100, element, [20_000; 3]));
            assert!(!favours(h100, element, [512; 3]) && !favours(h100, element, [8192, 16, 8192]));
        }
        assert!(
            !favours(h100, Type::F64, [8192, 8192, 512]) && !favours(h100, Type::F64, [1024; 3])
        );
        assert!(
            favours(rtx_4090, Type::F64, [8192, 8192, 512])
                && favours(rtx_4090, Type::F64, [1024; 3])
        );
    }
}
