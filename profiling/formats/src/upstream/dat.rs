//! The kernel timer's binary file, in native byte order:
//!
//! ```text
//! f64 run time, then for each entry:
//! u32 length of the rest | u32 length of the name | name | u64 calls | f64 seconds | f64 squares | u32 kind
//! ```

use std::io::{self, Write};

pub use super::dat_sum::Sum;
use kp_profile::is_duration;
use kp_profile::{Kind, NodeId, Profile, Stats, Summary, display_name};

const KINDS: [Kind; 5] = [Kind::For, Kind::Reduce, Kind::Scan, Kind::Region, Kind::Single];
const BYTES_BESIDE_NAME: usize = 4 + 8 + 8 + 8 + 4;

/// Needs the flat view.
pub fn write(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    out.write_all(&summary.seconds.sum.to_ne_bytes())?;
    for (_, node) in summary.flat.tree.iter() {
        let Some(kind) = KINDS.iter().position(|&kind| kind == node.kind) else { continue };
        let name = summary.names[node.name].as_bytes();
        out.write_all(&((name.len() + BYTES_BESIDE_NAME) as u32).to_ne_bytes())?;
        out.write_all(&(name.len() as u32).to_ne_bytes())?;
        out.write_all(name)?;
        out.write_all(&node.stats.calls.to_ne_bytes())?;
        out.write_all(&node.stats.seconds.to_ne_bytes())?;
        out.write_all(&node.stats.seconds_squared.to_ne_bytes())?;
        out.write_all(&(kind as u32).to_ne_bytes())?;
    }
    Ok(())
}

/// Whether a file starts like one: with the run time alone, or then with two plausible lengths.
pub fn recognizes(mut start: &[u8]) -> bool {
    let is_time_alone = take::<8>(&mut start).is_some() && start.is_empty();
    let mut is_length = || take(&mut start).is_some_and(|n| u32::from_ne_bytes(n) < 1 << 24);
    is_time_alone || is_length() && is_length()
}

pub struct Record<'a> {
    /// As the program passed it, or demangled.
    pub label: &'a [u8],
    pub kind: Kind,
    pub stats: Stats,
}

/// Hands each entry to `visit` and returns the run time. The error says what is wrong; the caller
/// adds the name of the file.
#[inline]
pub fn scan<'a>(bytes: &'a [u8], mut visit: impl FnMut(Record<'a>)) -> Result<f64, String> {
    let mut rest = bytes;
    let seconds =
        take(&mut rest).map(f64::from_ne_bytes).ok_or("the file is empty or cut short")?;
    if !is_duration(seconds) {
        return Err("not a kernel timer file: it does not start with a run time".into());
    }
    while !rest.is_empty() {
        let offset = bytes.len() - rest.len();
        let length = take(&mut rest).map_or(usize::MAX, |n| u32::from_ne_bytes(n) as usize);
        let Some(record) = rest.split_off(..length) else {
            return Err(format!(
                "cut short, or not a kernel timer file: the entry at byte {offset} runs past its end"
            ));
        };
        visit(parse(record).ok_or_else(|| {
            format!("not a kernel timer file: the entry at byte {offset} makes no sense")
        })?);
    }
    Ok(seconds)
}

pub fn read(bytes: &[u8]) -> Result<Profile, String> {
    let mut profile = Profile::default();
    profile.process.tool = kp_profile::FLAT_SOURCE.into();
    profile.process.seconds = scan(bytes, |record| {
        let name = profile.names.intern(&display_name(record.label));
        let id = profile.tree.child(NodeId::ROOT, record.kind, name);
        profile.tree[id].stats.add(&record.stats);
    })?;
    Ok(profile)
}

/// Older files pad a record, so bytes may be left over.
#[inline]
fn parse(mut record: &[u8]) -> Option<Record<'_>> {
    let name_length = u32::from_ne_bytes(take(&mut record)?) as usize;
    let label = record.split_off(..name_length)?;
    let calls = u64::from_ne_bytes(take(&mut record)?);
    let seconds = f64::from_ne_bytes(take(&mut record)?);
    let seconds_squared = f64::from_ne_bytes(take(&mut record)?);
    // Kinds that newer versions add are kernels.
    let kind = *KINDS.get(u32::from_ne_bytes(take(&mut record)?) as usize).unwrap_or(&Kind::For);
    let stats = Stats { calls, seconds, seconds_squared, ..Stats::default() };
    (is_duration(seconds) && seconds_squared.is_finite()).then_some(Record { label, kind, stats })
}

#[inline]
fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}
