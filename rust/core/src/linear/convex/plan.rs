//! Choosing a metric by what it costs.
//!
//! A fit may spend on building a metric about as long as it has spent on steps. An easy problem
//! then ends before an expensive metric is ever built, and a hard one climbs to the exact Hessian.
//! Costs come from a model, never from a clock, so the choice is the same on every run.

use super::curvature::{Coupling, Sketch};
use super::examples::Shape;
use crate::optim::{Fidelity, Refresh};

/// Any metric that takes less than this, in nanoseconds, is free.
pub(super) const FREE_NS: f64 = 4e5;
/// A sample gives way to all the rows if they are at most this many times as many.
pub(super) const NEARLY_ALL: f64 = 1.5;
/// The least rows for each column that make a sampled Gram matrix useful.
const ROWS_PER_COLUMN: f64 = 6.0;
/// The most that are worth having at the start.
const AMPLE_ROWS_PER_COLUMN: f64 = 50.0;
/// The passes that the first metric may cost.
const OPENING_PASSES: f64 = 4.0;
/// Samples, and the steps between them, grow by their first size in this many passes.
const GROWTH_PASSES: f64 = 16.0;
/// Values that dense metrics may always hold, and that they may hold once a fit is in trouble.
/// The factoring of a larger one would delay an interruption too long.
const SMALL_VALUES: f64 = 3e6;
const LARGE_VALUES: f64 = 2.6e7;
/// Evaluations after which a fit is in trouble.
const MANY_PASSES: f64 = 200.0;

/// How many times its cost a partial metric must be outweighed by steps.
const PARTIAL_HANDICAP: f64 = 4.0;

/// The time to assemble and factor a matrix of this order.
pub(super) fn factor_ns(order: f64) -> f64 {
    order * order * (0.007 * order + 2.0)
}

/// The time to build and factor the cheapest useful Hessian of one score.
pub(super) fn least_hessian_ns(shape: Shape) -> f64 {
    let size = shape.columns as f64;
    shape.gram_row_ns(shape.columns) * (shape.rows as f64).min(ROWS_PER_COLUMN * size)
        + factor_ns(size)
}

/// The next metric: a sketch, or `None` for the diagonal.
///
/// `passes` evaluations have been made, and `curved` rows have curvature. `appetite` is the
/// number of passes that a metric may cost from the start.
pub(super) fn choose(
    shape: Shape,
    passes: f64,
    curved: f64,
    appetite: f64,
) -> (Option<Sketch>, Refresh) {
    let (size, k, pass_ns) = ((shape.columns + 1) as f64, shape.outputs as f64, shape.pass_ns());
    let budget = (pass_ns * (OPENING_PASSES * appetite).max(passes)).max(FREE_NS);
    let room = if passes > MANY_PASSES { LARGE_VALUES } else { SMALL_VALUES }
        .max(shape.stored as f64 / 8.0)
        .min(LARGE_VALUES);
    let ladder = [
        (Coupling::PerPair, k * size, 1.0),
        (Coupling::PerClass, size, k),
        (Coupling::Shared, size, 1.0),
    ];
    let ladder = &ladder[if shape.outputs == 1 { 2 } else { 0 }..];

    for (rung, &(coupling, order, factors)) in ladder.iter().enumerate() {
        let grams = coupling.count(shape.outputs) as f64;
        let (all_rows, row_ns) = (
            grams * curved,
            shape.gram_row_ns(shape.columns + 1) + if grams > 1.0 { 0.5 * grams } else { 0.0 },
        );
        let least_rows = all_rows.min(grams * ROWS_PER_COLUMN * size);
        let fixed_ns = factors * factor_ns(order);
        // A metric that leaves out the coupling of the classes saves fewer steps.
        let handicap = if rung == 0 { 1.0 } else { PARTIAL_HANDICAP };
        if handicap * (fixed_ns + least_rows * row_ns) > budget
            || factors * order * order + grams * size * size > room
        {
            continue;
        }
        let wanted_ns = (pass_ns * (appetite + passes / GROWTH_PASSES)).max(fixed_ns).max(FREE_NS);
        let ample =
            (AMPLE_ROWS_PER_COLUMN * appetite * grams * size * (1.0 + passes / GROWTH_PASSES))
                .max(FREE_NS / row_ns);
        let rows = (wanted_ns / row_ns).min(ample).max(least_rows);
        let exact = NEARLY_ALL * rows >= all_rows;
        let cost_ns = fixed_ns + if exact { all_rows } else { rows } * row_ns;
        let fidelity = match (rung, exact) {
            (0, true) => Fidelity::Exact,
            (0, false) => Fidelity::Sampled,
            _ => Fidelity::Blocks,
        };
        let step_ns = pass_ns + 0.5 * factors * order * order;
        let steps =
            if cost_ns <= 2.0 * FREE_NS { 1.0 } else { handicap * cost_ns / step_ns / appetite }
                .max(1.0 + passes / GROWTH_PASSES * f64::from(fidelity < Fidelity::Exact));
        let sketch = Sketch { coupling, rows: if exact { f64::INFINITY } else { rows } };
        return (
            Some(sketch),
            Refresh {
                fidelity,
                steps: steps as usize,
                cost: cost_ns / pass_ns,
                can_improve: true,
                is_new: true,
            },
        );
    }
    let can_improve = 2.0 * size * size <= LARGE_VALUES && factor_ns(size) < 2000.0 * pass_ns;
    (
        None,
        Refresh {
            fidelity: Fidelity::Diagonal,
            steps: 8 + (passes / 8.0).min(500.0) as usize,
            cost: 0.0,
            can_improve,
            is_new: true,
        },
    )
}
