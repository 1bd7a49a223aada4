//! The Hessian of a small working set, held as a matrix.

use super::model::Curvature;
use crate::Result;
use crate::linalg::{Cholesky, TINY};
use crate::linear::convex::plan::factor_ns;
use crate::monitor::Monitor;
use crate::simd::dispatch;
use crate::simd::vector::axpy;

/// Solves in a row, for each unit of effort. Each drops at least one coordinate.
const SOLVES: f64 = 3.0;

pub(super) struct DenseCurvature {
    matrix: Vec<f64>,
    /// The matrix times the step.
    product: Vec<f64>,
    effort: f64,
}

impl DenseCurvature {
    /// The rows and columns `indices` of a symmetric matrix.
    pub fn new(whole: &[f64], indices: &[usize], effort: f64) -> Self {
        Self { matrix: submatrix(whole, indices), product: vec![0.0; indices.len()], effort }
    }
}

fn submatrix(whole: &[f64], indices: &[usize]) -> Vec<f64> {
    let (order, mut matrix) =
        (whole.len().isqrt(), Vec::with_capacity(indices.len() * indices.len()));
    for &i in indices {
        matrix.extend(indices.iter().map(|&j| whole[i * order + j]));
    }
    matrix
}

impl Curvature for DenseCurvature {
    fn diagonal(&self, k: usize) -> f64 {
        self.matrix[k * (self.product.len() + 1)]
    }

    fn product(&self, k: usize) -> f64 {
        self.product[k]
    }

    fn advance(&mut self, k: usize, change: f64) {
        let order = self.product.len();
        dispatch!(|simd| axpy(simd, change, &self.matrix[k * order..][..order], &mut self.product));
    }

    fn sweeps_per_solve(&self, face: usize) -> usize {
        let sweep_ns = (face + 1) as f64 * (20.0 + 0.15 * self.product.len() as f64);
        2 + (factor_ns(face as f64) / sweep_ns) as usize
    }

    fn solves_in_a_row(&self) -> usize {
        ((SOLVES * self.effort) as usize).min(self.product.len())
    }

    fn solve(
        &mut self,
        face: &[usize],
        ridge: &[f64],
        mut b: Vec<f64>,
        _: f64,
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        monitor.check()?;
        if !face.is_empty() {
            let mut matrix = submatrix(&self.matrix, face);
            let diagonal = matrix.iter_mut().step_by(face.len() + 1);
            diagonal.zip(ridge).for_each(|(value, ridge)| *value = (*value + ridge).max(TINY));
            Cholesky::new(matrix, face.len(), 1e-13)?.solve(&mut b);
        }
        Ok(b)
    }
}
