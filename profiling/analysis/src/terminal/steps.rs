//! The steps and the memory over time.

use std::io::{self, Write};

use kp_profile::text::{duration, percent, printable, size};

use super::{Options, Report, Row, Table, paint, write_wrapped};
use crate::steps::{Past, Steps, lead_among_ranks, why_none};

const STRETCHES: usize = 16;
const PARTS: usize = 10;
const BAR_WIDTH: usize = 36;
const LINE_WIDTH: usize = 32;

/// From 0 to the largest value.
fn sparkline(values: &[f64]) -> String {
    const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let most = values.iter().copied().fold(0.0, f64::max);
    values
        .iter()
        .map(|&value| HEIGHTS[((percent(value, most) * 0.07).round() as usize).min(7)])
        .collect()
}

impl Report<'_> {
    pub(super) fn write_steps(&self, out: &mut impl Write) -> io::Result<()> {
        let past = Past::of(self.summary);
        let steps = past.as_ref().and_then(|past| Steps::of(self.summary, past));
        let sentence =
            steps.as_ref().map_or_else(|| why_none(self.summary), |it| it.sentence(self.summary));
        writeln!(out)?;
        write_wrapped(out, &sentence, "  ", self.options.width)?;
        if let Some(steps) = &steps {
            self.write_stretches(out, steps)?;
            self.parts_of_a_step(steps).write_with(out, &self.options)?;
        }
        past.map_or(Ok(()), |past| self.memory_over_time(&past).write_with(out, &self.options))
    }

    fn write_stretches(&self, out: &mut impl Write, steps: &Steps) -> io::Result<()> {
        let stretches = steps.stretches(self.limit(STRETCHES));
        let most = stretches.iter().map(|it| it.seconds_per_step()).fold(0.0, f64::max);
        let row = |it: &crate::steps::Stretch| {
            let numbers = if it.steps > 1 {
                format!("{}-{}", it.first_step, it.last_step())
            } else {
                it.first_step.to_string()
            };
            let bar = paint::bar(percent(it.seconds_per_step(), most), BAR_WIDTH);
            Row::new([numbers, duration(it.span.0), duration(it.seconds_per_step())], bar)
        };
        let table =
            Table { is_plot: true, ..Table::new("Time per step", &["steps", "begin at", "mean"]) };
        table
            .with_rows(&stretches, usize::MAX, row)
            .write_with(out, &Options { width: None, ..self.options.clone() })
    }

    fn parts_of_a_step(&self, steps: &Steps) -> Table {
        let (past, stretches) = (steps.past, steps.stretches(LINE_WIDTH));
        let row = |(id, seconds)| {
            let per_step =
                stretches.iter().map(|it| past.seconds_between(id, it.span) / it.steps as f64);
            let (node, location) =
                (&past.tree[id], self.locations.in_view(&self.summary.top_down, id));
            let cells = [
                duration(seconds / steps.count as f64),
                super::share(seconds, steps.span.1 - steps.span.0),
                sparkline(&per_step.collect::<Vec<_>>()),
                node.kind.as_str().into(),
            ];
            Row::new(cells, location.name(node.kind, &past.names[node.name])).at(location)
        };
        let parts =
            steps.parts().into_iter().filter(|it| self.wants(&past.names[past.tree[it.0].name]));
        let table =
            Table::new("In a step (estimates)", &["time", "share", "first to last", "kind"]);
        Table { optional: &["kind", "first to last"], ..table }.with_rows(
            parts,
            self.limit(PARTS),
            row,
        )
    }

    fn memory_over_time(&self, past: &Past) -> Table {
        let rank = lead_among_ranks(self.summary).map(|it| it.memory_rank);
        let whose =
            rank.map_or(String::new(), |rank| format!(", on rank {rank}, where it grows most"));
        let row = |level: kp_profile::history::Level| {
            let (readings, (from, to)) = (&level.readings, past.span());
            let at = |column: usize| {
                let moment = from + (to - from) * (column as f64 + 0.5) / LINE_WIDTH as f64;
                level.bytes_at(moment).unwrap_or(0) as f64
            };
            let most = readings.iter().map(|it| it.1).max().unwrap_or(0);
            let [first, most, last] =
                [readings[0].1, most, readings[readings.len() - 1].1].map(|it| size(it as f64));
            Row::new(
                [first, most, last, sparkline(&(0..LINE_WIDTH).map(at).collect::<Vec<_>>())],
                printable(&level.name),
            )
        };
        let table = Table::new(
            format!("Memory, as read at each point of the history{whose}"),
            &["first", "most", "last", "start to end"],
        );
        table.with_rows(past.memory(), usize::MAX, row)
    }
}
