//! Profiles as files and as text for scripts. Each format is read and written in one place.
#![forbid(unsafe_code)]

pub mod kprof;
pub mod last_state;
pub mod notes;
pub mod spreadsheet;
pub mod standstill;
pub mod upstream;
