//! `cargo bench`: the hot loops, each on one thread.
//! Where an element is a flop, Gelem/s is GFLOP/s.

mod kernel;
mod linear;
mod peak;

use linclf_core::data::{AnyMatrix, Matrix};
use linclf_core::rng::Rng;

/// Uniform rows with about `density` of their values set, and labels that depend on them noisily.
/// Below half full, the matrix is CSR.
fn dataset(n: usize, d: usize, density: f64, classes: usize) -> (AnyMatrix<'static>, Vec<i64>) {
    let mut rng = Rng::new(1);
    let labels: Vec<i64> = (0..n).map(|_| (rng.uniform() * classes as f64) as i64).collect();
    let value = |at: usize| {
        let signal = if (at % d) % classes == labels[at / d] as usize {
            1.5 / (d as f64).sqrt()
        } else {
            0.0
        };
        if rng.uniform() < density { 2.0 * rng.uniform() - 1.0 + signal } else { 0.0 }
    };
    let x =
        Matrix::row_major((0..n * d).map(value).collect::<Vec<_>>(), n, d).expect("a valid shape");
    (AnyMatrix::F64(if density < 0.5 { x.to_sparse() } else { x }), labels)
}

fn main() {
    let mut criterion = criterion::Criterion::default()
        .sample_size(10)
        .warm_up_time(std::time::Duration::from_millis(300))
        .measurement_time(std::time::Duration::from_secs(1))
        .configure_from_args();
    peak::benches(&mut criterion);
    kernel::benches(&mut criterion);
    linear::benches(&mut criterion);
    criterion.final_summary();
}
