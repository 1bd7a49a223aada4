//! A fit whose rows lie in blocks elsewhere.
//!
//! The optimiser is the one that runs in memory. Each of its passes sends the parameters to every
//! block and gets back sums whose size does not depend on the rows. A pass also brings the Gram
//! matrices that the next step is likely to want, which saves a second trip.

use super::columns::{Basis, Moments};
use super::curvature::Sketch;
use super::examples::{Examples, Shape, Targets};
use super::model::cold_start;
use super::ridge::Regularised;
use super::shard::{Rows, Shard};
use super::{Fit, Settings, Sums, plan};
use crate::Result;
use crate::data::{AnyMatrix, check_memory};
use crate::error::ensure;
use crate::monitor::Monitor;

/// What the driver and every block know of a problem.
pub struct Problem {
    /// The objective: a smooth loss with an L2 penalty or none.
    pub settings: Settings,
    /// The size of all the blocks together.
    pub shape: Shape,
    /// The weight of each class, and the sum of its rows' sample weights.
    pub class_weights: Vec<f64>,
    #[allow(missing_docs)]
    pub class_totals: Vec<f64>,
    /// The positive class, for a loss of one score.
    pub positive: i64,
    /// The columns' moments over all the blocks.
    pub moments: Moments,
}

/// One block's share of a pass, or the sum of them all.
pub struct Share {
    /// The loss and the curvature.
    pub sums: Sums,
    /// The gradient of the loss.
    pub gradient: Vec<f64>,
    /// The Gram matrices, if they were asked for.
    pub grams: Vec<f64>,
}

/// Makes a pass over all the blocks.
pub type Pass<'a> = &'a (dyn Fn(&[f64], Option<Sketch>) -> Result<Share> + Sync);

struct Remote<'a> {
    shape: Shape,
    pass: Pass<'a>,
    /// The sketch that passes bring with them, and what the last one brought.
    standing: Option<Sketch>,
    grams: Vec<f64>,
}

impl Remote<'_> {
    fn share(&self, x: &[f64], sketch: Option<Sketch>) -> Result<Share> {
        let share = (self.pass)(x, sketch)?;
        let grams = sketch.map_or(0, |sketch| {
            sketch.coupling.count(self.shape.outputs) * (self.shape.columns + 1).pow(2)
        });
        ensure!(
            share.gradient.len() == x.len() && share.grams.len() == grams,
            "A pass returned sums of the wrong size."
        );
        Ok(share)
    }

    /// A sketch is worth bringing on speculation if it costs no more than the pass.
    fn if_cheap(&self, sketch: Sketch) -> Option<Sketch> {
        let rows =
            sketch.rows.min((self.shape.rows * sketch.coupling.count(self.shape.outputs)) as f64);
        (rows * self.shape.gram_row_ns(self.shape.columns) <= self.shape.pass_ns().max(1e7) * 4.0)
            .then_some(sketch)
    }
}

impl Rows for Remote<'_> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64]) -> Result<Sums> {
        let share = self.share(x, self.standing)?;
        gradient.copy_from_slice(&share.gradient);
        self.grams = share.grams;
        Ok(share.sums)
    }

    fn grams(&mut self, x: &[f64], _: &Basis, sketch: Sketch) -> Result<Vec<f64>> {
        let serves = |brought: Sketch| {
            brought.coupling == sketch.coupling && 2.0 * brought.rows >= sketch.rows
        };
        let at_hand = self.standing.is_some_and(serves) && !self.grams.is_empty();
        self.standing = self.if_cheap(sketch);
        if at_hand {
            Ok(std::mem::take(&mut self.grams))
        } else {
            Ok(self.share(x, Some(sketch))?.grams)
        }
    }
}

impl Problem {
    fn totals(&self) -> Result<Vec<f64>> {
        let Moments { mean, variance, typical, reach } = &self.moments;
        ensure!(
            [mean, variance, typical, reach]
                .iter()
                .all(|values| values.len() == self.shape.columns)
                && self.class_weights.len() == self.class_totals.len().max(2)
                && self.shape.outputs
                    == if self.settings.loss.is_multiclass() { self.class_totals.len() } else { 1 },
            "The description of the problem is inconsistent."
        );
        ensure!(
            !self.settings.loss.is_kinked() && self.settings.l1_ratio == 0.0,
            "Only smooth objectives are distributed."
        );
        Ok(self
            .class_totals
            .iter()
            .zip(&self.class_weights)
            .map(|(total, weight)| total * weight)
            .collect())
    }

    /// Fits by calling `pass`. `lightest` is the least positive weight of any row.
    pub fn fit(
        &self,
        lightest: f64,
        start: Option<Fit>,
        pass: Pass,
        monitor: &Monitor,
    ) -> Result<Fit> {
        let (totals, shape) = (self.totals()?, self.shape);
        let total = totals.iter().sum::<f64>();
        let penalty = self.settings.penalty(total)?;
        check_memory(128.0 * shape.parameters() as f64, || "the model and its solver".into())?;
        self.moments.check_resolution(penalty.ridge.weights)?;
        let mut x = match start {
            Some(start) => start
                .check(shape.outputs, shape.columns)
                .map(|()| start.parameters(0, shape, penalty.constant))?,
            None => cold_start(shape, self.settings.loss, penalty, &totals),
        };
        let mut remote = Remote { shape, pass, standing: None, grams: Vec::new() };
        remote.standing = plan::choose(shape, 1.0, shape.rows as f64, 1.0)
            .0
            .and_then(|sketch| remote.if_cheap(sketch));
        let stopping = self.settings.stopping(shape, penalty, lightest / total);
        let observer = |x: &[f64], gap: f64| Fit::report(monitor, 0, x, shape, gap);
        let outcome =
            Regularised::new(remote, &self.moments, penalty.constant, penalty.ridge, &observer)
                .minimize(&mut x, stopping)?;
        Ok(Fit::new(&x, shape, outcome, outcome.value <= stopping.low_enough))
    }

    /// One block's share of a pass at `x`. It takes its share of the sketch's rows.
    pub fn share(
        &self,
        block: (&AnyMatrix, &[i64], Option<&[f64]>),
        x: &[f64],
        sketch: Option<Sketch>,
        monitor: &Monitor,
    ) -> Result<Share> {
        let ((matrix, labels, weights), total) = (block, self.totals()?.iter().sum::<f64>());
        let n = matrix.n_rows();
        ensure!(
            n > 0
                && matrix.n_cols() == self.shape.columns
                && x.len() == self.shape.parameters()
                && labels.len() == n
                && weights.is_none_or(|weights| weights.len() == n)
                && labels.iter().all(|&label| (label as usize) < self.class_weights.len()),
            "A block of X, y or sample_weight does not fit the others."
        );
        let penalty = self.settings.penalty(total)?;
        let targets = Targets::Classes {
            labels,
            class_weights: &self.class_weights,
            positive: self.positive,
        };
        let (loss, constant) = (self.settings.loss, penalty.constant);
        let mut shard = Shard::new(Examples {
            x: matrix,
            targets,
            weights,
            unit: 1.0 / total,
            constant,
            loss,
            monitor,
        });
        let mut gradient = vec![0.0; x.len()];
        let sums = shard.evaluate(x, &mut gradient)?;
        let grams = sketch.map(|sketch| {
            let basis = Basis::new(
                &self.moments,
                constant,
                |j| penalty.ridge.of(j, self.shape.columns),
                true,
            );
            shard.grams(
                x,
                &basis,
                Sketch {
                    rows: (sketch.rows * n as f64 / self.shape.rows as f64).max(16.0),
                    ..sketch
                },
            )
        });
        Ok(Share { sums, gradient, grams: grams.transpose()?.unwrap_or_default() })
    }
}
