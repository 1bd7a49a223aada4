//! Prediction.
//!
//! Queries go into the lanes of a panel and the support vectors stream past, so each kernel value
//! serves all of its vector's pairs, and a row's result does not depend on its batch. The exception
//! is a row that overflows `f32`: its whole batch is then computed in `f64`.

use std::ops::Range;

use super::Settings;
use super::kernel::{Frame, Kernel, Panel, Points};
pub use super::output::Output;
use super::precision::kernel_accuracy;
use crate::data::{AnyMatrix, Buffer, check_memory, with_matrix, zeroed};
use crate::error::{ensure, ensure_finite};
use crate::float::Float;
use crate::monitor::Monitor;
use crate::scores::Scorer;
use crate::simd::dispatch;
use crate::simd::tile::{dense_products, panel_width};
use crate::simd::vector::axpy;
use crate::{Error, Result, parallel};

/// Support vectors evaluated at a time, and so the terms summed in `T` before a flush to `f64`.
const BATCH: usize = 96;
/// Rows in a block, for a linear kernel and for a precomputed one.
const SCORED_ROWS: usize = 128;
const GATHERED_ROWS: usize = 16;

/// A fitted machine's arrays, as in [`super::Fit`].
pub struct Model<'a> {
    /// The kernel.
    pub kernel: Kernel,
    /// The support vectors, unless the kernel is precomputed.
    pub support_vectors: Option<&'a AnyMatrix<'a>>,
    /// Their rows in the training set.
    pub support: &'a [i32],
    /// How many belong to each class; one entry for a regression.
    pub n_support: &'a [i32],
    /// Their coefficients.
    pub dual_coef: &'a [f64],
    /// One intercept per pair.
    pub intercept: &'a [f64],
    /// A linear kernel's weights.
    pub coef: Option<&'a [f64]>,
    /// Platt's `(A, B)` for each pair, or nothing.
    pub sigmoids: &'a [(f64, f64)],
    /// Whether the fit found `f32` kernel values accurate enough.
    pub single_precision: bool,
}

impl Model<'_> {
    fn classes(&self) -> usize {
        self.n_support.len()
    }

    /// Values of `output` for each row.
    pub fn width(&self, output: Output) -> usize {
        match output {
            Output::Pairs => self.intercept.len(),
            Output::OneVsRest | Output::Probability => self.classes(),
            Output::Vote => 1,
        }
    }

    fn check(&self, x: &AnyMatrix, output: Output) -> Result<()> {
        let (k, count, d) = (self.classes(), self.support.len(), x.n_cols());
        let n_pairs = (k * k.saturating_sub(1) / 2).max(1);
        let counted =
            self.n_support.iter().try_fold(0, |sum, &n| Some(sum + usize::try_from(n).ok()?));
        let vectors_fit = match self.support_vectors {
            Some(vectors) => (vectors.n_rows(), vectors.n_cols()) == (count, d),
            None => !x.is_sparse() && self.support.iter().all(|&row| (row as usize) < d),
        };
        for (holds, part) in [
            (k > 0 && counted == Some(count), "n_support_ and support_"),
            (
                vectors_fit
                    && self.support_vectors.is_none() == (self.kernel == Kernel::Precomputed),
                "the support vectors and X",
            ),
            (self.dual_coef.len() == (k.max(2) - 1) * count, "dual_coef_ and support_"),
            (
                self.intercept.len() == n_pairs && (k > 1 || output == Output::Pairs),
                "intercept_ and the classes",
            ),
            (self.coef.is_none_or(|coef| coef.len() == n_pairs * d), "coef_ and X"),
            (
                output != Output::Probability || self.sigmoids.len() == n_pairs,
                "probA_ and the classes",
            ),
        ] {
            ensure!(
                holds,
                "The internal representation of the model was altered: {part} do not agree."
            );
        }
        ensure!(d > 0, "X has no columns.");
        Ok(())
    }

    /// Computes [`Self::width`] values of `output` for each row of `x`.
    pub fn predict(
        &self,
        x: &AnyMatrix,
        output: Output,
        threads: usize,
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        self.check(x, output)?;
        let len = x.n_rows() * self.width(output);
        let scratch = 1024.0 * (threads * self.intercept.len()) as f64;
        check_memory(8.0 * len as f64 + scratch, || "the predictions".into())?;
        let mut out = zeroed(len);
        let terms =
            if self.coef.is_some() { self.intercept.len() } else { self.support.len() } as f64;
        let packed =
            self.support_vectors.filter(|_| self.coef.is_none()).map_or(0, |v| v.n_stored());
        let estimated_ns = 0.2 * x.n_stored() as f64
            + 0.5 * packed as f64
            + terms * (0.2 * x.n_rows() as f64 + 0.01 * x.n_stored() as f64);
        parallel::run(threads, estimated_ns, monitor, || {
            let job =
                Job { model: self, x, output, monitor, row_ns: estimated_ns / x.n_rows() as f64 };
            let result = match (self.coef, self.support_vectors) {
                (Some(coef), _) => job.by_weights(coef, &mut out),
                (None, None) => job.by_given_kernel(&mut out),
                (None, Some(vectors)) if self.single_precision => {
                    match job.by_kernel::<f32>(vectors, &mut out) {
                        Err(Error::Overflow(_)) => job.by_kernel::<f64>(vectors, &mut out),
                        result => result,
                    }
                }
                (None, Some(vectors)) => job.by_kernel::<f64>(vectors, &mut out),
            };
            if let Err(Error::Overflow(_)) = result { x.check_finite().and(result) } else { result }
        })?;
        Ok(out)
    }

    /// Each class's support vectors.
    fn class_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.n_support.iter().scan(0, |start, &count| {
            *start += count as usize;
            Some(*start - count as usize..*start)
        })
    }

    /// The pair to which a row of `dual_coef` belongs, for support vectors of `class`.
    fn pair_of(&self, class: usize, row: usize) -> usize {
        let (i, j) = if row < class { (row, class) } else { (class, row + 1) };
        i * self.classes() - i * (i + 1) / 2 + j - i - 1
    }
}

struct Job<'a> {
    model: &'a Model<'a>,
    x: &'a AnyMatrix<'a>,
    output: Output,
    monitor: &'a Monitor<'a>,
    row_ns: f64,
}

impl Job<'_> {
    /// Calls `decide(scratch, rows, decisions)` on blocks of rows, and turns the decision values,
    /// which are laid out pair by pair, into the output.
    fn for_blocks<W>(
        &self,
        out: &mut [f64],
        block_rows: usize,
        new_scratch: impl Fn() -> W + Sync,
        decide: impl Fn(&mut W, Range<usize>, &mut [f64]) -> Result<()> + Sync,
    ) -> Result<()> {
        let width = self.model.width(self.output);
        let task_rows = parallel::grain(self.row_ns).next_multiple_of(block_rows);
        let scratch = || (new_scratch(), Vec::new());
        parallel::for_chunks(out, task_rows * width, scratch, |(scratch, decisions), start, out| {
            for (block, out) in out.chunks_mut(block_rows * width).enumerate() {
                let (first, count) = (start / width + block * block_rows, out.len() / width);
                decisions.clear();
                self.model
                    .intercept
                    .iter()
                    .for_each(|&b| decisions.extend(std::iter::repeat_n(b, count)));
                decide(scratch, first..first + count, decisions)?;
                ensure_finite(decisions, "A decision value")?;
                self.output.fill(self.model, decisions, count, out);
            }
            self.monitor.check()
        })
    }

    fn by_weights(&self, coef: &[f64], out: &mut [f64]) -> Result<()> {
        self.for_blocks(
            out,
            SCORED_ROWS,
            || Scorer::new(coef, self.model.intercept),
            |scorer, rows, decisions| {
                with_matrix!(self.x, |x| scorer.score(x, rows, decisions));
                Ok(())
            },
        )
    }

    fn by_given_kernel(&self, out: &mut [f64]) -> Result<()> {
        let model = self.model;
        self.x.check_finite()?;
        self.for_blocks(out, GATHERED_ROWS, Vec::new, |values: &mut Vec<f64>, rows, decisions| {
            for (r, i) in rows.clone().enumerate() {
                with_matrix!(self.x, |k| {
                    let (down, across) = k.strides();
                    values.clear();
                    values.extend(
                        model
                            .support
                            .iter()
                            .map(|&j| k.values()[i * down + j as usize * across].f64()),
                    );
                });
                dispatch!(|simd| for (class, range) in model.class_ranges().enumerate() {
                    for (row, coefs) in
                        model.dual_coef.chunks_exact(values.len().max(1)).enumerate()
                    {
                        let sum = crate::simd::vector::dot(
                            simd,
                            &values[range.clone()],
                            &coefs[range.clone()],
                        );
                        decisions[model.pair_of(class, row) * rows.len() + r] += sum;
                    }
                })
            }
            Ok(())
        })
    }

    fn by_kernel<T: Float>(&self, vectors: &AnyMatrix, out: &mut [f64]) -> Result<()> {
        let (model, width) = (self.model, panel_width::<T>());
        let ids: Vec<u32> =
            (0..model.support.len().max(model.classes()).max(width) as u32).collect();
        let (count, coef_rows) = (model.support.len(), model.classes().max(2) - 1);
        let frame = Frame::new(vectors, &ids[..count], model.kernel, model.kernel.ignores_shift());
        // Magnitudes order as their bits do, and integers compare in vectors.
        let sizes = model.dual_coef.iter().map(|coef| coef.abs().to_bits());
        let largest = f64::from_bits(dispatch!(|_simd| sizes.fold(0, u64::max)));
        let accuracy = kernel_accuracy::<T>(Settings::default().tol, largest);
        let dual_coef: Vec<T> = model.dual_coef.iter().map(|&coef| T::of(coef)).collect();
        let batches: Vec<(usize, &[u32])> = (0..)
            .zip(model.class_ranges())
            .flat_map(|(class, range)| ids[range].chunks(BATCH).map(move |batch| (class, batch)))
            .collect();
        // One panel of queries reads each vector once, so it packs them as it goes.
        let packed: Option<Points<T>> = (self.x.n_rows() > width)
            .then(|| frame.pack(vectors, &ids[..count], accuracy))
            .transpose()?;

        let tile = || Buffer::zeroed(BATCH * width);
        let scratch = || (Panel::default(), tile(), Buffer::zeroed(coef_rows * width));
        self.for_blocks(out, width, scratch, |(panel, values, sums), rows, decisions| {
            let queries: Vec<u32> = rows.clone().map(|row| row as u32).collect();
            let queries: Points<T> = frame.pack(self.x, &queries, accuracy)?;
            panel.load(&queries, &ids[..rows.len()]);
            let weigh = |batch: &[u32], values: &[T], sums: &mut [T]| {
                let table = (&values[..batch.len() * width], rows.len());
                dense_products(
                    &dual_coef[batch[0] as usize..],
                    count,
                    &ids[..coef_rows],
                    table,
                    sums,
                );
            };
            let mut add = |class: usize, sums: &[T]| {
                dispatch!(|simd| for (row, sums) in sums.chunks_exact(width).enumerate() {
                    let pair = &mut decisions[model.pair_of(class, row) * rows.len()..];
                    axpy(simd, 1.0, &sums[..rows.len()], pair);
                })
            };
            if let Some(packed) = &packed {
                for &(class, batch) in &batches {
                    panel.evaluate(&queries, packed, batch, values);
                    weigh(batch, values, sums);
                    add(class, sums);
                }
                return Ok(());
            }
            let mut all = vec![T::ZERO; batches.len() * sums.len()];
            parallel::for_chunks(&mut all, sums.len(), tile, |values, start, sums| {
                let batch = batches[start / sums.len()].1;
                let packed = frame.pack(vectors, batch, accuracy)?;
                panel.evaluate(&queries, &packed, &ids[..batch.len()], values);
                weigh(batch, values, sums);
                self.monitor.check()
            })?;
            batches.iter().zip(all.chunks(sums.len())).for_each(|(batch, sums)| add(batch.0, sums));
            Ok(())
        })
    }
}
