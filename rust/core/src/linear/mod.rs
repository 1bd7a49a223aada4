//! Linear models.

pub mod convex;
pub mod predict;
pub(crate) mod scores;
pub mod sgd;
