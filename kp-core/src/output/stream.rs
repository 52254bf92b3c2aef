//! A file that is written as the run goes, in bounded memory.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::Run;
use super::folder::create_numbered;
use crate::os::process::limits_file_size;
use crate::os::without_write_signals;

const FLUSH_BYTES: usize = 1 << 17;

/// The file is made at the first flush. If its disk fills up, it is cut back to its last whole
/// record, and a second file with the same header takes the rest in the spare folder.
pub struct Stream {
    run: &'static Run,
    stem: String,
    ending: String,
    header: Vec<u8>,
    buffer: Vec<u8>,
    target: Target,
}

enum Target {
    NotMade,
    Open { file: File, path: PathBuf, length: u64 },
    Failed,
}

impl Stream {
    /// The file is named as by [`Run::save`].
    pub fn new(run: &'static Run, stem: String, ending: String, header: Vec<u8>) -> Stream {
        Stream { run, stem, ending, header, buffer: Vec::new(), target: Target::NotMade }
    }

    /// Adds a record. A record is never split between two writes.
    #[inline]
    pub fn append(&mut self, record: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) {
        // Writing to a vector cannot fail.
        let _ = self.append_with(record);
    }

    /// The same, for a record that has a result.
    #[inline(always)]
    pub fn append_with<R>(&mut self, record: impl FnOnce(&mut Vec<u8>) -> R) -> R {
        let result = record(&mut self.buffer);
        if self.buffer.len() >= FLUSH_BYTES {
            self.flush();
        }
        result
    }

    pub fn flush(&mut self) {
        if !self.buffer.is_empty() {
            self.write_out();
        }
    }

    /// Flushes, and makes the file even if it has no record. Returns the path of its last part.
    pub fn finish(&mut self) -> Option<&Path> {
        self.write_out();
        match &self.target {
            Target::Open { path, .. } => Some(path),
            _ => None,
        }
    }

    fn write_out(&mut self) {
        let Stream { run, stem, ending, header, buffer, target } = self;
        let begin_file = |folder: &Path| {
            let (mut file, path) = create_numbered(folder, stem, ending)?;
            let written = file.write_all(header).and_then(|()| file.write_all(buffer));
            written.inspect_err(|_| _ = std::fs::remove_file(&path))?;
            Ok(Target::Open { file, path, length: (header.len() + buffer.len()) as u64 })
        };
        let mut write = || match target {
            Target::NotMade => *target = run.in_some_folder(begin_file).unwrap_or(Target::Failed),
            Target::Open { file, length, .. } => match file.write_all(buffer) {
                Ok(()) => *length += buffer.len() as u64,
                Err(error) => {
                    let _ = file.set_len(*length);
                    *target = run.in_spare_folder(&error, begin_file).unwrap_or(Target::Failed);
                }
            },
            Target::Failed => {}
        };
        // Asking takes one system call and the guard three, which tells for a file flushed line by line.
        if limits_file_size() {
            without_write_signals(write)
        } else {
            write()
        }
        buffer.clear();
    }
}
