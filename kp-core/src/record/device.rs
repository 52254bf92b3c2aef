//! Files device work in a recorder, late and from any thread.
//!
//! The time of a kernel goes into a column, at the kernel's place and all those above it. Work that
//! no Kokkos kernel stands for needs a new place, and only a tree's own thread may add one. So
//! there is one more tree, with copies of the paths that lead to such work.

use kp_profile::Kind;

use super::{Node, Recorder, ThreadRecorder};
use crate::event::{Label, Operation, Origin, Owner, Place, Work};

pub struct DeviceRecorder {
    recorder: &'static Recorder,
    /// Its index in an [`Origin`].
    stage: usize,
    own: Option<ThreadRecorder>,
}

impl DeviceRecorder {
    pub fn new(recorder: &'static Recorder, stage: usize) -> DeviceRecorder {
        DeviceRecorder { recorder, stage, own: None }
    }

    /// Returns the work's name in the profile, unless a filter has dropped it.
    #[inline]
    pub fn add(&mut self, work: &Work) -> Option<Label<'static>> {
        let launched = self.find(&work.origin);
        let captured = self.find(&work.captured);
        let (tree, node, is_shown) = match (launched, captured) {
            (Some((Owner::Launch, tree, node)), _) => (tree, node, true),
            (Some((Owner::Filter, tree, node)), _)
            | (Some((_, tree, node)), Some((Owner::Filter, ..))) => (tree, node, false),
            _ => {
                let label = captured.filter(|it| it.0 == Owner::Launch).map(|it| it.2);
                let (tree, node) = self.entry_for(work, launched.map(|it| it.2), label);
                (tree, node, true)
            }
        };
        let path = std::iter::successors(Some(node), |node| node.parent);
        let nodes = path.filter(|node| node.parent.is_some()).map(|node| node.id);
        self.recorder.device_time.add_to_all(tree, nodes, work.end_ns - work.start_ns);
        is_shown.then(|| Label::lasting(node.label))
    }

    #[inline]
    fn find(&self, origin: &Origin) -> Option<(Owner, u32, &'static Node)> {
        let Place { tree, node } = origin.known()?.places[self.stage];
        let node = self.recorder.trees.get(tree as usize)?.nodes.get(node as usize)?;
        Some((origin.owners[self.stage], tree, node))
    }

    /// Counts a call of work that has no entry yet. It is named like `label`, if there is one.
    #[inline(never)]
    fn entry_for(
        &mut self,
        work: &Work,
        container: Option<&'static Node>,
        label: Option<&'static Node>,
    ) -> (u32, &'static Node) {
        let recorder = self.recorder;
        let own = self.own.get_or_insert_with(|| {
            let own = recorder.new_thread(Box::leak(Box::default()));
            recorder.device_tree.get_or_init(|| own.place().tree);
            own
        });
        let is_copy = work.operation == Operation::Copy;
        let unlabelled = (if is_copy { Kind::Copy } else { Kind::For }, work.name);
        let (kind, name) = label.map_or(unlabelled, |node| (node.kind, Label::lasting(node.label)));
        own.go_to(container);
        let node = own.node_for(kind, name);
        // A kernel that first copies its functor is one call.
        if kind == Kind::Copy || !is_copy {
            node.timing.count_nested();
        }
        if kind == Kind::Copy {
            node.timing.add_extra(work.bytes);
        }
        (own.place().tree, node)
    }
}
