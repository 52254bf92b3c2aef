//! Finding our libraries, other people's libraries, and programs.

use std::env;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Context, Result};

use crate::output::shown;

/// Beside `kp` in a build; once installed, in `../lib`, `../lib64` or Debian's folder for `/usr`.
pub fn our_folders() -> Vec<PathBuf> {
    let program = env::current_exe().unwrap_or_default();
    let beside = program.parent().unwrap_or(Path::new("."));
    let prefix = beside.parent().unwrap_or(beside);
    let multiarch = format!("lib/{}-linux-gnu", env::consts::ARCH);
    vec![beside.into(), prefix.join("lib"), prefix.join("lib64"), prefix.join(multiarch)]
}

/// The path of `libkp_NAME.so`.
pub fn our_library(name: &str) -> Result<PathBuf> {
    let (folders, file) = (our_folders(), kp_launch::tools::file_name(name));
    folders.iter().map(|folder| folder.join(&file)).find(|path| path.is_file()).with_context(|| {
        let folders: Vec<_> = folders.iter().map(|folder| shown(folder)).collect();
        format!("{file} is in none of {}; build or install it beside kp", folders.join(", "))
    })
}

fn folders_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).map_or_else(Vec::new, |list| env::split_paths(&list).collect())
}

/// Where the loader would find a library of this name.
pub fn library(file: &str) -> Option<PathBuf> {
    static LOADER_CACHE: LazyLock<String> = LazyLock::new(|| {
        let listing = Command::new("/sbin/ldconfig").arg("-p").output();
        listing.map_or_else(|_| String::new(), |out| String::from_utf8_lossy(&out.stdout).into())
    });
    let mut on_path = folders_in("LD_LIBRARY_PATH").into_iter().map(|folder| folder.join(file));
    on_path.find(|path| path.is_file()).or_else(|| {
        resolved_paths(&LOADER_CACHE).find(|path| path.ends_with(file)).map(PathBuf::from)
    })
}

/// The paths in what `ldconfig -p` and `ldd` print: `NAME => PATH`, perhaps with an address.
pub fn resolved_paths(listing: &str) -> impl Iterator<Item = &Path> {
    let targets = listing.lines().filter_map(|line| Some(line.split_once(" => ")?.1));
    let paths = targets.map(|target| target.rsplit_once(" (0x").map_or(target, |(path, _)| path));
    paths.map(Path::new).filter(|path| path.is_absolute())
}

/// The same, or else in a package that Spack or a module has put on `CMAKE_PREFIX_PATH`.
pub fn packaged_library(file: &str) -> Option<PathBuf> {
    library(file).or_else(|| {
        let prefixes = folders_in("CMAKE_PREFIX_PATH").into_iter();
        let folders = prefixes.flat_map(|prefix| ["lib", "lib64"].map(|lib| prefix.join(lib)));
        folders.map(|folder| folder.join(file)).find(|path| path.is_file())
    })
}

/// Where the shell would find a program of this name.
pub fn program(name: impl AsRef<Path>) -> Option<PathBuf> {
    folders_in("PATH").into_iter().map(|folder| folder.join(&name)).find(|path| is_program(path))
}

pub fn is_program(path: &Path) -> bool {
    path.metadata().is_ok_and(|facts| facts.is_file() && facts.permissions().mode() & 0o111 != 0)
}
