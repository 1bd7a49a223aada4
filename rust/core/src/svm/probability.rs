//! Probabilities from decision values.
//!
//! Each pair gets Platt's sigmoid `P(first class) = 1 / (1 + exp(A f + B))`, fitted to held-out
//! decision values (Lin, Lin and Weng, 2007). The pairs' probabilities are joined by the second
//! method of Wu, Lin and Weng (2004).

use super::dual::{Dual, Solution, Variable};
use super::trainer::Trainer;
use crate::Result;
use crate::lists::pairs;
use crate::rng::Rng;

const FOLDS: usize = 5;
/// Pairwise probabilities stay this far from 0 and 1, as in LIBSVM.
const MIN_PROBABILITY: f64 = 1e-7;
const MAX_ITERATIONS: usize = 100;

/// Platt's `(A, B)` for a two-class dual. Each fold starts from the whole problem's solution.
pub(super) fn calibrate(
    trainer: &Trainer,
    dual: &Dual,
    whole: &Solution,
    seed: u32,
) -> Result<(f64, f64)> {
    let n = dual.points.len();
    let mut order: Vec<usize> = (0..n).collect();
    Rng::new(seed).shuffle(&mut order);
    let mut decisions = vec![0.0; n];
    for fold in 0..FOLDS {
        let held_out = &order[fold * n / FOLDS..(fold + 1) * n / FOLDS];
        let mut part =
            Dual { residual: None, needs_double: !whole.single_precision, ..dual.clone() };
        held_out.iter().for_each(|&i| part.variables[i] = Variable::one_sided(0.0));
        part.restart(whole.beta.iter().copied());
        // A fold with one class left has that class's label as its level.
        let solution = trainer.solve(&part)?;
        for &i in held_out {
            decisions[i] = dual.target[i] - solution.residual[i] + solution.levels[0];
        }
    }
    Ok(fit_sigmoid(&decisions, &dual.target))
}

/// `1 / (1 + exp(z))`.
fn falling_sigmoid(z: f64) -> f64 {
    1.0 / (1.0 + z.exp())
}

/// Newton's method with backtracking on the cross-entropy against Platt's smoothed targets.
fn fit_sigmoid(decisions: &[f64], labels: &[f64]) -> (f64, f64) {
    let positives = labels.iter().filter(|&&label| label > 0.0).count() as f64;
    let negatives = labels.len() as f64 - positives;
    let smoothed = |label: f64| {
        if label > 0.0 { (positives + 1.0) / (positives + 2.0) } else { 1.0 / (negatives + 2.0) }
    };
    let examples = || decisions.iter().zip(labels).map(|(&f, &label)| (f, smoothed(label)));
    let loss = |a: f64, b: f64| -> f64 {
        let term = |z: f64, t: f64| t * z + (-z).max(0.0) + (-z.abs()).exp().ln_1p();
        examples().map(|(f, t)| term(a * f + b, t)).sum()
    };
    let (mut a, mut b) = (0.0, ((negatives + 1.0) / (positives + 1.0)).ln());
    let mut current = loss(a, b);
    for _ in 0..MAX_ITERATIONS {
        let (mut h_aa, mut h_ab, mut h_bb, mut g_a, mut g_b) = (1e-12, 0.0, 1e-12, 0.0, 0.0);
        for (f, t) in examples() {
            let p = falling_sigmoid(a * f + b);
            let curvature = p * (1.0 - p);
            (h_aa, h_ab, h_bb) = (h_aa + f * f * curvature, h_ab + f * curvature, h_bb + curvature);
            (g_a, g_b) = (g_a + f * (t - p), g_b + t - p);
        }
        let determinant = h_aa * h_bb - h_ab * h_ab;
        let (d_a, d_b) =
            ((h_ab * g_b - h_bb * g_a) / determinant, (h_ab * g_a - h_aa * g_b) / determinant);
        let slope = g_a * d_a + g_b * d_b;
        if -slope < 1e-12 * current {
            break;
        }
        let mut trials =
            (0..34).map(|k| 0.5_f64.powi(k)).map(|t| (t, loss(a + t * d_a, b + t * d_b)));
        let Some((t, lower)) = trials.find(|&(t, value)| value < current + 1e-4 * t * slope) else {
            break;
        };
        (a, b, current) = (a + t * d_a, b + t * d_b, lower);
    }
    (a, b)
}

/// The probability of a pair's first class.
pub(super) fn pairwise(decision: f64, (a, b): (f64, f64)) -> f64 {
    falling_sigmoid(a * decision + b).clamp(MIN_PROBABILITY, 1.0 - MIN_PROBABILITY)
}

/// Sets `p` to minimise `sum of (r_ji p_i - r_ij p_j)^2` on the simplex, by Gauss-Seidel sweeps.
/// `r` yields `r_ij` in the order of the pairs; `q` is scratch space.
pub(super) fn couple(r: impl Iterator<Item = f64>, q: &mut Vec<f64>, p: &mut [f64]) {
    const TOLERANCE: f64 = 1e-7;
    let k = p.len();
    q.clear();
    q.resize(k * k + k, 0.0);
    let (q, qp) = q.split_at_mut(k * k);
    for ((i, j), r) in pairs(k).zip(r) {
        if k == 2 {
            return p.copy_from_slice(&[r, 1.0 - r]);
        }
        q[i * k + i] += (1.0 - r) * (1.0 - r);
        q[j * k + j] += r * r;
        (q[i * k + j], q[j * k + i]) = (-r * (1.0 - r), -r * (1.0 - r));
    }
    p.fill(1.0 / k as f64);
    qp.iter_mut()
        .zip(q.chunks_exact(k))
        .for_each(|(qp, row)| *qp = row.iter().sum::<f64>() / k as f64);
    for _ in 0..MAX_ITERATIONS.max(k) {
        // At the optimum every entry of Q p equals p' Q p.
        let mut level: f64 = p.iter().zip(&*qp).map(|(p, qp)| p * qp).sum();
        if qp.iter().all(|qp| (qp - level).abs() < TOLERANCE) {
            break;
        }
        // The sweep lets the sum of p drift, and rescales once.
        let mut total = 1.0;
        for (i, row) in q.chunks_exact(k).enumerate() {
            let change = (level / total - qp[i]) / row[i];
            level += change * (change * row[i] + 2.0 * qp[i]);
            qp.iter_mut().zip(row).for_each(|(qp, q)| *qp += change * q);
            (p[i], total) = (p[i] + change, total + change);
        }
        p.iter_mut().chain(&mut *qp).for_each(|value| *value /= total);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coupling_recovers_consistent_probabilities() {
        let truth = [0.5, 0.05, 0.3, 0.15];
        let mut p = [0.0; 4];
        couple(pairs(4).map(|(i, j)| truth[i] / (truth[i] + truth[j])), &mut Vec::new(), &mut p);
        assert!(p.iter().zip(truth).all(|(p, truth)| (p - truth).abs() < 1e-6), "{p:?}");
    }

    #[test]
    fn two_decision_values_get_the_smoothed_targets() {
        let sigmoid = fit_sigmoid(&[2.0, 2.0, 2.0, -1.0], &[1.0, 1.0, 1.0, -1.0]);
        assert!((pairwise(2.0, sigmoid) - 4.0 / 5.0).abs() < 1e-6);
        assert!((pairwise(-1.0, sigmoid) - 1.0 / 3.0).abs() < 1e-6);
    }
}
