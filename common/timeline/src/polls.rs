//! A loop may ask MPI millions of times whether something has arrived. Such calls get a track of
//! their own, where those that follow each other closely are one slice.

use std::ffi::CStr;

use kp_core::{Kind, Label};
use kp_trace::{Description, Format, TrackId};

use crate::source::{Sites, Source};

/// A longer pause ends a slice.
const MAX_PAUSE_NS: u64 = 100_000;
/// So does this length, as the file of a run that is killed lacks the last slice.
const MAX_SLICE_NS: u64 = 100_000_000;

/// Those of one thread.
pub struct Polls<F: Format> {
    source: Source<F>,
    track: TrackId,
    sites: Sites,
    /// The two limits, in ticks.
    max_pause: u64,
    max_slice: u64,
    pending: Option<Slice>,
}

#[derive(Clone, Copy)]
struct Slice {
    name: &'static CStr,
    is_repeated: bool,
    began: u64,
    ended: u64,
}

impl<F: Format> Polls<F> {
    pub fn new(source: Source<F>, track: TrackId) -> Self {
        let clock = source.run.clock;
        let (ticks, ns) = clock.anchor();
        let ticks = u128::from(ticks.saturating_sub(clock.start_ticks()));
        let [max_pause, max_slice] = [MAX_PAUSE_NS, MAX_SLICE_NS]
            .map(|limit| (u128::from(limit) * ticks / u128::from(ns.max(1))) as u64);
        Polls { source, track, sites: Sites::default(), max_pause, max_slice, pending: None }
    }

    #[inline]
    pub fn begin(&mut self, name: &'static CStr) {
        let now = self.source.run.clock.now();
        match &mut self.pending {
            Some(slice)
                if now.saturating_sub(slice.ended) < self.max_pause
                    && now.saturating_sub(slice.began) < self.max_slice =>
            {
                slice.name = if std::ptr::eq(slice.name, name) { name } else { c"MPI" };
                slice.is_repeated = true;
            }
            _ => {
                self.write();
                self.pending = Some(Slice { name, is_repeated: false, began: now, ended: now });
            }
        }
    }

    #[inline]
    pub fn end(&mut self, earlier: Option<u64>) {
        if let Some(slice) = &mut self.pending {
            slice.ended = earlier.unwrap_or_else(|| self.source.run.clock.now());
        }
    }

    pub fn write(&mut self) {
        let Some(Slice { name, is_repeated, began, ended }) = self.pending.take() else { return };
        let describe = || Description {
            track: self.track,
            category: Kind::Mpi.as_str(),
            name: format!(
                "{}{}",
                name.to_string_lossy(),
                if is_repeated { " (polling)" } else { "" }
            ),
            args: Vec::new(),
        };
        let key = (is_repeated.into(), [Label::lasting(name)]);
        self.source.slice(
            self.source.site(&mut self.sites, key, describe),
            self.track,
            began..ended,
        );
    }
}
