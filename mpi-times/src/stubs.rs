//! What an import slot is pointed at. A stub only loads its number, which stands for a route that
//! never changes. So a copy of its address stays good, whoever has taken it.

use std::arch::naked_asm;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use kp_core::MpiHooks;

use crate::calls::Function;
use crate::imports::Slot;
use crate::{HEAD, redirect};

/// One for each function and its target, and one for each slot that was not yet bound.
const STUBS: usize = 8192;
const STUB_BYTES: usize = if cfg!(target_arch = "x86_64") { 16 } else { 12 };
const REGISTER_ARGUMENTS: usize = if cfg!(target_arch = "x86_64") { 6 } else { 8 };

static ROUTES: [OnceLock<Route>; STUBS] = [const { OnceLock::new() }; STUBS];

#[derive(Clone, Copy)]
pub enum Callee {
    Timed(&'static Function),
    Dlsym,
}

impl PartialEq for Callee {
    fn eq(&self, other: &Callee) -> bool {
        match (*self, *other) {
            (Callee::Timed(one), Callee::Timed(other)) => std::ptr::eq(one, other),
            both => matches!(both, (Callee::Dlsym, Callee::Dlsym)),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Route {
    pub callee: Callee,
    pub target: usize,
    /// If the target is the loader, which picks the function and writes it to this slot.
    pub unbound: Option<Slot>,
}

impl Route {
    pub fn to(callee: Callee, target: usize) -> Route {
        Route { callee, target, unbound: None }
    }

    /// `None` if all are taken.
    pub fn stub(self) -> Option<usize> {
        ROUTES.iter().position(|route| *route.get_or_init(|| self) == self).map(address_of)
    }
}

fn address_of(number: usize) -> usize {
    stubs as *const () as usize + number * STUB_BYTES
}

pub fn is_stub(address: usize) -> bool {
    (address_of(0)..address_of(STUBS)).contains(&address)
}

#[repr(C)]
struct Onward {
    target: usize,
    /// The arguments to copy from the caller's stack. Below 0, the target is jumped to.
    words: isize,
}

#[inline(always)]
fn route_and_hooks(number: usize) -> (&'static Route, &'static MpiHooks) {
    // SAFETY: no slot gets a stub before both are there.
    unsafe {
        (ROUTES.get_unchecked(number).get().unwrap_unchecked(), &HEAD.get().unwrap_unchecked().1)
    }
}

/// `id` is 0, and stays in the stub's frame until the call ends.
extern "C" fn enter(number: usize, id: &mut u64) -> Onward {
    let (&Route { callee, target, .. }, hooks) = route_and_hooks(number);
    let Callee::Timed(function) = callee else {
        redirect::refresh();
        // `dlsym` searches by who called it.
        return Onward { target, words: -1 };
    };
    (hooks.begin)(&function.call, id);
    Onward { target, words: function.arguments.saturating_sub(REGISTER_ARGUMENTS).cast_signed() }
}

extern "C" fn leave(number: usize, id: u64) {
    let (route, hooks) = route_and_hooks(number);
    let Some(slot) = route.unbound else { return (hooks.end)(id) };
    (hooks.end)(id);
    // SAFETY: the call came from the slot's module.
    if !is_stub(unsafe { slot.read() }) {
        redirect::refresh();
    }
}

/// Ends a call that is left by an error handler's exception, or by cancellation, and lets that pass.
unsafe extern "C" fn unwinding(
    _: c_int,
    actions: c_int,
    _: u64,
    _: *mut c_void,
    context: *mut c_void,
) -> c_int {
    const CLEANUP_PHASE: c_int = 2;
    const CONTINUE: c_int = 8;
    /// The frame pointer's register, and how many words from it a stub keeps its number and the id.
    const FRAME: (c_int, [isize; 2]) =
        if cfg!(target_arch = "x86_64") { (6, [-2, -1]) } else { (29, [3, 2]) };
    unsafe extern "C" {
        fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> *const usize;
    }
    if actions & CLEANUP_PHASE != 0 {
        // SAFETY: the context is that of a stub's frame, which is still there.
        let [number, id] = FRAME.1.map(|at| unsafe { *_Unwind_GetGR(context, FRAME.0).offset(at) });
        leave(number, id as u64);
    }
    CONTINUE
}

/// Besides the arguments, the target gets r11 as it came: some linkers tell the loader there which
/// slot to bind.
#[cfg(target_arch = "x86_64")]
#[unsafe(naked)]
unsafe extern "C" fn stubs() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, {unwinding}",
        ".set .Lnumber, 0",
        ".rept {stubs}",
        "endbr64",
        "mov r10d, offset .Lnumber",
        // A jump with four bytes of distance, however near.
        ".byte 0xe9",
        ".long 2f - . - 4",
        "int3",
        ".set .Lnumber, .Lnumber + 1",
        ".endr",
        "2:",
        "push rbp",
        ".cfi_def_cfa_offset 16",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "push 0",
        ".irp register, r10, r11, rdi, rsi, rdx, rcx, r8, r9",
        r"push \register",
        ".endr",
        "sub rsp, 56",
        "mov edi, r10d",
        "lea rsi, [rbp - 8]",
        "call {enter}",
        "mov r10, rax",
        "mov rax, rdx",
        "3:",
        "dec rdx",
        "js 4f",
        "mov rcx, [rbp + 16 + 8 * rdx]",
        "mov [rsp + 8 * rdx], rcx",
        "jmp 3b",
        "4:",
        "mov r11, [rbp - 24]",
        "mov rdi, [rbp - 32]",
        "mov rsi, [rbp - 40]",
        "mov rdx, [rbp - 48]",
        "mov rcx, [rbp - 56]",
        "mov r8, [rbp - 64]",
        "mov r9, [rbp - 72]",
        "test rax, rax",
        "js 5f",
        "call r10",
        "mov [rbp - 24], rax",
        "mov rdi, [rbp - 16]",
        "mov rsi, [rbp - 8]",
        "call {leave}",
        "mov rax, [rbp - 24]",
        ".cfi_remember_state",
        "leave",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "ret",
        ".cfi_restore_state",
        "5:",
        "leave",
        ".cfi_def_cfa rsp, 8",
        ".cfi_restore rbp",
        "jmp r10",
        ".cfi_endproc",
        stubs = const STUBS,
        enter = sym enter,
        leave = sym leave,
        unwinding = sym unwinding,
    )
}

/// The same. Here x16 tells the loader which slot to bind.
#[cfg(target_arch = "aarch64")]
#[unsafe(naked)]
unsafe extern "C" fn stubs() {
    naked_asm!(
        ".cfi_startproc",
        ".cfi_personality 0x1b, {unwinding}",
        ".set .Lnumber, 0",
        ".rept {stubs}",
        "bti c",
        "movz w9, .Lnumber",
        "b 2f",
        ".set .Lnumber, .Lnumber + 1",
        ".endr",
        "2:",
        "stp x29, x30, [sp, -112]!",
        ".cfi_def_cfa_offset 112",
        ".cfi_offset x29, -112",
        ".cfi_offset x30, -104",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "stp xzr, x9, [x29, 16]",
        "stp x0, x1, [x29, 32]",
        "stp x2, x3, [x29, 48]",
        "stp x4, x5, [x29, 64]",
        "stp x6, x7, [x29, 80]",
        "str x16, [x29, 96]",
        "sub sp, sp, 48",
        "mov x0, x9",
        "add x1, x29, 16",
        "bl {enter}",
        "mov x17, x0",
        "mov x9, x1",
        "add x2, x29, 112",
        "3:",
        "subs x1, x1, 1",
        "b.mi 4f",
        "ldr x3, [x2, x1, lsl 3]",
        "str x3, [sp, x1, lsl 3]",
        "b 3b",
        "4:",
        "ldp x0, x1, [x29, 32]",
        "ldp x2, x3, [x29, 48]",
        "ldp x4, x5, [x29, 64]",
        "ldp x6, x7, [x29, 80]",
        "ldr x16, [x29, 96]",
        "tbnz x9, 63, 5f",
        "blr x17",
        "str x0, [x29, 32]",
        "ldp x1, x0, [x29, 16]",
        "bl {leave}",
        "ldr x0, [x29, 32]",
        "mov sp, x29",
        ".cfi_remember_state",
        "ldp x29, x30, [sp], 112",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_restore_state",
        "5:",
        "mov sp, x29",
        "ldp x29, x30, [sp], 112",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "br x17",
        ".cfi_endproc",
        stubs = const STUBS,
        enter = sym enter,
        leave = sym leave,
        unwinding = sym unwinding,
    )
}
