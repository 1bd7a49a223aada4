//! Vector code, written once and compiled for each instruction set.
//!
//! A function that takes a [`Simd`] token must be `#[inline(always)]` and be reached through
//! [`dispatch!`]; otherwise it is compiled for the baseline. For the same reason vector code uses
//! plain loops rather than closures.

pub mod math;
pub(crate) mod matvec;
pub(crate) mod skinny;
pub mod tile;
pub mod vector;

use std::sync::LazyLock;

use fearless_simd::Level;
pub(crate) use fearless_simd::prelude::*;

use crate::float::Float;

/// The native vector of `T` at the level `S`.
pub(crate) type Vector<T, S> = <T as SimdFloatElement>::Native<S>;

/// Lanes in the widest vector of any level; padding to a multiple of this suits them all.
pub(crate) const MAX_LANES: usize = 16;

/// Bytes in a line of the cache.
pub(crate) const CACHE_LINE: usize = 64;

/// The best level that the CPU has and `LINCLF_SIMD` allows.
pub(crate) static LEVEL: LazyLock<Level> = LazyLock::new(|| {
    let best = Level::new();
    match std::env::var("LINCLF_SIMD").unwrap_or_default().to_lowercase().as_str() {
        "baseline" => Level::baseline(),
        #[cfg(target_arch = "x86_64")]
        "avx2" => best.as_avx2().map_or(best, Level::Avx2),
        _ => best,
    }
});

/// Evaluates an expression with a token for the chosen level.
///
/// The library's own macro would also compile an SSE4.2 copy, which gains nothing over SSE2 here.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    (|$simd:ident| $body:expr) => {
        match *$crate::simd::LEVEL {
            fearless_simd::Level::Avx512($simd) => $crate::simd::dispatch!(@at $simd, $body),
            fearless_simd::Level::Avx2($simd) => $crate::simd::dispatch!(@at $simd, $body),
            level => {
                let $simd = level.as_sse2().expect("x86-64 has SSE2");
                $crate::simd::dispatch!(@at $simd, $body)
            }
        }
    };
    (@at $simd:ident, $body:expr) => {
        fearless_simd::Simd::vectorize($simd, #[inline(always)] || $body)
    };
}

/// Evaluates an expression with a token for the chosen level.
#[cfg(not(target_arch = "x86_64"))]
macro_rules! dispatch {
    (|$simd:ident| $body:expr) => {
        fearless_simd::dispatch!(*$crate::simd::LEVEL, $simd => $body)
    };
}
pub(crate) use dispatch;

/// The name of the level in use.
pub fn level_name() -> &'static str {
    match lanes::<f32>() {
        16 => "avx512",
        8 => "avx2",
        _ if cfg!(target_arch = "aarch64") => "neon",
        _ => "baseline",
    }
}

/// Lanes in a vector of `T` at the level in use.
pub fn lanes<T: Float>() -> usize {
    dispatch!(|simd| lanes_at::<T, _>(simd))
}

#[inline(always)]
pub(crate) fn lanes_at<T: Float, S: Simd>(_: S) -> usize {
    Vector::<T, S>::LEN
}

/// A vector with `value` in every lane.
#[inline(always)]
pub(crate) fn splat<T: Float, S: Simd>(simd: S, value: T) -> Vector<T, S> {
    Vector::<T, S>::splat(simd, value)
}

/// The vector that starts at `values[at]`.
#[inline(always)]
pub(crate) fn load<T: Float, S: Simd>(simd: S, values: &[T], at: usize) -> Vector<T, S> {
    Vector::<T, S>::from_slice(simd, &values[at..at + Vector::<T, S>::LEN])
}

/// The vector that starts at `values[at]`, converted to `T`.
#[inline(always)]
pub(crate) fn load_as<T: Float, X: Float, S: Simd>(
    simd: S,
    values: &[X],
    at: usize,
) -> Vector<T, S> {
    let values = &values[at..at + Vector::<T, S>::LEN];
    Vector::<T, S>::from_fn(
        simd,
        #[inline(always)]
        |lane| values[lane].cast(),
    )
}

/// Writes a vector from `values[at]` on.
#[inline(always)]
pub(crate) fn store<T: Float, S: Simd>(_: S, vector: Vector<T, S>, values: &mut [T], at: usize) {
    vector.store_slice(&mut values[at..at + Vector::<T, S>::LEN]);
}

/// The vector 0, 1, 2, ...
#[inline(always)]
pub(crate) fn iota<T: Float, S: Simd>(simd: S) -> Vector<T, S> {
    Vector::<T, S>::from_fn(
        simd,
        #[inline(always)]
        |lane| T::of(lane as f64),
    )
}

/// Asks for the cache line of `values[at]`, which may lie past the end.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub(crate) fn prefetch_at<T>(values: &[T], at: usize) {
    let line = values.as_ptr().wrapping_add(at).cast::<i8>();
    // SAFETY: a prefetch is a hint, which reads nothing and cannot fault.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line);
    }
    // SAFETY: as above.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) line, options(nostack, readonly));
    }
}

/// Asks for `values` to be brought into the cache.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T]) {
    prefetch_span(values, 0, values.len());
}

/// The same for `len` values from `start`, which may run past the end.
#[inline(always)]
pub(crate) fn prefetch_span<T>(values: &[T], start: usize, len: usize) {
    let mut at = 0;
    while at < len {
        prefetch_at(values, start + at);
        at += CACHE_LINE / size_of::<T>();
    }
    prefetch_at(values, (start + len).wrapping_sub(1));
}
