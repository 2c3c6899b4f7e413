//! A queue's choice to compute large products on the int8 tensor cores.

use super::submit::Queue;
use crate::lock::lock;
use crate::memory::{Buffer, Slice, Untyped};
use crate::plan::Emulation;
use ferroblas_types::Result;
use std::sync::Arc;

/// What became of the products that a queue tried to emulate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct EmulationCounts {
    /// The products that were emulated.
    pub emulated: u64,
    /// Those that the native kernel computed, because the guard could not vouch for their entries.
    pub fell_back: u64,
}

/// The device's memory for those counts, each of which is two words.
pub struct Tally(pub Buffer<i32>);

impl Tally {
    pub fn view(&self) -> Untyped<'_> {
        Slice::from(&self.0).into()
    }
}

impl Queue {
    /// Allows [`gemm`](Self::gemm) in `f32`, `f64`, `c32` and `c64` to run on the int8 tensor cores
    /// from now on, or forbids it again. It is off at first, and has an effect only on CUDA from
    /// compute capability 8.0.
    ///
    /// Each factor is scaled and rounded to integers, whose product is then exact (Ozaki's scheme
    /// II). Every entry of the result is within the native product's error bound, but one that is
    /// natively exact need not stay so. Where a guard on the device cannot prove the bound, the
    /// native kernel computes the whole product, and the queue does not wait to find out. That is
    /// so for NaN and infinity, and usually for sparse or triangular factors, and for lines in which
    /// a few entries dwarf the rest. The same call gives the same bits every time, unless it once
    /// lacked the memory.
    ///
    /// A product is emulated only if that should be faster on this card, and has a `k` of at most
    /// 65,536. On Hopper that takes sizes in the thousands, and where `f64` is slow, in the
    /// hundreds. Batches of several problems never are, nor products for which the queue has chosen
    /// TF32 or a vendor.
    ///
    /// A product takes at most 4 GiB of the queue's workspace. If that cannot be had, the native
    /// kernel runs. A workspace that has been outgrown, or given up by forbidding emulation, is
    /// freed like a dropped buffer: once the queue finds that its work has run.
    ///
    /// ```no_run
    /// use ferroblas_device::{Device, MatMut, MatRef};
    ///
    /// let queue = Device::best()?.queue()?;
    /// queue.allow_emulation(true)?;
    /// let n = 8192;
    /// let (a, mut c) = (queue.upload(&vec![0.1f64; n * n])?, queue.zeros(n * n)?);
    /// let a = MatRef::col_major(&a, n, n)?;
    /// queue.gemm(1.0, a, a, 0.0, MatMut::col_major(&mut c, n, n)?)?;
    /// println!("{:?}", queue.emulation_counts()?);
    /// # Ok::<(), ferroblas_device::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`zeros`](Self::zeros). The choice is then unchanged.
    pub fn allow_emulation(&self, allows: bool) -> Result {
        let rates = self.device().0.driver().card_rates();
        if allows && rates.is_some() {
            return self.emulate_with(|counts| Emulation {
                rates,
                max_bytes: Emulation::MAX_BYTES,
                counts,
            });
        }
        lock(&self.resources).stop_emulating();
        Ok(())
    }

    /// Sets the choice to what `emulation` makes of the address of the counts.
    pub(crate) fn emulate_with(&self, emulation: impl FnOnce(u64) -> Emulation) -> Result {
        let known = lock(&self.resources).tally.clone();
        let tally = match known {
            Some(tally) => tally,
            None => Arc::new(Tally(self.zeros(size_of::<[u64; 2]>() / size_of::<i32>())?)),
        };
        let mut resources = lock(&self.resources);
        let counts = resources.tally.get_or_insert(tally).view().operand.address;
        resources.emulation = Some(emulation(counts));
        Ok(())
    }

    /// Waits for the queue's work, and says how often it has [emulated](Self::allow_emulation) a
    /// product. One that was not worth trying, or lacked the memory, is in neither count.
    ///
    /// # Errors
    /// As for [`sync`](Self::sync).
    pub fn emulation_counts(&self) -> Result<EmulationCounts> {
        let Some(tally) = lock(&self.resources).tally.clone() else {
            return Ok(EmulationCounts::default());
        };
        let words = self.download(&tally.0)?;
        let count = |at: usize| u64::from(words[at].cast_unsigned()) | (words[at + 1] as u64) << 32;
        Ok(EmulationCounts { emulated: count(0), fell_back: count(2) })
    }
}
