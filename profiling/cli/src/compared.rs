//! Reads the runs that `kp diff` and `kp scaling` set side by side.

use anyhow::{Result, ensure};
use kp_analysis::setup::{Extent, Setup};
use kp_analysis::steps::window::NOTE_TITLE;
use kp_profile::text::quoted;
use kp_profile::{Summary, Views};

use crate::input::{Run, Window};
use crate::output::shown;

pub struct Reader<'a> {
    window: &'a Window,
    views: Views,
    /// Who cannot do with a run that was cut short, which would pass for a fast one.
    strict_for: Option<&'static str>,
    /// That of the first run, which all must match.
    extent: Option<Extent>,
}

impl<'a> Reader<'a> {
    pub fn new(window: &'a Window, views: Views, strict_for: Option<&'static str>) -> Reader<'a> {
        Reader { window, views, strict_for, extent: None }
    }

    pub fn read(&mut self, run: Run) -> Result<(Summary, Setup, Extent)> {
        let path = shown(run.members[0].path());
        let mut summary = run.clone().within(self.window).summarize(self.views)?;
        ensure!(!summary.first.untimed, "{path}: this profile has no times");
        let extent = Extent::of(&summary);
        if let Some(who) = self.strict_for {
            ensure!(
                summary.partial == 0 && !run.lacks_ranks(),
                "{who} needs whole runs, and that of {path} is unfinished or lacks ranks"
            );
            ensure!(
                extent != Extent::Window,
                "{path}: {who} compares windows step by step, and this one has no steps; name the \
                 region or kernel that begins each with --step"
            );
        }
        ensure!(
            self.extent.get_or_insert_with(|| extent.clone()).step_name() == extent.step_name(),
            "{path}: this window does not have the steps of the others; widen it, or name the region \
             or kernel that begins each with --step"
        );
        if let Some(name) = extent.step_name() {
            // Each run's own edges would be a note for each.
            summary.notes.retain(|note| !note.starts_with(NOTE_TITLE));
            summary.notes.push(format!(
                "{NOTE_TITLE}: times and calls are for one step of {}, as a mean over the window.",
                quoted(name)
            ));
        }
        let setup = match extent {
            Extent::Whole => Setup::of(&summary),
            _ => Setup::of(&run.summarize(Views::TOP_DOWN)?),
        };
        Ok((summary, setup, extent))
    }
}
