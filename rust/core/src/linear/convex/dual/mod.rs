//! Coordinate ascent on the dual of an L2 problem, one row at a time.
//!
//! On wide data it needs far fewer passes than any primal method that lacks a Hessian. On
//! ill-conditioned data it crawls, so each solver watches its duality gap and gives up if that
//! closes slowly.

mod hinge;
mod logistic;

use super::Loss;
use super::examples::Examples;
use super::settings::Penalty;
use crate::Result;
use crate::data::with_matrix;
use crate::optim::Stopping;

/// Rows prefetched ahead.
const LOOKAHEAD: usize = 2;
/// With fewer passes allowed, the primal gets further.
const MIN_PASSES: usize = 8;

/// How far a dual solver got.
pub(super) struct Attempt {
    /// The mean objective.
    pub value: f64,
    /// The duality gap, relative to it.
    pub gap: f64,
    pub passes: usize,
}

/// Whether a loss has a dual solver.
pub(super) fn exists(loss: Loss) -> bool {
    loss != Loss::CrammerSinger
}

/// Sets `parameters`, unless the problem does not suit the dual. `norms` are the rows' squares.
pub(super) fn solve(
    examples: &Examples,
    norms: &[f64],
    penalty: Penalty,
    parameters: &mut [f64],
    stopping: Stopping,
) -> Result<Option<Attempt>> {
    let is_hinge = matches!(examples.loss, Loss::Hinge | Loss::SquaredHinge);
    let suits = if is_hinge {
        !penalty.has_free_intercept()
    } else {
        logistic::suits(examples, norms, penalty.ridge)
    };
    if !suits || stopping.max_iter < MIN_PASSES {
        return Ok(None);
    }
    parameters.fill(0.0);
    with_matrix!(examples.x, |x| {
        let solve = if is_hinge { hinge::solve } else { logistic::solve };
        solve(examples, x, norms, penalty, parameters, stopping).map(Some)
    })
}
