//! Checking a training set, and putting it in the form that suits its problems.

use super::columns::Moments;
use super::examples::{Examples, Shape, Targets};
use super::method::{self, Prepared};
use super::model::widen;
use super::ridge::Regularised;
use super::shard::Shard;
use super::{Fit, Loss, Settings, dual, lagrangian};
use crate::data::{AnyMatrix, Buffer, check_memory};
use crate::error::{ensure, ensure_finite};
use crate::monitor::{Event, Monitor};
use crate::optim::Stopping;
use crate::{Result, parallel};

/// Fewer columns than this cost little even if they are empty.
const MIN_NARROWED_COLUMNS: usize = 1 << 14;
/// With many classes, narrower dense rows are multiplied faster than any sparse copy.
const MIN_COMPACT_COLUMNS: usize = 128;
/// Up to this density, a sparse copy takes under half the memory of dense rows.
const MAX_COMPACT_DENSITY: f64 = 0.22;

/// What is to be predicted.
#[derive(Clone, Copy)]
pub enum Labels<'a> {
    /// Class indices, and a weight for each class.
    Classes(&'a [i64], &'a [f64]),
    /// Real values, and the error that costs nothing.
    Values(&'a [f64], f64),
}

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

    /// Fits one hinge loss at a C of 1 with a free intercept. Also returns each row's dual
    /// variable, as a signed share of its weight.
    pub(crate) fn hinge_with_duals(&self, tol: f64) -> Result<(Fit, Vec<f64>)> {
        let settings = Settings {
            loss: Loss::Hinge,
            c: 1.0,
            l1_ratio: 0.0,
            intercept_scaling: f64::INFINITY,
            tol,
            max_iter: 1000,
        };
        let total = self.class_totals()?.0.iter().sum::<f64>();
        let targets = match self.labels {
            Labels::Classes(labels, class_weights) => {
                Targets::Classes { labels, class_weights, positive: 1 }
            }
            Labels::Values(values, epsilon) => Targets::Values { values, epsilon },
        };
        let Self { x, weights, monitor, .. } = *self;
        let examples = Examples {
            x,
            targets,
            weights,
            unit: 1.0 / total,
            constant: 1.0,
            loss: Loss::Hinge,
            monitor,
        };
        let (penalty, shape) = (settings.penalty(total)?, examples.shape());
        let stopping = Stopping { goal: tol * tol, ..settings.stopping(shape, penalty, 0.0) };
        let mut objective = Regularised::new(
            Shard::new(examples),
            &Moments::of(x, weights)?,
            1.0,
            penalty.ridge,
            &|_, _| Ok(false),
        );
        let mut parameters = Buffer::zeroed(shape.parameters());
        let outcome = lagrangian::minimize(&mut objective, &mut parameters, stopping)?;
        Ok((Fit::new(&parameters, shape, outcome, false), objective.rows.multipliers.to_vec()))
    }

    /// Fits each of `path` in turn, the first from `start` and each other from the one before.
    /// They must differ only in their penalties.
    pub fn fit(&self, path: &[Settings], start: Option<Fit>) -> Result<Vec<Fit>> {
        let (d, Some(settings)) = (self.x.n_cols(), path.first()) else { return Ok(Vec::new()) };
        let scores = self.scores(settings.loss);
        start.as_ref().map_or(Ok(()), |start| start.check(scores, d))?;
        check_memory(8.0 * ((path.len() + 1) * scores) as f64 * d as f64, || {
            format!("a model of {scores} x {d} coefficients")
        })?;
        // Hashed features leave most columns empty. Their weights are zero, and need no solver.
        let narrowed =
            (d > MIN_NARROWED_COLUMNS.max(self.x.n_stored() / 16)).then(|| self.x.narrowed());
        let Some((x, kept)) = narrowed.flatten() else { return self.fit_path(path, start) };
        let relay = |event: Event| match event {
            Event::Iteration { problem, gap, coef, intercept } => self
                .monitor
                .report(Event::Iteration { problem, gap, coef: &widen(coef, &kept, d), intercept }),
            event => self.monitor.report(event),
        };
        let cancelled = || self.monitor.is_cancelled();
        let monitor = Monitor::new(&cancelled, self.monitor.is_observed().then_some(&relay));
        let fits = Training { x: &x, monitor: &monitor, ..*self }
            .fit_path(path, start.map(|start| start.narrowed(&kept, d)))?;
        Ok(fits.into_iter().map(|fit| Fit { coef: widen(&fit.coef, &kept, d), ..fit }).collect())
    }

    fn fit_path(&self, path: &[Settings], start: Option<Fit>) -> Result<Vec<Fit>> {
        let loss = path[0].loss;
        let totals = self.class_totals()?;
        let (n, d, scores) = (self.x.n_rows(), self.x.n_cols(), self.scores(loss));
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
                let is_wide = method::is_wide(shape);
                // Wide problems take many passes, which repays a compact copy of mostly zero rows.
                let compact = (is_wide || (outputs > 1 && d >= MIN_COMPACT_COLUMNS))
                    .then(|| self.x.compact(MAX_COMPACT_DENSITY))
                    .flatten();
                let has_dual = dual::exists(loss) && path[0].l1_ratio == 0.0;
                let training = Training { x: compact.as_ref().unwrap_or(self.x), ..*self };
                let prepared =
                    Prepared::new(training, totals, has_dual && is_wide && start.is_none())?;
                let paths = parallel::queue(problems, problems, |index| {
                    prepared.solve(path, index, start.as_ref())
                })?;
                let join = |fits: Vec<Fit>, more: Vec<Fit>| {
                    fits.into_iter().zip(more).map(|(fit, more)| fit.append(more)).collect()
                };
                let fits = paths.into_iter().reduce(join).expect("at least one problem");
                for fit in &fits {
                    ensure_finite(&fit.coef, "A coefficient")?;
                    ensure_finite(&fit.intercept, "An intercept")?;
                }
                Ok(fits)
            },
        )
    }
}
