//! `kp scaling`.

use kp_profile::{Ending, Machine, Usage};
use kp_tests::{Kokkos, Mpi, Program, Script, browse};

use super::*;

/// `step { perfect, amdahl }`. At one rank these take 8 s and 4 s, of which 1 s does not shrink.
/// The region's own code always takes 2 s.
fn job(id: u32, ranks: u32, stall: f64) -> impl Iterator<Item = MadeUp> {
    (0..ranks).map(move |rank| {
        let (perfect, amdahl) = (8.0 / f64::from(ranks) + stall, 1.0 + 3.0 / f64::from(ranks));
        let mut run = flat_run(id, rank, &[]);
        run.0.process.seconds = perfect + amdahl + 2.0;
        let step = run.add(NodeId::ROOT, Kind::Region, "step", 10, run.0.process.seconds);
        run.add(step, Kind::For, "perfect", 10, perfect);
        run.add(step, Kind::Reduce, "amdahl", 10, amdahl);
        run
    })
}

fn study() -> TempDir {
    folder_of(job(1, 4, 0.0).chain(job(2, 1, 0.0)).chain(job(3, 2, 0.0)))
}

fn prose(text: &str) -> String {
    text.replace('\n', " ")
}

#[test]
fn strong_scaling_gives_each_names_speed_up_and_the_part_that_loses_most() {
    let text = kp(study(), "scaling .");
    assert_has(&text, "Strong scaling from 1 rank to 4 ranks\n");
    let sizes =
        ["14.0 s 1.00x 100% 1 1 rank", "8.50 s 1.65x 82% 1 2 ranks", "5.75 s 2.43x 61% 1 4 ranks"];
    assert_eq!(rows(&text, "Run time"), sizes);
    let kernels = ["8.00 s 2.00x 100% 4.00x 100% perfect", "4.00 s 1.60x 80% 2.29x 57% amdahl"];
    assert_eq!(rows(&text, "Kernels"), kernels);
    assert_eq!(rows(&text, "Regions"), ["14.0 s 1.65x 82% 2.43x 61% step"]);
    // With the ideal 3.5 s, these add up to the 5.75 s of four ranks.
    assert_eq!(
        rows(&text, "Own time"),
        ["1.00 s 12% 1.50 s 26% region step", "500 ms 6% 750 ms 13% reduce amdahl"]
    );
    assert_has(
        &prose(&text),
        "At 4 ranks, efficiency is 61%, the first below 80%. Most is lost in the own code of the \
         region \"step\": 1.50 s beyond ideal scaling, 26% of the run.",
    );
    assert_eq!(rows(&kp(study(), "scaling . --filter amd"), "Kernels"), kernels[1..]);
}

#[test]
fn weak_scaling_expects_a_constant_time() {
    let job = |id, ranks, halo| {
        (0..ranks).map(move |rank| flat_run(id, rank, &[("local", 3.0), ("halo", halo)]))
    };
    let text = kp(folder_of(job(1, 2, 1.0).chain(job(2, 8, 4.0))), "scaling . --weak");
    assert_eq!(rows(&text, "Run time")[1], "8.00 s 2.50x 62% 1 8 ranks");
    assert_eq!(rows(&text, "Kernels"), ["1.00 s 1.00x 25% halo", "3.00 s 4.00x 100% local"]);
    assert_has(&prose(&text), "Most is lost in the kernel \"halo\": 3.00 s beyond");
}

#[test]
fn a_stalled_repeat_does_not_move_the_figures() {
    let repeats = job(2, 2, 0.0).chain(job(3, 2, 20.0)).chain(job(4, 2, 0.0));
    let text = kp(folder_of(job(1, 1, 0.0).chain(repeats)), "scaling .");
    assert_eq!(rows(&text, "Run time")[1], "8.50 s 1.65x 82% 3 (8.50 s to 28.5 s) 2 ranks");
    assert_eq!(rows(&text, "Kernels")[0], "8.00 s 2.00x 100% perfect");
}

#[test]
fn a_kernel_on_one_rank_does_not_scale_and_is_named_for_the_others_wait() {
    let waiter = |rank| {
        let mut run = flat_run(2, rank, &[]);
        run.0.process.seconds += 4.0;
        run.add(NodeId::ROOT, Kind::Mpi, "MPI_Barrier", 1, 4.0);
        run
    };
    let workers = [1, 2].map(|id| flat_run(id, 0, &[("output", 4.0)]));
    let text = kp(folder_of(workers.into_iter().chain([1, 2, 3].map(waiter))), "scaling .");
    assert_eq!(rows(&text, "Kernels"), ["4.00 s 1.00x 25% output"]);
    assert_has(&prose(&text), "Most is lost in \"MPI_Barrier\": 3.00 s beyond");
    assert_has(
        &prose(&text),
        "the slowest spends 3.00 s more than the mean in the kernel \"output\"",
    );
}

#[test]
fn threads_count_as_cores_and_waiting_for_them_is_told() {
    let run = |id, threads, busy_core_wait_seconds, kernels: &[_]| {
        let mut run = flat_run(id, 0, kernels);
        let usage = Usage {
            threads,
            busy_threads: threads,
            busy_running_seconds: 3.0,
            busy_core_wait_seconds,
            ..Usage::default()
        };
        run.0.process.machine = Some(Machine { usage, ..Machine::default() });
        run
    };
    let runs = [run(1, 1, 0.0, &[("axpy", 6.0)]), run(2, 3, 1.0, &[("axpy", 3.0), ("pack", 1.0)])];
    let text = kp(folder_of(runs), "scaling .");
    assert_eq!(rows(&text, "Kernels"), ["6.00 s 2.00x 67% axpy", "0 s - - pack"]);
    assert_has(&text, "At 3 threads, the threads waited for a core 25% of the time");
}

#[test]
fn counts_give_the_sizes_that_files_do_not_show() {
    let folder = diff::sides(&[&[("axpy", 9.0)]], &[&[("axpy", 1.5)]]);
    assert_refused(&try_kp(&folder, "scaling old new"), "all of these have 1 rank x 1 thread");
    assert_refused(&try_kp(&folder, "scaling old new --counts 8"), "1 number for 2 paths");
    assert_refused(&try_kp(&folder, "scaling old new --counts 0,8"), "expected counts");
    let text = kp(&folder, "scaling new old --counts 8,1");
    assert_eq!(rows(&text, "Run time")[1], "2.50 s 4.00x 50% 1 8 cores");
}

#[test]
fn the_timers_files_have_sizes_by_folder() {
    let root = TempDir::new().unwrap();
    let script = Script::new().region("step", |s| s.spin_kernel("axpy", 200));
    for folder in ["one", "two", "two"] {
        Tool::new("kernel_timer").dir(root.path().join(folder)).run(&script);
    }
    let text = kp(&root, "scaling one two");
    assert_has(&text, "from 1 rank to 2 ranks");
    assert!(
        rows(&text, "Kernels")[0].ends_with(" axpy")
            && rows(&text, "Regions")[0].ends_with(" step")
    );
}

#[test]
fn a_killed_run_is_refused() {
    let mut killed = flat_run(9, 0, &[]);
    killed.0.process.ending = Ending::Partial;
    let folder = folder_of(job(1, 2, 0.0).chain([killed]));
    assert_refused(&try_kp(&folder, "scaling ."), "needs whole runs");
}

#[test]
fn the_page_plots_each_curve_and_keeps_labels_as_text() {
    let (folder, label) = (study(), "</title><script>alert(1)</script>&amp;\"{cards}");
    (0..8).for_each(|rank| flat_run(4, rank, &[(label, 9.0)]).write(folder.path()));
    flat_run(5, 0, &[(label, 9.0)]).write(folder.path());
    kp(&folder, "scaling . --html page.html");
    let steps: [&[&str]; 3] =
        [&["texts", ".keys span"], &["texts", ".sheet td"], &["texts", ".plots text"]];
    let seen = browse(&folder.path().join("page.html"), &steps);
    let texts =
        |at: usize| Vec::from_iter(seen[at].as_array().unwrap().iter().flat_map(|it| it.as_str()));
    assert_eq!(
        texts(0),
        ["whole run", label, "perfect", "amdahl", "ideal", "whole run", "step", "ideal"]
    );
    assert!(texts(1).contains(&label) && texts(1).contains(&"5.75 s"), "{seen:?}");
    assert!(["8x", "100%", "4"].iter().all(|tick| texts(2).contains(tick)), "{seen:?}");

    // The ideal speed-up runs from corner to corner.
    let page = kp(study(), "scaling . --html -");
    assert_has(&page, "<polyline points=\"52.0,258.0 294.0,135.0 536.0,12.0\"/>");
}

#[test]
fn a_real_programs_ranks_and_threads_are_found() {
    let (folder, mpi) = (TempDir::new().unwrap(), Mpi::OpenMpi);
    let program = Program::new("relax", Kokkos::V45OpenMp).mpi(mpi);
    for (ranks, threads) in [(1, "1"), (2, "1"), (1, "2")] {
        let tool = Tool::none().dir(&folder).env("OMP_NUM_THREADS", threads);
        tool.run(kp_run("-o sizes", mpi.launch(ranks, &program)));
    }
    let text = kp(&folder, "scaling sizes");
    let sizes = ["1 rank x 1 thread", "1 rank x 2 threads", "2 ranks x 1 thread"];
    let found = rows(&text, "Run time");
    assert!(
        found.len() == 3 && found.iter().zip(sizes).all(|(row, size)| row.ends_with(size)),
        "{text}"
    );
    assert!(rows(&text, "Kernels").iter().any(|row| row.ends_with("% force")), "{text}");
    assert_refused(
        &try_kp(&folder, "diff sizes sizes --fail-above 5%"),
        "differ in ranks (1 and 2)",
    );
}
