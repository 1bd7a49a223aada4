//! When rounds turn from SMO to pivoting, and when rounding leaves nothing more to gain.

use super::Solver;
use crate::Result;
use crate::error::ensure_finite;
use crate::float::Float;
use crate::monitor::Status;
use crate::svm::Settings;
use crate::svm::dual::Pivoting;
use crate::svm::kernel::Kernel;

/// SMO needs a few steps per variable on a well-conditioned problem. At a low rank pivoting is
/// so cheap that it is tried sooner.
const HEALTHY_STEPS: u64 = 30;
/// The most free variables to pivot on; the block and the factor then take about 130 MB.
const MAX_BASIS: usize = 2560;
/// The fewest violators offered to the basis in a round.
pub(super) const MIN_CANDIDATES: usize = 192;
/// The factor on the tolerance while pivoting.
const PIVOT_REFINEMENT: f64 = 1e-6;
/// Rounds of pivoting with no new best objective, before rounding is taken to be the limit.
const MAX_IDLE_ROUNDS: u32 = 8;
/// Residuals whose rounding error is this many tolerances prove nothing.
const MAX_NOISE: f64 = 30.0;
/// A violation within this many rounding errors is as small as it will get.
const GAP_WITHIN_NOISE: f64 = 100.0;
/// Rounds between looks at whether to pivot, since counting the free variables takes a sweep.
const REVIEW_PERIOD: u64 = 8;
/// Unfinished SMO has about this many free variables for each that the solution has.
const BASIS_OVERCOUNT: f64 = 1.3;

/// How a round solves its block.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Smo,
    /// Pivoting, with the best objective so far and the rounds since.
    Pivot {
        best: f64,
        idle: u32,
    },
    /// SMO to the end, since pivoting failed or would be too large.
    SmoOnly,
}

/// The time of an SMO step on a set of this size, in nanoseconds.
fn step_ns(size: usize) -> f64 {
    100.0 + 0.6 * size as f64
}

/// The time to pivot to a basis of this size.
fn pivoting_ns(basis: f64) -> f64 {
    0.25 * basis.powi(3)
}

impl<T: Float> Solver<'_, '_, T> {
    /// Sets the method and the tolerance for the next round, or returns how the solve ends.
    /// `gap` is the violation before the last round, in which `moved` variables moved.
    pub(super) fn review(&mut self, round: u64, gap: f64, moved: usize) -> Result<Option<Status>> {
        match self.method {
            Method::Smo
                if moved == 0
                    || self.dual.pivoting == Pivoting::AtOnce
                    || self.pivoting_is_cheaper(round) =>
            {
                if T::SINGLE || self.dual.pivoting == Pivoting::Never {
                    return Ok(Some(Status::Stalled));
                }
                self.method = Method::Pivot { best: f64::INFINITY, idle: 0 };
                self.unshrink()?;
                self.set.members = self.free_variables().take(MAX_BASIS).collect();
            }
            Method::Pivot { best, idle } => {
                let ((objective, noise), asked) = (self.objective_and_noise(), self.settings.tol);
                ensure_finite(&[objective, noise], "The dual objective")?;
                let idle = if objective < best { 0 } else { idle + 1 };
                self.method = Method::Pivot { best: best.min(objective), idle };
                // Exact steps make a finer tolerance cheap, and a hard margin needs one. A
                // tolerance below the rounding in the residuals is met by reaching that.
                self.tol = (PIVOT_REFINEMENT * asked).max(noise.min(self.loosest_tol()));
                if idle >= MAX_IDLE_ROUNDS && gap <= (GAP_WITHIN_NOISE * noise).max(asked) {
                    return Ok(Some(if gap <= asked {
                        self.status_within_tol()
                    } else {
                        Status::Stalled
                    }));
                }
                if idle >= MAX_IDLE_ROUNDS || self.set.free(&self.state).len() > MAX_BASIS {
                    (self.method, self.tol) = (Method::SmoOnly, asked);
                    self.active_set_changed();
                }
            }
            Method::SmoOnly if moved == 0 => return Ok(Some(Status::Stalled)),
            Method::Smo | Method::SmoOnly => {}
        }
        Ok(None)
    }

    /// How a solve ends whose violation is small enough.
    pub(super) fn status_within_tol(&self) -> Status {
        let unsure =
            self.is_pivoting() && self.objective_and_noise().1 > MAX_NOISE * self.loosest_tol();
        if unsure { Status::Stalled } else { Status::Converged }
    }

    fn loosest_tol(&self) -> f64 {
        self.settings.tol.max(Settings::default().tol * self.dual.unit)
    }

    pub(super) fn is_pivoting(&self) -> bool {
        matches!(self.method, Method::Pivot { .. })
    }

    /// Whether SMO, past a healthy number of steps, has cost as much as pivoting is likely to.
    fn pivoting_is_cheaper(&self, rounds: u64) -> bool {
        let healthy = if self.gram.rank() < MIN_CANDIDATES as f64 {
            HEALTHY_STEPS / 3
        } else {
            HEALTHY_STEPS
        };
        if self.steps < healthy * self.dual.points.len() as u64
            || !rounds.is_multiple_of(REVIEW_PERIOD)
        {
            return false;
        }
        let basis = (self.free_variables().count() as f64).min(self.gram.rank());
        step_ns(self.set.members.len()) * self.steps as f64
            > pivoting_ns(basis.min(MAX_BASIS as f64))
            && basis < BASIS_OVERCOUNT * MAX_BASIS as f64
            && !matches!(self.gram.kernel(), Kernel::Sigmoid { .. })
    }

    /// The objective, and the size of the rounding error in a residual. Nothing may be shrunk.
    fn objective_and_noise(&self) -> (f64, f64) {
        let (mut objective, mut squares, mut largest, mut target) = (0.0, 0.0, 0.0_f64, 0.0_f64);
        for position in 0..self.state.len() {
            let (variable, id) = (self.state.variable(position as u32), self.state.ids[position]);
            let own_target = self.dual.target[id as usize];
            objective += self.dual.epsilon * variable.beta.abs()
                - variable.beta * (own_target + self.state.residual[position]) / 2.0;
            let diagonal = self.gram.diagonal_bound(self.state.points[position]);
            squares += variable.beta * diagonal * variable.beta;
            if variable.is_free() {
                (largest, target) = (largest.max(diagonal), target.max(own_target.abs()));
            }
        }
        (objective, 8.0 * f64::EPSILON * (largest.sqrt() * squares.sqrt() + target))
    }
}
