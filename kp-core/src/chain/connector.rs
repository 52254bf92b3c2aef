//! What a tool implements.

use kp_profile::{Kind, Views};

use super::Finish;
use crate::event::{
    Allocation, DeepCopy, Device, DeviceWork, DualView, Kernel, Kinds, Label, MpiCall, Place,
    Section, SectionAction,
};
use crate::output::Run;
use crate::output::settings::About;
use crate::record::{Balance, Column, Recording};

pub struct Info {
    /// The `NAME` of `libkp_NAME.so`.
    pub name: &'static str,
    /// One sentence for `--kokkos-tools-help`.
    pub about: &'static str,
    pub role: Role,
    pub settings: &'static [About],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Decides which kernels the tools to its right see; it gets `admit` in place of kernels.
    Gate,
    Observer,
    /// Reads the clock but also writes as it goes, so it runs between observers and timers.
    Tracer,
    /// Measures time, so it runs innermost: no other tool's cost lands in its figures.
    Timer,
    /// Hears no event, and so costs nothing: it reports what its [`Connector::recording`] asks for.
    View,
}

/// When the ranks' summaries are added up over the program's MPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merging {
    Never,
    /// With `KP_MPI=1`.
    IfAsked,
    Always,
}

/// The events at whose edges a tool needs the device's work to be finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fencing {
    pub kernels: bool,
    pub regions: bool,
    pub sections: bool,
    pub copies: bool,
}

impl Fencing {
    pub const NONE: Fencing =
        Fencing { kernels: false, regions: false, sections: false, copies: false };
    pub const KERNELS: Fencing = Fencing { kernels: true, ..Fencing::NONE };
    pub const ALL: Fencing = Fencing { kernels: true, regions: true, sections: true, copies: true };

    pub(crate) fn union(self, other: Fencing) -> Fencing {
        Fencing {
            kernels: self.kernels | other.kernels,
            regions: self.regions | other.regions,
            sections: self.sections | other.sections,
            copies: self.copies | other.copies,
        }
    }
}

/// A gate's answer for one kernel call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    /// Pass, as a fair sample of the calls that are skipped.
    Sample,
    /// Later tools only count the call.
    Skip,
    /// Later tools never hear of the call.
    Drop,
}

/// What gates do to the kernels that a tool sees.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gating {
    pub filtered: bool,
    pub sampled_percent: Option<f64>,
}

impl Gating {
    pub(crate) fn then(self, later: Gating) -> Gating {
        let sampled_percent = self.sampled_percent.or(later.sampled_percent);
        Gating { filtered: self.filtered || later.filtered, sampled_percent }
    }
}

/// What a tool knows when it starts.
#[derive(Clone, Copy)]
pub struct Start {
    pub run: &'static Run,
    /// The tool's place in the list of libraries.
    pub load_seq: usize,
    /// What the gates to its left do.
    pub gating: Gating,
    /// Whether device times were asked for, and the process has a runtime that may give them.
    pub device_times: bool,
}

/// A Kokkos tool. Every hook does nothing unless it is overridden.
///
/// Events arrive well formed: each begin gets one end, on the same thread, which brings back the
/// token that the begin returned. That holds also if the program throws, or leaves a span open. The
/// finish may find other threads inside a span. No hook is re-entered. A panic turns the tool off.
#[allow(unused_variables)]
pub trait Connector: Sized + Send + Sync + 'static {
    const INFO: Info;

    /// The spans whose ends must nest. If one ends around a span that is still open, this tool
    /// hears of it once that has ended too.
    const NESTED: Kinds = Kinds::NONE;

    const MERGING: Merging = Merging::IfAsked;

    /// Whether times from the device's own clock serve the tool in place of its fences. Its profile
    /// then gets them as a column.
    const DEVICE_TIMES: bool = false;

    /// Whether the tool takes the program's MPI calls, with `KP_MPI_TIMES=1`. If it records times,
    /// its profile then has theirs.
    const MPI_CALLS: bool = false;

    /// Whether the tool needs [`Connector::flush`] while the program runs, which takes a thread.
    const FLUSHES: bool = false;

    /// Whether a hook may call a vendor, or do I/O other than through [`Run`] and a stream. The thread
    /// is then kept from being cancelled in it, for a few nanoseconds an event.
    const CALLS_OUT: bool = true;

    /// State that only one thread touches. When its thread ends, it waits for the next new one, so
    /// that short-lived threads cost no memory. Only that of the finalizing thread is ever dropped.
    type Thread: Send + 'static;

    /// `None` leaves the tool out of the run; say why first.
    fn start(start: &Start) -> Option<Self>;

    fn new_thread(&self) -> Self::Thread;

    /// The thread ends before the run does. Called on that thread, after its last event.
    fn leave_thread(&self, thread: &mut Self::Thread) {}

    /// A new thread takes over the state of one that has ended.
    fn reuse_thread(&self, thread: &mut Self::Thread) {}

    fn fencing(&self) -> Fencing {
        Fencing::NONE
    }

    /// What the head is to record for this tool.
    fn recording(&self) -> Recording {
        Recording::NONE
    }

    /// The tool's own measurements, which its profile gets as further columns.
    fn columns(&self) -> &[Column] {
        &[]
    }

    /// For a gate: what it does to the tools to its right.
    fn gating(&self) -> Gating {
        Gating::default()
    }

    /// The words of `--kokkos-tools-args`, which all tools of a chain share.
    fn arguments(&self, words: &[String]) {}

    /// For a gate. One that has a copy of the label puts it in the kernel with [`Label::lasting`],
    /// which spares each later tool a comparison.
    fn admit(&self, thread: &mut Self::Thread, kernel: &mut Kernel) -> Verdict {
        Verdict::Pass
    }

    fn begin_kernel(&self, thread: &mut Self::Thread, kernel: &Kernel) -> u64 {
        0
    }
    fn end_kernel(&self, thread: &mut Self::Thread, kind: Kind, token: u64) {}

    /// A call that a sampler left out.
    fn skip_kernel(&self, thread: &mut Self::Thread, kernel: &Kernel) {}

    /// The program's own fences; those that tools cause are hidden.
    fn begin_fence(&self, thread: &mut Self::Thread, label: Label, device: Device) -> u64 {
        0
    }
    fn end_fence(&self, thread: &mut Self::Thread, token: u64) {}

    /// With [`Connector::MPI_CALLS`]. A call inside another is left out.
    fn begin_mpi(&self, thread: &mut Self::Thread, call: &'static MpiCall) -> u64 {
        0
    }
    fn end_mpi(&self, thread: &mut Self::Thread, token: u64) {}

    fn push_region(&self, thread: &mut Self::Thread, label: Label) {}
    fn pop_region(&self, thread: &mut Self::Thread) {}

    fn begin_copy(&self, thread: &mut Self::Thread, copy: &DeepCopy) {}
    fn end_copy(&self, thread: &mut Self::Thread) {}

    fn allocate(&self, thread: &mut Self::Thread, allocation: &Allocation) {}
    fn deallocate(&self, thread: &mut Self::Thread, allocation: &Allocation) {}

    /// After each allocation and free, if the recording asks for it, in the order of the changes.
    fn balance(&self, thread: &mut Self::Thread, allocation: &Allocation, balance: Balance) {}

    /// Starts and stops alternate, but may come on different threads.
    fn section(&self, thread: &mut Self::Thread, action: SectionAction, section: &Section) {}

    /// For a tool with columns: a span of its recording is about to be timed at this place.
    fn enter(&self, thread: &mut Self::Thread, kind: Kind, place: Place) {}
    /// It has ended just now. A span that threw, or ended on another thread, never leaves.
    fn leave(&self, thread: &mut Self::Thread, kind: Kind, place: Place, sampled: bool) {}

    /// The end that comes next took place earlier, at this reading of the clock.
    fn backdate(&self, thread: &mut Self::Thread, ticks: u64) {}

    fn mark(&self, thread: &mut Self::Thread, label: Label) {}
    fn dual_view(&self, thread: &mut Self::Thread, view: &DualView) {}
    fn metadata(&self, thread: &mut Self::Thread, key: Label, value: Label) {}

    /// With [`Connector::DEVICE_TIMES`]: work that a device has finished. It comes late, in no
    /// order, and on any thread, but on one at a time.
    fn device_work(&self, work: &DeviceWork) {}

    /// Called before `finish`, and with [`Connector::FLUSHES`] twice a second on a background thread.
    fn flush(&self) {}

    /// The views of its profile that the tool wants at the finish, if any.
    fn views(&self) -> Option<Views> {
        None
    }

    /// Called once. After [`kp_profile::Ending::Exited`], other libraries may already be shut down,
    /// and this may be the background thread.
    fn finish(&self, finish: Finish) {}
}
