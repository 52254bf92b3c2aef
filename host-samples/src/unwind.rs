//! From registers and a copy of the stack to the functions that a thread is in.

use framehop::{CacheNative, FrameAddress, UnwindRegsNative, UnwinderNative};

use crate::memory;
use crate::modules::{Modules, Role};

const MAX_FRAMES: usize = 64;
const BLOCKED_STACK_BYTES: usize = 64 << 10;

/// As perf numbers them: the frame pointer, the stack pointer and the program counter.
#[cfg(target_arch = "x86_64")]
pub const REGISTERS: u64 = 0b111 << 6;
/// The same, with the link register second.
#[cfg(target_arch = "aarch64")]
pub const REGISTERS: u64 = 0b1111 << 29;

#[derive(Clone, Copy, Default)]
pub struct Registers {
    frame: u64,
    #[cfg(target_arch = "aarch64")]
    link: u64,
    stack: u64,
    counter: u64,
}

impl Registers {
    pub fn of_sample(register: impl Fn(usize) -> Option<u64>) -> Option<Registers> {
        let last = REGISTERS.count_ones() as usize - 1;
        Some(Registers {
            frame: register(0)?,
            #[cfg(target_arch = "aarch64")]
            link: register(1)?,
            stack: register(last - 1)?,
            counter: register(last)?,
        })
    }

    fn native(self) -> UnwindRegsNative {
        #[cfg(target_arch = "x86_64")]
        let first = self.counter;
        #[cfg(target_arch = "aarch64")]
        let first = self.link;
        UnwindRegsNative::new(first, self.stack, self.frame)
    }
}

/// A module's number, and an address in its file.
pub type Code = (u32, u64);

#[derive(Clone, Copy)]
pub struct Frame {
    pub role: Role,
    pub function: Code,
    /// Where in the function.
    pub offset: u64,
}

pub struct Unwinder {
    pub modules: Modules,
    cache: CacheNative,
}

impl Unwinder {
    pub fn new() -> Unwinder {
        Unwinder { modules: Modules::of_this_process(), cache: CacheNative::new() }
    }

    /// The innermost first, and as far as the copy reaches.
    pub fn frames(&mut self, registers: Registers, stack: &[u8]) -> Vec<Frame> {
        let mut read = |address: u64| {
            let at = address.checked_sub(registers.stack).and_then(|at| stack.get(at as usize..));
            at.and_then(<[u8]>::first_chunk).map(|&word| u64::from_ne_bytes(word)).ok_or(())
        };
        let (mut frames, mut state) = (Vec::new(), registers.native());
        let mut next = Some(FrameAddress::from_instruction_pointer(registers.counter));
        while let Some(address) = next.filter(|_| frames.len() < MAX_FRAMES) {
            let Some(module) = self.modules.at(address.address_for_lookup()) else { break };
            let offset = address.address_for_lookup().wrapping_sub(module.bias);
            let function = (module.number, module.function_at(offset));
            frames.push(Frame { role: module.role, function, offset });
            let Some(tables) = module.tables.as_ref() else { break };
            let (state, cache) = (&mut state, &mut self.cache);
            next = UnwinderNative::unwind_frame_with_module(
                Some(tables),
                address,
                state,
                cache,
                &mut read,
            )
            .unwrap_or(None);
        }
        frames
    }

    /// Nothing unless the thread is blocked, and stays so meanwhile. Linux tells only two of its
    /// registers, so the walk ends at a function that needs another.
    pub fn frames_of_blocked(&mut self, thread: i32) -> Vec<Frame> {
        let path = format!("/proc/self/task/{thread}/syscall");
        let look = || {
            let mut buffer = [0; 256];
            let mut words =
                kp_core::os::process::read_short(&path, &mut buffer)?.split_whitespace();
            let mut last = || u64::from_str_radix(words.next_back()?.strip_prefix("0x")?, 16).ok();
            Some((last()?, last()?))
        };
        let Some(before @ (counter, stack)) = look() else { return Vec::new() };
        let copy = memory::read(stack, BLOCKED_STACK_BYTES);
        match look() == Some(before) {
            true => self.frames(Registers { stack, counter, ..Registers::default() }, &copy),
            false => Vec::new(),
        }
    }
}
