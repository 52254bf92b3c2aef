//! `kp top`.

use std::time::SystemTime;

use kp_profile::{Ending, OpenSpan};
use kp_tests::{Script, View};

use super::*;

/// A snapshot taken `age` seconds ago, inside these regions.
fn snapshot(rank: u32, age: f64, regions: &[&str]) -> MadeUp {
    let mut run = flat_run(1, rank, &[("axpy", 9.0)]);
    let process = &mut run.0.process;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    (process.ending, process.started_unix_seconds) = (Ending::Partial, now - age - process.seconds);
    let span = |name: &&str| OpenSpan {
        thread: 0,
        kind: Kind::Region,
        name: (*name).into(),
        seconds: 4.0,
    };
    process.open = regions.iter().map(span).collect();
    run
}

#[test]
fn a_frame_names_the_rank_that_is_elsewhere_and_the_age_of_each_snapshot() {
    let waiting = [0, 1, 3].map(|rank| snapshot(rank, 1000.0, &["step", "halo"]));
    let frame = kp(
        folder_of(waiting.into_iter().chain([snapshot(2, 5000.0, &["step", "solve"])])),
        "top .",
    );
    let places = rows(&frame, "Where");
    assert!(
        places[0].starts_with("0-1, 3 10") && places[0].ends_with(" s 4.00 s step > halo"),
        "{frame}"
    );
    assert!(
        places[1].starts_with("2 50") && places[1].ends_with(" s 4.00 s step > solve"),
        "{frame}"
    );
    assert_eq!(places[2], "Somewhere else than the rest: rank 2");
    assert_eq!(calls(&frame, "axpy"), 10);

    let even = kp(folder_of([snapshot(0, 1.0, &["a"]), snapshot(1, 1.0, &["b"])]), "top .");
    assert_lacks(&even, "Somewhere else");
    assert_refused(&Tool::none().try_run(Exec::kp(["top", "."])), "no Kokkos program has written");
}

#[test]
fn a_running_program_shows_its_kernel_and_its_memory() {
    let [kept, freed] = [("kept", 1), ("freed", 2)]
        .map(|(name, mib)| View::new("Cuda", name, mib << 30, mib << 20));
    let script = Script::new().allocate(&kept).allocate(&freed).deallocate(&freed).push("solve");
    let script = script.launch(kp_tests::Kind::For, "stuck", Script::hang);
    let mut run = Tool::none().env("KP_SNAPSHOT_SECONDS", "0.05").spawn(kp_run("", script));
    let frame = run.wait_for(|run| {
        Some(squeezed(&try_kp(run.dir(), "top").stdout))
            .filter(|frame| frame.contains("solve > stuck"))
    });
    assert_eq!(rows(&frame, "Memory"), ["1.00 MiB 3.00 MiB Cuda"]);
}

#[test]
fn on_a_terminal_it_waits_for_the_job_redraws_and_ends_with_it() {
    let mut top = Tool::none().spawn(shell("script -qefc 'kp top . --interval 0.05' /dev/null"));
    top.wait_for(|top| top.stdout().contains("Waiting").then_some(()));
    snapshot(0, 1.0, &["solve"]).write(top.dir());
    top.wait_for(|top| top.stdout().contains("solve").then_some(()));
    flat_run(1, 0, &[("axpy", 9.0)]).write(top.dir());
    let output = top.wait().assert_ok();
    assert_has(output.stdout.rsplit("\x1b[H").next().unwrap(), "(finished)");
}
