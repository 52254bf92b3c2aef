//! The report for a person at a terminal.

mod callers;
mod changes;
mod gate;
mod host;
mod memory;
mod mpi;
mod overview;
mod paint;
mod scaling;
mod standstills;
mod steps;
mod table;
mod time;
mod transfers;
mod whereabouts;

use std::io::{self, Write};

pub use self::changes::write_diff;
pub use self::gate::gate_messages;
pub use self::scaling::write_scaling;
use self::table::{Row, Table, write_wrapped};
pub use self::whereabouts::Whereabouts;
use crate::headline::{self, Division, per_rank};
use crate::sources::{self, Locations};
use crate::{findings, shorten};
use kp_formats::notes;
use kp_profile::text::{duration, mean_count, percent, printable, size};
use kp_profile::{Kind, Summary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// The top of several of the others.
    Overview,
    Kernels,
    Flat,
    TopDown,
    BottomUp,
    Callers,
    Ranks,
    /// The part of `Ranks` that tells of those that did not finish.
    Standstills,
    Copies,
    Fences,
    Mpi,
    Sections,
    Host,
    Steps,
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
    /// For a terminal: colour, and a bar beside each share.
    pub has_colour: bool,
}

/// For a file or a pipe.
pub const USUAL_WIDTH: usize = 120;

/// Needs the flat view, and for [`Part::BottomUp`] that view too.
pub struct Report<'a> {
    summary: &'a Summary,
    options: Options<'a>,
    whole_seconds: f64,
    locations: Locations<'a>,
}

impl<'a> Report<'a> {
    pub fn new(summary: &'a Summary, options: Options<'a>) -> Report<'a> {
        Report {
            summary,
            options,
            whole_seconds: summary.whole_seconds(),
            locations: Locations::of(summary),
        }
    }

    pub fn write(&self, out: &mut impl Write, parts: &[Part]) -> io::Result<()> {
        self.write_heading(out)?;
        for note in notes::caveats(self.summary) {
            write_wrapped(out, &note, "  ", self.options.width)?;
        }
        parts.iter().try_for_each(|&part| self.write_part(out, part))?;
        sources::advice(self.summary).iter().try_for_each(|advice| {
            writeln!(out)?;
            write_wrapped(out, advice, "  ", self.options.width)
        })
    }

    /// What ran, and how its time divides.
    pub fn write_heading(&self, out: &mut impl Write) -> io::Result<()> {
        let Summary { first, seconds, processes, .. } = self.summary;
        if !first.command.is_empty() {
            let command = printable(&first.command.join(" ")).into_owned();
            writeln!(out, "{}", shorten::fit(&command, self.options.width.unwrap_or(usize::MAX)))?;
        }
        let mut line = duration(self.mean(seconds.sum));
        if *processes > 1 {
            let (most, rank) = (duration(seconds.max), seconds.max_rank);
            line += &format!(" on {processes} ranks (mean; slowest {most}, rank {rank})");
        }
        if !first.untimed {
            if self.whole_seconds > seconds.sum * 1.01 {
                line += &format!(", {} recorded", duration(self.mean(self.whole_seconds)));
            }
            let division @ Division { kernels, copies, .. } = Division::of(self.summary);
            let calls = per_rank(self.summary, self.summary.kernel_calls(), "call");
            line += &format!(": {kernels:.1}% in kernels ({calls})");
            if copies > 0.0 {
                line += &format!(", {copies:.1}% in copies");
                line.extend(division.overlap().map(|overlap| format!(" ({overlap})")));
            }
            line += &headline::listed(&division.others(self.summary));
        }
        write_wrapped(out, &line, "  ", self.options.width)?;
        match headline::listed(&headline::host_beside_device(self.summary)).strip_prefix(", ") {
            Some(shares) => write_wrapped(
                out,
                &format!("Meanwhile on the host: {shares}"),
                "  ",
                self.options.width,
            ),
            None => Ok(()),
        }
    }

    pub fn write_part(&self, out: &mut impl Write, part: Part) -> io::Result<()> {
        let limit = self.limit(usize::MAX);
        let (tables, absent) = match part {
            Part::Overview => return self.write_overview(out),
            Part::Findings => return self.write_findings(out, "\nNo findings.\n"),
            Part::Host => return self.write_host(out, limit),
            Part::Steps => return self.write_steps(out),
            Part::Kernels => (vec![self.kernels(limit)], "kernels"),
            Part::Flat => (vec![self.regions(limit), self.kernels(limit)], "kernels or regions"),
            Part::TopDown => (vec![self.top_down(limit)], "call tree"),
            Part::BottomUp => (vec![self.bottom_up(limit)], "call tree"),
            Part::Callers => (vec![self.callers(limit, true)], "kernels with a known caller"),
            Part::Ranks => (
                [self.standstills(limit)].into_iter().chain(self.ranks(limit)).collect(),
                "other ranks",
            ),
            Part::Standstills => return self.standstills(limit).write(out, self.options.width),
            Part::Copies => (vec![self.routes(limit), self.copies(limit)], "copies"),
            Part::Fences => (vec![self.fences(limit)], "fences"),
            Part::Mpi => (vec![self.mpi_calls(limit)], "MPI calls"),
            Part::Sections => (vec![self.sections(limit)], "sections"),
            Part::Memory => (self.memory(limit), "allocations"),
        };
        if tables.iter().all(|table| table.rows.is_empty()) {
            writeln!(out)?;
            write_wrapped(out, &self.why_empty(part, absent), "", self.options.width)?;
        }
        self.write_tables(out, &tables)?;
        if part == Part::Memory { self.write_high_water(out) } else { Ok(()) }
    }

    fn why_empty(&self, part: Part, absent: &str) -> String {
        let summary = self.summary;
        let is_recorded = match part {
            Part::Ranks => true,
            Part::Memory => summary.tool_follows_memory() || !summary.memory.sites.is_empty(),
            Part::TopDown | Part::BottomUp if summary.is_flat_only() => false,
            Part::Copies => summary.tool_times(Kind::Copy),
            Part::Fences => summary.tool_times(Kind::Fence),
            Part::Sections => summary.tool_times(Kind::Section),
            _ => summary.tool_times(Kind::For),
        };
        if part == Part::Fences && summary.kokkos_hides_fences() {
            "This version of Kokkos does not report fences to tools.".into()
        } else if part == Part::Mpi && !summary.tool_times(Kind::Mpi) {
            "This profile has no MPI calls. They are timed with KP_MPI_TIMES=1, which kp run sets, \
             unless MPI is linked statically."
                .into()
        } else if part == Part::Memory
            && summary.lead.as_ref().is_some_and(|it| it.window.is_some())
        {
            "What holds the memory is known only for the whole run. --view steps has its size over time.".into()
        } else if !is_recorded {
            let tool = printable(&summary.first.tool);
            format!("The source of this profile ({tool}) records no {absent}.")
        } else if self.options.filter.is_some() {
            format!("This profile has no {absent} to match the filter.")
        } else {
            format!("This profile has no {absent}.")
        }
    }

    fn write_tables(&self, out: &mut impl Write, tables: &[Table]) -> io::Result<()> {
        tables.iter().try_for_each(|table| table.write_with(out, &self.options))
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
        if findings.is_empty() {
            return out.write_all(if_none.as_bytes());
        }
        let painted = |text, style| paint::painted(text, style, self.options.has_colour);
        writeln!(out, "\n{}", painted("Findings", paint::TITLE))?;
        findings.iter().try_for_each(|finding| {
            let (topic, rest) = finding.text.split_at(finding.text.find(':').unwrap_or(0));
            write_wrapped(
                out,
                &format!("  - {}{rest}", painted(topic, paint::TOPIC)),
                "    ",
                self.options.width,
            )
        })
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

    fn row_with_share(
        &self,
        seconds: f64,
        cells: impl IntoIterator<Item = String>,
        name: impl Into<String>,
    ) -> Row {
        Row { percent: Some(percent(seconds, self.whole_seconds)), ..Row::new(cells, name) }
    }

    fn has_ranks(&self) -> bool {
        self.summary.processes > 1
    }

    fn mean_calls(&self, calls: u64) -> String {
        if self.has_ranks() { mean_count(self.mean(calls as f64)) } else { calls.to_string() }
    }

    fn mean(&self, total: f64) -> f64 {
        self.summary.mean(total)
    }

    /// The title of a table whose figures are for each rank.
    fn of_means(&self, title: &str) -> String {
        format!("{title}{}", if self.has_ranks() { " (mean over ranks)" } else { "" })
    }
}

fn share(part: f64, whole: f64) -> String {
    format!("{:.1}%", percent(part, whole).clamp(0.0, 100.0))
}
