//! Logistic regression and linear support vector machines.

use linclf_core::linear::convex::{Fit, Labels, Loss, Settings, Training};
use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::{Raised, status_name, unknown};
use crate::matrix::{PyMatrix, slice, to_array};

/// `(loss, l1_ratio, intercept_scaling, epsilon, tol, max_iter)`.
#[derive(FromPyObject)]
pub struct PySettings(String, f64, f64, f64, f64, usize);

impl PySettings {
    pub fn parse(&self, c: f64) -> PyResult<Settings> {
        let Self(ref loss, l1_ratio, intercept_scaling, _, tol, max_iter) = *self;
        let loss = match loss.as_str() {
            "logistic" => Loss::Logistic,
            "multinomial" => Loss::Multinomial,
            "hinge" => Loss::Hinge,
            "squared_hinge" => Loss::SquaredHinge,
            "crammer_singer" => Loss::CrammerSinger,
            name => return Err(unknown("loss", name)),
        };
        Ok(Settings { loss, c, l1_ratio, intercept_scaling, tol, max_iter })
    }
}

/// `(coef, intercept)`.
#[derive(FromPyObject)]
pub struct PyStart<'py>(PyReadonlyArray2<'py, f64>, PyReadonlyArray1<'py, f64>);

impl PyStart<'_> {
    pub fn parse(&self) -> PyResult<Fit> {
        Ok(Fit::start(slice(&self.0)?.to_vec(), slice(&self.1)?.to_vec()))
    }
}

/// A fit as a dictionary.
pub fn describe(py: Python, fit: Fit) -> PyResult<Bound<PyDict>> {
    let (result, shape) =
        (PyDict::new(py), (fit.intercept.len(), fit.coef.len() / fit.intercept.len()));
    result.set_item("coef", to_array(py, fit.coef, shape))?;
    result.set_item("intercept", fit.intercept.into_pyarray(py))?;
    result.set_item("n_iter", fit.iterations)?;
    result.set_item("status", status_name(fit.status))?;
    result.set_item("gap", fit.gap)?;
    result.set_item("separable", fit.separable)?;
    Ok(result)
}

/// Fits a convex linear model at each C in turn.
#[pyfunction]
#[pyo3(signature = (x, targets, class_weights, weights, settings, cs, start, progress, threads, /))]
pub fn fit_linear<'py>(
    x: PyMatrix,
    targets: &Bound<'py, PyAny>,
    class_weights: Option<PyReadonlyArray1<f64>>,
    weights: Option<PyReadonlyArray1<f64>>,
    settings: PySettings,
    cs: Vec<f64>,
    start: Option<PyStart>,
    progress: Option<Py<PyAny>>,
    threads: usize,
) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let (classes, values): (PyReadonlyArray1<i64>, PyReadonlyArray1<f64>);
    let labels = if let Some(class_weights) = &class_weights {
        classes = targets.extract()?;
        Labels::Classes(slice(&classes)?, slice(class_weights)?)
    } else {
        values = targets.extract()?;
        Labels::Values(slice(&values)?, settings.3)
    };
    let (py, x, weights) = (targets.py(), &x.view()?, weights.as_ref().map(slice).transpose()?);
    let path = cs.into_iter().map(|c| settings.parse(c)).collect::<PyResult<Vec<_>>>()?;
    let start = start.as_ref().map(PyStart::parse).transpose()?;

    let fits = Raised::default().detach(py, progress, |monitor| {
        Training { x, labels, weights, threads, monitor }.fit(&path, start)
    })?;
    fits.into_iter().map(|fit| describe(py, fit)).collect()
}
