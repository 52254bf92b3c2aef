//! A measurement over the places of a call tree.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::timing::{Sum, SumReading};
use crate::event::Place;

/// A quantity that adds up like time. Any thread may write it, but only one at a time for the
/// places of one thread.
pub struct Column {
    pub name: String,
    pub unit: &'static str,
    /// What one step of an amount is in that unit.
    pub(super) scale: f64,
    trees: boxcar::Vec<Cells>,
}

#[derive(Default)]
struct Cells {
    /// The last reading of the running count.
    latest: AtomicU64,
    by_node: boxcar::Vec<Cell>,
}

#[derive(Default)]
struct Cell {
    sum: Sum,
    at_begin: AtomicU64,
    has_begun: AtomicBool,
}

#[inline]
fn grown<T: Default>(list: &boxcar::Vec<T>, index: u32) -> &T {
    loop {
        match list.get(index as usize) {
            Some(item) => return item,
            None => _ = list.push(T::default()),
        }
    }
}

impl Column {
    pub fn new(name: String, unit: &'static str, scale: f64) -> Column {
        Column { name, unit, scale, trees: boxcar::Vec::new() }
    }

    /// Adds the amount of one call.
    pub fn add(&self, place: Place, amount: i64) {
        grown(&grown(&self.trees, place.tree).by_node, place.node).sum.add(amount as u64, false);
    }

    /// Adds to several places of one tree. The amount is never taken for that of a skipped call.
    #[inline]
    pub(super) fn add_to_all(&self, tree: u32, nodes: impl Iterator<Item = u32>, amount: u64) {
        let cells = grown(&self.trees, tree);
        nodes.for_each(|node| grown(&cells.by_node, node).sum.add_to_total(amount));
    }

    /// For a running count: its reading at the begin of a call.
    #[inline]
    pub fn begin(&self, place: Place, reading: i64) {
        let cell = self.note(place, reading);
        cell.at_begin.store(reading as u64, Relaxed);
        cell.has_begun.store(true, Relaxed);
    }

    /// The same at its end.
    #[inline]
    pub fn end(&self, place: Place, reading: i64, sampled: bool) {
        let cell = self.note(place, reading);
        cell.sum.add((reading as u64).wrapping_sub(cell.at_begin.load(Relaxed)), sampled);
    }

    #[inline]
    fn note(&self, place: Place, reading: i64) -> &Cell {
        let cells = grown(&self.trees, place.tree);
        cells.latest.store(reading as u64, Relaxed);
        grown(&cells.by_node, place.node)
    }

    /// An open call counts up to its thread's latest reading.
    pub(super) fn read(&self, place: Place, is_open: bool) -> SumReading {
        let read = || {
            let cells = self.trees.get(place.tree as usize)?;
            let cell = cells.by_node.get(place.node as usize)?;
            let (mut sum, at_begin) = (cell.sum.read(), cell.at_begin.load(Relaxed));
            if is_open && cell.has_begun.load(Relaxed) {
                sum.total =
                    sum.total.wrapping_add(cells.latest.load(Relaxed).wrapping_sub(at_begin));
            }
            Some(sum)
        };
        read().unwrap_or_default()
    }
}
