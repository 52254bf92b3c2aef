//! One host thread: its own track, and its lanes on each execution-space instance.

use std::hash::BuildHasher;

use hashbrown::HashMap;
use kp_core::{DeepCopy, Device, Kernel, Kind, Label, MpiCall};
use kp_trace::{Description, Format, TrackId};

use crate::lanes::Lanes;
use crate::polls::Polls;
use crate::source::{Sites, Source};
use crate::writer::SiteId;

/// Past this many tracks, a new thread goes on with the track of one that has ended.
const MAX_TRACKS_FOR_NEW_THREADS: u32 = 1024;

const MAIN_THREAD: &str = "Main thread";

/// Viewers lose deeper slices, or take quadratic time over them.
const MAX_DEPTH: u64 = 200;

/// A token is an instance and a lane, or one of these.
const ON_THREAD: u64 = u64::MAX;
const AMONG_POLLS: u64 = u64::MAX - 1;

/// By [`Kind`]: on the host, on a device with fences, and on a device without.
const KERNEL_CATEGORIES: [[&str; 3]; 4] = [
    ["for", "for,fenced", "for,launch"],
    ["reduce", "reduce,fenced", "reduce,launch"],
    ["scan", "scan,fenced", "scan,launch"],
    ["single", "single,fenced", "single,launch"],
];

/// What tells apart two sites with one label on one track, beside a kernel's category.
#[derive(Clone, Copy)]
enum Use {
    Region = 12,
    Fence,
    Mark,
    Mpi,
}

pub struct Thread<F: Format> {
    source: Source<F>,
    name: String,
    track: TrackId,
    /// The spans that are open on `track`.
    depth: u64,
    sites: Sites,
    copies: Sites<2>,
    instances: Vec<Lanes>,
    /// By device id, and whether its kernels are fenced.
    instance_of: HashMap<(u32, bool), usize>,
    last_instance: Option<((u32, bool), usize)>,
    polls: Option<Polls<F>>,
    /// When the next end took place, if earlier.
    pub ended_at: Option<u64>,
}

fn own_name() -> String {
    // The link is PID/task/TID.
    let link = std::fs::read_link("/proc/thread-self").unwrap_or_default();
    match (link.iter().next(), link.file_name()) {
        (Some(pid), Some(tid)) if pid == tid => MAIN_THREAD.into(),
        (_, Some(tid)) => format!("Thread {}", tid.display()),
        _ => "Thread".into(),
    }
}

fn scope(track: TrackId, what: u64, detail: u32) -> u64 {
    u64::from(detail) << 32 | u64::from(track.0) << 4 | what
}

pub fn describe(track: TrackId, category: &'static str, label: Label) -> Description {
    Description { track, category, name: label.display_name().into(), args: Vec::new() }
}

fn describe_on(instance: String, mut description: Description) -> Description {
    description.args.push(("instance", instance));
    description
}

impl<F: Format> Thread<F> {
    pub fn new(source: Source<F>) -> Self {
        let name = own_name();
        let track = source.writer().add_thread_track(&name);
        Thread {
            source,
            name,
            track,
            depth: 0,
            sites: Sites::default(),
            copies: Sites::default(),
            instances: Vec::new(),
            instance_of: HashMap::new(),
            last_instance: None,
            polls: None,
            ended_at: None,
        }
    }

    pub fn reuse(&mut self) {
        let mut writer = self.source.writer();
        if writer.tracks < MAX_TRACKS_FOR_NEW_THREADS {
            self.name = own_name();
            (self.track, self.polls) = (writer.add_thread_track(&self.name), None);
            (self.instances, self.instance_of, self.last_instance) = Default::default();
        }
    }

    #[inline(always)]
    pub fn begin_kernel(&mut self, kernel: &Kernel) -> u64 {
        let Kernel { kind, label, device, fenced, .. } = *kernel;
        let timing = if device.is_host() { 0 } else { 2 - usize::from(fenced) };
        let row = (kind as usize).min(Kind::Single as usize);
        let describe = |track| describe(track, KERNEL_CATEGORIES[row][timing], label);
        let instance = match self.last_instance {
            Some((key, instance)) if key == (device.id(), timing == 1) => Some(instance),
            _ => self.find_instance(device, timing == 1),
        };
        let lane = instance.and_then(|at| Some((at, self.instances[at].take(&self.source)?)));
        let Some((instance, (lane, track))) = lane else {
            return self.begin_without_lane(&describe_on(device.to_string(), describe(self.track)));
        };
        let key = (scope(track, (row * 3 + timing) as u64, 0), [label]);
        self.source.begin(self.source.site(&mut self.sites, key, || describe(track)));
        (instance as u64) << 32 | lane as u64
    }

    #[inline(never)]
    fn find_instance(&mut self, device: Device, fenced: bool) -> Option<usize> {
        let key = (device.id(), fenced);
        if !self.instance_of.contains_key(&key) {
            let mut lanes = Lanes::new(match fenced {
                _ if device.is_host() && self.name == MAIN_THREAD => device.to_string(),
                // Kokkos gives all OpenMP partitions one id; their threads tell them apart.
                _ if device.is_host() => format!("{device}, {}", self.name),
                false => format!("{device} (launches)"),
                true => format!("{device} (fenced)"),
            });
            let (first, _) = lanes.take(&self.source)?;
            lanes.give_back(first);
            self.instance_of.insert(key, self.instances.len());
            self.instances.push(lanes);
        }
        let instance = self.instance_of[&key];
        self.last_instance = Some((key, instance));
        Some(instance)
    }

    #[cold]
    fn begin_without_lane(&mut self, description: &Description) -> u64 {
        self.source.run.warn("too many tracks", || {
            "the timeline has no track to spare; kernels of further instances go on their thread's"
                .into()
        });
        self.begin_other(self.source.passing_site(description))
    }

    pub fn begin_fence(&mut self, label: Label, device: Device) -> u64 {
        let key = (scope(self.track, Use::Fence as u64, device.id()), [label]);
        let site = self.source.site(&mut self.sites, key, || {
            let fence = describe(self.track, Kind::Fence.as_str(), label);
            // Kokkos leaves the device's number out of a fence's id.
            let instance = || format!("{} instance {}", device.back_end(), device.instance());
            if device.is_instance_fence() { describe_on(instance(), fence) } else { fence }
        });
        self.begin_other(site)
    }

    pub fn begin_mpi(&mut self, call: &'static MpiCall) -> u64 {
        if call.is_poll && self.polls.is_none() {
            let track = self.source.spare_track(&format!("MPI polls, {}", self.name));
            self.polls = track.map(|track| Polls::new(self.source.another(), track));
        }
        if let Some(polls) = self.polls.as_mut().filter(|_| call.is_poll) {
            polls.begin(call.name);
            return AMONG_POLLS;
        }
        let site = self.own_site(Use::Mpi, Kind::Mpi.as_str(), Label::lasting(call.name));
        self.write_polls();
        self.begin_other(site)
    }

    pub fn end_mpi(&mut self, token: u64) {
        match self.polls.as_mut().filter(|_| token == AMONG_POLLS) {
            Some(polls) => polls.end(self.ended_at.take()),
            None => self.leave(),
        }
    }

    pub fn write_polls(&mut self) {
        self.polls.iter_mut().for_each(Polls::write);
    }

    #[inline(always)]
    fn begin_other(&mut self, site: SiteId) -> u64 {
        if self.enter(site) {
            self.source.begin(site);
        }
        ON_THREAD
    }

    /// Ends a kernel or a fence.
    #[inline(always)]
    pub fn end(&mut self, token: u64) {
        match self.instances.get_mut((token >> 32) as usize) {
            Some(lanes) => {
                self.source.end(lanes.give_back(token as u32 as usize), self.ended_at.take())
            }
            None => self.leave(),
        }
    }

    #[inline(always)]
    pub fn push_region(&mut self, label: Label) {
        let site = self.own_site(Use::Region, Kind::Region.as_str(), label);
        self.begin_other(site);
    }

    pub fn begin_copy(&mut self, copy: &DeepCopy) {
        let DeepCopy { destination: to, source: from } = copy;
        let route = (to.space.bytes(), from.space.bytes(), copy.is_onto_itself());
        let spaces = self.instance_of.hasher().hash_one(route);
        let key = (scope(self.track, 0, spaces as u32), [to.label, from.label]);
        let site = self.source.site(&mut self.copies, key, || Description {
            track: self.track,
            category: Kind::Copy.as_str(),
            name: copy.name(),
            args: vec![("from", copy.origin()), ("to", to.space.name().into())],
        });
        if self.enter(site) {
            self.source.begin_copy(site, to.bytes);
        }
    }

    /// Ends the innermost span of the thread's own track.
    #[inline(always)]
    pub fn leave(&mut self) {
        let ended_at = self.ended_at.take();
        if self.depth <= MAX_DEPTH {
            self.source.end(self.track, ended_at);
        }
        self.depth -= 1;
    }

    pub fn mark(&mut self, label: Label) {
        let site = self.own_site(Use::Mark, "mark", label);
        self.source.instant(site);
    }

    #[inline(always)]
    fn own_site(&mut self, what: Use, category: &'static str, label: Label) -> SiteId {
        let key = (scope(self.track, what as u64, 0), [label]);
        self.source.site(&mut self.sites, key, || describe(self.track, category, label))
    }

    /// Returns false for a span that is too deep, which becomes a mark.
    #[inline(always)]
    fn enter(&mut self, site: SiteId) -> bool {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            self.source.run.warn("span too deep for the timeline", || {
                format!("spans more than {MAX_DEPTH} deep are shown as marks at their start")
            });
            self.source.instant(site);
        }
        self.depth <= MAX_DEPTH
    }
}

impl<F: Format> Drop for Thread<F> {
    fn drop(&mut self) {
        self.write_polls();
    }
}
