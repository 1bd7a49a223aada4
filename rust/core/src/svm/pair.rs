//! The two-class formulations.

use super::dual::{Dual, Solution, Variable};
use super::trainer::Trainer;
use crate::Result;
use crate::error::ensure;
use crate::monitor::Status;

/// A nu-SVC margin below this share of the kernel's scale is no margin at all.
const MIN_MARGIN: f64 = 1e-9;

/// C-SVC: `target = y` and `0 <= y beta <= bound`. The first `positives` points are positive.
pub(super) fn c_dual(points: Vec<u32>, positives: usize, bounds: &[f64]) -> Dual {
    let target: Vec<f64> =
        (0..points.len()).map(|i| if i < positives { 1.0 } else { -1.0 }).collect();
    let variables =
        bounds.iter().zip(&target).map(|(bound, y)| Variable::one_sided(y * bound)).collect();
    Dual::new(points, variables, target)
}

/// Nu-SVC: no target, and each class's coefficients sum to `nu / 2` of all the bounds.
///
/// The classes' multipliers give the margin. Dividing by it gives the solution of a C-SVC, which
/// is returned with that problem.
pub(super) fn solve_nu(
    trainer: &Trainer,
    points: Vec<u32>,
    positives: usize,
    bounds: &[f64],
    nu: f64,
) -> Result<(Dual, Solution)> {
    let (first, second) = bounds.split_at(positives);
    let (sums, total) =
        ([first, second].map(|bounds| bounds.iter().sum::<f64>()), bounds.iter().sum::<f64>());
    let feasible = 2.0 * sums[0].min(sums[1]) / total;
    ensure!(
        nu <= feasible * (1.0 + 1e-12),
        "specified nu is infeasible: for a pair of these classes it can be at most {feasible:.4}, \
         twice the smaller one's share of their weight."
    );
    let variables = [
        Variable::filled(first, nu * total / 2.0, 1.0),
        Variable::filled(second, nu * total / 2.0, -1.0),
    ];
    let mut dual =
        Dual { split: positives, ..Dual::new(points, variables.concat(), vec![0.0; bounds.len()]) };
    let margin_of = |solution: &Solution| (solution.levels[1] - solution.levels[0]) / 2.0;
    let mut solution = trainer.solve(&dual)?;
    // The tolerance is meant for the rescaled problem, so a narrow margin needs a finer solution.
    while solution.status == Status::Converged && margin_of(&solution) < 0.5 * dual.unit {
        if dual.unit <= MIN_MARGIN {
            (solution.status, solution.violation) = (Status::Stalled, f64::INFINITY);
            break;
        }
        dual.unit = margin_of(&solution).max(1e-3 * dual.unit);
        dual.set_beta(&solution.beta);
        let finer = trainer.solve(&dual)?;
        solution = Solution { steps: solution.steps + finer.steps, ..finer };
    }

    let margin = margin_of(&solution).max(MIN_MARGIN * dual.unit.min(1.0).sqrt());
    let equivalent = c_dual(
        dual.points,
        positives,
        &bounds.iter().map(|bound| bound / margin).collect::<Vec<_>>(),
    );
    solution.beta.iter_mut().for_each(|beta| *beta /= margin);
    solution
        .residual
        .iter_mut()
        .zip(&equivalent.target)
        .for_each(|(residual, y)| *residual = y + *residual / margin);
    solution.levels[0] = (solution.levels[0] + solution.levels[1]) / 2.0 / margin;
    solution.violation /= margin;
    Ok((equivalent, solution))
}
