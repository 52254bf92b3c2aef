//! The tables of ranks: which did not finish, how each name's time is spread, and who waits.

use kp_analysis::sources::Location;
use kp_analysis::waiting::{self, Wait};
use kp_formats::standstill::{end_text, event_name, have_one_end};
use kp_profile::text::quoted;
use kp_profile::{Kind, Names, Spread, Standstill, Summary};

use super::data::{Table, Unit, row};
use super::time::{BY_KIND, ByName, Wanted};

/// None for a single process.
pub fn tables(summary: &Summary, names: &mut Names) -> Vec<Table> {
    if summary.processes < 2 {
        return Vec::new();
    }
    let mut tables = vec![standstills(summary, names)];
    if !summary.first.untimed {
        let by_name = ByName::of(summary);
        tables.extend(BY_KIND.map(|(title, wanted)| spreads(&by_name, title, wanted, names)));
        tables.push(waits(summary, names));
    }
    tables
}

fn spreads(by_name: &ByName, title: &str, wanted: Wanted, names: &mut Names) -> Table {
    let (flat, ranks) = (&by_name.summary.flat, by_name.summary.processes);
    let lag = |spread: &Spread| (spread.max - spread.mean(ranks)).max(0.0);
    let columns = [
        ("Least", Unit::Seconds),
        ("Mean", Unit::Seconds),
        ("Most", Unit::Spread),
        ("Above mean", Unit::Seconds),
        ("Imbalance", Unit::Percent),
        (if wanted(Kind::Mpi) { "Most on rank" } else { "Slowest rank" }, Unit::Rank),
    ];
    let mut ids = by_name.longest_first(wanted);
    ids.sort_by(|&a, &b| lag(&flat.spread(b)).total_cmp(&lag(&flat.spread(a))));
    let rows = ids.into_iter().map(|id| {
        let spread = flat.spread(id);
        let (least, mean) = (spread.min(ranks), spread.mean(ranks));
        let (imbalance, slowest) = (spread.imbalance_percent(ranks), spread.max_rank.into());
        let cells = [least, mean, spread.max, lag(&spread), imbalance, slowest];
        by_name.row(id, cells.map(Some), names)
    });
    let note =
        "The least, mean and most time on a rank. Imbalance is the most over the mean, less one.";
    let table = Table::new(title, note.into(), ByName::aside(wanted), &columns, rows.collect());
    Table { sorted_by: Some(3), ..table }
}

fn waits(summary: &Summary, names: &mut Names) -> Table {
    let columns = ["In MPI", "In kernels", "The rest"].map(|title| (title, Unit::Seconds));
    let late = Wait::find(summary).map(|wait| wait.rank);
    let rows = summary.mpi.ranks.iter().map(|time| {
        let cells = [time.mpi_seconds, time.kernel_seconds, time.other_seconds()];
        let remark = if late == Some(time.rank) { ": the others wait for it" } else { "" };
        let name = format!("rank {}{remark}", time.rank);
        row(names, [&name, ""], cells.map(Some), Location::default())
    });
    let note = "A rank that the others wait for has the least time in MPI.";
    let table = Table::new(waiting::title(summary), note.into(), "", &columns, rows.collect());
    Table { sorted_by: None, ..table }
}

fn standstills(summary: &Summary, names: &mut Names) -> Table {
    let have_one_end = have_one_end(&summary.standstills);
    let rows = Standstill::rarest_first(&summary.standstills).into_iter().map(|it| {
        let Standstill { rank, host, pid, inside, last, .. } = it;
        let name = format!("rank {}, pid {pid} on {host}", rank.unwrap_or(0));
        let inside: Vec<_> = inside.iter().map(|name| quoted(name)).collect();
        let facts = [
            last.event.as_ref().map(event_name),
            (!inside.is_empty()).then(|| format!("inside {}", inside.join(" and "))),
            last.kernel.as_ref().map(|kernel| format!("after {}", quoted(kernel))),
            last.end.as_ref().filter(|_| !have_one_end).map(end_text),
        ];
        let facts = Vec::from_iter(facts.into_iter().flatten()).join(", ");
        let cells = [Some(last.seconds), last.event.as_ref().map(|event| event.age_seconds)];
        row(names, [&name, &facts], cells, Location::default())
    });
    let note = "Those that stand where few others do come first: the rest may be waiting for them.";
    let columns = [("Last seen", Unit::Seconds), ("Silent for", Unit::Seconds)];
    let table = Table::new("Did not finish", note.into(), "Last event", &columns, rows.collect());
    Table { sorted_by: None, ..table }
}
