//! The register tile: products of many rows with a panel of points.
//!
//! A panel's table has one line per column, and one lane of each line per point. The product of
//! row `r` with the point in lane `l` goes to `out[r * panel_width() + l]`, and does not depend on
//! `r`, on `l` or on what else is in the tile.

use super::*;
use crate::data::{Matrix, Row};

/// Vectors across a panel.
pub(crate) const PANEL_VECTORS: usize = 4;

/// Points in a panel of `T` at the level in use.
pub fn panel_width<T: Float>() -> usize {
    PANEL_VECTORS * lanes::<T>()
}

/// What becomes of a row's products while they are still in registers.
pub(crate) trait Finish<T: Float> {
    /// Takes the first vectors of the line of row `index`.
    fn line<S: Simd>(&mut self, simd: S, index: usize, line: &mut [Vector<T, S>]);
}

/// Stores the lines one after another.
impl<T: Float> Finish<T> for &mut [T] {
    #[inline(always)]
    fn line<S: Simd>(&mut self, simd: S, index: usize, line: &mut [Vector<T, S>]) {
        let lanes = Vector::<T, S>::LEN;
        let out = &mut self[index * PANEL_VECTORS * lanes..][..line.len() * lanes];
        for v in 0..line.len() {
            store(simd, line[v], out, v * lanes);
        }
    }
}

/// `sums += value * line`.
#[inline(always)]
fn add_line<T: Float, S: Simd>(simd: S, sums: &mut [Vector<T, S>], value: T, line: &[T]) {
    for v in 0..sums.len() {
        sums[v] = load(simd, line, v * Vector::<T, S>::LEN).mul_add(value, sums[v]);
    }
}

/// Multiplies whole groups of `R` rows, from `rows[first]` on, by the first `V` vectors of the
/// panel. Returns the first row left.
#[inline(always)]
fn dense_tiles<T: Float, S: Simd, const R: usize, const V: usize>(
    simd: S,
    (values, stride): (&[T], usize),
    rows: &[u32],
    mut first: usize,
    table: &[T],
    out: &mut impl Finish<T>,
) -> usize {
    let width = PANEL_VECTORS * Vector::<T, S>::LEN;
    let depth = table.len() / width;
    while first + R <= rows.len() {
        let mut group = [&values[..depth]; R];
        for r in 0..R {
            group[r] = &values[rows[first + r] as usize * stride..][..depth];
        }
        let mut sums = [[splat(simd, T::ZERO); V]; R];
        for (column, line) in (0..depth).zip(table.chunks_exact(width)) {
            for r in 0..R {
                // SAFETY: every row of the group was cut to `depth` values above.
                #[allow(unsafe_code)]
                let value = unsafe { *group[r].get_unchecked(column) };
                add_line(simd, &mut sums[r], value, line);
            }
        }
        // Written out, since a loop this long would stay one and keep the sums in memory.
        macro_rules! finish {
            ($($r:literal)*) => { $(if let Some(line) = sums.get_mut($r) { out.line(simd, first + $r, line); })* };
        }
        finish!(0 1 2 3 4 5 6 7);
        first += R;
    }
    first
}

/// Products of a panel with the rows `values[row * stride..]`, each as long as the table is deep.
/// Only the first `used` lanes of the result are sure to be written.
pub(crate) fn dense_products<T: Float>(
    values: &[T],
    stride: usize,
    rows: &[u32],
    (table, used): (&[T], usize),
    mut out: impl Finish<T>,
) {
    dispatch!(|simd| {
        let (x, out) = ((values, stride), &mut out);
        if used <= lanes_at::<T, _>(simd) {
            let done = dense_tiles::<T, _, 8, 1>(simd, x, rows, 0, table, out);
            dense_tiles::<T, _, 1, 1>(simd, x, rows, done, table, out);
            return;
        }
        // As many rows as leave a few registers spare: AVX-512 and NEON have 32, the rest 16.
        let mut done = 0;
        if lanes_at::<f32, _>(simd) == 16 || cfg!(target_arch = "aarch64") {
            done = dense_tiles::<T, _, 6, PANEL_VECTORS>(simd, x, rows, done, table, out);
        }
        done = dense_tiles::<T, _, 3, PANEL_VECTORS>(simd, x, rows, done, table, out);
        dense_tiles::<T, _, 1, PANEL_VECTORS>(simd, x, rows, done, table, out);
    })
}

/// Products of a panel with sparse rows. `line_of` gives each column's line of the table.
#[inline(always)]
fn sparse_tiles<T: Float, S: Simd>(
    simd: S,
    x: &Matrix<T>,
    rows: &[u32],
    table: &[T],
    line_of: impl Fn(u32) -> u32,
    mut out: impl Finish<T>,
) {
    let width = PANEL_VECTORS * Vector::<T, S>::LEN;
    let line = |column: u32| &table[line_of(column) as usize * width..][..width];
    for (index, &row) in rows.iter().enumerate() {
        let Row::Sparse(columns, values) = x.row(row as usize) else { unreachable!() };
        // Two sets of sums hide the latency of the multiply-adds.
        let mut even = [splat(simd, T::ZERO); PANEL_VECTORS];
        let mut odd = even;
        let (column_pairs, last_column) = columns.as_chunks::<2>();
        let (value_pairs, last_value) = values.as_chunks::<2>();
        for (columns, values) in column_pairs.iter().zip(value_pairs) {
            add_line(simd, &mut even, values[0], line(columns[0]));
            add_line(simd, &mut odd, values[1], line(columns[1]));
        }
        if let (&[column], &[value]) = (last_column, last_value) {
            add_line(simd, &mut even, value, line(column));
        }
        for v in 0..PANEL_VECTORS {
            even[v] += odd[v];
        }
        out.line(simd, index, &mut even);
    }
}

/// Products of a panel with rows of `x`. The table's lines are the columns in order, or, for
/// sparse rows, `lines[column]` if `lines` is not empty.
pub(crate) fn products<T: Float>(
    x: &Matrix<T>,
    rows: &[u32],
    (table, used): (&[T], usize),
    lines: &[u32],
    out: impl Finish<T>,
) {
    if !x.is_sparse() {
        dense_products(x.values(), x.n_cols(), rows, (table, used), out);
    } else if lines.is_empty() {
        dispatch!(|simd| sparse_tiles(simd, x, rows, table, |column| column, out));
    } else {
        dispatch!(|simd| sparse_tiles(simd, x, rows, table, |c| lines[c as usize], out));
    }
}

/// Transposes a square block of one vector a row, by log2(lanes) rounds of interleaving.
#[inline(always)]
fn transpose_block<T: Float, S: Simd>(block: &mut [Vector<T, S>; MAX_LANES]) {
    let half = Vector::<T, S>::LEN / 2;
    for _ in 0..Vector::<T, S>::LEN.ilog2() {
        let before = *block;
        for r in 0..half {
            (block[2 * r], block[2 * r + 1]) = before[r].interleave(before[r + half]);
        }
    }
}

/// `out[column * out_stride + r] = values[rows[r] * stride + column]` for `depth` columns.
pub fn transpose<T: Float, X: Float>(
    (values, stride): (&[X], usize),
    rows: &[u32],
    depth: usize,
    (out, out_stride): (&mut [T], usize),
) {
    dispatch!(|simd| {
        let lanes = lanes_at::<T, _>(simd);
        let whole = if depth < lanes { 0 } else { rows.len() / lanes * lanes };
        for first in (0..whole).step_by(lanes) {
            let rows = &rows[first..first + lanes];
            for column in (0..depth).step_by(lanes) {
                // The last block overlaps the one before.
                let column = column.min(depth - lanes);
                let mut block = [splat(simd, T::ZERO); MAX_LANES];
                for r in 0..lanes {
                    block[r] = load_as::<T, X, _>(simd, values, rows[r] as usize * stride + column);
                }
                transpose_block::<T, _>(&mut block);
                for c in 0..lanes {
                    store(simd, block[c], out, (column + c) * out_stride + first);
                }
            }
        }
        for r in whole..rows.len() {
            for (column, value) in values[rows[r] as usize * stride..][..depth].iter().enumerate() {
                out[column * out_stride + r] = value.cast();
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<T: Float>(n: usize, d: usize) {
        let width = panel_width::<T>();
        let value = |i: usize, j: usize| ((i * 31 + j * 17) % 11).saturating_sub(6) as f64;
        let values: Vec<T> = (0..n * d).map(|at| T::of(value(at / d, at % d))).collect();
        let rows: Vec<u32> = (0..n as u32).rev().collect();
        let lanes = &rows[..n.min(width)];
        let mut table = vec![T::ZERO; d * width];
        transpose((&values, d), lanes, d, (&mut table, width));

        let dense = Matrix::row_major(&values[..], n, d).unwrap();
        for x in [&dense, &dense.to_sparse()] {
            let mut out = vec![T::ZERO; n * width];
            products(x, &rows, (&table, lanes.len()), &[], &mut out[..]);
            for (r, &row) in rows.iter().enumerate() {
                for (l, &lane) in lanes.iter().enumerate() {
                    let terms = (0..d).map(|j| value(row as usize, j) * value(lane as usize, j));
                    assert_eq!(out[r * width + l].f64(), terms.sum::<f64>());
                }
            }
        }
    }

    #[test]
    fn products_are_exact_on_integers() {
        for (n, d) in [(1, 1), (5, 3), (17, 16), (70, 37), (64, 8)] {
            check::<f32>(n, d);
            check::<f64>(n, d);
        }
    }
}
