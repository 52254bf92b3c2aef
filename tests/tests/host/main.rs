//! All that the tools share with their host, and every way that a write can fail.

mod exceptions;
mod exits;
mod files;
mod resources;

use kp_tests::{CSource, Exec, Tool};

const TIMER: &str = "kernel_timer";
const STACK: &str = "space_time_stack";

/// A list that has `programs/unruly_tool.cpp` in the place of `unruly`.
fn with_unruly(list: &str, wish: &str) -> Tool {
    let library = CSource::new("programs/unruly_tool.cpp").flag("-lstdc++").library("libunruly.so");
    Tool::new(list.replace("unruly", library.to_str().unwrap())).env("UNRULY", wish)
}

fn on_bad_disk(tool: Tool) -> Tool {
    tool.env("LD_PRELOAD", CSource::new("programs/bad_disk.c").library("libbad_disk.so"))
}

fn with_limit(limit: &str, program: impl Into<Exec>) -> Exec {
    Exec::new("bash").args(["-c", &format!("ulimit {limit}; exec \"$@\""), "bash"]).then(program)
}
