//! The tables of host code and of idle threads.

use kp_analysis::host::{self, Kernel};
use kp_profile::text::percent;
use kp_profile::{Names, Summary};

use super::data::{Table, Unit};

/// Each carries its whole path.
const MAX_ROWS: usize = 1000;

pub fn tables(summary: &Summary, names: &mut Names) -> Vec<Table> {
    let rows = host::rows(summary);
    let means = if summary.processes > 1 { "Means over ranks. " } else { "" };
    let note = format!("{means}{}", host::notes(summary).join(" "));
    let columns = [("Time", Unit::Seconds), ("Share", Unit::Share), ("Idle", Unit::Percent)];
    let mut row = |texts: [&str; 3], seconds: f64, idle: Option<f64>| {
        let share = percent(seconds, summary.whole_seconds()).min(100.0);
        let cells = [summary.mean(seconds), share].into_iter().chain(idle).map(Some).collect();
        let [name, aside, source] = texts.map(|text| names.intern(text));
        (name, aside, cells, source)
    };
    let functions = rows.iter().take(MAX_ROWS).map(|it| {
        let place = summary.top_down.tree.path(it.place, &summary.names).join(" / ");
        let mut details = vec![it.category.as_str(), it.library, &place];
        details.retain(|text| !text.is_empty());
        let name = format!("{}{}", if it.is_estimate { "~ " } else { "" }, it.description());
        row([&name, &details.join(", "), &it.location.with_folder()], it.seconds, None)
    });
    let functions = Table::new("Functions", note.clone(), &columns[..2], functions.collect());
    let libraries = host::libraries(&rows).into_iter();
    let libraries =
        libraries.map(|(name, seconds)| row([&format!("~ {name}"), "", ""], seconds, None));
    let libraries = Table::new("Libraries", note, &columns[..2], libraries.collect());
    let kernels =
        host::idle_kernels(summary).into_iter().map(|Kernel { name, location, idleness }| {
            row(
                [name, "", &location.with_folder()],
                idleness.seconds,
                Some(100.0 * idleness.share()),
            )
        });
    let team = summary.host.team;
    let note = format!("{means}The idle share of the {team} threads is estimated from samples.");
    vec![functions, libraries, Table::new("OpenMP kernels", note, &columns, kernels.collect())]
}
