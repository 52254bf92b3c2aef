//! The name of a deep copy: `"destination"="source" (SourceSpace->DestinationSpace)`.

use crate::memory::family_of;

pub fn name(destination: &str, source: &str, from_space: &str, to_space: &str) -> String {
    format!("\"{destination}\"=\"{source}\" ({from_space}->{to_space})")
}

/// Splits a copy's name into its Views, its source space and its destination space.
pub fn parts(name: &str) -> Option<(&str, &str, &str)> {
    let (views, route) = name.strip_suffix(')')?.rsplit_once(" (")?;
    let (from_space, to_space) = route.split_once("->")?;
    Some((views, from_space, to_space))
}

/// The name with its spaces spelled as upstream's sections are.
pub fn with_families(name: &str) -> Option<String> {
    let (views, from, to) = parts(name)?;
    Some(format!("{views} ({}->{})", family_of(from).unwrap_or(from), family_of(to).unwrap_or(to)))
}
