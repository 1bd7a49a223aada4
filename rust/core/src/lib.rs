//! The maths of linclf: linear classifiers and kernel support vector machines.
//!
//! Data flows one way: a checked [`data::Matrix`] goes to a solver in [`linear`] or [`svm`], and
//! plain vectors come back. Bad input is an [`Error`]; a fit that ends early has a
//! [`monitor::Status`]. Results are the same, bit for bit, on any number of threads.

pub mod data;
pub mod error;
pub mod float;
mod linalg;
pub mod linear;
mod lists;
pub mod monitor;
pub mod optim;
pub mod parallel;
pub mod rng;
mod scores;
pub mod simd;
pub mod svm;

pub use error::{Error, Result};
