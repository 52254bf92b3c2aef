//! The tables of time: flat lists, trees, and the spread over ranks.

use super::{Report, Row, Sort, Table};
use crate::counters::{self, Counter};
use kp_formats::upstream::stack::DEFAULT_THRESHOLD_PERCENT;
use kp_profile::text::{duration, percent, quantity};
use kp_profile::{Children, Kind, Node, NodeId, Spread, View};

const SPREAD_COLUMNS: [&str; 4] = ["min", "max", "imbalance", "slowest"];
const OPTIONAL_COLUMNS: &[&str] =
    &["99%", "min", "median", "per call", "kind", "max", "self", "launch"];
const QUANTILES: [(&str, f64); 2] = [("median", 0.5), ("99%", 0.99)];
const OVERVIEW_THRESHOLD_PERCENT: f64 = 1.0;

impl Report<'_> {
    pub(super) fn kernels(&self, limit: usize) -> Table {
        self.flat("Kernels", Kind::is_kernel, &self.options.sort, limit)
    }

    pub(super) fn regions(&self, limit: usize) -> Table {
        self.flat("Regions", |kind| kind == Kind::Region, &self.options.sort, limit)
    }

    pub(super) fn sections(&self, limit: usize) -> Table {
        self.flat("Sections", |kind| kind == Kind::Section, &self.options.sort, limit)
    }

    pub(super) fn fences(&self, limit: usize) -> Table {
        self.flat("The program's fences", |kind| kind == Kind::Fence, &self.options.sort, limit)
    }

    pub(super) fn mpi_calls(&self, limit: usize) -> Table {
        let mut table = self.flat("MPI calls", |kind| kind == Kind::Mpi, &self.options.sort, limit);
        // The rank that has most of this time is the one that waits longest.
        for title in table.columns.iter_mut().filter(|title| *title == "slowest") {
            *title = "most on".into();
        }
        table.columns.retain(|title| title != "kind");
        table
    }

    pub(super) fn ranks(&self, limit: usize) -> Vec<Table> {
        if !self.has_ranks() {
            return Vec::new();
        }
        let seconds = &self.summary.seconds;
        let mut whole = Table::new("Ranks", &[&["mean"], &SPREAD_COLUMNS[..]].concat());
        let cells = [duration(self.mean(seconds.sum))].into_iter().chain(self.spread(seconds));
        whole.rows.push(Row::new(cells, "run time"));
        let kinds = |kind: Kind| kind.is_kernel() || kind == Kind::Region;
        let added = self.flat("By time that the slowest rank adds", kinds, &Sort::Imbalance, limit);
        [whole].into_iter().chain(self.waits(limit)).chain([added]).collect()
    }

    /// The rows of the flat view that are of the `wanted` kinds and pass the filter, in order.
    pub(super) fn flat_rows(&self, wanted: impl Fn(Kind) -> bool, sort: &Sort) -> Vec<NodeId> {
        let (view, names) = (&self.summary.flat, &self.summary.names);
        let keep = |node: &Node| {
            !self.summary.first.untimed && wanted(node.kind) && self.wants(&names[node.name])
        };
        self.sorted(view, view.tree.children(names, keep).of(NodeId::ROOT), sort)
    }

    fn flat(&self, title: &str, wanted: fn(Kind) -> bool, sort: &Sort, limit: usize) -> Table {
        let view = &self.summary.flat;
        let counters = counters::shown(&view.tree, wanted);
        let (ids, is_brief) =
            (self.flat_rows(wanted, sort), limit < usize::MAX && self.options.top.is_none());
        let has_lengths =
            !is_brief && ids.iter().any(|&id| view.tree.median_call_seconds(id).is_some());
        let quantiles = if has_lengths { &QUANTILES[..] } else { &[] };
        let row = |id| {
            let quantile =
                |it: &(_, f64)| view.tree.call_quantile(id, it.1).map_or("-".into(), duration);
            let per_call = [duration(view.tree[id].stats.seconds_per_call())];
            self.row(
                view,
                id,
                per_call.into_iter().chain(quantiles.iter().map(quantile)),
                &counters,
            )
        };
        let columns = ["per call"].into_iter().chain(quantiles.iter().map(|it| it.0));
        self.table(title, columns, &counters).with_rows(ids, limit, row)
    }

    pub(super) fn top_down(&self, limit: usize) -> Table {
        let view = &self.summary.top_down;
        self.tree("Top-down", view, Kind::is_structural, DEFAULT_THRESHOLD_PERCENT, limit)
    }

    pub(super) fn bottom_up(&self, limit: usize) -> Table {
        let (title, view) = ("Bottom-up: own time, then callers", &self.summary.bottom_up);
        self.tree(title, view, Kind::is_structural, DEFAULT_THRESHOLD_PERCENT, limit)
    }

    pub(super) fn region_tree(&self, limit: usize) -> Table {
        if self.summary.is_flat_only() {
            return self.regions(limit);
        }
        let regions = |kind| kind == Kind::Region;
        self.tree("Regions", &self.summary.top_down, regions, OVERVIEW_THRESHOLD_PERCENT, limit)
    }

    fn tree(
        &self,
        title: &str,
        view: &View,
        wanted: fn(Kind) -> bool,
        usual_threshold: f64,
        limit: usize,
    ) -> Table {
        // The regions of a flat file would pass for siblings of the kernels inside them.
        if self.summary.is_flat_only() || self.summary.first.untimed {
            return Table::default();
        }
        let usual = if self.options.filter.is_some() { 0.0 } else { usual_threshold };
        let threshold = self.options.threshold_percent.unwrap_or(usual);
        let mut shown = self.eligible(view, wanted, threshold);
        let more = shown.len().saturating_sub(limit);
        // A parent is at least as long as its child, so the longest entries form a tree.
        shown.sort_by(|a, b| view.tree[*b].stats.seconds.total_cmp(&view.tree[*a].stats.seconds));
        let mut kept = vec![false; view.tree.slots()];
        for &(mut id) in shown.iter().take(limit) {
            while id != NodeId::ROOT && !std::mem::replace(&mut kept[id.index()], true) {
                id = view.tree[id].parent;
            }
        }
        let mut order = Vec::new();
        let children = view.tree.children(&self.summary.names, |_| true);
        self.walk(view, &children, &kept, (NodeId::ROOT, 0), &mut order);
        let own = std::ptr::eq(view, &self.summary.top_down).then(|| view.tree.self_seconds());
        let counters = counters::shown(&view.tree, wanted);
        let row = |(id, depth): (NodeId, usize)| {
            let per_call = view.tree[id].stats.seconds_per_call();
            let extra = own.as_ref().map_or(per_call, |own| self.mean(own[id.index()]));
            Row { depth, ..self.row(view, id, [duration(extra)], &counters) }
        };
        let table = self.table(title, [if own.is_some() { "self" } else { "per call" }], &counters);
        Table { more, ..table.with_rows(order, usize::MAX, row) }
    }

    /// The nodes above the threshold that match the filter, are inside a match, or lead to one.
    fn eligible(&self, view: &View, wanted: fn(Kind) -> bool, threshold: f64) -> Vec<NodeId> {
        let mut marked = vec![false; view.tree.slots()];
        for (id, node) in view.tree.iter() {
            marked[id.index()] = wanted(node.kind)
                && percent(node.stats.seconds, self.whole_seconds) >= threshold
                && (marked[node.parent.index()] || self.wants(&self.summary.names[node.name]));
        }
        for (id, node) in view.tree.iter().rev() {
            marked[node.parent.index()] |= marked[id.index()];
        }
        view.tree.iter().map(|(id, _)| id).filter(|id| marked[id.index()]).collect()
    }

    fn walk(
        &self,
        view: &View,
        children: &Children,
        kept: &[bool],
        (parent, depth): (NodeId, usize),
        order: &mut Vec<(NodeId, usize)>,
    ) {
        for id in self.sorted(view, children.of(parent), &self.options.sort) {
            if kept[id.index()] {
                order.push((id, depth));
                self.walk(view, children, kept, (id, depth + 1), order);
            }
        }
    }

    /// `by_time` decides ties.
    fn sorted(&self, view: &View, by_time: &[NodeId], sort: &Sort) -> Vec<NodeId> {
        let measure = |id: NodeId| match sort {
            Sort::Calls => view.tree[id].stats.calls as f64,
            Sort::PerCall => view.tree[id].stats.seconds_per_call(),
            Sort::Imbalance => view.spread(id).max - self.mean(view.spread(id).sum),
            Sort::Counter(name) => view.tree.counter(name, id),
            Sort::Time | Sort::Name => 0.0,
        };
        let mut ids = by_time.to_vec();
        match sort {
            Sort::Name => ids.sort_by_key(|&id| &self.summary.names[view.tree[id].name]),
            _ => ids.sort_by(|&a, &b| measure(b).total_cmp(&measure(a))),
        }
        ids
    }

    fn table<'c>(
        &self,
        title: &str,
        extra_columns: impl IntoIterator<Item = &'c str>,
        counters: &[Counter<'c>],
    ) -> Table {
        let mut columns = vec!["time", "share", "calls"];
        columns.extend(extra_columns);
        if self.has_ranks() {
            columns.extend(SPREAD_COLUMNS);
        }
        columns.extend(counters.iter().map(|it| it.time_title.unwrap_or(it.name)));
        columns.push("kind");
        Table { optional: OPTIONAL_COLUMNS, ..Table::new(self.of_means(title), &columns) }
    }

    fn row(
        &self,
        view: &View,
        id: NodeId,
        extra_cells: impl IntoIterator<Item = String>,
        counters: &[Counter],
    ) -> Row {
        let Node { kind, name, stats, .. } = view.tree[id];
        let mut cells = vec![
            duration(self.mean(stats.seconds)),
            self.share(stats.seconds),
            self.mean_calls(stats.calls),
        ];
        cells.extend(extra_cells);
        if self.has_ranks() {
            cells.extend(self.spread(&view.spread(id)));
        }
        for Counter { name, time_title } in counters {
            let mean = self.mean(view.tree.counter(name, id));
            cells.push(if time_title.is_some() { duration(mean) } else { quantity(mean) });
        }
        cells.push(kind.as_str().into());
        let location = self.locations.in_view(view, id);
        self.row_with_share(stats.seconds, cells, location.name(kind, &self.summary.names[name]))
            .at(location)
    }

    fn spread(&self, spread: &Spread) -> [String; 4] {
        let processes = self.summary.processes;
        [
            duration(spread.min(processes)),
            duration(spread.max),
            format!("{:.0}%", spread.imbalance_percent(processes)),
            spread.max_rank.to_string(),
        ]
    }
}
