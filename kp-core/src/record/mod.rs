//! The call tree of each thread, its columns and the allocation ledger, and the profile that they
//! add up to. Nothing here reads a clock or knows of hooks or files.

mod backlog;
mod callers;
mod collector;
mod column;
mod device;
mod glance;
mod histogram;
#[cfg(test)]
mod history_tests;
mod label_cache;
mod ledger;
mod marks;
mod namesakes;
mod sampling;
mod spread;
#[cfg(test)]
mod tests;
mod thread;
mod timing;
mod tree;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

pub use collector::{Collector, Moment, Source};
pub use column::Column;
pub use device::DeviceRecorder;
use kp_profile::{DEVICE_SECONDS, Kind};
pub use label_cache::LabelCache;
pub use ledger::Balance;
pub use marks::Gauges;
pub use sampling::{Sampling, Stretch, StretchLog, Watch};
pub use thread::{Entered, ThreadRecorder};
pub use tree::{FOLDED, Inbox, Node, RemoteEnd};

use self::ledger::Ledger;
use self::marks::Marks;
use self::tree::Tree;
use crate::event::{Kinds, Label, Place};
use crate::os::lasting::lasting;
use crate::os::{lock, stack};

/// What a tool wants recorded. Its profile holds just that, whatever other tools want.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recording {
    pub spans: Kinds,
    pub time: bool,
    /// Who allocated what, and where in the tree.
    pub allocations: bool,
    /// Each space's size, told to the tool after every change.
    pub balances: bool,
    /// Whether the tool has a `.kprof` file.
    pub profile: bool,
    /// The call stack of each new place. The user asks for that, and no tool.
    pub sources: bool,
}

impl Recording {
    pub const NONE: Recording = Recording {
        spans: Kinds::NONE,
        time: false,
        allocations: false,
        balances: false,
        profile: false,
        sources: false,
    };

    /// A profile of these spans, with their times.
    pub const fn timed(spans: Kinds) -> Recording {
        Recording { time: true, ..Recording::counted(spans) }
    }

    /// The same with no clock.
    pub const fn counted(spans: Kinds) -> Recording {
        Recording { spans, profile: true, ..Recording::NONE }
    }

    pub(crate) fn union(self, other: Recording) -> Recording {
        Recording {
            spans: self.spans.union(other.spans),
            time: self.time | other.time,
            allocations: self.allocations | other.allocations,
            balances: self.balances | other.balances,
            profile: self.profile | other.profile,
            sources: self.sources | other.sources,
        }
    }
}

pub struct Recorder {
    pub recording: Recording,
    trees: boxcar::Vec<&'static Tree>,
    /// Sections belong to no thread, so they have a tree of their own.
    sections: OnceLock<Mutex<ThreadRecorder>>,
    ledger: Ledger,
    marks: Mutex<Marks>,
    pub device_time: Column,
    /// The number of the [`DeviceRecorder`]'s tree.
    device_tree: OnceLock<u32>,
    pub sampling: OnceLock<&'static dyn Sampling>,
    has_folded: AtomicBool,
}

impl Recorder {
    pub fn new(recording: Recording) -> &'static Recorder {
        let (trees, sections, ledger, marks, device_tree, sampling, has_folded) =
            Default::default();
        let device_time = Column::new(DEVICE_SECONDS.into(), "s", 1e-9);
        let recorder = Recorder {
            recording,
            trees,
            sections,
            ledger,
            marks,
            device_time,
            device_tree,
            sampling,
            has_folded,
        };
        lasting(Box::new(recorder))
    }

    pub fn new_thread(&'static self, inbox: &'static Inbox) -> ThreadRecorder {
        let tree = stack::with_room(|| &*Box::leak(Box::new(Tree::new(inbox))));
        ThreadRecorder::new(self, tree, self.trees.push(tree) as u32)
    }

    /// Adds to its history, `nanoseconds` into the run. Returns when that is next due.
    pub fn mark(&self, nanoseconds: u64, gauges: Gauges) -> u64 {
        lock(&self.marks).take(self, nanoseconds, gauges)
    }

    /// Whether something was past a limit on names or depth.
    pub fn has_folded(&self) -> bool {
        self.has_folded.load(Ordering::Relaxed)
    }

    /// Starts a section, or stops one that has `started`. Sections with one label share a place.
    /// `None` unless sections are recorded.
    pub fn section(&'static self, label: Label, started: Option<u64>, now: u64) -> Option<Place> {
        self.recording.spans.has(Kind::Section).then_some(())?;
        let new = || self.new_thread(Box::leak(Box::default())).into();
        let mut sections = lock(self.sections.get_or_init(new));
        let node = sections.node_for(Kind::Section, label);
        // Of two sections with one label that run at once, a snapshot sees the first.
        match (started, node.timing.started()) {
            (None, 0) => node.timing.start(now),
            (None, _) => {}
            (Some(own), first) if own == first => sections.tree().stop(node, now, false),
            (Some(own), _) => sections.tree().add_call(node, own, now),
        }
        Some(sections.place_of(node))
    }
}
