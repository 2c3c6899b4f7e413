//! The numbers that the elementary functions are made of.
//!
//! The polynomials minimise the largest error that they cause in their function's result, by
//! Remez's exchange in 45 digits. The first three coefficients were each rounded to the type before
//! the rest were fitted again. None is off by more than a quarter of a unit in the last place.

use super::lanewise::Lanewise;

/// What differs between `f32` and `f64`. Coefficients start with the constant one.
pub trait Constants: Lanewise + 'static {
    const FRACTION_BITS: u32;
    const BIAS: u32;
    /// Adding this rounds a small number to an integer, which the sum's low bits then hold.
    const ROUNDER: Self;
    /// Powers of two beyond this and its negative are infinite and zero.
    const EXPONENTS: Self;
    /// The largest argument whose multiple of pi is exact in its parts.
    const FAR: Self;
    /// From here on the error function rounds to one.
    const ERF_IS_ONE: Self;

    /// In parts, of which the first has its last 12 bits zero.
    const LN_2_PARTS: [Self; 2];
    const LOG10_2_PARTS: [Self; 2];
    /// Parts of 10 bits in `f32` and of 30 in `f64`, and a last of full length.
    const PI_PARTS: &[Self];

    /// `(e^r - 1 - r) / r²` for `|r| <= ln(2) / 2`.
    const EXP: &[Self];
    /// `(2^r - 1) / r` for `|r| <= 1/2`.
    const EXP2: &[Self];
    /// `(2 atanh(s) / s - 2) / z` in `z = s²`, for `|s| <= 3 - 2 sqrt(2)`.
    const LOG: &[Self];
    /// `(sin(r) / r - 1) / z` in `z = r²`, for `|r| <= pi / 2 + 0.003`.
    const SIN: &[Self];
    /// `erf(x) / x - 1` in `x²`, for `|x| <= 1`.
    const ERF: &[Self];
    /// `log2(erfc(x))` in `x - 1`, from one to `ERF_IS_ONE`.
    const LOG2_ERFC: &[Self];
}

#[allow(clippy::approx_constant, reason = "they are fitted, not rounded")]
impl Constants for f32 {
    const FRACTION_BITS: u32 = 23;
    const BIAS: u32 = 127;
    const ROUNDER: Self = (3 << 22) as Self;
    const EXPONENTS: Self = 152.0;
    const FAR: Self = (1 << 14) as Self;
    const ERF_IS_ONE: Self = 4.0;
    const LN_2_PARTS: [Self; 2] = [0.69311523, 3.1946183e-5];
    const LOG10_2_PARTS: [Self; 2] = [0.3010254, 4.605039e-6];
    const PI_PARTS: &[Self] =
        &[3.140625, 0.00096797943, -3.259629e-7, 1.2164492e-10, -1.0290623e-13];
    const EXP: &[Self] = &[0.49999997, 0.16666546, 0.041667417, 0.008366276, 0.0013872292];
    const EXP2: &[Self] =
        &[0.6931472, 0.2402265, 0.05550364, 0.009618276, 0.0013389039, 0.00015370251];
    const LOG: &[Self] = &[0.66666776, 0.39977568, 0.29871455];
    const SIN: &[Self] = &[-0.1666666, 0.008333068, -0.00019809665, 2.6057767e-6];
    const ERF: &[Self] = &[
        0.12837917,
        -0.37612626,
        0.11283579,
        -0.026853347,
        0.0051871613,
        -0.0007997843,
        7.806874e-5,
    ];
    const LOG2_ERFC: &[Self] = &[
        -2.6684167,
        -3.8072214,
        -1.2164012,
        -0.05970431,
        0.013963463,
        -0.0023973617,
        0.00020351307,
    ];
}

#[allow(clippy::approx_constant, reason = "they are fitted, not rounded")]
impl Constants for f64 {
    const FRACTION_BITS: u32 = 52;
    const BIAS: u32 = 1023;
    const ROUNDER: Self = (3u64 << 51) as Self;
    const EXPONENTS: Self = 1077.0;
    const FAR: Self = (1 << 23) as Self;
    const ERF_IS_ONE: Self = 6.0;
    const LN_2_PARTS: [Self; 2] = [0.6931471805601177, -1.7239444525614835e-13];
    const LOG10_2_PARTS: [Self; 2] = [0.3010299956640665, -8.532344317057107e-14];
    const PI_PARTS: &[Self] = &[
        3.1415926553308964,
        -1.7411031384001463e-9,
        -7.006868793909636e-19,
        -2.2702237215044403e-28,
    ];
    const EXP: &[Self] = &[
        0.5,
        0.16666666666666677,
        0.041666666666666685,
        0.008333333333321797,
        0.0013888888888892127,
        0.00019841269885278074,
        2.4801587279743755e-5,
        2.755724525090729e-6,
        2.7557331094346353e-7,
        2.5108648614599156e-8,
        2.0892886688558607e-9,
    ];
    const EXP2: &[Self] = &[
        0.6931471805599453,
        0.2402265069591011,
        0.055504108664821826,
        0.009618129107600912,
        0.0013333558146521392,
        0.00015403530449661915,
        1.5252733655206833e-5,
        1.3215438592660017e-6,
        1.017815221433361e-7,
        7.073267508832068e-9,
        4.4399225964940117e-10,
    ];
    const LOG: &[Self] = &[
        0.6666666666666735,
        0.39999999999409236,
        0.28571428743735133,
        0.22222198421596737,
        0.18183572866340728,
        0.15313815772162673,
        0.14798455772995467,
    ];
    const SIN: &[Self] = &[
        -0.16666666666666666,
        0.008333333333333207,
        -0.0001984126984121242,
        2.7557319211547853e-6,
        -2.505210690150333e-8,
        1.605894081343784e-10,
        -7.643013478093817e-13,
        2.7213482191540448e-15,
    ];
    const ERF: &[Self] = &[
        0.12837916709551256,
        -0.37612638903183343,
        0.11283791670936892,
        -0.02686617064193751,
        0.005223977596445818,
        -0.0008548325465332166,
        0.00012055279728736985,
        -1.4924447343310972e-5,
        1.6443880353098497e-6,
        -1.6181578621191217e-7,
        1.3604779430086131e-8,
        -7.582808430378455e-10,
    ];
    const LOG2_ERFC: &[Self] = &[
        -2.6684166967815997,
        -3.8072253458535883,
        -1.2163466576870787,
        -0.059959990018146225,
        0.01447574986917184,
        -0.002853508579094575,
        0.0003423766591887206,
        3.793307449302686e-5,
        -3.922966228131303e-5,
        1.3936210931237734e-5,
        -3.0556482185711393e-6,
        2.774409752542824e-7,
        9.57502767078949e-8,
        -5.41317946241215e-8,
        1.4431768797860536e-8,
        -2.4461136499021663e-9,
        2.6400317205946836e-10,
        -1.6301663810459426e-11,
        4.232560106009873e-13,
    ];
}
