//! The names of runs and processes that nothing else has named.

use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use std::time::SystemTime;

/// Twelve random hexadecimal digits.
pub fn random() -> String {
    format!("{:012x}", RandomState::new().hash_one((SystemTime::now(), std::process::id())) >> 16)
}

/// It starts with a tag of its run, so that `kp run` need not open the profiles of all the other
/// tasks of a job array.
pub fn new_process_id(run_id: Option<&str>) -> String {
    run_tag(run_id.unwrap_or_default()) + &random()
}

pub fn run_tag(run_id: &str) -> String {
    format!("{:04x}", digest(run_id) as u16)
}

/// The same in every process of one build.
pub(crate) fn digest(text: &str) -> u32 {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    hasher.finish() as u32
}

/// The name as one part of a file's path.
pub fn as_file_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_")
}
