//! Kernel values.
//!
//! Points are packed once into coordinates ([`Frame`]) in which every kernel is a cheap function
//! of a plain product. A few points at a time go into the lanes of a [`Panel`], and the rest
//! stream past as rows, dense or sparse.

mod cache;
mod centre;
mod frame;
mod gram;
mod panel;

pub use cache::Cache;
pub(crate) use frame::SUM_HEADROOM;
pub use frame::{Frame, Points};
pub use gram::{Gram, Source};
pub use panel::Panel;

use crate::data::{AnyMatrix, check_memory, zeroed};
use crate::error::{ensure, ensure_finite};
use crate::monitor::Monitor;
use crate::simd::tile::panel_width;
use crate::{Result, parallel};

/// The error allowed in a shared matrix, whose coefficients are not known yet.
const SHARED_ACCURACY: f64 = 1e-12;

/// A kernel function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    /// `x . z`
    Linear,
    /// `(gamma x . z + coef0)^degree`
    #[allow(missing_docs)]
    Polynomial { gamma: f64, coef0: f64, degree: u32 },
    /// `exp(-gamma |x - z|^2)`
    #[allow(missing_docs)]
    Rbf { gamma: f64 },
    /// `tanh(gamma x . z + coef0)`
    #[allow(missing_docs)]
    Sigmoid { gamma: f64, coef0: f64 },
    /// The matrix holds the kernel's values.
    Precomputed,
}

impl Kernel {
    /// The factor on coordinates that absorbs gamma. An RBF value is then
    /// `2^(x . z - h(x) - h(z))`, where `h` is half the squared norm.
    fn scale(self) -> f64 {
        match self {
            Self::Linear | Self::Precomputed => 1.0,
            Self::Polynomial { gamma, .. } | Self::Sigmoid { gamma, .. } => gamma.sqrt(),
            Self::Rbf { gamma } => (2.0 * std::f64::consts::LOG2_E).sqrt() * gamma.sqrt(),
        }
    }

    /// Whether shifting all the points alike leaves its values unchanged.
    pub(crate) fn ignores_shift(self) -> bool {
        matches!(self, Self::Rbf { .. })
    }

    /// A bound on the kernel's values between packed points with half norms up to `half_norm`.
    pub(crate) fn bound(self, half_norm: f64) -> f64 {
        match self {
            Self::Linear | Self::Precomputed => 2.0 * half_norm,
            Self::Polynomial { coef0, degree, .. } => {
                (2.0 * half_norm + coef0.abs()).powf(degree.into())
            }
            Self::Rbf { .. } | Self::Sigmoid { .. } => 1.0,
        }
    }

    /// A bound on the rank of the kernel matrix of points with `columns` columns.
    pub(crate) fn rank(self, columns: usize) -> f64 {
        let degree = match self {
            Self::Linear => 1,
            Self::Polynomial { degree, .. } => degree.min(64),
            _ => return f64::INFINITY,
        };
        (1..=degree).map(f64::from).map(|k| (columns as f64 + k) / k).product()
    }
}

/// The kernel matrix of the rows of `x`, for fits that can share it.
pub fn matrix(
    x: &AnyMatrix,
    kernel: Kernel,
    threads: usize,
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let n = x.n_rows();
    let (stride, rows) =
        (n.next_multiple_of(panel_width::<f64>()), (0..n as u32).collect::<Vec<_>>());
    ensure!(
        n > 0 && x.n_cols() > 0 && kernel != Kernel::Precomputed,
        "There is no kernel matrix to compute."
    );
    check_memory(8.0 * n as f64 * stride as f64, || "the kernel matrix".into())?;
    let mut values = zeroed(n * stride);
    parallel::run(threads, (n * n) as f64, monitor, || {
        let points =
            Frame::new(x, &rows, kernel, kernel.ignores_shift()).pack(x, &rows, SHARED_ACCURACY)?;
        Gram::new(Source::Points(&points), monitor).block(&rows, &mut values, stride)
    })?;
    (1..n).for_each(|i| values.copy_within(i * stride..i * stride + n, i * n));
    values.truncate(n * n);
    ensure_finite(&values, "A kernel value").map(|()| values)
}
