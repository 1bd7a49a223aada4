//! The location and spread of the columns, and the coordinates in which they are centred.
//!
//! Nothing here changes the objective: it only shapes the metric and the stopping rule.

use crate::data::{AnyMatrix, Buffer, Matrix, Row, with_matrix};
use crate::error::{ensure, ensure_finite};
use crate::float::Float;
use crate::simd::*;
use crate::{Result, parallel};

/// Rows sampled for the typical spread; extreme rows are too rare to be among them often.
const SAMPLE_ROWS: usize = 32;
/// The typical variance is at most this many times the squared geometric mean of the deviations.
const TYPICAL_SLACK: f64 = 16.0;
/// A column whose variance is this many times the typical one is centred on a median.
const HEAVY_TAIL: f64 = 100.0;
/// Parameters in a task.
pub(super) const TASK_VALUES: usize = 1 << 14;

/// Weighted moments of each column.
#[derive(Clone, Debug, Default)]
pub struct Moments {
    /// The means; for a column with extreme values, a median.
    pub mean: Vec<f64>,
    /// The mean squares about those.
    pub variance: Vec<f64>,
    /// The variances, less the effect of extreme values.
    pub typical: Vec<f64>,
    /// The size of a deviation in the rows that have one: for an indicator, however rare, its step.
    pub reach: Vec<f64>,
}

/// The number of parts into which a sum over rows is split. It follows from the data alone, and
/// is small enough for each part to outweigh the `d` sums that it keeps.
pub(super) fn parts(stored: usize, n: usize, d: usize) -> usize {
    const MIN_PART: usize = 1 << 16;
    let work = stored + 16 * n;
    let limit = (work / MIN_PART).min((work / (64 * d)).max(2)).clamp(1, 64);
    1 << limit.ilog2()
}

impl Moments {
    /// The moments of the rows of `x`, under sample weights.
    pub fn of(x: &AnyMatrix, weights: Option<&[f64]>) -> Result<Self> {
        let total = weights.map_or(x.n_rows() as f64, |weights| weights.iter().sum());
        ensure!(
            total > 0.0 && x.n_cols() > 0 && weights.is_none_or(|w| w.len() == x.n_rows()),
            "X is empty, or does not fit sample_weight."
        );
        let unit = 1.0 / total;
        with_matrix!(x, |x| Self::new(x, |i| weights.map_or(unit, |weights| weights[i] * unit)))
    }

    /// The moments of the rows of `x`, whose weights `weight(row)` sum to 1.
    fn new<X: Float>(x: &Matrix<X>, weight: impl Fn(usize) -> f64 + Sync) -> Result<Self> {
        let (n, d) = (x.n_rows(), x.n_cols());
        // Sums are taken about a real row, so that a large offset costs no accuracy.
        let mut origin = vec![0.0; d];
        let first = (0..n).find(|&i| weight(i) > 0.0).unwrap_or(0);
        x.read_row(first, &mut Vec::new()).for_each(|j, value| origin[j] = value.f64());
        let ranges = parallel::ranges(n, n.div_ceil(parts(x.values().len(), n, d)));
        let mut parts =
            parallel::map(ranges, |rows| sums_about(x, rows, &origin, &weight)).into_iter();
        let mut sums = parts.next().expect("X has rows");
        for part in parts {
            sums.iter_mut()
                .zip(part)
                .for_each(|(sum, part)| *sum = [0, 1, 2, 3].map(|k| sum[k] + part[k]));
        }

        let mut moments = Self::default();
        for (&[mut first, mut second, mut absolute, stored], origin) in sums.iter().zip(&origin) {
            if x.is_sparse() && stored < 1.0 - 1e-10 {
                (first, second) =
                    (first - (1.0 - stored) * origin, second + (1.0 - stored) * origin * origin);
                absolute += (1.0 - stored) * origin.abs();
            }
            moments.reach.push(if absolute > 0.0 { second / absolute } else { 0.0 });
            moments.mean.push(origin + first);
            // The origin is one of the values, so the difference keeps most of its digits.
            let floor = if first == 0.0 { 0.0 } else { f64::MIN_POSITIVE };
            moments.variance.push(if second.is_finite() {
                (second - first * first).max(1e-14 * second).max(floor)
            } else {
                second
            });
        }
        let squares: f64 = moments.variance.iter().zip(&moments.mean).map(|(v, m)| v + m * m).sum();
        ensure_finite(&[squares * 1e20], "The square of a value of X")
            .or_else(|error| x.check_finite().and(Err(error)))?;
        let sample: Vec<usize> =
            (0..n).step_by(n.div_ceil(SAMPLE_ROWS)).filter(|&i| weight(i) > 0.0).collect();
        let caps = typical_squares(x, &origin, &sample);
        for j in (0..d).filter(|&j| caps[j].is_finite()) {
            // A mean that extreme values have dragged away would offset every other row.
            if moments.variance[j] > HEAVY_TAIL * caps[j] {
                let mut values: Vec<f64> = sample.iter().map(|&i| x.get(i, j).f64()).collect();
                let median = *values.select_nth_unstable_by(sample.len() / 2, f64::total_cmp).1;
                moments.variance[j] +=
                    (std::mem::replace(&mut moments.mean[j], median) - median).powi(2);
            }
        }
        moments.typical =
            moments.variance.iter().zip(&caps).map(|(variance, &cap)| variance.min(cap)).collect();
        moments.reach.iter_mut().zip(caps).for_each(|(reach, cap)| *reach = reach.min(cap.sqrt()));
        Ok(moments)
    }

    /// Fails if a column matters to the fit but its square underflows.
    pub(super) fn check_resolution(&self, ridge: f64) -> Result<()> {
        const TINY: f64 = 1e-280;
        ensure!(
            ridge > TINY
                || self.variance.iter().all(|&variance| variance == 0.0 || variance > TINY),
            "A column of X has values so small that their squares underflow. Scale it, with \
             StandardScaler for example."
        );
        Ok(())
    }
}

/// For each column: the weighted sums of `value - origin`, of its square, of its size, and of 1
/// where stored.
fn sums_about<X: Float>(
    x: &Matrix<X>,
    rows: std::ops::Range<usize>,
    origin: &[f64],
    weight: impl Fn(usize) -> f64,
) -> Vec<[f64; 4]> {
    const BLOCK: usize = 64;
    let d = x.n_cols();
    let mut sums = vec![[0.0; 4]; d];
    if x.is_sparse() {
        for i in rows {
            let weight = weight(i);
            dispatch!(|_simd| x.row(i).for_each(|j, value| {
                let offset = value.f64() - origin[j];
                let terms = [offset, offset * offset, offset.abs(), 1.0];
                sums[j] = std::array::from_fn(|k| sums[j][k] + weight * terms[k]);
            }));
        }
        return sums;
    }
    let (down, across) = x.strides();
    dispatch!(|simd| {
        let (lanes, zero) = (lanes_at::<f64, _>(simd), splat(simd, 0.0_f64));
        let by_vectors = across == 1 && d >= lanes;
        // One set of vector sums per group of columns; the last group overlaps the one before.
        let mut totals = Buffer::<f64>::zeroed(3 * d.next_multiple_of(lanes));
        let block = if by_vectors { 8 } else { BLOCK };
        let mut weights = [0.0; BLOCK];
        for start in rows.clone().step_by(block) {
            let count = block.min(rows.end - start);
            (0..count).for_each(|r| weights[r] = weight(start + r));
            let values = &x.values()[start * down..];
            if !by_vectors {
                for (j, sums) in sums.iter_mut().enumerate() {
                    let mut own = *sums;
                    for r in 0..count {
                        let offset = values[r * down + j * across].f64() - origin[j];
                        own = [
                            own[0] + weights[r] * offset,
                            own[1] + weights[r] * offset * offset,
                            own[2] + weights[r] * offset.abs(),
                            0.0,
                        ];
                    }
                    *sums = own;
                }
                continue;
            }
            for (group, totals) in totals.chunks_exact_mut(3 * lanes).enumerate() {
                let (first, mut own) = ((group * lanes).min(d - lanes), [zero; 3]);
                prefetch(
                    values
                        .get((block * d + group * block * lanes)..)
                        .map_or(&[], |rest| &rest[..rest.len().min(block * lanes)]),
                );
                for r in 0..count {
                    let offset = load_as::<f64, _, _>(simd, values, r * d + first)
                        - load(simd, origin, first);
                    let weighted = offset * weights[r];
                    own = [
                        own[0] + weighted,
                        weighted.mul_add(offset, own[1]),
                        own[2] + weighted.abs(),
                    ];
                }
                for k in 0..3 {
                    store(simd, own[k] + load(simd, totals, k * lanes), totals, k * lanes);
                }
            }
        }
        for j in (0..d).filter(|_| by_vectors) {
            let group = j / lanes;
            (0..3).for_each(|k| {
                sums[j][k] = totals[(3 * group + k) * lanes + j - (group * lanes).min(d - lanes)]
            });
        }
    });
    sums
}

/// A generous square of each column's usual deviation; infinite if the sample shows none.
fn typical_squares<X: Float>(x: &Matrix<X>, origin: &[f64], sample: &[usize]) -> Vec<f64> {
    // The binary exponents of the deviations, summed and counted.
    let (mut logs, mut scratch) = (vec![(0i32, 0i32); x.n_cols()], Vec::new());
    for &i in sample {
        let row: Row<X> = x.read_row(i, &mut scratch);
        row.for_each(|j, value| {
            let deviation = (value.f64() - origin[j]).abs().min(value.f64().abs());
            if deviation > 0.0 {
                logs[j] = (logs[j].0 + (deviation.to_bits() >> 52) as i32 - 1022, logs[j].1 + 1);
            }
        });
    }
    let cap = |(sum, count): (i32, i32)| {
        if count > 0 { TYPICAL_SLACK * 4f64.powi(sum / count) } else { f64::INFINITY }
    };
    logs.into_iter().map(cap).collect()
}

/// The columns `x_j - shear_j x_pivot`, with the intercept's column last.
///
/// The pivot is the column whose mean stands out most against its spread and its penalty: a free
/// intercept if there is one. Every other column is then centred, and neither the pivot's noise
/// nor its penalty outweighs the column's own.
#[derive(Clone, Debug)]
pub struct Basis {
    /// The column that the others are centred against.
    pub pivot: usize,
    /// Whether any column stands out enough for that.
    pub is_centred: bool,
    /// How much of it each column loses; zero for the pivot.
    pub shear: Vec<f64>,
    /// The mean square of each new column.
    pub square: Vec<f64>,
    /// The same without extreme values.
    pub typical: Vec<f64>,
    /// As in [`Moments`].
    pub reach: Vec<f64>,
    /// The diagonal of the ridge penalty in the new coordinates.
    pub ridge: Vec<f64>,
}

impl Basis {
    /// `constant` is the value of the intercept's column, and `ridge(j)` column `j`'s penalty.
    /// Without `centred`, the columns stay as they are.
    pub fn new(
        moments: &Moments,
        constant: f64,
        ridge: impl Fn(usize) -> f64,
        centred: bool,
    ) -> Self {
        let d = moments.mean.len();
        let mean = |j: usize| moments.mean.get(j).copied().unwrap_or(constant);
        let variance = |j: usize| moments.variance.get(j).copied().unwrap_or(0.0);
        let prominence = |j: usize| {
            if mean(j) == 0.0 { 0.0 } else { mean(j) * mean(j) / (variance(j) + ridge(j)) }
        };
        let (pivot, best) = (0..=d)
            .map(|j| (j, prominence(j)))
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .expect("a column");
        let centred = centred && best > 1.0;
        let shear: Vec<f64> = (0..=d)
            .map(|j| if centred && j != pivot { mean(j) / mean(pivot) } else { 0.0 })
            .collect();
        let squares = |spread: &[f64]| {
            let spread = |j: usize| spread.get(j).copied().unwrap_or(0.0);
            let left = |j: usize| {
                if centred && j != pivot {
                    shear[j] * shear[j] * spread(pivot)
                } else {
                    mean(j) * mean(j)
                }
            };
            (0..=d).map(|j| spread(j) + left(j)).collect()
        };
        let (square, typical) = (squares(&moments.variance), squares(&moments.typical));
        let ridge = (0..=d).map(|j| ridge(j) + shear[j] * ridge(pivot) * shear[j]).collect();
        let reach = (0..=d)
            .map(|j| {
                if j == pivot {
                    mean(j).abs()
                } else {
                    moments.reach.get(j).copied().unwrap_or(constant)
                }
            })
            .collect();
        Self { pivot, is_centred: centred, shear, square, typical, reach, ridge }
    }

    /// Calls `f(j, gradient)` with each line of a gradient as it is in the new coordinates, and
    /// sums the two values that it returns, weighted by the line's squared norm.
    pub(super) fn weighted_squares(
        &self,
        gradient: &[f64],
        width: usize,
        f: impl Fn(usize) -> [f64; 2] + Sync,
    ) -> [f64; 2] {
        let (pivot, lines) =
            (&gradient[self.pivot * width..][..width], (TASK_VALUES / width).max(1));
        let parts =
            parallel::map(gradient.chunks(lines * width).enumerate(), |(task, gradient)| {
                let mut sums = [0.0; 2];
                let mut line = vec![0.0; width];
                dispatch!(
                    |simd| for (j, own) in (task * lines..).zip(gradient.chunks_exact(width)) {
                        let square = if width == 1 {
                            (own[0] - self.shear[j] * pivot[0]).powi(2)
                        } else {
                            line.iter_mut()
                                .zip(own)
                                .zip(pivot)
                                .for_each(|((to, own), pivot)| *to = own - self.shear[j] * pivot);
                            vector::dot(simd, &line, &line)
                        };
                        if square > 0.0 {
                            let factors = f(j);
                            sums = [sums[0] + square * factors[0], sums[1] + square * factors[1]];
                        }
                    }
                );
                sums
            });
        [0, 1].map(|k| parts.iter().map(|part| part[k]).sum())
    }

    /// One over the curvature of line `j` if rows had typical values and `curvature` on average;
    /// zero for a column that is constant and not penalised.
    pub(super) fn typical_inverse(&self, j: usize, curvature: f64) -> f64 {
        let diagonal = curvature * self.typical[j] + self.ridge[j];
        if diagonal > 0.0 { 1.0 / diagonal } else { 0.0 }
    }
}
