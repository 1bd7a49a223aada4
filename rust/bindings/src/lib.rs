//! `linclf._linclf`: arrays in, arrays out, errors to exceptions.

#![allow(clippy::too_many_arguments, reason = "these signatures are Python's")]

mod call;
mod convex;
mod linear;
mod matrix;
mod remote;
mod sgd;
mod svm;

use pyo3::prelude::*;

/// The instruction set in use.
#[pyfunction]
fn simd_level() -> &'static str {
    linclf_core::simd::level_name()
}

/// The cores that this process may use, allowing for affinity and container limits.
#[pyfunction]
fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[pymodule]
mod _linclf {
    #[pymodule_export]
    use super::convex::fit_linear;
    #[pymodule_export]
    use super::linear::{linear_labels, linear_values};
    #[pymodule_export]
    use super::remote::{block_moments, block_share, fit_blocks};
    #[pymodule_export]
    use super::sgd::{fit_sgd, numpy_seeds, shuffle_seeds};
    #[pymodule_export]
    use super::svm::{fit_svm, kernel_matrix, predict_svm, scale_gamma};
    #[pymodule_export]
    use super::{available_cores, simd_level};
}
