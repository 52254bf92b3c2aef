//! Timelines as files. Each format is one module that writes it, as a [`Format`], and reads it
//! back, as a [`merge::Layout`].
//!
//! A file is a header, a start mark, records, and an end mark. It is readable up to any record.
#![forbid(unsafe_code)]

mod chrome;
pub mod merge;
mod perfetto;

use serde::{Deserialize, Serialize};

pub use chrome::Chrome;
pub use perfetto::Perfetto;

/// Longer text is cut, which bounds the size of a record.
pub const MAX_TEXT_BYTES: usize = 1 << 16;

/// The process that a timeline comes from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Origin {
    /// In hexadecimal. It tells this process from every other.
    pub id: String,
    pub run_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launch_id: Option<String>,
    pub program: String,
    pub host: String,
    pub pid: u32,
    pub rank: Option<u32>,
    pub ranks: Option<u32>,
    /// The moment from which the timeline's times count.
    pub started_unix_ns: u64,
}

impl Origin {
    fn title(&self) -> String {
        let Origin { program, host, .. } = self;
        match self.rank {
            Some(rank) => format!("rank {rank}: {program} on {host}"),
            None => format!("{program} on {host}"),
        }
    }

    fn number(&self) -> u64 {
        u64::from_str_radix(&self.id, 16).unwrap_or(1)
    }

    /// The id of the first arrow. Those of other processes are far from it, so a merge keeps them.
    fn first_arrow(&self) -> u64 {
        self.number().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1
    }

    fn json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// A row of the timeline. Tracks are numbered from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrackId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrackKind {
    Slices,
    /// A counter.
    Bytes,
}

/// What is the same each time that an event occurs.
pub struct Description {
    pub track: TrackId,
    pub category: &'static str,
    pub name: String,
    pub args: Vec<(&'static str, String)>,
}

/// Work that a device has done.
pub struct Launched {
    pub begin_ns: u64,
    pub end_ns: u64,
    pub bytes: Option<u64>,
    /// Where its arrow starts. This time need not rise on its track.
    pub launch: Option<(TrackId, u64)>,
}

/// The name of the mark at which an arrow starts.
const LAUNCH: &str = "launch";

/// Appends records to `out`. Times are nanoseconds since the origin's start. On each track they
/// must rise, and slices must nest.
pub trait Format: Send + 'static {
    /// The end of a file's name.
    const ENDING: &'static str;

    /// A [`Description`], encoded once.
    type Site: Send;

    fn new(origin: &Origin) -> Self;
    fn header(&self, out: &mut Vec<u8>);
    fn start(&self, out: &mut Vec<u8>);
    fn finish(&self, out: &mut Vec<u8>);

    fn track(&mut self, out: &mut Vec<u8>, name: &str, kind: TrackKind) -> TrackId;
    /// A site that is not `lasting` serves one event, and costs a reader no memory.
    fn site(&mut self, out: &mut Vec<u8>, description: &Description, lasting: bool) -> Self::Site;

    fn begin(&mut self, out: &mut Vec<u8>, site: &Self::Site, ns: u64, bytes: Option<u64>);
    fn end(&mut self, out: &mut Vec<u8>, track: TrackId, ns: u64);
    /// A slice with nothing inside it.
    fn whole(&mut self, out: &mut Vec<u8>, site: &Self::Site, begin_ns: u64, end_ns: u64);
    /// The same, with a mark for its launch and an arrow from there.
    fn launched(&mut self, out: &mut Vec<u8>, site: &Self::Site, slice: &Launched);
    fn instant(&mut self, out: &mut Vec<u8>, site: &Self::Site, ns: u64);
    fn counter(&mut self, out: &mut Vec<u8>, track: TrackId, ns: u64, bytes: u64);
}

/// `text`, or its start and an ellipsis.
pub fn bounded(text: &str) -> std::borrow::Cow<'_, str> {
    if text.len() <= MAX_TEXT_BYTES {
        return text.into();
    }
    let cut = (0..=MAX_TEXT_BYTES).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    format!("{}...", &text[..cut]).into()
}
