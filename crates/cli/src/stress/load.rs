//! The [`Load`] of a real device: a gemm's matrices on the host or a GPU, and the checks of its
//! results.

use super::action::{DISTINCT_PROBLEMS, Data, Gemm, Stored};
use super::executor::{Call, Executor, Gpu, Host, Multiplies, Real};
use super::trial::{Load, Phase};
use anyhow::{Result, ensure};
use ferroblas_device::{Device, DeviceId, Products};
use ferroblas_host::{ElementType, bf16, f16};
use ferroblas_testkit::{Generator, Matrix, Pattern, check::Product};

/// For an `f16` result, A and B are scaled so that no entry of `alpha A B` exceeds this. The sum of
/// a burst then stays finite.
const MAX_F16_PRODUCT: f64 = 4096.0;

/// A gemm with inputs of type `I` and an output of type `O`.
struct Matrices<I: Real, O: Real, E: Executor> {
    executor: E,
    gemm: Gemm,
    /// A and B, on the host.
    host_inputs: [Vec<I>; 2],
    /// The initial value of C, on the host.
    host_c: Vec<O>,
    /// The copies of A and B that the products rotate through.
    inputs: Vec<[E::Array<I>; 2]>,
    /// The index in `inputs` of the copy that the next product uses.
    next_copy: usize,
    initial_c: E::Array<O>,
    c: E::Array<O>,
    /// The result that a burst must give, indexed by [`Phase`].
    expected: [E::Array<O>; 2],
}

/// Opens a device, and generates and uploads the matrices of `gemm`.
pub fn new(id: DeviceId, gemm: &Gemm) -> Result<Box<dyn Load>> {
    macro_rules! on {
        ($executor:expr) => {
            match (gemm.input, gemm.output) {
                (ElementType::F64, _) => Matrices::<f64, f64, _>::boxed($executor, gemm),
                (ElementType::F32, _) => Matrices::<f32, f32, _>::boxed($executor, gemm),
                (ElementType::F16, ElementType::F16) => {
                    Matrices::<f16, f16, _>::boxed($executor, gemm)
                }
                (ElementType::F16, _) => Matrices::<f16, f32, _>::boxed($executor, gemm),
                (_, ElementType::Bf16) => Matrices::<bf16, bf16, _>::boxed($executor, gemm),
                _ => Matrices::<bf16, f32, _>::boxed($executor, gemm),
            }
        };
    }
    if id == DeviceId::Host {
        return on!(Host);
    }
    let queue = Device::open(id)?.queue()?;
    queue.set_products(if gemm.vendor { Products::Vendor } else { Products::Own })?;
    queue.allow_tf32(gemm.tf32);
    let gpu = Gpu { mismatch_flag: queue.zeros(1)?, queue };
    on!(gpu)
}

/// Generates one operand's batch, with every entry multiplied by `scale`. The padding is zero.
fn generate<T: Real>(gemm: &Gemm, stored: Stored, seed: u64, scale: f64) -> Vec<T> {
    let pattern = if gemm.data == Data::Sines { Pattern::Trigonometric } else { Pattern::Uniform };
    let mut generator = Generator::new(seed, pattern);
    let mut array = vec![T::default(); stored.len];
    for problem in 0..gemm.batch {
        let start = problem * stored.stride;
        if let Some(earlier) = problem.checked_sub(DISTINCT_PROBLEMS) {
            let source = earlier * stored.stride;
            array.copy_within(source..source + stored.stride, start);
            continue;
        }
        for column in array[start..].chunks_mut(stored.leading).take(stored.cols) {
            let values = generator.general::<f64>(stored.rows, 1);
            for (to, &x) in column.iter_mut().zip(values.entries()) {
                // `x` lies between -0.5 and 0.5, so the integers go up to 10.
                let x = if gemm.data == Data::Integers {
                    (20.0 * x.abs()).ceil().copysign(x)
                } else {
                    x
                };
                // The host's error bound assumes exact inputs. Rounding through `f16` leaves only
                // the 10 mantissa bits that TF32 keeps.
                *to = T::of(scale * if gemm.tf32 { f16::from_f64(x).into() } else { x }, 0.0);
            }
        }
    }
    array
}

/// Copies one problem's matrix out of a batch.
fn matrix<T: Real>(array: &[T], stored: Stored, problem: usize) -> Matrix<T> {
    let entries = &array[problem * stored.stride..];
    Matrix::from_fn(stored.rows, stored.cols, |row, col| entries[col * stored.leading + row])
}

/// The power of two by which both A and B are scaled to stay within [`MAX_F16_PRODUCT`]. It is one
/// for every other output type.
fn input_scale(gemm: &Gemm) -> f64 {
    let [_, _, k] = gemm.sizes();
    let max_term = if gemm.data == Data::Integers { 100.0 } else { 1.0 };
    let excess = gemm.alpha.abs() * k as f64 * max_term / MAX_F16_PRODUCT;
    let halvings =
        if gemm.output == ElementType::F16 { excess.log2().ceil().max(0.0) } else { 0.0 };
    (-(halvings / 2.0).ceil()).exp2()
}

impl<I: Real, O: Real, E: Multiplies<I, O> + 'static> Matrices<I, O, E> {
    fn boxed(executor: E, gemm: &Gemm) -> Result<Box<dyn Load>> {
        let [a, b, c] = gemm.stored();
        let scale = input_scale(gemm);
        let host_inputs = [generate(gemm, a, 1, scale), generate(gemm, b, 2, scale)];
        let host_c = generate(gemm, c, 3, 1.0 / gemm.beta.abs().max(1.0));
        let copy = |_| Ok([executor.array(&host_inputs[0])?, executor.array(&host_inputs[1])?]);
        let inputs = (0..gemm.copies()).map(copy).collect::<Result<_>>()?;
        Ok(Box::new(Self {
            initial_c: executor.array(&host_c)?,
            c: executor.array(&host_c)?,
            expected: [executor.array(&host_c)?, executor.array(&host_c)?],
            executor,
            gemm: gemm.clone(),
            host_inputs,
            host_c,
            inputs,
            next_copy: 0,
        }))
    }

    /// Says which entry of C is at `index` in its array.
    fn locate(&self, index: usize) -> String {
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

impl<I: Real, O: Real, E: Multiplies<I, O> + 'static> Load for Matrices<I, O, E> {
    fn upload(&mut self) -> Result<u64> {
        let [a, b] = &self.host_inputs;
        let c = &self.host_c;
        let [to_a, to_b] = &mut self.inputs[self.next_copy];
        self.executor.write(a, to_a)?;
        self.executor.write(b, to_b)?;
        self.executor.write(c, &mut self.initial_c)?;
        self.executor.sync()?;
        Ok(((a.len() + b.len()) * size_of::<I>() + c.len() * size_of::<O>()) as u64)
    }

    fn restore(&mut self) -> Result<()> {
        self.executor.copy(&self.initial_c, &mut self.c)?;
        self.executor.sync()
    }

    fn multiply(&mut self, calls: u64) -> Result<()> {
        let Gemm { alpha, beta, ops, batch, .. } = self.gemm;
        let stored = self.gemm.stored();
        for index in 0..calls {
            // Every second product negates alpha to cancel the one before it, so that C does not
            // grow. The last product never does, so the result always depends on A and B.
            let cancels = beta > 0.0 && index % 2 == 1 && index + 1 < calls;
            let alpha = if cancels { -alpha } else { alpha };
            let call = Call { alpha, beta, ops, stored, batch };
            self.executor.gemm(&call, &self.inputs[self.next_copy], &mut self.c)?;
            self.next_copy = (self.next_copy + 1) % self.inputs.len();
        }
        self.executor.sync()
    }

    fn verify(&mut self) -> Result<Option<String>> {
        let got = self.executor.read(&self.c)?;
        let gemm = &self.gemm;
        let stored = gemm.stored();
        for first in 0..gemm.batch.min(DISTINCT_PROBLEMS) {
            let [a, b] =
                [0, 1].map(|at| matrix(&self.host_inputs[at], stored[at], first).op(gemm.ops[at]));
            let old = matrix(&self.host_c, stored[2], first);
            let want = Product::new(gemm.alpha, &a, &b).plus(gemm.beta, &old);
            for problem in (first..gemm.batch).step_by(DISTINCT_PROBLEMS) {
                if let Err(mismatch) = want.check(&matrix(&got, stored[2], problem)) {
                    return Ok(Some(format!("problem {problem}: {mismatch}")));
                }
            }
        }
        Ok(None)
    }

    fn save_expected(&mut self, phase: Phase) -> Result<()> {
        let is_finite = self.executor.read(&self.c)?.iter().all(|entry| entry.widen().is_finite());
        ensure!(is_finite, "a burst's result is not finite; if alpha or beta is large, lower it");
        self.executor.copy(&self.c, &mut self.expected[phase as usize])
    }

    fn compare(&mut self, phase: Phase) -> Result<Option<String>> {
        if !self.executor.differ(&self.c, &self.expected[phase as usize])? {
            return Ok(None);
        }
        let got = self.executor.read(&self.c)?;
        let want = self.executor.read(&self.expected[phase as usize])?;
        let mut wrong = (0..got.len()).filter(|&at| got[at].bits() != want[at].bits());
        Ok(Some(match wrong.next() {
            None => "the device found a difference that the host did not".into(),
            Some(at) => format!(
                "{} is {:e} and was {:e} (bits {:#x} differ); wrong entries: {}",
                self.locate(at),
                got[at].widen(),
                want[at].widen(),
                got[at].bits() ^ want[at].bits(),
                1 + wrong.count()
            ),
        }))
    }

    fn flip_bits(&mut self, entries: usize) -> Result<()> {
        let mut c = self.executor.read(&self.c)?;
        let Stored { rows, cols, leading, .. } = self.gemm.stored()[2];
        // Start inside the first matrix, away from its edges, and wrap around.
        let start = rows * (cols / 2) + rows / 3;
        let positions = (0..rows * cols).map(|at| (start + at) % (rows * cols));
        for at in positions.take(entries).map(|at| at / rows * leading + at % rows) {
            c[at] = c[at].flipped();
        }
        self.executor.write(&c, &mut self.c)
    }
}
