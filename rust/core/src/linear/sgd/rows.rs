//! Rows as a step wants them: prefetched, and either sparse or a whole number of vectors.

use crate::data::{Matrix, Row};
use crate::float::Float;
use crate::simd::{lanes, prefetch_span};

/// Bytes requested ahead of the step in hand: enough to cover the latency of memory.
const BYTES_AHEAD: usize = 6144;

pub(super) struct Rows<'a, T: Float> {
    pub x: &'a Matrix<'a, T>,
    /// The length of a weight vector: the columns, rounded up to whole vectors for dense rows.
    pub width: usize,
    /// The last dense values and some zeros, for rows whose padding would overrun the matrix.
    tail: Vec<T>,
    tail_start: usize,
    /// How many steps ahead to prefetch.
    pub lookahead: usize,
    /// The squared norm of each row, where steps need it; otherwise empty.
    pub squares: Vec<f64>,
}

impl<'a, T: Float> Rows<'a, T> {
    pub fn new(x: &'a Matrix<'a, T>, needs_squares: bool) -> Self {
        let (values, d) = (x.values(), x.n_cols());
        let width = if x.is_sparse() { d } else { d.next_multiple_of(lanes::<T>()) };
        let tail_start = values.len().saturating_sub(width);
        let mut tail = Vec::new();
        if width > d {
            tail.extend(&values[tail_start..]);
            tail.resize(2 * width, T::ZERO);
        }
        let row_bytes = size_of_val(values) / x.n_rows() + 1;
        Self {
            x,
            width,
            tail,
            tail_start,
            lookahead: (BYTES_AHEAD / row_bytes).clamp(1, 16),
            squares: if needs_squares || x.is_sparse() { x.squared_norms() } else { Vec::new() },
        }
    }

    /// Prefetches all that a step will read of row `soon`, and where to find row `later`.
    #[inline(always)]
    pub fn prefetch(&self, soon: usize, later: usize) {
        if self.x.is_sparse() {
            self.x.prefetch_row(soon, later);
        } else {
            prefetch_span(self.x.values(), soon * self.x.n_cols(), self.width);
        }
    }

    /// Row `i`. A dense row runs on into finite values that are not its own.
    #[inline(always)]
    pub fn get(&self, i: usize) -> Row<'_, T> {
        if self.x.is_sparse() {
            return self.x.row(i);
        }
        let start = i * self.x.n_cols();
        Row::Dense(match self.x.values().get(start..start + self.width) {
            Some(values) => values,
            None => &self.tail[start - self.tail_start..][..self.width],
        })
    }
}
