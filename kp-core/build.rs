//! Hashes what the compiler's own identity for this crate leaves out: the text of its sources, and
//! the compiler's flags. `src/kokkos/entry.rs` says what for.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{env, fs, io};

const SOURCES: [&str; 4] =
    ["src", "../profiling/model/src", "../profiling/formats/src", "../profiling/launch/src"];

fn hash_sources(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let mut entries = fs::read_dir(path)?.map(|e| Ok(e?.path())).collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash_sources(entry, hasher))
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for sources in SOURCES {
        println!("cargo::rerun-if-changed={sources}");
        hash_sources(Path::new(sources), &mut hasher)?;
    }
    env::var_os("CARGO_ENCODED_RUSTFLAGS").hash(&mut hasher);
    println!("cargo::rustc-env=KP_SOURCES={:016x}", hasher.finish());
    Ok(())
}
