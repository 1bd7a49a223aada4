//! Checked views of the caller's data, and memory for the solvers.

mod csr;
mod matrix;
mod memory;
mod offsets;
mod transpose;

pub use csr::Indices;
pub(crate) use matrix::with_matrix;
pub use matrix::{AnyMatrix, Matrix, Row};
pub use memory::{Buffer, check_memory, zeroed};
pub(crate) use offsets::{Offsets, spread};
