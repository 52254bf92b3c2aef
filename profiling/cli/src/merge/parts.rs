//! Which timelines the arguments name.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kp_formats::{kprof, last_state};
use kp_trace::merge::{FileKind, Found, Part, inspect};

use crate::output::shown;

const FOREIGN: &str = "not a timeline as kp's perfetto and chrome tools write them";

pub fn kind_by_name(path: &Path) -> Option<FileKind> {
    let name = path.as_os_str().as_encoded_bytes().to_ascii_lowercase();
    FileKind::ALL.into_iter().find(|kind| name.ends_with(kind.ending().as_bytes()))
}

pub fn named(path: &Path) -> Result<Part> {
    let facts = fs::metadata(path).with_context(|| shown(path))?;
    ensure!(facts.is_file(), "{}: not a regular file; save it to one first", shown(path));
    ensure!(facts.len() > 0, "{}: the file is empty", shown(path));
    match inspect(path).with_context(|| shown(path))? {
        Found::Part(part) => Ok(*part),
        Found::Merged => bail!("{}: already merged; name the files it was made from", shown(path)),
        Found::Foreign => bail!("{}: {FOREIGN}", shown(path)),
    }
}

/// A timeline may have any name, so each file is looked into. One that is named like a timeline
/// and is none gives an error.
pub fn in_folder(folder: &Path) -> Result<Vec<Result<Part>>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = entries.with_context(|| shown(folder))?.into_iter();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    // These are not opened: each task of a job array would open those of all the others.
    let endings = [kprof::EXTENSION, last_state::EXTENSION, "dat"];
    let is_profile = |path: &Path| endings.iter().any(|it| path.extension() == Some(it.as_ref()));
    let files: BTreeSet<PathBuf> = visible
        .map(|entry| entry.path())
        .filter(|path| !is_profile(path) && path.is_file())
        .collect();
    let examine = |path: &PathBuf| match inspect(path) {
        Ok(Found::Part(part)) => Some(Ok(*part)),
        Ok(Found::Merged) => None,
        _ => kind_by_name(path).map(|_| named(path)),
    };
    Ok(files.iter().filter_map(examine).collect())
}

/// Puts the parts in the order of their ranks, with each process once.
pub fn arrange(parts: &mut Vec<Part>) -> Result<()> {
    let key = |part: &Part| {
        let origin = &part.origin;
        (origin.rank, origin.started_unix_ns, origin.id.clone(), !part.has_start)
    };
    // Of two copies, the longer one is the later one.
    parts.sort_by_cached_key(|part| (key(part), Reverse(part.bytes)));
    parts.dedup_by_key(|part| key(part));
    for process in parts.chunk_by(|a, b| a.origin.id == b.origin.id) {
        ensure!(
            process[0].has_start,
            "{}: the start of this timeline is missing. If its disk filled up, name the file \
             there too",
            shown(&process[0].path)
        );
    }
    Ok(())
}

/// The first files of two different runs, if the parts are not all of one.
pub fn two_runs(parts: &[Part]) -> Option<[&Path; 2]> {
    let differ = |pair: &&[Part]| {
        let (a, b) = (&pair[0].origin, &pair[1].origin);
        let one_rank_twice = a.rank == b.rank && (a.rank.is_some() || a.run_id.is_none());
        a.id != b.id && ((&a.run_id, &a.launch_id) != (&b.run_id, &b.launch_id) || one_rank_twice)
    };
    parts.windows(2).find(differ).map(|pair| [&*pair[0].path, &pair[1].path])
}

pub fn missing_ranks(parts: &[Part]) -> impl Iterator<Item = u32> {
    let present: BTreeSet<u32> = parts.iter().filter_map(|part| part.origin.rank).collect();
    let size = parts.iter().filter_map(|part| part.origin.ranks).max().unwrap_or(0);
    // The size comes from a file, and a message needs only the first few.
    (0..size).filter(move |rank| !present.contains(rank)).take(1 << 20)
}
