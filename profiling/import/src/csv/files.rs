//! Sorts rocprofv3's files by process and counter pass.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use kp_profile::text::quoted;

use super::table::Table;
use crate::runs::FileNames;

/// How the names of the files that we read end, before `.csv`. The rest names the process.
const READ: [&str; 8] = [
    "marker_api_trace",
    "hip_api_trace",
    "hsa_api_trace",
    "rccl_api_trace",
    "regions_trace",
    "kernel_trace",
    "counter_collection",
    "counter_collection_trace",
];
/// The same for rocprofv3's other files, which `*.csv` brings along.
const PASSED_OVER: [&str; 3] = ["_trace", "_stats", "agent_info"];

/// The files of one process: one pass, or one for each time that it ran to collect counters.
pub struct ProcessFiles {
    /// Unique among the processes, and fit for a file name.
    pub name: String,
    pub(crate) passes: Vec<Pass>,
}

#[derive(Default)]
pub(crate) struct Pass {
    /// The folder of the files, without the pass's own part.
    pub folder: PathBuf,
    pub prefix: String,
    /// Marker ranges and API calls.
    pub calls: Vec<PathBuf>,
    pub kernels: Option<PathBuf>,
    pub counters: Option<PathBuf>,
}

impl ProcessFiles {
    /// How much [`import`](super::import) will read.
    pub fn bytes(&self) -> u64 {
        let kernels = self.passes[0].kernels.iter();
        let others = self.passes.iter().flat_map(|pass| pass.calls.iter().chain(&pass.counters));
        kernels.chain(others).filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum()
    }
}

impl Pass {
    fn add(&mut self, path: PathBuf) -> Result<()> {
        let table = Table::open(&path, &|_| ())?;
        let has = |name| table.column(name).is_some();
        let slot = if has("Counter_Name") || has("Counter_Value") {
            &mut self.counters
        } else if has("Kernel_Name") {
            &mut self.kernels
        } else if has("Function") {
            self.calls.push(path);
            return Ok(());
        } else {
            bail!(
                "{}: neither a database nor a CSV trace from rocprofv3: its first line, {}, names no column Function, \
                 Kernel_Name or Counter_Name",
                path.display(),
                quoted(&table.header.join(","))
            );
        };
        if let Some(other) = slot {
            bail!(
                "{} and {} hold the same kind of trace; give each process its own folder or prefix",
                other.display(),
                path.display()
            );
        }
        *slot = Some(path);
        Ok(())
    }

    pub fn folder_name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// The processes come in the order of their names.
pub fn processes(paths: Vec<PathBuf>) -> Result<Vec<ProcessFiles>> {
    let mut by_number: BTreeMap<Option<u32>, BTreeMap<(PathBuf, String), Pass>> = BTreeMap::new();
    for path in paths {
        // A file may be a link to one of another name, so only its folder is resolved.
        let parent = std::path::absolute(&path)?.with_file_name("").canonicalize()?;
        let (number, folder) = without_pass(&parent);
        let prefix = prefix_of(&path).unwrap_or_default();
        let pass = by_number.entry(number).or_default().entry((folder.clone(), prefix.clone()));
        pass.or_insert_with(|| Pass { folder, prefix, ..Pass::default() }).add(path)?;
    }

    // Process ids change from pass to pass, but their order does not.
    let mut processes: Vec<Vec<Pass>> = Vec::new();
    for (number, passes) in by_number {
        let mut passes: Vec<_> = passes.into_values().collect();
        let text = |pass: &Pass| format!("{}/{}", pass.folder.display(), pass.prefix);
        passes.sort_by(|a, b| natord::compare(&text(a), &text(b)));
        if processes.is_empty() {
            processes.resize_with(passes.len(), Vec::new);
        }
        ensure!(
            passes.len() == processes.len(),
            "counter pass {} has {} process(es) and the files before it have {}, so they are not \
             one run; import them separately",
            number.unwrap_or(0),
            passes.len(),
            processes.len()
        );
        processes.iter_mut().zip(passes).for_each(|(process, pass)| process.push(pass));
    }
    let mut names = FileNames::default();
    Ok(processes.into_iter().map(|passes| named(passes, &mut names)).collect())
}

fn named(mut passes: Vec<Pass>, names: &mut FileNames) -> ProcessFiles {
    // Times come from the first pass, and a kernel trace has the better ones.
    let timed = passes.iter().position(|pass| pass.kernels.is_some()).unwrap_or(0);
    passes[..=timed].rotate_right(1);
    let name = format!("{}-{}", passes[0].folder_name(), passes[0].prefix);
    ProcessFiles { name: names.unique(&name), passes }
}

/// Whether a file that the user named is to be read, or only came with a wildcard.
pub fn is_wanted(path: &Path) -> bool {
    let is_other = |stem: String| PASSED_OVER.iter().any(|end| stem.ends_with(end));
    let is_read = || Table::open(path, &|_| ()).map_or(true, |t| t.column("Function").is_some());
    is_trace(path) || !stem_of(path).is_some_and(is_other) || is_read()
}

/// Whether a file has one of the names that rocprofv3 gives to the files that we read.
pub fn is_trace(path: &Path) -> bool {
    prefix_of(path).is_some()
}

fn stem_of(path: &Path) -> Option<String> {
    let is_csv = path.extension()?.eq_ignore_ascii_case("csv");
    path.file_stem().filter(|_| is_csv).map(|stem| stem.to_string_lossy().into_owned())
}

fn prefix_of(path: &Path) -> Option<String> {
    let stem = stem_of(path)?;
    let lower = stem.to_ascii_lowercase();
    let prefix = READ.iter().find_map(|end| lower.strip_suffix(end))?;
    Some(stem[..prefix.len()].trim_end_matches('_').to_owned())
}

/// Takes the innermost `pmc_N` or `pass_N` out of a folder's path.
fn without_pass(folder: &Path) -> (Option<u32>, PathBuf) {
    let mut parts: Vec<_> = folder.iter().collect();
    let pass = parts.iter().enumerate().rev().find_map(|(place, part)| {
        let part = part.to_str()?;
        Some((place, part.strip_prefix("pmc_").or(part.strip_prefix("pass_"))?.parse().ok()?))
    });
    if let Some((place, _)) = pass {
        parts.remove(place);
    }
    (pass.map(|(_, number)| number), parts.into_iter().collect())
}
