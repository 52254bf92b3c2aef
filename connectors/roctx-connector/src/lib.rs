//! The ROCTX connector: Kokkos's labels in AMD's profilers.

mod calls;

use std::path::PathBuf;

use calls::{Calls, PUSH};
use kp_core::settings::Setting;
use kp_core::{Info, Label, Library, Role, Run};
use kp_ranges::{Ranges, Vendor};

const ROCM_PATH: Setting<PathBuf> = Setting::new(
    "ROCM_PATH",
    "/opt/rocm",
    "Where ROCm is installed; its lib folder is searched after the loader's own path.",
);

/// rocprofiler-sdk's come first: it is the ROCTX that rocprofv3 listens to.
const NAMES: [&str; 3] =
    ["librocprofiler-sdk-roctx.so.1", "librocprofiler-sdk-roctx.so.0", "libroctx64.so.4"];

struct Roctx(Calls);

kp_core::export!(Ranges<Roctx>);

impl Vendor for Roctx {
    const INFO: Info = Info {
        name: "roctx_connector",
        about: "shows kernels, regions, sections and fences in AMD's profilers.",
        role: Role::Observer,
        settings: &[ROCM_PATH.about],
    };

    fn find(run: &Run) -> Option<Roctx> {
        let folder = run.setting(&ROCM_PATH).unwrap_or_default().join("lib");
        // A loaded library wins over all others, because rocprofv3 preloads its own.
        let find = |name| Library::find(PUSH, &[name], &[PathBuf::new(), folder.clone()]).ok();
        let found =
            NAMES.into_iter().find_map(find).and_then(|library| Calls::of(&library)).map(Roctx);
        if found.is_none() {
            run.advise(format!(
                "ROCTX is off: none of {} loads from the library path or {}. Start the program \
                 with `rocprofv3 --marker-trace`, or set ROCM_PATH.",
                NAMES.join(", "),
                folder.display()
            ));
        }
        found
    }

    fn push(&self, label: Label) {
        self.0.push(label);
    }

    fn pop(&self) {
        (self.0.pop)();
    }

    fn start(&self, label: Label) -> u64 {
        self.0.start(label)
    }

    fn stop(&self, id: u64) {
        (self.0.stop)(id);
    }

    fn mark(&self, label: Label) {
        self.0.mark(label);
    }
}
