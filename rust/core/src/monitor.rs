//! Cancellation, and how a fit ended.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::{Error, Result, parallel};

/// Short enough for Ctrl-C to feel immediate, long enough for polling to cost nothing.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// How a fit ended, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// The stopping rule was met.
    Converged,
    /// The caller's limit on iterations was reached first.
    MaxIter,
    /// Rounding or ill conditioning stopped progress short of the tolerance.
    Stalled,
}

/// A solver's link to its caller.
pub struct Monitor<'a> {
    interrupted: &'a (dyn Fn() -> bool + Sync),
    started: Instant,
    last_poll_ms: AtomicU64,
    cancelled: AtomicBool,
}

impl Default for Monitor<'_> {
    fn default() -> Self {
        Self::new(&|| false)
    }
}

impl<'a> Monitor<'a> {
    /// `interrupted` is only ever called on the calling thread, where Python delivers signals.
    pub fn new(interrupted: &'a (dyn Fn() -> bool + Sync)) -> Self {
        Self {
            interrupted,
            started: Instant::now(),
            last_poll_ms: AtomicU64::new(0),
            cancelled: AtomicBool::new(false),
        }
    }

    /// Fails once the work is cancelled. Long loops call this every few milliseconds at most.
    pub fn check(&self) -> Result<()> {
        if !parallel::in_pool() {
            let now = self.started.elapsed().as_millis() as u64;
            if now - self.last_poll_ms.load(Relaxed) >= POLL_INTERVAL.as_millis() as u64 {
                self.last_poll_ms.store(now, Relaxed);
                self.poll();
            }
        }
        if self.cancelled.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    pub(crate) fn poll(&self) {
        if !self.cancelled.load(Relaxed) && (self.interrupted)() {
            self.cancelled.store(true, Relaxed);
        }
    }
}
