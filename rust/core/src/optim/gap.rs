//! Estimating how far a value is above the minimum.

use super::{Fidelity, Refresh};

/// The factors by which the gap may exceed the decrease that a metric predicts.
pub(crate) const EXACT_SAFETY: f64 = 4.0;
pub(super) const SAMPLED_SAFETY: f64 = 30.0;
const PARTIAL_SAFETY: f64 = 1e4;
/// The same for any metric, if the Hessian jumps.
pub const PIECEWISE_SAFETY: f64 = 1e7;
/// Smaller factors do once the recent steps have also gained little.
const SAMPLED_STALL_SAFETY: f64 = 5.0;
const BLOCKS_STALL_SAFETY: f64 = 3.0;
/// Progress comes in fits and starts where the penalty is too weak to bound anything.
const UNBOUNDED_STALL_SAFETY: f64 = 15.0;
/// Past this many steps convergence is sublinear, and those factors grow with the count.
const LONG_RUN: f64 = 150.0;
/// The recent steps are the last of this many equal parts, and at least this many.
const PARTS: usize = 5;
const MIN_RECENT_STEPS: usize = 3;
/// Divides `g^2 / curvature` in [`GapBounds::suspected`]: 2 for the parabola, and 4 because
/// correlated columns count one gain several times.
pub const SUSPICION_DISCOUNT: f64 = 8.0;

/// What the gradient alone says of `f - f*`.
#[derive(Clone, Copy, Debug)]
pub struct GapBounds {
    /// A bound from strong convexity, and infinite without it. Along an intercept that no penalty
    /// holds, it trusts the curvature at this point.
    pub at_most: f64,
    /// What a step could gain if the curvature were typical of the rows. One extreme row can
    /// inflate the Hessian and then vanish from it, which deceives the Newton decrement.
    pub suspected: f64,
}

/// The estimated `f - f*`, from the decrease that the model predicts and the values so far.
pub(super) fn estimate(
    refresh: Refresh,
    predicted: f64,
    values: &[f64],
    bounds: GapBounds,
    piecewise: bool,
) -> f64 {
    // What the recent steps gained stands in for what the model cannot see.
    let window = (values.len() / PARTS).max(MIN_RECENT_STEPS);
    let recent = values
        .len()
        .checked_sub(window + 1)
        .map_or(f64::INFINITY, |k| values[k] - values[values.len() - 1]);
    let progress = predicted.max(recent) * (values.len() as f64 / LONG_RUN).max(1.0);
    let is_unbounded = bounds.at_most > values[values.len() - 1];
    let estimate = match refresh.fidelity {
        Fidelity::Exact | Fidelity::Sampled | Fidelity::Blocks if piecewise => {
            PIECEWISE_SAFETY * predicted
        }
        Fidelity::Exact => EXACT_SAFETY * predicted,
        Fidelity::Sampled => (SAMPLED_SAFETY * predicted).min(SAMPLED_STALL_SAFETY * progress),
        Fidelity::Blocks if is_unbounded => {
            (PARTIAL_SAFETY * predicted).min(UNBOUNDED_STALL_SAFETY * progress)
        }
        Fidelity::Blocks => (PARTIAL_SAFETY * predicted).min(BLOCKS_STALL_SAFETY * progress),
        Fidelity::Diagonal if refresh.can_improve => f64::INFINITY,
        Fidelity::Diagonal => PARTIAL_SAFETY * progress,
    };
    estimate.max(bounds.suspected).min(bounds.at_most)
}
