//! The words for processes that left no final profile.

use kp_profile::text::{counted, duration, printable, quoted, size};
use kp_profile::{End, Function, Functions, LastEvent, Standstill, Summary, base_name};

/// How many ranks get a line each.
const MAX_RANKS: usize = 4;

/// `the end of "flux" [for]`
pub fn event_name(event: &LastEvent) -> String {
    let edge = if event.is_end { "end" } else { "start" };
    format!("the {edge} of {} [{}]", quoted(&event.name), event.kind.as_str())
}

/// `app was killed by SIGKILL at 2.41 s`
pub fn end_text(end: &End) -> String {
    format!("{} {} at {}", printable(&end.program), end.how, duration(end.seconds))
}

/// Whether what is known of the end is the same for all, as where it is their launcher's.
pub fn have_one_end(all: &[Standstill]) -> bool {
    let how = |it: &Standstill| it.last.end.as_ref().map(|end| end.how.clone());
    all.windows(2).all(|pair| how(&pair[0]) == how(&pair[1]))
}

fn span(seconds: impl Iterator<Item = f64> + Clone) -> Option<String> {
    let [least, most] = [f64::min, f64::max].map(|pick| seconds.clone().reduce(pick).map(duration));
    Some(if least == most { most? } else { format!("{} to {}", least?, most?) })
}

/// What is known of their end, and how old each part of the report is.
pub(crate) fn notes(summary: &Summary) -> Vec<String> {
    let (all, sorted) = (&summary.standstills, Standstill::rarest_first(&summary.standstills));
    let who = match summary.processes {
        1 => "The program".into(),
        ranks => format!("{} of {ranks} ranks", summary.partial),
    };
    let ends = || all.iter().filter_map(|it| Some((it.rank, it.last.end.as_ref()?)));
    let mut notes = vec![match ends().min_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds)) {
        None => format!("PARTIAL: {who} did not finish: killed, or still going."),
        Some((Some(rank), end)) if !have_one_end(all) => {
            format!("PARTIAL: {who} did not finish. First, on rank {rank}, {}.", end_text(end))
        }
        Some((_, end)) => format!("PARTIAL: {who} did not finish: {}.", end_text(end)),
    }];
    if let Some(victim) =
        all.iter().find(|it| it.last.end.as_ref().is_some_and(|end| end.ran_out_of_memory))
    {
        let host = printable(&victim.host);
        notes.push(format!(
            "Out of memory: meanwhile the system on {host} killed a process for lack of it."
        ));
    }
    let snapshots = all.iter().filter_map(|it| it.snapshot_seconds);
    let seen = span(all.iter().map(|it| it.last.seconds)).unwrap_or_default();
    let times = match (span(snapshots.clone()), all.len() - snapshots.count()) {
        (None, _) => "There was no snapshot of the times yet".into(),
        (Some(at), 0) => format!("Times and calls are as of {at}"),
        (Some(at), none) => {
            format!("Times and calls are as of {at}, and lack {}", counted(none as u64, "rank"))
        }
    };
    notes.push(format!("{times}. Memory and what is open are as of {seen}, when last seen."));
    for it in sorted.iter().take(MAX_RANKS) {
        notes.extend([line(it)].into_iter().chain(stack(&it.last.stack)));
    }
    if all.len() > MAX_RANKS {
        notes.push(format!("For the other {}: kp report --view ranks", all.len() - MAX_RANKS));
    }
    notes
}

/// `  It stands in: pause < wait (io.cpp:12) < main (app.cpp:40)`
fn stack(stack: &Functions) -> Option<String> {
    let frame = |function: &Function| {
        let unnamed = || format!("{}+{:#x}", stack.library_of(function), function.offset);
        let name = function.name.clone().filter(|it| !it.is_empty()).unwrap_or_else(unnamed);
        let line =
            function.line.as_ref().map(|(file, line)| format!(" ({}:{line})", base_name(file)));
        name + &line.unwrap_or_default()
    };
    let frames: Vec<_> = stack.functions.iter().map(frame).collect();
    (!frames.is_empty()).then(|| format!("  It stands in: {}", printable(&frames.join(" < "))))
}

fn line(Standstill { rank, host, pid, last, .. }: &Standstill) -> String {
    let who = rank.map_or("Pid".into(), |rank| format!("Rank {rank}, pid"));
    let mut line = format!("{who} {pid} on {}.", printable(host));
    if let Some(event) = &last.event {
        line += &format!(
            " Last event: {}, {} earlier.",
            event_name(event),
            duration(event.age_seconds)
        );
    }
    line.extend(last.kernel.as_ref().map(|name| format!(" Last kernel: {}.", quoted(name))));
    if let Some(made) = &last.allocation {
        let (name, space) = (quoted(&made.name), printable(&made.space));
        line += &format!(" Last allocation: {name}, {} in {space}.", size(made.bytes as f64));
    }
    line
}
