//! Where the ranks of a running job are, and what memory they hold, by their latest snapshots.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::{Row, Table};
use kp_profile::text::{duration, ranges, size};
use kp_profile::{Ending, Kind, Profile, Spread};

const MAX_PLACES: usize = 8;

/// Takes the profiles of a job one by one, in any order.
pub struct Whereabouts {
    now_unix_seconds: f64,
    ranks: u32,
    places: BTreeMap<String, Place>,
    /// For each space, what the ranks hold now and the most that any has held.
    memory: BTreeMap<String, (Spread, u64)>,
}

#[derive(Default)]
struct Place {
    ranks: Vec<u32>,
    /// How long the ranks had been in the innermost span.
    stay: Spread,
    age: Spread,
}

impl Whereabouts {
    pub fn at(now_unix_seconds: f64) -> Whereabouts {
        let (places, memory) = Default::default();
        Whereabouts { now_unix_seconds, ranks: 0, places, memory }
    }

    pub fn add(&mut self, Profile { process, names, memory, .. }: &Profile) {
        let rank = process.rank.unwrap_or(0);
        let spans: Vec<_> = process.open.iter().filter(|span| span.kind != Kind::Section).collect();
        let threads = spans.chunk_by(|a, b| a.thread == b.thread).map(|spans| {
            spans.iter().map(|span| span.name.as_str()).collect::<Vec<_>>().join(" > ")
        });
        let name = match process.ending {
            Ending::Partial if spans.is_empty() => "(outside any region)".into(),
            Ending::Partial => threads.collect::<Vec<_>>().join(" | "),
            _ => "(finished)".into(),
        };
        let place = self.places.entry(name).or_default();
        let seen = process.last.as_ref().map_or(process.seconds, |last| last.seconds);
        let age = self.now_unix_seconds - process.started_unix_seconds - seen;
        place.ranks.push(rank);
        place.age.merge(&Spread::of_one(age.max(0.0), rank));
        if let Some(innermost) = spans.last().filter(|span| span.seconds > 0.0) {
            place.stay.merge(&Spread::of_one(innermost.seconds, rank));
        }
        self.ranks += 1;

        let mut held = BTreeMap::<&str, f64>::new();
        for site in &memory.sites {
            *held.entry(&names[site.space]).or_default() += site.live.bytes as f64;
        }
        for peak in &memory.spaces {
            let (now, most) = self.memory.entry(peak.name.clone()).or_default();
            now.merge(&Spread::of_one(held.get(&peak.name[..]).copied().unwrap_or(0.0), rank));
            *most = peak.bytes.max(*most);
        }
    }

    pub fn write(&self, out: &mut impl Write, width: Option<usize>) -> io::Result<()> {
        let mut places: Vec<_> = self.places.iter().collect();
        places.sort_by_key(|(_, place)| std::cmp::Reverse(place.ranks.len()));
        let most = places.first().map_or(0, |(_, place)| place.ranks.len());
        let has_majority = 2 * most > self.ranks as usize;
        let table = Table::new("Where, when last seen", &["ranks", "age", "there for"]);
        let table = table.with_rows(places.iter(), MAX_PLACES, |(name, place)| {
            let stay = if place.stay.is_empty() { "-".into() } else { span(&place.stay) };
            Row::new([listed(place.ranks.clone()), span(&place.age), stay], *name)
        });
        table.write(out, width)?;
        if has_majority && places.len() > 1 {
            let others = places[1..].iter().flat_map(|(_, place)| place.ranks.clone()).collect();
            writeln!(out, "Somewhere else than the rest: rank {}", listed(others))?;
        }
        let has_ranks = self.ranks > 1;
        let columns = ["now", "peak", "mean now", "fullest rank"];
        let columns = &columns[..if has_ranks { 4 } else { 2 }];
        let row = |(space, (now, most)): (&String, &(Spread, u64))| {
            let [largest, most, mean] = [now.max, *most as f64, now.mean(self.ranks)].map(size);
            Row::new([largest, most, mean, now.max_rank.to_string()], space)
        };
        Table::new("Memory", columns).with_rows(&self.memory, MAX_PLACES, row).write(out, width)
    }
}

fn listed(mut ranks: Vec<u32>) -> String {
    ranks.sort_unstable();
    ranges(ranks)
}

/// The least and the most.
fn span(seconds: &Spread) -> String {
    match [seconds.min(seconds.ranks), seconds.max].map(duration) {
        [least, most] if least == most => most,
        [least, most] => format!("{least} to {most}"),
    }
}
