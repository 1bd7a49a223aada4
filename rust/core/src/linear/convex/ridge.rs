//! The mean loss plus an L2 penalty, as an [`Objective`] over any [`Rows`].

use super::columns::{Basis, Moments};
use super::examples::Shape;
use super::loss::Sums;
use super::memo::{self, Memo};
use super::metric::Metric;
use super::model::centre_classes;
use super::plan;
use super::shard::Rows;
use crate::Result;
use crate::data::{Buffer, check_memory};
use crate::optim::gap::{GapBounds, SUSPICION_DISCOUNT};
use crate::optim::vectors::{self, update};
use crate::optim::{self, Caution, Objective, Outcome, Refresh, Stopping};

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
            factor * vectors::dot(x, x) / 2.0
        });
        values.sum()
    }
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
    /// The squared distance of a typical row from the centre.
    row_square: f64,
    metric: Metric,
    memo: Memo,
    observer: Observer<'a>,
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
            row_square: moments.typical.iter().sum(),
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

    fn refresh(
        &mut self,
        x: &[f64],
        gradient: &[f64],
        caution: Caution,
        may_reuse: bool,
    ) -> Result<Refresh> {
        let (sketch, mut refresh) =
            plan::choose(self.shape, self.passes, self.sums.curved_rows, self.appetite);
        let (basis, curvature, classes) = (&self.basis, self.curvature(), self.shape.outputs);
        // This also frees the old factors before new ones are built.
        self.metric = Metric::diagonal(basis, curvature);
        let Some(sketch) = sketch else { return Ok(refresh) };

        let (size, width) = (basis.shear.len(), self.shape.width());
        let values = 4.0 * sketch.coupling.count(classes) as f64 * (size * size) as f64;
        check_memory(8.0 * values, || "the Hessian".into())?;
        let grams = match self.memo.grams(sketch, self.sums.curvature).filter(|_| may_reuse) {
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
        let slope = |j: usize, c: usize| {
            gradient[j * width + c] - basis.shear[j] * gradient[basis.pivot * width + c]
        };
        let stiffness =
            |at: usize| caution.0 * basis.reach[at % size] * slope(at % size, at / size).abs();
        let stiffness: Vec<f64> = (0..classes * size).map(stiffness).collect();
        self.metric =
            Metric::factored(basis, self.ridge, curvature, (sketch.coupling, grams), &stiffness)?;
        Ok(refresh)
    }

    fn solve(&self, vector: &mut [f64]) {
        self.metric.solve(&self.basis, self.shape, vector);
    }

    fn gap_bounds(&self, gradient: &[f64]) -> GapBounds {
        let (basis, curvature, width) = (&self.basis, self.curvature(), self.shape.width());
        let (ridge, d) = (self.ridge, self.shape.columns);
        // A function that is m-strongly convex lies within |g|^2 / 2m of its minimum.
        let [bounded, typical] = basis.weighted_squares(gradient, width, |j| {
            if basis.is_centred && j == basis.pivot {
                return [0.0; 2];
            }
            [1.0 / ridge.of(j, d), basis.typical_inverse(j, curvature)]
        });
        // The pivot's own line is curved by the loss, which allows for the penalty's slant along
        // it. A rare class has far less of that curvature than the mean.
        let slopes = &gradient[basis.pivot * width..][..self.shape.outputs];
        let along_pivot = slopes.iter().enumerate().map(|(class, slope)| {
            let own = self.sums.by_class.get(class).map_or(curvature, |own| own.min(curvature));
            slope * basis.typical_inverse(basis.pivot, own) * slope
        });
        let along_pivot: f64 = if basis.is_centred { along_pivot.sum() } else { 0.0 };
        // The curvature may lie on a few rows, whose mean is a row's length from the centre. The
        // weights can then stand in for a free intercept, held back by the penalty alone.
        let reach = if basis.ridge[basis.pivot] == 0.0 && ridge.weights > 0.0 {
            (self.row_square * vectors::dot(slopes, slopes) / ridge.weights).sqrt()
        } else {
            0.0
        };
        GapBounds {
            // Down an exponential's tail, the pivot gains twice what a parabola would.
            at_most: (bounded.sqrt() + reach).powi(2) / 2.0 + along_pivot,
            suspected: (typical + along_pivot) / SUSPICION_DISCOUNT,
        }
    }

    fn report(&mut self, x: &[f64], gap: f64) -> Result<bool> {
        (self.observer)(x, gap)
    }
}
