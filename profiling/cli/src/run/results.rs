//! What `kp run` says once the command has ended.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use kp_analysis::terminal::{Part, Report};
use kp_profile::Views;

use crate::input::{Run, profiled_runs};
use crate::layout::Layout;
use crate::merge;
use crate::output::{say, shown, to_stdout};

/// A script or a test suite may start any number of Kokkos programs.
const MAX_REPORTS: usize = 4;

pub struct Results<'a> {
    pub folder: &'a Path,
    pub run_id: &'a str,
    pub program: &'a Path,
    pub succeeded: bool,
}

impl Results<'_> {
    /// Trouble here is told, and leaves the exit status to the command.
    pub fn print(&self) {
        let outcomes = [self.try_to_print(), merge::after_run(self.folder, self.run_id)];
        for error in outcomes.into_iter().filter_map(Result::err) {
            say(format_args!("{error:#}"));
        }
    }

    fn try_to_print(&self) -> Result<()> {
        let marker = self.folder.join(format!(".loaded-{}", self.run_id));
        let profile_was_due = marker.metadata().is_ok_and(|marker| marker.len() > 0);
        let loaded = std::fs::remove_file(marker);
        let all = profiled_runs(self.folder)?;
        let ours: Vec<_> = all.iter().filter(|run| run.has_id(self.run_id)).collect();
        let folder = shown(self.folder);
        if !ours.is_empty() {
            print_reports(&ours)?;
            let which = match (all.len(), ours.len()) {
                (1, _) => String::new(),
                (_, 1) => format!(" --run {}", self.run_id),
                _ => " --run NUMBER".into(),
            };
            let quoted = shlex::try_quote(&folder)?;
            say(format_args!(
                "the files are in {folder}. More: kp report {quoted}{which} --view all"
            ));
        } else if loaded.is_err() {
            say(self.why_not_loaded());
        } else if profile_was_due {
            say(format_args!(
                "the tools were loaded, but there is no profile in {folder}: the program was \
                 killed before its first snapshot, which is due after 2 s, or could not write \
                 there. KP_SNAPSHOT_SECONDS=0.1 takes them sooner."
            ));
        } else if self.folder.read_dir().is_ok_and(|mut files| files.next().is_some()) {
            say(format_args!("the files are in {folder}"));
        }
        Ok(())
    }

    fn why_not_loaded(&self) -> String {
        let failed = "  - the command failed before it reached Kokkos::initialize;\n";
        format!(
            "no Kokkos program loaded the tools. It may be that:\n{}\
             \x20 - the command runs no Kokkos program, or never calls Kokkos::initialize;\n\
             \x20 - its Kokkos was built without libdl (Kokkos_ENABLE_LIBDL=OFF);\n\
             \x20 - a script, a container or --kokkos-tools-libs replaced or dropped the list;\n\
             \x20 - it ran on a node that does not see kp's libraries or {}.\n\
             To find out: kp doctor {}",
            if self.succeeded { "" } else { failed },
            shown(self.folder),
            shown(self.program),
        )
    }
}

fn print_reports(runs: &[&Run]) -> Result<()> {
    if runs.len() > MAX_REPORTS {
        say(format_args!("{} programs ran; these are the last {MAX_REPORTS}", runs.len()));
    }
    for run in &runs[runs.len().saturating_sub(MAX_REPORTS)..] {
        let summary = run.summarize(Views::FLAT)?;
        // One write, so that the lines of other ranks do not land inside it.
        let mut text = vec![b'\n'];
        Layout::default().with_options(|options| {
            Report::new(&summary, options).write(&mut text, &[Part::Overview])
        })?;
        to_stdout(|out| out.write_all(&text))?;
    }
    Ok(())
}
