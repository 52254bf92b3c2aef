//! From `--from` and `--to` to a part of a profile.

use std::str::FromStr;

use kp_profile::history::{DAMAGED, Window};
use kp_profile::text::{counted, duration, quoted};
use kp_profile::{Profile, Summary};

use super::{NO_HISTORY, Past, Steps, lead_among_ranks};

/// How the note on a window starts.
pub const NOTE_TITLE: &str = "Window";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edge {
    Seconds(f64),
    Percent(f64),
    /// They count from 1.
    Step(u64),
}

impl FromStr for Edge {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Edge, &'static str> {
        const UNITS: [(&str, f64); 6] =
            [("", 1.0), ("s", 1.0), ("ms", 1e-3), ("min", 60.0), ("h", 3600.0), ("d", 86400.0)];
        let text = text.trim().to_ascii_lowercase();
        let number = text.trim_end_matches(|it: char| it.is_ascii_alphabetic() || it == '%');
        let (unit, value) = (&text[number.len()..], number.trim().parse::<f64>().ok());
        let value = value.filter(|value| value.is_finite() && *value >= 0.0);
        let edge = match text.strip_prefix("step") {
            Some(step) => step
                .trim_start_matches([' ', ':', '='])
                .parse()
                .ok()
                .filter(|&it| it > 0)
                .map(Edge::Step),
            None if unit == "%" => value.filter(|&it| it <= 100.0).map(Edge::Percent),
            None => value
                .zip(UNITS.iter().find(|it| it.0 == unit))
                .map(|(value, it)| Edge::Seconds(value * it.1)),
        };
        edge.ok_or("expected a time such as 2.5s or 10min, a share of the run such as 10%, or a step from 1 on such as step:5")
    }
}

/// What the user has asked of the history.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    pub from: Option<Edge>,
    /// A step is the last one inside.
    pub to: Option<Edge>,
    pub step_name: Option<String>,
}

impl Choice {
    pub fn is_window(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    /// Each edge moves on to the next mark, so that windows which touch add up, and no part of a
    /// step before `from` is inside.
    pub fn apply(&self, profile: Profile) -> Result<Profile, String> {
        if !self.is_window() {
            return Ok(profile);
        }
        let history = profile.history.as_ref().ok_or(NO_HISTORY)?;
        let past = Past::new(&profile.tree, &profile.names, history).ok_or(DAMAGED)?;
        let (marks, whole) = (&history.marks, past.window);
        let mark_at = |edge, is_end: bool| {
            let after = |seconds| marks.partition_point(|&mark| mark < seconds).min(whole.to);
            Ok::<_, String>(match edge {
                Edge::Seconds(seconds) => after(seconds),
                Edge::Percent(percent) => after(marks[whole.to] * (percent / 100.0)),
                Edge::Step(step) => {
                    let steps = self.steps_in(&past)?;
                    match step.saturating_add(is_end.into()) {
                        next if next <= steps.count => {
                            past.course(steps.marker).so_far.partition_point(|it| it.calls < next)
                        }
                        _ if is_end => after(steps.span.1),
                        _ => {
                            return Err(format!(
                                "there is no step {step}: the run has {}",
                                counted(steps.count, "step")
                            ));
                        }
                    }
                }
            })
        };
        let from = self.from.map_or(Ok(0), |edge| mark_at(edge, false))?;
        let to = self.to.map_or(Ok(whole.to), |edge| mark_at(edge, true))?;
        if from >= to {
            let why = match from {
                _ if whole.to == 1 => {
                    "the run was too short for a history, or had KP_SNAPSHOT_SECONDS=0".into()
                }
                _ if from > to => "--from is after --to".into(),
                0 => "it ends at the start of the run".into(),
                _ => format!(
                    "the history of this run of {} has no point between {} and {}",
                    duration(marks[whole.to]),
                    duration(marks[from - 1]),
                    duration(marks[from])
                ),
            };
            return Err(format!("the window is empty: {why}"));
        }
        let courses = past.courses;
        Ok(profile.within(Window { from, to }, &courses))
    }

    fn steps_in<'a>(&self, past: &'a Past) -> Result<Steps<'a>, String> {
        Steps::find(past, self.step_name.as_deref()).ok_or_else(|| match &self.step_name {
            Some(name) => format!("no region or kernel is named {}", quoted(name)),
            None => {
                "no steps were found; name the region or kernel that begins each with --step".into()
            }
        })
    }

    /// For the sum of the profiles that it was applied to.
    pub fn conclude(&self, summary: &mut Summary) -> Result<(), String> {
        if !self.is_window() && self.step_name.is_none() {
            return Ok(());
        }
        summary.lead.as_mut().ok_or(NO_HISTORY)?.step_name = self.step_name.clone();
        let past = Past::of(summary).ok_or(DAMAGED)?;
        if let Some(name) =
            self.step_name.as_deref().filter(|name| past.place_named(name).is_none())
        {
            let place = if self.is_window() { " in this window" } else { "" };
            return Err(format!("no region or kernel{place} is named {}", quoted(name)));
        }
        let note = self.is_window().then(|| describe(summary, &past));
        summary.notes.extend(note);
        Ok(())
    }
}

fn describe(summary: &Summary, past: &Past) -> String {
    let ((from, to), marks) = (past.span(), &past.history.marks);
    let gap =
        |mark: usize| (mark > 0 && mark + 1 < marks.len()).then(|| marks[mark] - marks[mark - 1]);
    let precision = [past.window.from, past.window.to].into_iter().filter_map(gap).reduce(f64::max);
    let rank = lead_among_ranks(summary).map(|it| it.rank);
    format!(
        "{NOTE_TITLE}{}: from {} to {} of {}.{} Shares are of the window. It has no memory holders, host samples, counters or medians.{}",
        rank.map_or(String::new(), |rank| format!(" on rank {rank}")),
        duration(from),
        duration(to),
        duration(marks[marks.len() - 1]),
        precision.map_or(String::new(), |it| format!(
            " Its ends are up to {} later than asked.",
            duration(it)
        )),
        if summary.device.processes > 0 {
            " Device times count where they were reported, up to 0.5 s late."
        } else {
            ""
        },
    )
}
