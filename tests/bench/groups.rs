//! The rows and their targets. A group is a file with a `rows` function, named here.

mod analysis;
mod chains;
mod device;
mod footprint;
mod gpu_vendors;
mod host;
mod host_vendors;
mod import;
mod lines;
mod merge;
mod mpi;
mod page;
mod snapshots;
mod start_up;
mod streams;
mod timers;

use crate::row::Row;

const GROUPS: &[fn() -> Vec<Row>] = &[
    timers::rows, // One a line, in the order printed.
    lines::rows,
    chains::rows,
    host::rows,
    streams::rows,
    device::rows,
    mpi::rows,
    gpu_vendors::rows,
    host_vendors::rows,
    footprint::rows,
    snapshots::rows,
    start_up::rows,
    analysis::rows,
    import::rows,
    merge::rows,
    page::rows,
];

pub fn rows() -> Vec<Row> {
    GROUPS.iter().flat_map(|rows| rows()).collect()
}
