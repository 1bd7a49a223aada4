//! Prediction for every linear model. It reads `X` once and borrows the coefficients.

use crate::data::{AnyMatrix, check_memory, with_matrix, zeroed};
use crate::error::{ensure, ensure_finite};
use crate::float::Float;
use crate::monitor::Monitor;
use crate::scores::Scorer;
use crate::simd::math::{exp_negative, ln, ln_1p};
use crate::simd::*;
use crate::{Result, parallel};

/// Rows scored at a time, unless that would make more than [`BLOCK_SCORES`] scores.
const BLOCK_ROWS: usize = 256;
const BLOCK_SCORES: usize = 1 << 14;

/// What to make of the scores. With one score, the probabilities are of two classes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    /// The scores themselves.
    Scores,
    /// Their softmax, or its logarithm.
    #[allow(missing_docs)]
    Softmax { log: bool },
    /// Their sigmoids, normalised, or the logarithm of those.
    #[allow(missing_docs)]
    Sigmoids { log: bool },
    /// The scores clipped to [-1, 1], mapped to [0, 1] and normalised.
    ModifiedHuber,
}

/// A linear model's arrays.
#[derive(Clone, Copy)]
pub struct Model<'a, T> {
    /// One row of coefficients per score.
    pub coef: &'a [T],
    /// One intercept per score.
    pub intercept: &'a [f64],
}

impl<T: Float> Model<'_, T> {
    /// Values of `output` for each row.
    pub fn width(&self, output: Output) -> usize {
        self.intercept.len().max(if output == Output::Scores { 1 } else { 2 })
    }

    /// Calls `finish(scores, stride, out)` on blocks of rows, with `width` outputs for each.
    /// The scores are laid out class by class, after a line of zeros if there is only one.
    fn map_scores<O: bytemuck::Pod + Send>(
        &self,
        x: &AnyMatrix,
        width: usize,
        (threads, monitor): (usize, &Monitor),
        finish: impl Fn(&mut [f64], usize, &mut [O]) + Sync,
    ) -> Result<Vec<O>> {
        let (n, count) = (x.n_rows(), self.intercept.len());
        ensure!(
            !self.coef.is_empty() && self.coef.len() == count * x.n_cols(),
            "The internal representation of the model was altered: coef_, intercept_ and X \
             do not agree."
        );
        check_memory(8.0 * (n * width) as f64, || "the predictions".into())?;
        let mut out = zeroed(n * width);
        let per_value = if x.is_sparse() { 0.5 * count as f64 } else { 0.25 + 0.02 * count as f64 };
        let estimated_ns = per_value * x.n_stored() as f64 + 2.0 * (n * count) as f64;
        let block_rows = (BLOCK_SCORES / count).clamp(1, BLOCK_ROWS).next_multiple_of(64);
        let task_rows =
            parallel::grain(estimated_ns / 4.0 / n.max(1) as f64).next_multiple_of(block_rows);
        let scratch = || (Scorer::new(self.coef, self.intercept), Vec::new());
        parallel::run(threads, estimated_ns, monitor, || {
            parallel::for_chunks(
                &mut out,
                task_rows * width,
                scratch,
                |(scorer, scores), start, out| {
                    for (block, out) in out.chunks_mut(block_rows * width).enumerate() {
                        let (first, rows) = (start / width + block * block_rows, out.len() / width);
                        let stride = rows.next_multiple_of(MAX_LANES / 2);
                        scores.clear();
                        scores.resize(count.max(2) * stride, 0.0);
                        let own = &mut scores[(count.max(2) - count) * stride..];
                        with_matrix!(x, |x| scorer.score(x, first..first + rows, own));
                        ensure_finite(own, "A decision value")
                            .or_else(|error| x.check_finite().and(Err(error)))?;
                        finish(scores, stride, out);
                    }
                    monitor.check()
                },
            )
        })?;
        Ok(out)
    }

    /// Computes [`Self::width`] values of `output` for each row of `x`.
    pub fn values(
        &self,
        x: &AnyMatrix,
        output: Output,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        let (width, binary) = (self.width(output), self.intercept.len() == 1);
        self.map_scores(x, width, (threads, monitor), |scores, stride, out| {
            match output {
                Output::Scores => {}
                Output::Softmax { log } => softmax(scores, stride, log),
                Output::Sigmoids { log } => {
                    if !binary {
                        log_sigmoid(scores);
                    }
                    softmax(scores, stride, log);
                }
                Output::ModifiedHuber => modified_huber(scores, stride, binary),
            }
            let lines = scores[scores.len() - width * stride..].chunks_exact(stride);
            for (class, line) in lines.enumerate() {
                out[class..].iter_mut().step_by(width).zip(line).for_each(|(to, from)| *to = *from);
            }
        })
    }

    /// The index of each row's largest score; with one score, whether it is positive.
    pub fn labels(&self, x: &AnyMatrix, threads: usize, monitor: &Monitor) -> Result<Vec<isize>> {
        self.map_scores(x, 1, (threads, monitor), |scores, stride, labels: &mut [isize]| {
            let (best, others) = scores.split_at_mut(stride);
            dispatch!(|_simd| for (class, line) in (1..).zip(others.chunks_exact(stride)) {
                for ((label, best), &score) in labels.iter_mut().zip(&mut *best).zip(line) {
                    (*label, *best) = if score > *best { (class, score) } else { (*label, *best) };
                }
            })
        })
    }
}

fn log_sigmoid(scores: &mut [f64]) {
    dispatch!(|simd| for at in (0..scores.len()).step_by(lanes_at::<f64, _>(simd)) {
        let z = load(simd, scores, at);
        store(simd, z.min(0.0) - ln_1p(simd, exp_negative::<f64, _>(simd, -z.abs())), scores, at);
    })
}

/// The softmax down each lane of the lines of `scores`, or its logarithm.
fn softmax(scores: &mut [f64], stride: usize, log: bool) {
    dispatch!(|simd| for first in (0..stride).step_by(lanes_at::<f64, _>(simd)) {
        let classes = (first..scores.len()).step_by(stride);
        let (mut top, mut sum) = (load(simd, scores, first), splat(simd, 0.0));
        for at in classes.clone() {
            top = top.max(load(simd, scores, at));
        }
        for at in classes.clone() {
            let shifted = load(simd, scores, at) - top;
            let exp = exp_negative::<f64, _>(simd, shifted);
            store(simd, if log { shifted } else { exp }, scores, at);
            sum += exp;
        }
        let total = if log { ln(simd, sum) } else { sum };
        for at in classes {
            let value = load(simd, scores, at);
            store(simd, if log { value - total } else { value / total }, scores, at);
        }
    })
}

fn modified_huber(scores: &mut [f64], stride: usize, binary: bool) {
    let classes = (scores.len() / stride) as f64;
    scores.iter_mut().for_each(|score| *score = (score.clamp(-1.0, 1.0) + 1.0) / 2.0);
    for row in 0..stride {
        if binary {
            scores[row] = 1.0 - scores[stride + row];
        } else {
            let sum: f64 = scores[row..].iter().step_by(stride).sum();
            let normalise = |p: &mut f64| *p = if sum > 0.0 { *p / sum } else { 1.0 / classes };
            scores[row..].iter_mut().step_by(stride).for_each(normalise);
        }
    }
}
