//! Kernel support vector machines.
//!
//! Each formulation states its problem as a [`dual::Dual`]. `trainer` packs the points and hands
//! it to [`smo`], which reads kernel values through [`kernel`].

pub mod classify;
pub mod dual;
pub mod gamma;
pub mod kernel;
mod machine;
mod output;
mod pair;
mod precision;
pub mod predict;
mod primal;
mod probability;
pub mod regress;
pub mod smo;
mod trainer;
mod training;

pub use kernel::Kernel;
pub use training::Training;

use crate::monitor::Status;

/// The solver's options.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The largest KKT violation at which a fit may stop.
    pub tol: f64,
    /// The ceiling on all kernel caches together.
    pub cache_bytes: f64,
    /// Whether to set aside variables that seem settled at a bound.
    pub shrinking: bool,
    /// The limit on steps for each two-class problem.
    pub max_steps: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { tol: 1e-3, cache_bytes: 200e6, shrinking: true, max_steps: None }
    }
}

/// A model to start from, as in [`Fit`]. Whatever of it does not fit the problem is ignored.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    /// The rows that were support vectors.
    pub support: &'a [i32],
    /// Their coefficients.
    pub dual_coef: &'a [f64],
}

impl Start<'_> {
    /// The column of `dual_coef` for each of `n` rows.
    fn columns(&self, n: usize) -> Vec<Option<u32>> {
        let mut columns = vec![None; n];
        for (column, &row) in (0..).zip(self.support).filter(|entry| (*entry.1 as usize) < n) {
            columns[row as usize] = Some(column);
        }
        columns
    }

    fn coefficient(&self, row: usize, column: Option<u32>) -> f64 {
        let entry = column
            .and_then(|column| self.dual_coef.get(row * self.support.len() + column as usize));
        entry.copied().unwrap_or(0.0)
    }
}

/// A fitted machine, in the layout and signs of scikit-learn's public attributes.
#[derive(Clone, Debug)]
pub struct Fit {
    /// The rows that are support vectors, grouped by class.
    pub support: Vec<i32>,
    /// Support vectors in each class; one entry for a regression.
    pub n_support: Vec<i32>,
    /// `max(classes - 1, 1)` rows of one coefficient per support vector.
    pub dual_coef: Vec<f64>,
    /// One intercept per pair of classes.
    pub intercept: Vec<f64>,
    /// For a linear kernel, one row of weights per pair, unless that would dwarf the data.
    pub coef: Option<Vec<f64>>,
    /// Platt's `(A, B)` for each pair, if they were asked for.
    pub sigmoids: Vec<(f64, f64)>,
    /// Solver steps for each pair.
    pub steps: Vec<u64>,
    /// The worst ending among the pairs.
    pub status: Status,
    /// The largest KKT violation left.
    pub violation: f64,
    /// Whether `f32` kernel values proved accurate enough for this model.
    pub single_precision: bool,
}
