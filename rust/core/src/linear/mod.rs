//! Linear models.

pub mod convex;
pub mod predict;
pub mod sgd;
