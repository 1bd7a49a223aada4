//! The formulations with one machine: regressions, and the one-class SVM.

use super::dual::{Dual, Solution, Variable};
use super::trainer::{Trainer, Workload};
use super::{Fit, Start, Training};
use crate::Result;
use crate::error::ensure;

/// Solves the dual that `formulate` makes of the rows of positive weight and their bounds.
/// `finish` may turn its solution into the machine's.
fn fit_one(
    training: Training,
    c: f64,
    targets: Option<&[f64]>,
    formulate: impl FnOnce(&[u32], Vec<f64>) -> Dual + Send,
    finish: impl FnOnce(&mut Solution) + Send,
) -> Result<Fit> {
    training.run(|| {
        if let Some(targets) = targets {
            ensure!(targets.len() == training.weights.len(), "X and y have incompatible shapes.");
            ensure!(targets.iter().all(|y| y.is_finite()), "Input y contains NaN or infinity.");
        }
        let rows: Vec<u32> =
            (0..).zip(training.weights).filter(|row| *row.1 > 0.0).map(|row| row.0).collect();
        let bounds: Vec<f64> = rows.iter().map(|&row| training.bound(row, c)).collect();
        let largest_bound = bounds.iter().copied().fold(0.0, f64::max);
        let dual = formulate(&rows, bounds);
        let workload = Workload {
            duals: 1,
            largest: dual.points.len(),
            first_bound: largest_bound,
            largest_bound,
            zero_sum: targets.is_some(),
        };
        let trainer = Trainer::new(training, &rows, workload)?;
        let mut solution = trainer.solve(&dual)?;
        finish(&mut solution);
        let machine = trainer.machine(&dual, &solution);
        let (support, dual_coef): (Vec<i32>, _) =
            machine.terms.iter().map(|&(point, beta)| (rows[point as usize] as i32, beta)).unzip();
        let n_support = vec![support.len() as i32];
        Fit::new(&[machine], support, n_support, dual_coef)
    })
}

/// Epsilon-SVR. With `beta = alpha - alpha*` there is one variable a point: `target = y`,
/// `|beta| <= C weight`, and the tube's half-width on the L1 term.
pub fn fit(
    training: Training,
    targets: &[f64],
    c: f64,
    epsilon: f64,
    start: Option<Start>,
) -> Result<Fit> {
    let formulate = |rows: &[u32], bounds: Vec<f64>| {
        let variables =
            bounds.iter().map(|&bound| Variable { beta: 0.0, lower: -bound, upper: bound });
        let target = rows.iter().map(|&row| targets[row as usize]).collect();
        let mut dual = Dual {
            epsilon,
            ..Dual::new((0..rows.len() as u32).collect(), variables.collect(), target)
        };
        if let Some(start) = start {
            let columns = start.columns(targets.len());
            dual.restart(rows.iter().map(|&row| start.coefficient(0, columns[row as usize])));
        }
        dual
    };
    fit_one(training, c, Some(targets), formulate, |_| {})
}

/// Nu-SVR. Each point has a positive and a negative variable; each kind sums to `nu / 2` of the
/// bounds, and their multipliers are the edges of the tube.
pub fn fit_nu(training: Training, targets: &[f64], c: f64, nu: f64) -> Result<Fit> {
    let formulate = |rows: &[u32], bounds: Vec<f64>| {
        let total = nu / 2.0 * bounds.iter().sum::<f64>();
        let variables = [1.0, -1.0].map(|sign| Variable::filled(&bounds, total, sign)).concat();
        let target: Vec<f64> = rows.iter().chain(rows).map(|&row| targets[row as usize]).collect();
        let points = (0..rows.len() as u32).cycle().take(target.len()).collect();
        // The two kinds start equal and opposite, so their expansion is zero.
        Dual {
            split: rows.len(),
            residual: Some(target.clone()),
            ..Dual::new(points, variables, target)
        }
    };
    fit_one(training, c, Some(targets), formulate, |solution| {
        let negative = solution.beta.split_off(solution.beta.len() / 2);
        solution.beta.iter_mut().zip(negative).for_each(|(beta, negative)| *beta += negative);
        solution.levels[0] = (solution.levels[0] + solution.levels[1]) / 2.0;
    })
}

/// The one-class SVM: no target, `0 <= beta <= weight`, and a sum of `nu` times the weights'.
pub fn fit_one_class(training: Training, nu: f64) -> Result<Fit> {
    let formulate = |rows: &[u32], bounds: Vec<f64>| {
        let variables = Variable::filled(&bounds, nu * bounds.iter().sum::<f64>(), 1.0);
        Dual::new((0..rows.len() as u32).collect(), variables, vec![0.0; rows.len()])
    };
    fit_one(training, 1.0, None, formulate, |_| {})
}
