//! The models: how many operations and bytes each routine takes.

use crate::{Call, Rotation, Routine::*, Scaling};
use core::num::Saturating;
use ferroblas_types::{Diag, Op, Side};

/// The work in a call. Counts are exact, or `u128::MAX` for sizes that no memory could hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// Multiplications of elements.
    pub multiplications: u128,
    /// Divisions of elements.
    pub divisions: u128,
    /// Additions of elements. For iamax and iamin, comparisons.
    pub additions: u128,
    /// Operations on real numbers.
    pub flops: u128,
    /// The least memory traffic of the arrays: each entry that is needed read once, and each
    /// entry of the output written once.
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

/// The entries that a routine's terms read, those of its output, and whether it reads those.
struct Entries {
    inputs: Count,
    output: Count,
    updates: bool,
}

impl Call {
    /// The work in the call.
    pub fn cost(&self) -> Cost {
        let ([multiplications, divisions, additions], entries) = self.unless_idle();
        let n = count(self.n);
        let flops = match self.routine {
            _ if !self.element.is_complex() => multiplications + divisions + additions,
            // These work on the parts apart, or multiply them by real numbers.
            Asum | Iamax | Iamin => additions + n,
            Nrm2 => count(3) * multiplications + additions,
            Rot if self.rotation == Rotation::ComplexSine => count(20) * n,
            Rot | Rotm | ScalReal => TWO * (multiplications + additions),
            Rotg => count(20),
            _ => count(6) * multiplications + count(11) * divisions + TWO * additions,
        };
        let transfers = if entries.updates { TWO * entries.output } else { entries.output };
        let bytes =
            entries.inputs * count(self.element.size()) + transfers * count(self.output.size());
        let [multiplications, divisions, additions, flops, bytes] =
            [multiplications, divisions, additions, flops, bytes]
                .map(|each| (each * count(self.batch)).0);
        Cost { multiplications, divisions, additions, flops, bytes }
    }

    /// `elements`, less what is left undone when there is nothing to add to the output.
    fn unless_idle(&self) -> ([Count; 3], Entries) {
        let (operations, entries) = self.elements();
        let scales_only = match self.routine {
            Scal | ScalReal | Geam => false,
            Trmm | Trsm if self.alpha == Scaling::Zero => {
                return ([ZERO; 3], Entries { inputs: ZERO, updates: false, ..entries });
            }
            Trmv | Tbmv | Tpmv | Trsv | Tbsv | Tpsv | Trmm | Trsm | Dgmm => entries.output == ZERO,
            Axpy | Axpby => self.alpha == Scaling::Zero,
            _ if self.routine.level() == 1 => false,
            _ => self.alpha == Scaling::Zero || operations[0] == ZERO,
        };
        if !scales_only {
            return (operations, entries);
        }
        let scales = self.routine.has_beta() && self.beta != Scaling::One;
        let output = if scales { entries.output } else { ZERO };
        ([ZERO; 3], Entries { inputs: ZERO, output, ..entries })
    }

    /// The multiplications, divisions and additions of elements, and the entries of the arrays.
    fn elements(&self) -> ([Count; 3], Entries) {
        let [m, n, k] = [self.m, self.n, self.k].map(count);
        let (order, other) = if self.side == Side::Left { (m, n) } else { (n, m) };
        // The stored entries of a Level 2 routine's matrix, or of a triangular result.
        let stored = match self.routine {
            Gemv | Ger | Geru => m * n,
            Gbmv => band(m, n, count(self.kl), count(self.ku)),
            Sbmv | Hbmv | Tbmv | Tbsv => band(n, n, k, ZERO),
            _ => triangle(n),
        };
        let sums = |terms: Count| [terms, ZERO, terms];
        // A triangle with `entries`, applied to so many vectors.
        let triangular = |order: Count, entries: Count, vectors: Count| {
            let beside = entries - order;
            let diagonal = if self.diag == Diag::Unit { ZERO } else { order };
            let operations = match self.routine {
                Trmv | Tbmv | Tpmv | Trmm => [beside + diagonal, ZERO, beside],
                _ => [beside, diagonal, beside],
            };
            (operations.map(|each| each * vectors), beside + diagonal, order * vectors)
        };
        let (operations, inputs, output) = match self.routine {
            Rotg if self.element.is_complex() => ([4, 3, 1].map(count), ZERO, ZERO),
            Rotg => ([2, 2, 1].map(count), ZERO, ZERO),
            Rotmg => ([6, 4, 1].map(count), ZERO, ZERO),
            Asum | Iamax | Iamin => ([ZERO, ZERO, n - ONE], n, ZERO),
            Nrm2 => ([n, ZERO, n - ONE], n, ZERO),
            Dot | Dotu | Dsdot => ([n, ZERO, n - ONE], TWO * n, ZERO),
            Sdsdot => (sums(n), TWO * n, ZERO),
            Axpy | Axpby => (sums(n), n, n),
            Copy => ([ZERO; 3], n, n),
            Swap => ([ZERO; 3], ZERO, TWO * n),
            Scal | ScalReal => ([n, ZERO, ZERO], ZERO, n),
            Rotm if self.rotation == Rotation::Identity => ([ZERO; 3], ZERO, ZERO),
            Rotm if self.rotation == Rotation::UnitPair => (sums(TWO * n), ZERO, TWO * n),
            Rot | Rotm => ([count(4) * n, ZERO, TWO * n], ZERO, TWO * n),

            Gemv | Gbmv => {
                // A band may not reach the last columns, whose entries of x are then not needed.
                let (x, y, reach) = match self.op_a {
                    Op::NoTrans => (n, m, m + count(self.ku)),
                    _ => (m, n, n + count(self.kl)),
                };
                (sums(stored), stored + if self.routine == Gbmv { x.min(reach) } else { x }, y)
            }
            Symv | Sbmv | Spmv | Hemv | Hbmv | Hpmv => (sums(stored + (stored - n)), stored + n, n),
            Trmv | Tbmv | Tpmv | Trsv | Tbsv | Tpsv => triangular(n, stored, ONE),
            Ger | Geru => (sums(stored), m + n, stored),
            Syr | Spr | Her | Hpr => (sums(stored), n, stored),
            Syr2 | Spr2 | Her2 | Hpr2 => (sums(TWO * stored), TWO * n, stored),

            Gemm => (sums(m * n * k), (m + n) * k, m * n),
            Gemmtr => (sums(k * stored), TWO * n * k, stored),
            Syrk | Herk => (sums(k * stored), n * k, stored),
            Syr2k | Her2k => (sums(TWO * k * stored), TWO * n * k, stored),
            Symm | Hemm => (sums(order * m * n), triangle(order) + m * n, m * n),
            Trmm | Trsm => triangular(order, triangle(order), other),
            Geam => {
                let terms = [self.alpha, self.beta].into_iter().filter(|&s| s != Scaling::Zero);
                let terms = count(terms.count());
                ([ZERO, ZERO, (terms - ONE) * (m * n)], terms * (m * n), m * n)
            }
            Dgmm => ([m * n, ZERO, ZERO], m * n + order, m * n),
        };
        let updates = match self.routine {
            Copy | Geam | Dgmm => false,
            routine => !routine.has_beta() || self.beta != Scaling::Zero,
        };
        (operations, Entries { inputs, output, updates })
    }
}
