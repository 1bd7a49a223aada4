//! A training set, and the checks that every fit of it begins with.

use super::{Kernel, Settings};
use crate::data::AnyMatrix;
use crate::error::ensure;
use crate::monitor::Monitor;
use crate::{Result, parallel};

/// Stands in for an infinite C.
pub(super) const HARD_MARGIN: f64 = 1e100;

/// What every kernel fit needs.
#[derive(Clone, Copy)]
pub struct Training<'a> {
    /// The points, or their kernel matrix if the kernel is precomputed.
    pub x: &'a AnyMatrix<'a>,
    /// A non-negative weight for each row.
    pub weights: &'a [f64],
    /// The kernel.
    pub kernel: Kernel,
    /// The solver's options.
    pub settings: Settings,
    /// The limit on threads.
    pub threads: usize,
    /// The link to the caller.
    pub monitor: &'a Monitor<'a>,
}

impl Training<'_> {
    /// Checks the data and the weights, then runs `job` on as many threads as it deserves.
    pub(crate) fn run<R: Send>(&self, job: impl FnOnce() -> Result<R> + Send) -> Result<R> {
        let (n, d) = (self.x.n_rows(), self.x.n_cols());
        ensure!(n > 0 && d > 0, "Found array with shape ({n}, {d}), but X may not be empty.");
        ensure!(self.weights.len() == n, "sample_weight and X have incompatible shapes.");
        ensure!(
            self.weights.iter().all(|weight| (0.0..f64::INFINITY).contains(weight)),
            "A sample weight times its class weight is negative, NaN or infinite."
        );
        ensure!(
            self.weights.iter().any(|&weight| weight > 0.0),
            "Invalid input - all samples have zero or negative weights."
        );
        ensure!(
            self.kernel != Kernel::Precomputed || (n == d && !self.x.is_sparse()),
            "Precomputed matrix must be a dense square matrix. Input is a {n}x{d} matrix."
        );
        let estimated_ns = n as f64 * (0.2 * n as f64 + 0.004 * self.x.n_stored() as f64);
        parallel::run(self.threads, estimated_ns, self.monitor, || {
            self.x.check_finite().and_then(|()| job())
        })
    }

    /// The bound on a row's coefficient. An infinite C asks for a hard margin.
    pub(crate) fn bound(&self, row: u32, c: f64) -> f64 {
        (c * self.weights[row as usize]).min(if c.is_finite() { f64::MAX } else { HARD_MARGIN })
    }
}
