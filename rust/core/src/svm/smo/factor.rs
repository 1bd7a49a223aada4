//! A Cholesky factor that follows a matrix as it gains and loses rows.

use crate::simd::dispatch;
use crate::simd::vector::{axpy, dot};

/// `L` with `L L' = A`, and `L^-1 b` for a few right-hand sides `b`.
#[derive(Default)]
pub(super) struct Factor {
    /// Each column from its diagonal down.
    columns: Vec<Vec<f64>>,
    /// `L^-1 b` for each right-hand side.
    pub solved: [Vec<f64>; 3],
}

impl Factor {
    /// `b = L^-1 b`.
    pub fn forward(&self, b: &mut [f64]) {
        dispatch!(|simd| for (k, column) in self.columns.iter().enumerate() {
            b[k] /= column[0];
            axpy(simd, -b[k], &column[1..], &mut b[k + 1..]);
        })
    }

    /// `b = L'^-1 b`.
    pub fn backward(&self, b: &mut [f64]) {
        dispatch!(|simd| for (k, column) in self.columns.iter().enumerate().rev() {
            b[k] = (b[k] - dot(simd, &column[1..], &b[k + 1..])) / column[0];
        })
    }

    /// Turns a new off-diagonal row of `A` into one of `L`, and returns its squared norm.
    pub fn reduce(&self, row: &mut [f64]) -> f64 {
        self.forward(row);
        dispatch!(|simd| dot(simd, row, row))
    }

    /// Appends a reduced row with its diagonal entry, and an entry to each right-hand side.
    pub fn push(&mut self, row: &[f64], pivot: f64, entries: [f64; 3]) {
        self.columns.iter_mut().zip(row).for_each(|(column, &value)| column.push(value));
        self.columns.push(vec![pivot]);
        for (solved, entry) in self.solved.iter_mut().zip(entries) {
            let known = dispatch!(|simd| dot(simd, row, solved));
            solved.push((entry - known) / pivot);
        }
    }

    /// Removes row and column `k` of `A`, by rotating that column of `L` into those after it.
    pub fn remove(&mut self, k: usize) {
        let mut spare = self.columns.remove(k);
        let mut spare_entries = [0, 1, 2].map(|side| self.solved[side].remove(k));
        for (j, column) in self.columns[..k].iter_mut().enumerate() {
            column.remove(k - j);
        }
        dispatch!(|_simd| for (offset, column) in self.columns[k..].iter_mut().enumerate() {
            let spare = &mut spare[offset + 1..];
            let norm = (column[0] * column[0] + spare[0] * spare[0]).sqrt();
            let (cos, sin) = (column[0] / norm, spare[0] / norm);
            let rotate =
                |a: &mut f64, b: &mut f64| (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
            for (a, b) in column.iter_mut().zip(spare) {
                rotate(a, b);
            }
            for (solved, entry) in self.solved.iter_mut().zip(&mut spare_entries) {
                rotate(&mut solved[k + offset], entry);
            }
        })
    }
}
