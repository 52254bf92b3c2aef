//! Each folder uses only those above it in the table at the head of `lib.rs`.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(&path) else { return vec![path] };
    entries.flat_map(|entry| sources(entry.unwrap().path())).collect()
}

#[test]
fn the_folders_depend_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let head = fs::read_to_string(root.join("lib.rs")).unwrap();
    let table = head.split("```").nth(1).unwrap().lines();
    let layers: Vec<_> = table.filter_map(|row| row.split_whitespace().nth(1)).collect();
    let mut uses = 0;
    for path in sources(root.clone()).iter().filter(|path| !path.ends_with("lib.rs")) {
        let inside = path.strip_prefix(&root).unwrap().with_extension("");
        let own = layers.iter().position(|layer| inside.starts_with(layer));
        let own = own.unwrap_or_else(|| panic!("{inside:?} is not in the table"));
        let to_root = "super::".repeat(inside.iter().filter(|&part| part != "mod").count());
        let text = fs::read_to_string(path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        // What a macro expands to is in the connector's crate.
        for line in code.filter(|it| !it.trim().starts_with("//") && !it.contains("$crate")) {
            for used in line.replace(&to_root, "crate::").split("crate::").skip(1) {
                assert!(layers[..=own].iter().any(|it| used.starts_with(it)), "{path:?}: {line}");
                uses += 1;
            }
        }
    }
    assert!(uses > 50, "{uses}");
}
