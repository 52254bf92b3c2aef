//! The page of `kp diff`.

use super::*;

#[test]
fn a_comparison_shows_what_changed_came_and_went() {
    let (mut old, mut new) = (solver(0, 2.0), solver(0, 3.0));
    old.add(NodeId::ROOT, Kind::For, "gone", 1, 1.5);
    new.add(NodeId::ROOT, Kind::For, "added", 1, 0.5);
    let seen = use_diff(
        &[old],
        &[new],
        &[
            &["texts", "tbody .name"],
            &["texts", "tbody .aside"],
            &["texts", "tbody td.change"],
            &["texts", ".flame .slower"],
            &["click", ".tabs button >> Old"],
            &["texts", ".flame .faster"],
            &["width", ".flame button >> axpy"],
            &["click", "th button >> Percent"],
            &["texts", "tbody tr:first-child .changePercent"],
        ],
    );
    let expected = json!([
        ["gone", "axpy", "added", "compact", "dot"],
        ["vanished", "slower", "new", "unchanged", "unchanged"],
        ["-1.50 s", "+1.00 s", "+500 ms", "0 s", "0 s"],
        ["axpy", "added"],
        ["gone"],
        20,
        ["+50.0%"],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn repeats_of_one_process_have_their_noise_and_no_ranks() {
    let side = |axpy_seconds: f64| {
        [-0.01, 0.0, 0.01].map(|noise| {
            let mut run = solver(0, axpy_seconds + noise);
            run.0.process.seconds += noise;
            hold(&mut run, "Host", "buffer", 1 << 20);
            run
        })
    };
    let seen = use_diff(
        &side(2.0),
        &side(3.0),
        &[
            &["texts", ".tile:nth-child(-n+2) :last-child"],
            &["texts", ".legend .key:last-child"],
            &["texts", ".note"],
        ],
    );
    let totals = [
        "10.0 s → 10.0 s; within the noise of ±0.4%",
        "5.00 s → 6.00 s; beyond the noise of ±0.8%",
    ];
    assert_eq!([&seen[0], &seen[1]], [&json!(totals), &json!(["within noise"])]);
    let notes = seen[2].to_string();
    assert!(notes.contains("peak of 1.00 MiB") && !notes.contains("rank"), "{notes}");
}

#[test]
fn a_few_nanoseconds_are_no_change() {
    let [old, new] = [20e-9, 10e-9].map(|seconds| {
        let mut run = MadeUp::rank(0, 1.0);
        run.add(NodeId::ROOT, Kind::For, "tiny", 1, seconds);
        [run]
    });
    let steps: [&[&str]; 2] = [&["texts", "tbody .aside"], &["texts", ".tile:nth-child(3) > *"]];
    let expected = json!([["unchanged"], ["Slower kernels", "0", "and 0 faster"]]);
    assert_eq!(use_diff(&old, &new, &steps), expected);
}
