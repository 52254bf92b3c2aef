//! What the host did beside the kernels, and what the machine gave it.

use std::collections::BTreeMap;
use std::io::{self, Write};

use kp_profile::NodeId;
use kp_profile::host::Category;
use kp_profile::text::{duration, percent, printable};

use super::{Report, Row, Table, write_wrapped};
use crate::{host, machine, shorten};

const COLUMNS: [&str; 4] = ["time", "share", "category", "library"];
/// Smaller rows are left out of the overview; and out of the view, unless it has a threshold.
const OVERVIEW_FROM_PERCENT: f64 = 1.0;
const VIEW_FROM_PERCENT: f64 = 0.1;
const OVERVIEW_FROM_SAMPLES: f64 = 2.5;
const MAX_LIBRARY_WIDTH: usize = 24;

/// Without versions and endings.
fn short(library: &str) -> String {
    let stem = [".so", ".cpython-"]
        .iter()
        .fold(library, |name, end| name.split(end).next().unwrap_or(name));
    shorten::fit(&printable(stem), MAX_LIBRARY_WIDTH).to_string()
}

impl Report<'_> {
    pub(super) fn write_host(&self, out: &mut impl Write, limit: usize) -> io::Result<()> {
        let rows = host::rows(self.summary);
        let tables = [self.by_region(&rows, limit), self.libraries(&rows, limit), self.idle(limit)];
        self.write_tables(out, &tables)?;
        let notes = match self.summary.host.processes {
            0 => {
                "This profile has no host samples. They are taken with KP_HOST_SAMPLES=1, which kp \
                  run sets, where the system allows perf events."
                    .into()
            }
            _ => host::notes(self.summary).join(" "),
        };
        writeln!(out)?;
        write_wrapped(out, &notes, "", self.options.width)?;
        let facts = machine::facts(self.summary);
        if !facts.is_empty() {
            writeln!(out, "\n{}", self.of_means("Machine"))?;
        }
        facts.iter().try_for_each(|(name, value)| writeln!(out, "  {name:<16}{value}"))
    }

    /// For code that is spread over many functions.
    pub(super) fn write_top_libraries(&self, out: &mut impl Write, limit: usize) -> io::Result<()> {
        let mut libraries = host::libraries(&host::rows(self.summary));
        libraries.retain(|&(name, seconds)| {
            self.wants(name)
                && self.is_telling(seconds)
                && percent(seconds, self.whole_seconds) >= OVERVIEW_FROM_PERCENT
        });
        let part =
            |&(name, seconds): &(&str, f64)| format!("~{} {}", self.share(seconds), short(name));
        let parts: Vec<_> = libraries.iter().take(limit).map(part).collect();
        match parts.is_empty() {
            true => Ok(()),
            false => write_wrapped(
                out,
                &format!("Host code by library: {}", parts.join(", ")),
                "  ",
                self.options.width,
            ),
        }
    }

    fn is_telling(&self, sampled_seconds: f64) -> bool {
        sampled_seconds > OVERVIEW_FROM_SAMPLES * self.summary.host.period_seconds
    }

    /// Without the calls that have tables of their own.
    pub(super) fn host_code(&self, limit: usize) -> Table {
        let (waits, mut rows): (Vec<_>, _) = host::rows(self.summary)
            .into_iter()
            .partition(|row| row.category == Category::CoreWait);
        // No region is to blame for these.
        let seconds = waits.iter().map(|row| row.seconds).sum();
        let wait =
            waits.into_iter().next().map(|row| host::Row { place: NodeId::ROOT, seconds, ..row });
        rows.extend(wait);
        rows.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        rows.retain(|row| !row.is_timed_call() && self.is_shown(row, OVERVIEW_FROM_PERCENT));
        rows.retain(|row| self.is_telling(row.seconds));
        let tree = &self.summary.top_down.tree;
        self.host_table("Host code and waiting").with_rows(rows, limit, |row| {
            let region = tree.lineage(row.place).next().map(|it| &self.summary.names[it.name]);
            let place = region.map(|name| format!(" in \"{name}\"")).unwrap_or_default();
            self.row_with_share(row.seconds, self.host_cells(&row), row.description() + &place)
                .at(row.location)
        })
    }

    fn is_shown(&self, row: &host::Row, usual_threshold: f64) -> bool {
        let regions = self.summary.top_down.tree.path(row.place, &self.summary.names);
        let mut names = regions.into_iter().chain([row.function, row.library, row.caller]);
        let threshold = self.options.threshold_percent.unwrap_or(usual_threshold);
        percent(row.seconds, self.whole_seconds) >= threshold && names.any(|name| self.wants(name))
    }

    fn host_table(&self, title: &str) -> Table {
        let title = format!("{}; ~ marks an estimate", self.of_means(title));
        Table { optional: &["library", "category"], ..Table::new(title, &COLUMNS) }
    }

    fn time_cells(&self, seconds: f64, is_estimate: bool) -> [String; 2] {
        let mark = if is_estimate { "~" } else { "" };
        [duration(self.mean(seconds)), self.share(seconds)].map(|cell| format!("{mark}{cell}"))
    }

    fn host_cells(&self, row: &host::Row) -> impl Iterator<Item = String> + use<> {
        let category = row.category.as_str().replace('_', " ");
        self.time_cells(row.seconds, row.is_estimate)
            .into_iter()
            .chain([category, short(row.library)])
    }

    fn by_region(&self, rows: &[host::Row], limit: usize) -> Table {
        let mut regions = BTreeMap::<u32, (f64, Vec<&host::Row>)>::new();
        for row in rows {
            let (seconds, shown) = regions.entry(row.place.0).or_default();
            *seconds += row.seconds;
            shown.extend(self.is_shown(row, VIEW_FROM_PERCENT).then_some(row));
        }
        let mut regions: Vec<_> = regions.into_iter().filter(|it| !it.1.1.is_empty()).collect();
        regions.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
        let lines = regions.into_iter().flat_map(|(place, (seconds, rows))| {
            let path = self.summary.top_down.tree.path(NodeId(place), &self.summary.names);
            let name = if path.is_empty() { "(outside any region)".into() } else { path.join("/") };
            let cells =
                self.time_cells(seconds, true).into_iter().chain([(); 2].map(|()| "".into()));
            let line = |row: &host::Row| Row {
                depth: 1,
                ..self
                    .row_with_share(row.seconds, self.host_cells(row), row.description())
                    .at(row.location)
            };
            [self.row_with_share(seconds, cells, name)]
                .into_iter()
                .chain(rows.into_iter().map(line))
        });
        self.host_table("Outside kernels and copies, by region").with_rows(lines, limit, |it| it)
    }

    fn libraries(&self, rows: &[host::Row], limit: usize) -> Table {
        let libraries = host::libraries(rows).into_iter().filter(|it| self.wants(it.0));
        let row = |(name, seconds)| Row::new(self.time_cells(seconds, true), name);
        Table::new(self.of_means("Host code by library"), &COLUMNS[..2])
            .with_rows(libraries, limit, row)
    }

    fn idle(&self, limit: usize) -> Table {
        let kernels = host::idle_kernels(self.summary).into_iter().filter(|it| self.wants(it.name));
        let title = format!("Idle share of the {} OpenMP threads", self.summary.host.team);
        let table = Table::new(self.of_means(&title), &["time", "share", "idle", "give or take"]);
        table.with_rows(kernels, limit, |host::Kernel { name, location, idleness: kernel }| {
            let idle = format!("~{:.0}%", 100.0 * kernel.share());
            let margin = format!("{:.0}%", 100.0 * host::margin(self.summary, &kernel));
            Row::new(self.time_cells(kernel.seconds, false).into_iter().chain([idle, margin]), name)
                .at(location)
        })
    }
}
