//! The decomposition solver for a [`Dual`].
//!
//! Each round picks a working set, computes its block of the kernel, solves the problem on that
//! block to a fraction of the overall KKT violation, and updates the active residuals from the
//! variables that moved. It stops when the violation over all variables is at most `tol`, as
//! LIBSVM does. Blocks are solved by SMO until that has cost more than pivoting would.

mod active;
mod block;
mod factor;
mod method;
mod momentum;
mod pivot;
mod working_set;

pub use block::Block;

use self::active::{Extremes, State};
use self::method::{MIN_CANDIDATES, Method};
use self::momentum::Momentum;
use self::working_set::WorkingSet;
use super::Settings;
use super::dual::{Dual, Solution, Variable};
use super::kernel::{Cache, Gram, Kernel, Source};
use crate::Result;
use crate::data::check_memory;
use crate::error::ensure_finite;
use crate::float::Float;
use crate::monitor::Status;
use crate::simd::MAX_LANES;
use crate::simd::tile::panel_width;

/// A block is solved until its violation is this share of the overall one.
const BLOCK_REDUCTION: f64 = 0.15;
/// Steps on a block, per variable, before the overall picture is refreshed.
const BLOCK_STEPS: u64 = 8;
/// Rounds between attempts to shrink.
const SHRINK_PERIOD: u64 = 4;
/// Fetching a kernel value beats recomputing it from about this many dense columns.
pub(crate) const MIN_CACHED_COST: f64 = 48.0;
/// The working set when rows are cached: each new member costs a whole row.
const CACHED_SET: usize = 128;
/// Otherwise the set is this many times the square root of the number of active variables.
const SET_PER_ROOT: f64 = 6.0;
/// The block of a larger set would leave the second-level cache far behind.
const MAX_SET: usize = 1024;
/// Up to this many variables, one block that is computed once beats choosing among them.
const MAX_WHOLE: usize = 448;
/// The steps per variable before rounds are extrapolated, and the rounds between attempts.
const MOMENTUM_STEPS: u64 = 3;
const MOMENTUM_PERIOD: u64 = 3;
/// Bytes for each entry of a block: its own, and those of a triangular factor.
const BLOCK_BYTES: f64 = 12.0;

/// The fewest bytes with which a cache over `n` points can work.
pub(crate) fn min_cache_bytes(n: usize) -> f64 {
    Cache::<f64>::row_bytes(n) * n.min(CACHED_SET + MAX_LANES) as f64
}

struct Solver<'a, 'g, T: Float> {
    dual: &'a Dual,
    gram: &'a mut Gram<'g, T>,
    settings: Settings,
    cache_share: f64,
    state: State<'a>,
    set: WorkingSet,
    block: &'a mut Block<T>,
    momentum: Momentum,
    cache: Option<Cache<'g, T>>,
    method: Method,
    /// The violation at which to stop; pivoting goes below the one asked for.
    tol: f64,
    steps: u64,
}

/// Solves `dual`.
///
/// The cache takes `cache_share` of `settings.cache_bytes`, which must cover
/// [`min_cache_bytes`] if the whole does. In `f32` an ill-conditioned problem ends as
/// [`Status::Stalled`], for the caller to continue in `f64`. `block` is new, or was last used
/// with the same kernel matrix, whose values it may then spare.
pub fn solve<T: Float>(
    gram: &mut Gram<T>,
    dual: &Dual,
    settings: Settings,
    cache_share: f64,
    block: &mut Block<T>,
) -> Result<Solution> {
    block.epsilon = dual.epsilon;
    let residual = dual.residual.clone().map_or_else(|| starting_residual(gram, dual), Ok)?;
    let mut state = State::new(dual, residual);
    let frozen = state.take_out(|state, position| state.variable(position as u32).is_frozen());
    let mut solver = Solver {
        dual,
        gram,
        settings,
        cache_share,
        state,
        set: WorkingSet::default(),
        block,
        momentum: Momentum::default(),
        cache: None,
        method: Method::Smo,
        tol: settings.tol,
        steps: 0,
    };
    let status = solver.run()?;
    let Solver { mut state, gram, steps, .. } = solver;
    state.unshrink(gram)?;
    state.catch_up(gram, &frozen)?;
    state.snap(gram, settings.tol);
    let (levels, violation) = (state.levels(), violation(&state.extremes()));
    let (beta, residual) = state.finish();
    ensure_finite(&residual, "The kernel expansion")?;
    Ok(Solution {
        beta,
        residual,
        levels,
        coef: None,
        steps,
        status,
        violation,
        single_precision: T::SINGLE,
    })
}

fn starting_residual<T: Float>(gram: &mut Gram<T>, dual: &Dual) -> Result<Vec<f64>> {
    let terms =
        dual.points.iter().zip(&dual.variables).filter(|(_, variable)| variable.beta != 0.0);
    let (sources, coefs): (Vec<u32>, Vec<f64>) = terms.map(|(&point, v)| (point, v.beta)).unzip();
    let mut residual = dual.target.clone();
    gram.subtract(&sources, &coefs, &dual.points, &mut residual)?;
    Ok(residual)
}

fn violation(extremes: &[Extremes; 2]) -> f64 {
    extremes[0].gap().max(extremes[1].gap()).max(0.0)
}

impl<T: Float> Solver<'_, '_, T> {
    fn run(&mut self) -> Result<Status> {
        // LIBSVM's own ceiling, which bounds the time when the caller sets none.
        let ceiling = (100 * self.dual.points.len() as u64).max(10_000_000);
        let max_steps = self.settings.max_steps.unwrap_or(ceiling);
        self.active_set_changed();
        let mut round = 0;
        loop {
            round += 1;
            let extremes = self.state.extremes();
            let gap = violation(&extremes);
            self.gram.monitor.check_and_report(gap)?;
            if gap <= self.tol {
                if !self.state.is_shrunk() {
                    return Ok(self.status_within_tol());
                }
                self.unshrink()?;
                continue;
            }
            if self.steps >= max_steps {
                if gap <= self.settings.tol && !self.state.is_shrunk() {
                    return Ok(Status::Converged);
                }
                return Ok(if self.settings.max_steps.is_some() {
                    Status::MaxIter
                } else {
                    Status::Stalled
                });
            }
            let due = round % SHRINK_PERIOD == 0 || self.set.members.is_empty();
            if due && self.may_shrink() && self.state.shrink(&extremes) {
                self.active_set_changed();
            }

            let is_whole = self.is_small() && !self.is_pivoting();
            let aim = if is_whole { self.tol } else { self.tol.max(BLOCK_REDUCTION * gap) };
            let moved = self.round(&extremes, aim, max_steps - self.steps)?;
            if round % MOMENTUM_PERIOD == 0 && self.zigzags() {
                self.momentum.extrapolate(&mut self.state, self.gram)?;
            }
            if let Some(status) = self.review(round, gap, moved)? {
                return Ok(status);
            }
        }
    }

    /// Whether the whole problem is taken as one block.
    fn is_small(&self) -> bool {
        self.dual.points.len() <= MAX_WHOLE
    }

    /// Whether SMO is past its opening, with more free variables than a set can hold.
    fn zigzags(&self) -> bool {
        self.method == Method::Smo
            && self.cache.is_none()
            && self.dual.split == self.dual.points.len()
            && self.steps > MOMENTUM_STEPS * self.dual.points.len() as u64
            && self.free_variables().count() > MAX_SET
    }

    /// With a cache the inactive variables cost little, and shrinking would discard its rows.
    fn may_shrink(&self) -> bool {
        self.settings.shrinking
            && self.cache.is_none()
            && !self.is_pivoting()
            && self.state.len() > self.set_size()
    }

    fn unshrink(&mut self) -> Result<()> {
        self.state.unshrink(self.gram)?;
        self.active_set_changed();
        Ok(())
    }

    /// Forgets what was keyed by position, and starts a cache if one would pay.
    fn active_set_changed(&mut self) {
        self.set.members.clear();
        (self.cache, self.momentum) = (None, Momentum::default());
        let Source::Points(points) = self.gram.source else { return };
        let (n, budget) = (self.state.len(), self.settings.cache_bytes);
        let rows = budget / Cache::<T>::row_bytes(n);
        let costly = points.cost >= MIN_CACHED_COST && self.gram.kernel() != Kernel::Linear;
        // With room for fewer than a quarter of the rows, shrinking saves more than caching.
        if costly
            && !self.is_pivoting()
            && !self.is_small()
            && 4.0 * rows >= n as f64
            && budget >= min_cache_bytes(n)
        {
            let capacity = ((rows * self.cache_share) as usize).max(CACHED_SET + MAX_LANES).min(n);
            self.cache = Some(Cache::new(points, &self.state.points, capacity));
        }
    }

    /// A step costs the size of the set and a round its square, while a larger set needs fewer
    /// passes over the active points. Past the opening, the free variables converge far sooner
    /// if the set can hold them all.
    fn set_size(&self) -> usize {
        if self.is_small() {
            return self.state.len().max(CACHED_SET);
        }
        if self.cache.is_some() {
            return CACHED_SET;
        }
        let mut size = (SET_PER_ROOT * (self.state.len() as f64).sqrt()) as usize;
        if 2 * self.steps > self.dual.points.len() as u64 {
            size = size.max(2 * self.set.free(&self.state).len());
        }
        size.next_multiple_of(64).clamp(CACHED_SET, MAX_SET)
    }

    fn free_variables(&self) -> impl Iterator<Item = u32> {
        (0..self.state.len() as u32).filter(|&position| self.state.variable(position).is_free())
    }

    /// Solves one block to `tol`, and returns the number of variables that moved.
    fn round(&mut self, extremes: &[Extremes; 2], tol: f64, steps_left: u64) -> Result<usize> {
        let mut kept = self.set.free(&self.state);
        let size = if self.is_pivoting() {
            kept.len() + MIN_CANDIDATES.max(kept.len() / 3)
        } else {
            kept.extend(self.set.members.iter().filter(|&&p| !self.state.variable(p).is_free()));
            let size = self.set_size();
            kept.truncate(size / 2);
            size
        };
        self.set.renew(&self.state, extremes, kept, size);
        let members = self.load_block(extremes)?;

        let max_steps = steps_left.min(BLOCK_STEPS * size as u64);
        self.steps += if self.is_pivoting() {
            self.block.pivot(tol, max_steps, self.gram.monitor)?
        } else {
            self.block.smo(tol, max_steps)
        };

        let (mut moved, mut changes) = (Vec::new(), Vec::new());
        for (index, (&position, after)) in members.iter().zip(&self.block.variables).enumerate() {
            let change = after.beta - self.state.variable(position).beta;
            if change != 0.0 && !after.is_frozen() {
                self.state.set_beta(position, after.beta);
                moved.push(index);
                changes.push(change);
            }
        }
        let State { points, residual, .. } = &mut self.state;
        let positions = moved.iter().map(|&index| members[index]);
        if members.iter().copied().eq(0..points.len() as u32) {
            self.block.subtract(&moved, &changes, residual);
        } else if let Some(cache) = &self.cache {
            cache.subtract(&positions.collect::<Vec<_>>(), &changes, residual)?;
        } else {
            let sources: Vec<u32> = positions.map(|position| points[position as usize]).collect();
            self.gram.subtract(&sources, &changes, points, residual)?;
        }
        Ok(moved.len())
    }

    /// Fills the block from the working set, and returns the position of each of its variables.
    fn load_block(&mut self, extremes: &[Extremes; 2]) -> Result<Vec<u32>> {
        let (state, block) = (&self.state, &mut *self.block);
        let boundary = state.groups()[1].start as u32;
        let (mut members, second): (Vec<u32>, Vec<u32>) =
            self.set.members.iter().partition(|&&p| p < boundary);
        block.variables = members.iter().map(|&position| state.variable(position)).collect();
        if let Some(&filler) = second.first() {
            // Frozen copies pad the first group to whole vectors.
            members.resize(members.len().next_multiple_of(MAX_LANES), filler);
            block.variables.resize(members.len(), Variable::one_sided(0.0));
        }
        block.split = members.len();
        block.variables.extend(second.iter().map(|&position| state.variable(position)));
        members.extend(second);

        // Residuals relative to the middle keep their precision in f32 as the gap closes.
        let middles = extremes.map(Extremes::middle);
        let relative = |&p: &u32| state.residual[p as usize] - middles[usize::from(p >= boundary)];
        block.residual = members.iter().map(relative).collect();
        ensure_finite(&block.residual, "The kernel expansion")?;

        let points: Vec<u32> = members.iter().map(|&p| state.points[p as usize]).collect();
        if points == block.points && self.cache.is_none() {
            return Ok(members);
        }
        block.stride = members.len().next_multiple_of(panel_width::<T>().max(MAX_LANES));
        check_memory(BLOCK_BYTES * (block.stride * block.stride) as f64, || {
            "a block of the kernel".into()
        })?;
        block.kernel.reshape(members.len() * block.stride);
        if let Some(cache) = &mut self.cache {
            cache.fetch(self.gram, &members, |position| state.violation(position, extremes))?;
            cache.block(&members, &mut block.kernel, block.stride)?;
        } else {
            self.gram.block(&points, &mut block.kernel, block.stride)?;
        }
        block.points = points;
        Ok(members)
    }
}
