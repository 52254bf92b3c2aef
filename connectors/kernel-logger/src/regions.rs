//! One thread's open regions, kept as the lines that each kernel repeats.

use kp_core::Label;

use crate::lines::{Lines, PREFIX};

/// Deeper regions are only counted under a kernel, so that the log stays linear in the events.
const MAX_LEVELS: usize = 64;

#[derive(Default)]
pub struct Regions {
    /// A line for each open region; then, until the next push, stale ones.
    path: Lines,
    /// Where the line of each open region ends.
    ends: Vec<usize>,
}

impl Regions {
    fn end_of(&self, depth: usize) -> usize {
        depth.checked_sub(1).map_or(0, |level| self.ends[level])
    }

    fn name_start(&self, level: usize) -> usize {
        self.end_of(level) + PREFIX.len() + 2 * level.min(MAX_LEVELS)
    }

    /// The name of the innermost region, and a line break.
    fn innermost(&self) -> &[u8] {
        let depth = self.ends.len();
        &self.path.0[self.name_start(depth - 1)..self.end_of(depth)]
    }

    pub fn push(&mut self, label: Label, lines: &mut Lines) {
        let level = self.ends.len();
        self.path.0.truncate(self.end_of(level));
        self.path.indented(level.min(MAX_LEVELS)).name(label.bytes()).text("\n");
        self.ends.push(self.path.0.len());
        lines.line("Entering profiling region: ").0.extend_from_slice(self.innermost());
    }

    pub fn pop(&mut self, lines: &mut Lines) {
        lines.line("Exiting profiling region: ").0.extend_from_slice(self.innermost());
        self.ends.pop();
    }

    /// The open regions, each deeper than the last, and under them `label`.
    #[inline]
    pub fn write_path(&self, label: Label, lines: &mut Lines) {
        let depth = self.ends.len();
        let shown = depth.min(MAX_LEVELS);
        lines.0.extend_from_slice(&self.path.0[..self.end_of(shown)]);
        if shown < depth {
            lines.indented(shown).text("... ").number(depth - shown).text(" more\n");
        }
        lines.indented(shown + 2).name(label.bytes()).text("\n");
    }
}
