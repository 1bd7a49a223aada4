//! A linear kernel's problem, solved in the primal: the hinge or the epsilon-insensitive loss,
//! plus `|w|^2 / 2`, to a relative duality gap of a tenth of `tol`.
//!
//! Newton's method in the primal does not mind how the columns are scaled, where SMO does. And
//! when one column is many orders of magnitude larger than the rest, its weight is a sum of terms
//! that cancel beyond the precision of any dual coefficients. The weights themselves are still
//! well determined.

use super::Training;
use super::dual::{Dual, Solution};
use crate::Result;
use crate::data::with_matrix;
use crate::linear::convex::{self, Labels};
use crate::scores::Scorer;

/// Solves a C-SVC or epsilon-SVR whose variables belong to `rows`, after the dual stalled.
pub(super) fn solve(
    training: &Training,
    dual: &Dual,
    rows: &[u32],
    steps: u64,
) -> Result<Solution> {
    let Training { x, settings, monitor, .. } = *training;
    let (mut costs, mut targets) = (vec![0.0; x.n_rows()], vec![0.0; x.n_rows()]);
    for ((&row, variable), &target) in rows.iter().zip(&dual.variables).zip(&dual.target) {
        (costs[row as usize], targets[row as usize]) =
            (variable.upper.max(-variable.lower), target);
    }
    let classes: Vec<i64> = targets.iter().map(|&target| i64::from(target > 0.0)).collect();
    let two_sided =
        dual.variables.iter().any(|variable| variable.lower < 0.0 && variable.upper > 0.0);
    let labels = if two_sided {
        Labels::Values(&targets, dual.epsilon)
    } else {
        Labels::Classes(&classes, &[1.0; 2])
    };
    let linear = convex::Training { x, labels, weights: Some(&costs), threads: 1, monitor };
    let (fit, shares) = linear.hinge_with_duals(0.1 * settings.tol)?;

    let mut solved = dual.clone();
    for (variable, &row) in solved.variables.iter_mut().zip(rows) {
        variable.beta = shares[row as usize] * costs[row as usize];
    }
    // What the sum lacks goes to the free variables first, so that those at a bound stay there.
    let mut excess: f64 = solved.variables.iter().map(|variable| variable.beta).sum();
    for variable in solved.variables.iter_mut().filter(|variable| variable.is_free()) {
        let beta = (variable.beta - excess).clamp(variable.floor(), variable.ceiling());
        excess += beta - std::mem::replace(&mut variable.beta, beta);
    }
    if excess.abs() > 1e-12 * costs.iter().sum::<f64>() {
        solved.rebalance();
    }
    let mut scores = vec![0.0; x.n_rows()];
    with_matrix!(x, |x| Scorer::new(&fit.coef, &[0.0]).score(x, 0..x.n_rows(), &mut scores));
    Ok(Solution {
        beta: solved.variables.iter().map(|variable| variable.beta).collect(),
        residual: rows
            .iter()
            .zip(&dual.target)
            .map(|(&row, target)| target - scores[row as usize])
            .collect(),
        levels: [fit.intercept[0], 0.0],
        coef: Some(fit.coef),
        steps: steps + fit.iterations as u64,
        status: fit.status,
        violation: fit.gap,
        single_precision: false,
    })
}
