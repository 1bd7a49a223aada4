//! `gamma="scale"`.

use crate::data::{AnyMatrix, Matrix, with_matrix};
use crate::error::{ensure, ensure_finite};
use crate::float::Float;
use crate::monitor::Monitor;
use crate::simd::dispatch;
use crate::{Result, parallel};

const BLOCK_ROWS: usize = 256;
/// Partial sums in a row, chosen by column, so that dense and sparse rows round alike.
const SUMS: usize = 8;

/// The weighted sum of `term(value)` over the non-zero values.
fn sum_non_zero<T: Float>(
    x: &Matrix<T>,
    weights: &[f64],
    term: impl Fn(f64) -> [f64; 2] + Sync,
) -> [f64; 2] {
    let blocks = parallel::map(parallel::ranges(x.n_rows(), BLOCK_ROWS), |rows| {
        let (mut sums, mut scratch) = ([[0.0; SUMS]; 2], Vec::new());
        dispatch!(|_simd| for i in rows.filter(|&i| weights[i] > 0.0) {
            let mut add = |slot: usize, value: T| {
                let weight = if value == T::ZERO { 0.0 } else { weights[i] };
                let [first, second] = term(value.f64());
                sums[0][slot] += weight * first;
                sums[1][slot] += weight * second;
            };
            let row = x.read_row(i, &mut scratch);
            if x.is_sparse() {
                row.for_each(|column, value| add(column % SUMS, value));
            } else {
                let (groups, rest) = row.values().as_chunks::<SUMS>();
                for group in groups {
                    (0..SUMS).for_each(|slot| add(slot, group[slot]));
                }
                rest.iter().enumerate().for_each(|(slot, &value)| add(slot, value));
            }
        });
        sums.map(|sums| sums.iter().sum::<f64>())
    });
    [0, 1].map(|k| blocks.iter().map(|block| block[k]).sum())
}

/// `1 / (columns * variance)` of all the values of `x`, a row of weight k counting k times.
pub fn scale_gamma(
    x: &AnyMatrix,
    weights: &[f64],
    threads: usize,
    monitor: &Monitor,
) -> Result<f64> {
    ensure!(weights.len() == x.n_rows(), "sample_weight and X have incompatible shapes.");
    // A power of two rescales the weights exactly, and keeps huge ones from overflowing.
    let unit = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max).log2().floor().exp2();
    let weights: Vec<f64> = weights.iter().map(|weight| weight / unit).collect();
    let (columns, total) = (x.n_cols() as f64, weights.iter().sum::<f64>());
    if total == 0.0 {
        return Ok(1.0);
    }
    parallel::run(threads, x.n_stored() as f64, monitor, || {
        let cells = total * columns;
        let [sum, size] =
            with_matrix!(x, |x| sum_non_zero(x, &weights, |value| [value, value.abs()]));
        ensure!(
            size == 0.0 || size / cells > 1e-140 || size.is_nan(),
            "The values of X are so small that their variance underflows. Scale X, with \
             StandardScaler for example."
        );
        let mean = sum / cells;
        let term = |value: f64| [(value - mean) * (value - mean), 1.0];
        let [squares, filled] = with_matrix!(x, |x| sum_non_zero(x, &weights, term));
        // Without zeros `cells - filled` is rounding alone, which a large mean would magnify.
        let zeros = if cells - filled > 1e-12 * cells { cells - filled } else { 0.0 };
        let variance = (squares + zeros * mean * mean) / cells;
        if !variance.is_finite() {
            x.check_finite()?;
        }
        let constant = variance.sqrt() <= 4.0 * f64::EPSILON * mean.abs();
        let gamma = if constant { 1.0 } else { 1.0 / (columns * variance) };
        ensure_finite(&[variance, gamma], "The variance of X, or its inverse,")?;
        Ok(gamma)
    })
}
