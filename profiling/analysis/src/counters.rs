//! The further columns of a table of times.

use kp_profile::{DEVICE_SECONDS, Kind, LAUNCH_SECONDS, Tree};

pub struct Counter<'a> {
    pub name: &'a str,
    /// In lower case, if it is one of the times.
    pub time_title: Option<&'static str>,
}

/// For a table of the `wanted` kinds. A time that is always 0, or always the entry's own, says
/// nothing and is left out.
pub fn shown(tree: &Tree, wanted: fn(Kind) -> bool) -> Vec<Counter<'_>> {
    let rows = || tree.iter().filter(move |(_, node)| wanted(node.kind));
    let counter = |name| {
        let time_title = match name {
            DEVICE_SECONDS => "device",
            LAUNCH_SECONDS => "launch",
            _ => return Some(Counter { name, time_title: None }),
        };
        let differs = |id, seconds: f64| (tree.counter(name, id) - seconds).abs() > seconds * 1e-9;
        let tells = rows().any(|(id, _)| differs(id, 0.0))
            && rows().any(|(id, node)| differs(id, node.stats.seconds));
        tells.then_some(Counter { name, time_title: Some(time_title) })
    };
    tree.counter_names().filter_map(counter).collect()
}
