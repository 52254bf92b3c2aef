//! The timer's table, line by line.

use super::{Step, number};
use crate::upstream::entries::{self, Entry};
use kp_profile::Kind;

pub const FIRST_LINE: &str = "Regions:";
pub const TOTAL_TIME: &str = "Total Execution Time (incl. Kokkos";
const TOTAL_CALLS: &str = "Total Calls to Kokkos Kernels:";
const KINDS: [(&str, Kind); 4] = [
    ("ParFor", Kind::For),
    ("ParRed", Kind::Reduce),
    ("ParScan", Kind::Scan),
    ("Region", Kind::Region),
];

#[derive(Default)]
pub struct Table {
    entries: Vec<Entry>,
    /// A name whose figures are still to come.
    name: Option<String>,
    is_past_regions: bool,
    seconds: Option<f64>,
}

impl Table {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && !self.is_past_regions
    }

    pub fn take(&mut self, line: &str) -> Step {
        let line = line.trim();
        if let Some(name) = line.strip_prefix("- ").or((line == "-").then_some("")) {
            if self.name.replace(name.trim().into()).is_some() {
                return Err("two names follow each other with no figures between them".into());
            }
        } else if line == "Kernels:" {
            self.is_past_regions = true;
        } else if let Some(rest) = line.strip_prefix(TOTAL_TIME) {
            self.seconds = rest.split_whitespace().rev().nth(1).and_then(number);
        } else if let Some(calls) = line.strip_prefix(TOTAL_CALLS) {
            return self.finish(calls.trim()).map(Some);
        } else if let Some((before, tag, figures)) = split_at_tag(line) {
            self.add(before, tag, figures)?;
        }
        Ok(None)
    }

    fn add(&mut self, before: &str, tag: &str, figures: &str) -> Result<(), String> {
        let known = KINDS.iter().find(|(name, _)| tag.eq_ignore_ascii_case(name));
        let name = match (before, known) {
            ("", Some(_)) => self.name.take().ok_or("a line of figures has no name above it")?,
            ("", None) if self.name.is_some() => self.name.take().unwrap_or_default(),
            // For some months of 2018 the name stood on the same line.
            (_, Some(_)) if self.name.is_none() => before.into(),
            _ => return Ok(()),
        };
        let kind = match known {
            _ if !self.is_past_regions => Kind::Region,
            Some(&(_, kind)) if kind != Kind::Region => kind,
            _ => Kind::Single,
        };
        let (seconds, calls) = time_and_calls(figures).ok_or("a line of figures is not whole")?;
        self.entries.push(Entry { kind, name, calls, seconds });
        Ok(())
    }

    fn finish(&mut self, total_calls: &str) -> Result<kp_profile::Profile, String> {
        let kernels = self.entries.iter().filter(|entry| entry.kind != Kind::Region);
        let calls = kernels.fold(0u64, |sum, entry| sum.saturating_add(entry.calls));
        if total_calls.parse() != Ok(calls) {
            return Err(format!(
                "the kernels have {calls} calls, but the summary has {total_calls}"
            ));
        }
        let seconds = self.seconds.ok_or("the summary has no run time")?;
        entries::flat(seconds, self.entries.drain(..))
    }
}

/// `before (tag) figures`
fn split_at_tag(line: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = line.rsplit_once('(')?;
    let (tag, figures) = rest.split_once(')')?;
    Some((before.trim(), tag, figures))
}

/// The first two of five figures, whatever stands between them.
fn time_and_calls(figures: &str) -> Option<(f64, u64)> {
    let mut cells: Vec<_> = figures.split_whitespace().collect();
    if cells.len() != 5 || number(cells[0]).is_none() {
        let is_delimiter = |c: char| !c.is_ascii_digit() && !".naif".contains(c);
        cells = figures.split(is_delimiter).filter(|cell| !cell.is_empty()).collect();
    }
    let [seconds, calls, _, _, _] = cells[..] else { return None };
    Some((number(seconds)?, calls.parse().ok()?))
}
