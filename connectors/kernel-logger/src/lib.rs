//! The kernel logger: each event as it happens, so that the end of the log locates a crash.
//!
//! The start of a kernel, fence or copy is written before it runs. Other lines are written at once
//! too, except in a burst, when they wait for the next start.

mod c_stdout;
mod lines;
mod pace;
mod regions;
mod sink;
mod stdout;

use std::sync::atomic::{AtomicU64, Ordering};

use kp_core::settings::Setting;
use kp_core::{
    Allocation, Clock, Connector, DeepCopy, Device, DualView, Ending, Fencing, Finish, Info,
    Kernel, Kind, Label, Role, Section, SectionAction, Start,
};
use lines::Lines;
use pace::Pace;
use regions::Regions;
use sink::Sink;
use stdout::Stdout;

const FILE: Setting<bool> = Setting::new(
    "KP_LOG_FILE",
    "0",
    "Log to a file for each process, HOST-PID.log or HOST-PID-rankN.log, in place of stdout.",
);
const AT_ONCE: Setting<bool> = Setting::new(
    "KP_LOG_AT_ONCE",
    "",
    "1: write every line at once, even in a burst of events. By default 1 with KP_LOG_FILE, and otherwise 0.",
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
    sink: Sink,
    clock: Clock,
    at_once: bool,
    names_devices: bool,
    /// `None` if every id is 0.
    next_id: Option<AtomicU64>,
}

struct Thread {
    lines: Lines,
    regions: Regions,
    pace: Pace,
}

kp_core::export!(Logger);

impl Logger {
    #[inline]
    fn send(&self, thread: &mut Thread, may_wait: bool) {
        self.sink.put(&thread.lines.0, may_wait);
        thread.lines.0.clear();
        if !may_wait {
            thread.pace.skip_to_now();
        }
    }

    /// For an event that cannot itself crash or hang.
    #[inline]
    fn note(&self, thread: &mut Thread, write: impl FnOnce(&mut Lines, &mut Regions)) {
        let may_wait = !self.at_once && !thread.pace.affords_write();
        write(&mut thread.lines, &mut thread.regions);
        self.send(thread, may_wait);
    }

    fn announce(&self, write: impl FnOnce(&mut Lines)) {
        let mut lines = Lines::default();
        write(&mut lines);
        self.sink.put(&lines.0, false);
    }

    #[inline]
    fn begin(&self, thread: &mut Thread, kind: Kind, label: Label, device: Device) -> u64 {
        let id = self.next_id.as_ref().map_or(0, |next| next.fetch_add(1, Ordering::Relaxed));
        thread.lines.begin(kind, device, self.names_devices, id);
        thread.regions.write_path(label, &mut thread.lines);
        self.send(thread, false);
        id
    }
}

impl Connector for Logger {
    const INFO: Info = Info {
        name: "kernel_logger",
        about: "logs each event as it happens; after a crash, the last line names the kernel.",
        role: Role::Observer,
        settings: &[FILE.about, AT_ONCE.about, DEVICE_NAMES.about, SUPPRESS_COUNTS.about],
    };

    type Thread = Thread;

    fn start(&Start { run, load_seq, .. }: &Start) -> Option<Logger> {
        let file = run.is_on(&FILE).then(|| Sink::file(run)).flatten();
        let logger = Logger {
            at_once: run.setting(&AT_ONCE).unwrap_or(file.is_some()),
            sink: file.unwrap_or_else(|| Sink::Stdout(Stdout::new(run))),
            clock: run.clock,
            names_devices: run.is_on(&DEVICE_NAMES),
            next_id: (!run.is_on(&SUPPRESS_COUNTS)).then(AtomicU64::default),
        };
        logger.announce(|lines| lines.start(load_seq, run.interface_version));
        Some(logger)
    }

    fn new_thread(&self) -> Thread {
        Thread { lines: Lines::default(), regions: Regions::default(), pace: Pace::new(self.clock) }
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
        thread.lines.begin_copy(copy);
        self.send(thread, false);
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

    fn flush(&self) {
        self.sink.flush();
    }

    fn finish(&self, finish: Finish) {
        if finish.ending == Ending::Finalized {
            self.announce(Lines::finalize);
        }
    }
}
