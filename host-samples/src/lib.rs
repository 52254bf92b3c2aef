//! Samples of what the host runs, with no signals. This library is no tool: with `KP_HOST_SAMPLES=1`
//! the first library of the list loads it.
//!
//! ```text
//! ring       Linux writes each thread's samples and switches to a ring of its own
//! unwind     the background thread walks each sample's stack, with the tables in `modules`
//! activity   and keeps a function and its caller
//! launcher   A thread that calls hooks tells in which place its ring has grown
//! worker     Any other thread's samples go to the kernel that ran at the time
//! ```

mod activity;
mod launcher;
mod memory;
mod modules;
mod process;
mod ring;
mod tally;
mod unwind;
mod worker;

use std::io;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use kp_core::{HostSampler, Place, Run, Sampling, StretchLog, lock, os};
use kp_profile::host::Host;
use kp_profile::{Functions, NodeId};

use self::process::Process;

kp_core::export_add_on!(dyn HostSampler, &Sampler);

struct Sampler;

impl HostSampler for Sampler {
    fn start(&self, run: &'static Run) -> Result<Box<dyn Sampling>, String> {
        let process = os::catch(|| Process::start(run)).ok_or("an internal error")?;
        Ok(Box::new(Guarded { run, process: Some(process.map_err(explain)?).into() }))
    }
}

fn explain(error: io::Error) -> String {
    let level = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap_or_default();
    let is_refused = matches!(error.raw_os_error(), Some(libc::EACCES | libc::EPERM));
    match level.trim().parse() {
        Ok(level @ 3..) if is_refused => format!(
            "kernel.perf_event_paranoid is {level}, which forbids perf events. To allow them, as \
             root: sysctl kernel.perf_event_paranoid=2"
        ),
        _ if is_refused => {
            "perf events are refused, as by a container's seccomp profile. To allow \
             them, start the container with --cap-add PERFMON"
                .into()
        }
        _ if error.kind() == io::ErrorKind::OutOfMemory => {
            "there is no locked memory left for perf events. Raise ulimit -l".into()
        }
        _ => format!("this system has no perf events that can be used: {error}"),
    }
}

/// A panic ends the sampling, and nothing else.
struct Guarded {
    run: &'static Run,
    process: Mutex<Option<Process>>,
}

impl Guarded {
    fn with<R>(&self, body: impl FnOnce(&mut Process) -> R) -> Option<R> {
        let mut process = lock(&self.process);
        let working = process.as_mut()?;
        let result = os::catch(|| body(working));
        if result.is_none() {
            *process = None;
            self.run.say_once("an internal error has cost the host samples".into());
        }
        result
    }
}

impl Sampling for Guarded {
    fn follow(&self, log: &mut dyn FnMut() -> &'static StretchLog) -> Option<&'static AtomicU64> {
        self.with(|process| process.follow(log)).flatten()
    }

    fn collect(&self) {
        self.with(Process::collect);
    }

    fn stop(&self) {
        self.with(Process::stop);
    }

    fn host(&self, id_of: &dyn Fn(Place) -> NodeId) -> Option<Host> {
        self.with(|process| process.host(id_of))
    }

    fn standing_stack(&self) -> Functions {
        self.with(|process| process.standing_stack()).unwrap_or_default()
    }
}
