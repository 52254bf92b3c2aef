//! Libraries in one chain pass Rust values to each other, which is sound only between libraries
//! of one build. The fingerprint made here tells builds apart.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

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
    for sources in ["src", "../profiling/model/src"] {
        println!("cargo::rerun-if-changed={sources}");
        hash_sources(Path::new(sources), &mut hasher)?;
    }
    let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    Command::new(rustc).arg("--version").output()?.stdout.hash(&mut hasher);
    println!("cargo::rustc-env=KP_FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}
