//! Picks a product's plan: the candidate that the cost model finds quickest.

use super::candidate::{Candidate, candidates};
use super::{cost, rates::Rates, realign, shape::ProductShape};
use crate::catalog::{Kernel, Profile};
use foldhash::fast::FixedState;
use std::collections::HashMap;

/// A queue forgets its choices when it has made this many.
const MAX_REMEMBERED: usize = 4096;

/// The µs that a candidate takes by the cost model, with the constants that `rates` gives.
pub fn estimate<'r>(
    profile: &Profile,
    shape: &ProductShape,
    candidate: &Candidate,
    rates: &dyn Fn(Kernel) -> &'r Rates,
) -> f32 {
    match candidate {
        Candidate::Tiled(tiling) => cost::time(profile, shape, tiling, rates(tiling.kernel)),
        Candidate::Realigned => {
            let (aligned, copied_bytes) = realign::outcome(profile, shape);
            let copies: f32 = copied_bytes.into_iter().flatten().map(cost::copy_time).sum();
            let times = candidates(profile, &aligned).into_iter();
            let times = times.map(|candidate| estimate(profile, &aligned, &candidate, rates));
            copies + times.fold(f32::INFINITY, f32::min)
        }
    }
}

/// Remembers the choices for one device, because making one takes longer than a launch.
#[derive(Default)]
pub struct Chooser {
    chosen: HashMap<ProductShape, Candidate, FixedState>,
    /// The first product of the latest plan. Tests and the tuner ask for its candidates.
    pub latest: Option<ProductShape>,
    /// The shape that a candidate was last imposed on, and all its candidates.
    imposed_on: Option<(ProductShape, Vec<Candidate>)>,
}

impl Chooser {
    pub fn choose(&mut self, profile: &Profile, shape: &ProductShape) -> Candidate {
        self.latest.get_or_insert(*shape);
        if let Some(&candidate) = self.chosen.get(shape) {
            return candidate;
        }
        let timed = candidates(profile, shape).into_iter();
        let timed = timed.map(|it| (estimate(profile, shape, &it, &Rates::of), it));
        let (_, quickest) = timed.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a candidate");
        self.remember(shape, quickest);
        quickest
    }

    /// Makes one of a shape's candidates the choice for it.
    pub fn impose(&mut self, profile: &Profile, shape: &ProductShape, candidate: Candidate) {
        self.imposed_on.take_if(|known| known.0 != *shape);
        let known = self.imposed_on.get_or_insert_with(|| (*shape, candidates(profile, shape)));
        // A kernel would run out of bounds on another shape's candidate.
        assert!(known.1.contains(&candidate), "{candidate} is no candidate for {shape:?}");
        self.remember(shape, candidate);
    }

    fn remember(&mut self, shape: &ProductShape, candidate: Candidate) {
        if self.chosen.len() >= MAX_REMEMBERED {
            self.chosen.clear();
        }
        self.chosen.insert(*shape, candidate);
    }
}
