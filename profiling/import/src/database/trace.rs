//! One process of a database, while its rows are read.

use anyhow::Result;
use hashbrown::HashMap;
use kp_profile::{NameId, Process, Profile};

use super::row::TIME_ZERO;
use crate::join::{Builder, Dispatch, Launch, Places, StreamId, Timeline, Work, host_tree};
use crate::runs::Lifetime;
use crate::{Imported, Profiler, Tally};

#[derive(Default)]
pub struct Trace {
    pub places: Places,
    pub timeline: Timeline,
    /// By the numbers of the GPU and the stream.
    streams: HashMap<(u64, u64), StreamId>,
    dispatches: Vec<Dispatch>,
}

/// A row of work on a GPU.
pub struct Operation {
    pub work: Work,
    pub name: NameId,
    pub launch: Launch,
    pub gpu: u64,
    pub stream: u64,
    pub interval: (u64, u64),
    pub bytes: u64,
}

/// The names of copies. Reports find a copy's route in the brackets.
pub const TO_DEVICE: &str = "memcpy (Host->Device)";
pub const TO_HOST: &str = "memcpy (Device->Host)";
pub const ON_DEVICE: &str = "memcpy (Device->Device)";
pub const ON_HOST: &str = "memcpy (Host->Host)";
pub const OTHER_COPY: &str = "memcpy";

impl Trace {
    /// Must come between the host's rows and the GPU's.
    pub fn close(&mut self) -> Result<()> {
        self.timeline.close(&mut self.places)
    }

    /// `gpu_word` is what the profiler calls a GPU.
    pub fn add(&mut self, operation: Operation, gpu_word: &str) {
        let Operation { work, name, launch, gpu, stream, interval: (start, end), bytes } =
            operation;
        self.timeline.cover((start, end));
        let stream = *self.streams.entry((gpu, stream)).or_insert_with(|| {
            self.places.stream(format!("{gpu_word} {gpu}").as_bytes(), false, stream)
        });
        let (place, nanoseconds) = (launch.place(&self.timeline), end - start);
        let gpu_name = name;
        self.dispatches.push(Dispatch {
            work,
            launch,
            place,
            stream,
            gpu_name,
            nanoseconds,
            bytes,
        });
    }

    /// The first and the last time, as the database has them.
    pub fn span(&self) -> (i64, i64) {
        let (start, end) = self.timeline.span.unwrap_or((TIME_ZERO, TIME_ZERO));
        let unshifted = |time: u64| time.wrapping_sub(TIME_ZERO).cast_signed();
        (unshifted(start), unshifted(end))
    }

    /// Gives nothing for a process that did nothing of interest, such as a launcher.
    pub fn finish(
        mut self,
        profiler: &'static Profiler,
        mut process: Process,
        lifetime: Option<Lifetime>,
    ) -> Option<Imported> {
        let (ranges, has_gpu_times) = (&self.timeline.ranges, !self.dispatches.is_empty());
        if ranges.is_empty() && !has_gpu_times {
            return None;
        }
        let (start, end) = self.span();
        (process.tool, process.seconds) = (profiler.tool.into(), end.abs_diff(start) as f64 * 1e-9);
        let mut tally = Tally { ranges: ranges.len() as u64, ..Tally::default() };
        self.dispatches.iter().for_each(|dispatch| tally.count(dispatch));
        let tree = if has_gpu_times {
            let mut builder = Builder::new(&mut self.places, self.dispatches.iter());
            builder.add_times(self.dispatches, ranges);
            builder.tree
        } else {
            host_tree(ranges, &self.places)
        };
        let profile = Profile { process, names: self.places.names, tree, ..Profile::default() };
        Some(Imported { profiler, name: String::new(), tally, profile, has_gpu_times, lifetime })
    }
}
