//! The models: how many operations and bytes each routine takes.

use crate::{Call, Routine::*};
use core::num::Saturating;
use ferroblas_types::{Diag, Op, Side};

/// The work in a call. Counts are exact, or `u128::MAX` for sizes that no memory could hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// Multiplications and divisions of elements.
    pub multiplications: u128,
    /// Additions of elements. For iamax and iamin, comparisons.
    pub additions: u128,
    /// Operations on real numbers.
    pub flops: u128,
    /// The least memory traffic: each input read once, and an output read, if the routine can
    /// read it, and written once.
    pub bytes: u128,
}

/// Never overflows, and never goes under zero.
type Count = Saturating<u128>;

const ZERO: Count = Saturating(0);
const ONE: Count = Saturating(1);
const TWO: Count = Saturating(2);

fn count(size: usize) -> Count {
    Saturating(size as u128)
}

/// The entries of a triangle with its diagonal.
fn triangle(n: Count) -> Count {
    n * (n + ONE) / TWO
}

/// The entries of an `m` by `n` matrix that are within a band.
fn band(m: Count, n: Count, below: Count, above: Count) -> Count {
    // What is cut off at a corner is a triangle, less the part of that outside the matrix.
    let corner = |along: Count, across: Count, width: Count| {
        triangle(along - width - ONE) - triangle(along - width - ONE - across)
    };
    m * n - corner(m, n, below) - corner(n, m, above)
}

impl Call {
    /// The work in the call.
    pub fn cost(&self) -> Cost {
        let (multiplications, additions, read, written) = self.elements();
        let n = count(self.n);
        let flops = match self.routine {
            _ if !self.element.is_complex() => multiplications + additions,
            // These work on the parts apart, or multiply them by real numbers.
            Asum | Iamax | Iamin => additions + n,
            Nrm2 => TWO * multiplications + additions + n,
            Rot | ScalReal => TWO * (multiplications + additions),
            _ => count(6) * multiplications + TWO * additions,
        };
        let bytes = read * count(self.element.size()) + written * count(self.output.size());
        let [multiplications, additions, flops, bytes] =
            [multiplications, additions, flops, bytes].map(|each| (each * count(self.batch)).0);
        Cost { multiplications, additions, flops, bytes }
    }

    /// Multiplications, additions, elements of the inputs, and transfers of the output's elements.
    fn elements(&self) -> (Count, Count, Count, Count) {
        let [m, n, k] = [self.m, self.n, self.k].map(count);
        let (order, other) = if self.side == Side::Left { (m, n) } else { (n, m) };
        let ones = |order: Count| if self.diag == Diag::Unit { order } else { ZERO };
        // The stored entries of a Level 2 routine's matrix.
        let stored = match self.routine {
            Gemv | Ger | Geru => m * n,
            Gbmv => band(m, n, count(self.kl), count(self.ku)),
            Sbmv | Hbmv | Tbmv | Tbsv => band(n, n, k, ZERO),
            _ => triangle(n),
        };
        match self.routine {
            Rotg | Rotmg => (ZERO, ZERO, ZERO, ZERO),
            Asum | Iamax | Iamin => (ZERO, n - ONE, n, ZERO),
            Nrm2 => (n, n - ONE, n, ZERO),
            Dot | Dotu | Dsdot => (n, n - ONE, TWO * n, ZERO),
            Sdsdot => (n, n, TWO * n, ZERO),
            Axpy | Axpby => (n, n, n, TWO * n),
            Copy => (ZERO, ZERO, n, n),
            Swap => (ZERO, ZERO, ZERO, count(4) * n),
            Scal | ScalReal => (n, ZERO, ZERO, TWO * n),
            Rot | Rotm => (count(4) * n, TWO * n, ZERO, count(4) * n),

            Gemv | Gbmv => {
                let (x, y) = if self.op_a == Op::NoTrans { (n, m) } else { (m, n) };
                (stored, stored, stored + x, TWO * y)
            }
            Symv | Sbmv | Spmv | Hemv | Hbmv | Hpmv => {
                (TWO * stored - n, TWO * stored - n, stored + n, TWO * n)
            }
            Trmv | Tbmv | Tpmv | Trsv | Tbsv | Tpsv => {
                (stored - ones(n), stored - n, stored - ones(n), TWO * n)
            }
            Ger | Geru => (stored, stored, m + n, TWO * stored),
            Syr | Spr | Her | Hpr => (stored, stored, n, TWO * stored),
            Syr2 | Spr2 | Her2 | Hpr2 => (TWO * stored, TWO * stored, TWO * n, TWO * stored),

            Gemm => (m * n * k, m * n * k, (m + n) * k, TWO * m * n),
            Gemmtr => (k * stored, k * stored, TWO * n * k, TWO * stored),
            Syrk | Herk => (k * stored, k * stored, n * k, TWO * stored),
            Syr2k | Her2k => (TWO * k * stored, TWO * k * stored, TWO * n * k, TWO * stored),
            Symm | Hemm => (order * m * n, order * m * n, triangle(order) + m * n, TWO * m * n),
            Trmm | Trsm => {
                let entries = triangle(order) - ones(order);
                (other * entries, other * triangle(order - ONE), entries, TWO * m * n)
            }
            Geam => (ZERO, m * n, TWO * m * n, m * n),
            Dgmm => (m * n, ZERO, m * n + order, m * n),
        }
    }
}
