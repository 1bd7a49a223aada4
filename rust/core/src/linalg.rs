//! Dense symmetric matrices, by faer on the calling thread.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::triangular::{BlockStructure, matmul};
use faer::{Accum, MatMut, MatRef, Par};

use crate::error::ensure_finite;
use crate::simd::dispatch;
use crate::simd::vector::{axpy, dot};
use crate::{Error, Result};

/// Adds `A' A` to the lower triangle of the column-major `gram`, for `A` stored row by row.
pub(crate) fn add_gram(rows: &[f64], size: usize, gram: &mut [f64]) {
    let a = MatRef::from_row_major_slice(rows, rows.len() / size, size);
    let gram = MatMut::from_column_major_slice_mut(gram, size, size);
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    matmul(gram, lower, Accum::Add, a.transpose(), full, a, full, 1.0, Par::Seq);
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
        let mut scratch =
            MemBuffer::new(cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default()));
        while ridge < 10.0 {
            // A failed attempt spoils both triangles, so each works on a copy.
            let mut factor = original.clone();
            factor
                .iter_mut()
                .step_by(size + 1)
                .zip(&diagonal)
                .for_each(|(to, from)| *to = from * (1.0 + ridge));
            let (matrix, stack) = (
                MatMut::from_column_major_slice_mut(&mut factor, size, size),
                MemStack::new(&mut scratch),
            );
            if cholesky_in_place(matrix, Default::default(), Par::Seq, stack, Default::default())
                .is_ok()
            {
                return Ok(Self { factor, size });
            }
            ridge *= 100.0;
        }
        Err(Error::Overflow("The Hessian"))
    }

    /// Solves in place for each right-hand side of `sides`, which lie one after another.
    pub fn solve(&self, sides: &mut [f64]) {
        let columns =
            || (0..self.size).map(|k| (k, &self.factor[k * self.size + k..(k + 1) * self.size]));
        dispatch!(|simd| {
            for (k, column) in columns() {
                for b in sides.chunks_exact_mut(self.size) {
                    b[k] /= column[0];
                    axpy(simd, -b[k], &column[1..], &mut b[k + 1..]);
                }
            }
            for (k, column) in columns().rev() {
                for b in sides.chunks_exact_mut(self.size) {
                    b[k] = (b[k] - dot(simd, &column[1..], &b[k + 1..])) / column[0];
                }
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
