//! One thread's call tree. Its nodes never move, so a snapshot can read a thread that hangs.

use std::borrow::Cow;
use std::ffi::CStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use kp_profile::text::decode;
use kp_profile::{Kind, Source, source};

use super::backlog::Call;
use super::spread::{Spread, Spreads};
use super::timing::Timing;
use crate::os::lock;

/// Regions from this depth on are folded.
pub const MAX_DEPTH: u16 = 256;
/// Kernels and copies may nest a little further.
const LEAF_DEPTH: u16 = MAX_DEPTH + 8;
const _: () = assert!(LEAF_DEPTH as usize <= kp_profile::MAX_DEPTH);

/// The name of whatever is past a limit.
pub const FOLDED: &CStr = c"(past the limit on names or depth)";

pub struct Node {
    pub id: u32,
    pub parent: Option<&'static Node>,
    pub depth: u16,
    pub kind: Kind,
    /// What begins inside a leaf is filed beside it. A fence is one, as reports hide fences and
    /// nothing else may vanish with them.
    pub is_leaf: bool,
    /// Whether other calls have its label too, so that only `stack` tells it from their places.
    pub has_namesakes: bool,
    /// Either of those two, so that a hook tests for both at once.
    pub is_unusual: bool,
    /// The number of the call stack that first led to it.
    pub stack: Option<u32>,
    pub label: &'static CStr,
    pub timing: Timing,
}

pub struct Tree {
    pub nodes: boxcar::Vec<Node>,
    pub inbox: &'static Inbox,
    spreads: Spreads,
}

impl Node {
    fn root() -> Node {
        let (kind, label, timing) = (Kind::Region, c"", Default::default());
        let (id, parent, depth, is_leaf, has_namesakes, is_unusual, stack) = Default::default();
        Node { id, parent, depth, kind, is_leaf, has_namesakes, is_unusual, stack, label, timing }
    }

    pub fn source(&self) -> Option<Source> {
        self.stack.map(Source::Stack)
    }

    /// Its label as text, with what tells it from its namesakes.
    #[inline]
    pub fn marked_label(&self) -> Cow<'static, str> {
        let label = decode(self.label.to_bytes());
        match self.stack.filter(|_| self.has_namesakes) {
            Some(stack) => source::marked(&label, stack).into(),
            None => label,
        }
    }
}

impl Tree {
    pub fn new(inbox: &'static Inbox) -> Tree {
        Tree { nodes: boxcar::vec![Node::root()], inbox, spreads: Spreads::new() }
    }

    /// Ends the open call of one of its nodes.
    #[inline(always)]
    pub fn stop(&self, node: &Node, end: u64, sampled: bool) {
        let ticks = node.timing.stop(end, sampled);
        self.spreads.add(Call { node: node.id, end, ticks }, &self.nodes);
    }

    /// Adds a call that was never the node's open one.
    pub fn add_call(&self, node: &Node, begin: u64, end: u64) {
        let ticks = end.saturating_sub(begin);
        node.timing.add_call(ticks, false);
        self.spreads.add(Call { node: node.id, end, ticks }, &self.nodes);
    }

    pub fn with_spread<R>(
        &self,
        node: &Node,
        look: impl FnOnce(&Spread) -> Option<R>,
    ) -> Option<R> {
        self.spreads.read(node, look)
    }

    pub fn add(
        &self,
        parent: &'static Node,
        kind: Kind,
        label: &'static CStr,
        stack: Option<u32>,
    ) -> &Node {
        let depth = parent.depth + 1;
        let is_leaf = !kind.is_structural() || kind == Kind::Mpi || depth == LEAF_DEPTH;
        // What Kokkos does inside a copy is on that copy's line.
        let has_namesakes = stack.is_some()
            && parent.kind != Kind::Copy
            && source::is_anonymous(kind, &decode(label.to_bytes()));
        let node = Node { parent: Some(parent), depth, kind, label, stack, ..Node::root() };
        let node = Node { is_leaf, has_namesakes, is_unusual: is_leaf || has_namesakes, ..node };
        &self.nodes[self.nodes.push_with(|id| Node { id: id as u32, ..node })]
    }
}

/// The end of a span that began on another thread.
#[derive(Clone, Copy)]
pub struct RemoteEnd {
    pub kind: Kind,
    pub id: u64,
    pub ticks: u64,
}

/// Ends that wait for a thread's next event. Snapshots read them too, as there may be none.
#[derive(Default)]
pub struct Inbox {
    ends: Mutex<Vec<RemoteEnd>>,
    has_ends: AtomicBool,
}

impl Inbox {
    /// Returns false if there are ends already for all `open` spans that `is_alike`.
    pub fn post(&self, end: RemoteEnd, open: u32, is_alike: impl Fn(Kind) -> bool) -> bool {
        let mut ends = lock(&self.ends);
        let is_due = ends.iter().filter(|end| is_alike(end.kind)).count() < open as usize;
        ends.extend(is_due.then_some(end));
        self.has_ends.store(true, Ordering::Relaxed);
        is_due
    }

    pub fn waiting(&self) -> Vec<RemoteEnd> {
        lock(&self.ends).clone()
    }

    #[inline]
    pub fn take(&self) -> Vec<RemoteEnd> {
        if !self.has_ends.load(Ordering::Relaxed) {
            return Vec::new();
        }
        let mut ends = lock(&self.ends);
        self.has_ends.store(false, Ordering::Relaxed);
        std::mem::take(&mut ends)
    }
}
