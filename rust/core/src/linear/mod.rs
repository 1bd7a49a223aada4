//! Linear models.

pub mod predict;
pub(crate) mod scores;
pub mod sgd;
