//! Packing points: centring, scaling, and the choice between dense and sparse storage.
//!
//! Every choice here follows from the values alone, so dense and CSR input pack to the same bits.

use super::Kernel;
use super::centre::Centre;
use crate::data::{AnyMatrix, Matrix, Offsets, Row, check_memory, spread, with_matrix, zeroed};
use crate::float::Float;
use crate::simd::dispatch;
use crate::simd::vector::dot;
use crate::{Error, Result, parallel};

/// A norm or a kernel value must be this far from overflow, to leave room for sums.
pub(crate) const SUM_HEADROOM: f64 = 8.0;
/// A stored value of a sparse row costs about this many columns of a dense one.
const SPARSE_COST: f64 = 2.5;
/// Beyond this many columns, and more columns than values, unused columns are numbered out.
const MAX_PLAIN_WIDTH: usize = 1 << 20;
/// Below this half norm, the RBF expansion is about as accurate as taking differences.
const NEVER_FAR: f64 = 32.0;

/// The coordinates in which points are packed.
#[derive(Debug)]
pub struct Frame {
    kernel: Kernel,
    /// The centre's non-zero entries, by ascending column.
    centre: Vec<(u32, f64)>,
    /// Whether packed rows are sparse.
    sparse: bool,
    /// The columns in use, if the others are numbered out.
    used_columns: Option<Vec<u32>>,
    /// The cost of a product with a packed row, in dense columns.
    cost: f64,
}

/// Packed points.
#[derive(Debug)]
pub struct Points<T: Float> {
    pub(super) kernel: Kernel,
    pub(super) rows: Matrix<'static, T>,
    /// Half the squared norm of each row.
    pub(crate) half_norms: Vec<T>,
    /// Above this half norm, RBF values come from differences: the expansion would cancel.
    pub(super) far: T,
    pub(super) has_far: bool,
    /// The cost of a product with a row, in dense columns.
    pub(crate) cost: f64,
}

impl Frame {
    /// A frame that suits the given rows of `x`.
    ///
    /// Centring is on medians. They remove an offset as means do, ignore outliers, and turn a
    /// standardised one-hot column back into a sparse one. The caller says whether its kernel
    /// and problem are unchanged by a shift.
    pub fn new(x: &AnyMatrix, rows: &[u32], kernel: Kernel, centred: bool) -> Self {
        let Centre { entries: centre, differing } =
            with_matrix!(x, |x| Centre::new(x, rows, centred));
        let sparse_cost = SPARSE_COST * differing;
        let sparse = sparse_cost < x.n_cols() as f64;
        let used_columns = (sparse && x.n_cols() > MAX_PLAIN_WIDTH.max(x.n_stored())).then(|| {
            let mut columns = with_matrix!(x, |x| x.columns().to_vec());
            columns.sort_unstable();
            columns.dedup();
            columns
        });
        Self { kernel, centre, sparse, used_columns, cost: sparse_cost.min(x.n_cols() as f64) }
    }

    /// The product of `w` and the centre.
    pub(crate) fn centre_dot(&self, w: &[f64]) -> f64 {
        self.centre.iter().map(|&(column, value)| w[column as usize] * value).sum()
    }

    /// The cost of a product with a packed row, in dense columns.
    pub(crate) fn cost(&self) -> f64 {
        self.cost
    }

    /// Packs rows of `x`. An RBF value's error stays near `accuracy` or the rounding of `T`.
    pub fn pack<T: Float>(&self, x: &AnyMatrix, rows: &[u32], accuracy: f64) -> Result<Points<T>> {
        let bytes = rows.len() as f64 * self.cost * size_of::<T>() as f64;
        check_memory(bytes, || "a packed copy of X".into())?;
        let rows: Matrix<T> = with_matrix!(x, |x| {
            if self.sparse { self.pack_sparse(x, rows) } else { self.pack_dense(x, rows)? }
        });
        let mut half_norms = vec![T::ZERO; rows.n_rows()];
        parallel::for_chunks(
            &mut half_norms,
            self.grain(),
            || (),
            |(), start, norms| {
                dispatch!(|simd| for (i, norm) in norms.iter_mut().enumerate() {
                    let values = rows.row(start + i).values();
                    *norm = dot(simd, values, values) * T::of(0.5);
                });
                Ok(())
            },
        )?;
        if !half_norms.iter().all(|&norm| (norm * T::of(SUM_HEADROOM)).f64().is_finite()) {
            x.check_finite()?;
            return Err(Error::Overflow("The squared norm of a row of X"));
        }
        let far = T::of((accuracy / T::ROUNDING).max(NEVER_FAR));
        let has_far = half_norms.iter().any(|&norm| norm > far);
        Ok(Points { kernel: self.kernel, rows, half_norms, far, has_far, cost: self.cost })
    }

    /// Rows in a task.
    fn grain(&self) -> usize {
        parallel::grain(2.0 + self.cost / 4.0)
    }

    fn pack_dense<T: Float, X: Float>(
        &self,
        x: &Matrix<X>,
        rows: &[u32],
    ) -> Result<Matrix<'static, T>> {
        let (d, scale) = (x.n_cols(), self.kernel.scale());
        let centre = spread(&self.centre, d);
        let mut values = zeroed(rows.len() * d);
        parallel::for_chunks(&mut values, self.grain() * d, Vec::new, |scratch, start, chunk| {
            dispatch!(|_simd| for (out, &i) in chunk.chunks_exact_mut(d).zip(&rows[start / d..]) {
                let row = x.read_row(i as usize, scratch);
                if let Row::Dense(values) = row {
                    for ((out, value), centre) in out.iter_mut().zip(values).zip(&centre) {
                        *out = T::of((value.f64() - centre) * scale);
                    }
                } else {
                    out.iter_mut()
                        .zip(&centre)
                        .for_each(|(out, c)| *out = T::of((0.0 - c) * scale));
                    row.for_each(|j, value| out[j] = T::of((value.f64() - centre[j]) * scale));
                }
            });
            Ok(())
        })?;
        Matrix::row_major(values, rows.len(), d)
    }

    fn pack_sparse<T: Float, X: Float>(&self, x: &Matrix<X>, rows: &[u32]) -> Matrix<'static, T> {
        let offsets = Offsets::new(x, &self.centre);
        let starts = offsets.starts(rows);
        let (values, mut columns) = offsets.entries(rows, &starts, self.kernel.scale());
        let mut width = x.n_cols();
        if let Some(used) = &self.used_columns {
            // Used columns take the odd numbers. Those new to the frame fall in between.
            for column in &mut columns {
                *column = used.binary_search(column).map_or_else(|k| 2 * k, |k| 2 * k + 1) as u32;
            }
            width = 2 * used.len() + 1;
        }
        Matrix::from_csr_parts(values, columns, starts, width)
    }
}

impl<T: Float> Points<T> {
    /// The share of points whose RBF values take the slow route through differences.
    pub(crate) fn far_share(&self) -> f64 {
        let far = self.half_norms.iter().filter(|&&norm| norm > self.far).count();
        let rbf = matches!(self.kernel, Kernel::Rbf { .. });
        if rbf { far as f64 / self.half_norms.len() as f64 } else { 0.0 }
    }

    /// The largest half norm.
    pub(crate) fn max_half_norm(&self) -> f64 {
        self.half_norms.iter().fold(0.0, |largest, norm| norm.f64().max(largest))
    }

    /// The rough time for one kernel value, in nanoseconds.
    pub(crate) fn value_ns(&self) -> f64 {
        (self.cost + 16.0) * size_of::<T>() as f64 / 400.0
    }
}
