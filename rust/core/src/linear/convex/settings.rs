//! From an estimator's parameters to penalties on a mean loss, and to a stopping rule.

use super::Loss;
use super::examples::Shape;
use super::ridge::Ridge;
use crate::Result;
use crate::error::ensure;
use crate::optim::Stopping;

/// A problem whose pass takes less than this, in nanoseconds, is solved to `tol` squared, so that
/// its coefficients and not only its objective are accurate to about `tol`.
const CHEAP_PASS_NS: f64 = 6e4;
/// Without a penalty, a total loss below this many of the lightest row's shows separable classes.
const SEPARATED_LOSS: f64 = 1e-6;

/// The objective and the stopping rule.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The loss. One that is not multiclass is fitted one class against the rest.
    pub loss: Loss,
    /// The factor on the loss; infinite for no penalty.
    pub c: f64,
    /// The penalty is `(1 - l1_ratio) |w|^2 / 2 + l1_ratio |w|_1`.
    pub l1_ratio: f64,
    /// The intercept is penalised as the weight of a column of this value. So infinity leaves it
    /// free, and zero leaves it out.
    pub intercept_scaling: f64,
    /// The relative excess over the optimum at which a fit may stop.
    pub tol: f64,
    /// The limit on iterations.
    pub max_iter: usize,
}

/// The penalties on a mean loss.
#[derive(Clone, Copy)]
pub(super) struct Penalty {
    pub ridge: Ridge,
    pub lasso: Ridge,
    /// The value of the intercept's column.
    pub constant: f64,
}

impl Penalty {
    /// Whether there is an intercept, and no penalty on it.
    pub fn has_free_intercept(self) -> bool {
        self.constant > 0.0 && self.ridge.intercept == 0.0 && self.lasso.intercept == 0.0
    }

    /// The square of the column whose weight a penalised intercept is; otherwise zero.
    pub fn intercept_square(self) -> f64 {
        if self.constant > 0.0 && self.ridge.intercept > 0.0 {
            self.ridge.weights / self.ridge.intercept
        } else {
            0.0
        }
    }
}

impl Settings {
    pub(super) fn penalty(&self, total_weight: f64) -> Result<Penalty> {
        let (strength, scaling) = (1.0 / self.c / total_weight, self.intercept_scaling);
        ensure!(
            (1e-200..1e200).contains(&strength)
                || (strength < 1.0 && matches!(self.loss, Loss::Logistic | Loss::Multinomial)),
            "C times the total weight is {:.1e}, which is too extreme to fit. Rescale C or \
             the weights.",
            self.c * total_weight
        );
        let (l2, l1) = (strength * (1.0 - self.l1_ratio), strength * self.l1_ratio);
        // An intercept that is penalised out of all range is as good as none.
        let present = scaling > 0.0 && strength / scaling / scaling < 1e250;
        let on_intercept = |factor: f64| if present { factor } else { 0.0 };
        Ok(Penalty {
            ridge: Ridge { weights: l2, intercept: on_intercept(l2 / scaling / scaling) },
            lasso: Ridge { weights: l1, intercept: on_intercept(l1 / scaling) },
            constant: f64::from(present),
        })
    }

    /// `lightest` is the least positive share of the total weight.
    pub(super) fn stopping(&self, shape: Shape, penalty: Penalty, lightest: f64) -> Stopping {
        let tol = self.tol.min(1.0);
        let goal = if shape.pass_ns() < CHEAP_PASS_NS {
            tol * tol
        } else if tol < 1e-5 {
            tol * tol * 1e5
        } else {
            0.8 * tol
        };
        let unpenalised = penalty.ridge.weights == 0.0 && penalty.lasso.weights == 0.0;
        let low_enough = if unpenalised { SEPARATED_LOSS * lightest } else { f64::NEG_INFINITY };
        Stopping {
            tol,
            goal,
            max_iter: self.max_iter,
            low_enough,
            piecewise: !matches!(self.loss, Loss::Logistic | Loss::Multinomial),
        }
    }
}
