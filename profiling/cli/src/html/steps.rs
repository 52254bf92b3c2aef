//! The plots of the run over time: its steps, and its memory.

use kp_analysis::steps::{Past, Steps, Stretch, lead_among_ranks, why_none};
use kp_profile::history::Level;
use kp_profile::text::{counted, duration, size};
use kp_profile::{Names, Summary};

use super::data::{Course, Page, Plot, Point, Series, Tile, Unit};

const STRETCHES: usize = 64;
/// As many as the style sheet has colours for.
const PARTS: usize = 6;
/// A warm-up is cut off at this many times the slowest of the later steps.
const MAX_WARM_UP: f64 = 2.0;

/// Adds nothing for a profile with no history.
pub fn add(page: &mut Page, summary: &Summary) {
    let Some(past) = Past::of(summary) else { return };
    let steps = Steps::of(summary, &past);
    let sentence = steps.as_ref().map_or_else(|| why_none(summary), |it| it.sentence(summary));
    let plots = [
        steps.as_ref().map(|steps| time_per_step(steps, &mut page.names)),
        Some(memory(summary, &past, &mut page.names)),
    ];
    let plots = plots.into_iter().flatten().filter(|plot| !plot.points.is_empty()).collect();
    page.course = Some(Course { sentence, plots });
    if let Some(steps) = steps {
        let rank = lead_among_ranks(summary).map(|it| it.rank);
        let whose = rank.map_or(String::new(), |rank| format!(" on rank {rank}"));
        let detail = format!("mean of {}{whose}", counted(steps.count, "step"));
        page.tiles
            .insert(1, Tile::new("Time per step", duration(steps.seconds_per_step()), detail));
    }
}

fn time_per_step(steps: &Steps, names: &mut Names) -> Plot {
    let (past, stretches) = (steps.past, steps.stretches(STRETCHES));
    let series = steps.parts().into_iter().take(PARTS).map(|(id, seconds)| Series {
        name: names.intern(&past.names[past.tree[id].name]),
        detail: format!("~{}", duration(seconds / steps.count as f64)),
        values: Vec::from_iter(
            stretches.iter().map(|it| Some(past.seconds_between(id, it.span) / it.steps as f64)),
        ),
    });
    let point = |it: &Stretch| {
        let (first, last) = (it.first_step, it.last_step());
        let which = match it.steps {
            1 => format!("Step {first}"),
            _ => format!("Steps {first} to {last}"),
        };
        Point {
            label: format!("{which}, from {}", duration(it.span.0)),
            span: [first as f64 - 0.5, last as f64 + 0.5],
            total: Some(it.seconds_per_step()),
        }
    };
    let mut heights = stretches.iter().map(Stretch::seconds_per_step);
    let first = heights.next().unwrap_or(0.0);
    let later = heights.reduce(f64::max).unwrap_or(first);
    let mut note = "Each bar is the mean of its steps. Its parts are estimates.".to_owned();
    let is_cut = first > MAX_WARM_UP * later;
    note.extend(is_cut.then(|| format!(" The first bar, of {}, is cut off.", duration(first))));
    Plot {
        title: "Time per step",
        note,
        x: ("Step", Unit::Count),
        y: Unit::Seconds,
        top: first.min(MAX_WARM_UP * later).max(later),
        points: stretches.iter().map(point).collect(),
        series: series.collect(),
    }
}

fn memory(summary: &Summary, past: &Past, names: &mut Names) -> Plot {
    let levels = past.memory();
    let mut moments: Vec<_> = levels.iter().flat_map(|it| &it.readings).map(|it| it.0).collect();
    moments.sort_unstable_by(f64::total_cmp);
    moments.dedup();
    let most = |level: &Level| level.readings.iter().map(|it| it.1).max().unwrap_or(0) as f64;
    let series = levels.iter().map(|level| Series {
        name: names.intern(&level.name),
        detail: format!("up to {}", size(most(level))),
        values: moments.iter().map(|&at| level.bytes_at(at).map(|bytes| bytes as f64)).collect(),
    });
    let point =
        |&at: &f64| Point { label: format!("At {}", duration(at)), span: [at; 2], total: None };
    let rank = lead_among_ranks(summary).map(|it| it.memory_rank);
    let whose = rank.map_or(String::new(), |rank| format!("On rank {rank}, where it grows most. "));
    Plot {
        title: "Memory",
        note: format!("{whose}A peak between two readings does not show."),
        x: ("Time into the run", Unit::Seconds),
        y: Unit::Bytes,
        top: levels.iter().map(most).fold(0.0, f64::max),
        points: moments.iter().map(point).collect(),
        series: series.collect(),
    }
}
