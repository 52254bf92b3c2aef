//! One thread's side of the recorder: finds the place of each span in its tree.
//!
//! Past a limit the tree stops growing by regions, which multiply all that is inside them:
//!
//! ```text
//! solve
//!   (past the limit on names or depth)
//!     step 9001, step 9002, ...            Kind::Folded: the flat view has each one's total
//!     axpy, dot, ...                       the kernels of all those steps
//! ```

use std::ffi::CString;
use std::sync::atomic::Ordering;

use hashbrown::HashMap;
use kp_profile::Kind;

use super::callers::Callers;
use super::ledger::{Balance, ThreadLedger};
use super::namesakes::Namesakes;
use super::tree::{FOLDED, MAX_DEPTH, Node, Tree};
use super::{LabelCache, Recorder, Recording, Watch};
use crate::event::{Allocation, Begin, DeepCopy, Kernel, Label, Place};
use crate::os::Clock;

/// In a tree with this many places, new regions are folded.
const MAX_PLACES_FOR_REGIONS: usize = 1 << 17;
/// These keep their names, and leave half of the cache to kernels.
const MAX_FOLDED_REGIONS: usize = LabelCache::<()>::LIMIT / 2;

pub struct ThreadRecorder {
    current: &'static Node,
    recording: Recording,
    spans: LabelCache<&'static Node>,
    copies: LabelCache<&'static Node, 2>,
    /// By parent and kind, the nodes that are named [`FOLDED`].
    folds: HashMap<(u32, Kind), &'static Node>,
    folded_regions: usize,
    /// If sources are recorded.
    callers: Option<Box<Callers>>,
    /// By the id of the first of them.
    namesakes: HashMap<u32, Namesakes>,
    tree: &'static Tree,
    number: u32,
    ledger: ThreadLedger,
    recorder: &'static Recorder,
}

/// A span's place, to be brought back at its end.
#[derive(Clone, Copy)]
pub struct Entered {
    /// `None` if the span is not to be timed.
    pub node: Option<&'static Node>,
    pub outer: &'static Node,
}

impl Entered {
    #[inline(always)]
    pub fn start(self, kind: Kind, now: impl FnOnce() -> u64) {
        if let Some(node) = self.node {
            let now = now();
            node.timing.start(now);
            self.fold(kind, node).inspect(|fold| fold.timing.start(now));
        }
    }

    /// The fold that this span is the outermost one in. `kind` is a constant, which spares all
    /// but regions the test.
    #[inline(always)]
    fn fold(self, kind: Kind, node: &Node) -> Option<&'static Node> {
        let parent =
            if kind == Kind::Region && node.kind == Kind::Folded { node.parent } else { None };
        parent.filter(|&parent| !std::ptr::eq(parent, self.outer))
    }
}

impl ThreadRecorder {
    pub(super) fn new(recorder: &'static Recorder, tree: &'static Tree, number: u32) -> Self {
        let (spans, copies, folds, folded_regions, callers, namesakes) = Default::default();
        let (current, recording) = (&tree.nodes[0], recorder.recording);
        let ledger = ThreadLedger::new(&recorder.ledger);
        Self {
            current,
            recording,
            spans,
            copies,
            folds,
            folded_regions,
            callers,
            namesakes,
            tree,
            number,
            ledger,
            recorder,
        }
    }

    /// For a recorder that the program's own calls lead to, so that their stacks tell its sources.
    pub fn in_hooks(self) -> Self {
        Self { callers: self.recording.sources.then(Box::default), ..self }
    }

    /// Has the calling thread sampled, if the recorder takes samples.
    pub fn watch(&self, clock: Clock) -> Option<Watch> {
        Watch::new(*self.recorder.sampling.get()?, self.tree, self.number, clock)
    }

    /// Files a span under the current one, and makes it current.
    #[inline(always)]
    pub fn enter(&mut self, begin: Begin) -> Entered {
        let outer = self.current;
        let node = match begin {
            _ if !self.recording.spans.has(begin.kind()) => return self.pass(),
            Begin::Fence { is_inner: true, .. } => return self.pass(),
            Begin::Kernel(&Kernel { label, .. })
            | Begin::Region(label)
            | Begin::Fence { label, .. } => self.node_for(begin.kind(), label),
            Begin::Copy(copy) => self.copy_node(copy),
            // A leaf that is never inside itself.
            Begin::Mpi(call) => {
                return Entered {
                    node: Some(self.node_for(Kind::Mpi, Label::lasting(call.name))),
                    outer,
                };
            }
        };
        if node.is_unusual {
            return Entered { node: self.enter_unusual(node), outer };
        }
        self.current = node;
        Entered { node: Some(node), outer }
    }

    /// For a span that is not recorded.
    #[inline(always)]
    pub fn pass(&self) -> Entered {
        Entered { node: None, outer: self.current }
    }

    #[inline(never)]
    fn among_namesakes(&mut self, first: &'static Node) -> &'static Node {
        let Some(callers) = &mut self.callers else { return first };
        self.namesakes.entry(first.id).or_default().find(first, self.tree, callers)
    }

    #[inline(never)]
    fn enter_unusual(&mut self, node: &'static Node) -> Option<&'static Node> {
        let node = if node.has_namesakes { self.among_namesakes(node) } else { node };
        if !node.is_leaf {
            self.current = node;
            return Some(node);
        }
        self.current = node.parent?;
        if node.timing.started() == 0 {
            return Some(node);
        }
        node.timing.count_nested();
        None
    }

    #[inline(always)]
    pub fn stop(&self, entered: Entered, kind: Kind, now: u64, sampled: bool) {
        if let Some(node) = entered.node {
            self.tree.stop(node, now, sampled);
            entered.fold(kind, node).inspect(|fold| fold.timing.stop_uncounted(now));
        }
    }

    pub(super) fn tree(&self) -> &'static Tree {
        self.tree
    }

    /// Spans leave in the reverse order of their entry.
    #[inline(always)]
    pub fn leave(&mut self, entered: Entered) {
        self.current = entered.outer;
    }

    /// Moves the call of an open region under the current span, and makes it current.
    pub fn refile(&mut self, old: Entered) -> Entered {
        let Some(node) = old.node else { return self.pass() };
        let started = node.timing.started();
        old.start(Kind::Region, || 0);
        // The call that has led here is not the region's.
        let callers = self.callers.take();
        let new = self.enter(Begin::Region(Label::lasting(node.label)));
        self.callers = callers;
        new.start(Kind::Region, || started);
        new
    }

    /// Counts a call that has no span: a skipped kernel, or a region past the limit on spans.
    #[inline(always)]
    pub fn count(&mut self, kind: Kind, label: Label) -> &'static Node {
        if !self.recording.spans.has(kind) {
            return self.current;
        }
        let node = self.node_for(kind, label);
        let node = if node.has_namesakes { self.among_namesakes(node) } else { node };
        if kind == Kind::Region {
            node.timing.count_nested()
        } else {
            node.timing.add_extra(1)
        }
        node
    }

    /// Makes current the place that has the same path as `other`, a node of another tree.
    pub(super) fn go_to(&mut self, other: Option<&'static Node>) {
        let Some((node, parent)) = other.and_then(|node| Some((node, node.parent?))) else {
            return self.current = &self.tree.nodes[0];
        };
        self.go_to(Some(parent));
        let twin = self.node_for(node.kind, Label::lasting(node.label));
        self.current = if twin.is_leaf { self.current } else { twin };
    }

    #[inline(always)]
    pub(super) fn node_for(&mut self, kind: Kind, label: Label) -> &'static Node {
        match self.spans.find(scope(self.current, kind), [label]) {
            Some(node) => node,
            None => self.new_node(kind, label),
        }
    }

    #[cold]
    #[inline(never)]
    fn new_node(&mut self, kind: Kind, label: Label) -> &'static Node {
        let (tree, given_kind) = (self.tree, kind);
        let (mut parent, mut kind) = (self.current, kind);
        let is_full = || parent.depth >= MAX_DEPTH || tree.nodes.count() >= MAX_PLACES_FOR_REGIONS;
        if kind == Kind::Region && is_full() {
            if parent.depth <= MAX_DEPTH && parent.label != FOLDED {
                parent = self.fold(parent, Kind::Region);
                if let Some(known) = self.spans.find(scope(parent, kind), [label]) {
                    return known;
                }
            }
            (kind, self.folded_regions) = (Kind::Folded, self.folded_regions + 1);
        }
        let has_room = kind != Kind::Folded || self.folded_regions <= MAX_FOLDED_REGIONS;
        // Calls from any line share an MPI function's place, so the first one's line would mislead.
        let mut stack = || (kind != Kind::Mpi).then(|| stack_of(&mut self.callers)).flatten();
        let add = |[label]: [_; 1]| tree.add(parent, kind, label, stack());
        let scope = scope(parent, given_kind);
        let added = has_room.then(|| self.spans.insert(scope, [label], add).copied());
        added.flatten().unwrap_or_else(|| self.fold(parent, kind))
    }

    #[cold]
    fn fold(&mut self, parent: &'static Node, kind: Kind) -> &'static Node {
        self.recorder.has_folded.store(true, Ordering::Relaxed);
        let tree = self.tree;
        self.folds.entry((parent.id, kind)).or_insert_with(|| tree.add(parent, kind, FOLDED, None))
    }

    #[inline(always)]
    fn copy_node(&mut self, copy: &DeepCopy) -> &'static Node {
        let (parent, tree) = (self.current, self.tree);
        let (to, from) = (&copy.destination, &copy.source);
        let spaces = [to.space, from.space].map(|space| u64::from(self.ledger.space_id(space)));
        let callers = &mut self.callers;
        let add = move |_| {
            let name = CString::new(copy.name()).unwrap_or_default();
            tree.add(parent, Kind::Copy, Box::leak(name.into_boxed_c_str()), stack_of(callers))
        };
        // A tree has far fewer places than would reach the top bit of an id.
        let place = parent.id | u32::from(copy.is_onto_itself()) << 31;
        let scope = u64::from(place) | spaces[0] << 48 | spaces[1] << 32;
        let known = self.copies.get(scope, [to.label, from.label], add).copied();
        let node = known.unwrap_or_else(|| self.fold(parent, Kind::Copy));
        node.timing.add_extra(to.bytes);
        node
    }

    /// Frees the means to find places. No span may begin after this.
    pub fn forget_labels(&mut self) {
        (self.spans, self.copies, self.callers, self.namesakes) = Default::default();
        self.ledger = ThreadLedger::new(&self.recorder.ledger);
    }

    /// `None` if memory is not followed, or was never seen to be allocated.
    #[inline(always)]
    pub fn change_memory(&mut self, allocation: &Allocation, is_free: bool) -> Option<Balance> {
        let Recording { allocations, balances, .. } = self.recording;
        if !allocations && !balances {
            None
        } else if is_free {
            self.ledger.deallocate(allocation)
        } else {
            // With sizes alone, memory must not grow with the labels.
            let unlabelled = Allocation { label: c"".into(), ..*allocation };
            let (node, allocation) = match allocations {
                true => (self.current, allocation),
                false => (&self.tree.nodes[0], &unlabelled),
            };
            let (place, callers) = (self.place_of(node), &mut self.callers);
            Some(self.ledger.allocate(place, allocation, || stack_of(callers)))
        }
    }

    /// That of the innermost open span.
    #[inline(always)]
    pub fn place(&self) -> Place {
        self.place_of(self.current)
    }

    #[inline(always)]
    pub fn place_of(&self, node: &Node) -> Place {
        Place { tree: self.number, node: node.id }
    }
}

fn stack_of(callers: &mut Option<Box<Callers>>) -> Option<u32> {
    callers.as_mut()?.here()
}

#[inline(always)]
fn scope(parent: &Node, kind: Kind) -> u64 {
    u64::from(parent.id) | (kind as u64) << 32
}
