//! The words for what the operating system gave a run.

use kp_profile::text::{counted, duration, mean_count, percent, printable, quantity, size};
use kp_profile::{Crowd, Summary, Usage};

use crate::startup;

/// From this share of their time on, and this long each, threads have too few cores.
const MIN_WAIT_SHARE: f64 = 0.25;
const MIN_WAIT_SECONDS: f64 = 0.25;
/// Less is what any program reads and prints.
const MIN_IO_BYTES: f64 = (1 << 20) as f64;

/// Names and values, for one rank on average. None for a profile that lacks them.
pub fn facts(summary: &Summary) -> Vec<(&'static str, String)> {
    let (totals, usage) = (&summary.machine, &summary.machine.usage);
    let time = |seconds| duration(totals.mean(seconds));
    let mean = |count: u64| totals.mean(count as f64);
    let [threads, busy, cores] =
        [usage.threads, usage.busy_threads, usage.cores].map(|count| mean_count(mean(count)));
    let affinity = summary.first.machine.as_ref().map_or("", |it| &it.affinity);
    let whose = if totals.processes > 1 { " on the first rank" } else { "" };
    let [user, system] = [usage.user_seconds, usage.system_seconds].map(time);
    let [minor, major] = [usage.minor_faults, usage.major_faults].map(|it| quantity(mean(it)));
    let [running, waiting, blocked] = states(usage).map(time);
    let facts = [
        ("Processor time", Some(format!("{user} in the program, {system} in the system"))),
        (
            "Main thread",
            has_states(usage).then(|| {
                format!("{running} running, {waiting} waiting for a core, {blocked} blocked")
            }),
        ),
        ("Threads", Some(format!("{threads}, {busy} of them busy"))),
        ("Cores", Some(format!("{cores} ({}{whose})", printable(affinity)))),
        ("Page faults", Some(format!("{minor} minor, {major} major"))),
        (startup::TITLE, startup::text(summary)),
        ("I/O", Some(io(mean(usage.read_bytes), mean(usage.written_bytes)))),
    ];
    let known = facts.into_iter().filter(|_| totals.processes > 0);
    known.filter_map(|(name, value)| Some((name, value?))).collect()
}

fn io(read: f64, written: f64) -> String {
    format!("{} read, {} written", size(read), size(written))
}

fn states(usage: &Usage) -> [f64; 3] {
    [usage.running_seconds, usage.core_wait_seconds, usage.blocked_seconds]
}

fn has_states(usage: &Usage) -> bool {
    states(usage) != [0.0; 3]
}

/// The most telling of them, in one line.
pub fn line(summary: &Summary) -> Option<String> {
    let (totals, usage) = (&summary.machine, &summary.machine.usage);
    let mean = |count: u64| totals.mean(count as f64);
    let of = |count, noun: &str| match mean(count) {
        1.0 => format!("1 {noun}"),
        count => format!("{} {noun}s", mean_count(count)),
    };
    let mut line = format!(
        "{}: {} of processor time, {} on {}",
        if totals.processes > 1 { "Machine, for a rank" } else { "Machine" },
        duration(totals.mean(usage.user_seconds + usage.system_seconds)),
        of(usage.busy_threads, "busy thread"),
        of(usage.cores, "core"),
    );
    let [_, waiting, blocked] = states(usage).map(|it| percent(it, states(usage).iter().sum()));
    if has_states(usage) {
        line += &format!("; main thread {waiting:.0}% waiting for a core, {blocked:.0}% blocked");
    }
    let (read, written) = (mean(usage.read_bytes), mean(usage.written_bytes));
    line.extend((read.max(written) >= MIN_IO_BYTES).then(|| format!("; {}", io(read, written))));
    (totals.processes > 0).then_some(line)
}

/// The finding for the processes that waited longest for their cores.
pub(crate) fn crowding(summary: &Summary) -> Option<String> {
    let share = |crowd: &Crowd| crowd.machine.usage.core_wait_share();
    let matters = |crowd: &&Crowd| {
        let Usage { busy_core_wait_seconds, busy_threads, .. } = crowd.machine.usage;
        share(crowd) >= MIN_WAIT_SHARE
            && busy_core_wait_seconds >= MIN_WAIT_SECONDS * busy_threads as f64
    };
    let crowds = summary.machine.crowds.iter().filter(matters);
    let crowd @ Crowd { processes, machine, .. } =
        crowds.max_by(|a, b| share(a).total_cmp(&share(b)))?;
    let (ranks, threads) = (u64::from(*processes), machine.usage.busy_threads);
    let (cores, host) = (machine.usage.cores / ranks, printable(&crowd.host));
    let who = match ranks {
        1 => counted(threads, "busy thread"),
        _ if threads == ranks => format!("{ranks} ranks"),
        _ => format!("{ranks} ranks with {threads} busy threads"),
    };
    let waited = format!("waited for a core {:.0}% of the time", 100.0 * share(crowd));
    let affinity = printable(&machine.affinity);
    let bound = format!("{} {affinity}", if cores == 1 { "core" } else { "cores" });
    Some(if threads <= cores {
        format!(
            "Shared cores: {who} on {bound} of {host} {waited}. Other processes use those cores, \
             or a quota limits them, so the times here are longer than on cores of its own."
        )
    } else if cores < machine.node_cores {
        format!(
            "Binding: {who} are bound to {bound} of the {} on {host}, and {waited}. Give each a \
             core of its own, as with srun --cpus-per-task, mpirun --map-by slot:PE=N or \
             --bind-to none, and check OMP_PLACES.",
            machine.node_cores
        )
    } else {
        format!(
            "Too few cores: {who} share {} on {host}, and {waited}. Ask for more cores, or run \
             fewer {}.",
            counted(cores, "core"),
            if threads > ranks { "threads (OMP_NUM_THREADS)" } else { "ranks on a node" },
        )
    })
}
