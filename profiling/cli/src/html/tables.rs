//! The tables of one run: time by name, the spread over ranks, and memory.

use kp_analysis::counters::{self, Counter};
use kp_analysis::sources::{Location, Locations};
use kp_analysis::waiting;
use kp_profile::copy::Volumes;
use kp_profile::memory::{Amount, Peak, Site};
use kp_profile::text::{percent, size};
use kp_profile::{Kind, NameId, Names, NodeId, Spread, Summary};

use super::data::{Row, Table, Unit};

/// The most allocations in one table. Each carries its whole path.
const MAX_SITES: usize = 1000;

pub type Wanted = fn(Kind) -> bool;

/// The title of each table of names, and the kinds in it.
pub const BY_KIND: [(&str, Wanted); 6] = [
    ("Kernels", Kind::is_kernel),
    ("Regions", |kind| kind == Kind::Region),
    ("Copies", |kind| kind == Kind::Copy),
    ("Fences", |kind| kind == Kind::Fence),
    ("MPI calls", |kind| kind == Kind::Mpi),
    ("Sections", |kind| kind == Kind::Section),
];

pub struct Tables<'a> {
    summary: &'a Summary,
    names: &'a mut Names,
    locations: Locations<'a>,
}

fn title_and_unit(counter: &Counter) -> (String, Unit) {
    match counter.time_title {
        Some(title) => (title[..1].to_uppercase() + &title[1..], Unit::Seconds),
        None => (counter.name.into(), Unit::Count),
    }
}

impl<'a> Tables<'a> {
    pub fn new(summary: &'a Summary, names: &'a mut Names) -> Tables<'a> {
        Tables { summary, names, locations: Locations::of(summary) }
    }

    fn mean(&self, total: f64) -> f64 {
        self.summary.mean(total)
    }

    fn longest_first(&self, wanted: impl Fn(Kind) -> bool) -> Vec<NodeId> {
        let Summary { flat, names, .. } = self.summary;
        flat.tree.children(names, |node| wanted(node.kind)).of(NodeId::ROOT).to_vec()
    }

    fn source(&mut self, location: Location) -> NameId {
        self.names.intern(&location.with_folder())
    }

    fn flat_row(&mut self, id: NodeId, cells: Vec<Option<f64>>) -> Row {
        let node = &self.summary.flat.tree[id];
        let name = self.names.intern(&self.summary.names[node.name]);
        (name, self.names.intern(node.kind.as_str()), cells, self.source(self.locations.at(node)))
    }

    pub fn time(&mut self) -> Vec<Table> {
        BY_KIND.iter().map(|&(title, wanted)| self.of_kind(title, wanted)).collect()
    }

    fn of_kind(&mut self, title: &str, wanted: Wanted) -> Table {
        let (tree, whole) = (&self.summary.flat.tree, self.summary.whole_seconds());
        let mut columns = vec![
            ("Time", Unit::Seconds),
            ("Share", Unit::Share),
            ("Calls", Unit::Count),
            ("Per call", Unit::Seconds),
            ("Longest", Unit::Seconds),
        ];
        let volumes = wanted(Kind::Copy).then(|| Volumes::of(self.summary));
        if volumes.is_some() {
            columns.extend([("Moved", Unit::Bytes), ("Rate", Unit::BytesPerSecond)]);
            columns.push(("At most", Unit::Bytes));
        }
        let counters = counters::shown(tree, wanted);
        let titles: Vec<_> = counters.iter().map(title_and_unit).collect();
        columns.extend(titles.iter().map(|(title, unit)| (&title[..], *unit)));
        let rows = self.longest_first(wanted).into_iter().map(|id| {
            let stats = tree[id].stats;
            let mut cells = vec![
                Some(self.mean(stats.seconds)),
                Some(percent(stats.seconds, whole).min(100.0)),
                Some(self.mean(stats.calls as f64)),
                Some(stats.seconds_per_call()),
                (stats.max_seconds > 0.0).then_some(stats.max_seconds),
            ];
            if let Some(volumes) = &volumes {
                let volume = volumes.at(&tree[id]);
                let [moved, bound] =
                    [volume.exact(), volume.bound()].map(|it| Some(self.mean(it?)));
                cells.extend([moved, volumes.bytes_per_second(volume, stats.seconds), bound]);
            }
            cells.extend(counters.iter().map(|it| Some(self.mean(tree.counter(it.name, id)))));
            self.flat_row(id, cells)
        });
        let rows = rows.collect();
        let ranks = "Means over ranks; the longest call is that on any rank.";
        let bounds = "Where a View may have gaps, Kokkos tells only the most that can have moved.";
        let notes = [(self.summary.processes > 1).then_some(ranks), volumes.map(|_| bounds)];
        Table::new(title, notes.into_iter().flatten().collect::<Vec<_>>().join(" "), &columns, rows)
    }

    pub fn ranks(&mut self) -> Vec<Table> {
        let (flat, ranks) = (&self.summary.flat, self.summary.processes);
        let lag = |spread: &Spread| (spread.max - spread.mean(ranks)).max(0.0);
        let columns = [
            ("Least", Unit::Seconds),
            ("Mean", Unit::Seconds),
            ("Most", Unit::Spread),
            ("Above mean", Unit::Seconds),
            ("Imbalance", Unit::Percent),
            ("Slowest rank", Unit::Rank),
        ];
        let table = |&(title, wanted): &(&str, Wanted)| {
            let mut columns = columns;
            if wanted(Kind::Mpi) {
                columns[5].0 = "Most on rank";
            }
            let mut ids = self.longest_first(wanted);
            ids.sort_by(|&a, &b| lag(&flat.spread(b)).total_cmp(&lag(&flat.spread(a))));
            let rows = ids.into_iter().map(|id| {
                let spread = flat.spread(id);
                let (least, mean) = (spread.min(ranks), spread.mean(ranks));
                let (imbalance, slowest) =
                    (spread.imbalance_percent(ranks), spread.max_rank.into());
                let cells = [least, mean, spread.max, lag(&spread), imbalance, slowest];
                self.flat_row(id, cells.map(Some).into())
            });
            let note =
                "Each bar runs from the fastest rank to the slowest, with a mark at the mean.";
            Table { sorted_by: 3, ..Table::new(title, note.into(), &columns, rows.collect()) }
        };
        let mut tables: Vec<_> = BY_KIND.iter().map(table).collect();
        tables.push(self.waits());
        tables
    }

    fn waits(&mut self) -> Table {
        let columns = ["In MPI", "In kernels", "The rest"].map(|title| (title, Unit::Seconds));
        let rows = self.summary.mpi.ranks.iter().map(|time| {
            let cells = [time.mpi_seconds, time.kernel_seconds, time.other_seconds()];
            let name = self.names.intern(&format!("rank {}", time.rank));
            let nothing = self.names.intern("");
            (name, nothing, cells.map(Some).into(), nothing)
        });
        let note = "A rank that the others wait for has the least time in MPI.";
        Table::new(waiting::title(self.summary), note.into(), &columns, rows.collect())
    }

    /// One table for each space, the largest first. `remark` adds to a table's note.
    pub fn memory(&mut self, remark: impl Fn(&Peak) -> String) -> Vec<Table> {
        let Summary { memory, processes, .. } = self.summary;
        let mut peaks: Vec<_> = memory.spaces.iter().collect();
        peaks.sort_unstable_by_key(|peak| (!peak.bytes, &peak.name));
        let table = |peak: &Peak| {
            let mut note = format!("What held the peak of {}", size(peak.bytes as f64));
            if *processes > 1 {
                let mean = size(self.mean(peak.spread.sum));
                note += &format!(" on rank {} (mean {mean})", peak.spread.max_rank);
            }
            note += &format!(", and where it was allocated.{}", remark(peak));
            if peak.holders.len() > MAX_SITES {
                note += &format!(" The largest {MAX_SITES} of {} are listed.", peak.holders.len());
            }
            let holders = peak.holders.iter().take(MAX_SITES);
            let rows =
                holders.map(|&(site, held)| self.holder(&memory.sites[site as usize], held, peak));
            let columns = [("Size", Unit::Bytes), ("Share", Unit::Share), ("Count", Unit::Count)];
            Table::new(&peak.name, note, &columns, rows.collect())
        };
        peaks.into_iter().map(table).collect()
    }

    fn holder(&mut self, site: &Site, held: Amount, peak: &Peak) -> Row {
        let Summary { top_down, names, .. } = self.summary;
        let place = top_down.tree.path(site.node, names).join(" / ");
        let bytes = held.bytes as f64;
        let cells = [bytes, percent(bytes, peak.bytes as f64), held.count as f64];
        (
            self.names.intern(&names[site.name]),
            self.names.intern(&place),
            cells.map(Some).into(),
            self.source(Location::of(site.source, names)),
        )
    }
}
