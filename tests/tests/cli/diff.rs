//! `kp diff`.

use std::fs;

use kp_tests::Script;

use super::*;

/// The folders `old` and `new`, with a run for each profile.
pub fn folders(old: Vec<MadeUp>, new: Vec<MadeUp>) -> TempDir {
    let root = TempDir::new().unwrap();
    for (side, profiles) in [("old", old), ("new", new)] {
        fs::create_dir(root.path().join(side)).unwrap();
        profiles.iter().for_each(|profile| profile.write(&root.path().join(side)));
    }
    root
}

/// The same, with one run for each list of kernels. The old ones ran first.
pub fn sides(old: &[&[(&str, f64)]], new: &[&[(&str, f64)]]) -> TempDir {
    let runs = |runs: &[&[(&str, f64)]], first| {
        runs.iter().zip(first..).map(|(kernels, id)| flat_run(id, 0, kernels)).collect()
    };
    folders(runs(old, 1), runs(new, 1000))
}

#[test]
fn changes_are_ranked_by_time_with_new_and_vanished_kernels() {
    let old = [("small", 0.1), ("large", 10.0), ("better", 4.0), ("same", 1.0), ("gone", 2.0)];
    let new = [("small", 0.3), ("large", 11.0), ("better", 3.0), ("same", 1.0), ("fresh", 0.5)];
    let text = kp(sides(&[&old], &[&new]), "diff old new");
    assert_has(&text, "noise cannot be told from change");
    assert_eq!(rows(&text, "Totals")[0], "-1.30 s -7.2% 18.1 s 16.8 s run time");
    let slower =
        ["+1.00 s +10.0% 10.0 s 11.0 s 10 for large", "+200 ms +200.0% 100 ms 300 ms 10 for small"];
    assert_eq!(rows(&text, "Slower"), slower);
    assert_eq!(rows(&text, "Faster"), ["-1.00 s -25.0% 4.00 s 3.00 s 10 for better"]);
    assert_eq!(rows(&text, "New\n"), ["+500 ms - 0 s 500 ms 0 -> 10 for fresh"]);
    assert_eq!(rows(&text, "Vanished"), ["-2.00 s -100.0% 2.00 s 0 s 10 -> 0 for gone"]);
    assert_has(&text, "Unchanged: 1 name");
}

#[test]
fn repeats_tell_a_small_steady_change_from_a_large_noisy_one() {
    let run = |noisy, steady| [("noisy", noisy), ("steady", steady)];
    let folder = sides(
        &[&run(5.0, 1.00), &run(8.0, 1.01), &run(2.0, 0.99)],
        &[&run(9.0, 1.10), &run(3.0, 1.11), &run(6.0, 1.09)],
    );
    let text = kp(&folder, "diff old new");
    // Student's t of 4.604 times the standard error of 0.01 * sqrt(2 / 3).
    assert_eq!(rows(&text, "Slower"), ["+100 ms +10.0% 37.6 ms 1.00 s 1.10 s 10 for steady"]);
    assert_has(&text, "run time (within noise)");
    assert_has(&text, "Within noise: 1 name");
}

#[test]
fn timer_files_are_repeats_by_subfolder_or_on_request_and_compare_with_a_profile() {
    let script = Script::new().spin_kernel("axpy", 200).fence("wait");
    let root = TempDir::new().unwrap();
    for folder in ["flat", "flat", "nested/a", "nested/b", "nested/c"] {
        Tool::new("kernel_timer").dir(root.path().join(folder)).run(&script);
    }
    assert_has(&kp(&root, "diff flat nested"), "Old: 1 run of 2 ranks");
    assert_has(&kp(&root, "diff flat nested --each-file"), "Old: 2 runs\nNew: 3 runs\n");
    Tool::none().dir(&root).run(kp_run("-o stack", &script));
    assert_lacks(&kp(&root, "diff stack flat"), "Vanished");
}

#[test]
fn kernels_in_two_tables_are_not_shortened_to_one_name() {
    let name = |tag| format!("Solver<{0}, {tag}, {0}>", "Layout<Space, Traits>".repeat(4));
    let (up, down) = (name("Up"), name("Down"));
    let folder = sides(&[&[(&up, 1.0), (&down, 2.0)]], &[&[(&up, 2.0), (&down, 1.0)]]);
    let text = kp(folder, "diff old new --width 90");
    let shown = ["Slower", "Faster"].map(|title| rows(&text, title).concat());
    assert!(shown[0].contains("Up") && shown[1].contains("Down"), "{text}");
}
