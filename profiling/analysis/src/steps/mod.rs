//! The run over time: its steps, what changes from step to step, and windows of it.

mod marker;
mod past;
pub(crate) mod trends;
pub mod window;

use kp_profile::history::{Lead, Pace};
use kp_profile::text::{counted, duration};
use kp_profile::{NodeId, Summary};

pub use self::past::Past;
use crate::findings::named;

/// Where the begins of steps are not known, a stretch is off by up to one of its steps.
const MIN_STEPS_BETWEEN_MARKS: u64 = 20;

/// Within the window, if there is one. Times are seconds into the run.
pub struct Steps<'a> {
    pub past: &'a Past<'a>,
    /// A step lasts from one call of this place to the next.
    pub marker: NodeId,
    /// How many came before the window.
    pub earlier: u64,
    pub count: u64,
    pub span: (f64, f64),
}

/// Some steps in a row.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    /// Steps count from 1.
    pub first_step: u64,
    pub steps: u64,
    pub span: (f64, f64),
}

impl Stretch {
    pub fn seconds_per_step(&self) -> f64 {
        (self.span.1 - self.span.0) / self.steps as f64
    }

    pub fn last_step(&self) -> u64 {
        self.first_step.saturating_add(self.steps - 1)
    }
}

impl<'a> Steps<'a> {
    /// `name` is the user's choice of a marker.
    pub fn find(past: &'a Past<'a>, name: Option<&str>) -> Option<Steps<'a>> {
        let marker = name.map_or_else(|| past.likely_marker(), |name| past.place_named(name))?;
        let ((begin, end), (from, to)) = (past.loop_of(marker), past.span());
        let course = past.course(marker);
        let (earlier, count) = (
            course.at(past.window.from).calls,
            course.between(past.window.from, past.window.to).calls,
        );
        let span = (begin.max(from), end.min(to));
        (count > 0 && span.0 < span.1).then_some(Steps { past, marker, earlier, count, span })
    }

    pub fn of(summary: &Summary, past: &'a Past<'a>) -> Option<Steps<'a>> {
        Steps::find(past, summary.lead.as_ref()?.step_name.as_deref())
    }

    pub fn name(&self) -> &'a str {
        let node = &self.past.tree[self.marker];
        kp_profile::source::unmarked(node.kind, &self.past.names[node.name])
    }

    pub fn seconds_per_step(&self) -> f64 {
        (self.span.1 - self.span.0) / self.count as f64
    }

    /// It tells of all steps, so a window that leaves some out has none.
    pub fn pace(&self) -> Option<&'a Pace> {
        let course = self.past.course(self.marker);
        course.pace.as_ref().filter(|_| self.count == course.total().calls)
    }

    /// Up to `most` of them, in order. In a window they may leave out steps at its edges.
    pub fn stretches(&self, most: usize) -> Vec<Stretch> {
        let (course, marks) = (self.past.course(self.marker), &self.past.history.marks);
        // Each edge is the number of steps before it, and its time.
        let mut edges: Vec<_> = match &course.pace {
            Some(pace) => {
                pace.begins().filter(|it| (self.span.0..self.span.1).contains(&it.1)).collect()
            }
            None => {
                let inner = self
                    .past
                    .marks_within(self.span)
                    .map(|mark| (course.at(mark).calls, marks[mark]));
                let mut edges: Vec<_> =
                    [(self.earlier, self.span.0)].into_iter().chain(inner).collect();
                edges.dedup_by(|next, last| next.0 - last.0 < MIN_STEPS_BETWEEN_MARKS);
                edges
            }
        };
        let all = self.earlier + self.count;
        edges.retain(|edge| edge.0 < all);
        // The warm-up stays a stretch of its own.
        let stride = edges.len().saturating_sub(1).div_ceil(most.max(2) - 1).max(1);
        let mut edges: Vec<_> =
            edges.iter().take(1).chain(edges.iter().skip(1).step_by(stride)).copied().collect();
        edges.extend(
            (all == course.total().calls || course.pace.is_none()).then_some((all, self.span.1)),
        );
        let stretch = |pair: &[(u64, f64)]| {
            let steps = pair[1].0.checked_sub(pair[0].0).filter(|&steps| steps > 0)?;
            Some(Stretch { first_step: pair[0].0 + 1, steps, span: (pair[0].1, pair[1].1) })
        };
        edges.windows(2).filter_map(stretch).collect()
    }

    /// The places that make up a step, with their time in all steps, longest first. None is inside
    /// another.
    pub fn parts(&self) -> Vec<(NodeId, f64)> {
        let children = self.past.tree.children(self.past.names, |node| node.kind.is_structural());
        let parts_of = |outer| -> Vec<_> {
            let inside = children.of(outer).iter().filter(|&&id| self.is_in_loop(id));
            inside.map(|&id| (id, self.seconds_in(id))).filter(|part| part.1 > 0.0).collect()
        };
        let mut parts = parts_of(self.past.tree[self.marker].parent);
        loop {
            parts.sort_by(|a, b| b.1.total_cmp(&a.1));
            // One that holds most of a step says less than what it is made of.
            let large = parts.first().filter(|part| 2.0 * part.1 >= self.span.1 - self.span.0);
            let Some(&(id, seconds)) = large else { return parts };
            let inner = parts_of(id);
            if 2.0 * inner.iter().map(|part| part.1).sum::<f64>() < seconds {
                return parts;
            }
            parts.splice(..1, inner);
        }
    }

    /// What comes just before or after the loop shares a stretch between two marks with it.
    fn is_in_loop(&self, id: NodeId) -> bool {
        let (course, mut marks) = (self.past.course(id), self.past.marks_within(self.span));
        let inner = marks.next().zip(marks.last());
        course.total().calls >= self.count
            || inner.is_some_and(|(first, last)| course.between(first, last).seconds > 0.0)
    }

    fn seconds_in(&self, id: NodeId) -> f64 {
        let course = self.past.course(id);
        match &course.pace {
            Some(pace) if pace.first_begin >= self.span.0 && pace.last_end <= self.span.1 => {
                self.past.seconds(id, course.total())
            }
            _ => self.past.seconds_between(id, self.span),
        }
    }

    /// Start-up, the time of a step, and its spread.
    pub fn sentence(&self, summary: &Summary) -> String {
        let rank = lead_among_ranks(summary).map(|it| it.rank);
        let whose = rank.map_or(String::new(), |rank| format!(" on rank {rank}, the busiest"));
        let about = if self.past.course(self.marker).pace.is_some() { "" } else { "about " };
        let mut text = format!(
            "Steps{whose}: {} of {}, {about}{} a step",
            counted(self.count, "call"),
            named(self.name()),
            duration(self.seconds_per_step())
        );
        if let Some(pace) = self.pace()
            && let [Some(low), Some(median), Some(high)] =
                [0.05, 0.5, 0.95].map(|it| pace.quantile(it))
        {
            let [low, median, high, slowest] =
                [low, median, high, pace.slowest_seconds].map(duration);
            text += &format!(
                " (from the fourth on: median {median}, 90% from {low} to {high}, slowest {slowest})"
            );
        }
        let (from, to) = self.past.span();
        if self.earlier == 0 && from == 0.0 {
            text += &format!(", after {about}{} of start-up", duration(self.span.0));
        }
        if to - self.span.1 >= (0.05 * (to - from)).max(2.0 * self.seconds_per_step()) {
            text += &format!("; then {about}{} more", duration(to - self.span.1));
        }
        text + "."
    }
}

/// `None` for a single process, whose rank is not worth naming.
pub fn lead_among_ranks(summary: &Summary) -> Option<&Lead> {
    summary.lead.as_ref().filter(|_| summary.processes > 1)
}

/// Why a summary has no [`Steps`].
pub fn why_none(summary: &Summary) -> String {
    match &summary.lead {
        None => NO_HISTORY.into(),
        Some(_) if Past::of(summary).is_none() => kp_profile::history::DAMAGED.into(),
        Some(lead) if lead.window.is_some() => "No step begins in this window.".into(),
        Some(_) => format!(
            "No steps were found: no region or kernel repeats {} times or more, over a fifth of the run, and in step \
             with the others. Name one with --step.",
            Pace::REPEATS
        ),
    }
}

const NO_HISTORY: &str = "This profile has no history. The timer and the stack record one, for up to 65,536 entries \
    of the call tree; an imported or older profile has none.";
