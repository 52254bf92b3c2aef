//! A look at a recorder that is quick enough for every half second: what is open, what happened last,
//! and the largest holders of memory.

use kp_profile::{
    Kind, LastAllocation, LastEvent, LastState, NodeId, OpenSpan, Profile, display_name,
};

use super::collector::ended_elsewhere;
use super::{Moment, Node, Recorder};
use crate::event::Place;

const MAX_NAME_CHARACTERS: usize = 500;

fn name_of(label: &[u8]) -> String {
    display_name(label).chars().take(MAX_NAME_CHARACTERS).collect()
}

/// The latest begin or end at a place.
#[derive(Clone, Copy)]
struct Edge {
    thread: u32,
    node: &'static Node,
    ticks: u64,
    is_end: bool,
}

impl Edge {
    fn replace_if_later(self, latest: &mut Option<Edge>) {
        if self.ticks > latest.map_or(0, |it| it.ticks) {
            *latest = Some(self);
        }
    }
}

impl Recorder {
    /// Fills in the latest events of `last`, and returns the open spans. Of more than `limit`, the
    /// innermost of the first threads are kept.
    pub fn glance_at_spans(
        &self,
        now: Moment,
        limit: usize,
        last: &mut LastState,
    ) -> Vec<OpenSpan> {
        let (mut open, mut latest, mut latest_kernel) = (Vec::new(), None, None);
        for (number, tree) in self.trees.iter() {
            let (thread, first) = (number as u32, open.len());
            let ended = ended_elsewhere(tree, thread);
            for (_, node) in tree.nodes.iter() {
                let (ticks, is_end) = node.timing.last_edge();
                let edge = Edge { thread, node, ticks, is_end };
                edge.replace_if_later(&mut latest);
                node.kind.is_kernel().then(|| edge.replace_if_later(&mut latest_kernel));
                let is_open = ticks != 0 && !is_end && node.kind != Kind::Section;
                open.extend(
                    (is_open && ended.iter().all(|it| it.0.node != node.id)).then_some(edge),
                );
            }
            open.drain(first..first + open.len().saturating_sub(limit));
        }
        let tick = if self.recording.time { now.seconds_per_tick } else { 0.0 };
        let span = |Edge { thread, node, ticks, .. }| {
            let (kind, name) = (node.kind.unfolded(), name_of(node.label.to_bytes()));
            OpenSpan { thread, kind, name, seconds: now.ticks.saturating_sub(ticks) as f64 * tick }
        };
        if let Some(edge) = latest.filter(|_| self.recording.time) {
            let OpenSpan { kind, name, seconds, .. } = span(edge);
            last.event = Some(LastEvent { kind, name, is_end: edge.is_end, age_seconds: seconds });
            last.kernel = latest_kernel.filter(|_| !kind.is_kernel()).map(|it| span(it).name);
        }
        open.into_iter().map(span).collect()
    }

    /// Gives `profile` up to `limit` sites, with the starts of their paths.
    pub fn glance_at_memory(&self, limit: usize, profile: &mut Profile) -> Option<LastAllocation> {
        let (statement, last) = self.ledger.largest(limit);
        let Profile { names, tree, memory, .. } = profile;
        let mut nodes = Vec::new();
        for place in statement.sites.iter().map(|site| site.place) {
            let node = self
                .trees
                .get(place.tree as usize)
                .and_then(|it| it.nodes.get(place.node as usize));
            let path: Vec<_> = std::iter::successors(node, |node| node.parent).collect();
            let id =
                path.iter().rev().skip(1).take(4 * limit).fold(NodeId::ROOT, |parent, node| {
                    tree.child(parent, node.kind, names.intern(&name_of(node.label.to_bytes())))
                });
            nodes.push((place, id));
        }
        let node_at =
            |place: Place| nodes.iter().find(|it| it.0 == place).map_or(NodeId::ROOT, |it| it.1);
        let labels: Vec<_> =
            statement.labels().map(|it| names.intern(&name_of(it.as_bytes()))).collect();
        let raw = statement.memory(0, node_at);
        let allocation = last.map(|(site, bytes)| {
            let site = raw.sites[site];
            let [space, name] = [site.space, site.name].map(|id| labels[id.index()]);
            let name = kp_profile::memory::Site { name, ..site }.full_name(tree, names);
            LastAllocation { name, space: names[space].into(), bytes }
        });
        *memory = raw.renumbered(&labels, |node| node);
        allocation
    }
}
