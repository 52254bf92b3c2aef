//! Facts about the process.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::fs::File;
use std::io::Read;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kp_profile::text::decode;

use super::uncancelled;

/// The start of one of Linux's own files, with no allocation.
pub fn read_short<'a>(path: &str, buffer: &'a mut [u8]) -> Option<&'a str> {
    let length = uncancelled(|| File::open(path)?.read(buffer)).ok()?;
    str::from_utf8(&buffer[..length]).ok()
}

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the buffer is longer than the stated length, so it stays terminated.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    decode(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_bytes()).replace('/', "_")
}

/// The command line as it was given: Kokkos takes its own flags out of `argv`.
pub fn command_line() -> Vec<String> {
    let line = std::fs::read("/proc/self/cmdline").unwrap_or_default();
    let words = line.strip_suffix(b"\0").unwrap_or(&line).split(|&byte| byte == 0);
    words.map(|word| decode(word).into_owned()).collect()
}

/// Since the process was forked. Linux keeps that instant to a hundredth of a second.
pub fn age_seconds() -> Option<f64> {
    const START_TIME: usize = 19;
    let stat = uncancelled(|| std::fs::read("/proc/self/stat")).ok()?;
    // The fields follow the program's name, which may hold anything.
    let ticks: f64 = decode(&stat).rsplit_once(") ")?.1.split(' ').nth(START_TIME)?.parse().ok()?;
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the first call only fills in the struct, and the second has no conditions.
    let ticks_per_second = unsafe {
        libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut now);
        libc::sysconf(libc::_SC_CLK_TCK)
    };
    let age = now.tv_sec as f64 + now.tv_nsec as f64 * 1e-9 - ticks / ticks_per_second as f64;
    (age >= 0.0).then_some(age)
}

/// Up to this, the quick figure may be that of whatever started the program: it survives `exec`.
static INHERITED_KB: AtomicU64 = AtomicU64::new(u64::MAX);

/// The largest resident size so far.
pub fn high_water_kb() -> u64 {
    quick_high_water_kb().unwrap_or_else(|| {
        let quick = resource_usage().ru_maxrss as u64;
        let own = status("\nVmHWM:").unwrap_or(quick);
        INHERITED_KB.store(if own < quick { quick } else { 0 }, Relaxed);
        own
    })
}

/// The same, where that takes no file.
pub fn quick_high_water_kb() -> Option<u64> {
    Some(resource_usage().ru_maxrss as u64).filter(|&quick| quick > INHERITED_KB.load(Relaxed))
}

fn status(field: &str) -> Option<u64> {
    let status = uncancelled(|| std::fs::read("/proc/self/status")).ok()?;
    decode(&status).split_once(field)?.1.split_whitespace().next()?.parse().ok()
}

pub(crate) fn has_several_threads() -> bool {
    status("\nThreads:").is_some_and(|threads| threads > 1)
}

pub(super) fn resource_usage() -> libc::rusage {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    }
}

fn limit_of(resource: libc::c_int) -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the call only fills in the struct.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    Some(limit.rlim_cur).filter(|&limit| limit != libc::RLIM_INFINITY)
}

/// Whether a write to a plain file can raise a signal.
pub(crate) fn limits_file_size() -> bool {
    limit_of(libc::RLIMIT_FSIZE as _).is_some()
}

/// What the process may still map. `None` if it has no limit.
pub(super) fn spare_bytes() -> Option<u64> {
    let spare = |(resource, column)| {
        let (limit, mut text) = (limit_of(resource as _)?, [0; 128]);
        let pages: u64 =
            read_short("/proc/self/statm", &mut text)?.split(' ').nth(column)?.parse().ok()?;
        // SAFETY: the call has no conditions.
        Some(limit.saturating_sub(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64))
    };
    [(libc::RLIMIT_AS, 0), (libc::RLIMIT_DATA, 5)].into_iter().filter_map(spare).min()
}
