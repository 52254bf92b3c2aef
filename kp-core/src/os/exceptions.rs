//! Exceptions of the C++ code that we call: Kokkos's fence, and third-party tools.
//!
//! Rust cannot catch one, and one that passed through a hook would leave our state half changed.
//! So it is held where it leaves that code, and thrown again as the hook returns.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::{Library, uncancelled};

type Exception = *mut c_void;
type Call = unsafe extern "C-unwind" fn(*mut c_void) -> Exception;

unsafe extern "C-unwind" {
    fn _Unwind_Resume_or_Rethrow(exception: Exception) -> c_int;
    fn _Unwind_DeleteException(exception: Exception);
    fn _Unwind_SetGR(context: *mut c_void, register: c_int, value: usize);
}

/// Spares a hook the look at its thread's own.
static THREADS_THAT_HOLD_ONE: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The exception, and who threw it.
    static HELD: Cell<Option<(Exception, usize)>> = const { Cell::new(None) };
}

/// Runs `body`, which calls the code that `callee` stands for, and holds what that throws. A callee
/// that has thrown is not called again until the program has its exception.
pub fn holding<F: FnOnce()>(callee: usize, body: F) {
    unsafe extern "C-unwind" fn call<F: FnOnce()>(body: *mut c_void) -> Exception {
        // SAFETY: it is the option below.
        if let Some(body) = unsafe { (*body.cast::<Option<F>>()).take() } {
            body();
        }
        null_mut()
    }
    if is_held() && HELD.get().is_some_and(|(_, thrower)| thrower == callee) {
        return;
    }
    let mut body = Some(body);
    // SAFETY: the function matches its argument.
    let thrown = uncancelled(|| unsafe { catching((&raw mut body).cast(), call::<F>) });
    if thrown.is_null() {
    } else if is_held() {
        // SAFETY: it was caught, and only the first one goes on.
        unsafe { _Unwind_DeleteException(thrown) };
    } else {
        HELD.set(Some((thrown, callee)));
        THREADS_THAT_HOLD_ONE.fetch_add(1, Relaxed);
    }
}

#[inline(always)]
pub fn may_be_held() -> bool {
    THREADS_THAT_HOLD_ONE.load(Relaxed) != 0
}

pub fn is_held() -> bool {
    may_be_held() && HELD.get().is_some()
}

/// Throws what this thread holds, if anything. No guard against panics may be above this call.
pub fn throw_held() {
    let Some((exception, _)) = is_held().then(|| HELD.take()).flatten() else { return };
    THREADS_THAT_HOLD_ONE.fetch_sub(1, Relaxed);
    // SAFETY: the exception is live, and the names are those of the C++ ABI. The first call returns
    // only if the program has no handler; the rest is what `throw` does then.
    unsafe {
        _Unwind_Resume_or_Rethrow(exception);
        if let Some(runtime) = Library::loaded_with("__cxa_begin_catch") {
            runtime
                .symbol::<extern "C" fn(Exception)>("__cxa_begin_catch")
                .inspect(|it| it(exception));
            runtime.symbol::<extern "C" fn()>("_ZSt9terminatev").inspect(|terminate| terminate());
        }
    }
    std::process::abort()
}

/// What the unwinder asks of the frame of [`catching`]. It takes any exception, and goes on as if
/// the call had returned it.
unsafe extern "C" fn personality(
    _version: c_int,
    actions: c_int,
    _class: u64,
    exception: Exception,
    context: *mut c_void,
) -> c_int {
    const SEARCH_PHASE: c_int = 1;
    const HANDLER_FOUND: c_int = 6;
    const INSTALL_CONTEXT: c_int = 7;
    if actions & SEARCH_PHASE != 0 {
        return HANDLER_FOUND;
    }
    // SAFETY: the context is the unwinder's, and register 0 holds a result on both processors.
    unsafe { _Unwind_SetGR(context, 0, exception.expose_provenance()) };
    INSTALL_CONTEXT
}

/// Returns what `call(argument)` returns or throws. 0x1b says that the address of the personality
/// is relative, in four bytes.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[unsafe(naked)]
unsafe extern "C" fn catching(argument: *mut c_void, call: Call) -> Exception {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, {}",
        "push rax",
        ".cfi_def_cfa_offset 16",
        "call rsi",
        "pop rcx",
        ".cfi_def_cfa_offset 8",
        "ret",
        ".cfi_endproc",
        sym personality
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, {}",
        "str x30, [sp, -16]!",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset x30, -16",
        "blr x1",
        "ldr x30, [sp], 16",
        ".cfi_def_cfa_offset 0",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
        sym personality
    );
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
unsafe extern "C" fn catching(argument: *mut c_void, call: Call) -> Exception {
    // SAFETY: as the caller promises.
    unsafe { call(argument) }
}
