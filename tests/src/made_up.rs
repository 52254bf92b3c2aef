//! Profiles with chosen numbers, for the commands that read them.

use std::fs::File;
use std::path::Path;

use kp_formats::kprof;
use kp_profile::{Kind, NodeId, Process, Profile, Stats};

/// One rank of a run of the space-time stack.
pub struct MadeUp(pub Profile);

impl MadeUp {
    pub fn rank(rank: u32, seconds: f64) -> MadeUp {
        let process = Process {
            id: format!("made-up-{rank}"),
            run_id: Some("made-up".into()),
            tool: "space_time_stack".into(),
            command: vec!["./app".into()],
            rank: Some(rank),
            seconds,
            ..Process::default()
        };
        MadeUp(Profile { process, ..Profile::default() })
    }

    /// Adds `calls` equal calls that take `seconds` in all.
    pub fn add(
        &mut self,
        parent: NodeId,
        kind: Kind,
        name: &str,
        calls: u64,
        seconds: f64,
    ) -> NodeId {
        let id = self.0.tree.child(parent, kind, self.0.names.intern(name));
        let each = Stats::one_call(seconds / calls as f64);
        let seconds_squared = each.seconds_squared * calls as f64;
        self.0.tree[id].stats.add(&Stats { calls, seconds, seconds_squared, ..each });
        id
    }

    pub fn write(&self, folder: &Path) {
        let path = folder.join(format!("{}.kprof", self.0.process.id));
        let mut out = std::io::BufWriter::new(File::create(path).expect("a new profile"));
        kprof::write(&mut out, &self.0).expect("a new profile");
    }
}
