//! The place whose calls begin the program's steps.

use std::collections::BTreeMap;

use kp_profile::NodeId;
use kp_profile::history::Pace;
use kp_profile::source::unmarked;

use super::Past;
use crate::labels;

/// A loop over less of the run than this is taken for part of the set-up.
const MIN_SHARE_OF_RUN: f64 = 0.2;

impl Past<'_> {
    /// Of several places with this name, the one with the most calls.
    pub(super) fn place_named(&self, wanted: &str) -> Option<NodeId> {
        let has_name = |&(_, node): &(NodeId, &kp_profile::Node)| {
            let name = &self.names[node.name];
            node.kind.is_structural() && (name == wanted || unmarked(node.kind, name) == wanted)
        };
        let calls = |id: &NodeId| self.course(*id).total().calls;
        self.tree
            .iter()
            .filter(has_name)
            .map(|(id, _)| id)
            .filter(|id| calls(id) > 0)
            .max_by_key(calls)
    }

    /// The outermost places that repeat need not do so equally often: some run several times in a
    /// step, and some only now and then. A step is what most of their time goes with.
    pub(super) fn likely_marker(&self) -> Option<NodeId> {
        let run_seconds = *self.history.marks.last()?;
        let mut in_loop = vec![false; self.tree.slots()];
        let mut by_calls = BTreeMap::<u64, Vec<NodeId>>::new();
        for (id, node) in self.tree.iter() {
            let (calls, is_inner) = (self.course(id).total().calls, in_loop[node.parent.index()]);
            in_loop[id.index()] = is_inner || calls >= Pace::REPEATS;
            let (begin, end) = self.span_of(id);
            if in_loop[id.index()]
                && !is_inner
                && node.kind.can_mark_steps()
                && !labels::is_from_kokkos(&self.names[node.name])
                && end - begin >= MIN_SHARE_OF_RUN * run_seconds
            {
                by_calls.entry(calls).or_default().push(id);
            }
        }
        let alike = |calls: u64| {
            by_calls.range(calls - leeway(calls)..=calls.saturating_add(leeway(calls)))
        };
        let seconds = |id: &NodeId| self.seconds(*id, self.course(*id).total());
        let weight = |calls: u64| alike(calls).flat_map(|(_, ids)| ids).map(seconds).sum::<f64>();
        let (_, calls) = by_calls
            .keys()
            .map(|&calls| (weight(calls), calls))
            .max_by(|a, b| a.0.total_cmp(&b.0))?;
        // One that has a call more has had it in the set-up.
        let (_, places) = alike(calls).rev().max_by_key(|(_, places)| places.len())?;
        places.iter().copied().min_by(|&a, &b| self.span_of(a).0.total_cmp(&self.span_of(b).0))
    }

    /// From its first begin to its last end. Without a pace, from mark to mark.
    pub(super) fn span_of(&self, id: NodeId) -> (f64, f64) {
        let (course, marks) = (self.course(id), &self.history.marks);
        if let Some(pace) = &course.pace {
            return (pace.first_begin, pace.last_end);
        }
        let first = course.so_far.partition_point(|it| it.calls == 0);
        let last = course.so_far.partition_point(|it| *it != course.total());
        (marks[first.saturating_sub(1)], marks[last])
    }

    /// The same, with what else belongs to the last step.
    pub(super) fn loop_of(&self, marker: NodeId) -> (f64, f64) {
        let ((begin, end), calls) = (self.span_of(marker), self.course(marker).total().calls);
        let siblings = self.tree.iter().filter(|(_, node)| node.parent == self.tree[marker].parent);
        let paces = siblings.map(|(id, _)| self.course(id)).filter(|it| it.total().calls == calls);
        let ends = paces.filter_map(|course| Some(course.pace.as_ref()?.last_end));
        let step = (end - begin) / calls.max(1) as f64;
        (begin, ends.filter(|&other| other < end + 2.0 * step).fold(end, f64::max))
    }
}

/// How many calls more or less still go with the same loop.
fn leeway(calls: u64) -> u64 {
    (calls / 16).clamp(1, 3)
}
