//! The time of a step over the run, for stretches of steps.

use anyhow::{Context, Result};
use kp_analysis::steps::{Past, Steps, why_none};
use kp_profile::Summary;

use super::table::{Columns, Table};

pub fn table(summary: &Summary) -> Result<Table> {
    let past = Past::of(summary);
    let steps = past
        .as_ref()
        .and_then(|past| Steps::of(summary, past))
        .with_context(|| why_none(summary))?;
    let stretches = steps.stretches(usize::MAX);
    let mut columns = Columns::of(&stretches)
        .with("name", |_| steps.name())
        .with("busiest_rank", |_| summary.lead.as_ref().map(|lead| lead.rank))
        .with("first_step", |it| it.first_step)
        .with("steps", |it| it.steps)
        .with("begin_seconds", |it| it.span.0)
        .with("end_seconds", |it| it.span.1)
        .with("seconds_per_step", |it| it.seconds_per_step());
    for level in steps.past.memory() {
        let name =
            if level.name == kp_profile::history::HIGH_WATER { "high_water" } else { &level.name };
        columns = columns.with(&format!("{name}_bytes"), |it| level.bytes_at(it.span.1));
    }
    Ok(columns.table())
}
