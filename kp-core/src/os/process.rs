//! Facts about the process.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use kp_profile::text::decode;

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

/// The largest resident size so far.
pub fn high_water_kb() -> u64 {
    /// Up to this, the quick figure may be that of whatever started the program: it survives `exec`.
    static INHERITED: AtomicU64 = AtomicU64::new(u64::MAX);
    let quick = max_rss_kb();
    if quick > INHERITED.load(Relaxed) {
        return quick;
    }
    let own = own_high_water_kb().unwrap_or(quick);
    INHERITED.store(if own < quick { quick } else { 0 }, Relaxed);
    own
}

fn own_high_water_kb() -> Option<u64> {
    let status = std::fs::read("/proc/self/status").ok()?;
    decode(&status).split_once("\nVmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

fn max_rss_kb() -> u64 {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage.ru_maxrss as u64
    }
}

/// Whether a write to a plain file can raise a signal.
pub fn limits_file_size() -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call only fills in the struct.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur != libc::RLIM_INFINITY
}
