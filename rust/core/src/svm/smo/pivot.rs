//! A primal active-set method on a block, for problems too ill-conditioned for SMO.
//!
//! It keeps a basis of free variables and the Cholesky factor of their kernel matrix. A Newton
//! step goes to the minimum over the basis, dropping each variable that meets a bound on the way;
//! then the worst violators enter. Conditioning does not affect the number of steps
//! (Fine and Scheinberg, NIPS 2001). It stops on the KKT violation, as SMO does.
//!
//! The factored matrix is `K + offset [same group] + ridge I`. The offset has no effect along
//! feasible directions but removes singularity along the others. The ridge is proximal: it turns a
//! flat direction into a long step that ends at a bound, and leaves the solution unchanged.

use super::active::Extremes;
use super::block::Block;
use super::factor::Factor;
use crate::Result;
use crate::float::Float;
use crate::lists::keep_least;
use crate::monitor::Monitor;

/// The ridge, relative to the diagonal: just above the rounding in a pivot.
const RIDGE: f64 = 4e-15;
/// A free variable with a smaller relative pivot depends on the basis, and waits to be priced.
const DEPENDENT: f64 = 1e-12;
/// A relative pivot below this shows that the kernel is indefinite.
const INDEFINITE: f64 = -1e-6;
/// One variable enters for this many in the basis, which spreads the cost of pricing.
const BASIS_PER_ENTRY: usize = 8;
/// Newton steps in a row, with no new variable, before rounding is taken to be the limit.
const MAX_REFINEMENTS: usize = 8;

/// A basic variable, confined to one side of zero.
struct Basic {
    index: usize,
    floor: f64,
    ceiling: f64,
    shift: f64,
}

struct Pivoter<'a, T> {
    block: &'a mut Block<T>,
    basis: Vec<Basic>,
    is_basic: Vec<bool>,
    /// Its right-hand sides are the two groups' indicators and the basis's scores.
    factor: Factor,
    offset: f64,
    /// The coefficients that the residuals reflect.
    applied: Vec<f64>,
    steps: u64,
}

impl<T: Float> Block<T> {
    /// Pivots until the KKT violation is at most `tol`, and returns the number of steps.
    pub(super) fn pivot(&mut self, tol: f64, max_steps: u64, monitor: &Monitor) -> Result<u64> {
        let count = self.variables.len();
        let mean = (0..count).map(|i| self.row(i)[i].f64().abs() / count as f64).sum::<f64>();
        let mut pivoter = Pivoter {
            basis: Vec::new(),
            is_basic: vec![false; count],
            factor: Factor::default(),
            offset: mean.max(1e-250),
            applied: self.variables.iter().map(|variable| variable.beta).collect(),
            steps: 0,
            block: self,
        };
        for index in 0..count {
            if pivoter.block.variables[index].is_free() {
                pivoter.enter(index, true, DEPENDENT);
                monitor.check()?;
            }
        }
        let mut refinements = 0;
        while pivoter.steps < max_steps && refinements < MAX_REFINEMENTS {
            pivoter.descend(monitor)?;
            let extremes = pivoter.extremes();
            if extremes.iter().all(|extremes| extremes.gap() <= tol) {
                break;
            }
            refinements += 1;
            for (index, rises) in pivoter.price(&extremes, tol) {
                if pivoter.enter(index, rises, INDEFINITE) {
                    refinements = 0;
                }
            }
        }
        Ok(pivoter.steps)
    }
}

impl<T: Float> Pivoter<'_, T> {
    fn group(&self, index: usize) -> usize {
        usize::from(index >= self.block.split)
    }

    /// A variable's `up` and `down` scores.
    fn scores(&self, index: usize) -> (f64, f64) {
        let (variable, residual) = (self.block.variables[index], self.block.residual[index]);
        let epsilon = self.block.epsilon;
        (residual + variable.up_shift(epsilon), residual + variable.down_shift(epsilon))
    }

    fn extremes(&self) -> [Extremes; 2] {
        let mut extremes = [Extremes { max_up: f64::NEG_INFINITY, min_down: f64::INFINITY }; 2];
        for index in 0..self.is_basic.len() {
            let ((up, down), group) = (self.scores(index), &mut extremes[self.group(index)]);
            *group = Extremes { max_up: group.max_up.max(up), min_down: group.min_down.min(down) };
        }
        extremes
    }

    /// The worst violators outside the basis, and whether each wants to rise.
    fn price(&self, extremes: &[Extremes; 2], tol: f64) -> Vec<(usize, bool)> {
        let mut levels = extremes.map(Extremes::middle);
        for basic in &self.basis {
            levels[self.group(basic.index)] = self.block.residual[basic.index] + basic.shift;
        }
        let outside = (0..self.is_basic.len()).filter(|&index| !self.is_basic[index]);
        let violations = outside.map(|index| {
            let ((up, down), level) = (self.scores(index), levels[self.group(index)]);
            ((up - level).max(level - down), index, up > level)
        });
        let mut worst: Vec<_> = violations.filter(|entry| entry.0 > tol / 4.0).collect();
        keep_least(&mut worst, 1 + self.basis.len() / BASIS_PER_ENTRY, |a, b| b.0.total_cmp(&a.0));
        worst.into_iter().map(|(_, index, rises)| (index, rises)).collect()
    }

    /// Adds a variable to the basis if its relative pivot is above `min_pivot`.
    fn enter(&mut self, index: usize, rises: bool, min_pivot: f64) -> bool {
        let (kernel, group) = (self.block.row(index), self.group(index));
        let entry =
            |j: usize| kernel[j].f64() + if self.group(j) == group { self.offset } else { 0.0 };
        let diagonal = entry(index);
        let mut row: Vec<f64> = self.basis.iter().map(|basic| entry(basic.index)).collect();
        let pivot = diagonal - self.factor.reduce(&mut row);
        if !(diagonal > 0.0 && pivot > min_pivot * diagonal) {
            return false;
        }
        let variable = self.block.variables[index];
        let positive = variable.beta > 0.0 || (variable.beta == 0.0 && rises);
        let (floor, ceiling) = if positive { (0.0, variable.upper) } else { (variable.lower, 0.0) };
        let shift = if positive { -self.block.epsilon } else { self.block.epsilon };
        let entries = [1.0 - group as f64, group as f64, 0.0];
        self.factor.push(&row, (pivot.max(0.0) + RIDGE * diagonal).sqrt(), entries);
        self.basis.push(Basic { index, floor, ceiling, shift });
        self.is_basic[index] = true;
        true
    }

    /// The Newton direction on the basis, which keeps each group's sum.
    fn direction(&mut self) -> Vec<f64> {
        // Projecting the indicators out of L^-1 score applies the constraints' multipliers.
        let [first, second, score] = &mut self.factor.solved;
        let mut second = second.clone();
        project_out(first, &mut second);
        project_out(first, score);
        project_out(&second, score);
        let mut direction = score.clone();
        self.factor.backward(&mut direction);
        for group in 0..2 {
            let members =
                || (0..self.basis.len()).filter(|&k| self.group(self.basis[k].index) == group);
            let drift = members().map(|k| direction[k]).sum::<f64>() / members().count() as f64;
            members().for_each(|k| direction[k] -= drift);
        }
        direction
    }

    /// Moves to the minimum over the basis, and updates every residual.
    fn descend(&mut self, monitor: &Monitor) -> Result<()> {
        let mut scores: Vec<f64> =
            self.basis.iter().map(|basic| self.block.residual[basic.index] + basic.shift).collect();
        self.factor.forward(&mut scores);
        self.factor.solved[2] = scores;
        loop {
            monitor.check()?;
            self.steps += 1;
            let direction = self.direction();
            if !direction.iter().all(|rate| rate.is_finite()) {
                break;
            }
            let (mut length, mut blocker) = (1.0, None);
            for (k, (basic, &rate)) in self.basis.iter().zip(&direction).enumerate() {
                let bound = if rate > 0.0 { basic.ceiling } else { basic.floor };
                let room = bound - self.block.variables[basic.index].beta;
                if room.abs() < length * rate.abs() {
                    (length, blocker) = (room / rate, Some((k, bound)));
                }
            }
            for (basic, rate) in self.basis.iter().zip(direction) {
                let beta = &mut self.block.variables[basic.index].beta;
                *beta = (*beta + length * rate).clamp(basic.floor, basic.ceiling);
            }
            let Some((k, bound)) = blocker else { break };
            let index = self.basis.remove(k).index;
            (self.block.variables[index].beta, self.is_basic[index]) = (bound, false);
            self.factor.solved[2].iter_mut().for_each(|score| *score *= 1.0 - length);
            self.factor.remove(k);
        }
        let (mut moved, mut changes) = (Vec::new(), Vec::new());
        for (index, (applied, now)) in
            self.applied.iter_mut().zip(&self.block.variables).enumerate()
        {
            if now.beta != *applied {
                moved.push(index);
                changes.push(now.beta - std::mem::replace(applied, now.beta));
            }
        }
        let mut residual = std::mem::take(&mut self.block.residual);
        self.block.subtract(&moved, &changes, &mut residual);
        self.block.residual = residual;
        Ok(())
    }
}

/// Removes from `vector` its component along `along`.
fn project_out(along: &[f64], vector: &mut [f64]) {
    let product = |other: &[f64]| along.iter().zip(other).map(|(a, b)| a * b).sum::<f64>();
    let norm = product(along);
    if norm > 0.0 {
        let share = product(vector) / norm;
        vector.iter_mut().zip(along).for_each(|(value, along)| *value -= share * along);
    }
}
