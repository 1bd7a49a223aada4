//! Epsilon-SVR.
//!
//! With `beta = alpha - alpha*` the dual has one variable a point: `target = y`,
//! `|beta| <= C weight`, and the tube's half-width on the L1 term.

use super::dual::{Dual, Variable};
use super::trainer::{Trainer, Workload};
use super::{Fit, Training};
use crate::Result;
use crate::error::ensure;

/// Fits a regression.
pub fn fit(training: Training, targets: &[f64], c: f64, epsilon: f64) -> Result<Fit> {
    training.run(|| {
        ensure!(targets.len() == training.weights.len(), "X and y have incompatible shapes.");
        ensure!(targets.iter().all(|y| y.is_finite()), "Input y contains NaN or infinity.");
        let rows: Vec<u32> =
            (0..targets.len() as u32).filter(|&row| training.weights[row as usize] > 0.0).collect();
        let bounds = || rows.iter().map(|&row| training.bound(row, c));
        let dual = Dual {
            points: (0..rows.len() as u32).collect(),
            variables: bounds()
                .map(|bound| Variable { beta: 0.0, lower: -bound, upper: bound })
                .collect(),
            target: rows.iter().map(|&row| targets[row as usize]).collect(),
            epsilon,
            split: rows.len(),
        };
        let largest_bound = bounds().fold(0.0, f64::max);
        let workload = Workload { duals: 1, largest: rows.len(), largest_bound, zero_sum: true };
        let trainer = Trainer::new(training, &rows, workload)?;
        let machine = trainer.machine(&dual, &trainer.solve(&dual)?);
        let (support, dual_coef): (Vec<i32>, _) =
            machine.terms.iter().map(|&(point, beta)| (rows[point as usize] as i32, beta)).unzip();
        let n_support = vec![support.len() as i32];
        Fit::new(&[machine], support, n_support, dual_coef)
    })
}
