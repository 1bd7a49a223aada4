//! The limited-memory BFGS correction to a metric (Nocedal, 1980).

use std::collections::VecDeque;

use super::vectors::{dot, update};
use crate::data::Buffer;

/// A step, the change in the gradient along it, and their product.
struct Pair {
    step: Buffer<f64>,
    change: Buffer<f64>,
    product: f64,
}

/// The most recent steps.
pub(super) struct History {
    pairs: VecDeque<Pair>,
    capacity: usize,
}

impl History {
    /// Room for as many pairs as pay for their upkeep on vectors of this length.
    pub fn new(len: usize) -> Self {
        Self { pairs: VecDeque::new(), capacity: ((1 << 17) / len).clamp(3, 24) }
    }

    pub fn clear(&mut self) {
        self.pairs.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// Records a move between two points, each given with its gradient.
    pub fn push(&mut self, from: (&[f64], &[f64]), to: (&[f64], &[f64])) {
        let recycled =
            if self.pairs.len() == self.capacity { self.pairs.pop_front() } else { None };
        let fresh = || Buffer::zeroed(from.0.len());
        let (mut step, mut change) =
            recycled.map_or_else(|| (fresh(), fresh()), |pair| (pair.step, pair.change));
        update(&mut step, (to.0, from.0), &[], |_, to, from| to - from);
        let product = update(&mut change, (to.1, from.1), &step, |_, to, from| to - from);
        if product > 0.0 {
            self.pairs.push_back(Pair { step, change, product });
        }
    }

    /// Sets `direction` to minus the corrected inverse metric times `gradient`, and returns the
    /// slope along it. With `rescale`, the metric is first fitted to the newest pair.
    pub fn direction(
        &self,
        gradient: &[f64],
        direction: &mut [f64],
        rescale: bool,
        solve: impl Fn(&mut [f64]),
    ) -> f64 {
        let pairs = &self.pairs;
        let mut scale = 1.0;
        if let Some(newest) = pairs.back().filter(|_| rescale) {
            update(direction, (&newest.change, gradient), &[], |_, change, _| change);
            solve(direction);
            scale = newest.product / dot(direction, &newest.change);
        }
        // Each update also takes the product that the next one needs.
        let step_before = |k: usize| if k > 0 { &pairs[k - 1].step[..] } else { &[] };
        let mut product =
            update(direction, (gradient, gradient), step_before(pairs.len()), |_, g, _| -g);
        let mut shares = vec![0.0; pairs.len()];
        for (k, pair) in pairs.iter().enumerate().rev() {
            let share = product / pair.product;
            product = update(direction, (&pair.change, gradient), step_before(k), |d, y, _| {
                d - share * y
            });
            shares[k] = share;
        }
        solve(direction);
        let change_at = |k: usize| pairs.get(k).map_or(gradient, |pair| &pair.change);
        product = scale * dot(direction, change_at(0));
        for (k, pair) in pairs.iter().enumerate() {
            let (kept, share) =
                (if k == 0 { scale } else { 1.0 }, shares[k] - product / pair.product);
            product = update(direction, (&pair.step, gradient), change_at(k + 1), |d, s, _| {
                kept * d + share * s
            });
        }
        product
    }
}
