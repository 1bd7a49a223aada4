//! L1 and elastic-net penalties, by proximal Newton steps on a growing working set.
//!
//! It minimises `mean loss + ridge |w|^2 / 2 + lasso |w|_1`.
//!
//! Each iteration takes the non-zero coordinates and the worst violators of the optimality
//! conditions, minimises a quadratic model over them, and searches along the result (Lee, Sun and
//! Saunders, 2014). It stops on the decrease that the model predicts, once no violator is left out.

mod by_columns;
mod dense;
mod model;

use std::sync::OnceLock;

use self::by_columns::ColumnCurvature;
use self::dense::DenseCurvature;
use self::model::{Coordinate, Curvature, Model};
use super::columns::{Basis, Moments};
use super::curvature::{Coupling, Sketch, laplacian};
use super::plan::{FREE_NS, NEARLY_ALL};
use super::ridge::Observer;
use super::settings::Penalty;
use super::shard::{Rows, Shard};
use crate::data::{AnyMatrix, Buffer, with_matrix};
use crate::error::ensure_finite;
use crate::monitor::Status;
use crate::optim::gap::{EXACT_SAFETY, PIECEWISE_SAFETY, SUSPICION_DISCOUNT};
use crate::optim::{Caution, Outcome, ROUNDING, Stopping};
use crate::{Result, parallel};

/// Violators admitted in an iteration: as many as there are non-zeros, and at least this many.
const MIN_ADMITTED: usize = 100;
/// The largest Hessian that is held as a matrix.
const MAX_DENSE_ORDER: usize = 1600;
/// The fewest sampled rows for each of its columns.
const ROWS_PER_COLUMN: f64 = 4.0;
/// The factor on [`Caution`]: this penalty pulls at full strength however flat the loss is.
const WARINESS: f64 = 8.0;
/// The sweeps by columns that an iteration takes on well-conditioned data.
const TYPICAL_SWEEPS: f64 = 10.0;
/// Iterations in a row that improve neither the value nor the gap.
const MAX_IDLE: usize = 3;
const MAX_HALVINGS: usize = 50;
/// The ratios of the actual decrease to the predicted one that show a poor model.
const RASH: f64 = 0.6;
const TIMID: f64 = 1.1;
/// The factor on the effort after any other iteration.
const EFFORT_GROWTH: f64 = 1.15;
/// The factors by which the gap may exceed the predicted decrease: without the exact Hessian as a
/// matrix, and for violators outside the working set.
const INEXACT_SAFETY: f64 = 10.0;
const LEFT_OUT_SAFETY: f64 = 1e3;

/// The size of the least subgradient along a coordinate; negative if it rests firmly at zero.
fn violation(value: f64, slope: f64, lasso: f64) -> f64 {
    if value == 0.0 { slope.abs() - lasso } else { (slope + lasso.copysign(value)).abs() }
}

/// How hard an iteration tries, as the ones before it advise.
#[derive(Clone, Copy)]
struct Tactics {
    /// The factor on the rows that a Hessian may sample, and on the cost of doing without one.
    effort: f64,
    caution: Caution,
}

impl Tactics {
    const START: Self = Self { effort: 1.0, caution: Caution::START };

    /// After a step of this `length` gained `agreement` times the predicted decrease. `complete`
    /// says that the working set held every violator.
    fn after(self, agreement: f64, length: f64, complete: bool) -> Self {
        // A model that promised too much needs more rows; one that promised too little, less
        // caution.
        let growth = if agreement < RASH { 2.0 } else { EFFORT_GROWTH };
        Self {
            effort: if complete { growth * self.effort } else { self.effort },
            caution: if agreement > TIMID {
                self.caution.after(1.0).after(1.0)
            } else {
                self.caution.after(length)
            },
        }
    }
}

/// A working set, and what the violations of the optimality conditions suggest.
struct Selection {
    /// The column and class of each coordinate.
    set: Vec<(usize, usize)>,
    /// What could be gained, at typical curvature, from all violators and from those left out.
    suspected: f64,
    left_out: f64,
    /// The largest violation, relative to the L1 penalty.
    imbalance: f64,
}

/// A loss with an L1 penalty, and perhaps an L2 one.
pub(super) struct Lasso<'a> {
    pub shard: Shard<'a>,
    pub moments: &'a Moments,
    pub penalty: Penalty,
    /// The transpose of `X`, made when first needed.
    pub transpose: &'a OnceLock<AnyMatrix<'static>>,
    pub observer: Observer<'a>,
}

impl Lasso<'_> {
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<(f64, f64)> {
        let sums = self.shard.evaluate(x, gradient)?;
        let width = self.shard.shape.width();
        let (w, b) = x.split_at(x.len() - width);
        let norm = |values: &[f64]| {
            values.iter().filter(|&&value| value != 0.0).map(|value| value.abs()).sum::<f64>()
        };
        let value = sums.loss
            + self.penalty.ridge.apply(x, gradient, width)
            + self.penalty.lasso.weights * norm(w)
            + self.penalty.lasso.intercept * norm(b);
        Ok((value, sums.curvature / (self.shard.shape.outputs.max(2) - 1) as f64))
    }

    fn select(&self, x: &[f64], gradient: &[f64], basis: &Basis, curvature: f64) -> Selection {
        let (d, width, classes) =
            (self.shard.shape.columns, self.shard.shape.width(), self.shard.shape.outputs);
        let (mut set, mut violators, mut suspected, mut imbalance) =
            (Vec::new(), Vec::new(), 0.0, 0.0_f64);
        for j in (0..=d).filter(|&j| basis.square[j] > 0.0) {
            let lasso = self.penalty.lasso.of(j, d);
            for c in 0..classes {
                let (value, slope) = (
                    x[j * width + c],
                    gradient[j * width + c] - basis.shear[j] * gradient[d * width + c],
                );
                let is_free = value != 0.0 || lasso == 0.0;
                let violation = violation(value, slope, lasso);
                if is_free || violation > 0.0 {
                    let gain = violation * basis.typical_inverse(j, curvature) * violation;
                    suspected += gain;
                    imbalance = imbalance.max(if lasso > 0.0 { violation / lasso } else { 0.0 });
                    if is_free { set.push((j, c)) } else { violators.push((gain, (j, c))) }
                }
            }
        }
        let (count, mut left_out) = (set.len().max(MIN_ADMITTED), 0.0);
        if count < violators.len() {
            violators.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0));
            left_out = violators.drain(count..).map(|violator| violator.0).sum();
        }
        set.extend(violators.iter().map(|violator| violator.1));
        set.sort_unstable();
        Selection { set, suspected, left_out, imbalance }
    }

    /// The Hessian of the working set as a matrix, if that is the cheaper way, and whether it is
    /// exact. `effort` grows with the iterations: matrices cope better with ill conditioning.
    fn dense(
        &mut self,
        x: &[f64],
        set: &[(usize, usize)],
        basis: &Basis,
        effort: f64,
    ) -> Result<Option<(DenseCurvature, bool)>> {
        let shape = self.shard.shape;
        let mut columns: Vec<u32> =
            set.iter().filter(|at| at.0 < shape.columns).map(|at| at.0 as u32).collect();
        columns.dedup();
        let size = columns.len() + 1;
        let coupling = if shape.outputs == 1 { Coupling::Shared } else { Coupling::PerPair };
        let (grams, row_ns) = (coupling.count(shape.outputs) as f64, shape.gram_row_ns(size));
        let all_rows = grams * shape.rows as f64;
        let rows = (effort * (grams * ROWS_PER_COLUMN * size as f64).max(shape.pass_ns() / row_ns))
            .max(FREE_NS / row_ns)
            .min(all_rows);
        // Columns in the working set tend to be the fuller ones.
        let column_len = (8.0 * shape.stored as f64 / shape.columns as f64).min(shape.rows as f64);
        let copy_ns = if self.transpose.get().is_none() { shape.stored as f64 } else { 0.0 };
        let by_columns_ns = copy_ns + effort * TYPICAL_SWEEPS * set.len() as f64 * column_len;
        if size * shape.outputs > MAX_DENSE_ORDER || rows * row_ns > by_columns_ns.max(1e6) {
            return Ok(None);
        }
        let exact = NEARLY_ALL * rows >= all_rows;
        let sketch = Sketch { coupling, rows: if exact { f64::INFINITY } else { rows } };
        let mut hessian = self.shard.sketch(x, basis, sketch, Some(&columns))?;
        if shape.outputs > 1 {
            hessian = laplacian(&hessian, shape.outputs, size);
        }
        let index = |&(j, c): &(usize, usize)| {
            c * size + columns.partition_point(|&column| (column as usize) < j)
        };
        Ok(Some((
            DenseCurvature::new(&hessian, &set.iter().map(index).collect::<Vec<_>>(), effort),
            exact,
        )))
    }

    /// Each row's `a` and `a / sum(a)`, class by class; with one score, its curvature and nothing.
    fn row_curvatures(&self, x: &[f64]) -> Result<(Vec<f64>, Vec<f64>)> {
        if self.shard.shape.outputs == 1 {
            return Ok((self.shard.curvature.to_vec(), Vec::new()));
        }
        let rows: Vec<_> = (0..self.shard.shape.rows as u32).map(|i| (i, 1.0)).collect();
        let (a, inverses) = self.shard.class_curvatures(x, &rows)?;
        let shares =
            a.iter().zip(inverses.iter().cycle()).map(|(a, inverse)| a * inverse).collect();
        Ok((a, shares))
    }

    /// The minimum of the model as a step from `x`, the decrease that it predicts, and the factor
    /// by which that may fall short of the gap.
    fn newton_step(
        &mut self,
        (x, gradient): (&[f64], &[f64]),
        set: &[(usize, usize)],
        basis: &Basis,
        (curvature, enough): (f64, f64),
        Tactics { effort, caution }: Tactics,
    ) -> Result<(Vec<f64>, f64, f64)> {
        let (d, width, monitor) =
            (self.shard.shape.columns, self.shard.shape.width(), self.shard.examples.monitor);
        let dense = self.dense(x, set, basis, effort)?;
        // Only the matrix is built in centred coordinates.
        let (centred, safety) = (
            dense.is_some(),
            if matches!(dense, Some((_, true))) { EXACT_SAFETY } else { INEXACT_SAFETY },
        );
        let shear = |j: usize| if centred { basis.shear[j] } else { 0.0 };
        let coordinate = |&(j, c): &(usize, usize)| {
            let (value, lasso) = (x[j * width + c], self.penalty.lasso.of(j, d));
            let gradient = gradient[j * width + c] - shear(j) * gradient[d * width + c];
            let stiffness =
                WARINESS * caution.0 * basis.reach[j] * violation(value, gradient, lasso).max(0.0);
            let floor = 1e-12 * curvature.max(1e-3) * basis.typical[j];
            Coordinate {
                start: value,
                value,
                gradient,
                ridge: self.penalty.ridge.of(j, d) + stiffness + floor,
                lasso,
            }
        };
        let mut coordinates: Vec<Coordinate> = set.iter().map(coordinate).collect();
        let classes = self.shard.shape.outputs;
        let is_whole = |&k: &usize| {
            classes > 1
                && coordinates[k].lasso > 0.0
                && set.get(k + classes - 1).is_some_and(|last| last.0 == set[k].0)
        };
        let whole_columns: &[_] =
            &(0..set.len()).filter(is_whole).map(|k| k..k + classes).collect::<Vec<_>>();
        let mut minimize = |curvature: &mut dyn Curvature| {
            Model { coordinates: &mut coordinates, whole_columns, curvature, monitor }
                .minimize(enough / safety)
        };
        let predicted = if let Some((mut dense, _)) = dense {
            minimize(&mut dense)?
        } else {
            let transpose =
                parallel::get_or_build(self.transpose, || self.shard.examples.x.transpose())?;
            let rows = self.row_curvatures(x)?;
            with_matrix!(transpose, |columns| minimize(&mut ColumnCurvature::new(
                columns, set, rows
            )))?
        };
        let mut step = vec![0.0; x.len()];
        for (&(j, c), coordinate) in set.iter().zip(&coordinates) {
            step[j * width + c] += coordinate.value - coordinate.start;
            step[d * width + c] -= shear(j) * (coordinate.value - coordinate.start);
        }
        Ok((step, predicted, safety))
    }

    /// Minimises from `x`, which it updates.
    pub fn minimize(&mut self, x: &mut Buffer<f64>, stopping: Stopping) -> Result<Outcome> {
        let (d, constant) = (self.shard.shape.columns, self.shard.examples.constant);
        // Centring moves only the intercept, so the penalty allows it only if that is free.
        let free_intercept = self.penalty.has_free_intercept();
        let basis =
            Basis::new(self.moments, constant, |j| self.penalty.ridge.of(j, d), free_intercept);
        let [mut gradient, mut next, mut next_gradient] = [(); 3].map(|()| Buffer::zeroed(x.len()));
        let (mut value, mut curvature) = self.evaluate(x, &mut gradient)?;
        ensure_finite(&[value], "The objective")?;
        let (mut iterations, mut tactics) = (0, Tactics::START);
        let (mut idle, mut least_gap) = (0, f64::INFINITY);
        loop {
            let Selection { set, suspected, left_out, imbalance } =
                self.select(x, &gradient, &basis, curvature);
            let (step, predicted, safety) = self.newton_step(
                (x, &gradient),
                &set,
                &basis,
                (curvature, stopping.goal * value),
                tactics,
            )?;
            ensure_finite(&step, "The Newton step")?;
            let gap = (safety * predicted + LEFT_OUT_SAFETY * left_out)
                .max(suspected / SUSPICION_DISCOUNT)
                / value;
            // With a Hessian that jumps, the decrement counts only if the penalty is in balance
            // too.
            let gap = if stopping.piecewise {
                gap.max(imbalance.powi(2).min(PIECEWISE_SAFETY * predicted / value))
            } else {
                gap
            };
            let end = |value, gap, iterations, status| {
                Ok(Outcome::new(value, gap, iterations, stopping.tol, status))
            };
            if iterations == stopping.max_iter {
                return end(value, gap, iterations, Status::MaxIter);
            }
            let (mut accepted, mut length) = (None, 1.0);
            for _ in 0..MAX_HALVINGS {
                next.iter_mut()
                    .zip(x.iter().zip(&step))
                    .for_each(|(next, (x, step))| *next = x + length * step);
                let trial = self.evaluate(&next, &mut next_gradient)?;
                if trial.0 <= value - 0.01 * length * predicted + ROUNDING * value {
                    accepted = Some(trial);
                    break;
                }
                // The minimum of a parabola with the model's slope, within safe limits.
                let slope = 2.0 * length * predicted;
                let share = slope / 2.0 / (trial.0 - value + slope);
                length *= if share > 0.1 { share.min(0.5) } else { 0.1 };
            }
            let Some(trial) = accepted else { return end(value, gap, iterations, Status::Stalled) };
            let agreement = (value - trial.0) / predicted;
            let progressed = trial.0 < value * (1.0 - ROUNDING) || gap < 0.5 * least_gap;
            (idle, least_gap) = (if progressed { 0 } else { idle + 1 }, least_gap.min(gap));
            std::mem::swap(x, &mut next);
            std::mem::swap(&mut gradient, &mut next_gradient);
            (value, curvature) = trial;
            iterations += 1;
            if (self.observer)(x, gap)? || gap <= stopping.goal {
                return end(value, gap, iterations, Status::Converged);
            }
            if idle >= MAX_IDLE {
                return end(value, gap, iterations, Status::Stalled);
            }
            tactics = tactics.after(agreement, length, left_out == 0.0);
        }
    }
}
