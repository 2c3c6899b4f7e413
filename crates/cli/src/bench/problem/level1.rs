//! The Level 1 problems.

use super::builder::{Builder, Single, scaled_by};
use super::{Form, Tested, fortran::Returns};
use anyhow::{Result, ensure};
use ferroblas_flops::Routine::*;
use ferroblas_flops::internal::Access::{Read, Update, Write};
use ferroblas_flops::internal::Factor::{Alpha, Beta, Cosine, Sine};
use ferroblas_host::{Element, ElementType, Real, Scalar, batch};
use ferroblas_testkit::Matrix;
use ferroblas_testkit::check::{self, Product, exact};

/// The cosine and the sine of the rotation that rot and rotm apply.
pub const ROTATION: [f64; 2] = [0.6, 0.8];

fn real_result<T: Scalar>() -> Returns {
    if T::Real::TYPE == ElementType::F32 { Returns::Single } else { Returns::Double }
}

fn check_increment(call: &Builder, name: &str) -> Result<()> {
    let does_nothing = call.signature.needs_positive_increment && call.case.incx <= 0;
    ensure!(!does_nothing, "{name} does nothing unless incx is positive");
    Ok(())
}

pub fn reduction<T: Tested>(mut call: Builder) -> Result<Single> {
    let (routine, n) = (call.routine(), call.case.n);
    check_increment(&call, routine.as_str())?;
    call.single.returns =
        if matches!(routine, Iamax | Iamin) { Returns::Integer } else { real_result::<T>() };
    let (x, _) = call.vector::<T>('x', n, true, Read)?;
    call.finish(move |got| match routine {
        Asum => check::asum(&x, got),
        Nrm2 => check::nrm2(&x, got),
        _ => check::extreme(&x, routine == Iamax, (got as usize).checked_sub(1)),
    })
}

/// Libraries disagree on how Fortran returns a complex number, so those dots go through CBLAS.
pub fn dot<T: Tested>(mut call: Builder) -> Result<Single> {
    let (conjugates, n) = (call.routine() == Dot, call.case.n);
    call.single.is_cblas = T::IS_COMPLEX;
    call.single.returns = if T::IS_COMPLEX { Returns::Nothing } else { real_result::<T>() };
    let ((x, _), (y, _)) =
        (call.vector::<T>('x', n, true, Read)?, call.vector('y', n, true, Read)?);
    let result = T::IS_COMPLEX.then(|| call.numbers(&[T::ZERO], Write));
    call.finish(move |returned| {
        let got = result
            .as_ref()
            .map_or(Ok(Matrix::column(&[T::of(returned, 0.0)])), |result| result.read())?;
        Product::new(T::ONE, &if conjugates { x.conj() } else { x.clone() }.t(), &y).check(&got)
    })
}

pub fn wide_dot(mut call: Builder) -> Result<Single> {
    let (adds, n) = (call.routine() == Sdsdot, call.case.n);
    call.single.returns = if adds { Returns::Single } else { Returns::Double };
    let start = Matrix::column(&[if adds { call.scalar_as::<f32>(Alpha) } else { 0.0 }]);
    let ((x, _), (y, _)) =
        (call.vector::<f32>('x', n, true, Read)?, call.vector('y', n, true, Read)?);
    call.finish(move |got| {
        let want = Product::new(1.0, &x.t(), &y).plus(1.0, &start);
        if adds {
            want.check(&Matrix::column(&[got as f32]))
        } else {
            want.check(&Matrix::column(&[got]))
        }
    })
}

pub fn sum<T: Tested>(mut call: Builder) -> Result<Single> {
    let (routine, n) = (call.routine(), call.case.n);
    let alpha = if routine == Copy { T::ONE } else { call.scalar(Alpha) };
    let (x, _) = call.vector::<T>('x', n, alpha != T::ZERO, Read)?;
    let beta = match routine {
        Axpby => call.scalar(Beta),
        Axpy => T::ONE,
        _ => T::ZERO,
    };
    let (y, result) = call.vector::<T>('y', n, true, scaled_by(beta))?;
    let is_list = call.form == Form::Lists;
    // SAFETY: the slots are x and y, of `T`, and each has one view.
    call.native(move |slots, _| unsafe {
        let [x, y] = slots else { unreachable!("there are two vectors") };
        let lists = || (x.list(|at| x.vector::<T>(at)), y.list(|at| y.vector_mut::<T>(at)));
        match (routine, is_list.then(lists)) {
            (Copy, None) => batch::copy(x.vectors::<T>()?, y.vectors_mut::<T>()?),
            (Copy, Some((x, mut y))) => batch::copy(&x[..], &mut y[..]),
            (Axpy, None) => batch::axpy(alpha, x.vectors::<T>()?, y.vectors_mut::<T>()?),
            (Axpy, Some((x, mut y))) => batch::axpy(alpha, &x[..], &mut y[..]),
            _ => unreachable!("axpby is called by its symbol"),
        }
    });
    call.finish(move |_| match routine {
        Copy => exact(&result.read()?, &x),
        _ => Product::sum(alpha, &x, beta, &y).check(&result.read()?),
    })
}

pub fn scal<T: Tested>(mut call: Builder) -> Result<Single> {
    let n = call.case.n;
    check_increment(&call, "scal")?;
    // Libraries return at once for an alpha of one, which is the default, so that is timed as -1.
    if (call.case.alpha, call.case.alphai) == (1.0, 0.0) {
        call.case.alpha = -1.0;
    }
    let alpha = call.scalar::<T>(Alpha);
    let (x, result) = call.vector::<T>('x', n, true, Update)?;
    call.finish(move |_| Product::sum(alpha, &x, T::ZERO, &x).check(&result.read()?))
}

pub fn pair<T: Tested>(mut call: Builder) -> Result<Single> {
    let (routine, n) = (call.routine(), call.case.n);
    let ((x, new_x), (y, new_y)) =
        (call.vector::<T>('x', n, true, Update)?, call.vector('y', n, true, Update)?);
    let [c, s] = if routine == Swap { [0.0, 1.0] } else { ROTATION }.map(T::Real::from_f64);
    if routine == Rot {
        call.pass(Cosine, c);
        call.pass(Sine, s);
    } else if routine == Rotm {
        call.numbers(&[-T::Real::ONE, c, -s, s, c], Read);
    }
    call.finish(move |_| match routine {
        Swap => exact(&new_x.read()?.beside(&new_y.read()?), &y.beside(&x)),
        _ => check::rotated(
            [c, s, -s, c].map(T::from_real),
            [&x, &y],
            [&new_x.read()?, &new_y.read()?],
        ),
    })
}

pub fn rotg<T: Tested>(mut call: Builder) -> Result<Single> {
    let drawn = call.general::<T>(2, 1)?;
    let (a, b) = (drawn[(0, 0)], drawn[(1, 0)]);
    let (r, _) = (call.numbers(&[a], Update), call.numbers(&[b], Update));
    let (c, s) = (call.numbers(&[T::Real::ZERO], Write), call.numbers(&[T::ZERO], Write));
    call.finish(move |_| {
        let (r, c, s) = (r.read()?, T::from_real(c.read()?[(0, 0)]), s.read()?[(0, 0)]);
        let [a, b, zero] = [a, b, T::ZERO].map(|x| Matrix::column(&[x]));
        check::rotated([c, s, -s.conj(), c], [&a, &b], [&r, &zero])?;
        Product::new(T::ONE, &Matrix::column(&[c, s]).t(), &Matrix::column(&[c, s.conj()]))
            .check(&Matrix::column(&[T::ONE]))
    })
}

pub fn rotmg<T: Tested>(mut call: Builder) -> Result<Single> {
    let drawn = call.general::<T>(2, 1)?;
    let (x, y) = (drawn[(0, 0)], drawn[(1, 0)]);
    let [_, _, new_x] = [T::ONE, T::ONE + T::ONE, x].map(|value| call.numbers(&[value], Update));
    call.numbers(&[y], Read);
    let param = call.numbers(&[T::ZERO; 5], Update);
    call.finish(move |_| {
        let matrix = match *param.read()?.entries() {
            [flag, _, h21, h12, _] if flag == T::ZERO => [T::ONE, h12, h21, T::ONE],
            [flag, h11, _, _, h22] if flag == T::ONE => [h11, T::ONE, -T::ONE, h22],
            [_, h11, h21, h12, h22] => [h11, h12, h21, h22],
            _ => unreachable!("five entries were passed"),
        };
        let [x, y, zero] = [x, y, T::ZERO].map(|value| Matrix::column(&[value]));
        check::rotated(matrix, [&x, &y], [&new_x.read()?, &zero])
    })
}
