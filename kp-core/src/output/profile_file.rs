//! The `.kprof` file of one tool. While it is large, a snapshot adds only what has changed.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use kp_formats::kprof::{self, Part};
use kp_profile::{NameId, Process, Profile};

use super::Run;
use super::folder::write_and_close;
use crate::os::OwnFile;
use crate::record::{Collector, Moment, Source};

/// A smaller file is quick to write again, and stays one JSON document.
const MIN_BYTES_TO_EXTEND: u64 = 1 << 20;

pub struct ProfileFile {
    run: &'static Run,
    name: String,
    path: Option<PathBuf>,
    journal: Option<Journal>,
}

/// What the file holds so far.
struct Journal {
    collector: Collector,
    names: u32,
    first_part_bytes: u64,
}

impl ProfileFile {
    pub fn new(run: &'static Run, tool: &str) -> ProfileFile {
        let rank = run.process.rank.map_or(String::new(), |rank| format!(".rank{rank}"));
        // Containers repeat host names and pids, but not the id.
        let (stem, id) = (run.file_stem(), &run.process.id);
        let name = format!("{stem}{rank}.{tool}.{id}.{}", kprof::EXTENSION);
        ProfileFile { run, name, path: None, journal: None }
    }

    /// `meanwhile` is called often, however long this takes.
    pub fn snapshot(
        &mut self,
        source: Source,
        now: Moment,
        mut process: Process,
        meanwhile: &dyn Fn(),
    ) {
        if let (Some(journal), Some(path)) = (&mut self.journal, &self.path)
            && journal.collector.source().has_device_times == source.has_device_times
            && journal.extend(path, now, &mut process, meanwhile).is_ok_and(|done| done)
        {
            return;
        }
        let mut written = None;
        self.replace(|out| {
            let mut journal =
                Journal { collector: Collector::new(source), names: 0, first_part_bytes: 0 };
            let mut out = Counting { out, bytes: 0, meanwhile };
            journal.write_part(&mut out, now, &mut process)?;
            journal.first_part_bytes = out.bytes;
            written = Some(journal).filter(|it| it.first_part_bytes >= MIN_BYTES_TO_EXTEND);
            Ok(())
        })
        .inspect(|_| self.journal = written);
    }

    pub fn write(&mut self, profile: &Profile) {
        self.replace(|out| kprof::write(out, profile));
    }

    fn replace(
        &mut self,
        write: impl FnMut(&mut BufWriter<OwnFile>) -> io::Result<()>,
    ) -> Option<()> {
        self.journal = None;
        self.path = Some(self.run.replace(&self.name, write)?);
        Some(())
    }

    /// Keeps a profile that would not have been kept, and says so.
    pub fn rescue(&mut self, profile: &Profile) {
        self.write(profile);
        self.say_where();
    }

    pub fn say_where(&self) {
        if let Some(path) = &self.path {
            self.run.say_once(format!("the profile is kept: kp report {}", path.display()));
        }
    }

    pub fn remove(&mut self) {
        self.path.take().map(std::fs::remove_file);
    }
}

impl Journal {
    /// Returns false once the file has doubled, and is better written afresh.
    fn extend(
        &mut self,
        path: &Path,
        now: Moment,
        process: &mut Process,
        meanwhile: &dyn Fn(),
    ) -> io::Result<bool> {
        let file = OwnFile::open(path.into())?;
        if !(self.first_part_bytes..2 * self.first_part_bytes).contains(&file.length()) {
            return Ok(false);
        }
        let write =
            |out: &mut _| self.write_part(&mut Counting { out, bytes: 0, meanwhile }, now, process);
        write_and_close(file, write).map(|()| true)
    }

    fn write_part(
        &mut self,
        out: &mut Counting,
        now: Moment,
        process: &mut Process,
    ) -> io::Result<()> {
        let (changes, stamps) = self.collector.look(now);
        process.open = changes.open_spans();
        let (host, history) = (changes.host(|id| id), changes.history(false));
        let first_name = self.names;
        let memory = changes.memory(first_name + changes.new_places().count() as u32);
        let labels = changes.new_places().map(|(_, node)| node.marked_label());
        let names = labels.chain(changes.ledger.iter().flat_map(|ledger| ledger.labels()));
        let places = changes.new_places().zip(first_name..);
        let column = |it: &crate::record::Column| kprof::Column {
            name: it.name.clone(),
            unit: it.unit.into(),
        };
        let part = Part {
            process,
            raw_names: true,
            names: names.inspect(|_| self.names += 1),
            places: places.map(|((parent, node), name)| (parent, node.kind, NameId(name))),
            counters: changes.source.all_columns().map(column).collect(),
            rows: changes.rows(stamps),
            memory: memory.as_ref(),
            sources: changes.sources(),
            host: host.as_ref(),
            history: history.as_ref(),
        };
        part.write(out)
    }
}

/// Counts what is written, and calls `meanwhile` after each stretch.
struct Counting<'a> {
    out: &'a mut BufWriter<OwnFile>,
    bytes: u64,
    meanwhile: &'a dyn Fn(),
}

impl Write for Counting<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        const STRETCH_BYTES: u64 = 1 << 16;
        let before = self.bytes;
        self.bytes += bytes.len() as u64;
        if before / STRETCH_BYTES != self.bytes / STRETCH_BYTES {
            (self.meanwhile)();
        }
        self.out.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
