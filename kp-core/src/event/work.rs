//! Work on a device, as a vendor's runtime tells of it some time after its launch.

use super::{Label, Place};

/// Device work can be filed in this many stages of a chain; a filter and a sampler make three.
pub const MAX_DEVICE_STAGES: usize = 3;

/// Where a thread was when it launched something. The default says that this is not known. It has
/// no padding, and is never in an `Option`, so that it is copied in whole words.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub(crate) places: [Place; MAX_DEVICE_STAGES],
    pub(crate) owners: [Owner; MAX_DEVICE_STAGES],
    pub(crate) inside: Inside,
    /// Both are 0 if nothing needs them.
    pub(crate) thread: usize,
    pub(crate) ticks: u64,
}

impl Origin {
    /// If so, [`Work::name`] will not be looked at.
    #[inline]
    pub fn has_label(&self) -> bool {
        matches!(self.inside, Inside::DeviceKernel | Inside::Copy)
    }

    #[inline]
    pub(crate) fn known(&self) -> Option<&Origin> {
        (self.inside != Inside::Unknown).then_some(self)
    }
}

/// The innermost span at a launch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u16)]
pub enum Inside {
    #[default]
    Unknown,
    DeviceKernel,
    Copy,
    Other,
}

/// What a place is to the work that was launched there.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u16)]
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
    pub origin: Origin,
    /// For a node of a graph: where it was captured.
    pub captured: Origin,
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
