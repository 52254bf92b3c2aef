//! The frames of the flame graph, with means over processes.

use hashbrown::HashSet;
use kp_analysis::diff::{Diff, Verdict};
use kp_profile::{Kind, Names, NodeId, Summary, Tree};

use super::data::Flame;
use crate::export::adds_up;

/// The call trees of one run or two, laid over each other.
#[derive(Default)]
struct Overlay {
    tree: Tree,
    /// For each node, the calls and seconds of the new side and of the old.
    sides: Vec<[[f32; 2]; 2]>,
}

impl Overlay {
    fn add(&mut self, side: usize, summary: &Summary, names: &mut Names) {
        let mean = |total: f64| summary.mean(total) as f32;
        self.sides.resize(self.tree.slots(), Default::default());
        self.sides[0][side] = [1.0, mean(summary.whole_seconds())];
        let mut ours = vec![Some(NodeId::ROOT)];
        for (_, node) in summary.top_down.tree.iter() {
            let parent = ours[node.parent.index()].filter(|_| adds_up(summary, node));
            ours.push(parent.map(|parent| {
                let id =
                    self.tree.child(parent, node.kind, names.intern(&summary.names[node.name]));
                self.sides.resize(self.tree.slots(), Default::default());
                self.sides[id.index()][side] =
                    [node.stats.calls as f64, node.stats.seconds].map(mean);
                id
            }));
        }
    }

    fn finish(self, names: &mut Names, diff: Option<&Diff>) -> Flame {
        let entries = diff.iter().flat_map(|diff| &diff.entries);
        let same = entries.filter(|entry| entry.change.verdict == Verdict::Same);
        let same: HashSet<_> = same.map(|entry| (entry.kind, names.intern(&entry.name))).collect();
        let [new, old] = self.sides[0];
        let is_same = diff.is_some_and(|diff| diff.run_time.verdict == Verdict::Same);
        let root = (0, Kind::Region, names.intern("whole run"), new, old, is_same);
        let others = self.tree.iter().map(|(id, node)| {
            let [new, old] = self.sides[id.index()];
            (node.parent.0, node.kind, node.name, new, old, same.contains(&(node.kind, node.name)))
        });
        Flame { compares: diff.is_some(), frames: [root].into_iter().chain(others).collect() }
    }
}

pub fn of_run(summary: &Summary, names: &mut Names) -> Flame {
    let mut overlay = Overlay::default();
    overlay.add(0, summary, names);
    overlay.finish(names, None)
}

/// Nothing if only one side has a call tree: every path would seem to be new.
pub fn of_diff(diff: &Diff, names: &mut Names) -> Option<Flame> {
    let (new, old) = (&diff.new.summary, &diff.old.summary);
    (new.is_flat_only() == old.is_flat_only()).then(|| {
        let mut overlay = Overlay::default();
        overlay.add(0, new, names);
        overlay.add(1, old, names);
        overlay.finish(names, Some(diff))
    })
}
