//! Sorting, long names and long tables.

use super::*;

#[test]
fn a_click_on_a_heading_sorts_by_value_and_another_reverses() {
    let seen = use_report(
        &[solver(0, 3.0)],
        &[
            NAMES,
            &["texts", "tbody tr:first-child td"],
            &["click", "th button >> Calls"],
            NAMES,
            &["click", "th button >> Calls"],
            NAMES,
            &["click", "th button >> Name"],
            &["click", "th button >> Name"],
            NAMES,
            &["click", ".tabs button >> Regions"],
            NAMES,
        ],
    );
    let expected = json!([
        ["axpy", "compact", "dot"],
        ["axpy", "for", "3.00 s", "30.0%", "20", "150 ms", "150 ms"],
        ["dot", "compact", "axpy"],
        ["axpy", "compact", "dot"],
        ["dot", "compact", "axpy"],
        ["step", "solve"],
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
    let (first, status) = (&["texts", "tbody tr:first-child .name"][..], &["texts", ".status"][..]);
    let seen = use_report(
        &[run],
        &[
            first,
            status,
            &["click", "button >> Show more"],
            status,
            &["click", "th button >> Calls"],
            first,
            SEARCH,
            &["type", "k12345"],
            NAMES,
        ],
    );
    let expected = json!([["k1"], ["12 of 20,000"], ["212 of 20,000"], ["k20000"], ["k12345"]]);
    assert_eq!(seen, expected);
}

fn with_long_names() -> MadeUp {
    let mut run = MadeUp::rank(0, 9.0);
    run.add(NodeId::ROOT, Kind::For, &long_name("Left"), 1, 2.0);
    run.add(NodeId::ROOT, Kind::For, &long_name("Right"), 1, 1.0);
    run
}

#[test]
fn a_long_name_opens_and_a_triple_click_selects_all_of_it() {
    let seen = use_report(
        &[with_long_names()],
        &[
            NAMES,
            &["click", "tbody .name"],
            &["click", "tbody .name", "3"],
            &["click", "tbody .whole", "3"],
            &["selection"],
            &["click", ".opener"],
            &["texts", "tbody .whole"],
        ],
    );
    let short = |row: usize| seen[0][row].as_str().unwrap();
    assert!(
        short(0).len() < 100 && short(0).contains("Left") && short(1).contains("Right"),
        "{seen}"
    );
    assert_eq!([&seen[1], &seen[2]], [&json!(long_name("Left")), &json!([])]);
}

#[test]
fn the_keyboard_opens_a_long_name_and_copies_it() {
    let (tab, enter) = (&["press", "Tab"][..], &["press", "Enter"][..]);
    let seen = use_report(
        &[with_long_names()],
        &[
            &["tab", ".opener"],
            tab,
            enter,
            tab,
            enter,
            &["until", "Copied"],
            &["press", "/"],
            &["press", "Control+v"],
            &["search"],
        ],
    );
    assert_eq!(seen, json!([long_name("Right")]));
}

#[test]
fn the_keyboard_sorts_and_goes_on_at_the_first_new_row() {
    let mut run = MadeUp::rank(0, 300.0);
    for number in 1..=20 {
        run.add(NodeId::ROOT, Kind::For, &format!("k{number}"), 1, number as f64);
    }
    let (enter, focused) = (&["press", "Enter"][..], &["focused"][..]);
    let seen = use_report(
        &[run],
        &[&["tab", "th button"], enter, focused, &["tab", "#time .footer button"], enter, focused],
    );
    assert_eq!(seen, json!(["Name", "All of k13"]));
}
