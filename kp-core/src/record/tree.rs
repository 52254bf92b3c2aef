//! One thread's call tree. Its nodes never move, so a snapshot can read a thread that hangs.

use std::ffi::CStr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use kp_profile::Kind;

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
    pub label: &'static CStr,
    pub timing: Timing,
}

pub struct Tree {
    pub nodes: boxcar::Vec<Node>,
    pub inbox: &'static Inbox,
}

impl Tree {
    pub fn new(inbox: &'static Inbox) -> Tree {
        let (kind, timing) = (Kind::Region, Timing::default());
        let root = Node { id: 0, parent: None, depth: 0, kind, is_leaf: false, label: c"", timing };
        Tree { nodes: boxcar::vec![root], inbox }
    }

    pub fn add(&self, parent: &'static Node, kind: Kind, label: &'static CStr) -> &Node {
        let (depth, timing) = (parent.depth + 1, Timing::default());
        let is_leaf = !kind.is_structural() || kind == Kind::Mpi || depth == LEAF_DEPTH;
        let parent = Some(parent);
        let node = |id| Node { id: id as u32, parent, depth, kind, is_leaf, label, timing };
        &self.nodes[self.nodes.push_with(node)]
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
