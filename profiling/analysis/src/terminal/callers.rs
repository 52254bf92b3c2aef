//! Kernels by the function that launches them, which stands in for the regions that a program lacks.

use std::collections::BTreeMap;

use kp_profile::text::duration;
use kp_profile::{Kind, NameId, NodeId, Stats};

use super::{Report, Row, Table};
use crate::sources::Location;

const UNKNOWN: &str = "(not known)";

#[derive(Default)]
struct Function<'a> {
    total: Stats,
    kernels: BTreeMap<(NameId, Kind), (Stats, Location<'a>)>,
}

impl Report<'_> {
    /// Whether most of the time in kernels is outside all regions. Libraries open some in any program.
    pub(super) fn lacks_regions(&self) -> bool {
        let nodes = self.summary.top_down.tree.iter().map(|(_, node)| node);
        let outside = nodes.filter(|node| node.kind.is_kernel() && node.parent == NodeId::ROOT);
        let has_none = || self.summary.flat.tree.iter().all(|(_, node)| node.kind != Kind::Region);
        outside.map(|node| node.stats.seconds).sum::<f64>() > self.summary.kernel_seconds() / 2.0
            || has_none()
    }

    /// Up to `limit` functions, and if wanted their kernels below each.
    pub(super) fn callers(&self, limit: usize, with_kernels: bool) -> Table {
        let (tree, names) = (&self.summary.top_down.tree, &self.summary.names);
        let mut functions = BTreeMap::<&str, Function>::new();
        // A kernel inside another is part of that one's time.
        let is_outermost = |parent| tree.lineage(parent).all(|outer| !outer.kind.is_kernel());
        for (id, node) in
            tree.iter().filter(|(_, it)| it.kind.is_kernel() && is_outermost(it.parent))
        {
            let location = Location::of(tree.source(id), names);
            if self.wants(location.function) || self.wants(&names[node.name]) {
                let function = functions.entry(location.function).or_default();
                function.total.add(&node.stats);
                let kernel = function.kernels.entry((node.name, node.kind));
                kernel.or_insert((Stats::default(), location)).0.add(&node.stats);
            }
        }
        if self.summary.first.untimed || functions.keys().all(|name| name.is_empty()) {
            return Table::default();
        }
        let cells = |it: &Stats| {
            [duration(self.mean(it.seconds)), self.share(it.seconds), self.mean_calls(it.calls)]
        };
        let mut functions: Vec<_> = functions.into_iter().collect();
        functions.sort_by(|a, b| b.1.total.seconds.total_cmp(&a.1.total.seconds));
        let title = self.of_means("Kernels by calling function");
        let mut table = Table::new(title, &["time", "share", "calls"]);
        table.more = functions.len().saturating_sub(limit);
        for (name, Function { total, kernels }) in functions.into_iter().take(limit) {
            table.rows.push(self.row_with_share(
                total.seconds,
                cells(&total),
                if name.is_empty() { UNKNOWN } else { name },
            ));
            let mut kernels: Vec<_> = kernels.into_iter().filter(|_| with_kernels).collect();
            kernels.sort_by(|a, b| b.1.0.seconds.total_cmp(&a.1.0.seconds));
            table.rows.extend(kernels.into_iter().map(|((name, kind), (stats, location))| {
                let row = self.row_with_share(
                    stats.seconds,
                    cells(&stats),
                    location.name(kind, &names[name]),
                );
                Row { depth: 1, ..row.at(Location { function: "", ..location }) }
            }));
        }
        table
    }
}
