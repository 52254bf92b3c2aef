//! From the rings to the file. Whoever finds a ring full drains them all, so a slow disk makes the
//! program wait and loses nothing.

use std::collections::VecDeque;
use std::path::PathBuf;

use hashbrown::HashMap;
use kp_core::Clock;
use kp_core::output::Stream;
use kp_trace::{Description, Format, Launched, TrackId, TrackKind};

use crate::ring::{Op, Ring};
use crate::timebase::Timebase;

/// What the lasting sites of all threads may take. Later labels are encoded at each use.
const SITE_BUDGET_BYTES: usize = 6 << 20;
const PASSING_BUDGET_BYTES: usize = 1 << 20;
/// A site's place in the tables, which grow by doubling.
const SITE_OVERHEAD_BYTES: usize = 250;

#[derive(Clone, Copy)]
pub struct SiteId(pub u32);

impl SiteId {
    /// The next site in its source's queue.
    const PASSING: SiteId = SiteId(u32::MAX);
}

pub struct Writer<F: Format> {
    format: F,
    /// `None` once the file is finished.
    stream: Option<Stream>,
    clock: Clock,
    timebase: Timebase,
    sources: Vec<Source<F>>,
    sites: Vec<(TrackId, F::Site)>,
    site_bytes: usize,
    passing_bytes: usize,
    pub tracks: u32,
    /// By [`kp_core::os::this_thread`].
    pub thread_tracks: HashMap<usize, TrackId>,
}

struct Source<F: Format> {
    ring: &'static Ring,
    unread: std::ops::Range<usize>,
    last_ns: u64,
    passing: VecDeque<(TrackId, F::Site)>,
}

#[inline(always)]
fn append<R>(stream: &mut Option<Stream>, record: impl FnOnce(&mut Vec<u8>) -> R) -> R {
    match stream {
        Some(stream) => stream.append_with(record),
        None => discard(record),
    }
}

#[cold]
#[inline(never)]
fn discard<R>(record: impl FnOnce(&mut Vec<u8>) -> R) -> R {
    record(&mut Vec::new())
}

/// The text is kept once as a label and once encoded.
fn weight(description: &Description) -> usize {
    let args: usize = description.args.iter().map(|(key, value)| key.len() + value.len()).sum();
    2 * (description.name.len() + args) + SITE_OVERHEAD_BYTES
}

impl<F: Format> Writer<F> {
    pub fn new(format: F, stream: Stream, clock: Clock) -> Self {
        let mut stream = Some(stream);
        append(&mut stream, |out| format.start(out));
        Writer {
            format,
            stream,
            clock,
            timebase: Timebase::new((clock.start_ticks(), 0)),
            sources: Vec::new(),
            sites: Vec::new(),
            site_bytes: 0,
            passing_bytes: 0,
            tracks: 0,
            thread_tracks: HashMap::new(),
        }
    }

    /// Returns the source's number.
    pub fn add_source(&mut self, ring: &'static Ring) -> usize {
        self.sources.push(Source { ring, unread: 0..0, last_ns: 0, passing: VecDeque::new() });
        self.sources.len() - 1
    }

    pub fn add_track(&mut self, name: &str, kind: TrackKind) -> TrackId {
        self.tracks += 1;
        append(&mut self.stream, |out| self.format.track(out, name, kind))
    }

    /// A track for the calling thread.
    pub fn add_thread_track(&mut self, name: &str) -> TrackId {
        let track = self.add_track(name, TrackKind::Slices);
        self.thread_tracks.insert(kp_core::os::this_thread(), track);
        track
    }

    pub fn add_site(&mut self, description: &Description) -> SiteId {
        let site = append(&mut self.stream, |out| self.format.site(out, description, true));
        self.site_bytes += weight(description);
        self.sites.push((description.track, site));
        SiteId(self.sites.len() as u32 - 1)
    }

    pub fn has_room_for_sites(&self) -> bool {
        self.site_bytes < SITE_BUDGET_BYTES
    }

    /// A site for this source's next event only.
    pub fn add_passing_site(&mut self, source: usize, description: &Description) -> SiteId {
        if self.passing_bytes > PASSING_BUDGET_BYTES {
            self.drain();
        }
        self.passing_bytes += weight(description);
        let site = append(&mut self.stream, |out| self.format.site(out, description, false));
        self.sources[source].passing.push_back((description.track, site));
        SiteId::PASSING
    }

    /// Writes a slice whose times are known already, past the rings.
    pub fn launched(&mut self, source: usize, site: SiteId, slice: &Launched) {
        let passing = self.sources[source].passing.pop_front();
        if let Some((_, site)) = self.sites.get(site.0 as usize).or(passing.as_ref()) {
            append(&mut self.stream, |out| self.format.launched(out, site, slice));
        }
    }

    pub fn drain(&mut self) {
        // The anchor must come after every event that it places.
        self.sources.iter_mut().for_each(|source| source.unread = source.ring.unread());
        self.timebase.advance(self.clock.anchor());
        (0..self.sources.len()).for_each(|source| self.drain_source(source));
        self.passing_bytes = 0;
    }

    fn drain_source(&mut self, source: usize) {
        let Writer { format, stream, timebase, sites, sources, .. } = self;
        let Source { ring, unread, last_ns, passing } = &mut sources[source];
        // With no two events at one time, no reader can put them in another order.
        let mut time = |ticks| {
            *last_ns = timebase.nanoseconds(ticks).max(*last_ns + 1);
            *last_ns
        };
        let (mut places, mut bytes) = (unread.clone(), None);
        while let Some(record) = places.next().map(|place| ring.get(place)) {
            if record.op == Op::Bytes {
                bytes = Some(record.ticks);
                continue;
            }
            let (ns, bytes, track) = (time(record.ticks), bytes.take(), TrackId(record.subject));
            append(
                stream,
                #[inline(always)]
                |out| match record.op {
                    Op::End => format.end(out, track, ns),
                    Op::Counter => format.counter(out, track, ns, bytes.unwrap_or(0)),
                    _ => {
                        let mut once = None;
                        let lasting = sites.get(record.subject as usize);
                        let site = lasting.or_else(|| Some(once.insert(passing.pop_front()?)));
                        let Some((track, site)) = site else { return };
                        match places.clone().next().map(|place| ring.get(place)) {
                            _ if record.op == Op::Instant => format.instant(out, site, ns),
                            Some(next)
                                if (next.op, next.subject, bytes) == (Op::End, track.0, None) =>
                            {
                                places.next();
                                format.whole(out, site, ns, time(next.ticks));
                            }
                            _ => format.begin(out, site, ns, bytes),
                        }
                    }
                },
            );
        }
        ring.release_up_to(unread.end);
        passing.shrink_to(16);
    }

    pub fn flush(&mut self) {
        self.drain();
        self.stream.iter_mut().for_each(Stream::flush);
    }

    /// Threads that still run may record more; none of it follows the end mark.
    pub fn finish(&mut self) -> Option<PathBuf> {
        self.drain();
        append(&mut self.stream, |out| self.format.finish(out));
        self.stream.take()?.finish().map(PathBuf::from)
    }
}
