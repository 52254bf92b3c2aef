//! Steps and windows of a real program. `kp-core` has the exact answers, from invented ticks.

use std::collections::HashMap;

use kp_tests::{Kokkos, Mpi, Program};

use super::*;

fn program() -> Program {
    Program::from_source("programs/steps.cpp", Kokkos::V45Serial)
}

fn table(dir: &Path, options: &str) -> Vec<HashMap<String, String>> {
    let text = try_kp(dir, format!("export . {options}").trim()).assert_ok().stdout;
    csv::Reader::from_reader(text.as_bytes()).into_deserialize().map(Result::unwrap).collect()
}

fn figure(rows: &[HashMap<String, String>], name: &str, column: &str) -> f64 {
    rows.iter().find(|row| row["name"] == name).map_or(0.0, |row| row[column].parse().unwrap())
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_plain_run_tells_of_steps_drift_growth_and_checkpoints() {
    let output = Tool::none().run(kp_run("-o .", Exec::from(program()).arg("150")));
    let text = one_line(&output.stdout);
    assert_has(&text, "Steps: 150 calls of \"time step\"");
    assert_has(&text, "Drift: \"search\"");
    assert_has(&text, "Growing memory: Host memory grows by about 1.0");
    assert_has(&text, "The cause is \"checkpoint\"");

    let is_near =
        |found: f64, name| (found / output.measured(name).as_secs_f64() - 1.0).abs() < 0.05;
    let whole = table(output.dir(), "");
    assert!(
        is_near(figure(&whole, "search", "median_call_seconds"), "median"),
        "{whole:?}\n{output}"
    );
    let steps = table(output.dir(), "--table steps");
    let number = |row: &HashMap<String, String>, column: &str| row[column].parse::<f64>().unwrap();
    assert_eq!(steps.iter().map(|row| number(row, "steps")).sum::<f64>(), 150.0);
    let seconds = steps.iter().map(|row| number(row, "steps") * number(row, "seconds_per_step"));
    assert!(is_near(seconds.sum(), "loop"), "{steps:?}\n{output}");

    for (to, from) in [("40%", "40%"), ("500MS", "0.5"), ("step:75", "Step76")] {
        let parts =
            [format!("--to {to}"), format!("--from {from}")].map(|it| table(output.dir(), &it));
        for (name, column) in [("set up", "seconds"), ("search", "seconds"), ("search", "calls")] {
            let [first, second, all] =
                [&parts[0], &parts[1], &whole].map(|it| figure(it, name, column));
            assert!(first > 0.0 && (first + second - all).abs() < 1e-9, "{name} {to}");
        }
    }
    let late = kp(output.dir(), "report . --from step:2");
    assert_has(&late, "Window: from ");
    assert_lacks(&late, "set up");
    let view = kp(output.dir(), "report . --view steps --step flux");
    assert_has(&view, "150 calls of \"flux\"");
    assert!(
        rows(&view, "In a step")[0].ends_with(" search") && !rows(&view, "Memory").is_empty(),
        "{view}"
    );
    assert_refused(&try_kp(output.dir(), "report . --step flex"), "is named \"flex\"");
    assert_refused(&try_kp(output.dir(), "report . --from 1h"), "the window is empty");
    assert_refused(&try_kp(output.dir(), "report . --from 101%"), "such as step:5");
}

#[test]
fn ranks_share_a_window_and_the_steps_are_those_of_one() {
    let ranks = Mpi::Mpich.launch(2, Exec::from(program().mpi(Mpi::Mpich)).arg("40"));
    let output = Tool::none().run(kp_run("-o .", ranks));
    assert_has(&one_line(&output.stdout), ", the busiest: 40 calls of \"time step\"");
    let parts = ["--to step:20", "--from step:21"]
        .map(|it| figure(&table(output.dir(), it), "flux", "calls"));
    assert!(parts[0] >= 40.0 && parts[0] + parts[1] == 80.0, "{parts:?}");
}

#[test]
fn a_snapshot_has_its_history() {
    let tool = Tool::none().env("KP_SNAPSHOT_SECONDS", "0.1");
    let mut running = tool.spawn(kp_run("-o .", Exec::from(program()).arg("1000")));
    running.wait_for(|run| {
        try_kp(run.dir(), "report . --from step:10").stdout.contains("Steps: ").then_some(())
    });
    running.signal(libc::SIGTERM);
    assert_has(&running.wait().stdout, " calls of \"time step\"");
}

#[test]
fn a_profile_with_no_history_says_so() {
    let folder = folder_of([flat_run(1, 0, &[("k", 1.0)])]);
    assert_has(&kp(&folder, "report . --view steps"), "This profile has no history.");
    assert_refused(&try_kp(&folder, "report . --from 10%"), "This profile has no history.");
}
