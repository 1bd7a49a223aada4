//! Solved duals, and the model that they make together.

use crate::Result;
use crate::error::ensure_finite;
use crate::monitor::Status;

/// One solved dual: `f(x) = sum of beta K(point, x) + intercept`.
pub(crate) struct Machine {
    /// The support vectors' points and coefficients.
    pub terms: Vec<(u32, f64)>,
    pub intercept: f64,
    /// The weights, for a linear kernel.
    pub coef: Option<Vec<f64>>,
    pub steps: u64,
    pub status: Status,
    pub violation: f64,
    pub single_precision: bool,
}

impl super::Fit {
    /// Joins machines whose support vectors the caller has laid out.
    pub(crate) fn new(
        machines: &[Machine],
        support: Vec<i32>,
        n_support: Vec<i32>,
        dual_coef: Vec<f64>,
    ) -> Result<Self> {
        let coef: Option<Vec<&[f64]>> =
            machines.iter().map(|machine| machine.coef.as_deref()).collect();
        let fit = Self {
            support,
            n_support,
            dual_coef,
            intercept: machines.iter().map(|machine| machine.intercept).collect(),
            coef: coef.map(|rows| rows.concat()),
            sigmoids: Vec::new(),
            steps: machines.iter().map(|machine| machine.steps).collect(),
            status: machines
                .iter()
                .map(|machine| machine.status)
                .max()
                .unwrap_or(Status::Converged),
            violation: machines.iter().map(|machine| machine.violation).fold(0.0, f64::max),
            single_precision: machines.iter().all(|machine| machine.single_precision),
        };
        ensure_finite(&fit.dual_coef, "A dual coefficient")?;
        ensure_finite(&fit.intercept, "An intercept")?;
        Ok(fit)
    }
}
