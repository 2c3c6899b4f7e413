//! The few things that a load needs of the host or of a GPU.

use super::action::Stored;
use anyhow::Result;
use ferroblas_device::{self as device, Buffer, Queue, internal::mark_if_different};
use ferroblas_host::{self as host, Layout::ColMajor, Op, bf16, f16};
use ferroblas_testkit::Value;

pub trait Real: Value<Wide = f64> {
    fn bits(self) -> u64;
    /// With the lowest bit changed.
    fn flipped(self) -> Self;
}

macro_rules! reals {
    ($($type:ty),+) => {$(
        impl Real for $type {
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            fn flipped(self) -> Self {
                Self::from_bits(self.to_bits() ^ 1)
            }
        }
    )+};
}
reals!(f16, bf16, f32, f64);

/// The arguments of a product, but for its arrays.
pub struct Call {
    pub scalars: [f64; 2],
    pub ops: [Op; 2],
    pub stored: [Stored; 3],
    pub batch: usize,
}

pub trait Memory {
    type Array<T: Real>;
    fn array<T: Real>(&self, data: &[T]) -> Result<Self::Array<T>>;
    fn write<T: Real>(&self, from: &[T], to: &mut Self::Array<T>) -> Result<()>;
    fn read<T: Real>(&self, from: &Self::Array<T>) -> Result<Vec<T>>;
    fn copy<T: Real>(&self, from: &Self::Array<T>, to: &mut Self::Array<T>) -> Result<()>;
    fn differ<T: Real>(&mut self, a: &Self::Array<T>, b: &Self::Array<T>) -> Result<bool>;
    fn sync(&self) -> Result<()>;
}

pub trait Multiplies<I: Real, O: Real>: Memory {
    fn gemm(
        &self,
        call: &Call,
        factors: &[Self::Array<I>; 2],
        c: &mut Self::Array<O>,
    ) -> Result<()>;
}

pub struct Host;

impl Memory for Host {
    type Array<T: Real> = Vec<T>;
    fn array<T: Real>(&self, data: &[T]) -> Result<Vec<T>> {
        Ok(data.to_vec())
    }
    fn write<T: Real>(&self, from: &[T], to: &mut Vec<T>) -> Result<()> {
        to.copy_from_slice(from);
        Ok(())
    }
    fn read<T: Real>(&self, from: &Vec<T>) -> Result<Vec<T>> {
        Ok(from.clone())
    }
    fn copy<T: Real>(&self, from: &Vec<T>, to: &mut Vec<T>) -> Result<()> {
        self.write(from, to)
    }
    fn differ<T: Real>(&mut self, a: &Vec<T>, b: &Vec<T>) -> Result<bool> {
        Ok(a.iter().zip(b).fold(0, |changed, (a, b)| changed | (a.bits() ^ b.bits())) != 0)
    }
    fn sync(&self) -> Result<()> {
        Ok(())
    }
}

pub struct Gpu {
    pub queue: Queue,
    /// One number, which stays zero while arrays are equal.
    pub mark: Buffer<f32>,
}

impl Memory for Gpu {
    type Array<T: Real> = Buffer<T>;
    fn array<T: Real>(&self, data: &[T]) -> Result<Buffer<T>> {
        Ok(self.queue.upload(data)?)
    }
    fn write<T: Real>(&self, from: &[T], to: &mut Buffer<T>) -> Result<()> {
        Ok(self.queue.write(from, to)?)
    }
    fn read<T: Real>(&self, from: &Buffer<T>) -> Result<Vec<T>> {
        Ok(self.queue.download(from)?)
    }
    fn copy<T: Real>(&self, from: &Buffer<T>, to: &mut Buffer<T>) -> Result<()> {
        let (len, from) = (from.len(), device::MatRef::col_major(from, from.len(), 1)?);
        Ok(self.queue.copy_matrix(from, device::MatMut::col_major(to, len, 1)?)?)
    }
    fn differ<T: Real>(&mut self, a: &Buffer<T>, b: &Buffer<T>) -> Result<bool> {
        mark_if_different(&self.queue, a, b, &mut self.mark)?;
        let differs = self.queue.download(&self.mark)? != [0.0];
        if differs {
            self.queue.write(&[0.0], &mut self.mark)?;
        }
        Ok(differs)
    }
    fn sync(&self) -> Result<()> {
        Ok(self.queue.sync()?)
    }
}

/// Calls a batched gemm of the crate `$of`.
macro_rules! gemm {
    ($of:ident, $call:ident, $factors:ident, $c:ident, $sum:ty, $($gemm:tt)+) => {{
        let [a, b] = [0, 1].map(|at| {
            let Stored { rows, cols, leading, stride, .. } = $call.stored[at];
            $of::BatchRef::new(&$factors[at], ColMajor, rows, cols, leading, stride, $call.batch)
                .map(|batch| batch.op($call.ops[at]))
        });
        let Stored { rows, cols, leading, stride, .. } = $call.stored[2];
        let [alpha, beta] = $call.scalars;
        let c = $of::BatchMut::new($c, ColMajor, rows, cols, leading, stride, $call.batch)?;
        Ok($($gemm)+(alpha as $sum, a?, b?, beta as $sum, c)?)
    }};
}

macro_rules! products {
    ($($input:ty => $output:ty: $gemm:ident in $sum:ty),+) => {$(
        impl Multiplies<$input, $output> for Host {
            fn gemm(
                &self, call: &Call, factors: &[Vec<$input>; 2], c: &mut Vec<$output>
            ) -> Result<()> {
                gemm!(host, call, factors, c, $sum, host::batch::$gemm)
            }
        }

        impl Multiplies<$input, $output> for Gpu {
            fn gemm(
                &self, call: &Call, factors: &[Buffer<$input>; 2], c: &mut Buffer<$output>
            ) -> Result<()> {
                gemm!(device, call, factors, c, $sum, self.queue.batch().$gemm)
            }
        }
    )+};
}

products! {
    f64 => f64: gemm in f64,
    f32 => f32: gemm in f32,
    f16 => f16: gemm_mixed in f32,
    f16 => f32: gemm_mixed in f32,
    bf16 => bf16: gemm_mixed in f32,
    bf16 => f32: gemm_mixed in f32
}
