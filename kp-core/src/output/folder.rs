//! Where files go, and where they go when that fails.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::Run;
use crate::os::OwnFile;

const FILE_BUFFER_BYTES: usize = 1 << 16;

pub struct Folder {
    /// Absolute, so that it stays the same when the program changes its own.
    path: PathBuf,
    chosen: bool,
    /// A private folder for what the first one cannot take.
    spare: PathBuf,
    lost_output: AtomicBool,
    /// The name of the file that tells `kp run` of a folder in use.
    marker: Option<String>,
}

impl Folder {
    pub fn new(chosen: Option<PathBuf>, process_id: &str, run_id: Option<&str>) -> Folder {
        let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
        let mut folder = Folder {
            chosen: chosen.is_some(),
            path: absolute(chosen.unwrap_or_else(|| ".".into())),
            spare: absolute(std::env::temp_dir().join(format!("kp-{process_id}"))),
            lost_output: false.into(),
            marker: None,
        };
        if folder.chosen {
            // A failure is reported when the first file is written.
            let _ = fs::create_dir_all(&folder.path);
            folder.marker = run_id.map(|id| format!(".loaded-{id}"));
        }
        folder
    }

    fn mark(&self, folder: &Path, profile_is_due: bool) {
        let Some(path) = self.marker.as_ref().map(|name| folder.join(name)) else { return };
        let Ok(marker) = File::options().append(true).create(true).open(path) else { return };
        if profile_is_due {
            let _ = marker.set_len(1);
        }
    }

    pub fn was_chosen(&self) -> bool {
        self.chosen
    }
}

impl Run {
    /// Tells `kp run` that a Kokkos program did load the tools, whatever becomes of it. The file
    /// is empty unless one of them, on any rank, will write a profile.
    pub(crate) fn leave_marker(&self, profile_is_due: bool) {
        self.folder.mark(&self.folder.path, profile_is_due);
    }

    pub fn output_folder(&self) -> &Path {
        &self.folder.path
    }

    /// `HOST-PID`, which upstream's file names start with.
    pub fn file_stem(&self) -> String {
        format!("{}-{}", self.process.host, self.process.pid)
    }

    /// Writes the new file `STEM` + `ending`, with a number between them if that name is taken.
    /// Returns its path, or says why there is none.
    pub fn save(
        &self,
        stem: &str,
        ending: &str,
        mut write: impl FnMut(&mut BufWriter<OwnFile>) -> io::Result<()>,
    ) -> Option<PathBuf> {
        self.in_some_folder(|folder| fill(create_numbered(folder, stem, ending)?, &mut write))
    }

    /// Writes the file `name` so that a reader finds either the old one or the whole new one.
    pub fn replace(
        &self,
        name: &str,
        mut write: impl FnMut(&mut BufWriter<OwnFile>) -> io::Result<()>,
    ) -> Option<PathBuf> {
        self.in_some_folder(|folder| {
            let draft = create_numbered(folder, &format!(".{name}.{}", self.process.id), "")?;
            let (draft, path) = (fill(draft, &mut write)?, folder.join(name));
            fs::rename(&draft, &path).inspect_err(|_| _ = fs::remove_file(&draft)).map(|()| path)
        })
    }

    /// Tries the output folder, and then the spare one.
    pub(super) fn in_some_folder<T>(
        &self,
        mut attempt: impl FnMut(&Path) -> io::Result<T>,
    ) -> Option<T> {
        attempt(&self.folder.path).map_or_else(|error| self.in_spare_folder(&error, attempt), Some)
    }

    pub(super) fn in_spare_folder<T>(
        &self,
        cause: &io::Error,
        mut attempt: impl FnMut(&Path) -> io::Result<T>,
    ) -> Option<T> {
        let Folder { path, spare, .. } = &self.folder;
        let made = DirBuilder::new().mode(0o700).recursive(true).create(spare);
        let result = made.and_then(|()| attempt(spare)).inspect(|_| self.folder.mark(spare, false));
        let (folder, spare_name) = (path.display(), spare.display());
        self.say_once(match &result {
            Ok(_) => {
                format!("cannot write in {folder}: {cause}. Files go to {spare_name} instead.")
            }
            Err(second) => {
                format!("cannot write in {folder}: {cause}; nor in {spare_name}: {second}")
            }
        });
        result.inspect_err(|_| _ = fs::remove_dir(spare)).inspect_err(|_| self.lose_output()).ok()
    }

    pub(crate) fn lose_output(&self) {
        self.folder.lost_output.store(true, Ordering::Relaxed);
    }

    pub(crate) fn lost_output(&self) -> bool {
        self.folder.lost_output.load(Ordering::Relaxed)
    }
}

pub(super) fn create_numbered(folder: &Path, stem: &str, ending: &str) -> io::Result<OwnFile> {
    let mut path = folder.join(format!("{stem}{ending}"));
    for number in 2u64.. {
        match OwnFile::create_new(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                path = folder.join(format!("{stem}-{number}{ending}"));
            }
            result => return result,
        }
    }
    Err(io::ErrorKind::AlreadyExists.into())
}

/// Leaves no part of a file behind to pass for the whole.
fn fill(
    file: OwnFile,
    write: impl FnOnce(&mut BufWriter<OwnFile>) -> io::Result<()>,
) -> io::Result<PathBuf> {
    let path = file.path().to_owned();
    write_and_close(file, write).inspect_err(|_| _ = fs::remove_file(&path)).map(|()| path)
}

pub(super) fn write_and_close(
    file: OwnFile,
    write: impl FnOnce(&mut BufWriter<OwnFile>) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(FILE_BUFFER_BYTES, file);
    write(&mut out).and_then(|()| out.flush())?;
    out.get_mut().close()
}
