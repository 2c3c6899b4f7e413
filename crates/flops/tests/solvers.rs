//! The solvers' closed formulas against the steps of their unblocked algorithms, one by one.

use ferroblas_flops::{Call, ElementType, Routine, Routine::*, Side};

/// The multiplications and the divisions of each step.
fn steps(routine: Routine, [m, n, k]: [usize; 3]) -> Vec<[usize; 2]> {
    let substitution = |order: usize, divides: usize| (0..order).map(move |row| [row, divides]);
    let reflection = |len: usize, vectors: usize| [(2 * len - 1) * vectors, 0];
    let for_each_side = |steps: Vec<_>| steps.repeat(k);
    match routine {
        Getrf => (0..m.min(n)).map(|j| [(m - j - 1) * (n - j - 1), m - j - 1]).collect(),
        Getrs => for_each_side(substitution(n, 0).chain(substitution(n, 1)).collect()),
        Gesv => [steps(Getrf, [n, n, 0]), steps(Getrs, [m, n, k])].concat(),
        Potrf => (0..n).flat_map(|col| (col..n).map(move |_| [col, 1])).collect(),
        Potrs => for_each_side(substitution(n, 1).chain(substitution(n, 1)).collect()),
        Posv => [steps(Potrf, [m, n, k]), steps(Potrs, [m, n, k])].concat(),
        Trtri => (1..=n).flat_map(|order| substitution(order, 1)).collect(),
        Getri => (0..n).flat_map(|_| substitution(n, 0)).chain(steps(Trtri, [m, n, k])).collect(),
        Geqrf => {
            (0..m.min(n)).flat_map(|j| [[m - j, m - j + 1], reflection(m - j, n - j - 1)]).collect()
        }
        Ormqr | Unmqr => (0..k.min(m)).map(|j| reflection(m - j, n)).collect(),
        Orgqr | Ungqr => (0..k.min(m).min(n)).map(|j| reflection(m - j, n - j)).collect(),
        Gels => {
            let (long, short) = (m.max(n), m.min(n));
            let solves = for_each_side(substitution(short, 1).collect());
            [steps(Geqrf, [long, short, 0]), steps(Unmqr, [long, k, short]), solves].concat()
        }
        Laswp => Vec::new(),
        _ => panic!("{routine} has no steps"),
    }
}

#[test]
fn every_formula_is_the_sum_of_its_steps() {
    for &routine in Routine::ALL.iter().filter(|routine| routine.is_solver()) {
        for sizes in (0..7 * 7 * 7).map(|index| [index % 7, index / 7 % 7, index / 49]) {
            let cost = Call::new(routine, ElementType::F64, sizes).cost();
            let sum = |at: usize| steps(routine, sizes).iter().map(|step| step[at] as u128).sum();
            let found = [cost.multiplications, cost.additions, cost.divisions];
            assert_eq!(found, [sum(0), sum(0), sum(1)], "{routine} {sizes:?}");
        }
    }
}

#[test]
fn the_leading_terms_are_the_textbooks() {
    let thirds_of_a_cube = |routine| {
        let mut call = Call::new(routine, ElementType::F64, [100_000; 3]);
        call.side = Side::Right;
        (call.cost().flops as f64 * 3e-15 * 100.0).round() / 100.0
    };
    let routines = [Getrf, Potrf, Trtri, Getri, Geqrf, Orgqr, Ormqr, Getrs];
    assert_eq!(routines.map(thirds_of_a_cube), [2.0, 1.0, 1.0, 4.0, 4.0, 4.0, 6.0, 6.0]);
    assert_eq!(Call::new(Potrs, ElementType::F64, [0, 3, 2]).cost().bytes, 8 * (6 + 2 * 6));
}
