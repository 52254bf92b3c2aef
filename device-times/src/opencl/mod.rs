//! OpenCL, which SYCL can run on. Each command's event is kept with its origin, and is asked for its
//! times once the command is over.

mod driver;
mod layer;

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Mutex;

use kp_core::os::{catch, is_forked_child};
use kp_core::{Clock, DeviceSink, Label, Operation, Origin, Queue, Run, Work, lock};

use self::driver::{DRIVER, Event, Handle, Status};
use crate::{Runtime, origin_of_this_thread};

/// With this many more events than were left at the last look, the launching thread looks itself.
const EVENTS_PER_LOOK: usize = 4096;

static STATE: Mutex<State> = Mutex::new(State {
    listener: None,
    devices: Vec::new(),
    queues: BTreeMap::new(),
    queues_made: 0,
    pending: Vec::new(),
    next_look: EVENTS_PER_LOOK,
});
/// Held while events are out of [`STATE`], so that the last look misses none.
static LOOKING: Mutex<()> = Mutex::new(());

struct State {
    listener: Option<(&'static dyn DeviceSink, Clock)>,
    devices: Vec<Handle>,
    queues: BTreeMap<Handle, Queue>,
    queues_made: u32,
    pending: Vec<Pending>,
    next_look: usize,
}

#[derive(Clone, Copy)]
enum Command {
    Kernel(Handle),
    /// With their bytes.
    Copy(usize),
    Fill(usize),
}

struct Pending {
    event: Event,
    command: Command,
    /// That of a kernel with no Kokkos label.
    name: Option<CString>,
    origin: Origin,
    queue: Queue,
    /// Our clock, just before the command was queued.
    launched_ns: u64,
}

fn new_queue(handle: Handle, device: Handle) -> Handle {
    let State { devices, queues, queues_made, .. } = &mut *lock(&STATE);
    let number = devices.iter().position(|&known| known == device).unwrap_or(devices.len());
    devices.extend((number == devices.len()).then_some(device));
    queues
        .insert(handle, Queue { back_end: "OpenCL", device: number as u32, stream: *queues_made });
    *queues_made = queues_made.wrapping_add(1);
    handle
}

/// # Safety
/// `enqueue` queues `command` and writes its event, as OpenCL does. `event` is null or writable.
unsafe fn watch(
    queue: Handle,
    command: Command,
    event: *mut Handle,
    enqueue: impl FnOnce(*mut Handle) -> Status,
) -> Status {
    let watched = || {
        let state = (!is_forked_child()).then(|| lock(&STATE))?;
        Some((state.listener?, *state.queues.get(&queue)?, DRIVER.get()?))
    };
    let Some(((sink, clock), queue, driver)) = watched() else { return enqueue(event) };
    let (origin, launched_ns, mut own) = (origin_of_this_thread(sink), clock.nanoseconds(), 0);
    let target = if event.is_null() { &raw mut own } else { event };
    let status = enqueue(target);
    if status == 0 {
        // SAFETY: the command was accepted, so its event was written and its kernel is one.
        let (event, name) = unsafe {
            let name = match command {
                Command::Kernel(kernel) if !origin.has_label() => Some(driver.name_of(kernel)),
                _ => None,
            };
            (driver.keep(*target, !event.is_null()), name)
        };
        let mut state = lock(&STATE);
        state.pending.push(Pending { event, command, name, origin, queue, launched_ns });
        if state.pending.len() >= state.next_look {
            drop(state);
            catch(|| Layer.collect(false));
        }
    }
    status
}

pub struct Layer;

impl Runtime for Layer {
    fn is_in_use(&self) -> bool {
        !lock(&STATE).queues.is_empty()
    }

    fn attach(&self, run: &'static Run, sink: &'static dyn DeviceSink) -> Result<(), String> {
        lock(&STATE).listener = Some((sink, run.clock));
        Ok(())
    }

    fn collect(&self, is_last: bool) {
        let _looking = lock(&LOOKING);
        let mut state = lock(&STATE);
        let (listener, mut pending) = (state.listener, std::mem::take(&mut state.pending));
        drop(state);
        let over: Vec<_> = pending.extract_if(.., |it| is_last || it.event.is_over()).collect();
        listener.inspect(|(sink, _)| deliver(*sink, &over));
        let mut state = lock(&STATE);
        state.next_look = 2 * pending.len() + EVENTS_PER_LOOK;
        state.pending.splice(..0, pending);
    }

    fn is_locked(&self) -> bool {
        STATE.try_lock().is_err() || LOOKING.try_lock().is_err()
    }

    fn detach(&self) {
        lock(&STATE).listener = None;
        self.collect(true);
    }
}

fn deliver(sink: &dyn DeviceSink, over: &[Pending]) {
    let timed: Vec<_> = over.iter().filter_map(|it| Some((it, it.event.times()?))).collect();
    // A command is queued after our reading, so the largest offset is the nearest to the true one.
    let mut offsets = BTreeMap::new();
    for (pending, times) in &timed {
        let offset = pending.launched_ns.wrapping_sub(times.queued).cast_signed();
        let largest = offsets.entry(pending.queue.device).or_insert(offset);
        *largest = offset.max(*largest);
    }
    let work = timed.iter().map(|(pending, times)| {
        let (operation, name, bytes) = match pending.command {
            Command::Kernel(_) => (Operation::Kernel, pending.name.as_deref().unwrap_or(c""), 0),
            Command::Copy(bytes) => (Operation::Copy, c"(copy outside deep_copy)", bytes),
            Command::Fill(bytes) => (Operation::Fill, crate::FILL, bytes),
        };
        let start_ns = times.start.saturating_add_signed(offsets[&pending.queue.device]);
        Work {
            origin: pending.origin,
            captured: Origin::default(),
            operation,
            name: Label::from(name),
            queue: pending.queue,
            start_ns,
            end_ns: start_ns.saturating_add(times.end - times.start),
            bytes: bytes as u64,
        }
    });
    sink.deliver(&work.collect::<Vec<_>>(), (over.len() - timed.len()) as u64);
}
