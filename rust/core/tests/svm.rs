//! Kernel machines against their optimality conditions, computed here in plain `f64`.

use linclf_core::data::{AnyMatrix, Matrix};
use linclf_core::monitor::{Monitor, Status};
use linclf_core::rng::Rng;
use linclf_core::svm::predict::{Model, Output};
use linclf_core::svm::{Fit, Kernel, Settings, Training, classify};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

struct Problem {
    values: Vec<f64>,
    labels: Vec<i64>,
    d: usize,
}

impl Problem {
    fn new(seed: u32, n: usize, d: usize, density: f64) -> Self {
        let mut rng = Rng::new(seed);
        let mut draw = || if rng.uniform() < density { 2.0 * rng.uniform() - 1.0 } else { 0.0 };
        let mut values: Vec<f64> = (0..n * d).map(|_| draw()).collect();
        let labels: Vec<i64> = (0..n as i64).map(|i| i % 2).collect();
        values.iter_mut().step_by(d).zip(&labels).for_each(|(value, &y)| *value += y as f64);
        Self { values, labels, d }
    }

    fn matrix(&self) -> AnyMatrix<'_> {
        AnyMatrix::F64(Matrix::row_major(&self.values[..], self.labels.len(), self.d).unwrap())
    }

    fn fit(&self, kernel: Kernel, c: f64, settings: Settings, threads: usize) -> Fit {
        let (x, weights, monitor) =
            (&self.matrix(), &vec![1.0; self.labels.len()], &Monitor::default());
        let training = Training { x, weights, kernel, settings, threads, monitor };
        classify::fit(training, &self.labels, 2, classify::Margin::C(&[c], None), None)
            .unwrap()
            .remove(0)
    }

    fn row(&self, i: usize) -> &[f64] {
        &self.values[i * self.d..][..self.d]
    }

    fn decision(&self, kernel: Kernel, fit: &Fit, i: usize) -> f64 {
        let value = |j: usize| {
            let both = || self.row(i).iter().zip(self.row(j));
            let dot = || both().map(|(a, b)| a * b).sum::<f64>();
            match kernel {
                Kernel::Rbf { gamma } => {
                    (-gamma * both().map(|(a, b)| (a - b) * (a - b)).sum::<f64>()).exp()
                }
                Kernel::Polynomial { gamma, coef0, degree } => {
                    (gamma * dot() + coef0).powi(degree as i32)
                }
                _ => dot(),
            }
        };
        let terms = fit.support.iter().zip(&fit.dual_coef);
        terms.map(|(&j, beta)| beta * value(j as usize)).sum::<f64>() + fit.intercept[0]
    }

    /// The largest violation of complementary slackness, on every `step`-th row.
    fn violation(&self, kernel: Kernel, c: f64, fit: &Fit, step: usize) -> f64 {
        assert_eq!(fit.status, Status::Converged);
        assert!(fit.dual_coef.iter().sum::<f64>().abs() < 1e-9 * c);
        let mut alpha = vec![0.0; self.labels.len()];
        fit.support
            .iter()
            .zip(&fit.dual_coef)
            .for_each(|(&i, beta)| alpha[i as usize] = beta.abs());
        let violations = (0..alpha.len()).step_by(step).map(|i| {
            assert!(alpha[i] <= c);
            let slack = 1.0 - (2 * self.labels[i] - 1) as f64 * self.decision(kernel, fit, i);
            f64::max(
                if alpha[i] < c { slack } else { 0.0 },
                if alpha[i] > 0.0 { -slack } else { 0.0 },
            )
        });
        violations.fold(0.0, f64::max)
    }
}

fn kernels() -> impl Strategy<Value = Kernel> {
    prop_oneof![
        Just(Kernel::Linear),
        (0.01..5.0).prop_map(|gamma| Kernel::Rbf { gamma }),
        (1..4u32).prop_map(|degree| Kernel::Polynomial { gamma: 0.3, coef0: 1.0, degree }),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn small_fits_are_optimal(
        seed in 1..u32::MAX, n in 2..300usize, d in 1..70usize, density in 0.05..1.5,
        kernel in kernels(), log_c in -3.0..6.0f64,
    ) {
        let (problem, c) = (Problem::new(seed, n, d, density), 10f64.powf(log_c));
        let fit = problem.fit(kernel, c, Settings::default(), 1);
        prop_assert!(problem.violation(kernel, c, &fit, 1) < 1.01e-3);
    }
}

#[test]
fn large_fits_are_optimal_in_single_precision_and_predict_their_expansion() {
    for (d, density) in [(5, 1.0), (60, 1.0), (100, 0.1), (2500, 0.02)] {
        let (problem, kernel) = (Problem::new(7, 2100, d, density), Kernel::Rbf { gamma: 0.1 });
        let fit = problem.fit(kernel, 1.0, Settings::default(), 2);
        assert!(fit.single_precision);
        assert!(problem.violation(kernel, 1.0, &fit, 1 + d / 10) < 1.5e-3);

        let values: Vec<f64> =
            fit.support.iter().flat_map(|&i| problem.row(i as usize)).copied().collect();
        let vectors = AnyMatrix::F64(Matrix::row_major(values, fit.support.len(), d).unwrap());
        let model = Model {
            kernel,
            support_vectors: Some(&vectors),
            support: &fit.support,
            n_support: &fit.n_support,
            dual_coef: &fit.dual_coef,
            intercept: &fit.intercept,
            coef: None,
            sigmoids: &[],
            single_precision: true,
        };
        let decisions =
            model.predict(&problem.matrix(), Output::Pairs, 2, &Monitor::default()).unwrap();
        for i in (0..2100).step_by(149) {
            assert!((decisions[i] - problem.decision(kernel, &fit, i)).abs() < 1e-4);
        }
    }
}

#[test]
fn threads_and_evictions_change_no_bit() {
    let (problem, kernel) = (Problem::new(3, 2100, 60, 1.0), Kernel::Rbf { gamma: 0.05 });
    let roomy = problem.fit(kernel, 3.0, Settings::default(), 1);
    let cramped = problem.fit(kernel, 3.0, Settings { cache_bytes: 5e6, ..Settings::default() }, 3);
    assert_eq!((roomy.dual_coef, roomy.intercept), (cramped.dual_coef, cramped.intercept));
}
