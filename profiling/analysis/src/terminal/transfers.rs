//! The tables of deep copies.

use std::collections::BTreeMap;

use super::{Report, Table};
use crate::headline::mean_volume;
use crate::sources::Location;
use kp_profile::copy::{self, Volume, Volumes};
use kp_profile::text::{duration, size};
use kp_profile::{Kind, Stats};

type Transfer<'a> = (String, Stats, Volume, Location<'a>);

impl Report<'_> {
    /// One row for each pair of spaces. Bounds stay apart, so that the rest keeps its bandwidth.
    pub(super) fn routes(&self, limit: usize) -> Table {
        let mut routes = BTreeMap::new();
        for (name, stats, volume, _) in self.copy_rows() {
            let route = match copy::parts(&name) {
                Some((_, copy::FILL, to)) => format!("{to}, filled with a value"),
                Some((_, copy::ITSELF, to)) => format!("{to}, onto itself"),
                Some((_, from, to)) => format!("{from} -> {to}"),
                None => "(unknown spaces)".into(),
            };
            let key = (route, volume.bound().is_some());
            let total = routes.entry(key).or_insert((Stats::default(), Volume::Unstated));
            total.0.add(&stats);
            total.1 = total.1.plus(volume);
        }
        let routes = routes
            .into_iter()
            .map(|((name, _), (stats, volume))| (name, stats, volume, Location::default()));
        let mut routes: Vec<_> = routes.collect();
        routes.sort_by(|a, b| b.1.seconds.total_cmp(&a.1.seconds));
        self.transfers("Copies by spaces", routes, limit)
    }

    pub(super) fn copies(&self, limit: usize) -> Table {
        self.transfers("Copies", self.copy_rows(), limit)
    }

    fn copy_rows(&self) -> Vec<Transfer<'_>> {
        let (volumes, names) = (Volumes::of(self.summary), &self.summary.names);
        let ids = self.flat_rows(|kind| kind == Kind::Copy, &self.options.sort);
        let nodes = ids.into_iter().map(|id| &self.summary.flat.tree[id]);
        nodes
            .map(|node| {
                (names[node.name].into(), node.stats, volumes.at(node), self.locations.at(node))
            })
            .collect()
    }

    fn transfers(&self, title: &str, rows: Vec<Transfer>, limit: usize) -> Table {
        let columns = ["time", "share", "calls", "volume", "bandwidth"];
        let table = Table { optional: &["share"], ..Table::new(self.of_means(title), &columns) };
        let volumes = Volumes::of(self.summary);
        table.with_rows(rows, limit, |(name, stats, volume, location)| {
            let rate = volumes.bytes_per_second(volume, stats.seconds);
            let cells = [
                duration(self.mean(stats.seconds)),
                self.share(stats.seconds),
                self.mean_calls(stats.calls),
                mean_volume(self.summary, volume).unwrap_or("-".into()),
                rate.map_or("-".into(), |rate| format!("{}/s", size(rate))),
            ];
            self.row_with_share(stats.seconds, cells, name).at(location)
        })
    }
}
