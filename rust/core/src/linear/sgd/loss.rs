//! The losses of SGD, as functions of the margin `y f(x)` with `y = +-1`.

/// A loss. The regression losses take the label as their target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// `max(0, threshold - margin)`: the SVM's at 1 and the perceptron's at 0.
    Hinge(f64),
    /// `max(0, 1 - margin)^2`
    SquaredHinge,
    /// `ln(1 + exp(-margin))`
    Log,
    /// The squared hinge, continued linearly below a margin of -1.
    ModifiedHuber,
    /// `(1 - margin)^2 / 2`
    SquaredError,
    /// The squared error, continued linearly beyond epsilon.
    Huber(f64),
    /// `max(0, |1 - margin| - epsilon)`
    EpsilonInsensitive(f64),
    /// The square of that.
    SquaredEpsilonInsensitive(f64),
}

/// A sum of losses. Logarithms are multiplied up inside, and taken once in many steps.
#[derive(Clone, Copy)]
pub(super) struct LossSum {
    sum: f64,
    product: f64,
}

impl LossSum {
    pub const ZERO: Self = Self { sum: 0.0, product: 1.0 };

    pub fn total(self) -> f64 {
        self.sum + self.product.ln()
    }
}

impl Loss {
    /// Adds the loss to `total`, and returns minus its derivative.
    #[inline(always)]
    pub(super) fn pull(self, margin: f64, total: &mut LossSum) -> f64 {
        let error = 1.0 - margin;
        let (loss, pull) = match self {
            Self::Hinge(threshold) if margin <= threshold => (threshold - margin, 1.0),
            Self::Hinge(_) => return 0.0,
            Self::Log => {
                let decay = (-margin.abs()).exp();
                total.product *= 1.0 + decay;
                if total.product > 1e300 {
                    *total = LossSum { sum: total.total(), product: 1.0 };
                }
                let numerator = if margin > 0.0 { decay } else { 1.0 };
                ((margin.abs() - margin) / 2.0, numerator / (1.0 + decay))
            }
            Self::SquaredHinge | Self::ModifiedHuber if margin >= 1.0 => return 0.0,
            Self::ModifiedHuber if margin < -1.0 => (-4.0 * margin, 4.0),
            Self::SquaredHinge | Self::ModifiedHuber => (error * error, 2.0 * error),
            Self::Huber(epsilon) if error.abs() > epsilon => {
                (epsilon * (error.abs() - 0.5 * epsilon), epsilon.copysign(error))
            }
            Self::SquaredError | Self::Huber(_) => (0.5 * error * error, error),
            Self::EpsilonInsensitive(epsilon) | Self::SquaredEpsilonInsensitive(epsilon)
                if error.abs() <= epsilon =>
            {
                return 0.0;
            }
            Self::EpsilonInsensitive(epsilon) => (error.abs() - epsilon, 1.0_f64.copysign(error)),
            Self::SquaredEpsilonInsensitive(epsilon) => {
                let excess = error.abs() - epsilon;
                (excess * excess, (2.0 * excess).copysign(error))
            }
        };
        total.sum += loss;
        pull
    }

    /// Whether the slope grows without bound, so that steps can feed on each other.
    pub(super) fn is_quadratic(self) -> bool {
        matches!(self, Self::SquaredHinge | Self::SquaredError | Self::SquaredEpsilonInsensitive(_))
    }

    /// The mean loss above which a model has exploded. The zero model's is about 1. With a
    /// bounded slope, early steps at the default rate reach thousands and still classify well,
    /// and the perceptron's loss has no scale at all.
    pub(super) fn exploded_above(self) -> f64 {
        match self {
            Self::Hinge(0.0) => f64::INFINITY,
            _ if self.is_quadratic() => 100.0,
            _ => 1e5,
        }
    }
}
