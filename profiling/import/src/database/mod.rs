//! The SQLite databases of Nsight Systems and rocprofv3.

mod nsight;
mod report;
mod rocpd;
mod row;
mod sqlite;
mod trace;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use self::sqlite::Database;
use crate::{Imported, Setup};

/// A database, or a report that `nsys` can turn into one.
pub struct DatabaseFile {
    path: PathBuf,
}

fn ends_in(path: &Path, ends: &[&str]) -> bool {
    let name = path.to_string_lossy().to_ascii_lowercase();
    ends.iter().any(|end| name.ends_with(end))
}

fn is_report(path: &Path) -> bool {
    ends_in(path, &[".nsys-rep", ".qdrep"])
}

/// Whether a file has a name that one of the profilers gives.
pub fn is_trace(path: &Path) -> bool {
    is_report(path) || ends_in(path, &[".sqlite", "results.db"])
}

/// Whether a file that the user named is meant as a database.
pub fn is_one(path: &Path) -> bool {
    let mut start = [0; 16];
    is_trace(path)
        || ends_in(path, &[".db"])
        || File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && &start == b"SQLite format 3\0"
}

/// In the order of their names, without the reports that an export among them makes needless.
pub fn files(mut paths: Vec<PathBuf>) -> Vec<DatabaseFile> {
    let all: BTreeSet<_> = paths.iter().cloned().collect();
    let written = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    paths.retain(|path| {
        let export = path.with_extension("sqlite");
        !(is_report(path) && all.contains(&export) && written(&export) >= written(path))
    });
    paths.sort_by(|a, b| natord::compare(&a.to_string_lossy(), &b.to_string_lossy()));
    paths.into_iter().map(|path| DatabaseFile { path }).collect()
}

impl DatabaseFile {
    pub fn bytes(&self) -> u64 {
        self.path.metadata().map_or(0, |file| file.len())
    }

    pub fn import(&self, setup: &Setup) -> Result<Vec<Imported>> {
        let mut processes = self.read(setup).with_context(|| self.path.display().to_string())?;
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let is_alone = processes.len() == 1;
        for Imported { name, profile, .. } in &mut processes {
            *name =
                if is_alone { stem.to_string() } else { format!("{stem}-{}", profile.process.pid) };
        }
        Ok(processes)
    }

    fn read(&self, setup: &Setup) -> Result<Vec<Imported>> {
        let export =
            is_report(&self.path).then(|| report::export(&self.path, setup)).transpose()?;
        let path = export.as_ref().map_or(&self.path, |export| &export.path);
        let database = Database::open(path, self.bytes(), setup.progress)?;
        if nsight::wrote(&database)? {
            nsight::read(&database)
        } else if rocpd::is(&database)? {
            rocpd::read(&database)
        } else {
            bail!(
                "an SQLite database, but neither an export of Nsight Systems nor a rocpd database \
                 of rocprofv3"
            )
        }
    }
}
