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
    known: Vec<Known>,
    last: usize,
    /// Programs loop, so a search starts at the one that came after `last` the time before.
    guess: usize,
    /// All but the first.
    nodes: Vec<&'static Node>,
    unwindings: usize,
}

/// In this order, a right guess reads the fewest cache lines.
#[repr(C)]
struct Known {
    node: &'static Node,
    next: usize,
    trace: Trace,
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
        let mut order = (self.guess..self.known.len()).chain(0..self.guess);
        if let Some(found) = order.find(|&at| callers.is_in(&self.known[at].trace, base)) {
            if found != self.guess {
                self.known[self.last].next = found;
            }
            (self.last, self.guess) = (found, self.known[found].next);
            return self.known[found].node;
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
        self.known.extend(trace.flatten().map(|trace| Known { node, next: 0, trace }));
        node
    }
}
