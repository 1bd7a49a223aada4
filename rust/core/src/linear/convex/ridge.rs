//! The mean loss plus an L2 penalty, as an [`Objective`] over any [`Rows`].

use super::columns::{Basis, Moments};
use super::curvature::{Coupling, laplacian};
use super::loss::Sums;
use super::memo::{self, Memo};
use super::model::centre_classes;
use super::plan;
use super::shard::{Rows, Shape};
use crate::data::{Buffer, check_memory};
use crate::linalg::Cholesky;
use crate::optim::vectors::update;
use crate::optim::{self, Caution, GapBounds, Objective, Outcome, Refresh, Stopping};
use crate::simd::dispatch;
use crate::simd::vector::dot;
use crate::{Result, parallel};

/// The share of the loss's diagonal that the diagonal metric takes. Where the penalty dominates,
/// as on most columns of text, the whole of it would scatter a tight cluster of eigenvalues.
const DIAGONAL_SHARE: f64 = 0.15;
/// Lines of parameters in a task.
const TASK_VALUES: usize = 1 << 14;

/// `weights |w|^2 / 2 + intercept b^2 / 2`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ridge {
    /// The factor on the weights.
    pub weights: f64,
    /// The factor on the intercept.
    pub intercept: f64,
}

impl Ridge {
    /// The factor on line `j` of parameters, where line `d` is the intercept's.
    pub(super) fn of(self, j: usize, d: usize) -> f64 {
        if j < d { self.weights } else { self.intercept }
    }

    /// Adds the penalty's gradient, and returns its value.
    pub(super) fn apply(self, x: &[f64], gradient: &mut [f64], width: usize) -> f64 {
        let (w, b) = x.split_at(x.len() - width);
        let (on_w, on_b) = gradient.split_at_mut(w.len());
        let parts = [(w, on_w, self.weights), (b, on_b, self.intercept)]
            .into_iter()
            .filter(|part| part.2 > 0.0);
        let values = parts.map(|(x, gradient, factor)| {
            update(gradient, (x, x), &[], |g, x, _| g + factor * x);
            factor * crate::optim::vectors::dot(x, x) / 2.0
        });
        values.sum()
    }
}

enum Metric {
    /// One over each line's curvature.
    Diagonal(Vec<f64>),
    /// Equal blocks that together cover the parameters, class by class; or one that they share.
    Factors(Vec<Cholesky>),
}

/// Told of the parameters and the gap after each iteration; returns whether to stop.
pub type Observer<'a> = &'a (dyn Fn(&[f64], f64) -> Result<bool> + Sync);

/// A loss with an L2 penalty.
pub(super) struct Regularised<'a, R> {
    pub rows: R,
    pub ridge: Ridge,
    /// The sums at the last point evaluated.
    pub sums: Sums,
    /// The passes that a metric may cost from the start.
    pub appetite: f64,
    pub passes: f64,
    shape: Shape,
    basis: Basis,
    metric: Metric,
    memo: Memo,
    observer: Observer<'a>,
}

impl Basis {
    /// Calls `f(j, gradient)` with each line of a gradient as it is in the new coordinates, and
    /// sums the two values that it returns, weighted by the line's squared norm.
    pub(super) fn weighted_squares(
        &self,
        gradient: &[f64],
        width: usize,
        f: impl Fn(usize) -> [f64; 2] + Sync,
    ) -> [f64; 2] {
        let (pivot, lines) =
            (&gradient[self.pivot * width..][..width], (TASK_VALUES / width).max(1));
        let parts =
            parallel::map(gradient.chunks(lines * width).enumerate(), |(task, gradient)| {
                let mut sums = [0.0; 2];
                let mut line = vec![0.0; width];
                dispatch!(
                    |simd| for (j, own) in (task * lines..).zip(gradient.chunks_exact(width)) {
                        let square = if width == 1 {
                            (own[0] - self.shear[j] * pivot[0]).powi(2)
                        } else {
                            line.iter_mut()
                                .zip(own)
                                .zip(pivot)
                                .for_each(|((to, own), pivot)| *to = own - self.shear[j] * pivot);
                            dot(simd, &line, &line)
                        };
                        if square > 0.0 {
                            let factors = f(j);
                            sums = [sums[0] + square * factors[0], sums[1] + square * factors[1]];
                        }
                    }
                );
                sums
            });
        [0, 1].map(|k| parts.iter().map(|part| part[k]).sum())
    }

    /// One over the curvature of line `j` if rows had typical values and `curvature` on average;
    /// zero for a column that is constant and not penalised.
    pub(super) fn typical_inverse(&self, j: usize, curvature: f64) -> f64 {
        let diagonal = curvature * self.typical[j] + self.ridge[j];
        if diagonal > 0.0 { 1.0 / diagonal } else { 0.0 }
    }
}

impl<'a, R: Rows> Regularised<'a, R> {
    pub fn new(
        rows: R,
        moments: &Moments,
        constant: f64,
        ridge: Ridge,
        observer: Observer<'a>,
    ) -> Self {
        let shape = rows.shape();
        let basis = Basis::new(moments, constant, |j| ridge.of(j, shape.columns), true);
        let metric = Metric::Diagonal(Vec::new());
        Self {
            rows,
            ridge,
            sums: Sums::default(),
            appetite: 1.0,
            passes: 0.0,
            shape,
            basis,
            metric,
            memo: Memo::default(),
            observer,
        }
    }

    /// The same loss under another penalty. What has been computed of the loss is kept.
    pub fn with_ridge(mut self, moments: &Moments, constant: f64, ridge: Ridge) -> Self {
        let basis = Basis::new(moments, constant, |j| ridge.of(j, self.shape.columns), true);
        if (basis.pivot, &basis.shear) != (self.basis.pivot, &self.basis.shear) {
            self.memo.forget_grams();
        }
        Self { basis, ridge, ..self }
    }

    /// Minimises a smooth loss from `x`.
    pub fn minimize(&mut self, x: &mut Buffer<f64>, stopping: Stopping) -> Result<Outcome> {
        if !self.memo.is_at(x) {
            centre_classes(x, self.shape);
        }
        // A Hessian that jumps cannot be judged by how far the scores have moved.
        self.memo.enabled = !stopping.piecewise && x.len() <= memo::MAX_PARAMETERS;
        optim::minimize(self, x, stopping)
    }

    /// The mean curvature along a direction that changes one score.
    fn curvature(&self) -> f64 {
        self.sums.curvature / (self.shape.outputs.max(2) - 1) as f64
    }

    /// Adds the penalty to each class's block of `matrix`, and factors it.
    fn factor(
        basis: &Basis,
        ridge: Ridge,
        curvature: f64,
        mut matrix: Vec<f64>,
        stiffness: &[f64],
    ) -> Result<Cholesky> {
        let (size, order) = (basis.shear.len(), matrix.len().isqrt());
        // The pivot's weight is its new coordinate less `shear` times the others.
        let along = |j: usize| if j == basis.pivot { 1.0 } else { -basis.shear[j] };
        let pivot_ridge = ridge.of(basis.pivot, size - 1);
        for (index, line) in matrix.chunks_exact_mut(order).enumerate() {
            let (j, block) = (index % size, &mut line[index / size * size..][..size]);
            if pivot_ridge > 0.0 {
                block
                    .iter_mut()
                    .enumerate()
                    .for_each(|(k, value)| *value += pivot_ridge * along(j) * along(k));
            }
            block[j] +=
                stiffness[index] + if j == basis.pivot { 0.0 } else { ridge.of(j, size - 1) };
            if basis.ridge[j] == 0.0 {
                // A column that is all zeros stays put; one with no curvature gets a little.
                block[j] += if basis.square[j] == 0.0 {
                    1e100
                } else {
                    (1e-13 * curvature * basis.typical[j]).max(1e-300)
                };
            }
        }
        Cholesky::new(matrix, order, if ridge.weights > 0.0 { 1e-14 } else { 1e-11 })
    }
}

impl<R: Rows> Objective for Regularised<'_, R> {
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64> {
        if !self.memo.recall(x, gradient) {
            self.sums = self.rows.evaluate(x, gradient)?;
            self.passes += 1.0;
            self.memo.record(x, gradient);
        }
        Ok(self.sums.loss + self.ridge.apply(x, gradient, self.shape.width()))
    }

    fn refresh(&mut self, x: &[f64], gradient: &[f64], caution: Caution) -> Result<Refresh> {
        let (sketch, mut refresh) =
            plan::choose(self.shape, self.passes, self.sums.curved_rows, self.appetite);
        let (basis, curvature, classes) = (&self.basis, self.curvature(), self.shape.outputs);
        let size = basis.shear.len();
        self.metric = Metric::Diagonal(Vec::new());
        let Some(sketch) = sketch else {
            let share = |j: usize| if j == basis.pivot { 1.0 } else { DIAGONAL_SHARE };
            let diagonal =
                (0..size).map(|j| share(j) * curvature * basis.square[j] + basis.ridge[j]);
            self.metric = Metric::Diagonal(
                diagonal.map(|value| if value > 0.0 { 1.0 / value } else { 0.0 }).collect(),
            );
            return Ok(refresh);
        };
        let values = 4.0 * sketch.coupling.count(classes) as f64 * (size * size) as f64;
        check_memory(8.0 * values, || "the Hessian".into())?;
        // Steps that keep being cut short show that the old matrices mislead.
        let trusted = caution.0 <= Caution::START.0;
        let mut grams = match self.memo.grams(sketch, self.sums.curvature).filter(|_| trusted) {
            Some(grams) => {
                refresh = Refresh { fidelity: refresh.fidelity.stale(), is_new: false, ..refresh };
                grams.to_vec()
            }
            None => {
                let grams = self.rows.grams(x, basis, sketch)?;
                self.memo.record_grams(sketch, &grams);
                grams
            }
        };
        let matrices = match sketch.coupling {
            Coupling::PerPair => vec![laplacian(&std::mem::take(&mut grams), classes, size)],
            Coupling::PerClass => {
                std::mem::take(&mut grams).chunks(size * size).map(<[f64]>::to_vec).collect()
            }
            Coupling::Shared => {
                grams.iter_mut().for_each(|value| *value /= (classes.max(2) - 1) as f64);
                vec![grams]
            }
        };
        let (ridge, width) = (self.ridge, self.shape.width());
        let slope = |j: usize, c: usize| {
            gradient[j * width + c] - basis.shear[j] * gradient[basis.pivot * width + c]
        };
        let stiffness =
            |at: usize| caution.0 * basis.reach[at % size] * slope(at % size, at / size).abs();
        let stiffness: Vec<f64> = (0..classes * size).map(stiffness).collect();
        let shares = stiffness.chunks(stiffness.len() / matrices.len());
        let factors = parallel::map(matrices.into_iter().zip(shares), |(matrix, stiffness)| {
            Self::factor(basis, ridge, curvature, matrix, stiffness)
        });
        self.metric = Metric::Factors(factors.into_iter().collect::<Result<_>>()?);
        Ok(refresh)
    }

    /// Shears to the new coordinates, solves there, and shears back. With many classes a common
    /// shift changes no loss, so gradients and steps are kept summing to zero over the classes.
    fn solve(&self, vector: &mut [f64]) {
        let (basis, width, classes) = (&self.basis, self.shape.width(), self.shape.outputs);
        let (size, lines) = (basis.shear.len(), (TASK_VALUES / width).max(1));
        let pivot = vector[basis.pivot * width..][..width].to_vec();
        let centre = |line: &mut [f64]| {
            if classes > 1 {
                let mean = line[..classes].iter().sum::<f64>() / classes as f64;
                line[..classes].iter_mut().for_each(|value| *value -= mean);
            }
        };
        let metric = &self.metric;
        if let Metric::Factors(factors) = metric {
            let mut by_class = vec![0.0; classes * size];
            for (j, line) in vector.chunks_exact_mut(width).enumerate() {
                line.iter_mut()
                    .zip(&pivot)
                    .for_each(|(value, pivot)| *value -= basis.shear[j] * pivot);
                centre(line);
                (0..classes).for_each(|c| by_class[c * size + j] = line[c]);
            }
            let shares = by_class.chunks_mut(classes * size / factors.len());
            parallel::map(factors.iter().zip(shares), |(factor, share)| factor.solve(share));
            for (j, line) in vector.chunks_exact_mut(width).enumerate() {
                (0..classes).for_each(|c| line[c] = by_class[c * size + j]);
                centre(line);
            }
        }
        let parts =
            parallel::map(vector.chunks_mut(lines * width).enumerate(), |(task, vector)| {
                let (shear, mut back) =
                    (&basis.shear[task * lines..][..vector.len() / width], vec![0.0; width]);
                dispatch!(|simd| {
                    if let Metric::Diagonal(inverse) = metric {
                        let factors = shear.iter().zip(&inverse[task * lines..]);
                        if width == 1 {
                            vector.iter_mut().zip(factors).for_each(|(v, (shear, inverse))| {
                                *v = (*v - shear * pivot[0]) * inverse
                            });
                        } else {
                            for (line, (shear, inverse)) in
                                vector.chunks_exact_mut(width).zip(factors)
                            {
                                line.iter_mut()
                                    .zip(&pivot)
                                    .for_each(|(v, pivot)| *v = (*v - shear * pivot) * inverse);
                            }
                        }
                    }
                    if width == 1 {
                        back[0] = dot(simd, shear, vector);
                    } else {
                        for (line, &shear) in vector.chunks_exact(width).zip(shear) {
                            crate::simd::vector::axpy(simd, shear, line, &mut back);
                        }
                    }
                });
                back
            });
        let line = &mut vector[basis.pivot * width..][..width];
        parts
            .iter()
            .for_each(|back| line.iter_mut().zip(back).for_each(|(value, back)| *value -= back));
        centre(line);
    }

    fn gap_bounds(&self, gradient: &[f64]) -> GapBounds {
        let (basis, ridge, curvature, d) =
            (&self.basis, self.ridge, self.curvature(), self.shape.columns);
        // A function that is m-strongly convex lies within |g|^2 / 2m of its minimum. The pivot's
        // own line is curved by the loss, which allows for the penalty's slant along it.
        let convexity = |j: usize| {
            if j == basis.pivot {
                basis.typical_inverse(j, curvature)
            } else {
                1.0 / ridge.of(j, d)
            }
        };
        let [at_most, suspected] = basis.weighted_squares(gradient, self.shape.width(), |j| {
            [convexity(j), basis.typical_inverse(j, curvature)]
        });
        GapBounds { at_most: at_most / 2.0, suspected: suspected / 8.0 }
    }

    fn report(&mut self, x: &[f64], gap: f64) -> Result<bool> {
        (self.observer)(x, gap)
    }
}
