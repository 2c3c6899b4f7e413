//! The routines of Level 1 that reduce vectors to one number.

use super::batch::{Batches, Source};
use super::problem::Passed;
use crate::catalog::Family;
use crate::lock::lock;
use crate::memory::{MaybeIndex, Plain, Slice, SliceMut, Untyped, VecRef};
use crate::queue::Queue;
use ferroblas_types::internal::check;
use ferroblas_types::{Each, Element, Mixed, Result, Scalar};

/// Defines a reduction that waits for its result, one that leaves it on the device, and a batch.
macro_rules! reductions {
    ($(
        $(#[$doc:meta])+
        fn $name:ident, $into:ident[$($generics:tt)+]($($vector:ident: $element:ty),+)
        -> $stored:ty as $result:ty, $routine:ident by $family:ident($x:expr, $y:expr);
    )+) => {
        mod definitions {
            use super::*;
            $(definition!(
                $name, $name($($vector: VecRef,)+ result: VecMut) [$routine]
                [same_length($x.rows(), $y.rows()) has_length(("result", result.rows()), 1)]
                |planner| planner.reduce(Family::$family, $x, $y, result)
            );)+
        }

        impl Queue {$(
            $(#[$doc])+
            /// This waits for the result.
            ///
            /// # Errors
            /// [`Error::Shape`](crate::Error::Shape) if lengths differ, and
            /// [`Error::Device`](crate::Error::Device) if the device has failed.
            pub fn $name<$($generics)+>(&self, $($vector: VecRef<$element>),+) -> Result<$result> {
                self.fetch::<$stored>(|result| self.$into($($vector,)+ result)).map(Into::into)
            }

            #[doc = concat!("Queues [`", stringify!($name), "`](Self::", stringify!($name), "),")]
            /// which leaves its result in the one element of `result`.
            ///
            /// # Errors
            /// [`Error::Shape`](crate::Error::Shape) if lengths differ.
            pub fn $into<'a, $($generics)+>(
                &self, $($vector: VecRef<$element>,)+ result: impl Into<SliceMut<'a, $stored>>
            ) -> Result {
                let result = Passed::Output(result.into().0.into());
                definitions::$name.call(self, &[$(Passed::Input($vector.into()),)+ result])
            }
        )+}

        impl Batches<'_> {$(
            #[doc = concat!("A batch of [`Queue::", stringify!($into), "`],")]
            /// with a problem for each element of `results`.
            ///
            /// # Errors
            /// [`Error::Count`](crate::Error::Count) if a list has the wrong length, and otherwise
            /// as for a single call.
            pub fn $name<'a, $($generics)+>(
                self,
                $($vector: impl Each<VecRef<'a, $element>>,)+
                results: impl Into<SliceMut<'a, $stored>>,
            ) -> Result {
                let results = Untyped::from(results.into().0);
                let one = |index| Passed::Output(results.map(|all| all.part(index..index + 1, 0..1)));
                let results = Source::of_elements(results.operand.rows(), &one);
                self.enqueue(&definitions::$name, &[$(source!(VecRef, $vector),)+ results])
            }
        )+}
    };
}

impl<'s, 'a> Source<'s, 'a> {
    /// An output with `count` adjacent elements, one for each problem.
    fn of_elements(count: usize, at: &'s dyn Fn(usize) -> Passed<'a>) -> Self {
        Self { count: Some(count), varies: false, spacing: 1, is_output: true, at }
    }
}

impl Queue {
    /// Has `routine` write one value to pinned memory, and waits for it.
    fn fetch<V: Plain>(&self, routine: impl FnOnce(SliceMut<V>) -> Result) -> Result<V> {
        let mut staging = lock(&self.staging);
        let buffer = staging.next(&self.device().0, size_of::<V>())?;
        routine(SliceMut(Slice::new(&buffer, 1)))?;
        buffer.wait_to_use(false)?;
        // SAFETY: pinned memory that the device has written, and any bits are a value.
        Ok(unsafe { buffer.memory.host.0.cast::<V>().read() })
    }
}

reductions! {
    /// The sum of `|re| + |im|` over the entries.
    fn asum, asum_into[T: Scalar](x: T) -> T::Real as T::Real, Asum by Asum(x, x);

    /// The Euclidean norm, with no overflow or underflow on the way.
    fn nrm2, nrm2_into[T: Scalar](x: T) -> T::Real as T::Real, Nrm2 by Nrm2(x, x);

    /// The index, from zero, of the first entry with the largest `|re| + |im|`, or `None` if there
    /// are no entries. A NaN wins if it is first, and is otherwise passed over.
    fn iamax, iamax_into[T: Scalar](x: T) -> MaybeIndex as Option<usize>, Iamax by Iamax(x, x);

    /// As [`iamax`](Self::iamax), for the least `|re| + |im|`.
    fn iamin, iamin_into[T: Scalar](x: T) -> MaybeIndex as Option<usize>, Iamin by Iamin(x, x);

    /// The sum of `conj(x[i]) y[i]`.
    fn dot, dot_into[T: Scalar](x: T, y: T) -> T as T, Dot by Dot(x.conj_if(true), y);

    /// The sum of `x[i] y[i]`.
    fn dotu, dotu_into[T: Scalar](x: T, y: T) -> T as T, Dotu by Dot(x, y);

    /// As [`dot`](Self::dot) on `f16` or `bf16`, which sums in `f32` and rounds once.
    fn dot_mixed, dot_mixed_into[I: Mixed<O>, O: Element](x: I, y: I) -> O as O, Dot by Dot(x, y);
}
