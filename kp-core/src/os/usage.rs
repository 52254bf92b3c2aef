//! What Linux counts for the process anyway. Reading it takes a few system calls for each thread.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use kp_profile::text::ranges;
use kp_profile::{Machine, Usage};

use super::process::{read_short, resource_usage};
use super::uncancelled;
use super::worker::{latest_worker_id, thread_id};

/// A thread that wants a core for this share of the time is busy.
const BUSY_SHARE: f64 = 0.2;

/// The counts at one instant.
pub struct Counts {
    at: Instant,
    /// The thread that has read them.
    reader: i32,
    resources: libc::rusage,
    /// The nanoseconds that each thread has run, and has waited for a core.
    threads: BTreeMap<i32, [u64; 2]>,
    io_bytes: [u64; 2],
}

/// The program's threads, without ours.
pub fn thread_ids() -> Vec<i32> {
    let list = || {
        let entries = std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
        let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        ids.filter(|&id| id != latest_worker_id()).collect()
    };
    uncancelled(list)
}

/// Two of the numbers in one of Linux's files, by their place among its words.
fn numbers_in(path: &str, places: [usize; 2]) -> [u64; 2] {
    let mut buffer = [0; 128];
    let text = read_short(path, &mut buffer).unwrap_or_default();
    places.map(|at| text.split_whitespace().nth(at).and_then(|it| it.parse().ok()).unwrap_or(0))
}

fn cores_of(thread: i32) -> impl Iterator<Item = u32> {
    let mut mask = [0u64; 128];
    // SAFETY: the mask has the stated size.
    unsafe { libc::sched_getaffinity(thread, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    let words = (0..).zip(mask).filter(|&(_, word)| word != 0);
    words.flat_map(|(at, word)| {
        (0..64).filter(move |bit| word >> bit & 1 == 1).map(move |bit| 64 * at + bit)
    })
}

impl Counts {
    pub fn now() -> Counts {
        // This comes first, as it brings the running thread's time up to date.
        let (resources, at) = (resource_usage(), Instant::now());
        let times = |id| (id, numbers_in(&format!("/proc/self/task/{id}/schedstat"), [0, 1]));
        let threads = thread_ids().into_iter().map(times).collect();
        let all = numbers_in("/proc/self/io", [1, 3]);
        let ours = match latest_worker_id() {
            0 => [0; 2],
            id => numbers_in(&format!("/proc/self/task/{id}/io"), [1, 3]),
        };
        let io_bytes = [0, 1].map(|at| all[at].saturating_sub(ours[at]));
        Counts { at, reader: thread_id(), resources, threads, io_bytes }
    }

    /// What has been used since these counts. The thread that read them is the main one.
    pub fn used_since(&self) -> Machine {
        let now = Counts::now();
        let (before, after) = (&self.resources, &now.resources);
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6;
        let mut usage = Usage {
            user_seconds: seconds(after.ru_utime) - seconds(before.ru_utime),
            system_seconds: seconds(after.ru_stime) - seconds(before.ru_stime),
            threads: now.threads.len() as u64,
            minor_faults: after.ru_minflt.abs_diff(before.ru_minflt),
            major_faults: after.ru_majflt.abs_diff(before.ru_majflt),
            read_bytes: now.io_bytes[0].saturating_sub(self.io_bytes[0]),
            written_bytes: now.io_bytes[1].saturating_sub(self.io_bytes[1]),
            ..Usage::default()
        };
        let elapsed = (now.at - self.at).as_secs_f64();
        let mut cores: BTreeSet<_> = cores_of(self.reader).collect();
        for (&id, times) in &now.threads {
            let first = self.threads.get(&id).copied().unwrap_or_default();
            let [ran, waited] = [0, 1].map(|at| times[at].saturating_sub(first[at]) as f64 * 1e-9);
            if id == self.reader && times[0] > 0 {
                (usage.running_seconds, usage.core_wait_seconds) = (ran, waited);
                usage.blocked_seconds = (elapsed - ran - waited).max(0.0);
            }
            if ran + waited >= BUSY_SHARE * elapsed {
                usage.busy_threads += 1;
                usage.busy_running_seconds += ran;
                usage.busy_core_wait_seconds += waited;
                cores.extend(cores_of(id));
            }
        }
        usage.cores = cores.len() as u64;
        // Our thread is on every core that the job has.
        let ours = Some(latest_worker_id()).filter(|&id| id != 0);
        let node_cores = ours.map_or(0, |id| cores_of(id).count() as u64).max(usage.cores);
        Machine { usage, affinity: ranges(cores), node_cores }
    }
}
