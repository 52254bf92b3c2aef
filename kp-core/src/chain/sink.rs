//! Where a thread's spans go once they are well formed, and the quick case: a recorder alone.

use kp_profile::Kind;

use super::Event;
use super::sections::SectionState;
use crate::event::{Allocation, Begin, Kernel, Label, Origin, Owner, Place, SectionAction};
use crate::os::Clock;
use crate::record::{Balance, Entered, Node, ThreadRecorder, Watch};

/// What the gates decided for one kernel.
#[derive(Clone, Copy)]
pub struct Admission {
    /// The number of stages that see it.
    pub reach: u8,
    pub needs_fence: bool,
}

pub const ALL_STAGES: u8 = u8::MAX;

/// What is known beforehand of a kernel's path. The path is written once, and compiled for each shape
/// as a constant, which takes out its loops and its tests for what cannot happen.
///
/// All but the first are for a host kernel inside nothing but regions, with no fence to make.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Any,
    /// A recorder alone.
    Views,
    /// One tool of ours, and no recorder of spans.
    OneTool,
    /// One gate, and behind it a recorder alone.
    GatedViews,
}

/// A span stops, and it leaves the stack. It does both at once unless it ends around another.
#[derive(Clone, Copy)]
pub struct End {
    pub kind: Kind,
    pub depth: usize,
    pub reach: u8,
    pub sampled: bool,
    pub stops: bool,
    pub leaves: bool,
    /// When it stopped, if that is not now.
    pub ticks: Option<u64>,
    pub shape: Shape,
}

pub trait Sink: Send + 'static {
    /// What the stack keeps for each span.
    type Open: Copy + Send;
    /// Spares any other sink a copy of the path for [`Shape::Views`].
    const IS_LONE: bool = false;

    /// `wants_fences` tells whether any tool does.
    fn admit(&mut self, kernel: &mut Kernel, wants_fences: bool, shape: Shape) -> Admission;
    fn begin(&mut self, begin: Begin, depth: usize, reach: u8, shape: Shape) -> Self::Open;
    fn end(&mut self, open: Self::Open, end: End);
    /// The nodes that time an open span.
    fn nodes(&self, open: Self::Open, depth: usize, reach: u8) -> Vec<&'static Node>;
    /// Takes what follows out of a span that has stopped, though it is still on the stack.
    fn step_out(&mut self, open: Self::Open, depth: usize, reach: u8);
    /// Files an open region anew, after [`Sink::step_out`].
    fn refile(&mut self, open: Self::Open, depth: usize) -> Self::Open;
    /// For warnings: the label of the last region that was inside nothing.
    fn outermost_region(&self) -> Option<&[u8]>;
    /// A region that there is no room for.
    fn count_region(&mut self, label: Label);
    /// Returns the space's balance in any recorder that follows memory.
    fn change_memory(&mut self, allocation: &Allocation, is_free: bool) -> Option<Balance>;
    /// Fills in the places of a launch. `reach` is that of the innermost span.
    fn locate(&self, origin: &mut Origin, reach: u8);

    /// The best that this chain allows.
    fn shape(&self) -> Shape;
    fn event(&mut self, _event: &Event) {}
    fn section(&mut self, _action: SectionAction, _state: &SectionState) {}
}

/// The whole chain, where all its tools are views.
pub struct Lone {
    pub recorder: ThreadRecorder,
    pub clock: Clock,
    pub outermost: Option<&'static Node>,
    pub watch: Option<Watch>,
}

impl Lone {
    pub fn watch_this_thread(&mut self) {
        self.watch = self.recorder.watch(self.clock);
    }

    #[inline(always)]
    pub fn enter(&mut self, begin: Begin, depth: usize) -> Entered {
        let entered = self.recorder.enter(begin);
        if let (Some(watch), Some(_)) = (&mut self.watch, entered.node) {
            watch.before_begin(entered.outer);
        }
        if let (Begin::Region(_), 0) = (begin, depth) {
            self.outermost = entered.node;
        }
        entered
    }

    #[inline(always)]
    pub fn end(&mut self, entered: Entered, end: End) {
        if let Some(node) = entered.node.filter(|_| end.stops) {
            let now = end.ticks.unwrap_or_else(|| self.clock.now());
            if let Some(watch) = &mut self.watch {
                watch.before_end(node, now);
            }
            self.recorder.stop(entered, end.kind, now, end.sampled);
        }
        if end.leaves {
            self.recorder.leave(entered);
        }
    }

    /// For a launch in a span that this stage has seen.
    #[inline]
    pub fn owner_of(&self, origin: &Origin) -> (Place, Owner) {
        (self.recorder.place(), if origin.has_label() { Owner::Launch } else { Owner::Container })
    }
}

impl Sink for Lone {
    type Open = Entered;
    const IS_LONE: bool = true;

    #[inline(always)]
    fn shape(&self) -> Shape {
        Shape::Views
    }

    #[inline(always)]
    fn admit(&mut self, _: &mut Kernel, needs_fence: bool, _: Shape) -> Admission {
        Admission { reach: ALL_STAGES, needs_fence }
    }

    #[inline(always)]
    fn begin(&mut self, begin: Begin, depth: usize, _: u8, _: Shape) -> Entered {
        let entered = self.enter(begin, depth);
        entered.start(begin.kind(), || self.clock.now());
        entered
    }

    #[inline(always)]
    fn end(&mut self, entered: Entered, end: End) {
        // Only a gate marks samples.
        Lone::end(self, entered, End { sampled: false, ..end });
    }

    fn nodes(&self, entered: Entered, _: usize, _: u8) -> Vec<&'static Node> {
        Vec::from_iter(entered.node)
    }

    fn step_out(&mut self, entered: Entered, _: usize, _: u8) {
        self.recorder.leave(entered);
    }

    fn refile(&mut self, entered: Entered, _: usize) -> Entered {
        self.recorder.refile(entered)
    }

    fn outermost_region(&self) -> Option<&[u8]> {
        Some(self.outermost?.label.to_bytes())
    }

    fn count_region(&mut self, label: Label) {
        self.recorder.count(Kind::Region, label);
    }

    #[inline(always)]
    fn change_memory(&mut self, allocation: &Allocation, is_free: bool) -> Option<Balance> {
        self.recorder.change_memory(allocation, is_free)
    }

    #[inline]
    fn locate(&self, origin: &mut Origin, _: u8) {
        (origin.places[0], origin.owners[0]) = self.owner_of(origin);
    }
}
