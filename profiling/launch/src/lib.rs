//! What the libraries and the `kp` command must agree on: the tools, and which processes are one job.
#![forbid(unsafe_code)]

mod ancestors;
pub mod grouping;
pub mod ids;
mod job;
mod roll_call;
pub mod tools;

pub use job::Launch;
pub use roll_call::{RollCall, wait_until};
