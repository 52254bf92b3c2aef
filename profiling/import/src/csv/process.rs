//! Imports one process, with all its passes.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use hashbrown::HashMap;
use kp_profile::{NodeId, Process, Profile};

use super::calls::Calls;
use super::counters::Counters;
use super::table::Table;
use super::{ProcessFiles, kernels};
use crate::join::{Builder, Places, host_tree};
use crate::runs::Lifetime;
use crate::{Imported, Progress, Tally, rocprof};

/// Writes `NAME.kernels.csv` and `NAME.counters.csv` into `folder`, if it has such files to read.
pub fn import(files: &ProcessFiles, folder: &Path, progress: Progress) -> Result<Imported> {
    let create = |kind: &str| {
        let path = folder.join(format!("{}.{kind}.csv", files.name));
        File::create(&path).with_context(|| format!("cannot write {}", path.display()))
    };
    let (first, mut places) = (&files.passes[0], Places::default());
    let mut calls = Calls::read(&first.calls, &mut places, progress)?;

    let has_counters = files.passes.iter().any(|pass| pass.counters.is_some());
    let (mut timed, mut streams) = (Vec::new(), HashMap::new());
    if let Some(path) = &first.kernels {
        let (table, streams) = (Table::open(path, progress)?, has_counters.then_some(&mut streams));
        timed = kernels::read(table, &mut calls, &mut places, streams, &mut create("kernels")?)?;
    }
    let mut counters = read_counters(files, &mut calls, &mut places, progress)?;
    if has_counters {
        let mut out = BufWriter::with_capacity(kernels::BATCH_BYTES, create("counters")?);
        counters.write(&places, &mut out)?;
        out.flush()?;
    }
    for row in &mut counters.rows {
        row.dispatch.stream = streams.get(&row.id).copied().unwrap_or(row.dispatch.stream);
    }

    // Without a kernel trace the counter rows are the dispatches. Only those of the first pass
    // refer to the ranges of `timeline`.
    let mut of_later_passes = Vec::new();
    for row in counters.rows.iter().filter(|_| first.kernels.is_none()) {
        let is_first = row.first_pass == 0 && first.counters.is_some();
        if is_first { &mut timed } else { &mut of_later_passes }.push(row.dispatch);
    }
    let Calls { timeline, origin } = calls;
    let mut tally = Tally {
        ranges: timeline.ranges.len() as u64,
        counter_passes: counters.passes,
        not_in_every_pass: counters.rows.iter().filter(|r| r.passes < counters.passes).count()
            as u64,
        changed_gpu: counters.changed_gpu,
        ..Tally::default()
    };
    timed.iter().chain(&of_later_passes).for_each(|dispatch| tally.count(dispatch));

    let has_gpu_times = first.kernels.is_some() || has_counters;
    let tree = if has_gpu_times {
        let all = timed.iter().chain(counters.rows.iter().map(|row| &row.dispatch));
        let mut builder = Builder::new(&mut places, all);
        builder.add_times(timed, &timeline.ranges);
        of_later_passes.iter().for_each(|dispatch| builder.count_alone(dispatch, NodeId::ROOT));
        tally.not_numbers = counters.add_to(&mut builder);
        builder.tree
    } else {
        host_tree(&timeline.ranges, &places)
    };

    let (pid, (start, end)) = (origin.pid, timeline.span.unwrap_or_default());
    // Unless told otherwise, rocprofv3 names its files HOST/PID_*.
    let knows_host = pid.is_some_and(|pid| first.prefix == pid.to_string());
    let process = Process {
        id: format!("{}-{start}", files.name),
        tool: rocprof::PROFILER.tool.into(),
        host: if knows_host { first.folder_name() } else { String::new() },
        pid: pid.and_then(|pid| pid.try_into().ok()).unwrap_or(0),
        seconds: (end - start) as f64 * 1e-9,
        untimed: has_counters && first.kernels.is_none() && !counters.has_times,
        ..Process::default()
    };
    let lifetime = Lifetime { clock: Some(process.host.clone()), start, end };
    Ok(Imported {
        profiler: &rocprof::PROFILER,
        name: files.name.clone(),
        tally,
        profile: Profile { process, names: places.names, tree, ..Profile::default() },
        has_gpu_times,
        lifetime: (knows_host && !first.calls.is_empty()).then_some(lifetime),
    })
}

fn read_counters(
    files: &ProcessFiles,
    first: &mut Calls,
    places: &mut Places,
    progress: Progress,
) -> Result<Counters> {
    let (mut counters, mut all_have_ranges) = (Counters::default(), true);
    for (index, pass) in files.passes.iter().enumerate() {
        let Some(path) = &pass.counters else { continue };
        let calls = match index {
            0 => &mut *first,
            _ => &mut Calls::read(&pass.calls, places, progress)?,
        };
        all_have_ranges &= !calls.timeline.ranges.is_empty();
        counters.add_pass(Table::open(path, progress)?, calls, places, all_have_ranges)?;
    }
    Ok(counters)
}
