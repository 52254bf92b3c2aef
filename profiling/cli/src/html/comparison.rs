//! The page of a comparison. Ranks, memory and findings are those of the new side.

use hashbrown::HashMap;
use kp_analysis::diff::{Change, Diff, Entry, Side, Verdict};
use kp_analysis::sources::Locations;
use kp_formats::notes;
use kp_profile::Names;
use kp_profile::text::{counted, duration, percent};

use super::data::{Page, Table, Tile, Unit, row};
use super::time::{BY_KIND, Wanted};
use super::{flame, memory, ranks, run};

pub fn page(diff: &Diff) -> Page {
    let (old, new) = (&diff.old.summary, &diff.new.summary);
    let mut page = Page {
        title: format!("{}: old and new", run::title(&new.first)),
        tiles: tiles(diff),
        caveats: caveats(diff),
        facts: run::facts(&new.first),
        ..Page::default()
    };
    page.flame = flame::of_diff(diff, no_change(diff), &mut page.names);
    let changes = BY_KIND.map(|(title, wanted)| changes(diff, title, wanted, &mut page.names));
    page.add_card("changes", "Changes", changes.into());
    // In the sum of several runs, a slow run would pass for a slow rank.
    if diff.new.runs() == 1 {
        let ranks = ranks::tables(new, &mut page.names);
        page.add_card("ranks", "Ranks of the new run", ranks);
        page.findings = run::findings(new);
    }
    let memory = memory::peaks(new, diff.new.runs(), Some(old), &mut page.names);
    page.add_card("memory", "Memory of the new run", memory);
    page
}

fn no_change(diff: &Diff) -> &'static str {
    if diff.run_time.noise_seconds.is_some() { "within noise" } else { "unchanged" }
}

fn caveats(diff: &Diff) -> Vec<String> {
    let of = |title: &'static str, side: &Side| {
        notes::caveats(&side.summary).into_iter().map(move |note| format!("{title}: {note}"))
    };
    let blind = diff.run_time.noise_seconds.is_none();
    let hint = blind.then(|| "With one run on each side, noise cannot be told from change.".into());
    let mismatch = diff.mismatch().map(|what| format!("The runs differ in {what}."));
    hint.into_iter()
        .chain(mismatch)
        .chain(of("Old", &diff.old))
        .chain(of("New", &diff.new))
        .collect()
}

fn tiles(diff: &Diff) -> Vec<Tile> {
    let total = |label, change: &Change| {
        let noise = change.noise_seconds.map(|noise| percent(noise, change.old.mean));
        let remark = match (noise, change.verdict) {
            (None, _) => "noise unknown".into(),
            (Some(noise), Verdict::Same) => format!("within the noise of ±{noise:.1}%"),
            (Some(noise), _) => format!("beyond the noise of ±{noise:.1}%"),
        };
        let detail =
            format!("{} → {}; {remark}", duration(change.old.mean), duration(change.new.mean));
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

fn changes(diff: &Diff, title: &str, wanted: Wanted, names: &mut Names) -> Table {
    let new = &diff.new.summary;
    let (locations, nodes) = (Locations::of(new), new.flat.tree.iter().map(|(_, node)| node));
    let sources: HashMap<_, _> = nodes
        .filter(|node| wanted(node.kind))
        .map(|node| ((node.kind, &new.names[node.name]), locations.at(node)))
        .collect();
    let mut columns = vec![
        ("Change", Unit::Change),
        ("Percent", Unit::ChangePercent),
        ("Noise", Unit::Noise),
        ("Old", Unit::Seconds),
        ("New", Unit::Seconds),
        ("Old calls", Unit::Count),
        ("New calls", Unit::Count),
    ];
    columns.retain(|&(title, _)| title != "Noise" || diff.run_time.noise_seconds.is_some());
    let row = |Entry { kind, name, change, old_calls, new_calls, .. }: &Entry| {
        let verdict = match change.verdict {
            Verdict::Slower => "slower",
            Verdict::Faster => "faster",
            Verdict::New => "new",
            Verdict::Vanished => "vanished",
            Verdict::Same => no_change(diff),
        };
        let mut cells =
            vec![Some(change.seconds()), (change.old.mean > 0.0).then(|| change.percent())];
        cells.extend(change.noise_seconds.map(Some));
        cells.extend([change.old.mean, change.new.mean, *old_calls, *new_calls].map(Some));
        row(
            names,
            [name, verdict],
            cells,
            sources.get(&(*kind, &name[..])).copied().unwrap_or_default(),
        )
    };
    let rows = diff.entries.iter().filter(|entry| wanted(entry.kind)).map(row).collect();
    let over = match (diff.has_ranks(), diff.run_time.noise_seconds.is_some()) {
        (true, true) => "Means over ranks and runs.",
        (true, false) => "Means over ranks.",
        (false, true) => "Means over runs.",
        (false, false) => "",
    };
    let table = Table::new(title, over.into(), "Verdict", &columns, rows);
    Table { no_change: Some(no_change(diff)), ..table }
}
