//! The tables of host code and of idle threads.

use kp_analysis::host::{self, Kernel};
use kp_profile::text::percent;
use kp_profile::{Names, Summary};

use super::data::{MAX_ROWS_WITH_PATHS, Origin, Table, Unit, place, row};

pub fn tables(summary: &Summary, names: &mut Names) -> Vec<Table> {
    let rows = host::rows(summary);
    let means = if summary.processes > 1 { "Means over ranks. " } else { "" };
    let note = format!("{means}{}", host::notes(summary).join(" "));
    let columns = [
        ("Time", Unit::Seconds),
        ("Share", Unit::Share),
        ("Idle", Unit::Percent),
        ("Give or take", Unit::Percent),
    ];
    let mut row = |texts: [&str; 2], source: Origin, seconds: f64, further: &[f64]| {
        let share = percent(seconds, summary.whole_seconds()).min(100.0);
        let cells = [&[summary.mean(seconds), share], further].concat();
        row(names, texts, cells.into_iter().map(Some), source)
    };
    let functions = rows.iter().take(MAX_ROWS_WITH_PATHS).map(|it| {
        let category = it.category.as_str().replace('_', " ");
        let origin = Origin::from(it.location).0.map(|line| {
            let texts = [&category, it.library, &line];
            Vec::from_iter(texts.into_iter().filter(|text| !text.is_empty())).join(", ")
        });
        let name = format!("{}{}", if it.is_estimate { "~ " } else { "" }, it.description());
        row([&name, &place(summary, it.place)], Origin(origin), it.seconds, &[])
    });
    let functions =
        Table::new("Functions", note.clone(), "Region", &columns[..2], functions.collect());
    let libraries = host::libraries(&rows).into_iter();
    let libraries = libraries
        .map(|(name, seconds)| row([&format!("~ {name}"), ""], Origin::default(), seconds, &[]));
    let libraries = Table::new("Libraries", note, "", &columns[..2], libraries.collect());
    let kernels =
        host::idle_kernels(summary).into_iter().map(|Kernel { name, location, idleness }| {
            let shares = [idleness.share(), host::margin(summary, &idleness)];
            row([name, ""], location.into(), idleness.seconds, &shares.map(|it| 100.0 * it))
        });
    let team = summary.host.team;
    let note = format!("{means}The idle share of the {team} threads is estimated from samples.");
    vec![functions, libraries, Table::new("OpenMP kernels", note, "", &columns, kernels.collect())]
}
