//! The `.kplast` file: a slot for each process of one run on one node. `dev/formats.md` describes it.
//!
//! A slot has two halves, which are written in turns, so that one is whole if a write is cut off:
//!
//! ```text
//! NUMBER PROFILE
//! NUMBER
//! ```

use kp_profile::Profile;

use crate::kprof;

pub const EXTENSION: &str = "kplast";
pub const SLOT_BYTES: usize = 32 << 10;
const HALF_BYTES: usize = SLOT_BYTES / 2;

/// `run` only keeps other runs' processes out of the file: a slot says whose it is.
pub fn file_name(host: &str, run: &str) -> String {
    let run = run.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
    format!("{host}.{}.{EXTENSION}", run.collect::<String>())
}

/// Where in its slot a record goes, and its bytes. Each has a higher `number` than the last.
/// `None` if it is too large.
pub fn encode(number: u64, profile: &Profile) -> Option<(u64, Vec<u8>)> {
    let mut record = format!("{number} ").into_bytes();
    kprof::write(&mut record, profile).ok()?;
    record.extend(format!("{number}\n").bytes());
    (record.len() <= HALF_BYTES).then(|| (number % 2 * HALF_BYTES as u64, record))
}

/// Where a 0 goes to empty a slot. The order keeps the older record from showing.
pub fn places_to_clear(last_number: u64) -> [u64; 2] {
    [last_number + 1, last_number].map(|number| number % 2 * HALF_BYTES as u64)
}

/// The newest whole record of a slot: its number, and a `.kprof` file's bytes.
pub fn decode(slot: &[u8]) -> Option<(u64, &[u8])> {
    slot.chunks(HALF_BYTES).filter_map(decode_half).max_by_key(|record| record.0)
}

fn decode_half(half: &[u8]) -> Option<(u64, &[u8])> {
    half.first().filter(|first| first.is_ascii_digit())?;
    let mut lines = half.split(|&byte| byte == b'\n');
    let (first, number) = (lines.next()?, lines.next()?);
    let profile = first.strip_prefix(number)?.strip_prefix(b" ")?;
    Some((str::from_utf8(number).ok()?.parse().ok()?, profile))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(number: u64, host: &str) -> (u64, Vec<u8>) {
        let mut profile = Profile::default();
        profile.process.host = host.into();
        encode(number, &profile).unwrap()
    }

    #[test]
    fn a_write_that_is_cut_off_anywhere_leaves_the_record_before_it() {
        let host_in = |slot: &[u8]| decode(slot).map(|it| kprof::read(it.1).unwrap().process.host);
        for oldest in ["a", "new", "a longer name"] {
            let mut slot = vec![0; SLOT_BYTES];
            assert_eq!(host_in(&slot), None);
            for (at, bytes) in [record(8, oldest), record(9, "before")] {
                slot[at as usize..][..bytes.len()].copy_from_slice(&bytes);
            }
            let (at, bytes) = record(10, "new");
            for length in 0..=bytes.len() {
                slot[at as usize..][..length].copy_from_slice(&bytes[..length]);
                let is_whole = slot[at as usize..].starts_with(&bytes[..bytes.len() - 1]);
                let host = host_in(&slot).unwrap();
                assert!(host == "before" && length < bytes.len() || host == "new" && is_whole);
            }
            places_to_clear(10).iter().for_each(|&at| slot[at as usize] = 0);
            assert_eq!(host_in(&slot), None);
        }
    }
}
