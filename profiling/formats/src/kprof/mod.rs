//! The `.kprof` file: one profile as JSON. `dev/formats.md` describes it.

mod read;
mod write;

use std::borrow::Cow;

use kp_profile::source::CallStacks;
use kp_profile::{NodeId, Process, Source};
pub use read::read;
use serde::{Deserialize, Serialize};
pub use write::{Part, Row, write};

pub const EXTENSION: &str = "kprof";
const VERSION: u32 = 2;

/// The names and units of the columns that hold a [`kp_profile::Stats`].
const STATS: [(&str, &str); 6] = [
    ("calls", "count"),
    ("seconds", "s"),
    ("seconds_squared", "s^2"),
    ("min_seconds", "s"),
    ("max_seconds", "s"),
    ("bytes", "B"),
];

#[derive(Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// Empty if it is not known.
    pub unit: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Sources<'a> {
    pub places: Vec<(NodeId, Source)>,
    /// These replace those of the parts before.
    #[serde(default)]
    pub call_stacks: Cow<'a, CallStacks>,
}

impl Sources<'_> {
    fn is_empty(&self) -> bool {
        self.places.is_empty() && self.call_stacks.stacks.is_empty()
    }
}

pub(crate) fn json_text(bytes: &[u8]) -> Result<&str, &'static str> {
    let text = str::from_utf8(bytes).map_err(|_| "not a profile: it is not UTF-8 text")?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// The fields of a [`Process`] that tell which process, run and tool a profile is of.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Identity {
    pub id: String,
    pub run_id: Option<String>,
    pub launch_id: Option<String>,
    pub command: Vec<String>,
    pub tool: String,
    pub host: String,
    pub pid: u32,
    pub rank: Option<u32>,
    pub ranks: Option<u32>,
    pub started_unix_seconds: f64,
    pub seconds: f64,
    pub untimed: bool,
}

impl From<Process> for Identity {
    fn from(process: Process) -> Identity {
        let Process { id, run_id, tool, host, pid, rank, ranks, .. } = process;
        let Process { started_unix_seconds, seconds, untimed, launch_id, command, .. } = process;
        Identity {
            id,
            run_id,
            launch_id,
            command,
            tool,
            host,
            pid,
            rank,
            ranks,
            started_unix_seconds,
            seconds,
            untimed,
        }
    }
}

/// A short cut for a file that starts as [`write`] starts it. For any other, use [`read`].
pub fn read_identity(start_of_file: &[u8]) -> Option<Identity> {
    let lead = |version| format!("{{\"kprof\":{version},\"process\":");
    let rest = (1..=VERSION).find_map(|it| start_of_file.strip_prefix(lead(it).as_bytes()))?;
    Identity::deserialize(&mut serde_json::Deserializer::from_slice(rest)).ok()
}
