//! The page of a comparison. Ranks, memory and findings are those of the new side.

use kp_analysis::diff::{Change, Diff, Entry, Side, Verdict};
use kp_formats::notes;
use kp_profile::memory::Peak;
use kp_profile::text::{counted, duration, size};
use kp_profile::{Kind, Names};

use super::data::{Page, Row, Table, Tile, Unit};
use super::tables::{BY_KIND, Tables};
use super::{flame, run};

pub fn page(diff: &Diff) -> Page {
    let (old, new) = (&diff.old.summary, &diff.new.summary);
    let mut page = Page {
        title: format!("{}: old and new", run::title(&new.first)),
        tiles: tiles(diff),
        caveats: caveats(diff),
        facts: run::facts(&new.first),
        ..Page::default()
    };
    page.flame = flame::of_diff(diff, &mut page.names);
    let changes = BY_KIND.map(|(title, wanted)| changes(diff, title, wanted, &mut page.names));
    page.add_card("Changes", changes.into());

    let mut tables = Tables::new(new, &mut page.names);
    let memory = tables.memory(|peak: &Peak| {
        let before = old.memory.spaces.iter().find(|before| before.name == peak.name);
        before.map_or(String::new(), |old| format!(" The old peak was {}.", size(old.bytes as f64)))
    });
    // In the sum of several runs, a slow run would pass for a slow rank.
    if diff.new.runs() == 1 {
        let ranks = if new.processes > 1 { tables.ranks() } else { Vec::new() };
        page.add_card("Rank imbalance in the new run", ranks);
        page.findings = run::findings(new);
    }
    page.add_card("Memory at the new peak", memory);
    page
}

fn caveats(diff: &Diff) -> Vec<String> {
    let of = |title: &'static str, side: &Side| {
        notes::caveats(&side.summary).into_iter().map(move |note| format!("{title}: {note}"))
    };
    let blind = diff.run_time.noise_seconds.is_none();
    let hint = blind.then(|| "With one run on each side, noise cannot be told from change.".into());
    hint.into_iter().chain(of("Old", &diff.old)).chain(of("New", &diff.new)).collect()
}

fn tiles(diff: &Diff) -> Vec<Tile> {
    let total = |label, change: &Change| {
        let is_noise = change.verdict == Verdict::Same && change.noise_seconds.is_some();
        let remark = if is_noise { ", within noise" } else { "" };
        let detail =
            format!("{} → {}{remark}", duration(change.old.mean), duration(change.new.mean));
        let tile = Tile::new(label, format!("{:+.1}%", change.percent()), detail);
        Tile { tone: Some(change.verdict), ..tile }
    };
    let kernels = |verdict| {
        let kernels = diff.entries.iter().filter(|entry| entry.kind.is_kernel());
        kernels.filter(|entry| entry.change.verdict == verdict).count()
    };
    let [old, new] = [&diff.old, &diff.new].map(|side| counted(side.runs().into(), "run"));
    let [slower, faster, added, gone] =
        [Verdict::Slower, Verdict::Faster, Verdict::New, Verdict::Vanished].map(kernels);
    let [run_time, kernel_time] = match diff.has_ranks() {
        true => ["Run time of the slowest rank", "Mean time in kernels"],
        false => ["Run time", "Time in kernels"],
    };
    vec![
        total(run_time, &diff.run_time),
        total(kernel_time, &diff.kernel_time),
        Tile::new("Slower kernels", slower.to_string(), format!("and {faster} faster")),
        Tile::new("New kernels", added.to_string(), format!("and {gone} vanished")),
        Tile::new("Compared", new, format!("with {old} before")),
    ]
}

fn changes(diff: &Diff, title: &str, wanted: fn(Kind) -> bool, names: &mut Names) -> Table {
    let knows_noise = diff.run_time.noise_seconds.is_some();
    let mut columns = vec![
        ("Change", Unit::Change),
        ("Percent", Unit::ChangePercent),
        ("Old", Unit::Seconds),
        ("New", Unit::Seconds),
        ("Old calls", Unit::Count),
        ("New calls", Unit::Count),
    ];
    columns.extend(knows_noise.then_some(("Noise", Unit::Seconds)));
    let row = |Entry { name, change, old_calls, new_calls, .. }: &Entry| -> Row {
        let verdict = match change.verdict {
            Verdict::Slower => "slower",
            Verdict::Faster => "faster",
            Verdict::New => "new",
            Verdict::Vanished => "vanished",
            Verdict::Same if knows_noise => "within noise",
            Verdict::Same => "unchanged",
        };
        let mut cells =
            vec![Some(change.seconds()), (change.old.mean > 0.0).then(|| change.percent())];
        cells.extend([change.old.mean, change.new.mean, *old_calls, *new_calls].map(Some));
        cells.extend(change.noise_seconds.map(Some));
        (names.intern(name), names.intern(verdict), cells, names.intern(""))
    };
    let rows = diff.entries.iter().filter(|entry| wanted(entry.kind)).map(row).collect();
    Table::new(title, "Means over ranks and runs.".into(), &columns, rows)
}
