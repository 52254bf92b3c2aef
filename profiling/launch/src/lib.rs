//! What the libraries and the `kp` command must agree on before a program runs.
#![forbid(unsafe_code)]

mod job;
pub mod tools;

pub use job::Launch;
