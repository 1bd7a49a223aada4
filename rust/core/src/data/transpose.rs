//! Copies of a matrix in another layout.

use super::{AnyMatrix, Matrix, check_memory, zeroed};
use crate::float::Float;
use crate::{Result, parallel};

impl AnyMatrix<'_> {
    /// A CSR copy, if this is dense and at most `max_density` of its values are not zero.
    pub(crate) fn compact(&self, max_density: f64) -> Option<AnyMatrix<'static>> {
        match self {
            _ if self.is_sparse() => None,
            Self::F32(x) => x.compact(max_density).map(AnyMatrix::F32),
            Self::F64(x) => x.compact(max_density).map(AnyMatrix::F64),
        }
    }

    /// A sparse matrix without its empty columns, and the columns kept, if that halves its width.
    pub(crate) fn narrowed(&self) -> Option<(AnyMatrix<'_>, Vec<u32>)> {
        match self {
            Self::F32(x) => x.narrowed().map(|(x, kept)| (AnyMatrix::F32(x), kept)),
            Self::F64(x) => x.narrowed().map(|(x, kept)| (AnyMatrix::F64(x), kept)),
        }
    }

    /// The transpose: sparse if this is, or if few of its values are not zero.
    pub(crate) fn transpose(&self) -> Result<AnyMatrix<'static>> {
        check_memory(12.0 * self.n_stored() as f64, || "a copy of X by columns".into())?;
        Ok(match self {
            Self::F32(x) => AnyMatrix::F32(x.transpose()?),
            Self::F64(x) => AnyMatrix::F64(x.transpose()?),
        })
    }
}

impl<T: Float> Matrix<'_, T> {
    fn transpose(&self) -> Result<Matrix<'static, T>> {
        const MAX_DENSITY: f64 = 0.25;
        let (n, d) = (self.n_rows, self.n_cols);
        if self.is_sparse() {
            return Ok(self.transpose_sparse());
        }
        if let Some(sparse) = self.compact(MAX_DENSITY) {
            return Ok(sparse.transpose_sparse());
        }
        let mut values = zeroed(n * d);
        if self.is_column_major() {
            values.copy_from_slice(&self.values);
        } else {
            let rows: Vec<u32> = (0..n as u32).collect();
            crate::simd::tile::transpose((&self.values, d), &rows, d, (&mut values, n));
        }
        Matrix::row_major(values, d, n)
    }

    /// Each thread fills a range of columns with about its share of the values.
    fn transpose_sparse(&self) -> Matrix<'static, T> {
        let mut starts = vec![0; self.n_cols + 1];
        self.columns().iter().for_each(|&column| starts[column as usize + 1] += 1);
        (0..self.n_cols).for_each(|j| starts[j + 1] += starts[j]);
        let stored = self.values.len();
        let (mut values, mut rows) = (zeroed(stored), zeroed(stored));

        let shares = parallel::threads().min(1 + stored / self.n_rows / 16);
        let bound = |share: usize| {
            starts[..self.n_cols].partition_point(|&start| start * shares < share * (stored + 1))
        };
        let (mut values_left, mut rows_left) = (&mut values[..], &mut rows[..]);
        let tasks = (0..shares).map(|share| {
            let columns = bound(share)..bound(share + 1);
            let len = starts[columns.end] - starts[columns.start];
            (columns, values_left.split_off_mut(..len).zip(rows_left.split_off_mut(..len)))
        });
        parallel::map(tasks, |(range, out)| {
            let (values, rows) = out.expect("the lengths add up");
            let mut next: Vec<usize> =
                starts[range.clone()].iter().map(|start| start - starts[range.start]).collect();
            for i in 0..self.n_rows {
                let super::Row::Sparse(columns, own) = self.row(i) else { unreachable!() };
                let [first, end] = [range.start, range.end]
                    .map(|j| columns.partition_point(|&c| (c as usize) < j));
                for (&column, &value) in columns[first..end].iter().zip(&own[first..end]) {
                    let at = &mut next[column as usize - range.start];
                    (values[*at], rows[*at]) = (value, i as u32);
                    *at += 1;
                }
            }
        });
        Matrix::from_csr_parts(values, rows, starts, self.n_rows)
    }
}
