//! The processor's counter, calibrated against the system clock over the run.
#![allow(unsafe_code)]

use std::time::Instant;

use super::process::read_short;

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    source: Source,
    start: Instant,
    start_ticks: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    /// Where it runs at one rate whatever the core's frequency or sleep state.
    Counter,
    System,
    Stopped,
}

impl Clock {
    pub(crate) fn start() -> Clock {
        let mut clock = Clock { source: Source::System, start: Instant::now(), start_ticks: 1 };
        if is_invariant() && linux_trusts_counter() {
            clock.source = Source::Counter;
            (clock.start_ticks, clock.start) = clock.read_both();
        }
        clock
    }

    /// A clock whose ticks stand still, for a tool that measures no time.
    pub(crate) fn stopped(self) -> Clock {
        Clock { source: Source::Stopped, ..self }
    }

    /// Ticks of no stated length; never 0.
    #[inline(always)]
    pub fn now(&self) -> u64 {
        if self.source == Source::Counter { counter() } else { self.now_without_counter() }
    }

    #[cold]
    #[inline(never)]
    fn now_without_counter(&self) -> u64 {
        if self.source == Source::Stopped { 1 } else { self.nanoseconds() + 1 }
    }

    /// The system clock, since the start. It costs more than [`Clock::now`].
    #[inline(never)]
    pub fn nanoseconds(&self) -> u64 {
        self.start.elapsed().as_nanos() as u64
    }

    pub fn start_ticks(&self) -> u64 {
        self.start_ticks
    }

    /// One instant, as ticks and as nanoseconds since the start.
    pub fn anchor(&self) -> (u64, u64) {
        if self.source == Source::System {
            let nanoseconds = self.nanoseconds();
            return (nanoseconds + 1, nanoseconds);
        }
        let (ticks, instant) = self.read_both();
        (ticks, instant.duration_since(self.start).as_nanos() as u64)
    }

    /// The tightest of a few tries, since the thread may be preempted between the two readings.
    fn read_both(&self) -> (u64, Instant) {
        let attempt = |_| {
            let (before, instant, after) = (self.now(), Instant::now(), self.now());
            (after.wrapping_sub(before), before.midpoint(after), instant)
        };
        let (_, ticks, instant) = [(); 4].map(attempt).into_iter().min().unwrap_or(attempt(()));
        (ticks, instant)
    }
}

/// Linux takes the counter off its list of clocks once it finds that cores disagree, or that it
/// drifts. A virtual machine may list it and yet use another.
fn linux_trusts_counter() -> bool {
    const CLOCKS: &str = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
    let has_counter = |clocks: &str| clocks.split_whitespace().any(|name| name == "tsc");
    !cfg!(target_arch = "x86_64") || read_short(CLOCKS, &mut [0; 256]).is_none_or(has_counter)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

#[cfg(target_arch = "x86_64")]
#[allow(unused_unsafe)]
fn is_invariant() -> bool {
    use std::arch::x86_64::__cpuid;
    const POWER_MANAGEMENT: u32 = 0x8000_0007;
    // SAFETY: every x86-64 processor has the instruction.
    unsafe {
        __cpuid(0x8000_0000).eax >= POWER_MANAGEMENT && __cpuid(POWER_MANAGEMENT).edx & 1 << 8 != 0
    }
}

#[cfg(target_arch = "aarch64")]
#[inline(always)]
fn counter() -> u64 {
    let ticks;
    // SAFETY: Linux lets programs read the virtual counter.
    unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nomem, nostack)) };
    ticks
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn counter() -> u64 {
    0
}

#[cfg(not(target_arch = "x86_64"))]
fn is_invariant() -> bool {
    cfg!(target_arch = "aarch64")
}
