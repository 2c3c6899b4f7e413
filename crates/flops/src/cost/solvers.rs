//! The models of the solvers. They count the unblocked algorithms, whatever more a blocked one
//! does. A square root counts as a division. Pivot searches, pivots and taus are left out.

use super::{Count, ONE, TWO, Work, ZERO, count, triangle};
use crate::Call;
use ferroblas_types::Diag;

/// The sum of `(a + i) (b + i)` for `i` under `terms`.
fn sum_of_products(a: Count, b: Count, terms: Count) -> Count {
    let squares = triangle(terms - ONE) * (TWO * terms - ONE) / count(3);
    terms * a * b + (a + b) * triangle(terms - ONE) + squares
}

/// The sum of `a + i` for `i` under `terms`.
fn sum(a: Count, terms: Count) -> Count {
    terms * a + triangle(terms - ONE)
}

/// The sum of `triangle(i)` for `i` under `n`.
fn tetrahedron(n: Count) -> Count {
    triangle(n) * (n - ONE) / count(3)
}

impl Work {
    fn dividing(self, divisions: Count) -> Self {
        Self { divisions, ..self }
    }

    /// This work, and then `next`, whose inputs are this one's output.
    fn then(self, next: Self) -> Self {
        Self {
            multiplications: self.multiplications + next.multiplications,
            divisions: self.divisions + next.divisions,
            additions: self.additions + next.additions,
            output: self.output + next.output,
            ..self
        }
    }
}

fn lu(m: Count, n: Count) -> Work {
    let steps = m.min(n);
    Work::multiply_adds(sum_of_products(m - steps, n - steps, steps), ZERO, m * n)
        .dividing(sum(m - steps, steps))
}

pub fn getrf(call: &Call) -> Work {
    lu(count(call.m), count(call.n))
}

pub fn getrs(call: &Call) -> Work {
    let [_, n, k] = call.mnk();
    Work::multiply_adds(n * (n - ONE) * k, n * n, n * k).dividing(n * k).unless_output_is_empty()
}

pub fn gesv(call: &Call) -> Work {
    lu(count(call.n), count(call.n)).then(getrs(call))
}

pub fn laswp(call: &Call) -> Work {
    Work { output: TWO * count(call.k) * count(call.n), ..Work::default() }
}

/// A solve for each column of the identity, which skips the zeros.
pub fn trtri(call: &Call) -> Work {
    let n = count(call.n);
    match call.diag {
        Diag::Unit => Work::multiply_adds(tetrahedron(n), ZERO, triangle(n - ONE)),
        Diag::NonUnit => {
            Work::multiply_adds(tetrahedron(n), ZERO, triangle(n)).dividing(triangle(n))
        }
    }
}

/// The inverse of U, and a solve with L for each of its rows.
pub fn getri(call: &Call) -> Work {
    let n = count(call.n);
    Work::multiply_adds(tetrahedron(n) + n * triangle(n - ONE), ZERO, n * n).dividing(triangle(n))
}

pub fn potrf(call: &Call) -> Work {
    let n = count(call.n);
    Work::multiply_adds(tetrahedron(n), ZERO, triangle(n)).dividing(triangle(n))
}

pub fn potrs(call: &Call) -> Work {
    let [_, n, k] = call.mnk();
    let work = Work::multiply_adds(n * (n - ONE) * k, triangle(n), n * k);
    work.dividing(TWO * n * k).unless_output_is_empty()
}

pub fn posv(call: &Call) -> Work {
    potrf(call).then(potrs(call))
}

/// The multiply-adds that apply `count` reflectors, the first of length `len`, to one vector. One
/// of length `l` takes `2 l - 1`.
fn reflections(len: Count, count: Count) -> Count {
    TWO * sum(len - count + ONE, count) - count
}

/// The same, if the last reflector is applied to `vectors` and each earlier one to one more.
fn growing_reflections(len: Count, count: Count, vectors: Count) -> Count {
    TWO * sum_of_products(len - count + ONE, vectors, count) - sum(vectors, count)
}

/// Making a reflector of length `l` takes `l` multiply-adds, `l` divisions and a square root.
fn qr(m: Count, n: Count) -> Work {
    let steps = m.min(n);
    let lengths = sum(m - steps + ONE, steps);
    Work::multiply_adds(lengths + growing_reflections(m, steps, n - steps), ZERO, m * n)
        .dividing(lengths + steps)
}

pub fn geqrf(call: &Call) -> Work {
    qr(count(call.m), count(call.n))
}

pub fn unmqr(call: &Call) -> Work {
    let (order, vectors) = call.sided();
    let k = count(call.k).min(order);
    let work =
        Work::multiply_adds(reflections(order, k) * vectors, sum(order - k, k), order * vectors);
    if k == ZERO { Work::default() } else { work.unless_output_is_empty() }
}

/// Each reflector is applied to the columns of the identity from its own on.
pub fn ungqr(call: &Call) -> Work {
    let [m, n, k] = call.mnk();
    let k = k.min(m).min(n);
    Work::multiply_adds(growing_reflections(m, k, n - k + ONE), ZERO, m * n)
}

pub fn gels(call: &Call) -> Work {
    let [m, n, k] = call.mnk();
    let (long, short) = (m.max(n), m.min(n));
    let terms = (reflections(long, short) + triangle(short - ONE)) * k;
    qr(long, short).then(Work::multiply_adds(terms, ZERO, long * k).dividing(short * k))
}
