//! What the user is told about an import.

use std::collections::BTreeMap;

use kp_profile::NodeId;
use kp_profile::text::{counted, quoted};

use crate::Profiler;
use crate::join::{Dispatch, Launch, Work};

const MAX_COUNTERS_NAMED: usize = 5;

#[derive(Default)]
pub struct Tally {
    /// Of kernels and graphs.
    pub dispatches: u64,
    /// Those launched outside every range, or by a call that is in no trace.
    pub not_from_kokkos: u64,
    pub copies: u64,
    pub memsets: u64,
    pub counter_passes: usize,
    /// The dispatches, and the copies and memsets, whose launch is in no trace.
    pub(crate) not_traced: [u64; 2],
    pub(crate) ranges: u64,
    /// The dispatches that some counter pass lacks.
    pub(crate) not_in_every_pass: u64,
    pub(crate) changed_gpu: bool,
    /// By counter, the values that are NaN or too large to add.
    pub(crate) not_numbers: BTreeMap<String, u64>,
    pub(crate) has_unread_counters: bool,
}

impl Tally {
    pub(crate) fn add(&mut self, other: &Tally) {
        self.dispatches += other.dispatches;
        self.not_from_kokkos += other.not_from_kokkos;
        self.copies += other.copies;
        self.memsets += other.memsets;
        self.counter_passes = self.counter_passes.max(other.counter_passes);
        self.not_traced = [0, 1].map(|at| self.not_traced[at] + other.not_traced[at]);
        self.ranges += other.ranges;
        self.not_in_every_pass += other.not_in_every_pass;
        self.changed_gpu |= other.changed_gpu;
        for (counter, count) in &other.not_numbers {
            *self.not_numbers.entry(counter.clone()).or_default() += count;
        }
        self.has_unread_counters |= other.has_unread_counters;
    }

    pub(crate) fn count(&mut self, dispatch: &Dispatch) {
        let is_memory = matches!(dispatch.work, Work::Copy | Work::Memset);
        self.dispatches += u64::from(!is_memory);
        self.not_from_kokkos += u64::from(!is_memory && dispatch.place == NodeId::ROOT);
        self.copies += u64::from(dispatch.work == Work::Copy);
        self.memsets += u64::from(dispatch.work == Work::Memset);
        self.not_traced[usize::from(is_memory)] += u64::from(dispatch.launch == Launch::NotTraced);
    }

    pub(crate) fn warnings(&self, profiler: &Profiler, runs: usize) -> Vec<String> {
        let Tally { ranges, not_in_every_pass, .. } = *self;
        let Profiler { for_dispatches, for_ranges, for_launches, .. } = profiler;
        let not_traced = self.not_traced.iter().zip(["dispatches", "copies and memsets"]);
        let not_traced = not_traced.filter(|(count, _)| **count > 0);
        let not_traced: Vec<_> = not_traced.map(|(n, what)| format!("{n} of the {what}")).collect();
        let warnings = [
            (self.dispatches + self.copies + self.memsets == 0).then(|| {
                format!("there are no dispatches, so the times are the host's; {for_dispatches}")
            }),
            (ranges == 0)
                .then(|| format!("there are no ranges, so nothing has a Kokkos name; {for_ranges}")),
            (ranges > 0 && !not_traced.is_empty()).then(|| {
                format!(
                    "no trace has the launch of {}, so they are listed as not from Kokkos; \
                     {for_launches}",
                    not_traced.join(" and ")
                )
            }),
            (not_in_every_pass > 0).then(|| {
                format!(
                    "not every counter pass has {not_in_every_pass} of the dispatches, so they have \
                     empty cells; the program may not launch the same kernels each time"
                )
            }),
            self.changed_gpu.then(|| {
                "a process used another GPU in a later counter pass, so the passes of different \
                 ranks may have been joined; name rocprofv3's files by rank, with -o"
                    .into()
            }),
            (!self.not_numbers.is_empty()).then(|| {
                format!(
                    "the profile's sums leave out what is NaN or too large to add: {}; the counter \
                     CSV file has every value",
                    self.not_numbers_named()
                )
            }),
            self.has_unread_counters.then(|| {
                "the counters in a database are not read; to import them, run rocprofv3 with \
                 --output-format csv"
                    .into()
            }),
            (runs > 1).then(|| {
                format!(
                    "the processes did not all run at the same time, so they are kept apart as \
                     {runs} runs; kp report --run chooses among them"
                )
            }),
        ];
        warnings.into_iter().flatten().collect()
    }

    fn not_numbers_named(&self) -> String {
        let named = |(name, count): (&String, &u64)| {
            format!("{} of {}", counted(*count, "value"), quoted(name))
        };
        let mut parts: Vec<_> =
            self.not_numbers.iter().take(MAX_COUNTERS_NAMED).map(named).collect();
        let others = (self.not_numbers.len() - parts.len()) as u64;
        parts.extend((others > 0).then(|| format!("some of {}", counted(others, "other counter"))));
        parts.join(", ")
    }
}
