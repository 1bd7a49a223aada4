//! The logistic and multinomial losses (Shalev-Shwartz and Zhang, 2013).
//!
//! Each row has a distribution `p_i` over the classes, and `c_i` is its weight over the ridge.
//! With `W = sum of c_i x_i (y_i - p_i)'`, it maximises `sum of c_i entropy(p_i) - |W|^2 / 2`.
//! The duality gap is `sum of c_i KL(p_i, softmax(scores_i))`, and it stops on that.
//!
//! A free intercept adds the constraint `s = sum of c_i (y_i - p_i) = 0`. It is met by the method
//! of multipliers: the intercept is penalised about a centre, which moves to it after each pass.
//! The gap then includes an estimate of what meeting the constraint would cost.

use super::{Attempt, LOOKAHEAD};
use crate::data::{Buffer, Matrix};
use crate::float::Float;
use crate::linear::convex::examples::Examples;
use crate::linear::convex::ridge::Ridge;
use crate::linear::convex::settings::Penalty;
use crate::optim::{Stopping, vectors};
use crate::rng::Rng;
use crate::simd::math::exp_negative;
use crate::simd::skinny::{SKINNY_LANES, add_gradient, add_scores};
use crate::simd::*;
use crate::{Result, parallel};

/// With more rows than columns, the passes needed grow with the mean of `c_i |x_i|^2`.
const MAX_STIFFNESS: f64 = 20.0;
/// The square of a free intercept's column, as a share of the rows' mean square. A larger one
/// meets the constraint sooner, and shortens every step.
const INTERCEPT_SHARE: f64 = 0.25;
/// It gives up if a pass leaves more than this share of the gap.
const SLOWEST_RATE: f64 = 0.7;
/// Passes before the gap is first measured, and the most between measurements.
const FIRST_PASSES: usize = 2;
const MAX_UNCHECKED: usize = 6;
/// Every class but the label starts at this logit, which is as good as no probability.
const START_LOGIT: f64 = -60.0;
/// A step may lift a logit this far above the largest; the model is poor beyond.
const MAX_LOGIT: f64 = 1.0;
/// Newton steps on a row end once no logit moves by more than this.
const LOGIT_TOLERANCE: f64 = 0.3;
const MAX_NEWTON_STEPS: usize = 12;
/// Rows between checks for an interruption, and in a task.
const BLOCK_ROWS: usize = 256;

/// The weighted mean of the rows' squared `norms`.
fn mean_square(examples: &Examples, norms: &[f64]) -> f64 {
    norms.iter().enumerate().map(|(i, norm)| examples.weight(i) * norm).sum()
}

/// Whether the dual is likely to beat the primal, in no more memory than `X` and `W` take.
pub(super) fn suits(examples: &Examples, norms: &[f64], ridge: Ridge) -> bool {
    let shape = examples.shape();
    let stiffness = mean_square(examples, norms) / ridge.weights / shape.rows as f64;
    stiffness.is_finite()
        && (shape.columns >= shape.rows || stiffness <= MAX_STIFFNESS)
        && shape.rows * shape.width().max(SKINNY_LANES) <= shape.stored + shape.parameters()
}

/// Sets `p` to the softmax of `logits`, shifted here so that the largest is zero, and returns
/// the sum of the exponentials. Lanes past the classes get zero.
#[inline(always)]
fn softmax<S: Simd>(simd: S, classes: usize, logits: &mut [f64], p: &mut [f64]) -> f64 {
    let (starts, index) = ((0..classes).step_by(lanes_at::<f64, _>(simd)), iota::<f64, _>(simd));
    let (top, mut sum) = (vector::max_of(simd, logits, classes), splat(simd, 0.0_f64));
    for at in starts.clone() {
        let (real, shifted) = (index.simd_lt((classes - at) as f64), load(simd, logits, at) - top);
        let exp = real.select(exp_negative::<f64, _>(simd, shifted), splat(simd, 0.0_f64));
        store(simd, real.select(shifted, splat(simd, 0.0_f64)), logits, at);
        store(simd, exp, p, at);
        sum += exp;
    }
    let sum = sum.reduce_sum();
    for at in starts {
        store(simd, load(simd, p, at) * (1.0 / sum), p, at);
    }
    sum
}

/// A row's lines, each with a value for every class. With one score, class 0 scores zero.
struct Lines {
    classes: usize,
    scores: Buffer<f64>,
    logits: Buffer<f64>,
    before: Buffer<f64>,
    after: Buffer<f64>,
}

impl Lines {
    fn new(classes: usize) -> Self {
        let [scores, logits, before, after] =
            [(); 4].map(|()| Buffer::zeroed(classes.next_multiple_of(SKINNY_LANES)));
        Self { classes, scores, logits, before, after }
    }

    /// Takes row `i`'s scores under `parameters`, and its distribution from its logits.
    #[inline(always)]
    fn load<X: Float, S: Simd>(
        &mut self,
        simd: S,
        (x, i): (&Matrix<X>, usize),
        parameters: &[f64],
        logits: &[f64],
    ) {
        let width = parameters.len() / (x.n_cols() + 1);
        let (w, intercept) = parameters.split_at(x.n_cols() * width);
        self.logits.copy_from_slice(logits);
        softmax(simd, self.classes, &mut self.logits, &mut self.before);
        if width == 1 {
            let score = x.row(i).dot(simd, w) + intercept[0];
            let line =
                iota::<f64, _>(simd).simd_eq(1.0).select(splat(simd, score), splat(simd, 0.0_f64));
            store(simd, line, &mut self.scores, 0);
        } else {
            self.scores.copy_from_slice(intercept);
            add_scores(x, i..i + 1, w, &mut self.scores, width);
        }
    }

    /// Newton's method, in the logits, for the `after` that maximises
    /// `entropy(after) + scores . after - stiffness |after - before|^2 / 2`.
    #[inline(always)]
    fn ascend<S: Simd>(&mut self, simd: S, stiffness: f64) {
        let (starts, zero) =
            ((0..self.classes).step_by(lanes_at::<f64, _>(simd)), splat(simd, 0.0_f64));
        self.after.copy_from_slice(&self.before);
        for _ in 0..MAX_NEWTON_STEPS {
            let (mut pull, mut give, mut largest) = (zero, zero, zero);
            for at in starts.clone() {
                let (slope, p, ease) = self.newton_terms(simd, stiffness, at);
                (pull, give) = (slope.mul_add(p * ease, pull), p.mul_add(ease, give));
            }
            // The multiplier that keeps the probabilities summing to 1.
            let level = pull.reduce_sum() / give.reduce_sum();
            for at in starts.clone() {
                let (slope, _, ease) = self.newton_terms(simd, stiffness, at);
                let (step, logit) = ((slope - level) * ease, load(simd, &self.logits, at));
                let real = iota::<f64, _>(simd).simd_lt((self.classes - at) as f64);
                largest = real.select(largest.max(step.abs()), largest);
                store(simd, (logit + step).min(MAX_LOGIT), &mut self.logits, at);
            }
            softmax(simd, self.classes, &mut self.logits, &mut self.after);
            if largest.reduce_max() <= LOGIT_TOLERANCE {
                break;
            }
        }
    }

    /// The slope along each probability, the probability, and how freely its logit moves.
    #[inline(always)]
    fn newton_terms<S: Simd>(
        &self,
        simd: S,
        stiffness: f64,
        at: usize,
    ) -> (Vector<f64, S>, Vector<f64, S>, Vector<f64, S>) {
        let p = load(simd, &self.after, at);
        let slope = load(simd, &self.scores, at)
            - load(simd, &self.logits, at)
            - (p - load(simd, &self.before, at)) * stiffness;
        (slope, p, p.mul_add(stiffness, 1.0).recip())
    }
}

struct Solver<'a, X: Float> {
    examples: &'a Examples<'a>,
    x: &'a Matrix<'a, X>,
    norms: &'a [f64],
    ridge: Ridge,
    classes: usize,
    /// A line for each row.
    logits: Buffer<f64>,
    /// The square of the intercept's column.
    constant: f64,
    /// `s`, for each score.
    imbalance: Vec<f64>,
}

impl<X: Float> Solver<'_, X> {
    fn cost(&self, i: usize) -> f64 {
        self.examples.weight(i) / self.ridge.weights
    }

    fn label(&self, i: usize) -> usize {
        self.examples.target(i).max(0.0) as usize
    }

    fn line(&self, i: usize) -> std::ops::Range<usize> {
        let len = self.classes.next_multiple_of(SKINNY_LANES);
        i * len..(i + 1) * len
    }

    /// Steps on each of `rows` in turn.
    fn visit(&mut self, rows: &[u32], parameters: &mut [f64]) {
        let (x, width, mut lines) = (self.x, self.imbalance.len(), Lines::new(self.classes));
        // One score moves two probabilities, which counts its change twice.
        let share = if width == 1 { 0.5 } else { 1.0 };
        let mut change = Buffer::zeroed(width);
        dispatch!(|simd| for (index, &i) in rows.iter().enumerate() {
            if let Some(&later) = rows.get(index + 2 * LOOKAHEAD) {
                let soon = rows[index + LOOKAHEAD] as usize;
                x.prefetch_row(soon, later as usize);
                prefetch(&self.logits[self.line(soon)]);
            }
            let (i, cost, line) = (i as usize, self.cost(i as usize), self.line(i as usize));
            lines.load(simd, (x, i), parameters, &self.logits[line.clone()]);
            lines.ascend(simd, share * cost * (self.norms[i] + self.constant));
            self.logits[line].copy_from_slice(&lines.logits);

            let (w, intercept) = parameters.split_at_mut(x.n_cols() * width);
            if width == 1 {
                // The smaller probability has the more accurate digits.
                let class = usize::from(lines.after[1] < 0.5);
                change[0] = [-cost, cost][class] * (lines.before[class] - lines.after[class]);
                x.row(i).add_to(simd, change[0], w);
            } else {
                (0..width).for_each(|c| change[c] = cost * (lines.before[c] - lines.after[c]));
                add_gradient(x, i..i + 1, &mut change, w, width);
            }
            vector::axpy(simd, self.constant, &change, intercept);
            vector::axpy(simd, 1.0, &change, &mut self.imbalance);
        })
    }

    /// The objective in the units of the dual, and the duality gap.
    fn measure(&self, parameters: &[f64], free_intercept: bool) -> Result<(f64, f64)> {
        let blocks = parallel::map(parallel::ranges(self.norms.len(), BLOCK_ROWS), |rows| {
            let (mut lines, mut sums) = (Lines::new(self.classes), [0.0; 3]);
            let mut by_class = vec![0.0; self.classes];
            dispatch!(|simd| for i in rows.filter(|&i| self.cost(i) > 0.0) {
                lines.load(simd, (self.x, i), parameters, &self.logits[self.line(i)]);
                let Lines { scores, logits, before: p, after, .. } = &mut lines;
                let total = softmax(simd, self.classes, scores, after);
                let largest = p.iter().fold(0.0, |most, &p| if p > most { p } else { most });
                let divergence = vector::dot(simd, p, logits) - vector::dot(simd, p, scores)
                    + (total * largest).ln();
                let mut curvature = 0.0;
                for (sum, &p) in by_class.iter_mut().zip(p.iter()) {
                    curvature += p - p * p;
                    *sum += self.cost(i) * (p - p * p);
                }
                let loss = total.ln() - scores[self.label(i)];
                // A divergence below the rounding in the logarithm proves nothing.
                let terms = [loss, divergence.abs() + f64::EPSILON, curvature * self.norms[i]];
                (0..3).for_each(|k| sums[k] += self.cost(i) * terms[k]);
            });
            self.examples.monitor.check().map(|()| (sums, by_class))
        });
        let blocks = blocks.into_iter().collect::<Result<Vec<_>>>()?;
        let [loss, gap, norms] = [0, 1, 2].map(|k| blocks.iter().map(|b| b.0[k]).sum::<f64>());
        let by_class = |class: usize| blocks.iter().map(|b| b.1[class]).sum::<f64>();
        let (w, s) = (&parameters[..parameters.len() - self.imbalance.len()], &self.imbalance);
        let (value, squares) = (loss + vectors::dot(w, w) / 2.0, vectors::dot(s, s));
        if !free_intercept {
            return Ok((value + self.constant * squares / 2.0, gap));
        }
        // Shifting every row's logits alike would make `s` zero. To second order that moves `W`
        // by at most `|s|` times a row's norm, and the distributions by `s` over their curvature.
        let classes = (0..self.classes).map(|class| (s[class.min(s.len() - 1)], by_class(class)));
        let (shift, curvature) =
            classes.fold((0.0, 0.0), |(shift, sum), (s, own)| (shift + s * s / own, sum + own));
        Ok((value, (gap.sqrt() + shift.sqrt()).powi(2) + squares * norms / curvature))
    }
}

/// Sets `parameters` from zero.
pub(super) fn solve<X: Float>(
    examples: &Examples,
    x: &Matrix<X>,
    norms: &[f64],
    penalty: Penalty,
    parameters: &mut [f64],
    stopping: Stopping,
) -> Result<Attempt> {
    let (shape, ridge, free_intercept) =
        (examples.shape(), penalty.ridge, penalty.has_free_intercept());
    let (classes, width) = (shape.outputs.max(2), shape.width());
    let mut order: Vec<u32> =
        (0..shape.rows as u32).filter(|&i| examples.weight(i as usize) > 0.0).collect();
    let constant = if free_intercept {
        INTERCEPT_SHARE * mean_square(examples, norms)
    } else {
        penalty.intercept_square()
    };
    let mut logits = Buffer::zeroed(shape.rows * classes.next_multiple_of(SKINNY_LANES));
    logits.fill(START_LOGIT);
    let mut solver = Solver {
        examples,
        x,
        norms,
        ridge,
        classes,
        logits,
        constant,
        imbalance: vec![0.0; width],
    };
    for i in 0..shape.rows {
        let own = solver.line(i).start + solver.label(i);
        solver.logits[own] = 0.0;
    }

    let (mut rng, mut passes, mut planned, mut previous) = (Rng::new(1), 0, FIRST_PASSES, 1.0);
    loop {
        planned = planned.min(stopping.max_iter - passes);
        for _ in 0..planned {
            if free_intercept {
                let intercept = parameters[shape.columns * width..].iter_mut();
                intercept.zip(&solver.imbalance).for_each(|(b, s)| *b += constant * s);
            }
            rng.shuffle(&mut order);
            for rows in order.chunks(BLOCK_ROWS) {
                solver.visit(rows, parameters);
                examples.monitor.check()?;
            }
        }
        passes += planned;
        let (value, gap) = solver.measure(parameters, free_intercept)?;
        let (value, gap) = (value * ridge.weights, gap / value);
        let rate = (gap / previous).powf(1.0 / planned as f64);
        let is_fast = rate <= SLOWEST_RATE || passes == FIRST_PASSES;
        if gap <= stopping.goal || passes == stopping.max_iter || !is_fast {
            return Ok(Attempt { value, gap, passes });
        }
        planned = if rate < 1.0 {
            let needed = ((stopping.goal / gap).ln() / rate.ln()).ceil() as usize;
            needed.clamp(1, passes.min(MAX_UNCHECKED))
        } else {
            passes
        };
        previous = gap;
    }
}
