//! The hinge and Crammer-Singer losses, by the augmented Lagrangian method (Rockafellar, 1976).
//!
//! It minimises `mean loss + ridge |w|^2 / 2`, and stops on the duality gap.
//!
//! Each round minimises the smoothed objective, moves the multipliers, and sharpens the smoothing.
//! The duality gap is the rows' slackness plus the excess left by the round's minimisation.

use super::ridge::Regularised;
use super::shard::Shard;
use crate::Result;
use crate::data::Buffer;
use crate::monitor::Status;
use crate::optim::{self, Outcome, Stopping};

/// The smoothing starts at this share of the targets' scale; less if the start is a solution.
const COLD_SMOOTHING: f64 = 1.0;
const WARM_SMOOTHING: f64 = 0.01;
/// It shrinks by this factor a round, unless the gap is closing fast anyway, down to this share.
const SHARPENING: f64 = 0.25;
const MIN_SMOOTHING: f64 = 1e-7;
/// Rounds in a row that barely narrow the gap; fewer once it is within `tol`.
const MAX_IDLE_ROUNDS: usize = 12;
const SETTLED_IDLE_ROUNDS: usize = 3;
/// Newton steps must find the few rows that hold the solution, so the Hessian is worth more passes.
const APPETITE: f64 = 2.0;

/// The objective without smoothing, and the rows' share of the duality gap.
fn measure(objective: &mut Regularised<Shard>, x: &[f64], advance: bool) -> Result<(f64, f64)> {
    let mut gradient = Buffer::zeroed(x.len());
    let sums = objective.rows.sweep(x, &mut gradient, advance)?;
    Ok((
        sums.true_loss + objective.ridge.apply(x, &mut gradient, objective.rows.shape.width()),
        sums.slackness,
    ))
}

/// Minimises from `x`.
pub(super) fn minimize(
    objective: &mut Regularised<Shard>,
    x: &mut Buffer<f64>,
    stopping: Stopping,
) -> Result<Outcome> {
    let (examples, shape) = (objective.rows.examples, objective.rows.shape);
    let size = (0..shape.rows).map(|i| examples.weight(i) * examples.target(i).abs()).sum::<f64>();
    let scale = if examples.epsilon().is_some() && size > 0.0 { size } else { 1.0 };
    super::model::centre_classes(x, shape);
    let is_cold = x.iter().all(|&value| value == 0.0);
    objective.rows.smoothing = scale * if is_cold { COLD_SMOOTHING } else { WARM_SMOOTHING };
    objective.appetite = APPETITE;
    let (mut best, mut upper, mut lower) = (x.to_vec(), f64::INFINITY, 0.0_f64);
    if !is_cold {
        upper = measure(objective, x, false)?.0;
    }
    let (mut iterations, mut idle, mut gap) = (0, 0, 1.0_f64);
    let status = loop {
        let goal = (0.1 * gap).max(0.3 * stopping.goal);
        let max_iter = stopping.max_iter - iterations;
        let inner =
            optim::minimize(objective, x, Stopping { tol: goal, goal, max_iter, ..stopping })?;
        iterations += inner.iterations;
        let (value, slackness) = measure(objective, x, true)?;
        let bound = value - slackness - inner.gap * inner.value.abs();
        lower = if lower <= value { lower.max(bound) } else { bound };
        let mut consider = |x: &[f64], value: f64| {
            if value < upper {
                upper = value;
                best.copy_from_slice(x);
            }
        };
        consider(x, value);
        if slackness > 0.5 * objective.sums.true_loss {
            // A hard margin: the tiniest shortfall is costly, and stretching the weights ends it.
            let stretch = 1.0 + (0.1 * stopping.goal).max(1e-14);
            let stretched: Vec<f64> = x.iter().map(|value| value * stretch).collect();
            consider(&stretched, measure(objective, &stretched, false)?.0);
        }

        let previous =
            std::mem::replace(&mut gap, (upper - lower).max(0.0) / upper.max(f64::MIN_POSITIVE));
        idle = if gap < 0.9 * previous { 0 } else { idle + 1 };
        if gap <= stopping.goal {
            break Status::Converged;
        }
        if idle >= if gap <= stopping.tol { SETTLED_IDLE_ROUNDS } else { MAX_IDLE_ROUNDS } {
            break Status::Stalled;
        }
        if inner.stopped {
            return Ok(Outcome { iterations, ..inner });
        }
        if inner.status == Status::MaxIter {
            break Status::MaxIter;
        }
        if gap > 0.03 * previous {
            objective.rows.smoothing =
                (objective.rows.smoothing * SHARPENING).max(MIN_SMOOTHING * scale);
        }
    };
    x.copy_from_slice(&best);
    Ok(Outcome::new(upper, gap, iterations, stopping.tol, status))
}
