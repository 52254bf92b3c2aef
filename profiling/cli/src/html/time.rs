//! The tables of time by name.

use kp_analysis::counters::{self, Counter};
use kp_analysis::sources::Locations;
use kp_profile::copy::Volumes;
use kp_profile::text::percent;
use kp_profile::{Kind, Names, NodeId, Summary, Tree};

use super::data::{Row, Table, Unit, row};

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

const QUANTILES: [(&str, f64); 2] = [("Median", 0.5), ("99%", 0.99)];

/// The rows of a summary's flat view.
pub struct ByName<'a> {
    pub summary: &'a Summary,
    locations: Locations<'a>,
}

pub fn title_and_unit(counter: &Counter) -> (String, Unit) {
    match counter.time_title {
        Some(title) => (title[..1].to_uppercase() + &title[1..], Unit::Seconds),
        None => (counter.name.into(), Unit::Count),
    }
}

/// The titles and fractions of the calls' quantiles, if any entry of these kinds has them.
pub fn quantiles(tree: &Tree, wanted: Wanted) -> &'static [(&'static str, f64)] {
    let mut ids = tree.iter().filter(|(_, node)| wanted(node.kind)).map(|(id, _)| id);
    if ids.any(|id| tree.median_call_seconds(id).is_some()) { &QUANTILES } else { &[] }
}

pub fn tables(summary: &Summary, names: &mut Names) -> Vec<Table> {
    let by_name = ByName::of(summary);
    BY_KIND.map(|(title, wanted)| by_name.times(title, wanted, names)).into()
}

impl<'a> ByName<'a> {
    pub fn of(summary: &'a Summary) -> ByName<'a> {
        ByName { summary, locations: Locations::of(summary) }
    }

    fn mean(&self, total: f64) -> f64 {
        self.summary.mean(total)
    }

    pub fn longest_first(&self, wanted: Wanted) -> Vec<NodeId> {
        let Summary { flat, names, .. } = self.summary;
        flat.tree.children(names, |node| wanted(node.kind)).of(NodeId::ROOT).to_vec()
    }

    /// Only a table of kernels has several kinds.
    pub fn aside(wanted: Wanted) -> &'static str {
        if wanted(Kind::For) { "Kind" } else { "" }
    }

    pub fn row(
        &self,
        id: NodeId,
        cells: impl IntoIterator<Item = Option<f64>>,
        names: &mut Names,
    ) -> Row {
        let node = &self.summary.flat.tree[id];
        let texts = [&self.summary.names[node.name], node.kind.as_str()];
        row(names, texts, cells, self.locations.at(node))
    }

    fn times(&self, title: &str, wanted: Wanted, names: &mut Names) -> Table {
        let (tree, whole) = (&self.summary.flat.tree, self.summary.whole_seconds());
        let mut columns = vec![
            ("Time", Unit::Seconds),
            ("Share", Unit::Share),
            ("Calls", Unit::Count),
            ("Per call", Unit::Seconds),
        ];
        let quantiles = quantiles(tree, wanted);
        columns.extend(quantiles.iter().map(|&(title, _)| (title, Unit::Seconds)));
        columns.push(("Longest", Unit::Seconds));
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
            ];
            cells.extend(quantiles.iter().map(|&(_, fraction)| tree.call_quantile(id, fraction)));
            cells.push((stats.max_seconds > 0.0).then_some(stats.max_seconds));
            if let Some(volumes) = &volumes {
                let volume = volumes.at(&tree[id]);
                let [moved, bound] =
                    [volume.exact(), volume.bound()].map(|it| Some(self.mean(it?)));
                cells.extend([moved, volumes.bytes_per_second(volume, stats.seconds), bound]);
            }
            cells.extend(counters.iter().map(|it| Some(self.mean(tree.counter(it.name, id)))));
            self.row(id, cells, names)
        });
        let rows = rows.collect();
        let ranks = "Means over ranks; the figures of single calls are over those of all ranks.";
        let bounds = "Where a View may have gaps, Kokkos tells only the most that can have moved.";
        let device = "Launch is the host's time in the calls that started the work on the device.";
        let notes = [
            (self.summary.processes > 1).then_some(ranks),
            (!quantiles.is_empty()).then_some("99% is the length that one call in 100 exceeds."),
            volumes.map(|_| bounds),
            counters.iter().any(|it| it.name == kp_profile::LAUNCH_SECONDS).then_some(device),
        ];
        let note = Vec::from_iter(notes.into_iter().flatten()).join(" ");
        Table::new(title, note, ByName::aside(wanted), &columns, rows)
    }
}
