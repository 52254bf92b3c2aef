//! The page of one run.

use kp_analysis::findings;
use kp_formats::notes;
use kp_profile::text::{counted, duration, percent, printable, size};
use kp_profile::{Kind, Process, Summary};

use super::data::{Page, Tile};
use super::flame;
use super::tables::Tables;

pub fn page(summary: &Summary) -> Page {
    let mut page = Page {
        title: title(&summary.first),
        tiles: tiles(summary),
        caveats: notes::caveats(summary),
        findings: findings(summary),
        facts: facts(&summary.first),
        ..Page::default()
    };
    let mut tables = Tables { summary, names: &mut page.names };
    let memory = tables.memory(|_| String::new());
    if !summary.first.untimed {
        let time = tables.time();
        let ranks = if summary.processes > 1 { tables.ranks() } else { Vec::new() };
        page.flame = Some(flame::of_run(summary, &mut page.names));
        page.add_card("Time", time);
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
    let ranks = match processes {
        1 => "one process".into(),
        _ => format!("slowest of {processes} ranks (rank {})", seconds.max_rank),
    };
    let mut tiles = vec![Tile::new("Run time", duration(seconds.max), ranks)];
    if !summary.first.untimed {
        let share = |part| format!("{:.1}%", percent(part, summary.whole_seconds()));
        let kernels = summary.kernel_seconds();
        let calls = counted(summary.kernel_calls(), "call");
        tiles.push(Tile::new("In kernels", share(kernels), calls));
        let copies =
            top_down.tree.seconds_in(|kind| kind.is_kernel() || kind == Kind::Copy) - kernels;
        if copies > 0.0 {
            let bytes = top_down.tree.iter().map(|(_, node)| node.stats.bytes as f64).sum();
            tiles.push(Tile::new("In copies", share(copies), format!("{} moved", size(bytes))));
        }
    }
    if let Some(peak) = memory.spaces.iter().max_by_key(|peak| peak.bytes) {
        let space = format!("in {}", printable(&peak.name));
        tiles.push(Tile::new("Peak of Views", size(peak.bytes as f64), space));
    }
    if high_water_kb.max > 0.0 {
        let most = size(high_water_kb.max * 1024.0);
        tiles.push(Tile::new("Process memory", most, "high-water mark".into()));
    }
    tiles
}
