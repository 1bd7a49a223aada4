//! Products of a block of rows with one vector, and of its transpose with another.

use std::ops::Range;

use super::*;
use crate::data::Matrix;

/// The least distance at which to prefetch; the hardware stops at each page.
const BYTES_AHEAD: usize = 4096;
/// Vectors of columns that are summed down the rows together.
const STRIP: usize = 4;
/// The most rows that [`add_rows`] takes, since it numbers them in bytes.
pub(crate) const MAX_ROWS: usize = 256;

/// A place in a dense row-major matrix up to which values have been prefetched. It moves on with
/// each vector that is read, so that memory stays busy through all the stages of a pass.
#[derive(Clone, Copy)]
pub(crate) struct Lookahead {
    /// In halves of a value.
    at: usize,
    /// Halves of a value for each that is read.
    pace: usize,
}

impl Lookahead {
    /// For rows that are read once.
    pub fn single<T: Float, X: Float>(x: &Matrix<X>, rows: &Range<usize>) -> Self {
        let distance = (lanes::<T>() * x.n_cols()).max(BYTES_AHEAD / size_of::<X>());
        Self { at: 2 * (rows.start * x.n_cols() + distance), pace: 2 }
    }

    /// For a block that is read by [`add_products`] and then by [`add_rows`]: they share the work
    /// of bringing the next block.
    pub fn halves<X: Float>(x: &Matrix<X>, rows: &Range<usize>) -> [Self; 2] {
        let (next, len) = (2 * rows.end * x.n_cols(), rows.len() * x.n_cols());
        [Self { at: next, pace: 1 }, Self { at: next + len, pace: 1 }]
    }

    #[inline(always)]
    fn advance<X>(&mut self, values: &[X], read: usize) {
        prefetch_at(values, self.at / 2);
        self.at += self.pace * read;
    }
}

/// `scores += X[rows] w`. A row's result does not depend on the rows beside it.
pub(crate) fn add_products<T: Float, X: Float>(
    x: &Matrix<X>,
    rows: Range<usize>,
    w: &[T],
    scores: &mut [f64],
    ahead: Lookahead,
) {
    let (d, scores) = (x.n_cols(), &mut scores[..rows.len()]);
    dispatch!(|simd| {
        if x.is_column_major() {
            for (column, w) in x.values().chunks_exact(x.n_rows()).zip(w) {
                vector::axpy(simd, w.f64(), &column[rows.clone()], scores);
            }
        } else if x.is_sparse() {
            for (score, i) in scores.iter_mut().zip(rows) {
                *score += x.row(i).dot(simd, w).f64();
            }
        } else if d < lanes_at::<T, _>(simd) {
            let block = &x.values()[rows.start * d..];
            for (score, row) in scores.iter_mut().zip(block.chunks_exact(d)) {
                *score += vector::dot(simd, row, w).f64();
            }
        } else {
            let lanes = lanes_at::<T, _>(simd);
            let mut ahead = ahead;
            for (scores, first) in scores.chunks_mut(lanes).zip(rows.step_by(lanes)) {
                let sums = group_products(simd, x.values(), (first, scores.len()), w, &mut ahead);
                if scores.len() == lanes {
                    (0..lanes).for_each(|r| scores[r] += sums[r].f64());
                } else {
                    scores.iter_mut().enumerate().for_each(|(r, score)| *score += sums[r].f64());
                }
            }
        }
    })
}

/// The products of `w` with `count` dense rows, one in each lane. Summing the rows' vectors
/// together costs far less than summing each across its lanes.
#[inline(always)]
fn group_products<T: Float, X: Float, S: Simd>(
    simd: S,
    values: &[X],
    (first, count): (usize, usize),
    w: &[T],
    ahead: &mut Lookahead,
) -> Vector<T, S> {
    let (lanes, d) = (Vector::<T, S>::LEN, w.len());
    let mut rows = [&values[..d]; MAX_LANES];
    for r in 0..lanes {
        rows[r] = &values[(first + r.min(count - 1)) * d..][..d];
    }
    // The last vector overlaps the one before, so its weights there are zeroed.
    let (last, mut sums) = (d - lanes, [splat(simd, T::ZERO); MAX_LANES]);
    let fresh = iota::<T, S>(simd).simd_ge(T::of((d.next_multiple_of(lanes) - d) as f64));
    let weights = fresh.select(load(simd, w, last), sums[0]);
    for r in 0..lanes {
        sums[r] = load_as::<T, X, S>(simd, rows[r], last) * weights;
        ahead.advance(values, (d - 1) % lanes + 1);
    }
    let mut at = 0;
    while at < last {
        let weights = load(simd, w, at);
        for r in 0..lanes {
            sums[r] = load_as::<T, X, S>(simd, rows[r], at).mul_add(weights, sums[r]);
            ahead.advance(values, lanes);
        }
        at += lanes;
    }
    for round in 1..=lanes.ilog2() {
        for r in 0..lanes >> round {
            let (even, odd) = sums[2 * r].deinterleave(sums[2 * r + 1]);
            sums[r] = even + odd;
        }
    }
    sums[0]
}

/// `gradient += X[rows]' slopes`, skipping the rows whose slope is zero.
pub(crate) fn add_rows<X: Float>(
    x: &Matrix<X>,
    rows: Range<usize>,
    slopes: &[f64],
    gradient: &mut [f64],
    ahead: Lookahead,
) {
    let (d, slopes) = (x.n_cols(), &slopes[..rows.len()]);
    dispatch!(|simd| {
        if x.is_column_major() {
            for (sum, column) in gradient.iter_mut().zip(x.values().chunks_exact(x.n_rows())) {
                *sum += vector::dot(simd, &column[rows.clone()], slopes);
            }
            return;
        }
        let (lanes, mut used, mut count) = (lanes_at::<f64, _>(simd), [0; MAX_ROWS + 1], 0);
        for (r, &slope) in slopes.iter().enumerate() {
            used[count] = r as u8;
            count += usize::from(slope != 0.0);
        }
        // A strip may run on into the next row; those lanes are dropped. So the last few rows
        // of X, like sparse ones, are added one by one.
        let room = x.n_rows() - rows.start;
        let whole = if x.is_sparse() { 0 } else { room.saturating_sub((lanes - 1).div_ceil(d)) };
        let (by_strips, singly) =
            used[..count].split_at(used[..count].partition_point(|&r| (r as usize) < whole));
        for &r in singly {
            x.row(rows.start + r as usize).add_to(simd, slopes[r as usize], gradient);
        }
        if by_strips.is_empty() {
            return;
        }
        let ahead = &mut { ahead };
        for (index, sums) in gradient.chunks_mut(STRIP * lanes).enumerate() {
            let strip = (x.values(), rows.start * d + index * STRIP * lanes, d);
            match sums.len().div_ceil(lanes) {
                1 => add_strip::<X, _, 1>(simd, strip, by_strips, slopes, sums, ahead),
                2 => add_strip::<X, _, 2>(simd, strip, by_strips, slopes, sums, ahead),
                3 => add_strip::<X, _, 3>(simd, strip, by_strips, slopes, sums, ahead),
                _ => add_strip::<X, _, STRIP>(simd, strip, by_strips, slopes, sums, ahead),
            }
        }
    })
}

/// Adds to `out` the first `V` vectors of the rows `used`, weighted by their slopes.
#[inline(always)]
fn add_strip<X: Float, S: Simd, const V: usize>(
    simd: S,
    (values, start, stride): (&[X], usize, usize),
    used: &[u8],
    slopes: &[f64],
    out: &mut [f64],
    ahead: &mut Lookahead,
) {
    let (lanes, mut sums) = (Vector::<f64, S>::LEN, [splat(simd, 0.0); V]);
    for &r in used {
        let (row, slope) =
            (&values[start + r as usize * stride..][..V * lanes], slopes[r as usize]);
        for v in 0..V {
            sums[v] = load_as::<f64, X, S>(simd, row, v * lanes).mul_add(slope, sums[v]);
            ahead.advance(values, lanes);
        }
    }
    for v in 0..V {
        if (v + 1) * lanes <= out.len() {
            store(simd, load(simd, out, v * lanes) + sums[v], out, v * lanes);
        } else {
            out[v * lanes..].iter_mut().enumerate().for_each(|(l, out)| *out += sums[v][l]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_products_are_exact_on_integers_of_every_shape() {
        for (n, d) in (1..70).map(|d| (1 + d * 7 % 40, d)) {
            let value = |i: usize, j: usize| ((i * 31 + j * 17) % 11) as f64 - 4.0;
            let values: Vec<f64> = (0..n * d).map(|at| value(at / d, at % d)).collect();
            let (x, first) = (Matrix::row_major(values, n, d).unwrap(), n / 3);
            let w: Vec<f32> = (0..d).map(|j| (j % 5) as f32 - 2.0).collect();
            let (mut scores, mut gradient) = (vec![0.0; n - first], vec![1.0; d]);
            let [one, two] = Lookahead::halves(&x, &(first..n));
            add_products(&x, first..n, &w, &mut scores, one);
            add_rows(&x, first..n, &scores, &mut gradient, two);
            for (i, &score) in (first..).zip(&scores) {
                assert_eq!(score, (0..d).map(|j| value(i, j) * w[j].f64()).sum::<f64>());
            }
            for (j, &sum) in gradient.iter().enumerate() {
                let terms = (first..).zip(&scores).map(|(i, score)| value(i, j) * score);
                assert_eq!(sum, 1.0 + terms.sum::<f64>());
            }
        }
    }
}
