//! The weighted Gram matrix of chosen rows and columns, in centred coordinates.

use super::columns::Basis;
use super::shard::Shard;
use crate::Result;
use crate::data::{Buffer, Matrix};
use crate::float::Float;
use crate::linalg::add_gram;
use crate::simd::{dispatch, prefetch};

/// Rows gathered for one product.
const CHUNK_ROWS: usize = 128;
/// How far ahead sampled rows are prefetched.
const VALUES_AHEAD: usize = 512;
const MAX_ROWS_AHEAD: usize = 16;
/// Centring a finished matrix loses as many digits as a column's offset squared exceeds its
/// spread squared. Past this ratio, rows are centred first.
const MAX_CANCELLATION: f64 = 100.0;

/// The time, in nanoseconds, to add a dense row to a matrix of this size.
pub(super) fn dense_row_ns(size: f64) -> f64 {
    0.013 * size * size + size + 20.0
}

/// The time to add a sparse row with this many values on average, allowing for longer ones.
pub(super) fn sparse_row_ns(stored: f64) -> f64 {
    (0.5 * stored + 5.0) * stored + 20.0
}

/// Builds Gram matrices in the coordinates of a [`Basis`].
pub(super) struct Gatherer<'a> {
    /// The columns of `X` to take, ascending; all of them if `None`. The intercept's follows.
    columns: Option<&'a [u32]>,
    /// For a sparse matrix and chosen columns: each column's place, or one past the end.
    places: Vec<u32>,
    shear: Vec<f64>,
    pivot: usize,
    constant: f64,
    /// Whether sparse rows are multiplied as they are stored.
    by_entries: bool,
}

impl<'a> Gatherer<'a> {
    pub fn new(shard: &Shard, basis: &Basis, columns: Option<&'a [u32]>) -> Self {
        let (d, constant) = (shard.shape.columns, shard.examples.constant);
        let mut places = Vec::new();
        let (shear, pivot) = columns.map_or((basis.shear.clone(), basis.pivot), |chosen| {
            if shard.shape.sparse {
                places = vec![u32::MAX; d];
                (0..).zip(chosen).for_each(|(place, &j)| places[j as usize] = place);
            }
            let all = chosen.iter().map(|&j| j as usize).chain([d]);
            (all.map(|j| basis.shear[j]).collect(), chosen.len())
        });
        let offset = |j: usize| basis.shear[j].powi(2) * basis.square[basis.pivot];
        let by_entries = shard.shape.gram_row_ns(shear.len()) < dense_row_ns(shear.len() as f64)
            && (0..d).all(|j| offset(j) <= MAX_CANCELLATION * basis.typical[j]);
        Self { columns, places, shear, pivot, constant, by_entries }
    }

    /// The order of the matrix.
    pub fn size(&self) -> usize {
        self.shear.len()
    }

    /// Sets the lower triangle of `gram`, which is zero, to the sum of `weight x x'`.
    pub fn gram<X: Float>(
        &self,
        x: &Matrix<X>,
        rows: &[(u32, f64)],
        shard: &Shard,
        gram: &mut [f64],
    ) -> Result<()> {
        if !self.by_entries {
            return self.add_dense(x, rows, shard, gram);
        }
        for rows in rows.chunks(CHUNK_ROWS) {
            self.add_entries(x, rows, gram);
            shard.examples.monitor.check()?;
        }
        let (size, p) = (self.size(), self.pivot);
        let pivot: Vec<f64> = (0..size).map(|j| gram[j.min(p) * size + j.max(p)]).collect();
        dispatch!(|_simd| for (j, column) in gram.chunks_exact_mut(size).enumerate() {
            let centred = pivot[j] - self.shear[j] * pivot[p];
            for ((value, shear), pivot) in column.iter_mut().zip(&self.shear).zip(&pivot).skip(j) {
                *value -= self.shear[j] * pivot + shear * centred;
            }
            column[j] = column[j].max(0.0);
        });
        Ok(())
    }

    /// Adds the products of each sparse row's stored values, not centred.
    fn add_entries<X: Float>(&self, x: &Matrix<X>, rows: &[(u32, f64)], gram: &mut [f64]) {
        let (size, mut entries) = (self.size(), Vec::new());
        for &(i, weight) in rows {
            entries.clear();
            x.row(i as usize).for_each(|j, value| {
                let place = self.places.get(j).map_or(j, |&place| place as usize);
                if place < size {
                    entries.push((place, value.f64()));
                }
            });
            entries.push((size - 1, self.constant));
            for (first, &(j, value)) in entries.iter().enumerate() {
                let (column, factor) = (&mut gram[j * size..][..size], weight * value);
                entries[first..].iter().for_each(|&(k, other)| column[k] += factor * other);
            }
        }
    }

    /// Adds rows that are made dense and centred, by matrix products.
    fn add_dense<X: Float>(
        &self,
        x: &Matrix<X>,
        rows: &[(u32, f64)],
        shard: &Shard,
        gram: &mut [f64],
    ) -> Result<()> {
        let (size, (down, across)) = (self.shear.len(), x.strides());
        let mut chunk = Buffer::zeroed(CHUNK_ROWS.min(rows.len()) * size);
        for rows in rows.chunks(CHUNK_ROWS) {
            dispatch!(|_simd| for (r, line) in
                chunk.chunks_exact_mut(size).take(rows.len()).enumerate()
            {
                let (i, root) = (rows[r].0 as usize, rows[r].1.sqrt());
                if let Some(&(soon, _)) = rows
                    .get(r + 1 + (VALUES_AHEAD / x.n_cols()).min(MAX_ROWS_AHEAD))
                    .filter(|_| !x.is_column_major())
                {
                    prefetch(x.row(soon as usize).values());
                }
                if x.is_sparse() {
                    line.fill(0.0);
                    x.row(i).for_each(|j, value| {
                        let place = self.places.get(j).map_or(j, |&place| place as usize);
                        line[place.min(size - 1)] = value.f64();
                    });
                } else if let Some(columns) = self.columns {
                    line.iter_mut().zip(columns).for_each(|(to, &j)| {
                        *to = x.values()[i * down + j as usize * across].f64()
                    });
                } else if across == 1 {
                    line.iter_mut().zip(x.row(i).values()).for_each(|(to, from)| *to = from.f64());
                } else {
                    line.iter_mut()
                        .zip(x.values()[i..].iter().step_by(across))
                        .for_each(|(to, from)| *to = from.f64());
                }
                line[size - 1] = self.constant;
                let pivot = line[self.pivot];
                line.iter_mut()
                    .zip(&self.shear)
                    .for_each(|(value, shear)| *value = (*value - shear * pivot) * root);
            });
            add_gram(&chunk[..rows.len() * size], size, gram);
            shard.examples.monitor.check()?;
        }
        Ok(())
    }
}
