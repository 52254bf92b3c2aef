//! A program or a shared library, as a process had it loaded.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Module {
    pub path: String,
    /// Tells this file from a later one of the same name. Empty if nothing does.
    pub build: String,
}

impl Module {
    /// The `build` of a file with a GNU build id.
    pub fn build_from_id(id: &[u8]) -> String {
        id.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// That of a file with none.
    pub fn build_from_file(file: &Metadata) -> String {
        format!("{}-{}.{:09}", file.len(), file.mtime(), file.mtime_nsec())
    }

    pub fn file_name(&self) -> &str {
        base_name(&self.path)
    }
}

/// A path without its folder.
pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
