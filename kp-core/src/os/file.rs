//! A file of ours, in a process that may close any descriptor and use its number again.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Seek, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// It only appends. The descriptor is checked before each use, and one that is no longer ours is
/// left alone: the file is then opened again.
pub struct OwnFile {
    file: Option<File>,
    path: PathBuf,
    /// The device and the inode.
    identity: (u64, u64),
    length: u64,
    /// Some file systems count no links.
    had_links: bool,
}

impl OwnFile {
    pub fn create_new(path: PathBuf) -> io::Result<OwnFile> {
        OwnFile::open_with(File::options().create_new(true), path)
    }

    pub fn open(path: PathBuf) -> io::Result<OwnFile> {
        OwnFile::open_with(&mut File::options(), path)
    }

    fn open_with(options: &mut OpenOptions, path: PathBuf) -> io::Result<OwnFile> {
        let file = options.read(true).append(true).open(&path)?;
        let facts = file.metadata()?;
        let (identity, had_links) = ((facts.dev(), facts.ino()), facts.nlink() > 0);
        Ok(OwnFile { file: Some(file), path, identity, length: facts.len(), had_links })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// `None` unless the descriptor is still ours. The length tells a new file on the same inode.
    fn check(&mut self) -> Option<Metadata> {
        let is_ours =
            |it: &Metadata| (it.dev(), it.ino()) == self.identity && it.len() == self.length;
        let facts = self.file.as_ref()?.metadata().ok().filter(is_ours);
        if facts.is_none() {
            self.file.take().map(File::into_raw_fd);
        }
        facts
    }

    /// Fails with `NotFound` if the file has been deleted.
    fn descriptor(&mut self) -> io::Result<&File> {
        let deleted = || io::Error::from_raw_os_error(libc::ENOENT);
        match self.check() {
            Some(facts) if self.had_links && facts.nlink() == 0 => return Err(deleted()),
            Some(_) => {}
            None => *self = OwnFile::open(self.path.clone())?,
        }
        self.file.as_ref().ok_or_else(deleted)
    }

    pub fn cut_back(&mut self, length: u64) {
        if self.descriptor().and_then(|file| file.set_len(length)).is_ok() {
            self.length = length;
        }
    }

    /// Copies all that was written, even if the file has been deleted. Returns false if that is gone.
    pub fn copy_to(&mut self, other: &mut OwnFile) -> io::Result<bool> {
        let (Some(_), Some(mut file)) = (self.check(), self.file.as_ref()) else {
            return Ok(false);
        };
        file.rewind()?;
        io::copy(&mut file, other).map(|_| true)
    }

    /// A network file system may tell of a failed write only now. The file then stays open for
    /// [`OwnFile::copy_to`]. A later write opens it again.
    pub fn close(&mut self) -> io::Result<()> {
        self.descriptor()?;
        if let Some(twin) = self.file.as_ref().and_then(|file| file.try_clone().ok()) {
            nix::unistd::close(twin)?;
        }
        Ok(self.file.take().map_or(Ok(()), nix::unistd::close)?)
    }
}

impl Write for OwnFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.descriptor()?.write(bytes).inspect(|&written| self.length += written as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for OwnFile {
    fn drop(&mut self) {
        self.check();
    }
}
