//! Shared libraries found at run time. None is ever unloaded.
#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use libloading::os::unix;

pub struct Library {
    library: ManuallyDrop<unix::Library>,
    handle: usize,
}

impl Library {
    /// Opens a library privately, running its constructors. The error is the loader's.
    pub fn open(name: impl AsRef<OsStr>) -> Result<Library, String> {
        if is_cut_off(name.as_ref()) {
            return Err("the file is cut off, as by a copy that did not finish".into());
        }
        Library::open_with(name.as_ref(), libc::RTLD_NOW)
    }

    /// The library of this name, if the process has loaded it already.
    pub fn already_open(name: impl AsRef<OsStr>) -> Option<Library> {
        Library::open_with(name.as_ref(), libc::RTLD_LAZY | libc::RTLD_NOLOAD).ok()
    }

    fn open_with(name: &OsStr, flags: c_int) -> Result<Library, String> {
        // SAFETY: the user or the vendor's documentation named this library as one to run here.
        match unsafe { unix::Library::open(Some(name), flags | libc::RTLD_NODELETE) } {
            Ok(library) => Ok(Library::keep(library)),
            Err(error) => Err(error.source().unwrap_or(&error).to_string()),
        }
    }

    fn keep(library: unix::Library) -> Library {
        let handle = library.into_raw();
        // SAFETY: the handle was just taken from a library.
        let library = ManuallyDrop::new(unsafe { unix::Library::from_raw(handle) });
        Library { library, handle: handle as usize }
    }

    /// The same for every path that leads to one file.
    pub fn identity(&self) -> String {
        self.handle.to_string()
    }

    /// Where the process already has `symbol`: in its global scope, or in a library that was
    /// loaded privately, as Python loads its modules.
    pub fn loaded_with(symbol: &str) -> Option<Library> {
        let global = Library::keep(unix::Library::this());
        let has_symbol = |library: &Library| library.address(symbol).is_some();
        if has_symbol(&global) {
            return Some(global);
        }
        loaded_paths().into_iter().filter_map(Library::already_open).find(has_symbol)
    }

    /// A vendor's library: the one with `symbol` that is loaded, or else the first of `names` that
    /// has it, folder by folder. An empty folder stands for the loader's path. The error says
    /// what is wrong with the first.
    pub fn find(symbol: &str, names: &[&str], folders: &[PathBuf]) -> Result<Library, String> {
        let open = |path: PathBuf| {
            let library = Library::open(&path)?;
            let too_old = || format!("{} is too old, as it lacks {symbol}", path.display());
            library.address(symbol).ok_or_else(too_old).map(|_| library)
        };
        let paths = folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name)));
        let mut tries = Library::loaded_with(symbol).map(Ok).into_iter().chain(paths.map(open));
        let first = tries.next().ok_or("it has no name")?;
        first.or_else(|fault| tries.find_map(Result::ok).ok_or(fault))
    }

    pub fn address(&self, name: &str) -> Option<usize> {
        // SAFETY: any symbol has an address.
        unsafe { self.symbol::<*const c_void>(name) }.map(|pointer| pointer as usize)
    }

    /// # Safety
    /// `T` is the type of the function, or a pointer to the variable, that has this name.
    pub unsafe fn symbol<T: Copy>(&self, name: &str) -> Option<T> {
        // SAFETY: as the caller promises; the library stays loaded, so the copy stays valid.
        unsafe { self.library.get::<T>(name.as_bytes()) }.ok().map(|symbol| *symbol)
    }
}

/// The loader maps a file without a look at its size, and then dies of SIGBUS.
fn is_cut_off(name: &OsStr) -> bool {
    fn read<T>(file: &File, at: u64) -> Option<T> {
        let mut bytes = vec![0; size_of::<T>()];
        file.read_exact_at(&mut bytes, at).ok()?;
        // SAFETY: any bytes are a valid header of either kind.
        Some(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
    }
    let check = || {
        let folders = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let file = match name.as_bytes().contains(&b'/') {
            true => File::open(name).ok()?,
            false => {
                std::env::split_paths(&folders).find_map(|it| File::open(it.join(name)).ok())?
            }
        };
        let length = file.metadata().ok()?.len();
        let header = read::<libc::Elf64_Ehdr>(&file, 0)
            .filter(|it| it.e_ident.starts_with(b"\x7fELF\x02"))?;
        let places = (0..header.e_phnum.into()).map(|it: u64| it * u64::from(header.e_phentsize));
        let mut segments = places.map_while(|at| read(&file, header.e_phoff.saturating_add(at)));
        Some(segments.any(|it: libc::Elf64_Phdr| it.p_offset.saturating_add(it.p_filesz) > length))
    };
    check() == Some(true)
}

/// How often a library has come to the process, and how often one has left.
#[derive(Default)]
pub struct LoaderCounts {
    pub loads: u64,
    pub unloads: u64,
}

pub fn loader_counts() -> LoaderCounts {
    unsafe extern "C" fn first(
        info: *mut libc::dl_phdr_info,
        _: usize,
        counts: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid entry, and `counts` is the one below.
        unsafe {
            *counts.cast() = LoaderCounts { loads: (*info).dlpi_adds, unloads: (*info).dlpi_subs }
        };
        // Every entry holds the same counts.
        1
    }
    let mut counts = LoaderCounts::default();
    // SAFETY: the callback matches the pointer that it is given.
    unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut counts).cast()) };
    counts
}

/// Visits the program, and each library that it has loaded. Meanwhile none comes or goes.
pub fn each_loaded(mut visit: &mut dyn FnMut(&libc::dl_phdr_info)) {
    unsafe extern "C" fn call(
        info: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid entry, and `visit` is the one below.
        unsafe { (*visit.cast::<&mut dyn FnMut(&libc::dl_phdr_info)>())(&*info) };
        0
    }
    // SAFETY: the callback matches the pointer that it is given.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}

pub(super) fn loaded_paths() -> Vec<PathBuf> {
    let mut paths = Vec::new();
    // SAFETY: the loader's names are C strings.
    each_loaded(&mut |loaded| paths.extend(unsafe { path_from(loaded.dlpi_name) }));
    paths
}

/// The most that each thread needs for the thread-local data of all that is loaded.
pub(super) fn thread_local_bytes() -> usize {
    let mut bytes = 0;
    each_loaded(&mut |loaded| {
        // SAFETY: the loader keeps that many headers there.
        let segments =
            unsafe { std::slice::from_raw_parts(loaded.dlpi_phdr, loaded.dlpi_phnum.into()) };
        let data = segments.iter().filter(|segment| segment.p_type == libc::PT_TLS);
        bytes += data.map(|segment| segment.p_memsz + segment.p_align).sum::<u64>();
    });
    bytes as usize
}

/// # Safety
/// `name` is null or a C string.
unsafe fn path_from(name: *const libc::c_char) -> Option<PathBuf> {
    // SAFETY: as the caller promises.
    let bytes = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) }.to_bytes())?;
    (!bytes.is_empty()).then(|| OsStr::from_bytes(bytes).into())
}

/// The file that holds the code or data at `address`.
pub fn path_of(address: usize) -> Option<PathBuf> {
    // SAFETY: all zeros is a valid `Dl_info`, which the call leaves alone or fills in.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const c_void, &mut info);
        path_from(info.dli_fname)
    }
}

/// As it was opened: a link keeps its own name.
pub fn this_library_path() -> Option<PathBuf> {
    path_of(this_library_path as fn() -> _ as usize)
}

/// Kokkos or Python may unload us while our thread and our exit handlers still need the code.
pub fn pin_this_library() {
    this_library_path().and_then(Library::already_open);
}
