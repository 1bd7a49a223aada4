//! Blocks of the kernel matrix and products with it, computed on demand.

use super::{Kernel, Panel, Points};
use crate::data::{AnyMatrix, Buffer, with_matrix};
use crate::float::Float;
use crate::monitor::Monitor;
use crate::simd::tile::panel_width;
use crate::simd::*;
use crate::{Result, parallel};

/// Rows evaluated at a time: their values stay in the first-level cache beside the panel.
pub(super) const TILE_ROWS: usize = 48;
/// Rows in a task, which loads each panel into the cache once.
pub(super) const TASK_ROWS: usize = 4 * TILE_ROWS;
/// Lanes loaded at a time, and so the most terms summed in `T` before a flush to `f64`.
const MAX_LOADED_LANES: usize = 1024;
/// The size of the panels loaded at a time, beyond the first.
const MAX_LOADED_BYTES: f64 = 2e6;

/// Where kernel values come from.
#[derive(Clone, Copy)]
pub enum Source<'a, T: Float> {
    /// They are computed from packed points.
    Points(&'a Points<T>),
    /// They are read from a dense symmetric matrix.
    Precomputed(&'a AnyMatrix<'a>),
}

/// The kernel matrix of a training set.
pub struct Gram<'a, T: Float> {
    pub(crate) source: Source<'a, T>,
    pub(crate) monitor: &'a Monitor<'a>,
    panels: Vec<Panel<T>>,
}

impl<'a, T: Float> Gram<'a, T> {
    /// A matrix with nothing computed yet.
    pub fn new(source: Source<'a, T>, monitor: &'a Monitor<'a>) -> Self {
        Self { source, monitor, panels: Vec::new() }
    }

    /// The kernel.
    pub(crate) fn kernel(&self) -> Kernel {
        match self.source {
            Source::Points(points) => points.kernel,
            Source::Precomputed(_) => Kernel::Precomputed,
        }
    }

    /// A bound on the matrix's rank.
    pub(crate) fn rank(&self) -> f64 {
        match self.source {
            Source::Points(points) => points.kernel.rank(points.rows.n_cols()),
            Source::Precomputed(_) => f64::INFINITY,
        }
    }

    /// The rough time for one kernel value, in nanoseconds.
    pub(crate) fn value_ns(&self) -> f64 {
        match self.source {
            Source::Points(points) => points.value_ns(),
            Source::Precomputed(_) => 1.0,
        }
    }

    /// A bound on the magnitude of a point's kernel value with itself.
    pub(crate) fn diagonal_bound(&self, point: u32) -> f64 {
        let point = point as usize;
        match self.source {
            Source::Points(points) => points.kernel.bound(points.half_norms[point].f64()),
            Source::Precomputed(matrix) => {
                with_matrix!(matrix, |k| k.values()[point * k.n_cols() + point].f64().abs())
            }
        }
    }

    /// How many points [`Self::load`] takes at a time.
    pub(super) fn load_limit(points: &Points<T>) -> usize {
        let panels = (MAX_LOADED_BYTES / Panel::bytes(points)).ceil() as usize;
        (panels * panel_width::<T>()).min(MAX_LOADED_LANES)
    }

    /// Loads panels with `lanes`, in order.
    pub(super) fn load(&mut self, points: &Points<T>, lanes: &[u32]) -> &[Panel<T>] {
        let width = panel_width::<T>();
        let count = lanes.len().div_ceil(width);
        if self.panels.len() < count {
            self.panels.resize_with(count, Panel::default);
        }
        let grain = parallel::grain(Panel::bytes(points) / 16.0);
        let tasks = self.panels.chunks_mut(grain).zip(lanes.chunks(grain * width));
        parallel::map(tasks, |(panels, lanes)| {
            for (panel, lanes) in panels.iter_mut().zip(lanes.chunks(width)) {
                panel.load(points, lanes);
            }
        });
        &self.panels[..count]
    }

    /// Sets `block[i * stride + j]` to the kernel value of `members[i]` and `members[j]`.
    /// `stride` is a multiple of the panel width; values past the members are finite.
    pub fn block(&mut self, members: &[u32], block: &mut [T], stride: usize) -> Result<()> {
        let (width, monitor) = (panel_width::<T>(), self.monitor);
        let task_rows =
            parallel::grain(self.value_ns() * stride as f64).next_multiple_of(TILE_ROWS);
        let points = match self.source {
            Source::Points(points) => points,
            Source::Precomputed(matrix) => {
                return parallel::for_chunks(
                    block,
                    task_rows * stride,
                    || (),
                    |(), start, block| {
                        for (line, &i) in
                            block.chunks_exact_mut(stride).zip(&members[start / stride..])
                        {
                            line[members.len()..].fill(T::ZERO);
                            with_matrix!(matrix, |k| {
                                let row = &k.values()[i as usize * k.n_cols()..];
                                line.iter_mut()
                                    .zip(members)
                                    .for_each(|(to, &j)| *to = row[j as usize].cast());
                            });
                        }
                        Ok(())
                    },
                );
            }
        };
        for lanes in parallel::ranges(members.len(), Self::load_limit(points)) {
            let panels = self.load(points, &members[lanes.clone()]);
            let new_tile = || Buffer::zeroed(TILE_ROWS * width);
            parallel::for_chunks(block, task_rows * stride, new_tile, |tile, start, block| {
                let row_groups = members[start / stride..].chunks(TILE_ROWS);
                for (block, rows) in block.chunks_mut(TILE_ROWS * stride).zip(row_groups) {
                    for (panel, column) in panels.iter().zip(lanes.clone().step_by(width)) {
                        panel.evaluate(points, points, rows, tile);
                        for (line, values) in
                            block.chunks_exact_mut(stride).zip(tile.chunks_exact(width))
                        {
                            line[column..column + width].copy_from_slice(values);
                        }
                    }
                }
                monitor.check()
            })?;
        }
        Ok(())
    }

    /// `residual[t] -= sum over s of coefs[s] K(sources[s], targets[t])`.
    pub fn subtract(
        &mut self,
        sources: &[u32],
        coefs: &[f64],
        targets: &[u32],
        residual: &mut [f64],
    ) -> Result<()> {
        match self.source {
            _ if sources.is_empty() || targets.is_empty() => Ok(()),
            Source::Precomputed(matrix) => {
                // Long runs of a row keep the reads sequential.
                let grain = parallel::grain(sources.len() as f64).max(1024);
                parallel::for_chunks(
                    residual,
                    grain,
                    || (),
                    |(), start, residual| {
                        with_matrix!(
                            matrix,
                            |k| for (&source, coef) in sources.iter().zip(coefs) {
                                let row = &k.values()[source as usize * k.n_cols()..];
                                for (residual, &target) in
                                    residual.iter_mut().zip(&targets[start..])
                                {
                                    *residual -= coef * row[target as usize].f64();
                                }
                            }
                        );
                        self.monitor.check()
                    },
                )
            }
            Source::Points(points) if points.kernel == Kernel::Linear => {
                let mut w = vec![0.0; points.rows.n_cols()];
                dispatch!(|simd| for (&source, &coef) in sources.iter().zip(coefs) {
                    points.rows.row(source as usize).add_to(simd, coef, &mut w);
                });
                let grain = parallel::grain(2.0 + points.cost / 8.0);
                parallel::for_chunks(
                    residual,
                    grain,
                    || (),
                    |(), start, residual| {
                        dispatch!(|simd| for (residual, &t) in
                            residual.iter_mut().zip(&targets[start..])
                        {
                            *residual -= points.rows.row(t as usize).dot(simd, &w);
                        });
                        Ok(())
                    },
                )
            }
            Source::Points(points) => {
                let limit = Self::load_limit(points);
                sources.chunks(limit).zip(coefs.chunks(limit)).try_for_each(|(sources, coefs)| {
                    self.subtract_panels(points, sources, coefs, targets, residual)
                })
            }
        }
    }

    fn subtract_panels(
        &mut self,
        points: &Points<T>,
        sources: &[u32],
        coefs: &[f64],
        targets: &[u32],
        residual: &mut [f64],
    ) -> Result<()> {
        let (width, lanes, monitor) = (panel_width::<T>(), lanes::<T>(), self.monitor);
        let mut padded = Buffer::<T>::zeroed(coefs.len().next_multiple_of(width));
        padded.iter_mut().zip(coefs).for_each(|(to, &coef)| *to = T::of(coef));
        let panels = self.load(points, sources);
        let grain =
            parallel::grain(points.value_ns() * padded.len() as f64).next_multiple_of(TILE_ROWS);
        let scratch = || (Buffer::zeroed(TILE_ROWS * width), Buffer::zeroed(TASK_ROWS * lanes));
        let task_rows = if targets.len() > 8 * TASK_ROWS { grain.max(TASK_ROWS) } else { grain };
        parallel::for_chunks(residual, task_rows, scratch, |(tile, sums), start, residual| {
            let targets = &targets[start..start + residual.len()];
            for (residual, rows) in residual.chunks_mut(TASK_ROWS).zip(targets.chunks(TASK_ROWS)) {
                sums.fill(T::ZERO);
                for (panel, coefs) in panels.iter().zip(padded.chunks_exact(width)) {
                    for (rows, sums) in
                        rows.chunks(TILE_ROWS).zip(sums.chunks_mut(TILE_ROWS * lanes))
                    {
                        panel.add_weighted(points, rows, coefs, (tile, sums));
                    }
                }
                dispatch!(|simd| for (r, residual) in residual.iter_mut().enumerate() {
                    *residual -= load(simd, sums, r * lanes).reduce_sum().f64();
                });
            }
            monitor.check()
        })
    }
}
