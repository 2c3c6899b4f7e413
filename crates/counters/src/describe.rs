//! Turns a routine's views back into the arguments that the column-major BLAS would have been
//! given. A row-major call becomes its transposed twin, as it does inside any CBLAS.

use ferroblas_flops::{Batching, Call, Rotation, Routine, Routine::*, Scaling};
use ferroblas_types::{
    BandRef, Diag, Element, ElementType, Layout, MatMut, MatRef, Op, PackedMut, PackedRef, Shape,
    Side, Uplo, VecMut, VecRef, c64, internal::widened,
};

/// How an operand lies in memory. A vector is one column.
#[derive(Clone, Copy)]
pub struct Array {
    element: ElementType,
    shape: Shape,
    strides: (isize, isize),
    conjugated: bool,
    storage: Storage,
    /// The distance between the matrices of a strided batch.
    spacing: usize,
}

#[derive(Clone, Copy)]
enum Storage {
    Dense,
    Band(usize, usize),
    Packed(Uplo),
}

impl Array {
    const ABSENT: Self = Self::dense(ElementType::F32, Shape::new(0, 0), (1, 1), false);

    /// A matrix with a row stride and a column stride.
    #[inline(always)]
    pub const fn dense(
        element: ElementType,
        shape: Shape,
        strides: (isize, isize),
        conjugated: bool,
    ) -> Self {
        Self { element, shape, strides, conjugated, storage: Storage::Dense, spacing: 0 }
    }

    #[inline]
    fn t(self) -> Self {
        let storage = match self.storage {
            Storage::Dense => Storage::Dense,
            Storage::Band(below, above) => Storage::Band(above, below),
            Storage::Packed(uplo) => Storage::Packed(uplo.flip()),
        };
        Self { shape: self.shape.t(), strides: (self.strides.1, self.strides.0), storage, ..self }
    }

    #[inline]
    fn lies_by_rows(&self) -> bool {
        let (down, across) = self.strides;
        down != 1 && (across == 1 || down.unsigned_abs() > across.unsigned_abs())
    }

    /// Becomes the column-major matrix that is stored, and returns what makes the view of that.
    #[inline]
    fn make_stored(&mut self) -> Op {
        if !self.lies_by_rows() {
            return Op::NoTrans;
        }
        *self = self.t();
        if self.conjugated { Op::ConjTrans } else { Op::Trans }
    }

    /// Of a stored matrix, the leading dimension if it is more than the tight one, or else zero.
    #[inline]
    fn padding(&self) -> usize {
        let (leading, tight) = match self.storage {
            Storage::Dense => (self.strides.1.unsigned_abs(), self.shape.rows.max(1)),
            // An empty band may have any number of diagonals.
            Storage::Band(below, above) => {
                (self.strides.1.unsigned_abs() + 1, below.saturating_add(above).saturating_add(1))
            }
            Storage::Packed(_) => (0, 0),
        };
        if leading > tight { leading } else { 0 }
    }

    #[inline]
    fn is_scattered(&self) -> bool {
        (self.strides.0 != 1 && self.shape.rows > 1) || (self.strides.1 < 0 && self.shape.cols > 1)
    }
}

/// A view of an operand.
pub trait Viewed {
    /// How it lies in memory.
    fn array(&self) -> Array;
}

macro_rules! viewed {
    ($($($view:ident)|+ => |$name:ident| $array:expr;)+) => {$($(
        impl<T: Element> Viewed for $view<'_, T> {
            #[inline(always)]
            fn array(&self) -> Array {
                let $name = self;
                $array
            }
        }
    )+)+};
}

viewed! {
    MatMut | VecMut | PackedMut => |view| view.as_ref().array();
    MatRef => |a| {
        Array::dense(T::TYPE, a.shape(), (a.row_stride(), a.col_stride()), a.is_conjugated())
    };
    VecRef => |x| x.into_col().array();
    BandRef => |a| Array {
        storage: Storage::Band(a.below(), a.above()),
        ..Array::dense(T::TYPE, a.shape(), (a.row_stride(), a.col_stride()), a.is_conjugated())
    };
    PackedRef => |a| {
        let strides = if a.layout() == Layout::ColMajor { (1, 0) } else { (0, 1) };
        let shape = Shape::new(a.order(), a.order());
        let dense = Array::dense(T::TYPE, shape, strides, a.is_conjugated());
        Array { storage: Storage::Packed(a.uplo()), ..dense }
    };
}

/// A routine's arguments, each set by the method of its name.
pub struct Arguments {
    call: Call,
    a: Array,
    /// No routine has both B and x, or both C and y.
    b_or_x: Array,
    c_or_y: Array,
}

macro_rules! setters {
    (
        arrays $($array:ident: $slot:ident),+; scalars $($scalar:ident)+;
        options $($option:ident: $type:ty),+
    ) => {
        $(#[doc = concat!("Sets `", stringify!($array), "`.")]
        #[inline(always)]
        pub fn $array(&mut self, view: &impl Viewed) -> &mut Self {
            self.$slot = view.array();
            self
        })+
        $(#[doc = concat!("Sets `", stringify!($scalar), "`.")]
        #[inline(always)]
        pub fn $scalar(&mut self, value: &impl Element) -> &mut Self {
            self.call.$scalar = scaling(*value);
            self
        })+
        $(#[doc = concat!("Sets `", stringify!($option), "`.")]
        #[inline(always)]
        pub fn $option(&mut self, value: &$type) -> &mut Self {
            self.call.$option = *value;
            self
        })+
    };
}

#[inline(always)]
fn scaling<T: Element>(value: T) -> Scaling {
    match widened(value) {
        c64::ZERO => Scaling::Zero,
        c64::ONE => Scaling::One,
        _ => Scaling::Other,
    }
}

impl Arguments {
    /// None yet.
    #[inline(always)]
    pub const fn new(routine: Routine) -> Self {
        let (call, none) = (Call::new(routine, ElementType::F32, [0; 3]), Array::ABSENT);
        Self { call, a: none, b_or_x: none, c_or_y: none }
    }

    setters! {
        arrays a: a, b: b_or_x, c: c_or_y, x: b_or_x, y: c_or_y;
        scalars alpha beta;
        options side: Side, uplo: Uplo, diag: Diag, rotation: Rotation
    }

    /// Makes it a strided batch of `count` problems.
    pub fn strided(&mut self, count: usize) -> &mut Self {
        (self.call.batching, self.call.batch) = (Batching::Strided, count);
        self
    }

    /// Sets the distance between a strided batch's matrices, if `name` is a matrix that is set.
    pub fn spacing(&mut self, name: &str, spacing: usize) -> &mut Self {
        match name {
            "a" => self.a.spacing = spacing,
            "b" => self.b_or_x.spacing = spacing,
            "c" => self.c_or_y.spacing = spacing,
            _ => {}
        }
        self
    }

    /// Sets the type of a routine that has no array to tell it by.
    #[inline(always)]
    pub fn element(&mut self, element: &ElementType) -> &mut Self {
        self.b_or_x.element = *element;
        self
    }

    /// The call that the arguments make.
    #[inline(never)]
    pub fn call(&mut self) -> &Call {
        match self.call.routine.level() {
            1 => self.level1(),
            2 => self.level2(),
            _ => self.level3(),
        }
        let call = &mut self.call;
        call.routine = call.routine.for_type(call.element);
        if call.routine.level() < 3 {
            (call.incx, call.incy) = (self.b_or_x.strides.0, self.c_or_y.strides.0);
        }
        call
    }

    fn level1(&mut self) {
        let Self { call, b_or_x: x, c_or_y: y, .. } = self;
        call.n = x.shape.rows;
        (call.element, call.output) =
            (x.element, if call.routine == Axpy { y.element } else { x.element });
    }

    fn level2(&mut self) {
        let Self { call, b_or_x: x, c_or_y: y, .. } = self;
        let (op, a) = (self.a.make_stored(), &self.a);
        let is_transposed = op != Op::NoTrans;
        (call.element, call.output, call.n) = (a.element, a.element, a.shape.cols);
        (call.lda, call.scattered) = (a.padding(), a.is_scattered());
        match (call.routine, a.storage) {
            (Gemv | Gbmv, storage) => {
                (call.m, call.op_a, call.output) = (a.shape.rows, op, y.element);
                if let Storage::Band(below, above) = storage {
                    (call.kl, call.ku) = (below, above);
                }
            }
            (Ger | Geru, _) => {
                call.m = a.shape.rows;
                if is_transposed {
                    std::mem::swap(x, y);
                }
            }
            (_, Storage::Packed(uplo)) => call.uplo = uplo,
            (_, storage) => {
                call.uplo = if is_transposed { call.uplo.flip() } else { call.uplo };
                if let Storage::Band(below, above) = storage {
                    call.k = if call.uplo == Uplo::Lower { below } else { above };
                    let leading = call.lda.max(below.saturating_add(above).saturating_add(1));
                    call.lda = if leading > call.k.saturating_add(1) { leading } else { 0 };
                }
            }
        }
        if matches!(call.routine, Trmv | Tbmv | Tpmv | Trsv | Tbsv | Tpsv) {
            call.op_a = op;
        }
    }

    fn level3(&mut self) {
        let Self { call, a, b_or_x: b, c_or_y: c } = self;
        let routine = call.routine;
        if routine == Dgmm {
            call.incx = std::mem::replace(b, Array::ABSENT).strides.0;
        }
        let in_place = matches!(routine, Trmm | Trsm);
        let is_sided = in_place || matches!(routine, Symm | Hemm);
        let sets_triangle = matches!(routine, Gemmtr | Syrk | Herk | Syr2k | Her2k);
        if if in_place { b.lies_by_rows() } else { c.lies_by_rows() } {
            *c = c.t();
            match routine {
                Syrk | Herk | Syr2k | Her2k => {}
                Gemm | Gemmtr => (*a, *b) = (b.t(), a.t()),
                _ => (*a, *b) = (a.t(), b.t()),
            }
            call.side = if is_sided || routine == Dgmm { call.side.flip() } else { call.side };
            call.uplo = if is_sided || sets_triangle { call.uplo.flip() } else { call.uplo };
        }
        let output = if in_place { &b } else { &c };
        (call.element, call.output, call.n) = (a.element, output.element, output.shape.cols);
        call.m = if sets_triangle { 0 } else { output.shape.rows };
        call.k = if sets_triangle || routine == Gemm { a.shape.cols } else { 0 };
        let (op_a, op_b) = (a.make_stored(), b.make_stored());
        if is_sided && op_a != Op::NoTrans {
            call.uplo = call.uplo.flip();
        }
        call.op_a = match routine {
            Symm | Hemm | Dgmm => Op::NoTrans,
            _ if op_a == Op::NoTrans => op_a,
            Herk | Her2k if a.element.is_complex() => Op::ConjTrans,
            Syrk | Syr2k => Op::Trans,
            _ => op_a,
        };
        call.op_b = if matches!(routine, Gemm | Gemmtr | Geam) { op_b } else { Op::NoTrans };
        (call.lda, call.ldb, call.ldc) = (a.padding(), b.padding(), c.padding());
        call.scattered = a.is_scattered() || b.is_scattered() || c.is_scattered();
        (call.stride_a, call.stride_b, call.stride_c) = (a.spacing, b.spacing, c.spacing);
    }
}

/// Describes a call: the routine, then its arguments by name, as variables or as `name = value`.
#[doc(hidden)]
#[macro_export]
macro_rules! describe {
    (@first $value:expr $(, $unused:expr)?) => { $value };
    ($routine:expr $(, $name:ident $(= $value:expr)?)*) => {
        $crate::internal::Arguments::new($routine)
            $(.$name(&$crate::describe!(@first $($value,)? $name)))*
            .call()
    };
}

/// Counts the call that `describe!` describes, from here until the value is dropped. While counters
/// are off, the arguments are not looked at.
#[doc(hidden)]
#[macro_export]
macro_rules! record {
    ($($description:tt)+) => {
        match $crate::internal::is_wanted() {
            true => $crate::internal::Recording::start($crate::describe!($($description)+)),
            false => $crate::internal::Recording::NONE,
        }
    };
}
