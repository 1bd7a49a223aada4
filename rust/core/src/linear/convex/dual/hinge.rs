//! The hinge and the squared hinge (Hsieh et al., 2008).
//!
//! With `w = sum of beta_i x_i` and `c_i` a row's weight over the ridge, it maximises
//! `sum of (y_i beta_i - epsilon |beta_i| - damping_i beta_i^2 / 2) - |w|^2 / 2`. The hinge bounds
//! `|beta_i|` by `c_i`; the squared hinge has `damping_i = 1 / 2 c_i` instead. It stops on
//! the duality gap over all the rows.

use super::{Attempt, LOOKAHEAD};
use crate::Result;
use crate::data::Matrix;
use crate::float::Float;
use crate::linear::convex::Loss;
use crate::linear::convex::examples::Examples;
use crate::linear::convex::settings::Penalty;
use crate::optim::{ROUNDING, Stopping};
use crate::rng::Rng;
use crate::simd::{Simd, dispatch};

/// The work allowed, in visits to every row; it is renewed while the gap keeps closing fast.
const MAX_PASSES: f64 = 80.0;
/// The gap that earns the first renewal, and the factor by which it must fall for each later one.
const RENEWAL_GAP: f64 = 1e-3;
const RENEWAL_FACTOR: f64 = 30.0;
/// The least work that a pass counts for, so that tiny active sets also use up the allowance.
const MIN_PASS: f64 = 0.02;
/// The gap on the active rows at which all rows are first checked, and how it falls after that.
const FIRST_AIM: f64 = 0.02;
const AIM_REDUCTION: f64 = 0.003;
/// A row at a bound rests once it is this far from wanting to leave; less as the gap closes.
const MAX_SLACK: f64 = 0.2;

/// A row and its dual variable.
#[derive(Clone, Copy)]
struct Coordinate {
    row: u32,
    target: f64,
    cost: f64,
    /// The squared norm of the row, with the intercept's column.
    norm: f64,
    beta: f64,
}

struct Solver<'a, X: Float> {
    x: &'a Matrix<'a, X>,
    w: &'a mut [f64],
    intercept: f64,
    /// The square of the intercept's column.
    constant: f64,
    squared: bool,
    epsilon: Option<f64>,
}

/// Sums over the rows visited, in the units of the dual.
#[derive(Default)]
struct Totals {
    loss: f64,
    gap: f64,
}

impl<X: Float> Solver<'_, X> {
    /// Visits the coordinates in order, stepping on each if `step`, and moves to the front those
    /// that are worth visiting again. Returns how many those are.
    #[inline(always)]
    fn visit<S: Simd>(
        &mut self,
        simd: S,
        coordinates: &mut [Coordinate],
        step: bool,
        slack: f64,
        totals: &mut Totals,
    ) -> usize {
        let (epsilon, mut kept) = (self.epsilon.unwrap_or(0.0), 0);
        for index in 0..coordinates.len() {
            if let Some(later) = coordinates.get(index + 2 * LOOKAHEAD) {
                self.x
                    .prefetch_row(coordinates[index + LOOKAHEAD].row as usize, later.row as usize);
            }
            let Coordinate { row, target, cost, norm, beta } = coordinates[index];
            let row = self.x.row(row as usize);
            let error = target - row.dot(simd, self.w) - self.intercept;
            let shortfall =
                if self.epsilon.is_some() { error.abs() } else { target * error } - epsilon;
            let (excess, bound, damping) = match shortfall.max(0.0) {
                excess if self.squared => (excess * excess, f64::INFINITY, 0.5 / cost),
                excess => (excess, cost, 0.0),
            };
            totals.loss += cost * excess;
            totals.gap +=
                cost * excess - beta * error + epsilon * beta.abs() + 0.5 * damping * beta * beta;

            let settled = if beta == 0.0 {
                shortfall < -slack
            } else {
                beta.abs() == bound && error * beta.signum() - epsilon > slack
            };
            if settled {
                continue;
            }
            if step {
                let wish = norm * beta + error;
                let size = ((wish.abs() - epsilon).max(0.0) / (norm + damping)).min(bound);
                let new = if self.epsilon.is_none() && wish * target <= 0.0 {
                    0.0
                } else {
                    size.copysign(wish)
                };
                if new != beta {
                    row.add_to(simd, new - beta, self.w);
                    self.intercept += (new - beta) * self.constant;
                    coordinates[index].beta = new;
                }
            }
            coordinates.swap(kept, index);
            kept += 1;
        }
        kept
    }
}

/// Sets `parameters` from zero.
pub(super) fn solve<X: Float>(
    examples: &Examples,
    x: &Matrix<X>,
    norms: &[f64],
    penalty: Penalty,
    parameters: &mut [f64],
    stopping: Stopping,
) -> Result<Attempt> {
    let (ridge, constant) = (penalty.ridge, penalty.intercept_square());
    let coordinate = |i: usize| Coordinate {
        row: i as u32,
        target: examples.target(i),
        cost: examples.weight(i) / ridge.weights,
        norm: (norms[i] + constant).max(f64::MIN_POSITIVE),
        beta: 0.0,
    };
    let mut all: Vec<Coordinate> =
        (0..x.n_rows()).map(coordinate).filter(|c| c.cost > 0.0).collect();
    let (w, intercept) = parameters.split_at_mut(x.n_cols());
    let squared = examples.loss == Loss::SquaredHinge;
    let mut solver =
        Solver { x, w, intercept: 0.0, constant, squared, epsilon: examples.epsilon() };
    let scale = all.iter().fold(0.0, |largest, c| c.target.abs().max(largest));

    let (mut rng, mut active, mut passes) = (Rng::new(1), all.len(), 0.0);
    let (mut primal, mut aim) = (f64::INFINITY, FIRST_AIM);
    let mut gap;
    let (mut level, mut slack) = (None, f64::INFINITY);
    let (mut limit, mut gap_to_beat) = (MAX_PASSES.min(stopping.max_iter as f64), RENEWAL_GAP);
    loop {
        // The gap seen along the way, on the active rows, says when to measure the real one.
        let mut totals = Totals::default();
        rng.shuffle(&mut all[..active]);
        passes += (active as f64 / all.len() as f64).max(MIN_PASS);
        active = dispatch!(|simd| solver.visit(simd, &mut all[..active], true, slack, &mut totals));
        examples.monitor.check()?;
        let penalty = |solver: &Solver<X>| {
            let on_intercept =
                if constant > 0.0 { solver.intercept * solver.intercept / constant } else { 0.0 };
            (crate::optim::vectors::dot(solver.w, solver.w) + on_intercept) / 2.0
        };
        let seen = totals.gap / level.unwrap_or_else(|| totals.loss + penalty(&solver));
        slack = scale * seen.sqrt().min(MAX_SLACK);
        if seen > aim && passes < limit {
            continue;
        }
        let mut totals = Totals::default();
        active = dispatch!(|simd| solver.visit(simd, &mut all, false, slack, &mut totals));
        passes += 1.0;
        let improved = totals.loss + penalty(&solver) < primal;
        primal = totals.loss + penalty(&solver);
        (gap, level) = (totals.gap / primal.max(f64::MIN_POSITIVE), Some(primal));
        if passes >= limit && gap < gap_to_beat {
            (limit, gap_to_beat) =
                ((passes + MAX_PASSES).min(stopping.max_iter as f64), gap / RENEWAL_FACTOR);
        }
        if gap <= stopping.goal
            || passes >= limit
            || !gap.is_finite()
            || (!improved && gap < ROUNDING)
        {
            break;
        }
        aim = (aim.min(gap) * AIM_REDUCTION).max(0.5 * stopping.goal);
    }
    intercept[0] = solver.intercept;
    Ok(Attempt {
        value: primal * ridge.weights,
        gap,
        passes: (passes.ceil() as usize).min(stopping.max_iter),
    })
}
