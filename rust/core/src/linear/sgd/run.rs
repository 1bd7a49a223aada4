//! The epochs of one two-class problem.

use super::loss::LossSum;
use super::rows::Rows;
use super::weights::Weights;
use super::{Schedule, Settings, Training};
use crate::data::Row;
use crate::float::Float;
use crate::monitor::Event;
use crate::rng::Rng;
use crate::simd::{Simd, dispatch, prefetch};
use crate::{Error, Result};

/// scikit-learn's cap on the size of a derivative.
const MAX_PULL: f64 = 1e12;
/// The adaptive schedule stops dividing the rate here.
const MIN_ADAPTIVE_RATE: f64 = 1e-6;
/// Stored values between checks for an interruption.
const VALUES_PER_CHECK: usize = 1 << 21;

/// A row's number, with its label in the top bit, so that a step has one less thing to fetch.
#[derive(Clone, Copy)]
struct Example(u32);

impl Example {
    fn row(self) -> usize {
        (self.0 & (u32::MAX >> 1)) as usize
    }

    fn positive(self) -> usize {
        (self.0 >> 31) as usize
    }

    fn sign(self) -> f64 {
        [-1.0, 1.0][self.positive()]
    }
}

/// One class against the rest, part of the way through.
pub(super) struct Run<'a, T: Float> {
    pub training: &'a Training<'a>,
    pub rows: &'a Rows<'a, T>,
    pub weights: Weights<'a, T>,
    pub intercept: f64,
    pub average_intercept: f64,
    /// The factor on the intercept's step.
    pub intercept_rate: f64,
    /// The weights of the negative and the positive class.
    pub class_weights: [f64; 2],
    pub t: f64,
    pub eta: f64,
}

/// Sums over an epoch.
#[derive(Clone, Copy)]
struct Totals {
    loss: LossSum,
    penalty: f64,
}

impl<T: Float> Run<'_, T> {
    /// Trains with `class` as the positive one. Returns the epochs, and whether it exploded.
    pub fn train(&mut self, class: usize, seed: u32) -> Result<(u64, bool)> {
        let Training { labels, validation, settings, monitor, .. } = *self.training;
        let example = |(row, &label): (usize, &i64)| {
            Example(row as u32 | u32::from(label == class as i64) << 31)
        };
        let mut order: Vec<Example> = labels.iter().enumerate().map(example).collect();
        let is_held_out = |example: &Example| validation.is_some_and(|mask| mask[example.row()]);
        let held_out: Vec<Example> = order.iter().copied().filter(is_held_out).collect();
        // The seed restarts each epoch, so one permutation is applied again and again.
        let mut permutation: Vec<u32> =
            (0..if settings.shuffle { order.len() as u32 } else { 0 }).collect();
        Rng::new(seed).shuffle(&mut permutation);
        let steps_per_check = 1 + VALUES_PER_CHECK / (8 + self.rows.x.values().len() / order.len());

        let (mut spare, mut best, mut stalls, mut epochs, mut mean_loss) =
            (Vec::new(), f64::INFINITY, 0, 0, 0.0);
        while epochs < settings.max_epochs {
            epochs += 1;
            if settings.shuffle {
                spare.clear();
                spare.extend(permutation.iter().map(|&from| order[from as usize]));
                std::mem::swap(&mut order, &mut spare);
            }
            let mut visits = &order;
            if validation.is_some() {
                spare.clear();
                spare.extend(order.iter().filter(|example| !is_held_out(example)));
                visits = &spare;
            }
            let mut totals = Totals { loss: LossSum::ZERO, penalty: 0.0 };
            for examples in visits.chunks(steps_per_check) {
                totals = if self.is_plain() {
                    dispatch!(|simd| self.steps::<_, true>(simd, examples, totals))
                } else {
                    dispatch!(|simd| self.steps::<_, false>(simd, examples, totals))
                };
                monitor.check()?;
            }
            if !(self.intercept.is_finite() && self.weights.is_finite()) {
                return Err(Error::Invalid(format!(
                    "Floating-point under-/overflow occurred at epoch #{epochs}. Scaling input \
                     data with StandardScaler or MinMaxScaler might help."
                )));
            }

            mean_loss = totals.loss.total() / visits.len() as f64;
            let problem = if self.training.seeds.len() == 1 { 0 } else { class };
            if monitor.report(Event::Epoch { problem, loss: mean_loss })? {
                break;
            }
            let objective = match validation {
                Some(_) => -self.validation_score(&held_out),
                None => mean_loss + totals.penalty / visits.len() as f64,
            };
            stalls =
                if settings.tol.is_some_and(|tol| objective > best - tol) { stalls + 1 } else { 0 };
            best = best.min(objective);
            if stalls >= settings.patience {
                if settings.schedule != Schedule::Adaptive || self.eta <= MIN_ADAPTIVE_RATE {
                    break;
                }
                (self.eta, stalls) = (self.eta / 5.0, 0);
            }
        }
        let limit = settings.loss.exploded_above();
        let suspect = mean_loss > limit || settings.loss.is_quadratic();
        Ok((epochs, suspect && self.mean_loss(&order) > limit))
    }

    /// Whether a step needs none of the options that the defaults leave off.
    fn is_plain(&self) -> bool {
        let Settings { schedule, l1, average_from, .. } = self.training.settings;
        matches!(schedule, Schedule::Optimal { .. } | Schedule::Constant)
            && l1 == 0.0
            && average_from == f64::INFINITY
            && self.training.weights.is_none()
    }

    /// `PLAIN` compiles those options out, which matters on narrow rows.
    #[inline(always)]
    fn steps<S: Simd, const PLAIN: bool>(
        &mut self,
        simd: S,
        examples: &[Example],
        mut totals: Totals,
    ) -> Totals {
        let Settings { loss, schedule, l2, l1, average_from, .. } = self.training.settings;
        let (rows, sample_weights) = (self.rows, self.training.weights.filter(|_| !PLAIN));
        let l1 = if PLAIN { 0.0 } else { l1 };
        let schedule = match schedule {
            Schedule::Optimal { .. } => schedule,
            _ if PLAIN => Schedule::Constant,
            _ => schedule,
        };
        let (mut t, mut eta, mut intercept) = (self.t, self.eta, self.intercept);
        let aggressive = matches!(schedule, Schedule::PassiveAggressive { .. });
        for (index, example) in examples.iter().enumerate() {
            if let Some(later) = examples.get(index + 2 * rows.lookahead) {
                let soon = examples[index + rows.lookahead].row();
                rows.prefetch(soon, later.row());
                if let Some(weights) = sample_weights {
                    prefetch(&weights[soon..=soon]);
                }
            }
            let (row, sign) = (rows.get(example.row()), example.sign());
            let squares = rows.squares.get(example.row()).copied().unwrap_or(0.0);
            let mut raw_dot = self.weights.raw_dot(simd, row);
            let margin = raw_dot * (sign * self.weights.pending.scale) + sign * intercept;
            eta = schedule.rate(t, eta);
            let mut pull = loss.pull(margin, &mut totals.loss);
            let mut rate = eta;
            if let Schedule::PassiveAggressive { soft } = schedule {
                let slack = (1.0 - margin).max(0.0);
                if !soft && squares == 0.0 {
                    continue;
                }
                (pull, rate) = (
                    1.0,
                    if soft { slack / (squares + 0.5 / eta) } else { eta.min(slack / squares) },
                );
            } else if loss.is_quadratic() {
                pull = pull.clamp(-MAX_PULL, MAX_PULL);
            }
            if !aggressive {
                totals.penalty += self.weights.penalty(l2, l1);
            }
            let weight = self.class_weights[example.positive()]
                * sample_weights.map_or(1.0, |w| w[example.row()]);
            let update = pull * (rate * sign * weight);

            raw_dot *= self.weights.decay((1.0 - eta * l2).max(0.0));
            if l1 > 0.0 {
                self.weights.add_and_truncate(simd, row, update, eta * l1);
            }
            if update != 0.0 {
                intercept += update * self.intercept_rate;
                if l1 == 0.0 {
                    self.weights.add(simd, row, update, (raw_dot, squares));
                }
            }
            if !PLAIN && t >= average_from {
                let count = t - average_from + 1.0;
                self.weights.add_to_average(simd, row, update, count);
                self.average_intercept += (intercept - self.average_intercept) / count;
            }
            t += 1.0;
        }
        (self.t, self.eta, self.intercept) = (t, eta, intercept);
        totals
    }

    fn raw_dot(&self, row: Row<T>) -> f64 {
        dispatch!(|simd| self.weights.raw_dot(simd, row))
    }

    /// The weighted accuracy on held-out rows. Like scikit-learn's, it leaves out the pending
    /// decay of the weights; applying it would change the epoch at which a run stops.
    fn validation_score(&self, held_out: &[Example]) -> f64 {
        let (mut right, mut total) = (0.0, 0.0);
        for example in held_out {
            let weight = self.training.weights.map_or(1.0, |weights| weights[example.row()]);
            let positive = self.raw_dot(self.rows.get(example.row())) + self.intercept > 0.0;
            right += if positive == (example.positive() == 1) { weight } else { 0.0 };
            total += weight;
        }
        right / total
    }

    /// The mean loss of the current weights, over the rows that have any weight.
    fn mean_loss(&self, examples: &[Example]) -> f64 {
        let mut total = LossSum::ZERO;
        let counts = |example: &&Example| {
            self.training.weights.is_none_or(|weights| weights[example.row()] != 0.0)
        };
        for example in examples.iter().filter(counts) {
            let score = self.raw_dot(self.rows.get(example.row())) * self.weights.pending.scale;
            self.training.settings.loss.pull(example.sign() * (score + self.intercept), &mut total);
        }
        total.total() / examples.iter().filter(counts).count() as f64
    }
}
