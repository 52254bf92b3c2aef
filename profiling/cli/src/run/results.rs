//! What `kp run` says once the command has ended.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use kp_analysis::terminal::{Part, Report};
use kp_profile::Views;

use crate::input::{Run, UNPLACED, profiled_runs_of};
use crate::layout::Layout;
use crate::merge;
use crate::output::{say, shown, to_stdout};

/// A script or a test suite may start any number of Kokkos programs.
const MAX_REPORTS: usize = 4;

pub struct Results<'a> {
    pub folder: &'a Path,
    pub run_id: &'a str,
    pub program: Option<&'a Path>,
    /// Whether a Kokkos before 3.7 may have run without the variable that it reads.
    pub may_be_too_old: bool,
    pub succeeded: bool,
    /// Whether the command was the whole job, and not one of its ranks.
    pub is_whole_job: bool,
}

impl Results<'_> {
    /// Trouble here is told, and leaves the exit status to the command.
    pub fn print(&self) {
        let spares = self.spare_folders();
        let own = self.folder.exists().then(|| self.folder.to_owned());
        let folders: Vec<_> = own.into_iter().chain(spares.iter().cloned()).collect();
        let printed = self.try_to_print(&folders, !spares.is_empty());
        let merged = folders.iter().map(|folder| merge::after_run(folder, self.run_id));
        for error in [printed].into_iter().chain(merged).filter_map(Result::err) {
            say(format_args!("{error:#}"));
        }
    }

    /// The libraries leave it in each folder that they use.
    fn marker_in(&self, folder: &Path) -> PathBuf {
        folder.join(format!(".loaded-{}", self.run_id))
    }

    /// Where processes on this node have put what the output folder could not take.
    fn spare_folders(&self) -> Vec<PathBuf> {
        let entries = std::env::temp_dir().read_dir().into_iter().flatten().flatten();
        let ours = entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"kp-"));
        let is_spare = |folder: &PathBuf| {
            folder.canonicalize().ok() != self.folder.canonicalize().ok()
                && std::fs::remove_file(self.marker_in(folder)).is_ok()
        };
        ours.map(|entry| entry.path()).filter(is_spare).collect()
    }

    fn try_to_print(&self, folders: &[PathBuf], has_spare: bool) -> Result<()> {
        let marker = self.marker_in(self.folder);
        let profile_was_due = marker.metadata().is_ok_and(|marker| marker.len() > 0);
        let loaded = std::fs::remove_file(marker);
        let (ours, has_others) = profiled_runs_of(folders, self.run_id)?;
        let names: Vec<_> = folders.iter().map(|it| shown(it).to_string()).collect();
        let folder = names.join(" and ");
        if !ours.is_empty() {
            for error in ours.iter().filter_map(|run| run.keep_sources(self.is_whole_job).err()) {
                say(format_args!("{error:#}"));
            }
            print_reports(&ours)?;
            let which = match (has_others, ours.len()) {
                (false, 1) => String::new(),
                (_, 1) => format!(" --run {}", self.run_id),
                _ => " --run NUMBER".into(),
            };
            let quoted = shlex::try_join(names.iter().map(String::as_str))?;
            say(format_args!(
                "the files are in {folder}. More: kp report {quoted}{which} --view all"
            ));
        } else if has_spare {
            say(format_args!("the files are in {folder}"));
        } else if loaded.is_err() {
            say(self.why_not_loaded());
        } else if profile_was_due {
            say(format_args!(
                "the tools were loaded, but there is no profile in {folder}: the program was \
                 killed with its snapshots turned off, or could not write there."
            ));
        } else if self.folder.read_dir().is_ok_and(|mut files| files.next().is_some()) {
            say(format_args!("the files are in {folder}"));
        }
        Ok(())
    }

    fn why_not_loaded(&self) -> String {
        let old = "  - its Kokkos is older than 3.7, and needs kp run --old-kokkos;\n";
        let failed = "  - the command failed before it reached Kokkos::initialize;\n";
        format!(
            "no Kokkos program loaded the tools. It may be that:\n{}{}\
             \x20 - the command runs no Kokkos program, or never calls Kokkos::initialize;\n\
             \x20 - its Kokkos was built without libdl (Kokkos_ENABLE_LIBDL=OFF);\n\
             \x20 - a script, a container or --kokkos-tools-libs replaced or dropped the list;\n\
             \x20 - it ran on a node that does not see kp's libraries or {}.\n\
             To find out: kp doctor {}",
            if self.succeeded { "" } else { failed },
            if self.may_be_too_old { old } else { "" },
            shown(self.folder),
            self.program.map_or("PROGRAM".into(), shown),
        )
    }
}

fn print_reports(runs: &[Run]) -> Result<()> {
    let (unplaced, runs): (Vec<_>, Vec<_>) = runs.iter().partition(|run| run.is_unplaced);
    if !unplaced.is_empty() {
        say(format_args!("{} ranks are in no report: {UNPLACED}", unplaced.len()));
    }
    if runs.len() > MAX_REPORTS {
        say(format_args!("{} programs ran; these are the last {MAX_REPORTS}", runs.len()));
    }
    for run in &runs[runs.len().saturating_sub(MAX_REPORTS)..] {
        let summary = run.summarize(Views { lengths: false, ..Views::FLAT })?;
        // One write, so that the lines of other ranks do not land inside it.
        let mut text = vec![b'\n'];
        Layout::default().with_options(|options| {
            Report::new(&summary, options).write(&mut text, &[Part::Overview])
        })?;
        to_stdout(|out| out.write_all(&text))?;
    }
    Ok(())
}
