//! The rows of `.mem_events` and `.memspace_usage`. They are written from inside hooks, so they
//! use integer arithmetic only.

use std::collections::BTreeMap;
use std::io::{self, Write};

use kp_profile::copy::{self, Volume, Volumes};
use kp_profile::text::{printable, push_printable, write_scaled};
use kp_profile::{Kind, Summary};

pub const EVENTS_HEADER: &str =
    "# Memory Events\n# Time     Ptr                  Size        MemSpace      Op         Name\n";

const HEX_PAIRS: [[u8; 2]; 256] = {
    let (digits, mut pairs, mut byte) = (b"0123456789abcdef", [[0; 2]; 256], 0);
    while byte < pairs.len() {
        pairs[byte] = [digits[byte >> 4], digits[byte & 15]];
        byte += 1;
    }
    pairs
};

pub fn usage_header(space: &str) -> String {
    let columns = "# Time(s)  Size(MB)   HighWater(MB)   HighWater-Process(MB)";
    format!("# Space {}\n{columns}\n", printable(space))
}

/// An allocation or a free.
pub struct Change<'a> {
    pub is_free: bool,
    pub address: usize,
    pub bytes: u64,
    pub space: &'a str,
    pub label: &'a [u8],
}

#[inline]
fn write_time(out: &mut Vec<u8>, nanoseconds: u64) -> io::Result<()> {
    write_scaled::<6>(out, nanoseconds / 1000)
}

/// A blank, then the parts as one text, right-aligned.
#[inline]
fn write_column(out: &mut Vec<u8>, width: usize, parts: [&[u8]; 2]) {
    let padding = width.saturating_sub(parts[0].len() + parts[1].len());
    out.resize(out.len() + 1 + padding, b' ');
    parts.iter().for_each(|part| out.extend_from_slice(part));
}

#[inline]
pub fn write_change(out: &mut Vec<u8>, nanoseconds: u64, change: &Change) -> io::Result<()> {
    write_time(out, nanoseconds)?;
    let address = change.address as u64;
    let hex = address.to_be_bytes().map(|byte| HEX_PAIRS[usize::from(byte)]);
    let hex = hex.as_flattened();
    match address {
        0 => write_column(out, 16, [b"", b"(nil)"]),
        _ => write_column(out, 16, [b"0x", &hex[address.leading_zeros() as usize / 4..]]),
    }
    let sign: &[u8] = if change.is_free && change.bytes > 0 { b"-" } else { b"" };
    write_column(out, 14, [sign, itoa::Buffer::new().format(change.bytes).as_bytes()]);
    write_column(out, 16, [b"", printable(change.space).as_bytes()]);
    out.write_all(if change.is_free { b" DeAllocate " } else { b" Allocate   " })?;
    push_printable(out, change.label);
    out.write_all(b"\n")
}

pub fn write_push(out: &mut Vec<u8>, nanoseconds: u64, label: &str) -> io::Result<()> {
    write_time(out, nanoseconds)?;
    writeln!(out, " PushRegion {} {{", printable(label))
}

pub fn write_pop(out: &mut Vec<u8>, nanoseconds: u64) -> io::Result<()> {
    write_time(out, nanoseconds)?;
    out.write_all(b" } PopRegion \n")
}

#[inline]
fn write_mib(out: &mut Vec<u8>, bytes: u64) -> io::Result<()> {
    write_scaled::<1>(out, ((u128::from(bytes) * 10 + (1 << 19)) >> 20) as u64)
}

/// The sizes are those of the space, of its peak, and of the process's peak.
#[inline]
pub fn write_usage(out: &mut Vec<u8>, nanoseconds: u64, bytes: [u64; 3]) -> io::Result<()> {
    write_time(out, nanoseconds)?;
    for size in bytes {
        out.push(b' ');
        write_mib(out, size)?;
    }
    out.write_all(b"\n")
}

/// Comments with the volume copied into and out of `space`.
pub fn write_copy_volumes(out: &mut Vec<u8>, summary: &Summary, space: &str) -> io::Result<()> {
    let (volumes, mut routes) = (Volumes::of(summary), BTreeMap::new());
    for (_, node) in summary.top_down.tree.iter().filter(|(_, node)| node.kind == Kind::Copy) {
        if let Some((_, from, to)) = copy::parts(&summary.names[node.name])
            && [from, to].contains(&space)
        {
            let total = routes.entry((from, to)).or_insert(Volume::Unstated);
            *total = total.plus(volumes.at(node));
        }
    }
    for ((from, to), volume) in routes {
        let (bytes, remark) = match volume {
            Volume::Unstated => continue,
            Volume::Exactly(bytes) => (bytes, ""),
            Volume::AtMost(bytes) => (bytes, " at most"),
        };
        write!(out, "# Copied(MB) {} -> {}: ", printable(from), printable(to))?;
        write_mib(out, bytes)?;
        writeln!(out, "{remark}")?;
    }
    Ok(())
}
