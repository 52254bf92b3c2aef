//! A comparison as text.

use std::io::{self, Write};

use super::{Options, Row, Table, write_wrapped};
use crate::diff::{Change, Diff, Entry, Side, Verdict};
use kp_formats::notes;
use kp_profile::text::{counted, duration, mean_count, quantity};

const USUAL_ROWS: usize = 15;

pub fn write_diff(out: &mut impl Write, diff: &Diff, options: &Options) -> io::Result<()> {
    let knows_noise = diff.run_time.noise_seconds.is_some();
    for line in describe("Old", &diff.old).chain(describe("New", &diff.new)) {
        write_wrapped(out, &line, "  ", options.width)?;
    }
    let hints = [
        (!knows_noise)
            .then(|| "With one run on each side, noise cannot be told from change.".into()),
        diff.is_paired.then(|| "The sides took turns, so their runs are compared in pairs.".into()),
        diff.mismatch().map(|what| format!("The runs differ in {what}.")),
    ];
    for hint in hints.into_iter().flatten() {
        write_wrapped(out, &hint, "  ", options.width)?;
    }
    let table = |title: &str, further: &[&str]| {
        let noise = if knows_noise { &["noise"][..] } else { &[] };
        let columns = [&["change", "percent"], noise, &["old", "new"], further].concat();
        Table { optional: &["kind", "old", "calls"], ..Table::new(title, &columns) }
    };
    let names = match diff.has_ranks() {
        true => ["run time of the slowest rank", "time in kernels, mean over ranks"],
        false => ["run time", "time in kernels"],
    };
    let totals = names.into_iter().zip([&diff.run_time, &diff.kernel_time]);
    let totals = table("Totals", &[]).with_rows(totals, usize::MAX, |(name, change)| {
        let within = knows_noise && change.verdict == Verdict::Same;
        Row::new(cells(change), format!("{name}{}", if within { " (within noise)" } else { "" }))
    });
    totals.write_with(out, options)?;
    let with = |verdict| {
        let wanted = |entry: &&Entry| options.filter.is_none_or(|filter| filter(&entry.name));
        diff.entries.iter().filter(move |entry| entry.change.verdict == verdict).filter(wanted)
    };
    let mut sections = [
        ("Slower", Verdict::Slower),
        ("Faster", Verdict::Faster),
        ("New", Verdict::New),
        ("Vanished", Verdict::Vanished),
    ];
    // The one with the largest change comes first.
    sections[..2]
        .sort_by_key(|it| diff.entries.iter().position(|entry| entry.change.verdict == it.1));
    let limit = options.top.unwrap_or(USUAL_ROWS);
    let shown = sections.iter().flat_map(|section| with(section.1).take(limit));
    let names: Vec<_> = shown.map(|entry| entry.name.clone()).collect();
    for (title, verdict) in sections {
        let mut entries = table(title, &["calls", "kind"]).with_rows(with(verdict), limit, row);
        entries.neighbours = names.clone();
        entries.write_with(out, options)?;
    }
    match with(Verdict::Same).count() {
        0 => Ok(()),
        same if knows_noise => writeln!(out, "\nWithin noise: {}", counted(same as u64, "name")),
        same => writeln!(out, "\nUnchanged: {}", counted(same as u64, "name")),
    }
}

fn describe(title: &str, side: &Side) -> impl Iterator<Item = String> {
    let mut line = format!("{title}: {}", counted(side.runs().into(), "run"));
    if side.has_ranks() {
        let ranks = f64::from(side.summary.processes) / f64::from(side.runs());
        line += &format!(" of {} ranks; entries are means over ranks", quantity(ranks));
    }
    let notes = notes::caveats(&side.summary).into_iter().map(|note| format!("  {note}"));
    [line].into_iter().chain(notes)
}

fn cells(change: &Change) -> Vec<String> {
    let sign = if change.seconds() > 0.0 { "+" } else { "" };
    let mut cells = vec![format!("{sign}{}", duration(change.seconds()))];
    cells.push(match change.old.mean > 0.0 {
        true => format!("{:+.1}%", change.percent()),
        false => "-".into(),
    });
    cells.extend(change.noise_seconds.map(duration));
    cells.extend([change.old.mean, change.new.mean].map(duration));
    cells
}

fn row(entry: &Entry) -> Row {
    let [old, new] = [entry.old_calls, entry.new_calls].map(mean_count);
    let calls = if old == new { new } else { format!("{old} -> {new}") };
    Row::new(
        cells(&entry.change).into_iter().chain([calls, entry.kind.as_str().into()]),
        &entry.name,
    )
}
