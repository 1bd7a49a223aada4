//! Solving duals on a training set: in `f32` and then `f64`, and for a linear kernel in the primal.

use std::sync::Arc;

use super::dual::{Dual, Pivoting, Solution};
use super::kernel::{Frame, Gram, Kernel, Source};
use super::machine::Machine;
use super::precision::{Packed, Packer};
use super::smo::Block;
use super::training::HARD_MARGIN;
use super::{Training, primal, smo};
use crate::data::{AnyMatrix, Matrix, check_memory, with_matrix, zeroed};
use crate::float::Float;
use crate::monitor::Status;
use crate::simd::dispatch;
use crate::{Error, Result, parallel};

/// Dense weights for a linear kernel are always kept up to this many values.
const SMALL_COEF: f64 = 16e6;

/// Up to this many columns, the primal of a linear kernel can factor its Hessian.
const MAX_PRIMAL_COLUMNS: usize = 1000;
/// It pays from this many rows, if they are this share of X: its passes read all of X.
const MIN_PRIMAL_ROWS: usize = 2000;
const MIN_PRIMAL_SHARE: f64 = 0.125;
/// A stalled dual with a smaller KKT violation still has meaningful coefficients.
const NEARLY_SOLVED: f64 = 0.05;
/// The most points of a precomputed kernel that are copied out: 18 MB.
const MAX_SUBMATRIX: usize = 1500;

/// What one solve leaves for the next on the same points: the last block of the kernel.
#[derive(Default)]
pub(crate) struct Blocks {
    single: Block<f32>,
    double: Block<f64>,
}

/// Solves any number of duals whose points index `rows`.
pub(crate) struct Trainer<'a> {
    training: Training<'a>,
    rows: &'a [u32],
    packer: Packer<'a>,
    /// Whether a linear kernel's weights are worth forming.
    keeps_coef: bool,
    zero_sum: bool,
    /// All the rows, when several duals share them.
    shared: Option<Packed>,
    /// How many duals may be solved at once.
    pub workers: usize,
}

/// What a [`Trainer`] will be asked to solve.
pub(crate) struct Workload {
    /// The number of duals that could be solved at once.
    pub duals: usize,
    /// The most points in one of them.
    pub largest: usize,
    /// The largest bound on a coefficient at the start of a path, and anywhere on it. The first
    /// decides on `f32`, whose results are checked; the second sets the accuracy of `f64`.
    pub first_bound: f64,
    pub largest_bound: f64,
    /// Whether the coefficients sum to zero, so that a linear kernel ignores a shift.
    pub zero_sum: bool,
}

impl<'a> Trainer<'a> {
    pub fn new(training: Training<'a>, rows: &'a [u32], workload: Workload) -> Result<Self> {
        let Training { x, kernel, settings, .. } = training;
        let coef_len = workload.duals as f64 * x.n_cols() as f64;
        let keeps_coef =
            kernel == Kernel::Linear && coef_len <= SMALL_COEF.max(x.n_stored() as f64);
        let centred = kernel.ignores_shift() || (keeps_coef && workload.zero_sum);
        let frame =
            Frame::new(x, if kernel == Kernel::Precomputed { &[] } else { rows }, kernel, centred);

        let caches = settings.cache_bytes / smo::min_cache_bytes(workload.largest);
        let caches = if caches >= 1.0 && frame.cost() >= smo::MIN_CACHED_COST {
            caches as usize
        } else {
            usize::MAX
        };
        let workers = parallel::threads().min(workload.duals).min(caches);
        let whole_matrices = 8.0 * (workload.largest as f64).powi(2) * workers as f64;
        check_memory(settings.cache_bytes.min(whole_matrices), || {
            "the kernel cache; lower cache_size".into()
        })?;

        let Workload { first_bound, largest_bound, zero_sum, .. } = workload;
        let packer = Packer { training, frame, n_rows: rows.len(), first_bound, largest_bound };
        let mut trainer =
            Self { training, rows, packer, keeps_coef, zero_sum, shared: None, workers };
        if workload.duals > 1 && kernel != Kernel::Precomputed {
            trainer.shared = Some(trainer.packer.pack(rows)?);
        }
        Ok(trainer)
    }

    fn solve_on<T: Float>(
        &self,
        source: Source<T>,
        dual: &Dual,
        steps_done: u64,
        block: &mut Block<T>,
    ) -> Result<Solution> {
        let mut settings = self.training.settings;
        settings.tol *= dual.unit;
        settings.max_steps = settings.max_steps.map(|limit| limit.saturating_sub(steps_done));
        let mut gram = Gram::new(source, self.training.monitor);
        let solution = smo::solve(&mut gram, dual, settings, 1.0 / self.workers as f64, block)?;
        Ok(Solution { steps: steps_done + solution.steps, ..solution })
    }

    /// The part of a precomputed kernel on `points`, if that is small. Solving on it again and
    /// again is far faster than gathering from the whole.
    pub fn submatrix(&self, points: &[u32]) -> Result<Option<Arc<AnyMatrix<'static>>>> {
        let n = points.len();
        if self.training.kernel != Kernel::Precomputed
            || n > MAX_SUBMATRIX.min(self.training.x.n_rows() / 2)
        {
            return Ok(None);
        }
        let (rows, mut values) =
            (points.iter().map(|&point| self.rows[point as usize]), zeroed(n * n));
        let mut gram =
            Gram::<f64>::new(Source::Precomputed(self.training.x), self.training.monitor);
        gram.block(&rows.collect::<Vec<_>>(), &mut values, n)?;
        Ok(Some(Arc::new(AnyMatrix::F64(Matrix::row_major(values, n, n)?))))
    }

    /// Solves one dual.
    pub fn solve(&self, dual: &Dual) -> Result<Solution> {
        self.solve_with(dual, &mut Blocks::default())
    }

    /// Solves one of a series of duals on the same points.
    pub fn solve_with(&self, dual: &Dual, blocks: &mut Blocks) -> Result<Solution> {
        let rows: Vec<u32> = dual.points.iter().map(|&point| self.rows[point as usize]).collect();
        let x = self.training.x;
        let has_primal = self.keeps_coef
            && self.zero_sum
            && dual.split == rows.len()
            && dual.variables.iter().all(|v| v.upper.max(-v.lower) < HARD_MARGIN);
        // Pivoting moves a few variables at a time, so on many rows the primal finds its start.
        let primal_first = has_primal
            && x.n_cols() <= MAX_PRIMAL_COLUMNS
            && rows.len() >= MIN_PRIMAL_ROWS.max((MIN_PRIMAL_SHARE * x.n_rows() as f64) as usize);
        let pivoting = if primal_first { Pivoting::Never } else { Pivoting::WhenSlow };
        let mut solution = self.solve_dual(&Dual { pivoting, ..dual.clone() }, &rows, blocks)?;
        if !has_primal || solution.status != Status::Stalled {
            return Ok(solution);
        }
        let mut primal = primal::solve(&self.training, dual, &rows, solution.steps)?;
        if primal_first {
            let mut polish =
                Dual { needs_double: true, pivoting: Pivoting::AtOnce, ..dual.clone() };
            polish.set_beta(&primal.beta);
            solution = self.solve_dual(&polish, &rows, blocks)?;
            if solution.status != Status::Stalled {
                return Ok(Solution { steps: primal.steps + solution.steps, ..solution });
            }
        }
        // Coefficients that came close in the dual reproduce the weights better than the primal's.
        if solution.violation < NEARLY_SOLVED {
            primal.beta = solution.beta;
        }
        Ok(primal)
    }

    fn solve_dual(&self, dual: &Dual, rows: &[u32], blocks: &mut Blocks) -> Result<Solution> {
        let Blocks { single, double } = blocks;
        let renumbered = || Dual { points: (0..rows.len() as u32).collect(), ..dual.clone() };
        if let Some(matrix) = &dual.matrix {
            return self.solve_on::<f64>(Source::Precomputed(matrix), &renumbered(), 0, double);
        }
        if self.training.kernel == Kernel::Precomputed {
            let dual = Dual { points: rows.to_vec(), ..dual.clone() };
            return self.solve_on::<f64>(Source::Precomputed(self.training.x), &dual, 0, double);
        }
        let mut attempt = |packed: &Packed, dual: &Dual| match packed {
            Packed::Double(points) => {
                Ok((self.solve_on(Source::Points(points), dual, 0, double)?, true))
            }
            Packed::Single(points) => {
                let solution = self.solve_on(Source::Points(points), dual, 0, single)?;
                let accurate = solution.status != Status::Stalled
                    && self.packer.is_accurate(points, dual, rows, &solution)?;
                Ok::<_, Error>((solution, accurate))
            }
        };
        let (solution, accurate) = match &self.shared {
            Some(packed @ Packed::Double(_)) => attempt(packed, dual)?,
            _ if dual.needs_double => {
                attempt(&Packed::Double(self.packer.pack_as(rows)?), &renumbered())?
            }
            Some(packed) => attempt(packed, dual)?,
            None => attempt(&self.packer.pack(rows)?, &renumbered())?,
        };
        if accurate || (solution.status == Status::Stalled && dual.pivoting == Pivoting::Never) {
            return Ok(solution);
        }
        let mut dual = renumbered();
        dual.set_beta(&solution.beta);
        self.solve_on::<f64>(
            Source::Points(&self.packer.pack_as(rows)?),
            &dual,
            solution.steps,
            double,
        )
    }

    /// The machine that a solution describes, in the caller's coordinates.
    pub fn machine(&self, dual: &Dual, solution: &Solution) -> Machine {
        let terms = dual.points.iter().copied().zip(solution.beta.iter().copied());
        let terms: Vec<(u32, f64)> = terms.filter(|term| term.1 != 0.0).collect();
        let expanded = (self.keeps_coef && solution.coef.is_none()).then(|| {
            let mut w = vec![0.0; self.training.x.n_cols()];
            with_matrix!(self.training.x, |x| {
                let mut scratch = Vec::new();
                dispatch!(|_simd| for &(point, beta) in &terms {
                    let row = x.read_row(self.rows[point as usize] as usize, &mut scratch);
                    row.for_each(|column, value| w[column] += beta * value.f64());
                })
            });
            w
        });
        let Solution { levels, steps, status, violation, single_precision, .. } = *solution;
        let intercept =
            levels[0] - expanded.as_ref().map_or(0.0, |w| self.packer.frame.centre_dot(w));
        let coef = expanded.or_else(|| solution.coef.clone());
        self.training.monitor.finish_problem();
        Machine { terms, intercept, coef, steps, status, violation, single_precision }
    }
}
