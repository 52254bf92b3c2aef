//! The `.memspace_usage` files, which both memory tools write: one for each space.

use kp_formats::upstream::memory_log::{usage_header, write_copy_volumes, write_usage};
use kp_profile::Summary;

use kp_core::os::process::high_water_kb;
use kp_core::output::Stream;
use kp_core::{Balance, Run, Space};

/// Asking the kernel at every event would cost more than all the rest of a row.
const HIGH_WATER_AGE_NANOSECONDS: u64 = 100_000;
/// Where the answer takes longer, it lasts this many times as long as it took.
const HIGH_WATER_AGE_TO_COST: u64 = 50;
/// But never across the free of this much, which may be the moment of a peak that shows in a row.
const NOTABLE_BYTES: u64 = 100 << 10;

pub struct UsageFiles {
    run: &'static Run,
    /// By [`Balance::space`].
    files: Vec<Option<(String, Stream)>>,
    high_water_kb: u64,
    high_water_read: u64,
    high_water_expires: u64,
}

impl UsageFiles {
    pub fn new(run: &'static Run) -> UsageFiles {
        UsageFiles {
            run,
            files: Vec::new(),
            high_water_kb: 0,
            high_water_read: 0,
            high_water_expires: 0,
        }
    }

    /// Adds a row. Returns its time in nanoseconds, and the name of the space.
    #[inline]
    pub fn add(&mut self, space: &Space, balance: Balance) -> (u64, &str) {
        let now = self.run.clock.nanoseconds();
        let expires = match balance.is_free && balance.bytes >= NOTABLE_BYTES {
            true => self.high_water_read + HIGH_WATER_AGE_NANOSECONDS,
            false => self.high_water_expires,
        };
        if now >= expires {
            self.high_water_read = now;
            self.high_water_kb = self.high_water_kb.max(high_water_kb());
            // A thread that was preempted must not leave the figure stale for long.
            let cost = (self.run.clock.nanoseconds() - now).min(HIGH_WATER_AGE_NANOSECONDS);
            self.high_water_expires =
                now + HIGH_WATER_AGE_NANOSECONDS.max(cost * HIGH_WATER_AGE_TO_COST);
        }
        let place = usize::from(balance.space);
        if self.files.len() <= place {
            self.files.resize_with(place + 1, || None);
        }
        let (name, stream) = self.files[place].get_or_insert_with(|| open(self.run, space));
        let bytes = [balance.live_bytes, balance.peak_bytes, self.high_water_kb * 1024];
        stream.append(|out| write_usage(out, now, bytes));
        (now, name)
    }

    pub fn flush(&mut self) {
        self.files.iter_mut().flatten().for_each(|(_, stream)| stream.flush());
    }

    /// Ends each file with the volumes that `summary` has seen copied.
    pub fn finish(&mut self, summary: Option<&Summary>) {
        for (space, stream) in self.files.iter_mut().flatten() {
            summary.inspect(|it| stream.append(|out| write_copy_volumes(out, it, space)));
            stream.finish();
        }
    }
}

#[cold]
fn open(run: &'static Run, space: &Space) -> (String, Stream) {
    let name = space.name().into_owned();
    let in_file_name =
        name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_");
    let ending = format!("-{in_file_name:.64}.memspace_usage");
    let stream = Stream::new(run, run.file_stem(), ending, usage_header(&name).into_bytes());
    (name, stream)
}
