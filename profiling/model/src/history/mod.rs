//! How one process went over time: each place's totals at a few dozen moments, the *marks*.

mod course;
mod packed;
mod window;

use serde::{Deserialize, Serialize};

pub use self::course::{Course, Pace, SoFar, StoredCourse};
pub use self::packed::Packed;
pub use self::window::Window;
use crate::{Lengths, NodeId, Tree, is_duration};

/// A process with more places than this has no history.
pub const MAX_PLACES: usize = 1 << 16;
/// A bound for readers, above what a recorder keeps.
const MAX_MARKS: usize = 256;
pub const DAMAGED: &str = "The history in a profile is damaged, so steps and medians are left out.";
/// The name of the one [`Level`] that is no memory space.
pub const HIGH_WATER: &str = "Process high-water mark";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// In seconds. The first is 0, and the last is the end of the profile.
    pub marks: Vec<f64>,
    pub courses: Packed<StoredCourse>,
    pub lengths: Packed<Lengths>,
    pub memory: Vec<Level>,
    /// With device times: at each mark but the last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub device_busy_seconds: Vec<f64>,
}

/// The live bytes of a memory space.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Level {
    pub name: String,
    /// Each has its time in seconds.
    pub readings: Vec<(f64, u64)>,
}

impl Level {
    /// The latest reading by then.
    pub fn bytes_at(&self, seconds: f64) -> Option<u64> {
        Some(
            self.readings
                .get(self.readings.partition_point(|it| it.0 <= seconds).checked_sub(1)?)?
                .1,
        )
    }
}

impl History {
    pub fn renumbered(mut self, new_id: impl Fn(NodeId) -> NodeId) -> History {
        for place in self.courses.places.iter_mut().chain(&mut self.lengths.places) {
            *place = new_id(*place);
        }
        self
    }

    /// Checks all but the packed records, for a history that came from outside.
    pub fn check(&self, tree: &Tree) -> Result<(), String> {
        let mut places = self.courses.places.iter().chain(&self.lengths.places);
        let are_times = |times: &[f64]| times.iter().copied().all(is_duration) && times.is_sorted();
        let is_sound = (2..=MAX_MARKS).contains(&self.marks.len())
            && are_times(&self.marks)
            && are_times(&self.device_busy_seconds)
            && self.courses.places.len() <= MAX_PLACES
            && self.memory.iter().all(|level| level.readings.is_sorted_by_key(|it| it.0))
            && places.all(|place| place.index() < tree.slots());
        if is_sound {
            Ok(())
        } else {
            Err("the history has a time or a place that cannot be".into())
        }
    }

    /// By node of its tree. `None` if they are damaged.
    pub fn courses(&self, tree: &Tree) -> Option<Vec<Course>> {
        let mut courses = vec![Course::default(); tree.slots()];
        self.courses
            .unpack(|place, stored| courses[place.index()].add(stored, self.marks.len()))?;
        Some(courses)
    }

    /// The same.
    pub fn lengths(&self, tree: &Tree) -> Option<Vec<Lengths>> {
        let mut all = vec![Lengths::default(); tree.slots()];
        self.lengths.unpack(|place, it| it.is_sound().then(|| all[place.index()].add(&it)))?;
        Some(all)
    }
}

/// The history that a summary keeps: that of its busiest process, which sets the pace of the others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lead {
    /// Its places are nodes of the top-down view.
    pub history: History,
    pub window: Option<Window>,
    pub rank: u32,
    /// The memory in `history` is that of the rank where it grew most.
    pub memory_rank: u32,
    /// The place that the user has named to begin each step.
    pub step_name: Option<String>,
    kernel_seconds: f64,
}

impl Lead {
    pub(crate) fn new(
        history: History,
        window: Option<Window>,
        rank: u32,
        kernel_seconds: f64,
    ) -> Lead {
        Lead { history, window, rank, memory_rank: rank, step_name: None, kernel_seconds }
    }

    /// Over the second half of the readings, which leaves out the set-up.
    fn growth(&self) -> u64 {
        let of_level = |Level { readings, .. }: &Level| {
            Some(readings.last()?.1.saturating_sub(readings[readings.len() / 2].1))
        };
        self.history.memory.iter().filter_map(of_level).max().unwrap_or(0)
    }

    /// `nodes` translates the places of `other` into ours.
    pub(crate) fn merge(ours: &mut Option<Lead>, mut other: Lead, nodes: &[NodeId]) {
        other.history = other.history.renumbered(|place| nodes[place.index()]);
        let Some(lead) = ours else { return *ours = Some(other) };
        if (other.kernel_seconds, lead.rank) > (lead.kernel_seconds, other.rank) {
            std::mem::swap(lead, &mut other);
        }
        if (other.growth(), lead.memory_rank) > (lead.growth(), other.memory_rank) {
            (lead.history.memory, lead.memory_rank) = (other.history.memory, other.memory_rank);
        }
    }
}
