//! Environment variables, each declared once with its type, default and help.

use std::ffi::{CStr, OsStr};
use std::marker::PhantomData;
use std::path::PathBuf;

/// A setting as `--kokkos-tools-help` shows it.
#[derive(Clone, Copy, Debug)]
pub struct About {
    pub name: &'static str,
    /// As a user would type it; empty if the setting has no value until it is set.
    pub default: &'static str,
    pub help: &'static str,
}

/// Read it with [`crate::Run::setting`].
pub struct Setting<T> {
    pub about: About,
    value: PhantomData<T>,
}

impl<T: Value> Setting<T> {
    pub const fn new(name: &'static str, default: &'static str, help: &'static str) -> Self {
        Setting { about: About { name, default, help }, value: PhantomData }
    }

    /// A value that is not accepted gives the default, and a message to `complain`.
    pub(crate) fn read(&self, complain: impl FnOnce(String)) -> Option<T> {
        let About { name, default, .. } = self.about;
        let given = std::env::var_os(name).and_then(|text| {
            let value = T::from_variable(&text);
            let text = text.to_string_lossy();
            if value.is_none() && !tidy(&text).is_empty() {
                let (text, accepted) = (kp_profile::text::quoted(&text), T::ACCEPTED);
                complain(format!("{name}={text} is ignored: it must be {accepted}."));
            }
            value
        });
        given.or_else(|| T::parse(default).filter(|_| !default.is_empty()))
    }
}

pub trait Value: Sized {
    /// Completes "it must be ...".
    const ACCEPTED: &'static str;

    fn parse(text: &str) -> Option<Self>;

    fn from_variable(text: &OsStr) -> Option<Self> {
        Self::parse(tidy(text.to_str()?))
    }
}

/// Drops what scripts leave around a value: blanks, a carriage return, a pair of quotes.
pub fn tidy(text: &str) -> &str {
    let text = text.trim();
    let unquoted =
        |quote| text.strip_prefix(quote)?.strip_suffix(quote).filter(|s| !s.contains(quote));
    unquoted('"').or_else(|| unquoted('\'')).unwrap_or(text)
}

impl Value for bool {
    const ACCEPTED: &'static str = "1 or 0 (or true, false, on, off, yes, no)";

    fn parse(text: &str) -> Option<bool> {
        match text.to_ascii_lowercase().as_str() {
            "true" | "on" | "yes" => Some(true),
            "false" | "off" | "no" => Some(false),
            number => number.parse::<i64>().ok().map(|number| number != 0),
        }
    }
}

/// One of upstream's switches that any value turns on. A value that plainly means "off" does not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Present(pub bool);

impl Value for Present {
    const ACCEPTED: &'static str = "text";

    fn parse(text: &str) -> Option<Present> {
        Some(Present(bool::parse(text) != Some(false)))
    }
}

impl Value for u64 {
    const ACCEPTED: &'static str = "a whole number, 0 or more";

    fn parse(text: &str) -> Option<u64> {
        text.parse().ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Percent(pub f64);

impl Value for Percent {
    const ACCEPTED: &'static str = "a percentage from 0 to 100";

    fn parse(text: &str) -> Option<Percent> {
        decimal(text.trim_end_matches('%'), 100.0).map(Percent)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seconds(pub f64);

impl Value for Seconds {
    const ACCEPTED: &'static str = "a number of seconds from 0 to 86400";

    fn parse(text: &str) -> Option<Seconds> {
        decimal(text.trim_end_matches('s'), 86_400.0).map(Seconds)
    }
}

fn decimal(text: &str, most: f64) -> Option<f64> {
    // "1,000" may be one or a thousand.
    let ambiguous =
        text.rsplit_once(',').is_some_and(|(whole, rest)| rest.len() == 3 && whole != "0");
    let number = text.trim().replace(',', ".").parse().ok()?;
    (!ambiguous && (0.0..=most).contains(&number)).then_some(number)
}

impl Value for String {
    const ACCEPTED: &'static str = "UTF-8 text";

    fn parse(text: &str) -> Option<String> {
        (!text.is_empty()).then(|| text.to_owned())
    }
}

impl Value for PathBuf {
    const ACCEPTED: &'static str = "a path";

    fn parse(text: &str) -> Option<PathBuf> {
        String::parse(text).map(PathBuf::from)
    }

    fn from_variable(text: &OsStr) -> Option<PathBuf> {
        text.to_str().map_or_else(|| Some(text.into()), |text| Self::parse(tidy(text)))
    }
}

pub const OUTPUT_DIR: Setting<PathBuf> = Setting::new(
    "KP_OUTPUT_DIR",
    "",
    "The folder for all files, by default the one current at the start. When set, the .kprof profile is kept.",
);
pub const PRINT: Setting<bool> = Setting::new("KP_PRINT", "1", "Print reports on stdout.");
pub const GLOBAL_FENCES: Setting<bool> = Setting::new(
    "KOKKOS_TOOLS_GLOBALFENCES",
    "",
    "0: never fence. 1: fence for every tool on every back end. By default, only where a tool needs it.",
);
pub const HOST_SAMPLES: Setting<bool> = Setting::new(
    "KP_HOST_SAMPLES",
    "0",
    "Sample the host, to name the time outside kernels and find idle threads. kp run turns it on.",
);
pub const DEVICE_TIMES: Setting<bool> = Setting::new(
    "KP_DEVICE_TIMES",
    "0",
    "Take the times of GPU kernels and copies from the GPU's own clock, with no fences.",
);
pub const LINES: Setting<bool> = Setting::new(
    "KP_LINES",
    "0",
    "Record where each kernel, region, copy, fence and allocation comes from, for kp to show its line.",
);
pub const CUPTI_LIBRARY: Setting<PathBuf> = Setting::new(
    "KP_CUPTI_LIBRARY",
    "",
    "The path of libcupti for device times, if it is not found without.",
);
pub const SNAPSHOT_SECONDS: Setting<Seconds> = Setting::new(
    "KP_SNAPSHOT_SECONDS",
    "",
    "The time between snapshots of the profile; 0 for none. By default a tenth of the run so far, from 2 to 60 s.",
);
pub const MPI: Setting<bool> =
    Setting::new("KP_MPI", "0", "Merge the ranks' reports over the program's own MPI.");
pub const MPI_ROLL_CALL: Setting<bool> = Setting::new(
    "KP_MPI_ROLL_CALL",
    "1",
    "Before merging, make sure through the output folder that every rank will take part. 0 where ranks share no folder.",
);
pub const MPI_TIMES: Setting<bool> =
    Setting::new("KP_MPI_TIMES", "0", "Time the program's MPI calls. kp run sets it to 1.");
pub const RUN_ID: Setting<String> = Setting::new(
    "KP_RUN_ID",
    "",
    "A name for the run; by default the launcher's job id. Launches stay apart under one name.",
);

/// The settings that hold for every tool.
pub const COMMON: &[About] = &[
    OUTPUT_DIR.about,
    PRINT.about,
    GLOBAL_FENCES.about,
    DEVICE_TIMES.about,
    HOST_SAMPLES.about,
    CUPTI_LIBRARY.about,
    LINES.about,
    SNAPSHOT_SECONDS.about,
    MPI.about,
    MPI_ROLL_CALL.about,
    MPI_TIMES.about,
    RUN_ID.about,
];

/// The user's words among those that Kokkos passes to `parse_args`.
pub(crate) fn tool_arguments(words: &[&CStr]) -> Vec<String> {
    const UNSET: &str = "kokkos_tools_impl_unset_option";
    // The program's name, which may be made up, comes first unless the words are the variable's or
    // were set from code.
    let variable = std::env::var("KOKKOS_TOOLS_ARGS").unwrap_or_default();
    let is_program = |word: &str| {
        let is_value = word.starts_with('-') || Percent::parse(word).is_some();
        !is_value && variable.split_whitespace().next() != Some(word)
    };
    let has_program = words.first().is_some_and(|word| is_program(&word.to_string_lossy()));
    let words = words.iter().skip(has_program.into());
    let words = words.map(|word| tidy(&word.to_string_lossy()).to_owned());
    words.filter(|word| !word.is_empty() && word != UNSET).collect()
}

pub(crate) fn help_text(title: &str, settings: &[About]) -> String {
    let describe = |About { name, default, help }: &About| match default.is_empty() {
        true => format!("  {name}\n      {help}\n"),
        false => format!("  {name} (default {default})\n      {help}\n"),
    };
    format!("{title}\n{}\n", settings.iter().map(describe).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read<T: Value>(text: &str) -> Option<T> {
        T::from_variable(text.as_ref())
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        for on in ["1", "True", " ON\r", "\"yes\"", "2"] {
            assert_eq!(read(on), Some(true), "{on}");
        }
        for half in ["0.5", "0,5", ".5%", "0.5 %", "5e-1"] {
            assert_eq!(read(half), Some(Percent(0.5)), "{half}");
        }
        assert_eq!(read("out dir\r"), Some(PathBuf::from("out dir")));
        assert_eq!((read(""), read("off")), (Some(Present(true)), Some(Present(false))));
    }

    #[test]
    fn values_out_of_range_or_ambiguous_are_refused() {
        for bad in ["-1", "101", "nan", "ten"] {
            assert_eq!(read::<Percent>(bad), None, "{bad}");
        }
        assert_eq!(read::<Seconds>("1,000"), None);
        assert_eq!(read::<bool>("maybe"), None);
    }
}
