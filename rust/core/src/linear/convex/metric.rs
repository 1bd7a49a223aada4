//! An approximate Hessian of an L2 objective, held in centred coordinates and ready to invert.

use super::columns::{Basis, TASK_VALUES};
use super::curvature::{Coupling, laplacian};
use super::examples::Shape;
use super::model::centre_classes;
use super::ridge::Ridge;
use crate::linalg::{Cholesky, TINY};
use crate::simd::dispatch;
use crate::simd::vector::{axpy, dot};
use crate::{Result, parallel};

/// The share of the loss's diagonal that the diagonal metric takes. Where the penalty dominates,
/// as on most columns of text, the whole of it would scatter a tight cluster of eigenvalues.
const DIAGONAL_SHARE: f64 = 0.15;
/// Without a penalty: the curvature that holds a column of zeros still, and the least share of
/// its typical curvature that any other has.
const PINNED: f64 = 1e100;
const MIN_CURVATURE: f64 = 1e-13;
/// The relative ridge of a factoring. Without a penalty, collinear columns make it singular.
const PENALISED_RIDGE: f64 = 1e-14;
const UNPENALISED_RIDGE: f64 = 1e-11;

pub(super) enum Metric {
    /// One over each line's curvature.
    Diagonal(Vec<f64>),
    /// Equal blocks that together cover the parameters, class by class; or one that they share.
    Factors(Vec<Cholesky>),
}

impl Metric {
    /// From the mean `curvature` of a score alone.
    pub fn diagonal(basis: &Basis, curvature: f64) -> Self {
        let inverse = |j: usize| {
            let share = if j == basis.pivot { 1.0 } else { DIAGONAL_SHARE };
            let value = share * curvature * basis.square[j] + basis.ridge[j];
            if value > 0.0 { 1.0 / value } else { 0.0 }
        };
        Self::Diagonal((0..basis.shear.len()).map(inverse).collect())
    }

    /// From Gram matrices of the loss. `stiffness` is added to the diagonal, class by class.
    pub fn factored(
        basis: &Basis,
        ridge: Ridge,
        curvature: f64,
        (coupling, mut grams): (Coupling, Vec<f64>),
        stiffness: &[f64],
    ) -> Result<Self> {
        let (size, classes) = (basis.shear.len(), stiffness.len() / basis.shear.len());
        let matrices = match coupling {
            Coupling::PerPair => vec![laplacian(&std::mem::take(&mut grams), classes, size)],
            Coupling::PerClass => {
                std::mem::take(&mut grams).chunks(size * size).map(<[f64]>::to_vec).collect()
            }
            Coupling::Shared => {
                grams.iter_mut().for_each(|value| *value /= (classes.max(2) - 1) as f64);
                vec![grams]
            }
        };
        let shares = stiffness.chunks(stiffness.len() / matrices.len());
        let factors = parallel::map(matrices.into_iter().zip(shares), |(matrix, stiffness)| {
            Self::factor(basis, ridge, curvature, matrix, stiffness)
        });
        factors.into_iter().collect::<Result<_>>().map(Self::Factors)
    }

    /// Adds the penalty to each class's block of `matrix`, and factors it.
    fn factor(
        basis: &Basis,
        ridge: Ridge,
        curvature: f64,
        mut matrix: Vec<f64>,
        stiffness: &[f64],
    ) -> Result<Cholesky> {
        let (size, order) = (basis.shear.len(), matrix.len().isqrt());
        // The pivot's weight is its new coordinate less `shear` times the others.
        let along = |j: usize| if j == basis.pivot { 1.0 } else { -basis.shear[j] };
        let pivot_ridge = ridge.of(basis.pivot, size - 1);
        for (index, line) in matrix.chunks_exact_mut(order).enumerate() {
            let (j, block) = (index % size, &mut line[index / size * size..][..size]);
            if pivot_ridge > 0.0 {
                block
                    .iter_mut()
                    .enumerate()
                    .for_each(|(k, value)| *value += pivot_ridge * along(j) * along(k));
            }
            block[j] +=
                stiffness[index] + if j == basis.pivot { 0.0 } else { ridge.of(j, size - 1) };
            if basis.ridge[j] == 0.0 {
                // A column that is all zeros stays put; one with no curvature gets a little.
                block[j] += if basis.square[j] == 0.0 {
                    PINNED
                } else {
                    (MIN_CURVATURE * curvature * basis.typical[j]).max(TINY)
                };
            }
        }
        Cholesky::new(
            matrix,
            order,
            if ridge.weights > 0.0 { PENALISED_RIDGE } else { UNPENALISED_RIDGE },
        )
    }

    /// Shears to the new coordinates, solves there, and shears back. With many classes a common
    /// shift changes no loss, so gradients and steps are kept summing to zero over the classes.
    pub fn solve(&self, basis: &Basis, shape: Shape, vector: &mut [f64]) {
        let (width, classes) = (shape.width(), shape.outputs);
        let (size, lines) = (basis.shear.len(), (TASK_VALUES / width).max(1));
        let pivot = vector[basis.pivot * width..][..width].to_vec();
        if let Self::Factors(factors) = self {
            let mut by_class = vec![0.0; classes * size];
            for (j, line) in vector.chunks_exact_mut(width).enumerate() {
                line.iter_mut()
                    .zip(&pivot)
                    .for_each(|(value, pivot)| *value -= basis.shear[j] * pivot);
                centre_classes(line, shape);
                (0..classes).for_each(|c| by_class[c * size + j] = line[c]);
            }
            let shares = by_class.chunks_mut(classes * size / factors.len());
            parallel::map(factors.iter().zip(shares), |(factor, share)| factor.solve(share));
            for (j, line) in vector.chunks_exact_mut(width).enumerate() {
                (0..classes).for_each(|c| line[c] = by_class[c * size + j]);
                centre_classes(line, shape);
            }
        }
        let parts =
            parallel::map(vector.chunks_mut(lines * width).enumerate(), |(task, vector)| {
                let (shear, mut back) =
                    (&basis.shear[task * lines..][..vector.len() / width], vec![0.0; width]);
                dispatch!(|simd| {
                    if let Self::Diagonal(inverse) = self {
                        let factors = shear.iter().zip(&inverse[task * lines..]);
                        if width == 1 {
                            vector.iter_mut().zip(factors).for_each(|(v, (shear, inverse))| {
                                *v = (*v - shear * pivot[0]) * inverse
                            });
                        } else {
                            for (line, (shear, inverse)) in
                                vector.chunks_exact_mut(width).zip(factors)
                            {
                                line.iter_mut()
                                    .zip(&pivot)
                                    .for_each(|(v, pivot)| *v = (*v - shear * pivot) * inverse);
                            }
                        }
                    }
                    if width == 1 {
                        back[0] = dot(simd, shear, vector);
                    } else {
                        for (line, &shear) in vector.chunks_exact(width).zip(shear) {
                            axpy(simd, shear, line, &mut back);
                        }
                    }
                });
                back
            });
        let line = &mut vector[basis.pivot * width..][..width];
        parts
            .iter()
            .for_each(|back| line.iter_mut().zip(back).for_each(|(value, back)| *value -= back));
        centre_classes(line, shape);
    }
}
