//! Checks of the installation, and of the variables that a program started from here would get.

use std::path::{Path, PathBuf};

use kp_launch::tools::{self, library_name};

use super::Remark::{self, Fine, Note, Problem};
use crate::chain::{self, LIST, OLD_LIST, OUTPUT_DIR, variable};
use crate::output::shown;
use crate::{locate, system};

/// A tool may export any of the hooks, but none does without all of these.
const HOOKS: [&str; 4] = [
    "kokkosp_init_library",
    "kokkosp_finalize_library",
    "kokkosp_begin_parallel_for",
    "kokkosp_allocate_data",
];
/// What only our libraries export.
const CHAIN_LINK: &str = "kp_link_v1";

pub fn installation() -> Vec<Remark> {
    let (found, missing): (Vec<_>, Vec<_>) =
        tools::ALL.iter().partition(|tool| locate::our_library(tool.name).is_ok());
    let short = |tools: &[&tools::Tool]| {
        tools.iter().map(|tool| tool.short_name()).collect::<Vec<_>>().join(", ")
    };
    let mut remarks = vec![match locate::our_library(tools::ALL[0].name) {
        Ok(path) => {
            Fine(format!("in {}: {}", shown(path.parent().unwrap_or(&path)), short(&found)))
        }
        Err(error) => Problem(error.to_string()),
    }];
    if !missing.is_empty() && !found.is_empty() {
        remarks.push(Note(format!("not installed: {}", short(&missing))));
    }
    remarks
}

pub fn environment() -> Vec<Remark> {
    let mut remarks = Vec::new();
    let [new, old] = [LIST, OLD_LIST].map(variable);
    match (&new, &old) {
        (None, None) => remarks.push(Note(format!(
            "{LIST} is not set, so no tool loads unless kp run or kp env sets it"
        ))),
        (Some(new), Some(old)) if new != old => remarks.push(Problem(format!(
            "{LIST} and {OLD_LIST} differ; Kokkos 3.7 and later abort on that"
        ))),
        _ => {}
    }
    remarks.extend(new.or(old).map(|list| check_list(&list.to_string_lossy())).unwrap_or_default());
    remarks.extend(
        ["KOKKOS_TOOLS_LIB", "KOKKOS_TOOL_LIBS", "KOKKOS_TOOLS_LIBRARY"].iter().filter_map(
            |name| {
                variable(name).map(|_| Problem(format!("Kokkos does not read {name}; use {LIST}")))
            },
        ),
    );
    if let Some(file) = variable("KOKKOSP_KERNEL_FILTER").map(PathBuf::from)
        && let Err(error) = std::fs::File::open(&file)
    {
        remarks.push(Problem(format!("KOKKOSP_KERNEL_FILTER: {}: {error}", shown(&file))));
    }
    remarks.push(check_folder(&variable(OUTPUT_DIR).map_or(".".into(), PathBuf::from)));
    remarks
}

fn check_list(list: &str) -> Vec<Remark> {
    let mut entries = list.split(';');
    // Kokkos takes the first entry as it is; the library that it names tidies the others.
    let first = entries.next().unwrap_or_default();
    let later: Vec<_> = entries.map(str::trim).filter(|entry| !entry.is_empty()).collect();
    let mut remarks = vec![check_entry(first, Path::new(first))];
    for entry in &later {
        let beside = Path::new(first).with_file_name(entry);
        let is_beside = !entry.contains('/') && first.contains('/') && beside.is_file();
        remarks.push(check_entry(entry, if is_beside { &beside } else { Path::new(entry) }));
    }
    let name_of = |entry: &str| library_name(entry.rsplit('/').next()?);
    let names: Vec<_> = [first].iter().chain(&later).map(|entry| name_of(entry)).collect();
    let is_gate = |name: &Option<&str>| matches!(*name, Some(chain::FILTER | chain::SAMPLER));
    let is_foreign = system::library_exports(Path::new(first), &[CHAIN_LINK]) == Ok(false);
    if is_foreign && !first.is_empty() && !later.is_empty() && !is_gate(&names[0]) {
        remarks.push(Problem(format!(
            "Kokkos opens only the first entry, and {first} opens no others; put one of kp's \
             libraries first, as kp env does"
        )));
    }
    if names.last().is_some_and(is_gate) {
        remarks
            .push(Problem("no tool follows the filter or sampler at the end of the list".into()));
    }
    if let Some(name) = chain::filter_variable().filter(|_| !names.contains(&Some(chain::FILTER))) {
        remarks
            .push(Problem(format!("{name} is set, but libkp_kernel_filter.so is not in the list")));
    }
    remarks
}

fn check_entry(entry: &str, path: &Path) -> Remark {
    if entry.is_empty() {
        return Problem("the list starts with an empty entry, so Kokkos loads nothing".into());
    }
    match system::library_exports(path, &HOOKS) {
        Ok(true) if entry.contains('/') && path.is_relative() => {
            Note(format!("{entry} loads, but only while this folder is the current one"))
        }
        Ok(true) => Fine(format!("{entry} loads")),
        Ok(false) => Problem(format!("{entry} is not a Kokkos tool: it has no kokkosp_ hooks")),
        Err(why) => {
            let ours = library_name(entry).and_then(|name| locate::our_library(name).ok());
            let hint = match ours {
                _ if entry.contains([':', ',']) => "; entries are separated by ';'".into(),
                _ if entry.trim() != entry => "; it has blanks around it".into(),
                Some(path) => format!("; give its full path, {}", shown(&path)),
                None => String::new(),
            };
            Problem(format!("{entry} does not load ({why}){hint}"))
        }
    }
}

/// The tools create the folder, so what counts is the nearest one that exists.
fn check_folder(folder: &Path) -> Remark {
    let existing = folder.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    match tempfile::tempfile_in(existing) {
        Ok(_) => Fine(format!("files can be written in {}", shown(folder))),
        Err(error) => Problem(format!(
            "no file can be written in {} ({}); set {OUTPUT_DIR}",
            shown(folder),
            error.kind()
        )),
    }
}
