//! Cancellation, progress, and how a fit ended.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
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

/// A piece of progress.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A kernel fit has finished some of its two-class problems, and one under way has this KKT
    /// violation. It is sent a few times a second.
    #[allow(missing_docs)]
    Violation { finished: usize, violation: f64 },
    /// An epoch of SGD on one of the problems has ended with this mean loss.
    #[allow(missing_docs)]
    Epoch { problem: usize, loss: f64 },
    /// An iteration on one of the problems has ended at this relative gap and this model.
    #[allow(missing_docs)]
    Iteration { problem: usize, gap: f64, coef: &'a [f64], intercept: &'a [f64] },
}

/// Told of progress, on any thread. It returns whether a linear fit should stop where it is.
pub type Observer<'a> = &'a (dyn Fn(Event) -> Result<bool> + Sync);

/// A solver's link to its caller.
pub struct Monitor<'a> {
    interrupted: &'a (dyn Fn() -> bool + Sync),
    observer: Option<Observer<'a>>,
    started: Instant,
    last_poll_ms: AtomicU64,
    last_report_ms: AtomicU64,
    finished: AtomicUsize,
    cancelled: AtomicBool,
}

impl Default for Monitor<'_> {
    fn default() -> Self {
        Self::new(&|| false, None)
    }
}

impl<'a> Monitor<'a> {
    /// `interrupted` is only ever called on the calling thread, where Python delivers signals.
    pub fn new(interrupted: &'a (dyn Fn() -> bool + Sync), observer: Option<Observer<'a>>) -> Self {
        Self {
            interrupted,
            observer,
            started: Instant::now(),
            last_poll_ms: AtomicU64::new(0),
            last_report_ms: AtomicU64::new(0),
            finished: AtomicUsize::new(0),
            cancelled: AtomicBool::new(false),
        }
    }

    /// Whether an interval has passed since `last`, which then starts another.
    fn is_due(&self, last: &AtomicU64) -> bool {
        let now = self.started.elapsed().as_millis() as u64;
        let due = now >= last.load(Relaxed) + POLL_INTERVAL.as_millis() as u64;
        if due {
            last.store(now, Relaxed);
        }
        due
    }

    /// Fails once the work is cancelled. Long loops call this every few milliseconds at most.
    pub fn check(&self) -> Result<()> {
        if !parallel::in_pool() && self.is_due(&self.last_poll_ms) {
            self.poll();
        }
        if self.cancelled.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Whether anyone wants events.
    pub(crate) fn is_observed(&self) -> bool {
        self.observer.is_some()
    }

    /// Whether the caller has cancelled, asking it if this thread can.
    pub(crate) fn is_cancelled(&self) -> bool {
        self.check().is_err()
    }

    /// Sends an event, and returns whether to stop.
    pub(crate) fn report(&self, event: Event) -> Result<bool> {
        let answer = self.observer.map_or(Ok(false), |observer| observer(event));
        answer.inspect_err(|_| self.cancelled.store(true, Relaxed))
    }

    /// Counts a finished two-class problem of a kernel fit.
    pub(crate) fn finish_problem(&self) {
        self.finished.fetch_add(1, Relaxed);
    }

    /// As [`Self::check`], and reports a KKT violation if none has been for a while.
    pub(crate) fn check_and_report(&self, violation: f64) -> Result<()> {
        if self.is_observed() && self.is_due(&self.last_report_ms) {
            self.report(Event::Violation { finished: self.finished.load(Relaxed), violation })?;
        }
        self.check()
    }

    pub(crate) fn poll(&self) {
        if !self.cancelled.load(Relaxed) && (self.interrupted)() {
            self.cancelled.store(true, Relaxed);
        }
    }
}
