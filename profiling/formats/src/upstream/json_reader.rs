//! Reads the timer's JSON, `kp_json_writer`'s, and the stack's `noname.json`.

use serde::Deserialize;

use super::entries::{self, Branch, Entry, kind_of};
use super::json_repair::{BARE_KEY, repaired};
use kp_profile::text::quoted;
use kp_profile::{Kind, Profile};

/// The keys of all three layouts. The timer's is `kp_json_writer`'s, nested and renamed.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", expecting = "an object")]
struct Document {
    kokkos_kernel_data: Option<Box<Document>>,
    space_time_stack_data: Option<Vec<StackEntry>>,
    total_app_time: Option<f64>,
    mpi_rank: Option<u32>,
    #[serde(default, alias = "region-perf-info")]
    region_data: Vec<FlatEntry>,
    #[serde(alias = "kernel-perf-info")]
    kernel_data: Option<Vec<FlatEntry>>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
struct FlatEntry {
    #[serde(alias = "region-name")]
    kernel_name: String,
    call_count: u64,
    total_time: f64,
    kernel_type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct StackEntry {
    #[serde(rename = "average-time")]
    seconds: f64,
    percent: f64,
    #[serde(rename = "number-of-calls")]
    calls: u64,
    name: String,
    parent_id: String,
    id: String,
    kernel_type: String,
}

/// Whether a file that starts like this is one of these. Upstream's keys have hyphens; ours none.
pub fn recognizes(start: &str) -> bool {
    let first_key = start.strip_prefix('{').and_then(|keys| keys.trim_start().strip_prefix('"'));
    start.starts_with(BARE_KEY)
        || first_key.and_then(|rest| rest.split('"').next()).is_some_and(|key| key.contains('-'))
}

/// The error says what is wrong; the caller adds the name of the file.
pub fn read(bytes: &[u8]) -> Result<Profile, String> {
    // Upstream writes a label's bytes as they are.
    let text = kp_profile::text::decode(bytes);
    let text = text.trim_start_matches('\u{feff}');
    let parsed = serde_json::from_str(text).or_else(|_| serde_json::from_str(&repaired(text)));
    let mut document: Document = parsed.map_err(|error| match error.is_eof() {
        true => "the file is empty or cut short".to_owned(),
        false => format!("not a profile: {error}"),
    })?;
    if let Some(inner) = document.kokkos_kernel_data.take() {
        document = *inner;
    }
    match document {
        Document { space_time_stack_data: Some(entries), .. } => read_tree(entries),
        Document { total_app_time: Some(seconds), kernel_data: Some(mut kernels), .. } => {
            // The timer that told its rank printed its first kernel twice until November 2020.
            if document.mpi_rank.is_some() && kernels.len() > 1 && kernels[0] == kernels[1] {
                kernels.remove(0);
            }
            read_flat(seconds, document.region_data, kernels)
        }
        _ => Err("not a profile: this JSON is neither the timer's nor the stack's".into()),
    }
}

fn read_flat(
    seconds: f64,
    regions: Vec<FlatEntry>,
    kernels: Vec<FlatEntry>,
) -> Result<Profile, String> {
    // The list decides what is a region: older timers give regions the type of a scan.
    let regions = regions.into_iter().map(|entry| (Kind::Region, entry));
    let kernels = kernels.into_iter().map(|entry| (kind_of(&entry.kernel_type), entry));
    let entry = |(kind, entry): (Kind, FlatEntry)| Entry {
        kind,
        name: entry.kernel_name,
        calls: entry.call_count,
        seconds: entry.total_time,
    };
    entries::flat(seconds, regions.chain(kernels).map(entry))
}

fn read_tree(listed: Vec<StackEntry>) -> Result<Profile, String> {
    // The root has no entry; the first entry is one of its children.
    let mut path: Vec<_> = listed.first().map(|it| it.parent_id.clone()).into_iter().collect();
    let is_ours = path == [super::stack::ROOT_ID];
    let mut branches = Vec::new();
    for StackEntry { seconds, percent, calls, name, parent_id, id, kernel_type } in listed {
        let Some(depth) = path.iter().rposition(|known| *known == parent_id) else {
            return Err(format!("the parent of {} does not come before it", quoted(&name)));
        };
        path.truncate(depth + 1);
        path.push(id);
        let entry = Entry { kind: kind_of(&kernel_type), name, calls, seconds };
        branches.push(Branch { entry, depth, percent });
    }
    entries::tree(entries::base_seconds(&branches), branches, is_ours)
}
