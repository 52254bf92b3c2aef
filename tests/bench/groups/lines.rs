//! Source lines: what recording them adds to the hooks, and the time to resolve them.

use std::iter::repeat_n;

use kp_tests::{Exec, Kokkos, Program, Tool, library_file};

use super::timers::TIMERS;
use crate::Options;
use crate::probe::{Build, Failure, Sample, finish};
use crate::row::Row;
use crate::run::Workload::{App, Churn, Hot, Mangled, Random, Unique};
use crate::run::{Run, Setting};

const WITH_LINES: Setting = |tool, exec| (tool.env("KP_LINES", "1"), exec);
const PROGRAM_BYTES: u64 = 50 << 20;
/// Of six entries each.
const MIN_UNITS: u64 = 50;

/// All of `kp export`, where every unit of the program has entries and so must be read.
fn resolving(options: &Options) -> Sample {
    let source = Program::from_source("bench/native/many_units.cpp", Kokkos::V45Serial).flag("-g");
    let unit = source.clone().flag("-DUNIT").flag("-c").path().display().to_string();
    let linked = |units: u64| repeat_n(&unit, units as usize).fold(source.clone(), Program::flag);
    let [one, two] = [1, 2].map(|units| linked(units).path().metadata().map_or(0, |it| it.len()));
    let units = options.scaled(MIN_UNITS.max(PROGRAM_BYTES.div_ceil(two - one)));
    let library = Build::Ours.find(&library_file("space_time_stack"), options)?;
    let tool = Tool::new(library.to_string_lossy()).keeping_profiles().env("KP_LINES", "1");
    let run = finish(tool, linked(units), options)?;
    let export = Exec::new(Build::Ours.find("kp", options)?).arg("export").arg(run.dir());
    let export = finish(Tool::none(), export, options)?;
    match export.stdout.matches("many_units.cpp,").count() as u64 >= 5 * units {
        true => Ok(export.elapsed.as_secs_f64()),
        false if !export.stdout.contains(",line,") => Err(Failure::NotBuilt),
        false => Err(Failure::Broke(format!("lines are missing: {export}"))),
    }
}

pub fn rows() -> Vec<Row> {
    let cost = |(name, library): (&str, &str), workload| {
        let run = Run::new(library, workload).setting(WITH_LINES);
        Row::cost(&format!("{name} with lines"), run).without_upstream()
    };
    let targets = [(Hot, 1.1), (App, 1.15), (Mangled, 1.35), (Random, 2.2), (Unique, 14.0)];
    let of_tool = |tool| targets.map(|(workload, must)| cost(tool, workload).must(must));
    let others = [
        cost(TIMERS[1], Churn).must(2.7),
        Row::new("lines of a 50 MB program", "s", resolving).must(0.3),
    ];
    TIMERS.into_iter().flat_map(of_tool).chain(others).collect()
}
