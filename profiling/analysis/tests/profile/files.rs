//! Old files keep opening, and damaged ones are refused.

use kp_analysis::terminal::{Options, Part, Report};
use kp_formats::kprof;
use kp_formats::upstream::json_reader;
use kp_profile::{Ending, Summary, Views};

use super::*;

/// Never rewrite this file: it stands for the profiles that users already have.
const VERSION_1: &str = include_str!("version-1.kprof");

#[test]
fn a_version_1_profile_keeps_opening() {
    let Profile { process, names, tree, memory, .. } = kprof::read(VERSION_1.as_bytes()).unwrap();
    assert_eq!((process.rank, process.ranks, process.seconds), (Some(3), Some(8), 10.5));
    assert_eq!((process.ending, process.sampled_percent), (Ending::Partial, Some(50.0)));
    assert_eq!((&process.open[0].name[..], process.high_water_kb), ("step", 20480));
    let kinds: Vec<_> = tree.iter().map(|(_, node)| node.kind.as_str()).collect();
    assert_eq!(kinds, ["region", "for", "reduce", "scan", "single", "copy", "fence", "section"]);
    let axpy = NodeId(2);
    assert_eq!(tree.path(axpy, &names), ["step", "axpy"]);
    let Stats { calls, seconds, seconds_squared, min_seconds, max_seconds, .. } = tree[axpy].stats;
    assert_eq!((calls, seconds, seconds_squared), (4, 2.0, 1.125));
    assert_eq!((min_seconds, max_seconds, tree.counter("joules", axpy)), (0.25, 0.75, 40.0));
    assert_eq!(tree[NodeId(6)].stats.bytes, 5 << 30);
    assert_eq!(memory.sites[0].full_name(&tree, &names), "step/x");
    assert_eq!((memory.spaces[0].bytes, memory.families[0].holders[0].1.count), (5 << 30, 1));
}

#[test]
fn the_identity_is_read_from_the_start_of_what_is_written() {
    let mut written = Vec::new();
    kprof::write(&mut written, &kprof::read(VERSION_1.as_bytes()).unwrap()).unwrap();
    let identity = kprof::read_identity(&written[..written.len() / 2]).unwrap();
    assert_eq!((identity.run_id.as_deref(), identity.rank), (Some("4711.0"), Some(3)));
    assert!(kprof::read_identity(&written[..100]).is_none());
}

#[test]
fn damage_is_refused_with_its_cause() {
    for (sound, damaged, cause) in [
        ("\"kprof\":1", "\"kprof\":3", "format version 3"),
        ("[1,\"for\",1,", "[2,\"for\",1,", "a parent or a name that does not exist"),
        ("[1,\"for\",1,", "[1,\"for\",99,", "a parent or a name that does not exist"),
        ("4,2.0,1.125", "4,-2.0,1.125", "impossible time"),
        ("\"seconds\":10.5", "\"seconds\":1e300", "the run time is impossible"),
        ("\"node\":1", "\"node\":99", "does not exist"),
        ("\"holders\":[[0,", "\"holders\":[[1,", "does not exist"),
    ] {
        let error = kprof::read(VERSION_1.replace(sound, damaged).as_bytes()).unwrap_err();
        assert!(error.contains(cause), "{damaged}: {error}");
    }
}

#[test]
fn a_profile_with_any_one_digit_changed_is_refused_or_reported() {
    let parts = [Part::Overview, Part::TopDown, Part::BottomUp, Part::Ranks, Part::Memory];
    let mut reported = 0;
    for (place, _) in VERSION_1.match_indices(|c: char| c.is_ascii_digit()) {
        for digits in ["0", "9", "4294967295", "18446744073709551615"] {
            let text = [&VERSION_1[..place], digits, &VERSION_1[place + 1..]].concat();
            let Ok(profile) = kprof::read(text.as_bytes()) else { continue };
            let mut summary = Summary::new(profile.clone(), Views::ALL);
            summary.merge(Summary::new(profile, Views::ALL));
            let mut report = Vec::new();
            Report::new(&summary, Options::default()).write(&mut report, &parts).unwrap();
            assert!(!String::from_utf8(report).unwrap().contains("NaN"), "{text}");
            reported += 1;
        }
    }
    assert!(reported > 500, "{reported}");
}

#[test]
fn a_stack_json_that_is_too_deep_or_out_of_order_is_refused() {
    let read = |links: Vec<(u32, u32)>| {
        let entry = |(parent, id)| {
            format!(
                r#"{{"average-time": 1, "percent": 50, "number-of-calls": 1, "name": "r",
                    "parent-id": "{parent}", "id": "{id}", "kernel-type": "region"}}"#
            )
        };
        let entries: Vec<_> = links.into_iter().map(entry).collect();
        json_reader::read(
            format!("{{\"space-time-stack-data\": [{}]}}", entries.join(",")).as_bytes(),
        )
    };
    assert_eq!(read(vec![(0, 1), (1, 2)]).unwrap().process.seconds, 2.0);
    assert!(read((0..1000).map(|id| (id, id + 1)).collect()).unwrap_err().contains("deeper"));
    assert!(read(vec![(0, 1), (3, 2), (1, 3)]).unwrap_err().contains("does not come before it"));
}
