//! The plots over time, and the spread of calls.

use std::collections::HashMap;

use kp_profile::text::duration;
use kp_tests::{Kokkos, Program, Script};

use super::legibility::{assert_nothing_seen, everywhere};
use super::*;

fn record(command: impl Into<Exec>) -> Output {
    Tool::new("space_time_stack").env("KP_OUTPUT_DIR", ".").run(command.into())
}

/// The kernel `search` grows with each step, and so does the memory, by 1 MiB.
fn forty_steps() -> Output {
    record(Exec::from(Program::from_source("programs/steps.cpp", Kokkos::V45Serial)).arg("40"))
}

fn texts(seen: &Value) -> Vec<&str> {
    seen.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect()
}

#[test]
fn each_step_and_each_reading_of_memory_is_reached_by_keyboard_and_by_mouse() {
    let run = forty_steps();
    let heading = &["texts", "#tooltip b"][..];
    let seen = use_page(
        Exec::kp(["report"]).arg(run.dir()),
        &[
            &["texts", "#steps text"],
            &["tab", ".plot"],
            heading,
            &["press", "End"],
            &["press", "ArrowLeft"],
            TOOLTIP,
            &["press", "Tab"],
            &["press", "End"],
            TOOLTIP,
            &["hover", ".plot"],
            heading,
            SEARCH,
            &["type", "search"],
            &["texts", "#time td[data-title=Median]"],
        ],
    );
    let has = |at: usize, start: &str| texts(&seen[at]).iter().any(|it| it.starts_with(start));
    assert!(
        ["Step", "40", "0 s", "0 B", "Time into the run"].iter().all(|it| has(0, it)),
        "{seen}"
    );
    assert!(has(1, "Steps 1 to 3, from ") && has(2, "Step 39, from "), "{seen}");
    assert!(has(3, "At ") && has(3, "Host: "), "{seen}");
    assert!(has(4, "Step 19, from "), "{seen}");

    let table = Tool::none().run(Exec::kp(["export"]).arg(run.dir())).stdout;
    let rows = csv::Reader::from_reader(table.as_bytes()).into_deserialize();
    let mut rows = rows.map(Result::<HashMap<String, String>, _>::unwrap);
    let search = rows.find(|row| row["name"] == "search").unwrap();
    assert_eq!(texts(&seen[5]), [duration(search["median_call_seconds"].parse().unwrap())]);
}

#[test]
fn the_plots_are_legible() {
    let run = forty_steps();
    let steps = everywhere(&[&["hover", ".plot"]]);
    assert_nothing_seen(&use_page(Exec::kp(["report"]).arg(run.dir()), &steps));
}

#[test]
fn a_run_with_no_loop_says_so() {
    let run = record(Script::new().spin_kernel("once", 1000));
    let steps: [&[&str]; 2] = [&["texts", ".sentence"], &["texts", ".plot rect:not(.cursor)"]];
    let seen = use_page(Exec::kp(["report"]).arg(run.dir()), &steps);
    assert!(
        texts(&seen[0])[0].starts_with("No steps were found") && seen[1] == json!([]),
        "{seen}"
    );
}
