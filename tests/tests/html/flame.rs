//! The flame graph.

use super::*;

#[test]
fn a_click_zooms_the_flame_graph_and_there_are_ways_back() {
    let (solve, axpy) = (".flame button >> solve", ".flame button >> axpy");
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
            &["click", "button >> Reset zoom"],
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
fn the_keyboard_reaches_every_frame_with_its_figures_and_keeps_its_place() {
    let mut run = solver(0, 3.0);
    run.add(NodeId(1), Kind::For, "too narrow for a label", 1, 0.05);
    let key = |name| ["press", name];
    let (down, right, focused) = (&key("ArrowDown")[..], &key("ArrowRight")[..], &["focused"][..]);
    let seen = use_report(
        &[run],
        &[
            &["tab", ".flame button"],
            down,
            down,
            right,
            right,
            TOOLTIP,
            &key("ArrowLeft"),
            &key("ArrowLeft"),
            &key("Enter"),
            focused,
            down,
            right,
            focused,
            &key("ArrowUp"),
            &["tab", ".footer button"],
            focused,
            &key("Enter"),
            focused,
            &["width", ".flame button >> axpy"],
        ],
    );
    let narrow = ["too narrow for a labelfor", "50.0 ms in 1 call, 0.5% of the run"];
    assert_eq!(seen, json!([narrow, "solve", "dot", "Reset zoom", "whole run", 30]));
}

#[test]
fn a_striped_block_opens_until_its_frames_show() {
    let mut run = MadeUp::rank(0, 10.0);
    run.add(NodeId::ROOT, Kind::For, "large", 1, 10.0 - 1e-4);
    for number in 0..2000 {
        run.add(NodeId::ROOT, Kind::For, &format!("k{number}"), 1, 1e-8 - number as f64 * 1e-14);
    }
    let seen = use_report(
        &[run],
        &[
            &["hover", ".crowd"],
            TOOLTIP,
            &["click", ".crowd"],
            &["press", "ArrowDown"],
            &["press", "Enter"],
            &["reload"],
            &["tab", ".flame button"],
            &["press", "ArrowDown"],
            &["focused"],
            &["press", "Enter"],
            &["texts", ".zoomed .whole"],
        ],
    );
    assert_eq!(seen, json!([["2,000 small frames, with 20.0 µs in all"], "k0", ["k0"]]));
}

#[test]
fn a_narrow_frame_shows_the_part_of_its_name_that_is_its_own() {
    let mut run = MadeUp::rank(0, 10.0);
    run.add(NodeId::ROOT, Kind::For, "project::physics::advect", 1, 3.0);
    run.add(NodeId::ROOT, Kind::For, "project::physics::diffuse", 1, 2.5);
    let seen = use_report(&[run], &[&["resize", "390"], FRAMES]);
    assert_eq!(seen, json!([["whole run", "…advect", "…diffuse"]]));
}
