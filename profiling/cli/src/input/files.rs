//! Which files the arguments name, and reading one.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use hashbrown::HashSet;
use kp_formats::last_state::{self, SLOT_BYTES};
use kp_formats::{kprof, upstream};
use kp_profile::Profile;
use kp_profile::text::size;
use rayon::prelude::*;

use crate::output::{say, shown};

const MAX_FILE_BYTES: u64 = 2 << 30;
const TIMELINE: &str = "this is a timeline, not a profile; open it in Perfetto";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Kprof,
    Dat,
    UpstreamJson,
    /// Any other text, in which reports may have been printed.
    Log,
}

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub format: Format,
    pub bytes: u64,
    /// Whether it was an argument itself, and not found in a folder.
    pub named: bool,
    /// For one process of a `.kplast` file: where its slot starts.
    pub slot: Option<u64>,
}

impl Source {
    /// Reads up to `limit` bytes into `buffer`, which is reused from file to file.
    pub fn read_start<'a>(&self, buffer: &'a mut Vec<u8>, limit: u64) -> Result<&'a [u8]> {
        let Some(start) = self.slot else {
            read_start(&self.path, buffer, limit)?;
            return Ok(buffer);
        };
        buffer.resize(SLOT_BYTES, 0);
        let read = File::open(&self.path).and_then(|file| file.read_exact_at(buffer, start));
        read.with_context(|| shown(&self.path))?;
        self.blame(
            last_state::decode(buffer).map(|it| it.1).ok_or("its process has finished".into()),
        )
    }

    /// The processes of a `.kplast` file that have not finished. Any other file is just itself.
    fn parts(self) -> Vec<Source> {
        if extension(&self.path) != last_state::EXTENSION {
            return vec![self];
        }
        let (mut buffer, bytes) = (Vec::new(), SLOT_BYTES as u64);
        let slots = (0..self.bytes).step_by(SLOT_BYTES);
        let slots = slots.map(|start| Source { slot: Some(start), bytes, ..self.clone() });
        slots.filter(|slot| slot.read_bytes(&mut buffer).is_ok()).collect()
    }

    pub fn read_bytes<'a>(&self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        self.read_start(buffer, MAX_FILE_BYTES)
    }

    pub fn read(&self, buffer: &mut Vec<u8>) -> Result<Profile> {
        let bytes = self.read_bytes(buffer)?;
        self.blame(match self.format {
            Format::Kprof => kprof::read(bytes),
            Format::Dat => upstream::dat::read(bytes),
            Format::UpstreamJson => upstream::json_reader::read(bytes),
            Format::Log => Err("a log is no single profile".into()),
        })
    }

    /// Adds the name of the file to a reader's complaint.
    pub fn blame<T>(&self, outcome: Result<T, String>) -> Result<T> {
        let printable = kp_profile::text::printable;
        outcome.map_err(|why| anyhow!("{}: {}", shown(&self.path), printable(&why)))
    }
}

fn read_start(path: &Path, buffer: &mut Vec<u8>, limit: u64) -> Result<usize> {
    buffer.clear();
    let read = File::open(path).and_then(|file| file.take(limit).read_to_end(buffer));
    read.with_context(|| shown(path))
}

/// Every file once, however many names lead to it.
pub fn list(paths: &[PathBuf]) -> Result<Vec<Source>> {
    let examine_all = |path: &PathBuf| match examine(path.clone(), true)? {
        Some(found) => Ok(vec![found]),
        None => {
            let found = in_folder_or_below(path)?.into_par_iter();
            found.filter_map(|path| examine(path, false).transpose()).collect::<Result<Vec<_>>>()
        }
    };
    let mut seen = HashSet::new();
    let mut sources = Vec::new();
    for found in paths.par_iter().map(examine_all).collect::<Vec<Result<_>>>() {
        sources.extend(found?.into_iter().filter_map(|(id, new)| seen.insert(id).then_some(new)));
    }
    let sources: Vec<_> = sources.into_par_iter().flat_map_iter(Source::parts).collect();
    ensure!(!sources.is_empty(), "there is no profile to read");
    Ok(sources)
}

/// The file's device and inode, and what it is. Nothing for a folder, or for what is in one
/// and plainly no profile.
fn examine(path: PathBuf, named: bool) -> Result<Option<((u64, u64), Source)>> {
    let facts = fs::metadata(&path).with_context(|| shown(&path))?;
    if facts.is_dir() {
        return Ok(None);
    }
    let bytes = facts.len();
    ensure!(facts.is_file(), "{}: not a regular file; save it to one first", shown(&path));
    let limit = MAX_FILE_BYTES;
    ensure!(bytes <= limit, "{}: larger than the limit of {}", shown(&path), size(limit as f64));
    let format = match extension(&path).as_str() {
        kprof::EXTENSION | last_state::EXTENSION => Format::Kprof,
        "dat" => Format::Dat,
        _ => match sniff(&path)? {
            Ok(format) => format,
            // Upstream's Chrome traces are named as its timer's files are.
            Err(_) if !named => return Ok(None),
            Err(why) => bail!("{}: {why}", shown(&path)),
        },
    };
    Ok(Some(((facts.dev(), facts.ino()), Source { path, format, bytes, named, slot: None })))
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// The format, or what else the file is.
fn sniff(path: &Path) -> Result<Result<Format, &'static str>> {
    let mut start = Vec::new();
    read_start(path, &mut start, 256)?;
    let text = String::from_utf8_lossy(&start);
    let text = text.trim_start_matches('\u{feff}').trim_start();
    let keys = text.strip_prefix('{').map_or("", str::trim_start);
    let is_trace = text.starts_with('[') || keys.starts_with("\"traceEvents\"");
    Ok(match (&start[..], extension(path).as_str()) {
        ([0x1f, 0x8b, 8, ..], _) => Err("it is compressed; unpack it first"),
        ([0xff, 0xfe, _, 0, _, 0, ..] | [0xfe, 0xff, 0, _, 0, ..], _) => {
            Err("it is UTF-16 text; save it as UTF-8")
        }
        (_, "pftrace") => Err(TIMELINE),
        // The timer writes this under the name of its JSON if it is asked for both.
        _ if upstream::dat::recognizes(&start) => Ok(Format::Dat),
        (_, "json") if is_trace => Err(TIMELINE),
        _ if upstream::json_reader::recognizes(text) => Ok(Format::UpstreamJson),
        // An editor may have sorted the keys.
        _ if ["\"kprof\"", "\"columns\""].iter().any(|key| keys.starts_with(key)) => {
            Ok(Format::Kprof)
        }
        (_, "json") => Ok(Format::UpstreamJson),
        _ => Ok(Format::Log),
    })
}

/// Our own profiles only, in folders that need not exist and that a job may be writing to.
pub fn profiles_in(folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for folder in folders.iter().filter(|folder| folder.exists()) {
        paths.extend(Folder::read_or_below(folder)?.profiles);
    }
    paths.retain(|path| [kprof::EXTENSION, last_state::EXTENSION].contains(&&*extension(path)));
    Ok(paths)
}

pub fn still_there(profiles: Vec<PathBuf>) -> Vec<Source> {
    let found = profiles.into_par_iter().filter_map(|path| Some(examine(path, false).ok()??.1));
    found.flat_map_iter(Source::parts).collect()
}

fn in_folder_or_below(path: &Path) -> Result<Vec<PathBuf>> {
    let mut top = Folder::read_or_below(path)?;
    if top.profiles.is_empty() {
        top.profiles.append(&mut top.doubtful);
    }
    ensure!(!top.profiles.is_empty(), "{}: no profiles in this folder", shown(path));
    if let Some(first) = top.doubtful.first() {
        say(format_args!(
            "left out {} that the timer did not name, such as {}; name a file to read it",
            kp_profile::text::counted(top.doubtful.len() as u64, ".dat file"),
            shown(first)
        ));
    }
    Ok(top.profiles)
}

#[derive(Default)]
struct Folder {
    profiles: Vec<PathBuf>,
    /// Programs write `.dat` files of their own.
    doubtful: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

impl Folder {
    /// A folder with no profiles of its own stands for the folders in it.
    fn read_or_below(path: &Path) -> Result<Folder> {
        let mut top = Folder::read(path)?;
        if top.profiles.is_empty() {
            for below in &top.folders {
                match Folder::read(below) {
                    // `kp run` removes a folder that it leaves empty.
                    Err(_) if !below.exists() => {}
                    found => top.profiles.extend(found?.profiles),
                }
            }
        }
        Ok(top)
    }

    fn read(path: &Path) -> Result<Folder> {
        let mut folder = Folder::default();
        let mut stack_json = None;
        for entry in fs::read_dir(path).with_context(|| shown(path))? {
            let entry = entry.with_context(|| shown(path))?;
            let (path, name) = (entry.path(), entry.file_name());
            match extension(&path).as_str() {
                _ if name.as_encoded_bytes().starts_with(b".") => {}
                kprof::EXTENSION | last_state::EXTENSION => folder.profiles.push(path),
                "dat" | "json" if is_named_as_by_timer(&path) => folder.profiles.push(path),
                "dat" => folder.doubtful.push(path),
                _ if name == "noname.json" => stack_json = Some(path),
                _ if path.is_dir() => folder.folders.push(path),
                _ => {}
            }
        }
        // It does not say which process it is from, so it is the last resort.
        if folder.profiles.is_empty() {
            folder.profiles.extend(stack_json);
        }
        for paths in [&mut folder.profiles, &mut folder.doubtful, &mut folder.folders] {
            paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        }
        Ok(folder)
    }
}

/// `HOST-PID`.
fn is_named_as_by_timer(path: &Path) -> bool {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.rsplit_once('-').is_some_and(|(_, pid)| pid.parse::<u32>().is_ok())
}
