//! Ties samples of the host to places. The samples themselves are another library's work.
//!
//! Linux writes a thread's samples to a ring, and counts the bytes. Before a hook changes places, it
//! compares that count with the last one. If it has moved, the hook logs it with the place.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kp_profile::host::Host;
use kp_profile::{Functions, NodeId};

use super::tree::{Node, Tree};
use crate::event::Place;
use crate::os::lasting::lasting;
use crate::os::{BriefLock, Clock};

/// A kernel that takes this long is logged in any case, for the samples of other threads.
const LONG_CALL_NS: u128 = 10_000;
/// Several seconds' worth, in case the log is not read.
const MAX_STRETCHES: usize = 1 << 18;

/// No method panics.
pub trait Sampling: Send + Sync {
    /// Samples the calling thread as one that calls hooks. Returns the count of its ring.
    /// `log` is called only then.
    fn follow(&self, log: &mut dyn FnMut() -> &'static StretchLog) -> Option<&'static AtomicU64>;
    /// Reads the rings. It is due four times a second, on our own thread.
    fn collect(&self);
    /// Reads them for the last time, on any thread.
    fn stop(&self);
    fn host(&self, id_of: &dyn Fn(Place) -> NodeId) -> Option<Host>;
    /// That of a thread that has been in one place for a while, the innermost function first.
    fn standing_stack(&self) -> Functions;
}

/// A thread has been in `place` since its last stretch, as far as its ring can tell.
pub struct Stretch {
    pub written: u64,
    pub place: Place,
    pub is_kernel: bool,
    /// The call, if it ends here.
    pub ticks: Range<u64>,
}

pub struct StretchLog {
    stretches: BriefLock<Vec<Stretch>>,
    tree: &'static Tree,
    number: u32,
}

impl StretchLog {
    /// `None` while the thread is adding one.
    pub fn take(&self) -> Option<Vec<Stretch>> {
        Some(std::mem::take(&mut *self.stretches.try_lock()?))
    }

    /// Where the thread is now, and whether that is a kernel. It takes a walk over the tree.
    pub fn innermost(&self) -> (Place, bool) {
        let open = self.tree.nodes.iter().filter(|(_, node)| node.timing.started() != 0);
        let node =
            open.map(|(_, node)| node).max_by_key(|it| it.depth).unwrap_or(&self.tree.nodes[0]);
        (Place { tree: self.number, node: node.id }, node.kind.is_kernel())
    }
}

/// A hook's side.
pub struct Watch {
    written: &'static AtomicU64,
    seen: u64,
    long_ticks: u64,
    log: &'static StretchLog,
}

impl Watch {
    /// For the calling thread.
    pub(super) fn new(
        sampling: &dyn Sampling,
        tree: &'static Tree,
        number: u32,
        clock: Clock,
    ) -> Option<Watch> {
        let new_log =
            || &*lasting(Box::new(StretchLog { stretches: Vec::new().into(), tree, number }));
        let mut log = None;
        let written = sampling.follow(&mut || *log.get_or_insert_with(new_log))?;
        let (ticks, nanoseconds) = clock.anchor();
        let ticks = u128::from(ticks.saturating_sub(clock.start_ticks()));
        let long_ticks = (LONG_CALL_NS * ticks / u128::from(nanoseconds.max(1))) as u64;
        Some(Watch { written, seen: 0, long_ticks, log: log? })
    }

    /// The thread goes from `outer` to a place inside it.
    #[inline(always)]
    pub fn before_begin(&mut self, outer: &Node) {
        if self.written.load(Relaxed) != self.seen {
            self.log(outer, 0);
        }
    }

    #[inline(always)]
    pub fn before_end(&mut self, node: &Node, now: u64) {
        if self.written.load(Relaxed) != self.seen || node.timing.ticks_until(now) > self.long_ticks
        {
            self.log(node, now);
        }
    }

    #[cold]
    #[inline(never)]
    fn log(&mut self, node: &Node, end: u64) {
        let (written, is_kernel) = (self.written.load(Relaxed), node.kind.is_kernel());
        if std::mem::replace(&mut self.seen, written) != written || is_kernel {
            let place = Place { tree: self.log.number, node: node.id };
            let mut stretches = self.log.stretches.lock();
            if stretches.len() < MAX_STRETCHES && stretches.try_reserve(1).is_ok() {
                stretches.push(Stretch {
                    written,
                    place,
                    is_kernel,
                    ticks: node.timing.started()..end,
                });
            }
        }
    }
}
