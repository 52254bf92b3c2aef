//! Profiles as data: the file formats, merging, name shortening and findings.

mod files;
mod findings;
mod merging;
mod shortening;

use kp_profile::{Kind, NodeId, Profile, Stats};
use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(200) }
}

fn rank(rank: u32, seconds: f64) -> Profile {
    let mut profile = Profile::default();
    (profile.process.rank, profile.process.seconds) = (Some(rank), seconds);
    profile
}

fn add(profile: &mut Profile, at: (NodeId, Kind, &str), calls: u64, seconds: f64) -> NodeId {
    let id = profile.tree.child(at.0, at.1, profile.names.intern(at.2));
    profile.tree[id].stats.add(&Stats { calls, seconds, ..Stats::default() });
    id
}
