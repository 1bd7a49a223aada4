//! What one core of this machine can do, for the other benches to be read against.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use linclf_core::data::zeroed;
use linclf_core::float::Float;

/// Enough independent sums to hide the latency of a multiply-add.
const CHAINS: usize = 12;
const ROUNDS: usize = 10_000;

/// Returns the flops made.
#[inline(always)]
fn multiply_add<T: Float, S: Simd>(simd: S) -> usize {
    let factor = T::Native::<S>::splat(simd, black_box(T::of(0.5)));
    let mut sums = black_box([factor; CHAINS]);
    for _ in 0..ROUNDS {
        for sum in &mut sums {
            *sum = sum.mul_add(factor, factor);
        }
    }
    black_box(sums);
    2 * T::Native::<S>::LEN * CHAINS * ROUNDS
}

fn flops<T: Float>(criterion: &mut Criterion) {
    let run = || dispatch!(Level::new(), simd => multiply_add::<T, _>(simd));
    let mut group = criterion.benchmark_group("peak");
    group.throughput(Throughput::Elements(run() as u64));
    group.bench_function(format!("{}, flops", T::NAME), |bencher| bencher.iter(run));
}

/// Reads several streams at once, which keeps more requests in flight than one does.
fn bytes(criterion: &mut Criterion) {
    const STREAMS: usize = 4;
    let mut values: Vec<u64> = zeroed(1 << 25);
    values.fill(1);
    let streams: [&[u64]; STREAMS] =
        std::array::from_fn(|k| values.chunks(values.len() / STREAMS).nth(k).expect("a part"));
    let read = || {
        let [a, b, c, d] = black_box(streams);
        let all = a.iter().zip(b).zip(c).zip(d);
        dispatch!(Level::new(), _simd => all.fold(0, |sum, (((a, b), c), d)| sum ^ a ^ b ^ c ^ d))
    };
    let mut group = criterion.benchmark_group("peak");
    group.throughput(Throughput::BytesDecimal(size_of_val(&values[..]) as u64));
    group.bench_function("memory, bytes", |bencher| bencher.iter(read));
}

pub fn benches(criterion: &mut Criterion) {
    flops::<f32>(criterion);
    flops::<f64>(criterion);
    bytes(criterion);
}
