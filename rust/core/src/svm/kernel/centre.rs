//! A robust centre for each column: the median of three, taken three times over a sample of rows
//! (the remedian of Rousseeuw and Bassett, 1990). It needs no branch, so it runs in vectors.

use crate::data::Matrix;
use crate::float::Float;
use crate::simd::dispatch;

const SAMPLE_ROWS: usize = 27;
/// With fewer non-zeros in the sample, a column's remedian is zero.
const MIN_NON_ZEROS: usize = 8;
/// Dense columns taken at a time.
const STRIP: usize = 16;

/// The same for a matrix whether it is dense or sparse.
#[derive(Default)]
pub(super) struct Centre {
    /// The non-zero entries, by ascending column.
    pub entries: Vec<(u32, f64)>,
    /// The mean number of values in a row that differ from the centre's.
    pub differing: f64,
}

#[inline(always)]
fn remedians<const W: usize>(mut lines: [[f64; W]; SAMPLE_ROWS]) -> [f64; W] {
    let ordered = |a: f64, b: f64| if a < b { (a, b) } else { (b, a) };
    for count in [9, 3, 1] {
        for k in 0..count {
            for j in 0..W {
                // Rows far apart are compared, so that sorted data is summarised fairly.
                let (low, high) = ordered(lines[k][j], lines[k + count][j]);
                lines[k][j] = ordered(low, ordered(high, lines[k + 2 * count][j]).0).1;
            }
        }
    }
    lines[0]
}

impl Centre {
    /// The centre of `rows` of `x`; the origin unless `centred`.
    pub fn new<X: Float>(x: &Matrix<X>, rows: &[u32], centred: bool) -> Self {
        let mut centre = Self::default();
        if rows.is_empty() {
            return centre;
        }
        let sample = std::array::from_fn(|k| rows[k * rows.len() / SAMPLE_ROWS] as usize);
        if x.is_sparse() {
            centre.add_sparse(x, sample, centred);
        } else {
            centre.add_dense(x, sample, centred);
        }
        centre.differing /= SAMPLE_ROWS as f64;
        centre
    }

    /// Adds the `W` columns from `first`.
    #[inline(always)]
    fn add<const W: usize>(&mut self, first: usize, lines: [[f64; W]; SAMPLE_ROWS], centred: bool) {
        let (medians, mut differing) = (if centred { remedians(lines) } else { [0.0; W] }, 0u64);
        for line in &lines {
            (0..W).for_each(|j| differing += u64::from(line[j] != medians[j]));
        }
        self.differing += differing as f64;
        self.entries.extend((first as u32..).zip(medians).filter(|entry| entry.1 != 0.0));
    }

    fn add_dense<X: Float>(&mut self, x: &Matrix<X>, sample: [usize; SAMPLE_ROWS], centred: bool) {
        let (down, across) = x.strides();
        dispatch!(|_simd| for first in (0..x.n_cols()).step_by(STRIP) {
            let (mut lines, count) = ([[0.0; STRIP]; SAMPLE_ROWS], STRIP.min(x.n_cols() - first));
            for (line, i) in lines.iter_mut().zip(sample) {
                let values = &x.values()[i * down + first * across..];
                if across == 1 && count == STRIP {
                    line.iter_mut().zip(&values[..STRIP]).for_each(|(to, from)| *to = from.f64());
                } else {
                    (0..count).for_each(|j| line[j] = values[j * across].f64());
                }
            }
            self.add(first, lines, centred);
        })
    }

    fn add_sparse<X: Float>(&mut self, x: &Matrix<X>, sample: [usize; SAMPLE_ROWS], centred: bool) {
        let mut entries = Vec::new();
        for (k, i) in sample.into_iter().enumerate() {
            x.row(i).for_each(|column, value| entries.push((column as u32, k as u32, value.f64())));
        }
        entries.retain(|entry| entry.2 != 0.0);
        entries.sort_unstable_by_key(|entry| entry.0);
        for run in entries.chunk_by(|a, b| a.0 == b.0) {
            if run.len() < MIN_NON_ZEROS {
                self.differing += run.len() as f64;
                continue;
            }
            let mut lines = [[0.0]; SAMPLE_ROWS];
            run.iter().for_each(|&(_, k, value)| lines[k as usize] = [value]);
            self.add(run[0].0 as usize, lines, centred);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_centre_ignores_outliers_and_storage() {
        let (n, d) = (54, 19);
        let value = |i: usize, j: usize| match (i + j) % 11 {
            0 => 1e9,
            _ => (j % 3) as f64,
        };
        let values: Vec<f64> = (0..n * d).map(|at| value(at / d, at % d)).collect();
        let (dense, rows) =
            (Matrix::row_major(values, n, d).unwrap(), (0..n as u32).collect::<Vec<_>>());
        let [a, b] = [&dense, &dense.to_sparse()].map(|x| Centre::new(x, &rows, true));
        let expected = (0..d as u32).map(|j| (j, f64::from(j % 3))).filter(|entry| entry.1 != 0.0);
        assert_eq!(a.entries, expected.collect::<Vec<_>>());
        assert_eq!((a.entries, a.differing), (b.entries, b.differing));
    }
}
