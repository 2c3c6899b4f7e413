//! Whether two operands share memory. Borrowing rules that out within one allocation, so this is
//! asked only of foreign memory.

use super::operand::{Batch, Operand};
use std::ops::Range;

/// The bytes of an operand: runs of `run` bytes, at `start` plus any sum of multiples of the steps.
/// Each of the `steps` is a pair `(step, count)`, and is taken up to `count - 1` times.
#[derive(Clone, Debug)]
struct Lattice {
    start: u64,
    run: u64,
    /// The largest step first.
    steps: Vec<(u64, u64)>,
}

impl Lattice {
    fn new(start: u64, mut run: u64, steps: [(u64, u64); 3]) -> Self {
        let mut steps: Vec<_> =
            steps.into_iter().filter(|&(step, count)| step > 0 && count > 1).collect();
        steps.sort_by(|a, b| b.cmp(a));
        while let Some((step, count)) = steps.pop_if(|last| last.0 <= run) {
            run += step * (count - 1);
        }
        Self { start, run, steps }
    }

    fn of(operand: &Operand) -> Self {
        let geometry = operand.geometry;
        let size = operand.element.size() as u64;
        let (count, stride) = match operand.batch {
            Batch::Strided { count, stride } => (count, stride),
            Batch::Listed { .. } => (1, 0),
        };
        let steps = [
            (geometry.row_stride.unsigned_abs(), operand.rows()),
            (geometry.col_stride.unsigned_abs(), operand.cols()),
            (stride, count),
        ];
        let in_bytes =
            |(step, count): (usize, usize)| ((step as u64).wrapping_mul(size), count as u64);
        Self::new(operand.span().start, size, steps.map(in_bytes))
    }

    fn runs(&self) -> u64 {
        self.steps.iter().fold(1, |runs, step| runs.saturating_mul(step.1))
    }

    /// Whether `is_wanted` holds for a run that meets `range`, among those from `start` by the
    /// steps from `level` on.
    fn any(
        &self,
        start: u64,
        level: usize,
        range: &Range<u64>,
        is_wanted: &dyn Fn(Range<u64>) -> bool,
    ) -> bool {
        let Some(&(step, count)) = self.steps.get(level) else {
            return start < range.end
                && range.start < start + self.run
                && is_wanted(start..start + self.run);
        };
        let inner = self.steps[level + 1..].iter().map(|(step, count)| step * (count - 1));
        let first =
            (range.start + 1).saturating_sub(start + self.run + inner.sum::<u64>()).div_ceil(step);
        let end = range.end.saturating_sub(start).div_ceil(step).min(count);
        (first..end).any(|index| self.any(start + index * step, level + 1, range, is_wanted))
    }

    fn meets(&self, other: &Self) -> bool {
        let (few, many) = if self.runs() <= other.runs() { (self, other) } else { (other, self) };
        few.any(few.start, 0, &(0..u64::MAX), &|run| many.any(many.start, 0, &run, &|_| true))
    }
}

/// Whether two operands that are not empty have a byte in common.
pub fn overlap(a: &Operand, b: &Operand) -> bool {
    Lattice::of(&a.footprint()).meets(&Lattice::of(&b.footprint()))
}

#[cfg(test)]
mod tests {
    use super::Lattice;
    use proptest::{prelude::*, test_runner::RngSeed};
    use std::collections::BTreeSet;

    type Drawn = (u64, u64, [(u64, u64); 3]);

    fn drawn() -> impl Strategy<Value = Drawn> {
        (0..60u64, 1..4u64, [(0..9u64, 1..4u64), (0..30, 1..4), (0..70, 1..3)])
    }

    fn bytes((start, run, steps): Drawn) -> BTreeSet<u64> {
        steps.into_iter().fold((start..start + run).collect(), |set, (step, count)| {
            set.iter().flat_map(|byte| (0..count).map(move |index| byte + index * step)).collect()
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 3000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn lattices_meet_if_they_share_a_byte(a in drawn(), b in drawn()) {
            let meets = Lattice::new(a.0, a.1, a.2).meets(&Lattice::new(b.0, b.1, b.2));
            prop_assert_eq!(meets, !bytes(a).is_disjoint(&bytes(b)));
        }
    }
}
