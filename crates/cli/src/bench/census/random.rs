//! The census's random choices. They are made from the generator's raw output, which its algorithm
//! fixes, so that no new version of `rand` can change them.

use rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};

pub struct Random(Xoshiro256PlusPlus);

impl Random {
    /// One of the independent streams of a seed.
    pub fn new(seed: u64, stream: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed ^ stream.rotate_right(16)))
    }

    /// Uniform in `[0, 1)`.
    fn fraction(&mut self) -> f64 {
        const BITS: u32 = f64::MANTISSA_DIGITS;
        (self.0.next_u64() >> (64 - BITS)) as f64 / (1u64 << BITS) as f64
    }

    /// One of `options`. Listing an option several times gives it more weight.
    pub fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[(self.fraction() * options.len() as f64) as usize]
    }

    /// One of the letters of `options`.
    pub fn letter(&mut self, options: &str) -> char {
        self.pick(options.as_bytes()).into()
    }

    /// A size from `low` to `high` whose logarithm is uniform.
    pub fn size(&mut self, low: usize, high: usize) -> usize {
        self.multiple(low, high, 1)
    }

    /// The same, rounded to a positive multiple of `unit`.
    pub fn multiple(&mut self, low: usize, high: usize, unit: usize) -> usize {
        let size = low as f64 * (high as f64 / low as f64).powf(self.fraction());
        ((size / unit as f64).round() as usize).max(1) * unit
    }
}
