//! C-SVC, one class against another for every pair.
//!
//! For labels `y = +-1` the dual has `target = y` and `0 <= y beta <= C weight`.

use std::ops::Range;

use super::dual::{Dual, Variable};
use super::trainer::{Machine, Trainer, Workload};
use super::{Fit, Training, probability};
use crate::data::{check_memory, zeroed};
use crate::error::ensure;
use crate::{Result, parallel};

/// The pairs of classes, in the order of the decision function's columns.
pub(crate) fn pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..classes).flat_map(move |i| (i + 1..classes).map(move |j| (i, j)))
}

/// The rows of positive weight, grouped by class.
struct Classes {
    rows: Vec<u32>,
    ranges: Vec<Range<usize>>,
}

impl Classes {
    fn new(labels: &[i64], count: usize, weights: &[f64]) -> Result<Self> {
        ensure!(labels.len() == weights.len(), "X and y have incompatible shapes.");
        ensure!(labels.iter().all(|&label| (label as usize) < count), "A label is out of range.");
        let mut members = vec![Vec::new(); count];
        for row in (0..labels.len()).filter(|&row| weights[row] > 0.0) {
            members[labels[row] as usize].push(row as u32);
        }
        ensure!(
            members.iter().filter(|rows| !rows.is_empty()).count() > 1,
            "Invalid input - all samples with positive weights belong to the same class."
        );
        let (mut rows, mut ranges) = (Vec::new(), Vec::new());
        for (class, members) in members.iter().enumerate() {
            ensure!(
                !members.is_empty(),
                "Invalid input - the class at index {class} of the sorted labels has no sample with \
                 a positive weight. Drop its rows, or give it some weight."
            );
            ranges.push(rows.len()..rows.len() + members.len());
            rows.extend(members);
        }
        Ok(Self { rows, ranges })
    }

    /// The dual with class `i` positive and class `j` negative.
    fn dual(&self, training: &Training, c: f64, (i, j): (usize, usize)) -> Dual {
        let points: Vec<u32> =
            self.ranges[i].clone().chain(self.ranges[j].clone()).map(|p| p as u32).collect();
        let mut target = vec![1.0; self.ranges[i].len()];
        target.resize(points.len(), -1.0);
        let bounds =
            points.iter().zip(&target).map(|(&p, y)| y * training.bound(self.rows[p as usize], c));
        let variables = bounds.map(Variable::one_sided).collect();
        Dual { split: points.len(), points, variables, target, epsilon: 0.0 }
    }

    /// Lays the pairs out as LIBSVM does: a support vector of class `i` has its coefficient
    /// against class `j` in row `j`, or `j - 1` if that comes after `i`.
    fn assemble(&self, machines: &[Machine]) -> Result<Fit> {
        let mut is_support = vec![false; self.rows.len()];
        machines.iter().flat_map(|m| &m.terms).for_each(|term| is_support[term.0 as usize] = true);
        let (mut support, mut column) = (Vec::new(), vec![0; self.rows.len()]);
        for point in (0..self.rows.len()).filter(|&point| is_support[point]) {
            column[point] = support.len();
            support.push(self.rows[point] as i32);
        }
        let count = |range: &Range<usize>| {
            is_support[range.clone()].iter().filter(|&&is| is).count() as i32
        };
        let mut dual_coef = zeroed((self.ranges.len() - 1) * support.len());
        for (machine, (i, j)) in machines.iter().zip(pairs(self.ranges.len())) {
            for &(point, beta) in &machine.terms {
                let row = if self.ranges[i].contains(&(point as usize)) { j - 1 } else { i };
                dual_coef[row * support.len() + column[point as usize]] = beta;
            }
        }
        let mut fit =
            Fit::new(machines, support, self.ranges.iter().map(count).collect(), dual_coef)?;
        if self.ranges.len() == 2 {
            // With two classes, scikit-learn's positive class is the second.
            let values = fit
                .dual_coef
                .iter_mut()
                .chain(&mut fit.intercept)
                .chain(fit.coef.iter_mut().flatten());
            values.for_each(|value| *value = -*value);
        }
        Ok(fit)
    }
}

/// Fits a classifier to labels in `0..n_classes`. A seed asks for probabilities.
pub fn fit(
    training: Training,
    labels: &[i64],
    n_classes: usize,
    c: f64,
    probability_seed: Option<u32>,
) -> Result<Fit> {
    training.run(|| {
        let (k, n) = (n_classes as f64, labels.len() as f64);
        check_memory(k * (24.0 * n + 150.0 * k), || {
            format!(
                "the one-vs-one models of {n_classes} classes; is y an identifier or a quantity?"
            )
        })?;
        let classes = Classes::new(labels, n_classes, training.weights)?;
        let size = |&(i, j): &(usize, usize)| classes.ranges[i].len() + classes.ranges[j].len();
        // The largest pairs go first, so that the threads finish together.
        let mut order: Vec<_> = pairs(n_classes).collect();
        order.sort_by_key(|pair| std::cmp::Reverse(size(pair)));
        let workload = Workload {
            duals: order.len(),
            largest: size(&order[0]),
            largest_bound: classes
                .rows
                .iter()
                .map(|&row| training.bound(row, c))
                .fold(0.0, f64::max),
            zero_sum: true,
        };
        let trainer = Trainer::new(training, &classes.rows, workload)?;
        let mut solved = parallel::queue(order.len(), trainer.workers, |index| {
            let dual = classes.dual(&training, c, order[index]);
            let solution = trainer.solve(&dual)?;
            let sigmoid = probability_seed
                .map(|seed| probability::calibrate(&trainer, &dual, &solution, seed));
            Ok((order[index], (trainer.machine(&dual, &solution), sigmoid.transpose()?)))
        })?;
        drop(trainer);
        solved.sort_by_key(|(pair, _)| *pair);
        let (machines, sigmoids): (Vec<_>, Vec<_>) =
            solved.into_iter().map(|(_, solved)| solved).unzip();
        Ok(Fit {
            sigmoids: sigmoids.into_iter().flatten().collect(),
            ..classes.assemble(&machines)?
        })
    })
}
