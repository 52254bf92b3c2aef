//! Random hooks from several threads through random chains, a long soak, and a tool that panics.
//! `KP_TEST_SEEDS=FIRST..END` runs other seeds.

mod chaos;

use std::ops::Range;

use chaos::Chaos;
use fastrand::Rng;
use kp_tests::{
    CSource, Exec, Output, Recorded, Roctx, Script, Spy, Tool, component, connectors, library,
};

const TIMER: &str = "kernel_timer";
const STACK: &str = "space_time_stack";

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("KP_TEST_SEEDS") else { return usual };
    let (first, end) = text.split_once("..").expect("KP_TEST_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Some of all the libraries in any order, each with its consumer, and the stack before any filter.
fn random_chain(seed: u64) -> Tool {
    random_chain_without(seed, &[])
}

fn random_chain_without(seed: u64, left_out: &[&str]) -> Tool {
    let mut rng = Rng::with_seed(seed);
    let mut chain = connectors();
    chain.retain(|name| name != STACK && !left_out.iter().any(|part| name.contains(part)));
    rng.shuffle(&mut chain);
    chain.truncate(if rng.u8(..4) == 0 { chain.len() } else { rng.usize(..6) });
    let filter = chain.iter().position(|name| name == "kernel_filter");
    chain.insert(rng.usize(..=filter.unwrap_or(chain.len())), STACK.into());
    if rng.bool() && !left_out.contains(&"spy") {
        chain.insert(rng.usize(1..=chain.len()), Spy::new("spy").requesting_fences().to_string());
    }
    let variorum = CSource::new("programs/variorum.c").library("libvariorum.so");
    let tracer = Roctx::tracer().flag("-DQUIET").library("libtracer.so");
    Tool::new(chain.join(";"))
        .keeping_profiles()
        .env("KP_SNAPSHOT_SECONDS", "0.002")
        .env("KP_MPI_TIMES", ["1", "0"][usize::from(seed % 4 == 3)])
        .env("KOKKOS_TOOLS_GLOBALFENCES", ["", "", "0", "1"][rng.usize(..4)])
        .env("KP_HOST_SAMPLES", if seed % 5 == 4 { "0" } else { "1" })
        .env("KP_LINES", if seed % 4 == 3 { "0" } else { "1" })
        .env("KP_EXCLUDE", if filter.is_some() { "a|k1.*" } else { "" })
        .env("LD_PRELOAD", format!("{} {}", variorum.display(), tracer.display()))
        .env("PAPI_ROOT", component("papi"))
        .env("INTEL_LIBITTNOTIFY64", component("itt").join("collector.so"))
        .env("INTEL_LIBITTNOTIFY_LOG_DIR", ".")
}

fn kernel_calls(recorded: &Recorded) -> u64 {
    let kernels = recorded.tree.iter().filter(|(_, node)| node.kind.is_kernel());
    kernels.map(|(_, node)| node.stats.calls).sum()
}

#[track_caller]
fn assert_unharmed(output: &Output, seed: u64) {
    // The host holds the lock of a kernel that it never ends, which real Kokkos cannot do.
    let is_sound = output.host.faults().iter().all(|fault| fault.contains("deadlock"));
    let is_sound = is_sound && output.status.success() && !output.stderr.contains("internal error");
    assert!(is_sound, "seed {seed}\n{output}");
    output.files(".kprof").iter().for_each(|path| _ = Recorded::read(path));
}

#[test]
fn any_hooks_through_any_chain_do_no_harm_and_every_kernel_is_counted() {
    for seed in seeds(0..60) {
        let mut chaos = Chaos::new(seed);
        let output = random_chain(seed).try_run(chaos.on_threads(Script::new().check_state(), 150));
        assert_unharmed(&output, seed);
        assert_eq!(kernel_calls(&output.recorded(STACK)), chaos.kernels, "seed {seed}\n{output}");
        output.files(".trace.json").iter().for_each(|_| _ = output.json(".trace.json"));
        Tool::none().run(Exec::kp(["report", "--view", "all"]).arg(output.dir()));
    }
}

#[test]
fn finalize_init_fork_and_exit_are_safe_among_busy_threads() {
    for seed in seeds(0..40) {
        let mut chaos = Chaos::new(seed);
        let script = Script::new().each(0..3, |script, _| {
            script.thread(|s| s.repeat(u64::MAX, |s| chaos.steps(s, 40).sleep(1)))
        });
        let script = chaos.steps(script.sleep(500), 50).fork(|s| chaos.steps(s, 20).finalize());
        let script = match seed % 3 {
            0 => script,
            1 => script.finalize(),
            _ => chaos.steps(script.finalize().init(), 50).finalize(),
        };
        assert_unharmed(&random_chain(seed).try_run(script.exit(0)), seed);
    }
}

#[test]
fn a_program_may_unload_any_chain_with_or_without_finalize() {
    for seed in seeds(0..20) {
        let mut chaos = Chaos::new(seed);
        let script = chaos.on_threads(Script::new().check_state(), 60);
        let script = if seed % 2 == 0 { script.finalize() } else { script };
        let script = script.unload().thread(|s| s.sleep(20_000)).fork(|s| s).join();
        let output = random_chain(seed).try_run(script.exit(0));
        assert_unharmed(&output, seed);
        assert_eq!(kernel_calls(&output.recorded(STACK)), chaos.kernels, "seed {seed}\n{output}");
    }
}

#[test]
fn threads_that_come_and_go_and_children_do_no_harm_while_samples_are_taken() {
    for seed in seeds(0..6) {
        let mut chaos = Chaos::new(seed);
        let mut busy = |s: Script| chaos.steps(s, 20).spin("work", 12_000);
        let script = Script::new().check_state().each(0..35, |script, _| {
            let script = script.thread(&mut busy).thread(|s| s.spin("aside", 12_000));
            busy(script.cancelled_thread(|s| s.kernel("k"))).fork(&mut busy).join()
        });
        let tool =
            random_chain(seed).env("KP_HOST_SAMPLES", "1").env("KP_SNAPSHOT_SECONDS", "0.02");
        let output = tool.try_run(script);
        assert_unharmed(&output, seed);
        let mut profiles = output.files(".kprof").into_iter().map(|path| Recorded::read(&path));
        assert!(
            profiles.any(|it| it.host.as_ref().is_some_and(|host| host.threads > 1)),
            "{output}"
        );
    }
}

#[test]
fn cancellation_small_stacks_and_every_way_out_are_safe_in_any_chain() {
    for seed in seeds(0..30) {
        let mut chaos = Chaos::new(seed);
        let script = Script::new().cancelled_thread(|s| chaos.steps(s, 300));
        let script = script.thread_with_stack(64 << 10, |s| chaos.steps(s, 300)).join();
        let script = chaos.steps(script, 50);
        let script =
            if seed % 2 == 0 { script } else { script.thread_with_stack(64 << 10, |s| s.exit(0)) };
        let output = random_chain(seed).try_run(script);
        assert_unharmed(&output, seed);
        assert_eq!(kernel_calls(&output.recorded(STACK)), chaos.kernels, "seed {seed}\n{output}");
    }
}

#[test]
fn call_stacks_are_taken_only_where_the_threads_stack_has_room() {
    let launch = |s: Script| s.repeat(5, |s| s.kernel("axpy").kernel("f()::<lambda()>"));
    for (kib, has_sources) in
        [(16, Some(false)), (20, None), (24, None), (28, None), (48, Some(true))]
    {
        let script = Script::new().check_state().thread_with_stack(kib << 10, launch).join();
        let recorded =
            Tool::new(STACK).keeping_profiles().env("KP_LINES", "1").run(script).recorded(STACK);
        assert_eq!(kernel_calls(&recorded), 10);
        assert!(has_sources.is_none_or(|it| it == recorded.sources().any(|_| true)), "{kib} KiB");
    }
}

#[test]
fn a_program_may_reuse_descriptors_and_exit_inside_malloc_in_any_chain() {
    for seed in seeds(0..12) {
        let mut chaos = Chaos::new(seed);
        // These hold descriptors of their own, or allocate as the process exits.
        let tool = random_chain_without(seed, &["spy", "papi", "vtune", "lttng"]);
        let script = Script::new().each(0..3, |s, _| chaos.steps(s, 1_000).reuse_descriptors());
        let script = if seed % 3 == 0 { script.exit_in_malloc() } else { script };
        let output = tool.env("KP_SNAPSHOT_SECONDS", "").env("KP_LOG_FILE", "1").try_run(script);
        let is_sound = output.host.faults().iter().all(|fault| fault.contains("deadlock"));
        assert!(is_sound && output.status.code().is_some(), "seed {seed}\n{output}");
        assert_eq!(kernel_calls(&output.recorded(STACK)), chaos.kernels, "seed {seed}\n{output}");
    }
}

#[test]
fn valgrind_finds_no_bad_access_and_no_leak() {
    component("valgrind");
    for seed in seeds(100..108) {
        let valgrind = Exec::new("valgrind").args([
            "-q",
            "--fair-sched=yes",
            "--error-exitcode=99",
            "--leak-check=full",
            "--show-leak-kinds=definite",
            "--errors-for-leak-kinds=definite",
            concat!("--suppressions=", env!("CARGO_MANIFEST_DIR"), "/tests/stress/loader.supp"),
        ]);
        let script = Chaos::new(seed).on_threads(Script::new(), 60);
        let tool = random_chain(seed).env("KP_SNAPSHOT_SECONDS", "0.2");
        assert_unharmed(&tool.try_run(valgrind.then(script)), seed);
    }
}

#[test]
fn a_billion_events_are_counted_exactly_in_constant_memory() {
    // A step has 20 regions of 10 kernels, and each of those is two events.
    let soak = |steps: u64| {
        let host = Exec::wrapped(CSource::new("bench/native/bench_host.c").program());
        let host = host.args(["app", &(steps * 220).to_string(), "1", "1"]);
        let tool = Tool::new(format!("{TIMER};{STACK}")).keeping_profiles();
        let output = tool.timeout(std::time::Duration::from_secs(900)).run(host);
        for tool in [TIMER, STACK] {
            let calls = output.recorded(tool).calls();
            assert!(calls.len() == 220 && calls.values().all(|&n| n == steps), "{calls:?}");
        }
        output.recorded(STACK).process.high_water_kb
    };
    // The short one too is long enough to fill the history, and for a snapshot.
    let steps = 1_000_000_000u64.div_ceil(440);
    let (short, long) = (soak(steps / 6), soak(steps));
    assert!(long < short + 2048, "from {short} kB to {long} kB");
}

#[test]
fn a_tool_that_panics_is_turned_off_with_one_line_and_the_others_go_on() {
    // A chain takes only libraries whose core was compiled with the same features.
    let build = ["build", "--quiet", "--release", "--workspace", "--exclude", "kp-tests"];
    assert!(std::process::Command::new(env!("CARGO")).args(build).status().unwrap().success());
    let panics = library("tests_panics").display().to_string();
    for list in [format!("{TIMER};{panics}"), format!("{panics};{TIMER}"), panics.clone()] {
        for place in ["start", "kernel", "region", "finish"] {
            let script = Script::new().check_state();
            let script = script.repeat(3, |s| s.region("r", |s| s.kernel("k")));
            let output = Tool::new(&list).keeping_profiles().env("PANIC_IN", place).run(script);
            output.assert_one_message(&["panics hit an internal error and is now off", place]);
            if list != panics {
                output.recorded(TIMER).assert_calls(&[("r[region]", 3), ("r[region]/k[for]", 3)]);
            }
        }
    }
}
