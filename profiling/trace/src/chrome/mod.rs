//! Chrome's Trace Event format: a JSON array, one event a line.
//!
//! The format lets the closing bracket be missing, and each line starts with its comma, so a file
//! is readable up to any line. Times are microseconds since the start of the process: readers hold
//! them as doubles, which have no room for the nanoseconds of a Unix time. Each line begins with
//! the two things that a merge changes, the time and the pid.

mod read;

use std::io::Write;

use kp_profile::text::write_scaled;

use crate::{Description, Format, LAUNCH, Launched, Origin, TrackId, TrackKind, bounded};

const LINE_START: &[u8] = b",{\"ts\":";
const PID: &str = ",\"pid\":";

pub struct Chrome {
    origin: Origin,
    /// For each track, the fields of its end events or its counter events.
    tracks: Vec<String>,
    next_arrow: u64,
}

pub struct Site {
    /// From the pid to the last argument, with the object of the arguments left open.
    fields: Box<str>,
    has_args: bool,
}

/// Perfetto's reader refuses a whole file in which a string ends in a backslash, however escaped.
fn json_string(text: &str) -> String {
    let blank = if text.ends_with('\\') { " " } else { "" };
    kp_profile::text::json_string(&format!("{text}{blank}"))
}

#[inline(always)]
fn put_time(out: &mut Vec<u8>, before: &[u8], ns: u64) {
    out.extend_from_slice(before);
    let _ = write_scaled::<3>(out, ns);
}

fn put_metadata(out: &mut Vec<u8>, (pid, tid): (u32, u32), name: &str, args: &str) {
    put_time(out, LINE_START, 0);
    let _ = writeln!(out, r#"{PID}{pid},"tid":{tid},"ph":"M","name":"{name}","args":{{{args}}}}}"#);
}

/// The first element of the array, so that all others can start with a comma.
fn put_first_line(out: &mut Vec<u8>, pid: u32, args: &str) {
    let start = out.len();
    put_metadata(out, (pid, 0), "kp", args);
    out[start] = b'[';
}

fn put_process(out: &mut Vec<u8>, origin: &Origin, pid: u32) {
    let name = format!(r#""name":{}"#, json_string(&origin.title()));
    put_metadata(out, (pid, 0), "process_name", &name);
}

fn put_start_mark(out: &mut Vec<u8>, origin: &Origin, pid: u32) {
    let index = format!(r#""sort_index":{}"#, origin.rank.unwrap_or(0));
    put_metadata(out, (pid, 0), "process_sort_index", &index);
}

impl Site {
    #[inline(always)]
    fn put(&self, out: &mut Vec<u8>, bytes: Option<u64>) {
        out.extend_from_slice(self.fields.as_bytes());
        if let Some(bytes) = bytes {
            let before = if self.has_args { "," } else { r#","args":{"# };
            let _ = write!(out, r#"{before}"bytes":{bytes}"#);
        }
        if self.has_args || bytes.is_some() {
            out.push(b'}');
        }
    }
}

impl Format for Chrome {
    const ENDING: &'static str = ".trace.json";

    type Site = Site;

    fn new(origin: &Origin) -> Chrome {
        Chrome {
            origin: origin.clone(),
            tracks: vec![String::new()],
            next_arrow: origin.first_arrow(),
        }
    }

    fn header(&self, out: &mut Vec<u8>) {
        put_first_line(out, self.origin.pid, &format!(r#""origin":{}"#, self.origin.json()));
        put_process(out, &self.origin, self.origin.pid);
    }

    fn start(&self, out: &mut Vec<u8>) {
        put_start_mark(out, &self.origin, self.origin.pid);
    }

    fn finish(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"]\n");
    }

    fn track(&mut self, out: &mut Vec<u8>, name: &str, kind: TrackKind) -> TrackId {
        let (pid, tid, name) = (self.origin.pid, self.tracks.len() as u32, json_string(name));
        self.tracks.push(match kind {
            TrackKind::Slices => {
                put_metadata(out, (pid, tid), "thread_name", &format!(r#""name":{name}"#));
                format!("{PID}{pid},\"tid\":{tid},\"ph\":\"E\"}}\n")
            }
            TrackKind::Bytes => format!(r#"{PID}{pid},"ph":"C","name":{name},"args":{{"bytes":"#),
        });
        TrackId(tid)
    }

    fn site(&mut self, _: &mut Vec<u8>, description: &Description, _: bool) -> Site {
        let Description { track: TrackId(tid), category, name, args } = description;
        let (pid, name) = (self.origin.pid, json_string(&bounded(name)));
        let mut fields = format!(r#"{PID}{pid},"tid":{tid},"cat":"{category}","name":{name}"#);
        for (place, (key, value)) in args.iter().enumerate() {
            let before = if place == 0 { r#","args":{"# } else { "," };
            fields += &format!(r#"{before}"{key}":{}"#, json_string(&bounded(value)));
        }
        Site { fields: fields.into(), has_args: !args.is_empty() }
    }

    #[inline]
    fn begin(&mut self, out: &mut Vec<u8>, site: &Site, ns: u64, bytes: Option<u64>) {
        put_time(out, LINE_START, ns);
        site.put(out, bytes);
        out.extend_from_slice(b",\"ph\":\"B\"}\n");
    }

    #[inline]
    fn end(&mut self, out: &mut Vec<u8>, track: TrackId, ns: u64) {
        put_time(out, LINE_START, ns);
        out.extend_from_slice(self.tracks[track.0 as usize].as_bytes());
    }

    #[inline(always)]
    fn whole(&mut self, out: &mut Vec<u8>, site: &Site, begin_ns: u64, end_ns: u64) {
        put_time(out, LINE_START, begin_ns);
        site.put(out, None);
        put_time(out, br#","ph":"X","dur":"#, end_ns - begin_ns);
        out.extend_from_slice(b"}\n");
    }

    fn launched(&mut self, out: &mut Vec<u8>, site: &Site, slice: &Launched) {
        let (pid, arrow) = (self.origin.pid, self.next_arrow);
        self.next_arrow += 1;
        if let Some((TrackId(tid), ns)) = slice.launch {
            put_time(out, LINE_START, ns);
            let _ = write!(out, r#"{PID}{pid},"tid":{tid},"cat":"{LAUNCH}","name":"{LAUNCH}""#);
            let _ = writeln!(out, r#","ph":"X","dur":0,"bind_id":"0x{arrow:x}","flow_out":true}}"#);
        }
        put_time(out, LINE_START, slice.begin_ns);
        site.put(out, slice.bytes);
        put_time(out, br#","ph":"X","dur":"#, slice.end_ns - slice.begin_ns);
        let _ = slice.launch.map(|_| write!(out, r#","bind_id":"0x{arrow:x}","flow_in":true"#));
        out.extend_from_slice(b"}\n");
    }

    fn instant(&mut self, out: &mut Vec<u8>, site: &Site, ns: u64) {
        put_time(out, LINE_START, ns);
        site.put(out, None);
        out.extend_from_slice(b",\"ph\":\"i\",\"s\":\"t\"}\n");
    }

    fn counter(&mut self, out: &mut Vec<u8>, track: TrackId, ns: u64, bytes: u64) {
        put_time(out, LINE_START, ns);
        out.extend_from_slice(self.tracks[track.0 as usize].as_bytes());
        out.extend_from_slice(itoa::Buffer::new().format(bytes).as_bytes());
        out.extend_from_slice(b"}}\n");
    }
}
