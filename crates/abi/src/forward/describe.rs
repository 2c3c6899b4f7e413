//! Describes a call from its raw arguments, as our own routines would from their views.

use crate::argument::{
    CopyTransform, Count, Increment, Leading, Letter, Offsets, OpExcept, PerGroup, Transform,
};
use ferroblas_counters::{Call, ElementType, Routine, Scaling};
use ferroblas_flops::internal::{Choice, Level, Signature, Size, Storage};
use ferroblas_host::{Diag, Layout, Op, Scalar, Side, Uplo, c32, c64, f16};

/// What the counters need to know of an argument.
#[derive(Clone, Copy)]
pub enum Value {
    Layout(Layout),
    Side(Side),
    Uplo(Uplo),
    Op(Op),
    Diag(Diag),
    Integer(isize),
    Scalar(Scaling),
    Other,
}

/// A kind of argument.
pub trait Observed: Sized {
    fn observed(self) -> Value {
        Value::Other
    }
}

macro_rules! observed {
    ($($($kind:ty),+ => |$it:ident| $value:expr;)+) => {$($(
        impl Observed for $kind {
            fn observed(self) -> Value {
                let $it = self;
                $value
            }
        }
    )+)+};
}

observed! {
    Layout => |it| Value::Layout(it);
    Side => |it| Value::Side(it);
    Uplo => |it| Value::Uplo(it);
    Diag => |it| Value::Diag(it);
    Op => |it| Value::Op(it);
    Transform => |it| Value::Op(it.op);
    OpExcept<1>, OpExcept<2>, OpExcept<3> => |it| Value::Op(it.0);
    isize => |it| Value::Integer(it);
    usize => |it| Value::Integer(it as isize);
    Count => |it| it.0.observed();
    Leading => |it| Value::Integer(it.value);
    Increment => |it| it.0.observed();
    f32, f64, c32, c64 => |it| Value::Scalar(scaling(it));
    CopyTransform, Letter, Offsets, f16, i8 => |_it| Value::Other;
}
impl<T> Observed for *const T {}
impl<T> Observed for *mut T {}
impl<V> Observed for PerGroup<V> {}
#[cfg(feature = "solvers")]
impl Observed for crate::argument::PivotArray {}

fn scaling<T: Scalar>(value: T) -> Scaling {
    match value {
        _ if value == T::ZERO => Scaling::Zero,
        _ if value == T::ONE => Scaling::One,
        _ => Scaling::Other,
    }
}

/// The call that `arguments` make, by their names in `routines!`. `None` for a workspace query.
pub fn call(routine: Routine, element: ElementType, arguments: &[(&str, Value)]) -> Option<Call> {
    let mut call = Call::new(routine, element, [0; 3]);
    let mut layout = Layout::ColMajor;
    let real = |op| if op == Op::ConjTrans && !element.is_complex() { Op::Trans } else { op };
    for &(name, value) in arguments {
        match (name, value) {
            (_, Value::Layout(it)) => layout = it,
            (_, Value::Side(side)) => call.side = side,
            (_, Value::Uplo(uplo)) => call.uplo = uplo,
            (_, Value::Diag(diag)) => call.diag = diag,
            ("transb", Value::Op(op)) => call.op_b = real(op),
            (_, Value::Op(op)) => call.op_a = real(op),
            ("alpha", Value::Scalar(alpha)) => call.alpha = alpha,
            ("beta", Value::Scalar(beta)) => call.beta = beta,
            ("lwork", Value::Integer(-1)) => return None,
            // laswp's is that of its pivots.
            ("incx", Value::Integer(incx)) if !routine.is_solver() => call.incx = incx,
            ("incy", Value::Integer(incy)) => call.incy = incy,
            (_, Value::Integer(integer)) => set_size(&mut call, name, integer.max(0) as usize),
            _ => {}
        }
    }
    let signature = Signature::of(routine);
    if layout == Layout::RowMajor {
        transpose(&mut call, signature);
    }
    let [lda, ldb, ldc] = ['a', 'b', 'c'].map(|name| stored_rows(&call, signature, name).max(1));
    for (leading, tight) in [(&mut call.lda, lda), (&mut call.ldb, ldb), (&mut call.ldc, ldc)] {
        *leading = if *leading > tight { *leading } else { 0 };
    }
    Some(call)
}

fn set_size(call: &mut Call, name: &str, size: usize) {
    match name {
        "m" => call.m = size,
        "n" => call.n = size,
        "k" | "nrhs" | "k1" => call.k = size,
        // laswp swaps the rows from `k1` to `k2`.
        "k2" => call.k = (size + 1).saturating_sub(call.k),
        "kl" => call.kl = size,
        "ku" => call.ku = size,
        "lda" => call.lda = size,
        "ldb" => call.ldb = size,
        "ldc" => call.ldc = size,
        _ => {}
    }
}

/// Turns a row-major call into the column-major one on the same arrays.
fn transpose(call: &mut Call, signature: &Signature) {
    if signature.has_choice(Choice::Uplo) {
        call.uplo = call.uplo.flip();
    }
    if signature.has_size(Size::M) {
        (call.m, call.n) = (call.n, call.m);
        (call.kl, call.ku) = (call.ku, call.kl);
    }
    if signature.has_choice(Choice::Side) {
        call.side = call.side.flip();
    } else if signature.has_choice(Choice::TransB) {
        (call.op_a, call.op_b) = (call.op_b, call.op_a);
        (call.lda, call.ldb) = (call.ldb, call.lda);
    } else if signature.has_choice(Choice::TransA) {
        call.op_a = match call.op_a {
            Op::NoTrans if matches!(call.routine, Routine::Herk | Routine::Her2k) => Op::ConjTrans,
            Op::NoTrans => Op::Trans,
            _ => Op::NoTrans,
        };
    } else if signature.has_size(Size::M) {
        // The transpose of an outer product has its vectors in the other order.
        (call.incx, call.incy) = (call.incy, call.incx);
    }
}

/// The least leading dimension of the matrix `name`.
fn stored_rows(call: &Call, signature: &Signature, name: char) -> usize {
    let &Call { m, n, k, .. } = call;
    let rows = if signature.has_size(Size::M) { m } else { n };
    let is_product = signature.level == Level::Three && signature.has_size(Size::K);
    match name {
        'a' if signature.storage() == Some(Storage::Band) => {
            (call.kl + call.ku).saturating_add(k + 1)
        }
        'a' if signature.has_choice(Choice::Side) && call.side == Side::Right => n,
        'a' if call.routine == Routine::Laswp => k,
        'b' if call.routine == Routine::Gels => m.max(n),
        'b' if signature.has_choice(Choice::TransB) => {
            if call.op_b == Op::NoTrans {
                k
            } else {
                n
            }
        }
        'a' | 'b' if is_product && call.op_a != Op::NoTrans => k,
        _ => rows,
    }
}
