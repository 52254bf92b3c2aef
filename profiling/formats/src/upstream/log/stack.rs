//! The stack's text, line by line. The bottom-up tree follows from the other, and is passed over.

use super::number;
use crate::upstream::entries::{self, Branch, Entry, kind_of, space_of};
use kp_profile::memory::{Amount, Memory, Peak, Site};
use kp_profile::{NodeId, Profile};

pub const FIRST_LINE: &str = "BEGIN KOKKOS PROFILING REPORT:";
pub const LAST_LINE: &str = "END KOKKOS PROFILING REPORT.";
const BRANCH: &str = "|-> ";

#[derive(Default)]
pub struct Stack {
    seconds: Option<f64>,
    branches: Vec<Branch>,
    is_past_tree: bool,
    sections: Vec<Section>,
    high_water_kb: u64,
    /// Whether the ranks of a job were merged into it.
    pub is_merged: bool,
}

#[derive(Default)]
struct Section {
    family: String,
    bytes: f64,
    /// The percentage and the name of each.
    holders: Vec<(f64, String)>,
}

impl Stack {
    pub fn take(&mut self, line: &str) -> Result<(), String> {
        let trimmed = line.trim();
        let number_after = |lead| number(trimmed.strip_prefix(lead)?.split_whitespace().next()?);
        if let Some((indent, rest)) = line.split_once(BRANCH) {
            if !self.is_past_tree {
                let branch = self.branch(indent, rest.trim_end());
                self.branches.push(branch.ok_or("a line of the tree is not whole")?);
            }
        } else if let Some(seconds) = number_after("TOTAL TIME:") {
            self.seconds = Some(seconds);
        } else if trimmed == "BOTTOM-UP TIME TREE:" {
            self.is_past_tree = true;
        } else if let Some(kb) = number_after("Host process high water mark memory consumption:") {
            self.high_water_kb = kb as u64;
        } else if trimmed.starts_with("MPI RANK WITH MAX MEMORY:") {
            self.is_merged = true;
        } else if let Some(family) = trimmed.strip_prefix("KOKKOS ") {
            let family = family.strip_suffix(" SPACE:").map(str::to_owned);
            self.sections.extend(family.map(|family| Section { family, ..Section::default() }));
        } else if let Some(section) = self.sections.last_mut() {
            let in_kb = number_after("MAX MEMORY ALLOCATED:").map(|kb| kb * 1024.0);
            section.bytes = in_kb.or(number_after("MAX BYTES ALLOCATED:")).unwrap_or(section.bytes);
            let holder = trimmed.split_once("% ").or(trimmed.split_once('%'));
            section.holders.extend(holder.and_then(|(it, name)| Some((number(it)?, name.into()))));
        }
        Ok(())
    }

    /// `[SECONDS sec] PERCENT% ... [RATE] CALLS NAME [KIND]`. Columns were added over the years.
    fn branch(&self, indent: &str, line: &str) -> Option<Branch> {
        let (mut rest, kind) = line.strip_suffix(']')?.rsplit_once(" [")?;
        let mut figures = Vec::new();
        let calls = loop {
            let word;
            (word, rest) = rest.split_once(' ').unwrap_or((rest, ""));
            match word.parse() {
                Ok(calls) => break calls,
                Err(_) if rest.is_empty() => return None,
                Err(_) => figures.push(word),
            }
        };
        let percent = number(figures.iter().find_map(|word| word.strip_suffix('%'))?)?;
        let seconds = match figures[..] {
            [seconds, "sec", ..] => number(seconds)?,
            _ => self.seconds? * percent / 100.0,
        };
        let entry = Entry { kind: kind_of(kind), name: rest.into(), calls, seconds };
        let is_indent = indent.chars().all(|c| c == '|' || c == ' ');
        is_indent.then_some(Branch { entry, depth: indent.len() / BRANCH.len(), percent })
    }

    pub fn finish(self, is_ours: bool) -> Result<Profile, String> {
        let total = self.seconds.ok_or("the report has no TOTAL TIME")?;
        // There the total is the slowest rank's, but times and shares are means.
        let seconds = match entries::base_seconds(&self.branches) {
            mean if self.is_merged && mean > 0.0 => mean.min(total),
            _ => total,
        };
        let mut profile = entries::tree(seconds, self.branches, is_ours)?;
        profile.process.high_water_kb = self.high_water_kb;
        let (mut memory, names) = (Memory::default(), &mut profile.names);
        for Section { family, bytes, holders } in self.sections.iter().filter(|it| it.bytes > 0.0) {
            let space = space_of(family);
            let mut hold = |(percent, name): &(f64, String)| {
                let allocated = Amount { count: 1, bytes: (bytes * percent / 100.0) as u64 };
                let (space, name) = (names.intern(space), names.intern(name));
                (memory.add_site(Site { space, name, allocated, ..Site::default() }), allocated)
            };
            let holders = holders.iter().map(&mut hold).collect();
            let peak =
                Peak { name: space.into(), bytes: *bytes as u64, holders, ..Peak::default() };
            if kp_profile::memory::family_of(space).is_some() {
                memory.families.push(Peak { name: family.clone(), ..peak.clone() });
            }
            memory.spaces.push(peak);
        }
        // Upstream lists each allocation; this adds up those with one name.
        let same: Vec<_> = (0..names.len() as u32).map(kp_profile::NameId).collect();
        profile.memory = memory.renumbered(&same, |_| NodeId::ROOT);
        Ok(profile)
    }
}
