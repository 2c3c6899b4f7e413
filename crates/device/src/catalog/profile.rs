//! What the planner knows about a device.

use super::family::{Family, Tier, Type};
use super::kernel::Kernel;

/// A backend fills this in when it opens a device. A plan depends on nothing else about the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile {
    pub tier: Tier,
    /// NVIDIA's SMs, or AMD's compute units.
    pub multiprocessors: usize,
    /// The most shared memory that a block can have.
    pub shared_bytes: usize,
    /// The threads of a warp, wavefront or subgroup.
    pub warp_size: usize,
    pub l2_bytes: usize,
}

impl Profile {
    /// The card that the tiles and the planner's constants were fitted to. Its figures stand in for
    /// those that a driver does not report.
    pub const H100: Self = Self {
        tier: Tier::Sm90a,
        multiprocessors: 132,
        shared_bytes: 227 << 10,
        warp_size: 32,
        l2_bytes: 50 << 20,
    };

    /// The kernels of a family in the best tier that this device can run, from the largest tile.
    pub fn kernels(&self, family: Family, element: Type) -> impl Iterator<Item = Kernel> + use<> {
        let shared_bytes = self.shared_bytes;
        let that_fit = Kernel::for_tier(family, element, self.tier)
            .filter(move |kernel| kernel.shared_bytes() <= shared_bytes);
        let best_tier = that_fit.clone().next().map(|kernel| kernel.tier);
        that_fit.filter(move |kernel| Some(kernel.tier) == best_tier)
    }

    /// The first of them, if there is one.
    pub fn kernel(&self, family: Family, element: Type) -> Option<Kernel> {
        Kernel::for_tier(family, element, self.tier)
            .find(|kernel| kernel.shared_bytes() <= self.shared_bytes)
    }
}
