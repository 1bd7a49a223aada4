//! Products of a block of `X` with a matrix of a few columns, such as one for each class.
//!
//! The skinny matrices are row-major, and a whole number of [`SKINNY_LANES`] wide.

use std::ops::Range;

use super::*;
use crate::data::{Matrix, Row};

/// The `f64` lanes of the widest vector.
pub(crate) const SKINNY_LANES: usize = MAX_LANES / 2;

/// A dense matrix: entry `(i, k)` is `values[i * down + k * across]`.
#[derive(Clone, Copy)]
struct Strided<'a, X> {
    values: &'a [X],
    down: usize,
    across: usize,
}

/// `C += A B` on `V` vectors of columns from `first`, for whole groups of `R` rows from `row` on.
#[inline(always)]
fn tiles<X: Float, S: Simd, const R: usize, const V: usize>(
    simd: S,
    a: Strided<X>,
    (b, c, width): (&[f64], &mut [f64], usize),
    (mut row, first): (usize, usize),
) -> usize {
    let (lanes, rows, depth) = (Vector::<f64, S>::LEN, c.len() / width, b.len() / width);
    assert!(depth > 0 && (rows - 1) * a.down + (depth - 1) * a.across < a.values.len());
    while row + R <= rows {
        let mut sums = [[splat(simd, 0.0); V]; R];
        for (k, line) in (0..depth).zip(b.chunks_exact(width)) {
            if R > 1 && a.across == 1 {
                // The same rows of the next block, a share at each step.
                prefetch_at(a.values, (row + rows) * a.down + k * R);
            }
            let line = &line[first..first + V * lanes];
            for r in 0..R {
                // SAFETY: the assertion above covers the last row at the full depth.
                #[allow(unsafe_code)]
                let value =
                    unsafe { a.values.get_unchecked((row + r) * a.down + k * a.across) }.f64();
                for v in 0..V {
                    sums[r][v] = load(simd, line, v * lanes).mul_add(value, sums[r][v]);
                }
            }
        }
        for r in 0..R {
            for v in 0..V {
                let at = (row + r) * width + first + v * lanes;
                store(simd, load(simd, c, at) + sums[r][v], c, at);
            }
        }
        row += R;
    }
    row
}

/// `C += A B`, with twelve vectors of sums in registers where it can.
fn multiply<X: Float>(a: Strided<X>, b: &[f64], c: &mut [f64], width: usize) {
    dispatch!(|simd| {
        let lanes = lanes_at::<f64, _>(simd);
        for first in (0..width).step_by(2 * lanes) {
            if first + lanes < width {
                let row = tiles::<X, _, 6, 2>(simd, a, (b, c, width), (0, first));
                tiles::<X, _, 1, 2>(simd, a, (b, c, width), (row, first));
            } else {
                let row = tiles::<X, _, 8, 1>(simd, a, (b, c, width), (0, first));
                let row = tiles::<X, _, 3, 1>(simd, a, (b, c, width), (row, first));
                tiles::<X, _, 1, 1>(simd, a, (b, c, width), (row, first));
            }
        }
    })
}

fn strided<'a, X: Float>(x: &'a Matrix<X>, first_row: usize) -> Strided<'a, X> {
    let (down, across) = x.strides();
    Strided { values: &x.values()[first_row * down..], down, across }
}

/// Visits `V` vectors, from `first`, of the lines that a sparse row names: it adds them to `own`
/// weighted by the row's values, or adds `own` to them, as `lines` says.
#[inline(always)]
fn visit<X: Float, S: Simd, const V: usize>(
    simd: S,
    row: (&[u32], &[X]),
    lines: &mut Lines,
    width: usize,
    first: usize,
    own: &mut [f64],
) {
    let lanes = Vector::<f64, S>::LEN;
    let mut vectors = [splat(simd, 0.0); V];
    for v in 0..V {
        vectors[v] = load(simd, own, first + v * lanes);
    }
    match lines {
        Lines::Gather(lines) => {
            for (&column, value) in row.0.iter().zip(row.1) {
                let line = &lines[column as usize * width + first..][..V * lanes];
                for v in 0..V {
                    vectors[v] = load(simd, line, v * lanes).mul_add(value.f64(), vectors[v]);
                }
            }
            for v in 0..V {
                store(simd, vectors[v], own, first + v * lanes);
            }
        }
        Lines::Scatter(lines) => {
            for (&column, value) in row.0.iter().zip(row.1) {
                let line = &mut lines[column as usize * width + first..][..V * lanes];
                for v in 0..V {
                    store(
                        simd,
                        vectors[v].mul_add(value.f64(), load(simd, line, v * lanes)),
                        line,
                        v * lanes,
                    );
                }
            }
        }
    }
}

/// A matrix with a line for each column of `X`, to be read or added to.
enum Lines<'a> {
    Gather(&'a [f64]),
    Scatter(&'a mut [f64]),
}

fn sparse<X: Float>(
    x: &Matrix<X>,
    rows: Range<usize>,
    mut lines: Lines,
    per_row: &mut [f64],
    width: usize,
) {
    dispatch!(|simd| for (i, own) in rows.zip(per_row.chunks_exact_mut(width)) {
        let Row::Sparse(columns, values) = x.row(i) else { unreachable!() };
        let (lanes, row) = (lanes_at::<f64, _>(simd), (columns, values));
        for first in (0..width).step_by(4 * lanes) {
            match (width - first) / lanes {
                1 => visit::<X, _, 1>(simd, row, &mut lines, width, first, own),
                2 => visit::<X, _, 2>(simd, row, &mut lines, width, first, own),
                3 => visit::<X, _, 3>(simd, row, &mut lines, width, first, own),
                _ => visit::<X, _, 4>(simd, row, &mut lines, width, first, own),
            }
        }
    })
}

/// `scores += X[rows] weights`.
pub(crate) fn add_scores<X: Float>(
    x: &Matrix<X>,
    rows: Range<usize>,
    weights: &[f64],
    scores: &mut [f64],
    width: usize,
) {
    if x.is_sparse() {
        return sparse(x, rows, Lines::Gather(weights), scores, width);
    }
    multiply(strided(x, rows.start), weights, scores, width);
}

/// `gradient += X[rows]' slopes`. `slopes` is only read.
pub(crate) fn add_gradient<X: Float>(
    x: &Matrix<X>,
    rows: Range<usize>,
    slopes: &mut [f64],
    gradient: &mut [f64],
    width: usize,
) {
    if x.is_sparse() {
        return sparse(x, rows, Lines::Scatter(gradient), slopes, width);
    }
    let Strided { values, down, across } = strided(x, rows.start);
    multiply(Strided { values, down: across, across: down }, slopes, gradient, width);
}
