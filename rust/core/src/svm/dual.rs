//! The one quadratic program behind every formulation:
//!
//! ```text
//! minimise    beta' K beta / 2 - target' beta + epsilon |beta|_1
//! subject to  lower <= beta <= upper,  and the sum of beta over each group stays as it starts.
//! ```
//!
//! With `residual = target - K beta`, raising `beta_i` gains `up_i = residual_i + up_shift` and
//! lowering it gains `-down_i = -(residual_i + down_shift)`. A point is optimal when, in each
//! group, `max up <= min down`. The excess is the KKT violation, and the intercept lies between.

use std::sync::Arc;

use crate::data::AnyMatrix;
use crate::monitor::Status;

/// One coefficient and its bounds. Equal bounds freeze it: the solver then only scores its point.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Variable {
    /// The coefficient: the label times LIBSVM's alpha.
    pub beta: f64,
    /// At most zero.
    pub lower: f64,
    /// At least zero.
    pub upper: f64,
}

impl Variable {
    /// A zero that may grow to `bound`, which is negative for the negative class.
    pub fn one_sided(bound: f64) -> Self {
        Self { beta: 0.0, lower: bound.min(0.0), upper: bound.max(0.0) }
    }

    /// Variables of one sign that sum to `total` in size, each at its bound while that lasts.
    pub(crate) fn filled(bounds: &[f64], mut total: f64, sign: f64) -> Vec<Self> {
        let dust = 1e-13 * total;
        let fill = |&bound: &f64| {
            let size = if total >= bound - dust.min(1e-9 * bound) {
                bound
            } else if total > dust {
                total
            } else {
                0.0
            };
            total -= size;
            Self { beta: sign * size + 0.0, ..Self::one_sided(sign * bound) }
        };
        bounds.iter().map(fill).collect()
    }

    /// Minus the slope of `epsilon |beta|` upwards; minus infinity at the upper bound.
    #[inline(always)]
    pub(crate) fn up_shift(&self, epsilon: f64) -> f64 {
        let shift = if self.beta < 0.0 { epsilon } else { -epsilon };
        if self.beta < self.upper { shift } else { f64::NEG_INFINITY }
    }

    /// Minus the slope of `epsilon |beta|` just below `beta`; infinity at the lower bound.
    #[inline(always)]
    pub(crate) fn down_shift(&self, epsilon: f64) -> f64 {
        let shift = if self.beta > 0.0 { -epsilon } else { epsilon };
        if self.beta > self.lower { shift } else { f64::INFINITY }
    }

    /// How high `beta` can go before a bound or the kink at zero.
    #[inline(always)]
    pub(crate) fn ceiling(&self) -> f64 {
        if self.beta < 0.0 { 0.0 } else { self.upper }
    }

    /// How low `beta` can go before a bound or the kink at zero.
    #[inline(always)]
    pub(crate) fn floor(&self) -> f64 {
        if self.beta > 0.0 { 0.0 } else { self.lower }
    }

    /// Whether this is a support vector strictly inside its bounds.
    pub(crate) fn is_free(&self) -> bool {
        self.beta != 0.0 && self.lower < self.beta && self.beta < self.upper
    }

    pub(crate) fn is_frozen(&self) -> bool {
        self.lower == self.upper
    }
}

/// When to pivot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pivoting {
    /// From the start, which is near the solution of an ill-conditioned problem.
    AtOnce,
    /// Once SMO proves slow.
    WhenSlow,
    /// Not at all: the solver ends as stalled instead.
    Never,
}

/// A problem, with a feasible point to start from.
#[derive(Clone, Debug)]
pub struct Dual {
    /// Each variable's point, as an index into the training rows.
    pub points: Vec<u32>,
    /// The variables.
    pub variables: Vec<Variable>,
    /// The linear term.
    pub target: Vec<f64>,
    /// The weight of the L1 term: the half-width of a regression's tube.
    pub epsilon: f64,
    /// Variables before this index form the first group, and any others the second.
    pub split: usize,
    /// `target - K beta` at the start, if that is known.
    pub residual: Option<Vec<f64>>,
    /// The size of a margin, to which the tolerance is relative.
    pub unit: f64,
    /// Whether an easier problem on the same points has already needed `f64`.
    pub needs_double: bool,
    /// The kernel matrix of the variables, if it has been gathered for several solves.
    pub matrix: Option<Arc<AnyMatrix<'static>>>,
    /// When the solver turns from SMO to pivoting.
    pub pivoting: Pivoting,
}

impl Dual {
    /// A problem with one group and no L1 term.
    pub fn new(points: Vec<u32>, variables: Vec<Variable>, target: Vec<f64>) -> Self {
        Self {
            split: points.len(),
            points,
            variables,
            target,
            epsilon: 0.0,
            residual: None,
            unit: 1.0,
            needs_double: false,
            matrix: None,
            pivoting: Pivoting::WhenSlow,
        }
    }

    /// Starts from `beta`, which is feasible.
    pub(crate) fn set_beta(&mut self, beta: &[f64]) {
        self.variables.iter_mut().zip(beta).for_each(|(variable, &beta)| variable.beta = beta);
        self.residual = None;
    }

    /// Starts as near to `beta` as the bounds and a zero sum allow.
    pub(crate) fn restart(&mut self, beta: impl Iterator<Item = f64>) {
        for (variable, beta) in self.variables.iter_mut().zip(beta) {
            variable.beta =
                if beta.is_finite() { beta.clamp(variable.lower, variable.upper) } else { 0.0 };
        }
        self.rebalance();
    }

    /// Starts from the best multiple of the solution to the same problem with other bounds.
    pub(crate) fn continue_from(&mut self, solution: &Solution) {
        let (mut linear, mut quadratic, mut most) = (0.0, 0.0, f64::MAX);
        for (i, &beta) in solution.beta.iter().enumerate().filter(|term| *term.1 != 0.0) {
            linear += self.target[i] * beta - self.epsilon * beta.abs();
            quadratic += beta * (self.target[i] - solution.residual[i]);
            most = most.min(
                if beta > 0.0 { self.variables[i].upper } else { self.variables[i].lower } / beta,
            );
        }
        let factor =
            if quadratic > 0.0 { (linear / quadratic).clamp(0.0, most) } else { most.min(1.0) };
        for (variable, &beta) in self.variables.iter_mut().zip(&solution.beta) {
            let bound = if beta > 0.0 { variable.upper } else { variable.lower };
            variable.beta = if (factor * beta).abs() >= bound.abs() * (1.0 - 1e-12) {
                bound
            } else {
                factor * beta
            };
        }
        self.needs_double = !solution.single_precision;
        let scaled = self.target.iter().zip(&solution.residual).map(|(t, r)| t - factor * (t - r));
        self.residual = solution.coef.is_none().then(|| scaled.collect());
    }

    /// Restores a zero sum by scaling down the heavier sign, which keeps every bound.
    pub(crate) fn rebalance(&mut self) {
        let total =
            |sign: f64| self.variables.iter().map(|v| (sign * v.beta).max(0.0)).sum::<f64>();
        let (positive, negative) = (total(1.0), total(-1.0));
        let heavy = if positive > negative { 1.0 } else { -1.0 };
        let factor = positive.min(negative) / positive.max(negative);
        for variable in self.variables.iter_mut().filter(|v| heavy * v.beta > 0.0) {
            variable.beta *= factor;
        }
    }
}

/// Where the solver ended.
#[derive(Clone, Debug)]
pub struct Solution {
    /// The coefficients.
    pub beta: Vec<f64>,
    /// `target - K beta`.
    pub residual: Vec<f64>,
    /// The multiplier of each group's constraint. With one group, the first is the intercept.
    pub levels: [f64; 2],
    /// A linear kernel's weights, if it was solved in the primal.
    pub coef: Option<Vec<f64>>,
    /// Steps taken.
    pub steps: u64,
    /// Why it ended.
    pub status: Status,
    /// The KKT violation left.
    pub violation: f64,
    /// Whether kernel values were `f32`.
    pub single_precision: bool,
}
