//! A fixed part of a file that the processes of one node share. The descriptor is checked before each
//! use, as an [`super::OwnFile`]'s is.

use std::fs::{File, Metadata, remove_file};
use std::io::{self, Seek, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

pub struct FileSlot {
    file: Option<File>,
    path: PathBuf,
    /// The device and the inode.
    identity: (u64, u64),
    start: u64,
    /// Some file systems count no links.
    had_links: bool,
}

impl FileSlot {
    /// Adds `bytes` zeros to the file, in one write so that no other process's come between.
    pub fn claim(path: PathBuf, bytes: usize) -> io::Result<FileSlot> {
        let mut file = File::options().create(true).append(true).open(&path)?;
        let written = file.write(&vec![0; bytes]).unwrap_or(0);
        let facts = file.metadata()?;
        let start =
            if written == 0 { facts.len() } else { file.stream_position()? - written as u64 };
        if written < bytes {
            // A part of a slot would put all later ones out of step.
            if start == 0 {
                remove_file(&path)?
            } else {
                file.set_len(start)?
            }
            return Err(io::ErrorKind::StorageFull.into());
        }
        let (identity, had_links) = ((facts.dev(), facts.ino()), facts.nlink() > 0);
        // A descriptor that appends would take no offset.
        Ok(FileSlot { file: None, path, identity, start, had_links })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `None` unless the descriptor is still ours.
    fn check(&mut self) -> Option<Metadata> {
        let facts = self.file.as_ref()?.metadata().ok().filter(|it| self.is_ours(it));
        if facts.is_none() {
            self.file.take().map(File::into_raw_fd);
        }
        facts
    }

    fn is_ours(&self, facts: &Metadata) -> bool {
        (facts.dev(), facts.ino()) == self.identity && facts.len() > self.start
    }

    /// Fails with `NotFound` if the file has been deleted.
    pub fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        match self.check() {
            Some(facts) if self.had_links && facts.nlink() == 0 => self.file = None,
            Some(_) => {}
            None => {
                let file = File::options().write(true).open(&self.path)?;
                self.file = self.is_ours(&file.metadata()?).then_some(file);
            }
        }
        self.file.as_ref().ok_or(io::ErrorKind::NotFound)?.write_all_at(bytes, self.start + offset)
    }
}

impl Drop for FileSlot {
    fn drop(&mut self) {
        self.check();
    }
}
