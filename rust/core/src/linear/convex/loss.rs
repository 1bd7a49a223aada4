//! Losses as functions of a row's scores.
//!
//! The losses with kinks are smoothed by an augmented Lagrangian (Rockafellar, 1976). Each is a
//! maximum over a dual variable `a`; subtracting `smoothing (a - u)^2 / 2`, for a multiplier `u`,
//! makes it differentiable, and setting `u` to the maximiser again and again removes the bias.

use super::shard::MAX_BLOCK_ROWS;
use crate::simd::math::{exp_negative, ln, ln_1p};
use crate::simd::*;

/// A loss.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// `ln(1 + exp(-y z))`
    Logistic,
    /// `max(0, 1 - y z)`; for a regression, `max(0, |y - z| - epsilon)`.
    Hinge,
    /// The square of that.
    SquaredHinge,
    /// The cross-entropy of the softmax of the scores.
    Multinomial,
    /// `max over c of (z_c + [c != y]) - z_y`
    CrammerSinger,
}

impl Loss {
    /// Whether a row has a score for each class.
    pub fn is_multiclass(self) -> bool {
        matches!(self, Self::Multinomial | Self::CrammerSinger)
    }

    /// Whether it has a kink, and so needs multipliers.
    pub fn is_kinked(self) -> bool {
        matches!(self, Self::Hinge | Self::CrammerSinger)
    }
}

/// Weighted sums over rows.
#[derive(Clone, Debug, Default)]
pub struct Sums {
    /// The loss, smoothed if it has a kink.
    pub loss: f64,
    /// The curvature: for many scores, the trace of the Hessian in them.
    pub curvature: f64,
    /// For many scores, the diagonal of that Hessian, padded as a line of parameters is.
    pub by_class: Vec<f64>,
    /// The number of rows with any curvature.
    pub curved_rows: f64,
    /// For a loss with a kink, its value without smoothing.
    pub true_loss: f64,
    /// By how much that exceeds its value at the dual variables: their share of the duality gap.
    pub slackness: f64,
}

impl std::ops::AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.loss += other.loss;
        self.curvature += other.curvature;
        self.by_class.resize(other.by_class.len(), 0.0);
        self.by_class.iter_mut().zip(other.by_class).for_each(|(sum, term)| *sum += term);
        self.curved_rows += other.curved_rows;
        self.true_loss += other.true_loss;
        self.slackness += other.slackness;
    }
}

/// A block of rows, padded with weights of zero to whole vectors.
pub(super) struct Block<'a> {
    /// The scores, which become the weighted derivatives.
    pub scores: &'a mut [f64],
    /// Signs, real targets, or class indices.
    pub targets: &'a [f64],
    pub weights: &'a [f64],
    /// Receives each row's weighted curvature.
    pub curvature: &'a mut [f64],
    /// The multipliers, which become the dual variables; unused without a kink.
    pub duals: &'a mut [f64],
    pub smoothing: f64,
}

impl Block<'_> {
    /// A loss of one score. `epsilon` is given for a regression.
    pub fn binary(self, loss: Loss, epsilon: Option<f64>) -> Sums {
        dispatch!(|simd| {
            let (zero, one) = (splat(simd, 0.0_f64), splat(simd, 1.0_f64));
            let mut sums = [zero; 5];
            for at in (0..self.weights.len()).step_by(lanes_at::<f64, _>(simd)) {
                let (z, y) = (load(simd, self.scores, at), load(simd, self.targets, at));
                let weight = load(simd, self.weights, at);
                // The range of the dual variable, which has the sign of the error `y - z`.
                let (low, high) =
                    if epsilon.is_some() { (-one, one) } else { (y.min(zero), y.max(zero)) };
                let (error, epsilon) = (y - z, epsilon.unwrap_or(0.0));
                let excess = ((error * high).max(error * low) - epsilon).max(zero);
                let (value, pull, curvature) = match loss {
                    Loss::SquaredHinge => {
                        let curvature = excess.simd_gt(zero).select(one + one, zero);
                        (excess * excess, (excess + excess).copysign(error), curvature)
                    }
                    Loss::Hinge => {
                        let (multiplier, sharpness) =
                            (load(simd, self.duals, at), 1.0 / self.smoothing);
                        let wish = error.mul_add(sharpness, multiplier);
                        let size = wish.abs() - epsilon * sharpness;
                        let free = size.max(zero).copysign(wish);
                        let dual = free.max(low).min(high);
                        store(simd, dual, self.duals, at);
                        let attained = dual * error - dual.abs() * epsilon;
                        sums[3] = excess.mul_add(weight, sums[3]);
                        sums[4] = (excess - attained).mul_add(weight, sums[4]);
                        let inside = size.simd_ge(zero) & free.simd_ge(low) & free.simd_le(high);
                        let moved = dual - multiplier;
                        (
                            attained - moved * moved * (self.smoothing / 2.0),
                            dual,
                            inside.select(one * sharpness, zero),
                        )
                    }
                    _ => {
                        let margin = y * z;
                        let decay = exp_negative::<f64, _>(simd, -margin.abs());
                        let larger = one / (one + decay);
                        let wrong = margin.simd_gt(zero).select(decay * larger, larger);
                        (ln_1p(simd, decay) - margin.min(zero), y * wrong, decay * larger * larger)
                    }
                };
                let curvature = curvature * weight;
                store(simd, -pull * weight, self.scores, at);
                store(simd, curvature, self.curvature, at);
                // A score that is not finite spoils the sum, whatever the loss makes of it.
                sums[0] = value.mul_add(weight, z.mul_add(zero, sums[0]));
                sums[1] += curvature;
                sums[2] += curvature.simd_gt(zero).select(one, zero);
            }
            let mut totals = [0.0; 5];
            for k in 0..5 {
                totals[k] = sums[k].reduce_sum();
            }
            let [loss, curvature, curved_rows, true_loss, slackness] = totals;
            Sums { loss, curvature, by_class: Vec::new(), curved_rows, true_loss, slackness }
        })
    }

    /// A loss of `classes` scores, in lines of `width`.
    pub fn multiclass(mut self, loss: Loss, classes: usize, width: usize) -> Sums {
        let spoilt = if vector::all_finite(self.scores) { 0.0 } else { f64::NAN };
        let mut sums = match loss {
            Loss::CrammerSinger => self.crammer_singer(classes, width),
            _ => self.multinomial(classes, width),
        };
        sums.loss += spoilt;
        sums.curvature = self.curvature.iter().sum();
        sums.curved_rows =
            self.curvature.iter().filter(|&&curvature| curvature > 0.0).count() as f64;
        sums
    }

    /// Each stage runs over all the rows, so that the latencies of different rows overlap. The
    /// other classes are summed apart from the label, whose probability may round to 1.
    fn multinomial(&mut self, classes: usize, width: usize) -> Sums {
        let [mut others, mut own, mut inverses] = [[0.0; MAX_BLOCK_ROWS]; 3];
        let mut by_class = vec![0.0; width];
        let loss = dispatch!(|simd| {
            let (lanes, zero) = (lanes_at::<f64, _>(simd), splat(simd, 0.0_f64));
            let (index, mut loss) = (iota::<f64, _>(simd), zero);
            for (r, line) in self.scores.chunks_exact_mut(width).enumerate() {
                let top = vector::max_of(simd, line, classes);
                for at in (0..classes).step_by(lanes) {
                    let shifted = load(simd, line, at) - top;
                    loss -= index
                        .simd_eq(self.targets[r] - at as f64)
                        .select(shifted * self.weights[r], zero);
                    store(simd, shifted, line, at);
                }
            }
            for (r, line) in self.scores.chunks_exact_mut(width).enumerate() {
                let mut sum = zero;
                for at in (0..classes).step_by(lanes) {
                    let exp = exp_negative::<f64, _>(simd, load(simd, line, at));
                    let exp = index.simd_lt((classes - at) as f64).select(exp, zero);
                    store(simd, exp, line, at);
                    sum += index.simd_eq(self.targets[r] - at as f64).select(zero, exp);
                }
                (others[r], own[r]) = (sum.reduce_sum(), line[self.targets[r] as usize]);
            }
            for at in (0..self.weights.len()).step_by(lanes) {
                let (others, own) = (load(simd, &others, at), load(simd, &own, at));
                let (total, excess) = (others + own, others + (own - 1.0));
                let log = excess.simd_lt(1.0).select(ln_1p(simd, excess), ln(simd, total));
                loss = log.mul_add(load(simd, self.weights, at), loss);
                store(simd, total.recip(), &mut inverses, at);
            }
            for (r, line) in self.scores.chunks_exact_mut(width).enumerate() {
                let mut trace = zero;
                for at in (0..classes).step_by(lanes) {
                    let is_label = index.simd_eq(self.targets[r] - at as f64);
                    let slope = is_label.select(splat(simd, -others[r]), load(simd, line, at))
                        * inverses[r];
                    let curvature = (slope.abs() - slope * slope).max(zero) * self.weights[r];
                    trace += curvature;
                    store(simd, load(simd, &by_class, at) + curvature, &mut by_class, at);
                    store(simd, slope * self.weights[r], line, at);
                }
                self.curvature[r] = trace.reduce_sum();
            }
            loss.reduce_sum()
        });
        Sums { loss, by_class, ..Sums::default() }
    }

    /// The dual variable is a distribution over the classes; `duals` holds it less the label's.
    fn crammer_singer(&mut self, classes: usize, width: usize) -> Sums {
        let mut sums = Sums { by_class: vec![0.0; width], ..Sums::default() };
        let mut wish = vec![0.0; classes];
        for (r, (line, duals)) in
            self.scores.chunks_exact_mut(width).zip(self.duals.chunks_exact_mut(width)).enumerate()
        {
            let (label, weight) = (self.targets[r] as usize, self.weights[r]);
            let own = line[label];
            for c in 0..classes {
                line[c] = line[c] - own + f64::from(c != label);
                wish[c] = duals[c] + f64::from(c == label) + line[c] / self.smoothing;
            }
            let support = project_to_simplex(&mut wish);
            let curvature = weight * (support - 1.0) / self.smoothing;
            let (mut worst, mut attained, mut moved) = (0.0, 0.0, 0.0);
            for c in 0..classes {
                let dual = wish[c] - f64::from(c == label);
                (worst, attained) = (line[c].max(worst), attained + wish[c] * line[c]);
                moved += (dual - duals[c]) * (dual - duals[c]);
                (duals[c], line[c]) = (dual, weight * dual);
                sums.by_class[c] += f64::from(wish[c] > 0.0) * (curvature / support);
            }
            sums.loss += weight * (attained - self.smoothing / 2.0 * moved);
            sums.true_loss += weight * worst;
            sums.slackness += weight * (worst - attained);
            self.curvature[r] = curvature;
        }
        sums
    }
}

/// Projects onto the probability simplex by Michelot's method, and counts the positive entries.
fn project_to_simplex(values: &mut [f64]) -> f64 {
    let top = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let (mut threshold, mut support) = (-1.0, f64::INFINITY);
    loop {
        let above = values.iter().map(|value| value - top).filter(|&value| value > threshold);
        let (sum, count) = above.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
        if count >= support {
            break;
        }
        (threshold, support) = ((sum - 1.0) / count, count);
    }
    values.iter_mut().for_each(|value| *value = (*value - top - threshold).max(0.0));
    support.max(1.0)
}
