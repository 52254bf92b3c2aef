//! The timeline connector, for any file format.
//!
//! ```text
//! hook -> thread, shared (which track) -> source -> ring -> writer -> format -> file
//! ```
//!
//! A hook looks up its label, reads the counter and stores 16 bytes. All else waits for a drain.
#![forbid(unsafe_code)]

mod lanes;
mod polls;
mod ring;
mod shared;
mod source;
mod streams;
mod thread;
mod timebase;
mod writer;

use std::io::Write;
use std::path::Path;
use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

use kp_core::os::with_default_floats;
use kp_core::output::Stream;
use kp_core::{
    Allocation, Balance, Connector, DeepCopy, Device, DeviceWork, Fencing, Finish, Gating, Info,
    Kernel, Kind, Kinds, Label, MpiCall, Recording, Run, Section, SectionAction, Start, lock,
};
use kp_profile::text::printable;
use kp_trace::{Format, Origin};

use crate::shared::Shared;
use crate::source::Source;
use crate::streams::Streams;
use crate::thread::Thread;
use crate::writer::Writer;

/// What sets one timeline library apart from the other.
pub trait Flavour: 'static {
    const INFO: Info;

    type Format: Format;

    /// A name that the user has chosen for the file: its stem, and its ending.
    fn chosen_name(_: &Run) -> Option<(String, String)> {
        None
    }
}

pub struct Timeline<T: Flavour> {
    run: &'static Run,
    writer: &'static Mutex<Writer<T::Format>>,
    shared: Mutex<Shared<T::Format>>,
    streams: Mutex<Option<Streams<T::Format>>>,
}

fn origin(run: &Run) -> Origin {
    let process = &run.process;
    let (now, age) = (SystemTime::now(), run.clock.nanoseconds());
    let unix_ns = now.duration_since(UNIX_EPOCH).map_or(0, |time| time.as_nanos() as u64);
    let program = run.command().first().and_then(|path| Path::new(path).file_name());
    let short = |text: &str| text.chars().take(256).collect::<String>();
    Origin {
        id: process.id.clone(),
        run_id: process.run_id.as_deref().map(short),
        launch_id: process.launch_id.as_deref().map(short),
        program: short(&program.unwrap_or_default().to_string_lossy()),
        host: process.host.clone(),
        pid: process.pid,
        rank: process.rank,
        ranks: process.ranks,
        started_unix_ns: unix_ns.saturating_sub(age),
    }
}

/// What a reader must know to trust the picture.
fn declare_run<F: Format>(shared: &Shared<F>, run: &Run, gating: Gating) {
    shared.metadata("kp: command", &run.command().join(" "));
    let shows = match run.global_fences() {
        Some(false) => "launches: no fences, so a slice is not the kernel's run time",
        _ => "fenced durations, but for slices in the category launch",
    };
    shared.metadata("kp: GPU kernels", shows);
    if gating.filtered {
        shared.metadata("kp: filtered", "a filter left kernels out");
    }
    if let Some(percent) = gating.sampled_percent {
        shared.metadata("kp: sampled", &with_default_floats(|| format!("{percent:.3}% of calls")));
    }
}

impl<T: Flavour> Connector for Timeline<T> {
    const INFO: Info = T::INFO;

    /// These share the thread's track with regions. Kernels have lanes.
    const NESTED: Kinds = Kinds::NONE.with(&[Kind::Copy, Kind::Fence, Kind::Mpi]);

    const DEVICE_TIMES: bool = true;
    const MPI_CALLS: bool = true;

    const FLUSHES: bool = true;
    const CALLS_OUT: bool = false;

    type Thread = Thread<T::Format>;

    fn start(&Start { run, gating, .. }: &Start) -> Option<Self> {
        let rank = run.process.rank.map_or(String::new(), |rank| format!(".rank{rank}"));
        let (stem, ending) = match T::chosen_name(run) {
            Some((stem, ending)) if run.launch.has_several_ranks() => (stem + &rank, ending),
            Some(name) => name,
            None => (run.file_stem() + &rank, T::Format::ENDING.into()),
        };
        let (format, mut header) = (T::Format::new(&origin(run)), Vec::new());
        format.header(&mut header);
        let writer = Writer::new(format, Stream::new(run, stem, ending, header), run.clock);
        let writer = &*Box::leak(Box::new(Mutex::new(writer)));
        let shared = Shared::new(Source::new(run, writer));
        declare_run(&shared, run, gating);
        Some(Timeline { run, writer, shared: shared.into(), streams: None.into() })
    }

    fn new_thread(&self) -> Self::Thread {
        Thread::new(Source::new(self.run, self.writer))
    }

    fn leave_thread(&self, thread: &mut Self::Thread) {
        thread.write_polls();
    }

    fn reuse_thread(&self, thread: &mut Self::Thread) {
        thread.reuse();
    }

    fn fencing(&self) -> Fencing {
        Fencing::ALL
    }

    #[inline(always)]
    fn begin_kernel(&self, thread: &mut Self::Thread, kernel: &Kernel) -> u64 {
        thread.begin_kernel(kernel)
    }

    #[inline(always)]
    fn end_kernel(&self, thread: &mut Self::Thread, _: Kind, token: u64) {
        thread.end(token);
    }

    fn begin_fence(&self, thread: &mut Self::Thread, label: Label, device: Device) -> u64 {
        thread.begin_fence(label, device)
    }

    fn end_fence(&self, thread: &mut Self::Thread, token: u64) {
        thread.end(token);
    }

    fn begin_mpi(&self, thread: &mut Self::Thread, call: &'static MpiCall) -> u64 {
        thread.begin_mpi(call)
    }

    fn end_mpi(&self, thread: &mut Self::Thread, token: u64) {
        thread.end_mpi(token);
    }

    #[inline(always)]
    fn push_region(&self, thread: &mut Self::Thread, label: Label) {
        thread.push_region(label);
    }

    #[inline(always)]
    fn pop_region(&self, thread: &mut Self::Thread) {
        thread.leave();
    }

    fn begin_copy(&self, thread: &mut Self::Thread, copy: &DeepCopy) {
        thread.begin_copy(copy);
    }

    fn end_copy(&self, thread: &mut Self::Thread) {
        thread.leave();
    }

    fn backdate(&self, thread: &mut Self::Thread, ticks: u64) {
        thread.ended_at = Some(ticks);
    }

    fn recording(&self) -> Recording {
        Recording { balances: true, ..Recording::NONE }
    }

    fn balance(&self, _: &mut Self::Thread, allocation: &Allocation, balance: Balance) {
        lock(&self.shared).memory(allocation.space, balance);
    }

    fn section(&self, _: &mut Self::Thread, action: SectionAction, section: &Section) {
        lock(&self.shared).section(action, section);
    }

    fn mark(&self, thread: &mut Self::Thread, label: Label) {
        thread.mark(label);
    }

    fn metadata(&self, _: &mut Self::Thread, key: Label, value: Label) {
        lock(&self.shared).metadata(&key.text(), &value.text());
    }

    fn device_work(&self, work: &DeviceWork) {
        let new = || Streams::new(Source::new(self.run, self.writer));
        lock(&self.streams).get_or_insert_with(new).add(work);
    }

    fn flush(&self) {
        lock(self.writer).flush();
    }

    fn finish(&self, finish: Finish) {
        let launch = &self.run.launch;
        let Some(path) = lock(self.writer).finish().filter(|_| launch.is_first()) else { return };
        let shown = |path: &Path| printable(&path.to_string_lossy()).into_owned();
        finish.print(|out| {
            writeln!(out, "KokkosP: Timeline written to {}", shown(&path))?;
            let folder = path.parent().filter(|_| launch.has_several_ranks());
            folder.iter().try_for_each(|folder| {
                writeln!(out, "KokkosP: That is rank 0. For all ranks: kp merge {}", shown(folder))
            })
        });
    }
}
