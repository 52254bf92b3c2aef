//! Adds up many `.dat` files without making a profile of each.

use super::dat::{Record, scan};
use kp_profile::Totals;
use kp_profile::{NodeId, Process, Profile, Spread, Summary, View, Views, display_name};

#[derive(Default)]
pub struct Sum {
    profile: Profile,
    seconds: Spread,
    first_rank: Option<u32>,
    spreads: Vec<Spread>,
    /// For each node, the last file that had it and its time there.
    latest: Vec<(u32, f64)>,
    /// The nodes of the file being read, each once.
    touched: Vec<NodeId>,
    /// The labels of the last file in their order, and the node of each. Ranks list the same ones.
    expected: Vec<(Vec<u8>, NodeId)>,
}

impl Sum {
    /// After an error the sum is of no use.
    pub fn add(&mut self, bytes: &[u8], rank: Option<u32>) -> Result<(), String> {
        let file = self.seconds.ranks + 1;
        let mut place = 0;
        let seconds = scan(bytes, |record| {
            let id = self.node(place, &record);
            place += 1;
            self.profile.tree[id].stats.add(&record.stats);
            let latest = &mut self.latest[id.index()];
            if latest.0 != file {
                *latest = (file, 0.0);
                self.touched.push(id);
            }
            latest.1 += record.stats.seconds;
        })?;
        if file == 1 {
            (self.first_rank, self.profile.process.seconds) = (rank, seconds);
        }
        let rank = rank.unwrap_or(0);
        self.seconds.merge(&Spread::of_one(seconds, rank));
        self.spreads.resize(self.latest.len(), Spread::default());
        for id in self.touched.drain(..) {
            self.spreads[id.index()].merge(&Spread::of_one(self.latest[id.index()].1, rank));
        }
        Ok(())
    }

    #[inline]
    fn node(&mut self, place: usize, record: &Record) -> NodeId {
        let Profile { names, tree, .. } = &mut self.profile;
        let expected = self.expected.get_mut(place);
        if let Some((label, id)) = &expected
            && label == record.label
            && tree[*id].kind == record.kind
        {
            return *id;
        }
        let id = tree.child(NodeId::ROOT, record.kind, names.intern(&display_name(record.label)));
        self.latest.resize(tree.slots(), (0, 0.0));
        match expected {
            Some(entry) => {
                record.label.clone_into(&mut entry.0);
                entry.1 = id;
            }
            // A file that stays the only one should not pay for this.
            None if !self.seconds.is_empty() => self.expected.push((record.label.into(), id)),
            None => {}
        }
        id
    }

    pub fn finish(self, views: Views) -> Summary {
        let Sum { profile: Profile { process, names, tree, .. }, seconds, spreads, .. } = self;
        if seconds.is_empty() {
            return Summary::default();
        }
        // With no nesting, the three views are one.
        let (totals, flat) = (Totals::of(&tree), View::of_many(tree, spreads));
        let copy_if = |wanted| if wanted { flat.clone() } else { View::default() };
        Summary {
            processes: seconds.ranks,
            first: Process {
                tool: kp_profile::FLAT_SOURCE.into(),
                rank: self.first_rank,
                ..process
            },
            seconds,
            names,
            totals,
            top_down: copy_if(views.top_down),
            bottom_up: copy_if(views.bottom_up_from_percent.is_some()),
            flat: if views.flat { flat } else { View::default() },
            ..Summary::default()
        }
    }
}
