//! Batches of Levels 1 and 2, and what the host's single calls make of them.
//!
//! The entries are small integers, so all sums are exact in any order. Only a solve rounds.

use crate::{Draw, Tested};
use ferroblas_host::{Diag, Layout, Uplo};
use ferroblas_testkit::check::{Mismatch, Verdict};

/// Calls the macro `$call` with each batched routine that writes a view. An argument in brackets is
/// a view that [`batch_views!`](crate::batch_views) defines, with the index of its array, and any
/// other is a field of [`Batch`].
#[macro_export]
macro_rules! vector_routines {
    ($call:ident) => {
        $call! {
            axpy(alpha, [x 1], [mut y_mut 2]) axpby(alpha, [x 1], beta, [mut y_mut 2])
            copy([x 1], [mut y_mut 2]) swap([mut x_mut 1], [mut y_mut 2])
            scal(alpha, [mut y_mut 2]) scal_real(real_alpha, [mut y_mut 2])
            rot([mut x_mut 1], [mut y_mut 2], real_alpha, beta)
            gemv(alpha, [dense 0], [x 1], beta, [mut y_mut 2])
            gbmv(alpha, [band 0], [x 1], beta, [mut y_mut 2])
            symv(uplo, alpha, [dense 0], [x 1], beta, [mut y_mut 2])
            hemv(uplo, alpha, [dense 0], [x 1], beta, [mut y_mut 2])
            sbmv(uplo, alpha, [band 0], [x 1], beta, [mut y_mut 2])
            hbmv(uplo, alpha, [band 0], [x 1], beta, [mut y_mut 2])
            spmv(alpha, [packed 0], [x 1], beta, [mut y_mut 2])
            hpmv(alpha, [packed 0], [x 1], beta, [mut y_mut 2])
            trmv(uplo, diag, [dense 0], [mut y_mut 2]) trsv(uplo, diag, [dense 0], [mut y_mut 2])
            tbmv(uplo, diag, [band 0], [mut y_mut 2]) tbsv(uplo, diag, [band 0], [mut y_mut 2])
            tpmv(diag, [packed 0], [mut y_mut 2]) tpsv(diag, [packed 0], [mut y_mut 2])
            ger(alpha, [y 2], [x 1], [mut dense_mut 0]) geru(alpha, [y 2], [x 1], [mut dense_mut 0])
            syr(uplo, alpha, [x 1], [mut dense_mut 0]) her(uplo, real_alpha, [x 1], [mut dense_mut 0])
            spr(alpha, [x 1], [mut packed_mut 0]) hpr(real_alpha, [x 1], [mut packed_mut 0])
            syr2(uplo, alpha, [x 1], [y 2], [mut dense_mut 0])
            her2(uplo, alpha, [x 1], [y 2], [mut dense_mut 0])
            spr2(alpha, [x 1], [y 2], [mut packed_mut 0])
            hpr2(alpha, [x 1], [y 2], [mut packed_mut 0])
        }
    };
}

/// Defines the modules `one` and `strided`, with a function for each view of a [`Batch`]'s arrays.
/// The views are those of the crate `$lib`, whose mutable slices are `$slice`.
#[macro_export]
macro_rules! batch_views {
    ($lib:ident, $slice:ty) => {
        $crate::batch_views! {
            $lib, $slice, |it|
            x: VecRef::strided, StridedBatch<VecRef<'a, T>> = VecRef::strided_batch, 1, (it.n, it.increments[0]);
            x_mut: VecMut::strided, StridedBatch<VecMut<'a, T>> = VecMut::strided_batch, 1, (it.n, it.increments[0]);
            y: VecRef::strided, StridedBatch<VecRef<'a, T>> = VecRef::strided_batch, 2, (it.m, it.increments[1]);
            y_mut: VecMut::strided, StridedBatch<VecMut<'a, T>> = VecMut::strided_batch, 2, (it.m, it.increments[1]);
            dense: MatRef::with_layout, BatchRef<'a, T> = BatchRef::new, 0, (it.layout, it.m, it.n, it.leading);
            dense_mut: MatMut::with_layout, BatchMut<'a, T> = BatchMut::new, 0, (it.layout, it.m, it.n, it.leading);
            band: BandRef::new, StridedBatch<BandRef<'a, T>> = BandRef::strided_batch, 0,
                (it.layout, it.m, it.n, it.below, it.above, it.leading);
            packed: PackedRef::new, StridedBatch<PackedRef<'a, T>> = PackedRef::strided_batch, 0, (it.layout, it.uplo, it.n);
            packed_mut: PackedMut::new, StridedBatch<PackedMut<'a, T>> = PackedMut::strided_batch, 0, (it.layout, it.uplo, it.n);
        }
    };
    (
        $lib:ident, $slice:ty, |$it:ident|
        $($name:ident: $view:ident::$one:ident, $batch:ty = $strided:path, $array:literal, ($($size:expr),+);)+
    ) => {
        #[allow(missing_docs, dead_code)]
        mod one {
            use $lib::*;
            $(pub fn $name<'a, T: $crate::Tested>(
                $it: &$crate::batches::Batch<T>, data: $slice,
            ) -> $view<'a, T> {
                $view::$one(data, $($size),+).unwrap()
            })+
        }

        #[allow(missing_docs, dead_code)]
        mod strided {
            use $lib::*;
            $(pub fn $name<'a, T: $crate::Tested>($it: &$crate::batches::Batch<T>, data: $slice) -> $batch {
                $strided(data, $($size,)+ $it.strides[$array], $it.count).unwrap()
            })+
        }
    };
}

/// One of the arguments that [`vector_routines!`](crate::vector_routines) lists, from a [`Batch`]
/// and a tuple of its arrays. The form is `one`, `strided`, or `(list pieces)` with a function that
/// cuts an array into one for each problem.
#[macro_export]
macro_rules! batch_argument {
    ($it:ident, $arrays:ident, $form:tt, $field:ident) => {
        $it.$field
    };
    ($it:ident, $arrays:ident, (list $pieces:ident), [mut $view:ident $array:tt]) => {
        &mut $pieces($arrays.$array, $it.strides[$array])
            .map(|piece| one::$view($it, piece))
            .collect::<Vec<_>>()[..]
    };
    ($it:ident, $arrays:ident, (list $pieces:ident), [$view:ident $array:tt]) => {
        &$pieces($arrays.$array, $it.strides[$array])
            .map(|piece| one::$view($it, piece))
            .collect::<Vec<_>>()[..]
    };
    ($it:ident, $arrays:ident, $form:ident, [mut $view:ident $array:tt]) => {
        $form::$view($it, $arrays.$array)
    };
    ($it:ident, $arrays:ident, $form:ident, [$view:ident $array:tt]) => {
        $form::$view($it, $arrays.$array)
    };
}

batch_views!(ferroblas_host, &'a mut [T]);

macro_rules! names {
    ($($name:ident $arguments:tt)+) => { &[$(stringify!($name)),+] };
}

/// The routines that a [`Batch`] can be for.
pub const ROUTINES: &[&str] = vector_routines!(names);

/// The arguments of one batch. A is m by n, x has n entries, and y has m.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "they are BLAS's")]
pub struct Batch<T: Tested> {
    pub routine: &'static str,
    pub is_list: bool,
    pub count: usize,
    pub m: usize,
    pub n: usize,
    pub below: usize,
    pub above: usize,
    pub layout: Layout,
    pub uplo: Uplo,
    pub diag: Diag,
    pub alpha: T,
    pub real_alpha: T::Real,
    pub beta: T,
    /// That of A, whether it is dense or a band.
    pub leading: usize,
    /// Those of x and y.
    pub increments: [isize; 2],
    /// From one problem to the next, in A, x and y.
    pub strides: [usize; 3],
}

impl<T: Tested> Batch<T> {
    /// Draws all but the sizes. If the routine wants a square, `m` is `n`.
    pub fn new(draw: &mut Draw, routine: &'static str, [m, n, count]: [usize; 3]) -> Self {
        let m = if routine.starts_with('g') { m } else { n };
        let layout = draw.pick(Layout::ALL);
        let [below, above] = [(); 2].map(|()| draw.size(20));
        let padding = draw.pick(&[0, 0, 3]);
        let increments = [(); 2].map(|()| draw.pick(&[1, 1, 1, -1, 2]));
        let [line, lines] = if layout == Layout::ColMajor { [m, n] } else { [n, m] };
        let leading =
            padding + if routine[1..].starts_with('b') { below + above + 1 } else { line };
        let has_matrix = ROUTINES.iter().skip_while(|&&it| it != "gemv").any(|&it| it == routine);
        let spans = [
            if has_matrix { leading * lines } else { 0 },
            n * isize::unsigned_abs(increments[0]),
            m * isize::unsigned_abs(increments[1]),
        ];
        let integer = |draw: &mut Draw| {
            let (re, im) = draw.pick(&[(1.0, 0.0), (0.0, 0.0), (-2.0, 1.0), (3.0, -1.0)]);
            T::of(re, im)
        };
        let [alpha, beta] = [(); 2].map(|()| integer(draw));
        Self {
            routine,
            is_list: draw.pick(&[false, true]),
            count,
            m,
            n,
            below,
            above,
            layout,
            uplo: draw.pick(Uplo::ALL),
            diag: draw.pick(Diag::ALL),
            alpha,
            real_alpha: alpha.re(),
            beta,
            leading,
            increments,
            strides: spans.map(|span| (span + padding).max(1)),
        }
    }

    fn solves(&self) -> bool {
        self.routine.ends_with("sv")
    }

    /// The index of an entry on the diagonal of one problem's A.
    fn diagonal(&self, i: usize) -> usize {
        let is_col_major = self.layout == Layout::ColMajor;
        match &self.routine[1..2] {
            "b" => i * self.leading + if is_col_major { self.above } else { self.below },
            "p" if is_col_major == (self.uplo == Uplo::Upper) => i * (i + 3) / 2,
            "p" => i * (2 * self.n - i + 1) / 2,
            _ => i * (self.leading + 1),
        }
    }

    /// Draws A, x and y, with the gaps between their entries. A solve's A is nearly the identity.
    pub fn arrays(&self, draw: &mut Draw) -> [Vec<T>; 3] {
        // A prime, so that no two problems are likely to be equal.
        let period =
            draw.general::<f64>(2, 10_007).map(|part| (5.0 * part).round().clamp(-2.0, 2.0));
        let period = period.entries().chunks(2).map(|parts| T::of(parts[0], parts[1]));
        let mut entries = period.cycle();
        let mut arrays =
            self.strides.map(|stride| Vec::from_iter(entries.by_ref().take(stride * self.count)));
        if self.solves() {
            let shrink = T::of(0.125 / (self.n + 1) as f64, 0.0);
            for a in arrays[0].chunks_mut(self.strides[0]) {
                a.iter_mut().for_each(|entry| *entry *= shrink);
                (0..self.n).for_each(|i| a[self.diagonal(i)] += T::ONE);
            }
        }
        arrays
    }

    /// Checks that the arrays `got` are what single calls on the host make of `given`.
    pub fn check(&self, mut given: [Vec<T>; 3], got: &[Vec<T>; 3]) -> Verdict {
        let [a, x, y] = &mut given;
        let [a, x, y] =
            [(a, 0), (x, 1), (y, 2)].map(|(array, at)| array.chunks_mut(self.strides[at]));
        for ((a, x), y) in a.zip(x).zip(y) {
            let arrays = (a, x, y);
            macro_rules! call {
                ($($name:ident($($argument:tt),+))+) => {
                    match self.routine {
                        $(stringify!($name) => ferroblas_host::$name($(batch_argument!(self, arrays, one, $argument)),+),)+
                        other => panic!("{other} is none of the ROUTINES"),
                    }
                };
            }
            vector_routines!(call).map_err(|error| Mismatch::new(error.to_string()))?;
        }
        // A row's entries beside the diagonal add up to under a half, and those of x are at most 4.
        let tolerance = if self.solves() { 32.0 * (self.n + 4) as f64 * T::EPSILON } else { 0.0 };
        for (name, (want, got)) in ["A", "x", "y"].iter().zip(given.iter().zip(got)) {
            let is_near = |(&want, &got): (&T, &T)| (want - got).magnitude() <= tolerance;
            if let Some(at) = want.iter().zip(got).position(|pair| !is_near(pair)) {
                let (want, got) = (want[at], got[at]);
                return Err(Mismatch::new(format!("{self:?}: {name}[{at}] is {got}, not {want}")));
            }
        }
        Ok(())
    }
}
