//! Spans that do not end as they should: out of order, on another thread, or never.
//!
//! Kokkos calls no end hook for a kernel, copy or fence that throws. Such a span is cut short at
//! the first event that shows it to be over. Should its end come after all, its time is made good.

use std::sync::atomic::Ordering::Relaxed;

use kp_profile::text::{counted, quoted};
use kp_profile::{Kind, display_name};

use super::{FENCED, HIDDEN, MAX_LAUNCHES, Span, Spans, State, THREAD_SHIFT, change};
use crate::chain::context::Presence;
use crate::chain::sink::{End, Shape, Sink};
use crate::chain::{Event, Fencing};
use crate::event::{Device, Label, SectionAction};
use crate::os::stack::{Stack, can_throw};
use crate::record::{Node, RemoteEnd};

/// How far down the stack each event looks for abandoned spans.
const SPANS_TO_CHECK: usize = 8;
/// How many of them wait for a late end.
const MAX_CUT_SHORT: usize = 16;

pub struct CutShort {
    id: u64,
    kind: Kind,
    ticks: u64,
    /// Each node that timed it, and when it began there.
    calls: Vec<(&'static Node, u64)>,
}

impl<S: Sink> Spans<S> {
    /// Ends what is over before this event.
    #[inline(never)]
    pub(super) fn settle(&mut self, next: Option<(Kind, Label, u32)>) {
        self.take_remote_ends();
        let top = self.stack.len();
        for depth in (top.saturating_sub(SPANS_TO_CHECK)..top).rev() {
            let launch = self.stack.get(depth).filter(|span| span.is_open_launch()).copied();
            if launch.is_some_and(|span| self.is_abandoned(span, depth, next)) {
                self.cut_short(depth);
            }
        }
        while self.presence.launches.load(Relaxed) >= MAX_LAUNCHES && self.cut_top_launch() {}
    }

    #[inline(never)]
    pub(super) fn is_inside_mpi(&mut self) -> bool {
        self.settle(None);
        let mut innermost = self.stack.iter().rev().take(SPANS_TO_CHECK);
        innermost.any(|span| span.kind == Kind::Mpi && span.is_open_launch())
    }

    fn is_abandoned(
        &mut self,
        span: Span<S::Open>,
        depth: usize,
        next: Option<(Kind, Label, u32)>,
    ) -> bool {
        let frame = self.frame;
        let stack = self.thread_stack.get_or_insert_with(Stack::of_this_thread);
        if !self.trusts_frames || !stack.holds(frame) || !stack.holds(span.frame) {
            return false;
        }
        // Kokkos keeps the id in the frame of the launch until it ends.
        let has_lost_id = span.id_address > span.frame
            && stack.holds(span.id_address)
            && (span.id_address < frame || stack.read(span.id_address) != Some(span.id));
        let is_programs = |label: Label| !label.contains(c"Kokkos");
        let runs_no_body = || {
            let device = Device::new(span.device, self.interface_version);
            !span.kind.is_kernel() || !device.is_host() && device.back_end() != "HPX"
        };
        let cannot_be_inside = match next.filter(|_| depth + 1 == self.stack.len()) {
            // MPI calls the program back, as for a reduction of its own.
            _ if span.kind == Kind::Mpi => false,
            Some((Kind::Region, ..)) => runs_no_body(),
            Some((Kind::Copy, ..)) => !span.kind.is_kernel(),
            // A launch from inside another has a deeper frame.
            Some((kind, label, device)) if kind.is_kernel() => {
                (runs_no_body() || device == span.device && frame >= span.frame)
                    && is_programs(label)
            }
            _ => false,
        };
        (has_lost_id || cannot_be_inside) && can_throw()
    }

    fn take_remote_ends(&mut self) {
        for RemoteEnd { kind, id, ticks } in self.presence.inbox.take() {
            match self.find(kind, id) {
                Some(depth) => self.end_at(depth, Some(ticks)),
                None => self.end_late(kind, id, ticks),
            }
        }
    }

    /// A copy has no id, so it is the innermost one.
    fn find(&self, kind: Kind, id: u64) -> Option<usize> {
        let is_it = |span: &Span<_>| match kind {
            Kind::Copy => span.kind == kind && span.is_open_launch(),
            _ => span.id == id && id != 0,
        };
        let count =
            if kind == Kind::Copy { &self.presence.copies } else { &self.presence.launches };
        (count.load(Relaxed) > 0).then(|| self.stack.iter().rposition(is_it))?
    }

    /// `ticks` is when it ended, if not now.
    fn end_at(&mut self, depth: usize, ticks: Option<u64>) {
        let span = self.stack[depth];
        self.stack[depth] = Span { id: 0, state: State::Stopped, ..span };
        if depth + 1 == self.stack.len() {
            self.stack.pop();
        }
        let wants_fence = ticks.is_none() && self.wants_fence(span.kind, span.id);
        self.stop(span, depth, wants_fence, ticks, Shape::Any);
        self.drop_stopped();
    }

    fn wants_fence(&self, kind: Kind, id: u64) -> bool {
        match kind {
            Kind::Region => self.fencing.regions,
            Kind::Copy => self.fencing.copies,
            _ => id & FENCED != 0 && self.fencing.kernels,
        }
    }

    #[cold]
    pub(super) fn drop_stopped(&mut self) {
        while let Some(span) = self.stack.pop_if(|top| top.state == State::Stopped) {
            let (Span { kind, reach, sampled, .. }, depth) = (span, self.stack.len());
            let (stops, leaves, ticks, shape) = (false, true, None, Shape::Any);
            let end = End { kind, depth, reach, sampled, stops, leaves, ticks, shape };
            self.sink.end(span.open, end);
            change(&self.presence.launches, -1);
        }
    }

    /// Regions that have begun since it threw move out of it.
    #[cold]
    fn cut_short(&mut self, depth: usize) {
        let calls_at = |depth: usize| {
            let Span { open, reach, .. } = self.stack[depth];
            self.sink.nodes(open, depth, reach).into_iter().map(|it| (it, it.timing.started()))
        };
        let (Span { id, kind, open, reach, .. }, calls) =
            (self.stack[depth], calls_at(depth).collect());
        let are_regions = self.stack[depth + 1..].iter().all(|span| span.kind == Kind::Region);
        let regions = depth + 1..if are_regions { self.stack.len() } else { 0 };
        let first_began = regions.clone().take(1).flat_map(calls_at).map(|call| call.1).max();
        let run_began = self.context.run.clock.start_ticks();
        let ticks = first_began.filter(|&ticks| ticks > run_began).unwrap_or(self.now());
        self.end_at(depth, Some(ticks));
        if !regions.is_empty() {
            self.sink.step_out(open, depth, reach);
            regions.for_each(|at| self.stack[at].open = self.sink.refile(self.stack[at].open, at));
        }
        self.cut_short.push_back(CutShort { id, kind, ticks, calls });
        self.warn_of_abandoned(MAX_CUT_SHORT);
    }

    fn cut_top_launch(&mut self) -> bool {
        let is_launch = self.stack.last().is_some_and(Span::is_open_launch);
        is_launch.then(|| self.cut_short(self.stack.len() - 1)).is_some()
    }

    fn warn_of_abandoned(&mut self, left_to_wait: usize) {
        let given_up = self.cut_short.len().saturating_sub(left_to_wait);
        for CutShort { kind, calls, .. } in self.cut_short.drain(..given_up) {
            self.context.run.warn("span with no end", || {
                let what = match kind {
                    Kind::Mpi => "call",
                    _ if kind.is_kernel() => "kernel",
                    _ => kind.as_str(),
                };
                let name = named("", calls.first().map(|(node, _)| node.label.to_bytes()));
                format!(
                    "a {what}{name} never ended, as when it throws; its time runs to a later event"
                )
            });
        }
    }

    fn now(&self) -> u64 {
        self.context.run.clock.now()
    }

    #[cold]
    #[inline(never)]
    pub(super) fn end_unusual(&mut self, kind: Kind, id: u64) {
        if id == HIDDEN {
            return;
        }
        self.take_remote_ends();
        if let Some(depth) = self.find(kind, id) {
            while self.stack.len() > depth + 1 && self.cut_if_abandoned() {}
            return self.end_at(depth, None);
        }
        let owner = self.context.threads.get((id >> THREAD_SHIFT) as usize);
        if !owner.is_some_and(|owner| id != 0 && self.post(owner, kind, id)) {
            self.end_late(kind, id, self.now());
        }
    }

    fn cut_if_abandoned(&mut self) -> bool {
        let (depth, top) = (self.stack.len() - 1, self.stack[self.stack.len() - 1]);
        top.is_open_launch() && self.is_abandoned(top, depth, None) && self.cut_top_launch()
    }

    #[cold]
    #[inline(never)]
    pub(super) fn end_unusual_copy(&mut self) {
        self.take_remote_ends();
        if let Some(depth) = self.find(Kind::Copy, 0) {
            while self.stack.len() > depth + 1 && self.cut_top_launch() {}
            self.end_at(depth, None);
        } else if !self.context.threads.iter().any(|(_, owner)| self.post(owner, Kind::Copy, 0)) {
            self.end_late(Kind::Copy, 0, self.now());
        }
    }

    /// Hands an end to the thread that began the span. Returns false if that has no such span.
    fn post(&self, owner: &Presence, kind: Kind, id: u64) -> bool {
        let open = if kind == Kind::Copy { &owner.copies } else { &owner.launches }.load(Relaxed);
        open > 0 && !std::ptr::eq(owner, self.presence) && {
            self.fence_if(self.wants_fence(kind, id));
            let is_alike = |other| kind != Kind::Copy || other == Kind::Copy;
            owner.inbox.post(RemoteEnd { kind, id, ticks: self.now() }, open, is_alike)
        }
    }

    /// An end with no open span.
    fn end_late(&mut self, kind: Kind, id: u64, ticks: u64) {
        let is_it =
            |cut: &CutShort| cut.id == id && (cut.kind == Kind::Copy) == (kind == Kind::Copy);
        let found = self.cut_short.iter().rposition(is_it);
        if let Some(cut) = found.and_then(|at| self.cut_short.remove(at)) {
            self.trusts_frames = false;
            for (node, began) in cut.calls {
                node.timing.lengthen(cut.ticks.saturating_sub(began), ticks.saturating_sub(began));
            }
        } else if kind == Kind::Copy {
            let message = || "a deep copy ended that had not begun; ignored".into();
            self.context.run.warn("unmatched deep copy end", message);
        } else {
            let message = || "a kernel or fence ended that was not open; ignored".into();
            self.context.run.warn("unmatched kernel end", message);
        }
    }

    /// For a pop. Returns whether a region is on top now, and is to be ended.
    #[cold]
    #[inline(never)]
    pub(super) fn uncover_region(&mut self) -> bool {
        if self.counted_regions > 0 {
            self.counted_regions -= 1;
            return false;
        }
        self.take_remote_ends();
        let has_region = self.stack.iter().rev().any(|span| span.kind == Kind::Region);
        if !has_region {
            self.context.run.warn("extra popRegion", || {
                let after = named(", after", self.sink.outermost_region());
                format!("popRegion was called with no region open{after}; ignored")
            });
        }
        while has_region && self.cut_top_launch() {}
        has_region
    }

    /// Ends all that is open on this thread.
    #[cold]
    fn close_all(&mut self, when: &str) {
        if self.has_launches() {
            self.frame = crate::os::stack::pointer();
            self.settle(None);
        }
        // `MPI_Finalize` may finalize Kokkos, and a thread may be cancelled while it waits.
        if self.stack.last().is_some_and(|top| top.kind == Kind::Mpi) {
            self.end_at(self.stack.len() - 1, None);
        }
        self.warn_of_abandoned(0);
        if let Some(&first) = self.stack.first() {
            self.context.run.warn("unclosed span", || {
                let open = self.stack.iter().filter(|span| span.state != State::Stopped).count();
                let what = if self.has_launches() { "span" } else { "region" };
                let node = self.sink.nodes(first.open, 0, first.reach).pop();
                let region = self.sink.outermost_region().filter(|_| first.kind == Kind::Region);
                let name = named(", starting with", region.or(node.map(|it| it.label.to_bytes())));
                let spans = counted(open as u64 + self.counted_regions, what);
                format!("{when}, with {spans} still open{name}; closed there")
            });
        }
        self.counted_regions = 0;
        while let Some(top) = self.stack.len().checked_sub(1) {
            self.end_at(top, None);
        }
    }

    /// Ends the span that has just begun, with no fence.
    pub fn take_back(&mut self) {
        if let Some(top) = self.stack.len().checked_sub(1) {
            self.end_at(top, Some(self.now()));
        }
    }

    pub fn finalize(&mut self) {
        self.close_all("Kokkos was finalized");
        for id in self.context.sections.running() {
            self.section(SectionAction::Stop, id);
        }
    }

    pub fn leave_thread(&mut self) {
        // The Kokkos that would be fenced may need this thread's locals, which are gone.
        self.fencing = Fencing::NONE;
        self.close_all("a thread ended");
        (self.fencing, self.thread_stack) = (self.context.fencing, None);
        self.sink.event(&Event::LeaveThread);
    }
}

impl<T> Span<T> {
    fn is_open_launch(&self) -> bool {
        self.kind != Kind::Region && self.state != State::Stopped
    }
}

fn named(lead: &str, label: Option<&[u8]>) -> String {
    label.map_or(String::new(), |label| format!("{lead} {}", quoted(&display_name(label))))
}
