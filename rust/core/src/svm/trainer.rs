//! Solving duals on a training set, in the cheapest precision that is accurate enough.
//!
//! A large problem starts in `f32` unless a bound rules that out. Its residuals are then compared
//! with `f64` ones on a sample, and if they differ by half of `tol` it continues in `f64`.

use std::sync::Arc;

use super::dual::{Dual, Pivoting, Solution};
use super::kernel::{Frame, Gram, Kernel, Points, Source, keep_least};
use super::machine::Machine;
use super::smo::Block;
use super::{Training, primal, smo};
use crate::data::{AnyMatrix, Matrix, check_memory, with_matrix, zeroed};
use crate::error::{ensure, ensure_finite};
use crate::float::Float;
use crate::monitor::Status;
use crate::simd::dispatch;
use crate::{Error, Result, parallel};

/// Smaller training sets always use `f64`.
const MIN_SINGLE_ROWS: usize = 2000;
/// With a larger share of far points, differences in `f32` are slower than `f64`.
const MAX_FAR_SHARE: f64 = 0.05;
/// Points whose residuals are checked: this many spread evenly, and this many of the largest.
const PROBES: usize = 16;
/// Support vectors packed at a time for that check.
const PROBE_BATCH: usize = 2048;
/// Dense weights for a linear kernel are always kept up to this many values.
const SMALL_COEF: f64 = 16e6;

/// Up to this many columns, the primal of a linear kernel can factor its Hessian.
const MAX_PRIMAL_COLUMNS: usize = 1000;
/// A stalled dual with a smaller KKT violation still has meaningful coefficients.
const NEARLY_SOLVED: f64 = 0.05;
/// The most points of a precomputed kernel that are copied out: 18 MB.
const MAX_SUBMATRIX: usize = 1500;
/// Stands in for an infinite C.
const HARD_MARGIN: f64 = 1e100;

/// The error allowed in a kernel value that is multiplied by coefficients up to `largest_coef`.
pub(crate) fn kernel_accuracy<T: Float>(tol: f64, largest_coef: f64) -> f64 {
    (if T::SINGLE { tol / 16.0 } else { (tol / 16.0).min(1e-9) }) / largest_coef
}

impl Training<'_> {
    /// Checks the data and the weights, then runs `job` on as many threads as it deserves.
    pub(crate) fn run<R: Send>(&self, job: impl FnOnce() -> Result<R> + Send) -> Result<R> {
        let (n, d) = (self.x.n_rows(), self.x.n_cols());
        ensure!(n > 0 && d > 0, "Found array with shape ({n}, {d}), but X may not be empty.");
        ensure!(self.weights.len() == n, "sample_weight and X have incompatible shapes.");
        ensure!(
            self.weights.iter().all(|weight| (0.0..f64::INFINITY).contains(weight)),
            "A sample weight times its class weight is negative, NaN or infinite."
        );
        ensure!(
            self.weights.iter().any(|&weight| weight > 0.0),
            "Invalid input - all samples have zero or negative weights."
        );
        ensure!(
            self.kernel != Kernel::Precomputed || (n == d && !self.x.is_sparse()),
            "Precomputed matrix must be a dense square matrix. Input is a {n}x{d} matrix."
        );
        let estimated_ns = n as f64 * (0.2 * n as f64 + 0.004 * self.x.n_stored() as f64);
        parallel::run(self.threads, estimated_ns, self.monitor, || {
            self.x.check_finite().and_then(|()| job())
        })
    }

    /// The bound on a row's coefficient. An infinite C asks for a hard margin.
    pub(crate) fn bound(&self, row: u32, c: f64) -> f64 {
        (c * self.weights[row as usize]).min(if c.is_finite() { f64::MAX } else { HARD_MARGIN })
    }
}

enum Packed {
    Single(Points<f32>),
    Double(Points<f64>),
}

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
    frame: Frame,
    largest_bound: f64,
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
    /// The largest bound on a coefficient.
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
        let centred = matches!(kernel, Kernel::Rbf { .. }) || (keeps_coef && workload.zero_sum);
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

        let Workload { largest_bound, zero_sum, .. } = workload;
        let mut trainer = Self {
            training,
            rows,
            frame,
            largest_bound,
            keeps_coef,
            zero_sum,
            shared: None,
            workers,
        };
        if workload.duals > 1 && kernel != Kernel::Precomputed {
            trainer.shared = Some(trainer.pack(rows)?);
        }
        Ok(trainer)
    }

    fn pack_as<T: Float>(&self, rows: &[u32]) -> Result<Points<T>> {
        let accuracy = kernel_accuracy::<T>(self.training.settings.tol, self.largest_bound);
        let points: Points<T> = self.frame.pack(self.training.x, rows, accuracy)?;
        let largest = T::of(8.0 * self.training.kernel.bound(points.max_half_norm()));
        ensure_finite(&[largest.f64()], "A kernel value")?;
        ensure!(
            T::SINGLE || largest.f64() > 1e-200 || largest.f64() * self.largest_bound < 1e-30,
            "The kernel's values are so small, and C so large, that their product underflows. \
             Scale X, with StandardScaler for example."
        );
        Ok(points)
    }

    /// Packs in `f32` unless the rounding of a single term would already near `tol`.
    fn pack(&self, rows: &[u32]) -> Result<Packed> {
        let Training { kernel, settings, .. } = self.training;
        let harmless = |value: f64| 4.0 * f32::ROUNDING * self.largest_bound * value < settings.tol;
        let in_range = |value: f64| (1e-12..1e12).contains(&value);
        let bounded = matches!(kernel, Kernel::Rbf { .. } | Kernel::Sigmoid { .. });
        if self.rows.len() >= MIN_SINGLE_ROWS
            && in_range(self.largest_bound)
            && (harmless(1.0) || !bounded)
        {
            match self.pack_as::<f32>(rows) {
                Ok(points) => {
                    let largest = kernel.bound(points.max_half_norm());
                    if in_range(largest) && harmless(largest) && points.far_share() <= MAX_FAR_SHARE
                    {
                        return Ok(Packed::Single(points));
                    }
                }
                Err(Error::Overflow(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Packed::Double(self.pack_as(rows)?))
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
            && self.largest_bound < HARD_MARGIN;
        // Pivoting moves a few variables at a time, so on many rows the primal finds its start.
        let primal_first = has_primal
            && x.n_cols() <= MAX_PRIMAL_COLUMNS
            && rows.len() >= MIN_SINGLE_ROWS.max(x.n_rows() / 8);
        let pivoting = if primal_first { Pivoting::Never } else { Pivoting::WhenSlow };
        let mut solution = self.solve_dual(&Dual { pivoting, ..dual.clone() }, &rows, blocks)?;
        if !has_primal || solution.status != Status::Stalled {
            return Ok(solution);
        }
        let mut primal = primal::solve(&self.training, dual, &rows, solution.steps)?;
        if primal_first {
            let mut polish = Dual {
                residual: None,
                needs_double: true,
                pivoting: Pivoting::AtOnce,
                ..dual.clone()
            };
            polish
                .variables
                .iter_mut()
                .zip(&primal.beta)
                .for_each(|(variable, &beta)| variable.beta = beta);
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
                    && self.is_accurate(points, dual, rows, &solution)?;
                Ok::<_, Error>((solution, accurate))
            }
        };
        let (solution, accurate) = match &self.shared {
            Some(packed @ Packed::Double(_)) => attempt(packed, dual)?,
            _ if dual.needs_double => attempt(&Packed::Double(self.pack_as(rows)?), &renumbered())?,
            Some(packed) => attempt(packed, dual)?,
            None => attempt(&self.pack(rows)?, &renumbered())?,
        };
        if accurate || (solution.status == Status::Stalled && dual.pivoting == Pivoting::Never) {
            return Ok(solution);
        }
        let mut dual = Dual { residual: None, ..renumbered() };
        dual.variables
            .iter_mut()
            .zip(&solution.beta)
            .for_each(|(variable, &beta)| variable.beta = beta);
        self.solve_on::<f64>(Source::Points(&self.pack_as(rows)?), &dual, solution.steps, double)
    }

    /// Whether residuals computed in `f32` are within half of `tol` of the true ones.
    fn is_accurate(
        &self,
        points: &Points<f32>,
        dual: &Dual,
        rows: &[u32],
        solution: &Solution,
    ) -> Result<bool> {
        let Training { kernel, settings, monitor, .. } = self.training;
        let support: Vec<usize> = (0..rows.len()).filter(|&i| solution.beta[i] != 0.0).collect();
        let half_norm = |i: usize| points.half_norms[dual.points[i] as usize].f64();
        let largest = (0..rows.len()).map(half_norm).fold(0.0, f64::max);
        let allowed = settings.tol * dual.unit / 2.0;
        // Every rounding at its worst and of one sign.
        let value_error = 16.0 * f32::ROUNDING * (1.0 + largest) * kernel.bound(largest);
        let targets = f32::ROUNDING * dual.target.iter().fold(0.0, |most, t| t.abs().max(most));
        if value_error * solution.beta.iter().map(|beta| beta.abs()).sum::<f64>() + targets
            < allowed
        {
            return Ok(true);
        }

        let mut probes = support.clone();
        keep_least(&mut probes, PROBES, |&a, &b| half_norm(b).total_cmp(&half_norm(a)));
        probes.extend(support.iter().step_by(support.len().div_ceil(PROBES).max(1)));
        let mut exact: Vec<f64> = probes.iter().map(|&i| dual.target[i]).collect();
        for batch in support.chunks(PROBE_BATCH) {
            let both: Vec<u32> = probes.iter().chain(batch).map(|&i| rows[i]).collect();
            let ids: Vec<u32> = (0..both.len() as u32).collect();
            let coefs: Vec<f64> = batch.iter().map(|&i| solution.beta[i]).collect();
            let (targets, sources) = ids.split_at(probes.len());
            let points = self.pack_as::<f64>(&both)?;
            Gram::new(Source::Points(&points), monitor)
                .subtract(sources, &coefs, targets, &mut exact)?;
        }
        let error = probes
            .iter()
            .zip(exact)
            .map(|(&i, exact)| (exact - solution.residual[i]).abs())
            .fold(0.0, f64::max);
        Ok(error <= allowed)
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
        let intercept = levels[0] - expanded.as_ref().map_or(0.0, |w| self.frame.centre_dot(w));
        let coef = expanded.or_else(|| solution.coef.clone());
        self.training.monitor.finish_problem();
        Machine { terms, intercept, coef, steps, status, violation, single_precision }
    }
}
