//! Whether every rank of a launch will come to a collective call.
//!
//! MPI cannot tell: a rank that has other settings, or no tools, never answers. So each rank that
//! will come leaves a file as it starts, the first to arrive counts them, and all follow its
//! verdict. That is a symbolic link, which only one process can make, and which is never half made.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::Launch;
use crate::ids::as_file_name;

/// How long after the first rank has ended the last may start.
const PATIENCE: Duration = Duration::from_secs(10);
const ALL_COME: &str = "all";
const SOME_DO_NOT: &str = "some";

pub struct RollCall {
    folder: PathBuf,
    present: PathBuf,
    own: PathBuf,
}

impl RollCall {
    /// None for one process, or where the files of two launches could not be told apart.
    pub fn of(launch: &Launch, shared_folder: &Path) -> Option<RollCall> {
        let id = launch.id.as_ref().filter(|_| launch.has_several_ranks())?;
        let folder = shared_folder.join(format!(".kp-ranks-{}", as_file_name(id)));
        let present = folder.join("present");
        Some(RollCall { own: present.join(launch.rank?.to_string()), present, folder })
    }

    /// A rank that cannot write counts as absent.
    pub fn enrol(&self) {
        let _ = fs::create_dir_all(&self.present).and_then(|()| File::create(&self.own));
    }

    /// The same on every rank that asks. It takes twice the patience at most.
    pub fn will_all_come(&self, ranks: u32) -> bool {
        let is_complete = || self.present.read_dir().is_ok_and(|it| it.count() >= ranks as usize);
        let is_settled = || self.verdict().is_some();
        let mut counts = false;
        if self.own.exists() {
            wait_until(PATIENCE * 2, || {
                counts = fs::create_dir(self.folder.join("counting")).is_ok();
                counts || is_settled()
            });
        }
        if counts {
            wait_until(PATIENCE, || is_settled() || is_complete());
        }
        self.conclude(counts && is_complete())
    }

    /// For a rank that cannot come after all. It helps unless the others have already counted.
    pub fn withdraw(&self) {
        self.conclude(false);
    }

    fn verdict(&self) -> Option<bool> {
        fs::read_link(self.folder.join("verdict")).ok().map(|it| it == Path::new(ALL_COME))
    }

    /// The last rank to leave removes the folder.
    fn conclude(&self, all_come: bool) -> bool {
        let link = self.folder.join("verdict");
        let verdict = match symlink(if all_come { ALL_COME } else { SOME_DO_NOT }, link) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => self.verdict() == Some(true),
            made => made.is_ok() && all_come,
        };
        let _ = fs::remove_file(&self.own);
        let _ = fs::remove_dir(&self.present).and_then(|()| fs::remove_dir_all(&self.folder));
        verdict
    }
}

/// Asks less and less often, since many ranks may share the file system.
pub fn wait_until(limit: Duration, mut ready: impl FnMut() -> bool) {
    let start = Instant::now();
    while start.elapsed() < limit && !ready() {
        std::thread::sleep(Duration::from_millis(5) + start.elapsed() / 4);
    }
}
