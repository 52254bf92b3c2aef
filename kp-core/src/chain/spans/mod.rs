//! One thread's span stack. It turns Kokkos's events into spans that each begin and end once, and
//! places the fences. `settle` has the spans that do not end as they should.

mod settle;

use std::collections::VecDeque;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use kp_profile::Kind;

use self::settle::CutShort;
use super::context::{Context, Presence};
use super::fences::ThreadFences;
use super::sink::{ALL_STAGES, End, Shape, Sink};
use super::{Event, Fences, Fencing};
use crate::event::{
    Allocation, Begin, DeepCopy, Device, Inside, Kernel, Label, MpiCall, Origin, SectionAction,
};
use crate::os::stack::Stack;

/// Kernels, copies and fences on one stack. Past this they cannot be real.
const MAX_LAUNCHES: u32 = 1024;
/// Deeper regions are only counted.
const MAX_SPANS: usize = 1 << 20;

/// An id is the thread's number, whether the span ends with a fence, and a serial number.
const THREAD_SHIFT: u32 = 48;
const FENCED: u64 = 1 << 47;
/// The id of a fence that no tool is to see.
const HIDDEN: u64 = u64::MAX - 1;

#[derive(Clone, Copy)]
struct Span<T> {
    /// 0 for a region or a copy, and once the span has stopped.
    id: u64,
    open: T,
    /// Where the program keeps the id, and the stack pointer at the begin.
    id_address: usize,
    frame: usize,
    device: u32,
    kind: Kind,
    reach: u8,
    sampled: bool,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Open,
    /// A kernel that runs before its launch returns.
    OnHost,
    /// Such a kernel that began with a [`Shape`].
    Shaped,
    /// It has ended around a span that is still open.
    Stopped,
}

pub struct Spans<S: Sink> {
    pub sink: S,
    /// The stack pointer as the program called the hook. All below it is no longer the program's.
    pub frame: usize,
    stack: Vec<Span<S::Open>>,
    last_id: u64,
    presence: &'static Presence,
    fences: &'static Fences,
    own_fences: &'static ThreadFences,
    fencing: Fencing,
    forced_fences: bool,
    interface_version: u64,
    context: &'static Context,
    /// The open regions past [`MAX_SPANS`].
    counted_regions: u64,
    cut_short: VecDeque<CutShort>,
    /// False once a span that seemed abandoned has ended after all.
    trusts_frames: bool,
    thread_stack: Option<Stack>,
}

#[inline(always)]
fn change(count: &AtomicU32, by: i32) {
    count.store(count.load(Relaxed).wrapping_add_signed(by), Relaxed);
}

impl<S: Sink> Spans<S> {
    /// `number` is that of the thread's [`Presence`].
    pub fn new(sink: S, context: &'static Context, number: usize) -> Self {
        Spans {
            sink,
            frame: 0,
            stack: Vec::new(),
            last_id: (number as u64) << THREAD_SHIFT,
            presence: &context.threads[number],
            fences: context.fences,
            own_fences: context.fences.new_thread(),
            fencing: context.fencing,
            forced_fences: context.run.global_fences() == Some(true),
            interface_version: context.run.interface_version,
            context,
            counted_regions: 0,
            cut_short: VecDeque::new(),
            trusts_frames: true,
            thread_stack: None,
        }
    }

    #[inline(always)]
    fn has_launches(&self) -> bool {
        self.presence.launches.load(Relaxed) != 0
    }

    /// `next` is the span that is about to begin, if one is.
    #[inline(always)]
    fn settle_before(&mut self, next: Option<(Kind, Label, u32)>) {
        if self.has_launches() {
            self.settle(next);
        }
    }

    #[inline(always)]
    fn fence_if(&self, wanted: bool) {
        if wanted && self.fences.in_use() {
            self.fences.at_edge(self.own_fences);
        }
    }

    #[inline(always)]
    fn push(&mut self, begin: Begin, span: Span<()>, shape: Shape) {
        if span.kind != Kind::Region {
            change(&self.presence.launches, 1);
        }
        let open = self.sink.begin(begin, self.stack.len(), span.reach, shape);
        self.stack.push(Span { frame: self.frame, ..span }.with(open));
    }

    /// Returns the id for Kokkos to keep at `id_address`.
    #[inline(always)]
    pub fn begin_kernel(
        &mut self,
        kind: Kind,
        label: Label,
        device_id: u32,
        id_address: usize,
    ) -> u64 {
        let is_plain =
            || Device::new(device_id, 0).is_host() && !self.has_launches() && !self.forced_fences;
        let shape = Some(self.sink.shape())
            .filter(|&it| it != Shape::Any && is_plain())
            .unwrap_or(Shape::Any);
        self.in_shape(
            shape,
            #[inline(always)]
            move |spans, shape| spans.begin_kernel_in(shape, kind, label, device_id, id_address),
        )
    }

    /// Gives `body` the shape as a constant.
    #[inline(always)]
    fn in_shape<R>(&mut self, shape: Shape, body: impl FnOnce(&mut Self, Shape) -> R) -> R {
        match shape {
            Shape::Views if S::IS_LONE => body(self, Shape::Views),
            Shape::OneTool => body(self, Shape::OneTool),
            Shape::GatedViews => body(self, Shape::GatedViews),
            Shape::Any | Shape::Views => body(self, Shape::Any),
        }
    }

    #[inline(always)]
    fn begin_kernel_in(
        &mut self,
        shape: Shape,
        kind: Kind,
        label: Label,
        device_id: u32,
        id_address: usize,
    ) -> u64 {
        let is_shaped = shape != Shape::Any;
        if !is_shaped {
            self.settle_before(Some((kind, label, device_id)));
        }
        let device = Device::new(device_id, self.interface_version);
        let mut kernel = Kernel { kind, label, device, fenced: false, sampled: false };
        let admission = self.sink.admit(&mut kernel, self.fencing.kernels, shape);
        self.last_id += 1;
        let mut span = Span { id: self.last_id, id_address, device: device_id, ..Span::of(kind) };
        if !is_shaped && (!device.is_host() || self.forced_fences) {
            self.fences.saw_device();
            if admission.needs_fence
                && let Some(fenced) = self.fences.before_kernel(self.own_fences, device)
            {
                (span.id, kernel.fenced) = (span.id | FENCED, fenced);
            }
        }
        if is_shaped || device.is_host() {
            span.state = if is_shaped { State::Shaped } else { State::OnHost };
            self.fences.exclusion.enter_host_kernel(&self.own_fences.host_kernels);
        }
        (span.reach, span.sampled) = (admission.reach, kernel.sampled);
        // No gate changes it, and a constant makes for less code.
        kernel.kind = kind;
        self.push(Begin::Kernel(&kernel), span, shape);
        span.id
    }

    #[inline(always)]
    pub fn begin_fence(&mut self, label: Label, device: u32, id_address: usize) -> u64 {
        // Kokkos fences for a tool that it has not asked, as one that was set after its start.
        if label.contains(c"Kokkos Profile Tool Fence") {
            return HIDDEN;
        }
        self.settle_before(Some((Kind::Fence, label, device)));
        let is_inner = self.stack.last().is_some_and(|top| top.kind == Kind::Fence);
        let device = Device::new(device, self.interface_version);
        self.last_id += 1;
        let span = Span { id: self.last_id, id_address, ..Span::of(Kind::Fence) };
        self.push(Begin::Fence { label, device, is_inner }, span, Shape::Any);
        span.id
    }

    /// Returns 0 for a call inside another, as of MPI's own or of a tool that wraps it.
    #[inline(always)]
    pub fn begin_mpi(&mut self, call: &'static MpiCall, id_address: usize) -> u64 {
        if self.has_launches() && self.is_inside_mpi() {
            return 0;
        }
        self.last_id += 1;
        let span = Span { id: self.last_id, id_address, ..Span::of(Kind::Mpi) };
        self.push(Begin::Mpi(call), span, Shape::Any);
        span.id
    }

    /// Ends a kernel, a fence or an MPI call.
    #[inline(always)]
    pub fn end(&mut self, kind: Kind, id: u64) {
        let Some(top) = self.stack.last().filter(|top| top.id == id && top.kind == kind) else {
            return self.end_unusual(kind, id);
        };
        let shape = if top.state == State::Shaped { self.sink.shape() } else { Shape::Any };
        self.in_shape(
            shape,
            #[inline(always)]
            move |spans, shape| spans.end_top(kind, shape == Shape::Any && id & FENCED != 0, shape),
        );
    }

    #[inline(always)]
    pub fn push_region(&mut self, label: Label) {
        self.settle_before(Some((Kind::Region, label, 0)));
        if self.stack.len() >= MAX_SPANS {
            self.counted_regions += 1;
            return self.sink.count_region(label);
        }
        self.fence_if(self.fencing.regions);
        self.push(Begin::Region(label), Span::of(Kind::Region), Shape::Any);
    }

    #[inline(always)]
    pub fn pop_region(&mut self) {
        let is_on_top = self.stack.last().is_some_and(|top| top.kind == Kind::Region);
        if is_on_top && self.counted_regions == 0 || self.uncover_region() {
            self.end_top(Kind::Region, self.fencing.regions, Shape::Any);
        }
    }

    #[inline(always)]
    pub fn begin_copy(&mut self, copy: &DeepCopy) {
        self.settle_before(Some((Kind::Copy, copy.destination.label, 0)));
        if copy.destination.space.is_device() || copy.source.space.is_device() {
            self.fences.saw_device();
        }
        self.fence_if(self.fencing.copies);
        change(&self.presence.copies, 1);
        self.push(Begin::Copy(copy), Span::of(Kind::Copy), Shape::Any);
    }

    #[inline(always)]
    pub fn end_copy(&mut self) {
        match self.stack.last() {
            Some(top) if top.kind == Kind::Copy => {
                self.end_top(Kind::Copy, self.fencing.copies, Shape::Any)
            }
            _ => self.end_unusual_copy(),
        }
    }

    /// `kind` is that of the span; a constant spares the tests for the others.
    #[inline(always)]
    fn end_top(&mut self, kind: Kind, wants_fence: bool, shape: Shape) {
        let Some(span) = self.stack.pop() else { return };
        self.stop(Span { kind, ..span }, self.stack.len(), wants_fence, None, shape);
        if shape == Shape::Any && self.stack.last().is_some_and(|top| top.state == State::Stopped) {
            self.drop_stopped();
        }
    }

    /// A span that has been taken off the stack leaves too.
    #[inline(always)]
    fn stop(
        &mut self,
        span: Span<S::Open>,
        depth: usize,
        wants_fence: bool,
        ticks: Option<u64>,
        shape: Shape,
    ) {
        let Span { kind, reach, sampled, .. } = span;
        if kind == Kind::Copy {
            change(&self.presence.copies, -1);
        } else if kind.is_kernel() && (shape != Shape::Any || span.state != State::Open) {
            self.own_fences.host_kernels.leave();
        }
        let leaves = shape != Shape::Any || depth == self.stack.len();
        match kind.is_kernel() {
            true => _ = wants_fence && self.fences.fence(self.own_fences),
            false => self.fence_if(wants_fence),
        }
        self.sink
            .end(span.open, End { kind, depth, reach, sampled, stops: true, leaves, ticks, shape });
        if leaves && kind != Kind::Region {
            change(&self.presence.launches, -1);
        }
    }

    #[inline(always)]
    pub fn change_memory(&mut self, allocation: &Allocation, is_free: bool) {
        if !is_free {
            self.settle_before(None);
            if allocation.space.is_device() {
                self.fences.saw_device();
            }
        }
        if let Some(balance) =
            self.sink.change_memory(allocation, is_free).filter(|it| it.is_new_peak)
        {
            self.context.witness.on_new_peak(self.context, balance);
        }
    }

    /// Where work belongs that this thread launches now.
    #[inline]
    pub fn locate(&self, origin: &mut Origin) {
        let top = self.stack.last().filter(|top| top.state == State::Open);
        origin.inside = match top.map(|top| top.kind) {
            Some(Kind::Copy) => Inside::Copy,
            Some(kind) if kind.is_kernel() => Inside::DeviceKernel,
            _ => Inside::Other,
        };
        self.sink.locate(origin, top.map_or(ALL_STAGES, |top| top.reach));
    }

    pub fn tell(&mut self, event: &Event) {
        self.sink.event(event);
    }

    pub fn metadata(&mut self, key: Label, value: Label) {
        self.context.declare(key, value);
        self.sink.event(&Event::Metadata(key, value));
    }

    pub fn create_section(&mut self, label: Label) -> u32 {
        self.context.sections.create(self.context, label, &mut self.sink)
    }

    pub fn section(&mut self, action: SectionAction, id: u32) {
        self.settle_before(None);
        let (context, own, wanted) = (self.context, self.own_fences, self.fencing.sections);
        let fence = || _ = (wanted && context.fences.in_use()).then(|| context.fences.at_edge(own));
        context.sections.apply(context, action, id, fence, &mut self.sink);
    }
}

impl Span<()> {
    #[inline(always)]
    fn with<T>(self, open: T) -> Span<T> {
        let Span { id, id_address, frame, device, kind, reach, sampled, state, .. } = self;
        Span { id, open, id_address, frame, device, kind, reach, sampled, state }
    }

    #[inline(always)]
    fn of(kind: Kind) -> Span<()> {
        let (frame, reach, state) = (0, ALL_STAGES, State::Open);
        Span {
            id: 0,
            open: (),
            id_address: 0,
            frame,
            device: 0,
            kind,
            reach,
            sampled: false,
            state,
        }
    }
}
