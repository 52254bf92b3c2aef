//! The frames of the flame graph, with means over processes.

use hashbrown::HashSet;
use kp_analysis::counters;
use kp_analysis::diff::{Diff, Verdict};
use kp_analysis::sources::Locations;
use kp_profile::text::printable;
use kp_profile::{Kind, Names, NodeId, Summary, Tree};

use super::data::{Flame, Frame, Unit};
use super::time::{quantiles, title_and_unit};
use crate::export::adds_up;

enum Side {
    New,
    Old,
}

/// The call trees of one run or two, laid over each other.
struct Overlay {
    tree: Tree,
    frames: Vec<Frame>,
}

impl Overlay {
    fn new(names: &mut Names) -> Overlay {
        let (name, source) = (names.intern("whole run"), names.intern(""));
        let root = (0, Kind::Region, name, [0.0; 2], [0.0; 2], false, source, Vec::new());
        Overlay { tree: Tree::default(), frames: vec![root] }
    }

    /// A frame has the source and the `figures` of the first summary that has it.
    fn add(
        &mut self,
        side: Side,
        summary: &Summary,
        names: &mut Names,
        figures: impl Fn(NodeId) -> Vec<Option<f64>>,
    ) {
        let add = |(_, _, _, new, old, ..): &mut Frame, calls: f64, seconds: f64| {
            let amount = if matches!(side, Side::New) { new } else { old };
            amount[0] += summary.mean(calls);
            amount[1] += summary.mean(seconds);
        };
        add(&mut self.frames[0], summary.processes.into(), summary.whole_seconds());
        let locations = Locations::of(summary);
        let mut ours = vec![Some(NodeId::ROOT)];
        for (theirs, node) in summary.top_down.tree.iter() {
            let parent = ours[node.parent.index()].filter(|_| adds_up(summary, node));
            ours.push(parent.map(|parent| {
                let (kind, name) = (node.kind, names.intern(&summary.names[node.name]));
                let id = self.tree.child(parent, kind, name);
                if id.index() == self.frames.len() {
                    let source = locations.in_view(&summary.top_down, theirs).with_folder();
                    let (source, none) = (names.intern(&source), [0.0; 2]);
                    self.frames.push((
                        parent.0,
                        kind,
                        name,
                        none,
                        none,
                        false,
                        source,
                        figures(theirs),
                    ));
                }
                add(&mut self.frames[id.index()], node.stats.calls as f64, node.stats.seconds);
                id
            }));
        }
    }
}

pub fn of_run(summary: &Summary, names: &mut Names) -> Flame {
    let (view, ranks) = (&summary.top_down, summary.processes);
    let counters = counters::shown(&view.tree, Kind::is_structural);
    let quantiles = quantiles(&view.tree, Kind::is_structural);
    let of_calls = quantiles
        .iter()
        .map(|(title, _)| (format!("One call, {}", title.to_lowercase()), Unit::Seconds));
    let mut columns: Vec<_> = of_calls.chain(counters.iter().map(title_and_unit)).collect();
    columns.iter_mut().for_each(|(title, _)| *title = printable(title).into());
    if ranks > 1 {
        let of_ranks = [
            ("Least on a rank", Unit::Seconds),
            ("Most on a rank", Unit::Seconds),
            ("Rank with the most", Unit::Rank),
        ];
        columns.extend(of_ranks.map(|(title, unit)| (title.into(), unit)));
    }
    let figures = |id| {
        let spread = view.spread(id);
        let of_ranks = (ranks > 1).then(|| [spread.min(ranks), spread.max, spread.max_rank.into()]);
        let counts = counters.iter().map(|it| summary.mean(view.tree.counter(it.name, id)));
        let of_calls = quantiles.iter().map(|&(_, fraction)| view.tree.call_quantile(id, fraction));
        let others = counts.chain(of_ranks.into_iter().flatten()).map(Some);
        of_calls.chain(others).collect()
    };
    let mut overlay = Overlay::new(names);
    overlay.add(Side::New, summary, names, figures);
    Flame { no_change: None, columns, frames: overlay.frames }
}

/// Nothing if only one side has a call tree: every path would seem to be new.
pub fn of_diff(diff: &Diff, no_change: &'static str, names: &mut Names) -> Option<Flame> {
    let (new, old) = (&diff.new.summary, &diff.old.summary);
    (new.is_flat_only() == old.is_flat_only()).then(|| {
        let mut overlay = Overlay::new(names);
        overlay.add(Side::New, new, names, |_| Vec::new());
        overlay.add(Side::Old, old, names, |_| Vec::new());
        let same = diff.entries.iter().filter(|entry| entry.change.verdict == Verdict::Same);
        let same: HashSet<_> = same.map(|entry| (entry.kind, names.intern(&entry.name))).collect();
        let mut frames = overlay.frames;
        for (_, kind, name, _, _, is_same, ..) in &mut frames {
            *is_same = same.contains(&(*kind, *name));
        }
        frames[0].5 = diff.run_time.verdict == Verdict::Same;
        Flame { no_change: Some(no_change), columns: Vec::new(), frames }
    })
}
