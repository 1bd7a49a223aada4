//! The two ends of a linear fit on blocks of rows that lie elsewhere.

use linclf_core::linear::convex::Sums;
use linclf_core::linear::convex::columns::Moments;
use linclf_core::linear::convex::curvature::{Coupling, Sketch};
use linclf_core::linear::convex::examples::Shape;
use linclf_core::linear::convex::remote::{Problem, Share};
use numpy::{IntoPyArray, PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2, ToPyArray};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::call::{Raised, detached, unknown};
use crate::convex::{PySettings, PyStart, describe};
use crate::matrix::{PyMatrix, slice, to_array};

const COUPLINGS: [Coupling; 3] = [Coupling::Shared, Coupling::PerClass, Coupling::PerPair];
/// A share travels as one array: these sums, the classes' curvatures if there are many, the
/// gradient, then the Gram matrices.
const SUMS: usize = 3;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct PyProblem<'py> {
    settings: PySettings,
    c: f64,
    n_rows: usize,
    n_stored: usize,
    sparse: bool,
    class_weights: Vec<f64>,
    class_totals: Vec<f64>,
    positive: i64,
    moments: PyReadonlyArray2<'py, f64>,
}

impl PyProblem<'_> {
    fn parse(self) -> PyResult<Problem> {
        let (settings, values) = (self.settings.parse(self.c)?, slice(&self.moments)?);
        let columns = values.len() / 4;
        let [mean, variance, typical, reach] =
            [0, 1, 2, 3].map(|k| values[k * columns..][..columns].to_vec());
        let outputs = if settings.loss.is_multiclass() { self.class_totals.len() } else { 1 };
        Ok(Problem {
            settings,
            shape: Shape {
                rows: self.n_rows,
                columns,
                stored: self.n_stored,
                sparse: self.sparse,
                outputs,
            },
            class_weights: self.class_weights,
            class_totals: self.class_totals,
            positive: self.positive,
            moments: Moments { mean, variance, typical, reach },
        })
    }
}

/// Each column's centre, variance, typical variance and reach in a block with some weight.
#[pyfunction]
#[pyo3(signature = (x, weights, /))]
pub fn block_moments<'py>(
    py: Python<'py>,
    x: PyMatrix,
    weights: Option<PyReadonlyArray1<f64>>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (x, weights) = (x.view()?, weights.as_ref().map(slice).transpose()?);
    let Moments { mean, variance, typical, reach } = detached(py, |_| Moments::of(&x, weights))?;
    Ok(to_array(py, [mean, variance, typical, reach].concat(), (4, x.n_cols())))
}

/// A block's share of a pass. The shares of all the blocks add up.
#[pyfunction]
#[pyo3(signature = (x, labels, weights, problem, parameters, sketch, /))]
pub fn block_share<'py>(
    x: PyMatrix,
    labels: PyReadonlyArray1<'py, i64>,
    weights: Option<PyReadonlyArray1<f64>>,
    problem: PyProblem,
    parameters: PyReadonlyArray1<f64>,
    sketch: Option<(usize, f64)>,
) -> PyResult<Bound<'py, PyArray1<f64>>> {
    let (py, x, problem, parameters) =
        (labels.py(), x.view()?, problem.parse()?, slice(&parameters)?);
    let block = (&x, slice(&labels)?, weights.as_ref().map(slice).transpose()?);
    let coupling = |index: usize| {
        COUPLINGS.get(index).copied().ok_or_else(|| unknown("coupling", &index.to_string()))
    };
    let sketch = sketch
        .map(|(index, rows)| coupling(index).map(|coupling| Sketch { coupling, rows }))
        .transpose()?;
    let Share { sums, gradient, grams } =
        detached(py, |monitor| problem.share(block, parameters, sketch, monitor))?;
    Ok([&[sums.loss, sums.curvature, sums.curved_rows][..], &sums.by_class, &gradient, &grams]
        .concat()
        .into_pyarray(py))
}

/// Runs the optimiser. `make_pass(parameters, sketch)` returns the sum of the blocks' shares.
#[pyfunction]
#[pyo3(signature = (problem, lightest, start, make_pass, progress, /))]
pub fn fit_blocks<'py>(
    py: Python<'py>,
    problem: PyProblem,
    lightest: f64,
    start: Option<PyStart>,
    make_pass: Py<PyAny>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyDict>> {
    let (problem, start, raised) =
        (problem.parse()?, start.as_ref().map(PyStart::parse).transpose()?, Raised::default());
    let pass = |x: &[f64], sketch: Option<Sketch>| {
        raised.attach(|py| {
            let sketch = sketch
                .map(|sketch| (COUPLINGS.iter().position(|&c| c == sketch.coupling), sketch.rows));
            let total = make_pass.bind(py).call1((x.to_pyarray(py), sketch))?;
            let total: PyReadonlyArray1<f64> = total.extract()?;
            let classes = if problem.shape.outputs > 1 { problem.shape.width() } else { 0 };
            let (sums, grams) = slice(&total)?
                .split_at_checked(SUMS + classes + x.len())
                .ok_or_else(|| PyValueError::new_err("A pass returned too few sums."))?;
            let (by_class, gradient) = sums[SUMS..].split_at(classes);
            let (loss, curvature, curved_rows) = (sums[0], sums[1], sums[2]);
            let sums = Sums {
                loss,
                curvature,
                curved_rows,
                by_class: by_class.to_vec(),
                ..Sums::default()
            };
            Ok(Share { sums, gradient: gradient.to_vec(), grams: grams.to_vec() })
        })
    };
    describe(
        py,
        raised.detach(py, progress, |monitor| problem.fit(lightest, start, &pass, monitor))?,
    )
}
