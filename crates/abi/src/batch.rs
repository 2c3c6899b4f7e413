//! Batches of gemm, with the signatures that MKL gave them. All are checked before any is computed.

use crate::argument::{Bad, Checked, Leading, PerGroup};
use crate::operand::{fitted, input, output};
use ferroblas_host::{self as host, Layout, Op, Scalar, c32, c64, internal::share_out};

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

impl<T: Scalar> Group<T> {
    /// Checks the leading dimensions, and multiplies if there are addresses.
    ///
    /// # Safety
    /// The arrays are as gemm requires.
    unsafe fn one(&self, addresses: Option<Addresses<T>>) -> Checked {
        let &Self { layout, ops, sizes: [m, n, k], leading, scalars: [alpha, beta], .. } = self;
        let (a, b, c) = addresses.unwrap_or_default();
        // SAFETY: the caller's promise; views of no address are not used.
        let (a, b, c) = unsafe {
            let a = input(layout, ops[0], (m, k), a, leading[0])?;
            (
                a,
                input(layout, ops[1], (k, n), b, leading[1])?,
                output(layout, (m, n), c, leading[2])?,
            )
        };
        if addresses.is_some() { fitted(host::gemm(alpha, a, b, beta, c)) } else { Ok(()) }
    }

    fn check(&self) -> Checked {
        // SAFETY: there are no arrays.
        unsafe { self.one(None) }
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
            let _ = unsafe { self.one(Some(({ shared }.0)(index))) };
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
        group.run(|index| {
            let c = c.wrapping_offset(stridec.value.wrapping_mul(index as isize));
            let a = a.wrapping_add(index.wrapping_mul(stridea));
            (a, b.wrapping_add(index.wrapping_mul(strideb)), c)
        });
        Ok(())
    }
}
