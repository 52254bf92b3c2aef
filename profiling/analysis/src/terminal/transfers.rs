//! The tables of deep copies.

use std::collections::BTreeMap;

use super::{Report, Row, Table};
use kp_profile::text::{duration, size};
use kp_profile::{Kind, Stats, copy};

impl Report<'_> {
    /// One row for each pair of spaces.
    pub(super) fn routes(&self, limit: usize) -> Table {
        let mut routes = BTreeMap::<_, Stats>::new();
        for (name, stats) in self.copy_rows() {
            let route = copy::parts(name).map(|(_, from, to)| format!("{from} -> {to}"));
            routes.entry(route.unwrap_or("(unknown spaces)".into())).or_default().add(stats);
        }
        let mut routes: Vec<_> = routes.iter().map(|(name, stats)| (&name[..], stats)).collect();
        routes.sort_by(|a, b| b.1.seconds.total_cmp(&a.1.seconds));
        self.transfers("Copies by spaces", routes, limit)
    }

    pub(super) fn copies(&self, limit: usize) -> Table {
        self.transfers("Copies", self.copy_rows(), limit)
    }

    fn copy_rows(&self) -> Vec<(&str, &Stats)> {
        let ids = self.flat_rows(|kind| kind == Kind::Copy, &self.options.sort);
        let nodes = ids.into_iter().map(|id| &self.summary.flat.tree[id]);
        nodes.map(|node| (&self.summary.names[node.name], &node.stats)).collect()
    }

    fn transfers(&self, title: &str, rows: Vec<(&str, &Stats)>, limit: usize) -> Table {
        let columns = ["time", "share", "calls", "volume", "bandwidth"];
        let table = Table { optional: &["share"], ..Table::new(self.of_means(title), &columns) };
        table.with_rows(rows, limit, |(name, stats)| {
            let bytes = stats.bytes as f64;
            let cells = [
                duration(self.mean(stats.seconds)),
                self.share(stats.seconds),
                self.per_rank(stats.calls).to_string(),
                size(self.mean(bytes)),
                match bytes > 0.0 && stats.seconds > 0.0 {
                    true => format!("{}/s", size(bytes / stats.seconds)),
                    false => "-".into(),
                },
            ];
            Row::new(cells, name)
        })
    }
}
