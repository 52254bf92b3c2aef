//! The calling thread's stack, where a frame that is gone shows that an exception has passed.
#![allow(unsafe_code)]

use std::ops::Range;
use std::sync::OnceLock;

/// Lower is deeper.
#[inline(always)]
pub fn pointer() -> usize {
    let pointer: usize;
    // SAFETY: each only reads a register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags));
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        {
            pointer = 0;
        }
    }
    pointer
}

/// The C library binds its own calls of `realloc` and `calloc` at the first, which takes 3 kB of stack
/// for the processor's registers. Measuring a stack makes those calls, so this makes them beforehand.
pub fn prepare_to_measure() {
    // SAFETY: all zeros is a valid set, and the attributes are initialized before their use.
    unsafe {
        let (mut attributes, cores) = (std::mem::zeroed(), std::mem::zeroed::<libc::cpu_set_t>());
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setaffinity_np(&mut attributes, size_of_val(&cores), &cores);
        libc::pthread_attr_destroy(&mut attributes);
    }
}

/// Runs `body` on a stack of our own if little is left of this one. The main thread's is large, and
/// slow to measure.
pub fn with_room<R>(body: impl FnOnce() -> R) -> R {
    const NEEDED_BYTES: usize = 512 << 10;
    /// Inlined, its frame would be taken from the stack that has no room for it.
    #[inline(never)]
    fn in_own_frame<R>(body: impl FnOnce() -> R) -> R {
        body()
    }
    let body = || in_own_frame(body);
    match super::worker::is_main_thread() {
        true => body(),
        false => stacker::maybe_grow(NEEDED_BYTES, 2 * NEEDED_BYTES, body),
    }
}

/// It belongs to the thread that made it.
pub struct Stack(Range<usize>);

impl Stack {
    pub fn of_this_thread() -> Stack {
        let (mut start, mut size) = (std::ptr::null_mut(), 0);
        // SAFETY: the attributes are read only once the call has filled them in.
        unsafe {
            let mut attributes = std::mem::zeroed();
            if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) == 0 {
                libc::pthread_attr_getstack(&attributes, &mut start, &mut size);
                libc::pthread_attr_destroy(&mut attributes);
            }
        }
        Stack(start.addr()..start.addr() + size)
    }

    /// False on a stack of the program's own making, such as a fibre's.
    pub fn holds(&self, address: usize) -> bool {
        self.0.contains(&address)
    }

    /// The bytes that are left below a stack pointer, if it is on this stack.
    pub fn room_below(&self, pointer: usize) -> Option<usize> {
        self.holds(pointer).then(|| pointer - self.0.start)
    }

    /// Reads the words of the callers' frames, by their index from `base`.
    #[inline(always)]
    pub fn words_from(&self, base: usize) -> impl Fn(usize) -> Option<u64> + use<> {
        let is_in_use = self.holds(pointer()) && base >= pointer() && base.is_multiple_of(8);
        let count = if is_in_use { self.0.end.saturating_sub(base) / size_of::<u64>() } else { 0 };
        let start = std::ptr::with_exposed_provenance::<u64>(base);
        // SAFETY: all from the stack pointer to the stack's end is mapped.
        move |index| (index < count).then(|| unsafe { start.add(index).read_volatile() })
    }

    /// The word at `address`, if that is in one of the callers' frames.
    pub fn read(&self, address: usize) -> Option<u64> {
        self.words_from(address)(0)
    }
}

/// Whether the process has a C++ runtime. With none, no frame is left by an exception.
pub fn can_throw() -> bool {
    static FOUND: OnceLock<bool> = OnceLock::new();
    *FOUND.get_or_init(|| {
        let is_runtime = |name: &str| name.starts_with("libstdc++") || name.starts_with("libc++");
        let paths = super::library::loaded_paths();
        paths.iter().filter_map(|path| path.file_name()?.to_str()).any(is_runtime)
    })
}
