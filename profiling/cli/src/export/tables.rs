//! The tables of `--table`, over any number of runs.

use anyhow::{Result, anyhow};
use hashbrown::HashMap;
use kp_formats::notes;
use kp_profile::text::printable;
use kp_profile::{Summary, Views};
use rayon::prelude::*;

use super::table::Table;
use super::{csv, host, memory, ranks, steps, timed};
use crate::input::{Inputs, Member, Run, Window, choose, find_runs};
use crate::output::say;
use crate::progress::Progress;

/// How many ranks are read side by side. Their summaries are held at once.
const BATCH: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Name {
    /// One row for each kernel, region, copy, fence, MPI call and section
    Time,
    /// The same for each entry of the call tree
    Tree,
    /// One row for each process, with its host and its totals
    Ranks,
    /// The allocations by space, region and label, with what each held at the peak
    Memory,
    /// The time outside kernels and copies, by region, category and function
    Host,
    /// The time of a step and the memory, for up to 65 stretches of steps
    Steps,
}

impl Name {
    /// The error says why this profile has no such table.
    fn table(self, summary: &Summary) -> Result<Table> {
        match self {
            Name::Time => timed(summary).map(csv::flat),
            Name::Tree => timed(summary).map(csv::tree),
            Name::Ranks => Ok(ranks::table(summary)),
            Name::Memory => memory::table(summary),
            Name::Host => host::table(summary),
            Name::Steps => steps::table(summary),
        }
    }

    fn notes(self, summary: &Summary) -> Vec<String> {
        let of_host = (self == Name::Host).then(|| kp_analysis::host::notes(summary));
        notes::caveats(summary).into_iter().chain(of_host.into_iter().flatten().skip(1)).collect()
    }
}

/// The rows of the chosen run, or else of each. A run that lacks the table is left out and named.
pub fn gather(name: Name, inputs: &Inputs, window: &Window, by_rank: bool) -> Result<Table> {
    let mut runs = find_runs(&inputs.paths, inputs.tool.as_deref())?;
    let which = inputs.run.as_deref();
    let is_sum = which == Some("all") && runs.len() > 1;
    if which.is_some() {
        runs = vec![choose(runs, which)?];
    }
    let (mut all, mut is_empty, mut uses) = (Table::default(), true, HashMap::<_, u32>::new());
    let runs: Vec<_> = runs.into_iter().map(|run| run.within(window)).collect();
    for run in &runs {
        let summary = run.summarize(Views::FLAT)?;
        let mut id = if is_sum { "all".into() } else { id_of(run, &summary) };
        // One script may start several programs under one id.
        let count = *uses.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
        id.extend((count > 1).then(|| format!("#{count}")));
        let tell = |note: &str| match runs.len() {
            1 => say(note),
            _ => say(format_args!("run {}: {note}", printable(&id))),
        };
        let table = match name.table(&summary) {
            Ok(_) if by_rank || name == Name::Ranks => rank_by_rank(name, run)?,
            Ok(table) => table,
            Err(why) if runs.len() == 1 => return Err(why),
            Err(why) => {
                tell(&format!("left out, as {why}"));
                continue;
            }
        };
        name.notes(&summary).iter().for_each(|note| tell(note));
        all.append(table.under("run", &*id));
        is_empty = false;
    }
    if is_empty { Err(anyhow!("none of the {} runs has this table", runs.len())) } else { Ok(all) }
}

/// kokkos-tools' files name no run, so the first of them stands for it.
fn id_of(run: &Run, Summary { first, .. }: &Summary) -> String {
    match run.is_anonymous() {
        true => run.members[0].path().to_string_lossy().into_owned(),
        false => first.run_id.as_ref().unwrap_or(&first.id).clone(),
    }
}

/// A rank that lacks what the others have has no rows.
fn rank_by_rank(name: Name, run: &Run) -> Result<Table> {
    let progress = Progress::new("Reading ranks", run.members.len() as u64);
    let table_of = |buffer: &mut Vec<u8>, member: &Member| {
        let summary = run.summarize_one(member, buffer, Views::FLAT)?;
        progress.advance(1);
        let rank = summary.first.rank.unwrap_or(0);
        Ok(name.table(&summary).ok().map(|table| table.under("rank", rank)))
    };
    let mut all = Table::default();
    for batch in run.members.chunks(BATCH) {
        let tables: Result<Vec<_>> = batch.par_iter().map_init(Vec::new, table_of).collect();
        tables?.into_iter().flatten().for_each(|table| all.append(table));
    }
    Ok(all)
}
