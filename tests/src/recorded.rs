//! The profiles that a run left, looked up by path.

use std::collections::BTreeMap;
use std::path::Path;

use kp_formats::kprof;
use kp_profile::memory::{Amount, Peak};
use kp_profile::{NodeId, Profile, Stats};

use crate::{Output, Tool};

impl Tool {
    /// Keeps each tool's profile in the working folder.
    pub fn keeping_profiles(self) -> Self {
        self.env("KP_OUTPUT_DIR", ".")
    }
}

impl Output {
    /// The only profile of this tool.
    pub fn recorded(&self, tool: &str) -> Recorded {
        let mut found = self.all_recorded(tool);
        assert_eq!(found.len(), 1, "profiles of {tool}\n{self}");
        found.remove(0)
    }

    pub fn all_recorded(&self, tool: &str) -> Vec<Recorded> {
        let all = self.files(".kprof").into_iter().map(|path| Recorded::read(&path));
        all.filter(|recorded| recorded.process.tool == tool).collect()
    }

    /// What the tools said on stderr, but for their start-up line.
    pub fn messages(&self) -> Vec<&str> {
        let said = self.stderr.lines().filter_map(|line| line.strip_prefix("KokkosP: "));
        said.filter(|line| !line.starts_with("kp 0.")).collect()
    }

    /// Fails the test unless there is exactly one message, and it holds each of `parts`.
    #[track_caller]
    pub fn assert_one_message(&self, parts: &[&str]) {
        let messages = self.messages();
        let is_it = messages.len() == 1 && parts.iter().all(|part| messages[0].contains(part));
        assert!(is_it, "wanted one message with {parts:?}\n{self}");
    }

    #[track_caller]
    pub fn assert_no_message(&self) {
        assert!(self.messages().is_empty(), "{self}");
    }
}

/// A node's path is spelled `step[region]/axpy[for]`.
pub struct Recorded(pub Profile);

impl std::ops::Deref for Recorded {
    type Target = Profile;

    fn deref(&self) -> &Profile {
        &self.0
    }
}

impl Recorded {
    pub fn read(path: &Path) -> Self {
        let profile = kprof::read(&std::fs::read(path).unwrap());
        Self(profile.unwrap_or_else(|error| panic!("{}: {error}", path.display())))
    }

    fn path(&self, id: NodeId) -> String {
        let step =
            |node: &kp_profile::Node| format!("{}[{}]", &self.names[node.name], node.kind.as_str());
        let mut steps: Vec<_> = self.tree.lineage(id).map(step).collect();
        steps.reverse();
        steps.join("/")
    }

    pub fn calls(&self) -> BTreeMap<String, u64> {
        self.tree.iter().map(|(id, node)| (self.path(id), node.stats.calls)).collect()
    }

    #[track_caller]
    pub fn assert_calls(&self, expected: &[(&str, u64)]) {
        assert_eq!(
            self.calls(),
            expected.iter().map(|&(path, calls)| (path.into(), calls)).collect()
        );
    }

    #[track_caller]
    pub fn id(&self, path: &str) -> NodeId {
        let found = self.tree.iter().find(|&(id, _)| self.path(id) == path);
        found.unwrap_or_else(|| panic!("no {path} in {:#?}", self.calls().keys())).0
    }

    #[track_caller]
    pub fn stats(&self, path: &str) -> Stats {
        self.tree[self.id(path)].stats
    }

    #[track_caller]
    pub fn space(&self, name: &str) -> &Peak {
        self.memory.spaces.iter().find(|peak| peak.name == name).expect(name)
    }

    /// The count and the bytes of what was live at this peak, by `region/label`.
    pub fn holders(&self, peak: &Peak) -> BTreeMap<String, (u64, u64)> {
        let named = |&(site, Amount { count, bytes }): &(u32, Amount)| {
            (self.memory.sites[site as usize].full_name(&self.tree, &self.names), (count, bytes))
        };
        peak.holders.iter().map(named).collect()
    }
}
