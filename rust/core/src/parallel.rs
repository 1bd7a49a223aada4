//! All use of threads.
//!
//! [`run`] moves a whole job into a pool, or leaves a small one on the calling thread. The loops
//! here are parallel inside a pool and sequential outside. No result depends on which thread ran
//! which item.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Result;
use crate::monitor::{Monitor, POLL_INTERVAL};

/// Jobs shorter than this, in nanoseconds, do not repay waking a pool and being woken by it.
const MIN_JOB_NS: f64 = 300_000.0;
/// Tasks shorter than this, in nanoseconds, do not repay being handed to another thread.
const MIN_TASK_NS: f64 = 15_000.0;

/// A pool, and the process whose threads it holds.
struct OwnedPool {
    pool: Option<ThreadPool>,
    process: u32,
}

impl Drop for OwnedPool {
    fn drop(&mut self) {
        // A forked child has the pool's locks but not its threads, and must not touch either.
        if self.process != std::process::id() {
            std::mem::forget(self.pool.take());
        }
    }
}

thread_local! {
    // One pool per calling thread: concurrent calls cannot starve each other, and a fork cannot
    // inherit a held lock.
    static POOL: Cell<Option<OwnedPool>> = const { Cell::new(None) };
}

fn take_pool(threads: usize) -> OwnedPool {
    let process = std::process::id();
    let fits = |pool: &ThreadPool| pool.current_num_threads() == threads;
    match POOL.take() {
        Some(owned) if owned.process == process && owned.pool.as_ref().is_some_and(fits) => owned,
        _ => {
            let builder = ThreadPoolBuilder::new().num_threads(threads);
            OwnedPool { pool: builder.thread_name(|i| format!("linclf-{i}")).build().ok(), process }
        }
    }
}

/// Runs `job` on up to `threads` threads while the calling thread polls the monitor.
///
/// `estimated_ns` is a rough lower bound on the job's time on one thread.
pub fn run<R: Send>(
    threads: usize,
    estimated_ns: f64,
    monitor: &Monitor,
    job: impl FnOnce() -> R + Send,
) -> R {
    if threads <= 1 || estimated_ns < MIN_JOB_NS || in_pool() {
        return job();
    }
    let owned = take_pool(threads);
    let Some(pool) = &owned.pool else { return job() };
    let (sender, receiver) = channel();
    let result = pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(job())));
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => monitor.poll(),
                ended => break ended,
            }
        }
    });
    POOL.set(Some(owned));
    result.expect("the scope has passed on any panic of the job")
}

/// Whether the current thread belongs to a pool.
pub(crate) fn in_pool() -> bool {
    rayon::current_thread_index().is_some()
}

/// The number of threads that the loops here can use.
pub fn threads() -> usize {
    if in_pool() { rayon::current_num_threads() } else { 1 }
}

/// How many items of `item_ns` nanoseconds each make a task worth handing over.
pub fn grain(item_ns: f64) -> usize {
    (MIN_TASK_NS / item_ns).ceil().clamp(1.0, 1e6) as usize
}

/// Applies `f` to each item, and returns the results in order.
pub fn map<I: Send, R: Send>(
    items: impl IntoIterator<Item = I>,
    f: impl Fn(I) -> R + Sync,
) -> Vec<R> {
    if threads() == 1 {
        return items.into_iter().map(f).collect();
    }
    let items: Vec<I> = items.into_iter().collect();
    items.into_par_iter().with_max_len(1).map(&f).collect()
}

/// Calls `f(scratch, start, chunk)` on consecutive chunks of `values`; `start` is the chunk's
/// offset. Neighbouring chunks share the scratch space that `new_scratch` makes.
pub fn for_chunks<T: Send, W>(
    values: &mut [T],
    chunk_len: usize,
    new_scratch: impl Fn() -> W + Sync,
    f: impl Fn(&mut W, usize, &mut [T]) -> Result<()> + Sync,
) -> Result<()> {
    let call = |scratch: &mut W, (index, chunk)| f(scratch, index * chunk_len, chunk);
    if threads() == 1 || values.len() <= chunk_len {
        let mut scratch = new_scratch();
        return values.chunks_mut(chunk_len).enumerate().try_for_each(|c| call(&mut scratch, c));
    }
    values.par_chunks_mut(chunk_len).enumerate().try_for_each_init(&new_scratch, call)
}

/// Computes `f(0)`, ..., `f(count - 1)`, starting them in order and at most `workers` at once.
pub fn queue<R: Send>(
    count: usize,
    workers: usize,
    f: impl Fn(usize) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let shares = map(0..workers.min(threads()).min(count).max(1), |_| {
        std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
            .take_while(|&index| index < count)
            .map(|index| (index, f(index).inspect_err(|_| next.store(count, Relaxed))))
            .collect::<Vec<_>>()
    });
    let mut results: Vec<_> = shares.into_iter().flatten().collect();
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// The value of `cell`, built if need be. `build` runs outside the lock, since a thread that
/// waits in a pool takes other tasks, which may want the same cell.
pub fn get_or_build<T>(cell: &OnceLock<T>, build: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => build().map(|value| cell.get_or_init(|| value)),
    }
}

/// Splits `0..len` into consecutive ranges of `size`.
pub fn ranges(len: usize, size: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    (0..len).step_by(size).map(move |start| start..len.min(start + size))
}
