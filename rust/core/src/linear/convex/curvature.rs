//! The Hessian of the loss, as weighted Gram matrices of sampled rows.
//!
//! With many classes, a row's Hessian in its scores is `diag(a) - a a' / sum(a)`: the Laplacian of
//! a graph on the classes with edges `a_c a_e / sum(a)`. Each edge gets its own Gram matrix and
//! its own sample, so the sum stays positive semi-definite and rare classes are not crowded out.

use super::columns::Basis;
use super::gram::Gatherer;
use super::loss::{Block, Loss};
use super::sampling::sample;
use super::shard::{MAX_BLOCK_ROWS, Shard};
use crate::data::{Buffer, Row, with_matrix, zeroed};
use crate::float::Float;
use crate::linalg::{TINY, mirror};
use crate::lists::{pairs, stripes};
use crate::simd::skinny::SKINNY_LANES;
use crate::simd::*;
use crate::{Result, parallel};

/// A single Gram matrix is summed in up to this many parts, of at least this many values each.
const MAX_PARTS: usize = 8;
const MIN_PART_VALUES: usize = 1 << 15;
/// The most sums that the parts keep together. Only a matrix up to `SMALL_GRAM` is left whole.
const MAX_PART_SUMS: usize = 1 << 21;
const SMALL_GRAM: usize = 64;
/// The most scores kept for the rows from which the classes' samples are drawn.
const MAX_POOL_SCORES: usize = 1 << 21;

/// How the classes are treated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coupling {
    /// One matrix, weighted by the trace of each row's curvature. With one score it is everything.
    Shared,
    /// One for each class, which leaves out the blocks between classes.
    PerClass,
    /// One for each pair of classes.
    PerPair,
}

impl Coupling {
    /// The number of matrices.
    pub fn count(self, classes: usize) -> usize {
        match self {
            Self::Shared => 1,
            Self::PerClass => classes,
            Self::PerPair => classes * (classes - 1) / 2,
        }
    }
}

/// A request for Gram matrices.
#[derive(Clone, Copy, Debug)]
pub struct Sketch {
    /// Which matrices.
    pub coupling: Coupling,
    /// About how many rows to spend on them all; infinite for exact ones.
    pub rows: f64,
}

impl Shard<'_> {
    /// Finds each row's squared norm with the columns centred and scaled. Sampling by it finds
    /// the rows that hold rare columns and extreme values.
    fn measure_leverage(&mut self, basis: &Basis) -> Result<()> {
        let d = self.shape.columns;
        let centre: Vec<f64> = if basis.pivot == d { basis.shear.clone() } else { vec![0.0; d] };
        let scale: Vec<f64> =
            (0..d).map(|j| 1.0 / (basis.square[j] + basis.ridge[j] + TINY)).collect();
        let origin: f64 = (0..d).map(|j| centre[j] * scale[j] * centre[j]).sum();
        let grain = parallel::grain(self.shape.pass_ns() / self.shape.rows as f64 / 8.0);
        self.leverage = zeroed(self.curvature.len());
        parallel::for_chunks(
            &mut self.leverage[..self.shape.rows],
            grain,
            || (),
            |(), start, leverage| {
                with_matrix!(self.examples.x, |x| {
                    let mut scratch = Vec::new();
                    dispatch!(|simd| for (i, leverage) in (start..).zip(&mut *leverage) {
                        let norm =
                            scaled_norm(simd, x.read_row(i, &mut scratch), &centre, &scale, origin);
                        *leverage = 1.0 + norm.clamp(0.0, 1e30) as f32;
                    })
                });
                Ok(())
            },
        )
    }

    /// The `a` of each of `rows`, class by class, and each row's `1 / sum(a)`. Both are padded to
    /// whole vectors.
    pub(super) fn class_curvatures(
        &self,
        x: &[f64],
        rows: &[(u32, f64)],
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let (examples, width, classes) = (&self.examples, self.shape.width(), self.shape.outputs);
        let (weights, intercept) = x.split_at(self.shape.columns * width);
        let stride = rows.len().next_multiple_of(SKINNY_LANES);
        let (mut a, mut inverses) = (zeroed(classes * stride), zeroed(stride));
        let parts = stripes(a.chunks_mut(stride.max(1)), MAX_BLOCK_ROWS);
        let mut tasks: Vec<_> = rows
            .chunks(MAX_BLOCK_ROWS)
            .zip(inverses.chunks_mut(MAX_BLOCK_ROWS))
            .zip(parts)
            .collect();
        parallel::for_chunks(
            &mut tasks,
            1,
            || Buffer::zeroed(MAX_BLOCK_ROWS * width),
            |scores, _, task| {
                let ((rows, inverses), parts) = &mut task[0];
                let padded = inverses.len();
                let scores = &mut scores[..padded * width];
                scores.fill(0.0);
                let (mut targets, mut duals) = (vec![0.0; padded], vec![0.0; scores.len()]);
                for (r, (line, &(i, _))) in scores.chunks_exact_mut(width).zip(*rows).enumerate() {
                    let i = i as usize;
                    line.copy_from_slice(intercept);
                    with_matrix!(examples.x, |matrix| {
                        if let Some(soon) = rows.get(r + 6).filter(|_| !matrix.is_column_major()) {
                            prefetch(matrix.row(soon.0 as usize).values());
                        }
                        skinny::add_scores(matrix, i..i + 1, weights, line, width);
                    });
                    targets[r] = examples.target(i);
                    if let Some(own) = self.multipliers.get(i * width..(i + 1) * width) {
                        duals[r * width..][..width].copy_from_slice(own);
                    }
                }
                let (weights, curvature) = (&vec![1.0; padded], &mut vec![0.0; padded]);
                let block = Block {
                    scores,
                    targets: &targets,
                    weights,
                    curvature,
                    duals: &mut duals,
                    smoothing: self.smoothing,
                };
                block.multiclass(examples.loss, classes, width);
                // The slopes are the dual variables less the label's indicator.
                for (r, (line, &(i, factor))) in
                    scores.chunks_exact_mut(width).zip(*rows).enumerate()
                {
                    let (weight, mut sum) = (factor * examples.weight(i as usize), 0.0);
                    line[targets[r] as usize] += 1.0;
                    for (part, &dual) in parts.iter_mut().zip(&*line) {
                        let is_smooth = examples.loss == Loss::Multinomial;
                        part[r] = weight
                            * if is_smooth { dual } else { f64::from(dual > 0.0) / self.smoothing };
                        sum += part[r];
                    }
                    inverses[r] = 1.0 / f64::max(sum, f64::MIN_POSITIVE);
                }
                examples.monitor.check()
            },
        )?;
        Ok((a, inverses))
    }

    /// The Gram matrices, in full and one after another. Chosen `columns` need the intercept as
    /// the basis's pivot, or a basis that is not centred.
    pub(super) fn sketch(
        &mut self,
        x: &[f64],
        basis: &Basis,
        sketch: Sketch,
        columns: Option<&[u32]>,
    ) -> Result<Vec<f64>> {
        let (n, classes, width) = (self.shape.rows, self.shape.outputs, self.shape.width());
        let count = sketch.coupling.count(classes);
        if sketch.rows < (n * count) as f64 && self.leverage.is_empty() {
            self.measure_leverage(basis)?;
        }
        let limit = if width > 1 && sketch.rows.is_finite() {
            (MAX_POOL_SCORES / width) as f64
        } else {
            f64::INFINITY
        };
        let mut pool = sample(&self.curvature, &self.leverage, sketch.rows.min(limit));
        let gatherer = Gatherer::new(self, basis, columns);
        let size = gatherer.size();
        let gram = |rows: &[(u32, f64)], out: &mut [f64]| {
            with_matrix!(self.examples.x, |x| gatherer.gram(x, rows, self, out))
        };

        let mut grams: Vec<f64>;
        if sketch.coupling == Coupling::Shared {
            pool.iter_mut().for_each(|(i, weight)| *weight *= self.curvature[*i as usize]);
            let parts = (pool.len() * size / MIN_PART_VALUES)
                .min(pool.len() / size)
                .min(MAX_PART_SUMS / (size * size));
            let part_rows = pool
                .len()
                .div_ceil(
                    1 << parts.clamp(if size > SMALL_GRAM { 2 } else { 1 }, MAX_PARTS).ilog2(),
                )
                .max(1);
            let mut parts = parallel::map(pool.chunks(part_rows), |rows| {
                let mut part = zeroed(size * size);
                gram(rows, &mut part).map(|()| part)
            });
            grams = parts.pop().unwrap_or_else(|| Ok(zeroed(size * size)))?;
            for part in parts {
                grams.iter_mut().zip(part?).for_each(|(sum, value)| *sum += value);
            }
        } else {
            let (a, inverses) = self.class_curvatures(x, &pool)?;
            let stride = a.len() / classes;
            let mut leverage: Vec<f32> = pool
                .iter()
                .map(|row| self.leverage.get(row.0 as usize).map_or(1.0, |&l| l))
                .collect();
            let whole: f64 = pool
                .iter()
                .zip(&leverage)
                .map(|(&(i, factor), &l)| factor * self.curvature[i as usize] * f64::from(l))
                .sum();
            leverage.resize(stride, 0.0);
            let pairs: Vec<_> = pairs(classes).take(count).collect();
            grams = zeroed(count * size * size);
            parallel::for_chunks(
                &mut grams,
                size * size,
                || (),
                |(), start, out| {
                    let index = start / (size * size);
                    let (c, e) = if sketch.coupling == Coupling::PerPair {
                        pairs[index]
                    } else {
                        (index, index)
                    };
                    let shares =
                        a[e * stride..].iter().zip(&inverses).map(|(a, inverse)| a * inverse);
                    let weights: Vec<f64> = shares
                        .zip(&a[c * stride..])
                        .map(|(share, a)| a * if c == e { 1.0 - share } else { share })
                        .collect();
                    // Half of the rows are shared out evenly, and half by weight.
                    let share = 0.5 / count as f64
                        + (dispatch!(|simd| vector::dot(simd, &leverage, &weights)) / whole)
                            .min(0.5);
                    let chosen = sample(&weights, &leverage, sketch.rows * share);
                    let rows: Vec<_> = chosen
                        .iter()
                        .map(|&(r, factor)| (pool[r as usize].0, factor * weights[r as usize]))
                        .collect();
                    gram(&rows, out)
                },
            )?;
        }
        parallel::map(grams.chunks_mut(size * size), |gram| mirror(gram, size));
        Ok(grams)
    }
}

/// The sum of `scale (value - centre)^2`; `origin` is that of a row of zeros.
#[inline(always)]
fn scaled_norm<X: Float, S: Simd>(
    simd: S,
    row: Row<X>,
    centre: &[f64],
    scale: &[f64],
    origin: f64,
) -> f64 {
    let (lanes, d) = (Vector::<f64, S>::LEN, scale.len());
    match row {
        Row::Dense(values) if d >= lanes => {
            let mut sum = splat(simd, 0.0);
            // The last vector may count a few columns twice, which does no harm.
            for at in (0..d).step_by(lanes) {
                let at = at.min(d - lanes);
                let offset = load_as::<f64, X, S>(simd, values, at) - load(simd, centre, at);
                sum = (offset * offset).mul_add(load(simd, scale, at), sum);
            }
            sum.reduce_sum()
        }
        _ => {
            let mut sum = origin;
            row.for_each(|j, value| {
                sum += value.f64() * scale[j] * (value.f64() - 2.0 * centre[j])
            });
            sum
        }
    }
}

/// The Hessian over all classes, from the matrices of [`Coupling::PerPair`]: entry `j` of class
/// `c` has index `c * size + j`.
pub(super) fn laplacian(grams: &[f64], classes: usize, size: usize) -> Vec<f64> {
    let order = classes * size;
    let mut hessian: Vec<f64> = zeroed(order * order);
    dispatch!(|simd| for ((c, e), gram) in pairs(classes).zip(grams.chunks_exact(size * size)) {
        for (row, column, sign) in [(c, c, 1.0), (e, e, 1.0), (c, e, -1.0), (e, c, -1.0)] {
            for (j, line) in gram.chunks_exact(size).enumerate() {
                vector::axpy(
                    simd,
                    sign,
                    line,
                    &mut hessian[(row * size + j) * order + column * size..],
                );
            }
        }
    });
    hessian
}
