//! The rows of a problem with their targets and weights, and what it costs to read them.

use std::ops::Range;

use super::gram;
use super::loss::Loss;
use crate::data::AnyMatrix;
use crate::monitor::Monitor;
use crate::simd::dispatch;
use crate::simd::skinny::SKINNY_LANES;

/// The size of a problem's data.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Rows.
    pub rows: usize,
    /// Columns, without the intercept's.
    pub columns: usize,
    /// Stored values.
    pub stored: usize,
    /// Whether they are stored sparsely.
    pub sparse: bool,
    /// Scores for each row.
    pub outputs: usize,
}

impl Shape {
    /// The length of a line of parameters.
    pub fn width(self) -> usize {
        if self.outputs == 1 { 1 } else { self.outputs.next_multiple_of(SKINNY_LANES) }
    }

    /// The number of parameters, padding included.
    pub fn parameters(self) -> usize {
        (self.columns + 1) * self.width()
    }

    /// The rough time of one evaluation on one thread, in nanoseconds.
    pub fn pass_ns(self) -> f64 {
        let width = self.width() as f64;
        let per_value = if self.sparse { 1.0 + 0.2 * width } else { 0.25 + 0.04 * width };
        per_value * self.stored as f64
            + (3.0 + width) * self.rows as f64
            + 10.0 * self.parameters() as f64
    }

    /// The rough time to add one row to a Gram matrix of this size.
    pub(super) fn gram_row_ns(self, size: usize) -> f64 {
        let dense = gram::dense_row_ns(size as f64);
        let sparse = gram::sparse_row_ns(self.stored as f64 / self.rows as f64);
        if self.sparse { dense.min(sparse) } else { dense }
    }
}

/// What each row's scores are compared with.
#[derive(Clone, Copy)]
pub enum Targets<'a> {
    /// Class indices, with a weight for each class. A loss of one score has a positive class.
    #[allow(missing_docs)]
    Classes { labels: &'a [i64], class_weights: &'a [f64], positive: i64 },
    /// Real values, and the error that costs nothing.
    #[allow(missing_docs)]
    Values { values: &'a [f64], epsilon: f64 },
}

/// Rows with their targets and weights.
#[derive(Clone, Copy)]
pub struct Examples<'a> {
    /// The rows.
    pub x: &'a AnyMatrix<'a>,
    /// Their targets.
    pub targets: Targets<'a>,
    /// Their weights, if not all are 1.
    pub weights: Option<&'a [f64]>,
    /// The factor that makes the weights, with the classes', sum to 1.
    pub unit: f64,
    /// The value of the intercept's column: 1, or 0 for no intercept.
    pub constant: f64,
    /// The loss.
    pub loss: Loss,
    /// The link to the caller.
    pub monitor: &'a Monitor<'a>,
}

impl Examples<'_> {
    /// The size of the data.
    pub fn shape(&self) -> Shape {
        let outputs = match self.targets {
            Targets::Classes { class_weights, .. } if self.loss.is_multiclass() => {
                class_weights.len()
            }
            _ => 1,
        };
        let x = self.x;
        Shape {
            rows: x.n_rows(),
            columns: x.n_cols(),
            stored: x.n_stored(),
            sparse: x.is_sparse(),
            outputs,
        }
    }

    #[inline(always)]
    pub(super) fn weight(&self, i: usize) -> f64 {
        let own = self.weights.map_or(1.0, |weights| weights[i]) * self.unit;
        match self.targets {
            Targets::Classes { labels, class_weights, .. } => {
                own * class_weights[labels[i] as usize]
            }
            Targets::Values { .. } => own,
        }
    }

    #[inline(always)]
    pub(super) fn target(&self, i: usize) -> f64 {
        match self.targets {
            Targets::Classes { labels, .. } if self.loss.is_multiclass() => labels[i] as f64,
            Targets::Classes { labels, positive, .. } => {
                f64::from(2 * i32::from(labels[i] == positive) - 1)
            }
            Targets::Values { values, .. } => values[i],
        }
    }

    /// [`Self::target`] and [`Self::weight`] of a block of rows, by vectors.
    pub(super) fn fill(&self, rows: Range<usize>, targets: &mut [f64], weights: &mut [f64]) {
        dispatch!(|_simd| {
            match self.weights {
                Some(own) => map_into(weights, &own[rows.clone()], |own| own * self.unit),
                None => weights.fill(self.unit),
            }
            let (labels, class_weights, positive) = match self.targets {
                Targets::Values { values, .. } => return targets.copy_from_slice(&values[rows]),
                Targets::Classes { labels, class_weights, positive } => {
                    (&labels[rows], class_weights, positive)
                }
            };
            if self.loss.is_multiclass() {
                map_into(targets, labels, |label| label as f64);
            } else {
                map_into(targets, labels, |label| if label == positive { 1.0 } else { -1.0 });
            }
            if class_weights.iter().any(|&weight| weight != 1.0) {
                weights.iter_mut().zip(labels).for_each(|(w, &c)| *w *= class_weights[c as usize]);
            }
        })
    }

    /// A regression's epsilon.
    pub(super) fn epsilon(&self) -> Option<f64> {
        match self.targets {
            Targets::Classes { .. } => None,
            Targets::Values { epsilon, .. } => Some(epsilon),
        }
    }
}

#[inline(always)]
fn map_into<T: Copy>(out: &mut [f64], values: &[T], f: impl Fn(T) -> f64) {
    out.iter_mut().zip(values).for_each(|(out, &value)| *out = f(value));
}
