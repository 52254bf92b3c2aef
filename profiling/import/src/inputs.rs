//! From the paths that the user gave to the traces in them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::csv::{self, ProcessFiles};
use crate::database::{self, DatabaseFile};
use crate::{Imported, Progress};

/// What can be read apart from all else.
pub enum Input {
    Csv(ProcessFiles),
    Database(DatabaseFile),
}

pub struct Setup<'a> {
    /// Receives the CSV files with Kokkos's names added, and holds a report's export for a while.
    pub folder: &'a Path,
    pub nsys: Option<&'a Path>,
    pub progress: Progress<'a>,
}

impl Input {
    /// How much [`Input::read`] will report as progress.
    pub fn bytes(&self) -> u64 {
        match self {
            Input::Csv(files) => files.bytes(),
            Input::Database(file) => file.bytes(),
        }
    }

    pub fn read(&self, setup: &Setup) -> Result<Vec<Imported>> {
        match self {
            Input::Csv(files) => Ok(vec![csv::import(files, setup.folder, setup.progress)?]),
            Input::Database(file) => file.import(setup),
        }
    }
}

/// `paths` are files, or folders to search. The inputs come in the order of their names.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let (mut databases, mut tables, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    for path in paths.iter().map(|path| list(path)).collect::<Result<Vec<_>>>()?.concat() {
        if !seen.insert(path.canonicalize().with_context(|| path.display().to_string())?) {
            continue;
        } else if database::is_one(&path) {
            databases.push(path);
        } else if csv::is_wanted(&path) {
            tables.push(path);
        }
    }
    let processes = csv::processes(tables)?;
    let Some(first) = databases.first() else {
        ensure!(
            !processes.is_empty(),
            "none of these is a marker, HIP API, kernel or counter file"
        );
        return Ok(processes.into_iter().map(Input::Csv).collect());
    };
    ensure!(
        processes.is_empty(),
        "{} may hold the same run as the CSV files; import one or the other",
        first.display()
    );
    Ok(database::files(databases).into_iter().map(Input::Database).collect())
}

fn list(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut tables, mut databases) = (Vec::new(), Vec::new());
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_file() || entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        } else if csv::is_trace(entry.path()) {
            tables.push(entry.into_path());
        } else if database::is_trace(entry.path()) {
            databases.push(entry.into_path());
        }
    }
    // rocprofv3 can write a run in both forms, and we read counters only from the first.
    let found = if tables.is_empty() { databases } else { tables };
    ensure!(
        !found.is_empty(),
        "{}: holds no *.nsys-rep or *.sqlite of Nsight Systems, and no *results.db or CSV trace of \
         rocprofv3",
        path.display()
    );
    Ok(found)
}
