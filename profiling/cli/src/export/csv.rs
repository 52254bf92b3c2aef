//! The flat view or the call tree as a table. Times are in seconds, summed over ranks.

use hashbrown::HashMap;
use kp_analysis::sources::{Location, Locations};
use kp_profile::copy::Volumes;
use kp_profile::text::percent;
use kp_profile::{Kind, Node, NodeId, Spread, Summary, View};

use super::table::{Columns, Table, known};

struct Row<'a> {
    id: NodeId,
    node: &'a Node,
    own_seconds: Option<f64>,
    spread: Spread,
    location: Location<'a>,
}

pub fn flat(summary: &Summary) -> Table {
    let mut own = HashMap::new();
    for ((_, node), seconds) in summary.top_down.tree.iter().zip(&own_seconds(summary)[1..]) {
        let total = own.entry((node.kind.unfolded(), node.name)).or_insert(Some(0.0));
        *total = total.zip(*seconds).map(|(a, b)| a + b);
    }
    let view = &summary.flat;
    let children = view.tree.children(&summary.names, |_| true);
    let own_of = |id| own[&(view.tree[id].kind, view.tree[id].name)];
    let rows = rows(summary, view, children.of(NodeId::ROOT), own_of);
    with_figures(Columns::of(&rows), summary, view)
}

/// Each row comes after its parent. Those at the top have the parent 0.
pub fn tree(summary: &Summary) -> Table {
    let view = &summary.top_down;
    let (children, own) = (view.tree.children(&summary.names, |_| true), own_seconds(summary));
    let mut pending: Vec<_> = children.of(NodeId::ROOT).iter().rev().collect();
    let mut ids = Vec::new();
    while let Some(&id) = pending.pop() {
        ids.push(id);
        pending.extend(children.of(id).iter().rev());
    }
    let rows = rows(summary, view, &ids, |id| own[id.index()]);
    let columns = Columns::of(&rows)
        .with("id", |row| row.id.0)
        .with("parent_id", |row| row.node.parent.0)
        .with("path", |row| view.tree.path(row.id, &summary.names).join("/"));
    with_figures(columns, summary, view)
}

/// By node of the call tree. There is none for a region whose content is not filed under it.
fn own_seconds(summary: &Summary) -> Vec<Option<f64>> {
    let tree = &summary.top_down.tree;
    let known = |(seconds, id)| match tree[NodeId(id)].kind {
        Kind::Folded => None,
        Kind::Region if summary.is_flat_only() => None,
        _ => Some(seconds),
    };
    tree.self_seconds().into_iter().zip(0..).map(known).collect()
}

fn rows<'a>(
    summary: &'a Summary,
    view: &'a View,
    ids: &[NodeId],
    own_seconds: impl Fn(NodeId) -> Option<f64>,
) -> Vec<Row<'a>> {
    let locations = Locations::of(summary);
    let row = |&id: &NodeId| Row {
        id,
        node: &view.tree[id],
        own_seconds: own_seconds(id),
        spread: view.spread(id),
        location: locations.in_view(view, id),
    };
    ids.iter().map(row).collect()
}

fn with_figures<'a>(columns: Columns<'a, Row<'a>>, summary: &'a Summary, view: &View) -> Table {
    let (ranks, whole, volumes) =
        (summary.processes, summary.whole_seconds(), Volumes::of(summary));
    let extreme = |row: &Row, seconds| (row.node.stats.max_seconds > 0.0).then_some(seconds);
    let mut columns = columns
        .with("name", |row| row.location.name(row.node.kind, &summary.names[row.node.name]))
        .with("kind", |row| row.node.kind.as_str())
        .with("calls", |row| row.node.stats.calls)
        .with("seconds", |row| row.node.stats.seconds)
        .with("self_seconds", |row| row.own_seconds)
        .with("percent", |row| percent(row.node.stats.seconds, whole))
        .with("seconds_per_call", |row| row.node.stats.seconds_per_call())
        .with("shortest_call_seconds", |row| extreme(row, row.node.stats.min_seconds))
        .with("longest_call_seconds", |row| extreme(row, row.node.stats.max_seconds))
        .with("bytes", |row| volumes.at(row.node).exact())
        .with("ranks", |row| row.spread.ranks)
        .with("rank_min_seconds", |row| row.spread.min(ranks))
        .with("rank_mean_seconds", |row| row.spread.mean(ranks))
        .with("rank_max_seconds", |row| row.spread.max)
        .with("slowest_rank", |row| row.spread.max_rank)
        .with("imbalance_percent", |row| row.spread.imbalance_percent(ranks))
        .with("bytes_at_most", |row| volumes.at(row.node).bound());
    for counter in view.tree.counter_names() {
        columns = columns.with(counter, |row| view.tree.counter(counter, row.id));
    }
    columns
        .with("median_call_seconds", |row| view.tree.median_call_seconds(row.id))
        .with("p99_call_seconds", |row| view.tree.call_quantile(row.id, 0.99))
        .with("file", |row| known(row.location.file))
        .with("line", |row| row.location.line)
        .with("function", |row| known(row.location.function))
        .table()
}
