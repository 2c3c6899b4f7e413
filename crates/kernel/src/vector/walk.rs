//! Walks along vectors of any stride, so that a kernel says only what happens at one step.

use crate::simd::native::{Floats, Lanes};
use crate::strided::StridedVec;
use ferroblas_types::Scalar;

/// A place along the vectors: a SIMD vector of entries if all are contiguous, else one entry.
#[derive(Clone, Copy)]
pub struct Step<T: Scalar, S: Floats<T::Real>> {
    pub lanes: Lanes<T, S>,
    /// Which of the unrolled steps this is, for kernels that keep a sum for each.
    pub slot: usize,
    pub index: usize,
    pub mask: Option<S::Prefix>,
    pub contiguous: bool,
}

impl<T: Scalar, S: Floats<T::Real>> Step<T, S> {
    #[inline(always)]
    fn address(self, vector: StridedVec<T>) -> *mut T {
        if self.contiguous { vector.ptr.wrapping_add(self.index) } else { vector.at(self.index) }
    }

    /// The entries of `vector` here, with zeros in the idle lanes.
    ///
    /// # Safety
    /// `vector` is one of those being walked, and is readable.
    #[inline(always)]
    pub unsafe fn load(self, vector: StridedVec<T>) -> S::Register {
        // SAFETY: a step covers only entries under the length of the walk, which `vector` has,
        // readable.
        unsafe {
            match self.contiguous {
                true => self.lanes.load_some(self.address(vector), self.mask),
                false => self.lanes.load_low(self.address(vector), 1),
            }
        }
    }

    /// # Safety
    /// `vector` is one of those being walked, and is writable.
    #[inline(always)]
    pub unsafe fn store(self, vector: StridedVec<T>, v: S::Register) {
        // SAFETY: a step covers only entries under the length of the walk, which `vector` has,
        // writable.
        unsafe {
            match self.contiguous {
                true => self.lanes.store_some(self.address(vector), v, self.mask),
                false => self.lanes.store_low(self.address(vector), v, 1),
            }
        }
    }
}

/// Runs `$body` for each [`Step`] over `$n` entries of the vectors, in order, unrolled `$slots`
/// times.
///
/// The steps depend on the length and the strides, never on addresses, so neither does a sum.
///
/// The exception is a kernel without sums, which may name a vector after `to`. The steps are then
/// aligned with its address, since a store that crosses a cache line costs two.
macro_rules! walk {
    (
        $lanes:expr, $n:expr, [$($vector:ident),+] $(to $output:expr)?, $slots:expr,
        |$step:ident| $body:expr
    ) => {{
        use $crate::vector::Step;
        let lanes = $lanes;
        let n = $n;
        if $($vector.stride == 1)&&+ {
            let len = $crate::simd::native::Lanes::<T, S>::LEN;
            let whole = Step { lanes, slot: 0, index: 0, mask: None, contiguous: true };
            let mut index = 0;
            if n >= 16 * len {
                $(index = $output.ptr.addr().wrapping_neg() / size_of::<T>() % len;)?
                if index > 0 {
                    let $step = Step { mask: Some(lanes.first(index)), ..whole };
                    $body;
                }
            }
            while n - index >= $slots * len {
                for slot in 0..$slots {
                    let $step = Step { slot, index: index + slot * len, ..whole };
                    $body;
                }
                index += $slots * len;
            }
            while $slots > 1 && n - index >= len {
                let $step = Step { index, ..whole };
                $body;
                index = $crate::simd::native::opaque((index + len) as isize) as usize;
            }
            if index < n {
                let mask = Some(lanes.first(n - index));
                let $step = Step { slot: $slots - 1, index, mask, ..whole };
                $body;
            }
        } else {
            const UNROLL: usize = 4;
            let slots: usize = $slots;
            let single = Step { lanes, slot: 0, index: 0, mask: None, contiguous: false };
            // The body sees vectors that start at the current step.
            $(let mut $vector = $vector;)+
            for _ in 0..n / UNROLL {
                for index in 0..UNROLL {
                    let $step = Step { slot: index % slots, index, ..single };
                    $body;
                }
                $($vector.ptr = $crate::simd::native::opaque_address($vector.at(UNROLL));)+
            }
            for _ in 0..n % UNROLL {
                let $step = single;
                $body;
                $($vector.ptr = $crate::simd::native::opaque_address($vector.at(1));)+
            }
        }
    }};
}
pub(crate) use walk;
