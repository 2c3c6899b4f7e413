//! Batched gemm, with MKL's signatures. Every problem is checked before any is computed.

use crate::argument::{Checked, Illegal, Leading, PerGroup};
use crate::operand::{infallible, input, output};
use ferroblas_counters::internal::{Arguments, Recording, is_wanted};
use ferroblas_counters::{Call, Routine};
use ferroblas_host::internal::{gemm_series, share_out};
use ferroblas_host::{self as host, Layout, MatMut, MatRef, Op, Scalar, c32, c64};

/// A group of `count` problems that differ only in their addresses.
struct Group<T> {
    layout: Layout,
    /// `transa` and `transb`.
    ops: [Op; 2],
    /// `m`, `n` and `k`.
    sizes: [usize; 3],
    /// `lda`, `ldb` and `ldc`.
    leading: [Leading; 3],
    alpha: T,
    beta: T,
    count: usize,
}

type Addresses<T> = (*const T, *const T, *mut T);
type Views<'a, T> = (MatRef<'a, T>, MatRef<'a, T>, MatMut<'a, T>);

impl<T: Scalar> Group<T> {
    /// Views of one problem's A, B and C, or the position of an illegal leading dimension.
    ///
    /// # Safety
    /// Either no entry is accessed through the views, or `a` and `b` are readable and `c` is
    /// writable, for the group's sizes and leading dimensions, and `c` overlaps neither.
    unsafe fn views<'a>(&self, (a, b, c): Addresses<T>) -> Checked<Views<'a, T>> {
        let &Self { layout, ops, sizes: [m, n, k], leading, .. } = self;
        // SAFETY: if the views are accessed, the arrays cover these shapes and only `c` is written.
        unsafe {
            let a = input(layout, ops[0], (m, k), a, leading[0])?;
            let b = input(layout, ops[1], (k, n), b, leading[1])?;
            Ok((a, b, output(layout, (m, n), c, leading[2])?))
        }
    }

    /// [`Self::views`] for a group that has passed [`Self::check`].
    ///
    /// # Safety
    /// Either no entry is accessed through the views, or the arrays are valid operands of gemm.
    unsafe fn checked_views<'a>(&self, at: Addresses<T>) -> Views<'a, T> {
        // SAFETY: the arrays are valid for the group's sizes, or are never accessed.
        unsafe { self.views(at) }.unwrap_or_else(|_| unreachable!("the group has been checked"))
    }

    /// Describes a checked group for the counters. `strides` are those of a strided batch.
    fn describe(&self, strides: Option<[usize; 3]>) -> Call {
        // SAFETY: only the views' shapes and strides are used, never their null pointers.
        let (a, b, c) = unsafe { self.checked_views(Default::default()) };
        let mut arguments = Arguments::new(Routine::Gemm);
        arguments.alpha(&self.alpha).a(&a).b(&b).beta(&self.beta).c(&c);
        let [a, b, c] = strides.unwrap_or_default();
        *arguments.strided(self.count).spacing("a", a).spacing("b", b).spacing("c", c).call()
    }

    /// Checks the leading dimensions.
    fn check(&self) -> Checked {
        // SAFETY: the views are dropped without being accessed.
        unsafe { self.views(Default::default()) }.map(drop)
    }

    /// Computes the group's problems, spread over the threads. `addresses` maps a problem's index
    /// to its A, B and C.
    ///
    /// # Safety
    /// `addresses` may be called from several threads at once. The arrays that it returns are valid
    /// operands of gemm, and no two outputs overlap.
    unsafe fn run(&self, addresses: impl Fn(usize) -> Addresses<T>) {
        struct Shared<F>(F);
        // SAFETY: this only wraps `addresses`, which may be called from several threads at once.
        unsafe impl<F> Sync for Shared<F> {}
        let shared = &Shared(addresses);
        let multiplications = self.sizes.into_iter().fold(self.count, usize::saturating_mul);
        let count = if self.sizes[..2].contains(&0) { 0 } else { self.count };
        share_out(count, multiplications, move |index| {
            // SAFETY: `addresses` returns valid operands, and each index goes to one thread, so no
            // two views of a C coexist. The group has been checked, so the ignored result is `Ok`.
            let _ = unsafe { self.views(({ shared }.0)(index)) }
                .and_then(|(a, b, c)| infallible(host::gemm(self.alpha, a, b, self.beta, c)));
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
            alpha: *alpha.add(g),
            beta: *beta.add(g),
            count: group_size.at(g)?,
        });
        (0..group_count).try_for_each(|g| group(g)?.check())?;
        let non_empty = (0..group_count).flat_map(group).filter(|group| group.count > 0);
        let _call = match is_wanted() {
            true => Recording::start_list(&mut non_empty.map(|group| group.describe(None))),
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
        let group = Group {
            layout,
            ops: [transa, transb],
            sizes: [m, n, k],
            leading: [lda, ldb, ldc],
            alpha,
            beta,
            count: batch_size,
        };
        group.check()?;
        // If `stridec` is shorter than one contiguous column or row of C, the outputs overlap.
        let contiguous_len = if layout == Layout::ColMajor { m } else { n };
        if batch_size > 1 && m.min(n) > 0 && stridec.value < contiguous_len as isize {
            return Err(Illegal(stridec.position));
        }
        let strides = [stridea, strideb, stridec.value.unsigned_abs()];
        let _call = match is_wanted() && batch_size > 0 {
            true => Recording::start(&group.describe(Some(strides))),
            false => Recording::NONE,
        };
        let addresses = |index: usize| {
            let a = a.wrapping_add(index.wrapping_mul(stridea));
            let b = b.wrapping_add(index.wrapping_mul(strideb));
            let c = c.wrapping_offset(stridec.value.wrapping_mul(index as isize));
            (a, b, c)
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
