//! The `.kprof` file of one tool. While it is large, a snapshot adds only what has changed.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use kp_formats::kprof::{self, Part};
use kp_profile::text::decode;
use kp_profile::{NameId, Process, Profile};

use super::Run;
use super::folder::FILE_BUFFER_BYTES;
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

    pub fn snapshot(&mut self, source: Source, now: Moment, mut process: Process) {
        if let (Some(journal), Some(path)) = (&mut self.journal, &self.path)
            && journal.collector.source().has_device_times == source.has_device_times
            && journal.extend(path, now, &mut process).is_ok_and(|done| done)
        {
            return;
        }
        let mut written = None;
        self.replace(|out| {
            let mut journal =
                Journal { collector: Collector::new(source), names: 0, first_part_bytes: 0 };
            journal.write_part(out, now, &mut process)?;
            journal.first_part_bytes = out.stream_position()?;
            written = Some(journal).filter(|it| it.first_part_bytes >= MIN_BYTES_TO_EXTEND);
            Ok(())
        })
        .inspect(|_| self.journal = written);
    }

    pub fn write(&mut self, profile: &Profile) {
        self.replace(|out| kprof::write(out, profile));
    }

    fn replace(&mut self, write: impl FnMut(&mut BufWriter<File>) -> io::Result<()>) -> Option<()> {
        self.journal = None;
        self.path = Some(self.run.replace(&self.name, write)?);
        Some(())
    }

    /// Keeps a profile that would not have been kept, and says so.
    pub fn rescue(&mut self, profile: &Profile) {
        self.write(profile);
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
    fn extend(&mut self, path: &Path, now: Moment, process: &mut Process) -> io::Result<bool> {
        let file = File::options().append(true).open(path)?;
        if !(self.first_part_bytes..2 * self.first_part_bytes).contains(&file.metadata()?.len()) {
            return Ok(false);
        }
        let mut out = BufWriter::with_capacity(FILE_BUFFER_BYTES, file);
        self.write_part(&mut out, now, process)?;
        out.flush().map(|()| true)
    }

    fn write_part(
        &mut self,
        out: &mut impl Write,
        now: Moment,
        process: &mut Process,
    ) -> io::Result<()> {
        let (changes, stamps) = self.collector.look(now);
        process.open = changes.open_spans();
        let first_name = self.names;
        let memory = changes.memory(first_name + changes.new_places().count() as u32);
        let labels = changes.new_places().map(|(_, _, label)| decode(label));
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
            places: places.map(|((parent, kind, _), name)| (parent, kind, NameId(name))),
            counters: changes.source.all_columns().map(column).collect(),
            rows: changes.rows(stamps),
            memory: memory.as_ref(),
        };
        part.write(out)
    }
}
