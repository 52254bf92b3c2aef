//! The figures on each line of the stack's two time trees.

use std::borrow::Cow;
use std::io;

use kp_profile::text::percent;
use kp_profile::{Children, Kind, Node, NodeId, Summary, View, copy};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    TopDown,
    BottomUp,
}

pub struct Line<'a> {
    pub id: NodeId,
    pub parent: NodeId,
    pub indent: &'a str,
    pub kind: Kind,
    pub name: Cow<'a, str>,
    pub mean_seconds: f64,
    pub percent: f64,
    pub kokkos_percent: f64,
    pub imbalance: f64,
    /// For a region: the percentage outside its children, and its kernels per second.
    pub region: Option<(f64, f64)>,
    /// For each process, like the time; rounded up, so that a rare call still shows.
    pub calls: u64,
}

type Visit<'a> = &'a mut dyn FnMut(&Line) -> io::Result<()>;

/// Visits the nodes with at least `threshold` percent of the time, in the order of printing.
pub fn lines(
    summary: &Summary,
    direction: Direction,
    threshold: f64,
    visit: Visit,
) -> io::Result<()> {
    let view = match direction {
        Direction::TopDown => &summary.top_down,
        Direction::BottomUp => &summary.bottom_up,
    };
    let whole = summary.whole_seconds();
    let shown =
        |node: &Node| node.kind.is_structural() && percent(node.stats.seconds, whole) >= threshold;
    let children = view.tree.children(&summary.names, shown);
    let mut below = vec![Below::default(); view.tree.slots()];
    for (id, node) in view.tree.iter().rev().filter(|(_, node)| node.kind.is_structural()) {
        let own = match node.kind {
            Kind::Region => below[id.index()],
            _ => Below {
                kokkos_seconds: node.stats.seconds,
                launches: below[id.index()].launches + node.stats.calls as f64,
                ..Below::default()
            },
        };
        let parent = &mut below[node.parent.index()];
        parent.children += 1;
        parent.seconds += node.stats.seconds;
        parent.kokkos_seconds += own.kokkos_seconds;
        parent.launches += own.launches;
    }
    Walk { summary, view, direction, whole, children, below }.descend(NodeId::ROOT, "", visit)
}

/// Sums over a node's children, shown or not.
#[derive(Clone, Copy, Default)]
struct Below {
    children: usize,
    seconds: f64,
    kokkos_seconds: f64,
    launches: f64,
}

struct Walk<'a> {
    summary: &'a Summary,
    view: &'a View,
    direction: Direction,
    whole: f64,
    children: Children,
    below: Vec<Below>,
}

impl Walk<'_> {
    fn descend(&self, parent: NodeId, indent: &str, visit: Visit) -> io::Result<()> {
        for (place, &id) in self.children.of(parent).iter().enumerate() {
            visit(&self.line(id, indent))?;
            let last = place + 1 == self.below[parent.index()].children;
            self.descend(id, &format!("{indent}{}", if last { "    " } else { "|   " }), visit)?;
        }
        Ok(())
    }

    fn line<'a>(&'a self, id: NodeId, indent: &'a str) -> Line<'a> {
        let Node { parent, kind, name, stats } = self.view.tree[id];
        let (below, processes) = (self.below[id.index()], self.summary.processes);
        let share = |seconds| percent(seconds, stats.seconds).clamp(0.0, 100.0);
        let (kokkos_percent, region) = match self.direction {
            Direction::TopDown if kind != Kind::Region => (100.0, (0.0, 0.0)),
            Direction::TopDown => {
                let rate = if stats.seconds > 0.0 { below.launches / stats.seconds } else { 0.0 };
                (share(below.kokkos_seconds), (share(stats.seconds - below.seconds), rate))
            }
            // All the time on such a line is the own time of the entry at the top of its branch.
            Direction::BottomUp => match self.view.tree.lineage(id).last().map(|top| top.kind) {
                Some(Kind::Region) => (0.0, (0.0, 0.0)),
                _ => (100.0, (0.0, 0.0)),
            },
        };
        let name = &self.summary.names[name];
        let folded = if kind == Kind::Copy { copy::with_families(name) } else { None };
        let spread = self.view.spread(id);
        Line {
            id,
            parent,
            indent,
            kind,
            name: folded.map_or(name.into(), Cow::Owned),
            mean_seconds: spread.mean(processes),
            percent: percent(stats.seconds, self.whole),
            kokkos_percent,
            imbalance: spread.imbalance_percent(processes),
            region: (kind == Kind::Region).then_some(region),
            calls: stats.calls.div_ceil(processes.max(1).into()),
        }
    }
}
