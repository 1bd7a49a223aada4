//! Operations on parameter vectors, threaded over fixed blocks when they are long.

use crate::parallel;
use crate::simd::dispatch;
use crate::simd::vector;

const BLOCK: usize = 1 << 14;

/// `a . b`.
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let block = |(a, b): (&[f64], &[f64])| dispatch!(|simd| vector::dot(simd, a, b));
    if a.len() <= BLOCK {
        return block((a, b));
    }
    parallel::map(a.chunks(BLOCK).zip(b.chunks(BLOCK)), block).iter().sum()
}

/// Sets `out[i] = f(out[i], a[i], b[i])`, and returns the product of the new `out` with `probe`,
/// which may be empty.
pub(crate) fn update(
    out: &mut [f64],
    (a, b): (&[f64], &[f64]),
    probe: &[f64],
    f: impl Fn(f64, f64, f64) -> f64 + Sync,
) -> f64 {
    let products = parallel::map(out.chunks_mut(BLOCK).enumerate(), |(block, out)| {
        let start = block * BLOCK;
        dispatch!(|simd| {
            for ((out, &a), &b) in out.iter_mut().zip(&a[start..]).zip(&b[start..]) {
                *out = f(*out, a, b);
            }
            if probe.is_empty() { 0.0 } else { vector::dot(simd, out, &probe[start..]) }
        })
    });
    products.iter().sum()
}
