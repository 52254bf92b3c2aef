//! Writes format 2.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::{self, Write};

use kp_profile::history::History;
use kp_profile::host::Host;
use kp_profile::memory::Memory;
use kp_profile::{Kind, NameId, NodeId, Process, Profile, Stats};
use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};

use super::{Column, STATS, Sources, VERSION};

/// One line of a file. Its lists are written as they are made, so that a million places take no
/// memory here.
pub struct Part<'a, N, P, R> {
    pub process: &'a Process,
    /// Whether the names are labels as the program passed them, which the reader must demangle.
    pub raw_names: bool,
    /// These follow the names, and the places, of the parts before.
    pub names: N,
    pub places: P,
    /// The columns beyond [`Stats`].
    pub counters: Vec<Column>,
    /// Each replaces the row that its place had.
    pub rows: R,
    /// `None` if it has not changed.
    pub memory: Option<&'a Memory>,
    pub sources: Sources<'a>,
    pub host: Option<&'a Host>,
    pub history: Option<&'a History>,
}

pub struct Row {
    pub place: NodeId,
    pub stats: Stats,
    pub counters: Vec<f64>,
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Stats { calls, seconds, seconds_squared, min_seconds, max_seconds, bytes } = self.stats;
        let mut row = serializer.serialize_seq(None)?;
        row.serialize_element(&self.place)?;
        row.serialize_element(&calls)?;
        for value in [seconds, seconds_squared, min_seconds, max_seconds] {
            row.serialize_element(&value)?;
        }
        if bytes > 0 || !self.counters.is_empty() {
            row.serialize_element(&bytes)?;
        }
        self.counters.iter().try_for_each(|value| row.serialize_element(value))?;
        row.end()
    }
}

/// A list that is serialized once.
struct Streamed<I>(Cell<Option<I>>);

impl<I: Iterator<Item: Serialize>> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.take().into_iter().flatten())
    }
}

#[derive(Serialize)]
struct Document<'a, N, P, R> {
    kprof: u32,
    process: &'a Process,
    raw_names: bool,
    names: N,
    places: P,
    columns: Vec<Column>,
    rows: R,
    #[serde(skip_serializing_if = "Option::is_none")]
    memory: Option<&'a Memory>,
    #[serde(skip_serializing_if = "Sources::is_empty")]
    sources: Sources<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    host: Option<&'a Host>,
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<&'a History>,
}

impl<'a, N, P, R> Part<'a, N, P, R>
where
    N: Iterator<Item = Cow<'a, str>>,
    P: Iterator<Item = (NodeId, Kind, NameId)>,
    R: Iterator<Item = Row>,
{
    pub fn write(self, out: &mut impl Write) -> io::Result<()> {
        let stats = STATS.map(|(name, unit)| Column { name: name.into(), unit: unit.into() });
        let document = Document {
            kprof: VERSION,
            process: self.process,
            raw_names: self.raw_names,
            names: Streamed(Some(self.names).into()),
            places: Streamed(Some(self.places).into()),
            columns: stats.into_iter().chain(self.counters).collect(),
            rows: Streamed(Some(self.rows).into()),
            memory: self.memory,
            sources: self.sources,
            host: self.host,
            history: self.history,
        };
        serde_json::to_writer(&mut *out, &document)?;
        out.write_all(b"\n")
    }
}

pub fn write(out: &mut impl Write, profile: &Profile) -> io::Result<()> {
    let Profile { process, names, tree, memory, call_stacks, host, history, window: _ } = profile;
    let column = |name: &str| Column { name: name.into(), unit: tree.unit(name).into() };
    let counters_at = |place| tree.counter_names().map(|name| tree.counter(name, place)).collect();
    let part = Part {
        process,
        raw_names: false,
        names: names.iter().map(Cow::from),
        places: tree.iter().map(|(_, node)| (node.parent, node.kind, node.name)),
        counters: tree.counter_names().map(column).collect(),
        rows: (tree.iter()).map(|(place, node)| Row {
            place,
            stats: node.stats,
            counters: counters_at(place),
        }),
        memory: Some(memory),
        sources: Sources {
            places: tree.sources().collect(),
            call_stacks: Cow::Borrowed(call_stacks),
        },
        host: host.as_ref(),
        history: history.as_ref(),
    };
    part.write(out)
}
