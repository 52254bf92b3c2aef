//! `kp_reader` and `kp report` on many files and many labels.

use std::cell::OnceCell;
use std::fs;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

use kp_formats::kprof;
use kp_formats::upstream::dat;
use kp_profile::{Kind, NodeId, Profile, Summary, Views};
use kp_tests::{Exec, MadeUp, Tool};
use tempfile::TempDir;

use super::host::demo_profile;
use crate::Options;
use crate::probe::{Build, Failure, Probe, finish};
use crate::row::Row;

const RANKS: u64 = 10_000;

/// One region to every nine kernels. Times have all their digits, as measured ones do.
fn made_up(rank: u64, nodes: u64) -> MadeUp {
    let mut run = MadeUp::rank(rank as u32, 3600.0);
    let mut region = NodeId::ROOT;
    for node in 0..nodes {
        let name = format!("Solver::stage_{}::update_the_field_{node}", node / 10);
        let seconds = 1.0 / (3 + (rank * 31 + node * 7919) % 100_003) as f64;
        match node % 10 {
            0 => region = run.add(NodeId::ROOT, Kind::Region, &name, 1000, 3.0 + seconds),
            _ => _ = run.add(region, Kind::For, &name, 1000, seconds),
        }
    }
    run
}

/// A folder of files, written when a row first needs it.
#[derive(Clone)]
struct Input {
    folder: Rc<OnceCell<TempDir>>,
    /// The number of files, and of nodes in each.
    size: fn(&Options) -> (u64, u64),
    content: Content,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    TimerFiles,
    Profiles,
    /// Each rank has a real profile, with its history and host samples.
    Demo,
}

impl Input {
    fn timer_files(size: fn(&Options) -> (u64, u64)) -> Input {
        Input { folder: Rc::default(), size, content: Content::TimerFiles }
    }

    fn profiles(size: fn(&Options) -> (u64, u64)) -> Input {
        Input { content: Content::Profiles, ..Input::timer_files(size) }
    }

    fn folder(&self, options: &Options) -> PathBuf {
        let write = || {
            let (folder, (files, nodes)) = (TempDir::new().unwrap(), (self.size)(options));
            let demo = || kprof::read(&demo_profile(options).expect("the demo's profile")).unwrap();
            let demo = (self.content == Content::Demo).then(demo);
            for (rank, run) in (0..files).map(|rank| (rank, made_up(rank, nodes))) {
                if let Some(demo) = &demo {
                    MadeUp(Profile { process: run.0.process, ..demo.clone() }).write(folder.path());
                } else if self.content == Content::TimerFiles {
                    let mut bytes = Vec::new();
                    dat::write(&mut bytes, &Summary::new(run.0, Views::FLAT)).unwrap();
                    fs::write(folder.path().join(format!("node-{rank}.dat")), bytes).unwrap();
                } else {
                    run.write(folder.path());
                }
            }
            folder
        };
        self.folder.get_or_init(write).path().into()
    }

    fn files(&self, options: &Options) -> Vec<PathBuf> {
        fs::read_dir(self.folder(options)).unwrap().map(|file| file.unwrap().path()).collect()
    }

    fn time(&self, program: impl Fn(&Options) -> Result<Exec, Failure> + 'static) -> Box<Sampler> {
        let input = self.clone();
        Box::new(move |options| {
            let exec = program(options)?.args(input.files(options));
            Ok(finish(Tool::none(), exec, options)?.elapsed.as_secs_f64())
        })
    }

    fn reader(&self, build: Build) -> Box<Sampler> {
        self.time(move |options| Ok(Exec::new(build.find("kp_reader", options)?)))
    }

    fn report(&self, options: &Options) -> Result<Exec, Failure> {
        Ok(Exec::new(Build::Ours.find("kp", options)?).arg("report").arg(self.folder(options)))
    }

    /// The most that `kp report` is seen to hold, divided among the ranks of the large job.
    fn bytes_per_rank(self) -> impl Probe {
        move |options: &Options| {
            let (mut run, mut most) = (Tool::none().spawn(self.report(options)?), 0.0);
            run.wait_for(|run| {
                let status = fs::read_to_string(format!("/proc/{}/status", run.pid()));
                let status = status.unwrap_or_default();
                let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
                let kb = line.and_then(|line| line.split_whitespace().next()?.parse::<f64>().ok());
                most = kb.unwrap_or(most);
                kb.is_none().then_some(())
            });
            Ok(most * 1024.0 / (options.scaled(RANKS) - options.scaled(RANKS / 10)).max(1) as f64)
        }
    }
}

type Sampler = dyn Fn(&Options) -> Result<f64, Failure>;

fn report_row(name: &str, job: Input) -> Row {
    let parsed = job.clone();
    let report = move |options: &Options| {
        Ok(finish(Tool::none(), job.report(options)?, options)?.elapsed.as_secs_f64())
    };
    let parse = move |options: &Options| {
        let (files, start) = (parsed.files(options), Instant::now());
        for file in files {
            kprof::read(&fs::read(file).unwrap()).map_err(Failure::Broke)?;
        }
        Ok(start.elapsed().as_secs_f64())
    };
    Row::new(name, "s", report).per("x parse", parse).must(0.7)
}

pub fn rows() -> Vec<Row> {
    let files = Input::timer_files(|options| (options.scaled(2_000), 240));
    let cat = files.time(|_| Ok(Exec::new("sh").args(["-c", "exec cat \"$@\" >/dev/null", "cat"])));
    let few_labels = Input::timer_files(|options| (1, options.scaled(40_000)));
    let many_labels = Input::timer_files(|options| (1, options.scaled(400_000)));

    let job = Input::profiles(|options| (options.scaled(RANKS), 300));
    let small_job = Input::profiles(|options| (options.scaled(RANKS / 10), 300));
    let demo_job = Input {
        content: Content::Demo,
        ..Input::profiles(|options| (options.scaled(RANKS / 10), 0))
    };
    vec![
        Row::new("kp_reader files", "s", files.reader(Build::Ours))
            .per("x cat", cat)
            .upstream(files.reader(Build::Upstream))
            .must(1.4),
        Row::new("kp_reader labels", "s", many_labels.reader(Build::Ours))
            .per("x tenth", few_labels.reader(Build::Ours))
            .must(12.0),
        report_row("kp report ranks", job.clone()),
        report_row("kp report ranks of the demo", demo_job),
        Row::new("footprint kp report rank", "B", job.bytes_per_rank())
            .minus(small_job.bytes_per_rank())
            .at_most_rounds(1),
    ]
}
