//! Minimising a smooth convex function. This module sees an [`Objective`], never data.
//!
//! The method is L-BFGS on top of a metric that the objective rebuilds from time to time: with the
//! exact Hessian at every step it is Newton's method. An iteration is one metric and the steps
//! taken with it. The stopping rule estimates `f - f*` in ways that no change of scale affects,
//! and trusts each estimate only as far as the metric deserves.

pub mod gap;
mod history;
mod line_search;
pub(crate) mod vectors;

pub(crate) use line_search::ROUNDING;

use self::gap::{GapBounds, SAMPLED_SAFETY};
use self::history::History;
use self::line_search::Trial;
use crate::Result;
use crate::data::Buffer;
use crate::error::ensure_finite;
use crate::monitor::Status;

/// A step shorter than the first was cut short, and one shorter than the second was misled.
const CUT_STEP: f64 = 0.7;
const MISLED_STEP: f64 = 0.3;
/// Within this relative gap, a Newton step needs no checking, and squares the error.
const QUADRATIC_GAP: f64 = 1e-6;

/// How near a metric is to the Hessian.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Fidelity {
    /// It has the scale of each coordinate, and can miss a direction of low curvature.
    Diagonal,
    /// It has the correlations of the columns, but not those of the classes.
    Blocks,
    /// It is the Hessian of a sample.
    Sampled,
    /// It is the Hessian.
    Exact,
}

impl Fidelity {
    /// What is left of it at a nearby point.
    pub fn stale(self) -> Self {
        if self == Self::Exact { Self::Sampled } else { self }
    }

    /// The share of the slope that a line search may leave. A Hessian is dear enough to use well.
    fn flatness(self) -> f64 {
        if self >= Self::Sampled { 0.4 } else { 0.9 }
    }

    /// The steps for which the slopes may guide on after the value has stopped changing.
    fn patience(self) -> usize {
        if self == Self::Exact { 3 } else { 20 }
    }
}

/// A newly built metric.
#[derive(Clone, Copy, Debug)]
pub struct Refresh {
    /// How good it is.
    pub fidelity: Fidelity,
    /// How many steps to take before building another.
    pub steps: usize,
    /// What it cost, in evaluations.
    pub cost: f64,
    /// Whether more effort could buy a metric better than diagonal.
    pub can_improve: bool,
    /// Whether its curvature was measured at this point, rather than kept from one nearby.
    pub is_new: bool,
}

/// How far the quadratic model is distrusted.
///
/// A rare column's few rows can lose all curvature, and a Newton step along it then overshoots so
/// far that the line search cuts every other coordinate short. Adding `caution |gradient|` to the
/// diagonal, in the column's own units, prevents that and vanishes at the optimum (Doikov, 2023).
#[derive(Clone, Copy, Debug)]
pub struct Caution(pub f64);

impl Caution {
    /// Where a fit starts: a score may move by about 5.
    pub const START: Self = Self(0.2);

    /// Rises after a step that had to be cut short, and falls otherwise.
    pub fn after(self, step: f64) -> Self {
        Self(if step < CUT_STEP { (4.0 * self.0).clamp(Self::START.0, 0.5) } else { 0.6 * self.0 })
    }
}

/// A smooth convex function.
pub trait Objective {
    /// The value at `x`. Also sets the gradient.
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<f64>;
    /// Rebuilds the metric at `x`, the last point evaluated. It is stiffened so that the gradient
    /// along any one coordinate moves a score by at most about `1 / caution`. With `may_reuse`,
    /// curvature that was measured nearby will do.
    fn refresh(
        &mut self,
        x: &[f64],
        gradient: &[f64],
        caution: Caution,
        may_reuse: bool,
    ) -> Result<Refresh>;
    /// Multiplies by the inverse of the metric.
    fn solve(&self, vector: &mut [f64]);
    /// Bounds from a gradient.
    fn gap_bounds(&self, gradient: &[f64]) -> GapBounds;
    /// Told of each finished iteration; returns whether to stop.
    fn report(&mut self, x: &[f64], gap: f64) -> Result<bool>;
}

/// When to stop.
#[derive(Clone, Copy, Debug)]
pub struct Stopping {
    /// The excess over the minimum that must be reached, relative to the value.
    pub tol: f64,
    /// The excess to go on to if nothing intervenes; at most `tol`.
    pub goal: f64,
    /// The limit on iterations.
    pub max_iter: usize,
    /// A value so low that the caller wants no more.
    pub low_enough: f64,
    /// Whether the Hessian jumps. A row that is about to lose its curvature can then hide most of
    /// the gap from the Newton decrement, so only a bound or a vanishing decrement will do.
    pub piecewise: bool,
}

/// How a minimisation ended.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The value at the end.
    pub value: f64,
    /// The estimated excess over the minimum, relative to the value.
    pub gap: f64,
    /// Iterations taken.
    pub iterations: usize,
    /// Why it ended.
    pub status: Status,
    /// Whether an observer stopped it.
    pub stopped: bool,
}

impl Outcome {
    /// An ending: converged if the gap is small enough, and otherwise with `status`.
    pub(crate) fn new(value: f64, gap: f64, iterations: usize, tol: f64, status: Status) -> Self {
        // Below about this, the estimates are rounding themselves.
        let converged = gap <= tol.max(1e3 * ROUNDING);
        Self {
            value,
            gap,
            iterations,
            status: if converged { Status::Converged } else { status },
            stopped: false,
        }
    }
}

/// Minimises from `x`, which it updates.
pub fn minimize(
    objective: &mut dyn Objective,
    x: &mut Buffer<f64>,
    stopping: Stopping,
) -> Result<Outcome> {
    let [mut gradient, mut next, mut next_gradient, mut direction] =
        [(); 4].map(|()| Buffer::zeroed(x.len()));
    let mut value = objective.evaluate(x, &mut gradient)?;
    ensure_finite(&[value], "The objective")?;
    let (mut history, mut values) = (History::new(x.len()), vec![value]);
    let (mut iterations, mut gap, mut idle) = (0, f64::INFINITY, 0);
    let (mut caution, mut least_suspected) = (Caution::START, f64::INFINITY);
    let status = 'iterations: loop {
        // Steps that keep being cut short show that old curvature misleads.
        let mut refresh =
            objective.refresh(x, &gradient, caution, caution.0 <= Caution::START.0)?;
        // A fresh Hessian knows better than old steps do; a partial metric needs them.
        if refresh.is_new && refresh.fidelity >= Fidelity::Sampled {
            history.clear();
        }
        let (mut evaluations, mut misled, mut stiffened) = (0.0, false, caution.0 > 0.0);
        for step in 0..refresh.steps {
            // A Hessian that has begun to mislead is replaced as soon as it has paid for itself.
            if misled && refresh.fidelity >= Fidelity::Sampled && evaluations >= refresh.cost {
                (refresh, evaluations) = (objective.refresh(x, &gradient, caution, false)?, 0.0);
                stiffened = true;
                history.clear();
            }
            let fidelity = refresh.fidelity;
            let slope =
                history.direction(&gradient, &mut direction, fidelity < Fidelity::Sampled, |v| {
                    objective.solve(v)
                });
            ensure_finite(&[slope], "The gradient")?;
            let (predicted, scale) = (-slope / 2.0, value.abs().max(f64::MIN_POSITIVE));
            // The bounds take a sweep of their own, and cannot pass while the model promises more.
            let hopeful = predicted <= stopping.tol.max(stopping.goal) * scale
                || iterations == stopping.max_iter;
            let bounds = if hopeful {
                objective.gap_bounds(&gradient)
            } else {
                GapBounds { at_most: scale, suspected: 0.0 }
            };
            let trusted = if evaluations == 0.0 { fidelity } else { fidelity.stale() };
            let standing = Refresh { fidelity: trusted, ..refresh };
            gap = gap::estimate(standing, predicted, &values, bounds, stopping.piecewise) / scale;
            // Where the penalty bounds nothing, caution can hide a long, flat valley.
            let may_hide = stiffened && fidelity > Fidelity::Diagonal && bounds.at_most > scale;
            if gap <= stopping.goal && may_hide && !stopping.piecewise {
                caution = Caution(0.0);
                continue 'iterations;
            }
            if gap <= stopping.goal || value <= stopping.low_enough {
                if step == 0
                    && fidelity == Fidelity::Exact
                    && !stopping.piecewise
                    && gap < QUADRATIC_GAP
                {
                    vectors::update(x, (&direction, &direction), &[], |x, d, _| x + d);
                }
                break 'iterations Status::Converged;
            }
            if step == 0 {
                if iterations == stopping.max_iter {
                    break 'iterations Status::MaxIter;
                }
                iterations += 1;
            }

            let found = line_search::search(
                Trial { step: 0.0, value, slope },
                fidelity.flatness(),
                |step| {
                    vectors::update(&mut next, (x, &direction), &[], |_, x, d| x + step * d);
                    evaluations += 1.0;
                    let value = objective.evaluate(&next, &mut next_gradient)?;
                    Ok(Trial { step, value, slope: vectors::dot(&next_gradient, &direction) })
                },
            )?;
            let unmasking = hopeful && bounds.suspected < 0.5 * least_suspected;
            least_suspected = if unmasking { bounds.suspected } else { least_suspected };
            let progressed = unmasking
                || found.is_some_and(|trial| trial.value < value - ROUNDING * value.abs());
            idle = if progressed { 0 } else { idle + 1 };
            if let Some(trial) = found {
                (caution, misled) = (caution.after(trial.step), trial.step < MISLED_STEP);
                history.push((x, &gradient), (&next, &next_gradient));
                std::mem::swap(x, &mut next);
                std::mem::swap(&mut gradient, &mut next_gradient);
                value = trial.value;
                values.push(value);
            }
            if idle >= fidelity.patience() || (found.is_none() && history.is_empty()) {
                gap = gap.min((SAMPLED_SAFETY * predicted.abs()).max(bounds.suspected) / scale);
                break 'iterations Status::Stalled;
            }
            if found.is_none() {
                history.clear();
                objective.evaluate(x, &mut gradient)?;
                break;
            }
        }
        if objective.report(x, gap)? {
            return Ok(Outcome {
                value,
                gap,
                iterations,
                status: Status::Converged,
                stopped: true,
            });
        }
    };
    Ok(Outcome::new(value, gap, iterations, stopping.tol, status))
}
