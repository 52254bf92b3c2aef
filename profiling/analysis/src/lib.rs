//! What a profile means to a person. Only the `kp` command links this.
#![forbid(unsafe_code)]

pub mod counters;
pub mod diff;
pub mod findings;
pub mod headline;
pub mod host;
mod labels;
pub mod machine;
pub mod scaling;
pub mod setup;
pub mod shorten;
pub mod sources;
pub mod startup;
pub mod steps;
pub mod terminal;
pub mod waiting;
