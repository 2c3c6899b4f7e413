//! A factorisation as a call of cuSOLVER, or of cuBLAS where that has the batch.

use super::vendor::VendorCalls;
use super::{Form, Problem, mirror::Mirror};
use crate::bench::cublas::Cublas;
use anyhow::{Context, Result};
use ferroblas_device::Uplo;
use ferroblas_flops::Routine::{Geqrf, Getrf, Potrf};

impl Problem {
    /// `None` for the solvers other than getrf, potrf and geqrf, and for a batch of getrf that is
    /// not square.
    pub fn vendor_solver(
        &self,
        cublas: &Cublas,
        mirrors: &[Box<dyn Mirror>],
    ) -> Result<Option<VendorCalls>> {
        let (routine, count, layout) = (self.call.routine, self.call.batch, self.slots[0].layout());
        let is_batch = self.form != Form::Single;
        let (m, n, lda) = (layout.rows, layout.cols, layout.step as usize);
        if !matches!(routine, Getrf | Potrf | Geqrf) || is_batch && routine == Getrf && m != n {
            return Ok(None);
        }
        let name = routine.name(self.call.element).to_string();
        let uplo = usize::from(self.singles[0].case.uplo == Uplo::Upper);
        let [a, per_step] = [0, mirrors.len() - 1].map(|index| mirrors[index].address());
        let mut buffers = vec![cublas.queue.zeros::<f64>(count)?];
        let info = buffers[0].as_raw() as usize;
        let mut table = |index: usize| {
            buffers.push(self.table_of_addresses(cublas, mirrors, index)?);
            anyhow::Ok(buffers[buffers.len() - 1].as_raw() as usize)
        };
        let batched = format!("{name}Batched");
        let (symbol, words) = match routine {
            Getrf if is_batch => (
                cublas.symbol(&batched),
                vec![cublas.handle, n, table(0)?, lda, per_step, info, count],
            ),
            Geqrf if is_batch => {
                // This `info` is on the host, and must outlive the calls.
                let info = std::ptr::from_mut(Box::leak(Box::new(0i32))).expose_provenance();
                (
                    cublas.symbol(&batched),
                    vec![cublas.handle, m, n, table(0)?, lda, table(1)?, info, count],
                )
            }
            Potrf if is_batch => {
                let cusolver = cublas.cusolver()?;
                (
                    cusolver.symbol(&batched),
                    vec![cusolver.handle, uplo, n, table(0)?, lda, info, count],
                )
            }
            _ => {
                let cusolver = cublas.cusolver()?;
                let matrix = [cusolver.handle, if routine == Potrf { uplo } else { m }, n, a, lda];
                let query =
                    cusolver.symbol(&format!("{name}_bufferSize")).context("it is no cuSOLVER")?;
                let mut len = 0i32;
                // SAFETY: each of the three queries takes the matrix, and the place for its answer.
                unsafe { query.call(&[&matrix[..], &[&raw mut len as usize]].concat()) }?;
                let len = len as usize;
                buffers.push(
                    cublas.queue.zeros((len * layout.element.size()).div_ceil(size_of::<f64>()))?,
                );
                let work = buffers[1].as_raw() as usize;
                let rest = match routine {
                    Getrf => vec![work, per_step, info],
                    Potrf => vec![work, len, info],
                    _ => vec![per_step, work, len, info],
                };
                (cusolver.symbol(&name), [&matrix[..], &rest].concat())
            }
        };
        symbol.map(|symbol| self.calls_of(cublas, symbol, vec![words], buffers)).transpose()
    }
}
