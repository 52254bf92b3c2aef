//! Adding up the processes of a run, on all cores.

use anyhow::{Result, ensure};
use kp_formats::upstream::dat;
use kp_profile::text::ranges;
use kp_profile::{Profile, Summary, Views};
use rayon::prelude::*;

use super::files::Format;
use super::{Member, Run, UNPLACED};
use crate::output::shown;
use crate::progress::Progress;

/// Each batch ends in a summary of its own, so their number bounds the memory.
const BATCHES_PER_THREAD: usize = 4;

type Watch<'a> = &'a (dyn Fn(&Profile) + Sync);

impl Run {
    /// Any file that cannot be read is an error, so that no partial total passes as whole.
    pub fn summarize(&self, views: Views) -> Result<Summary> {
        self.summarize_watching(views, &|_| ())
    }

    /// Shows each profile to `watch` on its way into the sum. A `.dat` file never becomes one.
    pub fn summarize_watching(&self, views: Views, watch: Watch) -> Result<Summary> {
        let bytes = self.members.iter().map(|member| member.main.bytes).sum();
        let progress = Progress::new("Reading profiles", bytes);
        let batches = rayon::current_num_threads() * BATCHES_PER_THREAD;
        let parts = self.members.par_chunks(self.members.len().div_ceil(batches).max(16));
        let parts = parts.map(|batch| Ok((&batch[0], self.sum(batch, views, watch, &progress)?)));
        let mut total = Summary::default();
        for part in parts.collect::<Vec<Result<_>>>() {
            let (first, part) = part?;
            add(&mut total, part, first)?;
        }
        total.notes.extend(self.guess().or_else(|| self.note_on_members()));
        let printed = self.members.iter().find_map(|member| member.printed.as_ref());
        total.notes.extend(printed.iter().flat_map(|report| report.notes.clone()));
        self.choice.conclude(&mut total).map_err(anyhow::Error::msg)?;
        Ok(total)
    }

    pub fn summarize_one(
        &self,
        member: &Member,
        buffer: &mut Vec<u8>,
        views: Views,
    ) -> Result<Summary> {
        let mut summary = Summary::new(self.read(member, buffer, views)?, views);
        summary.lead.iter_mut().for_each(|lead| lead.step_name = self.choice.step_name.clone());
        Ok(summary)
    }

    fn read(&self, member: &Member, buffer: &mut Vec<u8>, views: Views) -> Result<Profile> {
        member.main.blame(self.choice.apply(member.read(buffer, !views.classic)?))
    }

    /// What was assumed of files that do not say whose they are.
    pub fn guess(&self) -> Option<String> {
        let first = self.members.first().filter(|_| self.is_numbered)?;
        Some(format!(
            "The {} {} name neither run nor rank. They are added up as one job, numbered in order \
             from 0, which is {}{}.",
            self.members.len(),
            if first.printed.is_some() { "reports" } else { "files" },
            if first.printed.is_some() { "the first in " } else { "" },
            shown(first.path())
        ))
    }

    fn note_on_members(&self) -> Option<String> {
        if let Some(runs) = self.joined {
            return Some(format!("{runs} different runs are added up, as if they were one job."));
        }
        let present = ranges(self.members.iter().filter_map(|member| member.rank));
        match self.ranks {
            _ if self.is_unplaced => {
                Some(format!("INCOMPLETE: this is rank {present} alone, as {UNPLACED}"))
            }
            Some(size) => self.lacks_ranks().then(|| {
                format!("INCOMPLETE: of the job's {size} ranks, these are only {present}.")
            }),
            None => (self.ids[1].is_some() && !present.is_empty()).then(|| {
                format!("The launcher did not tell the size of the job. These are ranks {present}.")
            }),
        }
    }

    fn sum(
        &self,
        batch: &[Member],
        views: Views,
        watch: Watch,
        progress: &Progress,
    ) -> Result<Summary> {
        let mut buffer = Vec::new();
        let mut total = Summary::default();
        let mut flat_files = dat::Sum::default();
        for member @ Member { main, rank, .. } in batch {
            if main.format == Format::Dat {
                main.blame(flat_files.add(main.read_bytes(&mut buffer)?, *rank))?;
            } else {
                let profile = self.read(member, &mut buffer, views)?;
                watch(&profile);
                add(&mut total, Summary::new(profile, views), member)?;
            }
            progress.advance(main.bytes);
        }
        let binary = batch.iter().find(|member| member.main.format == Format::Dat);
        add(&mut total, flat_files.finish(views), binary.unwrap_or(&batch[0]))?;
        Ok(total)
    }
}

fn add(total: &mut Summary, part: Summary, from: &Member) -> Result<()> {
    ensure!(
        total.processes.min(part.processes) == 0 || total.is_flat_only() == part.is_flat_only(),
        "{}: a flat list of kernels and a call tree cannot be added up; read them apart",
        shown(from.path())
    );
    total.merge(part);
    Ok(())
}
