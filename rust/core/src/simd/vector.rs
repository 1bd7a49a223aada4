//! Level-1 operations on slices and rows.

use super::*;
use crate::data::Row;

/// `x . w`, summed in `T`.
#[inline(always)]
pub(crate) fn dot<T: Float, X: Float, S: Simd>(simd: S, x: &[X], w: &[T]) -> T {
    let (lanes, len) = (Vector::<T, S>::LEN, x.len());
    let w = &w[..len];
    if len < lanes {
        let mut sum = T::ZERO;
        for j in 0..len {
            sum += x[j].cast::<T>() * w[j];
        }
        return sum;
    }
    let mut sums = [splat(simd, T::ZERO); 4];
    let mut at = 0;
    while at + 4 * lanes <= len {
        for (v, sum) in sums.iter_mut().enumerate() {
            let at = at + v * lanes;
            *sum = load_as::<T, X, S>(simd, x, at).mul_add(load(simd, w, at), *sum);
        }
        at += 4 * lanes;
    }
    while at + lanes <= len {
        sums[0] = load_as::<T, X, S>(simd, x, at).mul_add(load(simd, w, at), sums[0]);
        at += lanes;
    }
    if at < len {
        // The last vector overlaps the one before; count only its new lanes.
        let last = len - lanes;
        let fresh = iota::<T, S>(simd).simd_ge(T::of((at - last) as f64));
        let sum = load_as::<T, X, S>(simd, x, last).mul_add(load(simd, w, last), sums[1]);
        sums[1] = fresh.select(sum, sums[1]);
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum()
}

/// `x . x`, summed in `f64`.
#[inline(always)]
pub(crate) fn sum_of_squares<X: Float, S: Simd>(simd: S, x: &[X]) -> f64 {
    let vectors = x.chunks_exact(Vector::<f64, S>::LEN);
    let rest: f64 = vectors.remainder().iter().map(|value| value.f64() * value.f64()).sum();
    let mut sum = splat(simd, 0.0_f64);
    for vector in vectors {
        let values = load_as::<f64, X, S>(simd, vector, 0);
        sum = values.mul_add(values, sum);
    }
    sum.reduce_sum() + rest
}

/// The largest of the first `count` values of a line that is padded to whole vectors.
#[inline(always)]
pub(crate) fn max_of<S: Simd>(simd: S, line: &[f64], count: usize) -> f64 {
    let mut top = splat(simd, f64::NEG_INFINITY);
    for at in (0..count).step_by(lanes_at::<f64, _>(simd)) {
        let counts = iota::<f64, _>(simd).simd_lt((count - at) as f64);
        top = counts.select(top.max(load(simd, line, at)), top);
    }
    top.reduce_max()
}

/// `y += a x`.
#[inline(always)]
pub(crate) fn axpy<T: Float, X: Float, S: Simd>(simd: S, a: T, x: &[X], y: &mut [T]) {
    let (lanes, len) = (Vector::<T, S>::LEN, x.len());
    let y = &mut y[..len];
    let mut at = 0;
    while at + lanes <= len {
        let sum = load_as::<T, X, S>(simd, x, at).mul_add(a, load(simd, y, at));
        store(simd, sum, y, at);
        at += lanes;
    }
    for j in at..len {
        // Through a vector, so that the tail rounds as the rest does.
        y[j] = splat(simd, x[j].cast::<T>()).mul_add(a, y[j])[0];
    }
}

/// Entries of a sparse row handled together, to hide the latency of loads and additions.
const UNROLL: usize = 4;

#[allow(unsafe_code)]
impl<X: Float> Row<'_, X> {
    /// The product of this row and `w`.
    #[inline(always)]
    pub(crate) fn dot<T: Float, S: Simd>(self, simd: S, w: &[T]) -> T {
        let Row::Sparse(columns, values) = self else { return dot(simd, self.values(), w) };
        assert!(columns.last().is_none_or(|&last| (last as usize) < w.len()));
        // SAFETY: a row's columns ascend, and the last is in range.
        let weight = |column: u32| unsafe { *w.get_unchecked(column as usize) };
        let mut sums = [T::ZERO; UNROLL];
        let (columns, last_columns) = columns.as_chunks::<UNROLL>();
        let (values, last_values) = values.as_chunks::<UNROLL>();
        for (columns, values) in columns.iter().zip(values) {
            for k in 0..UNROLL {
                sums[k] += values[k].cast::<T>() * weight(columns[k]);
            }
        }
        for (&column, value) in last_columns.iter().zip(last_values) {
            sums[0] += value.cast::<T>() * weight(column);
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// Adds `a` times this row to `w`.
    #[inline(always)]
    pub(crate) fn add_to<T: Float, S: Simd>(self, simd: S, a: T, w: &mut [T]) {
        let Row::Sparse(columns, values) = self else { return axpy(simd, a, self.values(), w) };
        assert!(columns.last().is_none_or(|&last| (last as usize) < w.len()));
        let (columns, last_columns) = columns.as_chunks::<UNROLL>();
        let (values, last_values) = values.as_chunks::<UNROLL>();
        for (columns, values) in columns.iter().zip(values) {
            let mut sums = [T::ZERO; UNROLL];
            for k in 0..UNROLL {
                // SAFETY: a row's columns ascend, and the last is in range.
                sums[k] =
                    unsafe { *w.get_unchecked(columns[k] as usize) } + a * values[k].cast::<T>();
            }
            for k in 0..UNROLL {
                // SAFETY: as above.
                unsafe { *w.get_unchecked_mut(columns[k] as usize) = sums[k] };
            }
        }
        for (&column, value) in last_columns.iter().zip(last_values) {
            w[column as usize] += a * value.cast::<T>();
        }
    }
}

/// Whether no value is NaN or infinite.
pub fn all_finite<T: Float>(values: &[T]) -> bool {
    dispatch!(|_simd| {
        let mut finite = true;
        for &value in values {
            finite &= value * T::ZERO == T::ZERO;
        }
        finite
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dot_and_axpy_are_exact_on_integers_of_every_length() {
        for len in 0..100 {
            let x: Vec<f32> = (0..len).map(|j| (j % 7) as f32 - 2.0).collect();
            let mut y: Vec<f64> = (0..len).map(f64::from).collect();
            let expected: f64 = x.iter().zip(&y).map(|(x, y)| x.f64() * y).sum();
            assert_eq!(dispatch!(|simd| dot(simd, &x, &y)), expected);
            dispatch!(|simd| axpy(simd, 2.0, &x, &mut y));
            assert!((0..x.len()).all(|j| y[j] == j as f64 + 2.0 * x[j].f64()));
        }
    }
}
