//! Level 2, in dense, band and packed storage.

use crate::{Draw, Executor, Operand, Tested, mirror, spoil_diagonal};
use ferroblas_host::{Diag, Layout, Side, Uplo};
use ferroblas_testkit::check::{self, Product, Verdict};
use ferroblas_testkit::{Matrix, Part, Placement};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Storage {
    Dense,
    /// The numbers of diagonals below and above the main one.
    Band(usize, usize),
    Packed(Uplo),
}

/// Stores `part` of a matrix, or of its conjugate, for reading.
fn input<T: Tested>(draw: &mut Draw, storage: Storage, a: &Matrix<T>, part: Part) -> Operand<T> {
    let layout = draw.pick(Layout::ALL);
    let placement = match storage {
        Storage::Dense => return draw.input(a, part),
        Storage::Band(below, above) => {
            let leading = below + above + 1 + draw.pick(&[0, 3]);
            Placement::Band { layout, below, above, leading }
        }
        Storage::Packed(uplo) => Placement::Packed(layout, uplo),
    };
    draw.placed_input(a, placement, part)
}

/// The diagonals on one side of a band: often enough for the widest group of columns, and sometimes
/// for more than a GPU's block has threads.
fn diagonals(draw: &mut Draw) -> usize {
    draw.size(90) + draw.pick(&[0, 0, 0, 0, 0, 64, 64, 240])
}

/// Storage for a triangle, and the diagonals that it has beside the main one.
fn triangle_storage(draw: &mut Draw, uplo: Uplo) -> (Storage, usize) {
    let k = diagonals(draw);
    let (below, above) = uplo.band(k);
    let band = Storage::Band(below, above);
    draw.pick(&[(Storage::Dense, usize::MAX), (band, k), (Storage::Packed(uplo), usize::MAX)])
}

/// gemv and gbmv.
pub fn gemv<T: Tested>(draw: &mut Draw, on: &impl Executor, [m, n]: [usize; 2]) -> Verdict {
    let [below, above] = [(); 2].map(|()| diagonals(draw));
    let band = (Storage::Band(below, above), Part::band(below, above));
    let (storage, part) = draw.pick(&[(Storage::Dense, Part::ALL), band]);
    let [alpha, beta] = [(); 2].map(|()| draw.scalar::<T>());
    let a = draw.generator.within(m, n, part);
    let [x, y] = [n, m].map(|len| draw.general::<T>(len, 1));
    let placed_a = on.place(input(draw, storage, &a, part.unless_zero(alpha)))?;
    let placed_x = on.place(draw.factor(alpha, &x, Part::ALL))?;
    let mut placed_y = on.place(draw.scaled(beta, &y, Part::ALL))?;
    let routine = if storage == Storage::Dense { Executor::gemv } else { Executor::gbmv };
    routine(on, alpha, &placed_a, &placed_x, beta, &mut placed_y)?;
    Product::new(alpha, &a, &x).plus(beta, &y).check(&on.read(&mut placed_y)?)
}

/// symv and hemv, in each storage.
pub fn symv<T: Tested>(draw: &mut Draw, on: &impl Executor, n: usize) -> Verdict {
    let hermitian = draw.pick(&[false, true]);
    let uplo = draw.pick(Uplo::ALL);
    let (storage, width) = triangle_storage(draw, uplo);
    let [alpha, beta] = [(); 2].map(|()| draw.scalar::<T>());
    let a = if hermitian { draw.generator.hermitian(n) } else { draw.generator.symmetric(n) };
    let a = a.within(Part::band(width, width));
    let [x, y] = [(); 2].map(|()| draw.general::<T>(n, 1));
    let stored = Part::half_band(uplo, width).unless_zero(alpha);
    let placed_a = &on.place(input(draw, storage, &spoil_diagonal(hermitian, &a), stored))?;
    let placed_x = &on.place(draw.factor(alpha, &x, Part::ALL))?;
    let placed_y = &mut on.place(draw.scaled(beta, &y, Part::ALL))?;
    match (storage, hermitian) {
        (Storage::Dense, false) => on.symv(uplo, alpha, placed_a, placed_x, beta, placed_y),
        (Storage::Dense, true) => on.hemv(uplo, alpha, placed_a, placed_x, beta, placed_y),
        (Storage::Band(..), false) => on.sbmv(uplo, alpha, placed_a, placed_x, beta, placed_y),
        (Storage::Band(..), true) => on.hbmv(uplo, alpha, placed_a, placed_x, beta, placed_y),
        (Storage::Packed(_), false) => on.spmv(alpha, placed_a, placed_x, beta, placed_y),
        (Storage::Packed(_), true) => on.hpmv(alpha, placed_a, placed_x, beta, placed_y),
    }?;
    Product::new(alpha, &a, &x).plus(beta, &y).check(&on.read(placed_y)?)
}

/// trmv and trsv, in each storage.
pub fn trmv_and_trsv<T: Tested>(draw: &mut Draw, on: &impl Executor, n: usize) -> Verdict {
    let solves = draw.pick(&[false, true]);
    let uplo = draw.pick(Uplo::ALL);
    let diag = draw.pick(Diag::ALL);
    let (storage, width) = triangle_storage(draw, uplo);
    let part = Part::half_band(uplo, width);
    let a = draw.generator.triangular::<T>(n, uplo, diag).within(part);
    let placed_a = &on.place(input(draw, storage, &a, part.with_diag(diag)))?;
    let (x, stored_x) = draw.vector::<T>(n);
    let placed_x = &mut on.place(stored_x)?;
    match (storage, solves) {
        (Storage::Dense, false) => on.trmv(uplo, diag, placed_a, placed_x),
        (Storage::Dense, true) => on.trsv(uplo, diag, placed_a, placed_x),
        (Storage::Band(..), false) => on.tbmv(uplo, diag, placed_a, placed_x),
        (Storage::Band(..), true) => on.tbsv(uplo, diag, placed_a, placed_x),
        (Storage::Packed(_), false) => on.tpmv(diag, placed_a, placed_x),
        (Storage::Packed(_), true) => on.tpsv(diag, placed_a, placed_x),
    }?;
    match solves {
        true => check::solved(Side::Left, &a, T::ONE, &x, &on.read(placed_x)?),
        false => Product::new(T::ONE, &a, &x).check(&on.read(placed_x)?),
    }
}

/// syr, her, syr2 and her2, dense and packed.
pub fn update<T: Tested>(draw: &mut Draw, on: &impl Executor, n: usize) -> Verdict {
    let [hermitian, is_rank_2, is_packed] = [(); 3].map(|()| draw.pick(&[false, true]));
    let uplo = draw.pick(Uplo::ALL);
    let layout = draw.pick(Layout::ALL);
    let alpha = draw.scalar::<T>();
    let alpha = if hermitian && !is_rank_2 { T::from_real(alpha.re()) } else { alpha };
    let a = draw.generator.hermitian::<T>(n);
    let [x, y] = [(); 2].map(|()| draw.general::<T>(n, 1));
    let placed_x = &on.place(draw.factor(alpha, &x, Part::ALL))?;
    let placed_y = &on.place(draw.factor(alpha, &y, Part::ALL))?;
    let stored = spoil_diagonal(hermitian && alpha != T::ZERO, &a);
    let placed_a = &mut on.place(match is_packed {
        true => draw.placed(&stored, Placement::Packed(layout, uplo), Part::triangle(uplo)),
        false => draw.output(&stored, Part::triangle(uplo)),
    })?;
    match (is_packed, hermitian, is_rank_2) {
        (false, false, false) => on.syr(uplo, alpha, placed_x, placed_a),
        (false, false, true) => on.syr2(uplo, alpha, placed_x, placed_y, placed_a),
        (false, true, false) => on.her(uplo, alpha.re(), placed_x, placed_a),
        (false, true, true) => on.her2(uplo, alpha, placed_x, placed_y, placed_a),
        (true, false, false) => on.spr(alpha, placed_x, placed_a),
        (true, false, true) => on.spr2(alpha, placed_x, placed_y, placed_a),
        (true, true, false) => on.hpr(alpha.re(), placed_x, placed_a),
        (true, true, true) => on.hpr2(alpha, placed_x, placed_y, placed_a),
    }?;
    let got = on.read(placed_a)?;
    assert!(!hermitian || (0..n).all(|i| got[(i, i)] == got[(i, i)].conj()));
    let product = match is_rank_2 {
        true => Product::rank_2k(hermitian, alpha, &x, &y),
        false => Product::new(alpha, &x, &x.op(mirror(hermitian))),
    };
    product.plus(T::ONE, &a).in_triangle(uplo).check(&got)
}

/// ger and geru.
pub fn ger<T: Tested>(draw: &mut Draw, on: &impl Executor, [m, n]: [usize; 2]) -> Verdict {
    let conjugates = draw.pick(&[false, true]);
    let alpha = draw.scalar::<T>();
    let [a, x, y] = [(m, n), (m, 1), (n, 1)].map(|(rows, cols)| draw.general::<T>(rows, cols));
    let placed_x = on.place(draw.factor(alpha, &x, Part::ALL))?;
    let placed_y = on.place(draw.factor(alpha, &y, Part::ALL))?;
    let mut placed_a = on.place(draw.output(&a, Part::ALL))?;
    let routine = if conjugates { Executor::ger } else { Executor::geru };
    routine(on, alpha, &placed_x, &placed_y, &mut placed_a)?;
    let outer = Product::new(alpha, &x, &y.op(mirror(conjugates)));
    outer.plus(T::ONE, &a).check(&on.read(&mut placed_a)?)
}
