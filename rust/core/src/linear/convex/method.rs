//! Choosing the method for each problem on a training set.

use std::sync::OnceLock;

use super::columns::Moments;
use super::dual::Attempt;
use super::examples::{Examples, Shape, Targets};
use super::l1::Lasso;
use super::model::{centre_classes, cold_start, has_log_odds};
use super::ridge::{Observer, Regularised};
use super::settings::Penalty;
use super::shard::Shard;
use super::{Fit, Labels, Settings, Training, dual, lagrangian, plan};
use crate::data::{AnyMatrix, Buffer, with_matrix};
use crate::error::{ensure, ensure_finite};
use crate::monitor::Status;
use crate::optim::{self, Outcome, Stopping};
use crate::{Result, parallel};

/// A problem is wide if a Hessian would cost more than this many passes.
const WIDE_PASSES: f64 = 8.0;
/// A Hessian that takes less than this, in nanoseconds, is cheap whatever a pass costs.
const CHEAP_HESSIAN_NS: f64 = 1e6;
/// A dual iterate with a larger relative gap is no better a start than zero.
const USELESS_GAP: f64 = 0.9;

/// Whether a Hessian is out of reach at first, so that a fit will take many passes.
pub(super) fn is_wide(shape: Shape) -> bool {
    plan::least_hessian_ns(shape) > (WIDE_PASSES * shape.pass_ns()).max(CHEAP_HESSIAN_NS)
}

/// What the problems on one training set share.
pub(super) struct Prepared<'a> {
    training: Training<'a>,
    /// The sample weight of each class, and the least positive one of any row.
    totals: Vec<f64>,
    lightest: f64,
    moments: OnceLock<Moments>,
    /// The rows' squared norms, if the dual is to be tried first.
    norms: Vec<f64>,
    transpose: OnceLock<AnyMatrix<'static>>,
}

impl<'a> Prepared<'a> {
    /// Reads `X` once, which also shows that it is finite.
    pub fn new(
        training: Training<'a>,
        (totals, lightest): (Vec<f64>, f64),
        try_dual: bool,
    ) -> Result<Self> {
        let (moments, transpose, x) = (OnceLock::new(), OnceLock::new(), training.x);
        let mut this = Self { training, totals, lightest, moments, norms: Vec::new(), transpose };
        if try_dual && with_matrix!(x, |x| !x.is_column_major()) {
            this.norms = with_matrix!(x, |x| x.squared_norms());
            ensure_finite(&this.norms, "The squared norm of a row of X")
                .or_else(|error| x.check_finite().and(Err(error)))?;
        } else {
            this.moments()?;
        }
        Ok(this)
    }

    fn moments(&self) -> Result<&Moments> {
        parallel::get_or_build(&self.moments, || {
            Moments::of(self.training.x, self.training.weights)
        })
    }

    /// Solves the only problem, or class `index` against the rest, at each point of `path`.
    pub fn solve(&self, path: &[Settings], index: usize, start: Option<&Fit>) -> Result<Vec<Fit>> {
        let Training { x: matrix, labels, weights, monitor, .. } = self.training;
        let loss = path[0].loss;
        let against_rest = !loss.is_multiclass() && self.totals.len() > 2;
        // Against the rest, a class's weight applies to its own problem alone.
        let class_weights: Vec<f64> = match labels {
            Labels::Classes(_, all) => (0..all.len())
                .map(|c| if against_rest && c != index { 1.0 } else { all[c] })
                .collect(),
            Labels::Values(..) => vec![1.0],
        };
        let targets = match labels {
            Labels::Classes(labels, _) => Targets::Classes {
                labels,
                class_weights: &class_weights,
                positive: if against_rest { index as i64 } else { 1 },
            },
            Labels::Values(values, epsilon) => Targets::Values { values, epsilon },
        };
        let totals: Vec<f64> =
            self.totals.iter().zip(&class_weights).map(|(total, weight)| total * weight).collect();
        let total: f64 = totals.iter().sum();
        let penalty = path[0].penalty(total)?;
        let (unit, constant) = (1.0 / total, penalty.constant);
        let mut examples = Examples { x: matrix, targets, weights, unit, constant, loss, monitor };
        let shape = examples.shape();
        let observer = |x: &[f64], gap: f64| Fit::report(monitor, index, x, shape, gap);

        if has_log_odds(loss, penalty) && totals.iter().filter(|&&total| total > 0.0).count() == 1 {
            // With one class the loss nears zero as its intercept grows, and the weights stay zero.
            let outcome = Outcome::new(0.0, 0.0, 0, 0.0, Status::Converged);
            let fit = Fit::new(&cold_start(shape, loss, penalty, &totals), shape, outcome, false);
            return Ok(vec![fit; path.len()]);
        }
        let mut x = start.map_or_else(
            || cold_start(shape, loss, penalty, &totals),
            |fit| fit.parameters(index, shape, constant),
        );
        let (mut fits, mut carried) = (Vec::new(), None);
        for settings in path {
            let penalty = settings.penalty(total)?;
            if penalty.constant != examples.constant {
                (examples.constant, carried) = (penalty.constant, None);
                x[shape.columns * shape.width()..].fill(0.0);
            }
            let stopping = settings.stopping(shape, penalty, self.lightest / total);
            let problem = Problem { examples, penalty, stopping, observer: &observer };
            let outcome = if fits.is_empty() && !self.norms.is_empty() {
                self.dual_first(problem, &mut x)?
            } else {
                self.primal(problem, &mut x, &mut carried)?
            };
            fits.push(Fit::new(&x, shape, outcome, outcome.value <= stopping.low_enough));
        }
        Ok(fits)
    }

    /// Coordinate ascent on the dual, and then the primal if that was slow. `x` is a cold start.
    fn dual_first(&self, mut problem: Problem, x: &mut Buffer<f64>) -> Result<Outcome> {
        let Problem { examples, penalty, stopping, observer } = problem;
        let shape = examples.shape();
        let intercept = shape.columns * shape.width()..;
        let start = x[intercept.clone()].to_vec();
        // An unfinished dual iterate is a poor model, so the primal keeps half of the iterations.
        let allowance = Stopping { max_iter: stopping.max_iter / 2, ..stopping };
        let Some(Attempt { value, gap, passes: spent }) =
            dual::solve(&examples, &self.norms, penalty, x, allowance)?
        else {
            return self.primal(problem, x, &mut None);
        };
        centre_classes(&mut x[intercept.clone()], shape);
        if gap <= stopping.goal.max(optim::ROUNDING) {
            observer(x, gap)?;
            return Ok(Outcome::new(value, gap, spent, stopping.tol, Status::Converged));
        }
        if gap.is_nan() || gap > USELESS_GAP {
            x.fill(0.0);
            x[intercept].copy_from_slice(&start);
        }
        problem.stopping.max_iter -= spent;
        let outcome = self.primal(problem, x, &mut None)?;
        Ok(Outcome { iterations: outcome.iterations + spent, ..outcome })
    }

    /// `carried` is a smooth objective as the previous point of the path left it.
    fn primal<'p>(
        &self,
        Problem { examples, penalty, stopping, observer }: Problem<'p>,
        x: &mut Buffer<f64>,
        carried: &mut Option<Regularised<'p, Shard<'p>>>,
    ) -> Result<Outcome> {
        let (moments, shape) = (self.moments()?, examples.shape());
        let Penalty { ridge, lasso, constant } = penalty;
        moments.check_resolution(ridge.weights.max(lasso.weights.powi(2)))?;
        if lasso.weights > 0.0 {
            ensure!(!examples.loss.is_kinked(), "An L1 penalty needs a smooth loss.");
            let (shard, transpose) = (Shard::new(examples), &self.transpose);
            *carried = None;
            let outcome =
                Lasso { shard, moments, penalty, transpose, observer }.minimize(x, stopping)?;
            centre_classes(&mut x[shape.columns * shape.width()..], shape);
            return Ok(outcome);
        }
        let fresh = || Regularised::new(Shard::new(examples), moments, constant, ridge, observer);
        if examples.loss.is_kinked() {
            return lagrangian::minimize(&mut fresh(), x, stopping);
        }
        let objective = match carried.take() {
            Some(previous) => previous.with_ridge(moments, constant, ridge),
            None => fresh(),
        };
        carried.insert(objective).minimize(x, stopping)
    }
}

/// One objective to minimise.
#[derive(Clone, Copy)]
struct Problem<'a> {
    examples: Examples<'a>,
    penalty: Penalty,
    stopping: Stopping,
    observer: Observer<'a>,
}
