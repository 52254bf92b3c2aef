//! Perfetto's protobuf format.
//!
//! Each track is a packet sequence of its own, so an event holds only its sequence's id, the time
//! since the track's last event, and the numbers of its interned name and category. Times add up
//! to Unix time, and uuids come from the process's id: a merge changes only sequence ids.

mod read;
mod schema;
mod wire;

use std::ops::Range;

use self::schema::{PACKET, annotation, clock, defaults, descriptor, event, interned, packet};
use self::wire::Put;
use crate::{Description, Format, LAUNCH, Launched, Origin, TrackId, TrackKind, bounded};

/// The ids that take three bytes. Each packet starts with one, which a merge replaces in place.
const SEQUENCES: Range<u32> = 1 << 14..1 << 21;

/// The sequence of the packets that belong to no track.
const PROCESS: TrackId = TrackId(0);

pub struct Perfetto {
    origin: Origin,
    tracks: Vec<Track>,
    next_arrow: u64,
}

#[derive(Default)]
struct Track {
    last_unix_ns: u64,
    /// The packet that ends a slice, but for its time.
    end: Vec<u8>,
    names: u64,
    categories: Vec<&'static str>,
}

pub struct Site {
    track: TrackId,
    /// The packet that begins a slice, but for its time.
    begin: Box<[u8]>,
    fields_length: usize,
}

impl Site {
    /// Its fields of a `TrackEvent`, with which that packet ends.
    fn fields(&self) -> &[u8] {
        &self.begin[self.begin.len() - self.fields_length..]
    }

    fn put(&self, out: &mut Vec<u8>, bytes: Option<u64>) {
        out.extend(self.fields());
        if let Some(bytes) = bytes {
            out.message(event::ANNOTATION, |out| {
                out.text(annotation::NAME, "bytes");
                out.number(annotation::UINT, bytes);
            });
        }
    }
}

/// The field that starts each packet.
#[inline(always)]
fn sequence_field(id: u32) -> [u8; 4] {
    [(packet::SEQUENCE_ID << 3) as u8, id as u8 | 0x80, (id >> 7) as u8 | 0x80, (id >> 14) as u8]
}

fn put_packet(out: &mut Vec<u8>, track: TrackId, body: impl FnOnce(&mut Vec<u8>)) {
    out.message(PACKET, |out| {
        out.extend_from_slice(&sequence_field(SEQUENCES.start + track.0));
        body(out);
    });
}

/// The inside of an event's packet, but for its time.
fn put_event(out: &mut Vec<u8>, track: TrackId, kind: u64, fields: impl FnOnce(&mut Vec<u8>)) {
    out.extend_from_slice(&sequence_field(SEQUENCES.start + track.0));
    out.number(packet::SEQUENCE_FLAGS, packet::NEEDS_STATE);
    out.message(packet::TRACK_EVENT, |out| {
        out.number(event::TYPE, kind);
        fields(out);
    });
}

fn put_clock(out: &mut Vec<u8>, id: u64) {
    out.message(clock::CLOCKS, |out| {
        out.number(clock::ID, id);
        out.number(clock::TIMESTAMP, 0u8);
        out.number(clock::IS_INCREMENTAL, id == clock::OF_SEQUENCE);
    });
}

/// What every file starts with: its times are Unix times.
fn put_preamble(out: &mut Vec<u8>) {
    put_packet(out, PROCESS, |out| {
        out.message(packet::CLOCK_SNAPSHOT, |out| {
            put_clock(out, clock::REALTIME);
            out.number(clock::PRIMARY, clock::REALTIME);
        });
    });
}

fn put_process(out: &mut Vec<u8>, origin: &Origin, pid: u32) {
    put_packet(out, PROCESS, |out| {
        out.message(packet::TRACK_DESCRIPTOR, |out| {
            out.number(descriptor::UUID, uuid(origin, PROCESS));
            out.message(descriptor::PROCESS, |out| {
                out.number(descriptor::PID, pid);
                out.text(descriptor::PROCESS_NAME, &origin.title());
            });
            out.text(descriptor::DESCRIPTION, &origin.json());
        });
    });
}

fn put_start_mark(out: &mut Vec<u8>) {
    put_packet(out, PROCESS, |out| out.number(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED));
}

fn put_end_mark(out: &mut Vec<u8>) {
    put_packet(out, PROCESS, |_| {});
}

fn put_interned(out: &mut Vec<u8>, table: u64, iid: u64, text: &str) {
    out.message(table, |out| {
        out.number(interned::IID, iid);
        out.text(interned::NAME, text);
    });
}

fn uuid(origin: &Origin, track: TrackId) -> u64 {
    (origin.number() << 16).wrapping_add(track.0.into())
}

impl Perfetto {
    /// `event` writes what [`put_event`] does.
    #[inline(always)]
    fn put_timed(
        &mut self,
        out: &mut Vec<u8>,
        (track, ns): (TrackId, u64),
        event: impl FnOnce(&mut Vec<u8>, &Track),
    ) {
        let (track, unix_ns) =
            (&mut self.tracks[track.0 as usize], self.origin.started_unix_ns + ns);
        let last = std::mem::replace(&mut track.last_unix_ns, unix_ns);
        out.message(
            PACKET,
            #[inline(always)]
            |out| {
                event(out, track);
                out.number(packet::TIMESTAMP, unix_ns.saturating_sub(last));
            },
        );
    }

    /// For the events that are not encoded beforehand.
    fn event(
        &mut self,
        out: &mut Vec<u8>,
        (track, ns): (TrackId, u64),
        kind: u64,
        fields: impl FnOnce(&mut Vec<u8>),
    ) {
        self.put_timed(out, (track, ns), |out, _| put_event(out, track, kind, fields));
    }

    /// Returns the numbers of the category and the name.
    fn intern(&mut self, out: &mut Vec<u8>, description: &Description) -> (u64, u64) {
        let Track { names, categories, .. } = &mut self.tracks[description.track.0 as usize];
        let known = categories.iter().position(|&category| category == description.category);
        let category = known.unwrap_or(categories.len()) as u64 + 1;
        *names += 1;
        put_packet(out, description.track, |out| {
            out.message(packet::INTERNED_DATA, |out| {
                if known.is_none() {
                    categories.push(description.category);
                    put_interned(out, interned::CATEGORIES, category, description.category);
                }
                put_interned(out, interned::NAMES, *names, &bounded(&description.name));
            });
        });
        (category, *names)
    }
}

impl Format for Perfetto {
    const ENDING: &'static str = ".pftrace";

    type Site = Site;

    fn new(origin: &Origin) -> Perfetto {
        Perfetto {
            origin: origin.clone(),
            tracks: vec![Track::default()],
            next_arrow: origin.first_arrow(),
        }
    }

    fn header(&self, out: &mut Vec<u8>) {
        put_preamble(out);
        put_process(out, &self.origin, self.origin.pid);
    }

    fn start(&self, out: &mut Vec<u8>) {
        put_start_mark(out);
    }

    fn finish(&self, out: &mut Vec<u8>) {
        put_end_mark(out);
    }

    fn track(&mut self, out: &mut Vec<u8>, name: &str, kind: TrackKind) -> TrackId {
        let track = TrackId(self.tracks.len() as u32);
        let mut end = Vec::new();
        put_event(&mut end, track, event::END, |_| {});
        self.tracks.push(Track { end, ..Track::default() });
        put_packet(out, track, |out| {
            out.number(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED);
            out.message(packet::CLOCK_SNAPSHOT, |out| {
                put_clock(out, clock::REALTIME);
                put_clock(out, clock::OF_SEQUENCE);
            });
            out.message(packet::DEFAULTS, |out| {
                out.number(defaults::CLOCK_ID, clock::OF_SEQUENCE);
                out.message(defaults::TRACK_EVENT, |out| {
                    out.number(defaults::TRACK_UUID, uuid(&self.origin, track));
                });
            });
        });
        put_packet(out, track, |out| {
            out.message(packet::TRACK_DESCRIPTOR, |out| {
                out.number(descriptor::UUID, uuid(&self.origin, track));
                out.number(descriptor::PARENT_UUID, uuid(&self.origin, PROCESS));
                out.text(descriptor::NAME, name);
                if kind == TrackKind::Bytes {
                    out.message(descriptor::COUNTER, |out| {
                        out.number(descriptor::UNIT, descriptor::UNIT_BYTES);
                    });
                }
            });
        });
        track
    }

    fn site(&mut self, out: &mut Vec<u8>, description: &Description, lasting: bool) -> Site {
        let mut fields = Vec::new();
        if lasting {
            let (category, name) = self.intern(out, description);
            fields.number(event::CATEGORY_IID, category);
            fields.number(event::NAME_IID, name);
        } else {
            fields.text(event::CATEGORY, description.category);
            fields.text(event::NAME, &bounded(&description.name));
        }
        for (name, value) in &description.args {
            fields.message(event::ANNOTATION, |out| {
                out.text(annotation::NAME, name);
                out.text(annotation::STRING, &bounded(value));
            });
        }
        let mut begin = Vec::new();
        put_event(&mut begin, description.track, event::BEGIN, |out| out.extend(&fields));
        Site { track: description.track, begin: begin.into(), fields_length: fields.len() }
    }

    #[inline(always)]
    fn begin(&mut self, out: &mut Vec<u8>, site: &Site, ns: u64, bytes: Option<u64>) {
        match bytes {
            None => self.put_timed(out, (site.track, ns), |out, _| out.extend(&site.begin)),
            _ => self.event(out, (site.track, ns), event::BEGIN, |out| site.put(out, bytes)),
        }
    }

    #[inline(always)]
    fn end(&mut self, out: &mut Vec<u8>, track: TrackId, ns: u64) {
        self.put_timed(out, (track, ns), |out, track| out.extend(&track.end));
    }

    #[inline(always)]
    fn whole(&mut self, out: &mut Vec<u8>, site: &Site, begin_ns: u64, end_ns: u64) {
        self.begin(out, site, begin_ns, None);
        self.end(out, site.track, end_ns);
    }

    fn launched(&mut self, out: &mut Vec<u8>, site: &Site, slice: &Launched) {
        let arrow = self.next_arrow;
        self.next_arrow += 1;
        if let Some((thread, ns)) = slice.launch {
            // The thread's own sequence is past that time, so this one names the track and the clock.
            out.message(PACKET, |out| {
                put_event(out, site.track, event::INSTANT, |out| {
                    out.number(event::TRACK_UUID, uuid(&self.origin, thread));
                    out.text(event::CATEGORY, LAUNCH);
                    out.text(event::NAME, LAUNCH);
                    out.fixed(event::STARTS_FLOW, arrow);
                });
                out.number(packet::CLOCK_ID, clock::REALTIME);
                out.number(packet::TIMESTAMP, self.origin.started_unix_ns + ns);
            });
        }
        self.event(out, (site.track, slice.begin_ns), event::BEGIN, |out| {
            site.put(out, slice.bytes);
            slice.launch.inspect(|_| out.fixed(event::ENDS_FLOW, arrow));
        });
        self.end(out, site.track, slice.end_ns);
    }

    fn instant(&mut self, out: &mut Vec<u8>, site: &Site, ns: u64) {
        self.event(out, (site.track, ns), event::INSTANT, |out| out.extend(site.fields()));
    }

    fn counter(&mut self, out: &mut Vec<u8>, track: TrackId, ns: u64, bytes: u64) {
        self.event(out, (track, ns), event::COUNTER, |out| out.number(event::COUNTER_VALUE, bytes));
    }
}
