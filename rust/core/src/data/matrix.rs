//! A matrix in any of the three layouts that solvers read in place.

use std::borrow::Cow;

use crate::error::ensure;
use crate::float::Float;
use crate::simd::vector::{all_finite, sum_of_squares};
use crate::simd::{dispatch, prefetch, prefetch_span};
use crate::{Result, parallel};

/// Rows and columns are numbered in 32 bits, and come back to Python as `int32`.
pub(super) const MAX_DIMENSION: usize = i32::MAX as usize;
/// Sparse rows are prefetched as if they had at least this many values, so that the loops end
/// predictably.
const SHORT_ROW: usize = 16;

#[derive(Clone, Debug)]
pub(super) enum Layout<'a> {
    RowMajor,
    ColumnMajor,
    /// Each row's columns are in range and ascend.
    Csr {
        starts: Vec<usize>,
        columns: Cow<'a, [u32]>,
    },
}

/// A matrix whose shape and indices have been checked.
#[derive(Clone, Debug)]
pub struct Matrix<'a, T: Float> {
    pub(super) values: Cow<'a, [T]>,
    pub(super) layout: Layout<'a>,
    pub(super) n_rows: usize,
    pub(super) n_cols: usize,
}

/// One row of a [`Matrix`].
#[derive(Clone, Copy, Debug)]
pub enum Row<'a, T> {
    /// Every value.
    Dense(&'a [T]),
    /// Ascending columns, and their values. Only a checked matrix makes one.
    #[non_exhaustive]
    Sparse(&'a [u32], &'a [T]),
}

impl<'a, T: Float> Row<'a, T> {
    /// The stored values.
    #[inline(always)]
    pub fn values(self) -> &'a [T] {
        match self {
            Row::Dense(values) | Row::Sparse(_, values) => values,
        }
    }

    /// Calls `f(column, value)` on each stored value.
    #[inline(always)]
    pub fn for_each(self, mut f: impl FnMut(usize, T)) {
        match self {
            Row::Dense(values) => {
                for (column, &value) in values.iter().enumerate() {
                    f(column, value);
                }
            }
            Row::Sparse(columns, values) => {
                for (&column, &value) in columns.iter().zip(values) {
                    f(column as usize, value);
                }
            }
        }
    }
}

pub(super) fn check_shape(n_rows: usize, n_cols: usize) -> Result<()> {
    ensure!(
        n_rows.max(n_cols) <= MAX_DIMENSION,
        "X has shape ({n_rows}, {n_cols}), but at most {MAX_DIMENSION} rows and columns are \
         supported."
    );
    Ok(())
}

impl<'a, T: Float> Matrix<'a, T> {
    fn dense(
        values: Cow<'a, [T]>,
        layout: Layout<'a>,
        n_rows: usize,
        n_cols: usize,
    ) -> Result<Self> {
        check_shape(n_rows, n_cols)?;
        ensure!(values.len() == n_rows * n_cols, "X does not have {n_rows} x {n_cols} values.");
        Ok(Self { values, layout, n_rows, n_cols })
    }

    /// A dense matrix stored row after row.
    pub fn row_major(
        values: impl Into<Cow<'a, [T]>>,
        n_rows: usize,
        n_cols: usize,
    ) -> Result<Self> {
        Self::dense(values.into(), Layout::RowMajor, n_rows, n_cols)
    }

    /// A dense matrix stored column after column.
    pub fn column_major(values: &'a [T], n_rows: usize, n_cols: usize) -> Result<Self> {
        Self::dense(values.into(), Layout::ColumnMajor, n_rows, n_cols)
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The number of columns.
    pub fn n_cols(&self) -> usize {
        self.n_cols
    }

    /// Every stored value, in storage order.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// Whether the layout is CSR.
    pub fn is_sparse(&self) -> bool {
        matches!(self.layout, Layout::Csr { .. })
    }

    /// Whether rows must be gathered before they can be read.
    pub fn is_column_major(&self) -> bool {
        matches!(self.layout, Layout::ColumnMajor)
    }

    /// A row of a matrix that is not column-major.
    #[inline(always)]
    pub fn row(&self, i: usize) -> Row<'_, T> {
        match &self.layout {
            Layout::RowMajor => Row::Dense(&self.values[i * self.n_cols..][..self.n_cols]),
            Layout::Csr { starts, columns } => {
                let range = starts[i]..starts[i + 1];
                Row::Sparse(&columns[range.clone()], &self.values[range])
            }
            Layout::ColumnMajor => unreachable!("column-major rows need `read_row`"),
        }
    }

    /// One value.
    pub(crate) fn get(&self, i: usize, j: usize) -> T {
        if !self.is_sparse() {
            let (down, across) = self.strides();
            return self.values[i * down + j * across];
        }
        let Row::Sparse(columns, values) = self.row(i) else { unreachable!() };
        columns.binary_search(&(j as u32)).map_or(T::ZERO, |k| values[k])
    }

    /// The distances between neighbouring rows and neighbouring columns of a dense matrix.
    #[inline(always)]
    pub(crate) fn strides(&self) -> (usize, usize) {
        if self.is_column_major() { (1, self.n_rows) } else { (self.n_cols, 1) }
    }

    /// Prefetches row `soon`, and where to find row `later`.
    #[inline(always)]
    pub(crate) fn prefetch_row(&self, soon: usize, later: usize) {
        let Layout::Csr { starts, columns } = &self.layout else {
            return prefetch(self.row(soon).values());
        };
        let (start, len) = (starts[soon], (starts[soon + 1] - starts[soon]).max(SHORT_ROW));
        prefetch_span(&self.values, start, len);
        prefetch_span(columns, start, len);
        prefetch_span(starts, later, 2);
    }

    /// The squared norm of each row, summed in `f64`.
    pub(crate) fn squared_norms(&self) -> Vec<f64> {
        let blocks = parallel::map(parallel::ranges(self.n_rows, 512), |rows| {
            let mut norms = Vec::with_capacity(rows.len());
            dispatch!(|simd| for i in rows {
                norms.push(sum_of_squares(simd, self.row(i).values()));
            });
            norms
        });
        blocks.concat()
    }

    /// A row in any layout, gathered into `scratch` if need be.
    #[inline(always)]
    pub fn read_row<'s>(&'s self, i: usize, scratch: &'s mut Vec<T>) -> Row<'s, T> {
        if !self.is_column_major() {
            return self.row(i);
        }
        scratch.clear();
        scratch.extend((0..self.n_cols).map(|j| self.values[j * self.n_rows + i]));
        Row::Dense(scratch)
    }

    /// Fails, in scikit-learn's words, if a value is NaN or infinite.
    pub fn check_finite(&self) -> Result<()> {
        const BLOCK: usize = 1 << 16;
        if parallel::map(self.values.chunks(BLOCK), all_finite).contains(&false) {
            ensure!(
                !self.values.iter().any(|value| value.f64().is_nan()),
                "Input X contains NaN. Impute the missing values or drop their rows."
            );
            ensure!(
                false,
                "Input X contains infinity or a value too large for dtype('{}').",
                T::NAME
            );
        }
        Ok(())
    }
}

/// A [`Matrix`] of either float type.
#[derive(Clone, Debug)]
pub enum AnyMatrix<'a> {
    /// Single precision.
    F32(Matrix<'a, f32>),
    /// Double precision.
    F64(Matrix<'a, f64>),
}

/// Evaluates an expression with the typed matrix inside an [`AnyMatrix`].
macro_rules! with_matrix {
    ($any:expr, |$x:ident| $body:expr) => {
        match $any {
            $crate::data::AnyMatrix::F32($x) => $body,
            $crate::data::AnyMatrix::F64($x) => $body,
        }
    };
}
pub(crate) use with_matrix;

impl AnyMatrix<'_> {
    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        with_matrix!(self, |x| x.n_rows)
    }

    /// The number of columns.
    pub fn n_cols(&self) -> usize {
        with_matrix!(self, |x| x.n_cols)
    }

    /// The number of stored values.
    pub fn n_stored(&self) -> usize {
        with_matrix!(self, |x| x.values.len())
    }

    /// Whether the layout is CSR.
    pub fn is_sparse(&self) -> bool {
        with_matrix!(self, |x| x.is_sparse())
    }

    /// Fails if a value is NaN or infinite.
    pub fn check_finite(&self) -> Result<()> {
        with_matrix!(self, |x| x.check_finite())
    }
}
