//! The page of `kp report --html` and `kp diff --html`, used in headless Chromium.

use std::fs;

use kp_profile::memory::{Amount, Peak, Site};
use kp_profile::{Ending, Kind, NodeId};
use kp_tests::{Exec, MadeUp, Tool, browse, sample};
use serde_json::{Value, json};
use tempfile::TempDir;

const SEARCH: &[&str] = &["click", "#search"];
const FRAMES: &[&str] = &["texts", ".flame button"];
const NAMES: &[&str] = &["texts", "[aria-label=Time] tbody .name"];

/// 10 s, of which `axpy` takes `axpy_seconds`.
fn solver(rank: u32, axpy_seconds: f64) -> MadeUp {
    let mut run = MadeUp::rank(rank, 10.0);
    let step = run.add(NodeId::ROOT, Kind::Region, "step", 10, 8.0);
    let solve = run.add(step, Kind::Region, "solve", 10, 5.0);
    run.add(solve, Kind::For, "axpy", 20, axpy_seconds);
    run.add(solve, Kind::Reduce, "dot", 3000, 1.0);
    run.add(step, Kind::Scan, "compact", 100, 2.0);
    run
}

fn folder(runs: &[MadeUp]) -> TempDir {
    let folder = TempDir::new().unwrap();
    runs.iter().for_each(|run| run.write(folder.path()));
    folder
}

fn use_page(command: Exec, steps: &[&[&str]]) -> Value {
    let output = Tool::none().run(command.args(["--html", "page.html"]));
    assert_eq!(output.file_names(), ["page.html"]);
    browse(&output.file("page.html"), steps).into()
}

fn use_report(runs: &[MadeUp], steps: &[&[&str]]) -> Value {
    use_page(Exec::kp(["report"]).arg(folder(runs).path()), steps)
}

fn hold(run: &mut MadeUp, space: &str, label: &str, bytes: u64) {
    let held = Amount { count: 1, bytes };
    let (name, node) = (run.0.names.intern(label), NodeId(1));
    let site =
        Site { space: run.0.names.intern(space), node, name, allocated: held, ..Site::default() };
    let holders = vec![(run.0.memory.add_site(site), held)];
    run.0.memory.spaces.push(Peak { name: space.into(), bytes, holders, ..Peak::default() });
}

#[test]
fn a_click_zooms_the_flame_graph_and_there_are_ways_back() {
    let (solve, axpy) = (".flame >> text=solve", ".flame >> text=axpy");
    let seen = use_report(
        &[solver(0, 3.0)],
        &[
            FRAMES,
            &["width", axpy],
            &["hover", solve],
            &["texts", "#tooltip div"],
            &["click", solve],
            FRAMES,
            &["width", axpy],
            &["click", "text=Reset zoom"],
            &["width", axpy],
            &["click", axpy],
            &["width", axpy],
            &["press", "Escape"],
            &["width", axpy],
        ],
    );
    let expected = json!([
        ["whole run", "step", "solve", "axpy", "dot", "compact"],
        30,
        ["solveregion", "5.00 s in 10 calls, 50.0% of the run", "Own time: 1.00 s"],
        ["whole run", "step", "solve", "axpy", "dot"],
        60,
        30,
        100,
        30,
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn a_click_on_a_heading_sorts_by_value_and_another_reverses() {
    let seen = use_report(
        &[solver(0, 3.0)],
        &[
            NAMES,
            &["texts", "tbody tr:first-child td"],
            &["click", "th >> text=Calls"],
            NAMES,
            &["click", "th >> text=Calls"],
            NAMES,
            &["click", "th >> text=Name"],
            &["click", "th >> text=Name"],
            NAMES,
            &["click", ".tabs >> text=Regions"],
            NAMES,
        ],
    );
    let expected = json!([
        ["axpy", "compact", "dot"],
        ["axpyfor", "3.00 s", "30.0%", "20", "150 ms", "150 ms"],
        ["dot", "compact", "axpy"],
        ["axpy", "compact", "dot"],
        ["dot", "compact", "axpy"],
        ["step", "solve"],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn a_search_filters_the_tables_and_marks_the_flame_graph() {
    let status = &["texts", "[aria-label='Flame graph'] .note"][..];
    let seen = use_report(
        &[solver(0, 3.0)],
        &[
            &["press", "/"],
            &["type", "O"],
            NAMES,
            &["texts", ".flame .match"],
            status,
            &["type", " ("],
            NAMES,
            &["texts", "text=No name matches"],
        ],
    );
    let expected = json!([
        // A row shows its kind too, and axpy's is "for".
        ["axpy", "compact", "dot"],
        ["solve", "dot", "compact"],
        ["Matches take 7.00 s, 70.0% of the run."],
        [],
        ["No name matches"],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn search_and_sort_reach_the_rows_that_are_not_drawn() {
    let mut run = MadeUp::rank(0, 300.0);
    for number in 1..=20_000 {
        run.add(
            NodeId::ROOT,
            Kind::For,
            &format!("k{number}"),
            number,
            0.02 - number as f64 * 5e-7,
        );
    }
    let (first, status) =
        (&["texts", "tbody tr:first-child .name"][..], &["texts", "text=/^\\d+ of/"][..]);
    let seen = use_report(
        &[run],
        &[
            first,
            status,
            &["width", ".crowd"],
            &["click", "text=Show more"],
            status,
            &["click", "th >> text=Calls"],
            first,
            SEARCH,
            &["type", "k12345"],
            NAMES,
        ],
    );
    let expected =
        json!([["k1"], ["12 of 20,000"], 100, ["212 of 20,000"], ["k20000"], ["k12345"]]);
    assert_eq!(seen, expected);
}

#[test]
fn a_label_stays_text_everywhere() {
    const LABEL: &str = "</script><b><!--<img src=x onerror=alert(1)>{data}&lt;";
    let mut run = MadeUp::rank(0, 1.0);
    run.add(NodeId::ROOT, Kind::For, LABEL, 1, 1.0);
    hold(&mut run, LABEL, LABEL, 8);
    run.0.tree.add_to_counter(LABEL, NodeId(1), 1.0);
    run.0.process.command = vec!["app".into(), LABEL.into()];
    run.0.process.metadata.insert(LABEL.into(), LABEL.into());
    let seen = use_report(
        &[run],
        &[
            &["texts", "h1"],
            &["texts", ".flame .for"],
            &["texts", "tbody .name"],
            &["texts", "[aria-label=Time] th:last-child"],
            &["click", "summary"],
            &["texts", "dd:last-child"],
            SEARCH,
            &["type", "</script>"],
            NAMES,
            &["hover", ".flame .for"],
            &["texts", "#tooltip .name"],
            &["texts", "b, img"],
        ],
    );
    let expected = json!([
        [format!("app {LABEL}")],
        [LABEL],
        [LABEL, LABEL],
        [LABEL],
        [LABEL],
        [LABEL],
        [format!("{LABEL}for")],
        [],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn long_names_are_short_but_distinct_until_they_are_clicked() {
    let long = |tag| format!("Functor<{}{tag}>", "Kokkos::View<double**>, ".repeat(20));
    let mut run = MadeUp::rank(0, 9.0);
    run.add(NodeId::ROOT, Kind::For, &long("Left"), 1, 2.0);
    run.add(NodeId::ROOT, Kind::For, &long("Right"), 1, 1.0);
    let seen = use_report(&[run], &[NAMES, &["click", "tbody .name"], NAMES]);
    let short = |row: usize| seen[0][row].as_str().unwrap();
    assert!(
        short(0).len() < 100 && short(0).contains("Left") && short(1).contains("Right"),
        "{seen}"
    );
    assert_eq!(seen[1][0], long("Left"));
}

#[test]
fn the_late_rank_and_its_memory_are_shown_with_the_finding() {
    let mut ranks = [solver(0, 1.0), solver(1, 1.0), solver(2, 4.0)];
    hold(&mut ranks[0], "Host", "buffer", 1 << 20);
    hold(&mut ranks[1], "Cuda", "matrix", 5 << 30);
    let memory = &["texts", "[aria-label^=Memory] td"][..];
    let seen = use_report(
        &ranks,
        &[
            &["texts", "[aria-label^=Rank] tbody tr:first-child td"],
            &["texts", ".findings b"],
            memory,
            &["click", ".tabs >> text=Host"],
            memory,
        ],
    );
    let expected = json!([
        ["axpyfor", "1.00 s", "2.00 s", "4.00 s", "2.00 s", "100.0%", "2"],
        ["Imbalance:"],
        ["matrixstep", "5.00 GiB", "100.0%", "1"],
        ["bufferstep", "1.00 MiB", "100.0%", "1"],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn a_killed_run_with_no_events_says_so_and_has_no_empty_tables() {
    let mut run = MadeUp::rank(0, 0.0);
    run.0.process.ending = Ending::Partial;
    let seen =
        use_report(&[run], &[&["texts", "h2"], &["texts", ".caveats b"], &["texts", "text=NaN"]]);
    assert_eq!(seen, json!([["Caveats", "Flame graph"], ["PARTIAL:"], []]));
}

#[test]
fn the_theme_follows_the_system_and_then_the_button() {
    let page = &["style", "html", "background-color"][..];
    let (dark, light) = (&["hover", "#theme >> text=Light"][..], &["click", "#theme"][..]);
    let seen = use_report(&[solver(0, 3.0)], &[page, &["darken"], dark, page, light, page]);
    assert_eq!(seen, json!(["rgb(244, 245, 247)", "rgb(17, 20, 26)", "rgb(244, 245, 247)"]));
}

#[test]
fn a_comparison_shows_what_changed_came_and_went() {
    let (mut old, mut new) = (solver(0, 2.0), solver(0, 3.0));
    old.add(NodeId::ROOT, Kind::For, "gone", 1, 1.5);
    new.add(NodeId::ROOT, Kind::For, "added", 1, 0.5);
    let (old, new) = (folder(&[old]), folder(&[new]));
    let seen = use_page(
        Exec::kp(["diff"]).args([old.path(), new.path()]),
        &[
            &["texts", "tbody td:first-child"],
            &["texts", "tbody td.change"],
            &["texts", ".flame .slower"],
            &["click", ".tabs >> text=Old"],
            &["texts", ".flame .faster"],
            &["width", ".flame >> text=axpy"],
            &["click", "th >> text=Percent"],
            &["texts", "tbody tr:first-child .changePercent"],
        ],
    );
    let expected = json!([
        ["gonevanished", "axpyslower", "addednew", "compactunchanged", "dotunchanged"],
        ["-1.50 s", "+1.00 s", "+500 ms", "0 s", "0 s"],
        ["axpy", "added"],
        ["gone"],
        20,
        ["+50.0%"],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn a_real_application_has_every_part() {
    let run = Tool::new("space_time_stack").env("KP_OUTPUT_DIR", ".").run(Exec::dem(500, 120));
    let seen = use_page(
        Exec::kp(["report"]).arg(run.dir()),
        &[&["texts", "h2"], SEARCH, &["type", "arborx"], NAMES],
    );
    assert_eq!(seen[0], json!(["Findings", "Flame graph", "Time", "Memory at the peak"]));
    let names = seen[1].as_array().unwrap();
    assert!(
        names.len() > 5 && names.iter().any(|name| name.as_str().unwrap().starts_with("ArborX::"))
    );
}

#[test]
fn the_files_of_kokkos_tools_give_their_known_totals() {
    let Some(samples) = sample("kokkos-tools") else { return };
    let report =
        Exec::kp(["report"]).args(["dem-0.dat", "dem-1.dat"].map(|name| samples.join(name)));
    let seen =
        use_page(report, &[&["texts", ".tile:nth-child(2) > *"], &["texts", ".flame .region"]]);
    assert_eq!(seen, json!([["In kernels", "84.1%", "29687 calls a rank"], []]));
}

#[test]
fn a_forgotten_page_name_does_not_overwrite_a_profile() {
    let folder = folder(&[solver(0, 1.0), solver(1, 1.0)]);
    let files = [0, 1].map(|rank| folder.path().join(format!("made-up-{rank}.kprof")));
    let before = fs::read(&files[0]).unwrap();
    let output = Tool::none().try_run(Exec::kp(["report", "--html"]).args(&files));
    assert!(!output.status.success() && output.stderr.contains("report.html"), "{output}");
    assert_eq!(fs::read(&files[0]).unwrap(), before);
}
