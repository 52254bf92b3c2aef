//! What is noted at a launch, until its record comes. One launch may have many records, or none, so
//! a note is forgotten only by age.

use std::collections::VecDeque;

use hashbrown::HashMap;

/// A record that comes after this many later launches has lost its place.
const MAX_LAUNCHES: usize = 1 << 18;
/// A graph's node keeps its label unless this many others are made between two of its runs.
const MAX_NODES: usize = 1 << 16;

/// By correlation id. CUPTI counts those up, and records come nearly in the same order.
pub struct Launches<T> {
    notes: VecDeque<(u32, T)>,
    /// Where the next search looks first.
    next: usize,
}

/// Ids wrap around.
fn is_before(id: u32, other: u32) -> bool {
    id.wrapping_sub(other).cast_signed() < 0
}

impl<T: Default> Launches<T> {
    pub const fn new() -> Self {
        Launches { notes: VecDeque::new(), next: 0 }
    }

    /// The note to fill in, unless the id has one.
    #[inline]
    pub fn add(&mut self, id: u32) -> Option<&mut T> {
        if self.notes.len() == MAX_LAUNCHES {
            self.notes.pop_front();
            self.next = self.next.saturating_sub(1);
        }
        let mut at = self.notes.len();
        if self.notes.back().is_none_or(|last| is_before(last.0, id)) {
            self.notes.push_back((id, T::default()));
        } else {
            // Another thread has got its id later, and the lock sooner.
            at = self.search(id).err()?;
            self.notes.insert(at, (id, T::default()));
        }
        Some(&mut self.notes[at].1)
    }

    /// The position of its note, for [`Launches::get`].
    #[inline]
    pub fn find(&mut self, id: u32) -> Option<usize> {
        let is_next = self.notes.get(self.next).is_some_and(|note| note.0 == id);
        let at = if is_next { self.next } else { self.search(id).ok()? };
        self.next = at + 1;
        Some(at)
    }

    #[inline]
    pub fn get(&self, at: usize) -> &T {
        &self.notes[at].1
    }

    #[inline(never)]
    fn search(&self, id: u32) -> Result<usize, usize> {
        self.notes.binary_search_by(|note| note.0.wrapping_sub(id).cast_signed().cmp(&0))
    }
}

/// By the id of a graph's node. Those that are in use move to the newer half.
pub struct Nodes<T> {
    newer: HashMap<u64, T>,
    older: HashMap<u64, T>,
}

impl<T: Copy> Nodes<T> {
    pub fn new() -> Self {
        Nodes { newer: HashMap::new(), older: HashMap::new() }
    }

    pub fn note(&mut self, id: u64, value: T) {
        if self.newer.len() >= MAX_NODES {
            self.older = std::mem::take(&mut self.newer);
        }
        self.newer.insert(id, value);
    }

    pub fn find(&mut self, id: u64) -> Option<&T> {
        if let Some(value) = self.older.remove(&id) {
            self.note(id, value);
        }
        self.newer.get(&id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn launches_are_found_in_any_order_and_across_the_wrap_of_their_ids() {
        let mut launches = Launches::new();
        let ids = [u32::MAX - 9, u32::MAX - 2, u32::MAX - 5, 3, u32::MAX, 3, 40, 7];
        ids.iter()
            .zip(0..)
            .for_each(|(&id, number)| _ = launches.add(id).map(|note| *note = number));
        let found = [40, 3, 3, u32::MAX - 5, 7, 8, u32::MAX - 9, u32::MAX]
            .map(|id| launches.find(id).map(|at| *launches.get(at)));
        assert_eq!(found, [Some(6), Some(3), Some(3), Some(2), Some(7), None, Some(0), Some(4)]);
    }

    #[test]
    fn only_the_oldest_launches_are_forgotten() {
        let (mut launches, count) = (Launches::new(), MAX_LAUNCHES as u32 + 10);
        (0..count).for_each(|id| *launches.add(id).unwrap() = id);
        assert_eq!(
            [9, 11, count - 1].map(|id| launches.find(id).map(|at| *launches.get(at))),
            [None, Some(11), Some(count - 1)]
        );
    }

    #[test]
    fn a_graph_that_keeps_running_keeps_its_labels_among_any_number_of_others() {
        let mut nodes = Nodes::new();
        nodes.note(0, "kept");
        for id in 1..5 * MAX_NODES as u64 {
            nodes.note(id, "passing");
            assert!(id % 1000 != 0 || nodes.find(0) == Some(&"kept"));
        }
        assert!(nodes.find(1).is_none() && nodes.newer.len() + nodes.older.len() <= 2 * MAX_NODES);
    }
}
