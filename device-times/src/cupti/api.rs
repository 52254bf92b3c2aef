//! Finds CUPTI, and calls it. The values here are the same from CUDA 11.8 to 13.

use std::ffi::{CStr, c_char, c_void};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use kp_core::os::path_of;
use kp_core::settings::CUPTI_LIBRARY as LIBRARY;
use kp_core::{Library, Run};

pub const DRIVER_LIBRARY: &str = "libcuda.so.1";

/// By the major version of CUDA, newest first.
const NAMES: [(i32, &str); 3] =
    [(13, "libcupti.so.13"), (12, "libcupti.so.12"), (11, "libcupti.so.11.8")];
/// What `cuptiGetVersion` gives for those. Others may lay their records out differently.
const KNOWN_VERSIONS: std::ops::Range<u32> = 18..140_000;
const TOOLKIT_VARIABLES: [&str; 4] = ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDATOOLKIT_HOME"];

pub const ANOTHER_PROFILER: &str = "another profiler or a debugger is attached to CUDA";

type Status = u32;
pub type Callback = unsafe extern "C" fn(*mut c_void, u32, u32, *const c_void);
pub type Request = unsafe extern "C" fn(*mut *mut u8, *mut usize, *mut usize);
pub type Complete = unsafe extern "C" fn(*mut c_void, u32, *mut u8, usize, usize);

macro_rules! functions {
    ($($field:ident = $symbol:literal ($($type:ty),*);)*) => {
        pub struct Api {
            $(pub $field: unsafe extern "C" fn($($type),*) -> Status,)*
        }

        impl Api {
            fn of(library: &Library) -> Result<Api, String> {
                let lacks = |symbol| format!("this CUPTI lacks {symbol}");
                // SAFETY: these are the signatures of NVIDIA's headers.
                unsafe { Ok(Api { $($field: library.symbol($symbol).ok_or_else(|| lacks($symbol))?,)* }) }
            }
        }
    };
}

functions! {
    version = "cuptiGetVersion" (*mut u32);
    result_string = "cuptiGetResultString" (Status, *mut *const c_char);
    subscribe = "cuptiSubscribe" (*mut usize, Callback, *mut c_void);
    callback_name = "cuptiGetCallbackName" (u32, u32, *mut *const c_char);
    enable_callback = "cuptiEnableCallback" (u32, usize, u32, u32);
    graph_node_id = "cuptiGetGraphNodeId" (usize, *mut u64);
    register_buffers = "cuptiActivityRegisterCallbacks" (Request, Complete);
    enable = "cuptiActivityEnable" (u32);
    disable = "cuptiActivityDisable" (u32);
    next_record = "cuptiActivityGetNextRecord" (*mut u8, usize, *mut *const u8);
    flush = "cuptiActivityFlushAll" (u32);
    dropped = "cuptiActivityGetNumDroppedRecords" (*mut c_void, u32, *mut usize);
}

/// The major version that one of CUDA's `GetVersion` functions gives.
fn major_version(library: &Library, function: &str) -> Option<i32> {
    let mut version = 0;
    // SAFETY: both functions take a pointer to an int, and start nothing.
    let status = unsafe {
        library.symbol::<unsafe extern "C" fn(*mut i32) -> Status>(function)?(&mut version)
    };
    (status == 0).then_some(version / 1000)
}

/// Beside the runtime, where a toolkit or Python's wheels have it; then wherever a toolkit may be.
fn folders(runtime: Option<PathBuf>) -> Vec<PathBuf> {
    let beside = runtime.as_deref().and_then(|path| path.parent()).into_iter().flat_map(|folder| {
        [".", "../extras/CUPTI/lib64", "../../../extras/CUPTI/lib64", "../../cuda_cupti/lib"]
            .map(|way| folder.join(way))
    });
    let in_toolkit = |home: PathBuf| ["extras/CUPTI/lib64", "lib64", "lib"].map(|it| home.join(it));
    let homes = TOOLKIT_VARIABLES.iter().filter_map(std::env::var_os).filter(|it| !it.is_empty());
    let named = homes.map(PathBuf::from).flat_map(in_toolkit);
    beside
        .chain(named)
        .chain([PathBuf::new()])
        .chain(in_toolkit("/usr/local/cuda".into()))
        .collect()
}

fn find(run: &Run) -> Result<Library, String> {
    const SYMBOL: &str = "cuptiSubscribe";
    const RUNTIME_SYMBOL: &str = "cudaRuntimeGetVersion";
    if let Some(path) = run.setting(&LIBRARY) {
        let open = || Library::open(path).map_err(|why| format!("{}: {why}", LIBRARY.about.name));
        return Library::loaded_with(SYMBOL).map_or_else(open, Ok);
    }
    let driver = Library::already_open(DRIVER_LIBRARY);
    let newest = driver.and_then(|driver| major_version(&driver, "cuDriverGetVersion"));
    let runtime = Library::loaded_with(RUNTIME_SYMBOL);
    let preferred = runtime.as_ref().and_then(|runtime| major_version(runtime, RUNTIME_SYMBOL));
    let mut names = NAMES.to_vec();
    names.retain(|&(major, _)| newest.is_none_or(|newest| major <= newest));
    names.sort_by_key(|&(major, _)| Some(major) != preferred);
    let names: Vec<_> = names.into_iter().map(|(_, name)| name).collect();
    let best = names.first().ok_or("the driver is older than CUDA 11.8")?;
    let runtime_path = runtime.and_then(|runtime| path_of(runtime.address(RUNTIME_SYMBOL)?));
    Library::find(SYMBOL, &names, &folders(runtime_path))
        .map_err(|_| format!("{best} was not found; set CUDA_HOME or {}", LIBRARY.about.name))
}

impl Api {
    /// The driver must be loaded: without it some versions crash in their first call.
    pub fn load(run: &Run) -> Result<Api, String> {
        let (api, mut version) = (Api::of(&find(run)?)?, 0);
        // SAFETY: the place is writable.
        api.check("cuptiGetVersion", unsafe { (api.version)(&mut version) })?;
        match KNOWN_VERSIONS.contains(&version) {
            true => Ok(api),
            false => Err(format!("CUPTI version {version} is not one of CUDA 11.8 to 13")),
        }
    }

    pub fn check(&self, call: &str, status: Status) -> Result<(), String> {
        match status {
            0 => Ok(()),
            39 => Err(ANOTHER_PROFILER.into()),
            15 => Err("this CUPTI does not suit the driver, or there is no GPU".into()),
            _ => {
                // SAFETY: the function writes a lasting string, or nothing.
                let name = unsafe { text(|name| (self.result_string)(status, name)) };
                Err(format!("{call} failed with error {status} ({})", name.unwrap_or("unknown")))
            }
        }
    }

    pub fn name_of_callback(&self, domain: u32, id: u32) -> Option<&'static str> {
        // SAFETY: as above.
        unsafe { text(|name| (self.callback_name)(domain, id, name)) }
    }

    /// # Safety
    /// The bytes are a buffer that CUPTI has completed. Only CUPTI knows the size of a record.
    pub unsafe fn records(&self, buffer: *mut u8, valid: usize) -> impl Iterator<Item = *const u8> {
        let mut record = null();
        // SAFETY: as the caller promises. Any error ends the buffer.
        let next = move || unsafe {
            ((self.next_record)(buffer, valid, &mut record) == 0).then_some(record)
        };
        std::iter::from_fn(next).fuse()
    }

    /// Since the last call.
    pub fn dropped_records(&self) -> u64 {
        let mut count = 0;
        // SAFETY: the place is writable.
        unsafe { (self.dropped)(null_mut(), 0, &mut count) };
        count as u64
    }
}

/// # Safety
/// `get` leaves the pointer null, or sets it to a lasting C string.
unsafe fn text(get: impl FnOnce(*mut *const c_char) -> Status) -> Option<&'static str> {
    let mut pointer = null();
    let is_set = get(&mut pointer) == 0 && !pointer.is_null();
    // SAFETY: as the caller promises.
    is_set.then(|| unsafe { CStr::from_ptr(pointer) })?.to_str().ok()
}
