//! The Hessian of a large working set, applied through a copy of `X` by columns.

use super::model::Curvature;
use crate::data::{Matrix, Row};
use crate::float::Float;
use crate::linalg::TINY;
use crate::monitor::Monitor;
use crate::simd::skinny::SKINNY_LANES;
use crate::simd::{dispatch, prefetch};
use crate::{Result, parallel};

/// The values of a column that are prefetched; the hardware then follows.
const PREFETCHED: usize = 64;
/// Sweeps before conjugate gradients are tried, and the most steps that they take.
const SWEEPS: usize = 20;
const MAX_CG_STEPS: usize = 60;
/// The steps after which they stop if they have found nothing.
const PROBING_STEPS: usize = 8;
/// The reduction in the squared residual at which they stop.
const CG_REDUCTION: f64 = 1e-3;

/// Row `i` has the Hessian `diag(a) - a a' / sum(a)` in its scores, or just `a` with one score.
pub(super) struct ColumnCurvature<'a, X: Float> {
    /// The transpose of `X`.
    columns: &'a Matrix<'a, X>,
    /// The intercept's column.
    constant: Vec<X>,
    /// Each coordinate's column and class.
    coordinates: &'a [(usize, usize)],
    /// `a`, class by class.
    weights: Vec<f64>,
    /// The distance between classes.
    stride: usize,
    /// With many classes, `a / sum(a)`; otherwise empty.
    shares: Vec<f64>,
    diagonal: Vec<f64>,
    /// `a` times the step's change to the scores, class by class; then each row's sum of those.
    state: Vec<f64>,
}

impl<'a, X: Float> ColumnCurvature<'a, X> {
    pub fn new(
        columns: &'a Matrix<'a, X>,
        coordinates: &'a [(usize, usize)],
        (weights, shares): (Vec<f64>, Vec<f64>),
    ) -> Self {
        let n = columns.n_cols();
        let stride = n.next_multiple_of(SKINNY_LANES);
        let own: Vec<f64> = weights
            .iter()
            .enumerate()
            .map(|(at, a)| a * (1.0 - shares.get(at).unwrap_or(&0.0)))
            .collect();
        let state = vec![0.0; weights.len() + n];
        let mut this = Self {
            columns,
            constant: vec![X::of(1.0); n],
            coordinates,
            weights,
            stride,
            shares,
            diagonal: Vec::new(),
            state,
        };
        let parts = parallel::map(parallel::ranges(coordinates.len(), 256), |part| {
            let mut squares = Vec::new();
            let entries = part.map(|k| {
                squares.clear();
                squares.extend(this.column(k).values().iter().map(|x| x.f64() * x.f64()));
                let column = if let Row::Sparse(rows, _) = this.column(k) {
                    Row::Sparse(rows, &squares)
                } else {
                    Row::Dense(&squares)
                };
                dispatch!(|simd| column.dot(simd, &own[coordinates[k].1 * stride..]))
            });
            entries.collect::<Vec<_>>()
        });
        this.diagonal = parts.concat();
        this
    }

    #[inline(always)]
    fn column(&self, k: usize) -> Row<'_, X> {
        let j = self.coordinates[k].0;
        if j < self.columns.n_rows() { self.columns.row(j) } else { Row::Dense(&self.constant) }
    }

    fn product_with(&self, k: usize, state: &[f64]) -> f64 {
        let (n, column) = (self.constant.len(), self.column(k));
        let start = self.coordinates[k].1 * self.stride;
        let own = &state[start..start + n];
        if self.shares.is_empty() {
            return dispatch!(|simd| column.dot(simd, own));
        }
        let (shares, sums, mut product) =
            (&self.shares[start..start + n], &state[self.weights.len()..], 0.0);
        column.for_each(|i, x| product += x.f64() * (own[i] - shares[i] * sums[i]));
        product
    }

    fn add_to(&self, k: usize, change: f64, state: &mut [f64]) {
        let (n, column) = (self.constant.len(), self.column(k));
        let start = self.coordinates[k].1 * self.stride;
        let (own, sums) = state.split_at_mut(self.weights.len());
        let (own, weights) = (&mut own[start..start + n], &self.weights[start..start + n]);
        dispatch!(|_simd| {
            column.for_each(
                #[inline(always)]
                move |i, x| own[i] += change * x.f64() * weights[i],
            );
            if !self.shares.is_empty() {
                column.for_each(|i, x| sums[i] += change * x.f64() * weights[i]);
            }
        })
    }
}

impl<X: Float> Curvature for ColumnCurvature<'_, X> {
    fn diagonal(&self, k: usize) -> f64 {
        self.diagonal[k]
    }

    fn product(&self, k: usize) -> f64 {
        self.product_with(k, &self.state)
    }

    fn advance(&mut self, k: usize, change: f64) {
        let mut state = std::mem::take(&mut self.state);
        self.add_to(k, change, &mut state);
        self.state = state;
    }

    fn prefetch(&self, k: usize) {
        if let Row::Sparse(rows, values) = self.column(k) {
            let len = values.len().min(PREFETCHED);
            prefetch(&rows[..len]);
            prefetch(&values[..len]);
        }
    }

    fn sweeps_per_solve(&self, _: usize) -> usize {
        SWEEPS
    }

    fn solves_in_a_row(&self) -> usize {
        1
    }

    /// Conjugate gradients with the diagonal as preconditioner.
    fn solve(
        &mut self,
        face: &[usize],
        ridge: &[f64],
        mut residual: Vec<f64>,
        negligible: f64,
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        let inverse: Vec<f64> = face
            .iter()
            .zip(ridge)
            .map(|(&k, ridge)| 1.0 / (self.diagonal[k] + ridge).max(TINY))
            .collect();
        let norm = |residual: &[f64]| {
            residual.iter().zip(&inverse).map(|(r, inverse)| r * inverse * r).sum::<f64>()
        };
        let (mut solution, mut direction, mut state) =
            (vec![0.0; face.len()], vec![0.0; face.len()], self.state.clone());
        let (first, mut previous) = (norm(&residual), f64::INFINITY);
        let mut decrease = 0.0;
        for step in 0..MAX_CG_STEPS {
            let current = norm(&residual);
            if current <= CG_REDUCTION * first || (step >= PROBING_STEPS && decrease <= negligible)
            {
                break;
            }
            state.fill(0.0);
            for (place, &k) in face.iter().enumerate() {
                direction[place] =
                    inverse[place] * residual[place] + current / previous * direction[place];
                self.add_to(k, direction[place], &mut state);
            }
            let product = |(place, &k): (usize, &usize)| {
                self.product_with(k, &state) + ridge[place] * direction[place]
            };
            let image: Vec<f64> = face.iter().enumerate().map(product).collect();
            let length = current / crate::optim::vectors::dot(&direction, &image);
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            for place in 0..face.len() {
                solution[place] += length * direction[place];
                residual[place] -= length * image[place];
            }
            (previous, decrease) = (current, decrease + length * current / 2.0);
            monitor.check()?;
        }
        Ok(solution)
    }
}
