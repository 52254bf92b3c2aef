//! A stand-in for the profilers that need a GPU: one made-up process, written in any of their formats.

mod csv;
mod nsight;
mod rocpd;

use std::collections::BTreeMap;
use std::path::Path;

use rusqlite::Connection;

/// A range that has begun.
pub struct OpenRange {
    label: String,
    thread: u32,
    id: u64,
    start: u64,
}

/// A range, a mark or an API call, with its end. Each is listed when it ends.
type Ended = (OpenRange, u64);

struct Dispatch {
    name: String,
    /// The correlation id.
    id: u64,
    thread: u32,
    agent: u32,
    stream: u32,
    start: u64,
    end: u64,
    bytes: u64,
}

/// One process. Its clock advances by 100 ns with each event.
#[derive(Default)]
pub struct GpuTrace {
    pub pid: u32,
    /// The thread, GPU and stream of the events that follow.
    pub thread: u32,
    pub agent: u32,
    pub stream: u32,
    pub now: u64,
    /// Without it, a dispatch has the correlation id of the innermost range, as in rocprofv3.
    pub traces_hip: bool,
    pub traces_kernels: bool,
    /// For each, a dispatch counts its nanoseconds times this factor.
    pub counters: Vec<(&'static str, f64)>,
    last_id: u64,
    pushed: BTreeMap<u32, Vec<OpenRange>>,
    stream_free_at: BTreeMap<u32, u64>,
    markers: Vec<Ended>,
    calls: Vec<Ended>,
    kernels: Vec<Dispatch>,
    copies: Vec<Dispatch>,
}

impl GpuTrace {
    /// What the GPU calls every Kokkos kernel in these traces.
    pub const LAUNCHER: &str = "void Kokkos::Impl::hip_parallel_launch_local_memory<\
        Kokkos::Impl::ParallelFor<Functor, Kokkos::RangePolicy<Kokkos::HIP>, Kokkos::HIP> >()";

    pub fn new(pid: u32) -> GpuTrace {
        let (now, traces_hip, traces_kernels) = (1_550_151_853_000_000, true, true);
        GpuTrace {
            pid,
            thread: pid,
            agent: 4,
            stream: 1,
            now,
            traces_hip,
            traces_kernels,
            ..GpuTrace::default()
        }
    }

    /// Begins a range that need not nest, as a section or a fence does.
    pub fn start(&mut self, label: &str) -> OpenRange {
        (self.now, self.last_id) = (self.now + 100, self.last_id + 1);
        OpenRange { label: label.into(), thread: self.thread, id: self.last_id, start: self.now }
    }

    pub fn stop(&mut self, range: OpenRange) -> &mut Self {
        self.now += 100;
        self.markers.push((range, self.now));
        self
    }

    pub fn mark(&mut self, label: &str) -> &mut Self {
        let mark = self.start(label);
        self.markers.push((mark, self.now));
        self
    }

    pub fn push(&mut self, label: &str) -> &mut Self {
        let range = self.start(label);
        self.pushed.entry(self.thread).or_default().push(range);
        self
    }

    pub fn pop(&mut self) -> &mut Self {
        let range = self.pushed.get_mut(&self.thread).and_then(Vec::pop).expect("a pushed range");
        self.stop(range)
    }

    /// A Kokkos kernel with one dispatch.
    pub fn kernel(&mut self, label: &str, nanoseconds: u64) -> &mut Self {
        self.push(label).launch(Self::LAUNCHER, nanoseconds).pop()
    }

    /// The dispatch runs 5 µs later at the earliest, when its range has long closed.
    pub fn launch(&mut self, name: &str, nanoseconds: u64) -> &mut Self {
        let dispatch = self.dispatch("hipLaunchKernel", name, nanoseconds);
        self.kernels.push(dispatch);
        self
    }

    /// From the host to the device. The CSV files do not have it.
    pub fn copy(&mut self, bytes: u64, nanoseconds: u64) -> &mut Self {
        let dispatch = self.dispatch("hipMemcpyAsync", "MEMORY_COPY_HOST_TO_DEVICE", nanoseconds);
        self.copies.push(Dispatch { bytes, ..dispatch });
        self
    }

    fn dispatch(&mut self, function: &str, name: &str, nanoseconds: u64) -> Dispatch {
        let call = self.start(function);
        self.now += 100;
        let innermost = self.pushed.get(&self.thread).and_then(|ranges| ranges.last());
        let id = innermost.filter(|_| !self.traces_hip).map_or(call.id, |range| range.id);
        if self.traces_hip {
            self.calls.push((call, self.now));
        }
        let free_at = self.stream_free_at.entry(self.stream).or_default();
        let start = (self.now + 5_000).max(*free_at);
        *free_at = start + nanoseconds;
        let GpuTrace { thread, agent, stream, .. } = *self;
        Dispatch { name: name.into(), id, thread, agent, stream, start, end: *free_at, bytes: 0 }
    }
}

fn create_database(path: &Path, fill: impl FnOnce(&Connection) -> rusqlite::Result<()>) {
    let database = Connection::open(path).expect("a database");
    database.execute_batch("PRAGMA synchronous = OFF; BEGIN").expect("a transaction");
    fill(&database).and_then(|()| database.execute_batch("COMMIT")).expect("the database's rows");
}

/// Numbers texts from 1, as a table of strings does.
#[derive(Default)]
struct Numbered<'a>(BTreeMap<&'a str, i64>);

impl<'a> Numbered<'a> {
    fn id(&mut self, text: &'a str) -> i64 {
        let next = self.0.len() as i64 + 1;
        *self.0.entry(text).or_insert(next)
    }

    /// `insert` takes an id and a text.
    fn write(&self, database: &Connection, insert: &str) -> rusqlite::Result<()> {
        self.0.iter().try_for_each(|(text, id)| database.execute(insert, (id, text)).map(drop))
    }
}
