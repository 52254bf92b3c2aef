//! The timer and the stack in real programs, on Kokkos 3.4, 4.5 and 5.1.

use kp_formats::upstream::dat;
use kp_profile::{Summary, Views};
use kp_tests::{Exec, Kokkos, Output, Program, Recorded, Script, Spy, Tool, sample};

const TIMER: &str = "kernel_timer";
const STACK: &str = "space_time_stack";
const VERSIONS: [Kokkos; 3] = [Kokkos::V34, Kokkos::V45Serial, Kokkos::V45OpenMp];

#[test]
fn counts_names_and_bytes_are_exact_on_each_version() {
    for kokkos in VERSIONS {
        let output = Tool::new(STACK).keeping_profiles().run(Program::new("basic", kokkos));
        let recorded = output.recorded(STACK);
        for (path, calls) in [
            ("setup[region]/fill[for]", 1),
            ("step[region]", 3),
            ("step[region]/axpy[for]", 3),
            ("step[region]/solve[region]/dot[reduce]", 3),
            ("step[region]/solve[region]/prefix[scan]", 3),
            ("io[section]", 1),
            ("App::Unlabelled[for]", 1),
            ("App::Tagged/App::Tag[for]", 1),
        ] {
            assert_eq!(recorded.stats(path).calls, calls, "{kokkos:?}: {path}");
        }
        assert_eq!(recorded.stats("\"b\"=\"a\" (Host->Host)[copy]").bytes, 8_000);
        let holders = recorded.holders(recorded.space("Host"));
        assert_eq!((holders["setup/a"], holders["step/scratch"]), ((1, 8_000), (1, 80_000)));
        assert_eq!(recorded.process.metadata["case"], "basic");
        assert!(output.stdout.starts_with("dot = 6000\n"), "{output}");
        output.assert_no_message();
    }
}

#[test]
fn a_known_time_is_reported_within_one_percent() {
    let spans = [
        ("alone", "alone[for]"),
        ("outer", "outer[region]"),
        ("inner", "outer[region]/inner[for]"),
        ("left", "left[for]"),
        ("right", "right[for]"),
    ];
    for (tool, kokkos) in
        [(TIMER, Kokkos::V45Serial), (STACK, Kokkos::V45Serial), (TIMER, Kokkos::V34)]
    {
        // A thread that is preempted between a hook and its kernel truly took longer, so each
        // span gets a few runs in which to show its error.
        let mut errors = [f64::MAX; 5];
        for _ in 0..10 {
            let output = Tool::new(tool).keeping_profiles().run(Program::new("spin", kokkos));
            for ((name, path), error) in spans.iter().zip(&mut errors) {
                let ratio =
                    output.recorded(tool).stats(path).seconds / output.measured(name).as_secs_f64();
                assert!(ratio > 0.99, "{tool}: {name}: {ratio}");
                *error = error.min((ratio - 1.0).abs());
            }
            if errors.iter().all(|&error| error < 0.01) {
                break;
            }
        }
        assert!(errors.iter().all(|&error| error < 0.01), "{tool}: {errors:?}");
    }
}

#[test]
fn applications_on_kokkos_5_are_counted_as_a_third_party_tool_counts_them() {
    for application in [Exec::dem(300, 20), Exec::lightning()] {
        let spy = Spy::new("spy");
        let output =
            Tool::new(format!("{TIMER};{STACK};{spy}")).keeping_profiles().run(application);
        let log = spy.log(&output);
        let kernels =
            ["begin_for", "begin_reduce", "begin_scan"].map(|hook| log.count(hook) as u64);
        assert!(kernels[0] > 5);
        for tool in [TIMER, STACK] {
            let summary = Summary::new(output.recorded(tool).0, Views::FLAT);
            assert_eq!(summary.kernel_calls(), kernels.iter().sum::<u64>());
            assert!(summary.kernel_seconds() < summary.seconds.sum);
        }
        output.assert_no_message();
    }
}

#[test]
fn by_default_a_run_leaves_what_upstreams_would() {
    let program = Program::new("basic", Kokkos::V45Serial);
    let timer = Tool::new(TIMER).env("KP_SNAPSHOT_SECONDS", "0.001").run(&program);
    let path = timer.file(&format!("-{}.dat", timer.pid));
    assert_eq!(timer.file_names().len(), 1);
    assert!(
        timer.stdout.ends_with(&format!("KokkosP: Kernel timing written to {}\n", path.display()))
    );
    assert!(timer.stdout.contains("- step\n (Region)   "), "{timer}");
    assert_eq!(Recorded(dat::read(&timer.bytes(".dat")).unwrap()).stats("dot[reduce]").calls, 3);
    assert_eq!(timer.stderr.lines().count(), 1, "{timer}");

    let binary = Tool::new(TIMER).env("KOKKOS_TOOLS_TIMER_BINARY", "1").run(&program);
    assert_eq!((binary.stdout.lines().count(), binary.files(".dat").len()), (2, 1), "{binary}");
    let commas = Tool::new(TIMER).env("KOKKOSP_OUTPUT_DELIM", ",").run(&program);
    assert!(commas.stdout.contains("- axpy\n (ParFor)  ,0.0"), "{commas}");
    assert_eq!(Tool::new(STACK).run(&program).file_names(), [""; 0]);
}

/// The kinds of line in a text, in order of first appearance, with numbers and names blanked.
fn line_shapes(text: &str) -> Vec<String> {
    let mut shapes = Vec::new();
    for line in text.lines() {
        let blank = |word: &str| match word
            .trim_start_matches(['-', '"'])
            .starts_with(|c: char| c.is_ascii_digit())
        {
            true => word.replace(
                |c: char| c.is_ascii_digit() || "+-".contains(c) || c.is_ascii_hexdigit(),
                "",
            ),
            false => word.to_owned(),
        };
        let shape = match line.split_once(':') {
            _ if line.contains("|->") || line.starts_with("  ") && line.contains("% ") => continue,
            Some((key, _)) if key.contains("name\"") || key.contains("type\"") => key.to_owned(),
            _ => format!(
                "{}{}",
                " ".repeat(line.len() - line.trim_start().len()),
                line.split_whitespace().map(blank).collect::<Vec<_>>().join(" ")
            ),
        };
        if !shapes.contains(&shape) {
            shapes.push(shape);
        }
    }
    shapes
}

#[test]
fn the_layouts_are_those_of_upstreams_own_files() {
    let Some(folder) = sample("kokkos-tools") else { return };
    let same = |ours: &str, name: &str| {
        let theirs = std::fs::read_to_string(folder.join(name)).unwrap();
        assert_eq!(line_shapes(ours), line_shapes(&theirs), "{name}");
    };
    let script = Script::new().each(["r", "s"], |s, name| {
        s.region(name, |s| s.spin_kernel("a", 2_000).spin_kernel("b", 1_000))
    });
    same(Tool::new(STACK).run(&script).stdout.trim_start(), "dem-space-time-stack.txt");
    same(
        &Tool::new(TIMER).env("KOKKOS_TOOLS_TIMER_JSON", "1").run(&script).text(".json"),
        "dem-timer.json",
    );
    same(
        &Tool::new(STACK).env("KOKKOS_PROFILE_EXPORT_JSON", "1").run(&script).text("noname.json"),
        "small-noname.json",
    );
}

#[test]
fn the_threshold_comes_from_the_tool_arguments() {
    let lines = |output: &Output| output.stdout.matches("|->").count();
    for kokkos in [Kokkos::V34, Kokkos::V45Serial] {
        let run =
            |argument: &str| Tool::new(STACK).arg(argument).run(Program::new("basic", kokkos));
        let (all, none) = (run("--kokkos-tools-args=0"), run("--kokkos-tools-args=100"));
        assert!(lines(&all) > 25 && lines(&none) == 0, "{all}{none}");
        all.assert_no_message();
        run("--kokkos-tools-args=ten").assert_one_message(&["\"ten\"", "percentage"]);
    }
    let from_variable = Tool::new(STACK).env("KOKKOS_TOOLS_ARGS", "100");
    assert_eq!(lines(&from_variable.run(Program::new("basic", Kokkos::V45Serial))), 0);
}

#[test]
fn a_bad_setting_is_named_and_the_run_goes_on_with_the_default() {
    let output =
        Tool::new(TIMER).env("KOKKOS_TOOLS_TIMER_JSON", "maybe").run(Script::new().kernel("k"));
    output.assert_one_message(&["KOKKOS_TOOLS_TIMER_JSON=\"maybe\"", "1 or 0"]);
    assert_eq!(output.files(".dat").len(), 1);
}
