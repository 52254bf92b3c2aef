//! The `.kprof` file of one tool.

use std::path::PathBuf;
use std::sync::Mutex;

use kp_formats::kprof;

use crate::{Profile, Run, lock};

pub struct ProfileFile {
    run: &'static Run,
    tool: &'static str,
    written: Mutex<Option<PathBuf>>,
}

impl ProfileFile {
    pub fn new(run: &'static Run, tool: &'static str) -> ProfileFile {
        ProfileFile { run, tool, written: Mutex::default() }
    }

    pub fn replace(&self, profile: &Profile) {
        let process = &self.run.process;
        let rank = process.rank.map_or(String::new(), |rank| format!(".rank{rank}"));
        // Containers repeat host names and pids, but not the id.
        let (stem, tool, id) = (self.run.file_stem(), self.tool, &process.id);
        let name = format!("{stem}{rank}.{tool}.{id}.{}", kprof::EXTENSION);
        if let Some(path) = self.run.replace(&name, |out| kprof::write(out, profile)) {
            *lock(&self.written) = Some(path);
        }
    }

    /// Keeps a profile that would not have been kept, and says so.
    pub fn rescue(&self, profile: &Profile) {
        self.replace(profile);
        if let Some(path) = &*lock(&self.written) {
            self.run.say_once(format!("the profile is kept: kp report {}", path.display()));
        }
    }

    pub fn remove(&self) {
        lock(&self.written).take().map(std::fs::remove_file);
    }
}
