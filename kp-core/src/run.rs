//! What all the tools of a process share: its identity, its clock, and their one voice.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use kp_launch::Launch;
use kp_profile::Process;

use crate::fences::Fences;
use crate::output::{Folder, say};
use crate::sections::Sections;
use crate::settings::{self, Setting, Value};
use crate::sys::process;
use crate::{Clock, Label, Moment, lock};

/// A program that declares more keys than this is using them as a log.
const MAX_METADATA_KEYS: usize = 10_000;

pub struct Run {
    pub clock: Clock,
    pub launch: Launch,
    pub interface_version: u64,
    /// The part of a profile's description that never changes.
    pub process: Process,
    pub(crate) fences: Fences,
    pub(crate) sections: Mutex<Sections>,
    pub(crate) folder: Folder,
    metadata: Mutex<BTreeMap<String, String>>,
    said: Mutex<BTreeSet<String>>,
    warnings: Mutex<BTreeMap<&'static str, u64>>,
    over: AtomicBool,
}

impl Run {
    pub(crate) fn start(interface_version: u64) -> &'static Run {
        let launch = Launch::from_environment();
        let complain = |message| _ = launch.is_first().then(|| say(message));
        let (clock, started) = (Clock::start(), SystemTime::now());
        let given_id = settings::RUN_ID.read(complain);
        let process = Process {
            id: format!(
                "{:012x}",
                RandomState::new().hash_one((started, std::process::id())) >> 16
            ),
            run_id: given_id.clone().or_else(|| launch.job_id.clone()),
            host: process::host_name(),
            pid: std::process::id(),
            rank: launch.rank,
            ranks: launch.ranks,
            command: process::command_line(),
            started_unix_seconds: started
                .duration_since(UNIX_EPOCH)
                .map_or(0.0, |t| t.as_secs_f64()),
            ..Process::default()
        };
        Box::leak(Box::new(Run {
            clock,
            interface_version,
            fences: Fences::new(settings::GLOBAL_FENCES.read(complain)),
            sections: Mutex::default(),
            folder: Folder::new(
                settings::OUTPUT_DIR.read(complain),
                &process.id,
                given_id.as_deref(),
            ),
            metadata: Mutex::default(),
            said: Mutex::default(),
            warnings: Mutex::default(),
            over: false.into(),
            process,
            launch,
        }))
    }

    pub fn command(&self) -> &[String] {
        &self.process.command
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
        self.fences.setting
    }

    /// Says a line on stderr, unless a tool has said the same one before.
    pub fn say_once(&self, message: String) {
        if lock(&self.said).insert(message.clone()) {
            self.say(&message);
        }
    }

    /// The same, for what holds on every rank: only the first one says it.
    pub fn advise(&self, message: String) {
        if self.launch.is_first() && lock(&self.said).insert(message.clone()) {
            say(message);
        }
    }

    /// Says the first warning on a topic; the rest are counted, for a line at the end.
    #[cold]
    pub fn warn(&self, topic: &'static str, message: impl FnOnce() -> String) {
        let count = *lock(&self.warnings).entry(topic).and_modify(|count| *count += 1).or_insert(1);
        if count == 1 {
            self.say(&format!("warning: {}", message()));
        }
    }

    pub(crate) fn report_repeated_warnings(&self) {
        for (topic, count) in lock(&self.warnings).iter().filter(|(_, count)| **count > 1) {
            self.say(&format!("warning: {topic}: {count} times in all"));
        }
    }

    fn say(&self, message: &str) {
        match self.launch.rank.filter(|_| self.launch.has_several_ranks()) {
            Some(rank) => say(format_args!("rank {rank}: {message}")),
            None => say(message),
        }
    }

    pub(crate) fn declare(&self, key: Label, value: Label) {
        let (mut metadata, key) = (lock(&self.metadata), key.text());
        if metadata.len() < MAX_METADATA_KEYS || metadata.contains_key(&*key) {
            metadata.insert(key.into_owned(), value.text().into_owned());
        } else {
            self.warn("too much metadata", || {
                format!("only {MAX_METADATA_KEYS} metadata keys are kept")
            });
        }
    }

    /// Fills in all that a tool does not know itself.
    pub(crate) fn describe(&self, process: &mut Process, now: &Moment) {
        let (fences, missed_fences) = if process.untimed { (0, 0) } else { self.fences.counts() };
        *process = Process {
            metadata: lock(&self.metadata).clone(),
            seconds: now.seconds,
            high_water_kb: now.high_water_kb,
            fences,
            missed_fences,
            untimed: process.untimed,
            open: std::mem::take(&mut process.open),
            ..self.process.clone()
        };
    }

    /// Whether a profile stays on disk after a clean end.
    pub(crate) fn keeps_profiles(&self) -> bool {
        self.folder.was_chosen() || self.launch.has_several_ranks()
    }

    pub(crate) fn end(&self) {
        self.over.store(true, Ordering::SeqCst);
    }

    pub(crate) fn is_over(&self) -> bool {
        self.over.load(Ordering::SeqCst)
    }
}
