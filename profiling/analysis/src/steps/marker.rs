//! The place whose calls begin the program's steps.

use std::collections::BTreeMap;

use kp_profile::history::Pace;
use kp_profile::source::unmarked;
use kp_profile::{Kind, NodeId};

use super::Past;
use crate::labels;

/// A loop over less of the run than this is taken for part of the set-up.
const MIN_SHARE_OF_RUN: f64 = 0.2;

/// Places with one number of calls.
#[derive(Default)]
struct Group {
    places: Vec<NodeId>,
    /// Without MPI calls, whose time says little of the program's own work.
    seconds: f64,
}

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
    /// step, and some only now and then. The number of steps is the highest one that their calls are
    /// multiples of.
    pub(super) fn likely_marker(&self) -> Option<NodeId> {
        let groups = self.outermost_repeating();
        let all: f64 = groups.values().map(|group| group.seconds).sum();
        let fits = |&steps: &u64| {
            let (mut fitting, mut against) = (0.0, 0.0);
            for (&calls, group) in &groups {
                if is_multiple(calls, steps) {
                    fitting += group.seconds;
                } else if !runs_in_some_steps(calls, steps) {
                    against += group.seconds;
                }
            }
            fitting >= all / 3.0 && fitting >= 9.0 * against
        };
        let marker = |steps: u64| {
            // One that has a call more has had it in the set-up.
            let alike = groups.range(steps - leeway(steps)..=steps);
            let (_, group) = alike.rev().max_by_key(|(_, group)| group.places.len())?;
            group
                .places
                .iter()
                .copied()
                .min_by(|&a, &b| self.span_of(a).0.total_cmp(&self.span_of(b).0))
        };
        let markers: Vec<_> =
            groups.keys().rev().copied().filter(fits).filter_map(marker).collect();
        markers.iter().copied().find(|&id| self.is_regular(id)).or(markers.first().copied())
    }

    /// By their number of calls.
    fn outermost_repeating(&self) -> BTreeMap<u64, Group> {
        let seconds = |id| self.seconds(id, self.course(id).total());
        let mut in_mpi = vec![0.0; self.tree.slots()];
        for (id, node) in self.tree.iter().rev() {
            in_mpi[node.parent.index()] +=
                if node.kind == Kind::Mpi { seconds(id) } else { in_mpi[id.index()] };
        }
        let run_seconds = self.history.marks[self.history.marks.len() - 1];
        let (mut in_loop, mut groups) =
            (vec![false; self.tree.slots()], BTreeMap::<_, Group>::new());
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
                let group = groups.entry(calls).or_default();
                group.places.push(id);
                group.seconds += (seconds(id) - in_mpi[id.index()]).max(0.0);
            }
        }
        groups
    }

    /// Whether its calls do not come in bursts, as those of an inner loop with no region do.
    fn is_regular(&self, id: NodeId) -> bool {
        let (course, (begin, end)) = (self.course(id), self.span_of(id));
        let median = course.pace.as_ref().and_then(|pace| pace.quantile(0.5));
        median.is_some_and(|median| 4.0 * median * course.total().calls as f64 >= end - begin)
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

/// How many calls before or after the loop a place may have, for each in a step.
fn leeway(steps: u64) -> u64 {
    (steps / 8).min(3)
}

fn is_multiple(calls: u64, steps: u64) -> bool {
    let times = (calls.saturating_add(steps / 2) / steps).max(1);
    calls.abs_diff(times.saturating_mul(steps))
        <= (leeway(steps).saturating_mul(times)).min(steps / 8)
}

/// In few, as output does, or in all but those few.
fn runs_in_some_steps(calls: u64, steps: u64) -> bool {
    calls <= steps / 8 || (steps - steps / 8..steps).contains(&calls)
}
