//! Reads the timer's JSON, `kp_json_writer`'s, and the stack's `noname.json`.

use hashbrown::HashMap;
use serde::Deserialize;

use kp_profile::is_duration;
use kp_profile::text::quoted;
use kp_profile::{Kind, MAX_DEPTH, NodeId, Profile, Stats, display_name};

/// The keys of all three layouts. The timer's is `kp_json_writer`'s, nested and renamed.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "an object")]
struct Document {
    kokkos_kernel_data: Option<Box<Document>>,
    space_time_stack_data: Option<Vec<StackEntry>>,
    total_app_time: Option<f64>,
    #[serde(default, alias = "region-perf-info")]
    region_data: Vec<FlatEntry>,
    #[serde(alias = "kernel-perf-info")]
    kernel_data: Option<Vec<FlatEntry>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct FlatEntry {
    kernel_name: String,
    call_count: u64,
    total_time: f64,
    kernel_type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StackEntry {
    average_time: f64,
    percent: f64,
    number_of_calls: u64,
    name: String,
    parent_id: String,
    id: String,
    kernel_type: String,
}

/// The error says what is wrong; the caller adds the name of the file.
pub fn read(bytes: &[u8]) -> Result<Profile, String> {
    let text = crate::kprof::json_text(bytes)?;
    let document: Document = serde_json::from_str(text).map_err(|error| match error.is_eof() {
        true => "the file is empty or cut short".to_owned(),
        false => format!("not a profile: {error}"),
    })?;
    let mut document = document;
    if let Some(inner) = document.kokkos_kernel_data.take() {
        document = *inner;
    }
    let profile = match document {
        Document { space_time_stack_data: Some(entries), .. } => read_tree(&entries)?,
        Document {
            total_app_time: Some(seconds), region_data, kernel_data: Some(kernels), ..
        } => read_flat(seconds, &region_data, &kernels)?,
        _ => return Err("not a profile: this JSON is neither the timer's nor the stack's".into()),
    };
    match profile.process.seconds {
        seconds if is_duration(seconds) => Ok(profile),
        seconds => Err(format!("the run time is impossible: {seconds} s")),
    }
}

/// `PARALLEL-FOR`, `PARALLEL_FOR` and `for` are one kind. Kinds that are new to us are kernels.
fn kind_of(spelling: &str) -> Kind {
    let word = spelling.trim().rsplit(['-', '_']).next().unwrap_or_default();
    let kinds = [Kind::Reduce, Kind::Scan, Kind::Single, Kind::Region, Kind::Copy];
    kinds.into_iter().find(|kind| word.eq_ignore_ascii_case(kind.as_str())).unwrap_or(Kind::For)
}

fn add(
    profile: &mut Profile,
    (parent, kind, label): (NodeId, Kind, &str),
    calls: u64,
    seconds: f64,
) -> Result<NodeId, String> {
    if !is_duration(seconds) {
        return Err(format!("{} has an impossible time: {seconds} s", quoted(label)));
    }
    let name = profile.names.intern(&display_name(label.as_bytes()));
    let id = profile.tree.child(parent, kind, name);
    profile.tree[id].stats.add(&Stats { calls, seconds, ..Stats::default() });
    Ok(id)
}

fn read_flat(
    seconds: f64,
    regions: &[FlatEntry],
    kernels: &[FlatEntry],
) -> Result<Profile, String> {
    let mut profile = Profile::default();
    profile.process.tool = kp_profile::FLAT_SOURCE.into();
    profile.process.seconds = seconds;
    // The list decides what is a region: older timers give regions the type of a scan.
    let regions = regions.iter().map(|entry| (entry, Kind::Region));
    let kernels = kernels.iter().map(|entry| (entry, kind_of(&entry.kernel_type)));
    for (entry, kind) in regions.chain(kernels) {
        let place = (NodeId::ROOT, kind, entry.kernel_name.as_str());
        add(&mut profile, place, entry.call_count, entry.total_time)?;
    }
    Ok(profile)
}

fn read_tree(entries: &[StackEntry]) -> Result<Profile, String> {
    let mut profile = Profile::default();
    profile.process.tool = kp_profile::STACK_SOURCE.into();
    // The root has no entry; the first entry is one of its children.
    let mut places = HashMap::new();
    places.extend(entries.first().map(|first| (first.parent_id.as_str(), (NodeId::ROOT, 0))));
    for entry in entries {
        let Some(&(parent, depth)) = places.get(entry.parent_id.as_str()) else {
            return Err(format!("the parent of {} does not come before it", quoted(&entry.name)));
        };
        if depth == MAX_DEPTH {
            return Err(format!("the tree is deeper than the limit of {MAX_DEPTH}"));
        }
        let place = (parent, kind_of(&entry.kernel_type), entry.name.as_str());
        let id = add(&mut profile, place, entry.number_of_calls, entry.average_time)?;
        places.insert(&entry.id, (id, depth + 1));
    }
    // Nor is the run time there. The largest share has the most digits to work it out from.
    let largest = entries.iter().max_by(|a, b| a.percent.total_cmp(&b.percent));
    let by_share = largest.filter(|entry| entry.percent > 0.0);
    let by_share = by_share.map_or(0.0, |entry| entry.average_time / entry.percent * 100.0);
    profile.process.seconds = by_share.max(profile.tree.seconds_in(Kind::is_structural));
    Ok(profile)
}
