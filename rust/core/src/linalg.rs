//! Dense symmetric matrices. faer works on fixed blocks, which are shared among the threads.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par};

use crate::error::ensure_finite;
use crate::{Error, Result, parallel};

/// The columns or rows in a task: enough for a product to run near the peak.
const BLOCK: usize = 96;
/// Right-hand sides in a task.
const SIDES: usize = 16;
/// The factor on the ridge after a failure, and the ridge at which only overflow can explain one.
const RIDGE_GROWTH: f64 = 100.0;
const MAX_RIDGE: f64 = 10.0;
/// A diagonal entry that is positive, and whose inverse is finite.
pub(crate) const TINY: f64 = 1e-300;

/// Splits a matrix into blocks of columns.
fn column_blocks(mut rest: MatMut<f64>, width: usize) -> Vec<MatMut<f64>> {
    let mut blocks = Vec::new();
    while rest.ncols() > width {
        let block;
        (block, rest) = rest.split_at_col_mut(width);
        blocks.push(block);
    }
    blocks.push(rest);
    blocks
}

/// Adds `factor A A'` to the lower triangle of `sum`.
fn add_square(sum: MatMut<f64>, factor: f64, a: MatRef<f64>) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    parallel::map(column_blocks(sum, BLOCK).into_iter().enumerate(), |(index, block)| {
        let (first, width) = (index * BLOCK, block.ncols());
        let (diagonal, below) = block.split_at_row_mut(first).1.split_at_row_mut(width);
        let (own, later) = a.split_at_row(first).1.split_at_row(width);
        matmul(diagonal, lower, Accum::Add, own, full, own.transpose(), full, factor, Par::Seq);
        matmul(below, full, Accum::Add, later, full, own.transpose(), full, factor, Par::Seq);
    });
}

/// Adds `A' A` to the lower triangle of the column-major `gram`, for `A` stored row by row.
pub(crate) fn add_gram(rows: &[f64], size: usize, gram: &mut [f64]) {
    let transposed = MatRef::from_column_major_slice(rows, size, rows.len() / size);
    add_square(MatMut::from_column_major_slice_mut(gram, size, size), 1.0, transposed);
}

/// Factors the lower triangle in place, and says whether it was positive definite.
fn factor_by_blocks(mut rest: MatMut<f64>) -> bool {
    let scratch = cholesky_in_place_scratch::<f64>(BLOCK, Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(scratch);
    while rest.ncols() > 0 {
        let width = rest.ncols().min(BLOCK);
        let (mut corner, _, mut below, later) = rest.split_at_mut(width, width);
        let (plain, stack) = (Default::default(), MemStack::new(&mut scratch));
        if cholesky_in_place(corner.rb_mut(), plain, Par::Seq, stack, Default::default()).is_err() {
            return false;
        }
        parallel::map(column_blocks(below.rb_mut().transpose_mut(), BLOCK), |rows| {
            solve_lower_triangular_in_place(corner.rb(), rows, Par::Seq);
        });
        rest = later;
        add_square(rest.rb_mut(), -1.0, below.rb());
    }
    true
}

/// Copies the lower triangle of a column-major matrix to the upper.
pub(crate) fn mirror(matrix: &mut [f64], size: usize) {
    for column in 1..size {
        for row in 0..column {
            matrix[column * size + row] = matrix[row * size + column];
        }
    }
}

/// The Cholesky factor of a positive semi-definite matrix, made definite by a small ridge.
pub(crate) struct Cholesky {
    factor: Vec<f64>,
    size: usize,
}

impl Cholesky {
    /// Factors a matrix with a positive diagonal. The ridge starts at
    /// `ridge` times the diagonal, so that it does not depend on scale, and grows until it works.
    pub fn new(original: Vec<f64>, size: usize, mut ridge: f64) -> Result<Self> {
        let diagonal: Vec<f64> = original.iter().step_by(size + 1).copied().collect();
        ensure_finite(&diagonal, "The Hessian")?;
        assert!(ridge > 0.0, "a ridge of zero could never grow");
        while ridge < MAX_RIDGE {
            // A failed attempt spoils both triangles, so each works on a copy.
            let mut factor = original.clone();
            factor
                .iter_mut()
                .step_by(size + 1)
                .zip(&diagonal)
                .for_each(|(to, from)| *to = from * (1.0 + ridge));
            if factor_by_blocks(MatMut::from_column_major_slice_mut(&mut factor, size, size)) {
                return Ok(Self { factor, size });
            }
            ridge *= RIDGE_GROWTH;
        }
        Err(Error::Overflow("The Hessian"))
    }

    /// Solves in place for each right-hand side of `sides`, which lie one after another.
    pub fn solve(&self, sides: &mut [f64]) {
        let size = self.size;
        let lower = MatRef::from_column_major_slice(&self.factor, size, size);
        parallel::map(sides.chunks_mut(SIDES * size), |sides| {
            let count = sides.len() / size;
            let mut sides = MatMut::from_column_major_slice_mut(sides, size, count);
            solve_lower_triangular_in_place(lower, sides.rb_mut(), Par::Seq);
            solve_upper_triangular_in_place(lower.transpose(), sides, Par::Seq);
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::optim::vectors::dot;

    #[test]
    fn several_blocks_solve_several_groups_of_sides() {
        let (size, count, mut rng) = (2 * BLOCK + 5, SIDES + 3, crate::rng::Rng::new(7));
        let mut draw = |len: usize| (0..len).map(|_| rng.uniform() - 0.5).collect::<Vec<_>>();
        let (rows, sides) = (draw(2 * size * size), draw(count * size));
        let (mut gram, mut solutions) = (vec![0.0; size * size], sides.clone());
        add_gram(&rows, size, &mut gram);
        Cholesky::new(gram, size, 1e-18).unwrap().solve(&mut solutions);
        for (x, side) in solutions.chunks(size).zip(sides.chunks(size)) {
            let scores: Vec<f64> = rows.chunks(size).map(|row| dot(row, x)).collect();
            for j in 0..size {
                let product: f64 = rows.chunks(size).zip(&scores).map(|(row, s)| row[j] * s).sum();
                assert!((product - side[j]).abs() < 1e-9);
            }
        }
    }

    #[test]
    fn a_singular_gram_matrix_solves_a_consistent_system() {
        let mut gram = vec![0.0; 9];
        add_gram(&[1.0, 2.0, 3.0, 4.0, 0.0, 4.0], 3, &mut gram);
        mirror(&mut gram, 3);
        assert_eq!(gram, [17.0, 2.0, 19.0, 2.0, 4.0, 6.0, 19.0, 6.0, 25.0]);
        let mut x = [17.0, 2.0, 19.0];
        Cholesky::new(gram.clone(), 3, 1e-18).unwrap().solve(&mut x);
        for row in gram.chunks(3) {
            assert!((row.iter().zip(x).map(|(a, x)| a * x).sum::<f64>() - row[0]).abs() < 1e-9);
        }
    }
}
