//! One Level 3 problem with its types erased, which serves for a single call and for a batch.

use crate::memory::{Batch, Operand, Untyped};
use crate::plan::{Level3, Level3Routine, Level3Routine::*, Scalars};
use crate::queue::{Argument, Queue};
use ferroblas_counters::{Call, Routine, internal::Arguments};
use ferroblas_types::internal::{check, widened};
use ferroblas_types::{Diag, Element, Result, Side, Uplo, c64};

#[derive(Clone, Copy)]
pub struct Problem<'a> {
    routine: Level3Routine,
    side: Side,
    uplo: Uplo,
    diag: Diag,
    scalars: Scalars,
    /// A, B and the output. A routine that reads no B has its output there too.
    pub views: [Untyped<'a>; 3],
}

fn in_batch(view: Untyped, batch: Batch) -> Untyped {
    view.map(|operand| Operand { batch, ..operand })
}

impl<'a> Problem<'a> {
    pub fn new(routine: Level3Routine, output: impl Into<Untyped<'a>>, batch: Batch) -> Self {
        Self {
            routine,
            side: Side::Left,
            uplo: Uplo::Upper,
            diag: Diag::NonUnit,
            scalars: Scalars { alpha: c64::ONE, beta: c64::ONE },
            views: [in_batch(output.into(), batch); 3],
        }
    }

    // `level3_routines!` sets each parameter by the method of its name. Only matrices use the
    // batch.
    pub fn side(self, side: Side, _: Batch) -> Self {
        Self { side, ..self }
    }
    pub fn uplo(self, uplo: Uplo, _: Batch) -> Self {
        Self { uplo, ..self }
    }
    pub fn diag(self, diag: Diag, _: Batch) -> Self {
        Self { diag, ..self }
    }
    pub fn alpha(mut self, alpha: impl Element, _: Batch) -> Self {
        self.scalars.alpha = widened(alpha);
        self
    }
    pub fn beta(mut self, beta: impl Element, _: Batch) -> Self {
        self.scalars.beta = widened(beta);
        self
    }
    pub fn a(mut self, a: impl Into<Untyped<'a>>, batch: Batch) -> Self {
        self.views[0] = in_batch(a.into(), batch);
        self
    }
    pub fn b(mut self, b: impl Into<Untyped<'a>>, batch: Batch) -> Self {
        self.views[1] = in_batch(b.into(), batch);
        self
    }

    pub fn check(&self, name: &'static str) -> Result {
        let [a, b, c] = self.views.map(|view| view.operand.shape());
        match self.routine {
            Gemm => check::gemm(name, a, b, c),
            Gemmtr => check::gemmtr(name, a, b, c),
            Symm | Hemm => check::symm(name, self.side, a, b, c),
            Syrk | Herk => check::rank_k(name, a, a, c),
            Syr2k | Her2k => check::rank_k(name, a, b, c),
            Trmm | Trsm => check::sided(name, self.side, a, c),
            TrmmInto => check::symm(name, self.side, a, b, c),
            Geam => check::geam(name, a, b, c),
        }
    }

    /// Its views, under the names that they have in the routine's signature.
    pub fn arguments(&self) -> impl Iterator<Item = Argument<'a>> + use<'a> {
        let [a, b, output] = self.views;
        let (output_name, reads_b) = match self.routine {
            Gemm | Gemmtr | Symm | Hemm | Syr2k | Her2k | TrmmInto | Geam => ("c", true),
            Syrk | Herk => ("c", false),
            Trmm | Trsm => ("b", false),
        };
        let always = [Argument::input("a", a), Argument::output(output_name, output)];
        always.into_iter().chain(reads_b.then_some(Argument::input("b", b)))
    }

    /// What it counts as. `count` is given if it is a strided batch.
    pub fn counted_as(&self, count: Option<usize>) -> Call {
        let mut described = Arguments::new(match self.routine {
            Gemm => Routine::Gemm,
            Gemmtr => Routine::Gemmtr,
            Symm => Routine::Symm,
            Hemm => Routine::Hemm,
            Syrk => Routine::Syrk,
            Herk => Routine::Herk,
            Syr2k => Routine::Syr2k,
            Her2k => Routine::Her2k,
            Trmm | TrmmInto => Routine::Trmm,
            Trsm => Routine::Trsm,
            Geam => Routine::Geam,
        });
        described.side(&self.side).uplo(&self.uplo).diag(&self.diag);
        described.alpha(&self.scalars.alpha).beta(&self.scalars.beta);
        for Argument { name, view: Untyped { operand, .. }, .. } in self.arguments() {
            match name {
                "a" => described.a(&operand),
                "b" => described.b(&operand),
                // It counts as the trmm that would overwrite B.
                _ if self.routine == TrmmInto => continue,
                _ => described.c(&operand),
            };
            if let (Some(count), Batch::Strided { stride, .. }) = (count, operand.batch) {
                described.strided(count).spacing(name, stride);
            }
        }
        *described.call()
    }

    /// Whether two problems of a list differ only in their addresses.
    pub fn is_like(&self, other: &Self) -> bool {
        let form = |it: &Self| {
            let layouts = it.views.map(|Untyped { operand, .. }| {
                let strides = (operand.geometry.row_stride, operand.geometry.col_stride);
                (operand.shape(), strides, operand.is_conjugated)
            });
            (it.side, it.uplo, it.diag, it.scalars.alpha, it.scalars.beta, layouts)
        };
        form(self) == form(other)
    }

    pub fn for_planner(&self) -> Level3 {
        let Self { routine, side, uplo, diag, scalars, views } = *self;
        Level3 { routine, side, uplo, diag, scalars, operands: views.map(|view| view.operand) }
    }

    /// Queues it. `count` is given if it is a strided batch.
    pub fn enqueue(&self, queue: &Queue, name: &'static str, count: Option<usize>) -> Result {
        let arguments: Vec<_> = self.arguments().collect();
        let calls = || vec![self.counted_as(count)];
        queue.run(name, &arguments, calls, |planner| planner.level3(self.for_planner()))
    }
}
