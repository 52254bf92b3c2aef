//! Follows a recorder for one tool. It gives each place an id that lasts, and tells what has
//! changed since it last looked. Labels stay as the program passed them.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::FixedState;
use kp_formats::kprof::{Row, Sources};
use kp_profile::host::Host;
use kp_profile::memory::Memory;
use kp_profile::{Kind, NodeId, OpenSpan, Profile, display_name};

use super::callers::call_stacks;
use super::ledger::Statement;
use super::timing::Reading;
use super::tree::{Node, Tree};
use super::{Column, Recorder, Recording};
use crate::event::Place;

/// One instant for all the tools of a chain, so that their profiles agree.
#[derive(Clone, Copy)]
pub struct Moment {
    pub ticks: u64,
    pub seconds_per_tick: f64,
    /// The length of the run so far.
    pub seconds: f64,
}

impl Moment {
    /// How far into the run an earlier reading of the clock was.
    pub(super) fn seconds_at(self, ticks: u64) -> f64 {
        (self.seconds - self.ticks.saturating_sub(ticks) as f64 * self.seconds_per_tick).max(0.0)
    }
}

/// What a tool's profile is made of.
#[derive(Clone, Copy)]
pub struct Source {
    pub recorder: &'static Recorder,
    pub recording: Recording,
    /// The tool's own.
    pub columns: &'static [Column],
    pub has_device_times: bool,
    pub has_history: bool,
}

pub struct Collector {
    source: Source,
    /// By tree and node. A node that the tool does not want has its parent's id.
    ids: Vec<Vec<NodeId>>,
    /// Likewise, a hash of the row that was last handed out.
    stamps: Vec<Vec<u32>>,
    last_id: u32,
    ledger_changes: u64,
}

/// What has changed, beside the rows.
pub struct Changes<'a> {
    pub source: Source,
    pub(super) now: Moment,
    ids: &'a [Vec<NodeId>],
    new_nodes: Vec<Range<usize>>,
    /// The spans that have ended on another thread, and when.
    ended: Vec<(Place, u64)>,
    pub ledger: Option<Statement>,
}

impl Collector {
    pub fn new(source: Source) -> Collector {
        Collector { source, ids: Vec::new(), stamps: Vec::new(), last_id: 0, ledger_changes: 0 }
    }

    pub fn source(&self) -> Source {
        self.source
    }

    /// The second part is for [`Changes::rows`].
    pub fn look(&mut self, now: Moment) -> (Changes<'_>, &mut [Vec<u32>]) {
        self.look_at(now, |_| true)
    }

    fn look_at(
        &mut self,
        mut now: Moment,
        keep: impl Fn(&Node) -> bool,
    ) -> (Changes<'_>, &mut [Vec<u32>]) {
        let source @ Source { recorder, recording, .. } = self.source;
        now.seconds_per_tick *= f64::from(u8::from(recording.time));
        // The ledger is read first, so that the trees have every node that it names.
        let changes = if recording.allocations { recorder.ledger.changes() } else { 0 };
        let is_changed = std::mem::replace(&mut self.ledger_changes, changes) != changes;
        let ledger = is_changed.then(|| recorder.ledger.statement());
        let (mut new_nodes, mut ended) = (Vec::new(), Vec::new());
        for (number, tree) in recorder.trees.iter() {
            if self.ids.len() <= number {
                self.ids.resize(number + 1, vec![NodeId::ROOT]);
                self.stamps.resize(number + 1, Vec::new());
            }
            let is_device_tree = recorder.device_tree.get() == Some(&(number as u32));
            let ids = &mut self.ids[number];
            let (known, count) = (ids.len(), tree.nodes.count());
            ids.reserve_exact(count.saturating_sub(known));
            for node in (known..count).map_while(|id| tree.nodes.get(id)) {
                let is_kept = if is_device_tree { source.has_device_times } else { keep(node) };
                let is_shown = recording.spans.has(node.kind.unfolded()) && is_kept;
                self.last_id += u32::from(is_shown);
                ids.push(if is_shown { NodeId(self.last_id) } else { ids[parent(node)] });
            }
            new_nodes.resize(number, 0..0);
            new_nodes.push(known..ids.len());
            ended.extend(ended_elsewhere(tree, number as u32));
        }
        (Changes { source, now, ids: &self.ids, new_nodes, ended, ledger }, &mut self.stamps)
    }
}

fn parent(node: &Node) -> usize {
    node.parent.map_or(0, |parent| parent.id as usize)
}

/// An end that waits in the inbox is that of the innermost open span of its kind.
pub(super) fn ended_elsewhere(tree: &Tree, number: u32) -> Vec<(Place, u64)> {
    let mut ends = tree.inbox.waiting();
    let count = if ends.is_empty() { 0 } else { tree.nodes.count() };
    let nodes = (1..count).rev().filter_map(|id| tree.nodes.get(id));
    let claim = |node: &Node| {
        let end = ends.remove(ends.iter().position(|end| end.kind == node.kind)?);
        Some((Place { tree: number, node: node.id }, end.ticks))
    };
    nodes.filter(|node| node.timing.started() != 0).filter_map(claim).collect()
}

impl Changes<'_> {
    fn nodes(
        &self,
        range: impl Fn(usize) -> Range<usize>,
    ) -> impl Iterator<Item = (Place, &'static Node)> {
        let trees = self.source.recorder.trees.iter().take_while(|it| it.0 < self.new_nodes.len());
        let nodes = trees.flat_map(move |(number, &tree)| {
            let place = move |id| Place { tree: number as u32, node: id as u32 };
            range(number).map(move |id| (place(id), &tree.nodes[id]))
        });
        nodes.filter(|(place, node)| {
            let ids = &self.ids[place.tree as usize];
            ids[place.node as usize] != ids[parent(node)]
        })
    }

    pub(super) fn all_nodes(&self) -> impl Iterator<Item = (Place, &'static Node)> {
        self.nodes(|tree| 1..self.ids[tree].len())
    }

    /// Each new place with its parent, in the order of their ids.
    pub fn new_places(&self) -> impl Iterator<Item = (NodeId, &'static Node)> {
        self.nodes(|tree| self.new_nodes[tree].clone())
            .map(|(place, node)| (self.ids[place.tree as usize][parent(node)], node))
    }

    /// Those of the new places.
    pub fn sources(&self) -> Sources<'static> {
        if !self.source.recorder.recording.sources {
            return Sources::default();
        }
        let new = self.nodes(|tree| self.new_nodes[tree].clone());
        let places = new.filter_map(|(place, node)| Some((self.id_of(place), node.source()?)));
        Sources { places: places.collect(), call_stacks: Cow::Owned(call_stacks()) }
    }

    pub(super) fn id_of(&self, place: Place) -> NodeId {
        let ids = self.ids.get(place.tree as usize);
        ids.and_then(|ids| ids.get(place.node as usize)).copied().unwrap_or(NodeId::ROOT)
    }

    /// The ids of the ledger's labels count from `first_name`.
    pub fn memory(&self, first_name: u32) -> Option<Memory> {
        Some(self.ledger.as_ref()?.memory(first_name, |place| self.id_of(place)))
    }

    /// `merged` translates the ids of places.
    pub fn host(&self, merged: impl Fn(NodeId) -> NodeId) -> Option<Host> {
        let sampling =
            self.source.recorder.sampling.get().filter(|_| self.source.recording.time)?;
        sampling.host(&|place| merged(self.id_of(place)))
    }

    pub(super) fn ended_at(&self, place: Place) -> Option<u64> {
        self.ended.iter().find(|ended| ended.0 == place).map(|ended| ended.1)
    }

    fn seconds(&self, from: u64, to: u64) -> f64 {
        to.saturating_sub(from) as f64 * self.now.seconds_per_tick
    }

    /// The span of this node, if it is open.
    fn open_span(&self, place: Place, node: &Node) -> Option<OpenSpan> {
        let started = node.timing.started();
        let is_open = started != 0 && node.kind != Kind::Section && self.ended_at(place).is_none();
        is_open.then(|| OpenSpan {
            thread: place.tree,
            kind: node.kind.unfolded(),
            name: display_name(node.label.to_bytes()).into_owned(),
            seconds: self.seconds(started, self.now.ticks),
        })
    }

    pub fn open_spans(&self) -> Vec<OpenSpan> {
        self.all_nodes().filter_map(|(place, node)| self.open_span(place, node)).collect()
    }

    /// The rows that differ from those that were last handed out.
    pub fn rows(&self, stamps: &mut [Vec<u32>]) -> impl Iterator<Item = Row> {
        stamps.iter_mut().zip(self.ids).for_each(|(stamps, ids)| stamps.resize(ids.len(), 0));
        self.all_nodes().filter_map(|(place, node)| {
            let reading = node.timing.read();
            let counts = self.source.all_columns().map(|column| column.read(place, false).total);
            let stamp =
                FixedState::default().hash_one((reading, counts.fold(0, u64::wrapping_add)));
            let known = &mut stamps[place.tree as usize][place.node as usize];
            let is_changed = std::mem::replace(known, stamp as u32 | 1) != stamp as u32 | 1;
            (is_changed || reading.started != 0).then(|| self.row(place, node.kind, reading))
        })
    }

    /// The totals, with the open call and an estimate of the skipped ones in them.
    #[inline]
    fn row(&self, place: Place, kind: Kind, reading: Reading) -> Row {
        let end = self.ended_at(place).unwrap_or(self.now.ticks);
        let stats = reading.stats(kind, end, self.now.seconds_per_tick);
        let (skipped, Reading { samples, started, .. }) = (reading.skipped(kind), reading);
        let count = |column: &Column| {
            let sum = column.read(place, started != 0);
            let estimated = sum.per_skipped_call(samples) * skipped as f64;
            (sum.total.cast_signed() as f64 + estimated) * column.scale
        };
        let counters = self.source.all_columns().map(count).collect();
        Row { place: self.id_of(place), stats, counters }
    }
}

impl Source {
    pub fn all_columns(self) -> impl Iterator<Item = &'static Column> {
        self.columns.iter().chain(self.has_device_times.then_some(&self.recorder.device_time))
    }

    /// All that is recorded, with names as reports show them.
    pub fn profile(self, now: Moment) -> Profile {
        let mut collector = Collector::new(self);
        let (changes, _) = collector.look_at(now, |node| !node.timing.read().is_empty());
        let mut profile = Profile::default();
        let Profile { process, names, tree, memory, host, history, .. } = &mut profile;
        let count = changes.ids.iter().map(Vec::len).max().unwrap_or(0);
        names.reserve(count);
        tree.reserve(count);
        self.all_columns().for_each(|column| tree.set_unit(&column.name, column.unit));
        let mut merged = vec![NodeId::ROOT];
        for (place, node) in changes.all_nodes() {
            let outer = changes.id_of(Place { node: parent(node) as u32, ..place });
            let name = names.intern(&display_name(node.marked_label().as_bytes()));
            let id = tree.child(merged[outer.index()], node.kind, name);
            let Row { stats, counters, .. } = changes.row(place, node.kind, node.timing.read());
            tree[id].stats.add(&stats);
            if node.stack.is_some() && tree.source(id).is_none() {
                tree.set_source(id, node.source());
            }
            for (column, count) in self.all_columns().zip(counters) {
                tree.add_to_counter(&column.name, id, count);
            }
            process.open.extend(changes.open_span(place, node));
            merged.push(id);
        }
        *host = changes.host(|id| merged[id.index()]);
        *history = changes.history(true).map(|it| it.renumbered(|id| merged[id.index()]));
        if let (Some(ledger), Some(raw)) = (&changes.ledger, changes.memory(0)) {
            let shown = ledger.labels().map(|it| names.intern(&display_name(it.as_bytes())));
            *memory = raw.renumbered(&shown.collect::<Vec<_>>(), |id| merged[id.index()]);
        }
        if self.recorder.recording.sources {
            profile.call_stacks = call_stacks();
        }
        profile
    }
}
