//! A run, as the files of each of its processes.

use std::hash::{BuildHasher, Hash};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use foldhash::quality::FixedState;
use hashbrown::HashSet;
use kp_analysis::steps::window::Choice;
use kp_formats::upstream::log::Report;
use kp_profile::Profile;
use kp_profile::text::{counted, duration, printable};

use super::files::{Format, Source};
use super::sources;
use crate::output::shown;

const MAX_LISTED: usize = 20;
pub const UNPLACED: &str = "several jobs ran at once under one name, and kp cannot tell which rank \
    was in which. Give each job its own KP_RUN_ID or folder.";

/// One process: the file with its times, and those of other tools that add to it.
#[derive(Clone)]
pub struct Member {
    pub(super) main: Source,
    pub(super) others: Vec<Source>,
    pub(super) rank: Option<u32>,
    /// Its report, if `main` is a log.
    pub(super) printed: Option<Arc<Report>>,
}

impl Member {
    pub fn path(&self) -> &Path {
        &self.main.path
    }

    pub fn read(&self, buffer: &mut Vec<u8>, with_sources: bool) -> Result<Profile> {
        let prepared = if with_sources { sources::resolved } else { Profile::without_sources };
        let mut profile = match &self.printed {
            Some(report) => report.profile.clone(),
            None => prepared(self.main.read(buffer)?),
        };
        for other in &self.others {
            match other.read(buffer) {
                // A running process may have emptied its slot since the folder was listed.
                Err(_) if other.slot.is_some() => {}
                other => profile.complete_with(&prepared(other?)),
            }
        }
        // Where a process hangs matters to every view.
        profile.process.last.is_some().then(|| sources::name_functions(&mut profile));
        profile.process.rank = self.rank;
        Ok(profile)
    }
}

#[derive(Clone, Default)]
pub struct Run {
    /// In the order of their ranks.
    pub members: Vec<Member>,
    /// The size of the job, where the launcher told it.
    pub(super) ranks: Option<u32>,
    /// How many runs were added up to this one, if several.
    pub(super) joined: Option<usize>,
    /// Whether its ranks are only the order of its members.
    pub(super) is_numbered: bool,
    /// Whether it is one rank that could belong to several jobs.
    pub is_unplaced: bool,
    /// Its own id, and that of its launch.
    pub(super) ids: [Option<u64>; 2],
    pub(super) choice: Choice,
}

impl Run {
    pub fn has_id(&self, id: &str) -> bool {
        self.ids.contains(&Some(hash(id)))
    }

    pub fn joined(mut runs: Vec<Run>) -> Run {
        if runs.len() == 1 {
            return runs.remove(0);
        }
        let joined = Some(runs.len());
        let members = runs.into_iter().flat_map(|run| run.members).collect();
        Run { members, joined, ..Run::default() }
    }

    /// Whether its files are kokkos-tools' own, which name neither run nor rank.
    pub fn is_anonymous(&self) -> bool {
        self.members.iter().all(|member| member.main.format != Format::Kprof)
    }

    pub fn lacks_ranks(&self) -> bool {
        self.is_unplaced || self.ranks.is_some_and(|size| size as usize > self.members.len())
    }

    /// Numbers the members in order, unless each has a rank of its own.
    pub(super) fn number_ranks(&mut self) {
        let ranks: HashSet<_> = self.members.iter().filter_map(|member| member.rank).collect();
        self.is_numbered = self.members.len() > ranks.len().max(1);
        if self.is_numbered {
            self.members.iter_mut().zip(0..).for_each(|(member, rank)| member.rank = Some(rank));
        }
        self.members.sort_by_key(|member| member.rank);
    }

    /// Each process as a run of its own.
    pub fn split(self) -> impl Iterator<Item = Run> {
        self.members.into_iter().map(|member| Run { members: vec![member], ..Run::default() })
    }

    fn describe(&self) -> String {
        let first = &self.members[0];
        let count = self.members.len() as u64;
        match first.read(&mut Vec::new(), false) {
            Ok(Profile { process, .. }) if !self.is_anonymous() => format!(
                "{}, {}, {}: {}",
                printable(process.run_id.as_deref().unwrap_or(&process.id)),
                match process.rank.filter(|_| self.is_unplaced) {
                    Some(rank) => format!("rank {rank} of an unknown job"),
                    None => counted(count, "rank"),
                },
                duration(process.seconds),
                kp_profile::text::quoted(&process.command.join(" "))
            ),
            Ok(Profile { process, .. }) if first.printed.is_some() => format!(
                "{} of the {}, {}, in {}",
                counted(count, "report"),
                if process.tool == kp_profile::STACK_SOURCE { "stack" } else { "timer" },
                duration(process.seconds),
                shown(first.path())
            ),
            _ => format!("{}, such as {}", counted(count, "file"), shown(first.path())),
        }
    }
}

pub fn listing(runs: &[Run], is_wanted: impl Fn(&Run) -> bool) -> String {
    let wanted: Vec<_> = runs.iter().zip(1..).filter(|(run, _)| is_wanted(run)).collect();
    let skipped = wanted.len().saturating_sub(MAX_LISTED);
    let lines = wanted[skipped..].iter();
    let lines = lines.map(|(run, number)| format!("{number:>4}  {}", run.describe()));
    let gap = (skipped > 0).then(|| "      ...".to_owned());
    let has_unplaced = wanted.iter().any(|(run, _)| run.is_unplaced);
    let doubt = has_unplaced.then(|| format!("Some ranks stand alone: {UNPLACED}"));
    gap.into_iter().chain(lines).chain(doubt).collect::<Vec<_>>().join("\n")
}

pub(super) fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}
