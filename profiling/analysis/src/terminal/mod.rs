//! The report for a person at a terminal.

mod changes;
mod memory;
mod table;
mod time;
mod transfers;
mod whereabouts;

use std::io::{self, Write};

pub use self::changes::write_diff;
use self::table::{Row, Table, write_wrapped};
pub use self::whereabouts::Whereabouts;
use crate::{findings, shorten};
use kp_formats::notes;
use kp_profile::text::{counted, duration, percent, printable, size};
use kp_profile::{Kind, Summary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The top of several of the others.
    Overview,
    Kernels,
    Flat,
    TopDown,
    BottomUp,
    Ranks,
    Copies,
    Fences,
    Sections,
    Memory,
    Findings,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    #[default]
    Time,
    Calls,
    PerCall,
    Imbalance,
    Name,
    Counter(String),
}

#[derive(Clone, Default)]
pub struct Options<'a> {
    /// With none, names are whole and lines are not wrapped.
    pub width: Option<usize>,
    /// The most rows in one table. With none, the overview is short and the others are whole.
    pub top: Option<usize>,
    pub sort: Sort,
    /// Which names to show. A tree also keeps the way to each.
    pub filter: Option<&'a dyn Fn(&str) -> bool>,
    /// Trees leave out entries below this share of the time.
    pub threshold_percent: Option<f64>,
}

/// For a file or a pipe.
pub const USUAL_WIDTH: usize = 120;

const OVERVIEW_KERNELS: usize = 10;
const OVERVIEW_REGIONS: usize = 10;
const OVERVIEW_OTHERS: usize = 3;

/// Needs the flat view, and for [`Part::BottomUp`] that view too.
pub struct Report<'a> {
    summary: &'a Summary,
    options: Options<'a>,
    whole_seconds: f64,
}

impl<'a> Report<'a> {
    pub fn new(summary: &'a Summary, options: Options<'a>) -> Report<'a> {
        Report { summary, options, whole_seconds: summary.whole_seconds() }
    }

    pub fn write(&self, out: &mut impl Write, parts: &[Part]) -> io::Result<()> {
        self.write_heading(out)?;
        for note in notes::caveats(self.summary) {
            write_wrapped(out, &note, "  ", self.options.width)?;
        }
        parts.iter().try_for_each(|&part| self.write_part(out, part))
    }

    /// What ran, and how its time divides.
    pub fn write_heading(&self, out: &mut impl Write) -> io::Result<()> {
        let Summary { first, seconds, processes, top_down, .. } = self.summary;
        if !first.command.is_empty() {
            let command = printable(&first.command.join(" ")).into_owned();
            writeln!(out, "{}", shorten::fit(&command, self.options.width.unwrap_or(usize::MAX)))?;
        }
        let mut line = duration(seconds.max);
        if *processes > 1 {
            line += &format!(" on {processes} ranks");
        }
        if !first.untimed {
            let kernels = self.summary.kernel_seconds();
            let kokkos = top_down.tree.seconds_in(|kind| kind.is_kernel() || kind == Kind::Copy);
            let calls = counted(self.summary.kernel_calls(), "call");
            line += &format!(": {} in kernels ({calls})", self.share(kernels));
            if kokkos > kernels {
                line += &format!(", {} in copies", self.share(kokkos - kernels));
            }
            line += &format!(", {} elsewhere", self.share(self.whole_seconds - kokkos));
        }
        write_wrapped(out, &line, "  ", self.options.width)
    }

    pub fn write_part(&self, out: &mut impl Write, part: Part) -> io::Result<()> {
        let limit = self.limit(usize::MAX);
        let (tables, absent) = match part {
            Part::Overview => return self.write_overview(out),
            Part::Findings => return self.write_findings(out, "\nNo findings.\n"),
            Part::Kernels => (vec![self.kernels(limit)], "kernels"),
            Part::Flat => (vec![self.regions(limit), self.kernels(limit)], "kernels or regions"),
            Part::TopDown => (vec![self.top_down(limit)], "call tree"),
            Part::BottomUp => (vec![self.bottom_up(limit)], "call tree"),
            Part::Ranks => (self.ranks(limit), "other ranks"),
            Part::Copies => (vec![self.routes(limit), self.copies(limit)], "copies"),
            Part::Fences => (vec![self.fences(limit)], "fences"),
            Part::Sections => (vec![self.sections(limit)], "sections"),
            Part::Memory => (self.memory(limit), "allocations"),
        };
        if tables.iter().all(|table| table.rows.is_empty()) {
            let why = if self.options.filter.is_some() { " to match the filter" } else { "" };
            writeln!(out, "\nThis profile has no {absent}{why}.")?;
        }
        self.write_tables(out, &tables)?;
        if part == Part::Memory { self.write_high_water(out) } else { Ok(()) }
    }

    fn write_overview(&self, out: &mut impl Write) -> io::Result<()> {
        let few = self.limit(OVERVIEW_OTHERS);
        let mut tables = vec![
            self.kernels(self.limit(OVERVIEW_KERNELS)),
            self.region_tree(self.limit(OVERVIEW_REGIONS)),
            self.sections(few),
        ];
        let matters = |wanted| {
            let seconds = self.summary.top_down.tree.seconds_in(|kind| kind == wanted);
            percent(seconds, self.whole_seconds) >= 1.0
        };
        tables.extend(matters(Kind::Copy).then(|| self.routes(few)));
        tables.extend(matters(Kind::Fence).then(|| self.fences(few)));
        let holders = if self.summary.first.untimed { self.limit(OVERVIEW_KERNELS) } else { few };
        tables.extend(self.peaks(holders));
        tables.push(self.never_freed(few));
        self.write_tables(out, &tables)?;
        self.write_high_water(out)?;
        self.write_findings(out, "")
    }

    fn write_tables(&self, out: &mut impl Write, tables: &[Table]) -> io::Result<()> {
        tables.iter().try_for_each(|table| table.write(out, self.options.width))
    }

    fn write_high_water(&self, out: &mut impl Write) -> io::Result<()> {
        let kb = &self.summary.high_water_kb;
        if kb.max == 0.0 {
            return Ok(());
        }
        let (most, ranks) = (size(kb.max * 1024.0), self.among_ranks(kb, 1024.0));
        writeln!(out, "\nProcess high-water mark: {most}{ranks}")
    }

    fn write_findings(&self, out: &mut impl Write, if_none: &str) -> io::Result<()> {
        let findings = findings::find(self.summary);
        out.write_all(if findings.is_empty() { if_none } else { "\nFindings\n" }.as_bytes())?;
        let mut lines = findings.iter().map(|finding| format!("  - {}", finding.text));
        lines.try_for_each(|line| write_wrapped(out, &line, "    ", self.options.width))
    }

    fn limit(&self, usual: usize) -> usize {
        self.options.top.unwrap_or(usual)
    }

    fn wants(&self, name: &str) -> bool {
        self.options.filter.is_none_or(|filter| filter(name))
    }

    fn share(&self, seconds: f64) -> String {
        share(seconds, self.whole_seconds)
    }

    fn has_ranks(&self) -> bool {
        self.summary.processes > 1
    }

    /// Rounded up, so that a rare call still shows.
    fn per_rank(&self, count: u64) -> u64 {
        count.div_ceil(self.summary.processes.max(1).into())
    }

    fn mean(&self, total: f64) -> f64 {
        total / f64::from(self.summary.processes.max(1))
    }

    /// The title of a table whose figures are for each rank.
    fn of_means(&self, title: &str) -> String {
        format!("{title}{}", if self.has_ranks() { " (mean over ranks)" } else { "" })
    }
}

fn share(part: f64, whole: f64) -> String {
    format!("{:.1}%", percent(part, whole).clamp(0.0, 100.0))
}
