//! The flat and bottom-up views of a call tree, and how each view adds up over ranks.
//!
//! A view is made for each process and then merged: the slowest rank for a kernel that runs in
//! several regions cannot be told from the merged call tree.

use serde::{Deserialize, Serialize};

use crate::{NameId, NodeId, Stats, Tree};

/// How one quantity is spread over the ranks that have it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub ranks: u32,
    pub sum: f64,
    min: f64,
    pub max: f64,
    /// The lowest rank that has the maximum.
    pub max_rank: u32,
}

impl Spread {
    pub fn of_one(value: f64, rank: u32) -> Spread {
        Spread { ranks: 1, sum: value, min: value, max: value, max_rank: rank }
    }

    pub fn is_empty(&self) -> bool {
        self.ranks == 0
    }

    /// Returns whether the maximum now comes from `other`.
    #[inline]
    pub fn merge(&mut self, other: &Spread) -> bool {
        let higher = self.is_empty() || (other.max, self.max_rank) > (self.max, other.max_rank);
        if higher {
            (self.max, self.max_rank) = (other.max, other.max_rank);
        }
        self.min = if self.is_empty() { other.min } else { self.min.min(other.min) };
        self.ranks += other.ranks;
        self.sum += other.sum;
        higher
    }

    /// Here and below, those of the job's `processes` that lack the quantity count as 0.
    pub fn mean(&self, processes: u32) -> f64 {
        self.sum / f64::from(processes.max(1))
    }

    pub fn min(&self, processes: u32) -> f64 {
        if self.ranks < processes { 0.0 } else { self.min }
    }

    /// Maximum over mean, less one, in percent.
    pub fn imbalance_percent(&self, processes: u32) -> f64 {
        let mean = self.mean(processes);
        crate::text::percent((self.max - mean).max(0.0), mean)
    }
}

/// A tree whose statistics are sums over processes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct View {
    pub tree: Tree,
    /// The spread of each node's time. Empty while the view holds only `first_rank`.
    spreads: Vec<Spread>,
    first_rank: u32,
}

impl View {
    pub(crate) fn of_one(tree: Tree, rank: u32) -> View {
        View { tree, spreads: Vec::new(), first_rank: rank }
    }

    pub fn of_many(tree: Tree, spreads: Vec<Spread>) -> View {
        View { tree, spreads, first_rank: 0 }
    }

    #[inline]
    pub fn spread(&self, id: NodeId) -> Spread {
        match self.spreads.get(id.index()) {
            Some(spread) => *spread,
            None => Spread::of_one(self.tree[id].stats.seconds, self.first_rank),
        }
    }

    /// `names` translates the names of `other` into ours. Returns the same for its nodes.
    pub(crate) fn merge(&mut self, other: &View, names: &[NameId]) -> Vec<NodeId> {
        if self.spreads.is_empty() {
            self.spreads =
                (0..self.tree.slots() as u32).map(|id| self.spread(NodeId(id))).collect();
        }
        let mut ours = Vec::with_capacity(other.tree.slots());
        ours.push(NodeId::ROOT);
        for (theirs, node) in other.tree.iter() {
            let id =
                self.tree.child(ours[node.parent.index()], node.kind, names[node.name.index()]);
            self.tree[id].stats.add(&node.stats);
            self.tree.add_columns(id, &other.tree, theirs);
            if id.index() == self.spreads.len() {
                self.spreads.push(Spread::default());
            }
            self.spreads[id.index()].merge(&other.spread(theirs));
            ours.push(id);
        }
        self.tree.add_sources(&other.tree, &ours, names);
        ours
    }
}

/// Each node's own time, filed under its name and then its callers. Names with less than
/// `min_seconds` in all are left out.
pub(crate) fn invert(tree: &Tree, name_count: usize, min_seconds: f64) -> Tree {
    let own = tree.self_seconds();
    let structural = || tree.iter().filter(|(_, node)| node.kind.is_structural());
    let mut by_name = vec![0.0; name_count];
    for (id, node) in structural() {
        by_name[node.name.index()] += own[id.index()];
    }
    let mut inverted = Tree::default();
    for (id, node) in structural().filter(|(_, node)| by_name[node.name.index()] >= min_seconds) {
        let stats = Stats { calls: node.stats.calls, seconds: own[id.index()], ..Stats::default() };
        let mut place = NodeId::ROOT;
        for step in tree.lineage(id) {
            place = inverted.child(place, step.kind, step.name);
            inverted[place].stats.add(&stats);
        }
    }
    inverted
}
