//! The test rig: runs the built libraries under a scripted host, real Kokkos programs and real applications.
//! `tests/README.md` is its manual.

mod browser;
pub mod cluster;
mod compile;
mod consumers;
mod cupti;
mod exec;
mod gpu_trace;
mod host_log;
mod made_up;
pub mod model;
mod output;
mod paths;
mod play;
mod process;
mod recorded;
mod script;
mod spy;
mod sycl;
mod system;
mod tool;
mod values;

pub use browser::{Browser, browse};
pub use compile::{CSource, Kokkos, Program};
pub use consumers::{Nsys, NvtxEvent, NvtxKind, Roctx};
pub use cupti::Cupti;
pub use exec::{Exec, Mpi};
pub use gpu_trace::{GpuTrace, OpenRange};
pub use host_log::HostLog;
pub use made_up::MadeUp;
pub use output::Output;
pub use paths::{
    built_dir, component, connectors, example, library, library_file, project_dir, sample,
    tests_dir,
};
pub use play::Play;
pub use process::{Running, wait_until};
pub use recorded::Recorded;
pub use script::Script;
pub use spy::{Event, Spy, SpyLog};
pub use sycl::Sycl;
pub use system::lock as lock_file;
pub use tool::Tool;
pub use values::{Device, Kind, Label, Number, View};
