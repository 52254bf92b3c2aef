//! Reads every format that was ever released.

use kp_profile::history::History;
use kp_profile::host::Host;
use kp_profile::memory::Memory;
use kp_profile::{Kind, NameId, Names, NodeId, Process, Profile, Stats, Tree, is_duration};
use serde::de::{DeserializeSeed, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Number;

use super::{Column, STATS, Sources, VERSION, json_text};

#[derive(Deserialize)]
struct Part {
    kprof: u32,
    process: Process,
    #[serde(default)]
    raw_names: bool,
    names: Names,
    /// All that format 1 has in place of the next three.
    tree: Option<Tree>,
    places: Option<Vec<(NodeId, Kind, NameId)>>,
    #[serde(default)]
    columns: Vec<Column>,
    #[serde(default)]
    rows: Rows,
    memory: Option<Memory>,
    #[serde(default)]
    sources: Sources<'static>,
    host: Option<Host>,
    history: Option<History>,
}

/// The error says what is wrong; the caller adds the name of the file.
pub fn read(bytes: &[u8]) -> Result<Profile, String> {
    let text = json_text(whole_lines(bytes))?;
    let (mut profile, mut raw_names) = (None, false);
    for part in serde_json::Deserializer::from_str(text).into_iter::<Part>() {
        let part = match part {
            Ok(part) => part,
            Err(error) if error.is_eof() && profile.is_none() => break,
            Err(error) => return Err(explain(text, &error)),
        };
        check_version(part.kprof)?;
        raw_names |= part.raw_names;
        part.add_to(profile.get_or_insert_default())?;
    }
    let profile: Profile = profile.ok_or("the profile is empty or cut short")?;
    if !is_duration(profile.process.seconds) {
        return Err(format!("the run time is impossible: {} s", profile.process.seconds));
    }
    profile.tree.check(&profile.names)?;
    profile.memory.check(&profile.tree, &profile.names)?;
    profile.check_sources()?;
    profile.host.iter().try_for_each(|host| host.check(&profile.tree))?;
    profile.history.iter().try_for_each(|history| history.check(&profile.tree))?;
    Ok(if raw_names { profile.demangled() } else { profile })
}

/// Drops a later part that is still being written, or whose writer was killed.
fn whole_lines(bytes: &[u8]) -> &[u8] {
    const LEAD: &[u8] = b"{\"kprof\"";
    let last_line = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    let (before, last) = bytes.split_at(last_line);
    let is_part = last.starts_with(LEAD) || LEAD.starts_with(last);
    let is_torn = || serde_json::from_slice::<IgnoredAny>(last).is_err();
    if is_part && before.trim_ascii_end().ends_with(b"}") && is_torn() { before } else { bytes }
}

fn explain(text: &str, error: &serde_json::Error) -> String {
    #[derive(Deserialize)]
    struct Version {
        kprof: u32,
    }
    // A later layout need not parse as this one does.
    let first = serde_json::Deserializer::from_str(text).into_iter().next().and_then(Result::ok);
    let refusal = first.and_then(|Version { kprof }| check_version(kprof).err());
    refusal.unwrap_or_else(|| format!("not a profile: {error}"))
}

fn check_version(found: u32) -> Result<(), String> {
    match found {
        1..=VERSION => Ok(()),
        _ => Err(format!("the profile has format version {found}; this kp reads up to {VERSION}")),
    }
}

impl Part {
    fn add_to(self, profile: &mut Profile) -> Result<(), String> {
        (profile.process, profile.host, profile.history) = (self.process, self.host, self.history);
        profile.names.append(self.names);
        if let Some(memory) = self.memory {
            profile.memory = memory;
        }
        let tree = &mut profile.tree;
        match (self.kprof, self.tree, self.places) {
            (1, Some(whole), _) => *tree = whole,
            (2.., _, Some(places)) => tree.extend(places),
            _ => return Err("not a profile: it has no call tree".into()),
        }
        for (place, source) in self.sources.places {
            if place.index() >= tree.slots() {
                return Err(format!("a source is for place {}, which does not exist", place.0));
            }
            tree.set_source(place, Some(source));
        }
        profile.call_stacks = self.sources.call_stacks.into_owned();
        // A counter may be named like one of the statistics, which then comes first.
        let stats_at = STATS.map(|(name, _)| self.columns.iter().position(|it| it.name == name));
        let mut counters: Vec<_> = self.columns.iter().enumerate().collect();
        counters.retain(|&(at, _)| !stats_at.contains(&Some(at)));
        counters.iter().for_each(|(_, column)| tree.set_unit(&column.name, &column.unit));
        for (number, row) in self.rows.iter().enumerate() {
            let damaged = || format!("row {number} has no place, or a count that is not whole");
            let place = row.first().and_then(Number::as_u64).filter(|&id| id < tree.slots() as u64);
            let place = NodeId(place.ok_or_else(damaged)? as u32);
            let cell = |at: Option<usize>| row.get(at? + 1);
            let real = |at| cell(at).and_then(Number::as_f64).unwrap_or(0.0);
            let whole = |at| cell(at).map_or(Some(0), Number::as_u64).ok_or_else(damaged);
            let [calls, seconds, squares, min, max, bytes] = stats_at;
            tree[place].stats = Stats {
                calls: whole(calls)?,
                seconds: real(seconds),
                seconds_squared: real(squares),
                min_seconds: real(min),
                max_seconds: real(max),
                bytes: whole(bytes)?,
            };
            for &(at, column) in counters.iter().take_while(|(at, _)| at + 1 < row.len()) {
                *tree.counter_mut(&column.name, place) = real(Some(at));
            }
        }
        Ok(())
    }
}

/// All rows in one list, as a list for each would take most of the time.
#[derive(Default)]
struct Rows {
    cells: Vec<Number>,
    ends: Vec<usize>,
}

impl Rows {
    fn iter(&self) -> impl Iterator<Item = &[Number]> {
        let starts = [0].iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.cells[start..end])
    }
}

impl<'de> Deserialize<'de> for Rows {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Rows, D::Error> {
        deserializer.deserialize_seq(Rows::default())
    }
}

impl<'de> Visitor<'de> for Rows {
    type Value = Rows;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut rows: A) -> Result<Rows, A::Error> {
        while rows.next_element_seed(NextRow(&mut self.cells))?.is_some() {
            self.ends.push(self.cells.len());
        }
        Ok(self)
    }
}

struct NextRow<'a>(&'a mut Vec<Number>);

impl<'de> DeserializeSeed<'de> for NextRow<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for NextRow<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list of numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut row: A) -> Result<(), A::Error> {
        while let Some(cell) = row.next_element()? {
            self.0.push(cell);
        }
        Ok(())
    }
}
