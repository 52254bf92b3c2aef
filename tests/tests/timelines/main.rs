//! The timeline tools and `kp merge`, as Perfetto's trace processor and babeltrace2 read their output.

mod device;
mod events;
mod lttng;
mod merge;
mod mpi;
mod odd;
mod programs;
mod reader;
mod streaming;
