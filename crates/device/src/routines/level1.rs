//! Level 1: operations on vectors.

use super::enqueue::{enqueue, scalars};
use crate::catalog::Family;
use crate::catalog::params::{RotgParams, RotmgParams};
use crate::lock::lock;
use crate::memory::{MaybeIndex, Plain, Slice, SliceMut, Untyped, VecMut, VecRef};
use crate::plan;
use crate::queue::{Argument, Queue};
use ferroblas_counters::{Rotation, Routine, describe};
use ferroblas_types::internal::check::{self, vector};
use ferroblas_types::{Element, Real, Result, Scalar, internal::widened};

/// Checks arguments of a fixed length, each given as its name, its length and the required one.
fn check_fixed(routine: Routine, arguments: &[(&'static str, usize, usize)]) -> Result {
    let check = |&(name, len, needed): &_| {
        check::same(routine.as_str(), vector(name, len), vector("its required size", needed))
    };
    arguments.iter().try_for_each(check)
}

/// Defines a reduction that waits for its result, and one that leaves it on the device.
macro_rules! reductions {
    ($(
        $(#[$doc:meta])+
        fn $name:ident, $into:ident($($vector:ident),+) -> $stored:ty as $result:ty,
        $routine:ident by $family:ident;
    )+) => {$(
        $(#[$doc])+
        /// This waits for the result.
        ///
        /// # Errors
        /// [`Error::Shape`](crate::Error::Shape) if lengths differ, and
        /// [`Error::Device`](crate::Error::Device) if the device has failed.
        pub fn $name<T: Scalar>(&self, $($vector: VecRef<T>),+) -> Result<$result> {
            self.fetch::<$stored>(|result| self.$into($($vector,)+ result)).map(Into::into)
        }

        #[doc = concat!("Queues [`", stringify!($name), "`](Self::", stringify!($name), "),")]
        /// which leaves its result in the one element of `result`.
        ///
        /// # Errors
        /// [`Error::Shape`](crate::Error::Shape) if lengths differ.
        pub fn $into<'a, T: Scalar>(
            &self, $($vector: VecRef<T>,)+ result: impl Into<SliceMut<'a, $stored>>
        ) -> Result {
            let vectors = [$($vector.into()),+];
            self.reduce(Routine::$routine, Family::$family, &vectors, result.into().0.into())
        }
    )+};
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

    /// `vectors` is x, or for a dot product x and y.
    fn reduce(
        &self,
        routine: Routine,
        family: Family,
        vectors: &[Untyped],
        result: Untyped,
    ) -> Result {
        let arguments = [
            Argument::input("x", vectors[0]),
            Argument::input("y", vectors[vectors.len() - 1]),
            Argument::output("result", result),
        ];
        let [x, y, result] = arguments.map(|argument| argument.view.operand);
        check::same_length(routine.as_str(), x.rows(), y.rows())?;
        check_fixed(routine, &[("result", result.rows(), 1)])?;
        let calls = || match vectors.len() {
            1 => vec![*describe!(routine, x)],
            _ => vec![*describe!(routine, x, y)],
        };
        let x = x.conj_if(routine == Routine::Dot);
        self.run(routine.as_str(), &arguments, calls, |planner| {
            planner.reduce(family, x, y, result)
        })
    }

    reductions! {
        /// The sum of `|re| + |im|` over the entries.
        fn asum, asum_into(x) -> T::Real as T::Real, Asum by Asum;
        /// The Euclidean norm, with no overflow or underflow on the way.
        fn nrm2, nrm2_into(x) -> T::Real as T::Real, Nrm2 by Nrm2;
        /// The index, from zero, of the first entry with the largest `|re| + |im|`, or `None` if
        /// there are no entries. A NaN wins if it is first, and is otherwise passed over.
        fn iamax, iamax_into(x) -> MaybeIndex as Option<usize>, Iamax by Iamax;
        /// The sum of `conj(x[i]) y[i]`.
        fn dot, dot_into(x, y) -> T as T, Dot by Dot;
        /// The sum of `x[i] y[i]`.
        fn dotu, dotu_into(x, y) -> T as T, Dotu by Dot;
    }

    /// Computes `y = alpha x + y`. If `alpha` is zero, `x` is not read.
    ///
    /// # Errors
    /// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
    pub fn axpy<T: Scalar>(&self, alpha: T, x: VecRef<T>, y: VecMut<T>) -> Result {
        check::same_length("axpy", x.len(), y.len())?;
        enqueue!(self, Routine::Axpy, [x; mut y] as (alpha, x, y), |planner| {
            if alpha != T::ZERO {
                planner.geam(scalars(alpha, T::ONE), [x, y, y]);
            }
        })
    }

    /// Computes `y = alpha x + beta y`. A vector whose scalar is zero is not read.
    ///
    /// # Errors
    /// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
    pub fn axpby<T: Scalar>(&self, alpha: T, x: VecRef<T>, beta: T, y: VecMut<T>) -> Result {
        check::same_length("axpby", x.len(), y.len())?;
        enqueue!(self, Routine::Axpby, [x; mut y] as (alpha, x, beta, y), |planner| {
            planner.geam(scalars(alpha, beta), [x, y, y]);
        })
    }

    /// Copies `x` to `y`, either of which may be in [`Pinned`](crate::Pinned) memory.
    ///
    /// # Errors
    /// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
    pub fn copy<T: Element>(&self, x: VecRef<T>, y: VecMut<T>) -> Result {
        check::same_length("copy", x.len(), y.len())?;
        enqueue!(self, Routine::Copy, [x; mut y] as (x, y), |planner| planner.copy(x, y))
    }

    /// Computes `x = alpha x`. Unlike other routines, it multiplies by a zero, so NaN stays NaN.
    ///
    /// # Errors
    /// [`Error::OtherDevice`](crate::Error::OtherDevice) if `x` is another device's, as for every
    /// routine.
    pub fn scal<T: Scalar>(&self, alpha: T, x: VecMut<T>) -> Result {
        enqueue!(self, Routine::Scal, [; mut x] as (alpha, x), |planner| {
            planner.scal(widened(alpha), x);
        })
    }

    /// Exchanges `x` and `y`.
    ///
    /// # Errors
    /// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
    pub fn swap<T: Scalar>(&self, x: VecMut<T>, y: VecMut<T>) -> Result {
        check::same_length("swap", x.len(), y.len())?;
        enqueue!(self, Routine::Swap, [; mut x, y] as (x, y), |planner| {
            planner.rotate(plan::Rotation::Swap, x, y);
        })
    }

    /// Applies a plane rotation: `(x, y) = (c x + s y, c y - conj(s) x)`.
    ///
    /// # Errors
    /// [`Error::Shape`](crate::Error::Shape) if the lengths differ.
    pub fn rot<T: Scalar>(&self, x: VecMut<T>, y: VecMut<T>, c: T::Real, s: T) -> Result {
        check::same_length("rot", x.len(), y.len())?;
        let matrix = [widened(c), widened(s), -widened(s).conj(), widened(c)];
        let rotation = Rotation::of_sine(s);
        enqueue!(self, Routine::Rot, [; mut x, y] as (x, y, rotation), |planner| {
            planner.rotate(plan::Rotation::Matrix(matrix), x, y);
        })
    }

    /// Applies the modified rotation in `param`, which is BLAS's `[flag, h11, h21, h12, h22]`.
    ///
    /// # Errors
    /// [`Error::Shape`](crate::Error::Shape) if the lengths differ, or that of `param` is not five.
    pub fn rotm<R: Real>(&self, x: VecMut<R>, y: VecMut<R>, param: VecRef<R>) -> Result {
        check::same_length("rotm", x.len(), y.len())?;
        check_fixed(Routine::Rotm, &[("param", param.len(), 5)])?;
        enqueue!(self, Routine::Rotm, [param; mut x, y] as (x, y), |planner| {
            planner.rotate(plan::Rotation::Modified(param), x, y);
        })
    }

    /// Makes the rotation `(c, s)` that turns `(a, b)` into `(r, 0)`. Each argument has one entry.
    /// As in BLAS, `a` becomes `r`, and a real `b` the number from which the rotation can be
    /// rebuilt.
    ///
    /// # Errors
    /// [`Error::Shape`](crate::Error::Shape) if a length is not one.
    pub fn rotg<T: Scalar>(
        &self,
        a: VecMut<T>,
        b: VecMut<T>,
        c: VecMut<T::Real>,
        s: VecMut<T>,
    ) -> Result {
        let lengths = [("a", a.len(), 1), ("b", b.len(), 1), ("c", c.len(), 1), ("s", s.len(), 1)];
        check_fixed(Routine::Rotg, &lengths)?;
        enqueue!(self, Routine::Rotg, [; mut a, b, c, s] as (element = T::TYPE), |planner| {
            let params = RotgParams { a: a.address, b: b.address, c: c.address, s: s.address };
            planner.launch(planner.kernel(Family::Rotg, T::TYPE), 1, &params);
        })
    }

    /// Makes the `param` for [`rotm`](Self::rotm) that eliminates `y` from
    /// `(sqrt(d1) x, sqrt(d2) y)`. The others have one entry each, and become those of the result.
    ///
    /// # Errors
    /// [`Error::Shape`](crate::Error::Shape) if a length is not one, or that of `param` not five.
    pub fn rotmg<R: Real>(
        &self,
        d1: VecMut<R>,
        d2: VecMut<R>,
        x: VecMut<R>,
        y: VecRef<R>,
        param: VecMut<R>,
    ) -> Result {
        let lengths =
            [("d1", d1.len(), 1), ("d2", d2.len(), 1), ("x", x.len(), 1), ("y", y.len(), 1)];
        check_fixed(Routine::Rotmg, &lengths)?;
        check_fixed(Routine::Rotmg, &[("param", param.len(), 5)])?;
        enqueue!(self, Routine::Rotmg, [y; mut d1, d2, x, param] as (element = R::TYPE), |planner| {
            let params = RotmgParams {
                d1: d1.address,
                d2: d2.address,
                x: x.address,
                y: y.address,
                result: param.address,
                result_stride: param.bytes(param.geometry.row_stride),
            };
            planner.launch(planner.kernel(Family::Rotmg, R::TYPE), 1, &params);
        })
    }
}
