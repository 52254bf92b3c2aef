//! What Kokkos tells a tool.

mod device;
mod text;
mod work;

use std::cell::Cell;
use std::ffi::CStr;

pub use device::{Device, KOKKOS_3_4_INTERFACE};
use kp_profile::Kind;
pub use text::{Label, Space};
pub use work::{DeviceWork, Inside, MAX_DEVICE_STAGES, Operation, Origin, Owner, Queue, Work};

/// A set of kinds of span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Kinds(u16);

impl Kinds {
    pub const NONE: Kinds = Kinds(0);
    pub const KERNELS: Kinds =
        Kinds::NONE.with(&[Kind::For, Kind::Reduce, Kind::Scan, Kind::Single]);

    pub const fn with(self, kinds: &[Kind]) -> Kinds {
        match kinds {
            [] => self,
            [kind, rest @ ..] => Kinds(self.0 | 1 << *kind as u16).with(rest),
        }
    }

    pub fn union(self, other: Kinds) -> Kinds {
        Kinds(self.0 | other.0)
    }

    #[inline(always)]
    pub fn has(self, kind: Kind) -> bool {
        self.0 & 1 << kind as u16 != 0
    }
}

#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    pub kind: Kind,
    pub label: Label<'a>,
    pub device: Device,
    /// Whether the device is fenced around this call. If it is not, and the device is not the
    /// host, the time between begin and end is only that of the launch.
    pub fenced: bool,
    /// Whether this call stands for others that a sampler skipped.
    pub sampled: bool,
}

#[derive(Clone, Copy)]
pub struct Allocation<'a> {
    pub space: &'a Space,
    pub label: Label<'a>,
    pub address: usize,
    pub bytes: u64,
}

/// Both sides hold the size that Kokkos reports; [`kp_profile::copy`] says what that is worth.
#[derive(Clone, Copy)]
pub struct DeepCopy<'a> {
    pub destination: Allocation<'a>,
    pub source: Allocation<'a>,
}

impl DeepCopy<'_> {
    /// As a mirror of a host View is. Kokkos then copies nothing.
    #[inline(always)]
    pub fn is_onto_itself(&self) -> bool {
        let (to, from) = (&self.destination, &self.source);
        to.address == from.address && to.address != 0 && to.space.bytes() == from.space.bytes()
    }

    /// The source's space, or what stands for it if no data moves.
    pub fn origin(&self) -> String {
        let (label, space) = (self.source.label.text(), self.source.space.name());
        kp_profile::copy::origin(&label, &space, self.is_onto_itself()).into()
    }

    /// The name that reports show.
    pub fn name(&self) -> String {
        let (to, from) = (&self.destination, self.source.label.text());
        kp_profile::copy::name(&to.label.text(), &from, &self.origin(), &to.space.name())
    }
}

pub struct MpiCall {
    /// Such as `MPI_Allreduce`.
    pub name: &'static CStr,
    /// Whether it only asks if something has happened, as `MPI_Test` does.
    pub is_poll: bool,
}

#[derive(Clone, Copy)]
pub struct Section<'a> {
    /// Small, and used again once the section is destroyed.
    pub id: u32,
    pub label: Label<'a>,
    /// A word for this tool to keep with the section; 0 at first.
    pub token: &'a Cell<u64>,
    /// Known at a stop, if sections are recorded.
    pub place: Option<Place>,
}

/// A node of one thread's call tree. It is the same for the whole run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub(crate) tree: u32,
    pub(crate) node: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SectionAction {
    Create,
    Start,
    Stop,
    Destroy,
}

#[derive(Clone, Copy)]
pub struct DualView<'a> {
    pub action: DualViewAction,
    pub label: Label<'a>,
    pub address: usize,
    pub on_device: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DualViewAction {
    Sync,
    Modify,
}

/// The begin of a span.
#[derive(Clone, Copy)]
pub enum Begin<'a> {
    Kernel(&'a Kernel<'a>),
    Region(Label<'a>),
    Copy(&'a DeepCopy<'a>),
    Mpi(&'static MpiCall),
    /// A fence inside another is Kokkos's way of carrying out the outer one.
    Fence {
        label: Label<'a>,
        device: Device,
        is_inner: bool,
    },
}

impl Begin<'_> {
    #[inline(always)]
    pub fn kind(self) -> Kind {
        match self {
            Begin::Kernel(kernel) => kernel.kind,
            Begin::Region(_) => Kind::Region,
            Begin::Copy(_) => Kind::Copy,
            Begin::Mpi(_) => Kind::Mpi,
            Begin::Fence { .. } => Kind::Fence,
        }
    }
}
