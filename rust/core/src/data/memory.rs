//! Large and aligned allocations.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use crate::simd::CACHE_LINE;
use crate::{Error, Result};

/// Fails if the system would refuse `bytes` more memory. Rust aborts when an allocation fails,
/// so each job checks the sum of its size-dependent buffers before it starts.
pub fn check_memory(bytes: f64, purpose: impl FnOnce() -> String) -> Result<()> {
    const ALWAYS_AVAILABLE: f64 = 16e6;
    let mut probe = Vec::<u8>::new();
    if bytes > ALWAYS_AVAILABLE && probe.try_reserve_exact(bytes as usize).is_err() {
        return Err(Error::Memory { bytes, purpose: purpose() });
    }
    std::hint::black_box(&probe);
    Ok(())
}

/// A vector of zeros. A large one asks Linux for huge pages, as NumPy's arrays do: faulting in
/// small pages can take longer than the work done on them.
pub fn zeroed<T: Pod>(len: usize) -> Vec<T> {
    let values = bytemuck::zeroed_vec(len);
    #[cfg(target_os = "linux")]
    advise_huge_pages(bytemuck::cast_slice(&values));
    values
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn advise_huge_pages(bytes: &[u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes.len() >= 2 * HUGE_PAGE {
        let aligned = &bytes[bytes.as_ptr().align_offset(HUGE_PAGE)..];
        let len = aligned.len() / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies inside a live allocation, and this advice changes no contents.
        unsafe { libc::madvise(aligned.as_ptr().cast_mut().cast(), len, libc::MADV_HUGEPAGE) };
    }
}

/// A slice that starts on a cache line, so that no vector load straddles two.
#[derive(Debug, Default)]
pub struct Buffer<T> {
    values: Vec<T>,
    start: usize,
    len: usize,
}

impl<T: Pod> Buffer<T> {
    /// `len` zeros.
    pub fn zeroed(len: usize) -> Self {
        let values: Vec<T> = zeroed(len + CACHE_LINE / size_of::<T>());
        let start = values.as_ptr().align_offset(CACHE_LINE);
        Self { values, start, len }
    }

    /// Sets the length, leaving arbitrary values. It allocates only to grow past its record.
    pub fn reshape(&mut self, len: usize) {
        if self.start + len > self.values.len() {
            *self = Self::zeroed(len);
        }
        self.len = len;
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];
    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values[self.start..self.start + self.len]
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.start..self.start + self.len]
    }
}
