//! The call tree: a flat table in which every node comes after its parent.

use std::collections::BTreeMap;
use std::mem::take;
use std::ops::{Index, IndexMut};

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::{Kind, Lengths, NameId, Names, Source, Stats, is_duration};

/// No node of a tree is deeper than this, so code may recurse over one.
pub const MAX_DEPTH: usize = 272;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NodeId(pub u32);

impl NodeId {
    /// Stands for the whole process. Its name and statistics mean nothing.
    pub const ROOT: NodeId = NodeId(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Row", into = "Row")]
pub struct Node {
    pub parent: NodeId,
    pub kind: Kind,
    pub name: NameId,
    pub stats: Stats,
}

/// A node as it is stored: keys would double the size of a file.
type Row = (NodeId, Kind, NameId, u64, f64, f64, f64, f64, u64);

impl From<Row> for Node {
    fn from(row: Row) -> Node {
        let (parent, kind, name, calls, seconds, seconds_squared, min_seconds, max_seconds, bytes) =
            row;
        let stats = Stats { calls, seconds, seconds_squared, min_seconds, max_seconds, bytes };
        Node { parent, kind, name, stats }
    }
}

impl From<Node> for Row {
    fn from(Node { parent, kind, name, stats }: Node) -> Row {
        let Stats { calls, seconds, seconds_squared, min_seconds, max_seconds, bytes } = stats;
        (parent, kind, name, calls, seconds, seconds_squared, min_seconds, max_seconds, bytes)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tree {
    nodes: Vec<Node>,
    /// Further quantities that add up like time, such as hardware counts or joules, by node.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    counters: BTreeMap<String, Vec<f64>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    units: BTreeMap<String, String>,
    /// By node; it may end early.
    #[serde(skip)]
    sources: Vec<Option<Source>>,
    /// The same. Only the views of a summary have them.
    #[serde(skip)]
    pub(crate) lengths: Vec<Lengths>,
    #[serde(skip)]
    index: ChildIndex,
}

/// Most names stand at one place in a tree, and those are found without hashing.
#[derive(Clone, Debug, Default)]
struct ChildIndex {
    nodes_covered: usize,
    first_with_name: Vec<NodeId>,
    others: HashMap<(NodeId, Kind, NameId), NodeId>,
}

impl Default for Tree {
    fn default() -> Tree {
        let root = Node::from((NodeId::ROOT, Kind::Region, NameId(0), 0, 0.0, 0.0, 0.0, 0.0, 0));
        let (counters, units, sources, lengths, index) = Default::default();
        Tree { nodes: vec![root], counters, units, sources, lengths, index }
    }
}

impl Tree {
    /// The length of a table that is indexed by [`NodeId::index`]; it counts the root.
    pub fn slots(&self) -> usize {
        self.nodes.len()
    }

    pub fn reserve(&mut self, nodes: usize) {
        self.nodes.reserve(nodes);
    }

    /// Adds places as a file lists them: [`Tree::check`] must follow.
    pub fn extend(&mut self, places: Vec<(NodeId, Kind, NameId)>) {
        let node = |(parent, kind, name)| Node { parent, kind, name, stats: Stats::default() };
        self.nodes.extend(places.into_iter().map(node));
    }

    /// Every node but the root, parents first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> {
        self.nodes.iter().enumerate().skip(1).map(|(id, node)| (NodeId(id as u32), node))
    }

    /// The node `id` and then its ancestors, without the root.
    pub fn lineage(&self, id: NodeId) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(id), |&id| Some(self[id].parent))
            .take_while(|&id| id != NodeId::ROOT)
            .map(|id| &self[id])
    }

    /// The names from the top of the tree down to `id`.
    pub fn path<'a>(&self, id: NodeId, names: &'a Names) -> Vec<&'a str> {
        let mut path: Vec<_> = self.lineage(id).map(|node| &names[node.name]).collect();
        path.reverse();
        path
    }

    /// Finds or adds a child. The caller keeps within [`MAX_DEPTH`].
    #[inline]
    pub fn child(&mut self, parent: NodeId, kind: Kind, name: NameId) -> NodeId {
        while self.index.nodes_covered + 1 < self.nodes.len() {
            self.index.nodes_covered += 1;
            let id = NodeId(self.index.nodes_covered as u32);
            self.find_or_claim(self[id].parent, self[id].kind, self[id].name, id);
        }
        let next = NodeId(self.nodes.len() as u32);
        let id = self.find_or_claim(parent, kind, name, next);
        if id == next {
            self.nodes.push(Node { parent, kind, name, stats: Stats::default() });
            self.index.nodes_covered += 1;
        }
        id
    }

    #[inline(always)]
    fn find_or_claim(&mut self, parent: NodeId, kind: Kind, name: NameId, new: NodeId) -> NodeId {
        let ChildIndex { first_with_name, others, .. } = &mut self.index;
        if first_with_name.len() <= name.index() {
            first_with_name.resize(name.index() + 1, NodeId::ROOT);
        }
        let first = &mut first_with_name[name.index()];
        let node = &self.nodes[first.index()];
        if *first == NodeId::ROOT {
            *first = new;
        } else if (node.parent, node.kind) != (parent, kind) {
            return *others.entry((parent, kind, name)).or_insert(new);
        }
        *first
    }

    /// Siblings may then share a name, which merging and the flat view add up.
    pub(crate) fn rename(&mut self, id: NodeId, name: NameId) {
        self[id].name = name;
        self.index = ChildIndex::default();
    }

    /// Makes fences of the MPI calls, so that their time stays with their parents.
    pub(crate) fn hide_mpi(&mut self) {
        for node in self.nodes.iter_mut().filter(|node| node.kind == Kind::Mpi) {
            node.kind = Kind::Fence;
        }
        self.index = ChildIndex::default();
    }

    /// Where its first call came from.
    pub fn source(&self, id: NodeId) -> Option<Source> {
        *self.sources.get(id.index())?
    }

    pub fn sources(&self) -> impl Iterator<Item = (NodeId, Source)> {
        self.sources.iter().zip(0..).filter_map(|(source, id)| Some((NodeId(id), (*source)?)))
    }

    pub fn set_source(&mut self, id: NodeId, source: Option<Source>) {
        self.sources.resize(self.sources.len().max(id.index() + 1), None);
        self.sources[id.index()] = source;
    }

    pub(crate) fn forget_sources(&mut self) {
        self.sources = Vec::new();
    }

    /// Gives each node that has no source that of its counterpart in `other`. `nodes` and `names`
    /// translate the ids of `other` into ours.
    pub(crate) fn add_sources(&mut self, other: &Tree, nodes: &[NodeId], names: &[NameId]) {
        for (theirs, source) in other.sources() {
            let id = nodes[theirs.index()];
            if self.source(id).is_none() {
                self.set_source(id, Some(source.renumbered(|name| names[name.index()])));
            }
        }
    }

    pub fn counter_names(&self) -> impl Iterator<Item = &str> {
        self.counters.keys().map(String::as_str)
    }

    pub fn counter(&self, counter: &str, id: NodeId) -> f64 {
        self.counters.get(counter).and_then(|values| values.get(id.index())).map_or(0.0, |v| *v)
    }

    pub fn counter_mut(&mut self, counter: &str, id: NodeId) -> &mut f64 {
        let values = self.counters.entry(counter.to_owned()).or_default();
        values.resize(values.len().max(id.index() + 1), 0.0);
        &mut values[id.index()]
    }

    pub fn add_to_counter(&mut self, counter: &str, id: NodeId, amount: f64) {
        match self.counters.get_mut(counter).and_then(|values| values.get_mut(id.index())) {
            Some(value) => *value += amount,
            None => *self.counter_mut(counter, id) = amount,
        }
    }

    /// Empty if it is not known.
    pub fn unit(&self, counter: &str) -> &str {
        self.units.get(counter).map_or("", String::as_str)
    }

    pub fn set_unit(&mut self, counter: &str, unit: &str) {
        self.units.insert(counter.into(), unit.into());
    }

    /// Adds the counters and lengths of `other`'s node `from` to this tree's node `to`.
    #[inline]
    pub(crate) fn add_columns(&mut self, to: NodeId, other: &Tree, from: NodeId) {
        if let Some(lengths) = other.lengths.get(from.index()) {
            self.lengths.resize(self.lengths.len().max(to.index() + 1), Lengths::default());
            self.lengths[to.index()].add(lengths);
        }
        if other.counters.is_empty() {
            return;
        }
        for counter in other.counter_names() {
            self.add_to_counter(counter, to, other.counter(counter, from));
        }
    }

    /// One child of the root for each name and kind. A span inside itself adds calls but no time.
    /// It works in place, as fresh memory is most of what a large tree's report costs.
    pub(crate) fn into_flat(mut self, name_count: usize) -> Tree {
        // What holds folded regions is no region of the program's.
        let mut is_fold = vec![false; self.slots()];
        for node in self.nodes.iter_mut().filter(|node| node.kind == Kind::Folded) {
            (node.kind, is_fold[node.parent.index()]) = (Kind::Region, true);
        }
        let mut seen = vec![false; name_count];
        let is_inside_itself = |(_, node): (NodeId, &Node)| {
            std::mem::replace(&mut seen[node.name.index()], true)
                && self.lineage(node.parent).any(|up| (up.kind, up.name) == (node.kind, node.name))
        };
        let inside_itself: Vec<_> = self.iter().map(is_inside_itself).collect();
        let (counters, lengths) = (take(&mut self.counters), take(&mut self.lengths));
        let counted = Tree { counters, lengths, ..Tree::default() };
        self.index.first_with_name.fill(NodeId::ROOT);
        self.index.others.clear();
        self.forget_sources();
        let mut next = NodeId(1);
        for (id, inside_itself) in (1..).map(NodeId).zip(inside_itself) {
            let Node { kind, name, mut stats, .. } = self[id];
            if is_fold[id.index()] && stats.calls == 0 {
                continue;
            }
            let row = self.find_or_claim(NodeId::ROOT, kind, name, next);
            if row == next {
                self[row] = Node { parent: NodeId::ROOT, kind, name, stats: Stats::default() };
                next.0 += 1;
            }
            match inside_itself {
                true => (stats.seconds, stats.seconds_squared) = (0.0, 0.0),
                false => self.add_columns(row, &counted, id),
            }
            self[row].stats.add(&stats);
        }
        self.nodes.truncate(next.index());
        self.index.nodes_covered = self.nodes.len() - 1;
        self
    }

    /// Each node's time outside its structural children.
    pub fn self_seconds(&self) -> Vec<f64> {
        let mut own: Vec<f64> = self.nodes.iter().map(|node| node.stats.seconds).collect();
        for (_, node) in self.iter().filter(|(_, node)| node.kind.is_structural()) {
            // Estimates and overlapping kernels can outweigh their parent.
            own[node.parent.index()] = (own[node.parent.index()] - node.stats.seconds).max(0.0);
        }
        own
    }

    /// The time in nodes of the `wanted` kinds, with nested ones counted once.
    pub fn seconds_in(&self, wanted: impl Fn(Kind) -> bool) -> f64 {
        let mut covered = vec![false; self.slots()];
        let mut seconds = 0.0;
        for (id, node) in self.iter() {
            let inside = covered[node.parent.index()];
            covered[id.index()] = inside || wanted(node.kind);
            if wanted(node.kind) && !inside {
                seconds += node.stats.seconds;
            }
        }
        seconds
    }

    /// The children of each node that `keep` accepts, longest first.
    pub fn children(&self, names: &Names, keep: impl Fn(&Node) -> bool) -> Children {
        let mut sorted: Vec<_> = self
            .iter()
            .filter(|(_, node)| keep(node))
            .map(|(id, node)| (node.parent.0, !node.stats.seconds.to_bits(), id))
            .collect();
        sorted.sort_unstable_by_key(|&(parent, time, _)| (parent, time));
        for tied in sorted.chunk_by_mut(|a, b| (a.0, a.1) == (b.0, b.1)) {
            tied.sort_unstable_by_key(|entry| (&names[self[entry.2].name], self[entry.2].kind));
        }
        let (parents, ids) = sorted.into_iter().map(|(parent, _, id)| (parent, id)).unzip();
        Children { parents, ids }
    }

    /// Checks a tree that came from outside, so that no index into it can be out of range.
    pub fn check(&self, names: &Names) -> Result<(), String> {
        if self.nodes.is_empty() {
            return Err("the tree has no root".into());
        }
        let mut depths = vec![0; self.slots()];
        for (id, Node { parent, name, stats, .. }) in self.iter() {
            let times = [stats.seconds, stats.min_seconds, stats.max_seconds];
            if parent.0 >= id.0 || name.index() >= names.len() {
                return Err(format!("node {} has a parent or a name that does not exist", id.0));
            } else if !times.into_iter().all(is_duration) {
                return Err(format!("node {} has an impossible time", id.0));
            }
            depths[id.index()] = depths[parent.index()] + 1;
            if depths[id.index()] > MAX_DEPTH {
                return Err(format!("the tree is deeper than the limit of {MAX_DEPTH}"));
            }
        }
        Ok(())
    }
}

impl Index<NodeId> for Tree {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl IndexMut<NodeId> for Tree {
    #[inline]
    fn index_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id.index()]
    }
}

/// The result of [`Tree::children`].
pub struct Children {
    parents: Vec<u32>,
    ids: Vec<NodeId>,
}

impl Children {
    pub fn of(&self, parent: NodeId) -> &[NodeId] {
        let start = self.parents.partition_point(|&other| other < parent.0);
        let end = self.parents.partition_point(|&other| other <= parent.0);
        &self.ids[start..end]
    }
}
