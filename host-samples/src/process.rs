//! The sampled threads of one run.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::AtomicU64;

use kp_core::os::thread_id;
use kp_core::os::usage::thread_ids;
use kp_core::{Clock, Place, Run, StretchLog};
use kp_profile::host::Host;
use kp_profile::text::decode;
use kp_profile::{Functions, NodeId};

use crate::activity::entry_of;
use crate::launcher::Launcher;
use crate::modules::Role;
use crate::ring::{self, PERIOD_NS, Record, Ring, Wish};
use crate::tally::Tally;
use crate::unwind::Unwinder;
use crate::worker::Worker;

/// Linux lets a user lock 516 KiB for each core.
const LAUNCHER_RING_BYTES: usize = 256 << 10;
const WORKER_RING_BYTES: usize = 64 << 10;
const MAX_WORKERS: usize = 1024;
const MAX_TOLD_FRAMES: usize = 16;

/// What the records of all threads go to.
pub struct Reader {
    pub unwinder: Unwinder,
    pub tally: Tally,
    lost: u64,
    have_threads_changed: bool,
}

impl Reader {
    pub fn take_in(&mut self, record: Record) {
        match record {
            Record::Code { start, bytes, file_offset, path } => {
                let end = start.saturating_add(bytes);
                self.unwinder.modules.add(start, end, file_offset, &decode(path));
            }
            Record::Threads => self.have_threads_changed = true,
            Record::Lost(count) => {
                (self.lost, self.have_threads_changed) = (self.lost + count, true)
            }
            _ => {}
        }
    }
}

pub struct Process {
    clock: Clock,
    /// The last instant that is known as ticks and as the time of records.
    anchor: (u64, u64),
    has_system_time: bool,
    /// The ring of the thread that has started the tools, until it asks to be followed.
    first: Option<(i32, Ring)>,
    launchers: Vec<Launcher>,
    workers: BTreeMap<i32, Worker>,
    /// The most workers of OpenMP's at one time. `None` once a thread has gone without a ring.
    helpers: Option<usize>,
    reader: Reader,
    is_stopped: bool,
}

fn anchor(clock: Clock) -> (u64, u64) {
    let attempt = |_| {
        let (before, time, after) = (clock.now(), ring::now(), clock.now());
        (after.wrapping_sub(before), (before.midpoint(after), time))
    };
    [(); 3].map(attempt).into_iter().min().unwrap_or_default().1
}

fn launcher_ring(system_time: bool) -> io::Result<Ring> {
    Ring::open(thread_id(), Wish { bytes: LAUNCHER_RING_BYTES, switches: true, system_time })
}

impl Process {
    pub fn start(run: &Run) -> io::Result<Process> {
        let open = |system_time| launcher_ring(system_time).map(|ring| (ring, system_time));
        let (ring, has_system_time) = open(true).or_else(|_| open(false))?;
        let (unwinder, tally) = (Unwinder::new(), Tally::default());
        let mut process = Process {
            clock: run.clock,
            anchor: anchor(run.clock),
            has_system_time,
            first: Some((thread_id(), ring)),
            launchers: Vec::new(),
            workers: BTreeMap::new(),
            helpers: Some(0),
            reader: Reader { unwinder, tally, lost: 0, have_threads_changed: false },
            is_stopped: false,
        };
        process.find_threads(true);
        Ok(process)
    }

    /// The calling thread is either followed already or ours.
    fn find_threads(&mut self, is_early: bool) {
        let mut threads = thread_ids();
        threads.sort_unstable();
        let is_alive = |thread: &i32| threads.binary_search(thread).is_ok();
        if !is_alive(&thread_id()) {
            return;
        }
        self.workers.retain(|thread, _| is_alive(thread));
        self.launchers.iter_mut().filter(|it| !is_alive(&it.thread)).for_each(Launcher::leave);
        let system_time = self.has_system_time;
        let wish = Wish { bytes: WORKER_RING_BYTES, switches: false, system_time };
        for &thread in &threads {
            let launches = self.launchers.iter().any(|it| it.thread == thread && it.ring.is_some());
            if thread == thread_id() || launches || self.workers.contains_key(&thread) {
                continue;
            }
            match (self.workers.len() < MAX_WORKERS).then(|| Ring::open(thread, wish)) {
                Some(Ok(ring)) => _ = self.workers.insert(thread, Worker::new(ring, is_early)),
                Some(Err(error)) if error.raw_os_error() == Some(libc::ESRCH) => {}
                _ => self.helpers = None,
            }
        }
    }

    pub fn follow(
        &mut self,
        log: &mut dyn FnMut() -> &'static StretchLog,
    ) -> Option<&'static AtomicU64> {
        let thread = thread_id();
        // A kernel's body may call hooks, and is no host code for that.
        let is_worker = self.workers.get(&thread).is_some_and(|it| it.is_openmp || it.is_early);
        if is_worker || self.is_stopped || !ring::can_share() {
            return None;
        }
        self.workers.remove(&thread);
        let first = self.first.take_if(|first| first.0 == thread).map(|first| first.1);
        let mut ring = first.or_else(|| launcher_ring(self.has_system_time).ok())?;
        // The tools' start-up is no part of the run.
        ring.read(ring.written(), |record, _| self.reader.take_in(record));
        let written = ring.share_head()?;
        self.launchers.push(Launcher::new(thread, ring, log()));
        Some(written)
    }

    fn read_rings(&mut self) {
        let reader = &mut self.reader;
        let stretches: Vec<_> = self.launchers.iter_mut().map(|it| it.collect(reader)).collect();
        let now = anchor(self.clock);
        let before = std::mem::replace(&mut self.anchor, now);
        let rate = (now.1 - before.1) as f64 / now.0.saturating_sub(before.0).max(1) as f64;
        let time =
            |ticks: u64| now.1.saturating_sub((now.0.saturating_sub(ticks) as f64 * rate) as u64);
        let calls = stretches.iter().flatten().filter(|it| it.is_kernel && !it.ticks.is_empty());
        let mut kernels: Vec<_> =
            calls.map(|it| (time(it.ticks.start)..time(it.ticks.end), it.place)).collect();
        kernels.sort_by_key(|(call, _)| call.end);
        self.workers.iter_mut().for_each(|(&thread, it)| it.collect(thread, &kernels, reader));
        let helpers = self.workers.values().filter(|worker| worker.is_openmp).count();
        self.helpers = self.helpers.map(|most| most.max(helpers));
    }

    pub fn collect(&mut self) {
        if !self.is_stopped {
            self.read_rings();
            self.launchers.iter_mut().for_each(|launcher| launcher.look(&mut self.reader));
            std::mem::take(&mut self.reader.have_threads_changed).then(|| self.find_threads(false));
        }
    }

    pub fn stop(&mut self) {
        self.read_rings();
        self.launchers.iter_mut().for_each(Launcher::end);
        (self.workers, self.first, self.is_stopped) = (BTreeMap::new(), None, true);
    }

    pub fn host(&self, id_of: &dyn Fn(Place) -> NodeId) -> Host {
        let mut host = Host {
            period_seconds: PERIOD_NS as f64 * 1e-9,
            has_system_time: self.has_system_time,
            threads: self.launchers.len() as u32,
            team: self.helpers.map_or(0, |helpers| helpers as u32 + 1),
            lost: self.reader.lost,
            ..Host::default()
        };
        let mut tally = self.reader.tally.clone();
        self.launchers.iter().for_each(|launcher| launcher.add_pending(&mut tally));
        tally.fill(&mut host, &self.reader.unwinder.modules.known, id_of);
        host
    }

    pub fn standing_stack(&self) -> Functions {
        let frames = self.launchers.iter().find_map(Launcher::standing_frames).unwrap_or_default();
        let known = &self.reader.unwinder.modules.known;
        let mut stack = Functions::default();
        // What has started the thread is of no interest.
        let end = frames
            .windows(2)
            .rposition(|pair| pair[1].role == Role::System && pair[0].role != Role::System);
        let frames = &frames
            [..end.filter(|end| frames.len() - end <= 4).map_or(frames.len(), |end| end + 1)];
        let told =
            frames.iter().skip(entry_of(frames).unwrap_or(0)).filter(|it| it.role != Role::Ours);
        for frame in told.take(MAX_TOLD_FRAMES) {
            stack.push(&known[frame.function.0 as usize], frame.offset);
        }
        stack
    }
}
