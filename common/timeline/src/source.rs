//! The recording end of a ring.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard};

use kp_core::{Clock, Label, LabelCache, Run, lock};
use kp_trace::{Description, Format, TrackId, TrackKind};

use crate::ring::{Op, Record, Ring};
use crate::writer::{SiteId, Writer};

/// Past this many tracks in a process, events share the tracks that there are.
const MAX_TRACKS: u32 = 4096;

/// A begin leaves this much room, so that the wait for the disk seldom falls inside a kernel.
const ROOM_FOR_ENDS: usize = 16;

pub type Sites<const N: usize = 1> = LabelCache<SiteId, N>;

pub struct Source<F: Format> {
    pub run: &'static Run,
    writer: &'static Mutex<Writer<F>>,
    ring: &'static Ring,
    pub number: usize,
    clock: Clock,
}

impl<F: Format> Source<F> {
    pub fn new(run: &'static Run, writer: &'static Mutex<Writer<F>>) -> Self {
        let ring = Ring::new();
        Source { run, writer, ring, number: lock(writer).add_source(ring), clock: run.clock }
    }

    /// One with a ring of its own, whose events need not be in order with this one's.
    pub fn another(&self) -> Self {
        Source::new(self.run, self.writer)
    }

    pub fn writer(&self) -> MutexGuard<'_, Writer<F>> {
        lock(self.writer)
    }

    /// A track for slices, unless there are too many.
    #[cold]
    pub fn spare_track(&self, name: &str) -> Option<TrackId> {
        let mut writer = self.writer();
        (writer.tracks < MAX_TRACKS).then(|| writer.add_track(name, TrackKind::Slices))
    }

    /// The site of the next event. `scope` must stand for all of the description but the labels.
    #[inline(always)]
    pub fn site<const N: usize>(
        &self,
        sites: &mut Sites<N>,
        (scope, labels): (u64, [Label; N]),
        describe: impl Fn() -> Description,
    ) -> SiteId {
        let mut full = false;
        let found = sites.get(scope, labels, |_| {
            let (description, mut writer) = (describe(), self.writer());
            let site = writer.add_site(&description);
            full = !writer.has_room_for_sites();
            site
        });
        let Some(&mut site) = found else { return self.passing_site(&describe()) };
        if full {
            sites.seal();
        }
        site
    }

    #[cold]
    pub fn passing_site(&self, description: &Description) -> SiteId {
        self.writer().add_passing_site(self.number, description)
    }

    #[inline(always)]
    pub fn begin(&self, site: SiteId) {
        self.make_room(ROOM_FOR_ENDS);
        self.ring.push([self.now(Op::Begin, site.0)]);
    }

    #[inline(always)]
    pub fn end(&self, track: TrackId, earlier: Option<u64>) {
        let ticks = earlier.unwrap_or_else(|| self.clock.now());
        let record = Record { op: Op::End, subject: track.0, ticks };
        self.make_room(1);
        self.ring.push([record]);
    }

    /// A slice that is over.
    pub fn slice(&self, site: SiteId, track: TrackId, ticks: Range<u64>) {
        self.make_room(2);
        self.ring.push([
            Record { op: Op::Begin, subject: site.0, ticks: ticks.start },
            Record { op: Op::End, subject: track.0, ticks: ticks.end },
        ]);
    }

    pub fn instant(&self, site: SiteId) {
        self.make_room(1);
        self.ring.push([self.now(Op::Instant, site.0)]);
    }

    #[inline]
    pub fn begin_copy(&self, site: SiteId, bytes: u64) {
        self.with_bytes(Op::Begin, site.0, bytes);
    }

    #[inline]
    pub fn counter(&self, track: TrackId, bytes: u64) {
        self.with_bytes(Op::Counter, track.0, bytes);
    }

    #[inline(always)]
    fn with_bytes(&self, op: Op, subject: u32, bytes: u64) {
        self.make_room(ROOM_FOR_ENDS);
        self.ring.push([Record { op: Op::Bytes, subject, ticks: bytes }, self.now(op, subject)]);
    }

    #[inline(always)]
    fn now(&self, op: Op, subject: u32) -> Record {
        Record { op, subject, ticks: self.clock.now() }
    }

    #[inline(always)]
    fn make_room(&self, records: usize) {
        if self.ring.room() < records {
            self.drain(records);
        }
    }

    #[cold]
    #[inline(never)]
    fn drain(&self, records: usize) {
        let mut writer = self.writer();
        // Whoever held the lock may have done the work.
        if self.ring.room() < records {
            writer.drain();
        }
    }
}
