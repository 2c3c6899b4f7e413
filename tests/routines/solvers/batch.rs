//! A batch gives each problem the bits and the outcome of a single call.

use ferroblas_host::with_threads;
use ferroblas_solvers::{
    self as single, BatchMut, BatchRef, Diag, Direction, MatMut, MatRef, Op, Side, Uplo,
};
use ferroblas_solvers::{Outcome, Result, batch};
use ferroblas_testkit::{Generator, Pattern};
use ferroblas_tests::on_every_machine;

const N: usize = 21;
const COUNT: usize = 40;
/// The problem whose matrix has a row and a column of zeros.
const SINGULAR: usize = 17;

/// The arrays of one problem, or of all.
#[derive(Clone, PartialEq)]
struct Arrays {
    a: Vec<f64>,
    b: Vec<f64>,
    tau: Vec<f64>,
    pivots: Vec<usize>,
}

fn problem(index: usize) -> Arrays {
    let mut generator = Generator::new(index as u64, Pattern::Uniform);
    let mut a = generator.symmetric::<f64>(N);
    for k in 0..N {
        a[(k, k)] += N as f64;
        if index == SINGULAR {
            (a[(k, 5)], a[(5, k)]) = (0.0, 0.0);
        }
    }
    let mut numbers = |len| generator.general::<f64>(len, 1).entries().to_vec();
    let pivots = (0..N).map(|row| row.max((row * 5 + index) % N)).collect();
    Arrays { a: a.entries().to_vec(), b: numbers(N * 3), tau: numbers(N), pivots }
}

/// All problems' arrays, one after another.
fn joined(problems: &[Arrays]) -> Arrays {
    Arrays {
        a: problems.iter().flat_map(|it| it.a.clone()).collect(),
        b: problems.iter().flat_map(|it| it.b.clone()).collect(),
        tau: problems.iter().flat_map(|it| it.tau.clone()).collect(),
        pivots: problems.iter().flat_map(|it| it.pivots.clone()).collect(),
    }
}

/// A routine's result, as an outcome for each of `count` problems.
trait Outcomes {
    fn each(self, count: usize) -> Vec<Outcome>;
}

impl Outcomes for () {
    fn each(self, count: usize) -> Vec<Outcome> {
        vec![Ok(()); count]
    }
}

impl Outcomes for Outcome {
    fn each(self, _: usize) -> Vec<Outcome> {
        vec![self]
    }
}

impl Outcomes for batch::Outcomes {
    fn each(self, count: usize) -> Vec<Outcome> {
        self.map_or_else(|broken| broken.outcomes().to_vec(), |()| ().each(count))
    }
}

/// Returns the problems that broke down.
fn compare<One: Outcomes, All: Outcomes>(
    one: impl Fn(&mut Arrays) -> Result<One>,
    all: impl Fn(&mut Arrays) -> Result<All>,
) -> Vec<usize> {
    let mut problems: Vec<_> = (0..COUNT).map(problem).collect();
    let mut whole = joined(&problems);
    let outcomes = with_threads(4, || all(&mut whole)).unwrap().each(COUNT);
    let singly: Vec<_> = problems.iter_mut().flat_map(|it| one(it).unwrap().each(1)).collect();
    assert_eq!(outcomes, singly);
    let bits = |it: &Arrays| {
        [&it.a, &it.b, &it.tau].into_iter().flatten().map(|x| x.to_bits()).collect::<Vec<_>>()
    };
    let want = joined(&problems);
    assert!(bits(&whole) == bits(&want) && whole.pivots == want.pivots);
    (0..COUNT).filter(|&index| outcomes[index].is_err()).collect()
}

/// Makes one call singly and as a batch, with A as an `input` or an `output`.
macro_rules! both {
    (|$it:ident, $a:ident: $kind:ident, $b:pat_param| $routine:ident($($argument:expr),+)) => {
        compare(
            |$it| {
                let $a = both!(@$kind MatRef MatMut $it.a, N, N);
                let $b = MatMut::col_major(&mut $it.b, N, 3)?;
                single::$routine($($argument),+)
            },
            |$it| {
                let $a = both!(@$kind BatchRef BatchMut $it.a, N, N, COUNT);
                let $b = BatchMut::col_major(&mut $it.b, N, 3, COUNT)?;
                batch::$routine($($argument),+)
            },
        )
    };
    (@input $input:ident $output:ident $array:expr, $($size:expr),+) => { $input::col_major(&$array, $($size),+)? };
    (@output $input:ident $output:ident $array:expr, $($size:expr),+) => { $output::col_major(&mut $array, $($size),+)? };
}

#[test]
fn each_problem_is_as_in_a_single_call() {
    on_every_machine(|_| {
        let factorisations = [
            both!(|it, a: output, _| getrf(a, Some(&mut it.pivots))),
            both!(|it, a: output, b| gesv(a, Some(&mut it.pivots), b)),
            both!(|it, a: output, _| getri(a, Some(&it.pivots))),
            both!(|it, a: output, _| potrf(Uplo::Upper, a)),
            both!(|it, a: output, b| posv(Uplo::Lower, a, b)),
            both!(|it, a: output, _| trtri(Uplo::Lower, Diag::NonUnit, a)),
            both!(|it, a: output, b| gels(Op::Trans, a, b)),
        ];
        assert!(factorisations.iter().all(|broken| broken == &[SINGULAR]), "{factorisations:?}");
        both!(|it, a: input, b| getrs(Op::Trans, a, Some(&it.pivots), b));
        both!(|it, a: input, b| potrs(Uplo::Upper, a, b));
        both!(|it, a: output, _| laswp(a, &it.pivots, Direction::Backward));
        both!(|it, a: output, _| geqrf(a, &mut it.tau));
        both!(|it, a: input, b| unmqr(Side::Left, Op::Trans, a, &it.tau, b));
        both!(|it, a: output, _| ungqr(a, &it.tau));
    });
}

#[test]
fn a_batch_is_checked_whole_before_anything_is_written() {
    let (mut first, mut second) = ([4.0], [1.0, 2.0]);
    let mut list = [MatMut::col_major(&mut first, 1, 1), MatMut::col_major(&mut second, 2, 1)]
        .map(Result::unwrap);
    let error = batch::potrf(Uplo::Lower, &mut list[..]).unwrap_err();
    assert!(error.to_string().contains("problem 1"), "{error}");
    assert_eq!(first, [4.0]);
}
