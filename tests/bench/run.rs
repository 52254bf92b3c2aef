//! The probe for libraries: one workload, under the benchmark's host or on real Kokkos.

use std::path::PathBuf;

use kp_tests::{CSource, Exec, Kokkos, Output, Program, Tool, library_file};

use crate::Options;
use crate::probe::{Build, Failure, Probe, Sample, finish, reported};

/// `native/workloads.h` has the events of each.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workload {
    Hot,
    App,
    Mangled,
    Random,
    Unique,
    Copy,
    RandomCopy,
    Churn,
    Grow,
    /// Empty kernels on Kokkos 4.5's Serial back end.
    RealKokkos,
}

impl Workload {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hot => "hot",
            Self::App => "app",
            Self::Mangled => "mangled",
            Self::Random => "random",
            Self::Unique => "unique",
            Self::Copy => "copy",
            Self::RandomCopy => "copy-random",
            Self::Churn => "churn",
            Self::Grow => "grow",
            Self::RealKokkos => "real-kokkos",
        }
    }

    fn operations(self) -> u64 {
        match self {
            Self::Unique => 100_000,
            Self::RealKokkos => 500_000,
            Self::Grow => 1_000_000,
            _ => 2_000_000,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Metric {
    /// With finalize and all output.
    NanosPerOperation,
    /// From `dlopen` to the end of Kokkos's start-up calls.
    StartUpMillis,
    /// The growth of the resident set from before `dlopen` to its peak.
    PeakMegabytes,
    /// Its growth for each operation, from the end of start-up to just before finalize.
    RunningBytesPerOperation,
    /// The same up to its peak, which may be inside finalize.
    PeakBytesPerOperation,
    FileBytesPerKernel,
}

impl Metric {
    fn read(self, output: &Output) -> Sample {
        let get = |name| reported(output, name);
        let file_bytes = || {
            output.files("").into_iter().flat_map(|path| path.metadata()).map(|it| it.len() as f64)
        };
        Ok(match self {
            Self::NanosPerOperation => get("total_ns")? / get("operations")?,
            Self::StartUpMillis => get("start_up_ns")? / 1e6,
            Self::PeakMegabytes => (get("peak_bytes")? - get("unloaded_bytes")?) / 1e6,
            Self::RunningBytesPerOperation => {
                (get("running_bytes")? - get("started_bytes")?) / get("operations")?
            }
            Self::PeakBytesPerOperation => {
                (get("peak_bytes")? - get("started_bytes")?) / get("operations")?
            }
            Self::FileBytesPerKernel => file_bytes().sum::<f64>() / get("kernels")?,
        })
    }
}

#[derive(Clone)]
enum Libraries {
    None,
    Named(Build, String),
    Source(CSource),
    Caliper,
}

#[derive(Clone)]
pub struct Run {
    libraries: Libraries,
    workload: Workload,
    operations: u64,
    threads: u32,
    metric: Metric,
    setting: Setting,
}

/// Adds what a run needs around it: variables, files, or a consumer that launches the host. It is called for each
/// sample, so that only the rows that run set anything up.
pub type Setting = fn(Tool, Exec) -> (Tool, Exec);

const NO_SETTING: Setting = |tool, exec| (tool, exec);

impl Run {
    /// `libraries` is a list such as `kernel_filter;kernel_timer`.
    pub fn new(libraries: &str, workload: Workload) -> Self {
        Self {
            libraries: Libraries::Named(Build::Ours, libraries.into()),
            workload,
            operations: workload.operations(),
            threads: 1,
            metric: Metric::NanosPerOperation,
            setting: NO_SETTING,
        }
    }

    pub fn workload(&self) -> Workload {
        self.workload
    }

    pub fn operations(&self, operations: u64) -> Self {
        Self { operations, ..self.clone() }
    }

    pub fn threads(&self, threads: u32) -> Self {
        Self { threads, ..self.clone() }
    }

    pub fn metric(&self, metric: Metric) -> Self {
        Self { metric, ..self.clone() }
    }

    pub fn setting(&self, setting: Setting) -> Self {
        Self { setting, ..self.clone() }
    }

    /// The same run with upstream's libraries of the same names.
    pub fn upstream(&self) -> Self {
        let mut run = self.clone();
        if let Libraries::Named(build, _) = &mut run.libraries {
            *build = Build::Upstream;
        }
        run
    }

    /// The same run with a tool written in C.
    pub fn with_c_tool(&self, source: CSource) -> Self {
        Self { libraries: Libraries::Source(source), ..self.clone() }
    }

    pub fn with_caliper(&self) -> Self {
        Self { libraries: Libraries::Caliper, setting: NO_SETTING, ..self.clone() }
    }

    pub fn without_tool(&self) -> Self {
        Self { libraries: Libraries::None, ..self.clone() }
    }

    /// F for this run. For real Kokkos, that is the floor on one hot label.
    pub fn floor(&self) -> Self {
        let workload =
            if self.workload == Workload::RealKokkos { Workload::Hot } else { self.workload };
        Self { workload, setting: NO_SETTING, ..self.with_c_tool(floor_source()) }
    }

    fn tool(&self, options: &Options) -> Result<Tool, Failure> {
        let paths: Vec<PathBuf> = match &self.libraries {
            Libraries::None => return Ok(Tool::none()),
            Libraries::Caliper => return caliper(),
            Libraries::Source(source) => vec![source.clone().library("libyardstick.so")],
            Libraries::Named(build, list) => list
                .split(';')
                .map(|name| build.find(&library_file(name), options))
                .collect::<Result<_, _>>()?,
        };
        Ok(Tool::new(paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(";")))
    }

    fn exec(&self, options: &Options) -> Exec {
        let operations = options.scaled(self.operations).to_string();
        if self.workload == Workload::RealKokkos {
            let program = Program::from_source("bench/native/empty_kernel.cpp", Kokkos::V45Serial);
            return Exec::from(program).arg(operations);
        }
        let host = Exec::wrapped(CSource::new("bench/native/bench_host.c").program());
        host.arg(self.workload.name()).args([
            operations,
            options.seed.to_string(),
            self.threads.to_string(),
        ])
    }
}

/// `KP_TEST_CALIPER` is the path of a `libcaliper.so` that was built for Open MPI.
pub fn caliper() -> Result<Tool, Failure> {
    let library = std::env::var("KP_TEST_CALIPER").map_err(|_| Failure::NotBuilt)?;
    Ok(Tool::new(library).env("CALI_CONFIG", "runtime-report,profile.mpi,profile.kokkos"))
}

pub fn floor_source() -> CSource {
    CSource::new("bench/native/floor.c")
}

impl Probe for Run {
    fn sample(&self, options: &Options) -> Sample {
        let (tool, exec) = (self.setting)(self.tool(options)?, self.exec(options));
        self.metric.read(&finish(tool, exec, options)?)
    }
}
