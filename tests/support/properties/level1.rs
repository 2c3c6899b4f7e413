//! Level 1.

use crate::{Draw, Executor, Tested};
use ferroblas_testkit::check::{self, Product, Verdict, exact};
use ferroblas_testkit::{Matrix, Part, Value};

/// asum, nrm2, iamax and iamin, on entries of about `T::SMALLEST` to the power of `-exponent`.
pub fn reductions<T: Tested>(
    draw: &mut Draw,
    on: &impl Executor,
    n: usize,
    exponent: f64,
) -> Verdict {
    let scale = T::of(T::SMALLEST.powf(-exponent), 0.0);
    let x = draw.general::<T>(n, 1).map(|entry| entry * scale);
    let placed = on.place(draw.input(&x, Part::ALL))?;
    check::asum(&x, draw.record(on.asum(&placed)?).widen())?;
    check::nrm2(&x, draw.record(on.nrm2(&placed)?).widen())?;
    check::extreme(&x, true, draw.record(on.iamax(&placed)?))?;
    check::extreme(&x, false, draw.record(on.iamin(&placed)?))
}

/// dot and dotu.
pub fn dots<T: Tested>(draw: &mut Draw, on: &impl Executor, n: usize) -> Verdict {
    let [x, y] = [(); 2].map(|()| draw.general::<T>(n, 1));
    let placed_x = on.place(draw.input(&x, Part::ALL))?;
    let placed_y = on.place(draw.input(&y, Part::ALL))?;
    let got = draw.record([on.dot(&placed_x, &placed_y)?, on.dotu(&placed_x, &placed_y)?]);
    Product::new(T::ONE, &x.conj().beside(&x).t(), &y).check(&Matrix::column(&got))
}

/// axpy, axpby and copy.
pub fn sums<T: Tested>(draw: &mut Draw, on: &impl Executor, n: usize) -> Verdict {
    let routine = draw.pick(&["axpy", "axpby", "copy"]);
    let (alpha, beta) = match routine {
        "axpy" => (draw.scalar(), T::ONE),
        "axpby" => (draw.scalar(), draw.scalar()),
        _ => (T::ONE, T::ZERO),
    };
    let [x, y] = [(); 2].map(|()| draw.general::<T>(n, 1));
    let placed_x = on.place(draw.factor(alpha, &x, Part::ALL))?;
    let mut placed_y = on.place(draw.scaled(beta, &y, Part::ALL))?;
    match routine {
        "axpy" => on.axpy(alpha, &placed_x, &mut placed_y),
        "axpby" => on.axpby(alpha, &placed_x, beta, &mut placed_y),
        _ => on.copy(&placed_x, &mut placed_y),
    }?;
    let got = on.read(&mut placed_y)?;
    if routine == "copy" { exact(&got, &x) } else { Product::sum(alpha, &x, beta, &y).check(&got) }
}

/// scal and scal_real.
pub fn scalings<T: Tested>(draw: &mut Draw, on: &impl Executor, n: usize) -> Verdict {
    let is_real = draw.pick(&[false, true]);
    let alpha = draw.scalar::<T>();
    let alpha = if is_real { T::from_real(alpha.re()) } else { alpha };
    let (x, stored) = draw.vector::<T>(n);
    let mut placed = on.place(stored)?;
    if is_real { on.scal_real(alpha.re(), &mut placed) } else { on.scal(alpha, &mut placed) }?;
    Product::sum(alpha, &x, T::ZERO, &x).check(&on.read(&mut placed)?)
}

/// swap and rot.
pub fn pairs<T: Tested>(draw: &mut Draw, on: &impl Executor, n: usize) -> Verdict {
    let c = draw.scalar::<T::Real>();
    let s = draw.scalar::<T>();
    let [(x, stored_x), (y, stored_y)] = [(); 2].map(|()| draw.vector::<T>(n));
    let [mut first, mut second] = [on.place(stored_x)?, on.place(stored_y)?];
    on.swap(&mut first, &mut second)?;
    exact(&on.read(&mut first)?.beside(&on.read(&mut second)?), &y.beside(&x))?;
    on.rot(&mut first, &mut second, c, s)?;
    let matrix = [T::from_real(c), s, -s.conj(), T::from_real(c)];
    check::rotated(matrix, [&y, &x], [&on.read(&mut first)?, &on.read(&mut second)?])
}
