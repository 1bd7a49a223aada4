//! The kernel tile, the SMO step, the cache, and a whole fit.

use criterion::{Criterion, Throughput};
use linclf_core::data::{Buffer, zeroed};
use linclf_core::float::Float;
use linclf_core::monitor::Monitor;
use linclf_core::simd::tile::panel_width;
use linclf_core::svm::dual::Variable;
use linclf_core::svm::kernel::{Cache, Frame, Gram, Points, Source};
use linclf_core::svm::smo::Block;
use linclf_core::svm::{Kernel, Settings, Training, classify};

use crate::dataset;

fn rbf(d: usize) -> Kernel {
    Kernel::Rbf { gamma: 3.0 / d as f64 }
}

fn packed<T: Float>(n: usize, d: usize) -> (Points<T>, Vec<u32>, Vec<i64>) {
    let (x, labels) = dataset(n, d, 1.0, 2);
    let ids: Vec<u32> = (0..n as u32).collect();
    let points = Frame::new(&x, &ids, rbf(d), true).pack(&x, &ids, 1e-4).expect("finite data");
    (points, ids, labels)
}

/// Products, exponentials and weighted sums; only the products' flops are counted.
fn tile<T: Float>(criterion: &mut Criterion) {
    let (n, sources, monitor) = (4096, 512, Monitor::default());
    let mut group = criterion.benchmark_group(format!("kernel tile, {}, flops", T::NAME));
    for d in [10, 128, 784] {
        let (points, ids, _) = packed::<T>(n, d);
        let mut gram = Gram::new(Source::Points(&points), &monitor);
        let (coefs, mut residual) = (vec![1e-3; sources], zeroed(n));
        group.throughput(Throughput::Elements((2 * n * sources * d) as u64));
        group.bench_function(format!("{d} columns"), |bencher| {
            bencher.iter(|| gram.subtract(&ids[..sources], &coefs, &ids, &mut residual));
        });
    }
}

fn step(criterion: &mut Criterion) {
    let (size, steps, monitor) = (512usize, 500, Monitor::default());
    let (points, ids, labels) = packed::<f32>(size, 10);
    let signs: Vec<f64> = labels.iter().map(|&label| 2.0 * label as f64 - 1.0).collect();
    let stride = size.next_multiple_of(panel_width::<f32>());
    let mut kernel = Buffer::zeroed(size * stride);
    Gram::new(Source::Points(&points), &monitor)
        .block(&ids, &mut kernel, stride)
        .expect("no interruption");
    let mut block =
        Block { kernel, stride, residual: signs.clone(), split: size, ..Block::default() };
    let mut group = criterion.benchmark_group("SMO steps");
    group.throughput(Throughput::Elements(steps)).bench_function("512 variables", |bencher| {
        bencher.iter(|| {
            block.variables = signs.iter().map(|sign| Variable::one_sided(100.0 * sign)).collect();
            assert_eq!(block.smo(1e-6, steps), steps);
        });
    });
}

fn cache(criterion: &mut Criterion) {
    let (n, wanted, monitor) = (8192, 128, Monitor::default());
    let (points, ids, _) = packed::<f32>(n, 128);
    let mut gram = Gram::new(Source::Points(&points), &monitor);
    let (coefs, mut residual) = (vec![1e-3; wanted], zeroed(n));
    let mut group = criterion.benchmark_group("kernel cache, values");
    group.throughput(Throughput::Elements((n * wanted) as u64));
    for (name, distinct) in [("hits", 1024), ("misses", n)] {
        let mut cache = Cache::new(&points, &ids, 1024);
        let mut batches = ids[..distinct].chunks(wanted).cycle();
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                let rows = batches.next().expect("a cycle");
                cache
                    .fetch(&mut gram, rows, |_| 0.0)
                    .and_then(|()| cache.subtract(rows, &coefs, &mut residual))
            });
        });
    }
}

fn fit(criterion: &mut Criterion) {
    let (n, d) = (10_000, 16);
    let (x, labels) = dataset(n, d, 1.0, 2);
    let (weights, monitor, settings) = (&vec![1.0; n], &Monitor::default(), Settings::default());
    let training = Training { x: &x, weights, kernel: rbf(d), settings, threads: 1, monitor };
    criterion.bench_function("SVC fit, 10000 x 16", |bencher| {
        bencher
            .iter(|| classify::fit(training, &labels, 2, classify::Margin::C(&[1.0], None), None));
    });
}

pub fn benches(criterion: &mut Criterion) {
    tile::<f32>(criterion);
    tile::<f64>(criterion);
    step(criterion);
    cache(criterion);
    fit(criterion);
}
