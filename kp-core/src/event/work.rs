//! Work on a device, as a vendor's runtime tells of it some time after its launch.

use super::{Label, Place};

/// Device work can be filed in this many stages of a chain; a filter and a sampler make three.
pub const MAX_DEVICE_STAGES: usize = 3;

/// Where a thread was when it launched something. The default is nowhere.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub(crate) places: [Place; MAX_DEVICE_STAGES],
    pub(crate) owners: [Owner; MAX_DEVICE_STAGES],
    /// Whether that was inside one of Kokkos's device kernels, or its copies.
    pub(crate) in_kernel: bool,
    pub(crate) in_copy: bool,
    pub(crate) thread: usize,
    /// 0 if nothing needs it.
    pub(crate) ticks: u64,
}

impl Origin {
    /// If so, [`Work::name`] will not be looked at.
    pub fn has_label(&self) -> bool {
        self.in_kernel || self.in_copy
    }
}

/// What a place is to the work that was launched there.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Owner {
    /// It only holds the work, which needs an entry of its own: a library's kernel, say.
    #[default]
    Container,
    /// It is the kernel or copy that the work carries out.
    Launch,
    /// It holds a kernel that a filter has dropped.
    Filter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Kernel,
    Copy,
    Fill,
}

/// One operation that a device has finished.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    /// `None` if its launch was not seen.
    pub origin: Option<Origin>,
    /// For a node of a graph: where it was captured.
    pub captured: Option<Origin>,
    pub operation: Operation,
    /// The vendor's name for it.
    pub name: Label<'a>,
    pub queue: Queue,
    /// As [`crate::Clock::nanoseconds`] counts.
    pub start_ns: u64,
    pub end_ns: u64,
    pub bytes: u64,
}

/// A stream of one device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Queue {
    pub back_end: &'static str,
    pub device: u32,
    pub stream: u32,
}

/// Work as a tool hears of it, with its name in the profile.
#[derive(Clone, Copy)]
pub struct DeviceWork<'a> {
    pub work: &'a Work<'a>,
    pub label: Label<'a>,
    /// The thread that launched it, as [`crate::os::this_thread`] tells, and when, in nanoseconds.
    pub launch: Option<(usize, u64)>,
}
