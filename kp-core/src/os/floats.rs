//! The host's floating-point state: it may trap exceptions, round its own way, or read the flags.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

#[link(name = "m")]
unsafe extern "C" {
    fn fegetenv(environment: *mut c_void) -> c_int;
    fn fesetenv(environment: *const c_void) -> c_int;
}

/// A hook that computes with floating-point numbers does so in here.
#[inline]
pub fn with_default_floats<R>(body: impl FnOnce() -> R) -> R {
    /// Keeps the compiler from moving arithmetic across the two switches.
    #[inline(never)]
    fn call<R>(body: impl FnOnce() -> R) -> R {
        std::hint::black_box(std::hint::black_box(body)())
    }
    #[cfg(target_arch = "x86_64")]
    let usual = x86::Usual::find();
    #[cfg(not(target_arch = "x86_64"))]
    let usual = None::<()>;
    let _saved = usual.is_none().then(Saved::replace);
    call(body)
}

/// Larger than `fenv_t` on every processor.
struct Saved([u64; 16]);

impl Saved {
    fn replace() -> Saved {
        let mut saved = Saved([0; 16]);
        // SAFETY: the buffer is large enough.
        unsafe { fegetenv(saved.0.as_mut_ptr().cast()) };
        reset();
        saved
    }
}

impl Drop for Saved {
    fn drop(&mut self) {
        // SAFETY: the buffer holds what `fegetenv` wrote.
        unsafe { fesetenv(self.0.as_ptr().cast()) };
    }
}

fn reset() {
    if cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
        // SAFETY: -1 is `FE_DFL_ENV` on both.
        unsafe { fesetenv(std::ptr::without_provenance(usize::MAX)) };
    }
}

/// Saving and restoring the x87 unit takes 200 ns, and it is nearly always as the process got it.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::asm;

    const FLAGS: u32 = 0x3f;
    const DEFAULT_SSE: u32 = 0x1f80;
    const DEFAULT_X87: u16 = 0x037f;

    /// A state that differs from the default in the flags of the SSE unit at most.
    pub struct Usual(u32);

    /// The register of the SSE unit, unless the x87 unit has left its default.
    #[inline(always)]
    fn read() -> Option<u32> {
        let (mut sse, mut control, status): (u32, u16, u16);
        (sse, control) = (0, 0);
        // SAFETY: each stores one register in a variable of its size.
        unsafe {
            asm!("stmxcsr [{}]", "fnstcw [{}]", "fnstsw ax", in(reg) &mut sse, in(reg) &mut control,
                 out("ax") status, options(nostack));
        }
        (control == DEFAULT_X87 && u32::from(status) & FLAGS == 0).then_some(sse)
    }

    impl Usual {
        #[inline(always)]
        pub fn find() -> Option<Usual> {
            read().filter(|sse| sse & !FLAGS == DEFAULT_SSE).map(Usual)
        }
    }

    impl Drop for Usual {
        #[inline(always)]
        fn drop(&mut self) {
            let now = read();
            if now.is_none() {
                super::reset();
            }
            if now != Some(self.0) {
                // SAFETY: the value came from this register, and has the default controls.
                unsafe { asm!("ldmxcsr [{}]", in(reg) &self.0, options(nostack, readonly)) };
            }
        }
    }
}
