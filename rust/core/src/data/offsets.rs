//! The non-zero entries of `row - centre`, for building sparse copies on all threads.

use super::{Matrix, Row, zeroed};
use crate::float::Float;
use crate::parallel;
use crate::simd::dispatch;

/// The dense form of a sparse vector.
pub(crate) fn spread(entries: &[(u32, f64)], len: usize) -> Vec<f64> {
    let mut dense = vec![0.0; len];
    entries.iter().for_each(|&(column, value)| dense[column as usize] = value);
    dense
}

/// The rows of a matrix, relative to a centre.
pub(crate) struct Offsets<'a, X: Float> {
    x: &'a Matrix<'a, X>,
    /// The centre's non-zero entries, by ascending column.
    centre: &'a [(u32, f64)],
    /// The same, for dense rows.
    dense_centre: Vec<f64>,
    /// Rows in a task.
    grain: usize,
}

impl<'a, X: Float> Offsets<'a, X> {
    pub fn new(x: &'a Matrix<'a, X>, centre: &'a [(u32, f64)]) -> Self {
        let dense_centre = if x.is_sparse() { Vec::new() } else { spread(centre, x.n_cols()) };
        let grain =
            parallel::grain(2.0 + 0.25 * x.values().len() as f64 / x.n_rows().max(1) as f64);
        Self { x, centre, dense_centre, grain }
    }

    /// Calls `f(column, value)` on the non-zero entries of `row - centre`, by ascending column.
    #[inline(always)]
    fn for_each(&self, row: Row<X>, mut f: impl FnMut(u32, f64)) {
        if let Row::Dense(values) = row {
            // A mask of the non-zero entries avoids one unpredictable branch per column.
            for (block, (values, centre)) in
                values.chunks(64).zip(self.dense_centre.chunks(64)).enumerate()
            {
                let mut mask = 0u64;
                for (j, (value, centre)) in values.iter().zip(centre).enumerate() {
                    mask |= u64::from(value.f64() != *centre) << j;
                }
                while mask != 0 {
                    let j = mask.trailing_zeros() as usize;
                    f((64 * block + j) as u32, values[j].f64() - centre[j]);
                    mask &= mask - 1;
                }
            }
            return;
        }
        if self.centre.is_empty() {
            return row.for_each(|column, value| {
                if value != X::ZERO {
                    f(column as u32, value.f64())
                }
            });
        }
        let mut centre = self.centre.iter().peekable();
        row.for_each(|column, value| {
            let column = column as u32;
            while let Some(&(skipped, shift)) = centre.next_if(|entry| entry.0 < column) {
                f(skipped, -shift);
            }
            let shift = centre.next_if(|entry| entry.0 == column).map_or(0.0, |entry| entry.1);
            if value.f64() != shift {
                f(column, value.f64() - shift);
            }
        });
        centre.for_each(|&(skipped, shift)| f(skipped, -shift));
    }

    /// Where each of `rows` would start in a CSR copy, and where the last would end.
    pub fn starts(&self, rows: &[u32]) -> Vec<usize> {
        let lengths = parallel::map(rows.chunks(self.grain), |rows| {
            let (mut lengths, mut scratch) = (vec![0; rows.len()], Vec::new());
            dispatch!(|_simd| for (length, &i) in lengths.iter_mut().zip(rows) {
                let mut count = 0;
                self.for_each(self.x.read_row(i as usize, &mut scratch), |_, _| count += 1);
                *length = count;
            });
            lengths
        });
        let mut starts = vec![0];
        lengths.iter().flatten().for_each(|length| starts.push(starts[starts.len() - 1] + length));
        starts
    }

    /// That copy's values, multiplied by `scale`, and their columns.
    pub fn entries<T: Float>(
        &self,
        rows: &[u32],
        starts: &[usize],
        scale: f64,
    ) -> (Vec<T>, Vec<u32>) {
        let (mut values, mut columns) = (zeroed(starts[rows.len()]), zeroed(starts[rows.len()]));
        let (mut values_left, mut columns_left) = (&mut values[..], &mut columns[..]);
        let tasks = parallel::ranges(rows.len(), self.grain).map(|range| {
            let len = starts[range.end] - starts[range.start];
            (&rows[range], values_left.split_off_mut(..len).zip(columns_left.split_off_mut(..len)))
        });
        parallel::map(tasks, |(rows, out)| {
            let (values, columns) = out.expect("the lengths add up");
            let (mut at, mut scratch) = (0, Vec::new());
            dispatch!(|_simd| for &i in rows {
                self.for_each(self.x.read_row(i as usize, &mut scratch), |column, value| {
                    (columns[at], values[at]) = (column, T::of(value * scale));
                    at += 1;
                });
            });
        });
        (values, columns)
    }
}
