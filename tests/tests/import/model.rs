//! Random programs, against a model that simply keeps a stack of ranges for each thread.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

#[derive(Clone, Debug)]
enum Step {
    Push(u8),
    Pop,
    Kernel { label: u8, dispatches: Vec<u64> },
    Mark,
    Thread(usize),
    Stream(u32),
}

fn step() -> impl Strategy<Value = Step> {
    let dispatches = prop::collection::vec(0..50_000u64, 0..3);
    prop_oneof![
        3 => (0..3u8).prop_map(Step::Push),
        3 => Just(Step::Pop),
        5 => (0..3u8, dispatches).prop_map(|(label, dispatches)| Step::Kernel { label, dispatches }),
        1 => Just(Step::Mark),
        2 => (0..3usize).prop_map(Step::Thread),
        1 => (1..4u32).prop_map(Step::Stream),
    ]
}

#[derive(Default)]
struct Model {
    /// For each thread its open ranges, each with the streams that it has launched on.
    stacks: [Vec<(String, Vec<u32>)>; 3],
    /// The path of each dispatch.
    paths: Vec<String>,
    times: Times,
}

impl Model {
    fn launch(&mut self, thread: usize, stream: u32, nanoseconds: u64) {
        let mut path = format!("(stream {stream})");
        self.times.entry(format!("{path} [region]")).or_insert((1, 0)).1 += nanoseconds;
        for (label, streams) in &mut self.stacks[thread] {
            path = format!("{path}/{label}");
            let kind = if label.starts_with('k') { "for" } else { "region" };
            let (calls, time) = self.times.entry(format!("{path} [{kind}]")).or_default();
            (*calls, *time) = (*calls + u64::from(!streams.contains(&stream)), *time + nanoseconds);
            streams.push(stream);
        }
        self.paths.push(path.split_once('/').unwrap().1.to_owned());
    }
}

fn play(steps: &[Step], trace: &mut GpuTrace) -> Model {
    let (mut model, mut thread) = (Model::default(), 0);
    trace.thread = 0;
    let on_stream = |stream| [Step::Stream(stream), Step::Kernel { label: 0, dispatches: vec![1] }];
    // Two streams are always in use, so that the tree always has their level.
    for step in [&on_stream(1), &on_stream(2), steps].concat() {
        match step {
            Step::Push(label) => {
                trace.push(&format!("r{label}"));
                model.stacks[thread].push((format!("r{label}"), Vec::new()));
            }
            Step::Pop => drop(model.stacks[thread].pop().map(|_| trace.pop())),
            Step::Kernel { label, dispatches } => {
                trace.push(&format!("k{label}"));
                model.stacks[thread].push((format!("k{label}"), Vec::new()));
                for nanoseconds in dispatches {
                    trace.launch(GpuTrace::LAUNCHER, nanoseconds);
                    model.launch(thread, trace.stream, nanoseconds);
                }
                trace.pop();
                model.stacks[thread].pop();
            }
            Step::Mark => _ = trace.mark("event"),
            Step::Thread(other) => (thread, trace.thread) = (other, other as u32),
            Step::Stream(stream) => trace.stream = stream,
        }
    }
    for (thread, stack) in (0..).zip(&model.stacks) {
        trace.thread = thread;
        stack.iter().for_each(|_| _ = trace.pop());
    }
    model
}

proptest! {
    #![proptest_config(Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_dispatch_lands_where_the_model_puts_it(
        steps in prop::collection::vec(step(), 0..150),
        traces_hip: bool,
    ) {
        let mut trace = GpuTrace::new(7);
        trace.traces_hip = traces_hip;
        let model = play(&steps, &mut trace);
        // Nsight Systems always traces the launches.
        for format in Format::DATABASES.into_iter().filter(|&f| traces_hip || f != Format::Nsight) {
            prop_assert_eq!(&times(&profile(&format.import(&[&trace]), ".kprof")), &model.times);
        }
        let output = import(&trace);
        prop_assert_eq!(times(&profile(&output, ".kprof")), model.times);
        let path = |row: &Row| format!("{}/{}", row["Kokkos_Regions"], row["Kokkos_Name"]);
        let paths = rows(&output, ".csv").into_iter().map(|row| path(&row).trim_start_matches('/').to_owned());
        prop_assert_eq!(paths.collect::<Vec<_>>(), model.paths);
    }
}
