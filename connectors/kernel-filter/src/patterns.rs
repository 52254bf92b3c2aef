//! A set of patterns, each of which remembers where it came from and whether it ever matched.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use fancy_regex::Regex;
use kp_core::os::uncancelled;
use kp_core::os::with_default_floats;
use kp_core::settings::Setting;
use kp_core::{Label, Run};
use kp_profile::text::quoted;

use crate::dialect::compile;

const MAX_FILE_BYTES: u64 = 1 << 20;

pub struct Patterns {
    run: &'static Run,
    all: Vec<Pattern>,
}

struct Pattern {
    /// A variable, or a file and line.
    origin: String,
    text: String,
    regex: Option<Regex>,
    matched: AtomicBool,
}

impl Patterns {
    pub fn from_setting(run: &'static Run, setting: &Setting<String>) -> Patterns {
        let mut patterns = Patterns { run, all: Vec::new() };
        patterns
            .add_lines(&run.setting(setting).unwrap_or_default(), |_| setting.about.name.into());
        patterns
    }

    pub fn add_file(&mut self, path: &Path) -> Result<(), String> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| error.to_string())?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err("a pattern file may hold 1 MiB at most".into());
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed || text.contains('\0') {
            return Err("it is not UTF-8 text".into());
        }
        self.add_lines(&text, |line| format!("{}:{line}", path.display()));
        Ok(())
    }

    fn add_lines(&mut self, text: &str, origin: impl Fn(usize) -> String) {
        let lines = text
            .lines()
            .zip(1..)
            .flat_map(|(line, n)| line.split('\r').map(move |l| (l.trim(), n)));
        for (text, number) in lines.filter(|(line, _)| !line.is_empty()) {
            let origin = origin(number);
            let regex = compile(text).unwrap_or_else(|cause| {
                self.run.advise(format!(
                    "{origin}: {} is not a regular expression ({cause}), so it matches only that exact label.",
                    quoted(text)
                ));
                None
            });
            self.all.push(Pattern { origin, text: text.into(), regex, matched: false.into() });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// Whether any pattern matches the label as it was passed, or as reports show it.
    pub fn matches(&self, label: Label) -> bool {
        if self.is_empty() {
            return false;
        }
        let (passed, shown) = (label.text(), label.display_name());
        // Every pattern is tried, so that none is wrongly named as unmatched.
        let matching = self.all.iter().filter(|pattern| {
            self.test(pattern, &passed) || shown != passed && self.test(pattern, &shown)
        });
        let note = |pattern: &Pattern| pattern.matched.store(true, Ordering::Relaxed);
        with_default_floats(|| matching.map(note).count() > 0)
    }

    fn test(&self, pattern: &Pattern, name: &str) -> bool {
        let give_up = |_| {
            self.run.warn("pattern too costly", || {
                format!(
                    "{} takes too long on {}, and counts as no match",
                    pattern.origin,
                    quoted(name)
                )
            });
            false
        };
        // A thread's first match asks the system for a random seed.
        let by_regex = |regex: &Regex| uncancelled(|| regex.is_match(name)).unwrap_or_else(give_up);
        pattern.text == name.trim() || pattern.regex.as_ref().is_some_and(by_regex)
    }

    pub fn name_the_unmatched(&self) {
        let place = if self.run.launch.has_several_ranks() { " on rank 0" } else { "" };
        for pattern in self.all.iter().filter(|pattern| !pattern.matched.load(Ordering::Relaxed)) {
            self.run.advise(format!(
                "{}: {} matched nothing{place}. A pattern must match a whole label.",
                pattern.origin,
                quoted(&pattern.text)
            ));
        }
    }
}
