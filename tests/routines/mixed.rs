//! The routines on 16-bit types.

use ferroblas_host::{self as host, Mixed, VecMut, VecRef, bf16, f16};
use ferroblas_testkit::check::{Product, Verdict, exact};
use ferroblas_testkit::{Matrix, Part, Value};
use ferroblas_tests::{Draw, for_types, on_every_machine, quietly};

for_types!(100, to_the_same_type: f16, bf16);
for_types!(100, to_single: f16, bf16);

fn to_the_same_type<H: Value<Wide = f64> + Mixed<H, Sum = f32>>(draw: &mut Draw) -> Verdict {
    all_routines::<H, H>(draw)
}

fn to_single<H: Value<Wide = f64> + Mixed<f32, Sum = f32>>(draw: &mut Draw) -> Verdict {
    all_routines::<H, f32>(draw)
}

fn all_routines<I, O>(draw: &mut Draw) -> Verdict
where
    I: Value<Wide = f64> + Mixed<O, Sum = f32>,
    O: Value<Wide = f64>,
{
    let (routine, alpha, beta) =
        (draw.pick(&["gemm", "gemm", "gemv", "axpy"]), draw.scalar::<f32>(), draw.scalar::<f32>());
    let [m, n, k] = match routine {
        "gemm" => [300, 150, 800].map(|most| draw.size(most)),
        "gemv" => [draw.size(700), 1, draw.size(700)],
        _ => [draw.size(2000), 1, 1],
    };
    let (a, b, c) = (draw.general::<I>(m, k), draw.general::<I>(k, n), draw.general::<O>(m, n));
    let (sa, sb) = (draw.factor(alpha, &a, Part::ALL), draw.factor(alpha, &b, Part::ALL));
    if routine == "axpy" {
        let (mut sc, sx) = (draw.output(&c, Part::ALL), draw.input(&a, Part::ALL));
        quietly(|| host::axpy_mixed(alpha, sa.vector(), sc.vector_mut()))?;
        Product::sum(alpha, &a, 1.0, &c).check(&sc.read()?)?;
        // Short enough that the sum of squares is finite in f16.
        let (x, len) = (sx.vector().subvector(..m.min(1500)).unwrap(), m.min(1500));
        let (got, a) = (
            draw.record(quietly(|| host::dot_mixed::<I, O>(x, x))?),
            Matrix::column(&a.entries()[..len]),
        );
        return Product::new(1.0, &a.t(), &a).check(&Matrix::column(&[got]));
    }
    let mut sc = draw.scaled(beta, &c, Part::ALL);
    quietly(|| match routine {
        "gemm" => host::gemm_mixed(alpha, sa.view(), sb.view(), beta, sc.view_mut()),
        _ => host::gemv_mixed(alpha, sa.view(), sb.vector(), beta, sc.vector_mut()),
    })?;
    Product::new(alpha, &a, &b).plus(beta, &c).check(&sc.read()?)
}

/// Against the `half` crate: every number widened, and one and a half times every number rounded.
fn converts_exactly<H>(from_bits: fn(u16) -> H)
where
    H: Value<Wide = f64> + Mixed<H, Sum = f32> + Mixed<f32, Sum = f32>,
{
    let all: Vec<H> = (0..=u16::MAX).map(from_bits).collect();
    on_every_machine(|_| {
        let mut wide = vec![0.0f32; all.len()];
        host::axpy_mixed(1.0, VecRef::new(&all), VecMut::new(&mut wide)).unwrap();
        exact(&Matrix::column(&wide), &Matrix::column(&all).map(|x| x.widen() as f32)).unwrap();

        // Adding a half gives ties, overflows and subnormal sums, and is exact in f32.
        let mut sums = all.clone();
        host::axpy_mixed(0.5, VecRef::new(&all), VecMut::new(&mut sums)).unwrap();
        exact(&Matrix::column(&sums), &Matrix::column(&all).map(|x| H::narrow(1.5 * x.widen())))
            .unwrap();
    });
}

#[test]
fn every_f16_converts_exactly() {
    converts_exactly(f16::from_bits);
}

#[test]
fn every_bf16_converts_exactly() {
    converts_exactly(bf16::from_bits);
}
