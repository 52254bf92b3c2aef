//! The page of one run.

use kp_analysis::headline::{self, Division, mean_volume, per_rank};
use kp_analysis::{findings, machine, sources};
use kp_formats::notes;
use kp_profile::copy::{Volume, Volumes};
use kp_profile::text::{duration, printable, size};
use kp_profile::{DeviceMeans, Process, Summary};

use super::data::{Page, Tile};
use super::tables::Tables;
use super::{flame, host};

pub fn page(summary: &Summary) -> Page {
    let mut page = Page {
        title: title(&summary.first),
        tiles: tiles(summary),
        caveats: [notes::caveats(summary), sources::advice(summary)].concat(),
        findings: findings(summary),
        facts: facts(&summary.first),
        ..Page::default()
    };
    page.facts.extend(machine::facts(summary).into_iter().map(|(name, it)| (name.into(), it)));
    let mut tables = Tables::new(summary, &mut page.names);
    let memory = tables.memory(|_| String::new());
    if !summary.first.untimed {
        let time = tables.time();
        let ranks = if summary.processes > 1 { tables.ranks() } else { Vec::new() };
        page.flame = Some(flame::of_run(summary, &mut page.names));
        page.add_card("Time", time);
        let host = host::tables(summary, &mut page.names);
        page.add_card("Host", host);
        page.add_card("Rank imbalance", ranks);
    }
    page.add_card("Memory at the peak", memory);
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
    let Summary { seconds, processes, top_down, memory, high_water_kb, .. } = summary;
    let (ranks, each, fullest) = match processes {
        1 => ("one process".into(), "", ""),
        _ => {
            let (most, rank) = (duration(seconds.max), seconds.max_rank);
            let ranks = format!("mean of {processes} ranks; slowest {most} (rank {rank})");
            (ranks, " a rank", ", on the fullest rank")
        }
    };
    let mut tiles = vec![Tile::new("Run time", duration(summary.mean(seconds.sum)), ranks)];
    if !summary.first.untimed {
        let division @ Division { kernels, copies, .. } = Division::of(summary);
        let calls = per_rank(summary, summary.kernel_calls(), "call");
        let label = if summary.omits_kernels() { "In listed kernels" } else { "In kernels" };
        tiles.push(Tile::new(label, format!("{kernels:.1}%"), calls));
        if copies > 0.0 {
            let volumes = Volumes::of(summary);
            let all = top_down.tree.iter().map(|(_, node)| volumes.at(node));
            let moved = mean_volume(summary, all.fold(Volume::Unstated, Volume::plus));
            let moved = moved.map(|volume| format!("{volume} moved{each}"));
            let details: Vec<_> = moved.into_iter().chain(division.overlap()).collect();
            tiles.push(Tile::new("In copies", format!("{copies:.1}%"), details.join("; ")));
        }
        let (beside, others) = (headline::host_beside_device(summary), division.others(summary));
        let (shares, whose) = match beside.is_empty() {
            true => (others, "of the run"),
            false => (beside, "of the host's time, beside the device's"),
        };
        for share in shares {
            let label = share.words[..1].to_uppercase() + &share.words[1..];
            let estimated = if share.is_estimate { "; estimated from samples" } else { "" };
            tiles.push(Tile::new(&label, share.figure(), format!("{whose}{estimated}")));
        }
    }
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
