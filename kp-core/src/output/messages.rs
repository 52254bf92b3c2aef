//! The one voice of a process's tools, on stderr.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::io::Write;
use std::sync::Mutex;

use super::Run;
use crate::os::streams::Descriptor;
use crate::os::{lock, without_write_signals};

#[derive(Default)]
pub struct Messages {
    said: Mutex<BTreeSet<String>>,
    warnings: Mutex<BTreeMap<&'static str, u64>>,
}

/// One line, in one write.
pub fn say(message: impl Display) {
    let line = format!("KokkosP: {}\n", kp_profile::text::printable(&message.to_string()));
    say_as_it_is(&line);
}

/// Allocates nothing.
pub fn say_as_it_is(line: &str) {
    let _ = without_write_signals(|| { Descriptor::STDERR }.write_all(line.as_bytes()));
}

impl Run {
    /// Says a line on stderr, unless a tool has said the same one before.
    pub fn say_once(&self, message: String) {
        if lock(&self.messages.said).insert(message.clone()) {
            self.say(&message);
        }
    }

    /// The same, for what holds on every rank: only the first one says it.
    pub fn advise(&self, message: String) {
        if self.launch.is_first() && lock(&self.messages.said).insert(message.clone()) {
            say(message);
        }
    }

    /// Says the first warning on a topic; the rest are counted, for a line at the end.
    #[cold]
    pub fn warn(&self, topic: &'static str, message: impl FnOnce() -> String) {
        let count = *lock(&self.messages.warnings)
            .entry(topic)
            .and_modify(|count| *count += 1)
            .or_insert(1);
        if count == 1 {
            self.say(&format!("warning: {}", message()));
        }
    }

    pub(crate) fn report_repeated_warnings(&self) {
        for (topic, count) in lock(&self.messages.warnings).iter().filter(|(_, count)| **count > 1)
        {
            self.say(&format!("warning: {topic}: {count} times in all"));
        }
    }

    fn say(&self, message: &str) {
        match self.launch.rank.filter(|_| self.launch.has_several_ranks()) {
            Some(rank) => say(format_args!("rank {rank}: {message}")),
            None => say(message),
        }
    }
}
