//! Level 2, in dense, band and packed storage.

use crate::{mirror, spoil_diagonal};
use ferroblas_host::{self as host, BandRef, Diag, Layout, PackedMut, PackedRef, Side, Uplo};
use ferroblas_testkit::check::{self, Product, Verdict};
use ferroblas_testkit::{Matrix, Part, Placement};
use ferroblas_tests::{Draw, Host, Operand, Tested, for_types, properties, quietly};

for_types!(100, general, symmetric, triangular, outer, update);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Storage {
    Dense,
    /// The numbers of diagonals below and above the main one.
    Band(usize, usize),
    Packed(Uplo),
}

/// A matrix in any storage, perhaps conjugated.
struct Any<T> {
    operand: Operand<T>,
    placement: Option<Placement>,
    shape: (usize, usize),
    conjugated: bool,
}

impl<T: Tested> Any<T> {
    fn new(draw: &mut Draw, storage: Storage, a: &Matrix<T>, part: Part) -> Self {
        let (layout, conjugated, padding) =
            (draw.pick(Layout::ALL), draw.pick(&[false, true]), draw.pick(&[0, 3]));
        let placement = match storage {
            Storage::Dense => None,
            Storage::Band(below, above) => {
                Some(Placement::Band { layout, below, above, leading: below + above + 1 + padding })
            }
            Storage::Packed(uplo) => Some(Placement::Packed(layout, uplo)),
        };
        let operand = match placement {
            Some(placement) => {
                draw.placed(&if conjugated { a.conj() } else { a.clone() }, placement, part)
            }
            None => draw.input(a, part),
        };
        Self { operand, placement, shape: (a.rows(), a.cols()), conjugated }
    }

    fn band(&self) -> BandRef<'_, T> {
        let Some(Placement::Band { layout, below, above, leading }) = self.placement else {
            panic!()
        };
        let view = BandRef::new(
            self.operand.data(),
            layout,
            self.shape.0,
            self.shape.1,
            below,
            above,
            leading,
        )
        .unwrap();
        if self.conjugated { view.conj() } else { view }
    }

    fn packed(&self) -> PackedRef<'_, T> {
        let Some(Placement::Packed(layout, uplo)) = self.placement else { panic!() };
        let view = PackedRef::new(self.operand.data(), layout, uplo, self.shape.0).unwrap();
        if self.conjugated { view.conj() } else { view }
    }
}

/// The diagonals on one side of a band: often enough for the widest group of columns.
fn diagonals(draw: &mut Draw) -> usize {
    draw.size(90) + draw.pick(&[0, 0, 0, 64])
}

/// Storage for a triangle, and the diagonals that it has beside the main one.
fn triangle_storage(draw: &mut Draw, uplo: Uplo) -> (Storage, usize) {
    let k = diagonals(draw);
    let band = if uplo == Uplo::Lower { Storage::Band(k, 0) } else { Storage::Band(0, k) };
    draw.pick(&[(Storage::Dense, usize::MAX), (band, k), (Storage::Packed(uplo), usize::MAX)])
}

fn general<T: Tested>(draw: &mut Draw) -> Verdict {
    let (m, n, below, above) = (draw.size(300), draw.size(300), diagonals(draw), diagonals(draw));
    let (storage, part) = draw.pick(&[
        (Storage::Dense, Part::ALL),
        (Storage::Band(below, above), Part::band(below, above)),
    ]);
    let (alpha, beta) = (draw.scalar::<T>(), draw.scalar::<T>());
    let (a, x, y) =
        (draw.generator.within(m, n, part), draw.general(n, 1), draw.general::<T>(m, 1));
    let sa = Any::new(draw, storage, &a, part.unless_zero(alpha));
    let (sx, mut sy) = (draw.factor(alpha, &x, Part::ALL), draw.scaled(beta, &y, Part::ALL));
    quietly(|| match storage {
        Storage::Dense => host::gemv(alpha, sa.operand.view(), sx.vector(), beta, sy.vector_mut()),
        _ => host::gbmv(alpha, sa.band(), sx.vector(), beta, sy.vector_mut()),
    })?;
    Product::new(alpha, &a, &x).plus(beta, &y).check(&sy.read()?)
}

fn symmetric<T: Tested>(draw: &mut Draw) -> Verdict {
    let (hermitian, uplo, n) = (draw.pick(&[false, true]), draw.pick(Uplo::ALL), draw.size(250));
    let ((storage, width), alpha, beta) =
        (triangle_storage(draw, uplo), draw.scalar::<T>(), draw.scalar::<T>());
    let a = if hermitian { draw.generator.hermitian(n) } else { draw.generator.symmetric(n) };
    let (a, x, y) =
        (a.within(Part::band(width, width)), draw.general(n, 1), draw.general::<T>(n, 1));
    let sa = Any::new(
        draw,
        storage,
        &spoil_diagonal(hermitian, &a),
        Part::half_band(uplo, width).unless_zero(alpha),
    );
    let (sx, mut sy) = (draw.factor(alpha, &x, Part::ALL), draw.scaled(beta, &y, Part::ALL));
    let (x_view, y_view) = (sx.vector(), sy.vector_mut());
    quietly(|| match (storage, hermitian) {
        (Storage::Dense, false) => host::symv(uplo, alpha, sa.operand.view(), x_view, beta, y_view),
        (Storage::Dense, true) => host::hemv(uplo, alpha, sa.operand.view(), x_view, beta, y_view),
        (Storage::Band(..), false) => host::sbmv(uplo, alpha, sa.band(), x_view, beta, y_view),
        (Storage::Band(..), true) => host::hbmv(uplo, alpha, sa.band(), x_view, beta, y_view),
        (Storage::Packed(_), false) => host::spmv(alpha, sa.packed(), x_view, beta, y_view),
        (Storage::Packed(_), true) => host::hpmv(alpha, sa.packed(), x_view, beta, y_view),
    })?;
    Product::new(alpha, &a, &x).plus(beta, &y).check(&sy.read()?)
}

fn triangular<T: Tested>(draw: &mut Draw) -> Verdict {
    let (solves, uplo, diag, n) =
        (draw.pick(&[false, true]), draw.pick(Uplo::ALL), draw.pick(Diag::ALL), draw.size(250));
    let (storage, width) = triangle_storage(draw, uplo);
    let a = draw.generator.triangular::<T>(n, uplo, diag).within(Part::half_band(uplo, width));
    let sa = Any::new(draw, storage, &a, Part::half_band(uplo, width).with_diag(diag));
    let (x, mut sx) = draw.vector::<T>(n);
    quietly(|| match (storage, solves) {
        (Storage::Dense, false) => host::trmv(uplo, diag, sa.operand.view(), sx.vector_mut()),
        (Storage::Dense, true) => host::trsv(uplo, diag, sa.operand.view(), sx.vector_mut()),
        (Storage::Band(..), false) => host::tbmv(uplo, diag, sa.band(), sx.vector_mut()),
        (Storage::Band(..), true) => host::tbsv(uplo, diag, sa.band(), sx.vector_mut()),
        (Storage::Packed(_), false) => host::tpmv(diag, sa.packed(), sx.vector_mut()),
        (Storage::Packed(_), true) => host::tpsv(diag, sa.packed(), sx.vector_mut()),
    })?;
    match solves {
        true => check::solved(Side::Left, &a, T::ONE, &x, &sx.read()?),
        false => Product::new(T::ONE, &a, &x).check(&sx.read()?),
    }
}

fn outer<T: Tested>(draw: &mut Draw) -> Verdict {
    let sizes = [200, 200].map(|most| draw.size(most));
    properties::ger::<T>(draw, &Host, sizes)
}

fn update<T: Tested>(draw: &mut Draw) -> Verdict {
    let [hermitian, two, packed] = [(); 3].map(|()| draw.pick(&[false, true]));
    let (uplo, layout, n, alpha) =
        (draw.pick(Uplo::ALL), draw.pick(Layout::ALL), draw.size(200), draw.scalar::<T>());
    let alpha = if hermitian && !two { T::from_real(alpha.re()) } else { alpha };
    let (a, x, y) = (draw.generator.hermitian::<T>(n), draw.general(n, 1), draw.general(n, 1));
    let (sx, sy) = (draw.factor(alpha, &x, Part::ALL), draw.factor(alpha, &y, Part::ALL));
    let (stored, part) = (spoil_diagonal(hermitian && alpha != T::ZERO, &a), Part::triangle(uplo));
    let mut sa = if packed {
        draw.placed(&stored, Placement::Packed(layout, uplo), part)
    } else {
        draw.output(&stored, part)
    };
    let (u, v) = (sx.vector(), sy.vector());
    quietly(|| {
        if packed {
            let a = PackedMut::new(sa.data_mut(), layout, uplo, n)?;
            return match (hermitian, two) {
                (false, false) => host::spr(alpha, u, a),
                (false, true) => host::spr2(alpha, u, v, a),
                (true, false) => host::hpr(alpha.re(), u, a),
                (true, true) => host::hpr2(alpha, u, v, a),
            };
        }
        match (hermitian, two) {
            (false, false) => host::syr(uplo, alpha, u, sa.view_mut()),
            (false, true) => host::syr2(uplo, alpha, u, v, sa.view_mut()),
            (true, false) => host::her(uplo, alpha.re(), u, sa.view_mut()),
            (true, true) => host::her2(uplo, alpha, u, v, sa.view_mut()),
        }
    })?;
    let got = sa.read()?;
    assert!(!hermitian || (0..n).all(|i| got[(i, i)] == got[(i, i)].conj()));
    let product = match two {
        true => Product::rank_2k(hermitian, alpha, &x, &y),
        false => Product::new(alpha, &x, &x.op(mirror(hermitian))),
    };
    product.plus(T::ONE, &a).in_triangle(uplo).check(&got)
}
