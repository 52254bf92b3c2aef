//! The CSV files of rocprofv3.

mod added;
mod calls;
mod columns;
mod counters;
mod files;
mod kernels;
mod origin;
mod process;
mod record;
mod table;

pub use files::{ProcessFiles, is_trace, is_wanted, processes};
pub use process::import;
