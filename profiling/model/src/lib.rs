//! A Kokkos profile as data: the call tree, its names and columns, and the memory.
//!
//! One process gives a [`Profile`]. Any number of them add up to a [`Summary`], and every report
//! is a rendering of a summary.
#![forbid(unsafe_code)]

mod combine;
pub mod copy;
mod coverage;
mod demangle;
mod device;
mod functions;
pub mod history;
pub mod host;
mod kind;
mod last_state;
mod lengths;
mod machine;
pub mod memory;
mod module;
mod mpi;
mod names;
mod process;
pub mod source;
mod startup;
mod stats;
mod summary;
pub mod text;
mod tree;
mod view;

pub use demangle::{UNLABELLED, display_name};
pub use device::{DEVICE_SECONDS, DeviceMeans, DeviceTotals, DeviceUse, LAUNCH_SECONDS};
pub use functions::{Function, Functions};
pub use kind::Kind;
pub use last_state::{
    End, LAST_STATE_SOURCE, LastAllocation, LastEvent, LastState, SMALLER_ALLOCATIONS, Standstill,
};
pub use lengths::Lengths;
pub use machine::{Crowd, Machine, MachineTotals, Usage};
pub use module::{Module, base_name};
pub use mpi::{MpiTimes, RankTime};
pub use names::{NameId, Names, widen_hash};
pub use process::{Ending, FLAT_SOURCE, OpenSpan, Process, Profile, STACK_SOURCE};
pub use source::Source;
pub use startup::{Startup, StartupTotals};
pub use stats::{Stats, is_duration};
pub use summary::{Summary, Totals, Views};
pub use tree::{Children, MAX_DEPTH, Node, NodeId, Tree};
pub use view::{Spread, View};
