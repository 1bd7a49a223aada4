//! From an estimator's parameters to the problems that the solvers see, and back.

use std::sync::OnceLock;

use super::columns::Moments;
use super::l1::Lasso;
use super::ridge::{Observer, Regularised, Ridge};
use super::shard::{Examples, Rows, Shape, Shard, Targets};
use super::{Loss, dual, lagrangian, plan};
use crate::data::{AnyMatrix, Buffer, check_memory, with_matrix, zeroed};
use crate::error::{ensure, ensure_finite};
use crate::monitor::{Monitor, Status};
use crate::optim::{self, Outcome, Stopping};
use crate::{Result, parallel};

/// A problem whose pass takes less than this, in nanoseconds, is solved to `tol` squared, so that
/// its coefficients and not only its objective are accurate to about `tol`.
const CHEAP_PASS_NS: f64 = 6e4;
/// Without a penalty, a total loss below this many of the lightest row's shows separable classes.
const SEPARATED_LOSS: f64 = 1e-6;
/// A problem is wide if a Hessian would cost more than this many passes.
const WIDE_PASSES: f64 = 8.0;
/// Up to this density, a sparse copy takes under half the memory of dense rows.
const MAX_COMPACT_DENSITY: f64 = 0.22;

/// The objective and the stopping rule.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The loss. One that is not multiclass is fitted one class against the rest.
    pub loss: Loss,
    /// The factor on the loss; infinite for no penalty.
    pub c: f64,
    /// The penalty is `(1 - l1_ratio) |w|^2 / 2 + l1_ratio |w|_1`.
    pub l1_ratio: f64,
    /// The intercept is penalised as the weight of a column of this value. So infinity leaves it
    /// free, and zero leaves it out.
    pub intercept_scaling: f64,
    /// The relative excess over the optimum at which a fit may stop.
    pub tol: f64,
    /// The limit on iterations.
    pub max_iter: usize,
}

/// What is to be predicted.
#[derive(Clone, Copy)]
pub enum Labels<'a> {
    /// Class indices, and a weight for each class.
    Classes(&'a [i64], &'a [f64]),
    /// Real values, and the error that costs nothing.
    Values(&'a [f64], f64),
}

/// Told after each iteration of a problem's index, its model so far and its gap. Returns whether
/// to stop.
pub type Progress<'a> = &'a (dyn Fn(usize, Fit) -> Result<bool> + Sync);

/// A training set.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    /// The rows.
    pub x: &'a AnyMatrix<'a>,
    /// Their labels.
    pub labels: Labels<'a>,
    /// Their weights, if not all are 1.
    pub weights: Option<&'a [f64]>,
    /// The limit on threads.
    pub threads: usize,
    /// The link to the caller.
    pub monitor: &'a Monitor<'a>,
    /// Who is told of each iteration, if anyone.
    pub progress: Option<Progress<'a>>,
}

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

/// The penalties on a mean loss.
#[derive(Clone, Copy)]
pub(super) struct Penalty {
    pub ridge: Ridge,
    pub lasso: Ridge,
    /// The value of the intercept's column.
    pub constant: f64,
}

impl Settings {
    pub(super) fn penalty(&self, total_weight: f64) -> Result<Penalty> {
        let (strength, scaling) = (1.0 / self.c / total_weight, self.intercept_scaling);
        ensure!(
            (1e-200..1e200).contains(&strength)
                || (strength < 1.0 && matches!(self.loss, Loss::Logistic | Loss::Multinomial)),
            "C times the total weight is {:.1e}, which is too extreme to fit. Rescale C or the weights.",
            self.c * total_weight
        );
        let (l2, l1) = (strength * (1.0 - self.l1_ratio), strength * self.l1_ratio);
        // An intercept that is penalised out of all range is as good as none.
        let present = scaling > 0.0 && strength / scaling / scaling < 1e250;
        let on_intercept = |factor: f64| if present { factor } else { 0.0 };
        Ok(Penalty {
            ridge: Ridge { weights: l2, intercept: on_intercept(l2 / scaling / scaling) },
            lasso: Ridge { weights: l1, intercept: on_intercept(l1 / scaling) },
            constant: f64::from(present),
        })
    }

    /// `lightest` is the least positive share of the total weight.
    pub(super) fn stopping(&self, shape: Shape, penalty: Penalty, lightest: f64) -> Stopping {
        let tol = self.tol.min(1.0);
        let goal = if shape.pass_ns() < CHEAP_PASS_NS {
            tol * tol
        } else if tol < 1e-5 {
            tol * tol * 1e5
        } else {
            0.8 * tol
        };
        let unpenalised = penalty.ridge.weights == 0.0 && penalty.lasso.weights == 0.0;
        let low_enough = if unpenalised { SEPARATED_LOSS * lightest } else { f64::NEG_INFINITY };
        Stopping {
            tol,
            goal,
            max_iter: self.max_iter,
            low_enough,
            piecewise: !matches!(self.loss, Loss::Logistic | Loss::Multinomial),
        }
    }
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

    fn append(mut self, other: Self) -> Self {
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

/// Zero weights, and a logistic model's best free intercept for the classes' total weights.
pub(super) fn cold_start(
    shape: Shape,
    loss: Loss,
    penalty: Penalty,
    totals: &[f64],
) -> Buffer<f64> {
    let mut x = Buffer::zeroed(shape.parameters());
    let line = &mut x[shape.columns * shape.width()..];
    let free =
        penalty.constant > 0.0 && penalty.ridge.intercept == 0.0 && penalty.lasso.intercept == 0.0;
    let most = totals.iter().copied().fold(0.0, f64::max);
    let log = |class: usize| (totals[class] / most).max(1e-12).ln();
    match loss {
        Loss::Logistic if free => line[0] = log(1) - log(0),
        Loss::Multinomial if free => (0..shape.outputs).for_each(|class| line[class] = log(class)),
        _ => {}
    }
    x
}

/// Minimises a smooth loss with an L2 penalty or none, wherever the rows are.
pub(super) fn minimize_smooth(
    rows: impl Rows,
    moments: &Moments,
    penalty: Penalty,
    x: &mut Buffer<f64>,
    stopping: Stopping,
    observer: Observer,
) -> Result<Outcome> {
    centre_classes(x, rows.shape());
    optim::minimize(
        &mut Regularised::new(rows, moments, penalty.constant, penalty.ridge, observer),
        x,
        stopping,
    )
}

/// What the problems on one training set share.
struct Prepared<'a> {
    training: Training<'a>,
    /// The sample weight of each class, and the least positive one of any row.
    totals: Vec<f64>,
    lightest: f64,
    moments: OnceLock<Moments>,
    norms: Vec<f64>,
    transpose: OnceLock<AnyMatrix<'static>>,
}

impl<'a> Training<'a> {
    /// The number of scores that a loss gives each row.
    fn scores(&self, loss: Loss) -> usize {
        match self.labels {
            Labels::Classes(_, classes) if classes.len() > 2 || loss.is_multiclass() => {
                classes.len()
            }
            _ => 1,
        }
    }

    /// Checks the labels and the weights, and sums the weights by class.
    fn class_totals(&self) -> Result<(Vec<f64>, f64)> {
        let (n, d) = (self.x.n_rows(), self.x.n_cols());
        ensure!(n > 0 && d > 0, "Found array with shape ({n}, {d}), but X may not be empty.");
        let (labels, class_weights, len) = match self.labels {
            Labels::Classes(labels, class_weights) => (labels, class_weights, labels.len()),
            Labels::Values(values, _) => (&[][..], &[1.0][..], values.len()),
        };
        ensure!(
            len == n && self.weights.is_none_or(|w| w.len() == n),
            "X, y and sample_weight have incompatible shapes."
        );
        ensure!(
            labels.iter().all(|&label| (label as usize) < class_weights.len()),
            "A label is out of range."
        );
        let all = self.weights.unwrap_or_default().iter().chain(class_weights);
        ensure!(
            all.clone().all(|&weight| weight >= 0.0),
            "Negative values in data passed to `sample_weight` or `class_weight`."
        );
        // Interleaved sums, since neighbouring rows often share a class.
        let mut totals = vec![[0.0; 4]; class_weights.len()];
        for i in 0..n {
            totals[labels.get(i).map_or(0, |&label| label as usize)][i % 4] +=
                self.weights.map_or(1.0, |w| w[i]);
        }
        let totals: Vec<f64> = totals.iter().map(|sums| sums.iter().sum()).collect();
        let total: f64 =
            totals.iter().zip(class_weights).map(|(total, weight)| total * weight).sum();
        ensure!(
            total > 0.0 || total.is_nan(),
            "Sample weights must contain at least one non-zero number."
        );
        ensure_finite(&[total, 1.0 / total], "The sum of the weights, or its inverse,")?;
        let least = |weights: &[f64]| {
            weights.iter().copied().filter(|&weight| weight > 0.0).fold(f64::INFINITY, f64::min)
        };
        Ok((totals, self.weights.map_or(1.0, least) * least(class_weights)))
    }

    /// Fits each of `path` in turn, the first from `start` and each other from the one before.
    /// They must differ only in their penalties.
    pub fn fit(&self, path: &[Settings], start: Option<Fit>) -> Result<Vec<Fit>> {
        let Some(&Settings { loss, .. }) = path.first() else { return Ok(Vec::new()) };
        let (totals, lightest) = self.class_totals()?;
        let (n, d, scores) = (self.x.n_rows(), self.x.n_cols(), self.scores(loss));
        ensure!(
            start.as_ref().is_none_or(
                |start| start.intercept.len() == scores && start.coef.len() == scores * d
            ),
            "The model to start from does not have the {scores} x {d} coefficients that this data needs."
        );
        let (problems, outputs) = if loss.is_multiclass() { (1, scores) } else { (scores, 1) };
        let shape = Shape {
            rows: n,
            columns: d,
            stored: self.x.n_stored(),
            sparse: self.x.is_sparse(),
            outputs,
        };
        let per_row =
            if loss.is_kinked() || path[0].l1_ratio > 0.0 { 4 + shape.width() } else { 2 };
        let working = (16.0 * shape.parameters() as f64 + 12.0 * d as f64 + (n * per_row) as f64)
            * self.threads.min(problems) as f64;
        let results = ((path.len() + 1) * scores) as f64 * d as f64;
        check_memory(8.0 * (working + results), || {
            format!("a model of {scores} x {d} coefficients and its solver")
        })?;

        parallel::run(
            self.threads,
            8.0 * shape.pass_ns() * (problems * path.len()) as f64,
            self.monitor,
            || {
                let hessian_ns =
                    plan::gram_row_ns(d as f64) * n.min(6 * d) as f64 + plan::factor_ns(d as f64);
                let is_wide = hessian_ns > (WIDE_PASSES * shape.pass_ns()).max(1e6);
                // Wide problems take many passes, which repays a compact copy of mostly zero rows.
                let compact = (is_wide || (outputs > 1 && d >= 128))
                    .then(|| self.x.compact(MAX_COMPACT_DENSITY))
                    .flatten();
                let x = compact.as_ref().unwrap_or(self.x);
                let mut prepared = Prepared {
                    training: Training { x, ..*self },
                    totals,
                    lightest,
                    moments: OnceLock::new(),
                    norms: Vec::new(),
                    transpose: OnceLock::new(),
                };
                let by_rows = with_matrix!(x, x => !x.is_column_major());
                let has_dual =
                    matches!(loss, Loss::Hinge | Loss::SquaredHinge) && path[0].l1_ratio == 0.0;
                if has_dual && by_rows && start.is_none() && is_wide {
                    prepared.norms = with_matrix!(x, x => dual::squared_norms(x));
                    ensure_finite(&prepared.norms, "The squared norm of a row of X")
                        .or_else(|error| self.x.check_finite().and(Err(error)))?;
                } else {
                    prepared.moments()?;
                }
                let mut fits: Vec<Fit> = Vec::new();
                for settings in path {
                    let start = fits.last().or(start.as_ref());
                    let parts = parallel::queue(problems, problems, |index| {
                        prepared.solve(settings, index, start)
                    })?;
                    let fit = parts.into_iter().reduce(Fit::append).expect("at least one problem");
                    ensure_finite(&fit.coef, "A coefficient")
                        .and(ensure_finite(&fit.intercept, "An intercept"))?;
                    fits.push(fit);
                }
                Ok(fits)
            },
        )
    }
}

impl Prepared<'_> {
    fn moments(&self) -> Result<&Moments> {
        if self.moments.get().is_none() {
            let (weights, unit) = (self.training.weights, 1.0 / self.totals.iter().sum::<f64>());
            let weight = |i: usize| weights.map_or(unit, |weights| weights[i] * unit);
            // Built outside the lock, since a thread that waits in a pool runs other tasks.
            let moments = with_matrix!(self.training.x, x => Moments::new(x, weight))?;
            self.moments.get_or_init(|| moments);
        }
        Ok(self.moments.get().expect("just set"))
    }

    /// Solves the only problem, or class `index` against the rest.
    fn solve(&self, settings: &Settings, index: usize, start: Option<&Fit>) -> Result<Fit> {
        let Training { x: matrix, labels, weights, monitor, progress, .. } = self.training;
        let (loss, against_rest) =
            (settings.loss, !settings.loss.is_multiclass() && self.totals.len() > 2);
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
        let penalty = settings.penalty(total)?;
        let examples = Examples {
            x: matrix,
            targets,
            weights,
            unit: 1.0 / total,
            constant: penalty.constant,
            loss,
            monitor,
        };
        let shape = examples.shape();
        let mut stopping = settings.stopping(shape, penalty, self.lightest / total);
        let mut x = start.map_or_else(
            || cold_start(shape, loss, penalty, &totals),
            |fit| fit.parameters(index, shape, penalty.constant),
        );
        let observer = |x: &[f64], gap: f64| {
            let outcome =
                Outcome { value: f64::NAN, gap, iterations: 0, status: Status::Converged };
            progress
                .map_or(Ok(false), |progress| progress(index, Fit::new(x, shape, outcome, false)))
        };

        let mut spent = 0;
        if !self.norms.is_empty()
            && start.is_none()
            && (penalty.constant == 0.0 || penalty.ridge.intercept > 0.0)
            && stopping.max_iter > 0
        {
            let (value, gap);
            (value, gap, spent) = with_matrix!(matrix, m => dual::solve(&examples, m, &self.norms, penalty.ridge, &mut x, stopping))?;
            if gap <= stopping.goal.max(optim::ROUNDING) || spent == stopping.max_iter {
                observer(&x, gap)?;
                return Ok(Fit::new(
                    &x,
                    shape,
                    Outcome::new(value, gap, spent, stopping.tol, Status::MaxIter),
                    false,
                ));
            }
            if gap.is_nan() || gap > 0.9 {
                x.fill(0.0);
            }
            stopping.max_iter -= spent;
        }

        let (moments, shard) = (self.moments()?, Shard::new(examples));
        moments.check_resolution(penalty.ridge.weights.max(penalty.lasso.weights.powi(2)))?;
        let mut outcome = if penalty.lasso.weights > 0.0 {
            ensure!(!loss.is_kinked(), "An L1 penalty needs a smooth loss.");
            let Penalty { ridge, lasso, .. } = penalty;
            let outcome = Lasso {
                shard,
                moments,
                ridge,
                lasso,
                transpose: &self.transpose,
                observer: &observer,
            }
            .minimize(&mut x, stopping)?;
            centre_classes(&mut x[shape.columns * shape.width()..], shape);
            outcome
        } else if loss.is_kinked() {
            let size =
                (0..shape.rows).map(|i| examples.weight(i) * examples.target(i).abs()).sum::<f64>();
            let scale = if examples.epsilon().is_some() && size > 0.0 { size } else { 1.0 };
            centre_classes(&mut x, shape);
            let mut objective =
                Regularised::new(shard, moments, penalty.constant, penalty.ridge, &observer);
            lagrangian::minimize(&mut objective, &mut x, scale, stopping)?
        } else {
            minimize_smooth(shard, moments, penalty, &mut x, stopping, &observer)?
        };
        outcome.iterations += spent;
        Ok(Fit::new(&x, shape, outcome, outcome.value <= stopping.low_enough))
    }
}
