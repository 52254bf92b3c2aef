//! A run's figures, as `kp export` gives them.

use std::collections::BTreeMap;
use std::path::Path;

use kp_tests::{Exec, Tool};

/// By path, then by column.
#[derive(Debug)]
pub struct Figures(pub BTreeMap<String, BTreeMap<String, String>>);

pub fn kp(arguments: &[&str], input: &Path) -> String {
    Tool::none().run(Exec::kp(arguments).arg(input)).stdout
}

impl Figures {
    /// A path is names joined by `/`.
    pub fn tree(input: &Path) -> Figures {
        Figures::read(&kp(&["export", "--format", "tree-csv"], input), "path")
    }

    pub fn flat(input: &Path) -> Figures {
        Figures::read(&kp(&["export", "--format", "csv"], input), "name")
    }

    fn read(text: &str, key: &str) -> Figures {
        let rows = csv::Reader::from_reader(text.as_bytes()).into_deserialize();
        let rows = rows.map(Result::<BTreeMap<String, String>, _>::unwrap);
        Figures(rows.map(|row| (row[key].clone(), row)).collect())
    }

    #[track_caller]
    pub fn get(&self, path: &str, column: &str) -> f64 {
        let row = self.0.get(path).unwrap_or_else(|| panic!("no {path} in {:?}", self.0.keys()));
        row.get(column).unwrap_or_else(|| panic!("no {column} in {row:?}")).parse().unwrap()
    }

    #[track_caller]
    pub fn device_ns(&self, path: &str) -> u64 {
        (self.get(path, "device_seconds") * 1e9).round() as u64
    }

    pub fn has_device_times(&self) -> bool {
        self.0.values().any(|row| row.contains_key("device_seconds"))
    }
}
