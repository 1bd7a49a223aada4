//! `linclf._linclf`: arrays in, arrays out, errors to exceptions.

mod call;
mod matrix;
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
    use super::svm::{fit_svc, fit_svr, predict_svm, scale_gamma};
    #[pymodule_export]
    use super::{available_cores, simd_level};
}
