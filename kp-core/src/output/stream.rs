//! A file that is written as the run goes, in bounded memory.

use std::io::{self, Write};
use std::path::Path;

use super::Run;
use super::folder::create_numbered;
use crate::os::process::limits_file_size;
use crate::os::{OwnFile, uncancelled, without_write_signals};

const FLUSH_BYTES: usize = 1 << 17;

/// The file is made at the first flush. If its disk fills up, it is cut back to its last whole
/// record, and a second file with the same header takes the rest in the spare folder. If it is
/// deleted, or proves bad as it is closed, all of it moves there.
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
    Open(OwnFile),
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
            self.write_out(false);
        }
    }

    /// Flushes and closes, and makes the file even if it has no record. Returns the path of its last
    /// part. More records may follow.
    pub fn finish(&mut self) -> Option<&Path> {
        self.write_out(true);
        match &self.target {
            Target::Open(file) => Some(file.path()),
            _ => None,
        }
    }

    fn write_out(&mut self, closes: bool) {
        // Asking takes one system call and the guard three, which tells for a file flushed line by line.
        if limits_file_size() {
            without_write_signals(|| self.write_buffer(closes))
        } else {
            uncancelled(|| self.write_buffer(closes))
        }
        self.buffer.clear();
    }

    fn write_buffer(&mut self, closes: bool) {
        let Stream { run, stem, ending, header, buffer, target } = self;
        let close = |file: &mut OwnFile| if closes { file.close() } else { Ok(()) };
        let begin_file = |folder: &Path, earlier: Option<&mut OwnFile>| {
            let mut file = create_numbered(folder, stem, ending)?;
            let fill = || {
                if !earlier.map_or(Ok(false), |earlier| earlier.copy_to(&mut file))? {
                    file.write_all(header)?;
                }
                file.write_all(buffer).and_then(|()| close(&mut file))
            };
            fill().inspect_err(|_| _ = std::fs::remove_file(file.path())).map(|()| file)
        };
        let next = match target {
            Target::NotMade => run.in_some_folder(|folder| begin_file(folder, None)),
            Target::Open(file) => {
                let length = file.length();
                let (error, moves) = match file.write_all(buffer).map(|()| close(file)) {
                    Ok(Ok(())) => return,
                    Ok(Err(error)) => (error, true),
                    Err(error) if error.kind() == io::ErrorKind::NotFound => (error, true),
                    Err(error) => (error, false),
                };
                file.cut_back(length);
                let begin = |folder: &Path| begin_file(folder, moves.then_some(&mut *file));
                let next = run.in_spare_folder(&error, begin);
                next.inspect(|_| _ = moves.then(|| std::fs::remove_file(file.path())))
            }
            Target::Failed => return,
        };
        *target = next.map_or(Target::Failed, Target::Open);
    }
}
