//! Carries out plans for many threads on kernels that only count, and on a simulated pool.

extern crate std;

use super::{Plan, Tuning};
use crate::product::{
    Block, Form, GemmKernel, Operand, PackedLayout, Packer, Packing, Product, Workers,
};
use crate::{cpu::Caches, simd::native::ScalarToken};
use core::{cell::Cell, cell::RefCell, ptr::dangling_mut};
use ferroblas_types::{MatMut, MatRef, Uplo};
use std::{format, vec, vec::Vec};

std::thread_local! {
    /// The multiplications, and the entries that were packed of A and of B.
    static COUNTS: [Cell<usize>; 3] = const { [const { Cell::new(0) }; 3] };
}

fn count(kind: usize, more: usize) {
    COUNTS.with(|counts| counts[kind].set(counts[kind].get() + more));
}

fn counts() -> [usize; 3] {
    COUNTS.with(|counts| counts.each_ref().map(Cell::get))
}

/// Gives each task to the thread that is free first, as the pool does, and adds up their shares.
struct Simulated(RefCell<Vec<usize>>);

// SAFETY: the calls do not overlap.
unsafe impl Workers for Simulated {
    fn run(&self, threads: usize, tasks: usize, task: &(dyn Fn(usize, usize) + Sync)) {
        let mut busy = vec![0; threads];
        for index in 0..tasks {
            let thread_id = (0..threads).min_by_key(|&thread_id| busy[thread_id]).unwrap();
            let before = counts()[0];
            task(index, thread_id);
            busy[thread_id] += counts()[0] - before;
        }
        // The heaviest share of each parallel region goes to the first thread, which is the worst
        // case.
        busy.sort_by(|a, b| b.cmp(a));
        self.0.borrow_mut().iter_mut().zip(busy).for_each(|(share, more)| *share += more);
    }
}

fn tuning(l3_groups: fn() -> usize) -> Tuning {
    Tuning { caches: Caches::new(48 << 10, 1 << 20, 32 << 20), grain: 40_000, l3_groups }
}

/// A product whose operands are at no address. The strides are those of gemm TT.
fn nowhere_product([m, n, k]: [usize; 3], triangle: Option<Uplo>) -> Product<f64> {
    let nowhere = dangling_mut::<f64>();
    // SAFETY: the views are only taken apart, into a product whose kernels touch no memory.
    unsafe {
        let a = Operand::new(MatRef::from_raw_parts(nowhere, m, k, k as isize, 1), Form::General);
        let b = Operand::new(MatRef::from_raw_parts(nowhere, n, k, 1, n as isize), Form::General);
        let c = MatMut::from_raw_parts(nowhere, m, n, 1, m as isize);
        Product::new(1.0, [a, b], k, 1.0, c, triangle)
    }
}

/// A processor: a tile's `[lanes, mr]`, the threads, and the L3 caches that they are spread over.
#[derive(Clone, Copy)]
struct Processor {
    tile: [usize; 2],
    threads: usize,
    l3_groups: fn() -> usize,
}

/// Checks a product of `f64` whose factors are both packed, and returns its plan.
fn check(processor: Processor, [m, n, k]: [usize; 3], triangle: Option<Uplo>) -> Plan {
    let Processor { tile: [lanes, mr], threads, l3_groups } = processor;
    let multiply = |block: &Block<f64>| count(0, block.m * block.n * block.k);
    let packer = |width, general: unsafe fn(&Packing<f64>)| Packer {
        layout: PackedLayout { width, kr: 1 },
        general,
        symmetric: None,
    };
    let kernel = GemmKernel {
        lanes,
        a: packer(mr, |piece| count(1, piece.rows * piece.depth)),
        b: packer(6, |piece| count(2, piece.rows * piece.depth)),
        block: multiply,
        epilogue: |_| (),
        ..const { GemmKernel::new::<ScalarToken>() }
    };
    let pool = Simulated(RefCell::new(vec![0; threads]));
    COUNTS.with(|counts| counts.iter().for_each(|count| count.set(0)));
    let product = nowhere_product([m, n, k], triangle);
    let plan = Plan::new(&product, &kernel, &tuning(l3_groups), threads);
    // SAFETY: the kernels only count, so no address is ever dereferenced.
    unsafe { product.run(&kernel, &plan, dangling_mut(), &pool) };

    let [products, of_a, of_b] = counts();
    let shares = pool.0.into_inner();
    let case = format!("{m}x{n}x{k} {triangle:?} on {threads} threads, {plan:?}");
    let needed = if triangle.is_some() { m * (n + 1) / 2 * k } else { m * n * k };
    assert!(
        needed <= products && products <= needed + needed / 20,
        "{products} products in {case}"
    );
    let excess = (shares[0] * threads) as f64 / products as f64;
    assert!(excess <= 1.15, "a share of {excess} in {case}");
    // Each block of B is packed once for all threads, and so is A for each such block.
    assert!(
        of_b <= n * k && of_a <= m * k * n.div_ceil(plan.blocking.nc),
        "{of_a} and {of_b} packed in {case}"
    );
    let most_bytes = plan.groups * (8 << 20) + threads * (3 << 20);
    assert!(of_a >= m * k && 8 * plan.scratch_len() < most_bytes, "{case}");
    plan
}

const TILES: [[usize; 2]; 2] = [[4, 8], [8, 32]];

#[test]
fn shares_are_even_and_shared_operands_are_packed_once() {
    let squares = [1000, 2000, 3001, 5000].map(|n| [n, n, n / 2]);
    let skinny = [[20_000, 64, 2000], [64, 20_000, 2000], [5000, 5000, 32], [100_000, 16, 500]];
    for (tile, threads) in TILES.into_iter().flat_map(|it| [8, 32, 128].map(|n| (it, n))) {
        let processor = Processor { tile, threads, l3_groups: || 1 };
        for sizes in squares.into_iter().chain(skinny).chain([[20_000, 20_000, 400]]) {
            check(processor, sizes, None);
        }
        for (n, &uplo) in
            [2000, 3001, 8000].into_iter().flat_map(|n| Uplo::ALL.iter().map(move |it| (n, it)))
        {
            check(processor, [n, n, 500], Some(uplo));
        }
    }
}

#[test]
fn each_l3_gets_a_packed_b_of_its_own() {
    let topologies: [(usize, fn() -> usize); 4] =
        [(16, || 2), (64, || 8), (96, || 12), (256, || 16)];
    for tile in TILES {
        for (threads, l3_groups) in topologies {
            let processor = Processor { tile, threads, l3_groups };
            for sizes in [[5000, 5000, 1000], [4001, 7003, 900], [20_000, 20_000, 400]] {
                assert_eq!(check(processor, sizes, None).groups, l3_groups(), "{sizes:?}");
            }
            // Too few columns would not repay each group's packing of A.
            assert_eq!(check(processor, [100_000, 200, 500], None).groups, 1);
        }
    }
}

#[test]
fn the_depth_is_split_when_c_is_small() {
    let kernel = GemmKernel { lanes: 4, ..const { GemmKernel::<f64>::new::<ScalarToken>() } };
    let parts = |sizes| {
        let partials = nowhere_product(sizes, None).partials(&kernel, &tuning(|| 1));
        partials.map_or(1, |partials| partials.count)
    };
    assert_eq!(parts([16, 16, 1_000_000]), 256);
    assert_eq!(parts([100, 100, 100_000]), 64);
    assert_eq!(parts([300, 300, 20_000]), 8);
    assert_eq!(parts([2000, 2000, 20_000]), 1);
    assert_eq!(parts([16, 16, 900]), 1);
}
