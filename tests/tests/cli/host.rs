//! Host samples, against what the program has measured itself.

use kp_profile::host::{self, Category, Host};
use kp_profile::{DEVICE_SECONDS, DeviceUse};
use kp_tests::{CSource, Kokkos, Mpi};
use serde::Deserialize;

use super::machine::{assert_near, host_program, host_time, on_one_core};
use super::*;

#[derive(Debug, Deserialize)]
struct Row {
    path: String,
    category: String,
    function: String,
    library: String,
    caller: String,
    file: String,
    seconds: f64,
    estimated: bool,
}

struct Sampled {
    output: Output,
    rows: Vec<Row>,
}

impl Sampled {
    fn run(tool: Tool, command: Exec) -> Sampled {
        let output = tool.run(kp_run("-o .", command));
        let text = try_kp(output.dir(), "export . --table host").assert_ok().stdout;
        let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize();
        Sampled { rows: rows.map(Result::unwrap).collect(), output }
    }

    fn seconds(&self, wanted: impl Fn(&Row) -> bool) -> f64 {
        self.rows.iter().filter(|row| wanted(row)).map(|row| row.seconds).sum()
    }

    /// Of the function, and of the system's functions that it calls.
    fn running_in(&self, path: &str, function: &str) -> f64 {
        self.seconds(|it| it.path == path && (it.function == function || it.caller == function))
    }

    fn measured(&self, name: &str) -> f64 {
        self.output.measured(name).as_secs_f64()
    }

    #[track_caller]
    fn assert_near(&self, found: f64, right: f64, whole: f64) {
        assert_near(found, right, whole, format!("{:#?}\n{}", self.rows, self.output));
    }

    /// The share before these words in the headline.
    fn share(&self, words: &str) -> f64 {
        let text = self.output.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        let start = text.split_once(&format!("% {words}")).expect(words).0;
        start.rsplit([' ', '~']).next().unwrap().parse().unwrap()
    }
}

fn without_perf(what: &str, command: Exec) -> Exec {
    Exec::new(CSource::new("programs/without_perf.c").program()).arg(what).then(command)
}

fn two_threads() -> Tool {
    Tool::none().env("OMP_NUM_THREADS", "2")
}

#[test]
fn a_serial_loop_and_a_sleep_have_their_times_functions_and_regions() {
    let run = Sampled::run(Tool::none(), host_time(Kokkos::V45Serial, "1500 loop sleep"));
    let [processor, wall, nap] =
        ["loop.processor", "loop.wall", "sleep.wall"].map(|it| run.measured(it));
    run.assert_near(run.running_in("loop", "serial_loop"), processor, processor);
    run.assert_near(run.running_in("sleep", "take_a_nap"), nap, nap);
    let waited = run.seconds(|it| it.path == "loop" && it.category == "core_wait" && !it.estimated);
    run.assert_near(waited, wall - processor, wall);
    let of = |function| run.rows.iter().find(|it| it.function == function).expect(function);
    let (serial, sleep) = (of("serial_loop"), of("usleep"));
    assert!(serial.category == "code" && serial.estimated && serial.library == "host_time");
    assert!(serial.file.ends_with("host_time.cpp") && sleep.category == "blocked");

    run.assert_near(run.share("in host code"), 100.0 * processor / (wall + nap), 100.0);
    run.assert_near(run.share("in host code") + run.share("waiting"), 100.0, 4.0);
    assert_has(&run.output.stdout, "usleep, from take_a_nap");
    let view = kp(run.output.dir(), "report . --view host --filter serial_loop");
    let table = rows(&view, "Outside kernels");
    assert!(table[0].ends_with(" loop") && table[1].starts_with('~'), "{view}");
    assert!(
        table[1].contains("code host_time host_time.cpp:") && table[1].ends_with(" serial_loop")
    );
    assert_has(&kp(run.output.dir(), "report . --html -"), "~ serial_loop");
}

#[test]
fn samples_inside_short_kernels_are_no_host_code_in_any_chain() {
    for tool in [Tool::none(), Tool::none().env("KP_EXCLUDE", "other")] {
        let run = Sampled::run(tool, host_time(Kokkos::V45Serial, "2000 mixed"));
        // Each of 400 samples is in a kernel or not, by chance: three standard deviations.
        run.assert_near(run.running_in("mixed", "serial_loop"), 2.0, 6.4);
    }
}

#[test]
fn time_in_the_system_is_found_with_or_without_its_samples() {
    for program in [None, Some("system")] {
        let command = host_time(Kokkos::V45Serial, "1500 system");
        let run = Sampled::run(
            Tool::none(),
            program.into_iter().fold(command, |it, what| without_perf(what, it)),
        );
        let processor = run.measured("system.processor");
        run.assert_near(
            run.seconds(|it| it.path == "system" && it.category == "system"),
            processor,
            2.0 * processor,
        );
        if run.output.recorded("space_time_stack").host.as_ref().unwrap().has_system_time {
            run.assert_near(run.running_in("system", "read_zeros"), processor, processor);
        } else {
            assert_has(&kp(run.output.dir(), "report . --view host --width 0"), "paranoid=1");
        }
    }
}

#[test]
fn three_ranks_on_one_core_wait_in_their_region() {
    let program = host_program(Kokkos::V45Serial).mpi(Mpi::Mpich);
    let run = Sampled::run(
        Tool::none(),
        Mpi::Mpich.launch(3, on_one_core(program).args(["700", "loop"])),
    );
    let [wall, processor] = ["loop.wall", "loop.processor"].map(|name| run.measured(name));
    run.assert_near(
        run.seconds(|it| it.path == "loop" && it.category == "core_wait"),
        wall - processor,
        wall,
    );
    run.assert_near(run.running_in("loop", "serial_loop"), processor, processor);
    assert!(run.share("waiting") > 60.0, "{}", run.output);
}

#[test]
fn time_in_mpi_is_exact_where_its_calls_are_timed_and_else_sampled() {
    for (is_timed, figure) in [("1", "barrier.wall"), ("0", "barrier.processor")] {
        let program = Exec::from(host_program(Kokkos::V45Serial).mpi(Mpi::Mpich));
        let ranks = Mpi::Mpich.launch(2, program.args(["1500", "barrier"]));
        let run = Sampled::run(Tool::none().env("KP_MPI_TIMES", is_timed), ranks);
        let slept = if is_timed == "1" { run.running_in("barrier", "take_a_nap") } else { 0.0 };
        let is_barrier =
            |it: &Row| it.function.ends_with("MPI_Barrier") && it.estimated == (is_timed == "0");
        let found = run.seconds(|it| it.category == "mpi" && is_barrier(it));
        run.assert_near(found, run.measured(figure) - slept, 1.5);
        run.assert_near(
            run.share("in MPI") + run.share("in host code") + run.share("waiting"),
            100.0,
            4.0,
        );
    }
}

#[test]
fn a_kernel_with_all_its_work_on_one_of_two_threads_is_half_idle() {
    for policy in ["active", "passive"] {
        let tool = two_threads().env("OMP_WAIT_POLICY", policy);
        let run = Sampled::run(tool, host_time(Kokkos::V45OpenMp, "2000 lopsided"));
        let view = kp(run.output.dir(), "report . --view host");
        let row = rows(&view, "Idle share of the 2 OpenMP threads")[0];
        let idle = row.split('~').nth(1).unwrap().split('%').next().unwrap();
        run.assert_near(idle.parse().unwrap(), 50.0, 100.0);
        assert_has(&run.output.stdout, "Idle threads: the 2 threads are idle for ~");
    }
}

#[test]
fn a_balanced_kernel_gets_no_finding_even_on_one_core() {
    let program = || host_time(Kokkos::V45OpenMp, "1000 balanced");
    for command in [program(), on_one_core(program())] {
        let run = Sampled::run(two_threads(), command);
        assert_has(&kp(run.output.dir(), "report . --view host"), "Idle share of the 2 OpenMP");
        assert_lacks(&run.output.stdout, "Idle threads");
        assert_lacks(&run.output.stdout, "Slower than one");
    }
}

#[test]
fn threads_that_spin_on_one_core_are_slower_than_one() {
    // Bound by OpenMP itself, they take the core for their own.
    let tool = two_threads().env("OMP_PROC_BIND", "master").env("OMP_WAIT_POLICY", "active");
    let run = Sampled::run(tool, host_time(Kokkos::V45OpenMp, "2000 brief"));
    assert_has(&run.output.stdout, "Slower than one thread: OpenMP kernels take");
    assert_has(&run.output.stdout, "Binding: 2 busy threads");
}

#[test]
fn another_thread_that_calls_kokkos_has_its_own_regions() {
    let run = Sampled::run(Tool::none(), host_time(Kokkos::V45Serial, "1000 thread"));
    run.assert_near(run.running_in("inner", "serial_loop"), 1.0, 1.0);
}

#[test]
fn a_library_that_is_unloaded_again_and_again_does_no_harm() {
    let library = CSource::new("programs/passing.c").library("libpassing.so");
    let run = Sampled::run(
        Tool::none().env("LIBRARY", library),
        host_time(Kokkos::V45Serial, "1000 library"),
    );
    let processor = run.measured("library.processor");
    run.assert_near(run.seconds(|it| it.library == "libpassing.so"), processor, 4.0 * processor);
}

#[test]
fn code_in_a_stripped_library_is_known_by_the_way_into_it() {
    let library = CSource::new("programs/passing.c").flag("-s").flag("-Wl,-z,nodelete");
    let tool = Tool::none().env("LIBRARY", library.library("libpassing.so"));
    let run = Sampled::run(tool, host_time(Kokkos::V45Serial, "1000 library"));
    let (found, processor) =
        (run.running_in("library", "passing_work"), run.measured("library.processor"));
    run.assert_near(found, processor, processor);
    assert_has(&run.output.stdout, "(no symbol), from passing_work");
}

#[test]
fn names_outlive_the_program() {
    let folder = TempDir::new().unwrap();
    let copy = folder.path().join("app");
    Tool::none().run(Exec::new("cp").arg(host_program(Kokkos::V45Serial).path()).arg(&copy));
    let run = Sampled::run(Tool::none(), Exec::new(&copy).args(["200", "loop"]));
    std::fs::remove_file(copy).unwrap();
    assert_has(&kp(run.output.dir(), "report . --view host"), " serial_loop\n");
}

#[test]
fn where_perf_events_are_refused_one_line_says_so_and_the_rest_works() {
    let program = without_perf("all", host_time(Kokkos::V45Serial, "100 loop lopsided"));
    let output = Tool::none().run(kp_run("-o .", program));
    let lines: Vec<_> = output.stderr.lines().filter(|it| it.contains("host samples")).collect();
    assert!(matches!(lines[..], [line] if line.contains("To allow them")), "{output}");
    assert_eq!(calls(&output.stdout, "lopsided"), 7);
    assert_has(&output.stdout, "% elsewhere");
    assert_has(&kp(output.dir(), "report . --view host"), "Processor time");
    assert_refused(&try_kp(output.dir(), "export . --table host"), "no host samples");
}

#[test]
fn a_filter_that_kills_for_perf_events_does_not_get_to_kill_the_program() {
    let run = kp_run("-o .", host_time(Kokkos::V45Serial, "100 loop lopsided"));
    let output = Tool::none().run(without_perf("fatal", run));
    assert_has(&output.stderr, "no host samples: a seccomp filter kills");
    assert_eq!(calls(&output.stdout, "lopsided"), 7);
}

#[test]
fn a_hung_program_shows_its_stack_and_its_time_whether_it_sleeps_or_polls() {
    for (step, stack) in
        [("hang", " < wait_for_ever (host_time.cpp:"), ("poll", "in: poll_for_ever (")]
    {
        let mut running =
            Tool::none().spawn(kp_run("-o .", host_time(Kokkos::V45Serial, &format!("0 {step}"))));
        running.wait_for(|run| {
            let report = try_kp(run.dir(), "report . --width 0").stdout;
            let has_time = report.contains(&format!(" in \"{step}\""));
            (has_time && report.contains(stack) && report.contains("< main (")).then_some(())
        });
        running.signal(libc::SIGTERM);
        assert_has(&running.wait().stdout, "It stands in: ");
    }
}

/// 10 s, in which the host takes 1 s to launch kernels that take `device_seconds` on a device.
fn made_up(device_seconds: Option<f64>) -> MadeUp {
    let mut run = MadeUp::rank(0, 10.0);
    let step = run.add(NodeId::ROOT, Kind::Region, "step", 1, 10.0);
    let kernel = run.add(step, Kind::For, "k", 10, 1.0);
    run.add(step, Kind::Fence, "wait", 1, 3.0);
    run.add(step, Kind::Mpi, "MPI_Wait", 1, 2.0);
    let row = |(place, category, seconds)| host::Row {
        place,
        category,
        function: None,
        caller: None,
        seconds,
    };
    let rows = [(step, Category::Code, 3.5), (step, Category::Blocked, 0.5)].map(row).into();
    run.0.host = Some(Host { threads: 1, period_seconds: 0.01, rows, ..Host::default() });
    if let Some(busy_seconds) = device_seconds {
        run.0.process.device = Some(DeviceUse { busy_seconds, ..DeviceUse::default() });
        [step, kernel]
            .into_iter()
            .for_each(|id| run.0.tree.add_to_counter(DEVICE_SECONDS, id, busy_seconds));
    }
    run
}

#[test]
fn the_headline_divides_the_run_or_with_device_times_the_hosts_own_time() {
    let headline = |run| kp(folder_of([run]), "report . --width 0");
    let host = "20.0% in MPI, 35.0% in host code, 35.0% waiting\n";
    assert_has(&headline(made_up(None)), &format!("10.0% in kernels (10 calls), {host}"));
    let beside =
        "80.0% in kernels (10 calls), 20.0% elsewhere\nMeanwhile on the host: 10.0% in calls";
    assert_has(&headline(made_up(Some(8.0))), &format!("{beside} of kernels and copies, {host}"));
    let mut filtered = made_up(None);
    filtered.0.process.filtered = true;
    assert_has(&headline(filtered), "35.0% in unlisted kernels and host code, 35.0% waiting");
}

#[test]
fn a_sample_with_no_place_is_refused() {
    let mut run = made_up(None);
    run.0.host.as_mut().unwrap().rows[0].place = NodeId(99);
    assert_refused(&try_kp(folder_of([run]), "report ."), "a host sample has no place");
}
