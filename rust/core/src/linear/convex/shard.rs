//! The loss summed over rows in memory, with its gradient.
//!
//! Parameters are one line per column of `X` and a last line for the intercept. A line is one
//! value, or a value for each class padded to whole vectors.

use std::ops::Range;

use super::columns::{Basis, parts};
use super::curvature::Sketch;
use super::examples::{Examples, Shape};
use super::loss::{Block, Sums};
use crate::data::{Buffer, Matrix, with_matrix};
use crate::float::Float;
use crate::optim::vectors::update;
use crate::simd::matvec::{self, Lookahead, add_products, add_rows};
use crate::simd::skinny::{SKINNY_LANES, add_gradient, add_scores};
use crate::{Result, parallel};

/// Rows handled at a time, so that the gradient finds them still in the cache.
pub(super) const MAX_BLOCK_ROWS: usize = 192;
const BLOCK_VALUES: usize = 1 << 15;
/// A number of rows that suits every register tile.
const TILE_MULTIPLE: usize = 24;
const _: () =
    assert!(MAX_BLOCK_ROWS.is_multiple_of(TILE_MULTIPLE) && MAX_BLOCK_ROWS <= matvec::MAX_ROWS);

/// Rows that can sum a loss, wherever they are. Weights are scaled to sum to 1.
pub trait Rows {
    /// The size of the data.
    fn shape(&self) -> Shape;
    /// The sums at `x`. Also sets the gradient of the loss.
    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<Sums>;
    /// The Gram matrices that `sketch` asks for, one after another, at the last `x` evaluated.
    fn grams(&mut self, x: &[f64], basis: &Basis, sketch: Sketch) -> Result<Vec<f64>>;
}

/// Rows in memory.
pub struct Shard<'a> {
    pub(super) examples: Examples<'a>,
    pub(super) shape: Shape,
    /// Each row's weighted curvature at the last evaluation, padded to whole vectors.
    pub(super) curvature: Buffer<f64>,
    /// For a loss with a kink: a line of multipliers for each row, and the smoothing.
    pub(super) multipliers: Buffer<f64>,
    pub(super) smoothing: f64,
    /// Each row's squared norm in scaled coordinates, once a sample has needed it.
    pub(super) leverage: Vec<f32>,
    /// The gradients of all parts but the first.
    partial: Vec<Buffer<f64>>,
}

/// The rows that one thread sums.
struct Part<'a> {
    rows: Range<usize>,
    curvature: &'a mut [f64],
    multipliers: &'a mut [f64],
    gradient: &'a mut [f64],
}

impl<'a> Shard<'a> {
    /// Allocates a few values for each row.
    pub fn new(examples: Examples<'a>) -> Self {
        let shape = examples.shape();
        let padded = shape.rows.next_multiple_of(SKINNY_LANES);
        let parts = parts(shape.stored, shape.rows, shape.columns);
        Self {
            examples,
            shape,
            curvature: Buffer::zeroed(padded),
            multipliers: Buffer::zeroed(if examples.loss.is_kinked() {
                padded * shape.width()
            } else {
                0
            }),
            smoothing: 1.0,
            leverage: Vec::new(),
            partial: (1..parts).map(|_| Buffer::zeroed(shape.parameters())).collect(),
        }
    }

    /// Evaluates at `x`. With `advance`, the multipliers then move to the dual variables.
    pub(super) fn sweep(&mut self, x: &[f64], gradient: &mut [f64], advance: bool) -> Result<Sums> {
        let (examples, shape, smoothing) = (self.examples, self.shape, self.smoothing);
        let part_rows = shape.rows.div_ceil(self.partial.len() + 1).next_multiple_of(SKINNY_LANES);
        let gradients = std::iter::once(&mut *gradient)
            .chain(self.partial.iter_mut().map(|buffer| &mut buffer[..]));
        let multipliers = self
            .multipliers
            .chunks_mut(part_rows * shape.width())
            .chain(std::iter::repeat_with(Default::default));
        let parts = parallel::ranges(shape.rows, part_rows)
            .zip(self.curvature.chunks_mut(part_rows))
            .zip(multipliers)
            .zip(gradients);
        let parts = parts.map(|(((rows, curvature), multipliers), gradient)| Part {
            rows,
            curvature,
            multipliers,
            gradient,
        });
        let results = parallel::map(parts, |part| {
            with_matrix!(examples.x, |matrix| part.sum(&examples, matrix, x, smoothing, advance))
        });
        let mut sums = Sums::default();
        for partial in &self.partial[..results.len() - 1] {
            update(gradient, (partial, partial), &[], |sum, part, _| sum + part);
        }
        for result in results {
            sums += result?;
        }
        Ok(sums)
    }
}

impl Part<'_> {
    fn sum<X: Float>(
        self,
        examples: &Examples,
        matrix: &Matrix<X>,
        x: &[f64],
        smoothing: f64,
        advance: bool,
    ) -> Result<Sums> {
        let shape = examples.shape();
        let width = shape.width();
        let (weights, intercept) = x.split_at(shape.columns * width);
        self.gradient.fill(0.0);
        let (gradient, intercept_gradient) = self.gradient.split_at_mut(weights.len());
        // Columns are read in runs as long as can be.
        let fitting = if matrix.is_column_major() {
            MAX_BLOCK_ROWS
        } else {
            BLOCK_VALUES / (shape.stored / shape.rows + 1)
        };
        let block_rows = fitting.clamp(1, MAX_BLOCK_ROWS).next_multiple_of(TILE_MULTIPLE);
        let (mut scores, mut duals) = (Buffer::zeroed(block_rows * width), Vec::new());
        let (mut targets, mut row_weights) = ([0.0; MAX_BLOCK_ROWS], [0.0; MAX_BLOCK_ROWS]);

        let mut sums = Sums::default();
        for (index, offset) in (0..self.rows.len()).step_by(block_rows).enumerate() {
            let rows =
                self.rows.start + offset..self.rows.end.min(self.rows.start + offset + block_rows);
            let (count, padded) = (rows.len(), rows.len().next_multiple_of(SKINNY_LANES));
            examples.fill(rows.clone(), &mut targets[..count], &mut row_weights[..count]);
            row_weights[count..padded].fill(0.0);
            let scores = &mut scores[..padded * width];
            let lines = offset * width..(offset + padded) * width;
            duals.clear();
            duals.extend(self.multipliers.get(lines.clone()).unwrap_or_default());

            let ahead = Lookahead::halves(matrix, &rows);
            if width == 1 {
                scores.fill(intercept[0]);
                add_products(matrix, rows.clone(), weights, scores, ahead[0]);
            } else {
                scores.chunks_exact_mut(width).for_each(|line| line.copy_from_slice(intercept));
                add_scores(matrix, rows.clone(), weights, &mut scores[..count * width], width);
            }
            let curvature = &mut self.curvature[offset..offset + padded];
            let (targets, weights) = (&targets[..padded], &row_weights[..padded]);
            let block = Block { scores, targets, weights, curvature, duals: &mut duals, smoothing };
            if width == 1 {
                sums += block.binary(examples.loss, examples.epsilon());
                add_rows(matrix, rows, scores, gradient, ahead[1]);
                intercept_gradient[0] +=
                    examples.constant * crate::optim::vectors::dot(scores, &[1.0; MAX_BLOCK_ROWS]);
            } else {
                sums += block.multiclass(examples.loss, shape.outputs, width);
                add_gradient(matrix, rows, &mut scores[..count * width], gradient, width);
                for line in scores.chunks_exact(width) {
                    intercept_gradient
                        .iter_mut()
                        .zip(line)
                        .for_each(|(sum, slope)| *sum += examples.constant * slope);
                }
            }
            if advance {
                self.multipliers[lines].copy_from_slice(&duals);
            }
            if index % 16 == 0 {
                examples.monitor.check()?;
            }
        }
        Ok(sums)
    }
}

impl Rows for Shard<'_> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<Sums> {
        self.sweep(x, gradient, false)
    }

    fn grams(&mut self, x: &[f64], basis: &Basis, sketch: Sketch) -> Result<Vec<f64>> {
        self.sketch(x, basis, sketch, None)
    }
}
