//! Choosing the variables that a round works on.

use super::active::{Extremes, State};
use crate::lists::keep_least;

/// Positions of the active variables in the current round, the newest first.
#[derive(Default)]
pub(super) struct WorkingSet {
    pub members: Vec<u32>,
    is_member: Vec<bool>,
}

impl WorkingSet {
    /// The members that are free support vectors.
    pub fn free(&self, state: &State) -> Vec<u32> {
        self.members.iter().copied().filter(|&p| state.variable(p).is_free()).collect()
    }

    /// Starts from `kept`, and fills up to `size` with the worst violators from both ends.
    pub fn renew(&mut self, state: &State, extremes: &[Extremes; 2], kept: Vec<u32>, size: usize) {
        self.members.clear();
        if state.len() <= size {
            return self.members.extend(0..state.len() as u32);
        }
        self.is_member.clear();
        self.is_member.resize(state.len(), false);
        kept.iter().for_each(|&position| self.is_member[position as usize] = true);

        let violated = state.groups().into_iter().zip(extremes).filter(|(_, e)| e.gap() > 0.0);
        let ends: Vec<_> = violated
            .flat_map(|(group, e)| [(group.clone(), 1.0, e.min_down), (group, -1.0, -e.max_up)])
            .collect();
        for (index, (group, sign, threshold)) in ends.iter().cloned().enumerate() {
            let count = (size - kept.len() - self.members.len()) / (ends.len() - index);
            let by_score = |a: &(f64, u32), b: &(f64, u32)| b.0.total_cmp(&a.0);
            // Whenever the list doubles, its better half raises the bar for the rest.
            let (mut best, mut bar) = (Vec::with_capacity(2 * count), threshold);
            state.scan(group, sign, threshold, |position, score| {
                if !self.is_member[position] {
                    best.push((score, position as u32));
                    if best.len() >= 2 * count {
                        bar = best.select_nth_unstable_by(count - 1, by_score).1.0;
                        best.truncate(count);
                    }
                }
                bar
            });
            keep_least(&mut best, count, by_score);
            for (_, position) in best {
                self.is_member[position as usize] = true;
                self.members.push(position);
            }
        }
        self.members.extend(kept);
    }
}
