//! One search for all parts of the page.

use super::*;

const STATUS: &[&str] = &["texts", "#flame .note"];

#[test]
fn a_search_filters_the_tables_and_marks_the_flame_graph() {
    let seen = use_report(
        &[solver(0, 3.0)],
        &[
            &["press", "/"],
            &["type", "OT"],
            NAMES,
            &["texts", ".flame .match"],
            STATUS,
            &["type", " ("],
            NAMES,
            &["texts", "#time .note"],
        ],
    );
    let expected = json!([
        ["dot"],
        ["dot"],
        ["Matches take 1.00 s, 10.0% of the run."],
        [],
        ["No name matches."],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn a_kind_is_found_in_the_graph_too_and_matches_are_never_behind_a_tab() {
    let mut run = solver(0, 3.0);
    hold(&mut run, "Host", "buffer", 8);
    let again = &["press", "Control+a"][..];
    let seen = use_report(
        &[run],
        &[
            SEARCH,
            &["type", "region"],
            NAMES,
            STATUS,
            again,
            &["type", "for axp"],
            NAMES,
            STATUS,
            again,
            &["type", "buffer"],
            &["texts", "#time .note"],
            STATUS,
        ],
    );
    let expected = json!([
        ["step", "solve"],
        ["Matches take 8.00 s, 80.0% of the run."],
        ["axpy"],
        ["Matches take 3.00 s, 30.0% of the run."],
        ["The matches are under “Memory”."],
        ["No frame matches. The graph has regions, kernels, copies and MPI calls."],
    ]);
    assert_eq!(seen, expected);
}

#[test]
fn a_verdict_is_found_in_the_graph_too() {
    let steps = [SEARCH, &["type", "slower"], &["texts", "tbody .name"], STATUS];
    let seen = use_diff(&[solver(0, 2.0)], &[solver(0, 3.0)], &steps);
    assert_eq!(seen, json!([["axpy"], ["Matches take 3.00 s, 30.0% of the run."]]));
}
