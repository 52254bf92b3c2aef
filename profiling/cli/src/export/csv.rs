//! The flat view or the call tree as CSV. Times are in seconds, summed over ranks.

use std::io::{self, Write};

use hashbrown::HashMap;
use kp_analysis::sources::{Location, Locations};
use kp_formats::spreadsheet::cell;
use kp_profile::copy::Volumes;
use kp_profile::text::percent;
use kp_profile::{Kind, NodeId, Summary, View};

const COLUMNS: &str = "name,kind,calls,seconds,self_seconds,percent,seconds_per_call,\
    shortest_call_seconds,longest_call_seconds,bytes,ranks,rank_min_seconds,rank_mean_seconds,\
    rank_max_seconds,slowest_rank,imbalance_percent,bytes_at_most";
/// They come last, after any counters.
const SOURCE_COLUMNS: &str = "file,line,function";

pub fn write_flat(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let (tree, table) = (&summary.top_down.tree, Table::new(summary, &summary.flat));
    let mut own = HashMap::new();
    for ((_, node), seconds) in tree.iter().zip(&own_seconds(summary)[1..]) {
        let total = own.entry((node.kind.unfolded(), node.name)).or_insert(Some(0.0));
        *total = total.zip(*seconds).map(|(a, b)| a + b);
    }
    table.write_header(out)?;
    for &id in summary.flat.tree.children(&summary.names, |_| true).of(NodeId::ROOT) {
        let node = &summary.flat.tree[id];
        table.write_row(out, id, own[&(node.kind, node.name)])?;
    }
    Ok(())
}

/// Each row comes after its parent. Those at the top have the parent 0.
pub fn write_tree(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let (tree, table) = (&summary.top_down.tree, Table::new(summary, &summary.top_down));
    let (children, own) = (tree.children(&summary.names, |_| true), own_seconds(summary));
    write!(out, "id,parent_id,path,")?;
    table.write_header(out)?;
    let mut pending: Vec<_> = children.of(NodeId::ROOT).iter().rev().collect();
    while let Some(&id) = pending.pop() {
        let path = tree.path(id, &summary.names).join("/");
        write!(out, "{},{},{},", id.0, tree[id].parent.0, cell(&path))?;
        table.write_row(out, id, own[id.index()])?;
        pending.extend(children.of(id).iter().rev());
    }
    Ok(())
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

struct Table<'a> {
    summary: &'a Summary,
    view: &'a View,
    whole_seconds: f64,
    volumes: Volumes<'a>,
    locations: Locations<'a>,
}

impl<'a> Table<'a> {
    fn new(summary: &'a Summary, view: &'a View) -> Table<'a> {
        Table {
            summary,
            view,
            whole_seconds: summary.whole_seconds(),
            volumes: Volumes::of(summary),
            locations: Locations::of(summary),
        }
    }

    fn write_header(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(COLUMNS.as_bytes())?;
        self.view.tree.counter_names().try_for_each(|name| write!(out, ",{}", cell(name)))?;
        writeln!(out, ",{SOURCE_COLUMNS}")
    }

    /// A value that the source does not tell is an empty cell.
    fn write_row(
        &self,
        out: &mut impl Write,
        id: NodeId,
        own_seconds: Option<f64>,
    ) -> io::Result<()> {
        let (summary, tree) = (self.summary, &self.view.tree);
        let (node, spread, ranks) = (&tree[id], self.view.spread(id), summary.processes);
        let (stats, kind) = (&node.stats, node.kind);
        let location = self.locations.in_view(self.view, id);
        let name = location.name(kind, &summary.names[node.name]);
        write!(out, "{},{},{}", cell(name), kind.as_str(), stats.calls)?;
        let has_extremes = stats.max_seconds > 0.0;
        let numbers = [
            Some(stats.seconds),
            own_seconds,
            Some(percent(stats.seconds, self.whole_seconds)),
            Some(stats.seconds_per_call()),
            has_extremes.then_some(stats.min_seconds),
            has_extremes.then_some(stats.max_seconds),
            self.volumes.at(node).exact(),
            Some(spread.ranks.into()),
            Some(spread.min(ranks)),
            Some(spread.mean(ranks)),
            Some(spread.max),
            Some(spread.max_rank.into()),
            Some(spread.imbalance_percent(ranks)),
            self.volumes.at(node).bound(),
        ];
        let counters = tree.counter_names().map(|name| Some(tree.counter(name, id)));
        for number in numbers.into_iter().chain(counters) {
            match number {
                Some(number) => write!(out, ",{number}")?,
                None => write!(out, ",")?,
            }
        }
        let Location { file, line, function, .. } = location;
        let line = line.map_or(String::new(), |line| line.to_string());
        writeln!(out, ",{},{line},{}", cell(file), cell(function))
    }
}
