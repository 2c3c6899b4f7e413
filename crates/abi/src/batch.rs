//! Batches of gemm, with the signatures that MKL gave them. All are checked before any is computed.

use crate::argument::{Bad, Checked, Leading, PerGroup};
use crate::operand::{fitted, input, output};
use ferroblas_counters::internal::{Arguments, Recording, is_wanted};
use ferroblas_counters::{Call, Routine};
use ferroblas_host::internal::{gemm_series, share_out};
use ferroblas_host::{self as host, Layout, MatMut, MatRef, Op, Scalar, c32, c64};

/// Problems that differ only in their addresses.
struct Group<T> {
    layout: Layout,
    ops: [Op; 2],
    sizes: [usize; 3],
    leading: [Leading; 3],
    scalars: [T; 2],
    count: usize,
}

type Addresses<T> = (*const T, *const T, *mut T);
type Views<'a, T> = (MatRef<'a, T>, MatRef<'a, T>, MatMut<'a, T>);

impl<T: Scalar> Group<T> {
    /// One problem's A, B and C, if the leading dimensions are right.
    ///
    /// # Safety
    /// The arrays are as gemm requires, if the views are used.
    unsafe fn views<'a>(&self, (a, b, c): Addresses<T>) -> Checked<Views<'a, T>> {
        let &Self { layout, ops, sizes: [m, n, k], leading, .. } = self;
        // SAFETY: the caller's promise.
        unsafe {
            let a = input(layout, ops[0], (m, k), a, leading[0])?;
            let b = input(layout, ops[1], (k, n), b, leading[1])?;
            Ok((a, b, output(layout, (m, n), c, leading[2])?))
        }
    }

    /// # Safety
    /// As for `views`.
    unsafe fn checked_views<'a>(&self, at: Addresses<T>) -> Views<'a, T> {
        // SAFETY: the caller's promise.
        unsafe { self.views(at) }.unwrap_or_else(|_| unreachable!("the group has been checked"))
    }

    /// The call that a group which has been checked counts as, given the strides of a strided one.
    fn describe(&self, strides: Option<[usize; 3]>) -> Call {
        // SAFETY: the views are not read.
        let (a, b, c) = unsafe { self.checked_views(Default::default()) };
        let mut arguments = Arguments::new(Routine::Gemm);
        arguments.alpha(&self.scalars[0]).a(&a).b(&b).beta(&self.scalars[1]).c(&c);
        let [a, b, c] = strides.unwrap_or_default();
        *arguments.strided(self.count).spacing("a", a).spacing("b", b).spacing("c", c).call()
    }

    fn check(&self) -> Checked {
        // SAFETY: there are no arrays.
        unsafe { self.views(Default::default()) }.map(drop)
    }

    /// # Safety
    /// `addresses` may be called from any thread, and gives arrays as gemm requires, with outputs
    /// that do not overlap.
    unsafe fn run(&self, addresses: impl Fn(usize) -> Addresses<T>) {
        struct Shared<F>(F);
        // SAFETY: the caller's promise.
        unsafe impl<F> Sync for Shared<F> {}
        let shared = &Shared(addresses);
        let multiplications = self.sizes.into_iter().fold(self.count, usize::saturating_mul);
        let count = if self.sizes[..2].contains(&0) { 0 } else { self.count };
        share_out(count, multiplications, move |index| {
            // SAFETY: the caller's promise. The group has been checked, so no error is lost.
            let _ = unsafe { self.views(({ shared }.0)(index)) }.and_then(|(a, b, c)| {
                fitted(host::gemm(self.scalars[0], a, b, self.scalars[1], c))
            });
        });
    }
}

crate::routine::routines! {
    [cblas] ["sgemm_batch" f32, "dgemm_batch" f64, "cgemm_batch" c32, "zgemm_batch" c64]
    fn(layout; transa: PerGroup<Op>, transb: PerGroup<Op>, m: PerGroup<usize>, n: PerGroup<usize>,
       k: PerGroup<usize>, alpha: *const T, a: *const *const T, lda: PerGroup<Leading>,
       b: *const *const T, ldb: PerGroup<Leading>, beta: *const T, c: *const *mut T,
       ldc: PerGroup<Leading>, group_count: usize, group_size: PerGroup<usize>) {
        let group = |g: usize| Ok(Group {
            layout,
            ops: [transa.at(g)?, transb.at(g)?],
            sizes: [m.at(g)?, n.at(g)?, k.at(g)?],
            leading: [lda.at(g)?, ldb.at(g)?, ldc.at(g)?],
            scalars: [*alpha.add(g), *beta.add(g)],
            count: group_size.at(g)?,
        });
        (0..group_count).try_for_each(|g| group(g)?.check())?;
        let filled = (0..group_count).flat_map(group).filter(|group| group.count > 0);
        let _call = match is_wanted() {
            true => Recording::start_list(&mut filled.map(|group| group.describe(None))),
            false => Recording::NONE,
        };
        let mut first = 0;
        for g in 0..group_count {
            let group = group(g)?;
            group.run(|index| (
                *a.add(first + index), *b.add(first + index), *c.add(first + index)
            ));
            first += group.count;
        }
        Ok(())
    }

    [cblas] ["sgemm_batch_strided" f32, "dgemm_batch_strided" f64,
             "cgemm_batch_strided" c32, "zgemm_batch_strided" c64]
    fn(layout; transa: Op, transb: Op, m: usize, n: usize, k: usize, alpha: T,
       a: *const T, lda: Leading, stridea: usize, b: *const T, ldb: Leading, strideb: usize,
       beta: T, c: *mut T, ldc: Leading, stridec: Leading, batch_size: usize) {
        let (ops, sizes, leading) = ([transa, transb], [m, n, k], [lda, ldb, ldc]);
        let group =
            Group { layout, ops, sizes, leading, scalars: [alpha, beta], count: batch_size };
        group.check()?;
        // Outputs that are closer than one column or row must overlap.
        let run = if layout == Layout::ColMajor { m } else { n };
        if batch_size > 1 && m.min(n) > 0 && stridec.value < run as isize {
            return Err(Bad(stridec.position));
        }
        let strides = [stridea, strideb, stridec.value.unsigned_abs()];
        let _call = match is_wanted() && batch_size > 0 {
            true => Recording::start(&group.describe(Some(strides))),
            false => Recording::NONE,
        };
        let addresses = |index: usize| {
            let c = c.wrapping_offset(stridec.value.wrapping_mul(index as isize));
            let a = a.wrapping_add(index.wrapping_mul(stridea));
            (a, b.wrapping_add(index.wrapping_mul(strideb)), c)
        };
        let problem = |index| {
            let (a, b, c) = group.checked_views(addresses(index));
            (alpha, a, b, beta, c)
        };
        if !gemm_series(batch_size, problem) {
            group.run(addresses);
        }
        Ok(())
    }
}
