//! The tracks of the devices' streams. Their work is known only once it is over, so it goes
//! straight to the writer, each slice with an arrow from the thread that launched it.

use hashbrown::HashMap;
use kp_core::{DeviceWork, Operation, Queue};
use kp_trace::{Format, Launched, TrackId};

use crate::source::{Sites, Source};
use crate::thread::describe;

/// The nodes of a graph may run side by side on one stream. Past this many, slices are moved.
const MAX_LANES: usize = 64;

pub struct Streams<F: Format> {
    source: Source<F>,
    sites: Sites,
    /// Each lane's track, and the end of its last slice.
    lanes: HashMap<Queue, Vec<(TrackId, u64)>>,
}

impl<F: Format> Streams<F> {
    pub fn new(source: Source<F>) -> Self {
        Streams { source, sites: Sites::default(), lanes: HashMap::new() }
    }

    pub fn add(&mut self, &DeviceWork { work, label, launch }: &DeviceWork) {
        let Some((track, begin_ns)) = self.claim(work.queue, work.start_ns, work.end_ns) else {
            let message =
                || "the timeline has no track to spare; further streams are left out".into();
            return self.source.run.warn("too many streams", message);
        };
        let category = match work.operation {
            Operation::Kernel => "device,kernel",
            Operation::Copy => "device,copy",
            Operation::Fill => "device,fill",
        };
        let key = (u64::from(track.0) << 2 | work.operation as u64, [label]);
        let site = self.source.site(&mut self.sites, key, || describe(track, category, label));
        let mut writer = self.source.writer();
        // The two clocks may disagree by more than a launch takes.
        let launch = launch.and_then(|(thread, ns)| {
            Some((*writer.thread_tracks.get(&thread)?, ns.min(begin_ns.saturating_sub(1))))
        });
        let bytes = (work.operation != Operation::Kernel).then_some(work.bytes);
        let end_ns = begin_ns + (work.end_ns - work.start_ns);
        writer.launched(self.source.number, site, &Launched { begin_ns, end_ns, bytes, launch });
    }

    /// The first lane that is free at `start`, and when the slice begins there.
    fn claim(&mut self, queue: Queue, start: u64, end: u64) -> Option<(TrackId, u64)> {
        let mut lanes = self.lanes.remove(&queue).unwrap_or_default();
        if lanes.len() < MAX_LANES && lanes.iter().all(|lane| lane.1 > start) {
            let Queue { back_end, device, stream } = queue;
            let track =
                self.source.spare_track(&format!("{back_end} device {device}, stream {stream}"));
            lanes.extend(track.map(|track| (track, 0)));
        }
        let lane = lanes.iter_mut().min_by_key(|lane| lane.1.max(start))?;
        let (track, begin) = (lane.0, lane.1.max(start));
        lane.1 = begin + (end - start);
        self.lanes.insert(queue, lanes);
        Some((track, begin))
    }
}
