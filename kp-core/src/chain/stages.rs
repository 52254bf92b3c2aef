//! One thread's side of any chain.
//!
//! A begin goes to the gates, to the tools, and last to the recorders, so that no tool's cost is
//! in a time. An end goes the other way.

use kp_profile::Kind;

use super::layout::{Chain, recording};
use super::sections::SectionState;
use super::sink::{ALL_STAGES, Admission, End, Lone, Shape, Sink};
use super::{Event, Fences, Role, Tool, ToolThread, Traits, Verdict};
use crate::event::{
    Allocation, Begin, Kernel, Kinds, Label, Origin, Owner, Place, Section, SectionAction,
};
use crate::os::{Clock, lock};
use crate::record::{Balance, Entered, Inbox, Node};

/// One value for each depth of the span stack.
struct ByDepth<T>(Vec<T>);

impl<T: Copy> ByDepth<T> {
    #[inline(always)]
    fn set(&mut self, depth: usize, value: T) {
        match self.0.get_mut(depth) {
            Some(place) => *place = value,
            None => self.grow(depth, value),
        }
    }

    #[cold]
    fn grow(&mut self, depth: usize, value: T) {
        self.0.resize(depth + 1, value);
    }
}

struct Member {
    thread: Box<dyn ToolThread>,
    stage: u8,
    nested: Kinds,
    tokens: ByDepth<u64>,
    /// Its position in the list.
    number: usize,
    traits: &'static Traits,
}

struct Stage {
    lone: Lone,
    number: u8,
    entered: ByDepth<Entered>,
    /// The last kernel that a sampler has skipped.
    skipped: Place,
    /// The members that have columns over this stage's tree.
    writers: Vec<usize>,
}

pub struct Stages {
    /// The gates in their order, and then the tools that hear events, outermost first.
    members: Vec<Member>,
    gates: usize,
    /// Those that have a recorder: first the ones that record spans, in their order.
    stages: Vec<Stage>,
    with_spans: usize,
    shape: Shape,
    has_balances: bool,
    /// The first stage that needs fences around kernels.
    first_fencing: u8,
    /// The number of stages that have seen or counted the last kernel.
    counted: u8,
    has_third_party: bool,
    /// The label of the last outermost region, if no recorder has it.
    outermost: Option<Vec<u8>>,
    chain: &'static Chain,
}

impl Stages {
    pub fn new(
        chain: &'static Chain,
        inbox: &'static Inbox,
        clock: Clock,
        forced_fences: bool,
    ) -> Self {
        let member = |(number, &(tool, stage)): (usize, &(&'static dyn Tool, u8))| {
            let traits = Some(tool.traits()).filter(|traits| traits.role != Role::View)?;
            let (thread, tokens) = (tool.new_thread()?, ByDepth(Vec::new()));
            Some(Member { thread, stage, nested: traits.nested, tokens, number, traits })
        };
        let mut members: Vec<_> = chain.tools.iter().enumerate().filter_map(member).collect();
        members.sort_by_key(|member| member.traits.role);
        let stage = |(recorder, number): (&Option<_>, u8)| {
            let writes = |it: &Member| it.stage == number && !it.traits.columns.is_empty();
            let writers = (0..members.len()).filter(|&at| writes(&members[at])).collect();
            let lone = recording((*recorder)?, inbox, clock);
            Some(Stage {
                lone,
                number,
                entered: ByDepth(Vec::new()),
                skipped: Place::default(),
                writers,
            })
        };
        let needs_fences =
            |it: &Traits| it.role != Role::Gate && (forced_fences || it.fencing.kernels);
        let first_fencing = chain.tools.iter().find(|(tool, _)| needs_fences(tool.traits()));
        let gates = members.partition_point(|member| member.traits.role == Role::Gate);
        let mut stages: Vec<_> = chain.recorders.iter().zip(0..).filter_map(stage).collect();
        let has_spans = |stage: &Stage| {
            chain.recorders[usize::from(stage.number)]
                .is_some_and(|it| it.recording.spans != Kinds::NONE)
        };
        stages.sort_by_key(|stage| !has_spans(stage));
        let with_spans = stages.partition_point(has_spans);
        let shape = match (&*members, &stages[..with_spans]) {
            ([tool], []) if gates == 0 && !tool.traits.is_third_party => Shape::OneTool,
            ([_], [stage]) if gates == 1 && stage.writers.is_empty() => Shape::GatedViews,
            _ => Shape::Any,
        };
        Stages {
            gates,
            stages,
            with_spans,
            shape,
            has_balances: members.iter().any(|member| member.traits.recording.balances),
            first_fencing: first_fencing.map_or(ALL_STAGES, |&(_, stage)| stage),
            counted: ALL_STAGES,
            has_third_party: chain.traits().any(|tool| tool.is_third_party),
            outermost: (!chain.traits().any(|it| it.recording.spans.has(Kind::Region)))
                .then(Vec::new),
            members,
            chain,
        }
    }

    /// A new thread takes over.
    pub fn reuse(&mut self) {
        self.stages.iter_mut().for_each(|stage| stage.lone.watch_this_thread());
        self.event(&Event::ReuseThread);
    }

    /// Frees the tools' state for this thread, which leaves room for their reports.
    pub fn retire(&mut self) {
        (self.members, self.gates, self.stages, self.with_spans) = Default::default();
        self.shape = Shape::Any;
    }

    /// The members, how many of them are gates, and the stages that record spans.
    #[inline(always)]
    fn parts(&mut self, shape: Shape) -> (&mut [Member], usize, &mut [Stage]) {
        match shape {
            Shape::Any | Shape::Views => {
                (&mut self.members, self.gates, &mut self.stages[..self.with_spans])
            }
            Shape::OneTool => (&mut self.members[..1], 0, &mut []),
            Shape::GatedViews => (&mut self.members[..1], 1, &mut self.stages[..1]),
        }
    }

    #[inline(always)]
    fn delivered(&self, shape: Shape) {
        if shape == Shape::Any && self.has_third_party {
            Fences::leave_edge();
        }
    }
}

/// Out of line, as the compiler would hoist most of it out of the loop over stages.
#[inline(never)]
fn change_memory<const IS_FREE: bool>(lone: &mut Lone, allocation: &Allocation) -> Option<Balance> {
    lone.recorder.change_memory(allocation, IS_FREE)
}

/// Gates hear of all but kernels.
#[inline(always)]
fn hearing(members: &mut [Member], gates: usize, kind: Kind) -> &mut [Member] {
    members.get_mut(if kind.is_kernel() { gates } else { 0 }..).unwrap_or_default()
}

impl Stage {
    #[inline(always)]
    fn has_writers(&self, shape: Shape) -> bool {
        shape == Shape::Any && !self.writers.is_empty()
    }

    #[inline(never)]
    fn tell_writers(
        &self,
        members: &mut [Member],
        kind: Kind,
        node: &Node,
        event: impl Fn(Place) -> Event<'static>,
    ) {
        let event = event(self.lone.recorder.place_of(node));
        for &at in &self.writers {
            if members[at].traits.recording.spans.has(kind) {
                members[at].thread.event(&event);
            }
        }
    }
}

impl Sink for Stages {
    type Open = ();

    #[inline(always)]
    fn shape(&self) -> Shape {
        self.shape
    }

    #[inline(always)]
    fn admit(&mut self, kernel: &mut Kernel, _: bool, shape: Shape) -> Admission {
        let (mut reach, mut counted) = (ALL_STAGES, ALL_STAGES);
        let (members, gates, stages) = self.parts(shape);
        let (gates, tools) = members.split_at_mut(gates);
        for gate in gates {
            match gate.thread.admit(kernel) {
                Verdict::Pass => {}
                Verdict::Sample => kernel.sampled = true,
                Verdict::Skip => reach = reach.min(gate.stage + 1),
                Verdict::Drop => {
                    (reach, counted) = (reach.min(gate.stage + 1), gate.stage + 1);
                    break;
                }
            }
        }
        if reach < counted {
            for tool in tools.iter_mut().filter(|tool| (reach..counted).contains(&tool.stage)) {
                tool.thread.event(&Event::SkipKernel(kernel));
            }
            for stage in stages.iter_mut().filter(|it| (reach..counted).contains(&it.number)) {
                let node = stage.lone.recorder.count(kernel.kind, kernel.label);
                stage.skipped = stage.lone.recorder.place_of(node);
            }
        }
        self.counted = counted;
        Admission { reach, needs_fence: self.first_fencing < reach }
    }

    #[inline(always)]
    fn begin(&mut self, begin: Begin, depth: usize, reach: u8, shape: Shape) {
        let kind = begin.kind();
        if let (Begin::Region(label), 0, Some(kept)) = (begin, depth, &mut self.outermost) {
            label.bytes().clone_into(kept);
        }
        let (members, gates, stages) = self.parts(shape);
        for member in hearing(members, gates, kind).iter_mut().filter(|member| member.stage < reach)
        {
            let token = match begin {
                Begin::Kernel(kernel) => member.thread.begin_kernel(kernel),
                Begin::Region(label) => member.thread.event(&Event::PushRegion(label)),
                Begin::Copy(copy) => member.thread.event(&Event::BeginCopy(copy)),
                Begin::Mpi(call) => member.thread.event(&Event::BeginMpi(call)),
                Begin::Fence { label, device, .. } => {
                    member.thread.event(&Event::BeginFence(label, device))
                }
            };
            if !matches!(begin, Begin::Region(_) | Begin::Copy(_)) {
                member.tokens.set(depth, token);
            }
        }
        for stage in stages.iter_mut().take_while(|stage| stage.number < reach) {
            let entered = stage.lone.enter(begin, depth);
            stage.entered.set(depth, entered);
            if let Some(node) = entered.node.filter(|_| stage.has_writers(shape)) {
                stage.tell_writers(members, kind, node, |place| Event::Enter(kind, place));
            }
            entered.start(kind, || stage.lone.clock.now());
        }
        self.delivered(shape);
    }

    #[inline(always)]
    fn end(&mut self, (): (), end: End) {
        let End { kind, depth, reach, sampled, stops, leaves, ticks, shape } = end;
        let (members, gates, stages) = self.parts(shape);
        for stage in stages.iter_mut().rev().filter(|stage| stage.number < reach) {
            let entered = stage.entered.0[depth];
            stage.lone.end(entered, end);
            let is_due = stage.has_writers(shape) && stops && ticks.is_none();
            if let Some(node) = entered.node.filter(|_| is_due) {
                stage.tell_writers(members, kind, node, |place| Event::Leave(kind, place, sampled));
            }
        }
        for member in
            hearing(members, gates, kind).iter_mut().rev().filter(|member| member.stage < reach)
        {
            if !if member.nested.has(kind) { leaves } else { stops } {
                continue;
            }
            ticks.map(|ticks| member.thread.event(&Event::Backdate(ticks)));
            match kind {
                Kind::Region => _ = member.thread.event(&Event::PopRegion),
                Kind::Copy => _ = member.thread.event(&Event::EndCopy),
                Kind::Fence => _ = member.thread.event(&Event::EndFence(member.tokens.0[depth])),
                Kind::Mpi => _ = member.thread.event(&Event::EndMpi(member.tokens.0[depth])),
                _ => member.thread.end_kernel(kind, member.tokens.0[depth]),
            }
        }
        self.delivered(shape);
    }

    fn nodes(&self, (): (), depth: usize, reach: u8) -> Vec<&'static Node> {
        let stages = self.stages[..self.with_spans].iter().filter(|stage| stage.number < reach);
        stages.filter_map(|stage| stage.entered.0[depth].node).collect()
    }

    fn step_out(&mut self, (): (), depth: usize, reach: u8) {
        for stage in self.stages[..self.with_spans].iter_mut().filter(|stage| stage.number < reach)
        {
            stage.lone.recorder.leave(stage.entered.0[depth]);
        }
    }

    fn refile(&mut self, (): (), depth: usize) {
        for stage in &mut self.stages[..self.with_spans] {
            let entered = stage.lone.recorder.refile(stage.entered.0[depth]);
            stage.entered.set(depth, entered);
            if let Some(node) = entered.node {
                stage.tell_writers(&mut self.members, Kind::Region, node, |place| {
                    Event::Enter(Kind::Region, place)
                });
            }
        }
    }

    fn outermost_region(&self) -> Option<&[u8]> {
        let recorded = || self.stages.iter().find_map(|stage| stage.lone.outermost_region());
        self.outermost.as_deref().filter(|label| !label.is_empty()).or_else(recorded)
    }

    fn count_region(&mut self, label: Label) {
        self.stages.iter_mut().for_each(|stage| stage.lone.count_region(label));
    }

    #[inline(always)]
    fn change_memory(&mut self, allocation: &Allocation, is_free: bool) -> Option<Balance> {
        let mut last = None;
        let wants = |member: &Member| member.traits.recording.balances;
        let order = self.has_balances.then(|| lock(&self.chain.balance_order));
        for Stage { lone, number, .. } in &mut self.stages {
            let change = if is_free { change_memory::<true> } else { change_memory::<false> };
            let Some(balance) = change(lone, allocation) else { continue };
            last = Some(balance);
            for member in self.members.iter_mut().filter(|it| it.stage == *number && wants(it)) {
                member.thread.event(&Event::Balance(allocation, balance));
            }
        }
        drop(order);
        self.event(&if is_free {
            Event::Deallocate(allocation)
        } else {
            Event::Allocate(allocation)
        });
        last
    }

    fn locate(&self, origin: &mut Origin, reach: u8) {
        let stages = self.stages.iter().filter(|it| self.chain.device_stages.contains(&it.number));
        for (index, stage) in (0..origin.places.len()).zip(stages) {
            (origin.places[index], origin.owners[index]) = match stage.number {
                number if number < reach => stage.lone.owner_of(origin),
                number if number < self.counted => (stage.skipped, Owner::Launch),
                _ => (stage.lone.recorder.place(), Owner::Filter),
            };
        }
    }

    #[inline]
    fn event(&mut self, event: &Event) {
        self.members.iter_mut().for_each(|member| _ = member.thread.event(event));
        self.delivered(Shape::Any);
    }

    fn section(&mut self, action: SectionAction, state: &SectionState) {
        let (id, label) = (state.id, Label::from(&*state.label));
        let tell = |member: &mut Member| {
            let (token, place) =
                (&state.tokens[member.number], state.places[member.stage as usize]);
            member.thread.event(&Event::Section(action, &Section { id, label, token, place }));
        };
        match action {
            SectionAction::Stop => self.members.iter_mut().rev().for_each(tell),
            _ => self.members.iter_mut().for_each(tell),
        }
        self.delivered(Shape::Any);
    }
}
