//! The places of calls that Kokkos gives one name, such as unlabelled lambdas. Only their callers tell
//! them apart.

use super::callers::{Callers, Trace};
use super::tree::{Node, Tree};
use crate::os::stack;

/// The frames that are compared. Calls that differ only further out share a place.
const DEPTH: usize = 10;
/// Calls by further ways share a place with no source.
const MAX_TRACES: usize = 128;

/// Those with one name, kind and parent.
#[derive(Default)]
pub struct Namesakes {
    /// Programs loop, so each has the one that came after it last time, where a search starts.
    traces: Vec<(Trace, &'static Node, usize)>,
    last: usize,
    /// All but the first.
    nodes: Vec<&'static Node>,
    unwindings: usize,
}

impl Namesakes {
    /// The place of the call that has led here. `first` is the one that the name leads to.
    #[inline(always)]
    pub fn find(
        &mut self,
        first: &'static Node,
        tree: &'static Tree,
        callers: &mut Callers,
    ) -> &'static Node {
        let base = stack::pointer();
        callers.learn_own_stack();
        let guess = self.traces.get(self.last).map_or(0, |last| last.2);
        let mut order = (guess..self.traces.len()).chain(0..guess);
        if let Some(found) = order.find(|&at| callers.is_in(&self.traces[at].0, base)) {
            self.traces[self.last].2 = found;
            self.last = found;
            return self.traces[found].1;
        }
        let unwound = (self.unwindings < MAX_TRACES).then(|| callers.unwind(base, DEPTH)).flatten();
        self.unwindings += 1;
        let (stack, trace) = unwound.unzip();
        let known =
            [first].into_iter().chain(self.nodes.iter().copied()).find(|it| it.stack == stack);
        let node = known.unwrap_or_else(|| {
            let node = tree.add(first.parent.unwrap_or(first), first.kind, first.label, stack);
            self.nodes.push(node);
            node
        });
        self.traces.extend(trace.flatten().map(|trace| (trace, node, 0)));
        node
    }
}
