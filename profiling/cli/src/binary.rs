//! What a program's files tell of its Kokkos, by the strings that Kokkos's start-up code holds.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Command;

use memchr::memmem;
use object::{Object, ObjectSection, ReadCache};

use crate::chain::LIST;
use crate::locate;

const CHUNK_BYTES: u64 = 1 << 20;
/// Every Kokkos holds the first. The second is its message for a failed `dlopen`.
const MARKS: [&str; 3] = ["Kokkos::initialize", "Unable to load KokkosP library", LIST];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kokkos {
    WithoutLibdl,
    /// Before 3.7.
    Old,
    Current,
}

pub fn starts_with(path: &Path, magic: &[u8]) -> io::Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(magic.len() as u64).read_to_end(&mut start)?;
    Ok(start == magic)
}

pub fn is_binary(path: &Path) -> io::Result<bool> {
    starts_with(path, b"\x7fELF")
}

/// What `ldd` says.
pub fn libraries(path: &Path) -> String {
    let ldd = |path| Command::new("ldd").arg(path).env("LC_ALL", "C").output();
    let listing = std::path::absolute(path).and_then(ldd).map(|it| [it.stdout, it.stderr].concat());
    String::from_utf8_lossy(&listing.unwrap_or_default()).into()
}

/// The file that can load tools or, if none can, the last with Kokkos in it: a program holds
/// some of the strings even when Kokkos itself is in a library.
pub fn find_kokkos(program: &Path) -> io::Result<Option<(PathBuf, Kokkos)>> {
    let linked = std::iter::once_with(|| {
        let listing = libraries(program);
        let mut paths: Vec<_> = locate::resolved_paths(&listing).map(PathBuf::from).collect();
        // A program may have gigabytes of libraries.
        paths.sort_by_key(|path| !path.to_string_lossy().contains("kokkoscore"));
        paths
    });
    let mut found = None;
    for file in [program.into()].into_iter().chain(linked.flatten()) {
        match marks_in(&file)? {
            [true, true, true] => return Ok(Some((file, Kokkos::Current))),
            [true, true, false] => return Ok(Some((file, Kokkos::Old))),
            [true, false, _] => found = Some((file, Kokkos::WithoutLibdl)),
            _ => {}
        }
    }
    Ok(found)
}

/// The offset and size of the constants, which are little beside the code and debugging data.
fn constants(file: &File) -> Option<(u64, u64)> {
    object::File::parse(&ReadCache::new(file)).ok()?.section_by_name(".rodata")?.file_range()
}

fn marks_in(path: &Path) -> io::Result<[bool; 3]> {
    let (mut file, mut window, mut found) = (File::open(path)?, Vec::new(), [false; 3]);
    let (start, bytes) = constants(&file).unwrap_or((0, u64::MAX));
    file.seek(SeekFrom::Start(start))?;
    let mut rest = file.take(bytes);
    while found != [true; 3] && (&mut rest).take(CHUNK_BYTES).read_to_end(&mut window)? > 0 {
        for (found, mark) in found.iter_mut().zip(MARKS) {
            *found = *found || memmem::find(&window, mark.as_bytes()).is_some();
        }
        // The end of the chunk stays, for a string that lies across the boundary.
        window.drain(..window.len().saturating_sub(64));
    }
    Ok(found)
}
