//! The SGD step, the loss-and-gradient passes, and the Hessian.

use criterion::{Criterion, Throughput};
use linclf_core::data::AnyMatrix;
use linclf_core::linear::convex::Loss;
use linclf_core::linear::convex::columns::{Basis, Moments};
use linclf_core::linear::convex::curvature::{Coupling, Sketch};
use linclf_core::linear::convex::examples::{Examples, Targets};
use linclf_core::linear::convex::shard::{Rows, Shard};
use linclf_core::linear::sgd;
use linclf_core::monitor::Monitor;

use crate::dataset;

fn sgd_steps(criterion: &mut Criterion) {
    let (n, epochs, alpha) = (10_000, 5, 1e-4);
    let mut group = criterion.benchmark_group("SGD steps");
    group.throughput(Throughput::Elements(n as u64 * epochs));
    for (storage, d, density) in
        [("dense, 24 columns", 24, 1.0), ("sparse, 100 of 5000", 5000, 0.02)]
    {
        let (AnyMatrix::F64(x), labels) = dataset(n, d, density, 2) else { unreachable!() };
        for (name, loss) in [("hinge", sgd::Loss::Hinge(1.0)), ("log", sgd::Loss::Log)] {
            let settings = sgd::Settings {
                loss,
                l2: alpha,
                l1: 0.0,
                schedule: sgd::Schedule::optimal(alpha),
                eta0: 0.0,
                fit_intercept: true,
                shuffle: true,
                average_from: f64::INFINITY,
                t: 1.0,
                max_epochs: epochs,
                tol: None,
                patience: 1,
            };
            let training = sgd::Training {
                labels: &labels,
                weights: None,
                class_weights: &[1.0; 2],
                validation: None,
                seeds: &[1],
                settings,
                threads: 1,
                monitor: &Monitor::default(),
            };
            group.bench_function(format!("{storage}, {name}"), |bencher| {
                bencher.iter(|| {
                    let (coef, intercept) = (&mut vec![0.0; d], &mut [0.0]);
                    training.fit(
                        &x,
                        sgd::Model {
                            coef,
                            intercept,
                            average_coef: &mut [],
                            average_intercept: &mut [],
                        },
                    )
                });
            });
        }
    }
}

/// Runs `bench` on rows that have been evaluated once.
fn with_shard(
    n: usize,
    d: usize,
    classes: usize,
    bench: impl FnOnce(&mut Shard, &[f64], &mut [f64], &Basis),
) {
    let (x, labels) = dataset(n, d, 1.0, classes);
    let (unit, class_weights, monitor) = (1.0 / n as f64, &vec![1.0; classes], &Monitor::default());
    let basis = Basis::new(&Moments::of(&x, None).expect("finite data"), 1.0, |_| 0.0, true);
    let loss = if classes == 2 { Loss::Logistic } else { Loss::Multinomial };
    let targets = Targets::Classes { labels: &labels, class_weights, positive: 1 };
    let mut shard =
        Shard::new(Examples { x: &x, targets, weights: None, unit, constant: 1.0, loss, monitor });
    let parameters = vec![0.01; shard.shape().parameters()];
    let mut gradient = parameters.clone();
    shard.evaluate(&parameters, &mut gradient).expect("no interruption");
    bench(&mut shard, &parameters, &mut gradient, &basis);
}

fn passes(criterion: &mut Criterion) {
    let (n, d) = (200_000, 128);
    let mut group = criterion.benchmark_group("convex");
    with_shard(n, d, 2, |shard, x, gradient, basis| {
        group.throughput(Throughput::BytesDecimal((8 * n * d) as u64));
        group.bench_function("logistic pass, bytes", |bencher| {
            bencher.iter(|| shard.evaluate(x, gradient))
        });
        let exact = Sketch { coupling: Coupling::Shared, rows: f64::INFINITY };
        group.throughput(Throughput::Elements((n * (d + 1) * (d + 2)) as u64));
        group.bench_function("Hessian, flops", |bencher| {
            bencher.iter(|| shard.grams(x, basis, exact))
        });
    });
    with_shard(n, d, 16, |shard, x, gradient, _| {
        group.throughput(Throughput::Elements((4 * n * d * 16) as u64));
        group.bench_function("multinomial pass, flops", |bencher| {
            bencher.iter(|| shard.evaluate(x, gradient))
        });
    });
}

pub fn benches(criterion: &mut Criterion) {
    sgd_steps(criterion);
    passes(criterion);
}
