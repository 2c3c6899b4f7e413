//! A routine and its arguments with their types erased, so that one path serves every routine, for
//! a single call and for a batch.

use crate::memory::{Batch, Operand, Untyped};
use crate::plan::Planner;
use crate::queue::{Argument, Queue};
use ferroblas_counters::{Call, Rotation, Routine, internal::Arguments};
use ferroblas_types::{Diag, Direction, Op, Result, Side, Uplo, c64};

/// The value of one parameter in one problem.
#[derive(Clone, Copy)]
pub enum Passed<'a> {
    Side(Side),
    Uplo(Uplo),
    Diag(Diag),
    Op(Op),
    Direction(Direction),
    /// The pivots of a solver that does not pivot.
    Absent,
    /// Any element type converts to `c64` exactly.
    Number(c64),
    Input(Untyped<'a>),
    Output(Untyped<'a>),
}

/// Defines the methods that give a parameter's value as what it is known to be.
macro_rules! getters {
    ($($name:ident: $pattern:pat => $value:expr, $type:ty;)+) => {$(
        pub fn $name(&self) -> $type {
            let $pattern = *self else { unreachable!("the routine's definition has this kind") };
            $value
        }
    )+};
}

impl<'a> Passed<'a> {
    getters! {
        side: Self::Side(side) => side, Side;
        uplo: Self::Uplo(uplo) => uplo, Uplo;
        diag: Self::Diag(diag) => diag, Diag;
        op: Self::Op(op) => op, Op;
        direction: Self::Direction(direction) => direction, Direction;
        number: Self::Number(number) => number, c64;
        operand: (Self::Input(view) | Self::Output(view)) => view.operand, Operand;
    }

    pub fn view(&self) -> Option<Untyped<'a>> {
        if let Self::Input(view) | Self::Output(view) = *self { Some(view) } else { None }
    }

    /// The same as the first of a batch. Only views have a batch.
    pub fn in_batch(mut self, batch: Batch) -> Self {
        if let Self::Input(view) | Self::Output(view) = &mut self {
            view.operand.batch = batch;
        }
        self
    }

    /// Whether it differs from the same parameter of another problem only in its address.
    pub fn is_like(&self, other: &Self) -> bool {
        match *self {
            Self::Side(side) => side == other.side(),
            Self::Uplo(uplo) => uplo == other.uplo(),
            Self::Diag(diag) => diag == other.diag(),
            Self::Op(op) => op == other.op(),
            Self::Direction(direction) => direction == other.direction(),
            Self::Absent => true,
            Self::Number(number) => {
                let bits = |it: c64| [it.re.to_bits(), it.im.to_bits()];
                bits(number) == bits(other.number())
            }
            Self::Input(view) | Self::Output(view) => view.operand.is_like(&other.operand()),
        }
    }
}

/// A routine. Its functions take a value for each of its `parameters`.
pub struct Definition {
    pub name: &'static str,
    pub batch_name: &'static str,
    /// What the counters know it as, if they count it.
    pub counts_as: Option<Routine>,
    pub parameters: &'static [&'static str],
    /// Checks the shapes. It takes the name for an error.
    pub check: fn(&'static str, &[Passed]) -> Result,
    pub plan: fn(&mut Planner, &[Passed]),
}

impl Definition {
    /// A problem's views, under the names of their parameters.
    pub fn arguments<'a>(&self, problem: &[Passed<'a>]) -> impl Iterator<Item = Argument<'a>> {
        self.parameters.iter().zip(problem).filter_map(|(&name, passed)| {
            Some(Argument {
                name,
                view: passed.view()?,
                is_written: matches!(passed, Passed::Output(_)),
            })
        })
    }

    /// What a problem counts as. `count` is given if it is a strided batch.
    pub fn describe(&self, problem: &[Passed], count: Option<usize>) -> Option<Call> {
        let routine = self.counts_as?;
        let mut described = Arguments::new(routine);
        for (&name, passed) in self.parameters.iter().zip(problem) {
            match (name, *passed) {
                (_, Passed::Side(side)) => described.side(&side),
                (_, Passed::Uplo(uplo)) => described.uplo(&uplo),
                (_, Passed::Diag(diag)) => described.diag(&diag),
                (_, Passed::Op(op)) => described.op_a(&op),
                ("pivots" | "tau", Passed::Input(view))
                    if matches!(routine, Routine::Laswp | Routine::Unmqr | Routine::Ungqr) =>
                {
                    described.k(&view.operand.rows());
                    continue;
                }
                ("alpha", Passed::Number(alpha)) => described.alpha(&alpha),
                ("beta", Passed::Number(beta)) => described.beta(&beta),
                ("s", Passed::Number(sine)) => described.rotation(&Rotation::of_sine(sine)),
                (_, Passed::Number(_)) => continue,
                // These have only single numbers, the first of which gives the type.
                _ if matches!(routine, Routine::Rotg | Routine::Rotmg) => {
                    described.element(&problem[0].operand().element)
                }
                ("a", _) => described.a(&passed.operand()),
                ("b", _) => described.b(&passed.operand()),
                // `trmm_into` counts as the trmm that would overwrite B.
                ("c", _) if routine != Routine::Trmm => described.c(&passed.operand()),
                ("x", _) => described.x(&passed.operand()),
                ("y", _) => described.y(&passed.operand()),
                _ => continue,
            };
            let batch = passed.view().map(|view| view.operand.batch);
            if let (Some(count), Some(Batch::Strided { stride, .. })) = (count, batch) {
                described.strided(count).spacing(name, stride);
            }
        }
        Some(*described.call())
    }

    /// Checks and queues a single call.
    pub fn call(&self, queue: &Queue, problem: &[Passed]) -> Result {
        (self.check)(self.name, problem)?;
        self.enqueue(queue, problem, None)
    }

    /// Queues a problem that has been checked. `count` is given if it is a strided batch.
    pub fn enqueue(&self, queue: &Queue, problem: &[Passed], count: Option<usize>) -> Result {
        let name = if count.is_some() { self.batch_name } else { self.name };
        let arguments: Vec<_> = self.arguments(problem).collect();
        let calls = || self.describe(problem, count).into_iter().collect();
        queue.run(name, &arguments, calls, |planner| (self.plan)(planner, problem))
    }
}
