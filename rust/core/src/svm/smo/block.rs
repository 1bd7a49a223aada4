//! The problem restricted to a working set, and SMO steps on it.
//!
//! Each step takes the variable `i` that most wants to rise, and the partner `j` that promises the
//! largest decrease to second order (Fan, Chen and Lin, JMLR 2005). It is two vector sweeps.

use std::ops::Range;

use crate::data::Buffer;
use crate::float::Float;
use crate::simd::*;
use crate::svm::dual::Variable;

/// Stands in for the curvature along a flat or concave pair, relative to the largest diagonal.
const MIN_CURVATURE: f64 = 1e-12;
/// A step that leaves less than this share of the way to a bound goes all the way.
const SNAP: f64 = 1e-14;

/// A working set's part of the problem.
#[derive(Default)]
pub struct Block<T> {
    /// Rows of the kernel matrix, `stride` apart.
    pub kernel: Buffer<T>,
    /// The points that they belong to.
    pub points: Vec<u32>,
    /// A multiple of the widest vector, and at least the number of variables.
    pub stride: usize,
    /// The variables, which solving updates.
    pub variables: Vec<Variable>,
    /// Their residuals, less any constant for each group.
    pub residual: Vec<f64>,
    /// Where the second group starts: the end, or a multiple of the widest vector.
    pub split: usize,
    /// The weight of the L1 term.
    pub epsilon: f64,
}

/// The running maximum of a sweep, and where in each lane it was.
struct Argmax<T: Float, S: Simd> {
    best: Vector<T, S>,
    start: Vector<T, S>,
    next_start: Vector<T, S>,
}

impl<T: Float, S: Simd> Argmax<T, S> {
    #[inline(always)]
    fn new(simd: S, first: usize) -> Self {
        let start = splat(simd, T::of(first as f64));
        Self { best: splat(simd, T::of(f64::NEG_INFINITY)), start, next_start: start }
    }

    #[inline(always)]
    fn push(&mut self, values: Vector<T, S>) {
        self.start = values.simd_gt(self.best).select(self.next_start, self.start);
        self.best = self.best.max(values);
        self.next_start += T::of(Vector::<T, S>::LEN as f64);
    }

    #[inline(always)]
    fn finish(self) -> (usize, T) {
        let best = self.best.reduce_max();
        let lane =
            self.best.simd_eq(best).to_bitmask().trailing_zeros() as usize % Vector::<T, S>::LEN;
        (self.start[lane].f64() as usize + lane, best)
    }
}

/// The arrays that the sweeps read, in the kernel's precision.
struct Sweeps<'a, T> {
    residual: &'a mut [T],
    up_shift: &'a mut [T],
    down_shift: &'a mut [T],
    diagonal: &'a [T],
    min_curvature: T,
}

impl<T: Float> Sweeps<'_, T> {
    /// Applies the last step to a group's residuals, and finds its largest `up`.
    #[inline(always)]
    fn update<S: Simd>(
        &mut self,
        simd: S,
        group: Range<usize>,
        step: T,
        rows: [&[T]; 2],
    ) -> (usize, T) {
        let lanes = Vector::<T, S>::LEN;
        let mut top = Argmax::<T, S>::new(simd, group.start);
        let residuals = self.residual[group.clone()].chunks_exact_mut(lanes);
        let shifts = self.up_shift[group.clone()].chunks_exact(lanes);
        let rows =
            rows[0][group.clone()].chunks_exact(lanes).zip(rows[1][group].chunks_exact(lanes));
        for ((residual, shift), (k_i, k_j)) in residuals.zip(shifts).zip(rows) {
            let updated =
                (load(simd, k_j, 0) - load(simd, k_i, 0)).mul_add(step, load(simd, residual, 0));
            store(simd, updated, residual, 0);
            top.push(updated + load(simd, shift, 0));
        }
        top.finish()
    }

    /// The best partner of `i`, its gain, and the group's KKT violation.
    #[inline(always)]
    fn partner<S: Simd>(
        &self,
        simd: S,
        group: Range<usize>,
        i: usize,
        up: T,
        row: &[T],
    ) -> (usize, T, T) {
        let lanes = Vector::<T, S>::LEN;
        let mut top = Argmax::<T, S>::new(simd, group.start);
        let (up, own) = (splat(simd, up), splat(simd, self.diagonal[i]));
        let mut gap = splat(simd, T::ZERO);
        let residuals = self.residual[group.clone()].chunks_exact(lanes);
        let shifts = self.down_shift[group.clone()].chunks_exact(lanes);
        let kernel =
            self.diagonal[group.clone()].chunks_exact(lanes).zip(row[group].chunks_exact(lanes));
        for ((residual, shift), (diagonal, k_i)) in residuals.zip(shifts).zip(kernel) {
            let slope = (up - load(simd, residual, 0) - load(simd, shift, 0)).max(T::ZERO);
            let curvature = load(simd, k_i, 0).mul_add(T::of(-2.0), own + load(simd, diagonal, 0));
            gap = gap.max(slope);
            top.push(slope * curvature.max(self.min_curvature).approximate_recip() * slope);
        }
        let (j, gain) = top.finish();
        (j, gain, gap.reduce_max())
    }
}

impl<T: Float> Block<T> {
    #[inline(always)]
    pub(super) fn row(&self, i: usize) -> &[T] {
        &self.kernel[i * self.stride..][..self.stride]
    }

    /// Takes from `residual` the rows `moved`, each times its change.
    pub(super) fn subtract(&self, moved: &[usize], changes: &[f64], residual: &mut [f64]) {
        dispatch!(|simd| for (&index, &change) in moved.iter().zip(changes) {
            vector::axpy(simd, -change, &self.row(index)[..residual.len()], residual);
        })
    }

    /// Steps until the KKT violation is at most `tol`, and returns the number of steps.
    pub fn smo(&mut self, tol: f64, max_steps: u64) -> u64 {
        let count = self.variables.len();
        let len = count.next_multiple_of(MAX_LANES);
        let mut arrays = Buffer::<T>::zeroed(4 * len);
        let (residual, rest) = arrays.split_at_mut(len);
        let (up_shift, rest) = rest.split_at_mut(len);
        let (down_shift, diagonal) = rest.split_at_mut(len);
        up_shift.fill(T::of(f64::NEG_INFINITY));
        down_shift.fill(T::of(f64::INFINITY));
        for (i, variable) in self.variables.iter().enumerate() {
            residual[i] = T::of(self.residual[i]);
            up_shift[i] = T::of(variable.up_shift(self.epsilon));
            down_shift[i] = T::of(variable.down_shift(self.epsilon));
            diagonal[i] = self.row(i)[i];
        }
        let scale = diagonal.iter().fold(0.0, |largest, value| value.f64().abs().max(largest));
        let tiny = if T::SINGLE { 1e-25 } else { 1e-250 };
        let min_curvature = T::of((MIN_CURVATURE * scale).max(tiny));
        let mut sweeps = Sweeps { residual, up_shift, down_shift, diagonal, min_curvature };
        let groups =
            if self.split < count { vec![0..self.split, self.split..len] } else { vec![0..len; 1] };
        dispatch!(|simd| self.take_steps(simd, &mut sweeps, &groups, T::of(tol), max_steps))
    }

    #[inline(always)]
    fn take_steps<S: Simd>(
        &mut self,
        simd: S,
        sweeps: &mut Sweeps<T>,
        groups: &[Range<usize>],
        tol: T,
        max_steps: u64,
    ) -> u64 {
        let (mut i, mut j, mut step) = (0, 0, 0.0);
        for steps in 0..max_steps {
            let rows = [self.row(i), self.row(j)];
            let mut best_gain = T::of(-1.0);
            for group in groups {
                let (top, up) = sweeps.update(simd, group.clone(), T::of(step), rows);
                if up.f64().is_finite() {
                    let (partner, gain, gap) =
                        sweeps.partner(simd, group.clone(), top, up, self.row(top));
                    if gap > tol && gain > best_gain {
                        (i, j, best_gain) = (top, partner, gain);
                    }
                }
            }
            if best_gain < T::ZERO || j >= self.variables.len() {
                return steps;
            }

            let slope = sweeps.residual[i] + sweeps.up_shift[i]
                - (sweeps.residual[j] + sweeps.down_shift[j]);
            let curvature =
                sweeps.diagonal[i].f64() + sweeps.diagonal[j].f64() - 2.0 * self.row(i)[j].f64();
            let (rising, falling) = (self.variables[i], self.variables[j]);
            let (headroom, legroom) =
                (rising.ceiling() - rising.beta, falling.beta - falling.floor());
            step = (slope.f64() / curvature.max(sweeps.min_curvature.f64()))
                .min(headroom)
                .min(legroom);
            if step <= 0.0 {
                return steps;
            }
            let reaches = |room: f64| step >= room * (1.0 - SNAP);
            self.variables[i].beta =
                if reaches(headroom) { rising.ceiling() } else { rising.beta + step };
            self.variables[j].beta =
                if reaches(legroom) { falling.floor() } else { falling.beta - step };
            for k in [i, j] {
                sweeps.up_shift[k] = T::of(self.variables[k].up_shift(self.epsilon));
                sweeps.down_shift[k] = T::of(self.variables[k].down_shift(self.epsilon));
            }
        }
        max_steps
    }
}
