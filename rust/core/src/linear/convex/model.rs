//! A model as callers see it, and as the solvers' vector of parameters.

use super::Loss;
use super::examples::Shape;
use super::settings::Penalty;
use crate::Result;
use crate::data::{Buffer, zeroed};
use crate::error::ensure;
use crate::monitor::{Event, Monitor, Status};
use crate::optim::Outcome;

/// A fitted model.
#[derive(Clone, Debug)]
pub struct Fit {
    /// One row of weights for each score.
    pub coef: Vec<f64>,
    /// One intercept for each score.
    pub intercept: Vec<f64>,
    /// The most iterations that any problem took.
    pub iterations: usize,
    /// The worst ending.
    pub status: Status,
    /// The largest estimated excess over the optimum, relative to the objective.
    pub gap: f64,
    /// Whether there is no optimum, because the classes are separable and there is no penalty.
    pub separable: bool,
}

impl Fit {
    /// A model from a solver's parameters.
    pub(super) fn new(x: &[f64], shape: Shape, outcome: Outcome, separable: bool) -> Self {
        let (d, width) = (shape.columns, shape.width());
        let mut coef = zeroed(shape.outputs * d);
        for start in (0..d).step_by(64) {
            for (c, row) in coef.chunks_exact_mut(d).enumerate() {
                (start..d.min(start + 64)).for_each(|j| row[j] = x[j * width + c]);
            }
        }
        let Outcome { iterations, status, gap, .. } = outcome;
        Self {
            coef,
            intercept: x[d * width..][..shape.outputs].to_vec(),
            iterations,
            status,
            gap,
            separable,
        }
    }

    /// A solver's parameters from the scores `first..` of this model.
    pub(super) fn parameters(&self, first: usize, shape: Shape, constant: f64) -> Buffer<f64> {
        let (d, width) = (shape.columns, shape.width());
        let mut x = Buffer::zeroed(shape.parameters());
        for c in 0..shape.outputs {
            (0..d).for_each(|j| x[j * width + c] = self.coef[(first + c) * d + j]);
            x[d * width + c] = constant * self.intercept[first + c];
        }
        x
    }

    /// Tells the monitor of an iteration, and returns whether to stop.
    pub(super) fn report(
        monitor: &Monitor,
        problem: usize,
        x: &[f64],
        shape: Shape,
        gap: f64,
    ) -> Result<bool> {
        if !monitor.is_observed() {
            return Ok(false);
        }
        let outcome = Outcome::new(f64::NAN, gap, 0, 0.0, Status::Converged);
        let Self { coef, intercept, .. } = &Self::new(x, shape, outcome, false);
        monitor.report(Event::Iteration { problem, gap, coef, intercept })
    }

    /// Fails unless this can be a start for `scores` rows of `d` weights.
    pub(super) fn check(&self, scores: usize, d: usize) -> Result<()> {
        ensure!(
            self.intercept.len() == scores && self.coef.len() == scores * d,
            "The model to start from does not have the {scores} x {d} coefficients that \
             this data needs."
        );
        Ok(())
    }

    /// The model on only the columns `kept`, of `d`.
    pub(super) fn narrowed(self, kept: &[u32], d: usize) -> Self {
        let coef = self.coef.chunks(d).flat_map(|row| kept.iter().map(|&j| row[j as usize]));
        Self { coef: coef.collect(), ..self }
    }

    /// A model to start from.
    pub fn start(coef: Vec<f64>, intercept: Vec<f64>) -> Self {
        Self {
            coef,
            intercept,
            iterations: 0,
            status: Status::Converged,
            gap: 0.0,
            separable: false,
        }
    }

    pub(super) fn append(mut self, other: Self) -> Self {
        self.coef.extend(other.coef);
        self.intercept.extend(other.intercept);
        Self {
            iterations: self.iterations.max(other.iterations),
            status: self.status.max(other.status),
            gap: self.gap.max(other.gap),
            ..self
        }
    }
}

/// Shifts each line to sum to zero over the classes, which changes no multiclass loss.
pub(super) fn centre_classes(lines: &mut [f64], shape: Shape) {
    for line in lines.chunks_exact_mut(shape.width()).filter(|_| shape.outputs > 1) {
        let mean = line[..shape.outputs].iter().sum::<f64>() / shape.outputs as f64;
        line[..shape.outputs].iter_mut().for_each(|value| *value -= mean);
    }
}

/// Whether the model is logistic with a free intercept, which can match any class frequencies.
pub(super) fn has_log_odds(loss: Loss, penalty: Penalty) -> bool {
    matches!(loss, Loss::Logistic | Loss::Multinomial) && penalty.has_free_intercept()
}

/// Zero weights, and a logistic model's best free intercept for the classes' total weights.
pub(super) fn cold_start(
    shape: Shape,
    loss: Loss,
    penalty: Penalty,
    totals: &[f64],
) -> Buffer<f64> {
    let mut x = Buffer::zeroed(shape.parameters());
    let line = &mut x[shape.columns * shape.width()..];
    let most = totals.iter().copied().fold(0.0, f64::max);
    let log = |class: usize| (totals[class] / most).max(1e-12).ln();
    match loss {
        _ if !has_log_odds(loss, penalty) => {}
        Loss::Logistic => line[0] = log(1) - log(0),
        _ => (0..shape.outputs).for_each(|class| line[class] = log(class)),
    }
    x
}

/// Rows of weights for the columns `kept`, spread over `d` columns.
pub(super) fn widen(coef: &[f64], kept: &[u32], d: usize) -> Vec<f64> {
    let mut wide: Vec<f64> = zeroed(coef.len() / kept.len() * d);
    for (wide, row) in wide.chunks_mut(d).zip(coef.chunks(kept.len())) {
        kept.iter().zip(row).for_each(|(&j, &weight)| wide[j as usize] = weight);
    }
    wide
}
