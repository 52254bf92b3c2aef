//! The tracks that belong to no thread: sections, memory and metadata. They are used under one
//! lock, so their times rise in the order of their events.

use kp_core::{Balance, Kind, Section, SectionAction, Space};
use kp_trace::{Description, Format, TrackId, TrackKind};

use crate::lanes::Lanes;
use crate::source::{Sites, Source};
use crate::thread::describe;

const NO_LANE: u64 = u64::MAX;

pub struct Shared<F: Format> {
    source: Source<F>,
    metadata: TrackId,
    sites: Sites,
    sections: Lanes,
    /// By the ledger's number for the space.
    counters: Vec<Option<TrackId>>,
}

impl<F: Format> Shared<F> {
    pub fn new(source: Source<F>) -> Self {
        let metadata = source.writer().add_track("Metadata", TrackKind::Slices);
        let (sites, counters) = Default::default();
        Shared { source, metadata, sites, sections: Lanes::new("Sections".into()), counters }
    }

    pub fn metadata(&self, key: &str, value: &str) {
        self.source.instant(self.source.passing_site(&Description {
            track: self.metadata,
            category: "metadata",
            name: key.into(),
            args: vec![("value", value.into())],
        }));
    }

    pub fn section(&mut self, action: SectionAction, &Section { label, token, .. }: &Section) {
        if action == SectionAction::Start {
            let lane = self.sections.take(&self.source);
            let track = lane.map_or(self.metadata, |(_, track)| track);
            let describe = || describe(track, Kind::Section.as_str(), label);
            let site = self.source.site(&mut self.sites, (track.0.into(), [label]), describe);
            token.set(lane.map_or(NO_LANE, |(lane, _)| lane as u64));
            if lane.is_none() {
                self.source.run.warn("too many sections", || {
                    "the timeline has no track to spare; further sections are shown as marks".into()
                });
                return self.source.instant(site);
            }
            self.source.begin(site);
        } else if action == SectionAction::Stop && token.get() != NO_LANE {
            self.source.end(self.sections.give_back(token.get() as usize), None);
        }
    }

    #[inline]
    pub fn memory(&mut self, space: &Space, balance: Balance) {
        let number = usize::from(balance.space);
        if self.counters.len() <= number {
            self.counters.resize(number + 1, None);
        }
        let track = self.counters[number].get_or_insert_with(|| {
            self.source.writer().add_track(&format!("{} memory", space.name()), TrackKind::Bytes)
        });
        self.source.counter(*track, balance.live_bytes);
    }
}
