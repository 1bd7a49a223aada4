//! Elementary functions on vectors, accurate to a few roundings.

use std::f64::consts::LOG2_E;

use super::*;

/// Chebyshev fits of `(2^x - 1) / x` on `[-1/2, 1/2]`, highest power first.
const EXP2_SINGLE: [f64; 5] = [
    0.0013381302537320797,
    0.009666368515385448,
    0.05550381013796457,
    0.2402234903802036,
    std::f64::consts::LN_2,
];
const EXP2_DOUBLE: [f64; 11] = [
    4.4549605981865186e-10,
    7.072585949269223e-09,
    1.0178062445845774e-07,
    1.321544258792169e-06,
    1.525273382983612e-05,
    0.0001540353044173605,
    0.0013333558146416936,
    0.009618129107606888,
    0.0555041086648216,
    0.24022650695910097,
    std::f64::consts::LN_2,
];

/// A Chebyshev fit of `2 atanh(s) / s` as a function of `s^2`, for `|s| <= 1/3`.
const ATANH: [f64; 11] = [
    0.17044163562781398,
    0.08324506511860821,
    0.12110168728069218,
    0.13300374032674625,
    0.1538661404230401,
    0.18181740832504806,
    0.22222224080747674,
    0.28571428545454114,
    0.4000000000018575,
    0.6666666666666615,
    2.0,
];

/// Powers of 2 stop here, well short of the subnormal range, where arithmetic is slow.
const LEAST_SINGLE_POWER: i32 = -90;
const LEAST_DOUBLE_POWER: i32 = -900;

#[inline(always)]
fn polynomial<T: Float, S: Simd>(simd: S, coefficients: &[f64], x: Vector<T, S>) -> Vector<T, S> {
    let mut sum = splat(simd, T::of(coefficients[0]));
    for &coefficient in &coefficients[1..] {
        sum = sum.mul_add(x, T::of(coefficient));
    }
    sum
}

/// `2^min(x, 0)`, but no less than 2 to the least power.
#[inline(always)]
pub(crate) fn exp2_negative<T: Float, S: Simd>(simd: S, x: Vector<T, S>) -> Vector<T, S> {
    let x = x
        .max(T::of(f64::from(if T::SINGLE { LEAST_SINGLE_POWER } else { LEAST_DOUBLE_POWER })))
        .min(T::ZERO);
    // Adding this constant leaves round(x) in the low bits of the sum.
    let rounder = T::of(1.5 * (1u64 << T::FRACTION_BITS) as f64);
    let rounded = x + rounder;
    let fraction = x - (rounded - rounder);
    let coefficients: &[f64] = if T::SINGLE { &EXP2_SINGLE } else { &EXP2_DOUBLE };
    let power = polynomial::<T, S>(simd, coefficients, fraction).mul_add(fraction, T::of(1.0));
    Vector::<T, S>::from_bits(power.to_bits() + (rounded.to_bits() << T::FRACTION_BITS))
}

/// The same, except that in `f64` it ends at zero, so that exact ties stay exact.
#[inline(always)]
pub(crate) fn exp2_to_zero<T: Float, S: Simd>(simd: S, x: Vector<T, S>) -> Vector<T, S> {
    let power = exp2_negative::<T, S>(simd, x);
    if T::SINGLE { power } else { power - T::of(2f64.powi(LEAST_DOUBLE_POWER)) }
}

/// `e^min(x, 0)`.
#[inline(always)]
pub(crate) fn exp_negative<T: Float, S: Simd>(simd: S, x: Vector<T, S>) -> Vector<T, S> {
    exp2_negative::<T, S>(simd, x * T::of(LOG2_E))
}

/// `ln(1 + x)` for `x` in `[0, 1]`.
#[inline(always)]
pub(crate) fn ln_1p<S: Simd>(simd: S, x: Vector<f64, S>) -> Vector<f64, S> {
    let s = x / (x + 2.0);
    s * polynomial::<f64, S>(simd, &ATANH, s * s)
}

/// `ln(x)` for finite `x` of at least 1.
#[inline(always)]
pub(crate) fn ln<S: Simd>(simd: S, x: Vector<f64, S>) -> Vector<f64, S> {
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    let fraction = Vector::<f64, S>::from_bits(x.to_bits() & (u64::MAX >> 12) | 1.0_f64.to_bits());
    // The exponent's bits, placed at the bottom of 2^52, are added to it as an integer.
    let exponent = Vector::<f64, S>::from_bits((x.to_bits() >> 52) | TWO_TO_52.to_bits());
    (exponent - (TWO_TO_52 + 1023.0)).mul_add(std::f64::consts::LN_2, ln_1p(simd, fraction - 1.0))
}

/// `tanh(x)`, to an absolute error of a few roundings.
#[inline(always)]
pub(crate) fn tanh<T: Float, S: Simd>(simd: S, x: Vector<T, S>) -> Vector<T, S> {
    let decay = exp_negative::<T, S>(simd, x.abs() * T::of(-2.0));
    let one = splat(simd, T::of(1.0));
    ((one - decay) / (one + decay)).copysign(x)
}

/// `x^degree`, by repeated squaring.
#[inline(always)]
pub(crate) fn power<T: Float, S: Simd>(simd: S, x: Vector<T, S>, degree: u32) -> Vector<T, S> {
    let (mut result, mut square, mut rest) = (splat(simd, T::of(1.0)), x, degree);
    while rest > 0 {
        if rest & 1 == 1 {
            result *= square;
        }
        square *= square;
        rest >>= 1;
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: Float>() {
        for step in 0..4000 {
            let x = T::of(f64::from(step) * -0.02137);
            let (exp2, tanh, cube) = dispatch!(|simd| {
                let x = splat(simd, x);
                (
                    exp2_negative::<T, _>(simd, x)[0].f64(),
                    tanh::<T, _>(simd, x)[0].f64(),
                    power::<T, _>(simd, x, 3)[0].f64(),
                )
            });
            let x = x.f64();
            assert!((exp2 / x.exp2() - 1.0).abs() < 6.0 * T::ROUNDING, "2^{x}");
            assert!((tanh - x.tanh()).abs() < 6.0 * T::ROUNDING, "tanh {x}");
            assert!((cube - x.powi(3)).abs() <= 4.0 * T::ROUNDING * cube.abs(), "{x}^3");
        }
    }

    #[test]
    fn functions_match_the_standard_library() {
        check::<f32>();
        check::<f64>();
    }

    #[test]
    fn logarithms_match_the_standard_library() {
        for x in (0..3000).map(|step| 0.9871_f64.powi(step)) {
            let (small, large) = dispatch!(|simd| (
                ln_1p(simd, splat(simd, x))[0],
                ln(simd, splat(simd, 1.0 / x))[0]
            ));
            assert!((small - x.ln_1p()).abs() <= 4.0 * f64::EPSILON * small, "{x}");
            assert!((large - (1.0 / x).ln()).abs() <= 4.0 * f64::EPSILON * large, "{x}");
        }
    }
}
