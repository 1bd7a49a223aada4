//! A few points in vector lanes, and their kernel values with streamed rows.

use super::{Kernel, Points};
use crate::data::{Buffer, Row};
use crate::float::Float;
use crate::simd::math::{exp2_to_zero, power, tanh};
use crate::simd::tile::{Finish, PANEL_VECTORS, panel_width, products, transpose};
use crate::simd::*;

/// Up to this many columns, a sparse panel has a line for every column.
const MAX_DIRECT_LINES: usize = 2048;

/// Up to [`panel_width`] points, one in each lane. Unused lanes hold the origin.
#[derive(Default)]
pub struct Panel<T> {
    table: Buffer<T>,
    /// For wide sparse points: each column's line, where line 0 is all zeros.
    lines: Vec<u32>,
    /// The columns that have a line of their own.
    columns: Vec<u32>,
    points: Vec<u32>,
    half_norms: Buffer<T>,
}

/// Half the squared distance between two packed rows.
fn half_distance<T: Float>(a: Row<T>, b: Row<T>) -> f64 {
    let square = |difference: T| difference.f64() * difference.f64();
    let (Row::Sparse(a_columns, a), Row::Sparse(b_columns, b)) = (a, b) else {
        return a.values().iter().zip(b.values()).map(|(&a, &b)| square(a - b)).sum::<f64>() / 2.0;
    };
    let (mut i, mut j, mut sum) = (0, 0, 0.0);
    while i < a.len() && j < b.len() {
        let (in_a, in_b) = (a_columns[i] <= b_columns[j], b_columns[j] <= a_columns[i]);
        sum += square(if in_a { a[i] } else { T::ZERO } - if in_b { b[j] } else { T::ZERO });
        (i, j) = (i + usize::from(in_a), j + usize::from(in_b));
    }
    (sum + a[i..].iter().chain(&b[j..]).map(|&value| square(value)).sum::<f64>()) / 2.0
}

/// Turns products into RBF values, and passes them on. No row may be far.
struct Rbf<'a, T, F> {
    lane_norms: &'a [T],
    row_norms: &'a [T],
    rows: &'a [u32],
    then: F,
}

impl<T: Float, F: Finish<T>> Finish<T> for Rbf<'_, T, F> {
    #[inline(always)]
    fn line<S: Simd>(&mut self, simd: S, index: usize, line: &mut [Vector<T, S>]) {
        let (lanes, norm) = (Vector::<T, S>::LEN, self.row_norms[self.rows[index] as usize]);
        let lane_norms = &self.lane_norms[..line.len() * lanes];
        for v in 0..line.len() {
            let exponent = line[v] - (load(simd, lane_norms, v * lanes) + norm);
            line[v] = exp2_to_zero::<T, S>(simd, exponent);
        }
        self.then.line(simd, index, line);
    }
}

/// Adds each line, weighted lane by lane, to one vector of `sums`.
struct Weigh<'a, T> {
    coefs: &'a [T],
    sums: &'a mut [T],
}

impl<T: Float> Finish<T> for Weigh<'_, T> {
    #[inline(always)]
    fn line<S: Simd>(&mut self, simd: S, index: usize, line: &mut [Vector<T, S>]) {
        let lanes = Vector::<T, S>::LEN;
        let (coefs, own) = (&self.coefs[..line.len() * lanes], &mut self.sums[index * lanes..]);
        let mut sum = load(simd, own, 0);
        for v in 0..line.len() {
            sum = line[v].mul_add(load(simd, coefs, v * lanes), sum);
        }
        store(simd, sum, own, 0);
    }
}

impl<T: Float> Panel<T> {
    /// The rough size of a panel of such points.
    pub(crate) fn bytes(from: &Points<T>) -> f64 {
        let (width, d) = (panel_width::<T>() as f64, from.rows.n_cols() as f64);
        (d.min(from.cost * width) * width * size_of::<T>() as f64) + 4.0 * d
    }

    /// Puts `points` of `from` in the lanes.
    pub fn load(&mut self, from: &Points<T>, points: &[u32]) {
        let (width, x) = (panel_width::<T>(), &from.rows);
        self.points.clear();
        self.points.extend(points);
        self.half_norms.reshape(width);
        self.half_norms.fill(T::ZERO);
        for (norm, &point) in self.half_norms.iter_mut().zip(points) {
            *norm = from.half_norms[point as usize];
        }

        let mut depth = x.n_cols();
        if x.is_sparse() && depth > MAX_DIRECT_LINES {
            self.number_lines(from);
            depth = self.columns.len() + 1;
        }
        self.table.reshape(depth * width);
        if x.is_sparse() || points.len() < width {
            self.table.fill(T::ZERO);
        }
        if !x.is_sparse() {
            return transpose((x.values(), depth), points, depth, (&mut self.table, width));
        }
        let table = &mut self.table[..];
        for (lane, &point) in points.iter().enumerate() {
            x.row(point as usize).for_each(|column, value| {
                let line = self.lines.get(column).map_or(column, |&line| line as usize);
                table[line * width + lane] = value;
            });
        }
    }

    fn number_lines(&mut self, from: &Points<T>) {
        if self.lines.is_empty() {
            self.lines = vec![0; from.rows.n_cols()];
        }
        self.columns.drain(..).for_each(|column| self.lines[column as usize] = 0);
        for &point in &self.points {
            from.rows.row(point as usize).for_each(|column, _| {
                if self.lines[column] == 0 {
                    self.columns.push(column as u32);
                    self.lines[column] = self.columns.len() as u32;
                }
            });
        }
    }

    /// Whether the kernel values of `rows` can be finished in registers.
    fn is_plain_rbf(x: &Points<T>, rows: &[u32]) -> bool {
        matches!(x.kernel, Kernel::Rbf { .. })
            && !(x.has_far && rows.iter().any(|&row| x.half_norms[row as usize] > x.far))
    }

    fn plain_rbf(&self, x: &Points<T>, rows: &[u32], then: impl Finish<T>) {
        let finish = Rbf { lane_norms: &self.half_norms, row_norms: &x.half_norms, rows, then };
        products(&x.rows, rows, (&self.table, self.points.len()), &self.lines, finish);
    }

    /// Adds each row's kernel values, weighted by `coefs`, to its vector of `sums`. The lanes'
    /// points are also from `x`, and `tile` is scratch space.
    pub(super) fn add_weighted(
        &self,
        x: &Points<T>,
        rows: &[u32],
        coefs: &[T],
        (tile, sums): (&mut [T], &mut [T]),
    ) {
        let mut weigh = Weigh { coefs, sums };
        if Self::is_plain_rbf(x, rows) {
            return self.plain_rbf(x, rows, weigh);
        }
        self.evaluate(x, x, rows, tile);
        dispatch!(|simd| for (index, values) in
            tile.chunks(coefs.len()).take(rows.len()).enumerate()
        {
            let mut line = [splat(simd, T::ZERO); PANEL_VECTORS];
            for v in 0..PANEL_VECTORS {
                line[v] = load(simd, values, v * lanes_at::<T, _>(simd));
            }
            weigh.line(simd, index, &mut line);
        })
    }

    /// Writes a line of kernel values for each of `rows` of `x`. `own` holds the lanes' points.
    pub fn evaluate(&self, own: &Points<T>, x: &Points<T>, rows: &[u32], out: &mut [T]) {
        let out = &mut out[..rows.len() * panel_width::<T>()];
        if self.points.len() <= lanes::<T>() {
            out.fill(T::ZERO);
        }
        if Self::is_plain_rbf(x, rows) {
            return self.plain_rbf(x, rows, out);
        }
        products(&x.rows, rows, (&self.table, self.points.len()), &self.lines, &mut *out);
        dispatch!(|simd| {
            let starts = (0..out.len()).step_by(lanes_at::<T, _>(simd));
            match x.kernel {
                Kernel::Linear | Kernel::Precomputed => {}
                Kernel::Rbf { .. } => self.products_to_rbf(simd, own, x, rows, out),
                Kernel::Polynomial { coef0, degree, .. } => {
                    for at in starts {
                        let base = load(simd, out, at) + T::of(coef0);
                        store(simd, power::<T, _>(simd, base, degree), out, at);
                    }
                }
                Kernel::Sigmoid { coef0, .. } => {
                    for at in starts {
                        store(
                            simd,
                            tanh::<T, _>(simd, load(simd, out, at) + T::of(coef0)),
                            out,
                            at,
                        );
                    }
                }
            }
        })
    }

    #[inline(always)]
    fn products_to_rbf<S: Simd>(
        &self,
        simd: S,
        own: &Points<T>,
        x: &Points<T>,
        rows: &[u32],
        out: &mut [T],
    ) {
        let lanes = Vector::<T, S>::LEN;
        let mut lane_norms = [splat(simd, T::ZERO); PANEL_VECTORS];
        for v in 0..PANEL_VECTORS {
            lane_norms[v] = load(simd, &self.half_norms, v * lanes);
        }
        for (line, &row) in out.chunks_exact_mut(PANEL_VECTORS * lanes).zip(rows) {
            let norm = x.half_norms[row as usize];
            let mut exponents = lane_norms;
            for v in 0..PANEL_VECTORS {
                exponents[v] = load(simd, line, v * lanes) - (lane_norms[v] + norm);
            }
            if norm > x.far {
                // Values too small to matter, even allowing for their error, can stay.
                let negligible = -f64::from(T::FRACTION_BITS) - 256.0 * T::ROUNDING * norm.f64();
                for v in 0..PANEL_VECTORS {
                    let near = exponents[v].simd_gt(T::of(negligible)).to_bitmask();
                    if near != 0 {
                        store(simd, exponents[v], line, v * lanes);
                        self.retake(own, x.rows.row(row as usize), near << (v * lanes), line);
                        exponents[v] = load(simd, line, v * lanes);
                    }
                }
            }
            for v in 0..PANEL_VECTORS {
                store(simd, exp2_to_zero::<T, S>(simd, exponents[v]), line, v * lanes);
            }
        }
    }

    /// Recomputes from differences the exponents of the lanes in `mask`.
    #[cold]
    fn retake(&self, own: &Points<T>, row: Row<T>, mask: u64, exponents: &mut [T]) {
        for (lane, &point) in self.points.iter().enumerate().filter(|(l, _)| mask >> l & 1 == 1) {
            exponents[lane] = T::of(-half_distance(row, own.rows.row(point as usize)));
        }
    }
}
