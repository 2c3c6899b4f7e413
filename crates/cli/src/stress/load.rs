//! A product's matrices, on the host or a GPU, and the checks of its results.

use super::action::{DISTINCT, Data, Gemm, Stored};
use super::memory::{Call, Gpu, Host, Memory, Multiplies, Real};
use super::trial::{Load, Phase};
use anyhow::{Result, ensure};
use ferroblas_device::{Device, DeviceId, Products};
use ferroblas_host::{ElementType, bf16, f16};
use ferroblas_testkit::{Generator, Matrix, Pattern, check::Product};

/// No entry of `alpha A B` is larger, so that a burst's result fits an `f16`.
const LARGEST: f64 = 4096.0;

struct Matrices<I: Real, O: Real, M: Memory> {
    memory: M,
    gemm: Gemm,
    /// A, B and C as they begin, on the host.
    drawn: ([Vec<I>; 2], Vec<O>),
    /// Copies of A and B, which take turns.
    factors: Vec<[M::Array<I>; 2]>,
    turn: usize,
    first: M::Array<O>,
    c: M::Array<O>,
    /// For each phase.
    kept: [M::Array<O>; 2],
}

/// Sets a product up on a device.
pub fn new(id: DeviceId, gemm: &Gemm) -> Result<Box<dyn Load>> {
    macro_rules! on {
        ($memory:expr) => {
            match (gemm.input, gemm.output) {
                (ElementType::F64, _) => Matrices::<f64, f64, _>::boxed($memory, gemm),
                (ElementType::F32, _) => Matrices::<f32, f32, _>::boxed($memory, gemm),
                (ElementType::F16, ElementType::F16) => {
                    Matrices::<f16, f16, _>::boxed($memory, gemm)
                }
                (ElementType::F16, _) => Matrices::<f16, f32, _>::boxed($memory, gemm),
                (_, ElementType::Bf16) => Matrices::<bf16, bf16, _>::boxed($memory, gemm),
                _ => Matrices::<bf16, f32, _>::boxed($memory, gemm),
            }
        };
    }
    if id == DeviceId::Host {
        return on!(Host);
    }
    let queue = Device::open(id)?.queue()?;
    queue.set_products(if gemm.vendor { Products::Vendor } else { Products::Own })?;
    queue.allow_tf32(gemm.tf32);
    let gpu = Gpu { mark: queue.zeros(1)?, queue };
    on!(gpu)
}

/// A batch of matrices whose entries are multiplied by `scale`, with zeros between them.
fn draw<T: Real>(gemm: &Gemm, stored: Stored, seed: u64, scale: f64) -> Vec<T> {
    let pattern = if gemm.data == Data::Sines { Pattern::Trigonometric } else { Pattern::Uniform };
    let (mut generator, mut all) = (Generator::new(seed, pattern), vec![T::default(); stored.len]);
    for problem in 0..gemm.batch {
        let start = problem * stored.stride;
        if let Some(twin) = problem.checked_sub(DISTINCT).map(|twin| twin * stored.stride) {
            all.copy_within(twin..twin + stored.stride, start);
            continue;
        }
        for column in all[start..].chunks_mut(stored.leading).take(stored.cols) {
            for (to, &x) in
                column.iter_mut().zip(generator.general::<f64>(stored.rows, 1).entries())
            {
                let x = if gemm.data == Data::Integers {
                    (20.0 * x.abs()).ceil().copysign(x)
                } else {
                    x
                };
                // The host's check holds only if TF32 has nothing to round.
                *to = T::of(scale * if gemm.tf32 { f16::from_f64(x).into() } else { x }, 0.0);
            }
        }
    }
    all
}

fn matrix<T: Real>(all: &[T], stored: Stored, problem: usize) -> Matrix<T> {
    let own = &all[problem * stored.stride..];
    Matrix::from_fn(stored.rows, stored.cols, |row, col| own[col * stored.leading + row])
}

impl<I: Real, O: Real, M: Multiplies<I, O> + 'static> Matrices<I, O, M> {
    fn boxed(memory: M, gemm: &Gemm) -> Result<Box<dyn Load>> {
        let ([a, b, c], largest) =
            (gemm.stored(), if gemm.data == Data::Integers { 100.0 } else { 1.0 });
        let excess = gemm.alpha.abs() * gemm.sizes()[2] as f64 * largest / LARGEST;
        let halvings =
            if gemm.output == ElementType::F16 { excess.log2().ceil().max(0.0) } else { 0.0 };
        let scale = (-(halvings / 2.0).ceil()).exp2();
        let drawn = (
            [draw(gemm, a, 1, scale), draw(gemm, b, 2, scale)],
            draw(gemm, c, 3, 1.0 / gemm.beta.abs().max(1.0)),
        );
        let copy = |_| Ok([memory.array(&drawn.0[0])?, memory.array(&drawn.0[1])?]);
        let factors = (0..gemm.copies()).map(copy).collect::<Result<_>>()?;
        let [first, c, warm, hot] = [(); 4].map(|()| memory.array(&drawn.1));
        let (gemm, first, c, kept) = (gemm.clone(), first?, c?, [warm?, hot?]);
        Ok(Box::new(Self { memory, gemm, drawn, factors, turn: 0, first, c, kept }))
    }

    fn place(&self, index: usize) -> String {
        let Stored { leading, stride, .. } = self.gemm.stored()[2];
        let (row, col) = (index % stride % leading, index % stride / leading);
        let of = if self.gemm.batch > 1 {
            format!(" of problem {}", index / stride)
        } else {
            String::new()
        };
        format!("row {row}, column {col}{of}")
    }
}

impl<I: Real, O: Real, M: Multiplies<I, O> + 'static> Load for Matrices<I, O, M> {
    fn send(&mut self) -> Result<u64> {
        let ([a, b], c) = &self.drawn;
        let [to_a, to_b] = &mut self.factors[self.turn];
        self.memory.write(a, to_a)?;
        self.memory.write(b, to_b)?;
        self.memory.write(c, &mut self.first)?;
        self.memory.sync()?;
        Ok(((a.len() + b.len()) * size_of::<I>() + c.len() * size_of::<O>()) as u64)
    }

    fn restore(&mut self) -> Result<()> {
        self.memory.copy(&self.first, &mut self.c)?;
        self.memory.sync()
    }

    fn multiply(&mut self, calls: u64) -> Result<()> {
        let (Gemm { alpha, beta, ops, batch, .. }, stored) =
            (self.gemm.clone(), self.gemm.stored());
        for call in 0..calls {
            // Pairs of products cancel, so that C does not grow. The last one or two stay.
            let cancels = beta > 0.0 && call % 2 == 1 && call + 1 < calls;
            let call =
                Call { scalars: [if cancels { -alpha } else { alpha }, beta], ops, stored, batch };
            self.memory.gemm(&call, &self.factors[self.turn], &mut self.c)?;
            self.turn = (self.turn + 1) % self.factors.len();
        }
        self.memory.sync()
    }

    fn verify(&mut self) -> Result<Option<String>> {
        let (got, stored, gemm) = (self.memory.read(&self.c)?, self.gemm.stored(), &self.gemm);
        for first in 0..gemm.batch.min(DISTINCT) {
            let [a, b] =
                [0, 1].map(|at| matrix(&self.drawn.0[at], stored[at], first).op(gemm.ops[at]));
            let old = matrix(&self.drawn.1, stored[2], first);
            let want = Product::new(gemm.alpha, &a, &b).plus(gemm.beta, &old);
            for problem in (first..gemm.batch).step_by(DISTINCT) {
                if let Err(mismatch) = want.check(&matrix(&got, stored[2], problem)) {
                    return Ok(Some(format!("problem {problem}: {mismatch}")));
                }
            }
        }
        Ok(None)
    }

    fn keep(&mut self, phase: Phase) -> Result<()> {
        let is_finite = self.memory.read(&self.c)?.iter().all(|entry| entry.widen().is_finite());
        ensure!(is_finite, "a burst's result is not finite; if alpha or beta is large, lower it");
        self.memory.copy(&self.c, &mut self.kept[phase as usize])
    }

    fn compare(&mut self, phase: Phase) -> Result<Option<String>> {
        if !self.memory.differ(&self.c, &self.kept[phase as usize])? {
            return Ok(None);
        }
        let (got, want) =
            (self.memory.read(&self.c)?, self.memory.read(&self.kept[phase as usize])?);
        let mut wrong = (0..got.len()).filter(|&at| got[at].bits() != want[at].bits());
        Ok(Some(match wrong.next() {
            None => "the device found a difference that the host did not".into(),
            Some(at) => format!(
                "{} is {:e} and was {:e} (bits {:#x} differ); wrong entries: {}",
                self.place(at),
                got[at].widen(),
                want[at].widen(),
                got[at].bits() ^ want[at].bits(),
                1 + wrong.count()
            ),
        }))
    }

    fn flip(&mut self, entries: usize) -> Result<()> {
        let (mut c, Stored { rows, cols, leading, .. }) =
            (self.memory.read(&self.c)?, self.gemm.stored()[2]);
        let places = (0..rows * cols).map(|at| (at + rows * (cols / 2) + rows / 3) % (rows * cols));
        for at in places.take(entries).map(|at| at / rows * leading + at % rows) {
            c[at] = c[at].flipped();
        }
        self.memory.write(&c, &mut self.c)
    }
}
