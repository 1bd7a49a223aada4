//! Linear models with a convex objective: logistic regression and linear support vector machines.
//!
//! Each minimises `C * sum of weight * loss + penalty`. Inside, that is divided by `C` times the
//! total weight, so the loss is a mean and no scale of weights can overflow it.
//!
//! | Problem | Method |
//! |---|---|
//! | smooth loss, L2 or no penalty | [`crate::optim`], on a metric that `plan` chooses |
//! | loss with a kink | `lagrangian`, around the same optimiser |
//! | L2 on wide data | `dual` first, then the above if that is slow |
//! | L1 or elastic net | `l1` |

pub mod columns;
pub mod curvature;
mod dual;
pub mod examples;
mod gram;
mod l1;
mod lagrangian;
mod loss;
mod memo;
mod method;
mod metric;
mod model;
mod plan;
pub mod remote;
mod ridge;
mod sampling;
mod settings;
pub mod shard;
mod training;

pub use loss::{Loss, Sums};
pub use model::Fit;
pub use settings::Settings;
pub use training::{Labels, Training};
