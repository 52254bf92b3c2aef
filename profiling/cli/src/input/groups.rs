//! Which files are of one process, and which processes are of one run.

use anyhow::Result;
use hashbrown::{HashMap, HashSet};
use kp_formats::kprof::{self, Identity};
use kp_launch::{grouping, tools};
use rayon::prelude::*;

use super::files::{Format, Source};
use super::logs;
use super::runs::{Member, Run, hash};
use crate::output::say;
use crate::progress::Progress;

/// Enough for the description of nearly any process, which comes first in its profile.
const HEADER_BYTES: u64 = 8 << 10;

/// What grouping needs of an [`Identity`]; one is kept for each file of a job.
struct Card {
    source: Source,
    process: u64,
    place: grouping::Process,
    host_and_pid: u64,
    seconds: f64,
    tool: u64,
    /// Of the profiles of one process, the one with the lowest gives the times.
    preference: (bool, bool, usize),
    wanted: bool,
}

fn identify(source: Source, tool: Option<&str>, buffer: &mut Vec<u8>) -> Result<Card> {
    let found = match kprof::read_identity(source.read_start(buffer, HEADER_BYTES)?) {
        Some(found) => found,
        None => Identity::from(source.read(buffer)?.process),
    };
    let order = tools::ALL.iter().position(|tool| tool.name == found.tool);
    Ok(Card {
        process: match found.id.is_empty() {
            true => hash(&source.path),
            false => hash((&found.id, found.rank)),
        },
        place: grouping::Process {
            run: found.run_id.as_deref().map(hash),
            launch: found.launch_id.as_deref().map(hash),
            rank: found.rank,
            ranks: found.ranks,
            program: hash(found.command.first()),
            command: hash(&found.command),
            started: found.started_unix_seconds,
            ended: found.started_unix_seconds + found.seconds,
        },
        host_and_pid: hash(format!("{}-{}", found.host, found.pid).as_str()),
        seconds: found.seconds,
        tool: hash(&found.tool),
        preference: (source.slot.is_some(), found.untimed, order.unwrap_or(usize::MAX)),
        wanted: source.slot.is_some()
            || tool.is_none_or(|tool| tools::library_name(tool).unwrap_or(tool) == found.tool),
        source,
    })
}

fn identify_all(sources: Vec<Source>, tool: Option<&str>) -> Vec<Result<Card>> {
    let progress = Progress::new("Sorting files", sources.len() as u64);
    let cards = sources.into_par_iter().map_init(Vec::new, |buffer, source| {
        progress.advance(1);
        let slot = source.slot.map(|_| source.clone());
        let card = identify(source, tool, buffer);
        // Its process may have finished since the folder was listed.
        let is_gone = card.is_err() && slot.is_some_and(|slot| slot.read_bytes(buffer).is_err());
        (!is_gone).then_some(card)
    });
    cards.flatten_iter().collect()
}

pub fn group_what_is_sound(profiles: Vec<Source>) -> Vec<Run> {
    let sound = |card: Result<Card>| card.map_err(|why| say(format_args!("left out {why:#}"))).ok();
    named_runs(processes(identify_all(profiles, None).into_iter().filter_map(sound).collect()))
}

pub fn group(sources: Vec<Source>, tool: Option<&str>) -> Result<Vec<Run>> {
    let (ours, theirs): (Vec<_>, Vec<_>) =
        sources.into_iter().partition(|source| source.format == Format::Kprof);
    let mut cards = identify_all(ours, tool).into_iter().collect::<Result<Vec<_>>>()?;
    let (logs, theirs): (Vec<_>, Vec<_>) =
        theirs.into_iter().partition(|source| source.format == Format::Log);
    let mut runs = Vec::new();
    if tool.is_none() {
        let theirs = without_repeats(theirs, &cards)?;
        let others = theirs.iter().filter(|_| !logs.is_empty());
        let seconds = others.map(|source| Ok(source.read(&mut Vec::new())?.process.seconds));
        let known = seconds.chain(cards.iter().map(|card| Ok(card.seconds)));
        runs = logs::runs(&logs, &known.collect::<Result<Vec<_>>>()?)?;
        runs.extend(anonymous_runs(theirs));
    }
    cards.retain(|card| card.wanted);
    if tool.is_some() && cards.iter().all(|card| card.source.slot.is_some()) {
        cards.clear();
    }
    runs.extend(named_runs(processes(cards)));
    Ok(runs)
}

/// The best card of each process, with its other files. A copy adds nothing, but must be sound.
fn processes(mut cards: Vec<Card>) -> Vec<(Card, Vec<Source>)> {
    // Of two snapshots by one tool, the later comes first.
    cards.sort_unstable_by_key(|card| {
        (card.process, card.preference, card.tool, !card.seconds.to_bits())
    });
    let mut processes: Vec<(Card, Vec<Source>)> = Vec::new();
    for card in cards {
        match processes.last_mut() {
            Some((main, others)) if main.process == card.process => others.push(card.source),
            _ => processes.push((card, Vec::new())),
        }
    }
    processes
}

fn named_runs(processes: Vec<(Card, Vec<Source>)>) -> Vec<Run> {
    let places: Vec<_> = processes.iter().map(|(card, _)| card.place).collect();
    let member = |(card, others): (Card, _)| {
        Some(Member { main: card.source, others, rank: card.place.rank, printed: None })
    };
    let mut all: Vec<_> = processes.into_iter().map(member).collect();
    let run = |grouping::Job { members, is_unplaced }| {
        let grouping::Process { run, launch, ranks, .. } = places[members[0]];
        let members = members.into_iter().filter_map(|member| all[member].take()).collect();
        Run { members, ranks, is_unplaced, ids: [run, launch], ..Run::default() }
    };
    grouping::jobs(&places).into_iter().map(run).collect()
}

/// Drops the timer's files of a process that is there already, as a profile or as a `.dat`.
fn without_repeats(mut theirs: Vec<Source>, cards: &[Card]) -> Result<Vec<Source>> {
    if theirs.iter().any(|source| source.format == Format::UpstreamJson) {
        let binary = theirs.iter().filter(|source| source.format == Format::Dat);
        let twins: HashSet<_> = binary.map(|source| source.path.with_extension("json")).collect();
        theirs.retain(|source| source.format == Format::Dat || !twins.contains(&source.path));
    }
    if cards.is_empty() || theirs.is_empty() {
        return Ok(theirs);
    }
    let exact: HashSet<_> = cards.iter().map(|card| card.seconds.to_bits()).collect();
    let mut by_name = HashMap::<_, Vec<f64>>::new();
    for card in cards {
        by_name.entry(card.host_and_pid).or_default().push(card.seconds);
    }
    let unless_known = |buffer: &mut Vec<u8>, source: Source| {
        let seconds = match source.format {
            Format::Dat => {
                source.blame(kp_formats::upstream::dat::scan(source.read_bytes(buffer)?, drop))?
            }
            _ => source.read(buffer)?.process.seconds,
        };
        let stem = source.path.file_stem().unwrap_or_default().to_string_lossy();
        // The name is HOST-PID or HOST-PID-N, and JSON has the time to a millisecond.
        let names = [&*stem, stem.rsplit_once('-').map_or("", |(name, _)| name)];
        let mut namesakes = names.iter().filter_map(|name| by_name.get(&hash(name))).flatten();
        // A renamed file is known by its time alone, whose last bits parsing may have changed.
        let known = (seconds.to_bits().saturating_sub(2)..=seconds.to_bits() + 2)
            .any(|bits| exact.contains(&bits))
            || namesakes.any(|other| (other - seconds).abs() < 1e-3);
        Ok((!known).then_some(source))
    };
    theirs.into_par_iter().map_init(Vec::new, unless_known).filter_map(Result::transpose).collect()
}

/// The files of one folder are taken as one job, and so are all those named one by one.
fn anonymous_runs(sources: Vec<Source>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let mut places = HashMap::new();
    for main in sources {
        let folder = main.path.parent().filter(|_| !main.named).map(hash);
        let place = *places.entry(folder).or_insert(runs.len());
        runs.resize_with(runs.len().max(place + 1), Run::default);
        runs[place].members.push(Member { main, others: Vec::new(), rank: None, printed: None });
    }
    runs.iter_mut().for_each(Run::number_ranks);
    runs
}
