//! The `.kprof` file: one [`Profile`] as a versioned JSON document.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use kp_profile::is_duration;
use kp_profile::memory::Memory;
use kp_profile::{Names, Process, Profile, Tree};

pub const EXTENSION: &str = "kprof";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Document<P, N, T, M> {
    kprof: u32,
    process: P,
    names: N,
    tree: T,
    memory: M,
}

#[derive(Deserialize)]
struct Version {
    kprof: u32,
}

pub fn write(out: &mut impl Write, profile: &Profile) -> io::Result<()> {
    let Profile { process, names, tree, memory } = profile;
    serde_json::to_writer(&mut *out, &Document { kprof: VERSION, process, names, tree, memory })?;
    out.write_all(b"\n")
}

/// The error says what is wrong; the caller adds the name of the file.
pub fn read(bytes: &[u8]) -> Result<Profile, String> {
    let text = json_text(bytes)?;
    let document: Document<Process, Names, Tree, Memory> = match serde_json::from_str(text) {
        Ok(document) => document,
        Err(error) if error.is_eof() => return Err("the profile is empty or cut short".into()),
        Err(error) => {
            // A later layout need not parse as this one does.
            if let Ok(Version { kprof }) = serde_json::from_str(text) {
                check_version(kprof)?;
            }
            return Err(format!("not a profile: {error}"));
        }
    };
    let Document { kprof, process, names, tree, memory } = document;
    check_version(kprof)?;
    if !is_duration(process.seconds) {
        return Err(format!("the run time is impossible: {} s", process.seconds));
    }
    tree.check(&names)?;
    memory.check(&tree, &names)?;
    Ok(Profile { process, names, tree, memory })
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
        let Process { started_unix_seconds, seconds, untimed, .. } = process;
        Identity {
            id,
            run_id,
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
    let lead = format!("{{\"kprof\":{VERSION},\"process\":");
    let rest = start_of_file.strip_prefix(lead.as_bytes())?;
    Identity::deserialize(&mut serde_json::Deserializer::from_slice(rest)).ok()
}

fn check_version(found: u32) -> Result<(), String> {
    match found {
        VERSION => Ok(()),
        _ => Err(format!("the profile has format version {found}; this kp reads {VERSION}")),
    }
}
