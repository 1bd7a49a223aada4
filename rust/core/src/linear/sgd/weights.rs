//! A weight vector under SGD: `w = scale * values`, so that decay costs one multiplication.

use crate::data::{Buffer, Row};
use crate::float::Float;
use crate::simd::vector::{axpy, dot};
use crate::simd::*;

/// `(sum of squares, sum of magnitudes)`.
type Norms = (f64, f64);

/// Below this the scale is folded into the values.
pub(super) fn min_scale<T: Float>() -> f64 {
    if T::SINGLE { 1e-6 } else { 1e-9 }
}

/// The factors that are still to be applied to the stored vectors. The mean of the iterates is
/// `(average + a * values) / b` (Xu, 2011).
#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub scale: f64,
    a: f64,
    b: f64,
}

impl Pending {
    const NONE: Self = Self { scale: 1.0, a: 0.0, b: 1.0 };

    /// Applies the factors. `average` is empty if there is none.
    pub fn fold<T: Float>(self, values: &mut [T], average: &mut [T]) {
        let (scale, a, inverse_b) = (T::of(self.scale), T::of(self.a), T::of(1.0 / self.b));
        dispatch!(|_simd| {
            for (mean, &value) in average.iter_mut().zip(&*values) {
                *mean = (*mean + a * value) * inverse_b;
            }
            if self.scale != 1.0 {
                values.iter_mut().for_each(|value| *value *= scale);
            }
        })
    }
}

/// The cumulative L1 penalty of Tsuruoka, Tsujii and Ananiadou (2009).
#[derive(Default)]
struct Truncation<T> {
    /// The penalty that any weight could have received so far.
    owed: f64,
    /// The signed penalty that each has received.
    paid: Buffer<T>,
    /// The norms of the values now.
    norms: Norms,
    /// A sparse row's values and payments, side by side.
    gathered: Buffer<T>,
}

pub(super) struct Weights<'a, T: Float> {
    values: &'a mut [T],
    average: &'a mut [T],
    pub pending: Pending,
    /// The norms of the values as of the last non-zero update, as scikit-learn keeps them.
    norms: Norms,
    /// Ones in the lanes of a dense row's last vector that are its own, and zeros after.
    last_lanes: [T; MAX_LANES],
    truncation: Truncation<T>,
}

#[inline(always)]
fn norms<T: Float, S: Simd>(simd: S, values: &[T]) -> Norms {
    let vectors = values.chunks_exact(Vector::<T, S>::LEN);
    let rest: f64 = vectors.remainder().iter().map(|value| value.f64().abs()).sum();
    let mut sum = splat(simd, T::ZERO);
    for vector in vectors {
        sum += load(simd, vector, 0).abs();
    }
    (dot(simd, values, values).f64(), sum.reduce_sum().f64() + rest)
}

/// Moves each value towards zero by what it owes, without crossing. The slices are whole vectors.
#[inline(always)]
fn truncate<T: Float, S: Simd>(simd: S, values: &mut [T], paid: &mut [T], owed: f64, scale: f64) {
    let (owed, inverse) = (splat(simd, T::of(owed)), T::of(1.0 / scale));
    for at in (0..values.len()).step_by(Vector::<T, S>::LEN) {
        let (value, so_far) = (load(simd, values, at), load(simd, paid, at));
        let lowered = (value - (owed + so_far) * inverse).max(T::ZERO);
        let raised = (value + (owed - so_far) * inverse).min(T::ZERO);
        let new =
            value.simd_gt(T::ZERO).select(lowered, value.simd_lt(T::ZERO).select(raised, value));
        store(simd, new, values, at);
        store(simd, so_far + (new - value) * T::of(scale), paid, at);
    }
}

impl<'a, T: Float> Weights<'a, T> {
    /// Without `measure` the norms start from zero, which is enough to notice an overflow.
    pub fn new(
        values: &'a mut [T],
        average: &'a mut [T],
        columns: usize,
        l1: bool,
        measure: bool,
    ) -> Self {
        let norms = if measure { dispatch!(|simd| norms(simd, values)) } else { (0.0, 0.0) };
        let own = (columns - 1) % lanes::<T>();
        let last_lanes = std::array::from_fn(|lane| T::from(lane <= own));
        let paid = if l1 { Buffer::zeroed(values.len()) } else { Buffer::default() };
        let truncation = Truncation { paid, norms, ..Truncation::default() };
        Self { values, average, pending: Pending::NONE, norms, last_lanes, truncation }
    }

    /// The product of a row with the values, before scaling.
    #[inline(always)]
    pub fn raw_dot<S: Simd>(&self, simd: S, row: Row<T>) -> f64 {
        row.dot(simd, self.values).f64()
    }

    /// `l2 |w|^2 / 2 + l1 |w|_1`.
    #[inline(always)]
    pub fn penalty(&self, l2: f64, l1: f64) -> f64 {
        let scale = self.pending.scale;
        scale * (0.5 * l2 * scale * self.norms.0 + l1 * self.norms.1)
    }

    /// Whether the weights are still within the range of `T`.
    pub fn is_finite(&self) -> bool {
        T::of(self.norms.0.abs().sqrt()).f64().is_finite()
    }

    /// Multiplies the weights by `factor`. If that rescales the values, it returns by how much.
    #[inline(always)]
    pub fn decay(&mut self, factor: f64) -> f64 {
        self.pending.scale *= factor;
        if self.pending.scale < min_scale::<T>() { self.fold() } else { 1.0 }
    }

    #[cold]
    fn fold(&mut self) -> f64 {
        let scale = self.pending.scale;
        std::mem::replace(&mut self.pending, Pending::NONE).fold(self.values, self.average);
        for norms in [&mut self.norms, &mut self.truncation.norms] {
            *norms = (norms.0 * scale * scale, norms.1 * scale);
        }
        scale
    }

    /// `target += step * row`. Returns the new sum of squares if the row is dense.
    #[inline(always)]
    fn add_row<S: Simd>(simd: S, last_lanes: &[T], row: Row<T>, step: T, target: &mut [T]) -> f64 {
        let Row::Dense(x) = row else {
            row.add_to(simd, step, target);
            return 0.0;
        };
        let (lanes, last) = (Vector::<T, S>::LEN, x.len() - Vector::<T, S>::LEN);
        let mut squares = [splat(simd, T::ZERO); 2];
        for (x, target) in x[..last].chunks_exact(lanes).zip(target.chunks_exact_mut(lanes)) {
            let sum = load(simd, x, 0).mul_add(step, load(simd, target, 0));
            store(simd, sum, target, 0);
            squares = [squares[1], sum.mul_add(sum, squares[0])];
        }
        let sum = (load(simd, x, last) * load(simd, last_lanes, 0))
            .mul_add(step, load(simd, target, last));
        store(simd, sum, target, last);
        (sum.mul_add(sum, squares[0]) + squares[1]).reduce_sum().f64()
    }

    /// `w += update * row`. A sparse row needs its products with the values and with itself.
    #[inline(always)]
    pub fn add<S: Simd>(
        &mut self,
        simd: S,
        row: Row<T>,
        update: f64,
        (raw_dot, row_squares): (f64, f64),
    ) {
        let step = update * (1.0 / self.pending.scale);
        let squares = Self::add_row(simd, &self.last_lanes, row, T::of(step), self.values);
        self.norms.0 = match row {
            Row::Dense(_) => squares,
            Row::Sparse(..) => self.norms.0 + step * (2.0 * raw_dot + step * row_squares),
        };
    }

    /// `w += update * row`, then `penalty` more of L1 on the row's stored columns.
    #[inline(always)]
    pub fn add_and_truncate<S: Simd>(&mut self, simd: S, row: Row<T>, update: f64, penalty: f64) {
        let (scale, l1) = (self.pending.scale, &mut self.truncation);
        let step = T::of(update / scale);
        l1.owed += penalty;
        // The norms of the columns that the row leaves alone.
        let mut others = (0.0, 0.0);
        let (values, paid) = if let Row::Sparse(columns, x) = row {
            let len = x.len().next_multiple_of(Vector::<T, S>::LEN);
            l1.gathered.reshape(2 * len);
            l1.gathered.fill(T::ZERO);
            let (values, paid) = l1.gathered.split_at_mut(len);
            for (k, &column) in columns.iter().enumerate() {
                (values[k], paid[k]) = (self.values[column as usize], l1.paid[column as usize]);
            }
            let own = norms(simd, values);
            others = (l1.norms.0 - own.0, l1.norms.1 - own.1);
            axpy(simd, step, x, values);
            (values, paid)
        } else {
            if update != 0.0 {
                Self::add_row(simd, &self.last_lanes, row, step, self.values);
            }
            (&mut *self.values, &mut *l1.paid)
        };
        if update != 0.0 {
            let own = norms(simd, values);
            self.norms = (others.0 + own.0, others.1 + own.1);
        }
        truncate(simd, values, paid, l1.owed, scale);
        if let Row::Sparse(columns, _) = row {
            let own = norms(simd, values);
            l1.norms = (others.0 + own.0, others.1 + own.1);
            let (values, paid) = l1.gathered.split_at(l1.gathered.len() / 2);
            for (k, &column) in columns.iter().enumerate() {
                (self.values[column as usize], l1.paid[column as usize]) = (values[k], paid[k]);
            }
        }
    }

    /// Counts the iterate that adding `update * row` made as number `count` of the average.
    #[inline(always)]
    pub fn add_to_average<S: Simd>(&mut self, simd: S, row: Row<T>, update: f64, count: f64) {
        let Pending { scale, a, b } = &mut self.pending;
        if update != 0.0 {
            Self::add_row(
                simd,
                &self.last_lanes,
                row,
                T::of(*a * (-update / *scale)),
                self.average,
            );
        }
        if count > 1.0 {
            *b /= 1.0 - 1.0 / count;
        }
        *a += *b * *scale / count;
    }
}
