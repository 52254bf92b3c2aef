//! Source lines, on real Kokkos.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use kp_profile::Source;
use kp_tests::{Exec, Kokkos, Mpi, Output, Program, Recorded, Tool, browse, tests_dir};
use tempfile::TempDir;

use crate::{assert_has, assert_lacks, assert_refused, kp, kp_run, rows, try_kp};

type Row = BTreeMap<String, String>;

const ADVICE: &str = "compile with -g1";

fn program(kokkos: Kokkos) -> Program {
    Program::new("lines", kokkos).flag("-g1")
}

fn run(command: impl Into<Exec>) -> Output {
    Tool::none().run(kp_run("--output .", command))
}

fn in_regions(program: Program) -> Exec {
    Exec::from(program).arg("regions")
}

/// The profile as the libraries leave it, with its stacks.
fn unresolved(command: impl Into<Exec>) -> Output {
    Tool::new("space_time_stack").keeping_profiles().env("KP_LINES", "1").run(command)
}

/// That of the comment `at NAME`.
fn line(name: &str) -> String {
    let text = fs::read_to_string(tests_dir().join("programs/lines.cpp")).unwrap();
    (text.lines().position(|it| it.ends_with(&format!("// at {name}"))).unwrap() + 1).to_string()
}

fn exported(dir: &Path) -> Vec<Row> {
    let text = try_kp(dir, "export .").assert_ok().stdout;
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

/// The line, function and calls of each row whose name has `part`, in order.
fn found(rows: &[Row], part: &str) -> Vec<[String; 3]> {
    let rows = rows.iter().filter(|row| row["name"].contains(part) && !row["name"].contains(" ["));
    let mut found: Vec<_> =
        rows.map(|row| ["line", "function", "calls"].map(|it| row[it].clone())).collect();
    found.sort();
    found
}

#[track_caller]
fn assert_right_lines(dir: &Path, kokkos: Kokkos, ranks: u32) {
    let rows = exported(dir);
    let at = |name, function: &str, calls: u32| {
        [line(name), function.into(), (calls * ranks).to_string()]
    };
    let advance = "solver::advance";
    assert_eq!(found(&rows, "axpy"), [at("axpy", advance, 100)], "{kokkos:?}");
    assert_eq!(found(&rows, "norm"), [at("norm", "solver::Field::norm", 100)]);
    assert_eq!(found(&rows, "\"scratch\"=\"y\""), [at("copy", advance, 100)]);
    let lambdas = [at("first lambda", advance, 100), at("second lambda", advance, 200)];
    assert_eq!(found(&rows, "lambda"), lambdas);
    if kokkos != Kokkos::V34 {
        let fences = [at("first fence", advance, 100), at("second fence", advance, 200)];
        assert_eq!(found(&rows, "Unnamed Global Fence"), fences);
    }
    let source = tests_dir().join("programs/lines.cpp");
    let axpy = rows.iter().find(|row| row["name"] == "axpy").unwrap();
    assert_eq!(Path::new(&axpy["file"]), source);
}

#[test]
fn everything_has_its_line_with_static_and_shared_kokkos() {
    let unoptimized = program(Kokkos::V45Serial).flag("-O0").flag("-g");
    let builds = Kokkos::ALL.map(|kokkos| (program(kokkos), kokkos));
    for (program, kokkos) in builds.into_iter().chain([(unoptimized, Kokkos::V45Serial)]) {
        let output = run(in_regions(program));
        assert_right_lines(output.dir(), kokkos, 1);
        let rows = exported(output.dir());
        for region in ["step", "check"] {
            assert_eq!(found(&rows, region).last().unwrap()[..2], [line(region), "main".into()]);
        }
        let overview = kp(output.dir(), "report . --width 0 --top 20");
        for (name, function) in
            [("axpy", "solver::advance"), ("x", "main"), ("scratch", "solver::advance")]
        {
            let source = format!(" lines.cpp:{} in {function} ", line(name));
            assert!(
                overview.lines().any(|row| row.contains(&source) && row.ends_with(name)),
                "{overview}"
            );
        }
        assert_has(
            &overview,
            &format!("\"scratch\" (lines.cpp:{} in solver::advance)", line("scratch")),
        );
        assert_has(&output.stdout, &format!("lines.cpp:{}", line("axpy")));
        assert_lacks(&overview, "by calling function");
        assert_lacks(&overview, ADVICE);
    }
}

#[test]
fn each_line_is_the_first_of_the_programs_that_binutils_finds_in_the_stack() {
    for kokkos in [Kokkos::V34, Kokkos::V45Serial] {
        let output = unresolved(program(kokkos));
        let Recorded(profile) = output.recorded("space_time_stack");
        let rows = exported(output.dir());
        let by_binutils = |&(module, offset): &(u32, u64)| {
            let path = &profile.call_stacks.modules[module as usize].path;
            let lookup =
                Exec::new("addr2line").args(["-is", "-e", path, &format!("{:x}", offset - 1)]);
            let frames = Tool::none().run(lookup).stdout;
            frames.split_whitespace().find_map(|it| Some(it.strip_prefix("lines.cpp:")?.to_owned()))
        };
        let mut checked = 0;
        for (id, source) in profile.tree.sources().filter(|it| profile.tree[it.0].kind.is_kernel())
        {
            let Source::Stack(stack) = source else { panic!("{source:?}") };
            let wanted =
                profile.call_stacks.stacks[stack as usize].iter().find_map(by_binutils).unwrap();
            let name = profile.names[profile.tree[id].name].split(" @ ").next().unwrap();
            assert!(
                rows.iter().any(|row| row["name"] == name && row["line"] == wanted),
                "{name}: {wanted}"
            );
            checked += 1;
        }
        assert!(checked >= 4, "{checked}");
    }
}

#[test]
fn the_classic_outputs_have_one_row_for_both_lambdas() {
    let command = kp_run("--output . --tool timer,stack", program(Kokkos::V45Serial));
    let output = Tool::none().env("KP_PRINT", "1").run(command);
    let printed = output.stdout.split("\nKernels\n").next().unwrap().to_owned();
    let again =
        ["report . --classic", "report . --classic --tool timer"].map(|it| kp(output.dir(), it));
    let read = Tool::none().run(Exec::built("kp_reader").arg(output.dir())).stdout;
    for text in [printed, read].iter().chain(&again) {
        assert_lacks(text, " @ ");
        assert!(text.contains("<lambda(int)>") && text.contains(" 300 "), "{text}");
    }
    assert_eq!(again[1].matches("<lambda(int)>").count(), 1);
    assert_right_lines(output.dir(), Kokkos::V45Serial, 1);
}

#[test]
fn a_sampled_kernel_is_counted_on_its_own_line() {
    let command = kp_run("--output . --tool sampler,stack", program(Kokkos::V45Serial));
    let output = Tool::none().env("KOKKOS_TOOLS_SAMPLER_SKIP", "9").run(command);
    assert_right_lines(output.dir(), Kokkos::V45Serial, 1);
}

#[test]
fn after_kp_run_each_profile_needs_no_binary_also_of_ranks_and_of_a_killed_run() {
    let serial = program(Kokkos::V45Serial);
    for (built, ranks) in [(serial.clone(), 1), (serial.mpi(Mpi::OpenMpi), 3)] {
        let folder = TempDir::new().unwrap();
        let app = folder.path().join("app");
        fs::copy(built.path(), &app).unwrap();
        let outputs = match ranks {
            1 => vec![
                run(Exec::new(&app)),
                Tool::none().try_run(kp_run("-o .", Exec::new(&app).arg("dies"))),
            ],
            _ => vec![
                run(Mpi::OpenMpi.launch(ranks, Exec::new(&app))),
                Tool::none().run(Mpi::OpenMpi.launch(ranks, kp_run("-o .", Exec::new(&app)))),
            ],
        };
        drop(folder);
        for output in outputs {
            let elsewhere = TempDir::new().unwrap();
            for file in output.files(".kprof") {
                fs::copy(&file, elsewhere.path().join(file.file_name().unwrap())).unwrap();
            }
            assert_right_lines(elsewhere.path(), Kokkos::V45Serial, ranks);
        }
    }
}

#[test]
fn a_binary_that_was_rebuilt_gives_no_line() {
    let serial = program(Kokkos::V45Serial);
    for has_build_id in [true, false] {
        let folder = TempDir::new().unwrap();
        let app = folder.path().join("app");
        let install = |program: Program| {
            let strip = if has_build_id {
                "--remove-section=.comment"
            } else {
                "--remove-section=.note.gnu.build-id"
            };
            Tool::none().run(Exec::new("objcopy").arg(strip).arg(program.path()).arg(&app))
        };
        install(serial.clone());
        let output = unresolved(Exec::new(&app));
        assert_right_lines(output.dir(), Kokkos::V45Serial, 1);
        install(serial.clone().flag("-DMOVED"));
        let rows = exported(output.dir());
        assert!(rows.iter().all(|row| row["line"].is_empty() && row["function"].is_empty()));
        assert_eq!(found(&rows, "lambda"), [["", "", "300"]]);
        assert_has(&kp(output.dir(), "report . --width 0"), "/app: rebuilt since the run");
    }
}

#[test]
fn with_no_debug_information_there_is_the_function_and_the_advice_once() {
    let folder = TempDir::new().unwrap();
    let [app, debug] = ["app", "app.debug"].map(|name| folder.path().join(name));
    let objcopy = |option: &str, from: &Path, to: &Path| {
        Tool::none().run(Exec::new("objcopy").arg(option).arg(from).arg(to));
    };
    let built = program(Kokkos::V45Serial).path();
    for (option, function) in [("--strip-debug", "solver::advance"), ("--strip-all", "")] {
        objcopy(option, &built, &app);
        let output = run(Exec::new(&app));
        let rows = exported(output.dir());
        assert_eq!(found(&rows, "axpy"), [["", function, "100"]]);
        assert_eq!(found(&rows, "lambda"), [["", function, "100"], ["", function, "200"]]);
        assert_eq!(output.stdout.matches(ADVICE).count(), 1, "{output}");
        assert_eq!(kp(output.dir(), "report . --view all").matches(ADVICE).count(), 1);
    }
    objcopy("--only-keep-debug", &built, &debug);
    objcopy(&format!("--add-gnu-debuglink={}", debug.display()), &app, &app);
    assert_right_lines(run(Exec::new(&app)).dir(), Kokkos::V45Serial, 1);
}

#[test]
fn a_library_that_takes_the_addresses_of_a_closed_one_has_its_own_lines() {
    let plugin = |line: u32| {
        let library =
            Program::new("lines_plugin", Kokkos::V34).flag("-g1").flag("-shared").flag("-fPIC");
        library.flag(format!("-DLINE={line}")).path()
    };
    let output = run(Exec::from(program(Kokkos::V34)).args([plugin(100), plugin(200)]));
    assert_eq!(
        found(&exported(output.dir()), "plugin"),
        [["100", "run", "1"], ["200", "run", "1"]]
    );
}

#[test]
fn a_program_with_no_regions_has_its_kernels_by_calling_function() {
    let output = run(program(Kokkos::V45Serial));
    // Which small rows fit on the screen depends on their times.
    let overview = kp(output.dir(), "report . --top 10");
    let functions = rows(&overview, "Kernels by calling function");
    for end in [" 500 solver::advance", " 100 solver::Field::norm"] {
        assert!(functions.iter().any(|row| row.ends_with(end)), "{end} in {overview}");
    }
    let view = kp(output.dir(), "report . --view callers");
    let (_, below) = view.split_once(" 100 - solver::Field::norm\n").unwrap();
    assert!(
        below.lines().next().unwrap().ends_with(&format!(" 100 lines.cpp:{} norm", line("norm")))
    );
}

#[test]
fn a_comparison_pairs_rows_whose_lines_have_moved_or_are_not_known() {
    let serial = program(Kokkos::V45Serial);
    let (old, new) = (run(serial.clone()), run(serial.clone().flag("-DMOVED")));
    let without = Tool::none().env("KP_LINES", "0").run(kp_run("--output .", serial));
    assert_lacks(&without.text(".kprof"), "source");
    let compared = |old: &Output| {
        let diff = kp(new.dir(), &format!("diff {} . --width 0 --top 100", old.dir().display()));
        ["\nNew\n", "\nVanished\n", " -> "].iter().for_each(|change| assert_lacks(&diff, change));
        let mut lambdas: Vec<_> = diff
            .lines()
            .filter(|row| row.contains("<lambda(int)>"))
            .map(|row| {
                let (figures, name) = row.split_once(" for ").unwrap();
                format!(
                    "{}{}",
                    figures.rsplit(' ').next().unwrap(),
                    name.rsplit('>').next().unwrap()
                )
            })
            .collect();
        lambdas.sort();
        lambdas
    };
    assert_eq!(compared(&old), ["100 @ #1", "200 @ #2"]);
    assert_eq!(compared(&without), ["300"]);
}

#[test]
fn the_page_and_hatchets_graph_have_the_lines() {
    let output = run(in_regions(program(Kokkos::V45Serial)));
    kp(output.dir(), "report . --html page.html");
    let place = format!("lines.cpp:{}", line("axpy"));
    let steps: [&[&str]; 4] = [
        &["click", "#search"],
        &["type", &place],
        &["click", "#time .opener"],
        &["texts", "#time .source"],
    ];
    let whole = format!("{}/programs/{place} in solver::advance", tests_dir().display());
    assert_eq!(
        browse(&output.file("page.html"), &steps),
        [serde_json::json!([format!("{place} in solver::advance"), whole])]
    );
    let graph = kp(output.dir(), "export . --format hatchet");
    assert_has(&graph, &format!("lines.cpp\",\"line\":{}}}", line("axpy")));
}

#[test]
fn a_source_that_leads_nowhere_is_refused() {
    let output = unresolved(program(Kokkos::V45Serial));
    let sound = output.text(".kprof");
    for (from, to) in
        [("{\"stack\":", "{\"stack\":9999"), ("\"stacks\":[[[", "\"stacks\":[[[99,0],[")]
    {
        let damaged = sound.replacen(from, to, 1);
        fs::write(output.file(".kprof"), damaged).unwrap();
        assert_refused(&try_kp(output.dir(), "report ."), "a source refers to");
    }
}
