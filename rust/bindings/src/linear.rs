//! Prediction for linear models.

use linclf_core::linear::predict::{Model, Output};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::call::{detached, unknown};
use crate::matrix::{Either, PyMatrix, slice, to_array};

/// Evaluates an expression with a model whose coefficients have either float type.
macro_rules! with_model {
    ($coef:expr, $intercept:expr, |$model:ident| $body:expr) => {
        match Either::<f32, f64>::new($coef, 2)? {
            Either::Narrow(coef) => {
                let $model = Model { coef: slice(&coef)?, intercept: slice($intercept)? };
                $body
            }
            Either::Wide(coef) => {
                let $model = Model { coef: slice(&coef)?, intercept: slice($intercept)? };
                $body
            }
        }
    };
}

/// Scores, or probabilities made from them.
#[pyfunction]
#[pyo3(signature = (x, coef, intercept, output, threads, /))]
pub fn linear_values<'py>(
    x: PyMatrix,
    coef: &Bound<'py, PyAny>,
    intercept: PyReadonlyArray1<f64>,
    output: &str,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let output = match output {
        "scores" => Output::Scores,
        "softmax" => Output::Softmax { log: false },
        "log_softmax" => Output::Softmax { log: true },
        "ovr_logistic" => Output::Sigmoids { log: false },
        "log_ovr_logistic" => Output::Sigmoids { log: true },
        "modified_huber" => Output::ModifiedHuber,
        name => return Err(unknown("output", name)),
    };
    let (py, x) = (coef.py(), x.view()?);
    with_model!(coef, &intercept, |model| {
        let values = detached(py, |monitor| model.values(&x, output, threads, monitor))?;
        Ok(to_array(py, values, (x.n_rows(), model.width(output))))
    })
}

/// The index of each row's class.
#[pyfunction]
#[pyo3(signature = (x, coef, intercept, threads, /))]
pub fn linear_labels<'py>(
    x: PyMatrix,
    coef: &Bound<'py, PyAny>,
    intercept: PyReadonlyArray1<f64>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<isize>>> {
    let (py, x) = (coef.py(), x.view()?);
    let labels = with_model!(coef, &intercept, |model| detached(py, |monitor| model
        .labels(&x, threads, monitor))?);
    Ok(labels.into_pyarray(py))
}
