//! A profile cut down to the time between two marks.

use serde::{Deserialize, Serialize};

use super::{Course, History};
use crate::{DEVICE_SECONDS, NodeId, Profile, Stats, Tree};

/// The numbers of two marks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub from: usize,
    pub to: usize,
}

impl Window {
    pub fn whole(history: &History) -> Window {
        Window { from: 0, to: history.marks.len() - 1 }
    }

    /// Its part of `total`, where `so_far` tells how that built up. So the parts add up exactly.
    fn part(
        self,
        total: f64,
        last: usize,
        so_far: impl Fn(usize) -> f64,
        round: fn(f64) -> f64,
    ) -> f64 {
        let by = |mark| match so_far(last) {
            _ if mark == last => total,
            0.0 => 0.0,
            whole => round(total * (so_far(mark) / whole)),
        };
        (by(self.to) - by(self.from)).max(0.0)
    }
}

impl Profile {
    /// Drops all that has no history: memory holders, counters, host samples and single calls.
    pub fn within(self, window: Window, courses: &[Course]) -> Profile {
        let Profile {
            mut process, names, tree: whole, history: Some(history), call_stacks, ..
        } = self
        else {
            return self;
        };
        let last = history.marks.len() - 1;
        let time = |total, so_far: &dyn Fn(usize) -> f64| window.part(total, last, so_far, |it| it);
        let count = |total: u64, so_far: &dyn Fn(usize) -> u64| {
            window.part(total as f64, last, |mark| so_far(mark) as f64, f64::round) as u64
        };
        let mut parts = vec![None; whole.slots()];
        for (id, node) in whole.iter().rev() {
            let at = |mark| courses[id.index()].at(mark);
            let calls = count(node.stats.calls, &|mark| at(mark).calls);
            let seconds = time(node.stats.seconds, &|mark| at(mark).seconds);
            let bytes = count(node.stats.bytes, &|mark| at(mark).bytes);
            let device = time(whole.counter(DEVICE_SECONDS, id), &|mark| at(mark).device_seconds);
            if calls > 0 || seconds + device > 0.0 || parts[id.index()].is_some() {
                let stats = Stats { calls, bytes, ..Stats::default() }.with_seconds(seconds);
                parts[id.index()] = Some((stats, device));
                parts[node.parent.index()].get_or_insert_default();
            }
        }
        let (mut tree, mut ids) = (Tree::default(), vec![NodeId::ROOT; whole.slots()]);
        for (theirs, node) in whole.iter() {
            let Some((stats, device)) = parts[theirs.index()] else { continue };
            let id = tree.child(ids[node.parent.index()], node.kind, node.name);
            tree[id].stats.add(&stats);
            tree.set_source(id, whole.source(theirs));
            if process.device.is_some() {
                tree.set_unit(DEVICE_SECONDS, "s");
                tree.add_to_counter(DEVICE_SECONDS, id, device);
            }
            ids[theirs.index()] = id;
        }
        if let Some(device) = &mut process.device {
            let total = device.busy_seconds;
            let busy = |mark| {
                history.device_busy_seconds.get(mark).map_or(total, |it: &f64| it.min(total))
            };
            device.busy_seconds = time(total, &busy);
        }
        process.seconds = history.marks[window.to] - history.marks[window.from];
        (process.machine, process.high_water_kb) = (None, 0);
        let history = Some(history.renumbered(|place| ids[place.index()]));
        Profile {
            process,
            names,
            tree,
            call_stacks,
            history,
            window: Some(window),
            ..Profile::default()
        }
    }
}
