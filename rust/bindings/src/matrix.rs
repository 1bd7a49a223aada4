//! NumPy arrays and SciPy CSR matrices as views for the core.

use linclf_core::data::{AnyMatrix, Indices, Matrix};
use linclf_core::float::Float;
use numpy::ndarray::{Array2, Dimension};
use numpy::prelude::*;
use numpy::{Element, PyArray2, PyArrayDyn, PyReadonlyArray, PyReadonlyArrayDyn, PyUntypedArray};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;

use crate::call::exception;

/// An array of one of two element types.
pub enum Either<'py, A: Element, B: Element> {
    Narrow(PyReadonlyArrayDyn<'py, A>),
    Wide(PyReadonlyArrayDyn<'py, B>),
}

impl<'py, A: Element, B: Element> Either<'py, A, B> {
    pub fn new(array: &Bound<'py, PyAny>, dimensions: usize) -> PyResult<Self> {
        if array.cast::<PyUntypedArray>()?.ndim() != dimensions {
            return Err(PyValueError::new_err(format!("Expected a {dimensions}D array.")));
        }
        if let Ok(array) = array.cast::<PyArrayDyn<B>>() {
            return Ok(Self::Wide(array.try_readonly()?));
        }
        match array.cast::<PyArrayDyn<A>>() {
            Ok(array) => Ok(Self::Narrow(array.try_readonly()?)),
            Err(_) => Err(PyValueError::new_err(format!(
                "Unsupported dtype {}.",
                array.getattr("dtype")?
            ))),
        }
    }
}

impl Either<'_, i32, i64> {
    fn indices(&self) -> PyResult<Indices<'_>> {
        Ok(match self {
            Self::Narrow(array) => Indices::I32(slice(array)?),
            Self::Wide(array) => Indices::I64(slice(array)?),
        })
    }
}

/// The values of a C-contiguous array.
pub fn slice<'a, T: Element, D: Dimension>(array: &'a PyReadonlyArray<T, D>) -> PyResult<&'a [T]> {
    let values = array.as_slice().ok().filter(|_| array.is_c_contiguous());
    values.ok_or_else(|| PyValueError::new_err("Expected an aligned, C-contiguous array."))
}

/// The values of a C-contiguous array, to be changed.
pub fn slice_mut<'a, T: Element, D: Dimension>(
    array: &'a mut numpy::PyReadwriteArray<T, D>,
) -> PyResult<&'a mut [T]> {
    slice(array)?;
    Ok(array.as_slice_mut()?)
}

/// A 2-D array that takes over `values`.
pub fn to_array<T: Element>(
    py: Python,
    values: Vec<T>,
    shape: (usize, usize),
) -> Bound<PyArray2<T>> {
    Array2::from_shape_vec(shape, values).expect("the core fills the shape").into_pyarray(py)
}

struct Structure<'py> {
    columns: Either<'py, i32, i64>,
    starts: Either<'py, i32, i64>,
    shape: (usize, usize),
}

/// A contiguous 2-D float array, or a CSR matrix of floats.
pub struct PyMatrix<'py> {
    values: Either<'py, f32, f64>,
    csr: Option<Structure<'py>>,
}

impl<'py> FromPyObject<'_, 'py> for PyMatrix<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if object.is_instance_of::<PyUntypedArray>() {
            return Ok(Self { values: Either::new(&object, 2)?, csr: None });
        }
        let py = object.py();
        let csr = Structure {
            columns: Either::new(&object.getattr(intern!(py, "indices"))?, 1)?,
            starts: Either::new(&object.getattr(intern!(py, "indptr"))?, 1)?,
            shape: object.getattr(intern!(py, "shape"))?.extract()?,
        };
        Ok(Self { values: Either::new(&object.getattr(intern!(py, "data"))?, 1)?, csr: Some(csr) })
    }
}

impl PyMatrix<'_> {
    /// Checks the structure, and borrows the values.
    pub fn view(&self) -> PyResult<AnyMatrix<'_>> {
        Ok(match &self.values {
            Either::Narrow(values) => AnyMatrix::F32(self.typed(values)?),
            Either::Wide(values) => AnyMatrix::F64(self.typed(values)?),
        })
    }

    fn typed<'a, T: Float + Element>(
        &'a self,
        array: &'a PyReadonlyArrayDyn<T>,
    ) -> PyResult<Matrix<'a, T>> {
        let (values, shape) = (array.as_slice()?, array.shape());
        match &self.csr {
            Some(csr) => {
                Matrix::csr(values, csr.columns.indices()?, csr.starts.indices()?, csr.shape)
            }
            None if array.is_c_contiguous() => Matrix::row_major(values, shape[0], shape[1]),
            None => Matrix::column_major(values, shape[0], shape[1]),
        }
        .map_err(exception)
    }
}
