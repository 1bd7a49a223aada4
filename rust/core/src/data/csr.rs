//! Checking and building compressed sparse rows.

use std::borrow::Cow;

use super::Offsets;
use super::matrix::{Layout, Matrix, check_shape};
use crate::Result;
use crate::error::ensure;
use crate::float::Float;
use crate::simd::dispatch;

/// An index array of either width that SciPy uses.
#[derive(Clone, Copy, Debug)]
pub enum Indices<'a> {
    /// 32-bit indices.
    I32(&'a [i32]),
    /// 64-bit indices.
    I64(&'a [i64]),
}

impl<'a> Indices<'a> {
    /// Negative values become huge ones, which the range checks then refuse.
    fn offsets(self) -> Vec<usize> {
        match self {
            Self::I32(values) => values.iter().map(|&v| v as usize).collect(),
            Self::I64(values) => values.iter().map(|&v| v as usize).collect(),
        }
    }

    /// The first `len` values, if there are that many. Those out of range stay out of range.
    fn columns(self, len: usize) -> Option<Cow<'a, [u32]>> {
        Some(match self {
            Self::I32(values) => bytemuck::cast_slice(values.get(..len)?).into(),
            Self::I64(values) => {
                values.get(..len)?.iter().map(|&v| u32::try_from(v).unwrap_or(u32::MAX)).collect()
            }
        })
    }
}

/// The largest column, and whether the columns of every row strictly ascend.
fn survey(starts: &[usize], columns: &[u32]) -> (u32, bool) {
    let Some(&first) = columns.first() else { return (0, true) };
    let (largest, descents) = dispatch!(|_simd| {
        let (mut largest, mut descents) = (first, 0usize);
        for (before, column) in columns.iter().zip(&columns[1..]) {
            largest = largest.max(*column);
            descents += usize::from(column <= before);
        }
        (largest, descents)
    });
    let later_rows = starts.windows(2).filter(|row| 0 < row[0] && row[0] < row[1]);
    let between_rows = later_rows.filter(|row| columns[row[0]] <= columns[row[0] - 1]).count();
    (largest, descents == between_rows)
}

impl<'a, T: Float> Matrix<'a, T> {
    /// A view of SciPy's CSR arrays. Unsorted or repeated columns are put right in a copy.
    pub fn csr(
        values: &'a [T],
        columns: Indices<'a>,
        starts: Indices,
        (n_rows, n_cols): (usize, usize),
    ) -> Result<Self> {
        check_shape(n_rows, n_cols)?;
        let starts = starts.offsets();
        ensure!(
            starts.len() == n_rows + 1 && starts[0] == 0 && starts.is_sorted(),
            "The sparse matrix is broken: indptr must start at 0, never decrease, and have \
             {} entries.",
            n_rows + 1
        );
        let stored = starts[n_rows];
        let (Some(values), Some(columns)) = (values.get(..stored), columns.columns(stored)) else {
            let message = "The sparse matrix is broken: indptr points past its data or indices.";
            return Err(crate::Error::Invalid(message.into()));
        };
        let (largest, canonical) = survey(&starts, &columns);
        ensure!(
            stored == 0 || (largest as usize) < n_cols,
            "The sparse matrix is broken: a column index is out of range for {n_cols} columns."
        );
        let layout = Layout::Csr { starts, columns };
        let matrix = Self { values: values.into(), layout, n_rows, n_cols };
        Ok(if canonical { matrix } else { matrix.to_sparse() })
    }

    /// A CSR matrix from parts that this crate built, with ascending columns below `n_cols`.
    pub(crate) fn from_csr_parts(
        values: Vec<T>,
        columns: Vec<u32>,
        starts: Vec<usize>,
        n_cols: usize,
    ) -> Self {
        let n_rows = starts.len() - 1;
        let layout = Layout::Csr { starts, columns: columns.into() };
        Self { values: values.into(), layout, n_rows, n_cols }
    }

    /// The column of each stored value; empty for a dense matrix.
    pub(crate) fn columns(&self) -> &[u32] {
        match &self.layout {
            Layout::Csr { columns, .. } => columns,
            _ => &[],
        }
    }

    /// A sparse matrix without its empty columns, and the columns kept, if that halves its width.
    pub(crate) fn narrowed(&self) -> Option<(Matrix<'_, T>, Vec<u32>)> {
        let Layout::Csr { starts, columns } = &self.layout else { return None };
        let mut places: Vec<u32> = super::zeroed(self.n_cols);
        columns.iter().for_each(|&column| places[column as usize] = 1);
        let kept: Vec<u32> =
            (0..).zip(&places).filter(|entry| *entry.1 == 1).map(|entry| entry.0).collect();
        if kept.is_empty() || 2 * kept.len() > self.n_cols {
            return None;
        }
        (0..).zip(&kept).for_each(|(place, &column)| places[column as usize] = place);
        let layout = Layout::Csr {
            starts: starts.clone(),
            columns: columns.iter().map(|&c| places[c as usize]).collect(),
        };
        Some((
            Matrix {
                values: self.values().into(),
                layout,
                n_rows: self.n_rows,
                n_cols: kept.len(),
            },
            kept,
        ))
    }

    /// A CSR copy of a dense matrix, if at most `max_density` of its values are not zero.
    pub(crate) fn compact(&self, max_density: f64) -> Option<Matrix<'static, T>> {
        let rows: Vec<u32> = (0..self.n_rows as u32).collect();
        let sample = rows.iter().step_by(self.n_rows.div_ceil(64)).copied().collect::<Vec<_>>();
        let offsets = Offsets::new(self, &[]);
        let is_sparse = |starts: &[usize]| {
            starts[starts.len() - 1] as f64
                <= max_density * (starts.len() - 1) as f64 * self.n_cols as f64
        };
        let starts = is_sparse(&offsets.starts(&sample))
            .then(|| offsets.starts(&rows))
            .filter(|starts| is_sparse(starts))?;
        let (values, columns) = offsets.entries(&rows, &starts, 1.0);
        Some(Matrix::from_csr_parts(values, columns, starts, self.n_cols))
    }

    /// A CSR copy with sorted columns, repeated entries summed, and no zeros of a dense matrix.
    pub fn to_sparse(&self) -> Matrix<'static, T> {
        let (mut values, mut columns, mut starts) = (Vec::new(), Vec::new(), vec![0]);
        let (mut entries, mut scratch) = (Vec::new(), Vec::new());
        for i in 0..self.n_rows {
            entries.clear();
            self.read_row(i, &mut scratch).for_each(|column, value| {
                if value != T::ZERO || self.is_sparse() {
                    entries.push((column as u32, value));
                }
            });
            entries.sort_by_key(|&(column, _)| column);
            for run in entries.chunk_by(|a, b| a.0 == b.0) {
                columns.push(run[0].0);
                values.push(run.iter().map(|&(_, value)| value).sum());
            }
            starts.push(values.len());
        }
        Matrix::from_csr_parts(values, columns, starts, self.n_cols)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn csr<'a>(columns: &'a [i64], starts: &[i32]) -> Result<Matrix<'a, f64>> {
        Matrix::csr(&[1.0, 2.0, 4.0], Indices::I64(columns), Indices::I32(starts), (3, 4))
    }

    #[test]
    fn repeated_and_unsorted_entries_are_summed_in_order() {
        let x = csr(&[3, 1, 3], &[0, 0, 3, 3]).unwrap();
        assert_eq!((x.columns(), x.values()), (&[1, 3][..], &[2.0, 5.0][..]));
    }

    #[test]
    fn canonical_values_are_borrowed() {
        assert!(matches!(csr(&[1, 3, 0], &[0, 2, 2, 3]).unwrap().values, Cow::Borrowed(_)));
    }

    #[test]
    fn broken_structure_is_refused() {
        for columns in [[0, 1, 4], [0, 1, -1], [0, 1, 1 << 32]] {
            assert!(csr(&columns, &[0, 1, 2, 3]).is_err());
        }
        for starts in [&[0, 1, 2][..], &[1, 1, 2, 3], &[0, 2, 1, 3], &[0, 1, 2, 4], &[0, 1, 2, -1]]
        {
            assert!(csr(&[0, 1, 2], starts).is_err());
        }
    }
}
