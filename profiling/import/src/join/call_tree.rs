//! From attributed dispatches to a call tree of GPU time: streams, then regions, then kernels.
//!
//! A label does not tell its kind. A range is taken for a Kokkos kernel if it launched a GPU kernel
//! of Kokkos's and the ranges inside it launched nothing. Every other range is a region.

use kp_profile::{Kind, NameId, NodeId, Stats, Tree};

use super::timeline::{Range, RangeId};
use super::{Dispatch, Launch, Places, StreamId, Work};
use crate::NOT_FROM_KOKKOS;

pub struct Builder<'a> {
    pub tree: Tree,
    places: &'a mut Places,
    /// By place.
    kinds: Vec<Kind>,
    /// By name: what a GPU kernel with that name is, if it is Kokkos's.
    kokkos_kinds: Vec<Option<Kind>>,
    /// By stream.
    stream_names: Vec<NameId>,
    not_from_kokkos: NameId,
}

/// One call that is gathering the time of its dispatches.
struct Call {
    range: RangeId,
    node: NodeId,
    nanoseconds: f64,
}

/// Kokkos's GPU kernels are templates, as in `cuda_parallel_launch_…<Kokkos::Impl::ParallelFor<…>>`.
fn kokkos_kind(gpu_name: &str) -> Option<Kind> {
    let patterns = [
        ("ParallelFor", Kind::For),
        ("ParallelReduce", Kind::Reduce),
        ("ParallelScan", Kind::Scan),
    ];
    let found = patterns.iter().filter_map(|&(word, kind)| Some((gpu_name.find(word)?, kind)));
    let outermost = found.min().filter(|_| gpu_name.contains("Kokkos")).map(|(_, kind)| kind);
    // rocprofv3 can cut the arguments off a name.
    let is_launcher = |name| gpu_name.contains(name);
    outermost.or(["hip_parallel_launch", "cuda_parallel_launch"]
        .into_iter()
        .any(is_launcher)
        .then_some(Kind::For))
}

impl<'a> Builder<'a> {
    pub fn new<'d>(
        places: &'a mut Places,
        dispatches: impl Iterator<Item = &'d Dispatch>,
    ) -> Builder<'a> {
        let kokkos_kinds: Vec<_> = places.names.iter().map(kokkos_kind).collect();
        let mut kinds = vec![Kind::Region; places.paths.slots()];
        let mut launches = vec![false; places.paths.slots()];
        for Dispatch { place, gpu_name, work, .. } in dispatches {
            launches[place.index()] = true;
            // `--kokkos-trace` names a GPU kernel after its range.
            let renamed = (*gpu_name == places.paths[*place].name).then_some(Kind::For);
            if let (Work::Kernel, Some(kind)) = (work, kokkos_kinds[gpu_name.index()].or(renamed)) {
                // A reduction or a scan may run helpers that are a `for`.
                if matches!(kinds[place.index()], Kind::Region | Kind::For) {
                    kinds[place.index()] = kind;
                }
            }
        }
        let mut holds_launches = vec![false; places.paths.slots()];
        for (id, node) in places.paths.iter().rev() {
            if holds_launches[id.index()] {
                kinds[id.index()] = Kind::Region;
            } else if places.names[node.name].starts_with("Kokkos::View::initialization") {
                // It may be no more than a memset.
                kinds[id.index()] = Kind::For;
            }
            holds_launches[node.parent.index()] |=
                holds_launches[id.index()] | launches[id.index()];
        }
        let Places { streams, names, .. } = places;
        let one_gpu = streams.iter().all(|stream| stream.agent == streams[0].agent);
        let stream_names = streams.iter().map(|stream| match one_gpu {
            true => names.intern(&format!("({})", stream.name)),
            false => names.intern(&format!("({}, {})", &names[stream.agent], stream.name)),
        });
        let stream_names = stream_names.collect();
        let not_from_kokkos = names.intern(NOT_FROM_KOKKOS);
        Builder {
            tree: Tree::default(),
            places,
            kinds,
            kokkos_kinds,
            stream_names,
            not_from_kokkos,
        }
    }

    fn stream_node(&mut self, stream: StreamId) -> NodeId {
        self.tree.child(NodeId::ROOT, Kind::Region, self.stream_names[stream.0 as usize])
    }

    fn child_for(&mut self, parent: NodeId, place: NodeId) -> NodeId {
        self.tree.child(parent, self.kinds[place.index()], self.places.paths[place].name)
    }

    fn place_node(&mut self, stream: StreamId, place: NodeId) -> NodeId {
        if place == NodeId::ROOT {
            return self.stream_node(stream);
        }
        let parent = self.place_node(stream, self.places.paths[place].parent);
        self.child_for(parent, place)
    }

    /// Where a dispatch goes that has no range to itself, given the node of its place.
    fn loose_node(&mut self, mut parent: NodeId, dispatch: &Dispatch) -> Option<NodeId> {
        let (mut name, kokkos_kind) =
            (dispatch.gpu_name, self.kokkos_kinds[dispatch.gpu_name.index()]);
        if dispatch.place == NodeId::ROOT {
            // A `deep_copy` has no range, so a copy outside all ranges may well be Kokkos's.
            if (dispatch.work, dispatch.launch) != (Work::Copy, Launch::Outside) {
                parent = self.tree.child(parent, Kind::Region, self.not_from_kokkos);
            }
        } else if dispatch.work != Work::Copy && self.kinds[dispatch.place.index()].is_kernel() {
            return None;
        } else if dispatch.work == Work::Kernel && kokkos_kind.is_some() {
            // A Kokkos kernel after all: it ran another, such as a View's initialization, first.
            name = self.tree[parent].name;
        }
        let kind = match dispatch.work {
            Work::Copy => Kind::Copy,
            _ => kokkos_kind.unwrap_or(Kind::For),
        };
        Some(self.tree.child(parent, kind, name))
    }

    pub fn node_of(&mut self, dispatch: &Dispatch) -> NodeId {
        let place = self.place_node(dispatch.stream, dispatch.place);
        self.loose_node(place, dispatch).unwrap_or(place)
    }

    /// A Kokkos kernel may copy on another stream than it runs on, which must not make it two calls.
    fn keep_kernels_whole(&self, dispatches: &mut [Dispatch], ranges: usize) {
        let is_helper = |dispatch: &Dispatch| {
            dispatch.work != Work::Kernel && self.kinds[dispatch.place.index()].is_kernel()
        };
        if !dispatches.iter().any(is_helper) {
            return;
        }
        let mut streams = vec![None; ranges];
        for dispatch in dispatches.iter().filter(|dispatch| dispatch.work == Work::Kernel) {
            if let Some(range) = dispatch.launch.range() {
                streams[range as usize] = Some(dispatch.stream);
            }
        }
        for dispatch in dispatches.iter_mut().filter(|dispatch| is_helper(dispatch)) {
            let kernels = dispatch.launch.range().and_then(|range| streams[range as usize]);
            dispatch.stream = kernels.unwrap_or(dispatch.stream);
        }
    }

    fn count(&mut self, node: NodeId, nanoseconds: f64) {
        self.tree[node].stats.add(&Stats::one_call(nanoseconds * 1e-9));
    }

    fn add_bytes(&mut self, node: NodeId, dispatch: &Dispatch) {
        let bytes = &mut self.tree[node].stats.bytes;
        *bytes = bytes.saturating_add(dispatch.bytes);
    }

    /// Counts one call for each range, with the time of all that it launched on one stream.
    pub fn add_times(&mut self, mut dispatches: Vec<Dispatch>, ranges: &[Range]) {
        self.keep_kernels_whole(&mut dispatches, ranges.len());
        let range_of = |dispatch: &Dispatch| dispatch.launch.range();
        dispatches.sort_by_key(|dispatch| dispatch.stream);
        let (mut calls, mut lineage) = (Vec::<Call>::new(), Vec::new());
        for on_stream in dispatches.chunk_by_mut(|a, b| a.stream == b.stream) {
            on_stream.sort_by_key(range_of);
            let top = self.stream_node(on_stream[0].stream);
            for dispatch in on_stream.iter() {
                lineage.clear();
                let outwards = |&range: &RangeId| ranges[range as usize].parent;
                lineage.extend(std::iter::successors(range_of(dispatch), outwards));
                let shared = calls.iter().zip(lineage.iter().rev());
                let shared = shared.take_while(|(call, range)| call.range == **range).count();
                calls.drain(shared..).for_each(|call| self.count(call.node, call.nanoseconds));
                for &range in lineage.iter().rev().skip(shared) {
                    let parent = calls.last().map_or(top, |call| call.node);
                    let node = self.child_for(parent, ranges[range as usize].place);
                    calls.push(Call { range, node, nanoseconds: 0.0 });
                }
                let nanoseconds = dispatch.nanoseconds as f64;
                calls.iter_mut().for_each(|call| call.nanoseconds += nanoseconds);
                match calls.last() {
                    Some(call) => {
                        if let Some(node) = self.loose_node(call.node, dispatch) {
                            self.count(node, nanoseconds);
                            self.add_bytes(node, dispatch);
                        }
                    }
                    None => self.count_alone(dispatch, top),
                }
            }
            calls.drain(..).for_each(|call| self.count(call.node, call.nanoseconds));
            self.count(top, on_stream.iter().map(|dispatch| dispatch.nanoseconds as f64).sum());
        }
    }

    /// Counts a dispatch as a call of its own, in every node below `top` that holds it.
    pub fn count_alone(&mut self, dispatch: &Dispatch, top: NodeId) {
        let mut node = self.node_of(dispatch);
        self.add_bytes(node, dispatch);
        while node != top {
            self.count(node, dispatch.nanoseconds as f64);
            node = self.tree[node].parent;
        }
    }
}

/// The ranges with the time that the host spent in them, for a trace without dispatches.
pub fn host_tree(ranges: &[Range], places: &Places) -> Tree {
    let is_fence = |name: NameId| {
        let name = &places.names[name];
        name.starts_with("Kokkos::") && name.to_ascii_lowercase().contains("fence")
    };
    let mut kinds = vec![Kind::For; places.paths.slots()];
    for (id, node) in places.paths.iter().rev() {
        if kinds[id.index()] == Kind::For && is_fence(node.name) {
            kinds[id.index()] = Kind::Fence;
        } else {
            kinds[node.parent.index()] = Kind::Region;
        }
    }
    let (mut tree, mut nodes) = (Tree::default(), vec![NodeId::ROOT]);
    for (id, node) in places.paths.iter() {
        nodes.push(tree.child(nodes[node.parent.index()], kinds[id.index()], node.name));
    }
    for range in ranges {
        let call = Stats::one_call((range.end - range.start) as f64 * 1e-9);
        tree[nodes[range.place.index()]].stats.add(&call);
    }
    tree
}
