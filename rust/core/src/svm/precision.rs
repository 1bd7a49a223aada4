//! Packing points in the cheapest precision that is accurate enough.
//!
//! A large problem starts in `f32` unless a bound rules that out. Its residuals are then compared
//! with `f64` ones on a sample, and if they differ by half of `tol` it continues in `f64`.

use std::ops::Range;

use super::Training;
use super::dual::{Dual, Solution};
use super::kernel::{Frame, Gram, Kernel, Points, SUM_HEADROOM, Source};
use crate::error::{ensure, ensure_finite};
use crate::float::Float;
use crate::lists::keep_least;
use crate::{Error, Result};

/// Smaller training sets always use `f64`.
const MIN_SINGLE_ROWS: usize = 2000;
/// With a larger share of far points, differences in `f32` are slower than `f64`.
const MAX_FAR_SHARE: f64 = 0.05;
/// Points whose residuals are checked: this many spread evenly, and this many of the largest.
const PROBES: usize = 16;
/// Support vectors packed at a time for that check.
const PROBE_BATCH: usize = 2048;
/// Bounds and kernel values in this range have products and sums that `f32` can hold.
const SINGLE_RANGE: Range<f64> = 1e-12..1e12;
/// One term's error may be this share of `tol`; errors of many terms mostly cancel.
const TERM_SHARE: f64 = 1.0 / 16.0;
/// In `f64` it is no more than this, whatever `tol`, since pivoting goes on far below that.
const DOUBLE_TERM_ERROR: f64 = 1e-9;

/// The error allowed in a kernel value that is multiplied by coefficients up to `largest_coef`.
pub(super) fn kernel_accuracy<T: Float>(tol: f64, largest_coef: f64) -> f64 {
    let allowed = TERM_SHARE * tol;
    (if T::SINGLE { allowed } else { allowed.min(DOUBLE_TERM_ERROR) }) / largest_coef
}

pub(super) enum Packed {
    Single(Points<f32>),
    Double(Points<f64>),
}

/// Packs rows of one training set.
pub(super) struct Packer<'a> {
    pub training: Training<'a>,
    pub frame: Frame,
    /// The rows that any of its problems use.
    pub n_rows: usize,
    /// As in [`super::trainer::Workload`].
    pub first_bound: f64,
    pub largest_bound: f64,
}

impl Packer<'_> {
    pub fn pack_as<T: Float>(&self, rows: &[u32]) -> Result<Points<T>> {
        let bound = if T::SINGLE { self.first_bound } else { self.largest_bound };
        let accuracy = kernel_accuracy::<T>(self.training.settings.tol, bound);
        let points: Points<T> = self.frame.pack(self.training.x, rows, accuracy)?;
        let largest = T::of(SUM_HEADROOM * self.training.kernel.bound(points.max_half_norm()));
        ensure_finite(&[largest.f64()], "A kernel value")?;
        ensure!(
            T::SINGLE || largest.f64() > 1e-200 || largest.f64() * self.largest_bound < 1e-30,
            "The kernel's values are so small, and C so large, that their product underflows. \
             Scale X, with StandardScaler for example."
        );
        Ok(points)
    }

    /// Packs in `f32` unless the rounding of a single term would already near `tol`.
    pub fn pack(&self, rows: &[u32]) -> Result<Packed> {
        let Training { kernel, settings, .. } = self.training;
        let harmless = |value: f64| 4.0 * f32::ROUNDING * self.first_bound * value < settings.tol;
        let in_range = |value: f64| SINGLE_RANGE.contains(&value);
        let bounded = matches!(kernel, Kernel::Rbf { .. } | Kernel::Sigmoid { .. });
        if self.n_rows >= MIN_SINGLE_ROWS
            && in_range(self.first_bound)
            && (harmless(1.0) || !bounded)
        {
            match self.pack_as::<f32>(rows) {
                Ok(points) => {
                    let largest = kernel.bound(points.max_half_norm());
                    if in_range(largest) && harmless(largest) && points.far_share() <= MAX_FAR_SHARE
                    {
                        return Ok(Packed::Single(points));
                    }
                }
                Err(Error::Overflow(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Packed::Double(self.pack_as(rows)?))
    }

    /// Whether residuals computed in `f32` are within half of `tol` of the true ones.
    pub fn is_accurate(
        &self,
        points: &Points<f32>,
        dual: &Dual,
        rows: &[u32],
        solution: &Solution,
    ) -> Result<bool> {
        let Training { kernel, settings, monitor, .. } = self.training;
        let support: Vec<usize> = (0..rows.len()).filter(|&i| solution.beta[i] != 0.0).collect();
        let half_norm = |i: usize| points.half_norms[dual.points[i] as usize].f64();
        let largest = (0..rows.len()).map(half_norm).fold(0.0, f64::max);
        let allowed = settings.tol * dual.unit / 2.0;
        // Every rounding at its worst and of one sign.
        let value_error = 16.0 * f32::ROUNDING * (1.0 + largest) * kernel.bound(largest);
        let targets = f32::ROUNDING * dual.target.iter().fold(0.0, |most, t| t.abs().max(most));
        if value_error * solution.beta.iter().map(|beta| beta.abs()).sum::<f64>() + targets
            < allowed
        {
            return Ok(true);
        }

        let mut probes = support.clone();
        keep_least(&mut probes, PROBES, |&a, &b| half_norm(b).total_cmp(&half_norm(a)));
        probes.extend(support.iter().step_by(support.len().div_ceil(PROBES).max(1)));
        let mut exact: Vec<f64> = probes.iter().map(|&i| dual.target[i]).collect();
        for batch in support.chunks(PROBE_BATCH) {
            let both: Vec<u32> = probes.iter().chain(batch).map(|&i| rows[i]).collect();
            let ids: Vec<u32> = (0..both.len() as u32).collect();
            let coefs: Vec<f64> = batch.iter().map(|&i| solution.beta[i]).collect();
            let (targets, sources) = ids.split_at(probes.len());
            let points = self.pack_as::<f64>(&both)?;
            Gram::new(Source::Points(&points), monitor)
                .subtract(sources, &coefs, targets, &mut exact)?;
        }
        let error = probes
            .iter()
            .zip(exact)
            .map(|(&i, exact)| (exact - solution.residual[i]).abs())
            .fold(0.0, f64::max);
        Ok(error <= allowed)
    }
}
