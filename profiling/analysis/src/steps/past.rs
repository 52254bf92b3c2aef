//! One process's history, unpacked.

use kp_profile::history::{Course, History, Level, SoFar, Window};
use kp_profile::{Names, NodeId, Summary, Tree};

pub struct Past<'a> {
    pub tree: &'a Tree,
    pub names: &'a Names,
    pub history: &'a History,
    /// By node.
    pub courses: Vec<Course>,
    pub window: Window,
}

impl<'a> Past<'a> {
    /// `None` if the history is damaged.
    pub fn new(tree: &'a Tree, names: &'a Names, history: &'a History) -> Option<Past<'a>> {
        Some(Past {
            tree,
            names,
            history,
            courses: history.courses(tree)?,
            window: Window::whole(history),
        })
    }

    /// That of the busiest rank.
    pub fn of(summary: &'a Summary) -> Option<Past<'a>> {
        let lead = summary.lead.as_ref()?;
        let past = Past::new(&summary.top_down.tree, &summary.names, &lead.history)?;
        Some(Past { window: lead.window.unwrap_or(past.window), ..past })
    }

    pub fn course(&self, id: NodeId) -> &Course {
        &self.courses[id.index()]
    }

    /// The start and the end of the window, in seconds.
    pub fn span(&self) -> (f64, f64) {
        (self.history.marks[self.window.from], self.history.marks[self.window.to])
    }

    /// The marks that lie within these times and the window.
    pub fn marks_within(&self, (from, to): (f64, f64)) -> impl Iterator<Item = usize> + Clone {
        (self.window.from..=self.window.to)
            .filter(move |&mark| (from..=to).contains(&self.history.marks[mark]))
    }

    /// About a place's time between any two moments. Between two marks it is taken to be even.
    pub fn seconds_between(&self, id: NodeId, (from, to): (f64, f64)) -> f64 {
        let marks = &self.history.marks;
        let by = |moment: f64| {
            let next = marks.partition_point(|&mark| mark < moment).clamp(1, marks.len() - 1);
            let part =
                (moment - marks[next - 1]) / (marks[next] - marks[next - 1]).max(f64::MIN_POSITIVE);
            let [before, after] =
                [next - 1, next].map(|mark| self.seconds(id, self.course(id).at(mark)));
            before + (after - before) * part.clamp(0.0, 1.0)
        };
        by(to) - by(from)
    }

    /// The device's time where that is the longer one, as in every table.
    pub fn seconds(&self, id: NodeId, amounts: SoFar) -> f64 {
        let total = self.course(id).total();
        if total.device_seconds > total.seconds { amounts.device_seconds } else { amounts.seconds }
    }

    /// Cut down to the window.
    pub fn memory(&self) -> Vec<Level> {
        let (from, to) = self.span();
        let mut levels = self.history.memory.clone();
        levels.iter_mut().for_each(|level| level.readings.retain(|it| (from..=to).contains(&it.0)));
        levels.retain(|level| level.readings.len() > 1);
        levels
    }

    pub fn is_inside(&self, id: NodeId, outer: NodeId) -> bool {
        self.tree.lineage(id).any(|node| node.parent == outer)
    }
}
