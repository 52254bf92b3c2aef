//! The Kokkos Tools interface, and what every connector shares.
//!
//! A tool implements [`Connector`] and calls [`export!`]. Each folder uses only those above it:
//!
//! ```text
//! os       the C library and the processor
//! event    what Kokkos tells
//! record   the call tree, its columns and the allocations
//! output   settings, messages and files
//! chain    spans, fences, stages and shutdown
//! kokkos   the C interface
//! ```

mod chain;
mod event;
#[doc(hidden)]
pub mod kokkos;
pub mod os;
pub mod output;
mod record;

pub use chain::{Connector, Fencing, Finish, Gating, Info, Merging, Role, Start, Verdict};
pub use chain::{DeviceSink, DeviceSource, HostSampler, MpiHooks, MpiSource, Occasion};
pub use event::{
    Allocation, DeepCopy, Device, DualView, DualViewAction, Kernel, Kinds, Label, MpiCall, Place,
    Section, SectionAction, Space,
};
pub use event::{DeviceWork, Operation, Origin, Queue, Work};
pub use kp_profile::{Ending, Kind, Views};
pub use os::{BriefLock, Clock, Library, lock};
pub use output::{Run, settings};
pub use record::{Balance, Column, LabelCache, Recording, Sampling, Stretch, StretchLog};
