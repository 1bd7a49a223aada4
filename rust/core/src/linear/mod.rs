//! Linear models.

pub mod scores;
