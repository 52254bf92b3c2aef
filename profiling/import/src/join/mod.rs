//! Ties the work of a GPU to the ranges that launched it, whichever profiler recorded them.
//!
//! ```text
//! ranges       [ region  [ kernel      ]  ]                       by thread
//! API calls                 [ launch ]                            same thread, correlation id 7
//! GPU                                          [ dispatch ]       any time later, id 7
//! ```

mod call_tree;
mod places;
mod timeline;

pub use call_tree::{Builder, host_tree};
use kp_profile::{NameId, NodeId};
pub use places::{Places, StreamId};
pub use timeline::{Launch, Timeline};

/// One piece of work on a GPU.
#[derive(Clone, Copy)]
pub struct Dispatch {
    pub work: Work,
    pub launch: Launch,
    pub place: NodeId,
    pub stream: StreamId,
    pub gpu_name: NameId,
    pub nanoseconds: u64,
    /// Of a copy.
    pub bytes: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Kernel,
    /// A graph or a kernel in one. The ranges around its launch are not those of its kernels.
    Graph,
    Memset,
    Copy,
}
