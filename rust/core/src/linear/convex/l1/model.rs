//! A quadratic model plus the L1 penalty, minimised over a working set.
//!
//! Coordinate descent finds which coordinates are zero. On collinear columns it then crawls, so it
//! alternates with a Newton step on the others, with their signs held.

use std::ops::Range;

use crate::Result;
use crate::monitor::Monitor;

/// The most rounds of descent and Newton step.
const MAX_ROUNDS: usize = 200;
/// Rounds in a row that a sign may cut short, when the whole decrease is wanted.
const MAX_BLOCKED: usize = 8;
/// Coordinates prefetched ahead.
const LOOKAHEAD: usize = 2;
/// A gain below this share of the decrease is not worth pursuing.
const NEGLIGIBLE_GAIN: f64 = 0.1;

/// The product of the loss's Hessian with a step that is built one coordinate at a time.
pub(super) trait Curvature {
    /// A coordinate's diagonal entry.
    fn diagonal(&self, k: usize) -> f64;
    /// Entry `k` of the Hessian times the step.
    fn product(&self, k: usize) -> f64;
    /// Adds `change` to coordinate `k` of the step.
    fn advance(&mut self, k: usize, change: f64);
    /// Asks for what a step along coordinate `k` will read, if the hardware cannot foresee it.
    fn prefetch(&self, _k: usize) {}
    /// The sweeps that cost about as much as [`Self::solve`] on this many coordinates.
    fn sweeps_per_solve(&self, face: usize) -> usize;
    /// The most solves that are worth making without a sweep between.
    fn solves_in_a_row(&self) -> usize;
    /// Solves `(Hessian + diag(ridge)) x = b` on the coordinates `face`, exactly or nearly. It may
    /// give up if the decrease seems to be below `negligible`.
    fn solve(
        &mut self,
        face: &[usize],
        ridge: &[f64],
        b: Vec<f64>,
        negligible: f64,
        monitor: &Monitor,
    ) -> Result<Vec<f64>>;
}

/// One coordinate of the working set.
#[derive(Clone, Copy)]
pub(super) struct Coordinate {
    /// Its value where the model was taken.
    pub start: f64,
    /// Its value now.
    pub value: f64,
    /// The gradient of the smooth part at the start.
    pub gradient: f64,
    /// What the model adds to the loss's diagonal.
    pub ridge: f64,
    pub lasso: f64,
}

pub(super) struct Model<'a> {
    pub coordinates: &'a mut [Coordinate],
    /// The coordinates of each penalised column that has all of many classes in the set.
    pub whole_columns: &'a [Range<usize>],
    pub curvature: &'a mut dyn Curvature,
    pub monitor: &'a Monitor<'a>,
}

impl Model<'_> {
    fn slope(&self, k: usize) -> f64 {
        let Coordinate { start, value, gradient, ridge, .. } = self.coordinates[k];
        gradient + ridge * (value - start) + self.curvature.product(k)
    }

    fn set(&mut self, k: usize, value: f64) {
        let change = value - std::mem::replace(&mut self.coordinates[k].value, value);
        if change != 0.0 {
            self.curvature.advance(k, change);
        }
    }

    /// One pass of exact coordinate steps. Returns the decrease.
    fn sweep(&mut self, order: &[usize]) -> f64 {
        let mut decrease = 0.0;
        for (place, &k) in order.iter().enumerate() {
            if let Some(&soon) = order.get(place + LOOKAHEAD) {
                self.curvature.prefetch(soon);
            }
            let Coordinate { value, ridge, lasso, .. } = self.coordinates[k];
            let (slope, diagonal) = (self.slope(k), self.curvature.diagonal(k) + ridge);
            if diagonal > 0.0 {
                let wish = value * diagonal - slope;
                let new = ((wish.abs() - lasso).max(0.0) / diagonal).copysign(wish) + 0.0;
                decrease -= (slope + diagonal * (new - value) / 2.0) * (new - value)
                    + lasso * (new.abs() - value.abs());
                self.set(k, new);
            }
        }
        decrease
    }

    /// Shifts a column's classes together, which changes only the penalties, to their best place.
    /// Left elsewhere, the column would give a Newton step a flat direction, which a sign then
    /// cuts short at once. Returns the decrease.
    fn shift(&mut self, column: Range<usize>) -> f64 {
        let own = &self.coordinates[column.clone()];
        let (lasso, ridge) = (own[0].lasso, own.iter().map(|c| c.ridge).sum::<f64>());
        let slope: f64 = column.clone().map(|k| self.slope(k)).sum();
        let mut kinks: Vec<f64> = own.iter().map(|c| -c.value).collect();
        kinks.sort_by(f64::total_cmp);
        // The slope at a shift of zero, of the piece that lies beyond `passed` kinks.
        let piece = |passed: usize| slope + lasso * (2.0 * passed as f64 - kinks.len() as f64);
        let passed =
            (0..kinks.len()).take_while(|&m| piece(m + 1) + ridge * kinks[m] < 0.0).count();
        let shift =
            (-piece(passed) / ridge).min(kinks.get(passed).copied().unwrap_or(f64::INFINITY));
        let sizes: f64 = kinks.iter().map(|kink| (shift - kink).abs() - kink.abs()).sum();
        let decrease = -(slope + ridge * shift / 2.0) * shift - lasso * sizes;
        if decrease > 0.0 {
            column.for_each(|k| self.set(k, self.coordinates[k].value + shift));
        }
        decrease.max(0.0)
    }

    /// The coordinates that are not held at zero.
    fn face(&self, order: &[usize]) -> Vec<usize> {
        order
            .iter()
            .copied()
            .filter(|&k| self.coordinates[k].value != 0.0 || self.coordinates[k].lasso == 0.0)
            .collect()
    }

    /// A Newton step on `face`, with values that cross zero stopped there. It is shortened until
    /// it helps, as it must once only the first crossing is left. Returns the decrease, and
    /// whether the whole step was taken.
    fn newton(&mut self, face: &[usize], negligible: f64) -> Result<(f64, bool)> {
        let before: Vec<(Coordinate, f64)> =
            face.iter().map(|&k| (self.coordinates[k], self.slope(k))).collect();
        let pull: Vec<f64> =
            before.iter().map(|(c, slope)| -slope - c.lasso * c.value.signum()).collect();
        let ridge: Vec<f64> = before.iter().map(|(c, _)| c.ridge).collect();
        let direction =
            self.curvature.solve(face, &ridge, pull.clone(), negligible, self.monitor)?;
        if crate::optim::vectors::dot(&pull, &direction) / 2.0 <= NEGLIGIBLE_GAIN * negligible {
            return Ok((0.0, true));
        }
        let reach = |(c, _): &(Coordinate, f64), d: f64| {
            if c.lasso > 0.0 && c.value * d < 0.0 { -c.value / d } else { f64::INFINITY }
        };
        let first_crossing =
            before.iter().zip(&direction).map(|(c, &d)| reach(c, d)).fold(1.0, f64::min);
        for length in [1.0, first_crossing.sqrt(), first_crossing, 0.0] {
            for ((&k, old), &d) in face.iter().zip(&before).zip(&direction) {
                self.set(k, if length >= reach(old, d) { 0.0 } else { old.0.value + length * d });
            }
            let change = face.iter().zip(&before).map(|(&k, (old, slope))| {
                let value = self.coordinates[k].value;
                (value - old.value) * (slope + self.slope(k)) / 2.0
                    + old.lasso * (value.abs() - old.value.abs())
            });
            let decrease = -change.sum::<f64>();
            if decrease >= 0.0 {
                return Ok((decrease, first_crossing == 1.0));
            }
        }
        Ok((0.0, true))
    }

    /// Minimises the model, and returns the decrease. Decreases below `enough` must be shown to
    /// be all there is, since the caller stops on them.
    pub fn minimize(&mut self, enough: f64) -> Result<f64> {
        let mut order: Vec<usize> = (0..self.coordinates.len()).collect();
        let (mut rng, mut total, mut blocked) = (crate::rng::Rng::new(1), 0.0, 0);
        for _ in 0..MAX_ROUNDS {
            rng.shuffle(&mut order);
            let mut gained = self.sweep(&order);
            let (mut face, mut last, mut quick) = (self.face(&order), gained, false);
            for _ in 0..self.curvature.sweeps_per_solve(face.len()) {
                rng.shuffle(&mut face);
                let (previous, now) = (last, self.sweep(&face));
                (gained, last) = (gained + now, now);
                self.monitor.check()?;
                quick = now <= NEGLIGIBLE_GAIN * (total + gained) * (1.0 - now / previous);
                if quick {
                    break;
                }
            }
            let mut whole = true;
            if !quick || total + gained <= enough {
                gained += self.whole_columns.iter().map(|c| self.shift(c.clone())).sum::<f64>();
                // A sweep would pull back a coordinate that the step has just stopped at zero, so
                // the step is first taken again without it.
                for _ in 0..self.curvature.solves_in_a_row() {
                    let decrease;
                    (decrease, whole) =
                        self.newton(&self.face(&order), if quick { enough } else { 0.0 })?;
                    gained += decrease;
                    if whole {
                        break;
                    }
                }
            }
            total += gained;
            blocked = if whole { 0 } else { blocked + 1 };
            let settled = whole || blocked > if total <= enough { MAX_BLOCKED } else { 1 };
            if (gained <= NEGLIGIBLE_GAIN * total && settled)
                || (quick && (total > enough || whole))
                || !total.is_finite()
            {
                break;
            }
        }
        Ok(total)
    }
}
