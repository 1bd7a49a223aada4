//! Stochastic gradient descent and the perceptron, one class against the rest.
//!
//! It minimises `mean of weight * loss(y f(x)) + l2 |w|^2 / 2 + l1 |w|_1` by Bottou's method, along
//! scikit-learn's trajectory, and stops after `patience` epochs that fail to beat the best by
//! `tol`.

mod loss;
mod rows;
mod run;
pub mod seeds;
mod weights;

pub use loss::Loss;

use self::rows::Rows;
use self::run::Run;
use self::weights::{Pending, Weights, min_scale};
use crate::data::{Buffer, Matrix, check_memory};
use crate::error::ensure;
use crate::float::Float;
use crate::monitor::Monitor;
use crate::simd::vector::all_finite;
use crate::{Result, parallel};

/// scikit-learn damps the intercept's step on sparse input by this factor.
const SPARSE_INTERCEPT_RATE: f64 = 0.01;
/// A dense matrix is worth a sparse copy below this density, if it is read often enough.
const MAX_COMPACT_DENSITY: f64 = 0.25;
const MIN_COMPACT_PASSES: f64 = 8.0;
/// Narrower rows take a few vector operations either way.
const MIN_COMPACT_COLUMNS: usize = 128;

/// The learning rate as a function of the step `t`, which counts from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Schedule {
    /// `eta0`
    Constant,
    /// `1 / (alpha (t0 + t - 1))`
    Optimal { alpha: f64, t0: f64 },
    /// `eta0 / t^power`
    InverseScaling { eta0: f64, power: f64 },
    /// `eta0`, divided by 5 whenever the run would otherwise stop.
    Adaptive,
    /// The step that meets the margin, capped by `eta0` (PA-I) or softened by it (PA-II).
    PassiveAggressive { soft: bool },
}

impl Schedule {
    /// Bottou's schedule, which starts at `alpha^(-1/4)`.
    pub fn optimal(alpha: f64) -> Self {
        Self::Optimal { alpha, t0: 1.0 / ((1.0 / alpha.sqrt()).sqrt() * alpha) }
    }

    #[inline(always)]
    fn rate(self, t: f64, current: f64) -> f64 {
        match self {
            Self::Optimal { alpha, t0 } => 1.0 / (alpha * (t0 + t - 1.0)),
            Self::InverseScaling { eta0, power: 0.5 } => eta0 / t.sqrt(),
            Self::InverseScaling { eta0, power } => eta0 / t.powf(power),
            _ => current,
        }
    }
}

/// The options of a run.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The loss.
    pub loss: Loss,
    /// The weight of `|w|^2 / 2`.
    pub l2: f64,
    /// The weight of `|w|_1`.
    pub l1: f64,
    /// The learning rate's schedule.
    pub schedule: Schedule,
    /// The starting rate, where the schedule has one.
    pub eta0: f64,
    /// Whether the intercept moves.
    pub fit_intercept: bool,
    /// Whether rows are reordered before each epoch.
    pub shuffle: bool,
    /// The step from which iterates are averaged; infinite for never.
    pub average_from: f64,
    /// The number of the first step.
    pub t: f64,
    /// The limit on epochs.
    pub max_epochs: u64,
    /// The improvement that counts, if the run may stop early.
    pub tol: Option<f64>,
    /// Epochs without it before stopping.
    pub patience: u64,
}

/// Everything about a run but the rows and the model.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    /// Each row's class.
    pub labels: &'a [i64],
    /// Each row's weight, if not all are 1.
    pub weights: Option<&'a [f64]>,
    /// Each class's weight.
    pub class_weights: &'a [f64],
    /// The rows held out for early stopping, if any.
    pub validation: Option<&'a [bool]>,
    /// The seed of each problem's shuffle.
    pub seeds: &'a [u32],
    /// The options.
    pub settings: Settings,
    /// The limit on threads.
    pub threads: usize,
    /// The link to the caller.
    pub monitor: &'a Monitor<'a>,
}

/// A model to train further: one problem for two classes, or one for each of more.
pub struct Model<'a, T> {
    /// A row of weights for each problem.
    pub coef: &'a mut [T],
    /// An intercept for each problem.
    pub intercept: &'a mut [f64],
    /// The mean of `coef`'s iterates; empty without averaging.
    pub average_coef: &'a mut [T],
    /// The mean of the intercept's iterates; empty without averaging.
    pub average_intercept: &'a mut [f64],
}

/// How a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The most epochs that any problem took.
    pub epochs: u64,
    /// Whether a problem's loss ended far above the zero model's.
    pub exploded: bool,
}

/// A problem's vector while it trains, kept so that a failure can leave the model as it was.
enum Draft<T> {
    /// The work is done on an aligned, padded copy.
    Copy(Buffer<T>),
    /// The work is done in place; these are the old values at the few columns that X touches.
    Undo(Vec<T>),
}

impl<T: Float> Draft<T> {
    fn new(own: &[T], rows: &Rows<T>, in_place: bool) -> Self {
        if own.is_empty() {
            return Self::Undo(Vec::new());
        }
        if in_place {
            return Self::Undo(
                rows.x.columns().iter().map(|&column| own[column as usize]).collect(),
            );
        }
        let mut copy = Buffer::zeroed(rows.width);
        copy[..own.len()].copy_from_slice(own);
        Self::Copy(copy)
    }

    fn values<'a>(&'a mut self, own: &'a mut [T]) -> &'a mut [T] {
        if let Self::Copy(copy) = self { copy } else { own }
    }

    fn close(self, own: &mut [T], rows: &Rows<T>, keep: bool) {
        match self {
            Self::Copy(copy) if keep => own.copy_from_slice(&copy[..own.len()]),
            Self::Undo(old) if !keep => {
                rows.x
                    .columns()
                    .iter()
                    .zip(old)
                    .for_each(|(&column, old)| own[column as usize] = old);
            }
            _ => {}
        }
    }
}

impl Training<'_> {
    fn check<T: Float>(&self, x: &Matrix<T>, model: &Model<T>) -> Result<()> {
        let (n, classes) = (x.n_rows(), self.class_weights.len());
        let problems = if classes == 2 { 1 } else { classes };
        let averaged = usize::from(self.settings.average_from.is_finite());
        ensure!(
            n > 0 && x.n_cols() > 0 && !x.is_column_major(),
            "X must be non-empty, and in C order or CSR."
        );
        ensure!(
            self.labels.len() == n
                && self.weights.is_none_or(|w| w.len() == n)
                && self.validation.is_none_or(|v| v.len() == n),
            "X, y and sample_weight have incompatible shapes."
        );
        ensure!(
            classes > 1
                && [self.seeds.len(), model.intercept.len()] == [problems; 2]
                && model.coef.len() == problems * x.n_cols()
                && model.average_coef.len() == averaged * model.coef.len()
                && model.average_intercept.len() == averaged * problems,
            "The internal representation of the model was altered: coef_, intercept_ and X \
             do not agree."
        );
        Ok(())
    }

    /// Whether the run is sure to change no stored weight outside a few columns.
    fn touches_few<T: Float>(&self, x: &Matrix<T>) -> bool {
        let Settings { schedule, t, eta0, l2, max_epochs, .. } = self.settings;
        let steps = x.n_rows() as f64 * max_epochs as f64;
        let fastest = schedule.rate(t, eta0).max(schedule.rate(t + steps, eta0));
        let few = x.is_sparse() && 8 * x.values().len() < x.n_cols();
        few && (1.0 - fastest * l2).max(0.0).powf(steps) > 2.0 * min_scale::<T>()
    }

    /// A sparse copy of a dense matrix that is mostly zeros, if that will pay. L1 acts on every
    /// stored value, so there the copy would change the trajectory.
    fn compact<T: Float>(&self, x: &Matrix<T>) -> Option<Matrix<'static, T>> {
        let passes = self.settings.max_epochs as f64 * self.seeds.len() as f64;
        let pays = x.n_cols() >= MIN_COMPACT_COLUMNS && passes >= MIN_COMPACT_PASSES;
        (pays && !x.is_sparse() && self.settings.l1 == 0.0)
            .then(|| x.compact(MAX_COMPACT_DENSITY))?
    }

    /// Trains `model` in place. On an error it is left as it was.
    pub fn fit<T: Float>(&self, x: &Matrix<T>, model: Model<T>) -> Result<Outcome> {
        self.check(x, &model)?;
        let in_place = self.touches_few(x);
        let copies =
            if in_place { 0 } else { size_of_val(model.coef) + size_of_val(model.average_coef) };
        let orders = 12 * x.n_rows() * self.threads.min(self.seeds.len());
        check_memory((copies + orders) as f64, || {
            format!("the weights of {} classes", self.class_weights.len())
        })?;

        let pass_ns = 15.0 * x.n_rows() as f64 + 0.3 * x.values().len() as f64;
        let problem_ns = pass_ns * self.settings.max_epochs.min(5) as f64 + 0.1 * x.n_cols() as f64;
        // A single problem is sequential, and has only its preparation to share.
        let estimated_ns =
            if self.seeds.len() > 1 { problem_ns * self.seeds.len() as f64 } else { pass_ns / 8.0 };
        parallel::run(self.threads, estimated_ns, self.monitor, || {
            let damping = if x.is_sparse() { SPARSE_INTERCEPT_RATE } else { 1.0 };
            let compact = self.compact(x);
            let aggressive = matches!(self.settings.schedule, Schedule::PassiveAggressive { .. });
            let rows = Rows::new(compact.as_ref().unwrap_or(x), aggressive);
            if rows.squares.is_empty() || !all_finite(&rows.squares) {
                x.check_finite()?;
            }
            self.fit_problems(
                &rows,
                model,
                in_place,
                if self.settings.fit_intercept { damping } else { 0.0 },
            )
        })
    }

    fn fit_problems<T: Float>(
        &self,
        rows: &Rows<T>,
        model: Model<T>,
        in_place: bool,
        intercept_rate: f64,
    ) -> Result<Outcome> {
        let Settings { l1, t, eta0, tol, max_epochs, .. } = self.settings;
        let (d, binary) = (rows.x.n_cols(), self.class_weights.len() == 2);
        let averages =
            model.average_coef.chunks_mut(d).chain(std::iter::repeat_with(Default::default));
        let trained = parallel::map(
            model.coef.chunks_mut(d).zip(averages).enumerate(),
            |(index, (coef, average))| {
                let mut drafts =
                    [Draft::new(coef, rows, in_place), Draft::new(average, rows, in_place)];
                let [values, means] = &mut drafts;
                let class = if binary { 1 } else { index };
                let mut run = Run {
                    training: self,
                    rows,
                    weights: Weights::new(
                        values.values(coef),
                        means.values(average),
                        d,
                        l1 > 0.0,
                        tol.is_some() && max_epochs > 1,
                    ),
                    intercept: model.intercept[index],
                    average_intercept: model.average_intercept.get(index).copied().unwrap_or(0.0),
                    intercept_rate,
                    class_weights: [
                        if binary { self.class_weights[0] } else { 1.0 },
                        self.class_weights[class],
                    ],
                    t,
                    eta: eta0,
                };
                let result =
                    self.monitor.check().and_then(|()| run.train(class, self.seeds[index]));
                let end: (Pending, _) =
                    (run.weights.pending, [run.intercept, run.average_intercept]);
                (result, end, drafts, coef, average)
            },
        );

        let keep = trained.iter().all(|problem| problem.0.is_ok());
        let closed = parallel::map(
            trained,
            |(result, (pending, intercepts), [values, means], coef, average)| {
                values.close(coef, rows, keep);
                means.close(average, rows, keep);
                if keep {
                    pending.fold(coef, average);
                }
                result.map(|ending| (ending, intercepts))
            },
        );
        let mut outcome = Outcome::default();
        for (index, ((epochs, exploded), intercepts)) in
            closed.into_iter().collect::<Result<Vec<_>>>()?.into_iter().enumerate()
        {
            outcome = Outcome {
                epochs: outcome.epochs.max(epochs),
                exploded: outcome.exploded || exploded,
            };
            model.intercept[index] = intercepts[0];
            if let Some(average) = model.average_intercept.get_mut(index) {
                *average = intercepts[1];
            }
        }
        Ok(outcome)
    }
}
