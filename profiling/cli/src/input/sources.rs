//! Turns the call stacks of a profile into source lines, and its samples into functions.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use kp_formats::kprof;
use kp_profile::{Ending, Function, Process, Profile, Source};
use kp_symbols::Callers;
use rayon::prelude::*;

use super::{Run, files};
use crate::output::shown;
use crate::progress::Progress;

/// All ranks and runs share it, so that no address is looked up twice.
static CALLERS: LazyLock<Mutex<Callers>> = LazyLock::new(Mutex::default);

fn callers() -> MutexGuard<'static, Callers> {
    CALLERS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Looks up the functions that host samples have met. Returns whether any was found.
pub fn name_functions(profile: &mut Profile) -> bool {
    let mut functions = profile.functions_mut().flat_map(|it| &it.functions);
    let is_due = functions.any(Function::is_unresolved);
    drop(functions);
    is_due && callers().symbols.name_functions(profile)
}

pub fn resolved(mut profile: Profile) -> Profile {
    name_functions(&mut profile);
    if profile.call_stacks.stacks.is_empty() { profile } else { callers().resolve(profile) }
}

impl Run {
    /// Writes the lines into its profiles, which then need the binaries no more. `has_ended` tells
    /// whether the whole job is known to have.
    pub fn keep_sources(&self, has_ended: bool) -> Result<()> {
        let files = self.members.iter().flat_map(|it| [&it.main].into_iter().chain(&it.others));
        let files: Vec<_> = files.filter(|file| file.slot.is_none()).collect();
        let progress = Progress::new("Finding source lines", files.len() as u64);
        let keep = |buffer: &mut Vec<u8>, file: &files::Source| {
            progress.advance(1);
            // Whoever reads the file next says what is wrong with it.
            let Ok(mut profile) = file.read(buffer) else { return Ok(()) };
            if may_write(&profile.process, has_ended) {
                return Ok(());
            }
            let has_names = name_functions(&mut profile);
            let with_lines =
                (!profile.call_stacks.stacks.is_empty()).then(|| resolved(profile.clone()));
            // Another machine may have the binaries that this one lacks.
            let is_found =
                |it: &Profile| it.sources().any(|source| !matches!(source, Source::Lost(_)));
            let Some(profile) = with_lines.filter(is_found).or(has_names.then_some(profile)) else {
                return Ok(());
            };
            replace(&file.path, &profile)
                .with_context(|| format!("cannot keep the source lines in {}", shown(&file.path)))
        };
        files.into_par_iter().try_for_each_init(Vec::new, keep)
    }
}

/// Whether the process may still replace its snapshot. A script can leave it running behind.
fn may_write(process: &Process, has_ended: bool) -> bool {
    process.ending == Ending::Partial
        && match process.host == crate::system::host_name() {
            true => Path::new(&format!("/proc/{}/exe", process.pid)).read_link().is_ok(),
            false => !has_ended,
        }
}

fn replace(path: &Path, profile: &Profile) -> io::Result<()> {
    // Its name starts with a dot, which hides it from readers.
    let file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.as_file().set_permissions(fs::metadata(path)?.permissions())?;
    let mut out = BufWriter::new(file.as_file());
    kprof::write(&mut out, profile)?;
    out.flush()?;
    drop(out);
    // A network file system may tell of a full disk only now.
    file.as_file().sync_data()?;
    Ok(file.persist(path).map(drop)?)
}
