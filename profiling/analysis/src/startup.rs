//! The words for the time before Kokkos started.

use kp_profile::text::{duration, percent};
use kp_profile::{StartupTotals, Summary};

pub const TITLE: &str = "Before Kokkos started";

/// Linux tells a process's start to 10 ms, so less than this says little.
const MIN_SECONDS: f64 = 0.05;
const MIN_PERCENT: f64 = 1.0;

/// What follows [`TITLE`], for one rank on average.
pub fn text(summary: &Summary) -> Option<String> {
    let StartupTotals { processes, unprofiled_seconds, before_kokkos_seconds, seconds, .. } =
        summary.startup;
    let mean = |total: f64| total / f64::from(processes);
    if processes == 0 {
        return None;
    } else if mean(before_kokkos_seconds) < MIN_SECONDS {
        return Some(format!("under {}", duration(MIN_SECONDS)));
    }
    let profiled = match mean(before_kokkos_seconds - unprofiled_seconds) {
        0.0 => "none of it is in this profile".into(),
        seconds => format!("the last {} are in this profile", duration(seconds)),
    };
    Some(format!(
        "{}{}, {:.0}% of the process; {profiled}",
        duration(mean(before_kokkos_seconds)),
        if processes > 1 { " (mean)" } else { "" },
        percent(before_kokkos_seconds, seconds),
    ))
}

/// Nothing unless it matters.
pub fn line(summary: &Summary) -> Option<String> {
    let StartupTotals { processes, before_kokkos_seconds, seconds, .. } = summary.startup;
    let matters = before_kokkos_seconds >= MIN_SECONDS * f64::from(processes)
        && percent(before_kokkos_seconds, seconds) >= MIN_PERCENT;
    text(summary).filter(|_| matters).map(|text| format!("{TITLE}: {text}"))
}
