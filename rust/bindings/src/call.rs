//! Running the core without the GIL, and reporting how that went.

use std::sync::OnceLock;

use linclf_core::Error;
use linclf_core::monitor::{Monitor, Status};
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

/// Runs `job` with the GIL released. An exception from a signal handler cancels it.
pub fn detached<R: Send>(
    py: Python,
    job: impl FnOnce(&Monitor) -> linclf_core::Result<R> + Send,
) -> PyResult<R> {
    let raised = OnceLock::new();
    let interrupted =
        || Python::attach(|py| py.check_signals()).map_err(|e| raised.set(e)).is_err();
    let result = py.detach(|| job(&Monitor::new(&interrupted)));
    raised.into_inner().map_or_else(|| result.map_err(exception), Err)
}

/// The name by which Python knows a status.
pub fn status_name(status: Status) -> &'static str {
    match status {
        Status::Converged => "converged",
        Status::MaxIter => "max_iter",
        Status::Stalled => "stalled",
    }
}
