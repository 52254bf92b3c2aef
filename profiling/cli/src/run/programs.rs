//! The programs that a command names behind its launchers and scripts, and their Kokkos.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::binary::{self, Kokkos};
use crate::locate;

const LAUNCHERS: [&str; 8] =
    ["mpirun", "mpiexec", "orterun", "prterun", "srun", "aprun", "jsrun", "flux"];
const WRAPPERS: [&str; 10] =
    ["env", "time", "timeout", "nice", "nohup", "numactl", "taskset", "sh", "bash", "salloc"];
/// This much is searched for programs, and this many are looked into.
const MAX_SCRIPT_BYTES: u64 = 1 << 16;
const MAX_PROGRAMS: usize = 32;

pub struct Programs {
    /// The one to ask `kp doctor` about.
    pub main: Option<PathBuf>,
    found: Vec<(PathBuf, Kokkos)>,
}

pub fn is_launcher(word: &OsStr) -> bool {
    is_among(&LAUNCHERS, Path::new(word))
}

/// Debian has `mpirun.openmpi` and `mpirun.mpich`.
fn is_among(names: &[&str], path: &Path) -> bool {
    names.iter().any(|name| path.file_stem().is_some_and(|stem| stem == *name))
}

impl Programs {
    pub fn of(command: &[OsString]) -> Programs {
        let whole = command.iter().map(PathBuf::from);
        // As after `sh -c`.
        let inner = command.iter().flat_map(|word| words_of(&word.to_string_lossy()));
        let words: Vec<_> = whole.chain(inner).filter(|word| is_candidate(word)).collect();
        let by_path =
            words.iter().filter(|word| is_path(word) && locate::is_program(word)).cloned();
        let by_name = words.iter().filter(|word| !is_path(word)).filter_map(locate::program);
        let mut programs: Vec<_> = by_path.chain(by_name).collect();
        let scripted = words.iter().filter_map(|word| script(word)).flat_map(|it| words_of(&it));
        programs.extend(
            scripted.filter(|it| is_path(it) && is_candidate(it) && locate::is_program(it)),
        );
        let mut seen = hashbrown::HashSet::new();
        programs.retain(|program| seen.insert(program.clone()));

        let binaries = programs.iter().filter(|it| binary::is_binary(it).unwrap_or(false));
        let kokkos_of = |it: &PathBuf| Some((it.clone(), binary::find_kokkos(it).ok()??.1));
        let found: Vec<_> = binaries.take(MAX_PROGRAMS).filter_map(kokkos_of).collect();
        let absent = words.iter().find(|word| word.starts_with(".") && !word.exists());
        let main = found.first().map(|it| &it.0).or(programs.first()).or(absent).cloned();
        Programs { main, found }
    }

    /// The first that has such a Kokkos.
    pub fn with(&self, kokkos: Kokkos) -> Option<&Path> {
        self.found.iter().find(|it| it.1 == kokkos).map(|it| &*it.0)
    }
}

fn is_candidate(word: &Path) -> bool {
    !is_among(&LAUNCHERS, word) && !is_among(&WRAPPERS, word)
}

fn is_path(word: &Path) -> bool {
    word.components().nth(1).is_some()
}

fn words_of(text: &str) -> Vec<PathBuf> {
    let words = text.split(|c: char| c.is_whitespace() || ";&|()<>\"'`=".contains(c));
    words.filter(|word| !word.is_empty()).map(PathBuf::from).collect()
}

/// Its text, without comments.
fn script(path: &Path) -> Option<String> {
    let is_named_so = || path.extension().is_some_and(|ending| ending == "sh");
    (path.is_file() && (is_named_so() || binary::starts_with(path, b"#!").ok()?)).then_some(())?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(MAX_SCRIPT_BYTES).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with('#')).collect())
}
