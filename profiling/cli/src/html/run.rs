//! The page of one run.

use kp_analysis::{findings, machine, sources};
use kp_formats::notes;
use kp_profile::text::{duration, printable, size};
use kp_profile::{DeviceMeans, Process, Summary};

use super::data::{Page, Tile};
use super::{flame, host, memory, ranks, split, steps, time};

pub fn page(summary: &Summary) -> Page {
    let mut page = Page {
        title: title(&summary.first),
        tiles: tiles(summary),
        caveats: notes::caveats(summary),
        hints: sources::advice(summary),
        findings: findings(summary),
        facts: facts(&summary.first),
        ..Page::default()
    };
    page.facts.extend(machine::facts(summary).into_iter().map(|(name, it)| (name.into(), it)));
    if !summary.first.untimed {
        page.splits = split::of(summary);
        page.flame = Some(flame::of_run(summary, &mut page.names));
        let time = time::tables(summary, &mut page.names);
        page.add_card("time", "Time", time);
        let host = host::tables(summary, &mut page.names);
        page.add_card("host", "Host", host);
    }
    steps::add(&mut page, summary);
    let ranks = ranks::tables(summary, &mut page.names);
    page.add_card("ranks", "Ranks", ranks);
    let mut memory = memory::peaks(summary, 1, None, &mut page.names);
    memory.push(memory::still_live(summary, &mut page.names));
    page.add_card("memory", "Memory", memory);
    page
}

/// The command, without the folder of its program.
pub fn title(process: &Process) -> String {
    let Some((program, arguments)) = process.command.split_first() else {
        return "Kokkos profile".into();
    };
    let program = program.rsplit('/').next().unwrap_or(program);
    printable(format!("{program} {}", arguments.join(" ")).trim_end()).into()
}

pub fn findings(summary: &Summary) -> Vec<String> {
    findings::find(summary).into_iter().map(|finding| finding.text).collect()
}

pub fn facts(process: &Process) -> Vec<(String, String)> {
    let (command, run) = (process.command.join(" "), process.run_id.clone().unwrap_or_default());
    let ours =
        [("Command", &command), ("Tool", &process.tool), ("Host", &process.host), ("Run", &run)];
    let all = ours.into_iter().chain(process.metadata.iter().map(|(key, value)| (&**key, value)));
    let known = all.filter(|(_, value)| !value.is_empty());
    known.map(|(key, value)| (printable(key).into(), printable(value).into())).collect()
}

fn tiles(summary: &Summary) -> Vec<Tile> {
    let Summary { seconds, processes, memory, high_water_kb, .. } = summary;
    let (ranks, each, fullest) = match processes {
        1 => ("one process".into(), "", ""),
        _ => {
            let (most, rank) = (duration(seconds.max), seconds.max_rank);
            let ranks = format!("mean of {processes} ranks; slowest {most} (rank {rank})");
            (ranks, " a rank", ", on the fullest rank")
        }
    };
    let mut tiles = vec![Tile::new("Run time", duration(summary.mean(seconds.sum)), ranks)];
    if let Some(use_of_device) = summary.device.means() {
        let DeviceMeans { busy_percent, wait_seconds, .. } = use_of_device;
        let waited = format!("of the run; the host waited {}{each}", duration(wait_seconds));
        tiles.push(Tile::new("Device busy", format!("{busy_percent:.1}%"), waited));
    }
    if let Some(peak) = memory.spaces.iter().max_by_key(|peak| peak.bytes) {
        let space = format!("in {}{fullest}", printable(&peak.name));
        tiles.push(Tile::new("Peak of Views", size(peak.bytes as f64), space));
    }
    if high_water_kb.max > 0.0 {
        let most = size(high_water_kb.max * 1024.0);
        tiles.push(Tile::new("Process memory", most, format!("high-water mark{fullest}")));
    }
    tiles
}
