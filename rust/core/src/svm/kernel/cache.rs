//! A least-recently-used cache of rows of the kernel matrix.
//!
//! Rows and columns are positions in one fixed list of points. A value has the same bits whenever
//! it is computed, so the capacity changes the time of a fit and nothing else.

use super::gram::{TASK_ROWS, TILE_ROWS};
use super::{Gram, Points};
use crate::data::Buffer;
use crate::float::Float;
use crate::lists::{keep_least, stripes};
use crate::simd::tile::{panel_width, transpose};
use crate::simd::vector::axpy;
use crate::simd::{MAX_LANES, dispatch};
use crate::{Result, parallel};

const ABSENT: u32 = u32::MAX;

/// Cached rows of the kernel matrix of `columns`.
pub struct Cache<'a, T: Float> {
    points: &'a Points<T>,
    columns: Vec<u32>,
    stride: usize,
    rows: Buffer<T>,
    /// Each position's slot.
    slots: Vec<u32>,
    /// Each slot's position, and when it was last wanted.
    owners: Vec<(u32, u64)>,
    clock: u64,
}

impl<'a, T: Float> Cache<'a, T> {
    /// The size of one row over `columns` points.
    pub fn row_bytes(columns: usize) -> f64 {
        (columns.next_multiple_of(MAX_LANES) * size_of::<T>()) as f64
    }

    /// An empty cache of `capacity` rows. Memory is touched only as rows arrive.
    pub fn new(points: &'a Points<T>, columns: &[u32], capacity: usize) -> Self {
        let stride = columns.len().next_multiple_of(MAX_LANES);
        Self {
            points,
            columns: columns.to_vec(),
            stride,
            rows: Buffer::zeroed(capacity * stride),
            slots: vec![ABSENT; columns.len()],
            owners: vec![(ABSENT, 0); capacity],
            clock: 0,
        }
    }

    /// The row of a position that the last [`Self::fetch`] asked for.
    pub fn row(&self, position: u32) -> &[T] {
        &self.rows[self.slots[position as usize] as usize * self.stride..][..self.columns.len()]
    }

    /// Makes sure of the rows `wanted`, which must all fit. Lanes of a panel that would idle
    /// compute the absent rows of highest `priority`.
    pub fn fetch(
        &mut self,
        gram: &mut Gram<T>,
        wanted: &[u32],
        priority: impl Fn(usize) -> f64,
    ) -> Result<()> {
        self.clock += 1;
        let mut missing = Vec::new();
        for &position in wanted {
            match self.slots[position as usize] {
                ABSENT => missing.push(position),
                slot => self.owners[slot as usize].1 = self.clock,
            }
        }
        if missing.is_empty() {
            return Ok(());
        }
        missing.sort_unstable();
        missing.dedup();
        let mut victims: Vec<usize> =
            (0..self.owners.len()).filter(|&slot| self.owners[slot].1 < self.clock).collect();
        let lanes = missing.len().next_multiple_of(panel_width::<T>()).min(victims.len());
        let others = (0..self.slots.len() as u32)
            .filter(|p| self.slots[*p as usize] == ABSENT && missing.binary_search(p).is_err());
        let mut others: Vec<_> = others.map(|p| (-priority(p as usize), p)).collect();
        keep_least(&mut others, lanes - missing.len(), |a, b| a.0.total_cmp(&b.0));
        missing.extend(others.iter().map(|other| other.1));

        keep_least(&mut victims, missing.len(), |&a, &b| {
            (self.owners[a].1, a).cmp(&(self.owners[b].1, b))
        });
        victims.sort_unstable();
        for (&slot, &position) in victims.iter().zip(&missing) {
            let (evicted, _) = std::mem::replace(&mut self.owners[slot], (position, self.clock));
            if evicted != ABSENT {
                self.slots[evicted as usize] = ABSENT;
            }
            self.slots[position as usize] = slot as u32;
        }
        victims.chunks(Gram::load_limit(self.points)).try_for_each(|slots| self.fill(gram, slots))
    }

    /// Computes the rows of `slots`, which ascend.
    fn fill(&mut self, gram: &mut Gram<T>, slots: &[usize]) -> Result<()> {
        let (points, width, monitor) = (self.points, panel_width::<T>(), gram.monitor);
        let lanes: Vec<u32> =
            slots.iter().map(|&s| self.columns[self.owners[s].0 as usize]).collect();
        let panels = gram.load(points, &lanes);

        let rows = self.rows.chunks_exact_mut(self.stride).enumerate();
        let rows = rows.filter(|(slot, _)| slots.binary_search(slot).is_ok()).map(|(_, row)| row);
        let mut tasks: Vec<_> =
            self.columns.chunks(TASK_ROWS).zip(stripes(rows, TASK_ROWS)).collect();
        let in_order: Vec<u32> = (0..TILE_ROWS as u32).collect();
        let scratch =
            || (Buffer::zeroed(TILE_ROWS * width), Buffer::<T>::zeroed(width * TASK_ROWS));
        parallel::for_chunks(&mut tasks, 1, scratch, |(tile, turned), _, task| {
            let (columns, parts) = &mut task[0];
            for (panel, parts) in panels.iter().zip(parts.chunks_mut(width)) {
                for (index, rows) in columns.chunks(TILE_ROWS).enumerate() {
                    panel.evaluate(points, points, rows, tile);
                    let out = (&mut turned[index * TILE_ROWS..], TASK_ROWS);
                    transpose((tile, width), &in_order[..rows.len()], width, out);
                }
                for (part, values) in parts.iter_mut().zip(turned.chunks_exact(TASK_ROWS)) {
                    part[..columns.len()].copy_from_slice(&values[..columns.len()]);
                }
            }
            monitor.check()
        })
    }

    /// As [`Gram::block`], for fetched positions.
    pub(crate) fn block(&self, members: &[u32], block: &mut [T], stride: usize) -> Result<()> {
        let task_rows = parallel::grain(members.len() as f64);
        parallel::for_chunks(
            block,
            task_rows * stride,
            || (),
            |(), start, block| {
                for (line, &i) in block.chunks_exact_mut(stride).zip(&members[start / stride..]) {
                    let row = self.row(i);
                    line.iter_mut().zip(members).for_each(|(to, &j)| *to = row[j as usize]);
                    line[members.len()..].fill(T::ZERO);
                }
                Ok(())
            },
        )
    }

    /// As [`Gram::subtract`], from fetched positions to all the columns.
    pub fn subtract(&self, sources: &[u32], coefs: &[f64], residual: &mut [f64]) -> Result<()> {
        let grain = parallel::grain(0.1 * sources.len() as f64).next_multiple_of(1024);
        parallel::for_chunks(
            residual,
            grain,
            || (),
            |(), start, residual| {
                dispatch!(|simd| for (&source, &coef) in sources.iter().zip(coefs) {
                    axpy(simd, -coef, &self.row(source)[start..start + residual.len()], residual);
                });
                Ok(())
            },
        )
    }
}
