//! The variables still in play, and those set aside by shrinking.

use std::ops::Range;

use crate::Result;
use crate::float::Float;
use crate::simd::*;
use crate::svm::dual::{Dual, Variable};
use crate::svm::kernel::Gram;

/// A group's best scores for raising and lowering a variable.
#[derive(Clone, Copy, Debug)]
pub(super) struct Extremes {
    pub max_up: f64,
    pub min_down: f64,
}

impl Extremes {
    /// The KKT violation; negative at a strict optimum.
    pub fn gap(self) -> f64 {
        self.max_up - self.min_down
    }

    /// The midpoint, or the finite end if there is only one.
    pub fn middle(self) -> f64 {
        match (self.max_up.is_finite(), self.min_down.is_finite()) {
            (true, true) => self.max_up / 2.0 + self.min_down / 2.0,
            (true, false) => self.max_up,
            (false, true) => self.min_down,
            (false, false) => 0.0,
        }
    }
}

/// Variables set aside together.
pub(super) struct Parked {
    ids: Vec<u32>,
    /// The variables that stayed active, and their values then.
    stayed: Vec<(u32, f64)>,
}

/// The solver's state. An id indexes the problem's variables, and a position the active ones.
pub(super) struct State<'a> {
    dual: &'a Dual,
    pub variables: Vec<Variable>,
    /// By id; stale for active variables, and as of their parking for the rest.
    stored_residual: Vec<f64>,
    parked: Vec<Parked>,
    /// The active ids, ascending. The other vectors follow this one.
    pub ids: Vec<u32>,
    pub points: Vec<u32>,
    pub residual: Vec<f64>,
    up_shift: Vec<f64>,
    down_shift: Vec<f64>,
}

impl<'a> State<'a> {
    pub fn new(dual: &'a Dual, residual: Vec<f64>) -> Self {
        let mut state = Self {
            dual,
            variables: dual.variables.clone(),
            stored_residual: residual,
            parked: Vec::new(),
            ids: Vec::new(),
            points: Vec::new(),
            residual: Vec::new(),
            up_shift: Vec::new(),
            down_shift: Vec::new(),
        };
        state.activate((0..dual.points.len() as u32).collect());
        state
    }

    fn activate(&mut self, ids: Vec<u32>) {
        for (&id, &residual) in self.ids.iter().zip(&self.residual) {
            self.stored_residual[id as usize] = residual;
        }
        let each = || ids.iter().map(|&id| id as usize);
        self.points = each().map(|id| self.dual.points[id]).collect();
        self.residual = each().map(|id| self.stored_residual[id]).collect();
        self.up_shift = each().map(|id| self.variables[id].up_shift(self.dual.epsilon)).collect();
        self.down_shift =
            each().map(|id| self.variables[id].down_shift(self.dual.epsilon)).collect();
        self.ids = ids;
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn variable(&self, position: u32) -> Variable {
        self.variables[self.ids[position as usize] as usize]
    }

    pub fn set_beta(&mut self, position: u32, beta: f64) {
        let position = position as usize;
        let variable = &mut self.variables[self.ids[position] as usize];
        variable.beta = beta;
        self.up_shift[position] = variable.up_shift(self.dual.epsilon);
        self.down_shift[position] = variable.down_shift(self.dual.epsilon);
    }

    #[inline(always)]
    pub fn up(&self, position: usize) -> f64 {
        self.residual[position] + self.up_shift[position]
    }

    #[inline(always)]
    pub fn down(&self, position: usize) -> f64 {
        self.residual[position] + self.down_shift[position]
    }

    /// The positions of the two groups.
    pub fn groups(&self) -> [Range<usize>; 2] {
        let split = self.ids.partition_point(|&id| (id as usize) < self.dual.split);
        [0..split, split..self.len()]
    }

    pub fn extremes(&self) -> [Extremes; 2] {
        self.groups().map(|group| {
            dispatch!(|simd| {
                let (lanes, mut at) = (lanes_at::<f64, _>(simd), group.start);
                let mut up = splat(simd, f64::NEG_INFINITY);
                let mut down = -up;
                while at + lanes <= group.end {
                    let residual = load(simd, &self.residual, at);
                    up = up.max(residual + load(simd, &self.up_shift, at));
                    down = down.min(residual + load(simd, &self.down_shift, at));
                    at += lanes;
                }
                Extremes {
                    max_up: (at..group.end).fold(up.reduce_max(), |best, p| best.max(self.up(p))),
                    min_down: (at..group.end)
                        .fold(down.reduce_min(), |best, p| best.min(self.down(p))),
                }
            })
        })
    }

    /// By how much a variable violates the optimality conditions against its group's extremes.
    #[inline(always)]
    pub fn violation(&self, position: usize, extremes: &[Extremes; 2]) -> f64 {
        let extremes = extremes[usize::from(self.ids[position] as usize >= self.dual.split)];
        (self.up(position) - extremes.min_down).max(extremes.max_up - self.down(position))
    }

    /// Calls `f(position, score)` on the scores above a threshold, which `f` returns afresh.
    /// The scores are `up` for a `sign` of 1, and `-down` for -1.
    pub fn scan(
        &self,
        group: Range<usize>,
        sign: f64,
        mut threshold: f64,
        mut f: impl FnMut(usize, f64) -> f64,
    ) {
        let shifts = if sign > 0.0 { &self.up_shift } else { &self.down_shift };
        dispatch!(|simd| {
            let lanes = lanes_at::<f64, _>(simd);
            for at in group.clone().step_by(lanes) {
                let mut mask = (1 << lanes.min(group.end - at)) - 1;
                if at + lanes <= group.end {
                    let scores = (load(simd, &self.residual, at) + load(simd, shifts, at)) * sign;
                    mask = scores.simd_gt(threshold).to_bitmask();
                }
                while mask != 0 {
                    let position = at + mask.trailing_zeros() as usize;
                    let score = sign * (self.residual[position] + shifts[position]);
                    if score > threshold {
                        threshold = f(position, score);
                    }
                    mask &= mask - 1;
                }
            }
        })
    }

    /// Sets aside the positions for which `leaves` holds.
    pub fn take_out(&mut self, leaves: impl Fn(&Self, usize) -> bool) -> Parked {
        let (mut ids, mut stay) = (Vec::new(), Vec::new());
        for (position, &id) in self.ids.iter().enumerate() {
            if leaves(self, position) { ids.push(id) } else { stay.push(id) }
        }
        if ids.is_empty() {
            return Parked { ids, stayed: Vec::new() };
        }
        let stayed = stay.iter().map(|&id| (id, self.variables[id as usize].beta)).collect();
        self.activate(stay);
        Parked { ids, stayed }
    }

    /// Sets aside the variables that cannot be part of a violating pair, if they are a quarter
    /// of those active, and says whether it did.
    pub fn shrink(&mut self, extremes: &[Extremes; 2]) -> bool {
        let settled = |state: &Self, position| state.violation(position, extremes) < 0.0;
        let worthwhile = 4 * (0..self.len()).filter(|&p| settled(self, p)).count() >= self.len();
        if worthwhile {
            let parked = self.take_out(settled);
            self.parked.push(parked);
        }
        worthwhile
    }

    pub fn is_shrunk(&self) -> bool {
        !self.parked.is_empty()
    }

    /// Brings residuals up to date from the changes in beta since their variables left.
    pub fn catch_up<T: Float>(&mut self, gram: &mut Gram<T>, parked: &Parked) -> Result<()> {
        let point = |id: u32| self.dual.points[id as usize];
        let changes = parked
            .stayed
            .iter()
            .map(|&(id, then)| (point(id), self.variables[id as usize].beta - then));
        let (sources, coefs): (Vec<u32>, Vec<f64>) =
            changes.filter(|change| change.1 != 0.0).unzip();
        let targets: Vec<u32> = parked.ids.iter().map(|&id| point(id)).collect();
        let mut change = vec![0.0; targets.len()];
        gram.subtract(&sources, &coefs, &targets, &mut change)?;
        for (&id, change) in parked.ids.iter().zip(change) {
            self.stored_residual[id as usize] += change;
        }
        Ok(())
    }

    /// Makes every shrunk variable active again.
    pub fn unshrink<T: Float>(&mut self, gram: &mut Gram<T>) -> Result<()> {
        let mut ids = self.ids.clone();
        for parked in std::mem::take(&mut self.parked) {
            self.catch_up(gram, &parked)?;
            ids.extend(parked.ids);
        }
        ids.sort();
        self.activate(ids);
        Ok(())
    }

    /// Moves to a bound, or to zero, each variable that only rounding keeps from it. Left free,
    /// one such variable would decide the intercept.
    pub fn snap<T: Float>(&mut self, gram: &Gram<T>, tol: f64) {
        let dust = 1e-11 * self.variables.iter().fold(0.0, |most, v| v.beta.abs().max(most));
        for position in 0..self.len() as u32 {
            let variable = self.variable(position);
            if variable.is_free() {
                let harmless = 1e-3 * tol / gram.diagonal_bound(self.points[position as usize]);
                let near = |end: &f64| {
                    (end - variable.beta).abs()
                        <= dust.min(harmless).min(1e-6 * (variable.upper - variable.lower))
                };
                if let Some(end) = [variable.floor(), variable.ceiling()].into_iter().find(near) {
                    self.set_beta(position, end);
                }
            }
        }
    }

    /// Each group's multiplier: the mean score of its free variables, or else the midpoint.
    pub fn levels(&self) -> [f64; 2] {
        let (groups, extremes) = (self.groups(), self.extremes());
        [0, 1].map(|g| {
            let free = groups[g].clone().filter(|&p| self.variable(p as u32).is_free());
            let (sum, count) =
                free.fold((0.0, 0.0), |(sum, count), p| (sum + self.up(p), count + 1.0));
            if count > 0.0 { sum / count } else { extremes[g].middle() }
        })
    }

    /// The coefficients and residuals, by id.
    pub fn finish(mut self) -> (Vec<f64>, Vec<f64>) {
        self.activate(Vec::new());
        (self.variables.iter().map(|variable| variable.beta).collect(), self.stored_residual)
    }
}
