//! One test to run: the product, how long, and what passes.

use super::verdict::Criteria;
use clap::ValueEnum;
use ferroblas_host::{ElementType, Op};
use serde::Serialize;
use std::fmt;

/// What the matrices hold.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Data {
    /// Uniform from -0.5 to 0.5, which switches the most bits
    Uniform,
    /// Integers up to 10, of either sign
    Integers,
    /// The sine of the index
    Sines,
}

/// The fault that an operator asks for.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Fault {
    /// Flip the lowest bit of one entry of a result
    Bit,
    /// Hold every burst up for half a second
    Slow,
    /// Stop answering
    Hang,
}

/// A fault, from so many seconds and bursts into the stress phase.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Injection {
    pub fault: Fault,
    pub seconds: f64,
    pub bursts: u64,
    /// The entries that get a flipped bit.
    pub entries: usize,
}

/// The product `C = alpha op(A) op(B) + beta C`, for a batch.
#[derive(Clone, Debug, PartialEq)]
pub struct Gemm {
    pub input: ElementType,
    pub output: ElementType,
    /// m, n and k, unless they are left to the device.
    pub sizes: Option<[usize; 3]>,
    pub ops: [Op; 2],
    pub alpha: f64,
    pub beta: f64,
    /// Of A, B and C. One that is too small is raised.
    pub leading: [usize; 3],
    pub strides: [usize; 3],
    pub batch: usize,
    pub data: Data,
    /// The bytes of copies of A and B to take turns with.
    pub rotating: usize,
    pub tf32: bool,
    pub vendor: bool,
}

/// A batch of matrices in memory.
#[derive(Clone, Copy, Debug)]
pub struct Stored {
    pub rows: usize,
    pub cols: usize,
    pub leading: usize,
    pub stride: usize,
    /// The elements of the whole, which come to a multiple of 8 bytes.
    pub len: usize,
}

/// The different problems that a batch goes through.
pub const DISTINCT: usize = 3;

impl Gemm {
    pub fn sizes(&self) -> [usize; 3] {
        self.sizes.expect("the device has chosen them")
    }

    /// A, B and C. Lengths that overflow are ones that no memory has.
    pub fn stored(&self) -> [Stored; 3] {
        let [m, n, k] = self.sizes();
        let shapes = [([m, k], self.ops[0]), ([k, n], self.ops[1]), ([m, n], Op::NoTrans)];
        std::array::from_fn(|at| {
            let ([rows, cols], op) = shapes[at];
            let (rows, cols) = if op == Op::NoTrans { (rows, cols) } else { (cols, rows) };
            let leading = self.leading[at].max(rows);
            let stride = self.strides[at].max(leading.saturating_mul(cols));
            let len = stride.saturating_mul(self.batch).saturating_add(3) / 4 * 4;
            Stored { rows, cols, leading, stride, len }
        })
    }

    pub fn flops(&self) -> f64 {
        2.0 * self.batch as f64 * self.sizes().iter().map(|&size| size as f64).product::<f64>()
    }

    /// The bytes of A and B together, and of C.
    fn bytes(&self) -> [f64; 2] {
        let [a, b, c] = self.stored().map(|it| it.len as f64);
        [(a + b) * self.input.size() as f64, c * self.output.size() as f64]
    }

    pub fn copies(&self) -> usize {
        ((self.rotating as f64 / self.bytes()[0]) as usize).clamp(1, 1000)
    }

    /// The bytes that it needs where it runs, and on the host to make and check its data.
    pub fn memory(&self) -> [f64; 2] {
        let ([factors, result], [m, n, k]) = (self.bytes(), self.sizes().map(|size| size as f64));
        let widened = (m * k + k * n + m * n) * (16 + 16 * self.batch.min(DISTINCT)) as f64;
        [factors * self.copies() as f64 + 4.0 * result, factors + 3.0 * result + widened]
    }
}

impl fmt::Display for Gemm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([m, n, k], [a, b]) = (self.sizes(), self.ops.map(Op::to_char));
        write!(f, "{} gemm {a}{b} {m}x{n}x{k}", self.input)?;
        let notes = [
            (self.output != self.input).then(|| format!(" to {}", self.output)),
            (self.batch > 1).then(|| format!(" batch={}", self.batch)),
            self.tf32.then(|| " in TF32".into()),
        ];
        notes.iter().flatten().try_for_each(|note| f.write_str(note))
    }
}

/// How a device's time is spent, in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Schedule {
    /// Zero is for ever.
    pub repeats: u64,
    pub pause: f64,
    pub ramp: f64,
    pub duration: f64,
    pub window: f64,
    /// The products of a burst while ramping and after, unless they are left to the device.
    pub calls: Option<[u64; 2]>,
    pub copies_matrices: bool,
}

/// The cards that a file's action names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// Each list is empty for all.
    pub ids: Vec<u64>,
    pub indices: Vec<u64>,
    pub model: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    pub name: String,
    pub selection: Selection,
    pub parallel: bool,
    pub gemm: Gemm,
    pub schedule: Schedule,
    pub criteria: Criteria,
    pub injection: Option<Injection>,
}

impl Default for Action {
    /// What runs without a file or a flag. With a beta of one, every product of a burst leaves its
    /// mark on the result.
    fn default() -> Self {
        let (input, data) = (ElementType::F32, Data::Uniform);
        let (leading, strides, rotating, tf32, vendor) = Default::default();
        #[rustfmt::skip]
        let gemm = Gemm {
            input, output: input, sizes: None, ops: [Op::NoTrans; 2], alpha: 1.0, beta: 1.0,
            leading, strides, batch: 1, data, rotating, tf32, vendor,
        };
        #[rustfmt::skip]
        let schedule = Schedule {
            repeats: 1, pause: 0.0, ramp: 1.0, duration: 60.0, window: 1.0, calls: None,
            copies_matrices: false,
        };
        let (name, selection, criteria) =
            ("stress".into(), Selection::default(), Criteria::default());
        Self { name, selection, parallel: true, gemm, schedule, criteria, injection: None }
    }
}

/// An action of a file that is not run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Skipped {
    pub name: String,
    pub module: String,
    pub reason: String,
}
