//! One tool as the head of a chain sees it, be it in the head's own library or another.
//!
//! Each library has its own copy of Rust's runtime, so a panic is caught on the tool's side.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};

use kp_profile::{Kind, Views};

use super::{Connector, Fencing, Finish, Gating, Merging, Role, Start, Verdict};
use crate::event::{
    Allocation, DeepCopy, Device, DeviceWork, DualView, Kernel, Kinds, Label, MpiCall, Place,
    Section, SectionAction,
};
use crate::os::guard;
use crate::os::lasting::lasting;
use crate::output::Run;
use crate::output::settings::tool_arguments;
use crate::record::{Balance, Column, Recording};

/// What stays the same about a tool once it has started.
pub struct Traits {
    pub name: String,
    pub role: Role,
    pub fencing: Fencing,
    pub gating: Gating,
    pub recording: Recording,
    pub columns: &'static [Column],
    pub nested: Kinds,
    pub merging: Merging,
    /// Whether it takes device times, and they may come.
    pub device_times: bool,
    pub mpi_calls: bool,
    pub flushes: bool,
    pub is_third_party: bool,
}

impl Traits {
    pub fn hears_device_work(&self) -> bool {
        self.device_times && self.role != Role::View
    }
}

/// Device work is filed under kernels and copies, and fences tell how long the host waited for it.
const FOR_DEVICE_TIMES: Recording =
    Recording { spans: Kinds::KERNELS.with(&[Kind::Copy, Kind::Fence]), ..Recording::NONE };

/// No method panics.
pub trait Tool: Sync {
    fn traits(&self) -> &Traits;
    /// `None` for a tool that is off.
    fn new_thread(&'static self) -> Option<Box<dyn ToolThread>>;
    /// `words` are as Kokkos passed them.
    fn arguments(&self, words: &[&CStr]);
    fn finish(&self, finish: Finish);

    /// For a third-party tool; the head has the help of ours.
    fn help(&self, _program: &CStr) {}
    fn device_work(&self, _work: &DeviceWork) {}
    fn flush(&self) {}
    fn views(&self) -> Option<Views> {
        None
    }
}

/// A tool together with its state for one thread. No method panics.
pub trait ToolThread: Send {
    fn begin_kernel(&mut self, kernel: &Kernel) -> u64;
    fn end_kernel(&mut self, kind: Kind, token: u64);
    /// Returns the token of a fence or an MPI call.
    fn event(&mut self, event: &Event) -> u64;

    fn admit(&mut self, _kernel: &mut Kernel) -> Verdict {
        Verdict::Pass
    }
}

/// Each stands for the method of [`Connector`] with the same name.
#[derive(Clone, Copy)]
pub enum Event<'a> {
    SkipKernel(&'a Kernel<'a>),
    BeginFence(Label<'a>, Device),
    EndFence(u64),
    BeginMpi(&'static MpiCall),
    EndMpi(u64),
    PushRegion(Label<'a>),
    PopRegion,
    BeginCopy(&'a DeepCopy<'a>),
    EndCopy,
    Allocate(&'a Allocation<'a>),
    Deallocate(&'a Allocation<'a>),
    Balance(&'a Allocation<'a>, Balance),
    Section(SectionAction, &'a Section<'a>),
    Enter(Kind, Place),
    Leave(Kind, Place, bool),
    Backdate(u64),
    Mark(Label<'a>),
    DualView(&'a DualView<'a>),
    Metadata(Label<'a>, Label<'a>),
    LeaveThread,
    ReuseThread,
}

/// A connector as a tool.
pub struct Ours<C: 'static> {
    connector: &'static C,
    traits: Traits,
    run: &'static Run,
    is_off: AtomicBool,
}

#[cold]
#[inline(never)]
fn report_panic(run: &Run, name: &str) {
    run.say_once(format!("{name} hit an internal error and is now off: {}", guard::last_panic()));
}

impl<C: Connector> Ours<C> {
    pub fn start(start: &Start) -> Option<&'static dyn Tool> {
        let started = guard::catch(|| {
            let connector = &*lasting(Box::new(C::start(start)?));
            let device_times =
                C::DEVICE_TIMES && start.device_times && connector.fencing() != Fencing::NONE;
            let extra = if device_times { FOR_DEVICE_TIMES } else { Recording::NONE };
            let mut recording = connector.recording().union(extra);
            if C::MPI_CALLS && recording.time {
                recording.spans = recording.spans.with(&[Kind::Mpi]);
            }
            let traits = Traits {
                name: C::INFO.name.into(),
                role: C::INFO.role,
                fencing: connector.fencing(),
                gating: connector.gating(),
                recording,
                columns: connector.columns(),
                nested: C::NESTED,
                merging: C::MERGING,
                device_times,
                mpi_calls: C::MPI_CALLS,
                flushes: C::FLUSHES,
                is_third_party: false,
            };
            start.run.add_tool(C::INFO.name);
            Some(Ours { connector, traits, run: start.run, is_off: false.into() })
        });
        if started.is_none() {
            report_panic(start.run, C::INFO.name);
        }
        Some(lasting(Box::new(started??)))
    }

    #[inline(always)]
    fn guarded<R>(&self, body: impl FnOnce(&C) -> R) -> Option<R> {
        if self.is_off.load(Ordering::Relaxed) {
            return None;
        }
        let result = guard::catch(
            #[inline(always)]
            || match C::CALLS_OUT {
                true => guard::uncancelled(|| body(self.connector)),
                false => body(self.connector),
            },
        );
        if result.is_none() && !self.is_off.swap(true, Ordering::Relaxed) {
            report_panic(self.run, C::INFO.name);
        }
        result
    }
}

impl<C: Connector> Tool for Ours<C> {
    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn new_thread(&'static self) -> Option<Box<dyn ToolThread>> {
        Some(Box::new(OurThread { tool: self, state: self.guarded(C::new_thread)? }))
    }

    fn arguments(&self, words: &[&CStr]) {
        self.guarded(|connector| connector.arguments(&tool_arguments(words)));
    }

    fn device_work(&self, work: &DeviceWork) {
        self.guarded(|connector| connector.device_work(work));
    }

    fn flush(&self) {
        self.guarded(C::flush);
    }

    fn views(&self) -> Option<Views> {
        self.guarded(C::views)?
    }

    fn finish(&self, finish: Finish) {
        self.guarded(|connector| connector.finish(finish));
    }
}

struct OurThread<C: Connector> {
    tool: &'static Ours<C>,
    state: C::Thread,
}

impl<C: Connector> ToolThread for OurThread<C> {
    fn admit(&mut self, kernel: &mut Kernel) -> Verdict {
        self.tool.guarded(|tool| tool.admit(&mut self.state, kernel)).unwrap_or(Verdict::Pass)
    }

    fn begin_kernel(&mut self, kernel: &Kernel) -> u64 {
        self.tool.guarded(|tool| tool.begin_kernel(&mut self.state, kernel)).unwrap_or(0)
    }

    fn end_kernel(&mut self, kind: Kind, token: u64) {
        self.tool.guarded(|tool| tool.end_kernel(&mut self.state, kind, token));
    }

    fn event(&mut self, event: &Event) -> u64 {
        let (thread, mut token) = (&mut self.state, 0);
        self.tool.guarded(|tool| match *event {
            Event::SkipKernel(kernel) => tool.skip_kernel(thread, kernel),
            Event::BeginFence(label, device) => token = tool.begin_fence(thread, label, device),
            Event::EndFence(token) => tool.end_fence(thread, token),
            Event::BeginMpi(call) => token = tool.begin_mpi(thread, call),
            Event::EndMpi(token) => tool.end_mpi(thread, token),
            Event::PushRegion(label) => tool.push_region(thread, label),
            Event::PopRegion => tool.pop_region(thread),
            Event::BeginCopy(copy) => tool.begin_copy(thread, copy),
            Event::EndCopy => tool.end_copy(thread),
            Event::Allocate(allocation) => tool.allocate(thread, allocation),
            Event::Deallocate(allocation) => tool.deallocate(thread, allocation),
            Event::Balance(allocation, balance) => tool.balance(thread, allocation, balance),
            Event::Section(action, section) => tool.section(thread, action, section),
            Event::Enter(kind, place) => tool.enter(thread, kind, place),
            Event::Leave(kind, place, sampled) => tool.leave(thread, kind, place, sampled),
            Event::Backdate(ticks) => tool.backdate(thread, ticks),
            Event::Mark(label) => tool.mark(thread, label),
            Event::DualView(view) => tool.dual_view(thread, view),
            Event::Metadata(key, value) => tool.metadata(thread, key, value),
            Event::LeaveThread => tool.leave_thread(thread),
            Event::ReuseThread => tool.reuse_thread(thread),
        });
        token
    }
}
