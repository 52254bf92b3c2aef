//! What all the tools of a process share: its identity, clock, settings, messages and folder.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use kp_launch::Launch;
use kp_profile::{Process, Startup};

use super::folder::Folder;
use super::messages::{Messages, say};
use super::settings::{self, Setting, Value};
use crate::os::lasting::lasting;
use crate::os::{Clock, process};

pub struct Run {
    pub clock: Clock,
    pub launch: Launch,
    /// A guess, if the run has started before Kokkos.
    pub interface_version: u64,
    /// The part of a profile's description that never changes.
    pub process: Process,
    /// The seconds into the run at which Kokkos started, and its version of the interface.
    kokkos: OnceLock<(f64, u64)>,
    global_fences: Option<bool>,
    tools: boxcar::Vec<&'static str>,
    left_out_nanoseconds: AtomicU64,
    pub(super) folder: Folder,
    pub(super) messages: Messages,
}

impl Run {
    pub(crate) fn start(interface_version: u64, is_early: bool) -> &'static Run {
        let launch = Launch::from_environment();
        let complain = |message| _ = launch.is_first().then(|| say(message));
        let (clock, started) = (Clock::start(), SystemTime::now());
        let given_id = settings::RUN_ID.read(complain);
        let run_id = given_id.clone().or_else(|| launch.job_id.clone());
        let process = Process {
            id: kp_launch::ids::new_process_id(run_id.as_deref()),
            run_id,
            launch_id: launch.id.clone(),
            host: process::host_name(),
            pid: std::process::id(),
            rank: launch.rank,
            ranks: launch.ranks,
            command: process::command_line(),
            interface_version: Some(interface_version),
            started_unix_seconds: started
                .duration_since(UNIX_EPOCH)
                .map_or(0.0, |t| t.as_secs_f64()),
            startup: process::age_seconds()
                .map(|unprofiled_seconds| Startup { unprofiled_seconds, kokkos_seconds: None }),
            ..Process::default()
        };
        let chosen = settings::OUTPUT_DIR.read(complain);
        let folder = Folder::new(chosen, &process.id, given_id.as_deref());
        let (global_fences, messages) =
            (settings::GLOBAL_FENCES.read(complain), Messages::default());
        lasting(Box::new(Run {
            clock,
            launch,
            interface_version,
            process,
            kokkos: if is_early { OnceLock::new() } else { (0.0, interface_version).into() },
            global_fences,
            tools: boxcar::Vec::new(),
            left_out_nanoseconds: 0.into(),
            folder,
            messages,
        }))
    }

    /// Only the first copy of Kokkos counts.
    pub(crate) fn meet_kokkos(&self, interface_version: u64) {
        let seconds = self.clock.nanoseconds() as f64 * 1e-9 - self.left_out_seconds();
        let _ = self.kokkos.set((seconds.max(0.0), interface_version));
    }

    /// [`Run::process`], with what Kokkos has told by now.
    pub(crate) fn description(&self) -> Process {
        let (kokkos_seconds, version) = self.kokkos.get().copied().unzip();
        Process {
            interface_version: version.or(self.process.interface_version),
            startup: self.process.startup.map(|it| Startup { kokkos_seconds, ..it }),
            ..self.process.clone()
        }
    }

    pub fn command(&self) -> &[String] {
        &self.process.command
    }

    pub(crate) fn add_tool(&self, name: &'static str) {
        self.tools.push(name);
    }

    /// Whether this tool of ours runs. All have started before the first thread is made.
    pub fn has_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|(_, tool)| *tool == name)
    }

    /// For the tools' own start-up, which is no part of the program's time.
    pub(crate) fn leaving_out<R>(&self, body: impl FnOnce() -> R) -> R {
        let (began, result) = (self.clock.nanoseconds(), body());
        self.left_out_nanoseconds.fetch_add(self.clock.nanoseconds() - began, Ordering::Relaxed);
        result
    }

    pub(crate) fn left_out_seconds(&self) -> f64 {
        self.left_out_nanoseconds.load(Ordering::Relaxed) as f64 * 1e-9
    }

    /// The value of a setting, or its default. `None` if it has neither.
    pub fn setting<T: Value>(&self, setting: &Setting<T>) -> Option<T> {
        setting.read(|message| self.advise(message))
    }

    pub fn is_on(&self, setting: &Setting<bool>) -> bool {
        self.setting(setting) == Some(true)
    }

    /// `KOKKOS_TOOLS_GLOBALFENCES`.
    pub fn global_fences(&self) -> Option<bool> {
        self.global_fences
    }

    /// Whether a profile stays on disk after a clean end.
    pub(crate) fn keeps_profiles(&self) -> bool {
        self.folder.was_chosen() || self.launch.has_several_ranks()
    }
}
