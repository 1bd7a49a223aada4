//! Running the core without the GIL, and reporting how that went.

use std::sync::OnceLock;

use linclf_core::Error;
use linclf_core::monitor::{Event, Monitor, Observer, Status};
use numpy::ToPyArray;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;

/// The Python exception for an error of the core.
pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Memory { .. } => PyMemoryError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}

/// The exception for a name that no option has.
pub fn unknown(option: &str, name: &str) -> PyErr {
    PyValueError::new_err(format!("Unknown {option}: {name:?}."))
}

/// Calls `progress(index, measure, model)`.
fn send(progress: &Bound<PyAny>, event: Event) -> PyResult<bool> {
    let arguments = match event {
        Event::Violation { finished, violation } => (finished, violation, None),
        Event::Epoch { problem, loss } => (problem, loss, None),
        Event::Iteration { problem, gap, coef, intercept } => (
            problem,
            gap,
            Some((coef.to_pyarray(progress.py()), intercept.to_pyarray(progress.py()))),
        ),
    };
    progress.call1(arguments)?.is_truthy()
}

/// The first exception that Python raised while the core was running.
#[derive(Default)]
pub struct Raised(OnceLock<PyErr>);

impl Raised {
    /// Calls into Python from the core. An exception is kept, and interrupts the core.
    pub fn attach<R>(&self, call: impl FnOnce(Python) -> PyResult<R>) -> linclf_core::Result<R> {
        Python::attach(|py| {
            call(py).map_err(|error| {
                self.0.get_or_init(|| error);
                Error::Interrupted
            })
        })
    }

    /// Runs `job` with the GIL released. An exception from a signal handler cancels it.
    pub fn detach<R: Send>(
        &self,
        py: Python,
        progress: Option<Py<PyAny>>,
        job: impl FnOnce(&Monitor) -> linclf_core::Result<R> + Send,
    ) -> PyResult<R> {
        let interrupted =
            || self.0.get().is_some() || self.attach(|py| py.check_signals()).is_err();
        let observer = progress
            .as_ref()
            .map(|progress| |event: Event| self.attach(|py| send(progress.bind(py), event)));
        let observer = observer.as_ref().map(|observer| observer as Observer);
        let result = py.detach(|| job(&Monitor::new(&interrupted, observer)));
        self.0.get().map_or_else(|| result.map_err(exception), |error| Err(error.clone_ref(py)))
    }
}

/// Runs a `job` that makes no calls into Python, with the GIL released.
pub fn detached<R: Send>(
    py: Python,
    job: impl FnOnce(&Monitor) -> linclf_core::Result<R> + Send,
) -> PyResult<R> {
    Raised::default().detach(py, None, job)
}

/// The name by which Python knows a status.
pub fn status_name(status: Status) -> &'static str {
    match status {
        Status::Converged => "converged",
        Status::MaxIter => "max_iter",
        Status::Stalled => "stalled",
    }
}
