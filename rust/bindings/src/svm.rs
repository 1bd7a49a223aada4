//! Kernel machines.

use linclf_core::svm::classify::{self, Margin};
use linclf_core::svm::predict::{Model, Output};
use linclf_core::svm::{self, Fit, Kernel, Settings, Start, Training, regress};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::{Raised, detached, status_name, unknown};
use crate::matrix::{PyMatrix, slice, to_array};

/// `(name, gamma, coef0, degree)`.
#[derive(FromPyObject)]
pub struct PyKernel(String, f64, f64, u32);

impl PyKernel {
    fn parse(&self) -> PyResult<Kernel> {
        let Self(ref name, gamma, coef0, degree) = *self;
        Ok(match name.as_str() {
            "linear" => Kernel::Linear,
            "poly" => Kernel::Polynomial { gamma, coef0, degree },
            "rbf" => Kernel::Rbf { gamma },
            "sigmoid" => Kernel::Sigmoid { gamma, coef0 },
            "precomputed" => Kernel::Precomputed,
            name => return Err(unknown("kernel", name)),
        })
    }
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct PySettings {
    tol: f64,
    cache_size: f64,
    shrinking: bool,
    max_iter: i64,
}

impl From<PySettings> for Settings {
    fn from(PySettings { tol, cache_size, shrinking, max_iter }: PySettings) -> Self {
        let cache_bytes = cache_size * f64::from(1 << 20);
        Self { tol, cache_bytes, shrinking, max_steps: max_iter.try_into().ok() }
    }
}

/// A fit to `d` columns as a dictionary of arrays.
fn describe(py: Python, fit: Fit, d: usize) -> PyResult<Bound<PyDict>> {
    let dual_shape = (fit.n_support.len().max(2) - 1, fit.support.len());
    let coef_shape = (fit.intercept.len(), d);
    let (prob_a, prob_b): (Vec<f64>, Vec<f64>) = fit.sigmoids.into_iter().unzip();
    let n_iter: Vec<i32> =
        fit.steps.iter().map(|&steps| steps.try_into().unwrap_or(i32::MAX)).collect();
    let result = PyDict::new(py);
    result.set_item("support", fit.support.into_pyarray(py))?;
    result.set_item("n_support", fit.n_support.into_pyarray(py))?;
    result.set_item("dual_coef", to_array(py, fit.dual_coef, dual_shape))?;
    result.set_item("intercept", fit.intercept.into_pyarray(py))?;
    result.set_item("coef", fit.coef.map(|coef| to_array(py, coef, coef_shape)))?;
    result.set_item("prob_a", prob_a.into_pyarray(py))?;
    result.set_item("prob_b", prob_b.into_pyarray(py))?;
    result.set_item("n_iter", n_iter.into_pyarray(py))?;
    result.set_item("status", status_name(fit.status))?;
    result.set_item("violation", fit.violation)?;
    result.set_item("single_precision", fit.single_precision)?;
    Ok(result)
}

/// `gamma="scale"` under sample weights.
#[pyfunction]
#[pyo3(signature = (x, weights, threads, /))]
pub fn scale_gamma(
    py: Python,
    x: PyMatrix,
    weights: PyReadonlyArray1<f64>,
    threads: usize,
) -> PyResult<f64> {
    let (x, weights) = (x.view()?, slice(&weights)?);
    detached(py, |monitor| svm::gamma::scale_gamma(&x, weights, threads, monitor))
}

/// The formulation, as a dictionary with exactly its keys.
#[derive(FromPyObject)]
pub enum PyFormulation<'py> {
    #[pyo3(from_item_all)]
    CSvc {
        cs: Vec<f64>,
        labels: PyReadonlyArray1<'py, i64>,
        n_classes: usize,
        probability_seed: Option<u32>,
    },
    #[pyo3(from_item_all)]
    NuSvc {
        labels: PyReadonlyArray1<'py, i64>,
        nu: f64,
        n_classes: usize,
        probability_seed: Option<u32>,
    },
    #[pyo3(from_item_all)]
    EpsilonSvr { epsilon: f64, targets: PyReadonlyArray1<'py, f64>, c: f64 },
    #[pyo3(from_item_all)]
    NuSvr { targets: PyReadonlyArray1<'py, f64>, nu: f64, c: f64 },
    #[pyo3(from_item_all)]
    OneClass { nu: f64 },
}

/// Fits a kernel machine; a C-SVC at each C in turn. `start` is `(support, dual_coef)`.
#[pyfunction]
#[pyo3(signature = (x, formulation, weights, kernel, settings, start, progress, threads, /))]
pub fn fit_svm<'py>(
    x: PyMatrix,
    formulation: PyFormulation,
    weights: PyReadonlyArray1<'py, f64>,
    kernel: PyKernel,
    settings: PySettings,
    start: Option<(PyReadonlyArray1<i32>, PyReadonlyArray2<f64>)>,
    progress: Option<Py<PyAny>>,
    threads: usize,
) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let (py, x, weights, kernel) = (weights.py(), &x.view()?, slice(&weights)?, kernel.parse()?);
    let start = match &start {
        Some((support, dual_coef)) => {
            Some(Start { support: slice(support)?, dual_coef: slice(dual_coef)? })
        }
        None => None,
    };
    let settings = settings.into();
    let run = |fit: &(dyn Fn(Training) -> linclf_core::Result<Vec<Fit>> + Sync)| {
        Raised::default().detach(py, progress, |monitor| {
            fit(Training { x, weights, kernel, settings, threads, monitor })
        })
    };
    let fits = match formulation {
        PyFormulation::CSvc { ref cs, ref labels, n_classes, probability_seed } => {
            let labels = slice(labels)?;
            run(&|training| {
                classify::fit(training, labels, n_classes, Margin::C(cs, start), probability_seed)
            })
        }
        PyFormulation::NuSvc { ref labels, nu, n_classes, probability_seed } => {
            let labels = slice(labels)?;
            run(&|training| {
                classify::fit(training, labels, n_classes, Margin::Nu(nu), probability_seed)
            })
        }
        PyFormulation::EpsilonSvr { epsilon, ref targets, c } => {
            let targets = slice(targets)?;
            run(&|training| Ok(vec![regress::fit(training, targets, c, epsilon, start)?]))
        }
        PyFormulation::NuSvr { ref targets, nu, c } => {
            let targets = slice(targets)?;
            run(&|training| Ok(vec![regress::fit_nu(training, targets, c, nu)?]))
        }
        PyFormulation::OneClass { nu } => {
            run(&|training| Ok(vec![regress::fit_one_class(training, nu)?]))
        }
    };
    fits?.into_iter().map(|fit| describe(py, fit, x.n_cols())).collect()
}

/// The kernel matrix of the rows of `x`.
#[pyfunction]
#[pyo3(signature = (x, kernel, threads, /))]
pub fn kernel_matrix<'py>(
    py: Python<'py>,
    x: PyMatrix,
    kernel: PyKernel,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (x, kernel) = (x.view()?, kernel.parse()?);
    let values = detached(py, |monitor| svm::kernel::matrix(&x, kernel, threads, monitor))?;
    Ok(to_array(py, values, (x.n_rows(), x.n_rows())))
}

/// Decision values, votes or probabilities of a kernel machine.
#[pyfunction]
#[pyo3(signature = (
    x, kernel, support_vectors, support, n_support, dual_coef, intercept, coef, prob_a, prob_b,
    single_precision, output, threads, /
))]
pub fn predict_svm<'py>(
    py: Python<'py>,
    x: PyMatrix,
    kernel: PyKernel,
    support_vectors: Option<PyMatrix>,
    support: PyReadonlyArray1<i32>,
    n_support: PyReadonlyArray1<i32>,
    dual_coef: PyReadonlyArray2<f64>,
    intercept: PyReadonlyArray1<f64>,
    coef: Option<PyReadonlyArray2<f64>>,
    prob_a: PyReadonlyArray1<f64>,
    prob_b: PyReadonlyArray1<f64>,
    single_precision: bool,
    output: &str,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let output = match output {
        "pairs" => Output::Pairs,
        "ovr" => Output::OneVsRest,
        "vote" => Output::Vote,
        "proba" => Output::Probability,
        name => return Err(unknown("output", name)),
    };
    let (x, vectors) = (x.view()?, support_vectors.as_ref().map(PyMatrix::view).transpose()?);
    let sigmoids: Vec<_> =
        slice(&prob_a)?.iter().copied().zip(slice(&prob_b)?.iter().copied()).collect();
    let model = Model {
        kernel: kernel.parse()?,
        support_vectors: vectors.as_ref(),
        support: slice(&support)?,
        n_support: slice(&n_support)?,
        dual_coef: slice(&dual_coef)?,
        intercept: slice(&intercept)?,
        coef: coef.as_ref().map(slice).transpose()?,
        sigmoids: &sigmoids,
        single_precision,
    };
    let values = detached(py, |monitor| model.predict(&x, output, threads, monitor))?;
    Ok(to_array(py, values, (x.n_rows(), model.width(output))))
}
