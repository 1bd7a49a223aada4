//! Why a call gave no result.

/// The ways in which a fit or a prediction can fail.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The input is malformed or out of range; the text names the cause.
    #[error("{0}")]
    Invalid(String),
    /// The input is finite, but arithmetic on it is not.
    #[error(
        "{0} overflowed and is not finite. The input contains very large values; \
         scaling it, with StandardScaler for example, should help."
    )]
    Overflow(&'static str),
    /// A buffer whose size follows from the input cannot be allocated.
    #[error("Unable to allocate {:.1} GiB for {purpose}.", bytes / f64::from(1 << 30))]
    Memory {
        /// The size of the request.
        bytes: f64,
        /// What the memory was for.
        purpose: String,
    },
    /// The caller cancelled the work.
    #[error("interrupted")]
    Interrupted,
}

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;

/// Returns [`Error::Overflow`] unless every value is finite.
pub(crate) fn ensure_finite(values: &[f64], what: &'static str) -> Result<()> {
    let finite = values.iter().fold(true, |all, value| all & value.is_finite());
    if finite { Ok(()) } else { Err(Error::Overflow(what)) }
}
