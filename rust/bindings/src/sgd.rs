//! SGD and the perceptron.

use linclf_core::data::{AnyMatrix, Matrix};
use linclf_core::float::Float;
use linclf_core::linear::sgd::{Loss, Model, Schedule, Settings, Training, seeds};
use numpy::{Element, PyReadonlyArray1, PyReadwriteArray1, PyReadwriteArray2};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::call::{Raised, unknown};
use crate::matrix::{PyMatrix, slice, slice_mut};

/// `(loss, epsilon, l2, l1, alpha, learning_rate, eta0, power_t, fit_intercept, shuffle, average,
/// t, max_iter, tol, n_iter_no_change)`: a tuple, since a one-row update would notice a dictionary.
fn parse(tuple: &Bound<PyAny>) -> PyResult<Settings> {
    let number = |index: usize| tuple.get_item(index)?.extract::<f64>();
    let name = |index: usize| tuple.get_item(index)?.extract::<PyBackedStr>();
    let (epsilon, eta0, average) = (number(1)?, number(6)?, number(10)?);
    Ok(Settings {
        loss: match &*name(0)? {
            "hinge" => Loss::Hinge(1.0),
            "perceptron" => Loss::Hinge(0.0),
            "squared_hinge" => Loss::SquaredHinge,
            "log_loss" => Loss::Log,
            "modified_huber" => Loss::ModifiedHuber,
            "squared_error" => Loss::SquaredError,
            "huber" => Loss::Huber(epsilon),
            "epsilon_insensitive" => Loss::EpsilonInsensitive(epsilon),
            "squared_epsilon_insensitive" => Loss::SquaredEpsilonInsensitive(epsilon),
            name => return Err(unknown("loss", name)),
        },
        l2: number(2)?,
        l1: number(3)?,
        schedule: match &*name(5)? {
            "constant" => Schedule::Constant,
            "optimal" => Schedule::optimal(number(4)?),
            "invscaling" => Schedule::InverseScaling { eta0, power: number(7)? },
            "adaptive" => Schedule::Adaptive,
            "pa1" => Schedule::PassiveAggressive { soft: false },
            "pa2" => Schedule::PassiveAggressive { soft: true },
            name => return Err(unknown("learning_rate", name)),
        },
        eta0,
        fit_intercept: number(8)? != 0.0,
        shuffle: number(9)? != 0.0,
        average_from: if average > 0.0 { average } else { f64::INFINITY },
        t: number(11)?,
        max_epochs: number(12)? as u64,
        tol: tuple.get_item(13)?.extract()?,
        patience: number(14)? as u64,
    })
}

/// The arguments that do not depend on the float type.
struct Arguments<'a> {
    labels: &'a [i64],
    weights: Option<&'a [f64]>,
    class_weights: &'a [f64],
    validation: Option<&'a [bool]>,
    seeds: &'a [u32],
    settings: Settings,
    progress: Option<Py<PyAny>>,
    threads: usize,
    intercept: &'a mut [f64],
    average_intercept: &'a mut [f64],
}

impl Arguments<'_> {
    fn fit<T: Float + Element>(
        self,
        x: &Matrix<T>,
        coef: &Bound<PyAny>,
        average: &Bound<PyAny>,
    ) -> PyResult<(u64, bool)> {
        let Self {
            labels,
            weights,
            class_weights,
            validation,
            seeds,
            settings,
            progress,
            threads,
            intercept,
            average_intercept,
        } = self;
        let py = coef.py();
        let mut coef: PyReadwriteArray2<T> = coef.extract()?;
        let mut average: Option<PyReadwriteArray2<T>> = average.extract()?;
        let average_coef = average.as_mut().map(slice_mut).transpose()?.unwrap_or_default();
        let model =
            Model { coef: slice_mut(&mut coef)?, intercept, average_coef, average_intercept };
        let outcome = Raised::default().detach(py, progress, |monitor| {
            Training {
                labels,
                weights,
                class_weights,
                validation,
                seeds,
                settings,
                threads,
                monitor,
            }
            .fit(x, model)
        })?;
        Ok((outcome.epochs, outcome.exploded))
    }
}

/// Trains the model's arrays in place, and returns the epochs and whether the run exploded.
#[pyfunction]
#[pyo3(signature = (
    x, labels, weights, class_weights, validation, seeds, coef, intercept, average_coef,
    average_intercept, settings, progress, threads, /
))]
pub fn fit_sgd(
    x: PyMatrix,
    labels: PyReadonlyArray1<i64>,
    weights: Option<PyReadonlyArray1<f64>>,
    class_weights: PyReadonlyArray1<f64>,
    validation: Option<PyReadonlyArray1<bool>>,
    seeds: Vec<u32>,
    coef: &Bound<PyAny>,
    mut intercept: PyReadwriteArray1<f64>,
    average_coef: &Bound<PyAny>,
    mut average_intercept: Option<PyReadwriteArray1<f64>>,
    settings: &Bound<PyAny>,
    progress: Option<Py<PyAny>>,
    threads: usize,
) -> PyResult<(u64, bool)> {
    let arguments = Arguments {
        labels: slice(&labels)?,
        weights: weights.as_ref().map(slice).transpose()?,
        class_weights: slice(&class_weights)?,
        validation: validation.as_ref().map(slice).transpose()?,
        seeds: &seeds,
        settings: parse(settings)?,
        progress,
        threads,
        intercept: slice_mut(&mut intercept)?,
        average_intercept: average_intercept
            .as_mut()
            .map(slice_mut)
            .transpose()?
            .unwrap_or_default(),
    };
    match x.view()? {
        AnyMatrix::F32(x) => arguments.fit(&x, coef, average_coef),
        AnyMatrix::F64(x) => arguments.fit(&x, coef, average_coef),
    }
}

/// `RandomState(seed).randint(2**31 - 1, size=count)`.
#[pyfunction]
#[pyo3(signature = (seed, count, /))]
pub fn numpy_seeds(seed: u32, count: usize) -> Vec<u32> {
    seeds::class_seeds(seed, count)
}

/// The shuffle seed that scikit-learn draws from `RandomState(seed)`, for each seed.
#[pyfunction]
#[pyo3(signature = (seeds, /))]
pub fn shuffle_seeds(seeds: Vec<u32>) -> Vec<u32> {
    seeds.into_iter().map(seeds::shuffle_seed).collect()
}
