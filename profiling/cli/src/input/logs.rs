//! The reports that were printed into jobs' logs, as members of runs.

use std::sync::Arc;

use anyhow::Result;
use hashbrown::HashMap;
use kp_formats::upstream::log;
use rayon::prelude::*;

use super::files::Source;
use super::{Member, Run};

/// A report has the run time to five decimals, or to six digits.
const PRINTED_PRECISION: f64 = 6e-6;

/// Logs that each hold one run are taken as the ranks of one job. A report whose run time is among
/// `known_seconds` is that of a process whose own file is there too.
pub fn runs(logs: &[Source], known_seconds: &[f64]) -> Result<Vec<Run>> {
    let read = |source: &Source| source.blame(log::read(source.read_bytes(&mut Vec::new())?));
    let found = logs.par_iter().map(read).collect::<Vec<_>>();
    let mut runs: Vec<Run> = Vec::new();
    let mut places = HashMap::new();
    for (source, reports) in logs.iter().zip(found) {
        let reports = reports?;
        let has_runs = reports.iter().any(|report| report.run != reports[0].run);
        for report in reports {
            let process = &report.profile.process;
            let is_it =
                |known: &f64| (known - process.seconds).abs() < PRINTED_PRECISION * known.max(1.0);
            if known_seconds.iter().any(is_it) {
                continue;
            }
            let key = (has_runs.then_some((&source.path, report.run)), process.tool.clone());
            let place = *places.entry(key).or_insert(runs.len());
            runs.resize_with(runs.len().max(place + 1), Run::default);
            let (main, rank) = (source.clone(), process.rank);
            let printed = Some(Arc::new(report));
            runs[place].members.push(Member { main, others: Vec::new(), rank, printed });
        }
    }
    runs.iter_mut().for_each(Run::number_ranks);
    Ok(runs)
}
