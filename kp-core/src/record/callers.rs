//! The call stack that leads to a hook, as a number in one table for the process.
//!
//! Unwinding takes microseconds, so a stack is unwound once. It is known again by its return
//! addresses, which lie at the same distances from the stack pointer.

use std::collections::BTreeMap;
use std::sync::Mutex;

use kp_profile::source::CallStacks;

use crate::os::stack::{self, Stack};
use crate::os::unwind::{self, Code, Frame};
use crate::os::{guard, heap, lock, this_thread};

/// Enough to get through our own frames, and those of a Kokkos that was built with no optimization.
const MAX_FRAMES: usize = 26;
/// Past this many different stacks, new places have no source.
const MAX_STACKS: usize = 1 << 14;
const RECENT_TRACES: usize = 4;
/// The unwinder and the loader need this much of the thread's stack, at most.
const ROOM_BYTES: usize = 16 << 10;
/// How far below a call's stack pointer its return address is looked for. x86-64 has it first.
const MAX_FRAME_WORDS: usize = 2048;
/// aarch64 may keep a signature in the other bits of a return address.
const ADDRESS_WIDTH: u32 = 48;
const ADDRESS_BITS: u64 = (1 << ADDRESS_WIDTH) - 1;

struct Table {
    all: CallStacks,
    numbers: BTreeMap<Vec<(u32, u64)>, u32>,
}

static TABLE: Mutex<Table> = Mutex::new(Table {
    all: CallStacks { modules: Vec::new(), stacks: Vec::new() },
    numbers: BTreeMap::new(),
});

/// It has every number that was given out before the call.
pub fn call_stacks() -> CallStacks {
    lock(&TABLE).all.clone()
}

/// The return addresses of one stack, innermost first, and then zeros. Above each are the words from a
/// stack pointer to it. They are held inline, as a search would otherwise miss the cache for each trace.
pub struct Trace([u64; MAX_FRAMES]);

impl Trace {
    /// `None` if a distance does not fit.
    fn of(frames: impl Iterator<Item = Option<(usize, u64)>>) -> Option<Trace> {
        let mut trace = Trace([0; MAX_FRAMES]);
        for (word, frame) in trace.0.iter_mut().zip(frames) {
            let (at, address) = frame?;
            *word = u64::from(u16::try_from(at).ok()?) << ADDRESS_WIDTH | address;
        }
        Some(trace)
    }
}

/// One thread's.
#[derive(Default)]
pub struct Callers {
    /// A later thread may take over the recorder of one that has ended.
    stack: Option<(usize, Stack)>,
    recent: Vec<(Trace, u32)>,
    /// With the number of each module in the table.
    code: Vec<(Code, u32)>,
    unloads: u64,
}

impl Callers {
    /// The number of the stack that has led here.
    #[inline(never)]
    pub fn here(&mut self) -> Option<u32> {
        let base = stack::pointer();
        self.forget_unloaded();
        self.learn_own_stack();
        if let Some(&(_, number)) = self.recent.iter().find(|it| self.is_in(&it.0, base)) {
            return Some(number);
        }
        let (number, trace) = self.unwind(base, MAX_FRAMES)?;
        self.recent.truncate(RECENT_TRACES - 1);
        self.recent.splice(..0, trace.map(|trace| (trace, number)));
        Some(number)
    }

    /// Whether this thread is now where `trace` was taken. `base` is the stack pointer of the same
    /// function as then.
    #[inline]
    pub fn is_in(&self, trace: &Trace, base: usize) -> bool {
        let Some((_, stack)) = self.stack.as_ref().filter(|it| it.0 == this_thread()) else {
            return false;
        };
        let words = stack.words_from(base);
        trace.0.iter().take_while(|&&frame| frame != 0).all(|frame| {
            words((frame >> ADDRESS_WIDTH) as usize)
                .is_some_and(|it| (it ^ frame) & ADDRESS_BITS == 0)
        })
    }

    /// The number of this stack, and the trace of its first `depth` frames outside this library.
    #[cold]
    #[inline(never)]
    pub fn unwind(&mut self, base: usize, depth: usize) -> Option<(u32, Option<Trace>)> {
        self.forget_unloaded();
        self.learn_own_stack().room_below(base).filter(|&room| room >= ROOM_BYTES)?;
        let mut frames = [Frame::default(); MAX_FRAMES];
        let frames = unwind::backtrace(&mut frames);
        let located: Vec<_> =
            frames.iter().map_while(|it| self.locate(it.return_address)).collect();
        let own = located.iter().take_while(|it| it.0 == located[0].0).count();
        let number = Some(&located[own..]).filter(|it| !it.is_empty()).and_then(number_of)?;
        let words = self.learn_own_stack().words_from(base);
        let find = |frame: &Frame| {
            let (top, address) = ((frame.pointer - base) / 8, frame.return_address as u64);
            let mut places = (0..top).rev().take(MAX_FRAME_WORDS);
            Some((
                places.find(|&at| words(at).is_some_and(|it| it & ADDRESS_BITS == address))?,
                address,
            ))
        };
        let outer =
            frames.iter().take(located.len().min(own + depth)).filter(|it| it.pointer > base);
        Some((number, Trace::of(outer.map(find))))
    }

    #[inline]
    pub fn learn_own_stack(&mut self) -> &Stack {
        self.stack.take_if(|it| it.0 != this_thread());
        &self
            .stack
            .get_or_insert_with(|| (this_thread(), guard::uncancelled(Stack::of_this_thread)))
            .1
    }

    /// Another library may have come to the addresses of one that has left.
    fn forget_unloaded(&mut self) {
        let unloads = crate::os::loader_counts().unloads;
        if std::mem::replace(&mut self.unloads, unloads) != unloads {
            (self.recent, self.code) = Default::default();
        }
    }

    /// The module and the offset.
    fn locate(&mut self, address: usize) -> Option<(u32, u64)> {
        if !self.code.iter().any(|it| it.0.addresses.contains(&address)) {
            let code = guard::isolated(|| guard::uncancelled(|| unwind::code_at(address)))??;
            let modules = &mut lock(&TABLE).all.modules;
            let number = modules.iter().position(|it| *it == code.module).unwrap_or(modules.len());
            modules.extend((number == modules.len()).then(|| code.module.clone()));
            self.code.push((code, number as u32));
        }
        let (code, number) = self.code.iter().find(|it| it.0.addresses.contains(&address))?;
        Some((*number, address.wrapping_sub(code.bias) as u64))
    }
}

fn number_of(stack: &[(u32, u64)]) -> Option<u32> {
    let Table { all, numbers } = &mut *lock(&TABLE);
    if let Some(&known) = numbers.get(stack) {
        return Some(known);
    } else if all.stacks.len() >= MAX_STACKS || !heap::may_grow(2 * size_of_val(stack)) {
        return None;
    }
    all.stacks.push(stack.into());
    Some(*numbers.entry(stack.into()).or_insert(all.stacks.len() as u32 - 1))
}
