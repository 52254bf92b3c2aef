//! Drives the tools of one process.
//!
//! ```text
//! spans (pair, fence) -> stages (gates, tools, recorders)      on the program's threads
//! background (flush, snapshot), then shutdown                  for the whole process
//! ```

mod background;
mod connector;
mod context;
mod device;
mod exclusion;
mod fences;
mod finish;
mod host_samples;
mod last_state;
mod layout;
mod mpi;
mod profiles;
mod runtime;
mod schedule;
mod sections;
mod shutdown;
mod sink;
mod spans;
mod stages;
mod tool;

pub use connector::{Connector, Fencing, Gating, Info, Merging, Role, Start, Verdict};
pub use device::{DeviceSink, DeviceSource, Occasion, Offer};
pub use fences::Fences;
pub use finish::Finish;
pub use host_samples::HostSampler;
pub use mpi::{MpiHooks, MpiSource};
pub use runtime::{Loaded, Runtime, Thread};
pub use tool::{Event, Ours, Tool, ToolThread, Traits};
