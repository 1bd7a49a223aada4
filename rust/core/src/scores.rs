//! `X W' + b` for a block of rows: the one product behind every linear prediction.

use std::ops::Range;

use crate::data::{Buffer, Matrix};
use crate::float::Float;
use crate::simd::dispatch;
use crate::simd::matvec::{Lookahead, add_products};
use crate::simd::tile::{dense_products, panel_width, transpose};
use crate::simd::vector::axpy;

/// From this many outputs on, turning dense rows into a panel beats one dot product per output.
const PANEL_OUTPUTS: usize = 3;
/// Columns in a panel at a time, so that it stays in the first-level cache.
const PANEL_DEPTH: usize = 96;

/// Computes blocks of scores from coefficients that it only borrows.
pub(crate) struct Scorer<'a, T> {
    /// One row of coefficients per output.
    coef: &'a [T],
    intercept: &'a [f64],
    table: Buffer<T>,
    products: Buffer<T>,
}

impl<'a, T: Float> Scorer<'a, T> {
    pub fn new(coef: &'a [T], intercept: &'a [f64]) -> Self {
        Self { coef, intercept, table: Buffer::default(), products: Buffer::default() }
    }

    /// Fills one equal line of `scores` per output. A NaN or infinity in a row spoils its scores.
    pub fn score<X: Float>(&mut self, x: &Matrix<X>, rows: Range<usize>, scores: &mut [f64]) {
        let (stride, d) = (scores.len() / self.intercept.len(), x.n_cols());
        for (scores, &intercept) in scores.chunks_exact_mut(stride).zip(self.intercept) {
            scores.fill(intercept);
        }
        if self.intercept.len() >= PANEL_OUTPUTS && !x.is_sparse() {
            return self.add_by_panels(x, rows, scores);
        }
        for (scores, w) in scores.chunks_exact_mut(stride).zip(self.coef.chunks_exact(d)) {
            add_products(x, rows.clone(), w, scores, Lookahead::single::<T, X>(x, &rows));
        }
    }

    fn add_by_panels<X: Float>(&mut self, x: &Matrix<X>, rows: Range<usize>, scores: &mut [f64]) {
        let (stride, d, width) =
            (scores.len() / self.intercept.len(), x.n_cols(), panel_width::<T>());
        let outputs: Vec<u32> = (0..self.intercept.len() as u32).collect();
        let ids: Vec<u32> = (rows.start as u32..rows.end as u32).collect();
        self.products.reshape(outputs.len() * width);
        for (panel, ids) in ids.chunks(width).enumerate() {
            for columns in crate::parallel::ranges(d, PANEL_DEPTH) {
                self.table.reshape(columns.len() * width);
                if x.is_column_major() {
                    for (line, j) in self.table.chunks_exact_mut(width).zip(columns.clone()) {
                        let values = &x.values()[j * x.n_rows() + ids[0] as usize..][..ids.len()];
                        line.iter_mut().zip(values).for_each(|(to, from)| *to = from.cast());
                    }
                } else {
                    let values = (&x.values()[columns.start..], d);
                    transpose(values, ids, columns.len(), (&mut self.table, width));
                }
                let coef = &self.coef[columns.start..];
                dense_products(coef, d, &outputs, (&self.table, ids.len()), &mut self.products[..]);
                dispatch!(|simd| {
                    for (output, sums) in self.products.chunks_exact(width).enumerate() {
                        let scores = &mut scores[output * stride + panel * width..];
                        axpy(simd, 1.0, &sums[..ids.len()], scores);
                    }
                })
            }
        }
    }
}
