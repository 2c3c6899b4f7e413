//! A problem's operands in a device's memory, and our routines on them.

use super::array::{ArrayLayout, MARGIN, Slot};
use super::{Form, Tested, level1::ROTATION};
use crate::bench::case::Case;
use ferroblas_device::{
    BatchMut, BatchRef, Buffer, Element, ElementType, Layout, MatMut, MatRef, Mixed, Op, Queue,
    Real, Result, SliceMut, VecMut, bf16, c32, c64, f16,
};
use ferroblas_flops::Routine;
use ferroblas_flops::internal::KnownRoutine::{self, *};
use ferroblas_flops::internal::{Access, KnownType};
use ferroblas_testkit::Value;
use std::any::Any;

/// A slot's copy, margins and all.
pub trait Mirror: Any {
    fn send(&mut self, queue: &Queue, slot: &Slot) -> Result;
    fn fetch(&self, queue: &Queue, slot: &mut Slot) -> Result;
    /// The device's address of the first problem's array.
    fn address(&self) -> usize;
}

impl<T: Element> Mirror for Buffer<T> {
    fn send(&mut self, queue: &Queue, slot: &Slot) -> Result {
        // SAFETY: the mirror has the slot's type, and no call is running.
        queue.write(unsafe { &*slot.with_margins() }, self)
    }

    fn fetch(&self, queue: &Queue, slot: &mut Slot) -> Result {
        // SAFETY: the mirror has the slot's type, and the slot is borrowed exclusively.
        queue.read(self, unsafe { &mut *slot.with_margins() })
    }

    fn address(&self) -> usize {
        self.as_raw() as usize + MARGIN
    }
}

pub fn mirror(queue: &Queue, slot: &Slot) -> Result<Box<dyn Mirror>> {
    fn of<T: Element>(queue: &Queue, slot: &Slot) -> Result<Box<dyn Mirror>> {
        // SAFETY: it is the slot's type, and no call is running.
        Ok(Box::new(queue.upload::<T>(unsafe { &*slot.with_margins() })?))
    }
    match KnownType::of(slot.layout().element) {
        KnownType::F16 => of::<f16>(queue, slot),
        KnownType::Bf16 => of::<bf16>(queue, slot),
        KnownType::F32 => of::<f32>(queue, slot),
        KnownType::F64 => of::<f64>(queue, slot),
        KnownType::C32 => of::<c32>(queue, slot),
        KnownType::C64 => of::<c64>(queue, slot),
    }
}

/// Hands out the operands, in the order in which they were passed.
pub struct Operands<'a> {
    remaining: std::iter::Zip<std::slice::IterMut<'a, Box<dyn Mirror>>, std::slice::Iter<'a, Slot>>,
    /// The problem of a batch that they start at.
    first_problem: usize,
}

impl<'a> Operands<'a> {
    pub fn new(
        mirrors: &'a mut [Box<dyn Mirror>],
        slots: &'a [Slot],
        first_problem: usize,
    ) -> Self {
        Self { remaining: mirrors.iter_mut().zip(slots), first_problem }
    }

    fn next<T: Element>(&mut self) -> Result<(SliceMut<'a, T>, &'a Slot)> {
        let (mirror, slot) = self.remaining.next().expect("the routine has this operand");
        let buffer = (&mut **mirror as &mut dyn Any).downcast_mut::<Buffer<T>>();
        let start = MARGIN / size_of::<T>() + self.first_problem * slot.stride();
        Ok((buffer.expect("it has this type").slice_mut(start..)?, slot))
    }

    fn vector<T: Element>(&mut self) -> Result<VecMut<'a, T>> {
        let (data, slot) = self.next()?;
        VecMut::strided(data, slot.layout().rows, slot.layout().step)
    }

    fn matrix<T: Element>(&mut self) -> Result<MatMut<'a, T>> {
        let (data, slot) = self.next()?;
        let ArrayLayout { rows, cols, step, .. } = slot.layout();
        MatMut::strided(data, rows, cols, 1, step)
    }

    fn input<T: Element>(&mut self, op: Op) -> Result<MatRef<'a, T>> {
        Ok(MatRef::from(self.matrix()?).op(op))
    }

    fn batch<T: Element>(&mut self, op: Op) -> Result<BatchRef<'a, T>> {
        let (data, slot) = self.next()?;
        let ArrayLayout { rows, cols, step, .. } = slot.layout();
        Ok(BatchRef::new(
            data,
            Layout::ColMajor,
            rows,
            cols,
            step as usize,
            slot.stride(),
            slot.count(),
        )?
        .op(op))
    }

    fn batch_mut<T: Element>(&mut self) -> Result<BatchMut<'a, T>> {
        let (data, slot) = self.next()?;
        let ArrayLayout { rows, cols, step, .. } = slot.layout();
        BatchMut::new(
            data,
            Layout::ColMajor,
            rows,
            cols,
            step as usize,
            slot.stride(),
            slot.count(),
        )
    }

    fn list<T: Element>(&mut self, op: Op) -> Result<Vec<MatRef<'a, T>>> {
        self.batch(op).map(|batch| (0..batch.count()).flat_map(|index| batch.get(index)).collect())
    }

    fn list_mut<T: Element>(&mut self) -> Result<Vec<MatMut<'a, T>>> {
        let (mut rest, slot) = self.next()?;
        let (ArrayLayout { rows, cols, step, .. }, mut list) = (slot.layout(), Vec::new());
        for _ in 1..slot.count() {
            let own;
            (own, rest) = rest.split_at(slot.stride())?;
            list.push(MatMut::strided(own, rows, cols, 1, step)?);
        }
        list.push(MatMut::strided(rest, rows, cols, 1, step)?);
        Ok(list)
    }
}

/// Makes a call on a queue, and gives the routine's result or zero.
pub type Call = fn(&Queue, KnownRoutine, Form, &Case, Operands) -> Result<f64>;

/// A pattern for the routines that no device has.
macro_rules! host_only {
    () => {
        Dsdot
            | Sdsdot
            | Iamin
            | Dgmm
            | Gbmv
            | Sbmv
            | Hbmv
            | Tbmv
            | Tbsv
            | Spmv
            | Hpmv
            | Tpmv
            | Tpsv
            | Spr
            | Hpr
            | Spr2
            | Hpr2
            | Gels
            | Geqrf
            | Gesv
            | Getrf
            | Getri
            | Getrs
            | Laswp
            | Orgqr
            | Ormqr
            | Posv
            | Potrf
            | Potrs
            | Trtri
            | Ungqr
            | Unmqr
    };
}

/// The call for a routine, if devices have it.
pub fn find(routine: Routine, input: ElementType, output: ElementType) -> Option<Call> {
    use KnownType::*;
    let is_widened = output != input;
    Some(match (KnownRoutine::of(routine), KnownType::of(input)) {
        (Gemm, F16) if is_widened => mixed::<f16, f32>,
        (Gemm, F16) => mixed::<f16, f16>,
        (Gemm, Bf16) if is_widened => mixed::<bf16, f32>,
        (Gemm, Bf16) => mixed::<bf16, bf16>,
        (host_only!(), _) | (_, F16 | Bf16) | (Rotm | Rotmg, C32 | C64) => return None,
        (Rotm | Rotmg, F32) => modified::<f32>,
        (Rotm | Rotmg, F64) => modified::<f64>,
        (_, F32) => standard::<f32>,
        (_, F64) => standard::<f64>,
        (_, C32) => standard::<c32>,
        (_, C64) => standard::<c64>,
    })
}

/// Calls a Level 3 routine in the case's form. Its inputs stand as `[op]` among the arguments.
macro_rules! in_form {
    ($queue:ident, $form:ident, $from:ident, $routine:ident($($argument:tt),+)) => {
        match $form {
            Form::Single => {
                $queue.$routine($(in_form!(@ $from.input, [] $argument),)+ $from.matrix()?)
            }
            Form::Strided => $queue.batch().$routine(
                $(in_form!(@ $from.batch, [] $argument),)+ $from.batch_mut()?
            ),
            Form::Lists => $queue.batch().$routine(
                $(in_form!(@ $from.list, [[..]] $argument),)+ &mut $from.list_mut()?[..]
            ),
        }
    };
    (@ $from:ident.$take:ident, [] [$op:expr]) => { $from.$take::<T>($op)? };
    (@ $from:ident.$take:ident, [[..]] [$op:expr]) => { &$from.$take::<T>($op)?[..] };
    (@ $from:ident.$take:ident, $any:tt $value:expr) => { $value };
}

fn mixed<T: Mixed<O, Sum = f32>, O: Element>(
    queue: &Queue,
    _: KnownRoutine,
    form: Form,
    case: &Case,
    mut from: Operands,
) -> Result<f64> {
    let (alpha, beta) = (case.alpha as f32, case.beta as f32);
    match form {
        Form::Single => queue.gemm_mixed::<T, O>(
            alpha,
            from.input(case.transa)?,
            from.input(case.transb)?,
            beta,
            from.matrix()?,
        ),
        Form::Strided => {
            let (a, b) = (from.batch::<T>(case.transa)?, from.batch::<T>(case.transb)?);
            queue.batch().gemm_mixed::<T, O>(alpha, a, b, beta, from.batch_mut()?)
        }
        Form::Lists => {
            let (a, b) = (from.list::<T>(case.transa)?, from.list::<T>(case.transb)?);
            queue.batch().gemm_mixed::<T, O>(alpha, &a[..], &b[..], beta, &mut from.list_mut()?[..])
        }
    }
    .map(|()| 0.0)
}

fn modified<R: Real>(
    queue: &Queue,
    routine: KnownRoutine,
    _: Form,
    _: &Case,
    mut from: Operands,
) -> Result<f64> {
    let mut next = || from.vector::<R>();
    match routine == Rotm {
        true => queue.rotm(next()?, next()?, next()?.as_ref()),
        false => queue.rotmg(next()?, next()?, next()?, next()?.as_ref(), next()?),
    }
    .map(|()| 0.0)
}

fn standard<T: Tested>(
    queue: &Queue,
    routine: KnownRoutine,
    form: Form,
    case: &Case,
    mut from: Operands,
) -> Result<f64> {
    let &Case { side, uplo, diag, transa, transb, .. } = case;
    let (alpha, beta) = (T::of(case.alpha, case.alphai), T::of(case.beta, case.betai));
    let stored = if transa == Op::NoTrans { uplo } else { uplo.flip() };
    let plain = Op::NoTrans;
    let [cosine, sine] = ROTATION;
    let (real_alpha, real_beta) = (alpha.re(), beta.re());
    macro_rules! x {
        () => {
            from.vector::<T>()?.as_ref()
        };
    }
    match routine {
        Asum => return Ok(queue.asum(x!())?.widen()),
        Nrm2 => return Ok(queue.nrm2(x!())?.widen()),
        Iamax => return Ok(queue.iamax(x!())?.map_or(0.0, |index| index as f64 + 1.0)),
        Dot | Dotu if !T::IS_COMPLEX => return Ok(queue.dot(x!(), x!())?.re().widen()),
        Dot => queue.dot_into(x!(), x!(), from.next()?.0.split_at(1)?.0),
        Dotu => queue.dotu_into(x!(), x!(), from.next()?.0.split_at(1)?.0),
        Axpy => queue.axpy(alpha, x!(), from.vector()?),
        Axpby => queue.axpby(alpha, x!(), beta, from.vector()?),
        Copy => queue.copy(x!(), from.vector()?),
        Scal => queue.scal(alpha, from.vector()?),
        ScalReal => queue.scal(T::from_real(real_alpha), from.vector()?),
        Swap => queue.swap::<T>(from.vector()?, from.vector()?),
        Rot => {
            queue.rot(from.vector()?, from.vector()?, T::Real::from_f64(cosine), T::of(sine, 0.0))
        }
        Rotg => queue.rotg::<T>(from.vector()?, from.vector()?, from.vector()?, from.vector()?),

        Gemv => queue.gemv(alpha, from.input(transa)?, x!(), beta, from.vector()?),
        Symv => queue.symv(uplo, alpha, from.input(plain)?, x!(), beta, from.vector()?),
        Hemv => queue.hemv(uplo, alpha, from.input(plain)?, x!(), beta, from.vector()?),
        Trmv => queue.trmv::<T>(stored, diag, from.input(transa)?, from.vector()?),
        Trsv => queue.trsv::<T>(stored, diag, from.input(transa)?, from.vector()?),
        Ger => queue.ger(alpha, x!(), x!(), from.matrix()?),
        Geru => queue.geru(alpha, x!(), x!(), from.matrix()?),
        Syr => queue.syr(uplo, alpha, x!(), from.matrix()?),
        Her => queue.her(uplo, real_alpha, x!(), from.matrix()?),
        Syr2 => queue.syr2(uplo, alpha, x!(), x!(), from.matrix()?),
        Her2 => queue.her2(uplo, alpha, x!(), x!(), from.matrix()?),

        Gemm => in_form!(queue, form, from, gemm(alpha, [transa], [transb], beta)),
        Gemmtr => in_form!(queue, form, from, gemmtr(uplo, alpha, [transa], [transb], beta)),
        Symm => in_form!(queue, form, from, symm(side, uplo, alpha, [plain], [plain], beta)),
        Hemm => in_form!(queue, form, from, hemm(side, uplo, alpha, [plain], [plain], beta)),
        Syrk => in_form!(queue, form, from, syrk(uplo, alpha, [transa], beta)),
        Herk => in_form!(queue, form, from, herk(uplo, real_alpha, [transa], real_beta)),
        Syr2k => in_form!(queue, form, from, syr2k(uplo, alpha, [transa], [transa], beta)),
        Her2k => in_form!(queue, form, from, her2k(uplo, alpha, [transa], [transa], real_beta)),
        Trmm => in_form!(queue, form, from, trmm(side, stored, diag, alpha, [transa])),
        Trsm => in_form!(queue, form, from, trsm(side, stored, diag, alpha, [transa])),
        Geam => in_form!(queue, form, from, geam(alpha, [transa], beta, [transb])),

        Rotm | Rotmg | host_only!() => unreachable!("`find` does not send {routine:?} here"),
    }
    .map(|()| 0.0)
}

/// Whether a slot must be sent again before a call, and fetched after it.
pub fn is_output(slot: &Slot) -> bool {
    slot.layout().access != Access::Read
}
