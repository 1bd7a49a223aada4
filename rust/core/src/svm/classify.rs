//! Classification, one class against another for every pair.

use std::ops::Range;

use super::machine::Machine;
use super::trainer::{Blocks, Trainer, Workload};
use super::{Fit, Start, Training, pair, probability};
use crate::data::{check_memory, zeroed};
use crate::error::ensure;
use crate::lists::pairs;
use crate::{Result, parallel};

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
                "Invalid input - the class at index {class} of the sorted labels has no sample \
                 with a positive weight. Drop its rows, or give it some weight."
            );
            ranges.push(rows.len()..rows.len() + members.len());
            rows.extend(members);
        }
        Ok(Self { rows, ranges })
    }

    /// The points of two classes, and their bounds at this C.
    fn members(&self, training: &Training, c: f64, (i, j): (usize, usize)) -> (Vec<u32>, Vec<f64>) {
        let points = self.ranges[i].clone().chain(self.ranges[j].clone());
        points.map(|point| (point as u32, training.bound(self.rows[point], c))).unzip()
    }

    /// The row of `dual_coef` in which a point has its coefficient for a pair, as in LIBSVM.
    fn coef_row(&self, point: u32, (i, j): (usize, usize)) -> usize {
        if self.ranges[i].contains(&(point as usize)) { j - 1 } else { i }
    }

    /// Joins the pairs' machines into one model.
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
                let row = self.coef_row(point, (i, j));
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

/// How the margin is traded against errors.
#[derive(Clone, Copy)]
pub enum Margin<'a> {
    /// C-SVC at each of these values. Each fit starts from the one before, and the first from
    /// the model given, if any.
    C(&'a [f64], Option<Start<'a>>),
    /// Nu-SVC.
    Nu(f64),
}

/// Fits classifiers to labels in `0..n_classes`. A seed asks for probabilities.
pub fn fit(
    training: Training,
    labels: &[i64],
    n_classes: usize,
    margin: Margin,
    probability_seed: Option<u32>,
) -> Result<Vec<Fit>> {
    let (cs, start) =
        if let Margin::C(cs, start) = margin { (cs, start) } else { (&[1.0][..], None) };
    training.run(|| {
        let (k, n) = (n_classes as f64, labels.len() as f64);
        check_memory(cs.len() as f64 * k * (24.0 * n + 250.0 * k), || {
            format!("one model for each pair of {n_classes} classes (y may be an identifier)")
        })?;
        let classes = Classes::new(labels, n_classes, training.weights)?;
        let size = |&(i, j): &(usize, usize)| classes.ranges[i].len() + classes.ranges[j].len();
        // The largest pairs go first, so that the threads finish together.
        let mut order: Vec<_> = pairs(n_classes).collect();
        order.sort_by_key(|pair| std::cmp::Reverse(size(pair)));
        let bounds =
            |c: f64| classes.rows.iter().map(|&row| training.bound(row, c)).fold(0.0, f64::max);
        let workload = Workload {
            duals: order.len(),
            largest: size(&order[0]),
            first_bound: bounds(cs.iter().copied().fold(f64::INFINITY, f64::min)),
            largest_bound: bounds(cs.iter().copied().fold(0.0, f64::max)),
            zero_sum: true,
        };
        let trainer = Trainer::new(training, &classes.rows, workload)?;
        let columns = start.map(|start| start.columns(labels.len())).unwrap_or_default();

        let mut solved = parallel::queue(order.len(), trainer.workers, |index| {
            let (pair, mut path, mut previous) = (order[index], Vec::new(), None);
            let (positives, mut blocks) = (classes.ranges[pair.0].len(), Blocks::default());
            let matrix = if cs.len() > 1 {
                trainer.submatrix(&classes.members(&training, 1.0, pair).0)?
            } else {
                None
            };
            for &c in cs {
                let (points, bounds) = classes.members(&training, c, pair);
                let (dual, solution) = if let Margin::Nu(nu) = margin {
                    pair::solve_nu(&trainer, points, positives, &bounds, nu)?
                } else {
                    let mut dual = pair::c_dual(points.clone(), positives, &bounds);
                    dual.matrix.clone_from(&matrix);
                    if let Some(previous) = &previous {
                        dual.continue_from(previous);
                    } else if let Some(start) = start {
                        let sign = if n_classes == 2 { -1.0 } else { 1.0 };
                        let column = |point: u32| columns[classes.rows[point as usize] as usize];
                        dual.restart(points.iter().map(|&p| {
                            sign * start.coefficient(classes.coef_row(p, pair), column(p))
                        }));
                    }
                    let solution = trainer.solve_with(&dual, &mut blocks)?;
                    (dual, solution)
                };
                let sigmoid = probability_seed
                    .map(|seed| probability::calibrate(&trainer, &dual, &solution, seed));
                path.push((trainer.machine(&dual, &solution), sigmoid.transpose()?));
                previous = Some(solution);
            }
            Ok((pair, path.into_iter()))
        })?;
        drop(trainer);
        solved.sort_by_key(|(pair, _)| *pair);
        let fits = cs.iter().map(|_| {
            let (machines, sigmoids): (Vec<_>, Vec<_>) =
                solved.iter_mut().filter_map(|(_, path)| path.next()).unzip();
            Ok(Fit {
                sigmoids: sigmoids.into_iter().flatten().collect(),
                ..classes.assemble(&machines)?
            })
        });
        fits.collect()
    })
}
