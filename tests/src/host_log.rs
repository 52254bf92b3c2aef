//! Reads what the scripted host saw. `tests/host/log.h` writes it.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;

use crate::output::Scratch;

const FILE_NAME: &str = "host.log";
const HEADER_BYTES: u64 = 8;
/// The file is sparse, so only what is used takes space.
const CAPACITY_BYTES: u64 = 1 << 28;

#[derive(Debug, Default)]
pub struct HostLog {
    text: String,
}

impl HostLog {
    pub(crate) fn create(scratch: &Scratch) -> PathBuf {
        let path = scratch.path(FILE_NAME);
        File::create(&path).and_then(|file| file.set_len(CAPACITY_BYTES)).unwrap();
        path
    }

    pub(crate) fn read(scratch: &Scratch) -> Self {
        let Ok(mut file) = File::open(scratch.path(FILE_NAME)) else { return Self::default() };
        let mut bytes = Vec::new();
        file.seek(SeekFrom::Start(HEADER_BYTES)).unwrap();
        BufReader::new(file).read_until(0, &mut bytes).unwrap();
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0));
        Self { text: String::from_utf8_lossy(&bytes).into() }
    }

    fn entries(&self, kind: &str) -> Vec<&str> {
        self.text.lines().filter_map(|line| line.strip_prefix(kind)?.strip_prefix(' ')).collect()
    }

    /// The script's notes, in order, with `"fence"` for each fence that the tool caused.
    pub fn timeline(&self) -> Vec<&str> {
        let lines = self.text.lines();
        lines
            .filter_map(|line| {
                line.strip_prefix("note ").or(line.starts_with("fence ").then_some("fence"))
            })
            .collect()
    }

    pub fn notes(&self) -> Vec<&str> {
        self.entries("note")
    }

    /// Fences that the tool caused: those it requested, and Kokkos's automatic ones. The script's own do not count.
    pub fn fences(&self) -> usize {
        self.entries("fence").len()
    }

    /// Fences that happened because the tool left global fencing on.
    pub fn automatic_fences(&self) -> usize {
        self.entries("fence").iter().filter(|&&cause| cause == "automatic").count()
    }

    /// Deadlocks, changes to `errno` or the floating-point state, forked children that failed, and a lack of pthread keys.
    pub fn faults(&self) -> Vec<&str> {
        self.entries("fault")
    }

    /// The last value that [`Script::status`](crate::Script::status) read for this field.
    #[track_caller]
    pub fn status(&self, field: &str) -> u64 {
        self.entries(&format!("status {field}")).last().expect(field).parse().unwrap()
    }

    /// How long each spin or timed block of this name really took.
    pub fn times(&self, name: &str) -> Vec<Duration> {
        let entries = self.entries("time").into_iter().filter_map(|entry| entry.split_once(' '));
        entries
            .filter(|entry| entry.1 == name)
            .map(|entry| Duration::from_nanos(entry.0.parse().unwrap()))
            .collect()
    }
}
