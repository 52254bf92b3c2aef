//! When the run starts and ends. Its users are the copies of Kokkos in the process, and a driver:
//! the Python module `kp`, whose regions may come before Kokkos starts and after it ends.
//!
//! ```text
//! import kp   first region   Kokkos::initialize   Kokkos::finalize   Python exits
//!                            |------- any run --------|
//!                  |------- one whose tools need nothing of the program's -------|
//! ```

use std::ptr::{from_ref, null_mut};
use std::sync::Mutex;
use std::sync::atomic::Ordering;

use kp_launch::Launch;

use super::head::{ENTRY, RUNTIME, THREADS, runtime, take_runtime};
use super::{list, load};
use crate::chain::Runtime;
use crate::os::{guard, lock};
use crate::output::settings::MPI;
use crate::output::{say, say_as_it_is};

/// These bind to no library that the program brings, such as its MPI, OpenMP or GPU runtime. Any
/// other tool could find that missing before Kokkos starts, or shut down after it ends.
const SELF_CONTAINED: [&str; 12] = [
    "space_time_stack",
    "kernel_timer",
    kp_launch::tools::JSON_TIMER,
    "memory_events",
    "memory_usage",
    "hwm",
    "kernel_filter",
    "kokkos_sampler",
    "kernel_logger",
    "perfetto_connector",
    "chrome_tracing",
    "nvtx_connector",
];

struct Users {
    /// Inits less finalizes: a process may hold several copies of Kokkos.
    kokkos: usize,
    has_driver: bool,
    /// A driver may start only the first run of a process.
    was_started: bool,
}

static USERS: Mutex<Users> = Mutex::new(Users { kokkos: 0, has_driver: false, was_started: false });

fn start(load_seq: usize, interface_version: u64, is_early: bool) {
    let Some(own) = ENTRY.get() else { return };
    let load = |run, fences| load::start_tools(own, load_seq, run, fences, is_early);
    let started = Runtime::start(&THREADS, interface_version, is_early, load);
    RUNTIME.store(started.map_or(null_mut(), |it| from_ref(it).cast_mut()), Ordering::Release);
}

pub fn kokkos_starts(load_seq: usize, interface_version: u64) {
    let mut users = lock(&USERS);
    (users.kokkos, users.was_started) = (users.kokkos + 1, true);
    match runtime() {
        Some(runtime) => runtime.meet_kokkos(interface_version),
        None if users.kokkos == 1 => start(load_seq, interface_version, false),
        None => {}
    }
}

pub fn kokkos_ends(runtime: &'static Runtime) {
    let mut users = lock(&USERS);
    users.kokkos = users.kokkos.saturating_sub(1);
    if users.kokkos == 0 && users.has_driver && runtime.can_outlast_kokkos(&SELF_CONTAINED) {
        runtime.fences().hand_back();
    } else if users.kokkos == 0 {
        take_runtime().inspect(|runtime| runtime.finalize());
    }
    // Finalize does not say which copy of Kokkos calls it, so no fence is safe any more.
    runtime.fences().forget_functions();
}

pub fn driver_joins() {
    lock(&USERS).has_driver = true;
}

/// Whether a region may yet start the run. It never waits for a thread that starts or ends one.
pub fn may_start_early() -> bool {
    USERS.try_lock().is_ok_and(|users| users.has_driver && !users.was_started)
}

pub fn start_early() {
    let mut users = lock(&USERS);
    if std::mem::replace(&mut users.was_started, true) {
        return;
    }
    let version = list::likely_interface_version();
    let merges = (MPI.read(drop) == Some(true)).then(|| MPI.about.name.to_owned());
    match merges.or_else(|| load::first_tool_outside(&SELF_CONTAINED, version)) {
        None => start(0, version, true),
        Some(cause) if Launch::from_environment().is_first() => say(format_args!(
            "with {cause}, kp.region counts only between Kokkos's initialize and finalize."
        )),
        Some(_) => {}
    }
}

pub fn driver_leaves() {
    let mut users = lock(&USERS);
    if std::mem::take(&mut users.has_driver) && users.kokkos == 0 {
        take_runtime().inspect(|runtime| runtime.finalize_alone());
    }
}

/// In a forked child. Returns whether the parent had no tools running, so that it may start its own.
pub fn restart_after_fork() -> bool {
    let Ok(mut users) = USERS.try_lock() else { return false };
    // The child need not run the parent's exit handlers, so its driver must join again.
    (users.has_driver, users.was_started) = (false, false);
    users.kokkos == 0 && runtime().is_none()
}

/// Kokkos starts in a child that would have been profiled, had its parent had no regions.
pub fn explain_lost_child() {
    if guard::is_forked_child() && USERS.try_lock().is_ok_and(|users| users.kokkos == 0) {
        say_as_it_is(
            "KokkosP: this process is not profiled: it was forked after a kp.region had started \
             the tools. Use multiprocessing's start method \"spawn\".\n",
        );
    }
}
