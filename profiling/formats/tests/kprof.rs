//! Format 2 of the profile.

use std::borrow::Cow;

use kp_formats::kprof::{self, Column, Part, Row};
use kp_profile::memory::{Amount, Site};
use kp_profile::{Kind, NameId, NodeId, Process, Profile, Stats};

/// A snapshot at `seconds`. Each of `labels` is a new place under the root; a row is a place and
/// its calls.
fn part(seconds: f64, first_name: u32, labels: &[&str], rows: &[(u32, u64)]) -> String {
    let row = |&(place, calls): &(u32, u64)| Row {
        place: NodeId(place),
        stats: Stats { calls, seconds: 0.5, ..Stats::default() },
        counters: vec![calls as f64 * 10.0],
    };
    let part = Part {
        host: None,
        history: None,
        process: &Process { seconds, ..Process::default() },
        raw_names: true,
        names: labels.iter().copied().map(Cow::from),
        places: labels
            .iter()
            .zip(first_name..)
            .map(|(_, id)| (NodeId::ROOT, Kind::For, NameId(id))),
        counters: vec![Column { name: "energy".into(), unit: "J".into() }],
        rows: rows.iter().map(row),
        memory: None,
        sources: Default::default(),
    };
    let mut written = Vec::new();
    part.write(&mut written).unwrap();
    String::from_utf8(written).unwrap()
}

fn parts() -> [String; 2] {
    [part(1.0, 0, &["a", "4AxpyIdE"], &[(1, 1), (2, 2)]), part(2.0, 2, &["é"], &[(1, 5), (3, 7)])]
}

/// The run time, and each place as `NAME CALLS ENERGY`.
fn read(bytes: impl AsRef<[u8]>) -> Result<String, String> {
    let Profile { process, names, tree, .. } = kprof::read(bytes.as_ref())?;
    let places = tree.iter().map(|(id, node)| {
        format!(", {} {} {}", &names[node.name], node.stats.calls, tree.counter("energy", id))
    });
    Ok(format!("{} s{}", process.seconds, places.collect::<String>()))
}

const FIRST: &str = "1 s, a 1 10, Axpy<double> 2 20";
const BOTH: &str = "2 s, a 5 50, Axpy<double> 2 20, é 7 70";

#[test]
fn a_profile_comes_back_as_it_was_written() {
    let mut profile = Profile::default();
    profile.process.command = vec!["./app".into(), "two\nlines".into()];
    let Profile { names, tree, memory, .. } = &mut profile;
    // A name that is not raw stays as it is, however it looks.
    let name = names.intern("4AxpyIdE");
    let outer = tree.child(NodeId::ROOT, Kind::Region, names.intern("\"\\\n\u{1b}"));
    let copy = tree.child(outer, Kind::Copy, name);
    tree[copy].stats = Stats { calls: u64::MAX, bytes: u64::MAX - 1, ..Stats::one_call(0.25) };
    tree.child(outer, Kind::Folded, name);
    // A counter may be named like a statistic.
    tree.set_unit("seconds", "J");
    tree.add_to_counter("seconds", copy, -1.5);
    let live = Amount { count: 1, bytes: 5 << 30 };
    memory.add_site(Site { space: name, node: outer, name, live, ..Site::default() });

    let mut written = Vec::new();
    kprof::write(&mut written, &profile).unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&written).unwrap()["kprof"], 2);
    let back = kprof::read(&written).unwrap();
    assert!(back.tree.iter().eq(profile.tree.iter()) && back.names.iter().eq(profile.names.iter()));
    assert_eq!((back.tree.counter("seconds", copy), back.tree.unit("seconds")), (-1.5, "J"));
    assert_eq!(back.memory.sites, profile.memory.sites);
    assert_eq!(back.process.command, profile.process.command);
}

#[test]
fn a_later_part_adds_places_and_replaces_rows() {
    assert_eq!(read(&parts()[0]).unwrap(), FIRST);
    assert_eq!(read(parts().concat()).unwrap(), BOTH);
}

#[test]
fn places_with_one_path_are_added_up() {
    assert_eq!(read(part(1.0, 0, &["k", "k"], &[(1, 1), (2, 2)])).unwrap(), "1 s, k 3 30");
}

#[test]
fn a_file_cut_anywhere_gives_its_last_whole_part_or_is_refused() {
    let (first, whole) = (parts()[0].len(), parts().concat());
    for length in 0..whole.len() - 1 {
        match read(&whole.as_bytes()[..length]) {
            Ok(profile) => assert!(length >= first - 1 && profile == FIRST, "{length}: {profile}"),
            Err(error) => {
                assert!(length < first - 1 && error.contains("cut short"), "{length}: {error}")
            }
        }
    }
}

#[test]
fn a_file_that_an_editor_or_a_json_tool_has_saved_opens() {
    let whole = parts().concat();
    assert_eq!(read(format!("\u{feff}{}\r\n", whole.replace('\n', "\r\n"))).unwrap(), BOTH);
    assert_eq!(read(whole.trim_end()).unwrap(), BOTH);
    let pretty = parts().map(|it| format!("{:#}\n", it.parse::<serde_json::Value>().unwrap()));
    assert_eq!(read(pretty.concat()).unwrap(), BOTH);
}

#[test]
fn columns_are_found_by_name() {
    let text = r#"{"kprof": 2, "process": {}, "names": ["k"], "places": [[0, "for", 0]], "later": 1,
        "columns": [{"name": "energy", "unit": "J"}, {"name": "calls", "unit": "count"}],
        "rows": [[1, 2.5, 3]]}"#;
    assert_eq!(read(text).unwrap(), "0 s, k 3 2.5");
}

#[test]
fn damage_is_refused_with_its_cause() {
    for (sound, damaged, cause) in [
        ("\"kprof\":2", "\"kprof\":3", "format version 3"),
        ("\"places\"", "\"other\"", "no call tree"),
        ("[0,\"for\",2]", "[3,\"for\",2]", "a parent or a name that does not exist"),
        ("[0,\"for\",2]", "[0,\"for\",3]", "a parent or a name that does not exist"),
        ("[3,7,", "[4,7,", "row 1 has no place"),
        ("[3,7,", "[3,7.5,", "a count that is not whole"),
        ("[3,7,0.5", "[3,7,-0.5", "impossible time"),
        ("[2,2,", "[2,2,,", "not a profile"),
    ] {
        let error = read(parts().concat().replace(sound, damaged)).unwrap_err();
        assert!(error.contains(cause), "{damaged}: {error}");
    }
}
