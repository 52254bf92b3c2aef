//! The kernel logger: each event as it happens, so that the end of the log locates a crash.

mod lines;
mod regions;
mod sink;

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use kp_core::settings::Setting;
use kp_core::{
    Allocation, Connector, DeepCopy, Device, DualView, Ending, Fencing, Finish, Info, Kernel, Kind,
    Label, Role, Run, Section, SectionAction, Start, lock,
};
use lines::Lines;
use regions::Regions;
use sink::Sink;

const FILE: Setting<bool> = Setting::new(
    "KP_LOG_FILE",
    "0",
    "Log to a file for each process, HOST-PID.log or HOST-PID-rankN.log, in place of stdout.",
);
const DEVICE_NAMES: Setting<bool> = Setting::new(
    "KP_LOG_DEVICE_NAMES",
    "0",
    "Show a device as (Cuda Instance 1) in place of Kokkos's number for it.",
);
const SUPPRESS_COUNTS: Setting<bool> = Setting::new(
    "KOKKOS_TOOLS_LOGGER_SUPPRESS_COUNTS",
    "0",
    "Show every kernel's identifier as 0, so that two logs can be compared.",
);

struct Logger {
    run: &'static Run,
    sink: Mutex<Sink>,
    names_devices: bool,
    /// `None` if every id is 0.
    next_id: Option<AtomicU64>,
}

struct Thread {
    lines: Lines,
    regions: Regions,
}

kp_core::export!(Logger);

impl Logger {
    #[inline]
    fn note(&self, thread: &mut Thread, write: impl FnOnce(&mut Lines, &mut Regions)) {
        thread.lines.0.clear();
        write(&mut thread.lines, &mut thread.regions);
        lock(&self.sink).put(self.run, &thread.lines.0);
    }

    #[inline]
    fn begin(&self, thread: &mut Thread, kind: Kind, label: Label, device: Device) -> u64 {
        let id = self.next_id.as_ref().map_or(0, |next| next.fetch_add(1, Ordering::Relaxed));
        self.note(thread, |lines, regions| {
            lines.begin(kind, device, self.names_devices, id);
            regions.write_path(label, lines);
        });
        id
    }
}

impl Connector for Logger {
    const INFO: Info = Info {
        name: "kernel_logger",
        about: "logs each event as it happens; after a crash, the last line names the kernel.",
        role: Role::Observer,
        settings: &[FILE.about, DEVICE_NAMES.about, SUPPRESS_COUNTS.about],
    };

    type Thread = Thread;

    fn start(&Start { run, load_seq, .. }: &Start) -> Option<Logger> {
        let file = run.is_on(&FILE).then(|| Sink::file(run)).flatten();
        let logger = Logger {
            run,
            sink: file.unwrap_or(Sink::STDOUT).into(),
            names_devices: run.is_on(&DEVICE_NAMES),
            next_id: (!run.is_on(&SUPPRESS_COUNTS)).then(AtomicU64::default),
        };
        logger.note(&mut logger.new_thread(), |lines, _| {
            lines.start(load_seq, run.interface_version)
        });
        Some(logger)
    }

    fn new_thread(&self) -> Thread {
        Thread { lines: Lines::default(), regions: Regions::default() }
    }

    /// A GPU kernel's fault surfaces at the next fence, which must come before "completed".
    fn fencing(&self) -> Fencing {
        Fencing::KERNELS
    }

    fn begin_kernel(&self, thread: &mut Thread, kernel: &Kernel) -> u64 {
        self.begin(thread, kernel.kind, kernel.label, kernel.device)
    }

    fn end_kernel(&self, thread: &mut Thread, kind: Kind, id: u64) {
        self.note(thread, |lines, _| lines.end(kind, id));
    }

    fn begin_fence(&self, thread: &mut Thread, label: Label, device: Device) -> u64 {
        self.begin(thread, Kind::Fence, label, device)
    }

    fn end_fence(&self, thread: &mut Thread, id: u64) {
        self.end_kernel(thread, Kind::Fence, id);
    }

    fn push_region(&self, thread: &mut Thread, label: Label) {
        self.note(thread, |lines, regions| regions.push(label, lines));
    }

    fn pop_region(&self, thread: &mut Thread) {
        self.note(thread, |lines, regions| regions.pop(lines));
    }

    fn begin_copy(&self, thread: &mut Thread, copy: &DeepCopy) {
        self.note(thread, |lines, _| lines.begin_copy(copy));
    }

    fn end_copy(&self, thread: &mut Thread) {
        self.note(thread, |lines, _| lines.end_copy());
    }

    fn allocate(&self, thread: &mut Thread, allocation: &Allocation) {
        self.note(thread, |lines, _| lines.memory("Allocate", allocation));
    }

    fn deallocate(&self, thread: &mut Thread, allocation: &Allocation) {
        self.note(thread, |lines, _| lines.memory("Deallocate", allocation));
    }

    fn section(&self, thread: &mut Thread, action: SectionAction, section: &Section) {
        self.note(thread, |lines, _| lines.section(action, section));
    }

    fn mark(&self, thread: &mut Thread, label: Label) {
        self.note(thread, |lines, _| lines.mark(label));
    }

    fn dual_view(&self, thread: &mut Thread, view: &DualView) {
        self.note(thread, |lines, _| lines.dual_view(view));
    }

    fn metadata(&self, thread: &mut Thread, key: Label, value: Label) {
        self.note(thread, |lines, _| lines.metadata(key, value));
    }

    fn finish(&self, finish: Finish) {
        if finish.ending == Ending::Finalized {
            self.note(&mut self.new_thread(), |lines, _| lines.finalize());
        }
        lock(&self.sink).close();
    }
}
